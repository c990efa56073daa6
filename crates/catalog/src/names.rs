//! The ways in which tracers spell one event.

use crate::tables::{EVENT_NAMES, EntryRecord, look_up};
use crate::volume::{rtems_entry, rtems_spelling};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Side {
    Entry,
    Exit,
}

/// An event of one system call, taken apart.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct CallEvent<'a> {
    pub call: &'a str,
    pub side: Side,
    /// Made by a 32-bit program on a 64-bit kernel.
    pub compat: bool,
}

impl<'a> CallEvent<'a> {
    pub(crate) fn parse(event: &'a str) -> Option<Self> {
        let bare = event.strip_prefix("syscalls:").unwrap_or(event);
        let (compat, bare) = bare
            .strip_prefix("compat_")
            .map_or((false, bare), |rest| (true, rest));
        let (side, call) = match bare {
            "sys_enter" => return None,
            // Old LTTng's entry into exit_group, not the kernel's exit from a call named "group".
            "sys_exit_group" => (Side::Entry, "exit_group"),
            _ => [
                ("syscall_entry_", Side::Entry),
                ("syscall_exit_", Side::Exit),
                ("sys_enter_", Side::Entry),
                ("sys_exit_", Side::Exit),
                ("sys_", Side::Entry),
            ]
            .into_iter()
            .find_map(|(prefix, side)| Some((side, bare.strip_prefix(prefix)?)))?,
        };
        Some(Self { call, side, compat })
    }

    /// False for LTTng's events that give the call's number instead.
    pub(crate) fn is_named(self) -> bool {
        self.call != "unknown"
    }

    /// Today's LTTng name first.
    fn spellings(self) -> Vec<String> {
        let prefixes: &[&str] = match (self.side, self.compat) {
            (Side::Entry, false) => &[
                "syscall_entry_",
                "sys_",
                "sys_enter_",
                "syscalls:sys_enter_",
            ],
            (Side::Exit, false) => &["syscall_exit_", "sys_exit_", "syscalls:sys_exit_"],
            (Side::Entry, true) => &["compat_syscall_entry_", "compat_sys_"],
            (Side::Exit, true) => &["compat_syscall_exit_"],
        };
        prefixes
            .iter()
            .map(|prefix| format!("{prefix}{}", self.call))
            .collect()
    }
}

fn without_system(name: &str) -> &str {
    name.split_once(':').map_or(name, |(_, bare)| bare)
}

/// The entry of an event that is not a system call's.
pub(crate) fn tracepoint(name: &str) -> Option<&'static EntryRecord> {
    // Without `raw_syscalls:` in front, this is old LTTng's entry into the call named exit.
    if name == "sys_exit" {
        return None;
    }
    look_up(&EVENT_NAMES, name)
        .or_else(|| counter(name))
        .or_else(|| look_up(&EVENT_NAMES, without_system(name)))
}

/// The entry of one of perf's counters, named with its settings: `cycles:u`, `cpu/cycles/P`,
/// `cpu-clock/freq=99/`. No system of tracepoints has a counter's name.
fn counter(name: &str) -> Option<&'static EntryRecord> {
    let words = name.split(['/', ':', ',']);
    let mut entries = (words.take(if name.contains('/') { 2 } else { 1 }))
        .filter_map(|word| look_up(&EVENT_NAMES, word));
    entries.find(|entry| {
        let mut fields = entry.fields.fields().iter();
        fields.any(|field| field.name.get() == "period")
    })
}

/// The names that tracers give this event: `name` itself, then the others.
pub fn spellings(name: &str) -> Vec<String> {
    let mut all = vec![name.to_owned()];
    let others = match (tracepoint(name), CallEvent::parse(name)) {
        (Some(entry), _) => entry.names.words().map(str::to_owned).collect(),
        (None, Some(call)) => call.spellings(),
        (None, None) => vec![without_system(name).to_owned()],
    };
    all.extend(others.into_iter().filter(|other| other != name));
    all
}

/// Whether two names are spellings of one event.
pub fn same_event(a: &str, b: &str) -> bool {
    if a.contains(':') && b.contains(':') {
        // Two providers may each have an event of one name.
        let entry = |name| look_up(&EVENT_NAMES, name).map(std::ptr::from_ref);
        return a == b || entry(a).is_some_and(|it| Some(it) == entry(b));
    }
    let is_recorded_as = |typed, name| rtems_entry(name).is_some() && rtems_spelling(typed) == name;
    if is_recorded_as(a, b) || is_recorded_as(b, a) {
        return true;
    }
    match (
        tracepoint(a),
        tracepoint(b),
        CallEvent::parse(a),
        CallEvent::parse(b),
    ) {
        (Some(a), Some(b), ..) => std::ptr::eq(a, b),
        (.., Some(a), Some(b)) => a == b,
        // What follows a counter's colon is no name.
        _ if counter(a).or(counter(b)).is_some() => false,
        _ => without_system(a) == without_system(b),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn old_lttng_exit_calls_are_entries() {
        for (event, call, side) in [
            ("sys_exit", "exit", Side::Entry),
            ("sys_exit_group", "exit_group", Side::Entry),
            ("compat_sys_exit_group", "exit_group", Side::Entry),
            ("syscalls:sys_exit_exit_group", "exit_group", Side::Exit),
        ] {
            let parsed = CallEvent::parse(event).unwrap();
            assert_eq!((parsed.call, parsed.side), (call, side), "{event}");
        }
        assert_eq!(CallEvent::parse("app:sys_open"), None);
        assert_eq!(CallEvent::parse("raw_syscalls:sys_exit"), None);
    }

    #[test]
    fn spellings_of_one_event_match() {
        assert!(same_event("sched_switch", "sched:sched_switch"));
        assert!(same_event("irq_softirq_entry", "irq:softirq_entry"));
        assert!(same_event("sys_open", "syscalls:sys_enter_open"));
        assert!(same_event("sample", "app:sample"));
        assert!(spellings("softirq_entry").contains(&"irq_softirq_entry".to_owned()));
    }

    #[test]
    fn different_events_do_not_match() {
        assert!(!same_event("irq_softirq_entry", "irq_softirq_exit"));
        assert!(!same_event("syscall_entry_open", "syscall_exit_open"));
        assert!(!same_event("syscall_entry_mmap", "syscall_entry_mmap2"));
        assert!(!same_event(
            "syscall_entry_unknown",
            "raw_syscalls:sys_enter"
        ));
        assert!(!same_event("one:sample", "two:sample"));
    }
}
