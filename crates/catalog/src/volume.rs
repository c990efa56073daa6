//! The parts of the catalogue. Each system has its own, since `timer_start` or `idle` differs between them.

use crate::entry::{self, EventEntry, FieldEntry};
use crate::tables::{
    Decoder, EntryRecord, FLOW_NAMES, Origin, RTEMS_NAMES, RTOS_NAMES, ZEPHYR_NAMES, look_up,
};

/// What C source puts before the name of each RTEMS event.
const RTEMS_PREFIX: &str = "RTEMS_RECORD_";

/// The entries that apply to one kind of trace.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Volume {
    Linux,
    Rtems,
    Zephyr,
    /// Only the events that a converter makes up. RTEMS and Zephyr have them too.
    OtherRtos,
    /// What `sillage flow` shows, and the events of CoreSight's software trace.
    Flow,
}

impl Volume {
    pub(crate) fn has(self, origin: Origin) -> bool {
        match origin {
            Origin::Linux => self == Self::Linux,
            Origin::Rtems => self == Self::Rtems,
            Origin::Zephyr => self == Self::Zephyr,
            Origin::Rtos => !matches!(self, Self::Linux | Self::Flow),
            Origin::Flow => self == Self::Flow,
            Origin::Own => self != Self::Flow,
        }
    }

    /// The entry of an event by a name that a trace gives it.
    pub(crate) fn event(self, name: &str) -> Option<EventEntry> {
        // Users describe events, which an instruction trace has none of.
        if let Some(entry) = entry::own_event(name).filter(|_| self != Self::Flow) {
            return Some(entry);
        }
        let own = match self {
            Self::Linux => return entry::linux_event(name),
            Self::Flow => return look_up(&FLOW_NAMES, name).map(EventEntry::of),
            Self::Rtems => rtems_entry(name.strip_prefix(RTEMS_PREFIX).unwrap_or(name)),
            Self::Zephyr => look_up(&ZEPHYR_NAMES, name),
            Self::OtherRtos => None,
        };
        own.or_else(|| look_up(&RTOS_NAMES, name))
            .map(EventEntry::of)
    }

    /// `event.field` as its two parts, of which the second may be empty.
    pub(crate) fn split(self, word: &str) -> (&str, &str) {
        // Some packets have a dot in their names, and none of their fields does.
        let parts = match self {
            Self::Flow if self.event(&word.to_ascii_lowercase()).is_some() => None,
            Self::Flow => word.rsplit_once('.'),
            _ => word.split_once('.'),
        };
        parts.unwrap_or((word, ""))
    }

    pub(crate) fn events(self) -> impl Iterator<Item = EventEntry> {
        entry::all_events().filter(move |event| self.has(event.origin()))
    }

    pub(crate) fn context_fields(self) -> impl Iterator<Item = FieldEntry> {
        entry::all_contexts()
            .filter(move |(origin, _)| self.has(*origin))
            .map(|(_, field)| field)
    }

    pub(crate) fn context_field(self, name: &str) -> Option<FieldEntry> {
        let has_prefix = |field: &FieldEntry| {
            field.spellings().any(|known| {
                known
                    .strip_suffix('*')
                    .is_some_and(|prefix| name.starts_with(prefix))
            })
        };
        entry::find(|| self.context_fields(), name)
            .or_else(|| self.context_fields().find(has_prefix))
            // A tracepoint that perf recorded has a sample's fields as its context.
            .or_else(|| self.event("cpu-clock")?.field(name))
    }

    pub(crate) fn decoders(self) -> impl Iterator<Item = Decoder> {
        Decoder::all().filter(move |decoder| self.has(decoder.record().origin))
    }
}

pub(crate) fn rtems_entry(name: &str) -> Option<&'static EntryRecord> {
    look_up(&RTEMS_NAMES, name)
}

/// A typed name as RTEMS records it: in capitals, without the prefix.
pub(crate) fn rtems_spelling(typed: &str) -> String {
    let name = typed.to_ascii_uppercase();
    name.strip_prefix(RTEMS_PREFIX).unwrap_or(&name).to_owned()
}
