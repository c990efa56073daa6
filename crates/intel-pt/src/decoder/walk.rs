//! Following the code from one packet to the next.

use std::hint::select_unpredictable;

use sillage_flow::{BlockId, Fault, Node, Op, Run, Sink, Way};

use super::{Decoding, Phase};
use crate::packet::Bits;

/// Blocks that may follow one another with no packet.
const MOST_UNTOLD_BLOCKS: u32 = 100_000;

/// Finds a loop that needs no packet, within twice its length (Brent's method).
#[derive(Default)]
pub struct LoopGuard {
    steps: u32,
    seen: BlockId,
}

impl LoopGuard {
    #[inline(always)]
    pub fn is_stuck(&mut self, at: BlockId) -> bool {
        let is_stuck = at == self.seen || self.steps == MOST_UNTOLD_BLOCKS;
        self.steps += 1;
        if self.steps.is_power_of_two() {
            self.seen = at;
        }
        is_stuck
    }
}

/// Where the flow goes from a block that needs no packet, and the return that it leaves open.
#[inline(always)]
pub fn direct(node: &Node) -> (BlockId, Option<BlockId>) {
    let [after, target] = node.next;
    match node.way {
        Way::Through => (after, None),
        // A call to the next instruction only fetches its address, and the CPU does not count it.
        Way::Call if after != target => (target, Some(after)),
        _ => (target, None),
    }
}

