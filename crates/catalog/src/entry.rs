//! The written descriptions of events and fields.

use crate::names::{CallEvent, Side, tracepoint};
use crate::platform::Platform;
use crate::tables::{
    Added, CALL_NUMBER, CONTEXTS, Decoder, ENTRIES, EntryRecord, FieldRecord, Kind, Origin, Row,
    SEQUENCE_LENGTH, SYSCALL_NAMES, look_up,
};
use crate::volume::Volume;

/// What the catalogue says of an event.
#[derive(Clone, Copy, Debug)]
pub struct EventEntry {
    record: &'static EntryRecord,
    view: View,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum View {
    Tracepoint,
    WholeCall,
    Call(Side),
}

/// What the catalogue says of a field.
#[derive(Clone, Copy, Debug)]
pub struct FieldEntry {
    pub(crate) record: &'static FieldRecord,
}

/// A value or a flag that has a name.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct SpecialValue {
    /// In decimal, or in hexadecimal for a flag.
    pub value: String,
    pub name: &'static str,
    pub meaning: Option<&'static str>,
}

/// The entry of an event of any system, Linux's if several have the name. For a trace, use [`Platform::event`].
pub fn event(name: &str) -> Option<EventEntry> {
    [Volume::Linux, Volume::Rtems, Volume::Zephyr]
        .into_iter()
        .find_map(|volume| volume.event(name))
}

/// Takes any of the event's names, with or without `system:` in front.
pub(crate) fn linux_event(name: &str) -> Option<EventEntry> {
    if let Some(record) = tracepoint(name) {
        return Some(EventEntry::of(record));
    }
    let call = CallEvent::parse(name)?;
    Some(EventEntry {
        view: View::Call(call.side),
        ..syscall(call.call)?
    })
}

/// The entry of a system call by its bare name, with the fields of both its events.
pub fn syscall(name: &str) -> Option<EventEntry> {
    // 32-bit kernels have a second version of each call that takes a time.
    let base = name
        .strip_suffix("_time32")
        .or(name.strip_suffix("_time64"));
    let record = look_up(&SYSCALL_NAMES, name).or_else(|| look_up(&SYSCALL_NAMES, base?))?;
    Some(EventEntry {
        record,
        view: View::WholeCall,
    })
}

/// Every event of Linux once; a system call comes as its entry and its exit.
pub fn events() -> impl Iterator<Item = EventEntry> {
    Volume::Linux.events()
}

pub(crate) fn all_events() -> impl Iterator<Item = EventEntry> {
    all_entries().flat_map(|entry| {
        let views: &[View] = match entry.view {
            View::WholeCall => &[View::Call(Side::Entry), View::Call(Side::Exit)],
            _ => &[View::Tracepoint],
        };
        views.iter().map(move |&view| EventEntry { view, ..entry })
    })
}

/// Of all systems. A system call is one.
pub(crate) fn all_entries() -> impl Iterator<Item = EventEntry> {
    let own = Added::get().into_iter().flat_map(|it| &it.entries);
    own.chain(&ENTRIES)
        .map(|record| match (record.origin, record.when.optional()) {
            (Origin::Linux, None) => EventEntry {
                record,
                view: View::WholeCall,
            },
            _ => EventEntry::of(record),
        })
}

/// A user's entry, which comes before any other. Its name may lack the `system:` in front.
pub(crate) fn own_event(name: &str) -> Option<EventEntry> {
    let added = Added::get()?;
    let index = (added.names.get(name)).or_else(|| added.names.get(name.split_once(':')?.1))?;
    Some(EventEntry::of(&added.entries[*index]))
}

/// The name of each of [`events`].
pub fn event_names() -> impl Iterator<Item = String> {
    events().map(EventEntry::name)
}

/// A field of the context of a Linux event, or of its packet.
pub fn context_field(name: &str) -> Option<FieldEntry> {
    Volume::Linux.context_field(name)
}

pub fn context_fields() -> impl Iterator<Item = FieldEntry> {
    Volume::Linux.context_fields()
}

pub(crate) fn all_contexts() -> impl Iterator<Item = (Origin, FieldEntry)> {
    (CONTEXTS.iter()).map(|(origin, record)| (*origin, FieldEntry { record }))
}

/// A field by its own name, else by another, else as any member (`*`) of its structure, else the length
/// that LTTng puts before a sequence.
pub(crate) fn find<I: Iterator<Item = FieldEntry>>(
    fields: impl Fn() -> I,
    path: &str,
) -> Option<FieldEntry> {
    let named = |path: &str| {
        let own = fields().find(|field| field.name() == path);
        own.or_else(|| fields().find(|field| field.spellings().any(|spelling| spelling == path)))
    };
    let any_member = || named(&format!("{}.*", path.rsplit_once('.')?.0));
    named(path).or_else(any_member).or_else(|| {
        named(path.strip_suffix("_length")?.strip_prefix('_')?)?;
        Some(FieldEntry {
            record: &SEQUENCE_LENGTH,
        })
    })
}

impl EventEntry {
    pub(crate) fn of(record: &'static EntryRecord) -> Self {
        Self {
            record,
            view: View::Tracepoint,
        }
    }

    pub(crate) fn origin(self) -> Origin {
        self.record.origin
    }

    /// Today's name, which for Linux is LTTng's, or the bare name of a whole system call.
    pub fn name(self) -> String {
        let name = self.record.names.words().next().unwrap_or_default();
        match self.view {
            View::Tracepoint | View::WholeCall => name.to_owned(),
            View::Call(Side::Entry) => format!("syscall_entry_{name}"),
            View::Call(Side::Exit) => format!("syscall_exit_{name}"),
        }
    }

