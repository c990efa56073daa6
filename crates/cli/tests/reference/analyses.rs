//! `why`, the reports of durations and `diff`, on real recordings.

use std::path::Path;

use libtest_mimic::{Failed, Trial};
use serde_json::Value;

use crate::states::{MONOTONIC, ON_OTHER_CLOCKS, OTHERS, PUBLIC, WHOLE};
use crate::{run, set};

const MS: i64 = 1_000_000;

pub fn trials() -> Result<Vec<Trial>, Failed> {
    let (linux, ctf) = (set::folder("linux")?, set::folder("ctf")?);
    let mut trials = Vec::new();
    let mut add = |name: &str,
                   folder: &Path,
                   trace: &'static str,
                   check: fn(&Path, &str) -> Result<(), Failed>| {
        let folder = folder.to_owned();
        trials.push(Trial::test(
            format!("analyses::{name}::{trace}"),
            move || check(&folder, trace),
        ));
    };
    let workloads = [&WHOLE[..1], &MONOTONIC, &ON_OTHER_CLOCKS].concat();
    workloads
        .iter()
        .for_each(|trace| add("causes", &linux, trace, causes));
    [&WHOLE[..], &OTHERS, &MONOTONIC]
        .concat()
        .iter()
        .for_each(|trace| add("agree", &linux, trace, agree));
    PUBLIC
        .iter()
        .for_each(|trace| add("agree", &ctf, trace, agree));
    add("peers", &linux, "lttng-kernel-workload", lttng_analyses);
    add("spans", &linux, "lttng-ust-workload", functions);
    add("spans", &ctf, "tc-ros2", callbacks);
    add("diff", &linux, "ftrace-workload/trace.txt", injected_delay);
    Ok(trials)
}

fn number(value: &Value) -> i64 {
    value.as_i64().unwrap()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

fn named<'a>(rows: &'a Value, name: &str) -> &'a Value {
    list(rows)
        .iter()
        .find(|row| row["name"] == name)
        .unwrap_or_else(|| panic!("no row {name}"))
}

/// The time of the path's pieces for which `key` has `value`. They must tile the whole.
fn time_on_path(answer: &Value, key: &str, value: &str) -> i64 {
    let (mut reached, mut total) = (&answer["begin_ns"], 0);
    for piece in list(&answer["path"]) {
        assert_eq!(
            std::mem::replace(&mut reached, &piece["end_ns"]),
            &piece["begin_ns"]
        );
        total += i64::from(piece[key] == value)
            * (number(&piece["end_ns"]) - number(&piece["begin_ns"]));
    }
    assert_eq!(reached, &answer["end_ns"]);
    total
}

fn causes(folder: &Path, trace: &str) -> Result<(), Failed> {
    let why = |thread| run::json(folder, &["why", trace, "--thread", thread]);
    let waiter = why("wl-waiter")?;
    let texts = Vec::from_iter(
        list(&waiter["causes"][0])
            .iter()
            .map(|it| it["text"].as_str().unwrap()),
    );
    let parts = [
        "woken by wl-holder/",
        "which was in pwrite64 on ",
        "waiting for a 64 KiB write at sector 2048 of ",
    ];
    assert!(
        texts.len() >= 3
            && texts
                .iter()
                .zip(parts)
                .all(|(text, part)| text.contains(part)),
        "{texts:?}"
    );
    assert!(time_on_path(&waiter, "kind", "disk") > 195 * MS);
    let rival = &why("wl-victim")?["held_off_by"][0];
    assert!(
        rival["name"] == "wl-hog" && (270..360).contains(&(number(&rival["ns"]) / MS)),
        "{rival}"
    );
    assert!(time_on_path(&why("wl-sleeper")?, "kind", "timer") > 240 * MS);
    assert!(time_on_path(&why("wl-client")?, "name", "wl-server") > MS);
    let calls = &run::json(
        folder,
        &["report", "syscalls", trace, "--thread", "wl-errors"],
    )?["rows"];
    for (call, error, count) in [
        ("openat", "ENOENT", 37),
        ("close", "EBADF", 11),
        ("mkdir", "EEXIST", 5),
    ] {
        assert_eq!(named(calls, call)["errors"][error], count);
    }
    Ok(())
}

