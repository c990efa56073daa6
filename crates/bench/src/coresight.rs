//! Arm CoreSight, beside OpenCSD and perf.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use sillage_coresight::snapshot::Snapshot;

use crate::Result;
use crate::instruction_traces::{self, Row};
use crate::subject::Subject;

/// Runs of one program, the second of 400 times the instructions.
const LENGTHS: [&str; 2] = ["synthesized/small", "synthesized/bench"];
const SUMMARY: &str = "sillage flow --show summary TRACE";

enum Peer {
    /// With the units' TRCCONFIGR.
    OpenCsd(u32),
    Perf(&'static str),
}

const ROWS: [Row<Peer>; 3] = [
    (
        "`flow --show summary`, against OpenCSD",
        "synthesized/bench",
        SUMMARY,
        Peer::OpenCsd(0x841),
        80.0,
    ),
    (
        "`perf-script --itrace=i1000il64 -F ip,brstack`, against perf",
        "synthesized/bench",
        "sillage perf-script --itrace=i1000il64 -F ip,brstack --symfs TRACE -i RECORDING",
        Peer::Perf("perf script -f --itrace=i1000il64 -F ip,brstack --symfs TRACE -i RECORDING"),
        50.0,
    ),
    (
        "`flow --show summary`, against OpenCSD",
        "snapshots/bugfix-exact-match",
        SUMMARY,
        Peer::OpenCsd(1),
        20.0,
    ),
];

fn driver(program: &Path, folder: &Path, configr: u32) -> Command {
    let snapshot = Snapshot::open(folder, folder, &mut Vec::new()).unwrap_or_default();
    let mut command = Command::new(program);
    command.args(snapshot.sinks.first().map(|it| &it.shown));
    command.arg(configr.to_string());
    for source in &snapshot.sources {
        command.args(["unit", &source.id.to_string()]);
    }
    let dumps = snapshot.cores.iter().flat_map(|core| &core.dumps);
    for (path, address) in BTreeSet::from_iter(dumps.map(|it| (&it.path, it.address))) {
        command.arg("dump").arg(path).arg(address.to_string());
    }
    command
}

/// The table, as Markdown.
pub fn measure(subject: &Subject, sets: &Path, rounds: u64) -> Result<String> {
    eprintln!("Measuring CoreSight");
    let (work, set) = (tempfile::tempdir()?, sets.join("coresight").canonicalize()?);
    instruction_traces::build_driver("opencsd", "-lopencsd_c_api", work.path())?;
    let own = |line: &str, trace: &str| {
        let folder = set.join(trace);
        let recording = folder.join("perf.data");
        subject.command_with(line, &[("TRACE", &folder), ("RECORDING", &recording)])
    };
    let peer = |peer: &Peer, trace: &str| match *peer {
        Peer::OpenCsd(configr) => driver(&work.path().join("opencsd"), &set.join(trace), configr),
        Peer::Perf(line) => own(line, trace),
    };
    for (_, trace, line, which, _) in ROWS.iter().filter(|row| row.2 == SUMMARY) {
        instruction_traces::check_count(
            own(line, trace),
            peer(which, trace),
            |counted, summary| summary["instructions"] == counted,
        )?;
    }
    instruction_traces::table(&ROWS, LENGTHS, rounds, own, peer)
}
