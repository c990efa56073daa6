//! First inputs, from the project's own fixtures. Each is a list of its target's files.

mod archives;
mod ctf;
mod hardware;
mod indexes;
mod parsers;

use std::fs;
use std::path::{Path, PathBuf};

pub use archives::archive;
pub use ctf::{ctf2, relay, tsdl};
pub use hardware::{coresight, intel_pt, perf_files};
pub use indexes::index;
pub use parsers::{parsers, several_streams};
use sillage_open::spool::{self, Spool};

type Seeds = Vec<Vec<Vec<u8>>>;

const DATA: &str = "crates/cli/tests/data";

fn fixture(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

fn read(path: impl AsRef<Path>) -> Vec<u8> {
    fs::read(&path).unwrap_or_else(|cause| panic!("{}: {cause}", path.as_ref().display()))
}

fn unpack(archive: &str) -> Spool {
    let unpacked = spool::unpack_file(&fixture(archive), spool::Limits::default());
    unpacked.ok().flatten().expect("an archive")
}

fn members(archive: &str, names: &[&str]) -> Vec<Vec<u8>> {
    let spool = unpack(archive);
    Vec::from_iter(names.iter().map(|name| read(spool.path().join(name))))
}

fn singly(files: impl IntoIterator<Item = Vec<u8>>) -> Seeds {
    files.into_iter().map(|file| vec![file]).collect()
}

/// Puts in the working folder the files that commands need and that no input changes.
pub fn lay_out_companions() {
    let copy = |archive: &str, folder: &str, names: &[&str]| {
        for (name, bytes) in names.iter().zip(members(archive, names)) {
            let path = Path::new(folder).join(name);
            fs::create_dir_all(path.parent().expect("a folder")).expect("room");
            fs::write(path, bytes).expect("room");
        }
    };
    copy(
        "samples/intel-pt-synthesized.tar.xz",
        "sample",
        &["perf.data", "libnumbers.so"],
    );
    copy(
        &format!("{DATA}/perf-dwarf.tar.xz"),
        ".",
        &["perf-dwarf/perf.data", "perf-dwarf/libspin.so"],
    );
    ctf::write_kernel_trace();
    hardware::write_companions();
}

pub fn perf() -> Seeds {
    let forms = ["group", "regs", "callchains", "lost", "switch-events-all"]
        .map(|form| format!("perf-forms/{form}/perf.data"));
    let recorded = members(
        &format!("{DATA}/perf-forms.tar.xz"),
        &forms.each_ref().map(String::as_str),
    );
    singly(recorded.into_iter().chain(hardware::perf_files()))
}

pub fn trace_dat() -> Seeds {
    let names = ["events", "function-graph", "overrun", "stacks", "stacks-v6"];
    singly(names.map(|name| read(fixture(&format!("{DATA}/{name}.dat")))))
}

pub fn ftrace_text() -> Seeds {
    let names = ["graph", "trace", "events", "pipe"].map(|name| format!("ftrace-text/{name}.txt"));
    let texts = members(
        &format!("{DATA}/ftrace-text.tar.xz"),
        &names.each_ref().map(String::as_str),
    );
    let excerpts = texts.iter().flat_map(|text| {
        let lines = Vec::from_iter(text.split_inclusive(|&byte| byte == b'\n'));
        Vec::from_iter(lines.chunks(30).take(4).map(<[_]>::concat))
    });
    singly(excerpts)
}

pub fn rtems() -> Seeds {
    let records = read(fixture("crates/capture/tests/rtems-stream.bin"));
    singly([
        records[..4000].to_vec(),
        read(fixture("samples/rtems-fatal-dump.log")),
    ])
}

pub fn binary() -> Seeds {
    let demo = members("samples/intel-pt-synthesized.tar.xz", &["demo"]);
    let spinner = members(
        &format!("{DATA}/perf-dwarf.tar.xz"),
        &["perf-dwarf/spinner"],
    );
    vec![demo, [vec![Vec::new()], spinner].concat()]
}

pub fn typed() -> Seeds {
    let texts = [
        "prev_state == preempted or (flags & O_CREAT and not filename ~ '/tmp/*')",
        "sched_switch.next_tid >= 0x10 && args[0] < 10ms || dev == 254:32",
        "+1.5us",
        "1970-01-01 00:00:00.000000020",
        "sched_*,irq_handler_entry",
        "kernel=-3us",
        "6.1.0-47-amd64",
        "ffffffff81000000 T _stext\nffffffffc0001000 t spin\t[motor]\n",
        "prev_state=256",
        "[11:00:13.799] (+0.000001) host sched_switch: { cpu_id = 0 }, { prev_comm = \"a\", prev_state = 1 }",
        "bash-12 [001] d..2. 5.000001: sched_switch: prev_comm=bash prev_state=S ==> next_pid=0",
        "[switch]\nevent = \"sched_switch\"\nprev_id = \"prev_tid\"\nnext_id = \"next_tid\"\n",
        "[[event]]\nnames = [\"sched_switch\"]\nsummary = \"A switch.\"\nonly = \"6.1..\"\n[event.fields]\n\
         prev_tid = { meaning = \"Who.\", decode = \"enum\", values = { 1 = \"one\" }, flags = { 2 = \"two\" } }\n",
    ];
    let maps = ["zephyr", "freertos"].map(|name| read(fixture(&format!("maps/{name}.toml"))));
    singly(texts.map(Vec::from).into_iter().chain(maps))
}
