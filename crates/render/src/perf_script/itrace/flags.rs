//! What perf calls the kinds of branch.

use sillage_flow::Op;

pub const BRANCH: u16 = 1;
pub const CALL: u16 = 1 << 1;
pub const RETURN: u16 = 1 << 2;
const CONDITIONAL: u16 = 1 << 3;
pub const SYSTEM: u16 = 1 << 4;
pub const ASYNC: u16 = 1 << 5;
pub const INTERRUPT: u16 = 1 << 6;
pub const ABORT: u16 = 1 << 7;
pub const TRACE_BEGIN: u16 = 1 << 8;
pub const TRACE_END: u16 = 1 << 9;
pub const IN_TRANSACTION: u16 = 1 << 10;
const VM_ENTRY: u16 = 1 << 11;

/// One for each bit.
const LETTERS: &str = "bcrosyiABExg";

#[inline(always)]
pub fn of(op: Op) -> u16 {
    match op {
        Op::Other => 0,
        Op::Jump | Op::IndirectJump | Op::FarJump => BRANCH,
        Op::Conditional => BRANCH | CONDITIONAL,
        Op::Call | Op::IndirectCall | Op::FarCall => BRANCH | CALL,
        Op::Return | Op::FarReturn => BRANCH | RETURN,
        Op::SystemCall => BRANCH | CALL | SYSTEM,
        Op::SystemReturn => BRANCH | RETURN | SYSTEM,
        Op::Interrupt => BRANCH | CALL | INTERRUPT,
        Op::InterruptReturn => BRANCH | RETURN | INTERRUPT,
        Op::VmEntry => BRANCH | CALL | VM_ENTRY,
    }
}

#[inline(always)]
pub fn may_leave_kernel(op: Op) -> bool {
    matches!(op, Op::SystemReturn | Op::InterruptReturn | Op::FarReturn)
}

fn letters(flags: u16) -> String {
    let set = (LETTERS.chars().zip(0..)).filter(|(_, bit)| flags >> bit & 1 == 1);
    set.map(|(letter, _)| letter).collect()
}

fn name(flags: u16) -> Option<&'static str> {
    Some(match &*letters(flags) {
        "b" => "jmp",
        "bc" => "call",
        "br" => "return",
        "bo" => "jcc",
        "bcs" => "syscall",
        "brs" => "sysret",
        "bci" => "int",
        "bri" => "iret",
        "by" => "async",
        "bcyi" => "hw int",
        "bA" => "tx abrt",
        "bB" => "tr strt",
        "bE" => "tr end",
        "bcg" => "vmentry",
        _ => return None,
    })
}

/// The field, with the blanks around it.
pub fn column(flags: u16) -> String {
    let edges = [(0, ""), (TRACE_BEGIN, "tr strt "), (TRACE_END, "tr end  ")];
    let named = edges.into_iter().find_map(|(edge, words)| {
        let name = format!("{words}{}", name(flags & !(edge | IN_TRANSACTION))?);
        let note = if flags & IN_TRANSACTION == 0 {
            ""
        } else {
            "(x)"
        };
        Some(format!("{name:15}{note:>6}"))
    });
    format!("  {:21} ", named.unwrap_or_else(|| letters(flags)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flags_are_named_or_else_spelt() {
        for (flags, text) in [
            (0, "                        "),
            (of(Op::SystemCall) | TRACE_END, "  tr end  syscall       "),
            (of(Op::Jump) | TRACE_END, "  tr end                "),
            (of(Op::Call) | IN_TRANSACTION, "  call              (x) "),
            (IN_TRANSACTION, "  x                     "),
        ] {
            assert_eq!(column(flags), text);
        }
    }
}
