//! Which kernel, tracer and architecture recorded a trace.

mod abi;
mod architecture;
mod evidence;
mod rtos;
mod state;
mod version;

pub(crate) use abi::Abis;
use architecture::Architecture;
pub use evidence::SwitchEvidence;
pub use rtos::Rtos;
pub use state::TaskState;
pub(crate) use state::{Layout, Layouts, Switched, Unread};
pub(crate) use version::{Kernels, Version};

use crate::entry::{self, EventEntry, FieldEntry};
use crate::names::CallEvent;
use crate::tables::Decoder;
use crate::volume::Volume;

/// The newest kernel whose headers were read.
pub(crate) const CURRENT_KERNEL: Version = Version(6, 12, 0);

/// Stands for every LTTng since the last change that affects a reading.
pub(crate) const CURRENT_LTTNG: Version = Version(2, 13, 0);

const SET_BY_HAND: &str = "set by hand";

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Tracer {
    /// Unknown, or one that the catalogue knows nothing of.
    #[default]
    Other,
    /// LTTng's kernel tracer.
    Lttng(Version),
    LttngUst,
    /// ftrace or perf, which record the kernel's own events.
    Kernel,
    /// The system's own tracer, or a converter from it.
    Rtos(Rtos),
    /// Arm's ITM or STM.
    CoreSight,
}

/// A choice among the three things that a reading can depend on.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Dimensions {
    pub kernel: bool,
    pub tracer: bool,
    pub architecture: bool,
}

impl Dimensions {
    /// What some decoders depend on.
    pub(crate) fn of(decoders: impl Iterator<Item = Decoder>) -> Self {
        decoders
            .map(|decoder| decoder.record().varies)
            .fold(Self::default(), Self::or)
    }

    pub(crate) fn or(self, other: Self) -> Self {
        Self {
            kernel: self.kernel || other.kernel,
            tracer: self.tracer || other.tracer,
            architecture: self.architecture || other.architecture,
        }
    }
}

/// What is known of the system that recorded a trace. By default nothing is, and no value has a reading.
#[derive(Clone, Debug, Default)]
pub struct Platform {
    pub(crate) tracer: Tracer,
    pub(crate) kernel: Option<Version>,
    architecture: Architecture,
    chosen_layout: Option<Layout>,
    /// The trace is a text whose states were letters, which its reader gave the numbers of `report`.
    is_lettered: bool,
    tracer_text: String,
    release: String,
    rtos_facts: rtos::Facts,
}

impl Platform {
    /// Reads a CTF trace's environment, and the names of the events that its metadata declares.
    pub fn detect(env: &[(String, String)], event_names: &[&str]) -> Self {
        let get = |key: &str| {
            env.iter()
                .find(|(name, _)| name == key)
                .map(|(_, value)| value.trim())
        };
        let number = |key| get(key)?.parse::<u16>().ok();
        let version = (number("tracer_major").zip(number("tracer_minor")))
            .map(|(major, minor)| Version(major, minor, number("tracer_patchlevel").unwrap_or(0)));
        let name = get("tracer_name").unwrap_or_default();
        let release = get("kernel_release").or(get("release")).unwrap_or_default();
        let kernel = Version::parse(release);
        if let Some((rtos, tracer_text)) = Rtos::detect(&get, kernel.is_some(), event_names) {
            return Self {
                tracer: Tracer::Rtos(rtos),
                tracer_text,
                rtos_facts: rtos.facts(&get),
                ..Self::default()
            };
        }

        let mut tracer_text =
            version.map_or(name.to_owned(), |version| format!("{name} {version}"));
        let tracer = match name {
            // Converters from other systems take LTTng's name and choose their own values.
            "lttng-modules" if kernel.is_none() && !release.is_empty() => {
                tracer_text = format!("an imitation of {tracer_text}");
                Tracer::Other
            }
            "lttng-modules" => Tracer::Lttng(version.unwrap_or(CURRENT_LTTNG)),
            "lttng-ust" => Tracer::LttngUst,
            "perf" | "ftrace" | "trace-cmd" => Tracer::Kernel,
            "itm" | "stm" => Tracer::CoreSight,
            "" => return Self::default(),
            _ => Tracer::Other,
        };
        let architecture = match tracer {
            Tracer::Lttng(lttng) => {
                Architecture::infer(get("machine"), release, Some(lttng), event_names)
            }
            Tracer::Kernel => Architecture::infer(get("machine"), release, None, event_names)
                .with_word_size(number("architecture_bit_width")),
            Tracer::LttngUst | Tracer::Rtos(_) | Tracer::CoreSight | Tracer::Other => {
                return Self {
                    tracer,
                    tracer_text,
                    ..Self::default()
                };
            }
        };
        Self {
            tracer,
            kernel,
            architecture,
            is_lettered: get("prev_state_layout") == Some("report"),
            tracer_text,
            release: release.to_owned(),
            ..Self::default()
        }
    }

