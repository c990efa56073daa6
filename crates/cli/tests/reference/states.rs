//! The states of threads and CPUs, on real kernel traces.

use std::collections::{HashMap, HashSet};
use std::io::Write;
use std::path::Path;

use libtest_mimic::{Failed, Trial};
use serde_json::Value;
use sillage_ctf::{Folder, Location};
use sillage_system::System;
use sillage_timeline::{Change, Sink, State, TrackId};

use crate::{run, set};

const PUBLIC: [&str; 14] = [
    "ctf2-lttng-basic-kernel-analysis",
    "ctf2-tc-bug446190",
    "dotnet-kernel-clr",
    "lttng-16-cores-rt",
    "lttng-basic-kernel-analysis",
    "lttng-picotrace",
    "tc-bug446190",
    "tc-flipping-endianness",
    "tc-many-threads",
    "tc-scp-src",
    "valid/bt1-lttng-tracefile-rotation",
    "valid/bt2-lttng-tracefile-rotation",
    "valid/suite-stream-lttng-modules-trace",
    "valid/tc-perf-taskset2",
];
const WHOLE: [&str; 4] = [
    "lttng-kernel-workload",
    "lttng-live",
    "lttng-rotated",
    "lttng-split",
];
const OTHERS: [&str; 5] = [
    "lttng-kernel-large",
    "lttng-contexts",
    "lttng-discarded",
    "lttng-overwrite",
    "lttng-snapshot",
];

type Check = fn(&Path, &str) -> Result<(), Failed>;

pub fn trials() -> Result<Vec<Trial>, Failed> {
    let groups: [(&str, &str, &[&str], Check); 5] = [
        ("sums", "ctf", &PUBLIC, times_add_up),
        ("sums", "linux", &WHOLE, times_add_up),
        ("sums", "linux", &OTHERS, times_add_up),
        ("switch-ins", "linux", &WHOLE, switch_ins_are_true),
        (
            "early-wakers",
            "ctf",
            &["tc-many-threads"],
            early_wakers_are_kept,
        ),
    ];
    let mut trials = vec![Trial::test("states::memory", memory_is_bounded)];
    for (name, set, paths, check) in groups {
        for &path in paths {
            let folder = set::folder(set)?;
            trials.push(Trial::test(format!("states::{name}::{path}"), move || {
                check(&folder, path)
            }));
        }
    }
    Ok(trials)
}

fn number(row: &Value, key: &str) -> i64 {
    row[key].as_i64().unwrap()
}

fn times_add_up(folder: &Path, path: &str) -> Result<(), Failed> {
    let sum = |row: &Value, keys: &str| {
        keys.split(' ')
            .map(|key| number(row, &format!("{key}_ns")))
            .sum::<i64>()
    };
    let span = |row: &Value| number(row, "end_ns") - number(row, "begin_ns");
    let threads = run::json(folder, &["report", "threads", path])?;
    let cpus = run::json(folder, &["report", "cpus", path])?;
    let (mut running, mut busy, mut interrupted) = (0, 0, 0);
    for row in threads["rows"].as_array().unwrap() {
        assert_eq!(
            sum(row, "running runnable sleeping blocked unknown"),
            span(row),
            "{row}"
        );
        running += sum(row, "running");
        interrupted += sum(row, "interrupted");
    }
    assert!(cpus["rows"][0].is_object(), "no CPU");
    for row in cpus["rows"].as_array().unwrap() {
        assert_eq!(
            sum(row, "busy irq softirq trap idle unknown"),
            span(&cpus),
            "{row}"
        );
        busy += sum(row, "busy trap");
    }
    assert_eq!(
        running - interrupted,
        busy,
        "the threads' time and the CPUs'"
    );
    assert_eq!(threads["warnings"], Value::Array(Vec::new()));
    Ok(())
}

fn switch_ins_are_true(folder: &Path, path: &str) -> Result<(), Failed> {
    let truth = set::read(&folder.join(path).join("truth"))?;
    let threads: Vec<_> = truth
        .lines()
        .filter(|line| line.starts_with("thread "))
        .collect();
    assert_eq!(threads.len(), 16);
    for line in threads {
        let logged: HashMap<_, _> = line
            .split(' ')
            .filter_map(|word| word.split_once('='))
            .collect();
        let arguments = [
            "report",
            "threads",
            path,
            "--clock=raw",
            "-t",
            logged["tid"],
            "--end",
            logged["schedstat_at"],
        ];
        let row = &run::json(folder, &arguments)?["rows"][0];
        assert_eq!(
            row["switch_ins"].to_string(),
            logged["timeslices"],
            "{line}"
        );
    }
    Ok(())
}

