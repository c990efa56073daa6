//! Looking up descriptions.

use sillage_catalog::{Platform, context_field, event, event_names, events, same_event, spellings};

#[test]
fn every_spelling_finds_the_entry() {
    for (name, usual) in [
        ("sched:sched_switch", "sched_switch"),
        ("irq:softirq_entry", "irq_softirq_entry"),
        ("sys_openat", "syscall_entry_openat"),
        ("syscalls:sys_enter_openat", "syscall_entry_openat"),
        ("compat_syscall_exit_openat", "syscall_exit_openat"),
        (
            "syscall_entry_clock_nanosleep_time32",
            "syscall_entry_clock_nanosleep",
        ),
        ("sys_exit", "syscall_entry_exit"),
        ("raw_syscalls:sys_exit", "sys_exit"),
    ] {
        assert_eq!(event(name).expect(name).name(), usual);
    }
    assert!(event("openat").is_none());
}

#[test]
fn all_spellings_of_an_event_are_the_same_event() {
    for name in event_names() {
        for other in spellings(&name) {
            assert!(same_event(&name, &other), "{name} and {other}");
        }
    }
}

#[test]
fn fields_are_found_by_any_name() {
    let switch = event("sched_switch").unwrap();
    assert_eq!(switch.field("prev_pid").unwrap().name(), "prev_tid");
    assert!(switch.field("_prev_length").is_none());
    assert!(
        event("syscall_entry_connect")
            .unwrap()
            .field("_v4addr_length")
            .is_some()
    );
    assert!(context_field("events_discarded").is_some());
}

#[test]
fn a_calls_result_belongs_to_its_exit() {
    let names = |name| {
        event(name)
            .unwrap()
            .fields()
            .map(|field| field.name())
            .collect::<Vec<_>>()
    };
    assert_eq!(names("syscall_entry_close"), ["fd"]);
    assert_eq!(names("syscall_exit_close"), ["ret"]);
}

#[test]
fn descriptions_are_whole_sentences() {
    let events_of = |tracer| {
        let mut platform = Platform::default();
        platform.set_tracer(tracer).unwrap();
        platform.events()
    };
    for event in events().chain(["rtems", "zephyr"].into_iter().flat_map(events_of)) {
        let meanings = event.fields().map(|field| field.meaning());
        for text in [event.summary(), event.when()]
            .into_iter()
            .chain(event.note())
            .chain(meanings)
        {
            assert!(text.ends_with('.'), "{}: {text}", event.name());
        }
    }
}
