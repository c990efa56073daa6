//! `diff`.

use serde_json::Value;
use tempfile::NamedTempFile;

use crate::support::{FLOW_SAMPLE, Ran, Trace, run, sample, truth};

/// The kernel's text of ten frames, in each of which `paint` takes this many microseconds.
fn frames(paint: u64) -> NamedTempFile {
    let (mut time, mut text) = (1_000_000, String::from("# tracer: nop\n"));
    for frame in 0..10 {
        let marks = [
            (50, "B|7|frame"),
            (5, "B|7|=layout"),
            (900 + frame * paint % 7, "E|7"),
            (5, "B|7|paint"),
            (paint, "E|7"),
            (5, "E|7"),
        ];
        for (delay, mark) in marks {
            time += delay;
            text += &format!(
                " app-7 [000] ..... {}.{:06}: tracing_mark_write: {mark}\n",
                time / 1_000_000,
                time % 1_000_000
            );
        }
    }
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    file
}

fn diff(paints: [u64; 2], flags: &[&str]) -> Ran {
    let files = paints.map(frames);
    let [before, after] = files.each_ref().map(|file| file.path().to_str().unwrap());
    run(&[&["diff", before, after], flags].concat())
}

#[test]
fn a_delay_comes_first_and_noise_last() {
    let rows = diff([400, 600], &["--format", "jsonl"]).rows();
    let told = |row: &Value| {
        ["name", "measure", "verdict"]
            .map(|key| row[key].as_str().unwrap().to_owned())
            .join(" ")
    };
    assert_eq!(
        Vec::from_iter(rows.iter().map(told)),
        [
            "paint own change",
            "frame total effect",
            "=layout own noise",
            "frame own noise"
        ]
    );
    assert_eq!(
        [&rows[0]["before"], &rows[0]["after"]],
        [4_000_000, 6_000_000]
    );
    assert!(
        diff([400, 600], &[])
            .text()
            .contains("+2 ms  +50.0%    4 ms   6 ms     10  span  paint\n")
    );
    assert!(
        diff([400, 600], &["--format", "csv"])
            .text()
            .contains("\nspan,'=layout,")
    );
}

#[test]
fn a_check_fails_only_past_its_threshold() {
    diff([400, 600], &["--fail-over", "40%"]).says(
        1,
        "1 row grew by more than 40%, most of all span paint (+50.0%)",
    );
    diff([400, 600], &["--fail-over", "10", "--name", "frame"]).says(1, "span frame, total");
    for (paints, percent) in [([400, 600], "60"), ([600, 400], "0"), ([400, 400], "0")] {
        assert_eq!(diff(paints, &["--fail-over", percent]).status, 0);
    }
    diff([400, 600], &["--fail-over", "10", "--name", "pain"])
        .says(2, "nothing was compared: no row passes the filters");
    diff([400, 600], &["--fail-over", "much"]).says(2, "expected a percentage");
    let ticks = Trace::ticks();
    run(&["diff", ticks.path(), ticks.path(), "--fail-over", "1"])
        .says(2, "has no threads, system calls, spans or functions");
}

#[test]
fn a_range_is_typed_as_for_the_other_commands() {
    let from = |flags: &[&str]| {
        let both = ["diff", sample(), sample(), "--format=csv"];
        run(&[&both[..], flags].concat()).text()
    };
    let in_utc = from(&["--begin=11:00:14"]);
    assert!(in_utc.lines().count() > 10 && in_utc != from(&[]));
    assert_eq!(from(&["--begin=12:00:14", "--tz=+01:00"]), in_utc);
    let raw = format!("--begin={}", truth("phase name=contention", "begin"));
    assert_ne!(from(&[&raw, "--clock=raw"]), from(&[]));
}

#[test]
fn a_run_does_not_differ_from_itself() {
    for trace in [sample(), FLOW_SAMPLE] {
        let rows = run(&[
            "diff",
            trace,
            trace,
            "--fail-over",
            "0",
            "--format",
            "jsonl",
        ])
        .rows();
        assert!(
            rows.len() > 10
                && rows
                    .iter()
                    .all(|row| row["before"] == row["after"] && row["verdict"] == "noise")
        );
    }
    run(&["diff", sample(), FLOW_SAMPLE])
        .says(2, "the first counts time, and the second instructions");
}

#[test]
fn the_functions_of_an_instruction_trace_add_up_to_its_instructions() {
    let rows = run(&["diff", FLOW_SAMPLE, FLOW_SAMPLE, "--format", "jsonl"]).rows();
    let sum: u64 = rows.iter().map(|row| row["after"].as_u64().unwrap()).sum();
    assert_eq!(
        run(&["flow", FLOW_SAMPLE, "--format", "json"]).json()["instructions"],
        sum
    );
}

#[test]
fn a_shift_moves_an_instruction_trace_under_the_range() {
    let instructions = |flags: &[&str]| -> u64 {
        let both = ["diff", FLOW_SAMPLE, FLOW_SAMPLE, "--format=jsonl"];
        let rows = run(&[&both[..], flags].concat()).rows();
        rows.iter().map(|row| row["after"].as_u64().unwrap()).sum()
    };
    let (later, earlier) = ("--shift=perf.data=2s", "--shift=perf.data=-6s");
    assert_eq!(instructions(&["--begin=5.00002"]), 12_177);
    assert_eq!(instructions(&[later, "--begin=7.00002"]), 12_177);
    assert_eq!(instructions(&[later, "--begin=5.00002"]), 52_524);
    assert_eq!(instructions(&[earlier, "--end=-0.99998"]), 52_524 - 12_177);
    assert_eq!(instructions(&[later, "--begin=+10us"]), 20_562);
}
