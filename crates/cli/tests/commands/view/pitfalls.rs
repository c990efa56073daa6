//! Mistakes that other viewers have made.

use std::fs;

use serde_json::json;
use sillage_open::spool::unpack_file;

use super::{Served, column, list, position};
use crate::support::{Trace, events, run, tsdl};

#[test]
fn prev_state_128_on_linux_5_is_an_idle_worker_in_every_view() {
    let declarations = r#"env { domain = "kernel"; tracer_name = "lttng-modules"; tracer_major = 2;
            tracer_minor = 13; kernel_release = "5.15.0"; };
        event { name = sched_switch; fields := struct { u64 prev_tid; u64 prev_state; u64 next_tid; }; };"#;
    let [away, back] = [[1, 128, 2], [2, 128, 1]].map(|it| it.map(u64::to_le_bytes).concat());
    let stream = events(&[(1000, &away), (2000, &back), (3000, &away)]);
    let trace = Trace::new(&tsdl(0, declarations), &stream);

    let printed = trace.run("print", &["--format=jsonl"]).rows();
    assert_eq!(printed[0]["meanings"]["prev_state"], "idle kernel thread");
    let explained = run(&["explain", "prev_state=128", trace.path(), "--format=json"]).json();
    assert_eq!(explained["fields"][0]["reading"], "idle kernel thread");
    let totals = run(&["report", "threads", trace.path(), "-t2", "--format=jsonl"]).rows();
    let times = [&totals[0]["sleeping_ns"], &totals[0]["blocked_ns"]];
    assert_eq!(times, [1000, 0]);
    let picture = trace.run("plot", &["-o-"]).text();
    assert!(picture.contains("<title>Idle kernel thread"));
    let states = &Served::new(trace.path()).api("timeline")["states"];
    let occurs = |id| &states[position(states, "id", id)]["occurs"];
    assert_eq!([occurs("idle-worker"), occurs("sleeping")], [true, false]);
}

#[test]
fn the_timeline_appears_before_any_stack_is_unwound() {
    let archive = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/perf-dwarf.tar.xz");
    let spool = unpack_file(archive.as_ref(), Default::default());
    let (spool, folder) = (spool.unwrap().unwrap(), tempfile::tempdir().unwrap());
    let bring = |name: &str| {
        let path = folder.path().join(name);
        fs::copy(spool.path().join("perf-dwarf").join(name), &path).unwrap();
        path
    };
    let served = Served::new(bring("perf.data").to_str().unwrap());
    let duration = &served.api("timeline")["duration"];

    // Had they been sought already, they would stay missing.
    bring("spinner");
    bring("libspin.so");
    let profile = served.api(&format!("profile?begin=0&end={duration}"));
    let labels = column(&profile["cells"], "label");
    assert!(list(&labels).contains(&json!("outer")), "{labels}");
}