/// The analyses say the same of the busiest threads as `report threads`, and each report adds up.
fn agree(folder: &Path, trace: &str) -> Result<(), Failed> {
    let threads = run::json(
        folder,
        &[
            "report",
            "threads",
            trace,
            "--sort",
            "switch-ins",
            "-n",
            "2",
        ],
    )?;
    for row in list(&threads["rows"]) {
        let [tid, begin, end] = ["tid", "begin_ns", "end_ns"].map(|key| row[key].to_string());
        let answer = run::json(
            folder,
            &["why", trace, "-t", &tid, "--begin", &begin, "--end", &end],
        )?;
        time_on_path(&answer, "kind", "");
        for key in [
            "begin_ns",
            "end_ns",
            "running_ns",
            "runnable_ns",
            "sleeping_ns",
            "blocked_ns",
            "unknown_ns",
        ] {
            assert_eq!(answer[key], row[key], "{key} of {tid}");
        }
    }
    run::json(folder, &["why", trace])?;
    for kind in ["latency", "syscalls", "irqs", "io", "locks", "spans"] {
        for row in list(&run::json(folder, &["report", kind, trace])?["rows"]) {
            let counted: i64 = list(&row["histogram"])
                .iter()
                .map(|bar| number(&bar["count"]))
                .sum();
            assert_eq!(row["count"], counted);
            assert_eq!(row["max_ns"], row["worst"][0]["duration_ns"]);
            assert!(
                ["min_ns", "p50_ns", "p90_ns", "p99_ns", "max_ns"]
                    .map(|key| row[key].as_i64())
                    .is_sorted()
            );
        }
    }
    Ok(())
}

/// Against the reports that lttng-analyses made of the same trace, in microseconds.
fn lttng_analyses(folder: &Path, trace: &str) -> Result<(), Failed> {
    let rows = run::json(folder, &["report", "irqs", trace])?["rows"].take();
    let theirs = set::read(&folder.join(trace).join("lttng-irqstats.txt"))?;
    let lines = theirs.lines().filter_map(|line| {
        Some((
            line.split_once(": ")?,
            line.split_once('<')?.1.split_once('>')?,
        ))
    });
    let mut compared = 0;
    for ((irq, _), (name, figures)) in lines {
        let name = if name.ends_with("_SOFTIRQ") {
            name.replace("_SOFTIRQ", "")
        } else {
            format!("IRQ {irq} {name}")
        };
        let row = list(&rows)
            .iter()
            .find(|row| row["name"] == name && row["kind"] != "softirq_delay")
            .ok_or(name)?;
        let figures = Vec::from_iter(
            figures
                .split_whitespace()
                .map(|it| it.replace('.', "").parse::<i64>().ok()),
        );
        assert_eq!(
            ["count", "min_ns", "max_ns"].map(|key| row[key].as_i64()),
            [figures[0], figures[1], figures[3]],
            "{row}"
        );
        compared += 1;
    }
    assert_eq!(compared, 6);
    Ok(())
}

fn functions(folder: &Path, trace: &str) -> Result<(), Failed> {
    for more in [&[][..], &["lttng-kernel-workload"]] {
        let rows = run::json(
            folder,
            &[&["report", "spans", trace, "-t", "wl-calls"], more].concat(),
        )?["rows"]
            .take();
        assert_eq!(named(&rows, "fib")["count"], 465);
    }
    let phases = run::json(
        folder,
        &[
            "report",
            "spans",
            trace,
            "--pair",
            "wl:phase_begin,wl:phase_end",
            "--label",
            "name",
        ],
    )?;
    assert_eq!(
        (list(&phases["rows"]).len(), &phases["rows"][0]["name"]),
        (11, &"contention".into())
    );
    Ok(())
}

fn callbacks(folder: &Path, trace: &str) -> Result<(), Failed> {
    let rows = run::json(folder, &["report", "spans", trace])?["rows"].take();
    let counts = Vec::from_iter(list(&rows).iter().map(|row| number(&row["count"])));
    assert_eq!((counts.len(), counts.iter().sum()), (6, 6065));
    assert!(
        rows[1]["name"]
            .as_str()
            .unwrap()
            .starts_with("/source timer 5 ms: ")
    );
    Ok(())
}

/// The same recording, with the slow write a tenth of a second slower still.
fn injected_delay(folder: &Path, trace: &str) -> Result<(), Failed> {
    let (mut later, mut is_delayed) = (String::new(), false);
    for line in set::read(&folder.join(trace))?.lines() {
        is_delayed |= line.contains("irq_handler_entry") && line.contains("virtio2-req");
        let time = line.split(' ').find_map(|word| {
            word.strip_suffix(':')
                .filter(|it| it.parse::<f64>().is_ok())
        });
        later += &match time.filter(|_| is_delayed) {
            Some(time) => line.replacen(time, &format!("{:.6}", time.parse::<f64>()? + 0.1), 1),
            None => line.into(),
        };
        later.push('\n');
    }
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, later)?;
    let first = &run::json(
        folder,
        &["diff", trace, file.path().to_str().ok_or("a path")?],
    )?["rows"][0];
    assert_eq!(
        [&first["name"], &first["thread"]],
        ["pwrite64", "wl-holder"],
        "{first}"
    );
    assert_eq!(first["change"], 100 * MS);
    Ok(())
}
