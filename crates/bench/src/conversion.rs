//! RTEMS records to CTF, beside babeltrace2 merely reading the result.

use std::path::Path;
use std::time::Duration;

use crate::measure::{resident_bytes, timed};
use crate::report::verdict;
use crate::rows::LONGER;
use crate::subject::Subject;
use crate::{Result, records};

pub const RECORDS: u64 = 10_000_000;
const TARGET: f64 = 5.0;
const TARGET_MB: f64 = 64.0;

/// The table, as Markdown.
pub fn measure(subject: &Subject, rounds: u64) -> Result<String> {
    eprintln!("Measuring the conversion of RTEMS records");
    let folder = tempfile::tempdir()?;
    let [input, converted] = ["records.bin", "ctf"].map(|name| folder.path().join(name));
    let convert = |input: &Path| {
        _ = std::fs::remove_dir_all(&converted);
        let mut command = subject.command("sillage convert TRACE --to ctf -o", input);
        command.arg(&converted);
        command
    };
    records::generate(&input, RECORDS)?;
    let (mut ours, mut peer) = (Duration::MAX, Duration::MAX);
    for _ in 0..rounds {
        ours = ours.min(timed(convert(&input))?);
        peer = peer.min(timed(
            subject.command("babeltrace2 -o dummy TRACE", &converted),
        )?);
    }
    let short = resident_bytes(&convert(&input))? as f64 / 1e6;
    records::generate(&input, RECORDS * LONGER)?;
    let long = resident_bytes(&convert(&input))? as f64 / 1e6;

    let ratio = peer.div_duration_f64(ours);
    Ok(format!(
        "| Ten million RTEMS records | Result | Target |\n| --- | ---: | ---: |\n\
         | `convert --to ctf` | {} ms | |\n\
         | `babeltrace2 -o dummy` on the result | {} ms | |\n\
         | Times faster | {ratio:.1} | {TARGET}{} |\n\
         | Peak memory; with {LONGER} times the records | {short:.1} MB; {long:.1} MB | under {TARGET_MB} MB{} |\n",
        ours.as_millis(),
        peer.as_millis(),
        verdict(ratio >= TARGET),
        verdict(short.max(long) < TARGET_MB),
    ))
}
