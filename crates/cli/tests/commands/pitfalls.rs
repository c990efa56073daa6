//! Mistakes that other trace readers have made.

use crate::support::{Trace, events, run, tsdl};

/// One event, whose one field is a byte by way of an alias.
pub fn ctf2_with_field(name: &str) -> String {
    let event = format!(
        r#"{{"type": "event-record-class", "name": "aliased", "payload-field-class":
            {{"type": "structure", "member-classes": [{{"name": "{name}", "field-class": "byte"}}]}}}}"#
    );
    let fragments = [
        r#"{"type": "preamble", "version": 2}"#,
        r#"{"type": "field-class-alias", "name": "byte", "field-class":
            {"type": "fixed-length-signed-integer", "length": 8, "byte-order": "little-endian"}}"#,
        r#"{"type": "data-stream-class"}"#,
        &event,
    ];
    fragments
        .map(|fragment| format!("\x1e{fragment}\n"))
        .concat()
}

#[test]
fn a_ctf2_payload_may_refer_to_a_field_class_alias() {
    let trace = Trace::new(&ctf2_with_field("n"), &[7, 0xfe]);
    assert_eq!(
        trace.run("print", &[]).text(),
        "- aliased n=7\n- aliased n=-2\n"
    );
}

#[test]
fn offsets_agree_between_summary_event_list_and_library_on_every_open() {
    let trace = |offset_s, time| {
        Trace::new(
            &tsdl(offset_s, "event { name = e; };"),
            &events(&[(time, &[])]),
        )
    };
    let (kernel, application) = (trace(100, 900), trace(102, 5));
    let paths = [kernel.path(), application.path()];
    let ends = |flags: &[&str]| {
        let ask = |command| run(&[&[command, "--format=jsonl"], &paths[..], flags].concat()).rows();
        [&ask("info")[0]["end_ns"], &ask("print")[1]["time_ns"]].map(|time| time.as_i64().unwrap())
    };
    for _open in 0..2 {
        assert_eq!(ends(&[]), [102_000_000_005; 2]);
        assert_eq!(
            ends(&["--shift", &format!("{}=3us", paths[1])]),
            [102_000_003_005; 2]
        );

        let both = sillage::open_all(paths).unwrap();
        let mut cursor = both.cursor(&sillage::Filter::new()).unwrap();
        let times: Vec<_> = std::iter::from_fn(|| cursor.next_event()?.time_ns()).collect();
        assert_eq!(times, [100_000_000_900, 102_000_000_005]);
    }
}

/// Linux counts the heap and the threads' stacks against the limit on data.
#[cfg(target_os = "linux")]
#[test]
fn text_export_runs_under_a_cap_on_memory_that_is_far_below_the_traces_size() {
    use std::io::{self, Write};
    use std::process::{Command, Stdio};

    const CAP: u64 = 32 << 20;
    const EVENT_BYTES: usize = 2048;
    const EVENTS: u64 = 8 * CAP / EVENT_BYTES as u64;

    // A long name makes as much text as there is data, and costs an unoptimised build little.
    let (name, length) = ("e".repeat(EVENT_BYTES), EVENT_BYTES - 8);
    let trace = Trace::new(
        &tsdl(
            0,
            &format!("event {{ name = {name}; fields := struct {{ letter text[{length}]; }}; }};"),
        ),
        &[],
    );
    let mut stream = io::BufWriter::new(std::fs::File::create(trace.file("stream")).unwrap());
    let mut event = [0; EVENT_BYTES];
    event[8] = b'x';
    for time in 1..=EVENTS {
        event[..8].copy_from_slice(&time.to_le_bytes());
        stream.write_all(&event).unwrap();
    }
    stream.flush().unwrap();

    let script = format!(
        "ulimit -d {} && exec \"$0\" print \"$1\" --jobs 2",
        CAP >> 10
    );
    let mut command = Command::new("sh");
    command.args(["-c", &script, crate::support::PROGRAM, trace.path()]);
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    let written = io::copy(child.stdout.as_mut().unwrap(), &mut io::sink()).unwrap();
    assert!(child.wait().unwrap().success());
    assert_eq!(
        written,
        EVENTS * format!("00:00:00.000000001 {name} text=x\n").len() as u64
    );
}

#[test]
fn a_string_of_length_zero_does_not_show_the_text_before_it() {
    let metadata = tsdl(
        0,
        "event { name = e; fields := struct { u8 length; letter text[length]; }; };",
    );
    let trace = Trace::new(&metadata, &events(&[(1, b"\x03abc"), (2, b"\0")]));
    let rows = trace.run("print", &["--format=jsonl"]).rows();
    assert_eq!(
        [&rows[0]["fields"]["text"], &rows[1]["fields"]["text"]],
        ["abc", ""]
    );
    assert!(trace.run("print", &[]).text().ends_with(" text=\"\"\n"));
    assert!(
        trace
            .run("babeltrace2", &[])
            .text()
            .ends_with(" text = \"\" }\n")
    );
}

#[test]
fn prev_state_gets_the_words_of_its_kernel_and_tracer() {
    for (kernel, lttng_minor, state, words) in [
        ("6.1.0", 13, 0, "runnable"),
        ("6.1.0", 13, 1, "sleeping"),
        ("6.1.0", 13, 64, "parked"),
        ("6.1.0", 13, 256, "preempted"),
        ("4.4.0", 8, 64, "dead"),
        ("4.4.0", 8, 130, "uninterruptible, killable"),
        ("3.10.0", 5, 1024, "preempted"),
        ("4.4.0", 8, 2048, "preempted"),
        ("4.15.0", 10, 4096, "preempted"),
    ] {
        let declarations = format!(
            r#"env {{ tracer_name = "lttng-modules"; tracer_major = 2; tracer_minor = {lttng_minor};
                kernel_release = "{kernel}"; }};
            event {{ name = sched_switch; fields := struct {{ u64 prev_tid; u64 prev_state; }}; }};"#
        );
        let fields = [7, state].map(u64::to_le_bytes);
        let trace = Trace::new(
            &tsdl(0, &declarations),
            &events(&[(1, fields.as_flattened())]),
        );
        let printed = trace.run("print", &["--format=jsonl"]).rows();
        assert_eq!(
            printed[0]["meanings"]["prev_state"], words,
            "{state} on {kernel}"
        );
        let query = format!("prev_state={state}");
        let explained = run(&["explain", &query, "--trace", trace.path(), "--format=json"]).json();
        assert_eq!(
            explained["fields"][0]["reading"], words,
            "{state} on {kernel}"
        );
    }
}
