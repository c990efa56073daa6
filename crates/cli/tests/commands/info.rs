use crate::support::{ARCHIVE, FLOW_SAMPLE, Trace, run, run_with_input, sample};

#[test]
fn a_path_alone_gives_an_aligned_summary_and_one_short_note() {
    let ran = run(&[sample()]);
    assert_eq!(
        ran.stderr,
        format!(
            "note: {}: passed over 9 files that are no part of a trace\n",
            sample()
        )
    );
    let text = ran.text();
    for line in [
        "  kernel       Linux 6.1.0-47-amd64\n",
        "  architecture x86-64 ",
        "  prev_state   layout report ",
        "Events         150,116 of 310 kinds, on CPUs 0-3\n",
        "Can show       threads, who woke whom, system calls, ",
        "Next           sillage print ",
        "               sillage view ",
    ] {
        assert!(text.contains(line), "{line} in {text}");
    }
}

#[test]
fn an_archive_on_standard_input_reads_as_its_folder() {
    let piped = run_with_input(
        &["info", "-", "--format=json"],
        &std::fs::read(ARCHIVE).unwrap(),
    )
    .json();
    let unpacked = run(&["info", sample(), "--format=json"]).json();
    for key in [
        "events",
        "begin_ns",
        "end_ns",
        "lost_events",
        "lost_packets",
        "event_counts",
    ] {
        assert!(
            !piped[key].is_null() && piped[key] == unpacked[key],
            "{key}"
        );
    }
    assert_eq!(piped["events"], 150_116);
}

#[test]
fn a_platform_has_all_its_keys_and_null_for_what_is_unknown() {
    let known = |trace: &str| {
        let info = run(&["info", trace, "--format=json"]).json();
        let platform = info["traces"][0]["platform"].as_object().unwrap();
        assert_eq!(platform.len(), 9);
        let known = platform.iter().filter(|it| !it.1.is_null());
        Vec::from_iter(known.map(|it| it.0.as_str())).join(" ")
    };
    let rtems = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../../samples/rtems-fatal-dump.log"
    );
    assert_eq!(known(sample()), "tracer kernel arch state_layout");
    assert_eq!(known(FLOW_SAMPLE), "tracer arch");
    assert_eq!(
        known(rtems),
        "tracer arch record_version revision bsp tools counter_frequency"
    );
}

#[test]
fn the_next_command_has_the_flags_that_the_trace_needs() {
    let trace = Trace::ticks();
    let (stream, metadata) = (trace.file("stream"), trace.file("metadata"));
    let text = run(&["info", &stream, "--metadata", &metadata]).text();
    assert!(
        text.ends_with(&format!("sillage print {stream} --metadata {metadata}\n")),
        "{text}"
    );
}

#[test]
fn damage_is_counted_with_what_could_be_read() {
    let ran = Trace::cut_ticks().run("info", &["--format=csv"]);
    ran.says(1, "offset 32");
    assert_eq!(ran.stdout, "name,count\ntick,2\n");
}
