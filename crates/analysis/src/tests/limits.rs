//! Traces at each limit and just past it. Those that take a long trace are lowered here.

use sillage_system::NamePattern;

use super::{Trace, rows, thread};
use crate::diff::measure;
use crate::reports::{Kind, Request};
use crate::{Cast, Selection};

/// `step` so many times, with another number from 100 on for each `#`.
fn repeated(times: usize, step: &str) -> String {
    let steps = (100..100 + times).map(|it| step.replace('#', &it.to_string()) + ";");
    steps.collect()
}

/// The limit that each warning names.
fn passed(cast: &Cast) -> Vec<&str> {
    assert_eq!(cast.timeline.warnings, cast.limit_warnings);
    let limits = cast.limit_warnings.iter().map(|warning| {
        let rest = warning.strip_prefix("past the limit of ").unwrap();
        rest.split_once(": ").unwrap().0
    });
    limits.collect()
}

#[test]
fn too_many_open_waits_for_locks_are_given_up_with_one_warning() {
    let report = |waits| {
        let begun = repeated(waits, "1 0 contention_begin lock_addr=# flags=1");
        let script = format!("0 0 switch 0 0 1; {begun} 11 0 contention_end lock_addr=100");
        Trace::new(&script).report(Kind::Locks)
    };
    let within = report(1024);
    assert_eq!(rows(&within, 0)[0], "lock 0x64 | spinlock | 1: 1+0 in 10");
    assert!(passed(&within.cast).is_empty());
    for waits in [1025, 2500] {
        let past = report(waits);
        let whole = &past.tables[0].whole;
        assert_eq!((whole.summary.count, whole.untimed), (0, waits as u64));
        assert_eq!(
            passed(&past.cast),
            ["1,024 open waits for the kernel's locks"]
        );
    }
}

#[test]
fn only_a_request_that_loses_its_thread_is_warned_of() {
    // Thread 1 asks, among requests that are merged into others, and thread 2 passes it on.
    let report = |before, after| {
        let before = repeated(before, "1 0 block_bio_queue dev=2 sector=#");
        let after = repeated(after, "3 0 block_bio_queue dev=3 sector=#");
        let script = format!(
            "0 0 switch 0 0 1; {before} 2 0 block_bio_queue dev=1 sector=8; {after}
            5 0 switch 1 2 2; 6 0 issue 1 8 8 W; 16 0 complete 1 8 8"
        );
        Trace::new(&script).report(Kind::Io)
    };
    for (before, after) in [(0, 1023), (1020, 500)] {
        let kept = report(before, after);
        assert_eq!(kept.tables[2].rows[0].name, "t1/1");
        assert!(passed(&kept.cast).is_empty());
    }
    let lost = report(0, 1024);
    assert_eq!(lost.tables[2].rows[0].name, "t2/2");
    assert_eq!(
        passed(&lost.cast),
        ["1,024 requests to disks whose threads are remembered"]
    );
}

/// The first line on thread 1's `times`.
fn told(trace: &Trace, times: std::ops::Range<i64>) -> (String, Cast) {
    let mut history = trace.history();
    let waiter = thread(&history, 1);
    let answer = history.why(&trace.system, waiter, times).unwrap();
    (answer.paragraphs[0][0].text.clone(), history.cast)
}

/// Thread 2 sends the packet at 7 among others that leave the machine. Then one wakes thread 1.
fn packets(before: usize, after: usize, received: u32) -> Trace {
    let before = repeated(before, "399 1 net_dev_queue skbaddr=#");
    let after = repeated(after, "401 1 net_dev_queue skbaddr=#000000");
    Trace::new(&format!(
        "0 0 switch 0 0 1; 0 1 switch 0 0 2; 10 0 switch 1 1 0
        {before} 400 1 net_dev_queue skbaddr=7; {after}
        450 0 softirq 3; 451 0 net_if_receive_skb skbaddr={received}; 500 0 waking 1; 500 0 /softirq 3
        501 0 wakeup 1; 502 0 switch 0 0 1; 600 0 switch 1 1 0"
    ))
}

#[test]
fn packets_that_left_the_machine_are_forgotten_without_a_word() {
    for (received, what) in [(7, "a packet from t2/2,"), (8, "a network packet")] {
        let (text, cast) = told(&packets(4090, 10, received), 10..502);
        assert_eq!(text, format!("t1/1 waited 490 ns for {what}"));
        assert!(passed(&cast).is_empty());
    }
}

