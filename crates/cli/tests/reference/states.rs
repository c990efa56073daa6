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

pub const PUBLIC: [&str; 14] = [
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
pub const WHOLE: [&str; 4] = [
    "lttng-kernel-workload",
    "lttng-live",
    "lttng-rotated",
    "lttng-split",
];
pub const OTHERS: [&str; 5] = [
    "lttng-kernel-large",
    "lttng-contexts",
    "lttng-discarded",
    "lttng-overwrite",
    "lttng-snapshot",
];

/// Their times are those of their `truth`.
pub const MONOTONIC: [&str; 5] = [
    "perf-workload/perf.data",
    "perf-out-of-order/perf.data",
    "ftrace-workload/trace.txt",
    "ftrace-workload/trace-v6.dat",
    "ftrace-workload/trace-v7.dat",
];
pub const ON_OTHER_CLOCKS: [&str; 3] = [
    "perf-workload-zstd/perf.data",
    "perf-workload-pipe/perf.data",
    "ftrace-record-v6/trace.dat",
];

type Check = fn(&Path, &str) -> Result<(), Failed>;

pub fn trials() -> Result<Vec<Trial>, Failed> {
    let groups: [(&str, &str, &[&str], Check); 10] = [
        ("sums", "ctf", &PUBLIC, times_add_up),
        ("sums", "linux", &WHOLE, times_add_up),
        ("sums", "linux", &OTHERS, times_add_up),
        ("sums", "linux", &MONOTONIC, times_add_up),
        ("sums", "linux", &ON_OTHER_CLOCKS, times_add_up),
        ("switch-ins", "linux", &WHOLE, switch_ins_are_true),
        ("switch-ins", "linux", &MONOTONIC, switch_ins_are_true),
        ("workload", "linux", &MONOTONIC, the_workload_is_told),
        ("workload", "linux", &ON_OTHER_CLOCKS, the_workload_is_told),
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
    let recording = path.split('/').next().unwrap_or(path);
    let truth = set::read(&folder.join(recording).join("truth"))?;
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
        let short = logged["timeslices"].parse::<i64>()? - number(row, "switch_ins");
        // perf starts the program, and then the recording.
        let may_be_short = path.starts_with("perf") && row["name"] == "wl-main";
        assert!(short == 0 || short == 1 && may_be_short, "{short}: {line}");
    }
    Ok(())
}

fn the_workload_is_told(folder: &Path, path: &str) -> Result<(), Failed> {
    let threads = run::json(folder, &["report", "threads", path])?;
    let rows = threads["rows"].as_array().unwrap();
    let milliseconds = |name: &str, state: &str| {
        let row = rows.iter().find(|row| row["name"] == name).expect(name);
        number(row, &format!("{state}_ns")) / 1_000_000
    };
    assert!(rows.iter().all(|row| number(row, "tid") > 0));
    let pid = |name: &str| &rows.iter().find(|row| row["name"] == name).expect(name)["pid"];
    assert!(pid("wl-ping").is_number() && pid("wl-ping") == pid("wl-main"));
    assert!(milliseconds("wl-holder", "blocked") >= 195);
    assert!(milliseconds("wl-sleeper", "sleeping") >= 240);
    assert!(milliseconds("wl-victim", "runnable") >= 200);
    // Its one long slice ends with a switch that perf gives the thread id -1.
    assert!(milliseconds("wl-calls", "running") >= 50);
    // An idle kernel thread leaves with the state 128.
    assert!(milliseconds("rcu_preempt", "sleeping") >= 1000);
    assert_eq!(milliseconds("rcu_preempt", "blocked"), 0);

    let failed = [
        "print",
        path,
        "-t",
        "wl-errors",
        "--where",
        "id == openat and ret == ENOENT",
    ];
    assert_eq!(
        run::json(folder, &failed)?["rows"]
            .as_array()
            .unwrap()
            .len(),
        37
    );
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
