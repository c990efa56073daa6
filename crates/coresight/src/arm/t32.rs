//! T32's branches, with those of the M profile.

use sillage_flow::Op;

use super::a32::{LR, PC, SP, barrier, coprocessor_barrier};
use super::{Effect, field, signed, traits};

/// From this second byte on, an instruction has two halfwords.
pub(super) const FIRST_WIDE: u8 = 0xe8;

/// How many instructions an IT makes conditional.
pub(super) fn governed_by(bytes: &[u8]) -> Option<u32> {
    match *bytes {
        [mask, 0xbf] if mask & 15 != 0 => Some(4 - mask.trailing_zeros()),
        _ => None,
    }
}

pub(super) fn narrow(half: u32) -> Effect {
    let (source, is_to_pc) = (field(half, 3, 4), half & 0x87 == 0x87);
    match half >> 8 {
        0xd0..=0xdd => Effect::direct(Op::Conditional, 4 + 2 * signed(half, 0, 8)),
        0xe0..=0xe7 => Effect::direct(Op::Jump, 4 + 2 * signed(half, 0, 11)),
        // CBZ and CBNZ.
        0xb1 | 0xb3 | 0xb9 | 0xbb => {
            let distance = field(half, 9, 1) << 6 | field(half, 3, 5) << 1;
            Effect::direct(Op::Conditional, 4 + i64::from(distance))
        }
        // BLX and BX, and their forms that leave the secure state.
        0x47 if half & 0x80 != 0 => Effect::indirect(Op::IndirectCall),
        0x47 if source == LR => Effect::indirect(Op::Return),
        0x47 => Effect::indirect(Op::IndirectJump),
        // MOV and ADD.
        0x46 if is_to_pc && source == LR => Effect::indirect(Op::Return),
        0x44 | 0x46 if is_to_pc => Effect::indirect(Op::IndirectJump),
        // POP.
        0xbd => Effect::indirect(Op::Return),
        0xdf => Effect::indirect(Op::SystemCall).with(traits::TRAP),
        0xbf if matches!(half & 0xff, 0x20 | 0x30) => Effect::NONE.with(traits::WAIT),
        _ => Effect::NONE,
    }
}

/// The first halfword is the high one.
pub(super) fn wide(word: u32, address: u64) -> Effect {
    let (base, is_to_pc, has_pc) = (
        field(word, 16, 4),
        field(word, 12, 4) == PC,
        field(word, 15, 1) == 1,
    );
    let is_pop = base == SP && field(word, 8, 4) == 0b1011;
    Effect::indirect(match word >> 20 {
        0xf00..=0xf7f if has_pc => return control(word, address),
        // RFE.
        0xe81 | 0xe83 | 0xe99 | 0xe9b => Op::InterruptReturn,
        // LDM.
        0xe8b if has_pc && base == SP => Op::Return,
        0xe89 | 0xe8b | 0xe91 | 0xe93 if has_pc => {
            // With the PC as its base, it is CLRM.
            if base == PC {
                Op::Other
            } else {
                Op::IndirectJump
            }
        }
        // TBB and TBH.
        0xe8d if word & 0xffe0 == 0xf000 => Op::IndirectJump,
        // LDR.
        0xf85 if is_to_pc && is_pop => Op::Return,
        0xf85 | 0xf8d if is_to_pc => Op::IndirectJump,
        0xee0 => return coprocessor_barrier(word),
        _ => Op::Other,
    })
}

/// The group "branches and miscellaneous control".
fn control(word: u32, address: u64) -> Effect {
    let (sign, j1, j2, low) = (
        field(word, 26, 1),
        field(word, 13, 1),
        field(word, 11, 1),
        field(word, 0, 11),
    );
    let [i1, i2] = [j1, j2].map(|j| !(j ^ sign) & 1);
    let far = 4 + 2 * signed(
        sign << 23 | i1 << 22 | i2 << 21 | field(word, 16, 10) << 11 | low,
        0,
        24,
    );
    let near = 4 + 2 * signed(
        sign << 19 | j2 << 18 | j1 << 17 | field(word, 16, 6) << 11 | low,
        0,
        20,
    );
    match (field(word, 14, 1), field(word, 12, 1)) {
        (1, 1) => Effect::direct(Op::Call, far),
        (0, 1) => Effect::direct(Op::Jump, far),
        (1, _) if word & 1 == 0 => {
            Effect::direct(Op::Call, far - (address & 2).cast_signed()).with(traits::EXCHANGE)
        }
        (1, _) => low_overhead_loop(word),
        _ if field(word, 23, 3) != 7 => Effect::direct(Op::Conditional, near),
        _ => match word >> 20 {
            0xf3a if word & 0xfe == 2 => Effect::NONE.with(traits::WAIT),
            0xf3b => barrier(word),
            // BXJ.
            0xf3c => Effect::indirect(Op::IndirectJump),
            0xf3d => Effect::indirect(Op::InterruptReturn),
            // HVC and SMC.
            0xf7e | 0xf7f if j1 == 0 => Effect::indirect(Op::Interrupt).with(traits::TRAP),
            _ => Effect::NONE,
        },
    }
}

/// Armv8.1-M's WLS and LE, with or without tail predication.
fn low_overhead_loop(word: u32) -> Effect {
    let distance = i64::from(field(word, 1, 10) << 2 | field(word, 11, 1) << 1);
    match (word >> 20, field(word, 16, 4), field(word, 13, 1)) {
        (0xf00..=0xf02, PC, 0) => Effect::direct(Op::Conditional, 4 - distance),
        (0xf00..=0xf04, _, 0) => Effect::direct(Op::Conditional, 4 + distance),
        _ => Effect::NONE,
    }
}