#[test]
fn a_packet_that_loses_its_sender_is_warned_of() {
    let trace = packets(0, 4096, 7);
    let (text, cast) = told(&trace, 10..502);
    assert_eq!(text, "t1/1 waited 490 ns for a network packet");
    assert_eq!(
        passed(&cast),
        ["4,096 packets whose senders are remembered"]
    );
    let run = trace.pass(|pass| measure(pass, &Selection::default(), &[], &|_| true));
    assert_eq!(run.unwrap().warnings, cast.limit_warnings);
}

#[test]
fn only_a_wait_that_loses_its_release_is_warned_of() {
    let answer = |before, after| {
        let before = repeated(before, "19 0 semaphore_give_enter id=#");
        let after = repeated(after, "30 0 semaphore_give_enter id=#0000");
        let script = format!(
            "0 0 @in thread_id=1 name=a; 5 0 semaphore_take_blocking id=8
            10 0 @out thread_id=1 name=a; 10 0 @in thread_id=2 name=b
            {before} 20 0 semaphore_give_enter id=8; {after}
            40 0 @out thread_id=2 name=b; 40 0 @in thread_id=1 name=a
            41 0 semaphore_take_exit id=8 ret=0; 50 0 @out thread_id=1 name=a"
        );
        let script = script.replace('@', "thread_switched_");
        told(&Trace::by("zephyr", ("6.1.0", 13), &script), 10..20)
    };
    let (text, cast) = answer(1020, 10);
    assert_eq!(text, "a/1 waited 10 ns on semaphore 0x8, woken by b/2,");
    assert!(passed(&cast).is_empty());
    let (text, cast) = answer(0, 1024);
    assert_eq!(
        text,
        "a/1 waited 10 ns on semaphore 0x8, for something that the trace does not show"
    );
    assert_eq!(
        passed(&cast),
        ["1,024 mutexes and semaphores whose releases are remembered"]
    );
}

#[test]
fn a_futex_that_is_taken_for_a_mutex_is_warned_of_where_that_matters() {
    let trace = |last: u32| {
        let others = repeated(1024, "1 0 futex( uaddr=# op=0 val=0");
        Trace::new(&format!(
            "0 0 switch 0 0 1; {others} 2 0 futex( uaddr={last} op=0 val=0; 12 0 )futex 0"
        ))
    };
    let known = trace(100).report(Kind::Locks);
    assert!(rows(&known, 0).is_empty() && passed(&known.cast).is_empty());

    let (further, limit) = (trace(16), ["1,024 futexes that are known to be no mutex"]);
    let report = further.report(Kind::Locks);
    assert_eq!(rows(&report, 0), ["futex 0x10 | mutex | 1: 1+0 in 10"]);
    assert_eq!(passed(&report.cast), limit);
    assert_eq!(passed(&further.history().cast), limit);
    assert!(passed(&further.report(Kind::Syscalls).cast).is_empty());
}

/// So many spans begin inside one another, and the innermost ends.
fn nested(depth: usize) -> Trace {
    let begun = "1 0 lttng_logger msg=B|1|f;".repeat(depth);
    Trace::new(&format!(
        "0 0 switch 0 0 1; {begun} 11 0 lttng_logger msg=E"
    ))
}

#[test]
fn a_span_at_the_greatest_depth_has_its_duration() {
    let report = nested(16_384).report(Kind::Spans);
    assert_eq!(rows(&report, 0), ["f | 10 ns: 1+16383 in 10"]);
    assert!(passed(&report.cast).is_empty());
}

#[test]
fn a_deeper_span_gives_up_those_that_are_open() {
    let report = nested(16_385).report(Kind::Spans);
    assert_eq!(rows(&report, 0), ["f | 10 ns: 1+16384 in 10"]);
    assert_eq!(passed(&report.cast), ["16,384 nested spans"]);
}

#[test]
fn too_many_open_spans_with_a_key_are_given_up() {
    let report = |spans| {
        let begun = repeated(spans, "1 0 lttng_logger msg=S|1|fetch|#");
        let script = format!("0 0 switch 0 0 1; {begun} 11 0 lttng_logger msg=F|1|fetch|100");
        Trace::new(&script).report(Kind::Spans)
    };
    let (within, past) = (report(1024), report(1025));
    assert_eq!(rows(&within, 0), ["fetch | 10 ns: 1+1023 in 10"]);
    assert!(passed(&within.cast).is_empty());
    assert_eq!(rows(&past, 0), ["fetch | 0 ns: 0+1025 in 0"]);
    assert_eq!(passed(&past.cast), ["1,024 open spans with a key"]);
}

