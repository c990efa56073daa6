use super::Trace;
use crate::Selection;
use crate::diff::{Row, Verdict, compare, measure};

/// Twenty frames of a worker, with jitter. Two threads wait for it, and a daemon ticks meanwhile.
/// `delay` is added to one step of one frame.
fn run(seed: i64, step: &str, delay: i64) -> Trace {
    let mut steps = vec![(
        0,
        "0 switch 0 0 1; 0 1 switch 0 0 2; 0 2 switch 0 0 3; 0 3 switch 0 0 4".to_owned(),
    )];
    steps.extend([1, 2].map(|cpu| {
        (
            1,
            format!(
                "{cpu} futex( uaddr=8 op=0 val=0; 1 {cpu} switch {} 1 0",
                cpu + 1
            ),
        )
    }));
    let mut time = 10;
    for frame in 0..20 {
        let mut after = |name: &str, usual: i64, text: &str| {
            time += usual
                + usual * ((frame * 7 + seed * 3 + usual) % 11) / 100
                + if (name, frame) == (step, 9) { delay } else { 0 };
            steps.push((time, format!("0 {text}")));
        };
        after("", 1000, "lttng_logger msg=B|1|frame");
        after("", 1000, "lttng_logger msg=B|1|layout");
        after("layout", 900_000, "lttng_logger msg=E");
        after("computation", 1000, "irq 5");
        after("interrupt", 1000, "/irq 5");
        after("", 1000, "fsync( fd=3");
        after("", 1000, "switch 1 2 0");
        after("fsync", 400_000, "waking 1");
        after("preempted", 1000, "switch 0 0 1");
        after("", 1000, ")fsync 0");
        after("", 1000, "lttng_logger msg=E");
    }
    for cpu in [1, 2] {
        let waking = format!(
            "0 waking {}; {time} {cpu} switch 0 0 {0}; {time} {cpu} )futex 0",
            cpu + 1
        );
        steps.push((time, waking));
    }
    for tick in (5..time).step_by(100_000) {
        steps.push((tick, format!("3 nanosleep(; {tick} 3 switch 4 1 0")));
        let end = tick + 99_990;
        if end > time {
            break;
        }
        steps.push((end, format!("3 softirq 8; {end} 3 waking 4; {end} 3 /softirq 8; {end} 3 switch 0 0 4; {end} 3 )nanosleep 0")));
    }
    steps.sort_by_key(|it| it.0);
    Trace::new(&String::from_iter(
        steps.iter().map(|(time, step)| format!("{time} {step};")),
    ))
}

fn diff(before: &Trace, after: &Trace) -> Vec<Row> {
    let [before, after] = [before, after].map(|it| {
        it.pass(|pass| measure(pass, &Selection::default(), &[], &|_| true))
            .unwrap()
    });
    compare(&before, &after)
}

fn name(row: &Row) -> String {
    format!(
        "{} {} {}",
        row.key.kind.word(),
        row.key.name,
        row.key.measure.word()
    )
}

#[test]
fn an_injected_delay_comes_first() {
    for (step, first) in [
        ("layout", "span layout own"),
        ("fsync", "syscall fsync own"),
        ("preempted", "thread t1 runnable"),
        ("computation", "span frame own"),
        ("interrupt", "thread t1 interrupted"),
    ] {
        let rows = diff(&run(1, "", 0), &run(2, step, 5_000_000));
        assert_eq!(name(&rows[0]), first);
        assert!(rows[0].change().abs_diff(5_000_000) < 250_000 && rows[0].grew_by_more_than(20.0));
        assert!(rows.is_sorted_by_key(|row| row.verdict));
        for follower in [
            "syscall futex waiting",
            "syscall nanosleep own",
            "span frame total",
        ] {
            assert_eq!(
                rows.iter()
                    .find(|row| name(row) == follower)
                    .unwrap()
                    .verdict,
                Verdict::Effect,
                "{step}: {follower}"
            );
        }
    }
}

#[test]
fn jitter_is_noise_and_a_gain_fails_no_check() {
    let rows = diff(&run(1, "", 0), &run(2, "", 0));
    let changed = rows
        .iter()
        .filter(|row| row.verdict != Verdict::Noise)
        .map(|row| (name(row), row.change()));
    assert_eq!((rows.len() > 5, Vec::from_iter(changed)), (true, vec![]));
    let rows = diff(&run(1, "fsync", 5_000_000), &run(2, "", 0));
    assert!(rows[0].change() < 0 && !rows.iter().any(|row| row.grew_by_more_than(0.0)));
}
