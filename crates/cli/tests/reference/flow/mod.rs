//! `sillage flow` on the Intel PT set: the instructions that truly ran, and the peers' packets.

mod addresses;
mod hardware;
mod packets;

use std::path::Path;

use libtest_mimic::{Failed, Trial};
use sha2::{Digest, Sha256};

use crate::set::Row;
use crate::{run, set};

/// Of instructions. Longer traces are checked by their ranges alone, whose text is far shorter.
const MOST_LISTED: u64 = 2_000_000;

pub fn trials() -> Result<Vec<Trial>, Failed> {
    let (folder, mut trials) = (set::folder("intel-pt")?, Vec::new());
    let rows =
        |count, keep: fn(&Row) -> bool| set::rows_where(&folder.join("expected.tsv"), count, keep);
    let mut add = |name: String, test: run::Test| {
        let folder = folder.clone();
        trials.push(Trial::test(format!("flow::{name}"), move || test(&folder)));
    };
    type Check = fn(&Path, &Row) -> Result<(), Failed>;
    let kinds: [(&str, Vec<Row>, Check); 4] = [
        (
            // The true sequences, and perf's of the snapshots.
            "sequence",
            rows(12, |row| row["command"].contains("--itrace=i1i -F ip"))?,
            has_the_sequence,
        ),
        (
            "perf_dump",
            rows(2, |row| row["command"].contains("perf report -D"))?,
            packets::are_perfs,
        ),
        (
            "ptdump",
            rows(3, |row| {
                is_ptdump(row) && !row["command"].contains("--time")
            })?,
            packets::are_ptdumps,
        ),
        (
            "ptdump_time",
            rows(1, |row| is_ptdump(row) && row["command"].contains("--time"))?,
            hardware::has_ptdumps_times,
        ),
    ];
    for (kind, rows, check) in kinds {
        for row in rows {
            let name = format!("{kind}::{}", trace_of(&row));
            add(name, Box::new(move |folder| check(folder, &row)));
        }
    }
    for trace in [
        "real/skylake-echo.perf.data",
        "real/skylake-echo-piped.perf.data",
    ] {
        add(
            format!("perf_time::{trace}"),
            Box::new(move |folder| hardware::has_perfs_times(folder, trace)),
        );
    }
    add("hello".into(), Box::new(hardware::follows_hello));
    Ok(trials)
}

fn is_ptdump(row: &Row) -> bool {
    row["command"].starts_with("ptdump ")
}

fn trace_of(row: &Row) -> &str {
    let mut words = row["command"].split(' ');
    let trace = words.find(|word| word.ends_with(".data") || word.ends_with(".pt"));
    trace.expect("a command with a trace")
}

/// What a row says of an output: its lines and its hash.
#[derive(Default)]
pub struct Digested {
    lines: u64,
    hasher: Sha256,
}

impl Digested {
    fn add(&mut self, text: &[u8], lines: u64) {
        self.hasher.update(text);
        self.lines += lines;
    }

    pub fn add_line(&mut self, line: &str) {
        self.hasher.update(line);
        self.add(b"\n", 1);
    }

    #[track_caller]
    pub fn expect(self, row: &Row, what: &str) {
        let found = [
            self.lines.to_string(),
            format!("{:x}", self.hasher.finalize()),
        ];
        assert_eq!(found, ["lines", "sha256"].map(|it| &*row[it]), "{what}");
    }
}

fn has_the_sequence(folder: &Path, row: &Row) -> Result<(), Failed> {
    let (trace, instructions) = (trace_of(row), row["lines"].parse::<u64>()?);
    let program = if trace.contains("sql") { "sql" } else { "mix" };
    let program = std::fs::read(folder.join("synth/bin").join(program))?;
    for jobs in ["1", "3"] {
        let arguments = ["flow", trace, "--symfs=synth", "-j", jobs];
        let summary = run::json(folder, &arguments)?;
        let overflows = if trace.contains("overflow") { 12 } else { 0 };
        assert_eq!(summary["instructions"], instructions, "{jobs} jobs");
        assert_eq!(summary["errors"], overflows, "{jobs} jobs");

        let show = |what| {
            let mut command = run::sillage(folder, &arguments);
            command.args(["--format=csv", "--show", what]);
            command
        };
        let ranges = run::streamed(show("ranges"), |csv| addresses::of_ranges(csv, &program))?;
        (ranges.succeeded().stdout).expect(row, &format!("ranges, {jobs} jobs"));
        if instructions <= MOST_LISTED {
            let listed = run::streamed(show("instructions"), addresses::of_instructions)?;
            (listed.succeeded().stdout).expect(row, &format!("instructions, {jobs} jobs"));
        }
    }
    Ok(())
}
