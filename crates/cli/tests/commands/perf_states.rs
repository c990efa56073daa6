//! The timeline of perf recordings that do not have every `sched_switch`.

use serde_json::Value;

use crate::support::{Ran, run};

const ARCHIVE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/perf-states.tar.xz");

fn on(name: &str, arguments: &[&str]) -> Ran {
    let spool = sillage_open::spool::unpack_file(ARCHIVE.as_ref(), Default::default());
    let spool = spool.unwrap().unwrap();
    run(&[arguments, &[spool.path().join(name).to_str().unwrap()]].concat())
}

fn nanoseconds(row: &Value, state: &str) -> i64 {
    row[format!("{state}_ns")].as_i64().unwrap()
}

#[test]
fn a_recording_of_one_process_says_nothing_of_the_rest() {
    let ran = on("one-process.data", &["report", "threads", "--format=jsonl"]);
    let threads = ran.rows();
    let names: Vec<_> = threads
        .iter()
        .map(|row| row["name"].as_str().unwrap())
        .collect();
    assert_eq!(names, ["brief", "a b-1 [002] c"]);
    // A timer ends each of its three sleeps of 2 ms, and is not recorded.
    assert!(nanoseconds(&threads[0], "unknown") > 6_000_000);
    // Its partner wakes this one.
    assert!(nanoseconds(&threads[1], "sleeping") > 0);

    let cpus = on("one-process.data", &["report", "cpus", "--format=jsonl"]).rows();
    let total = |rows: &[Value], state| rows.iter().map(|row| nanoseconds(row, state)).sum::<i64>();
    assert_eq!(total(&cpus, "idle"), 0);
    assert_eq!(total(&cpus, "busy"), total(&threads, "running"));
    let info = on("one-process.data", &["info"]).text();
    assert!(
        info.contains("to record that: perf record -a -e sched:sched_switch\n"),
        "{info}"
    );
}

#[test]
fn switch_records_stand_in_for_the_tracepoint() {
    let file = "switch-events-all.data";
    let threads = on(file, &["report", "threads", "--format=jsonl"]).rows();
    let thread = threads
        .iter()
        .find(|row| row["name"] == "a b-1 [002] c")
        .unwrap();
    let arrivals = [
        "-e",
        "perf:switch_cpu_wide",
        "-t",
        &thread["tid"].to_string(),
        "--where",
        "is_out == 0",
    ];
    let arrivals = on(
        file,
        &[&["print", "--side-band", "--format=jsonl"], &arrivals[..]].concat(),
    )
    .rows();
    assert_eq!((arrivals.len(), &thread["switch_ins"]), (4, &4.into()));
    assert!(
        threads
            .iter()
            .all(|row| nanoseconds(row, "unknown") < 1_000_000_000)
    );
}

#[test]
fn info_says_how_to_lose_less() {
    assert!(
        on("lost.data", &["info"])
            .text()
            .contains("larger buffers: perf record -m")
    );
}
