//! The little of A64 that tracing depends on.

use crate::executed::{Executed, Kind};

/// For the names of [`crate::Program`].
pub fn opcode(mnemonic: &str) -> u32 {
    match mnemonic {
        "nop" => 0xd503_201f,
        "mov" => 0xaa00_03e1,
        "jcc" => 0x5400_0000,
        "jmp" => 0x1400_0000,
        "call" => 0x9400_0000,
        "ret" => 0xd65f_03c0,
        "retaa" => 0xd65f_0bff,
        "jmp*" => 0xd61f_0000,
        "call*" => 0xd63f_0000,
        "blraa" => 0xd73f_0801,
        "syscall" => 0xd400_0001,
        "sysret" | "iret" => 0xd69f_03e0,
        "isb" => 0xd503_3fdf,
        "wfi" => 0xd503_207f,
        _ => panic!("unknown instruction {mnemonic}"),
    }
}

/// A direct branch with its distance in bytes.
pub fn aimed(word: u32, distance: u64) -> u32 {
    let words = (distance >> 2) as u32;
    match word >> 24 {
        0x54 => word | (words & 0x7_ffff) << 5,
        _ => word | words & 0x3ff_ffff,
    }
}

/// As [`Executed::decode`].
pub fn decode(bytes: &[u8], address: u64) -> Executed {
    let word = u32::from_le_bytes(*bytes.first_chunk().expect("a whole instruction"));
    let distance = |low: u32, bits: u32| (word << (32 - low - bits)).cast_signed() >> (32 - bits);
    let (kind, words) = match (word >> 24, word >> 21 & 7) {
        (0x14..=0x17, _) => (Kind::Jump, distance(0, 26)),
        (0x94..=0x97, _) => (Kind::Call, distance(0, 26)),
        (0x54 | 0x34 | 0x35 | 0xb4 | 0xb5, _) => (Kind::Conditional, distance(5, 19)),
        (0x36 | 0x37 | 0xb6 | 0xb7, _) => (Kind::Conditional, distance(5, 14)),
        (0xd6 | 0xd7, 0) => (Kind::IndirectJump, 1),
        (0xd6 | 0xd7, 1) => (Kind::IndirectCall, 1),
        (0xd6, 2) => (Kind::Return, 1),
        (0xd6, 4) => (Kind::Far, 1),
        (0xd4, 0) => (Kind::SystemCall, 1),
        // An ISB is traced as a branch to the next instruction.
        _ if word == opcode("isb") => (Kind::Jump, 1),
        _ => (Kind::Plain, 1),
    };
    Executed {
        address,
        end: address + 4,
        kind,
        next: address.wrapping_add_signed(4 * i64::from(words)),
    }
}
