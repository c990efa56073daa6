use std::io::Write;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use sillage_model::Scope;

use super::super::classes::MAX_CLASSES;
use super::{events, holds, listing, messages, open};

const WAKING: &str = "  a-1 [0] 1.0: sched_waking: comm=b pid=123 prio=120 target_cpu=001\n";

#[test]
fn lost_events_are_gaps_in_their_places() {
    let text = "CPU:1 [LOST 5 EVENTS]\na-1 [1] 1.0: e:\nCPU:1 [EVENTS DROPPED]\na-1 [0] 2.0: f:\na-1 [1] 3.0: g:\n";
    assert_eq!(
        listing(&open(text), &[], None),
        [
            "DiscardedEvents(5) Some(1) None..Some(1000000000)",
            "e",
            "Uncounted Some(1) Some(1000000000)..Some(3000000000)",
            "f",
            "g",
        ]
    );
}

#[test]
fn after_an_overrun_each_cpu_is_known_from_its_first_event() {
    let spans = |written: u32| {
        let recording = open(format!(
            "# entries-in-buffer/entries-written: 2/{written}  #P:2\na-1 [0] 1: e:\na-1 [1] 5: e:\n"
        ));
        let spans: Vec<_> = recording
            .streams
            .iter()
            .filter_map(|stream| stream.span)
            .collect();
        (spans, listing(&recording, &[], None).remove(0))
    };
    assert_eq!(spans(2), (vec![(1, 5), (1, 5)], "e".into()));
    assert_eq!(
        spans(9),
        (
            vec![(1, 5), (5, 5)],
            "DiscardedEvents(7) None None..Some(5)".into()
        )
    );
}

#[test]
fn a_banner_is_no_damage_but_a_line_among_the_events_is() {
    let text = format!("$ cat trace\n{WAKING}what\n\n# a comment\never\n{WAKING}$\n");
    assert_eq!(events(&text).len(), 2);
    assert_eq!(
        messages(&text),
        [
            "Note t:1:1: passed over 2 lines before or after the trace that are no events (lines 1, 8)",
            "Error t:3:1: passed over 2 lines that are no events (lines 3, 6)",
        ]
    );
}

#[test]
fn a_cut_line_gives_no_wrong_value() {
    for end in ["pid=12", "[0] 1", "target_cpu=00"] {
        let cut = &WAKING[..WAKING.find(end).unwrap() + end.len()];
        let text = format!("# entries-in-buffer/entries-written: 3/3\n{WAKING}{cut}");
        assert_eq!(events(&text), events(WAKING));
        assert_eq!(
            messages(&text),
            [
                "Error t:3:1: passed over a line that is no event",
                "Warning t: its header announces 3 events, but it has 1: it was cut or filtered",
            ]
        );
    }
}

#[test]
fn an_excerpt_with_no_last_line_end_is_told_to_add_one() {
    let text = format!("# entries-in-buffer/entries-written: 9/9\n{WAKING}{WAKING}");
    let help = open(text.trim_end()).notices.remove(0).help.unwrap();
    assert!(help.ends_with("if it is whole, add a line end"));
    assert_eq!(events(&text), events(WAKING.repeat(2)));
}

#[test]
fn a_whole_text_needs_no_last_line_end() {
    let text = format!("# entries-in-buffer/entries-written: 2/2\n{WAKING}{WAKING}");
    assert_eq!(events(text.trim_end()), events(WAKING.repeat(2)));
    assert!(messages(text.trim_end()).is_empty());
}

#[test]
fn a_cut_within_the_very_last_value_is_not_seen() {
    let cut = &WAKING[..WAKING.find("target_cpu=00").unwrap() + "target_cpu=00".len()];
    let text = format!("# entries-in-buffer/entries-written: 2/2\n{WAKING}{cut}");
    assert_eq!(events(&text).len(), 2);
    assert!(messages(&text).is_empty());
}

#[test]
fn raw_text_is_refused_with_the_reason() {
    let notices = open("# tracer: nop\n152 3 23853831423 type: 350\n").notices;
    assert!(
        notices[0]
            .help
            .as_ref()
            .unwrap()
            .contains("raw, hex and bin")
    );
}

