use crate::support::{Trace, run, run_with_input, sample};

#[test]
fn an_event_has_a_summary_and_fields() {
    let answer = run(&["explain", "sched:sched_switch", "--format=json"]).json();
    assert!(answer["summary"].as_str().unwrap().contains("thread"));
    let fields = answer["fields"].as_array().unwrap();
    assert!(fields.iter().all(|field| field["meaning"].is_string()));
    assert!(fields.iter().any(|field| field["name"] == "prev_state"));
}

#[test]
fn without_a_trace_it_says_what_it_assumed_and_what_others_mean() {
    let text = run(&["explain", "prev_state=256"]).text();
    for part in [
        "prev_state = 256 (preempted)",
        "Linux 3.0 to 4.13: ",
        "Assumed: Linux ",
    ] {
        assert!(text.contains(part), "{part} in {text}");
    }
    for arguments in [
        &["prev_state=256", "--trace"][..],
        &["prev_state", "=", "256"],
    ] {
        let text = run(&[&["explain"], arguments, &[sample()]].concat()).text();
        assert!(
            text.contains("(preempted)") && !text.contains("Assumed"),
            "{text}"
        );
    }
    assert!(run(&["explain", "ret", "-2"]).text().contains("ENOENT"));
}

#[test]
fn a_line_from_print_is_explained_in_full() {
    let line = run(&[
        "print",
        sample(),
        "-e",
        "sched_switch",
        "-n1",
        "--color=always",
    ])
    .text();
    let answer = run_with_input(&["explain", "-", "--format=json"], line.as_bytes()).json();
    let fields = answer["fields"].as_array().unwrap();
    assert_eq!((&answer["name"], fields.len()), (&"sched_switch".into(), 8));
    assert!(
        fields.iter().all(|field| field["meaning"].is_string()),
        "{answer}"
    );
    assert_eq!(
        (&fields[7]["name"], &fields[7]["context"]),
        (&"pid".into(), &true.into())
    );
}

#[test]
fn an_unknown_name_gets_what_help_there_is() {
    run(&["explain", "sched_swich"]).says(2, "did you mean sched_switch");
    let ran = run(&["explain", "tick", "--trace", Trace::cut_ticks().path()]);
    assert_eq!(ran.stderr, "", "the streams are not read");
    assert!(ran.text().contains("unsigned integer of 64 bits"));
}

#[test]
fn every_event_in_the_sample_is_explained() {
    let coverage = |path: &str| run(&["explain", "--coverage", path, "--format=json"]).json();
    let occurring = coverage(sample());
    assert_eq!(
        [&occurring["events"], &occurring["events_explained"]],
        [310; 2]
    );
    assert_eq!(occurring["fields"], occurring["fields_explained"]);
    let declared = coverage(&format!("{}/kernel/metadata", sample()));
    assert!(declared["events"].as_u64().unwrap() > 310);
}

#[test]
fn coverage_counts_the_formats_of_a_tracefs_folder() {
    let folder = Trace::ticks();
    for (system, event, fields) in [
        ("sched", "sched_waking", "char comm[16];pid_t pid"),
        ("sched", "sched_wakeup", "pid_t pid;int nonesuch"),
        ("own", "nonesuch", "int n"),
    ] {
        let lines: String = (["int common_pid"].into_iter().chain(fields.split(';')))
            .map(|field| format!("\tfield:{field};\toffset:4;\tsize:4;\n"))
            .collect();
        folder.write(
            &format!("events/{system}/{event}/format"),
            format!("name: {event}\nID: 1\n{lines}").as_bytes(),
        );
    }
    folder.write("events/sched/enable", b"0\n");
    assert_eq!(
        run(&["explain", "--coverage", &folder.file("events")]).text(),
        "1 of 3 events and 3 of 5 fields are explained.\n  no entry: own:nonesuch\n  no entry: sched:sched_wakeup.nonesuch\n"
    );
}
