//! What the commands say when they have little to show: it must be true, and lead somewhere.

use std::path::Path;

use crate::instruction_traces::bare;
use crate::support::{ARCHIVE, FLOW_SAMPLE, Ran, Trace, events, run, sample, tsdl};

const RTEMS: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../../samples/rtems-fatal-dump.log"
);
const DISCARDED: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../../samples/lttng-discarded.tar.xz"
);
const STACKS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/stacks.dat");
const TRACE_DAT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/events.dat");

/// A bare stream of Intel PT beside a trace's other files. Returns its path.
fn add_packets(folder: &Trace) -> String {
    folder.write("pt/packets", &std::fs::read(bare(&[]).path()).unwrap());
    folder.file("pt/packets")
}

#[track_caller]
fn is_silent_on(ran: &Ran, words: &str) {
    assert!(!ran.stderr.contains(words), "{ran:#?}");
}

#[test]
fn quantities_and_gaps_have_the_same_words_everywhere() {
    let summary = run(&["flow", FLOW_SAMPLE]).text();
    for part in ["11.2 KiB", "(23.3 us)", "31,864 instructions, 1 gap\n"] {
        assert!(summary.contains(part), "{part} in {summary}");
    }
    assert!(run(&["info", FLOW_SAMPLE]).text().contains("11.2 KiB"));
    assert!(run(&["info", RTEMS]).text().contains(" 299 ms, from "));
    run(&["print", FLOW_SAMPLE]).says(0, "its 11.2 KiB of hardware trace");
}

#[test]
fn the_next_commands_read_the_trace_in_the_same_way() {
    let folder = Trace::ticks();
    folder.write("swo", b"\x01h\x30\x01i\x20");
    let flags = "--input-format itm --side-band --max-unpacked 1048576";
    let swo = folder.file("swo");
    let text = run(&[vec!["info", swo.as_str()], flags.split(' ').collect()].concat()).text();
    let (_, next) = text.split_once("\nNext").unwrap();
    assert_eq!(next.lines().count(), 2, "{text}");
    for line in next.lines() {
        assert!(line.ends_with(flags), "{line}");
        run(&Vec::from_iter(line.split_whitespace().skip(1))).text();
    }
}

#[test]
fn a_trace_of_another_format_is_named() {
    let trace = Trace::ticks();
    let ran = run(&["perf-script", "-i", trace.path()]);
    ran.says(255, "this is no perf.data: its format is CTF");
    ran.says(255, "`sillage print`");
    run(&["perf-script", "-i", TRACE_DAT]).says(255, "its format is trace.dat");
    add_packets(&trace);
    let ran = run(&["babeltrace2", &trace.file("pt")]);
    ran.says(1, "this is no CTF: its format is Intel PT");
    ran.says(1, "`sillage flow`");

    trace.write("text/trace", b"# tracer: nop\n");
    let text = trace.file("text/trace");
    for (path, format) in [
        (RTEMS, "RTEMS records"),
        (TRACE_DAT, "trace.dat"),
        (FLOW_SAMPLE, "perf.data"),
        (text.as_str(), "ftrace text"),
    ] {
        let ran = run(&["lint", path]);
        ran.says(2, &format!("the format of this trace is {format}"));
        ran.says(2, "`sillage check`");
    }
}

#[test]
fn explain_prefers_what_the_trace_has() {
    for name in ["init", "shutdown"] {
        let event = format!("event {{ name = {name}; fields := struct {{ u8 n; }}; }};");
        let trace = Trace::new(&tsdl(0, &event), &[]);
        let answer = run(&["explain", name, "--trace", trace.path(), "--format=json"]).json();
        assert_eq!(answer["name"], name);
        assert_eq!(answer["undocumented"], true);
    }
    let folder = Trace::ticks();
    let text = run(&["explain", "tip.pge", "--trace", &add_packets(&folder)]).text();
    assert!(text.contains("Packet generation enabled"), "{text}");
}

#[test]
fn an_empty_report_has_a_reason_besides_the_losses() {
    let folder = Trace::ticks();
    // An exception is entered, packets are lost, and a port is written to.
    folder.write("swo", b"\x0e\x0f\x10\x30\x70\x01h\x30");
    let ran = run(&["report", "irqs", &folder.file("swo"), "--input-format=itm"]);
    ran.says(0, "events are missing");
    ran.says(0, "no case both begins and ends");

    let marker = "# tracer: nop\n  sh-7  [000] .....  1.000000: tracing_mark_write: hello\n";
    folder.write("trace", marker.as_bytes());
    run(&["report", "spans", &folder.file("trace")]).says(0, "--pair BEGIN,END");

    let ran = run(&["report", "profile", FLOW_SAMPLE]);
    ran.says(0, "`sillage flow TRACE --show tree`");
    ran.says(0, "`sillage flow TRACE -o flame.svg`");
}

#[test]
fn advice_is_for_the_system_that_was_traced() {
    let custom = Trace::ticks();
    let folder = Trace::ticks();
    let packets = add_packets(&folder);
    for trace in [custom.path(), packets.as_str(), RTEMS] {
        for (kind, foreign) in [
            ("locks", "lttng"),
            ("profile", "perf record"),
            ("syscalls", "Zephyr"),
            ("io", "Zephyr"),
        ] {
            let ran = run(&["report", kind, trace]);
            ran.says(0, "note: ");
            is_silent_on(&ran, foreign);
        }
    }
    let setting = "CONFIGURE_RECORD_PER_PROCESSOR_ITEMS";
    assert!(run(&["info", RTEMS]).text().contains(setting));
    run(&["report", "irqs", RTEMS]).says(0, setting);
}

