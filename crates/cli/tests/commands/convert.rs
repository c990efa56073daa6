//! `sillage convert`.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use tempfile::TempDir;

use crate::support::{FLOW_SAMPLE, Ran, Trace, run, sample};

/// A folder, and the name of an output in it.
struct Place(TempDir, String);

impl Place {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let output = folder.path().join("out").to_str().unwrap().into();
        Self(folder, output)
    }

    fn convert(&self, input: &str, flags: &[&str]) -> Ran {
        run(&[&["convert", input, "--to", "ctf", "-o", &self.1], flags].concat())
    }

    fn entries(&self) -> usize {
        fs::read_dir(self.0.path()).unwrap().count()
    }

    fn file(&self, name: &str) -> Vec<u8> {
        fs::read(Path::new(&self.1).join(name)).unwrap()
    }
}

fn events(path: &str, flags: &[&str]) -> String {
    run(&[&["print", path, "--format", "jsonl"], flags].concat()).text()
}

#[test]
fn the_sample_keeps_its_events_and_gains_the_catalogues_words() {
    let (one, three) = (Place::new(), Place::new());
    one.convert(sample(), &["-j1"])
        .says(0, "wrote 150,116 events in 4 streams");
    three.convert(sample(), &["-j3"]).text();
    for name in ["metadata", "channel0_0", "channel0_3"] {
        assert!(one.file(name) == three.file(name), "{name} depends on -j");
    }
    let limit = ["--limit", "5000"];
    assert!(events(&one.1, &limit) == events(sample(), &limit));
    let metadata = String::from_utf8(one.file("metadata")).unwrap();
    let words = metadata.split_whitespace().filter(|&word| word != "*");
    let words = words.collect::<Vec<_>>().join(" ");
    let entry = sillage_catalog::event("sched_switch").unwrap();
    let next_tid = entry.field("next_tid").unwrap();
    assert!(words.contains(entry.summary()) && words.contains(next_tid.meaning()));
}

#[test]
fn several_traces_become_folders_and_keep_their_shifts() {
    let (a, b, place) = (Trace::ticks(), Trace::ticks(), Place::new());
    let shift = format!("{}=-1.5s", b.path());
    let flags = [b.path(), "--shift", &shift];
    run(&[
        &["convert", a.path(), "--to", "CTF2", "-o", &place.1],
        &flags[..],
    ]
    .concat())
    .text();
    assert_eq!(fs::read_dir(&place.1).unwrap().count(), 2);
    assert_eq!(events(&place.1, &[]), events(a.path(), &flags));
}

#[test]
fn a_shift_moves_an_instruction_traces_calls_for_perfetto() {
    // This puts most of its 6,000 starts and ends before the time 0.
    let (place, shift) = (Place::new(), "--shift=perf.data=-5.00002s");
    let ran = run(&[
        "convert",
        FLOW_SAMPLE,
        "--to=perfetto",
        "-o",
        &place.1,
        shift,
    ]);
    let (_, said) = ran.stderr.split_once("left out ").unwrap();
    let left_out = said.split(' ').next().unwrap().replace(',', "");
    assert!(left_out.parse::<u64>().unwrap() > 1000, "{ran:?}");
}

#[test]
fn damage_is_reported_and_written_as_a_loss() {
    let (trace, place) = (Trace::cut_ticks(), Place::new());
    place
        .convert(trace.path(), &[])
        .says(1, "stream: offset 32: the file ends inside an event");
    let info = run(&["info", &place.1, "--format", "json"]).json();
    assert_eq!([&info["events"], &info["lost_packets"]], [2, 1]);
}

#[test]
fn only_force_replaces_an_output() {
    let (trace, place) = (Trace::ticks(), Place::new());
    fs::create_dir(&place.1).unwrap();
    place.convert(trace.path(), &[]).text();
    let stale = Path::new(&place.1).join("channel0_9");
    fs::write(&stale, place.file("channel0_0")).unwrap();
    place.convert(trace.path(), &[]).says(2, "exists already");
    assert!(stale.exists());
    place.convert(trace.path(), &["--force"]).text();
    assert!(!stale.exists());
    assert_eq!(events(&place.1, &[]), events(trace.path(), &[]));
    assert_eq!(place.entries(), 1);
}

