//! Maps: which events of an RTOS or a custom tracer are switches, interrupts, names and times.
//!
//! A [`Map`] is a TOML file as read. Bound to a trace's classes, it gives each a [`Role`].

mod built_in;
mod check;
mod parse;
mod payload;
mod role;
mod suggest;

use std::ops::{Range, RangeInclusive};
use std::path::{Path, PathBuf};

use sillage_model::{EventClass, Excerpt, Field, Notice, Place, Severity, read_text};
use wildmatch::WildMatch;

pub(crate) use built_in::choose;
pub use payload::Placer;
pub(crate) use payload::wrap_streams;
pub use role::{Interrupt, Role, Subject};
pub use suggest::{Suggestion, suggest};

/// The newest format that is understood.
const VERSION: i128 = 1;
const MAX_BYTES: u64 = 1 << 20;

#[derive(Clone, Debug, Default)]
pub struct Map {
    path: PathBuf,
    text: String,
    is_built_in: bool,
    /// The built-in map that fills in for this one, which names no switch.
    base: Option<PathBuf>,
    is_kernel_form: bool,
    shares_idle_id: bool,
    rtos: Option<String>,
    tracer: Option<String>,
    idle_names: Vec<WildMatch>,
    idle_ids: Vec<RangeInclusive<i128>>,
    no_name: Option<String>,
    entries: Vec<Entry>,
    time: Option<Counter>,
    cpu: Option<Word>,
    /// By key, the fields in which any event may say which thread ran.
    running: Vec<(&'static str, Word)>,
    advice: Vec<(&'static str, String)>,
    descriptions: Vec<Description>,
}

/// A name in a map, and where it is written.
#[derive(Clone, Debug)]
struct Word {
    text: String,
    span: Range<usize>,
}

/// The tables that give events a role.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Section {
    Switch,
    SwitchOut,
    SwitchIn,
    Create,
    Name,
    Ready,
    Blocked,
    Exit,
    InterruptEntry,
    InterruptExit,
}

#[derive(Clone, Debug)]
struct Entry {
    section: Section,
    events: Vec<Word>,
    /// By key, the field that it names.
    fields: Vec<(&'static str, Word)>,
}

/// A time that is in the events' fields.
#[derive(Clone, Debug)]
struct Counter {
    /// Empty for all that have the field.
    events: Vec<Word>,
    field: Word,
    frequency: u64,
    /// Where it wraps, if not at the field's size.
    bits: Option<u32>,
}

/// What a map says of one of the user's own events.
#[derive(Clone, Debug)]
pub struct Description {
    event: Word,
    summary: Option<String>,
    fields: Vec<(Word, String)>,
}

impl Section {
    const ALL: [Self; 10] = [
        Self::Switch,
        Self::SwitchOut,
        Self::SwitchIn,
        Self::Create,
        Self::Name,
        Self::Ready,
        Self::Blocked,
        Self::Exit,
        Self::InterruptEntry,
        Self::InterruptExit,
    ];

    /// Its table's name, the keys that name fields, and how many of the first of those it needs.
    fn shape(self) -> (&'static str, &'static [&'static str], usize) {
        const THREAD: &[&str] = &["id", "name"];
        const SWITCH: &[&str] = &["prev_id", "next_id", "prev_name", "next_name"];
        const INTERRUPT: &[&str] = &["number", "name"];
        match self {
            Self::Switch => ("switch", SWITCH, 2),
            Self::SwitchOut => ("switch_out", THREAD, 0),
            Self::SwitchIn => ("switch_in", THREAD, 1),
            Self::Create => ("create", THREAD, 1),
            Self::Name => ("name", THREAD, 2),
            Self::Ready => ("ready", THREAD, 1),
            Self::Blocked => ("blocked", THREAD, 0),
            Self::Exit => ("exit", THREAD, 0),
            Self::InterruptEntry => ("interrupt_entry", INTERRUPT, 0),
            Self::InterruptExit => ("interrupt_exit", INTERRUPT, 0),
        }
    }

    pub fn key(self) -> &'static str {
        self.shape().0
    }

    /// Whether its events say which thread gets a CPU.
    pub fn gives_cpu(self) -> bool {
        matches!(self, Self::Switch | Self::SwitchIn)
    }

    pub fn is_switch(self) -> bool {
        self.gives_cpu() || self == Self::SwitchOut
    }
}

impl Entry {
    fn has_event(&self, name: &str) -> bool {
        self.events.iter().any(|event| event.text == name)
    }
}

impl Description {
    pub fn event(&self) -> &str {
        &self.event.text
    }

    pub fn summary(&self) -> Option<&str> {
        self.summary.as_deref()
    }

    pub fn field(&self, path: &str) -> Option<&str> {
        let found = self.fields.iter().find(|(name, _)| name.text == path);
        found.map(|(_, meaning)| meaning.as_str())
    }

