//! The reports of durations, and descriptors in `print`.

use serde_json::{Value, json};

use crate::support::{Ran, Trace, run, sample};

fn report(kind: &str, flags: &[&str]) -> Ran {
    run(&[&["report", kind, sample()], flags].concat())
}

fn data(kind: &str, flags: &[&str]) -> Value {
    report(kind, &[flags, &["--format", "json"]].concat()).json()
}

fn row<'a>(rows: &'a Value, name: &str) -> &'a Value {
    (rows
        .as_array()
        .unwrap()
        .iter()
        .find(|row| row["name"] == name))
    .unwrap()
}

#[test]
fn errors_are_counted_by_name_and_path() {
    let errors = data("syscalls", &["--thread", "wl-errors"]);
    for (name, expected) in [
        ("openat", json!({"ENOENT": 37})),
        ("close", json!({"EBADF": 11})),
        ("mkdir", json!({"EEXIST": 5})),
    ] {
        assert_eq!(row(&errors["rows"], name)["errors"], expected);
    }
    let first = &errors["by_error"][0];
    assert_eq!(
        [&first["error"], &first["path"], &first["count"]],
        [&json!("ENOENT"), &json!("/no/such/file"), &json!(37)]
    );
    assert_eq!(row(&errors["rows"], "openat")["calls"], 38);

    let restarts = run(&["print", sample(), "-w", "ret <= -512 and ret >= -516"]).text();
    assert!(
        restarts.contains("ERESTART")
            && !report("syscalls", &["--format", "json"])
                .text()
                .contains("ERESTART")
    );
}

#[test]
fn the_slowest_fsync_has_its_file_and_its_time() {
    let text = report("syscalls", &["--name", "fsync"]).text();
    assert!(text.contains("The longest:\n   12.4 ms from 11:00:14.020014301  fsync on /data/wl.dat (wl-fsync/234, CPU 1)\n"), "{text}");
    assert!(text.contains("8.39 ms to 16.8 ms   2 █"));
    let csv = report(
        "syscalls",
        &[
            "--name", "fs*", "--by", "path", "--format", "csv", "-n", "1",
        ],
    )
    .text();
    assert!(
        csv.starts_with("name,path,count,untimed,total_ns,") && csv.ends_with(",12434812\n"),
        "{csv}"
    );
}

#[test]
fn each_report_finds_what_the_program_did() {
    let disk = &data("io", &[])["rows"][0];
    assert_eq!(
        [&disk["name"], &disk["written_bytes"], &disk["max_ns"]],
        [&json!("vdc"), &json!(65_536), &json!(201_145_334)]
    );
    assert_eq!(disk["worst"][0]["thread"], "wl-holder");
    let file = &data("io", &["--by", "file", "--name", "/data/*"])["rows"][0];
    assert_eq!(
        [&file["read_bytes"], &file["written_bytes"], &file["syncs"]],
        [12 << 14, 12 << 14, 12]
    );

    let lock = &data("locks", &[])["rows"][0];
    assert_eq!(
        [&lock["name"], &lock["worst"][0]["detail"]],
        ["futex 0x5582b6e90060", "woken by wl-holder/232"]
    );
    assert_eq!(
        row(&data("irqs", &[])["rows"], "IRQ 32 virtio1-req.2")["count"],
        48
    );
    let victim = report(
        "latency",
        &["-t", "wl-victim", "--cpu", "3", "--format", "jsonl"],
    )
    .rows();
    assert_eq!(
        [&victim[1]["kind"], &victim[1]["worst"][0]["detail"]],
        ["preemption", "preempted by wl-hog/236"]
    );
}

#[test]
fn an_empty_report_or_a_wrong_flag_says_why() {
    report("spans", &[]).says(0, "name two with --pair BEGIN,END");
    report("irqs", &["--name", "nothing"]).says(0, "no case passes the filters");
    report("locks", &[]).says(
        0,
        "CONFIG_LOCK_STAT; to record that: lttng enable-event --kernel 'lock_*'\n",
    );
    report("io", &["--by", "colour"]).says(2, "this report groups by device, file, thread");
    report("io", &["--sort", "running"]).says(2, "sorted by total, count, mean, p99, max");
    report("io", &["--pair", "a,b"]).says(2, "--pair is for `report spans`");
    report("threads", &["--worst", "3"]).says(2, "are for latency");
    let damaged = Trace::cut_ticks();
    run(&["report", "latency", damaged.path()]).says(1, "offset 32");
}

#[test]
fn print_names_descriptors_whatever_the_filters() {
    let written = "syscall_entry_pwrite64 fd=23 (/dev/vdc) buf=";
    for flags in [
        &["-e", "*pwrite64"][..],
        &["--begin", "11:00:13.8043", "-n", "9"],
        &["-w", "fd == /dev/vdc"],
    ] {
        assert!(
            run(&[&["print", sample()], flags].concat())
                .text()
                .contains(written),
            "{flags:?}"
        );
    }
    let closes = run(&[
        "print",
        sample(),
        "-t",
        "wl-errors",
        "-e",
        "syscall_entry_close",
        "--format",
        "jsonl",
    ])
    .rows();
    assert_eq!(
        [&closes[0]["meanings"]["fd"], &closes[11]["meanings"]["fd"]],
        ["path not recorded", "/proc/thread-self/schedstat"]
    );
}

/// Spans are summed as they end, so that a trace may be larger than memory.
#[cfg(target_os = "linux")]
#[test]
fn callbacks_take_no_memory_each() {
    let classes = ["start", "end"].map(|it| format!("event {{ name = \"ros2:callback_{it}\"; id = {}; fields := struct {{ u8 callback; }}; }};", u8::from(it == "end")));
    let metadata =
        crate::support::tsdl(0, &classes.concat()).replace("timestamp; }", "timestamp; u8 id; }");
    let events = (0..3_000_000u64).flat_map(|it| {
        (it * it / 1000)
            .to_le_bytes()
            .into_iter()
            .chain([it as u8 % 2, 1])
    });
    let trace = Trace::new(&metadata, &Vec::from_iter(events));
    // Less than the trace, and far less than its 1.5 million spans would take.
    let capped = std::process::Command::new("sh")
        .args([
            "-c",
            "ulimit -d 24000 && exec \"$@\"",
            "sh",
            crate::support::PROGRAM,
        ])
        .args([
            "report",
            "spans",
            trace.path(),
            "-j",
            "1",
            "--format",
            "jsonl",
        ])
        .output()
        .unwrap();
    let row: Value =
        serde_json::from_slice(&capped.stdout).unwrap_or_else(|_| panic!("{capped:?}"));
    assert_eq!(
        [&row["name"], &row["count"]],
        [&json!("callback 0x1"), &json!(1_500_000)]
    );
}