    /// Takes a version such as `5.15`, or a whole release.
    pub fn set_kernel(&mut self, release: &str) -> Result<(), String> {
        let lower = release.trim().to_ascii_lowercase();
        let numbers = lower
            .trim_start_matches("linux")
            .trim_start_matches([' ', '-', 'v']);
        let kernel = Version::parse(numbers).ok_or_else(|| {
            format!(
                "'{release}' is not a kernel version; write it as 5.15, 4.14.63 or 6.1.0-47-amd64"
            )
        })?;
        if self.architecture.candidates == Abis::ALL {
            self.architecture = Architecture::infer(None, numbers, None, &[]);
        }
        self.kernel = Some(kernel);
        self.release = numbers.to_owned();
        Ok(())
    }

    /// Takes `lttng`, `lttng-2.13.9`, `ftrace`, `trace-cmd`, `perf`, `rtems` or `zephyr`.
    pub fn set_tracer(&mut self, tracer: &str) -> Result<(), String> {
        let name = tracer.trim().to_ascii_lowercase();
        let lttng_version = name
            .strip_prefix("lttng")
            .map(|rest| rest.trim_start_matches("-modules"));
        self.tracer = match (name.as_str(), lttng_version) {
            ("ftrace" | "trace-cmd" | "perf", _) => Some(Tracer::Kernel),
            (_, Some("")) => Some(Tracer::Lttng(CURRENT_LTTNG)),
            (_, Some(version)) => Version::parse(version.trim_start_matches(['-', ' '])).map(Tracer::Lttng),
            _ => Rtos::named(&name).map(Tracer::Rtos),
        }
        .ok_or_else(|| format!("unknown tracer '{tracer}'; choose rtems, zephyr, lttng, lttng-VERSION (such as lttng-2.10.5), ftrace or perf"))?;
        self.tracer_text = self
            .rtos()
            .map_or(name, |rtos| format!("{} ({SET_BY_HAND})", rtos.name()));
        Ok(())
    }

    /// Takes `x86-64`, `arm64` and so on, or what `uname -m` prints.
    pub fn set_arch(&mut self, name: &str) -> Result<(), String> {
        let candidates = architecture::named(name.trim()).ok_or_else(|| {
            format!(
                "unknown architecture '{name}'; choose one of {}",
                abi::NAMES.join(", ")
            )
        })?;
        self.architecture = Architecture {
            candidates,
            evidence: vec![SET_BY_HAND.into()],
        };
        Ok(())
    }

    /// Takes the name of a layout of `prev_state`. Plain `raw-old` uses the kernel's version, so set that first.
    pub fn set_state_layout(&mut self, name: &str) -> Result<(), String> {
        let wanted = name.trim().to_ascii_lowercase();
        let raw_old = (
            "raw-old",
            Layout::raw_old(self.kernel.unwrap_or(CURRENT_KERNEL)),
        );
        let choices = || Layout::ALL.into_iter().chain([raw_old]);
        let (_, layout) = choices()
            .find(|(known, _)| *known == wanted)
            .ok_or_else(|| {
                let names: Vec<&str> = choices().map(|(known, _)| known).collect();
                format!(
                    "unknown layout '{name}'; choose one of {}",
                    names.join(", ")
                )
            })?;
        self.chosen_layout = Some(layout);
        Ok(())
    }

    /// Whether the trace is from one of Linux's tracers, in the kernel or in user space.
    pub fn is_linux(&self) -> bool {
        matches!(
            self.tracer,
            Tracer::Lttng(_) | Tracer::LttngUst | Tracer::Kernel
        )
    }

    /// The real-time system that the trace is from, as recorded or after conversion to LTTng's form.
    pub fn rtos(&self) -> Option<Rtos> {
        match self.tracer {
            Tracer::Rtos(rtos) => Some(rtos),
            _ => None,
        }
    }

    pub(crate) fn volume(&self) -> Option<Volume> {
        match self.rtos() {
            Some(Rtos::Rtems) => Some(Volume::Rtems),
            Some(Rtos::Zephyr) => Some(Volume::Zephyr),
            Some(Rtos::FreeRtos | Rtos::Custom) => Some(Volume::OtherRtos),
            None if self.tracer == Tracer::CoreSight => Some(Volume::Flow),
            None => self.is_linux().then_some(Volume::Linux),
        }
    }

    /// The entry of one of this trace's events.
    pub fn event(&self, name: &str) -> Option<EventEntry> {
        let applies = !self.is_linux() || self.describes(name);
        entry::own_event(name).or_else(|| self.volume().filter(|_| applies)?.event(name))
    }

    /// Every event that has an entry for this system.
    pub fn events(&self) -> impl Iterator<Item = EventEntry> + use<> {
        self.volume().into_iter().flat_map(Volume::events)
    }

    /// The entry of a field in the context of one of this trace's events or packets.
    pub fn context_field(&self, name: &str) -> Option<FieldEntry> {
        self.volume()?.context_field(name)
    }

