//! Traces at each limit and just past it. Those that take a long trace are lowered here.

use super::{Trace, rows};
use crate::Cast;
use crate::reports::Kind;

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
