//! Finding entries, publishing them, and adding one's own.

use std::collections::BTreeSet;
use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Trace, events, run, tsdl};

const OWN: &str = r#"title = "Motor <control>"
[[event]]
names = ["spin"]
summary = "The <b>motor</b> changes its speed."
[event.fields]
mode = { meaning = "What drives it.", decode = "enum", values = { 1 = "manual", 2 = "servo: by the loop" } }
faults = { meaning = "What is wrong.", flags = { 1 = "hot", 0x2 = "stalled" } }
ramp = { meaning = "How long the change takes.", unit = "nanoseconds", decode = "nanoseconds" }
"#;

fn motor() -> Trace {
    let fields =
        "fields := struct { u8 mode; u8 faults; enum : u8 { SOFT = 0, HARD = 200 } ramp; }";
    let declarations = format!("event {{ name = spin; {fields}; }};");
    Trace::new(&tsdl(0, &declarations), &events(&[(5, &[2, 3, 200])]))
}

fn entries(files: &[(&str, &str)]) -> (TempDir, String) {
    let folder = tempfile::tempdir().unwrap();
    (files.iter()).for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    let flag = format!("--entries={}", folder.path().display());
    (folder, flag)
}

fn found(words: &str) -> Vec<Value> {
    run(&["explain", "--search", words, "--format=jsonl"]).rows()
}

#[test]
fn a_search_looks_through_names_texts_fields_and_values() {
    for (words, name) in [
        ("sched_switch", "sched_switch"),
        ("sched:sched_wakeup", "sched_wakeup"),
        ("TCP retransmit skb", "tcp_retransmit_skb"),
        ("mprotect", "mprotect"),
    ] {
        assert_eq!(found(words)[0]["name"], name, "{words}");
    }
    let by_value = found("MAP_HUGETLB");
    assert!(
        by_value
            .iter()
            .any(|it| it["name"] == "mmap" && it["field"] == "flags")
    );
    run(&["explain", "--search", "zebra", "crossing"]).says(0, "no entry has all of these words");
}

#[test]
fn the_list_has_whole_entries_by_subsystem_or_by_name() {
    let block = run(&["explain", "--list", "block layer", "--format=json"]).json();
    let issue = block["rows"]
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["name"] == "block_rq_issue")
        .unwrap();
    assert!(issue["source"].as_str().unwrap().contains("block.h"));
    let length = issue["fields"]
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["name"] == "nr_sector");
    assert_eq!(length.unwrap()["unit"], "512-byte sectors");
    assert_eq!(
        run(&["explain", "--list", "sched_wak*", "--format=csv"])
            .text()
            .lines()
            .count(),
        5
    );
    run(&["explain", "--list", "zebra"]).says(2, "--search");
}

#[test]
fn every_link_of_the_site_leads_somewhere_and_text_stays_text() {
    let (folder, flag) = entries(&[("motor.toml", OWN)]);
    let site = folder.path().join("site");
    let arguments = ["explain", "--site", site.to_str().unwrap(), &flag];
    run(&arguments).says(0, "index.html");
    let (mut places, mut links, mut all) = (BTreeSet::new(), BTreeSet::new(), String::new());
    for file in fs::read_dir(&site).unwrap().map(Result::unwrap) {
        let (name, text) = (
            file.file_name().into_string().unwrap(),
            fs::read_to_string(file.path()).unwrap(),
        );
        let values = |key| {
            text.split(key)
                .skip(1)
                .filter_map(|it| it.split('"').next())
        };
        places.extend(values(" id=\"").map(|id| format!("{name}#{id}")));
        links.extend(values(" href=\"").map(|it| {
            if it.starts_with('#') {
                format!("{name}{it}")
            } else {
                it.into()
            }
        }));
        places.insert(name);
        all += &text;
    }
    assert!(
        links.len() > 10_000
            && places
                .iter()
                .any(|it| it.ends_with("#sched_switch.prev_state"))
    );
    assert_eq!(links.difference(&places).next(), None);
    assert!(
        all.contains("motor&#60;/b&#62;")
            && !all.contains("<b>motor")
            && !all.contains("<control>")
    );
    run(&arguments).says(2, "exists already");
}

