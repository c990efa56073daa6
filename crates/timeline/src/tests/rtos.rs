//! Traces that are under a map.

use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use sillage_ctf::{Folder, Location};
use sillage_system::{Assumptions, Map, System};

use super::{Log, Run};
use crate::{Totals, TrackKind};

const EVENTS: [&str; 9] = [
    "in", "out", "create", "ready", "block", "exit", "enter", "leave", "isr",
];

const MAP: &str = r#"
threads.idle_ids = 9
cpu.field = "cpu"
switch_in = { event = "in", id = "id" }
switch_out = { event = "out", id = "id" }
create = { event = "create", id = "id" }
ready = { event = "ready", id = "id" }
blocked = { event = "block" }
exit = { event = "exit", id = "id" }
interrupt_entry = [{ event = "enter", number = "id" }, { event = "isr" }]
interrupt_exit = { event = "leave" }
"#;

/// Each event is its time, its CPU, its index in [`EVENTS`] and an id.
fn run_events(events: &[[u8; 4]]) -> Run {
    let declare = |(id, name)| {
        format!("event {{ name = \"{name}\"; id = {id}; fields := struct {{ u8 cpu; u8 id; }}; }};")
    };
    let metadata = format!(
        "/* CTF 1.8 */ typealias integer {{ size = 8; align = 8; }} := u8;
        trace {{ major = 1; minor = 8; byte_order = le; }}; clock {{ name = c; }};
        stream {{ event.header := struct {{
            integer {{ size = 64; align = 8; map = clock.c.value; }} timestamp; u8 id; }}; }}; {}",
        (1..).zip(EVENTS).map(declare).collect::<String>()
    );
    let bytes = |&[time, cpu, event, id]: &[u8; 4]| [time, 0, 0, 0, 0, 0, 0, 0, event + 1, cpu, id];
    let root = tempfile::tempdir().unwrap();
    std::fs::write(root.path().join("metadata"), metadata).unwrap();
    let stream: Vec<_> = events.iter().flat_map(bytes).collect();
    std::fs::write(root.path().join("stream"), stream).unwrap();
    let folder = Location::new(root.path().to_owned());
    let (metadata, entries) = (folder.join("metadata"), folder.entries().unwrap());
    let folders = [Folder::new(folder, metadata, &entries)];
    let recording = sillage_ctf::read(&folders, sillage_ctf::Options::default());
    let map = Map::parse(Path::new("map"), MAP).unwrap();
    assert_eq!(map.check(&recording), []);
    let system = System::with_map(recording, &Assumptions::default(), Some(&map)).unwrap();
    let mut log = Log {
        changes: Vec::new(),
        totals: Totals::new(i64::MIN..i64::MAX),
    };
    let timeline = crate::build(&system, 1, &mut log, |_| {});
    Run { timeline, log }
}

/// Events are `time cpu name id`, with `;` between them. Returns the changes of each track of a name.
fn rows(script: &str, name: &str) -> Vec<String> {
    let parse = |event: &str| {
        let words: Vec<_> = event.split_whitespace().collect();
        let index = EVENTS.iter().position(|&known| known == words[2]).unwrap();
        let number = |at: usize| words.get(at).map_or(0, |word| word.parse().unwrap());
        [number(0), number(1), index as u8, number(3)]
    };
    let run = run_events(&script.split(';').map(parse).collect::<Vec<_>>());
    let row = |id| {
        let changes = run.changes(id).map(|change| {
            let state = change.state.map_or("end", |state| state.info().id);
            format!("{} {state}", change.time)
        });
        changes.collect::<Vec<_>>().join(", ")
    };
    run.tracks(name).map(row).collect()
}

#[test]
fn only_an_event_says_why_a_thread_is_not_running() {
    let script = "1 0 in 1; 2 0 out 1; 2 0 in 9; 3 0 out 9; 4 0 in 1; 5 0 block; 6 0 out 1; \
        7 0 ready 1; 8 0 in 1; 9 0 block; 10 0 ready 1; 11 0 out 1; 12 0 in 9";
    let thread = "1 running, 2 not-running, 4 running, 6 blocked, 7 ready, 8 running, 11 not-running, 12 end";
    assert_eq!(rows(script, "#1"), [thread]);
    let cpu = "1 cpu-busy, 2 cpu-idle, 3 cpu-vacant, 4 cpu-busy, 6 cpu-vacant, 8 cpu-busy, 11 cpu-vacant, 12 cpu-idle, 12 end";
    assert_eq!(rows(script, "CPU 0"), [cpu]);
}