#[test]
fn a_callback_past_the_last_handle_has_only_its_address() {
    let report = |timers| {
        let timers = repeated(timers, "1 0 ros2:rcl_timer_init timer_handle=# period=5");
        let script = format!(
            "0 0 switch 0 0 1; {timers} 2 0 ros2:rclcpp_callback_register callback=16 symbol=tick
            3 0 ros2:callback_start callback=16; 13 0 ros2:callback_end callback=16"
        );
        Trace::new(&script).report(Kind::Spans)
    };
    let (within, past) = (report(1023), report(1024));
    assert_eq!(rows(&within, 0), ["tick | 10 ns: 1+0 in 10"]);
    assert!(passed(&within.cast).is_empty());
    assert_eq!(rows(&past, 0), ["callback 0x10 | 10 ns: 1+0 in 10"]);
    assert_eq!(passed(&past.cast), ["1,024 handles of ROS 2"]);
}

#[test]
fn further_rows_share_one_and_a_filter_does_not_hide_that() {
    let trace = |names| {
        let step = "1 0 lttng_logger msg=B|1|f#; 1 0 lttng_logger msg=E";
        Trace::new(&format!("0 0 switch 0 0 1; {}", repeated(names, step)))
    };
    let within = trace(4000).report(Kind::Spans);
    assert_eq!(within.tables[0].rows.len(), 4000);
    assert!(passed(&within.cast).is_empty());

    let past = trace(4002).report(Kind::Spans);
    assert_eq!(
        rows(&past, 0)[4000..],
        ["(others, past the limit of 4,000 rows): 2+0 in 0"]
    );
    assert_eq!(passed(&past.cast), ["4,000 rows in a table"]);

    // This report chooses among its rows only once they are summed.
    let step = "1 0 contention_begin lock_addr=# flags=1; 1 0 contention_end lock_addr=#";
    let locks = Trace::new(&format!("0 0 switch 0 0 1; {}", repeated(4001, step)));
    let request = Request {
        names: vec![NamePattern::new("0x1004")],
        ..Request::new(Kind::Locks)
    };
    let filtered = locks.pass(|pass| request.run(pass));
    assert!(rows(&filtered, 0).is_empty());
    assert_eq!(passed(&filtered.cast), ["4,000 rows in a table"]);
}

#[test]
fn further_names_share_one_row() {
    // With their bookkeeping, 256 of these are the first to pass a mebibyte.
    let step = format!("1 0 lttng_logger msg=B|1|#{}", "x".repeat(4020));
    let script = format!("0 0 switch 0 0 1; {}", repeated(260, &step));
    let report = Trace::new(&script).report(Kind::Spans);
    assert_eq!(
        rows(&report, 0)[0],
        "(others, past the limit on names) | 0 ns: 0+4 in 0"
    );
    assert_eq!(
        passed(&report.cast),
        ["1,048,576 bytes of paths and other names"]
    );
}

#[test]
fn a_cause_past_the_limit_counts_only_in_what_it_is_part_of() {
    // Running is one cause, and each long call in it is another. The last call is the longest.
    let answer = |calls: i64| {
        let call = |it: i64| format!("{it}00000 0 read( fd={it}; {}00000 0 )read 1;", it + 1);
        let (others, end) = (String::from_iter((1..calls).map(call)), 200_000 * calls);
        let trace = Trace::new(&format!(
            "0 0 switch 0 0 1; {others} {calls}00000 0 read( fd=0; {end} 0 )read 1"
        ));
        let mut history = trace.history();
        let reader = thread(&history, 1);
        let answer = history.why(&trace.system, reader, 0..end).unwrap();
        let totals = Vec::from_iter(answer.paragraphs[0].iter().map(|it| it.total));
        let is_on_limit = |note: &&String| note.contains("limit of 4,000 distinct causes");
        (totals, answer.notes.iter().filter(is_on_limit).count())
    };
    assert_eq!(answer(3999), (vec![799_800_000, 399_900_000], 0));
    assert_eq!(answer(4000), (vec![800_000_000], 1));
}
