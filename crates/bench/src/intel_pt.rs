//! Intel PT, beside libipt, the iptr crates and perf.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use sillage_model::{load_u32, load_u64};

use crate::Result;
use crate::instruction_traces::{self, PEERS, Row};
use crate::subject::{Subject, output};

/// Where the set's programs are linked.
const PROGRAM_START: u64 = 0x40_0000;
/// Runs of one program, the second of 13 times the instructions.
const LENGTHS: [&str; 2] = ["mix-longjmp-pop", "mix-bench"];

const SUMMARY: &str = "sillage flow --show summary --symfs SYMFS TRACE";

enum Peer {
    Libipt,
    Iptr,
    Perf(&'static str),
}

const ROWS: [Row<Peer>; 6] = [
    (
        "`flow --show summary`, against libipt",
        "mix-bench",
        SUMMARY,
        Peer::Libipt,
        25.0,
    ),
    (
        "The same with `-j 1`",
        "mix-bench",
        "sillage flow --show summary -j 1 --symfs SYMFS TRACE",
        Peer::Libipt,
        15.0,
    ),
    (
        "`flow --show summary`, against libipt",
        "sql-cyc",
        SUMMARY,
        Peer::Libipt,
        15.0,
    ),
    (
        "`flow --show summary`, against iptr",
        "mix-bench-noretcomp",
        SUMMARY,
        Peer::Iptr,
        2.0,
    ),
    (
        "`perf-script --itrace=b`, against perf",
        "sql-cyc",
        "sillage perf-script --itrace=b --symfs SYMFS -i TRACE",
        Peer::Perf("perf script -f --itrace=b --symfs SYMFS -i TRACE"),
        25.0,
    ),
    (
        "`flow --show tree`, against `perf script --call-trace`",
        "sql-cyc",
        "sillage flow --show tree --symfs SYMFS TRACE",
        Peer::Perf("perf script -f --call-trace --symfs SYMFS -i TRACE"),
        15.0,
    ),
];

struct Setting<'a> {
    subject: &'a Subject,
    /// The set's synthesized traces.
    set: PathBuf,
    /// For the drivers, and the bare streams that they read.
    work: &'a Path,
}

impl Setting<'_> {
    fn recording(&self, trace: &str) -> PathBuf {
        self.set.join(format!("{trace}.perf.data"))
    }

    fn command(&self, line: &str, trace: &str) -> Command {
        (self.subject).command_with(
            line,
            &[("TRACE", &self.recording(trace)), ("SYMFS", &self.set)],
        )
    }

    fn peer(&self, peer: &Peer, trace: &str) -> Command {
        let mut command = match peer {
            Peer::Libipt => Command::new(self.work.join("libipt")),
            Peer::Iptr => Command::new(Path::new(PEERS).join("iptr/target/release/iptr-count")),
            Peer::Perf(line) => return self.command(line, trace),
        };
        let program = self.set.join("bin").join(&trace[..3]);
        command.args([self.work.join(trace), program]);
        command.arg(PROGRAM_START.to_string());
        command
    }

    /// Builds the drivers, and checks that they do the work that Sillage does.
    fn prepare(&self) -> Result<()> {
        instruction_traces::build_driver("libipt", "-lipt", self.work)?;
        let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
        cargo.args(["build", "--release", "--target-dir", "target"]);
        output(
            cargo
                .current_dir(Path::new(PEERS).join("iptr"))
                .stderr(Stdio::inherit()),
        )?;

        for (_, trace, _, peer, _) in ROWS.iter().filter(|row| row.2 == SUMMARY) {
            let packets = packets(&fs::read(self.recording(trace))?);
            fs::write(
                self.work.join(trace),
                packets.ok_or("the recording is cut")?,
            )?;
            let (summary, driver) = (self.command(SUMMARY, trace), self.peer(peer, trace));
            instruction_traces::check_count(summary, driver, |counted, summary| match peer {
                // Each taken branch ends a block.
                Peer::Iptr => Some(counted) >= summary["branches"].as_u64(),
                _ => summary["instructions"] == counted,
            })?;
        }
        Ok(())
    }
}

/// What follows the AUXTRACE records of a perf.data with one buffer.
fn packets(file: &[u8]) -> Option<Vec<u8>> {
    const AUXTRACE: u32 = 71;
    let word = |bytes: &[u8], at: usize| Some(load_u64(bytes.get(at..at + 8)?) as usize);
    let mut records = file.get(word(file, 40)?..)?.get(..word(file, 48)?)?;
    let mut packets = Vec::new();
    while !records.is_empty() {
        let (size, kind) = (word(records, 0)? >> 48, load_u32(records));
        let length = if kind == AUXTRACE {
            word(records, 8)?
        } else {
            0
        };
        packets.extend(records.get(size..size + length)?);
        records = records.get(size.max(8) + length..)?;
    }
    Some(packets)
}

/// The table, as Markdown.
pub fn measure(subject: &Subject, sets: &Path, rounds: u64) -> Result<String> {
    eprintln!("Measuring Intel PT");
    let work = tempfile::tempdir()?;
    let setting = Setting {
        subject,
        set: sets.join("intel-pt/synth"),
        work: work.path(),
    };
    setting.prepare()?;
    let own = |line: &str, trace: &str| setting.command(line, trace);
    instruction_traces::table(&ROWS, LENGTHS, rounds, own, |peer, trace| {
        setting.peer(peer, trace)
    })
}
