//! What a value would mean on other kernels, tracers and architectures.

use super::Alternative;
use crate::platform::{Abis, CURRENT_KERNEL, CURRENT_LTTNG, Dimensions, Platform, Tracer, Version};

/// The last minor version of each major one.
const SERIES: [(u16, u16); 4] = [
    (3, 19),
    (4, 20),
    (5, 19),
    (CURRENT_KERNEL.0, CURRENT_KERNEL.1),
];

/// Stable releases that changed a value in the middle of their series.
const STABLE_CHANGES: [Version; 3] = [Version(4, 14, 64), Version(4, 14, 102), Version(4, 19, 9)];

/// The last version of each earlier behaviour of LTTng, and the newest kernel of its day.
const OLDER_LTTNG: [(&str, Version, Version); 3] = [
    (
        "LTTng before 2.9.15 and 2.10.12",
        Version(2, 10, 11),
        Version(5, 3, 0),
    ),
    ("LTTng up to 2.7.0", Version(2, 7, 0), Version(4, 3, 0)),
    ("LTTng up to 2.1.1", Version(2, 1, 1), Version(3, 8, 0)),
];

/// A reading on a platform of which everything is known.
pub(super) type Read<'a> = &'a dyn Fn(&Platform) -> Option<String>;

/// One tracer's reading on each kernel that it runs on, from the oldest.
type Readings = Vec<Option<String>>;

/// The readings that differ from the one on `base`, and what makes the difference.
/// Only the dimensions in `varies` are tried.
pub(super) fn compare(
    base: &Platform,
    varies: Dimensions,
    read: Read,
) -> (Vec<Alternative>, Dimensions) {
    let mut comparison = Comparison {
        base,
        kernel: base.kernel.unwrap_or(CURRENT_KERNEL),
        reading: read(base),
        read,
        found: Vec::new(),
        depends: Dimensions::default(),
    };
    if varies.kernel || varies.tracer {
        comparison.kernels_and_tracers(varies.kernel);
    }
    if varies.architecture {
        comparison.architectures();
    }
    (comparison.found, comparison.depends)
}

struct Comparison<'a> {
    base: &'a Platform,
    kernel: Version,
    reading: Option<String>,
    read: Read<'a>,
    found: Vec<Alternative>,
    depends: Dimensions,
}

impl Comparison<'_> {
    fn is_worth_telling(&self, reading: &str) -> bool {
        !reading.contains("unknown") && self.reading.as_deref() != Some(reading)
    }

    fn kernels_and_tracers(&mut self, every_kernel: bool) {
        let kernels = if every_kernel {
            all_kernels()
        } else {
            vec![self.kernel]
        };
        let (read, abi) = (self.read, self.base.abis());
        let readings = |tracer, newest: Version| -> Readings {
            let supported = kernels
                .iter()
                .filter(|kernel| !every_kernel || kernel.series() <= newest.series());
            supported
                .map(|&kernel| read(&Platform::exactly(tracer, kernel, abi)))
                .collect()
        };
        let lttng = (
            "LTTng",
            readings(Tracer::Lttng(CURRENT_LTTNG), CURRENT_KERNEL),
        );
        let kernel = ("perf and ftrace", readings(Tracer::Kernel, CURRENT_KERNEL));
        let (own, other) = if self.base.uses_kernel_names() {
            (&kernel, &lttng)
        } else {
            (&lttng, &kernel)
        };
        self.depends.kernel = own.1.windows(2).any(|pair| pair[0] != pair[1]);

        // Each further tracer is only mentioned where it departs from the one that it most resembles.
        self.add_runs(own.0, &kernels, &own.1, None);
        self.add_runs(other.0, &kernels, &other.1, Some(&own.1));
        let mut newer = lttng.1.clone();
        for (name, version, newest_kernel) in OLDER_LTTNG {
            let older = readings(Tracer::Lttng(version), newest_kernel);
            self.add_runs(name, &kernels, &older, Some(&newer));
            newer = older;
        }
    }

    /// Adds each run of kernels on which a tracer has one reading, unless `like` has it too.
    fn add_runs(
        &mut self,
        tracer: &str,
        kernels: &[Version],
        readings: &Readings,
        like: Option<&Readings>,
    ) {
        let is_own = |index: usize| like.is_none_or(|like| like[index] != readings[index]);
        self.depends.tracer |= like.is_some() && (0..readings.len()).any(is_own);
        let own: Vec<Option<&str>> = (0..readings.len())
            .map(|index| readings[index].as_deref().filter(|_| is_own(index)))
            .collect();
        let mut end = 0;
        for run in own.chunk_by(PartialEq::eq) {
            let first = kernels[end];
            end += run.len();
            let Some(reading) = run[0].filter(|reading| self.is_worth_telling(reading)) else {
                continue;
            };
            let range = kernel_range(
                first,
                kernels[end - 1],
                kernels[..own.len()].get(end).copied(),
            );
            let platform = match like {
                _ if run.len() == own.len() => tracer.to_owned(),
                None => range,
                Some(_) => format!("{tracer} on {range}"),
            };
            self.found.push(Alternative {
                platform,
                reading: reading.to_owned(),
            });
        }
    }

    fn architectures(&mut self) {
        let mut groups: Vec<(String, Abis)> = Vec::new();
        for abi in Abis::ALL.each() {
            let reading = (self.read)(&Platform::exactly(self.base.tracer, self.kernel, abi));
            self.depends.architecture |= reading != self.reading;
            let Some(reading) = reading.filter(|reading| self.is_worth_telling(reading)) else {
                continue;
            };
            match groups.iter_mut().find(|(known, _)| *known == reading) {
                Some((_, abis)) => *abis = abis.or(abi),
                None => groups.push((reading, abi)),
            }
        }
        self.found
            .extend(groups.into_iter().map(|(reading, abis)| Alternative {
                platform: abis.names().join(", "),
                reading,
            }));
    }
}

fn all_kernels() -> Vec<Version> {
    let series = SERIES
        .into_iter()
        .flat_map(|(major, last)| (0..=last).map(move |minor| Version(major, minor, 0)));
    let mut kernels: Vec<Version> = series.chain(STABLE_CHANGES).collect();
    kernels.sort_unstable();
    kernels
}

/// Names the kernels from `first` to just before `next`; `last` is the last that was tried.
fn kernel_range(first: Version, last: Version, next: Option<Version>) -> String {
    let end = match next {
        None => return format!("Linux {first} and later"),
        Some(Version(major, minor, patch @ 1..)) => Version(major, minor, patch - 1),
        Some(_) => Version(last.0, last.1, 0),
    };
    if end == first {
        format!("Linux {first}")
    } else {
        format!("Linux {first} to {end}")
    }
}
