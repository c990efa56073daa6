//! What the other commands say of an instruction trace: `explain`, `info`, `print` and `check`.

use std::collections::BTreeSet;
use std::fs;
use std::ops::ControlFlow;

use serde_json::{Value, json};
use sillage_catalog::explain::{Answer, answer};
use sillage_flow::{Cause, Fault, Gap, Transaction, What};
use sillage_intel_pt::packet::PSB;
use sillage_intel_pt::words;
use sillage_render::flow::Detail;
use tempfile::NamedTempFile;

use crate::support::{FLOW_SAMPLE, run};

/// 64-bit mode, and the end of a sync point's packets.
const HEADER: [u8; 4] = [0x99, 1, 2, 0x23];

pub fn bare(packets: &[u8]) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, [&PSB[..], &HEADER, packets].concat()).unwrap();
    file
}

pub fn ask(query: &str) -> Answer {
    let found = answer(query, None).unwrap_or_else(|error| panic!("{query}: {error}"));
    assert!(found.is_of_flow, "{query}");
    found
}

/// A name that Linux has too needs the prefix, which would turn some others into a step's keys.
pub fn ask_packet(name: &str) -> Answer {
    let found = answer(name, None).ok().filter(|it| it.is_of_flow);
    found.unwrap_or_else(|| ask(&format!("flow.{name}")))
}

pub fn explained(query: &str) -> Value {
    run(&["explain", query, "--format", "json"]).json()
}

#[test]
fn every_packet_and_each_of_its_fields_has_an_entry() {
    // Every first byte, alone and inside a block; and every second byte of the two families.
    let prefixes: [&[u8]; 4] = [&[], &[2, 0x63, 1], &[2], &[0x99]];
    let starts = prefixes
        .iter()
        .flat_map(|&prefix| (0..=255).map(move |byte| [prefix, &[byte, 0x88], &[0; 16]].concat()));
    let file = bare(&Vec::from_iter(starts.flatten()));
    let opened = sillage_open::flow(file.path().into(), &Default::default()).unwrap();
    let (mut names, mut fields) = (BTreeSet::new(), BTreeSet::new());
    let listed = (opened.flow.decoder).packets(&opened.flow, 0, &mut |row| {
        names.insert(row.name);
        fields.extend(
            row.fields
                .iter()
                .map(|&(field, _)| (row.name, field.to_owned())),
        );
        ControlFlow::Continue(())
    });
    listed.unwrap();
    assert_eq!(names.len(), 31, "{names:?}");
    let mut described = BTreeSet::new();
    for name in names {
        let entry = ask_packet(name);
        assert_eq!(entry.name, name);
        described.extend(entry.fields.into_iter().map(|field| (name, field.name)));
    }
    assert_eq!(described, fields);
    for (name, field) in fields {
        assert_eq!(ask(&format!("{name}.{field}=1")).fields[0].name, field);
    }
}

#[test]
fn every_key_and_every_kind_of_step_has_an_entry() {
    let columns = [Detail::Branches, Detail::Instructions].map(Detail::columns);
    let keys = BTreeSet::from_iter(columns.iter().flat_map(|it| it.split(',')));
    let step = ask("flow");
    assert_eq!(
        BTreeSet::from_iter(step.fields.iter().map(|it| &*it.name)),
        keys
    );

    let gap = |fault| What::Gap(Gap::new(fault, 0, ""));
    let marks = [
        What::Begin(Cause::Sync),
        What::End,
        What::Interrupt(None),
        What::Transaction(Transaction::Begin),
        What::Transaction(Transaction::Commit),
        What::Transaction(Transaction::Abort),
        gap(Fault::Unrecorded),
        gap(Fault::Overflow),
        What::Reached,
        What::Vmcs { address: 0 },
        What::Ptwrite {
            payload: 0,
            bytes: 4,
        },
        What::Mwait {
            hints: 0,
            extensions: 0,
        },
        What::PowerEntry { payload: 0 },
        What::ExecutionStop,
        What::PowerExit { payload: 0 },
        What::Frequency { ratio: 0 },
        What::InterruptFlag { is_enabled: true },
        What::Event {
            kind: 0,
            vector: 0,
            data: vec![],
        },
        What::Sample { items: vec![] },
        What::Signals { bits: 1 },
        What::Instrumentation {
            level: 0,
            payload: 0,
        },
    ];
    let listed = ask("flow.kind").fields.remove(0).meaning.unwrap();
    let listed = BTreeSet::from_iter(listed.split([' ', ',', '.']));
    for kind in marks
        .iter()
        .filter_map(What::kind)
        .chain(["instruction", "branch"])
    {
        let entry = ask(&format!("flow.{kind}"));
        assert!(listed.contains(kind), "{kind}");
        assert!(entry.name == kind || entry.fields[0].name == kind, "{kind}");
    }
}

#[test]
fn a_gap_is_explained_in_the_decoders_words() {
    for fault in Fault::ALL {
        let entry = explained(&format!("flow.{}", fault.name()));
        assert_eq!(entry["note"], fault.meaning());
    }
}

