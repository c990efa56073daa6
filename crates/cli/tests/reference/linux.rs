//! LTTng recordings whose ground truth is known.

use std::collections::{BTreeSet, HashMap};
use std::io::{BufRead, BufReader};
use std::path::Path;

use libtest_mimic::{Failed, Trial};
use serde_json::Value;

use crate::set::Row;
use crate::{run, set};

pub fn trials() -> Result<Vec<Trial>, Failed> {
    let folder = set::folder("linux")?;
    let mut trials = Vec::new();
    let mut add = |name: String, test: Box<Test>| {
        let folder = folder.clone();
        trials.push(Trial::test(format!("linux::{name}"), move || test(&folder)));
    };
    for row in set::rows(&folder.join("expected.tsv"), "lttng", 11)? {
        for jobs in ["-j1", "-j3"] {
            let row = row.clone();
            add(
                format!("{}::{jobs}", row["path"]),
                Box::new(move |folder| has_text(folder, &row, &[jobs])),
            );
        }
        add(
            row["path"].clone(),
            Box::new(move |folder| {
                has_text(folder, &row, &[])?;
                run::expect_sound(folder, &row["path"], row["events"].parse()?)
            }),
        );
    }
    add("losses".into(), Box::new(losses_are_counted));
    add("coverage".into(), Box::new(all_is_explained));
    for path in ["lttng-live", "lttng-rotated", "lttng-kernel-large"] {
        add(
            format!("running-thread::{path}"),
            Box::new(move |folder| threads_agree_with_switches(folder, path)),
        );
    }
    Ok(trials)
}

type Test = dyn FnOnce(&Path) -> Result<(), Failed> + Send;

fn has_text(folder: &Path, row: &Row, flags: &[&str]) -> Result<(), Failed> {
    let arguments = [flags, &[&row["path"]]].concat();
    let warnings = run::expect_text(folder, &arguments, &row["sha256_of_stdout"])?;
    assert_eq!(
        warnings.lines().count().to_string(),
        row["stderr_lines"],
        "{warnings}"
    );
    Ok(())
}

fn losses_are_counted(folder: &Path) -> Result<(), Failed> {
    for (path, events, packets) in [
        ("lttng-discarded", 32150, 0),
        ("lttng-overwrite", 0, 299),
        ("lttng-kernel-workload", 0, 0),
    ] {
        let info = run::json(folder, &["info", path])?;
        assert_eq!(info["lost_events"], events, "events lost in {path}");
        assert_eq!(info["lost_packets"], packets, "packets lost in {path}");
    }
    Ok(())
}

fn all_is_explained(folder: &Path) -> Result<(), Failed> {
    let coverage = run::json(folder, &["explain", "--coverage", "lttng-kernel-workload"])?;
    for kind in ["events", "fields"] {
        assert!(coverage[kind].as_u64() > Some(0), "{coverage}");
        assert_eq!(
            coverage[kind],
            coverage[format!("{kind}_explained")],
            "{coverage}"
        );
    }
    Ok(())
}

#[derive(Default)]
struct Cpu {
    switches: u64,
    /// The threads of the events since the last switch.
    threads: BTreeSet<Option<i64>>,
}

/// The trace has no contexts and no losses. Only before a CPU's first switch may a thread be unknown.
fn threads_agree_with_switches(folder: &Path, path: &str) -> Result<(), Failed> {
    let print = run::sillage(folder, &["print", "--format", "jsonl", path]);
    let ran = run::streamed(print, |stdout| {
        let mut cpus = HashMap::<_, Cpu>::new();
        for line in BufReader::new(stdout).lines() {
            let event: Value = serde_json::from_str(&line?)?;
            assert!(event["context"].get("tid").is_none(), "a context: {event}");
            let cpu = cpus.entry(event["cpu"].as_u64()).or_default();
            if cpu.switches > 0 || !event["tid"].is_null() {
                cpu.threads.insert(event["tid"].as_i64());
            }
            if event["name"] == "sched_switch" {
                let leaving = BTreeSet::from([event["fields"]["prev_tid"].as_i64()]);
                assert_eq!(std::mem::take(&mut cpu.threads), leaving, "up to {event}");
                cpu.switches += 1;
            }
        }
        Ok(cpus.values().filter(|cpu| cpu.switches > 0).count())
    })?;
    assert_eq!(ran.succeeded().stdout, 4, "CPUs with switches");
    Ok(())
}
