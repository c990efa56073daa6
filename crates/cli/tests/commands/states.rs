//! `report`, `plot` and `explain states`.

use serde_json::Value;

use crate::support::{Ran, Trace, events, run, sample, truth, tsdl};

const MS: i64 = 1_000_000;

fn report(kind: &str, flags: &[&str]) -> Vec<Value> {
    run(&[
        &["report", kind, sample(), "--format=jsonl", "--clock=raw"],
        flags,
    ]
    .concat())
    .rows()
}

fn number(row: &Value, key: &str) -> i64 {
    row[key].as_i64().unwrap()
}

/// `name`/7 and other/8 take turns, evenly over 4 ms.
fn turns(name: &str, count: u64) -> Trace {
    let declarations = r#"env { tracer_name = "lttng-modules"; tracer_major = 2; tracer_minor = 13; kernel_release = "6.1.0"; };
        event { name = sched_switch; fields := struct {
            string prev_comm; u8 prev_tid; string next_comm; u8 next_tid; u8 prev_state; }; };"#;
    let switches = [
        format!("other\0\x08{name}\0\x07\0"),
        format!("{name}\0\x07other\0\x08\x01"),
    ];
    let list: Vec<_> = (0..=count)
        .map(|turn| {
            (
                turn * 4_000_000 / count,
                switches[turn as usize % 2].as_bytes(),
            )
        })
        .collect();
    Trace::new(&tsdl(0, declarations), &events(&list))
}

fn report_of(trace: &Trace, kind: &str, flags: &[&str]) -> Ran {
    run(&[&["report", kind, trace.path()], flags].concat())
}

#[test]
fn switch_ins_equal_the_kernels_own_count() {
    for name in ["wl-ping", "wl-victim", "wl-fsync", "wl-main"] {
        let logged = |key| truth(&format!("thread name={name} "), key);
        let [tid, end] = ["tid", "schedstat_at"].map(|key| logged(key).to_string());
        let rows = report("threads", &["--thread", &tid, "--end", &end]);
        assert_eq!(rows[0]["switch_ins"], logged("timeslices"), "{name}");
    }
}

#[test]
fn the_samples_stories_are_in_its_sums() {
    let rows = report("threads", &[]);
    for row in &rows {
        let times = [
            "running_ns",
            "runnable_ns",
            "sleeping_ns",
            "blocked_ns",
            "unknown_ns",
        ];
        let sum: i64 = times.map(|key| number(row, key)).iter().sum();
        assert_eq!(
            sum,
            number(row, "end_ns") - number(row, "begin_ns"),
            "{row}"
        );
    }
    let near = |line: &str, id, key, expected: i64| {
        let tid = truth(line, id);
        let row = rows.iter().find(|row| row["tid"] == tid).unwrap();
        assert!(
            (number(row, key) - expected).abs() < 10 * MS,
            "{key} is not {expected}: {row}"
        );
    };
    for line in ["thread name=wl-victim", "thread name=wl-hog"] {
        near(line, "tid", "running_ns", truth(line, "run_ns"));
        near(line, "tid", "runnable_ns", truth(line, "runqueue_wait_ns"));
    }
    near(
        "thread name=wl-holder",
        "tid",
        "blocked_ns",
        truth("slow_write", "ns"),
    );
    near(
        "thread name=wl-waiter",
        "tid",
        "sleeping_ns",
        truth("futex_wait", "ns"),
    );
    near(
        "zombie",
        "pid",
        "zombie_ns",
        truth("zombie", "reaped") - truth("zombie", "seen_dead"),
    );
    near(
        "stopped",
        "pid",
        "stopped_ns",
        truth("stopped", "continued") - truth("stopped", "seen_stopped"),
    );
}

#[test]
fn filters_choose_rows_and_a_window() {
    let phase = |key| truth("phase name=contention", key);
    let [begin, end] = ["begin", "end"].map(|key| phase(key).to_string());
    let window = ["--begin", &begin, "--end", &end];
    let rows = report(
        "threads",
        &[
            &window[..],
            &["--cpu=3", "--thread=wl-*", "--sort=runnable", "-n2"],
        ]
        .concat(),
    );
    let mut names: Vec<_> = rows
        .iter()
        .map(|row| row["name"].as_str().unwrap())
        .collect();
    assert!(number(&rows[0], "runnable_ns") >= number(&rows[1], "runnable_ns"));
    names.sort_unstable();
    assert_eq!(names, ["wl-hog", "wl-victim"]);

    let cpus = report("cpus", &window);
    assert_eq!(cpus.len(), 4);
    for row in &cpus {
        let times = ["busy_ns", "irq_ns", "softirq_ns", "trap_ns", "idle_ns"];
        let sum: i64 = times.map(|key| number(row, key)).iter().sum();
        assert_eq!(sum, phase("end") - phase("begin"), "{row}");
    }
    assert!(number(&cpus[3], "idle_ns") < 10 * MS);
}

#[test]
fn each_format_gives_the_same_sums() {
    let trace = turns("=worker", 4);
    let as_format = |format| report_of(&trace, "threads", &["-t7", "--format", format]);
    let text = as_format("text").text();
    let words = Vec::from_iter(text.lines().nth(1).unwrap().split_whitespace());
    assert_eq!(words.join(" "), "=worker/7 ? 2 ms 0 ns 2 ms 0 ns 0 ns 3 0");
    let csv = as_format("csv").text();
    assert!(csv.starts_with("tid,pid,name,switch_ins,migrations,running_ns,runnable_ns,"));
    assert!(
        csv.contains("\n7,,'=worker,3,0,2000000,0,2000000,0,0,0,4000000,"),
        "{csv}"
    );
    let rows = as_format("jsonl").rows();
    assert_eq!(rows[0]["running_ns"], 2 * MS);
    assert_eq!(as_format("json").json()["rows"], Value::from(rows));
    assert!(
        report_of(&trace, "cpus", &[])
            .text()
            .contains("CPU 0  100.0%")
    );
}

