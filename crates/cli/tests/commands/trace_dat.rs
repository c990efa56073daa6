//! Recordings of trace-cmd 3.1.6, with only the formats and symbols that they need.

use serde_json::{Value, json};

use crate::support::{Trace, run, run_with_input};

fn fixture(name: &str) -> String {
    format!("{}/tests/data/{name}.dat", env!("CARGO_MANIFEST_DIR"))
}

fn rows(path: &str, flags: &[&str]) -> Vec<Value> {
    run(&[&["print", "--format", "jsonl", path], flags].concat()).rows()
}

#[test]
fn a_trace_dat_opens_and_tells_of_its_machine() {
    let info = run(&["info", "--format", "json", &fixture("events")]).json();
    assert_eq!(info["events"], 209);
    assert_eq!(info["event_counts"]["kprobes:myopen"], 1);
    let text = run(&["info", &fixture("events")]).text();
    assert!(text.contains("trace.dat") && text.contains("6.1.0-47-amd64"));
}

#[test]
fn an_event_that_has_only_a_format_was_not_recorded() {
    let text = run(&["info", &fixture("events")]).text();
    assert!(
        text.contains("to record that: trace-cmd record -e 'irq:irq_handler_*'"),
        "{text}"
    );
}

#[test]
fn a_marker_is_listed_and_can_be_searched_for() {
    let found = rows(&fixture("events"), &["--where", "buf == \"brief begins\""]);
    assert_eq!(found.len(), 1);
    assert_eq!(found[0]["name"], "ftrace:print");
    assert_eq!(found[0]["meanings"]["ip"], "tracing_mark_write");
}

#[test]
fn an_event_with_nothing_to_print_is_listed() {
    let folder = Trace::ticks();
    let mut file = std::fs::read(fixture("stacks-v6")).unwrap();
    let marker = file
        .windows(12)
        .position(|bytes| bytes == b"brief begins")
        .unwrap();
    file[marker] = 0;
    folder.write("empty.dat", &file);
    let marks = rows(&folder.file("empty.dat"), &["--event", "print"]);
    assert_eq!(marks[0]["fields"]["buf"], "");
    assert!(
        run(&["print", &folder.file("empty.dat")])
            .text()
            .contains("buf=\"\"")
    );
}

#[test]
fn trace_printk_gives_the_message_that_the_kernel_prints() {
    let events = rows(&fixture("events"), &["--event", "bp*"]);
    let messages: Vec<_> = events
        .iter()
        .map(|event| &event["fields"]["message"])
        .collect();
    let expected = [
        "a constant message",
        "int -42, hex 0xbeef, long 1099511627776, text two words, char z",
        // The kernel adds the function's size, which trace-cmd does not.
        "symbol schedule+0x5, function schedule, mac 02:00:00:ab:cd:ef, address 10.0.2.15",
        "width [    7] [left    ] [   9] [tru]",
        "first line 1\nsecond line",
        "from trace_puts",
    ];
    assert_eq!(messages, expected);
}

#[test]
fn an_instance_is_named_in_its_events() {
    let second = rows(&fixture("events"), &["--where", "instance == second"]);
    assert_eq!(second.len(), 86);
    assert!(
        second
            .iter()
            .all(|event| event["name"] == "sched:sched_switch")
    );
}

#[test]
fn functions_probes_and_stacks_have_symbols() {
    let first = |name, event| rows(&fixture(name), &["--event", event]).remove(0);
    assert_eq!(
        first("function-graph", "funcgraph_entry")["meanings"]["func"],
        "handle_mm_fault"
    );
    assert_eq!(
        first("events", "myopen")["meanings"]["__probe_ip"],
        "do_sys_openat2+0x0"
    );
    let stack = first("stacks", "kernel_stack");
    assert!(
        stack["meanings"]["caller"]
            .as_str()
            .unwrap()
            .contains("__schedule < schedule_idle < do_idle")
    );
}

#[test]
fn a_given_kallsyms_wins_over_the_files() {
    let folder = Trace::ticks();
    folder.write(
        "symbols",
        b"ffffffffa8ad0570 T renamed\r\nffffffffa8ad0600 T next\r\n",
    );
    let flags = ["--limit", "1", "--kallsyms", &folder.file("symbols")];
    assert_eq!(
        rows(&fixture("function-graph"), &flags)[0]["meanings"],
        json!({"func": "renamed"})
    );
}

/// A folder with `damaged.dat`, and the offset of the section.
fn with_damaged_kallsyms(name: &str) -> (Trace, usize) {
    let (folder, mut file) = (Trace::ticks(), std::fs::read(fixture(name)).unwrap());
    // The section's kind and flags. Its zstd frame follows its header and two sizes.
    let section = file.windows(4).position(|it| it == [19, 0, 1, 0]).unwrap();
    file[section + 24] ^= 0xff;
    folder.write("damaged.dat", &file);
    (folder, section)
}

#[test]
fn a_damaged_kallsyms_fails_the_commands_that_need_a_name() {
    let cause = "cannot read the kernel's symbols: a compressed section is damaged";
    let folders = ["stacks", "function-graph"].map(|name| with_damaged_kallsyms(name).0);
    let [stacks, graph] = folders.each_ref().map(|it| it.file("damaged.dat"));
    run(&["report", "profile", &stacks]).says(1, cause);
    run(&["report", "spans", &graph]).says(1, cause);
    run(&["diff", &fixture("function-graph"), &graph]).says(1, cause);
    let printed = run(&["print", &graph]);
    printed.says(1, cause);
    let raw = run(&["print", &graph, "--raw"]).text();
    assert_eq!(printed.stdout.lines().count(), raw.lines().count());
}

#[test]
fn check_reports_a_damaged_kallsyms_that_no_event_needs() {
    let (folder, section) = with_damaged_kallsyms("overrun");
    run(&["check", &fixture("overrun")]).text();
    let cause = "a compressed section is damaged; the kernel's symbols are missing";
    run(&["check", &folder.file("damaged.dat")]).says(1, &format!("offset {section}: {cause}"));
}

#[test]
fn overwritten_events_are_counted_and_no_failure() {
    let ran = run(&["print", &fixture("overrun")]);
    ran.says(
        0,
        "the tracer discarded 1,922 events (CPU 1, before 92.785683707)",
    );
}

#[test]
fn a_cut_file_gives_its_whole_events_and_exits_1() {
    let (folder, file) = (Trace::ticks(), std::fs::read(fixture("stacks-v6")).unwrap());
    folder.write("cut.dat", &file[..file.len() - 4000]);
    let ran = run(&["print", &folder.file("cut.dat")]);
    ran.says(
        1,
        &format!(
            "cut.dat: offset {}: the file is cut short",
            file.len() - 4000
        ),
    );
    let whole = rows(&fixture("stacks-v6"), &[]).len();
    assert!((whole / 2..whole).contains(&ran.stdout.lines().count()));

    folder.write("header.dat", &file[..2000]);
    run(&["print", &folder.file("header.dat")])
        .says(2, "ends within the event formats; no event can be found");
}

#[test]
fn both_versions_threads_and_standard_input_give_the_same() {
    let expected = run(&["print", &fixture("stacks")]).text();
    assert_eq!(
        run(&["print", "-j", "1", &fixture("stacks-v6")]).text(),
        expected
    );
    let file = std::fs::read(fixture("stacks")).unwrap();
    assert_eq!(run_with_input(&["print", "-"], &file).text(), expected);
}
