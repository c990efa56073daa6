//! The flight recorder.

use std::process::Command;

use serde_json::Value;

use super::{line, switch};
use crate::support::{PROGRAM, Ran, run};

/// Each 10 ms for 20 s, thread 2 is woken and runs. In the round at 15 s it waits 6 ms, and else 0.1 ms.
fn text() -> String {
    let round = |time: u64| {
        let wait = if time == 15_000_000 { 6000 } else { 100 };
        let wakeup = line(
            time,
            "t1-1",
            "sched_wakeup: comm=t2 pid=2 prio=120 target_cpu=000",
        );
        let mark = line(
            time + 9000,
            "t1-1",
            &format!("mine: round={}", time / 10_000),
        );
        [
            wakeup,
            switch(time + wait, (1, "R"), 2),
            switch(time + 8000, (2, "S"), 1),
            mark,
        ]
        .concat()
    };
    (0..20_000_000).step_by(10_000).map(round).collect()
}

/// With what `info` says of the saved trace. `shell` comes before the command.
fn capture(shell: &str, flags: &str) -> (Ran, Option<Value>) {
    capture_of(&text(), shell, flags)
}

fn capture_of(text: &str, shell: &str, flags: &str) -> (Ran, Option<Value>) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("text"), text).unwrap();
    let script = format!("{shell} exec \"$0\" capture - -o out {flags} < text");
    let mut command = Command::new("sh");
    let output = command
        .args(["-c", &script, PROGRAM])
        .current_dir(&folder)
        .env("TMPDIR", folder.path())
        .output()
        .unwrap();
    let ran = Ran {
        status: output.status.code().unwrap(),
        stdout: String::new(),
        stderr: String::from_utf8(output.stderr).unwrap(),
    };
    let out = folder.path().join("out");
    (
        ran,
        out.exists()
            .then(|| run(&["info", out.to_str().unwrap(), "--format", "json"]).json()),
    )
}

#[test]
fn the_window_before_a_long_wake_up_is_saved() {
    let (ran, info) = capture("", "--keep 2s --stop-when 'latency > 5ms' --after 1s");
    ran.says(
        0,
        "Met at 15.006000000: t2/2 waited for a CPU after its wake-up for 6",
    );
    let info = info.unwrap();
    assert_eq!(info["begin_ns"], 13_008_000_000u64);
    assert!(info["end_ns"].as_u64() >= Some(16_006_000_000));
}

#[test]
fn each_kind_of_condition_is_met_by_its_first_case() {
    for (flags, said) in [
        (
            "--stop-when 'preempted > 7ms'",
            "Met at 0.008000000: t1/1 was preempted",
        ),
        (
            "--stop-when 'event mine where round == 7'",
            "Met at 0.079000000: mine came",
        ),
        (
            "--stop-when 'round > 99' --stop-when 'event sched_switch' -t t2",
            "Met at 0.008000000: sched:sched_switch came",
        ),
        (
            "--stop-when 'latency > 5ms' --thread 1",
            "no condition was met: the source closed",
        ),
        (
            "--stop-when 'event absent' --stop-when loss",
            "--stop-when: so far, no event in this trace is named absent",
        ),
    ] {
        let (ran, info) = capture("", flags);
        ran.says(0, said);
        assert_eq!(info.unwrap()["begin_ns"], 0);
    }
}

#[test]
fn without_a_condition_the_end_is_kept_within_its_size() {
    assert_eq!(capture("", "--keep 1s").1.unwrap()["events"], 401);
    let (ran, info) = capture("", "--keep 1h --max-size 100K");
    ran.says(0, "--max-size");
    let info = info.unwrap();
    assert!(
        info["events"].as_u64() < Some(4000) && info["end_ns"] == 19_999_000_000u64,
        "{info}"
    );
}

#[test]
fn a_full_disk_is_named_and_the_latest_events_are_saved_even_so() {
    let marks = (0..40_000).map(|time| line(time, "t1-1", &format!("mine: round={time:040}")));
    let (ran, info) = capture_of(
        &String::from_iter(marks),
        "ulimit -f 2000;",
        "--keep 1h --max-size 4M",
    );
    ran.says(2, "File too large");
    ran.says(2, "without the older half");
    assert!(info.unwrap()["events"].as_u64() > Some(100));
}

#[test]
fn an_output_that_cannot_be_made_is_refused_at_once() {
    run(&["capture", "-", "--keep", "1s", "-o", "/absent/out"])
        .says(2, "cannot use the folder above it");
    run(&["capture", "-", "--keep", "1s", "-o", "-"]).says(2, "is a folder");
}

/// Thread 2 blocks at 1 s and never runs again. Each 5 s another kind of event appears.
fn hang() -> String {
    let mark = |time: u64| {
        line(
            time,
            "t1-1",
            &format!("kind{}: pad={time:0200}", time / 5_000_000),
        )
    };
    let marks = (1_001_000..20_000_000).step_by(1000).map(mark);
    [switch(0, (1, "R"), 2), switch(1_000_000, (2, "D"), 1)]
        .into_iter()
        .chain(marks)
        .collect()
}

#[test]
fn a_wait_that_never_ends_is_caught_across_new_classes_and_saved_from_its_start() {
    let (ran, info) = capture_of(&hang(), "", "--keep 100ms --stop-when 'blocked > 8s'");
    ran.says(0, "t2/2 was blocked for 8.");
    ran.says(0, "so far");
    assert_eq!(info.unwrap()["begin_ns"], 1_000_000_000);
}

#[test]
fn going_on_after_a_condition_costs_neither_its_cause_nor_all_files() {
    let flags = "--keep 10ms --stop-when 'event kind1' --after 1h";
    for (shell, more) in [("ulimit -n 40;", ""), ("", " --max-size 1M")] {
        let (ran, info) = capture_of(&hang(), shell, &format!("{flags}{more}"));
        ran.says(0, "Met at 5.0");
        assert_eq!(info.unwrap()["begin_ns"], 4_990_000_000u64);
    }
}

#[test]
fn a_clock_that_starts_anew_keeps_the_window_moving() {
    let run = |first: u64| {
        String::from_iter(
            (0..8000).map(|it| line(first + it * 1000, "t1-1", &format!("mine: pad={it:0200}"))),
        )
    };
    let (ran, info) = capture_of(&(run(9_000_000_000) + &run(0)), "", "--keep 2s");
    ran.says(0, "the time goes back");
    let info = info.unwrap();
    assert_eq!([&info["events"], &info["end_ns"]], [2001, 7_999_000_000u64]);
    assert_eq!(
        capture_of(&(run(9_000_000_000) + &run(0)), "", "--keep 1h")
            .1
            .unwrap()["events"],
        16_000
    );
}