#[test]
fn convert_says_what_it_leaves_out() {
    let folder = Trace::ticks();
    let (packets, out) = (add_packets(&folder), folder.file("out"));
    for trace in [FLOW_SAMPLE, packets.as_str()] {
        run(&["convert", trace, "--to", "ctf", "-o", &out]).says(2, "--to perfetto");
        assert!(!Path::new(&out).exists());
    }
    let ran = run(&["convert", DISCARDED, "--to", "perfetto", "-o", &out]);
    ran.says(0, "the tracer lost 32,150 events");
    ran.says(0, " Perfetto events to ");
}

#[test]
fn damage_under_hand_written_metadata_points_to_lint() {
    let trace = Trace::cut_ticks();
    let hint = format!("sillage lint {}\n", trace.path());
    let event =
        r#"env { tracer_name = "barectf"; }; event { name = e; fields := struct { u64 n; }; };"#;
    let generated = Trace::new(&tsdl(0, event), &events(&[(1, &[0; 8]), (2, &[0; 3])]));
    let starter = event.replace(r#""barectf";"#, r#""lttng-modules"; rtos = "custom";"#);
    let starter = Trace::new(&tsdl(0, &starter), &events(&[(1, &[0; 8]), (2, &[0; 3])]));
    for command in ["print", "check"] {
        starter.run(command, &[]).says(1, "sillage lint");
        let ran = trace.run(command, &[]);
        assert!(ran.status == 1 && ran.stderr.ends_with(&hint), "{ran:#?}");
        is_silent_on(&Trace::ticks().run(command, &[]), "sillage lint");
        let ran = generated.run(command, &[]);
        ran.says(1, "offset 16");
        is_silent_on(&ran, "sillage lint");
    }
}

#[test]
fn svg_is_not_written_under_the_name_of_another_picture() {
    let folder = Trace::ticks();
    for name in ["x.png", "x.JPG", "x.jpeg", "x.pdf"] {
        let out = folder.file(name);
        for command in [
            &["plot", RTEMS][..],
            &["flow", FLOW_SAMPLE],
            &["flow", FLOW_SAMPLE, "--to", "svg"],
            &["report", "profile", ARCHIVE, "--to", "svg"],
        ] {
            run(&[command, &["-o", &out]].concat()).says(2, "only as SVG");
        }
        assert!(!Path::new(&out).exists());
    }
}

#[test]
fn a_filter_for_a_mistyped_thread_gives_the_name_and_no_table() {
    for (ran, name) in [
        (run(&["flow", FLOW_SAMPLE, "-t", "sortr"]), "sorter"),
        (
            run(&["report", "threads", sample(), "-t", "wl-waitr"]),
            "wl-waiter",
        ),
    ] {
        ran.says(0, &format!("did you mean {name}"));
        ran.says(0, "passes the filters");
        assert_eq!(ran.stdout, "");
    }
}

#[test]
fn the_binaries_beside_a_trace_are_no_strays() {
    is_silent_on(&run(&["info", FLOW_SAMPLE]), "passed over");
}

#[test]
fn bare_packets_are_not_told_to_get_a_map() {
    let folder = Trace::ticks();
    let ran = run(&["plot", &add_packets(&folder), "-o-"]);
    ran.says(2, "to record that: perf record -e intel_pt//u");
}

#[test]
fn an_unknown_name_has_the_same_words_everywhere() {
    for command in [
        &["print", STACKS][..],
        &["report", "threads", STACKS],
        &["report", "latency", STACKS],
        &["report", "profile", STACKS],
        &["flow", FLOW_SAMPLE],
    ] {
        let ran = run(&[command, &["--thread=nobody"]].concat());
        ran.says(0, "no thread in this trace ended with the name nobody");
    }
}

#[test]
fn a_filter_outside_the_trace_has_the_same_cause_everywhere() {
    for (flag, cause) in [
        (
            "--cpu=99",
            "nothing is from that CPU: this trace has CPUs 0-2\n",
        ),
        (
            "--begin=+999s",
            "nothing is in that range: the trace runs from 62.066360322 to 62.098292819\n",
        ),
        (
            "--thread=999999",
            "no thread in this trace has the id 999999\n",
        ),
    ] {
        run(&["print", STACKS, flag]).says(0, cause);
        run(&["diff", STACKS, STACKS, flag]).says(0, cause);
        run(&["plot", STACKS, "-o-", flag]).says(2, cause);
        for kind in "threads latency syscalls irqs io locks spans profile".split(' ') {
            run(&["report", kind, STACKS, flag]).says(0, cause);
        }
    }
    let ran = run(&["report", "syscalls", Trace::ticks().path(), "--thread=1"]);
    ran.says(0, "this trace has no thread switches, and no tid");
}

#[test]
fn a_filter_within_the_trace_is_not_blamed() {
    let ran = run(&[
        "report",
        "irqs",
        sample(),
        "--cpu=0",
        "--begin=+1s",
        "--name=nothing",
    ]);
    ran.says(0, "no case passes the filters");
    let ran = run(&["print", sample(), "--thread=236", "--cpu=3", "--end=+1ns"]);
    ran.says(0, "no event matches --thread and --cpu and the time range");
}

#[test]
fn a_file_in_the_place_of_a_folder_is_named() {
    let folder = Trace::ticks();
    folder.write("file", b"");
    let paths = ["file", "file/", "file/below"].map(|name| folder.file(name));
    let [file, with_slash, below] = paths.each_ref().map(String::as_str);
    for command in [
        &["manual", "-o", file][..],
        &["manual", "-o", with_slash],
        &["manual", "-o", below],
        &["init", file],
        &["plot", RTEMS, "-o", below],
        &["convert", RTEMS, "--to=ctf", "-o", below],
    ] {
        run(command).says(2, "/file is a file, and a folder is needed there");
    }
}
