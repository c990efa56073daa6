//! The keys of machine-readable output and the codes of `lint`, against their snapshots.

use sillage_promised::{check, keys};

use crate::support::{FLOW_SAMPLE, Trace, run};

const DATA: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data");
const RTEMS: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../../samples/rtems-fatal-dump.log"
);

/// A priority inversion over a futex, an interrupt, a write to a disk, and a loss.
const SCRIPT: &str = "0 0 switch 0 0 1 prev_prio=20 next_prio=-51
    5 0 syscall_entry_futex uaddr=64 op=128 val=2; 10 0 switch 1 1 2 prev_prio=-51 next_prio=20
    20 0 switch 2 0 3 prev_prio=20 next_prio=-11; 30 0 irq 7; 40 0 /irq 7
    50 0 syscall_entry_write fd=3; 60 0 issue 1 8 8 1; 70 0 complete 1 8 8
    80 0 syscall_exit_write ret=4096; 900 0 switch 3 1 2 prev_prio=-11 next_prio=20
    910 0 waking 1; 911 0 switch 2 0 1 prev_prio=20 next_prio=-51; 915 0 syscall_exit_futex ret=0
    920 0 switch 1 1 2 prev_prio=-51 next_prio=20; 930 0 packet; 940 0 discard";

/// An output's name, and after a `|` the rest of a command that gives it. Where a name repeats, its
/// keys are those of all its commands. The inputs leave no list of objects empty, which would hide keys.
const OUTPUTS: &[&str] = &[
    "info | FLOW",
    "info | RTEMS",
    "print | KERNEL --clock raw",
    "print | KERNEL --follow --limit 0",
    "check | DAMAGED",
    "check --dump | KERNEL",
    "explain | prev_state=256",
    "explain --list | futex",
    "explain --search | futex",
    "explain --coverage | KERNEL",
    "explain unclosed-comment |",
    "explain METADATA |",
    "lint | DAMAGED",
    "report threads | events.dat",
    "report cpus | events.dat",
    "report latency | KERNEL",
    "report syscalls | events.dat",
    "report syscalls --by error | events.dat",
    "report syscalls --by path | events.dat",
    "report syscalls --by thread | events.dat",
    "report irqs | KERNEL",
    "report io | KERNEL",
    "report io --by file | KERNEL",
    "report io --by thread | KERNEL",
    "report locks | KERNEL",
    "report locks --by thread | KERNEL",
    "report spans | events.dat",
    "report spans --by thread | events.dat",
    "report profile | stacks.dat",
    "why | KERNEL",
    "why --thread | 1 KERNEL",
    "diff | KERNEL KERNEL",
    "flow --show summary | FLOW",
    "flow --show packets | FLOW --limit 20",
    "flow --show ranges | FLOW --limit 20",
    "flow --show branches | FLOW",
    "flow --show instructions | FLOW --limit 20",
    "flow --show calls | FLOW --limit 20",
    "flow --show calls --sort | time FLOW",
    "flow --show tree | FLOW --limit 20",
    "flow --show samples | FLOW --period 1000 --branches 2 --limit 20",
];

#[test]
fn the_keys_are_as_promised() {
    let (kernel, damaged) = (tempfile::tempdir().unwrap(), Trace::cut_ticks());
    sillage_synth::lttng::write(kernel.path(), ("6.1.0", 13), SCRIPT);
    let expand = |word: &str| match word {
        "KERNEL" => kernel.path().display().to_string(),
        "METADATA" => kernel.path().join("metadata").display().to_string(),
        "DAMAGED" => damaged.path().to_owned(),
        "FLOW" => FLOW_SAMPLE.to_owned(),
        "RTEMS" => RTEMS.to_owned(),
        _ if word.ends_with(".dat") => format!("{DATA}/{word}"),
        _ => word.to_owned(),
    };
    let mut found = Vec::new();
    for output in OUTPUTS {
        let (name, rest) = output.split_once(" |").unwrap();
        let words = name.split_whitespace().chain(rest.split_whitespace());
        let words = Vec::from_iter(words.map(expand));
        for format in ["json", "jsonl", "csv"] {
            let arguments = words.iter().map(String::as_str).chain(["--format", format]);
            let ran = run(&Vec::from_iter(arguments));
            assert!(ran.status < 2, "{output}: {}", ran.stderr);
            found.extend(keys(name, format, &ran.stdout));
        }
    }
    check("keys", found);
}

#[test]
fn the_codes_of_lint_are_as_promised() {
    let codes = sillage_lint::codes::all().iter();
    check("lint-codes", codes.map(|code| code.name.to_owned()));
}
