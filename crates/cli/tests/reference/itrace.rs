//! `perf-script` on Intel PT, beside perf.

use std::path::Path;
use std::process::Command;

use libtest_mimic::{Failed, Trial};

use crate::set::Row;
use crate::{run, set};

const ROWS: usize = 40;

/// Traces and flags on which the text must be that of the installed perf.
const SAME_TEXT: [(&str, &str); 20] = [
    ("synth/mix-default", ""),
    ("synth/mix-default", "--call-ret-trace"),
    ("synth/mix-percpu", "--call-trace -C 1"),
    ("synth/mix-snapshot", "--call-ret-trace"),
    ("synth/mix-overflow", "--call-trace"),
    ("synth/mix-overflow", "--itrace=i777ig4e-o --ns"),
    ("synth/mix-default", "--itrace=i5000il5 -F time,ip,brstack"),
    (
        "synth/mix-percpu",
        "--itrace=i9000ibl3 -F +brstacksym,+misc",
    ),
    ("synth/mix-default", "--itrace=i1us --ns"),
    ("synth/mix-cyc", "--itrace=i100t --ns"),
    ("synth/mix-noretcomp-notime", "--itrace=i50000t"),
    (
        "synth/mix-cyc",
        "--itrace=i31i -F ip,insn,insnlen,flags,ipc",
    ),
    ("synth/mix-default", "--itrace=qib --ns --deltatime"),
    ("synth/mix-default", "--no-itrace"),
    ("synth/mix-cyc", "--itrace=b"),
    ("synth/mix-cyc", "--itrace=b --deltatime"),
    ("synth/mix-percpu", "--itrace=bp --reltime -F +flags"),
    ("real/skylake-echo", "--ns"),
    ("real/skylake-echo", "--itrace=qibx --ns"),
    ("real/skylake-echo", "--itrace=qb --tid 3174 -F +flags"),
];

pub fn trials() -> Result<Vec<Trial>, Failed> {
    let (folder, mut trials) = (set::folder("intel-pt")?, Vec::new());
    let mut add = |name: String, test: run::Test| {
        let folder = folder.clone();
        trials.push(Trial::test(format!("itrace::{name}"), move || {
            test(&folder)
        }));
    };
    let is_script = |row: &Row| row["command"].starts_with("perf script ");
    for row in set::rows_where(&folder.join("expected.tsv"), ROWS, is_script)? {
        let name = format!("expected::{}", row["command"]);
        add(name, Box::new(move |folder| is_expected(folder, &row)));
    }
    for (trace, flags) in SAME_TEXT {
        let test =
            move |folder: &Path| has_perfs_text(folder, &format!("{trace}.perf.data"), flags);
        add(format!("text::{trace} {flags}"), Box::new(test));
    }
    Ok(trials)
}

pub fn is_expected(folder: &Path, row: &Row) -> Result<(), Failed> {
    let mut rest = row["command"].replace("perf script ", "");
    // perf takes the C-state of a PWRE packet from the wrong bits, and prints 0.
    if rest.contains("mix-power") && rest.contains("p ") | rest.ends_with('p') {
        rest += " | sed 's/hw: 0 cstate: 2/hw: 0 cstate: 0/'";
    }
    let is_long = row["lines"].parse::<u64>()? > 5_000_000;
    for jobs in if is_long { &[2][..] } else { &[1, 3] } {
        let script = format!("set -o pipefail; \"$0\" perf-script -j {jobs} {rest}");
        let shell = run::command(
            "bash",
            folder,
            &["-c", &script, env!("CARGO_BIN_EXE_sillage")],
        );
        assert_eq!(run::hashed(shell)?.succeeded().stdout, row["sha256"]);
    }
    Ok(())
}

pub fn has_perfs_text(folder: &Path, trace: &str, flags: &str) -> Result<(), Failed> {
    let (symfs, _) = trace.rsplit_once('/').ok_or("no folder")?;
    let text = |mut command: Command| {
        command.args(["-f", "--symfs", symfs, "-i", trace]);
        command.args(flags.split_whitespace());
        run::text(command).map(|ran| ran.succeeded().stdout)
    };
    let theirs = text(run::command("perf", folder, &["script"]))?;
    let ours = text(run::sillage(folder, &["perf-script"]))?;
    let mut pairs = ours.lines().zip(theirs.lines());
    assert_eq!(pairs.find(|(ours, theirs)| ours != theirs), None);
    assert_eq!(ours.len(), theirs.len());
    Ok(())
}
