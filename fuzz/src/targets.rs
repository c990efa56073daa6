//! Each target's files and commands.

use crate::{Target, archive, cache, parsers, seeds, sillage};

pub const ALL: [Target; 14] = [
    TSDL,
    CTF2,
    RELAY,
    PERF,
    TRACE_DAT,
    FTRACE_TEXT,
    RTEMS,
    INTEL_PT,
    CORESIGHT,
    BINARY,
    TYPED,
    ARCHIVE,
    INDEX,
    PARSERS,
];

const EVENTS: &[&str] = &[
    "info TRACE",
    "check TRACE",
    "print TRACE -v",
    "print TRACE --format jsonl",
    "print TRACE --format csv --begin +1us --clock raw",
    "report threads TRACE",
    "report cpus TRACE",
    "report latency TRACE",
    "report syscalls TRACE",
    "report irqs TRACE",
    "report io TRACE",
    "report spans TRACE",
    "report profile TRACE",
    "why TRACE",
    "plot TRACE -o -",
    "convert TRACE --to ctf -o out --force",
    "convert TRACE --to ctf2 -o out --force",
    "convert TRACE --to perfetto -o out.pftrace --force",
];

const FOLLOW: &[&str] = &["print tcp://127.0.0.1:PORT"];

const CTF: &[&str] = &[
    "lint TRACE",
    "lint TRACE/metadata",
    "check TRACE --dump",
    "explain TRACE/metadata",
    "babeltrace2 TRACE",
    "print tcp://127.0.0.1:PORT --metadata TRACE/metadata",
];

const FLOW: &[&str] = &[
    "flow TRACE --elf code0",
    "flow TRACE --elf code0 --show packets",
    "flow TRACE --elf code0 --show instructions -n 2000",
    "flow TRACE --elf code0 --show branches --format jsonl -n 2000",
    "flow TRACE --elf code0 --show calls -n 2000",
    "flow TRACE --elf code0 --show tree",
    "flow TRACE --elf code0 --show samples --period 20 --branches 4 -n 200",
    "flow TRACE --elf code0 --to folded",
    "flow TRACE --elf code0 --to bolt",
];

pub const TSDL: Target = Target {
    name: "tsdl",
    files: &["ctf/metadata", "ctf/stream"],
    commands: &[EVENTS, CTF],
    trace: "ctf",
    program: sillage,
    seeds: seeds::tsdl,
};

pub const CTF2: Target = Target {
    name: "ctf2",
    seeds: seeds::ctf2,
    ..TSDL
};

pub const RELAY: Target = Target {
    name: "relay",
    files: &["replies"],
    commands: &[&["print net://127.0.0.1:PORT/host/h/s"]],
    trace: "",
    program: sillage,
    seeds: seeds::relay,
};

pub const PERF: Target = Target {
    name: "perf",
    files: &["perf.data"],
    commands: &[
        EVENTS,
        FOLLOW,
        &[
            "perf-script -i TRACE",
            "perf-script -i TRACE --itrace=i100ibl4",
            "print TRACE --side-band",
            "flow TRACE --show tree",
        ],
    ],
    trace: "perf.data",
    program: sillage,
    seeds: seeds::perf,
};

pub const TRACE_DAT: Target = Target {
    name: "trace_dat",
    files: &["trace.dat"],
    commands: &[EVENTS],
    trace: "trace.dat",
    program: sillage,
    seeds: seeds::trace_dat,
};

pub const FTRACE_TEXT: Target = Target {
    name: "ftrace_text",
    files: &["trace.txt"],
    commands: &[EVENTS, FOLLOW],
    trace: "trace.txt",
    program: sillage,
    seeds: seeds::ftrace_text,
};

pub const RTEMS: Target = Target {
    name: "rtems",
    files: &["records"],
    commands: &[EVENTS, FOLLOW],
    trace: "records",
    program: sillage,
    seeds: seeds::rtems,
};