struct Wakeups(Vec<(TrackId, Change)>);

impl Sink for Wakeups {
    fn change(&mut self, track: TrackId, change: Change) {
        if change.state == Some(State::Woken) && change.value != Change::NO_VALUE {
            self.0.push((track, change));
        }
    }
}

/// Where `sched_waking` comes before its target's switch-out, and `sched_wakeup` after.
fn early_wakers_are_kept(folder: &Path, path: &str) -> Result<(), Failed> {
    let location = Location::new(folder.join(path));
    let (metadata, entries) = (location.join("metadata"), location.entries()?);
    let recording = sillage_ctf::read(
        &[Folder::new(location, metadata, &entries)],
        Default::default(),
    );
    let mut wakeups = Wakeups(Vec::new());
    let timeline = sillage_timeline::build(
        &System::new(recording, &Default::default())?,
        2,
        &mut wakeups,
        |_| {},
    );
    let found = |&(track, change): &(TrackId, Change)| {
        (
            timeline.tracks[track as usize].number,
            change.time - i64::from(change.lead),
            change.time,
        )
    };
    let found: HashSet<_> = wakeups.0.iter().map(found).collect();

    let events = run::json(
        folder,
        &[
            "print",
            path,
            "-e",
            "sched_switch,sched_waking,sched_wakeup",
        ],
    )?;
    let (mut waking, mut early, mut cases) = (HashMap::new(), HashMap::new(), 0);
    for event in events["rows"].as_array().unwrap() {
        let (fields, time) = (&event["fields"], number(event, "time_ns"));
        let tid = fields["tid"]
            .as_i64()
            .unwrap_or_else(|| number(fields, "prev_tid"));
        if event["name"] == "sched_waking" {
            waking.insert(tid, time);
        } else if event["name"] == "sched_wakeup" {
            waking.remove(&tid);
            if let Some(began) = early.remove(&tid) {
                assert!(found.contains(&(tid, began, time)), "{event}");
                cases += 1;
            }
        } else if matches!(number(fields, "prev_state"), 1 | 2 | 130) {
            early.extend(waking.remove_entry(&tid));
        }
    }
    assert_eq!(cases, 114);
    Ok(())
}

/// Linux counts the heap and the threads' stacks against the limit on data.
fn memory_is_bounded() -> Result<(), Failed> {
    const CAP: u64 = 32 << 20;
    const SWITCHES: u64 = 8 * CAP / 32;
    let metadata = r#"/* CTF 1.8 */
        typealias integer { size = 64; align = 8; } := u64;
        trace { major = 1; minor = 8; byte_order = le; };
        clock { name = monotonic; };
        env { tracer_name = "lttng-modules"; tracer_major = 2; tracer_minor = 13; kernel_release = "6.1.0"; };
        stream { event.header := struct {
            integer { size = 64; align = 8; map = clock.monotonic.value; } timestamp; }; };
        event { name = sched_switch; fields := struct { u64 prev_tid; u64 prev_state; u64 next_tid; }; };"#;
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join("metadata"), metadata)?;
    let mut stream = std::io::BufWriter::new(std::fs::File::create(folder.path().join("stream"))?);
    for time in 0..SWITCHES {
        stream.write_all(
            [time, 1 + time % 2, 1, 2 - time % 2]
                .map(u64::to_le_bytes)
                .as_flattened(),
        )?;
    }
    stream.flush()?;

    let script = format!(
        "ulimit -d {} && exec \"$0\" report threads . -j2 -t1 --format=jsonl",
        CAP >> 10
    );
    let command = run::command(
        "sh",
        folder.path(),
        &["-c", &script, env!("CARGO_BIN_EXE_sillage")],
    );
    let row: Value = serde_json::from_str(&run::text(command)?.succeeded().stdout)?;
    assert_eq!(row["switch_ins"], SWITCHES / 2);
    Ok(())
}
