//! The instructions that a real AArch64 program runs under QEMU.

use std::fs;
use std::path::Path;
use std::process::Command;

use super::a64;
use crate::executed::Executed;
use crate::recording::{Mapping, Stepped};

/// Where Debian has the dynamic loader.
const ROOT: &str = "/usr/aarch64-linux-gnu";

pub const COMPILER: &str = "clang --target=aarch64-linux-gnu -fuse-ld=lld -nostdlib -ffreestanding";
/// The source of each program's `_start`.
pub const START: &str = include_str!("start.c");

/// Follows a program of one thread, with no signals, from just before `main` to its exit.
pub fn step(program: &Path) -> Stepped {
    let (log, mut qemu) = (program.with_extension("log"), Command::new("qemu-aarch64"));
    qemu.env("QEMU_SINGLESTEP", "1")
        .env("QEMU_ONE_INSN_PER_TB", "1");
    qemu.args(["-L", ROOT, "-d", "exec,nochain,strace", "-D"]);
    let ran = qemu.args([&log, program]).output();
    let ran = ran.expect("qemu-aarch64 must be installed");
    assert!(ran.status.success(), "{ran:?}");
    let (mappings, files): (Vec<_>, Vec<_>) =
        Mapping::all_of_code(&String::from_utf8_lossy(&ran.stdout)).unzip();
    let decode = |address: u64| {
        let index = mappings
            .iter()
            .position(|it| address.wrapping_sub(it.start) < it.length);
        let index = index.expect("a mapping of the code");
        let offset = address - mappings[index].start + mappings[index].offset;
        a64::decode(&files[index][offset as usize..], address)
    };
    let (text, mut path) = (fs::read_to_string(&log).unwrap(), Vec::<Executed>::new());
    fs::remove_file(log).unwrap();
    for line in text.lines().skip_while(|line| !line.contains(" write(1,")) {
        if let Some(address) = line
            .strip_prefix("Trace ")
            .and_then(|it| it.split('/').nth(1))
        {
            let address = u64::from_str_radix(address, 16).unwrap();
            path.last_mut()
                .into_iter()
                .for_each(|last| last.next = address);
            path.push(decode(address));
        }
    }
    Stepped { path, mappings }
}
