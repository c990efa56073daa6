//! Packets written as text, for cases that are to be read.
//!
//! Statements end at `;` or with their line, and have the manual's names in lower case. Numbers are
//! decimal or start with `0x`, and an address may be a place in the program.
//!
//! | Statement | Packets |
//! | --- | --- |
//! | `sync`, `sync PLACE` | PSB, MODE.Exec of 64 bits, a FUP if there is a place, and PSBEND |
//! | `tnt TTN`, `tnt64 TTN` | Short and long TNT, the oldest outcome first |
//! | `tip`, `pge`, `pgd`, `fup` | With no place the address is suppressed. `tip PLACE 2` sets IPBytes |
//! | `mode BITS [if]`, `tsx begin\|commit\|abort` | MODE.Exec and MODE.TSX |
//! | `db BYTES` | Any bytes, in hexadecimal |
//!
//! The others take the arguments of their methods, with `ip` or `guest` for a bit that is set.

use crate::packets::{IpKind, Packets};
use crate::program::Program;

pub(crate) fn bytes(words: &[&str]) -> impl Iterator<Item = u8> {
    (words.iter()).map(|word| u8::from_str_radix(word, 16).expect("a hexadecimal byte"))
}

pub(crate) fn for_each_statement(script: &str, mut each: impl FnMut(&str, &[&str])) {
    for statement in script.split([';', '\n']) {
        if let [name, words @ ..] = &Vec::from_iter(statement.split_whitespace())[..] {
            each(name, words);
        }
    }
}

impl Packets {
    pub fn from_script(script: &str, program: &Program) -> Self {
        let mut packets = Self::default();
        for_each_statement(script, |name, words| packets.add(name, words, program));
        packets
    }

    fn add(&mut self, name: &str, words: &[&str], program: &Program) {
        let wide = |at: usize| program.value(words[at]);
        let (byte, size) = (|at| wide(at) as u8, |at| wide(at) as usize);
        let has = |flag| words.contains(&flag);
        let mut with_ip = |kind| match words.len() {
            0 => self.ip(kind, None),
            1 => self.ip(kind, Some(wide(0))),
            _ => self.ip_in_form(kind, wide(0), byte(1)),
        };
        match name {
            "tip" => with_ip(IpKind::Tip),
            "pge" => with_ip(IpKind::Enable),
            "pgd" => with_ip(IpKind::Disable),
            "fup" => with_ip(IpKind::Fup),
            "sync" => {
                self.psb();
                self.mode_exec(64, false);
                if !words.is_empty() {
                    self.ip(IpKind::Fup, Some(wide(0)));
                }
                self.psbend();
            }
            "tnt" | "tnt64" => {
                let outcomes = Vec::from_iter(words.concat().chars().map(|it| it == 'T'));
                self.tnt(&outcomes, name == "tnt64");
            }
            "db" => self.bytes.extend(bytes(words)),
            "pad" => self.pad(),
            "psb" => self.psb(),
            "psbend" => self.psbend(),
            "ovf" => self.ovf(),
            "stop" => self.trace_stop(),
            "mode" => self.mode_exec(byte(0), has("if")),
            "tsx" => self.mode_tsx(has("begin"), has("abort")),
            "pip" => self.pip(wide(0), has("guest")),
            "vmcs" => self.vmcs(wide(0)),
            "tsc" => self.tsc(wide(0)),
            "tma" => self.tma(wide(0) as u16, wide(1) as u16),
            "mtc" => self.mtc(byte(0)),
            "cyc" => self.cyc(wide(0)),
            "cbr" => self.cbr(byte(0)),
            "mnt" => self.mnt(wide(0)),
            "ptw" => self.ptw(wide(0), size(1), has("ip")),
            "mwait" => self.mwait(byte(0), byte(1)),
            "pwre" => self.pwre(byte(0), byte(1)),
            "exstop" => self.exstop(has("ip")),
            "pwrx" => self.pwrx(byte(0), byte(1), byte(2)),
            "bbp" => self.bbp(byte(0), size(1)),
            "bip" => self.bip(byte(0), wide(1), size(2)),
            "bep" => self.bep(has("ip")),
            "cfe" => self.cfe(byte(0), byte(1), has("ip")),
            "evd" => self.evd(byte(0), wide(1)),
            _ => panic!("unknown packet {name}"),
        }
    }
}
