//! CoreSight's instruction trace, on the bundled sample.

use std::collections::BTreeSet;
use std::fs;
use std::ops::ControlFlow;

use sillage_coresight::Table;

use crate::instruction_traces::{ask, ask_packet, explained};
use crate::support::run;

const SAMPLE: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../../samples/coresight-synthesized.tar.xz"
);

#[test]
fn the_samples_calls_cross_cpus_and_files() {
    let summary = run(&["flow", SAMPLE, "--format=json"]).json();
    assert_eq!([&summary["instructions"], &summary["errors"]], [94_513, 0]);
    let folded = run(&["flow", SAMPLE, "--to=folded"]).text();
    for line in [
        "main;interpret 85753\n",
        "main;next_random 600\n",
        "partition;ascending 279\n",
    ] {
        assert!(folded.contains(line), "{line}{folded}");
    }
    let first = run(&[
        "flow",
        SAMPLE,
        "--show=instructions",
        "--function=interpret",
        "-n1",
    ])
    .text();
    assert!(
        first.contains("sub sp, sp,") && first.contains("demo.c:21"),
        "{first}"
    );
    let coverage = run(&["flow", SAMPLE, "--to=lcov"]).text();
    for record in ["FNDA:60,interpret\n", "FNDA:0,fail\n", "FNDA:1,checksum\n"] {
        assert!(coverage.contains(record), "{record}{coverage}");
    }
}

#[test]
fn a_samples_period_carries_over_and_its_branches_are_the_newest_first() {
    let samples = run(&[
        "flow",
        SAMPLE,
        "--show=samples",
        "--period=1000",
        "--branches=2",
        "--format=jsonl",
    ])
    .rows();
    assert_eq!(samples.len(), 94);
    let branches = run(&["perf-script", "-i", SAMPLE, "--itrace=b", "-F", "ip,addr"]).text();
    let hops = branches.lines().filter_map(|line| line.split_once("=>"));
    let hops = Vec::from_iter(
        hops.map(|(from, to)| format!("0x{}/0x{}/P/-/-/0/", from.trim(), to.trim())),
    );
    let text = run(&[
        "perf-script",
        "-i",
        SAMPLE,
        "--itrace=i1000il2",
        "-F",
        "brstack",
    ])
    .text();
    for line in text.lines() {
        let stack = Vec::from_iter(line.split_whitespace().rev());
        assert!(
            stack.len() == 2 && hops.windows(2).any(|it| it == stack),
            "{line}"
        );
    }
    assert!(text.lines().count() > 90);
}

#[test]
fn every_packet_and_each_of_its_fields_has_an_entry() {
    let etm4 = "TRCTRACEIDR=1\nTRCCONFIGR=0x703\nTRCIDR0=0x8000\nTRCIDR1=0x400\nTRCIDR2=0x488";
    let etm3 = |id| format!("ETMTRACEIDR=1\nETMCR=0xd00c\nETMCCER=0\nETMIDR={id}");
    let (folder, mut found) = (tempfile::tempdir().unwrap(), BTreeSet::new());
    let write = |name, bytes: &[u8]| fs::write(folder.path().join(name), bytes).unwrap();
    write(
        "snapshot.ini",
        b"[device_list]\na=unit.ini\nb=core.ini\n[trace]\nmetadata=trace.ini",
    );
    write("core.ini", b"[device]\nname=c\nclass=core\ntype=Cortex-M55");
    write("trace.ini", b"[trace_buffers]\nbuffers=b\n[b]\nname=b\nfile=b\nformat=source_data\n[core_trace_sources]\nc=u");
    for (kind, registers, zeros) in [
        ("ETM4", etm4.into(), 11),
        ("ETE", etm4.into(), 11),
        ("ETM3", etm3(0x250), 5),
        ("PTM", etm3(0x310), 5),
    ] {
        write(
            "unit.ini",
            format!("[device]\nname=u\nclass=trace_source\ntype={kind}\n[regs]\n{registers}")
                .as_bytes(),
        );
        let tails: [&[u8]; 5] = [
            &[3],
            &[5],
            &[0; 12],
            &[0xc1; 12],
            &[0x80, 0x80, 0x80, 0x48, 0x1d],
        ];
        let packets = (0..=255).flat_map(|first| {
            tails.map(|tail| [&[0; 11][..zeros], &[0x80, first], tail, &[0; 32]].concat())
        });
        write("b", &Vec::from_iter(packets.flatten()));
        let flow = sillage_open::flow(folder.path().into(), &Default::default())
            .unwrap()
            .flow;
        let listed = flow.decoder.packets(&flow, 0, &mut |row| {
            found.extend(
                row.fields
                    .iter()
                    .map(|it| it.0)
                    .chain([""])
                    .map(|it| (row.name, it.to_owned())),
            );
            ControlFlow::Continue(())
        });
        listed.unwrap();
    }
    assert_eq!(
        found.iter().filter(|it| it.1.is_empty()).count(),
        33,
        "{found:?}"
    );
    for (name, field) in found {
        let entry = ask_packet(name);
        assert_eq!(entry.name, name);
        assert!(
            field.is_empty() || entry.fields.iter().any(|it| it.name == field),
            "{name}.{field}"
        );
    }
}

#[test]
fn every_exception_is_explained_under_the_decoders_name() {
    for (field, table) in [
        ("exception.number", Table::Ete),
        ("branch_address.number", Table::Etm3),
    ] {
        let own = (0..32).map(|number| (number.to_string(), table.name(number)));
        let own = own.filter(|(number, name)| !name.ends_with(number));
        let values = ask(field).fields.remove(0).values;
        assert!(values.iter().all(|it| it.meaning.is_some()));
        assert!(
            values
                .into_iter()
                .map(|it| (it.value, it.name.to_owned()))
                .eq(own),
            "{field}"
        );
    }
    for (query, words) in [
        ("exception.number=14", "IRQ; on the M profile, PendSV"),
        ("itm_exception_entry.number=15", "SysTick"),
    ] {
        assert_eq!(explained(query)["fields"][0]["reading"], words);
    }
}