pub const INTEL_PT: Target = Target {
    name: "intel_pt",
    files: &["packets", "code0"],
    commands: &[
        FLOW,
        &[
            "flow TRACE --elf code0 --show branches -n 2000 --mtc-freq 3 --tsc-ctc-ratio 100/1 --nom-freq 24 --cpu-model 6/94",
        ],
    ],
    trace: "packets",
    program: sillage,
    seeds: seeds::intel_pt,
};

pub const CORESIGHT: Target = Target {
    name: "coresight",
    files: &[
        "snapshot/unit.ini",
        "snapshot/core.ini",
        "snapshot/trace.ini",
        "snapshot/memory",
        "snapshot/buffer",
    ],
    commands: &[FLOW, &["print TRACE", "check TRACE", "plot TRACE -o -"]],
    trace: "snapshot",
    program: sillage,
    seeds: seeds::coresight,
};

/// The programs of two recordings, which stay as they are.
pub const BINARY: Target = Target {
    name: "binary",
    files: &["sample/demo", "perf-dwarf/spinner"],
    commands: &[&[
        "flow sample/perf.data --show instructions -n 300",
        "flow sample/perf.data --to lcov",
        "flow sample/perf.data --to autofdo --binary demo",
        "flow sample/perf.data --to bolt --binary demo",
        "perf-script -i perf-dwarf/perf.data --symfs perf-dwarf --inline",
    ]],
    trace: "",
    program: sillage,
    seeds: seeds::binary,
};

/// What people type or write.
pub const TYPED: Target = Target {
    name: "typed",
    files: &["typed/text.toml"],
    commands: &[&[
        "print TRACE --where=TEXT",
        "print TRACE --begin=TEXT",
        "print TRACE --event=TEXT",
        "print TRACE --shift=TEXT",
        "print TRACE --kernel=TEXT",
        "print TRACE --kallsyms typed/text.toml",
        "babeltrace2 TRACE --begin=TEXT",
        "explain -- TEXT",
        "explain --search -- TEXT",
        "report threads TRACE --map typed/text.toml",
        "info TRACE --entries typed",
    ]],
    trace: "kernel",
    program: sillage,
    seeds: seeds::typed,
};

/// Each command has a limit, since a few bytes may unpack to gigabytes.
pub const ARCHIVE: Target = Target {
    name: "archive",
    files: &[archive::FILE],
    commands: &[&[
        "check TRACE --max-unpacked 4M",
        "info TRACE --max-unpacked 2K",
    ]],
    trace: archive::FILE,
    program: archive::run,
    seeds: seeds::archive,
};

/// The timeline's index, as it is found in the cache.
pub const INDEX: Target = Target {
    name: "index",
    files: &[cache::FILE],
    commands: &[&["view"]],
    trace: "",
    program: cache::run,
    seeds: seeds::index,
};

/// What no other target reaches.
pub const PARSERS: Target = Target {
    name: "parsers",
    files: &[parsers::FILE, "several/second", "several/third"],
    commands: &[
        // Parsers that are called directly.
        &["address", "entries", "tracefs", "jit-map", "request"],
        // Command lines that the input ends. They are parsed, and never run.
        &[
            "capture source -o out --stop-when=",
            "capture source -o out --max-size=",
            "capture source -o out --keep=",
            "perf-script --itrace=",
            "perf-script --time=",
            "perf-script --cpu=",
            "perf-script --fields=",
            "flow trace --period=",
            "flow trace --load=code0@",
            "flow trace --mtc-freq 3 --tsc-ctc-ratio=",
            "flow trace --cpu-model=",
            "diff before after --fail-over=",
            "diff before after --fail-over 1 --min-change=",
            "check trace --dump --offset=",
            "print trace --tz=",
        ],
        // Whole commands, on a CTF trace of three streams.
        &[
            "check TRACE --no-pager",
            "print TRACE --begin +4ns",
            "babeltrace2 TRACE",
            "why TRACE",
            "convert TRACE --to ctf -o out --force",
        ],
    ],
    trace: "several",
    program: parsers::run,
    seeds: seeds::parsers,
};