#[test]
fn names_fields_lines_and_unpacking_are_bounded() {
    let line = |index| format!("a-1 [0] 1.0: e{index}: x\n");
    let recording = open((0..MAX_CLASSES + 2).map(line).collect::<String>());
    assert_eq!(recording.classes.len(), MAX_CLASSES + 1);
    let last = listing(&recording, &[Scope::Payload], None).pop().unwrap();
    assert_eq!(last, "ftrace:print buf='e8193: x'");

    let line = |index| format!("a-1 [0] 1.0: e: k{index}=1\n");
    let keys = events((0..300).map(line).collect::<String>());
    assert!(keys[63].ends_with(" k63=1") && keys[299].ends_with(" text='k299=1'"));

    let long = format!("{WAKING}a-1 [0] 1.0: e: {}\n{WAKING}", "x".repeat(70_000));
    assert_eq!((events(&long).len(), messages(&long).len()), (2, 1));

    let mut packed = flate2::write::ZlibEncoder::new(b"TRACE:\n".to_vec(), Default::default());
    packed.write_all(WAKING.repeat(20_000).as_bytes()).unwrap();
    assert!(
        messages(packed.finish().unwrap())[0].ends_with("it unpacks to more than 1048576 bytes")
    );
}

#[test]
fn a_line_past_the_limit_on_cpus_joins_no_event() {
    let first = "a-1 [8191] 1.0: tracing_mark_write: hello\n";
    for line in [
        "a-1 [8192] 2.0: e: x",
        "a-1 [99999999999] 2.0: e: x",
        "CPU:8192 [LOST 5 EVENTS]",
        " 8192)   1.500 us |  f();",
    ] {
        let text = format!("{first}{line}\n");
        assert_eq!(events(&text), events(first));
        assert_eq!(
            messages(&text),
            ["Error t:2:1: passed over a line that is past the limit of 8192 CPUs"]
        );
    }
}

#[test]
fn the_limit_on_instances_is_named() {
    let line = |index| format!("i{index}:                a-1 [0] 1.0: e: x\n");
    let text = (0..64).map(line).collect::<String>() + "i64: CPU:0 [LOST 5 EVENTS]\n";
    assert_eq!(events(&text).len(), 63);
    assert_eq!(
        messages(&text),
        ["Error t:64:1: passed over 2 lines that are past the limit of 63 instances"]
    );
}

const MIXED: &str = "# tracer: function_graph
# entries-in-buffer/entries-written: 9/12
  é-1 (  1) [0] dNh1. 1.000001: sched_switch: prev_comm=é prev_pid=1 prev_prio=1 prev_state=S ==> next_comm=b next_pid=2 next_prio=1
two:                b-2 [1] 1.000001: sched_switch: b:2 [1] W ==> a:1 [1]
CPU:1 [LOST 3 EVENTS]
  b-2   1d.s1 5us+: sys_enter: NR 1 (1, 2, 3, 4, 5, 6)
  b  2  1 45 00000012 0000000a [000f4242] 0.002ms (+0.001ms): sys_read(fd: 3, count: 10)
  b-2 [1] 1.000002: <stack trace>
 => f+0x1/0x2 <ffff>
  b-2 [1] 1.000002: e: (x) a=\"b\" c=-1
  b-2 [1] 1.000003: block_rq_issue: 8,0 W 512 () 8 + 1 [b]
 1.000004 |  1)  b-2  |  d..1. |               |  f(a=1) {
 1)  b-2  =>  a-1
 1) + 1.500 us |  } /* f = 0x0 */
 1)            |  /* hello */
";

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 600, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn a_cut_or_spoiled_text_is_read_without_panic(
        length in 0..=MIXED.len(),
        changes in prop::collection::vec(
            (0..MIXED.len(), prop::sample::select(b"\0\n\xc3\xff -:=|()[]9.\"x".to_vec()), 1..24usize),
            0..8,
        ),
    ) {
        let mut bytes = MIXED.as_bytes().to_vec();
        for (at, byte, count) in changes {
            bytes.splice(at..=at, std::iter::repeat_n(byte, if count > 20 { count } else { 1 }));
        }
        for text in [&bytes[..], &bytes[..length]] {
            holds(text);
            let lines = text.split(|&byte| byte == b'\n').count();
            prop_assert!(events(text).len() <= 2 * lines);
        }
    }
}
