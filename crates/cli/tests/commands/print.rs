use serde_json::json;

use crate::support::{Ran, Trace, events, run, sample, truth, tsdl};

fn print(flags: &[&str]) -> Ran {
    run(&[&["print", sample()], flags].concat())
}

#[test]
fn a_line_has_each_value_with_its_meaning() {
    let flags = ["--thread", "wl-errors", "--where", "ret == ENOENT"];
    let text = print(&flags).text();
    assert_eq!(text.lines().count(), 37);
    let expected =
        " cpu2 wl-errors/244 syscall_exit_openat ret=-2 (ENOENT: no such file or directory)";
    assert!(text.lines().all(|line| line.contains(expected)), "{text}");
    assert!(
        !print(&[&flags[..], &["--raw"]].concat())
            .text()
            .contains("ENOENT")
    );
}

#[test]
fn raw_times_are_those_that_the_program_read_from_its_clock() {
    let [begin, end] = ["begin", "end"].map(|key| truth("futex_wait", key).to_string());
    let flags = [
        "--clock=raw",
        "--begin",
        &begin,
        "--end",
        &end,
        "-e",
        "*_futex",
        "--cpu=2",
        "--format=jsonl",
    ];
    let rows = print(&flags).rows();
    let names: Vec<_> = rows.iter().map(|row| &row["name"]).collect();
    assert_eq!(names, ["syscall_entry_futex", "syscall_exit_futex"]);
    assert_eq!(rows[0]["tid"], truth("thread name=wl-waiter", "tid"));
    assert_eq!(rows[0]["context"]["pid"], truth("process", "pid"));
    assert_eq!(rows[0]["meanings"]["op"], "FUTEX_WAIT|FUTEX_PRIVATE_FLAG");
}

#[test]
fn neither_threads_nor_seeking_change_a_line() {
    let whole = print(&["-j1", "--event=sched_*"]).text();
    assert!(whole == print(&["-j5", "--event=sched_*"]).text());
    let lines: Vec<_> = whole.lines().collect();
    for start in [1, lines.len() / 3, lines.len() - 200] {
        let (time, _) = lines[start].split_once(' ').unwrap();
        let part = print(&["--event=sched_*", "--begin", time, "--limit=200"]).text();
        assert_eq!(part.lines().collect::<Vec<_>>(), lines[start..start + 200]);
    }
}

#[test]
fn ranges_are_half_open_however_they_are_typed() {
    let trace = Trace::ticks();
    for [begin, end] in [
        ["+1s", "+2s"],
        ["01:00:02", "1:00:03"],
        ["3602000000000", "3603.0"],
    ] {
        let text = trace.run("print", &["--begin", begin, "--end", end]).text();
        assert_eq!(text, "01:00:02.000000000 tick n=2\n", "{begin}");
    }
    let text = trace
        .run("print", &["--tz", "-01:30", "--begin", "23:30:02", "-n1"])
        .text();
    assert_eq!(text, "23:30:02.000000000 tick n=2\n");
    print(&["--begin=1.5s", "-n1"]).says(0, "is written as in +1.5s");
}

#[test]
fn the_formats_hold_the_same_exact_values() {
    let trace = Trace::ticks();
    let rows = trace.run("print", &["--format=jsonl"]).rows();
    let last = json!({
        "time_ns": 3_603_000_000_000u64, "name": "tick", "cpu": null, "tid": null, "thread": null,
        "fields": { "n": u64::MAX }, "context": {}, "meanings": {},
    });
    assert_eq!(rows[2], last);
    assert_eq!(
        trace.run("print", &["--format=json"]).json()["rows"],
        json!(rows)
    );
    assert_eq!(
        trace
            .run("print", &["--format=json", "-w", "n == 0"])
            .json()["rows"],
        json!([])
    );
    let quoted = trace
        .run("print", &["--format=jsonl", "--big-ints=string"])
        .rows();
    assert_eq!(quoted[2]["fields"]["n"], u64::MAX.to_string());
    assert_eq!(quoted[2]["time_ns"], "3603000000000");
    assert_eq!(
        trace.run("print", &["--format=csv", "-n1"]).text(),
        "time_ns,name,cpu,tid,thread,fields,context,meanings\n3601000000000,tick,,,,\"{\"\"n\"\":1}\",{},{}\n"
    );
}

#[test]
fn an_empty_result_says_why() {
    let trace = Trace::ticks();
    for (flag, why) in [
        (
            "--event=tock",
            "no event in this trace is named tock; did you mean tick?",
        ),
        (
            "--begin=+1h",
            "the trace runs from 1970-01-01 01:00:01.000000000 UTC to",
        ),
        ("--cpu=1", "this trace has no CPU numbers"),
        ("--thread=1", "this trace has no thread switches"),
        (
            "--where=n == 7",
            "no event matches --where, out of 3 events",
        ),
        ("--limit=0", "--limit is 0"),
    ] {
        let ran = trace.run("print", &[flag]);
        ran.says(0, why);
        assert_eq!(ran.stdout, "");
    }
    print(&["--event=openat"]).says(0, "did you mean '*_openat'?");
}

#[test]
fn what_comes_before_damage_is_printed() {
    let ran = Trace::cut_ticks().run("print", &["--format=json"]);
    ran.says(1, "offset 32");
    let all: serde_json::Value = serde_json::from_str(&ran.stdout).unwrap();
    assert_eq!(all["rows"].as_array().unwrap().len(), 2);
    assert_eq!(all["gaps"][0]["code"], "damage");
}

#[test]
fn a_shift_may_name_a_folder_anywhere_in_a_traces_path() {
    let (ticks, session) = (Trace::ticks(), Trace::ticks());
    for name in ["metadata", "stream"] {
        session.write(
            &format!("ust/uid/0/{name}"),
            &std::fs::read(ticks.file(name)).unwrap(),
        );
    }
    let paths = ["print", ticks.path(), &session.file("ust"), "-n1"];
    let shifted = |shift| run(&[&paths[..], &["--shift", shift]].concat());
    assert_eq!(shifted("ust=-3us").text(), "01:00:00.999997000 tick n=1\n");
    shifted("nonesuch=1s").says(2, "it is none of the traces");
}

#[test]
fn a_batch_with_a_great_deal_of_text_comes_out_whole_with_its_gap_in_place() {
    let name = "e".repeat(40_000);
    let metadata = tsdl(
        0,
        &format!("event {{ name = {name}; fields := struct {{ u8 n; }}; }};"),
    );
    let numbers: Vec<_> = (0..200).map(|n| [n]).collect();
    let mut stream = events(
        &numbers
            .iter()
            .map(|n| (u64::from(n[0]), &n[..]))
            .collect::<Vec<_>>(),
    );
    stream.push(1);
    let ran = Trace::new(&metadata, &stream).run("print", &["--format", "json"]);
    ran.says(1, "offset 1800");
    let whole: serde_json::Value = serde_json::from_str(&ran.stdout).unwrap();
    let printed = whole["rows"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| row["fields"]["n"].as_u64().unwrap());
    assert!(printed.eq(0..200));
    assert_eq!(whole["gaps"].as_array().unwrap().len(), 1);
}
