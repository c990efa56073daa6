//! A recording made ready to read: described, unpacked, and with its tracepoints' formats.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};
use std::ops::{ControlFlow, Range};
use std::path::Path;

use sillage_model::{Content, Notice, Severity};
use sillage_tracefs::{Abi, Format, Options};

use crate::attr::{self, Attr, has};
use crate::bytes::Order;
use crate::counters::Counters;
use crate::description::Description;
use crate::header::{self, FIRST_VERSION_MAGIC, MAGICS};
use crate::limits;
use crate::part::{Damage, Part};
use crate::record::{Record, kind};
use crate::unpack::unpack;
use crate::walk::{Visitor, Walker};

/// In the directory form, the file with the header. The others are `data.0` and so on.
const MAIN_FILE: &str = "data";

#[derive(Debug)]
pub struct PerfFile {
    pub parts: Vec<Part>,
    pub order: Order,
    pub is_pipe: bool,
    /// The recorder finished, and the file has all its records.
    pub is_whole: bool,
    pub is_timed: bool,
    /// It has at least one attribute.
    pub description: Description,
    pub counters: Counters,
    /// By attribute.
    pub names: Vec<String>,
    /// By attribute.
    pub formats: Vec<Option<Format>>,
    pub abi: Abi,
}

/// Whether `path` is a perf.data, in a file or a directory.
pub fn holds(path: &Path) -> bool {
    let main = if path.is_dir() {
        &path.join(MAIN_FILE)
    } else {
        path
    };
    let mut magic = [0; 8];
    main.is_file()
        && File::open(main)
            .and_then(|mut file| file.read_exact(&mut magic))
            .is_ok()
        && (MAGICS.contains(&&magic) || magic == *FIRST_VERSION_MAGIC)
}

fn open_part(path: &Path, shown: &Path) -> Result<Part, Box<Notice>> {
    let open = || {
        let file = File::open(path)?;
        io::Result::Ok(Part {
            data: 0..file.metadata()?.len(),
            file: Content::File(file),
            shown: shown.into(),
            is_unpacked: false,
        })
    };
    open().map_err(|cause| {
        Box::new(Notice::new(
            Severity::Error,
            "unreadable",
            shown,
            format!("cannot open this: {cause}"),
        ))
    })
}

/// The `data.N` files beside the main one, in the order of their numbers.
fn other_parts(main: &Path, shown: &Path, notices: &mut Vec<Notice>) -> Vec<Part> {
    let number = |entry: io::Result<std::fs::DirEntry>| {
        let name = entry.ok()?.file_name().into_string().ok()?;
        Some((name.strip_prefix("data.")?.parse::<u32>().ok()?, name))
    };
    let entries = std::fs::read_dir(Path::new(".").join(main).with_file_name(""));
    let mut names: Vec<_> = entries.into_iter().flatten().filter_map(number).collect();
    names.sort();
    let absent = (0..)
        .zip(&names)
        .find(|(expected, (number, _))| expected != number);
    if let Some((number, _)) = absent {
        let path = shown.with_file_name(format!("data.{number}"));
        notices.push(Notice::new(
            Severity::Error,
            "missing-file",
            path,
            "this file is missing, and its events with it",
        ));
    }
    let open = |(_, name): (u32, String)| {
        open_part(&main.with_file_name(&name), &shown.with_file_name(&name))
    };
    let opened = names.into_iter().map(open);
    opened
        .filter_map(|part| part.map_err(|notice| notices.push(*notice)).ok())
        .collect()
}

impl PerfFile {
    pub fn open(
        path: &Path,
        shown: &Path,
        options: &Options,
        notices: &mut Vec<Notice>,
    ) -> Result<Self, Box<Notice>> {
        let [main, shown] = [path, shown].map(|name| {
            if path.is_dir() {
                name.join(MAIN_FILE)
            } else {
                name.into()
            }
        });
        Self::starting_with(open_part(&main, &shown)?, &main, options, notices)
    }