#[test]
fn each_time_in_text_has_the_unit_that_suits_it() {
    let trace = turns("worker", 4);
    for kind in ["threads", "cpus"] {
        for (end, shown) in [("--end=+250ns", " 250 ns "), ("--end=+12.5us", " 12.5 us ")] {
            let text = report_of(&trace, kind, &[end]).text();
            assert!(text.contains(shown), "{text}");
        }
    }
}

#[test]
fn an_empty_result_says_why() {
    let trace = turns("worker", 4);
    for (flag, why) in [
        ("--thread=wroker", "worker"),
        ("--cpu=9", "nothing is from that CPU: this trace has "),
        ("--begin=+1s", "nothing is in that range"),
    ] {
        let ran = report_of(&trace, "threads", &[flag]);
        ran.says(0, why);
        assert_eq!(ran.stdout, "");
        trace.run("plot", &["-o-", flag]).says(2, why);
    }
    for kind in ["threads", "cpus"] {
        let ran = report_of(&Trace::ticks(), kind, &["--format=json"]);
        ran.says(0, "name the event for a thread switch in a map");
        assert_eq!(ran.json()["rows"], Value::Array(Vec::new()));
    }
}

#[test]
fn damage_and_a_wrong_layout_are_reported_with_the_sums() {
    let trace = turns("worker", 4);
    let mut stream = std::fs::read(trace.file("stream")).unwrap();
    *stream.last_mut().unwrap() = 3;
    trace.write("stream", &stream);
    report_of(&trace, "threads", &[]).says(0, "the value 3 does not exist there");
    trace.write("stream", &stream[..stream.len() - 3]);
    let ran = report_of(&trace, "threads", &[]);
    ran.says(1, "stream");
    assert!(ran.stdout.contains("worker/7"));
}

#[test]
fn a_plot_has_the_chosen_threads_and_a_legend() {
    let svg = run(&[
        "plot",
        sample(),
        "-o-",
        "-twl-hog",
        "-twl-victim",
        "--cpu=3",
    ])
    .text();
    let label = |name| format!("{name}/{}", truth(&format!("thread name={name} "), "tid"));
    for text in [
        &label("wl-hog"),
        &label("wl-victim"),
        "CPU 3",
        "Preempted",
        "User mode",
    ] {
        assert!(svg.contains(text), "{text}");
    }
    assert!(!svg.contains(&label("wl-ping")) && !svg.contains("CPU 2"));
}

#[test]
fn a_plots_legend_is_whole_at_any_width() {
    let trace = turns("worker", 4);
    for width in ["--width=640", "--width=1144", "--width=1200"] {
        let svg = trace.run("plot", &["-o-", width]).text();
        let meanings = svg.lines().filter_map(|line| {
            let (_, text) = line.split_once(r#"font-size="10" class="faint">"#)?;
            text.strip_suffix("</text>")
        });
        let shown = Vec::from_iter(meanings).join(" ");
        let loss = "that CPU was not yet or no longer recorded, or the file is damaged.";
        assert!(shown.ends_with(loss) && !shown.contains('…'), "{shown}");
    }
}

#[test]
fn a_plot_replaces_an_older_one_but_never_its_input() {
    let trace = turns("worker", 4);
    let stream = trace.file("stream");
    let before = std::fs::read(&stream).unwrap();
    let ran = trace.run("plot", &["-o", stream.as_str()]);
    ran.says(2, "this is an input");
    assert_eq!(std::fs::read(&stream).unwrap(), before);

    let older = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    trace.run("plot", &["-o", older.to_str().unwrap()]).text();
    assert!(std::fs::read_to_string(&older).unwrap().contains("<svg"));
}

#[test]
fn a_threads_name_stays_text_in_the_svg() {
    let svg = turns("<img onerror=x>", 4).run("plot", &["-o-"]).text();
    assert!(svg.contains("&#60;img onerror=x") && !svg.contains("<img"));
}

#[test]
fn the_svgs_size_does_not_grow_with_the_trace() {
    let size = |count| turns("worker", count).run("plot", &["-o-"]).text().len();
    let (short, long) = (size(8_000), size(80_000));
    assert!(long < short + short / 4, "{short} bytes, then {long}");
}

#[test]
fn explain_knows_every_state() {
    let all = run(&["explain", "states", "--format=json"]).json();
    assert_eq!(
        all["fields"].as_array().unwrap().len(),
        sillage_timeline::State::ALL.len()
    );
    assert!(
        run(&["explain", "Softirq-Pending"])
            .text()
            .contains("irq_softirq_raise")
    );
}

#[test]
fn two_recordings_of_one_host_are_told_apart() {
    let lossy = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../../samples/lttng-discarded.tar.xz"
    );
    let rows = run(&["report", "cpus", sample(), lossy, "--format=jsonl"]).rows();
    let hosts: Vec<_> = rows
        .iter()
        .map(|row| row["host"].as_str().unwrap())
        .collect();
    assert_eq!(hosts, [["guest"; 4], ["guest (2)"; 4]].concat());
}
