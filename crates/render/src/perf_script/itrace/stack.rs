//! A thread's calls and last branches as perf keeps them: by return addresses alone.
//! [`sillage_flow::calls`] knows better.

use sillage_flow::Code;

use super::flags::{ABORT, ASYNC, CALL, IN_TRANSACTION, RETURN, TRACE_BEGIN, TRACE_END};
use super::line::{Line, Place};
use super::ring::{Hop, Ring};

/// Past this, the older half is dropped. Calls that never return would add up without end.
const MOST_FRAMES: usize = 1 << 16;

struct Frame {
    back: Place,
    address: u64,
    has_left_trace: bool,
}

#[derive(Default)]
pub struct Stack {
    /// A buffer, and a number that grows where its trace is broken. Nothing carries over to another.
    pub stretch: (usize, u64),
    frames: Vec<Frame>,
    pub branches: Ring,
}

impl Stack {
    #[inline(always)]
    pub fn follow(
        &mut self,
        line: &Line,
        stretch: (usize, u64),
        most_branches: usize,
        code: &Code,
    ) {
        if std::mem::replace(&mut self.stretch, stretch) != stretch {
            self.frames.clear();
            self.branches.clear();
        }
        if most_branches > 0 {
            let (from, to, flags) = (line.from, line.to, line.flags & (IN_TRANSACTION | ABORT));
            self.branches.keep(most_branches);
            self.branches.push_if(Hop { from, to, flags }, true);
        }
        if line.flags & (CALL | RETURN | TRACE_BEGIN) == 0 {
            return;
        }
        let to = line.to.address(code);
        if line.flags & CALL != 0 {
            return self.call(line, to, code);
        }
        if let Some(depth) = self.frames.iter().rposition(|frame| frame.address == to) {
            self.frames.truncate(depth);
        }
        while line.flags & TRACE_BEGIN != 0 && self.frames.pop_if(|it| it.has_left_trace).is_some()
        {
        }
    }

    fn call(&mut self, line: &Line, to: u64, code: &Code) {
        let back = match line.flags & ASYNC {
            0 => Place {
                index: Place::AFTER,
                ..line.from
            },
            _ => line.from,
        };
        let address = back.address(code);
        if to == 0 || to == address {
            return;
        }
        if self.frames.len() == MOST_FRAMES {
            self.frames.drain(..MOST_FRAMES / 2);
        }
        self.frames.push(Frame {
            back,
            address,
            has_left_trace: line.flags & TRACE_END != 0,
        });
    }

    pub fn depth(&self) -> usize {
        self.frames.len()
    }

    /// At most `most` entries, of which each crossing between the kernel and the program takes one.
    pub fn chain(&self, first: Place, most: usize, code: &Code) -> impl Iterator<Item = Place> {
        let kernel = code.machine.kernel_start();
        let (mut was_kernel, mut used) = (first.address(code) >= kernel, 1);
        let callers = self.frames.iter().rev().take_while(move |frame| {
            let is_kernel = frame.address >= kernel;
            used += 1 + usize::from(std::mem::replace(&mut was_kernel, is_kernel) != is_kernel);
            used <= most
        });
        std::iter::once(first).chain(callers.map(|frame| frame.back))
    }
}
