//! x86 instructions, as far as the flow depends on them.

use iced_x86::{Code, Decoder, DecoderOptions, FastFormatter, Mnemonic, OpKind};
use sillage_flow::{Instruction, Isa, Mode, Op};

pub struct X86;

fn decoder(bytes: &[u8], address: u64, mode: Mode) -> Decoder<'_> {
    let bits = match mode {
        Mode::Bits16 => 16,
        Mode::Bits32 => 32,
        _ => 64,
    };
    Decoder::with_ip(bits, bytes, address, DecoderOptions::NO_INVALID_CHECK)
}

/// Instructions that leave by a fault or by an exit from a virtual machine, such as `ud2` and
/// `vmcall`, are no branches: the trace has an interrupt before them.
fn op_of(decoded: &iced_x86::Instruction) -> Op {
    use Mnemonic::*;
    let is_far = matches!(
        decoded.op0_kind(),
        OpKind::FarBranch16 | OpKind::FarBranch32
    ) || matches!(
        decoded.code(),
        Code::Jmp_m1616
            | Code::Jmp_m1632
            | Code::Jmp_m1664
            | Code::Call_m1616
            | Code::Call_m1632
            | Code::Call_m1664
    );
    let is_direct = matches!(
        decoded.op0_kind(),
        OpKind::NearBranch16 | OpKind::NearBranch32 | OpKind::NearBranch64
    );
    match (decoded.mnemonic(), is_direct) {
        (Jmp, true) => Op::Jump,
        (Jmp, _) if is_far => Op::FarJump,
        (Jmp, _) => Op::IndirectJump,
        (Call, true) => Op::Call,
        (Call, _) if is_far => Op::FarCall,
        (Call, _) => Op::IndirectCall,
        // Its operand is where an abort would go.
        (Xbegin, _) => Op::Other,
        (_, true) => Op::Conditional,
        (Ret, _) => Op::Return,
        (Retf, _) => Op::FarReturn,
        (Syscall | Sysenter, _) => Op::SystemCall,
        (Sysret | Sysretq | Sysexit | Sysexitq, _) => Op::SystemReturn,
        (Int | Int1 | Int3, _) => Op::Interrupt,
        (Iret | Iretd | Iretq | Uiret | Erets | Eretu | Rsm, _) => Op::InterruptReturn,
        (Vmlaunch | Vmresume, _) => Op::VmEntry,
        _ => Op::Other,
    }
}

pub fn writes_cr3(instruction: &Instruction) -> bool {
    matches!(
        instruction.bytes(),
        [0x0f, 0x22, 0xd8..=0xdf] | [0x40..=0x4f, 0x0f, 0x22, 0xd8..=0xdf]
    )
}

impl Isa for X86 {
    fn decode(
        &self,
        bytes: &[u8],
        address: u64,
        mode: Mode,
        each: &mut dyn FnMut(Instruction) -> bool,
    ) {
        let (mut decoder, mut decoded) =
            (decoder(bytes, address, mode), iced_x86::Instruction::new());
        loop {
            let rest = &bytes[decoder.position()..];
            decoder.decode_out(&mut decoded);
            if decoded.is_invalid() {
                return;
            }
            let op = op_of(&decoded);
            let mut instruction = Instruction {
                address: decoded.ip(),
                op,
                target: matches!(op, Op::Jump | Op::Call | Op::Conditional)
                    .then(|| decoded.near_branch_target()),
                length: decoded.len() as u8,
                traits: 0,
                padded_bytes: [0; Instruction::MOST_BYTES],
            };
            instruction.padded_bytes[..decoded.len()].copy_from_slice(&rest[..decoded.len()]);
            if !each(instruction) {
                return;
            }
        }
    }

    fn disassemble(&self, instruction: &Instruction, mode: Mode) -> String {
        let (mut formatter, mut text) = (FastFormatter::new(), String::new());
        let options = formatter.options_mut();
        options.set_use_hex_prefix(true);
        options.set_uppercase_hex(false);
        options.set_space_after_operand_separator(true);
        formatter.format(
            &decoder(instruction.bytes(), instruction.address, mode).decode(),
            &mut text,
        );
        text
    }

    fn system_call_bytes(&self, _: Mode) -> u64 {
        2
    }

    fn most_bytes(&self) -> u64 {
        15
    }
}