#[test]
fn force_spares_the_input_and_what_is_no_trace() {
    let (trace, place) = (Trace::ticks(), Place::new());
    place.convert(trace.path(), &[]).text();
    for input in [&place.1, place.0.path().to_str().unwrap()] {
        place
            .convert(input, &["--force"])
            .says(2, "holds the input");
    }
    fs::write(Path::new(&place.1).join("thesis.tex"), "mine").unwrap();
    place
        .convert(trace.path(), &["--force"])
        .says(2, "thesis.tex is not plainly a part of one");
    assert_eq!(place.file("thesis.tex"), b"mine");
}

#[test]
fn an_output_that_cannot_be_a_folder_is_refused() {
    let trace = Trace::ticks();
    let to = |output: &str| trace.run("convert", &["--to", "ctf", "--force", "-o", output]);
    to("-").says(2, "is a folder");
    to(&trace.file("missing/out")).says(2, "the folder above it");
}

#[test]
fn a_flag_that_the_format_has_no_use_for_is_refused_with_why() {
    let (trace, place) = (Trace::ticks(), Place::new());
    for (format, flag, why) in [
        ("parquet", "--tz=UTC", "since the clock's origin"),
        ("parquet", "--clock=raw", "since the clock's origin"),
        ("parquet", "--as-recorded", "is for --to ctf and ctf2"),
        ("perfetto", "--as-recorded", "is for --to ctf and ctf2"),
    ] {
        let ran = trace.run("convert", &["--to", format, "-o", &place.1, flag]);
        ran.says(2, why);
    }
    assert_eq!(place.entries(), 0);
    place
        .convert(trace.path(), &["--tz=UTC", "--as-recorded"])
        .says(0, "wrote 3 events");
}

#[test]
fn the_program_for_parquet_knows_every_flag_that_is_not_refused() {
    let flags = |snapshot: &str| {
        let names = snapshot.lines().filter_map(|line| {
            let (name, _) = line.split_once(" convert --")?.1.split_once(':')?;
            Some(name.to_owned())
        });
        BTreeSet::from_iter(names)
    };
    let own = flags(include_str!("../../../promised/snapshots/flags.txt"));
    let known = flags(include_str!("../../../promised/snapshots/sql-flags.txt"));
    let unknown = Vec::from_iter(own.difference(&known).map(String::as_str));
    assert_eq!(unknown, ["as-recorded", "clock", "tz"]);
}

#[cfg(unix)]
#[test]
fn a_failed_write_leaves_only_the_old_output() {
    let (trace, place) = (Trace::ticks(), Place::new());
    place.convert(trace.path(), &[]).text();
    // A limit on a file's size fails a write as a full disk does.
    let script = r#"ulimit -f 64; exec "$@""#;
    let ran = std::process::Command::new("sh")
        .args([
            "-c",
            script,
            "sh",
            crate::support::PROGRAM,
            "convert",
            sample(),
        ])
        .args(["--to", "ctf", "--force", "-o", &place.1])
        .output()
        .unwrap();
    assert_eq!(ran.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&ran.stderr).contains("cannot write"));
    assert_eq!(place.entries(), 1);
    assert_eq!(events(&place.1, &[]), events(trace.path(), &[]));
}

#[test]
fn perfetto_warns_once_of_spans_past_a_limit() {
    for (depth, warnings) in [(16_384, 0), (16_385, 1)] {
        let (trace, place) = (tempfile::tempdir().unwrap(), Place::new());
        let begun = "1 0 lttng_logger msg=B|1|f;".repeat(depth);
        let script = format!("0 0 switch 0 0 1; {begun} 11 0 lttng_logger msg=E");
        sillage_synth::lttng::write(trace.path(), ("6.1.0", 13), &script);
        let input = trace.path().to_str().unwrap();
        let ran = run(&["convert", input, "--to", "perfetto", "-o", &place.1]);
        let said = ran.stderr.matches("past the limit of 16,384 nested spans");
        assert_eq!((ran.status, said.count()), (0, warnings), "{}", ran.stderr);
    }
}
