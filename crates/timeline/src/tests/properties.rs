//! What holds for any events and losses, however they contradict each other.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use super::{RECENT, Run, five_times};
use crate::TrackKind;

/// `A` and `B` stand for small numbers, `S` for a `prev_state`, and `T` for a time.
const STEPS: &str =
    "switch A S B; switch A S B; switch A S B; switch B S A; switch 0 0 A; switch A S 0
    waking A; wakeup A; fork A B; exec A B x; exit A; free A; dump A B 0; dump A 5 1
    sched_migrate_task tid=A; syscall_entry_read; syscall_exit_read; syscall_exit_wait4 ret=A
    irq A; /irq A; raise A; softirq A; /softirq A; trap_entry trap_id=A; trap_exit trap_id=A
    x86_exceptions_page_fault_user; lttng_statedump_interrupt irq=A action=x; frequency A B
    issue 1 A B R; issue 1 A B W; complete 1 A B; requeue 1 A B
    packet; discard; skip T; damage; begin; end";

fn scripts() -> impl Strategy<Value = String> {
    let steps: Vec<_> = STEPS.split([';', '\n']).collect();
    let states = select(vec![0i64, 1, 2, 4, 16, 32, 128, 256, 999]);
    let step = (
        0..4i64,
        select(vec!["0", "0", "1", "2", "0b"]),
        select(steps),
        0..5i64,
        0..5i64,
        states,
    );
    prop::collection::vec(step, 0..120).prop_map(|steps| {
        let mut time = 0;
        let line = |(delay, cpu, step, a, b, state): (i64, _, &str, i64, i64, i64)| {
            time += delay;
            let values = [("A", a), ("B", b), ("S", state), ("T", time + a)];
            let fill =
                |step: String, (name, value): (_, i64)| step.replace(name, &value.to_string());
            format!(
                "{time} {cpu} {};",
                values.into_iter().fold(step.into(), fill)
            )
        };
        steps.into_iter().map(line).collect()
    })
}

proptest! {
    #![proptest_config(Config { cases: 400, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn changes_are_ordered_end_once_and_sum_to_the_life(script in scripts(), from in -50..100i64, length in 1..400i64) {
        let run = Run::new(RECENT, from..from + length, &script);
        let (begin, end) = (run.timeline.begin, run.timeline.end);
        let clip = |time: i64| time.clamp(from, from + length);
        for (id, track) in (0..).zip(&run.timeline.tracks) {
            let changes: Vec<_> = run.changes(id).collect();
            let (last, others) = changes.split_last().unwrap();
            prop_assert!(changes.is_sorted_by_key(|change| change.time));
            prop_assert_eq!((changes[0].time, last.time, last.state), (track.begin, track.end, None));
            prop_assert!(begin <= track.begin && track.end <= end, "{track:?} in {begin}..{end}");
            prop_assert!(others.iter().all(|it| it.state.is_some_and(|state| state.info().kind == track.kind)));
            if track.kind == TrackKind::Cpu {
                let sums = run.log.totals.cpu(id);
                let sum = sums.busy + sums.irq + sums.softirq + sums.trap + sums.idle + sums.unknown;
                prop_assert_eq!(sum, clip(end).abs_diff(clip(begin)));
            } else if track.kind == TrackKind::Thread && let Some(sums) = run.log.totals.thread(id) {
                prop_assert_eq!(five_times(sums).iter().sum::<u64>(), sums.end.abs_diff(sums.begin));
                prop_assert!(clip(track.begin) <= sums.begin && sums.end <= clip(track.end));
            }
        }
        for loss in &run.timeline.losses {
            prop_assert!(begin <= loss.begin && loss.begin <= loss.end && loss.end <= end, "{loss:?}");
        }
    }
}