#[test]
fn a_switch_in_alone_ends_the_turn_before_it_unless_an_out_was_due() {
    let alone = "1 0 in 1; 5 0 in 2; 9 0 in 3";
    assert_eq!(rows(alone, "#1"), ["1 running, 5 not-running, 9 end"]);
    let lost = "1 0 in 2; 2 0 out 2; 2 0 in 1; 3 0 ready 2; 5 0 in 2; 9 0 out 2";
    assert_eq!(rows(lost, "#1"), ["1 unknown, 2 running, 3 unknown, 9 end"]);
}

#[test]
fn a_reused_id_is_another_thread() {
    let script = "1 0 create 1; 2 0 in 1; 3 0 exit 1; 4 0 out 1; 5 0 exit 1; 6 0 create 1; 7 0 create 1; 8 0 in 2";
    let lives = [
        "1 not-running, 2 running, 4 end",
        "6 not-running, 7 end",
        "7 not-running, 8 end",
    ];
    assert_eq!(rows(script, "#1"), lives);
}

#[test]
fn a_thread_may_arrive_on_one_cpu_before_it_has_left_another() {
    let script = "1 0 in 9; 2 1 in 9; 3 0 out 9; 3 0 in 1; 5 1 out 9; 6 1 in 2";
    assert_eq!(rows(script, "#9"), ["1 running, 5 not-running, 6 end"]);
}

#[test]
fn interrupts_nest_with_or_without_numbers() {
    let script = "1 0 in 1; 2 0 isr; 3 0 isr; 4 0 leave; 5 0 enter 7; 6 0 leave; 7 0 leave; 8 0 leave; 9 0 out 1";
    let any = "1 irq-idle, 2 irq-busy, 7 irq-idle, 9 end";
    assert_eq!(rows(script, "any interrupt"), [any]);
    assert_eq!(
        rows(script, "IRQ 7"),
        ["1 irq-idle, 5 irq-busy, 6 irq-idle, 9 end"]
    );
}

#[test]
fn a_seventeenth_nested_interrupt_closes_all_the_others() {
    let entries = Vec::from_iter((1..=17).map(|line| format!("{} 0 enter {line}", 10 + line)));
    let script = format!("1 0 in 1; {}; 30 0 leave; 40 0 out 1", entries.join("; "));
    for (name, entry, exit) in [("IRQ 2", 12, 27), ("IRQ 16", 26, 27), ("IRQ 17", 27, 30)] {
        let expected = format!("1 irq-idle, {entry} irq-busy, {exit} irq-idle, 40 end");
        assert_eq!(rows(&script, name), [expected]);
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 96, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn any_events_give_ordered_rows_whose_times_add_up(
        mut events in prop::collection::vec([1..200u8, 0..3u8, 0..9u8, 6..10u8], 1..120),
    ) {
        events.sort_by_key(|event| event[0]);
        let run = run_events(&events);
        let (totals, mut switch_ins) = (&run.log.totals, 0);
        for (id, track) in (0..).zip(&run.timeline.tracks) {
            let changes: Vec<_> = run.changes(id).collect();
            prop_assert!(changes.is_sorted_by_key(|change| change.time));
            prop_assert_eq!(changes.iter().position(|it| it.state.is_none()), Some(changes.len() - 1));
            if let Some(it) = totals.thread(id).filter(|_| track.kind == TrackKind::Thread) {
                let sum = it.running + it.runnable + it.sleeping + it.blocked + it.unknown;
                prop_assert_eq!(sum, it.end.abs_diff(it.begin));
                switch_ins += it.switch_ins as usize;
            }
        }
        prop_assert_eq!(switch_ins, events.iter().filter(|event| event[2] == 0).count());
    }
}