    pub fn field_names(&self) -> impl Iterator<Item = &str> {
        self.fields.iter().map(|(name, _)| name.text.as_str())
    }
}

impl Map {
    /// Reads a file or, where there is none, takes the built-in map of that name.
    pub fn load(path: &Path) -> Result<Self, Vec<Notice>> {
        if let Some(map) = built_in::named(path).filter(|_| !path.is_file()) {
            return Ok(map.clone());
        }
        let refuse = |cause: String| Notice::new(Severity::Error, "map-unreadable", path, cause);
        let text = std::fs::File::open(path)
            .and_then(|file| read_text(file, MAX_BYTES))
            .map_err(|error| {
                let names = built_in::names().join(", ");
                let help = format!("--map takes a TOML file, or a built-in map: {names}");
                vec![refuse(format!("cannot read this map: {error}")).with_help(help)]
            })?;
        let text = text.ok_or_else(|| vec![refuse("a map may have at most 1 MiB".into())])?;
        Self::parse(path, &text)
    }

    /// Such as `RTEMS`, if the map says.
    pub fn rtos(&self) -> Option<&str> {
        self.rtos.as_deref()
    }

    /// Such as `zephyr (built in)`.
    pub fn title(&self) -> String {
        let path = self.path.display();
        match &self.base {
            Some(base) => format!("{path}, with {} (built in)", base.display()),
            None if self.is_kernel_form => {
                let rtos = self.rtos().unwrap_or_default();
                format!("{rtos} in the form of an LTTng kernel trace")
            }
            None if self.is_built_in => format!("{path} (built in)"),
            None => path.to_string(),
        }
    }

    /// Whether id 0 stands for each CPU's idle thread.
    pub fn shares_idle_id(&self) -> bool {
        self.shares_idle_id
    }

    /// Whether the trace was converted, so that its switches are `sched_switch`.
    pub fn is_kernel_form(&self) -> bool {
        self.is_kernel_form
    }

    /// Whether each event says on which CPU it happened.
    pub fn has_cpu_field(&self) -> bool {
        self.cpu.is_some()
    }

    /// `name` is empty if it is unknown.
    pub fn is_idle(&self, id: i64, name: &[u8]) -> bool {
        let has_id = |ids: &RangeInclusive<i128>| {
            ids.contains(&id.into()) || ids.contains(&id.cast_unsigned().into())
        };
        let name = || String::from_utf8_lossy(name.trim_ascii_end());
        self.idle_ids.iter().any(has_id) || self.idle_names.iter().any(|idle| idle.matches(&name()))
    }

    /// The names of the events that it puts in a section, whether or not a trace has them.
    pub fn events(&self, section: Section) -> impl Iterator<Item = &str> {
        let entries = self.entries.iter().filter(move |it| it.section == section);
        entries.flat_map(|entry| entry.events.iter().map(|event| event.text.as_str()))
    }

    /// How to record the events for `switch`, `interrupt` or `ready`.
    pub fn advice(&self, topic: &str) -> Option<&str> {
        let found = self.advice.iter().find(|(key, _)| *key == topic);
        found.map(|(_, text)| text.as_str())
    }

    pub fn descriptions(&self) -> &[Description] {
        &self.descriptions
    }

    pub fn description(&self, event: &str) -> Option<&Description> {
        self.descriptions.iter().find(|it| it.event.text == event)
    }

    pub(crate) fn role_of(&self, class: &EventClass) -> Option<Role> {
        let entries = self.entries.iter();
        entries
            .filter(|entry| entry.has_event(&class.name))
            .find_map(|entry| Role::of(entry, class, self.no_name.as_deref()))
    }

    /// The field of a class that has the running thread's `id` or `name`.
    pub(crate) fn running_field(&self, class: &EventClass, key: &str) -> Option<Field> {
        let (_, path) = self.running.iter().find(|(known, _)| *known == key)?;
        class.field(&path.text)
    }

    pub(crate) fn has_roles(&self) -> bool {
        !(self.entries.is_empty() && self.running.is_empty())
    }

    fn names_switches(&self) -> bool {
        self.entries.iter().any(|entry| entry.section.gives_cpu())
    }

    fn notice(&self, code: &'static str, span: &Range<usize>, message: String) -> Notice {
        Notice {
            place: Place::Text(Excerpt::new(&self.text, span.clone())),
            ..Notice::new(Severity::Error, code, &self.path, message)
        }
    }
}

/// The closest of `known` to a name that is not among them or, failing any, the first few.
fn choices<'a>(wanted: &str, what: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    const LISTED: usize = 20;
    let known: Vec<_> = known.into_iter().collect();
    match sillage_model::closest(wanted, known.iter().copied())[..] {
        [closest, ..] => format!("did you mean `{closest}`?"),
        [] if known.is_empty() => format!("there are no {what}"),
        [] => {
            let more = if known.len() > LISTED { ", ..." } else { "" };
            let listed = known[..known.len().min(LISTED)].join(", ");
            format!("the {what} are {listed}{more}")
        }
    }
}
