//! Random programs, each with a path through it and the true stack at every step.

use fastrand::Rng;

use crate::executed::{Executed, Kind, is_kernel};
use crate::program::{Isa, Program};

/// A program and a library that are too far apart for a direct branch, and a kernel.
const SECTIONS: [u64; 3] = [0x55aa_0000_f000, 0x7f12_3456_0000, 0xffff_ffff_8100_0000];
const FUNCTIONS: usize = 7;
const BLOCKS: usize = 5;
/// More than the CPU's stack of returns holds.
const MOST_DEPTH: usize = 90;

#[derive(Clone, Debug)]
pub struct Random {
    pub program: Program,
    pub path: Vec<Executed>,
    /// For each of `path`: the addresses of the open functions, the outermost first.
    pub stacks: Vec<Vec<u64>>,
}

/// Direct branches lead only forwards, so that no address comes twice between two packets.
fn function(rng: &mut Rng, section: usize, number: usize) -> String {
    let mut text = format!("f{section}_{number}: ");
    for block in 0..BLOCKS {
        let label = |block| format!(".b{section}_{number}_{block}");
        let later = (number + 1 < FUNCTIONS)
            .then(|| format!("f{section}_{}", rng.usize(number + 1..FUNCTIONS)));
        let plain = if rng.u8(..60) == 0 {
            300
        } else {
            rng.usize(..4)
        };
        let branch = match (rng.u8(..16), later) {
            (0..4, Some(callee)) => format!("call {callee}"),
            (4, Some(callee)) if block > 1 => format!("jmp {callee}"),
            (5, _) => format!("jmp {}", label(rng.usize(block + 1..=BLOCKS))),
            (6..8, _) => "call*".into(),
            (8, _) => "jmp*".into(),
            (9, _) if !is_kernel(SECTIONS[section]) => "syscall".into(),
            (10, _) => format!("call {}", label(block + 1)),
            _ => format!("jcc {}", label(rng.usize(1..=BLOCKS))),
        };
        let plain = String::from_iter((0..plain).map(|_| ["nop;", "mov;"][rng.usize(..2)]));
        text += &format!("{plain} {branch}; {}: ", label(block + 1));
    }
    text + "ret\n"
}

fn program(isa: Isa, rng: &mut Rng) -> Program {
    let mut text = String::new();
    for (section, address) in SECTIONS.into_iter().enumerate() {
        text += &format!("org {address:x}\n");
        text += match section {
            0 => "main: call*; call f0_0; jmp main\n",
            1 => "leaf: ret\n",
            _ => "_text: call f2_4; sysret\n handler: call f2_5; iret\n kernel_leaf: ret\n",
        };
        text.extend((0..FUNCTIONS).map(|number| function(rng, section, number)));
    }
    Program::assemble_for(isa, &text)
}

struct Walk<'a> {
    rng: Rng,
    program: &'a Program,
    /// Each function's address, and that at which its caller goes on.
    frames: Vec<(u64, u64)>,
}

impl Walk<'_> {
    fn any_function(&mut self, from: u64) -> u64 {
        let section = if is_kernel(from) {
            2
        } else {
            self.rng.usize(..2)
        };
        let is_deep = self.frames.len() > if is_kernel(from) { 4 } else { MOST_DEPTH };
        let number = self.rng.usize(..FUNCTIONS);
        match is_deep {
            true => self.program.address(["leaf", "kernel_leaf"][section / 2]),
            false => self.program.address(&format!("f{section}_{number}")),
        }
    }

    /// A `longjmp`, a tail call, or a case of a `switch`.
    fn jump(&mut self, executed: &Executed) -> u64 {
        let (top, own) = (self.frames.len() - 1, self.frames[self.frames.len() - 1].0);
        let outer = self.rng.usize(..top);
        // No trace tells to which of a function's frames a jump returns.
        let is_plain = (self.frames[outer + 1..].iter())
            .all(|&(function, _)| function != self.frames[outer].0 && !is_kernel(function));
        match self.rng.u8(..8) {
            0 if is_plain => {
                let target = self.frames[outer + 1].1;
                self.frames.truncate(outer + 1);
                target
            }
            1 | 2 => {
                self.frames[top].0 = self.any_function(own);
                self.frames[top].0
            }
            _ => executed.end,
        }
    }

    fn step(&mut self, address: u64) -> Executed {
        if !is_kernel(address) && self.rng.u8(..200) == 0 {
            let handler = self.program.address("handler");
            self.frames.push((handler, address));
            return Executed::interrupt(address, handler);
        }
        let mut executed = self.program.instruction(address);
        let is_entry = |it| !self.program.place(it).starts_with('.');
        executed.next = match executed.kind {
            Kind::Conditional if self.rng.u8(..3) > 0 => executed.end,
            Kind::Jump if is_entry(executed.next) => {
                self.frames.last_mut().expect("a frame").0 = executed.next;
                executed.next
            }
            Kind::IndirectJump => self.jump(&executed),
            Kind::IndirectCall => self.any_function(address),
            Kind::SystemCall => self.program.address("_text"),
            Kind::Return | Kind::Far => self.frames.pop().expect("a caller").1,
            _ => executed.next,
        };
        if matches!(
            executed.kind,
            Kind::Call | Kind::IndirectCall | Kind::SystemCall
        ) && (executed.kind != Kind::Call || executed.next != executed.end)
        {
            self.frames.push((executed.next, executed.end));
        }
        executed
    }
}

impl Random {
    pub fn new(seed: u64, steps: usize) -> Self {
        Self::of(Isa::X86, seed, steps)
    }

    pub fn of(isa: Isa, seed: u64, steps: usize) -> Self {
        let mut rng = Rng::with_seed(seed);
        let program = program(isa, &mut rng);
        let mut address = program.address("main");
        let mut walk = Walk {
            rng,
            program: &program,
            frames: vec![(address, 0)],
        };
        let (mut path, mut stacks) = (Vec::new(), Vec::new());
        while path.len() < steps || is_kernel(address) {
            stacks.push(Vec::from_iter(walk.frames.iter().map(|frame| frame.0)));
            let executed = walk.step(address);
            address = executed.next;
            path.push(executed);
        }
        Self {
            program,
            path,
            stacks,
        }
    }
}