    /// All that it goes by; for a system call, the bare ones.
    pub fn names(self) -> impl Iterator<Item = &'static str> {
        self.record.names.words()
    }

    /// Without what is the same for every system call.
    pub(crate) fn own_when(self) -> &'static str {
        self.record.when.get()
    }

    pub fn summary(self) -> &'static str {
        self.record.summary.get()
    }

    pub fn when(self) -> &'static str {
        match self.view {
            View::Tracepoint => self.record.when.get(),
            View::WholeCall => {
                "A thread logs one event as it enters the call and another as it leaves. \
                 LTTng records what the call reads at entry, and the result and what it wrote at exit."
            }
            View::Call(Side::Entry) => {
                "As a thread enters the call, before any work is done. The same thread logs the exit, perhaps on \
                 another CPU. LTTng records an argument that the call only writes to with the exit instead."
            }
            View::Call(Side::Exit) => {
                "As the call returns. The time since the same thread's entry includes any spent asleep. \
                 LTTng repeats here the arguments that the call writes to."
            }
        }
    }

    /// The trap to know of, if there is one.
    pub fn note(self) -> Option<&'static str> {
        self.record.note.optional()
    }

    /// What was read to write the entry.
    pub fn source(self) -> Option<&'static str> {
        self.record.source.optional()
    }

    /// The kernels or tracers that have it, if Linux 6.1 on x86-64 does not.
    pub fn only(self) -> Option<&'static str> {
        self.record.only.optional()
    }

    pub fn subsystem(self) -> &'static str {
        self.record.subsystem.get()
    }

    pub fn fields(self) -> impl Iterator<Item = FieldEntry> {
        let (own, exit) = (
            self.record.fields.fields(),
            self.record.exit_fields.fields(),
        );
        let (first, second): (&[_], &[_]) = match self.view {
            View::Tracepoint | View::WholeCall => (own, exit),
            View::Call(Side::Entry) => (own, &[]),
            View::Call(Side::Exit) => (exit, &[]),
        };
        first
            .iter()
            .chain(second)
            .map(|record| FieldEntry { record })
    }

    /// All that a recording may hold: tracers differ over which side of a call has an argument.
    pub(crate) fn possible_fields(self) -> impl Iterator<Item = FieldEntry> {
        let other = match self.view {
            View::Tracepoint | View::WholeCall => &[],
            View::Call(Side::Entry) => self.record.exit_fields.fields(),
            View::Call(Side::Exit) => self.record.fields.fields(),
        };
        self.fields()
            .chain(other.iter().map(|record| FieldEntry { record }))
    }

    /// A field by its dotted path, in which variants and array indexes do not appear.
    pub fn field(self, path: &str) -> Option<FieldEntry> {
        let number = (self.view != View::Tracepoint).then_some(FieldEntry {
            record: &CALL_NUMBER,
        });
        find(|| self.possible_fields().chain(number), path)
    }

    /// As [`field`](Self::field), for a name such as `child_pid` that means one thing to LTTng and another to ftrace.
    pub fn field_on(self, platform: &Platform, path: &str) -> Option<FieldEntry> {
        let renamed =
            |field: &FieldEntry| platform.uses_kernel_names() && field.kernel_name() == Some(path);
        self.possible_fields()
            .find(renamed)
            .or_else(|| self.field(path))
    }
}

impl FieldEntry {
    pub fn name(self) -> &'static str {
        self.record.name.get()
    }

    /// Its name in perf and ftrace, where that differs.
    pub fn kernel_name(self) -> Option<&'static str> {
        self.record.kernel_name.optional()
    }

    /// All its names, the usual one first.
    pub fn spellings(self) -> impl Iterator<Item = &'static str> {
        [self.name()]
            .into_iter()
            .chain(self.record.also.words())
            .chain(self.kernel_name())
    }

    pub fn meaning(self) -> &'static str {
        self.record.meaning.get()
    }

    /// As [`EventEntry::only`].
    pub fn only(self) -> Option<&'static str> {
        self.record.only.optional()
    }

    pub fn unit(self) -> Option<&'static str> {
        self.record.unit.optional()
    }

    /// Whether its values have readings.
    pub fn has_decoder(self) -> bool {
        self.record.decoder.is_some()
    }

    /// The values named in the entry itself. [`Meaning::values`](crate::Meaning::values) adds a platform's.
    pub fn special_values(self) -> Vec<SpecialValue> {
        let tables = self.decoders().filter(|decoder| decoder.is_inline());
        tables
            .flat_map(|table| SpecialValue::list(table, |_| true))
            .collect()
    }

    pub(crate) fn decoders(self) -> impl Iterator<Item = Decoder> {
        self.record.special.into_iter().chain(self.record.decoder)
    }
}

impl SpecialValue {
    pub(crate) fn of(table: Decoder, row: &Row) -> Self {
        let value = match table.record().kind {
            Kind::Flags { .. } if row.value != 0 => format!("{:#x}", row.value),
            _ => row.value.to_string(),
        };
        Self {
            value,
            name: row.label.get(),
            meaning: row.about.optional(),
        }
    }

    /// Some rows of a table, in the order of their values.
    pub(crate) fn list(table: Decoder, keep: impl Fn(&Row) -> bool) -> Vec<Self> {
        let mut rows: Vec<&Row> = table.rows().iter().filter(|row| keep(row)).collect();
        rows.sort_by_key(|row| row.value);
        rows.dedup_by_key(|row| row.value);
        rows.into_iter().map(|row| Self::of(table, row)).collect()
    }
}