    /// Whether the entry that [`event`](crate::event) gives, if any, is about this trace's event. For an RTOS it is
    /// false of every name that Linux could have, such as `sched_switch`.
    pub fn describes(&self, event: &str) -> bool {
        let is_own = || Some(self.volume()?.has(entry::event(event)?.origin()));
        match self.tracer {
            Tracer::Other | Tracer::CoreSight => false,
            // An application may name its own events as it likes.
            Tracer::LttngUst => event.starts_with("lttng_") && event.contains(':'),
            Tracer::Lttng(_) | Tracer::Kernel => is_own().unwrap_or(true),
            Tracer::Rtos(_) => is_own().unwrap_or(false) && CallEvent::parse(event).is_none(),
        }
    }

    /// What is known and why, under the keys `tracer`, `kernel`, `architecture` and `prev_state layout`.
    /// RTEMS has `tracer`, `version`, `source`, `architecture`, `bsp`, `tools` and `counter`.
    pub fn facts(&self) -> Vec<(&'static str, String)> {
        let mut facts = Vec::new();
        if !self.tracer_text.is_empty() {
            facts.push(("tracer", self.tracer_text.clone()));
        }
        if self.rtos() == Some(Rtos::Rtems) {
            facts.extend(self.rtos_facts.iter().cloned());
        }
        let Some(layouts) = self.layouts() else {
            return facts;
        };
        facts.push((
            "kernel",
            self.kernel
                .map_or("unknown".into(), |_| format!("Linux {}", self.release)),
        ));
        facts.push(("architecture", self.architecture.describe()));
        let layout = match (
            layouts,
            self.kernel.filter(|_| self.chosen_layout.is_none()),
        ) {
            (Layouts::One(layout), _) if self.is_lettered && self.chosen_layout.is_none() => {
                format!("{} (read back from the text's letters)", layout.name())
            }
            (Layouts::AnyOf(_), _) => "unknown (it depends on the kernel's version)".into(),
            (Layouts::One(layout), None) => format!("{} ({SET_BY_HAND})", layout.name()),
            (Layouts::One(layout), Some(kernel)) => format!(
                "{} (from {} on Linux {kernel})",
                layout.name(),
                self.tracer_text
            ),
        };
        facts.push(("prev_state layout", layout));
        facts
    }

    /// The state that a value of `prev_state` stands for, if that is certain.
    pub fn task_state(&self, raw: i64) -> Option<TaskState> {
        self.layouts()?.read(raw).ok()?.state()
    }

    /// A warning if the recorded switches contradict the layout in use.
    pub fn check_switch_states(&self, seen: &SwitchEvidence) -> Option<String> {
        match self.layouts()? {
            Layouts::One(layout) => seen.warning(layout),
            Layouts::AnyOf(_) => None,
        }
    }

    /// `None` unless this is a kernel trace.
    pub(crate) fn layouts(&self) -> Option<Layouts> {
        let usual = self.kernel.map(|kernel| Layout::of(self.tracer, kernel));
        let layouts = self
            .chosen_layout
            .or(self.is_lettered.then_some(Layout::Report))
            .or(usual)
            .map_or(Layouts::AnyOf(self.tracer), Layouts::One);
        matches!(self.tracer, Tracer::Lttng(_) | Tracer::Kernel).then_some(layouts)
    }

    pub(crate) fn abis(&self) -> Abis {
        self.architecture.candidates
    }

    /// Whether the architecture is certain, as the names of system calls' numbers need.
    pub fn knows_architecture(&self) -> bool {
        self.architecture.is_known()
    }

    /// Whether the tracer is perf or ftrace.
    pub fn uses_kernel_names(&self) -> bool {
        self.tracer == Tracer::Kernel
    }

    pub(crate) fn exactly(tracer: Tracer, kernel: Version, abi: Abis) -> Self {
        let architecture = Architecture {
            candidates: abi,
            evidence: Vec::new(),
        };
        Self {
            tracer,
            kernel: Some(kernel),
            architecture,
            ..Self::default()
        }
    }

    /// Fills in what is unknown with `tracer`, a current kernel and the first possible architecture, and says what that was.
    pub(crate) fn completed(&self, tracer: Tracer) -> (Self, Dimensions) {
        let assumed = Dimensions {
            kernel: self.kernel.is_none(),
            tracer: self.layouts().is_none(),
            architecture: !self.architecture.is_known(),
        };
        let tracer = if assumed.tracer { tracer } else { self.tracer };
        let complete = Self::exactly(
            tracer,
            self.kernel.unwrap_or(CURRENT_KERNEL),
            self.abis().first(),
        );
        (
            Self {
                chosen_layout: self.chosen_layout,
                is_lettered: self.is_lettered,
                ..complete
            },
            assumed,
        )
    }

    pub(crate) fn of_rtos(rtos: Rtos) -> Self {
        Self {
            tracer: Tracer::Rtos(rtos),
            ..Self::default()
        }
    }

    /// Whether the trace names a tracer that is not Linux's.
    pub(crate) fn is_foreign(&self) -> bool {
        !self.is_linux() && !self.tracer_text.is_empty()
    }
}