#[test]
fn the_types_in_packets_are_named_as_the_decoder_names_them() {
    type Namer = fn(u8) -> Option<&'static str>;
    let namers: [(_, Namer); 3] = [
        ("cfe.type", words::event),
        ("evd.type", words::event_datum),
        ("bbp.type", words::sample_block),
    ];
    for (field, name) in namers {
        let values = ask(field).fields.remove(0).values;
        let own = (0..=255).filter_map(|kind| Some((kind.to_string(), name(kind)?)));
        assert!(
            values.into_iter().map(|it| (it.value, it.name)).eq(own),
            "{field}"
        );
    }
}

#[test]
fn a_payload_is_put_in_words() {
    for (query, words) in [
        ("pwrx=0x122", "woken from C3 (deepest C3) by an interrupt"),
        (
            "pwrx.payload=0x405",
            "woken from C1 (deepest C6) by a store",
        ),
        ("pwre_payload=0x2100", "enters C3, sub-state 1"),
        ("mwait=0x100000020", "asks for C3; a masked interrupt"),
        ("cbr=30", "3000 MHz"),
        ("tip.pge.ip_bytes=3", "48 bits, sign-extended"),
    ] {
        let reading = &explained(query)["fields"][0]["reading"];
        assert!(
            reading.as_str().is_some_and(|it| it.starts_with(words)),
            "{query}: {reading}"
        );
    }
    assert_eq!(explained("cbr=300")["fields"][0]["reading"], Value::Null);
}

#[test]
fn perfs_names_lead_to_keys_that_exist() {
    for field in ask("intel_pt_state").fields {
        let meaning = field.meaning.unwrap();
        match meaning.split_once("key is `") {
            Some((_, rest)) => drop(ask(&format!("flow.{}", rest.split('`').next().unwrap()))),
            None => assert!(meaning.contains("Sillage"), "{}", field.name),
        }
    }
    for name in ["from_ip", "est_timestamp", "trace_nr", "tot_insn_cnt"] {
        assert_eq!(ask(name).name, "intel_pt_state");
    }
}

#[test]
fn the_tracers_keep_their_names() {
    let flags = answer("flags", None).unwrap();
    assert!(!flags.is_of_flow && flags.note.unwrap().contains("flow.flags"));
    assert_eq!(ask("flow.flags").fields.len(), 1);
    assert!(sillage_catalog::event("tnt").is_none());
    run(&["explain", "tnt", "--tracer", "zephyr"]).says(2, "no entry");
    run(&["explain", "tnt.bit"]).says(2, "did you mean tnt.bits");
    run(&["explain", "flow.segmnt"]).says(2, "did you mean flow.segment");
    assert!(
        run(&["explain", "TIP.PGE", "--trace", FLOW_SAMPLE])
            .text()
            .contains("tracing starts")
    );
}

#[test]
fn info_describes_the_instruction_trace() {
    let ran = run(&["info", FLOW_SAMPLE]);
    assert!(!ran.stderr.contains("hardware trace"), "{}", ran.stderr);
    let text = ran.text();
    for part in [
        "Intel PT, 2 buffers by CPU",
        "with times, with cycles",
        "sillage flow ",
        "sillage view ",
    ] {
        assert!(text.contains(part), "{part}: {text}");
    }
    assert!(!text.contains("no event"), "{text}");

    let file = bare(&[0x19, 1, 0, 0, 0, 0, 0, 0]);
    let path = file.path().to_str().unwrap();
    let text = run(&["info", path]).text();
    assert!(
        text.contains("bare stream") && text.matches("--elf PROGRAM").count() == 3,
        "{text}"
    );
    assert!(!text.contains("map") && !text.contains("Events"), "{text}");
    assert_eq!(
        run(&["info", path, "--format", "json"]).json()["traces"][0]["instruction_trace"],
        json!({ "format": "Intel PT", "buffers": 1, "bytes": 28, "has_times": false, "has_cycles": false })
    );
}

#[test]
fn what_prints_events_points_to_flow_in_one_note() {
    let file = bare(&[]);
    for trace in [FLOW_SAMPLE, file.path().to_str().unwrap()] {
        for command in ["print", "babeltrace2"] {
            let ran = run(&[command, trace]);
            ran.says(0, "`sillage flow");
            assert_eq!((&*ran.stdout, ran.stderr.lines().count()), ("", 1));
        }
    }
}

#[test]
fn check_decodes_every_instruction_trace() {
    let summary = run(&["flow", FLOW_SAMPLE, "--format", "json"]).json();
    let checked = run(&["check", FLOW_SAMPLE, "--format", "json"]).json();
    assert_eq!(checked["instructions"], summary["instructions"]);
    assert_eq!(
        (&checked["ok"], &checked["flow_errors"]),
        (&json!(true), &json!(1))
    );

    let damaged = bare(&[&[2, 0xff][..], &[0; 20]].concat());
    run(&["check", FLOW_SAMPLE, damaged.path().to_str().unwrap()])
        .says(1, "offset 20: these bytes are no packet");
}
