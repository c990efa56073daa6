use super::Record::{Open, Return, Switch};
use super::{Fixture, packet};
use crate::{Filter, Matcher};

fn trace() -> Fixture {
    let events = [
        (1, Open("/lib/libc.so", 0, 0)),
        (2, Return(3)),
        (3, Open("/tmp/new file", 0o101, 0o644)),
        (4, Return(-2)),
        (5, Return(-512)),
        (6, Switch(("a", 1), 256, ("b", 2))),
        (7, Switch(("b", 2), 1, ("a", 1))),
    ];
    Fixture::kernel(&[packet(0, 0, &events)])
}

fn filter(condition: &str) -> Filter {
    Filter {
        conditions: vec![condition.into()],
        ..Filter::default()
    }
}

#[test]
fn fields_compare_by_value_and_by_meaning() {
    let trace = trace();
    let cases: [(&str, &[i64]); 18] = [
        ("ret < 0", &[4, 5]),
        ("ret == error", &[4]),
        ("ret == enoent", &[4]),
        ("ret == -ENOENT", &[4]),
        ("ret != ENOENT", &[2, 5]),
        ("not ret == ENOENT", &[1, 2, 3, 5, 6, 7]),
        ("ret ~ 'no such'", &[4]),
        ("prev_state == preempted", &[6]),
        ("sched_switch.prev_state == 0x1", &[7]),
        ("flags & O_CREAT", &[3]),
        ("flags & 64", &[3]),
        ("mode == 0644", &[3]),
        ("mode == 0", &[1]),
        ("filename ~ *.so", &[1]),
        ("filename ~ libc", &[1]),
        ("filename == “/tmp/new file”", &[3]),
        ("thread == b or event ~ *entry* and cpu == 0", &[1, 3, 7]),
        ("tid == 2 and cpu > 0", &[]),
    ];
    for (condition, expected) in cases {
        assert_eq!(trace.times(&filter(condition)), expected, "{condition}");
    }
}

#[test]
fn a_condition_that_cannot_hold_is_refused_with_the_cause() {
    let trace = trace();
    let error = |filter: Filter| Matcher::new(&trace.system, &filter).err().unwrap().message;
    for (condition, expected) in [
        (
            "rett < 0",
            "no event in this trace has a field named rett; did you mean ret?",
        ),
        (
            "prev_state == prempted",
            "prev_state never means prempted; did you mean preempted?",
        ),
        (
            "ret < ENOENT",
            "ret cannot be compared with ENOENT in this way; give a number",
        ),
    ] {
        assert_eq!(
            error(filter(condition)),
            format!("in `{condition}`: {expected}")
        );
    }
    let events = vec!["sched_switch".into()];
    assert!(
        error(Filter {
            events,
            ..filter("ret < 0")
        })
        .ends_with("chosen events has a field named ret")
    );
}
