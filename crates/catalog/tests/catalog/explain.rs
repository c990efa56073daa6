//! The answers of `explain`.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use sillage_catalog::explain::{Answer, FieldAnswer, answer};

use crate::{platform, today};

fn ask(query: &str) -> Answer {
    answer(query, None).unwrap_or_else(|error| panic!("{query}: {error}"))
}

fn readings(answer: &Answer) -> Vec<String> {
    answer
        .fields
        .iter()
        .filter_map(|field| Some(format!("{}: {}", field.name, field.reading.as_ref()?)))
        .collect()
}

fn elsewhere(field: &FieldAnswer) -> Vec<String> {
    field
        .elsewhere
        .iter()
        .map(|other| format!("{}: {}", other.platform, other.reading))
        .collect()
}

#[test]
fn an_event_lists_its_fields() {
    let answer = ask("sched_switch");
    assert_eq!(answer.fields.len(), 7);
    assert!(answer.when.is_some() && answer.fields.iter().all(|field| field.meaning.is_some()));
    assert_eq!(ask("openat").fields.last().unwrap().name, "ret");
}

#[test]
fn a_field_lists_its_values() {
    for query in [
        "sched_switch.prev_state",
        "prev_state",
        "sched_switch prev_state",
        "PREV_STATE",
    ] {
        let [field] = &ask(query).fields[..] else {
            panic!("{query}")
        };
        assert!(
            field
                .values
                .iter()
                .any(|value| (value.value.as_str(), value.name) == ("256", "preempted"))
        );
    }
}

#[test]
fn one_value_written_in_many_ways() {
    for query in [
        "prev_state=256",
        "prev_state == 256",
        "sched_switch.prev_state = 0x100",
        " 'Sched_Switch.Prev_State=256'\r\n",
        "`prev_state = 256,`",
        "sched_switch: prev_state = 256",
        "{ prev_state = ( \"TASK_WAKEKILL\" : container = 256 ) }",
        "\x1b[1m\x1b[95msched_switch\x1b[0m: { \x1b[36mprev_state\x1b[0m = \x1b[1m256\x1b[0m }",
        "[11:00:12.3] (+0.1) guest sched_switch: { cpu_id = 2 }, { tid = 9 }, { prev_tid = 9, prev_state = 256 }",
        "[2026-12-25 11:00:12.3] (+?.???) guest/kernelguest:kernel sched_switch: { 2 }, { prev_state = 256 }",
        "timestamp = 2026-12-25 11:00:12.3, delta = +0.1, trace = g/kernel, , trace:hostname = g, name = sched_switch, \
         stream.packet.context = { cpu_id = 2 }, event.fields = { prev_state = 256 }",
        "11:00:13.799396750 cpu0 Client manageme/233 sched_switch prev_state=256 (preempted) next_comm=migration/0 ...",
    ] {
        let answer = ask(query);
        assert_eq!(
            (answer.name.as_str(), readings(&answer)),
            ("sched_switch", vec!["prev_state: preempted".into()]),
            "{query}"
        );
    }
}

#[test]
fn other_kernels_and_tracers_are_grouped() {
    let answer = ask("sched_switch: prev_state = 1024, prev_prio = 20");
    assert_eq!(
        readings(&answer),
        ["prev_state: unknown", "prev_prio: nice 0"]
    );
    assert_eq!(
        elsewhere(&answer.fields[0]),
        ["Linux 3.9 to 4.1: preempted"]
    );
    assert_eq!(
        elsewhere(&answer.fields[1]),
        ["perf and ftrace: real-time 79"]
    );
    assert_eq!(
        elsewhere(&ask("block_rq_issue.rwbs=17").fields[0]),
        ["LTTng up to 2.1.1: write|sync"]
    );
    assert!(
        elsewhere(&ask("prev_state=1").fields[0])
            .contains(&"perf and ftrace on Linux 4.15 to 4.19.8: runnable".into())
    );
}

#[test]
fn only_assumptions_that_matter_are_stated() {
    assert_eq!(ask("prev_state=256").assumed, ["Linux 6.12", "LTTng 2.13"]);
    assert_eq!(ask("signal_deliver.sig=10").assumed, ["x86-64"]);
    assert_eq!(
        ask("sched:sched_wakeup: pid=4 prio=120").assumed,
        ["perf or ftrace"]
    );
    assert!(ask("syscall_exit_openat: ret = -2").assumed.is_empty());
    assert!(
        answer("prev_state=256", Some(&today()))
            .unwrap()
            .assumed
            .is_empty()
    );
}

#[test]
fn a_known_platform_decides_the_reading() {
    let old = platform("lttng-2.5", "3.10", "arm");
    assert_eq!(
        readings(&answer("prev_state=64", Some(&old)).unwrap()),
        ["prev_state: dead"]
    );
}

