//! What the tables of Intel PT and of CoreSight share.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use serde_json::Value;

use crate::Result;
use crate::measure::{resident_bytes, timed};
use crate::report::verdict;
use crate::subject::output;

pub const PEERS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/peers");
const TARGET_MB: f64 = 128.0;
/// Sillage's runs are so short that they are more easily disturbed.
const OWN_REPEATS: usize = 3;

/// The work, the trace, Sillage's command line, the peer, and the target.
pub type Row<Peer> = (&'static str, &'static str, &'static str, Peer, f64);

/// Compiles `peers/NAME.c` into `folder`.
pub fn build_driver(name: &str, library: &str, folder: &Path) -> Result<()> {
    let mut cc = Command::new("cc");
    cc.args([
        "-O2",
        "-Wall",
        "-Wextra",
        "-Werror",
        &format!("{name}.c"),
        library,
        "-o",
    ]);
    output(cc.arg(folder.join(name)).current_dir(PEERS)).map(drop)
}

/// Checks that a driver, which prints a count, does the work that Sillage's summary does.
pub fn check_count(
    mut summary: Command,
    mut driver: Command,
    agrees: impl Fn(u64, &Value) -> bool,
) -> Result<()> {
    let counted: u64 = output(&mut driver)?.trim().parse()?;
    let summary: Value = serde_json::from_str(&output(summary.args(["--format", "json"]))?)?;
    match agrees(counted, &summary) {
        true => Ok(()),
        false => Err(format!("{driver:?} counts {counted}, against {summary}").into()),
    }
}

/// As Markdown. `lengths` are a short and a long trace of one program.
pub fn table<Peer>(
    rows: &[Row<Peer>],
    lengths: [&str; 2],
    rounds: u64,
    own: impl Fn(&str, &str) -> Command,
    peer: impl Fn(&Peer, &str) -> Command,
) -> Result<String> {
    let mut best = vec![[Duration::MAX; 2]; rows.len()];
    for _ in 0..rounds {
        for ((_, trace, line, which, _), [ours, theirs]) in rows.iter().zip(&mut best) {
            for _ in 0..OWN_REPEATS {
                *ours = timed(own(line, trace))?.min(*ours);
            }
            *theirs = timed(peer(which, trace))?.min(*theirs);
        }
    }

    let mut table = String::from(
        "| Work | Trace | Sillage | Peer | Times faster | Target | Peak memory; short; long |\n| --- | --- | ---: | ---: | ---: | ---: | ---: |\n",
    );
    for (&(work, trace, line, _, target), times) in rows.iter().zip(best) {
        let [ours, peer] = times.map(|time| time.as_secs_f64() * 1e3);
        let (ratio, mut peaks) = (peer / ours, Vec::new());
        for trace in [trace, lengths[0], lengths[1]] {
            let megabytes = resident_bytes(&own(line, trace))? as f64 / 1e6;
            peaks.push(format!("{megabytes:.0}{}", verdict(megabytes < TARGET_MB)));
        }
        let (verdict, peaks) = (verdict(ratio >= target), peaks.join("; "));
        table += &format!(
            "| {work} | `{trace}` | {ours:.0} ms | {peer:.0} ms | {ratio:.1} | {target}{verdict} | {peaks} MB |\n"
        );
    }
    Ok(table)
}
