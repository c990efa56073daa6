//! Whatever the events, even those that no kernel would give, a path tiles its interval.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use sillage_timeline::TrackKind;

use super::Trace;

/// Most switches are from the thread that runs, so that paths get far.
fn script(steps: &[(u8, usize, i64, i64, u8)]) -> String {
    let (mut time, mut running, mut script) = (0, [0; 3], String::from("0 0 switch 0 0 0;"));
    for &(kind, cpu, tid, delay, choice) in steps {
        time += delay;
        let step = match kind {
            0..=7 => {
                let prev = if kind == 0 {
                    choice.into()
                } else {
                    running[cpu]
                };
                running[cpu] = tid;
                format!(
                    "switch {prev} {} {tid} {} {}",
                    [0, 1, 1, 2, 32][usize::from(choice)],
                    -prev,
                    -tid
                )
            }
            8..=11 => format!("waking {tid}; {time} {cpu} wakeup {tid}"),
            12 => format!("waking {tid}"),
            13 => format!("wakeup {tid}"),
            14 => format!("fork {} {tid}", running[cpu]),
            15 => format!(
                "{} 3",
                ["irq", "/irq", "softirq", "/softirq", "raise"][usize::from(choice)]
            ),
            16 => [
                "futex( uaddr=8 op=0 val=2",
                ")futex 0",
                "read( fd=1",
                ")read 1",
                "packet",
            ][usize::from(choice)]
            .into(),
            17 => format!("sched_migrate_task tid={tid} orig_cpu={cpu} dest_cpu={choice}"),
            _ if choice == 0 => "discard".into(),
            _ => format!(
                "{} 1 8 8",
                ["complete", "issue rwbs=R"][usize::from(choice % 2)]
            ),
        };
        script += &format!("{time} {cpu} {step};");
    }
    script
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(9), ..ProptestConfig::default() })]

    #[test]
    fn a_path_tiles_its_interval(
        steps in prop::collection::vec((0..19u8, 0..3usize, 0..6i64, 0..4i64, 0..5u8), 1..250),
        (from, length) in (0..200i64, 1..400i64),
    ) {
        let trace = Trace::new(&script(&steps));
        let mut history = trace.history();
        let tracks = history.cast.timeline.tracks.clone();
        for (thread, _) in (0..).zip(&tracks).filter(|it| it.1.kind == TrackKind::Thread) {
            for times in [history.life(thread).unwrap(), from..from + length] {
                let mut reached = times.start;
                let check = |_: &_, piece: crate::why::Piece| {
                    assert_eq!(std::mem::replace(&mut reached, piece.times.end), piece.times.start);
                    assert!(!piece.times.is_empty());
                    Ok(())
                };
                history.path(thread, times.clone(), check).unwrap();
                prop_assert_eq!(reached, times.end);
                let answer = history.why(&trace.system, thread, times.clone()).unwrap();
                prop_assert_eq!(answer.states.iter().sum::<u64>(), times.end.abs_diff(times.start));
            }
        }
        let (findings, _) = history.findings(&trace.system, 0..1000, 3).unwrap();
        prop_assert!(findings.len() <= 3);
    }
}