#[test]
fn a_pasted_line_reads_siblings_contexts_and_nested_values() {
    let futex = ask("syscall_entry_futex: { prio = 20 }, { op = 129, val = 1, extra = 3 }");
    assert_eq!(
        readings(&futex),
        [
            "prio: nice 0",
            "op: FUTEX_WAKE|FUTEX_PRIVATE_FLAG",
            "val: wake up to 1"
        ]
    );
    assert!(futex.fields[0].is_context && futex.fields[3].meaning.is_none());

    let packet = ask(
        "net_dev_queue: { network_header = { { saddr = [ [0] = 10, [1] = 0, [2] = 0, [3] = 1 ], transport_header = { { flags = 0x2 } } } } }",
    );
    assert_eq!(
        readings(&packet),
        [
            "network_header.saddr: 10.0.0.1",
            "network_header.transport_header.flags: SYN"
        ]
    );
}

#[test]
fn nameless_values_are_not_guessed() {
    let answer = ask("[1.0] (+0.1) guest irq_handler_exit: { 2 }, { 4, 1 }");
    assert!(readings(&answer).is_empty() && answer.fields.len() == 2);
    assert!(answer.note.unwrap().contains("does not name its values"));
}

#[test]
fn a_shared_name_gives_each_meaning_with_its_events() {
    let answer = ask("ret=1");
    let of = |event: &str| {
        answer
            .fields
            .iter()
            .find(|field| field.events.iter().any(|name| name == event))
            .unwrap()
    };
    assert_eq!(of("irq_handler_exit").reading.as_deref(), Some("handled"));
    assert_eq!(of("syscall_exit_close"), of("syscall_exit_openat"));
}

#[test]
fn words_give_their_numbers() {
    for (query, name, raw) in [
        ("Preempted", "preempted", "256"),
        ("enoent", "ENOENT", "2"),
        ("TIMER", "TIMER", "1"),
        ("O_DIRECT", "O_DIRECT", "0x4000"),
    ] {
        let answer = ask(query);
        assert_eq!(
            (answer.name.as_str(), answer.fields[0].raw.as_deref()),
            (name, Some(raw))
        );
    }
    assert_eq!(
        elsewhere(&ask("SIGCHLD").fields[0]),
        ["MIPS: 18", "SPARC: 20"]
    );
    assert!(elsewhere(&ask("preempted").fields[0]).contains(&"Linux 4.2 to 4.7: 2048".into()));
}

#[test]
fn misspellings_get_suggestions() {
    for (query, expected) in [
        ("sched_swich", "sched_switch"),
        ("[1.0] host sched_swich: { prev_state = 1 }", "sched_switch"),
        ("sched_switch.prevstate", "sched_switch.prev_state"),
        ("prev_stat=1", "prev_state"),
        ("ENOENTT", "ENOENT"),
    ] {
        assert_eq!(
            answer(query, None).unwrap_err().suggestions[0],
            expected,
            "{query}"
        );
    }
    assert!(answer("  ", None).unwrap_err().suggestions.is_empty());
}

#[test]
fn deep_nesting_is_no_trouble() {
    let query = format!(
        "sched_switch: {}prev_state = 1",
        "a = { b = 1, ".repeat(20_000)
    );
    assert_eq!(ask(&query).fields.len(), 1000);
}

proptest! {
    #![proptest_config(Config { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_text_gets_an_answer_or_an_error(query in r#"(sched_switch|prev_state|ret|name|timestamp|256|0x|é|\x1b|[-=.:,"' (){}\[\]\\]){0,12}"#) {
        if let Ok(answer) = answer(&query, None) {
            prop_assert!(!answer.name.is_empty() && !answer.summary.is_empty());
        }
    }
}

#[test]
fn contexts_are_read_as_sillage_prints_them() {
    let is_context = |query| -> Vec<_> {
        let fields = ask(query).fields.into_iter();
        fields
            .map(|field| (field.is_context, field.meaning.is_some()))
            .collect()
    };
    let line =
        "11:00:12.478368668 cpu2 sshd: root/146 sched_wakeup prio=20 (nice 0) context.pid=146";
    assert_eq!(is_context(line), [(false, true), (true, true)]);
    for query in [
        "context.pid",
        "context.pid=227",
        "1.000000000 cpu2 bash/146 syscall_entry_getuid context.pid=146",
    ] {
        assert_eq!(is_context(query), [(true, true)], "{query}");
    }
}

#[test]
fn of_several_pasted_events_the_first_is_explained() {
    let line = |prio| {
        format!("[11:00:12.380663411] sched_waking: {{ cpu_id = 3 }},\r\n {{ prio = {prio} }}\r\n")
    };
    let answer = ask(&format!("$ babeltrace2 trace\r\n{}{}", line(20), line(0)));
    assert_eq!(readings(&answer), ["prio: nice 0"]);
    assert!(answer.note.unwrap().contains("Only the first"));
}

#[test]
fn a_value_may_follow_its_field_after_a_space() {
    for query in [
        "prev_state 256",
        "sched_switch prev_state 256",
        "sched_switch.prev_state 256",
    ] {
        assert_eq!(readings(&ask(query)), ["prev_state: preempted"], "{query}");
    }
}

#[test]
fn every_system_call_has_the_number_that_ftrace_adds() {
    let answer = ask("syscalls:sys_exit_openat __syscall_nr=257");
    assert_eq!(readings(&answer), ["__syscall_nr: openat"]);
}