    /// `first` is the whole of the file at `main`.
    pub(crate) fn starting_with(
        mut first: Part,
        main: &Path,
        options: &Options,
        notices: &mut Vec<Notice>,
    ) -> Result<Self, Box<Notice>> {
        let (shown, mut description) = (first.shown.clone(), Description::default());
        let header = header::read(&mut first, &mut description, notices)?;
        let (order, mut parts) = (header.order, vec![first]);
        if description.is_directory && !header.is_pipe {
            parts.extend(other_parts(main, &shown, notices));
        }
        for part in &mut parts {
            let mut prelude = Prelude {
                part,
                order,
                description: &mut description,
                notices,
                is_compressed: false,
            };
            let mut walker = Walker::new(part, order);
            _ = walker.walk(u64::MAX, &mut prelude);
            if prelude.is_compressed {
                *part = unpack(part, order, options.max_unpacked, notices).map_err(|cause| {
                    let message = format!("cannot unpack this into a temporary file: {cause}");
                    Notice::new(Severity::Error, "cannot-unpack", &part.shown, message)
                        .with_help("set TMPDIR to a writable folder with enough room")
                })?;
            }
        }
        if description.has_too_many_attrs {
            let message = format!(
                "there are more than the limit of {} kinds of event; the later kinds are not read",
                limits::ATTRIBUTES
            );
            notices.push(Notice::new(Severity::Error, "over-limit", &shown, message));
        }
        let fail = |code, message: &str| {
            Err(Box::new(Notice::new(
                Severity::Error,
                code,
                &shown,
                message,
            )))
        };
        if description.attrs.is_empty() {
            return fail(
                "no-events",
                "this perf.data does not describe any event before its records",
            );
        }
        if description.is_of_counts {
            return fail(
                "no-events",
                "this is from `perf stat record`: it has counts, and no events",
            );
        }
        let counters = Counters::new(&description.attrs, &description.cpus, order);
        if !counters.tells_kinds() {
            return fail(
                "damage",
                "there are several kinds of event, and the samples do not say which they are of",
            );
        }
        let formats = formats_of(&description, options, &shown, notices);
        let name = |(attr, format): (&Attr, &Option<Format>)| {
            let by_format = format
                .as_ref()
                .map(|format| format!("{}:{}", format.system, format.name));
            (attr.name.clone().or(by_format)).unwrap_or_else(|| attr.plain_name())
        };
        let own = description
            .tracing
            .as_ref()
            .filter(|tracing| !tracing.formats.is_empty());
        Ok(Self {
            names: description.attrs.iter().zip(&formats).map(name).collect(),
            // With formats from elsewhere, the fields' own sizes are all that is known.
            abi: own.map_or(
                Abi {
                    big_endian: order.is_big,
                    long_size: 8,
                },
                |tracing| tracing.abi,
            ),
            parts,
            order,
            is_pipe: header.is_pipe,
            is_whole: header.is_whole,
            is_timed: description.attrs.iter().any(|attr| attr.has(has::TIME)),
            counters,
            formats,
            description,
        })
    }

    pub fn attrs(&self) -> &[Attr] {
        &self.description.attrs
    }

    /// Whether every sample tells its CPU, by itself or by its counter.
    pub fn knows_cpus(&self) -> bool {
        let is_bound = |id: &u64| {
            self.description
                .cpus
                .get(id)
                .is_some_and(|&cpu| cpu != u32::MAX)
        };
        let by_counter = |attr: &Attr| {
            attr.has(has::ID | has::IDENTIFIER)
                && !attr.ids.is_empty()
                && attr.ids.iter().all(is_bound)
        };
        self.attrs()
            .iter()
            .all(|attr| attr.has(has::CPU) || attr.is_dummy() || by_counter(attr))
    }

