//! Arm's three instruction sets, as far as the flow depends on them.
//!
//! Instructions are little-endian, even where data is not.

mod a32;
mod a64;
mod t32;

use sillage_flow::{Block, Instruction, Isa, Mode, Op};
use yaxpeax_arch::{Decoder, U8Reader};
use yaxpeax_arm::{armv7, armv8::a64::InstDecoder};

/// The bits of [`Instruction::traits`].
pub(crate) mod traits {
    /// ISB or TSTART, which have an atom though they are no branch.
    pub const BARRIER: u8 = 1;
    /// WFI and its like, which have one on some units.
    pub const WAIT: u8 = 2;
    /// DMB or DSB, which have one on some PTMs.
    pub const FENCE: u8 = 4;
    /// SVC, HVC or SMC, which leave by an exception and have no atom.
    pub const TRAP: u8 = 8;
    /// Its target is in the other 32-bit instruction set.
    pub const EXCHANGE: u8 = 16;
}

/// What an instruction does to the flow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Effect {
    op: Op,
    /// From its own address.
    distance: Option<i64>,
    traits: u8,
}

impl Effect {
    const NONE: Self = Self::indirect(Op::Other);

    const fn indirect(op: Op) -> Self {
        Self {
            op,
            distance: None,
            traits: 0,
        }
    }

    fn direct(op: Op, distance: i64) -> Self {
        Self {
            distance: Some(distance),
            ..Self::indirect(op)
        }
    }

    fn with(self, traits: u8) -> Self {
        Self { traits, ..self }
    }
}

/// The `bits` bits of `word` from `low` up.
#[inline(always)]
fn field(word: u32, low: u32, bits: u32) -> u32 {
    word >> low & ((1 << bits) - 1)
}

#[inline(always)]
fn signed(word: u32, low: u32, bits: u32) -> i64 {
    ((word << (32 - low - bits)).cast_signed() >> (32 - bits)).into()
}

pub struct Arm;

impl Isa for Arm {
    fn decode(
        &self,
        mut bytes: &[u8],
        mut address: u64,
        mode: Mode,
        each: &mut dyn FnMut(Instruction) -> bool,
    ) {
        // Instructions that an IT has yet to make conditional.
        let mut governed = 0;
        loop {
            let (length, effect) = match (mode, bytes) {
                (Mode::T32, &[low, high, ..]) if high < t32::FIRST_WIDE => {
                    (2, t32::narrow(u16::from_le_bytes([low, high]).into()))
                }
                (Mode::T32, &[a, b, c, d, ..]) => {
                    (4, t32::wide(u32::from_le_bytes([c, d, a, b]), address))
                }
                (Mode::A32, &[a, b, c, d, ..]) => {
                    (4, a32::effect(u32::from_le_bytes([a, b, c, d])))
                }
                (Mode::A64, &[a, b, c, d, ..]) => {
                    (4, a64::effect(u32::from_le_bytes([a, b, c, d])))
                }
                _ => return,
            };
            let width = if mode == Mode::A64 {
                u64::MAX
            } else {
                u32::MAX.into()
            };
            let mut instruction = Instruction {
                address,
                op: match effect.op {
                    Op::Jump if governed > 0 => Op::Conditional,
                    op => op,
                },
                target: effect
                    .distance
                    .map(|it| address.wrapping_add_signed(it) & width),
                length,
                traits: effect.traits,
                padded_bytes: [0; Instruction::MOST_BYTES],
            };
            match *bytes {
                [a, b, c, d, ..] if length == 4 => {
                    instruction.padded_bytes[..4].copy_from_slice(&[a, b, c, d])
                }
                _ => instruction.padded_bytes[..2].copy_from_slice(&bytes[..2]),
            }
            if mode == Mode::T32 {
                governed = t32::governed_by(instruction.bytes()).unwrap_or(governed.max(1) - 1);
            }
            if !each(instruction) {
                return;
            }
            (bytes, address) = (&bytes[length.into()..], instruction.end());
        }
    }

    fn disassemble(&self, instruction: &Instruction, mode: Mode) -> String {
        let reader = &mut U8Reader::new(instruction.bytes());
        let word =
            (instruction.bytes().iter().rev()).fold(0, |word, &byte| word << 8 | u32::from(byte));
        let text = match mode {
            Mode::A64 => InstDecoder::default()
                .decode(reader)
                .ok()
                .map(|it| it.to_string()),
            // The library panics at a pair of registers that starts with the PC.
            Mode::A32 if word & 0x0e10_f0d0 == 0xf0d0 => None,
            _ => {
                let decoder = armv7::InstDecoder::default().with_thumb_mode(mode == Mode::T32);
                decoder.decode(reader).ok().map(|it| it.to_string())
            }
        };
        match (text, instruction.target) {
            (Some(text), Some(target)) => {
                format!("{}{target:#x}", text.split('$').next().unwrap_or(""))
            }
            (Some(text), None) => text,
            (None, _) => format!(".inst {word:#x}"),
        }
    }

    fn target_mode(&self, block: &Block) -> Mode {
        match (block.traits & traits::EXCHANGE, block.mode) {
            (0, mode) => mode,
            (_, Mode::T32) => Mode::A32,
            _ => Mode::T32,
        }
    }

    fn system_call_bytes(&self, mode: Mode) -> u64 {
        if mode == Mode::T32 { 2 } else { 4 }
    }

    fn most_bytes(&self) -> u64 {
        4
    }
}