impl<S: Sink> Decoding<'_, S> {
    #[inline(always)]
    pub(super) fn go(&mut self, node: &Node, next: BlockId, flags: u8) {
        self.out.run(Run {
            block: std::mem::replace(&mut self.state.at, next),
            next,
            instructions: node.instructions,
            op: node.op,
            flags: flags | self.state.flags,
        });
    }

    /// Returns false after a gap.
    #[inline(always)]
    pub(super) fn go_direct(&mut self, node: &Node, guard: &mut LoopGuard) -> bool {
        let (next, open) = direct(node);
        if let Some(after) = open {
            self.state.returns.push(after);
        }
        self.go(
            node,
            next,
            if node.way == Way::Through {
                0
            } else {
                Run::TAKEN
            },
        );
        let is_stuck = guard.is_stuck(next);
        if is_stuck {
            self.lose(Fault::EndlessLoop, "the code loops with no way out");
        }
        !is_stuck
    }

    /// Makes `at` a block of the process, and so the last run's `next`.
    #[inline(always)]
    pub(super) fn settle(&mut self) {
        if matches!(
            self.graph.node(self.state.at).way,
            Way::Unsettled | Way::Unloaded
        ) {
            self.load();
        }
    }

    #[cold]
    fn load(&mut self) {
        if self.graph.loaded(self.state.at).way != Way::Unsettled {
            return;
        }
        let (flow, address) = (self.flow, self.flow.code.address(self.state.at));
        self.state.at = self.graph.place(address);
        self.graph.loaded(self.state.at);
        self.out.settle(self.state.at);
        if Some(address) == flow.switch_address
            && self.state.phase == Phase::Following
            && self.change_context(|context, buffer, ticks| context.switch(flow, buffer, ticks))
        {
            self.out.switch(self.state.context.task);
        }
    }

    /// The block that is next to run, or `None` after a gap.
    #[inline(always)]
    pub(super) fn node(&mut self) -> Option<Node> {
        self.settle();
        let node = *self.graph.node(self.state.at);
        if node.way == Way::Missing {
            self.lose_code();
            return None;
        }
        Some(node)
    }

    /// Runs up to a block whose end a packet must tell.
    #[inline(always)]
    pub(super) fn decision(&mut self) -> Option<Node> {
        let mut guard = LoopGuard::default();
        loop {
            let node = *self.graph.node(self.state.at);
            match node.way {
                Way::Conditional | Way::Return | Way::Indirect | Way::IndirectCall => {
                    return Some(node);
                }
                Way::Call | Way::Jump | Way::Through => {
                    self.go_direct(&node, &mut guard).then_some(())?
                }
                Way::Unsettled | Way::Unloaded | Way::Missing => _ = self.node()?,
            }
        }
    }

    /// For a TNT packet.
    #[inline(always)]
    pub(super) fn outcomes(&mut self, bits: Bits) {
        if self.state.phase == Phase::Following && self.state.bits.count == 0 {
            self.tell_time();
            self.spend(bits);
        } else if bits.count > 0 {
            self.unexpected_outcomes();
        }
    }

    #[cold]
    pub fn unexpected_outcomes(&mut self) {
        match self.state.phase {
            Phase::Following => {
                self.mismatch("the code has an indirect branch, and the trace no target for it")
            }
            Phase::Off => self.mismatch("the trace has branches while it is disabled"),
            Phase::Diverted { .. } => self.mismatch("an interrupt has no target"),
            Phase::Lost | Phase::Overflowed => {}
        }
    }

    /// Those after an indirect branch are kept, since its TIP may have been deferred.
    #[inline(always)]
    pub fn spend(&mut self, mut bits: Bits) {
        while bits.count > 0 {
            self.spend_plainly(&mut bits);
            if bits.count == 0 {
                break;
            }
            let Some(node) = self.decision() else {
                return;
            };
            let is_taken = bits.first();
            let next = match node.way {
                Way::Conditional => node.next[usize::from(is_taken)],
                Way::Return if !self.state.config.lacks_return_compression => {
                    if !is_taken || self.state.returns.is_empty() {
                        return self.bad_return(is_taken);
                    }
                    let next = self.state.returns.latest();
                    self.state.returns.pop();
                    next
                }
                _ => break,
            };
            self.go(&node, next, Run::TIMED | (u8::from(is_taken) * Run::TAKEN));
            bits.skip(1);
        }
        self.state.bits = bits;
    }

    /// What [`Self::spend`] does, for as long as nothing is unusual, with all its state in registers.
    #[inline(always)]
    fn spend_plainly(&mut self, bits: &mut Bits) {
        let (state, graph, out) = (&mut *self.state, &*self.graph, &mut *self.out);
        let (mut at, common) = (state.at, state.flags);
        let mut go = |at: &mut BlockId, node: &Node, next, flags: u8| {
            out.run(Run {
                block: std::mem::replace(at, next),
                next,
                instructions: node.instructions,
                op: node.op,
                flags: flags | common,
            });
        };
        while bits.count > 0 {
            let (node, is_taken) = (graph.node(at), bits.first());
            // Tests of `way` alone would be compiled to a table of jumps, which is slower.
            if node.op == Op::Conditional && node.way == Way::Conditional {
                bits.skip(1);
                let next = select_unpredictable(is_taken, node.next[1], node.next[0]);
                let flags = Run::TIMED | (u8::from(is_taken) * Run::TAKEN);
                go(&mut at, node, next, flags);
            } else if matches!(node.way, Way::Call | Way::Jump)
                // Any longer way without a packet may be a loop.
                && matches!(graph.node(node.next[1]).way, Way::Conditional | Way::Return)
            {
                let (next, open) = direct(node);
                state.returns.change(open.is_some().into(), &[node.next[0]]);
                go(&mut at, node, next, Run::TAKEN);
            } else if node.way == Way::Return
                && is_taken
                && !state.returns.is_empty()
                && !state.config.lacks_return_compression
            {
                bits.skip(1);
                let next = state.returns.latest();
                state.returns.pop();
                go(&mut at, node, next, Run::TIMED | Run::TAKEN);
            } else {
                break;
            }
        }
        state.at = at;
    }

    #[cold]
    fn bad_return(&mut self, is_taken: bool) {
        match is_taken {
            true if self.state.has_lost_returns => {
                self.lose(
                    Fault::NoCode,
                    "a function returns to a caller that a gap has hidden",
                );
            }
            true => self.mismatch("the trace has a return to a call that it has not shown"),
            false => self
                .mismatch("the code has a return where the trace has a branch that was not taken"),
        }
    }

    /// Runs up to the instruction at `address`, without a packet. Returns false after a gap.
    pub(super) fn go_to(&mut self, address: u64) -> bool {
        if self.state.bits.count > 0 {
            self.unexpected_outcomes();
            return false;
        }
        let (code, mut guard) = (&*self.flow.code, LoopGuard::default());
        while code.address(self.state.at) != address {
            let Some(node) = self.node() else {
                return false;
            };
            if let Some(part) = code.cut(self.state.at, address) {
                let (instructions, op) = (code.block(part).instructions, Op::Other);
                self.state.at = part;
                let next = self.graph.find(address);
                self.go(
                    &Node {
                        instructions,
                        op,
                        ..node
                    },
                    next,
                    0,
                );
            } else if !matches!(node.way, Way::Call | Way::Jump | Way::Through) {
                self.mismatch("the trace has an address that the code does not reach");
                return false;
            } else if !self.go_direct(&node, &mut guard) {
                return false;
            }
        }
        true
    }

    /// Where [`Self::go_to`] would stop: at `address`, or else at the block that needs a packet.
    pub(super) fn dry_run(&mut self, address: u64) -> Result<(), BlockId> {
        let (code, mut guard, mut at) = (&*self.flow.code, LoopGuard::default(), self.state.at);
        loop {
            if self.graph.loaded(at).way == Way::Unsettled {
                at = self.graph.place(code.address(at));
            }
            if code.address(at) == address || code.cut(at, address).is_some() {
                return Ok(());
            }
            let node = self.graph.loaded(at);
            if !matches!(node.way, Way::Call | Way::Jump | Way::Through) || guard.is_stuck(at) {
                return Err(at);
            }
            at = direct(node).0;
        }
    }
}