    /// Switch records come from an event of their own, which may tell its CPU where samples do not.
    pub fn knows_cpus_of_switches(&self) -> bool {
        let is_source = |attr: &&Attr| attr.is(crate::attr::Flag::ContextSwitch);
        let mut sources = self.attrs().iter().filter(is_source).peekable();
        sources.peek().is_some() && sources.all(|attr| attr.has(has::CPU))
    }

    pub fn has_build_id(&self, path: &str) -> bool {
        self.description
            .build_ids
            .iter()
            .any(|(known, _)| known == path)
    }

    /// What `uname -m` said, or nothing.
    pub fn machine(&self) -> &str {
        self.description.env("machine").unwrap_or_default()
    }
}

fn formats_of(
    description: &Description,
    options: &Options,
    shown: &Path,
    notices: &mut Vec<Notice>,
) -> Vec<Option<Format>> {
    let own = description
        .tracing
        .iter()
        .flat_map(|tracing| &tracing.formats);
    let by_id: HashMap<_, _> = options
        .formats
        .iter()
        .chain(own)
        .map(|format| (u64::from(format.id), format))
        .collect();
    let is_tracepoint = |attr: &Attr| attr.kind == attr::TRACEPOINT;
    let format = |attr: &Attr| {
        by_id
            .get(&attr.config)
            .filter(|_| is_tracepoint(attr))
            .map(|&format| format.clone())
    };
    let formats: Vec<_> = description.attrs.iter().map(format).collect();
    if let Some(cause) = &description.tracing_problem {
        let message = format!("the tracepoints' formats are damaged: {cause}");
        notices.push(Notice::new(Severity::Error, "damage", shown, message));
    }
    let lacks = |(attr, format): &(&Attr, &Option<Format>)| {
        is_tracepoint(attr) && attr.has(has::RAW) && format.is_none()
    };
    let lacking = description.attrs.iter().zip(&formats).filter(lacks).count();
    if lacking > 0 {
        let all = description
            .attrs
            .iter()
            .filter(|attr| is_tracepoint(attr))
            .count();
        let message = format!(
            "{lacking} of {all} tracepoints have no format, so their fields are shown as bytes and give no timeline"
        );
        let help = "--tracefs DIR takes the formats from a copy of /sys/kernel/tracing, which must be of the same boot";
        notices.push(
            Notice::new(Severity::Warning, "missing-formats", shown, message).with_help(help),
        );
    }
    formats
}

/// Reads the records that come before the first sample.
struct Prelude<'a> {
    part: &'a Part,
    order: Order,
    description: &'a mut Description,
    notices: &'a mut Vec<Notice>,
    is_compressed: bool,
}

impl Visitor for Prelude<'_> {
    fn record(&mut self, offset: u64, record: Record<'_>, appendix: Range<u64>) -> ControlFlow<()> {
        self.is_compressed = matches!(record.kind, kind::COMPRESSED | kind::COMPRESSED_ALIGNED);
        if self.is_compressed || record.kind == kind::SAMPLE {
            return ControlFlow::Break(());
        }
        if record.kind == kind::TRACING_DATA && !appendix.is_empty() {
            self.notices
                .extend(self.part.oversized(&appendix, "the tracepoints' formats"));
            let mut bytes =
                vec![0; (appendix.end - appendix.start).min(limits::SECTION_BYTES) as usize];
            let read = self.part.read(appendix.start, &mut bytes).unwrap_or(0);
            self.description.add_tracing_data(&bytes[..read]);
        }
        if self.description.add_record(record, self.order).is_none()
            && self.notices.len() < limits::DAMAGED_PLACES
        {
            let cause = format!(
                "a record of type {} is shorter than what it holds",
                record.kind
            );
            self.notices.push(self.part.notice(Damage {
                offset,
                cause,
                bytes: 0,
            }));
        }
        ControlFlow::Continue(())
    }

    /// Every later pass meets it too.
    fn damage(&mut self, _: Damage) {}
}
