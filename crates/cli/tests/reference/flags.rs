//! The flags of `sillage babeltrace2`, beside the babeltrace2 on `PATH`.
//!
//! The traces are those that 2.0.4 prints rightly: CTF 1.8, with no empty string and no value that
//! has several labels. docs/babeltrace2.md lists the differences that are meant.

use std::path::Path;
use std::process::Command;

use libtest_mimic::{Failed, Trial};

use crate::{run, set};

/// User space, kernel with user space, rotated, lost packets, discarded events, and no clock.
const TRACES: [&str; 6] = [
    "bt1-wk-heartbeat-u",
    "bt1-multi-domains",
    "bt1-session-rotation",
    "bt1-packet-seq-num-2-streams-lost-in-2",
    "bt1-ev-disc-no-ts-begin-end",
    "bt1-smalltrace",
];

/// As in a shell, a line may start with variables. `~` stands for a space inside a word.
const ON_EVERY_TRACE: &[&str] = &[
    "convert -i ctf -o text",
    "--clock-cycles",
    "--clock-date --no-delta --no-delta",
    "--clock-seconds --clock-date",
    "--clock-offset=-0x10 --clock-offset-ns 1500000000",
    "--clock-offset=-1900000000 --clock-seconds",
    "--clock-force-correlate",
    "TZ=JST-9 --clock-date",
    "TZ=EST5EDT,M3.2.0,M11.1.0",
    "TZ=Europe/Paris",
    "TZ=JST-9 --clock-gmt",
    "-nall -fall",
    "-n none -f trace",
    "--names=header --no-delta",
    "-n all -n ctx~scope -f loglevel,emf -f trace:domain",
    "--names= --fields=",
    "--color=always",
    "BABELTRACE_TERM_COLOR=always --color=never",
    "BABELTRACE_TERM_COLOR=always -n all -f all",
    "--stream-intersection",
    "-w /dev/stdout",
    "-o dummy",
    "no-such-folder",
];

const ON_ONE_TRACE: &[&str] = &[
    "-b 1351532897.588 bt1-wk-heartbeat-u",
    "-b -5.5 -e 17:48:17.588 bt1-wk-heartbeat-u",
    "-b 17:47:77.588 -e 24:00 bt1-wk-heartbeat-u",
    "-b 2012-10-29 -e 2012-10-29~17:48:17.589 bt1-wk-heartbeat-u",
    "--timerange=[17:48:17.587,17:48:17.590] bt1-wk-heartbeat-u",
    "TZ=JST-9 --begin=02:48:17.588 bt1-wk-heartbeat-u",
    "TZ=JST-9 --clock-gmt --begin=17:48:17.588 bt1-wk-heartbeat-u",
    "--clock-offset=-1900000000 bt1-wk-heartbeat-u",
    "-b 13515309.000000081 bt1-packet-seq-num-2-streams-lost-in-2",
    "-e 13515309.000000080 bt1-packet-seq-num-2-streams-lost-in-2",
    "-f trace bt1-multi-domains/kernel bt1-multi-domains/ust",
    "--stream-intersection bt1-intersection-3eventsintersect",
    "--stream-intersection bt1-intersection-3eventsintersectreverse",
    "--stream-intersection bt1-intersection-nointersect",
    "--stream-intersection bt1-intersection-nostream",
    "--stream-intersection bt1-intersection-onestream",
    "-o ctf-metadata bt1-smalltrace",
    "-o ctf-metadata bt1-trace-with-index",
    "-o ctf-metadata bt1-multi-domains",
    "-b 7:48 bt1-wk-heartbeat-u",
    "-b 5 -e 4 bt1-wk-heartbeat-u",
    "-b 1 -b 2 bt1-wk-heartbeat-u",
    "-b 1 bt1-smalltrace",
    "-n all,none bt1-smalltrace",
    "-f none bt1-smalltrace",
    "-o dummy --no-delta bt1-smalltrace",
    "no-such-folder",
];

pub fn trials() -> Result<Vec<Trial>, Failed> {
    let folder = set::folder("ctf/valid")?;
    run::text(run::command("babeltrace2", &folder, &["--version"]))?.succeeded();
    let missing = TRACES.iter().find(|trace| !folder.join(trace).is_dir());
    if let Some(trace) = missing {
        return Err(format!("{trace} is missing").into());
    }
    let matrix = ON_EVERY_TRACE
        .iter()
        .flat_map(|flags| TRACES.map(|trace| format!("{flags} {trace}")));
    let lines = matrix.chain(ON_ONE_TRACE.iter().map(ToString::to_string));
    let trial = |line: String| {
        let folder = folder.clone();
        Trial::test(format!("flags::{line}"), move || agrees(&folder, &line))
    };
    Ok(lines.map(trial).collect())
}

fn agrees(folder: &Path, line: &str) -> Result<(), Failed> {
    let ours = run::text(with_words(run::sillage(folder, &["babeltrace2"]), line))?;
    let peers = run::text(with_words(run::command("babeltrace2", folder, &[]), line))?;
    assert_eq!(ours.status, peers.status, "{}{}", ours.stderr, peers.stderr);
    for (our_line, peers_line) in ours.stdout.split('\n').zip(peers.stdout.split('\n')) {
        assert_eq!(our_line, peers_line);
    }
    assert_eq!(ours.stdout.len(), peers.stdout.len(), "bytes of text");
    assert_eq!(warnings(&ours.stderr), warnings(&peers.stderr));
    Ok(())
}

fn with_words(mut command: Command, line: &str) -> Command {
    for word in line.split(' ') {
        match word
            .split_once('=')
            .filter(|_| word.starts_with(char::is_uppercase))
        {
            Some((name, value)) => command.env(name, value),
            None => command.arg(word.replace('~', " ")),
        };
    }
    command
}

/// What 2.0 calls a trace's UUID, 2.1 calls its UID.
fn warnings(stderr: &str) -> Vec<String> {
    let is_warning = |line: &&str| line.contains(": Tracer ") || line.starts_with("[warning]");
    stderr
        .lines()
        .filter(is_warning)
        .map(|line| line.replace("UUID", "UID"))
        .collect()
}
