//! A32's branches, among which is whatever writes the PC.

use sillage_flow::Op;

use super::{Effect, field, signed, traits};

pub(super) const SP: u32 = 13;
pub(super) const LR: u32 = 14;
pub(super) const PC: u32 = 15;
const ALWAYS: u32 = 14;

pub(super) fn effect(word: u32) -> Effect {
    let (condition, distance) = (word >> 28, 8 + 4 * signed(word, 0, 24));
    let (base, is_to_pc, is_load) = (
        field(word, 16, 4),
        field(word, 12, 4) == PC,
        field(word, 20, 1) == 1,
    );
    let is_pop = base == SP && field(word, 23, 2) == 0b01;
    let return_if = |is_return| {
        Effect::indirect(if is_return {
            Op::Return
        } else {
            Op::IndirectJump
        })
    };
    match field(word, 24, 4) {
        _ if condition == 15 => unconditional(word, distance),
        0..=3 if is_to_pc => arithmetic(word),
        // HVC and SMC.
        1 if matches!(word & 0x00f0_00f0, 0x40_0070 | 0x60_0070) => {
            Effect::indirect(Op::Interrupt).with(traits::TRAP)
        }
        1 if word & 0x00ff_ffff == 0x60_006e => Effect::indirect(Op::InterruptReturn),
        // LDR, of a word.
        4 | 5 if is_to_pc && is_load && field(word, 22, 1) == 0 => return_if(is_pop),
        6 | 7 if is_to_pc && is_load && word & 0x40_0010 == 0 => return_if(false),
        // LDM.
        8 | 9 if is_load && field(word, 15, 1) == 1 => match field(word, 22, 1) {
            1 => Effect::indirect(Op::InterruptReturn),
            _ => return_if(base == SP || base == 11),
        },
        10 if condition == ALWAYS => Effect::direct(Op::Jump, distance),
        10 => Effect::direct(Op::Conditional, distance),
        11 => Effect::direct(Op::Call, distance),
        14 => coprocessor_barrier(word),
        15 => Effect::indirect(Op::SystemCall).with(traits::TRAP),
        _ => Effect::NONE,
    }
}

fn unconditional(word: u32, distance: i64) -> Effect {
    match field(word, 25, 3) {
        // BLX.
        5 => Effect::direct(Op::Call, distance + 2 * i64::from(field(word, 24, 1)))
            .with(traits::EXCHANGE),
        // RFE.
        4 if word & 0x50_0000 == 0x10_0000 => Effect::indirect(Op::InterruptReturn),
        _ if word >> 20 == 0xf57 => barrier(word),
        _ => Effect::NONE,
    }
}

/// With the PC where a result's register would be.
fn arithmetic(word: u32) -> Effect {
    let (is_immediate, operation, sets_flags) = (
        field(word, 25, 1) == 1,
        field(word, 21, 4),
        field(word, 20, 1) == 1,
    );
    let is_multiply_or_transfer = !is_immediate && word & 0x90 == 0x90;
    const MOV: u32 = 13;
    Effect::indirect(match (operation, word & 0x0ff0_00f0) {
        (_, 0x0120_0010) if word & 15 == LR => Op::Return,
        // BX and BXJ.
        (_, 0x0120_0010 | 0x0120_0020) => Op::IndirectJump,
        (_, 0x0120_0030) => Op::IndirectCall,
        _ if word & 0x0fff_fffe == 0x0320_f002 => return Effect::NONE.with(traits::WAIT),
        // The comparisons have no result, and other instructions use their room.
        (8..=11, _) => Op::Other,
        _ if is_multiply_or_transfer => Op::Other,
        _ if sets_flags => Op::InterruptReturn,
        (MOV, _) if !is_immediate && word & 0xfff == LR => Op::Return,
        _ => Op::IndirectJump,
    })
}

pub(super) fn barrier(word: u32) -> Effect {
    Effect::NONE.with(match field(word, 4, 4) {
        4 | 5 => traits::FENCE,
        6 => traits::BARRIER,
        _ => 0,
    })
}

/// Before Armv7, barriers were writes to coprocessor 15.
pub(super) fn coprocessor_barrier(word: u32) -> Effect {
    Effect::NONE.with(match word & 0x0fff_0fff {
        0x0e07_0f9a | 0x0e07_0fba => traits::FENCE,
        0x0e07_0f95 => traits::BARRIER,
        _ => 0,
    })
}
