//! An instruction set that no processor has, which shows that the outputs depend on none.

use sillage_flow::{Instruction, Isa, Mode, Op};

/// An instruction has four bytes: its index in [`OPS`], and the distance to its target.
pub struct Toy;

const OPS: [Op; 7] = [
    Op::Other,
    Op::Jump,
    Op::Conditional,
    Op::Call,
    Op::Return,
    Op::IndirectCall,
    Op::IndirectJump,
];

/// For the assembler. `at LINE, OP, TARGET` is an instruction of that line of `/src/toy.c`.
pub const MACROS: &str = r#"
    .file 1 "/src/toy.c"
    work = 0; goto = 1; maybe = 2; enter = 3; back = 4; dispatch = 5; switch = 6
    .macro at line, op, target=.
        .loc 1 \line view .Lview\@
        .long \op + (\target - .) * 256
    .endm
    .macro function name
        .type \name, %function
        \name:
    .endm
    .macro done name
        .size \name, . - \name
    .endm
    .text
"#;

impl Isa for Toy {
    fn decode(&self, bytes: &[u8], start: u64, _: Mode, each: &mut dyn FnMut(Instruction) -> bool) {
        for (&word, address) in bytes.as_chunks().0.iter().zip((start..).step_by(4)) {
            let word = i32::from_ne_bytes(word);
            let Some(&op) = OPS.get(word as usize & 0xff) else {
                return;
            };
            let is_direct = matches!(op, Op::Jump | Op::Conditional | Op::Call);
            let instruction = Instruction {
                address,
                op,
                target: is_direct.then(|| address.wrapping_add_signed((word >> 8).into())),
                length: 4,
                traits: 0,
                padded_bytes: Default::default(),
            };
            if !each(instruction) {
                return;
            }
        }
    }

    fn disassemble(&self, instruction: &Instruction, _: Mode) -> String {
        instruction.op.name().into()
    }

    fn system_call_bytes(&self, _: Mode) -> u64 {
        4
    }

    fn most_bytes(&self) -> u64 {
        4
    }
}
