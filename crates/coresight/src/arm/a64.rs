//! A64's branches.

use sillage_flow::Op;

use super::{Effect, field, signed, traits};

#[inline(always)]
pub(super) fn effect(word: u32) -> Effect {
    // All that matters is in the group "branches, exception generating and system".
    if field(word, 26, 3) != 0b101 {
        return Effect::NONE;
    }
    let direct = |op, low, bits| Effect::direct(op, 4 * signed(word, low, bits));
    match (word >> 24, field(word, 14, 2)) {
        (0x14..=0x17, _) => direct(Op::Jump, 0, 26),
        (0x94..=0x97, _) => direct(Op::Call, 0, 26),
        // B.cond and BC.cond; CBZ and CBNZ.
        (0x54 | 0x34 | 0x35 | 0xb4 | 0xb5, _) => direct(Op::Conditional, 5, 19),
        // TBZ and TBNZ.
        (0x36 | 0x37 | 0xb6 | 0xb7, _) => direct(Op::Conditional, 5, 14),
        // CB, CBB and CBH, which compare and branch.
        (0x74, 0 | 2 | 3) | (0xf4, 0) | (0x75 | 0xf5, 0 | 2) => direct(Op::Conditional, 5, 9),
        // RETAASPPC and RETABSPPC.
        (0x55, _) if word & 0x00c0_001f == 0x1f => Effect::indirect(Op::Return),
        (0xd4, _) if field(word, 21, 3) == 0 => match field(word, 0, 5) {
            1 => Effect::indirect(Op::SystemCall).with(traits::TRAP),
            2 | 3 => Effect::indirect(Op::Interrupt).with(traits::TRAP),
            _ => Effect::NONE,
        },
        (0xd5, _) => system(word),
        (0xd6 | 0xd7, _) if field(word, 16, 5) == 31 => to_register(word),
        _ => Effect::NONE,
    }
}

fn system(word: u32) -> Effect {
    const ISB: u32 = 0xd503_30df;
    const TSTART: u32 = 0xd523_3060;
    const WFE_AND_WFI: [u32; 2] = [0xd503_205f, 0xd503_207f];
    const WFET_AND_WFIT: u32 = 0xd503_1000;
    Effect::NONE.with(match word {
        _ if word & !0xf00 == ISB || word & !31 == TSTART => traits::BARRIER,
        _ if WFE_AND_WFI.contains(&word) || word & !63 == WFET_AND_WFIT => traits::WAIT,
        _ => 0,
    })
}

/// With or without a key to authenticate the address.
fn to_register(word: u32) -> Effect {
    let (kind, key, register, modifier) = (
        field(word, 21, 4),
        field(word, 10, 6),
        field(word, 5, 5),
        field(word, 0, 5),
    );
    let (is_plain, has_key) = (key == 0 && modifier == 0, key >> 1 == 1);
    let has_key_alone = has_key && modifier == 31;
    Effect::indirect(match kind {
        0 if is_plain || has_key_alone => Op::IndirectJump,
        1 if is_plain || has_key_alone => Op::IndirectCall,
        8 if has_key => Op::IndirectJump,
        9 if has_key => Op::IndirectCall,
        2 if is_plain || has_key && register == 31 => Op::Return,
        4 if register == 31 && (is_plain || has_key_alone) => Op::InterruptReturn,
        // TEXIT.
        7 if register == 31 && modifier == 0 && key < 2 => Op::InterruptReturn,
        _ => Op::Other,
    })
}