#[test]
fn an_event_with_no_entry_shows_its_declaration() {
    let trace = motor();
    let answer = run(&["explain", "spin", "--trace", trace.path(), "--format=json"]).json();
    assert_eq!(
        [&answer["undocumented"], &answer["fields"][2]["meaning"]],
        [&json!(true), &Value::Null]
    );
    assert_eq!(
        answer["fields"][2]["declared"],
        "unsigned integer of 8 bits (SOFT = 0, HARD = 200)"
    );

    let folder = tempfile::tempdir().unwrap();
    fs::create_dir_all(folder.path().join("motor/spin")).unwrap();
    let format = "name: spin\nID: 7\nformat:\n\tfield:u16 rpm;\toffset:8;\tsize:2;\tsigned:0;\n\nprint fmt: \"rpm=%u\", REC->rpm\n";
    fs::write(folder.path().join("motor/spin/format"), format).unwrap();
    let text = run(&[
        "explain",
        "motor:spin",
        "--tracefs",
        folder.path().to_str().unwrap(),
    ])
    .text();
    assert!(
        ["Undocumented", "u16, 2 bytes", "rpm=%u"]
            .iter()
            .all(|it| text.contains(it)),
        "{text}"
    );
}

#[test]
fn own_entries_serve_every_command_however_they_are_saved() {
    let trace = motor();
    for (name, text) in [
        ("a.toml", OWN.into()),
        (
            "A.TOML",
            format!("\u{feff}# ours\n\n{OWN}").replace('\n', "\r\n"),
        ),
    ] {
        let (_folder, flag) = entries(&[(name, &text)]);
        let line = trace
            .run("print", &[&flag, "--where=faults == stalled"])
            .text();
        assert!(
            line.ends_with("mode=2 (servo) faults=3 (hot|stalled) ramp=200 (HARD)\n"),
            "{line}"
        );
        let answer = run(&["explain", "spin.ramp=2500", &flag, "--format=json"]).json();
        assert_eq!(answer["fields"][0]["reading"], "2.5 us");
        assert!(
            run(&["explain", "--coverage", trace.path(), &flag])
                .text()
                .starts_with("1 of 1 events")
        );
        assert!(
            run(&["explain", "--search", "motor", &flag])
                .text()
                .starts_with("spin")
        );
    }
}

#[test]
fn a_mistake_has_its_line_and_the_other_entries_load() {
    for (wrong, line, cause) in [
        ("[[event]]\nnames = [\"x\"]\nsumary = \"X.\"", 3, "sumary"),
        (
            "[[event]]\nnames = [\"x\"]\nsummary = \"X.\"\nfields.a = { meaning = \"A.\", decode = \"byts\" }",
            4,
            "did you mean bytes",
        ),
        (
            "[[event]]\nnames = [\"x\"]\nsummary = \"X.\"\n\nfields.a = { meaning = \"A.\", values = { one = \"b\" } }",
            5,
            "not an integer",
        ),
        (
            "[[event]]\nnames = [\"spin\"]\nsummary = \"X.\"",
            2,
            "defined twice",
        ),
        ("\n[[events]]\nnames = [\"x\"]", 2, "expected title"),
    ] {
        let rest = "\n[[event]]\nnames = [\"halt\"]\nsummary = \"It stops.\"";
        let (_folder, flag) = entries(&[
            ("a.toml", OWN),
            ("b.toml", &format!("{wrong}{rest}")),
            ("c.toml", "\n[[event"),
        ]);
        let ran = run(&["explain", "halt", &flag]);
        [&format!("b.toml:{line}:"), cause, "c.toml:2:"]
            .iter()
            .for_each(|it| ran.says(0, it));
        assert!(ran.stdout.contains("It stops."));
    }
}

#[test]
fn a_line_from_perf_or_ftrace_is_read() {
    for line in [
        "  sshd-812   [002] d.s1.  91.520113: inet_sock_set_state: family=AF_INET protocol=IPPROTO_TCP sport=22 dport=50000 oldstate=TCP_SYN_RECV newstate=TCP_ESTABLISHED",
        "sshd   812 [002]    91.520113: sock:inet_sock_set_state: family=AF_INET protocol=IPPROTO_TCP sport=22 dport=50000 oldstate=TCP_SYN_RECV newstate=TCP_ESTABLISHED",
    ] {
        let answer = run(&["explain", line, "--format=json"]).json();
        assert!(
            answer["name"]
                .as_str()
                .unwrap()
                .ends_with("inet_sock_set_state")
        );
        let fields = answer["fields"].as_array().unwrap();
        assert!(
            fields.len() == 6 && fields.iter().all(|it| it["meaning"].is_string()),
            "{answer}"
        );
    }
}

#[test]
fn a_user_s_event_is_no_packet_of_an_instruction_trace() {
    let (_folder, flag) = entries(&[("motor.toml", OWN)]);
    let answer = run(&["explain", "spin", &flag]).text();
    assert!(answer.contains("changes its speed"));
    assert!(!answer.contains("Instruction traces"));
}
