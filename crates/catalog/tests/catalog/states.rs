//! `prev_state` and priorities.

use sillage_catalog::{Platform, SwitchEvidence, TaskState};

use crate::{INT, LONG, meaning, platform, read, read_as, today};

const STATE: &str = "sched_switch.prev_state";

#[track_caller]
fn check(tracer: &str, kernel: &str, expected: &[(i128, &str)]) {
    let platform = platform(tracer, kernel, "x86-64");
    for (raw, words) in expected {
        assert_eq!(
            read(&platform, STATE, *raw),
            *words,
            "{raw} from {tracer} on {kernel}"
        );
    }
}

#[test]
fn raw_bits_before_4_14() {
    let common = [
        (0, "runnable"),
        (1, "sleeping"),
        (2, "uninterruptible"),
        (64, "dead"),
        (130, "uninterruptible, killable"),
        (132, "stopped"),
        (136, "traced"),
    ];
    for kernel in ["3.0", "3.6.11", "3.10.31", "4.4.3", "4.13"] {
        check("lttng-2.8", kernel, &common);
        check("ftrace", kernel, &common);
    }
    check(
        "lttng-2.5",
        "3.10.31",
        &[(512, "parked"), (1026, "unknown"), (2048, "unknown")],
    );
    check(
        "lttng-2.8",
        "4.4.3",
        &[
            (1026, "idle kernel thread"),
            (1024, "unknown"),
            (256, "runnable, being woken"),
        ],
    );
}

#[test]
fn the_marker_of_a_preemption_moves() {
    let markers = [
        ("3.2", 512),
        ("3.8", 512),
        ("3.9", 1024),
        ("4.1", 1024),
        ("4.2", 2048),
        ("4.7", 2048),
        ("4.8", 4096),
        ("4.13", 4096),
        ("4.14", 256),
        ("7.0", 256),
    ];
    for (kernel, marker) in markers {
        check("lttng", kernel, &[(marker, "preempted")]);
    }
    check("lttng", "3.1", &[(512, "unknown")]);
}

#[test]
fn one_bit_a_letter_today() {
    let expected = [
        (0, "runnable"),
        (1, "sleeping"),
        (2, "uninterruptible"),
        (4, "stopped"),
        (8, "traced"),
        (16, "dead"),
        (32, "zombie"),
        (64, "parked"),
        (128, "idle kernel thread"),
        (256, "preempted"),
        (130, "unknown"),
        (1024, "unknown"),
        (2048, "unknown"),
        (-1, "unknown"),
    ];
    for (tracer, kernel) in [
        ("lttng-2.13.9", "6.1"),
        ("lttng-2.9.15", "4.14"),
        ("lttng-2.10.12", "4.15"),
        ("lttng-2.11", "4.19"),
        ("perf", "4.14.102"),
        ("ftrace", "4.19.9"),
    ] {
        check(tracer, kernel, &expected);
    }
}

#[test]
fn older_lttng_kept_the_raw_bits() {
    for tracer in ["lttng-2.8.7", "lttng-2.9.14", "lttng-2.10.11"] {
        check(
            tracer,
            "4.15",
            &[
                (64, "parked"),
                (128, "dead"),
                (258, "uninterruptible, killable"),
                (1026, "idle kernel thread"),
                (4096, "preempted"),
            ],
        );
    }
}

#[test]
fn the_kernels_own_event_was_wrong_twice() {
    check(
        "ftrace",
        "4.14.63",
        &[
            (0, "runnable"),
            (3, "stopped"),
            (6, "zombie"),
            (8, "idle kernel thread"),
            (4096, "preempted"),
        ],
    );
    for kernel in ["4.14.64", "4.14.101", "4.15", "4.19.8"] {
        check(
            "perf",
            kernel,
            &[
                (1, "runnable"),
                (2, "sleeping"),
                (64, "zombie"),
                (256, "preempted or idle"),
                (0, "unknown"),
            ],
        );
    }
}

#[test]
fn without_a_kernel_only_unambiguous_values_are_read() {
    let mut platform = Platform::default();
    platform.set_tracer("lttng").unwrap();
    assert_eq!(read(&platform, STATE, 1), "sleeping");
    assert_eq!(read(&platform, STATE, 64), "kernel version unknown");
    assert_eq!(platform.task_state(64), None);
    platform.set_state_layout("Raw-Old").unwrap();
    assert_eq!(platform.task_state(64), Some(TaskState::Dead));
}

#[test]
fn leaving_idle_is_no_preemption() {
    let state = meaning(&today(), STATE, LONG).unwrap();
    assert_eq!(state.related(), Some("prev_tid"));
    assert_eq!(read_as(&today(), STATE, LONG, 256, Some(0)), "leaving idle");
    assert!(!state.is(256, Some(0), "preempted"));
    assert!(state.is(256, Some(7), "Preempted"));
    assert_eq!(read(&today(), "sched_switch.next_tid", 0), "idle");

    let ftrace = platform("ftrace", "6.1", "arm64");
    assert_eq!(
        meaning(&ftrace, "sched:sched_switch.prev_state", LONG)
            .unwrap()
            .related(),
        Some("prev_pid")
    );
}

#[test]
fn a_backported_layout_is_noticed() {
    let mut seen = SwitchEvidence::default();
    seen.add(5, 4096, false);
    seen.add(5, 128, true);
    assert!(
        today()
            .check_switch_states(&seen)
            .unwrap()
            .ends_with("the data fits raw-new")
    );
    assert_eq!(
        platform("lttng-2.10.8", "4.15", "x86-64").check_switch_states(&seen),
        None
    );
}

#[test]
fn priorities_are_offset_in_lttng() {
    let ftrace = platform("ftrace", "6.1", "x86-64");
    for (raw, words) in [
        (20, "nice 0"),
        (0, "nice -20"),
        (39, "nice 19"),
        (-2, "real-time 1"),
        (-100, "real-time 99"),
        (-101, "deadline"),
        (120, "unknown"),
    ] {
        assert_eq!(
            read_as(&today(), "sched_switch.prev_prio", INT, raw, None),
            words
        );
        assert_eq!(
            read_as(
                &ftrace,
                "sched:sched_switch.prev_prio",
                INT,
                raw + 100,
                None
            ),
            words
        );
    }
}

#[test]
fn wakeups_had_the_kernels_priority_up_to_lttng_2_7_0() {
    let (old, fixed) = (
        platform("lttng-2.7.0", "4.1", "arm"),
        platform("lttng-2.7.1", "4.1", "arm"),
    );
    assert_eq!(read(&old, "sched_wakeup.prio", 120), "nice 0");
    assert_eq!(read(&old, "sched_migrate_task.prio", 20), "nice 0");
    assert_eq!(read(&fixed, "sched_wakeup.prio", 20), "nice 0");
}
