//! Going through the code, from one element to the next.

use std::hint::select_unpredictable;

use sillage_flow::{BlockId, Fault, Mode, Node, Op, Run, Sink, Way, Writer};

use super::{Follower, Phase};
use crate::arm::traits;
use crate::element::{Address, Atoms};

/// Blocks that may follow one another with no atom: a megabyte of A64.
const MOST_STRAIGHT_BLOCKS: usize = 1024;
/// From the flow's place to an address that ends a range.
const MOST_RANGE_BYTES: u64 = 64 << 10;

/// What an atom does at a block's end, where nothing is unusual.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stride {
    Direct,
    Indirect,
    Unusual,
}

#[inline(always)]
pub fn stride(node: &Node, is_taken: bool) -> Stride {
    const fn taken(way: Way) -> u32 {
        2 << (2 * way as u32)
    }
    const DIRECT: u32 = taken(Way::Conditional) >> 1
        | taken(Way::Conditional)
        | taken(Way::Jump)
        | taken(Way::Call);
    const INDIRECT: u32 = taken(Way::Return) | taken(Way::Indirect) | taken(Way::IndirectCall);
    let case = 1 << (2 * node.way as u32 + u32::from(is_taken));
    match case {
        _ if case & DIRECT != 0 => Stride::Direct,
        _ if case & INDIRECT != 0 && node.traits == 0 => Stride::Indirect,
        _ => Stride::Unusual,
    }
}

pub trait Outlet: Sink + Sized {
    /// Spends atoms for as long as each [`stride`] is direct, and one more if that is indirect.
    #[inline(always)]
    fn hurry(follower: &mut Follower<'_, Self>, atoms: &mut Atoms) {
        follower.stride_by_stride(atoms);
    }
}

impl Outlet for Writer {}

fn is_branch(node: &Node) -> bool {
    node.op != Op::Other && node.traits & traits::TRAP == 0
}

impl<S: Outlet> Follower<'_, S> {
    #[inline(always)]
    pub fn stride_by_stride(&mut self, atoms: &mut Atoms) {
        let (state, graph, out) = (&mut *self.state, &*self.graph, &mut *self.out);
        let (mut at, mut held, has_returns) =
            (state.at, state.held, self.track.unit.has_return_stack);
        while atoms.count > 0 {
            let (node, is_taken) = (graph.node(at), atoms.first());
            let stride = stride(node, is_taken);
            if stride == Stride::Unusual {
                break;
            }
            if held.instructions > 0 {
                out.run(held);
            }
            if has_returns && matches!(node.way, Way::Call | Way::IndirectCall) {
                state.returns.push(node.next[0]);
            }
            held = Run {
                block: at,
                next: select_unpredictable(is_taken, node.next[1], node.next[0]),
                instructions: node.instructions,
                op: node.op,
                flags: state.flags | (u8::from(is_taken) * Run::TAKEN),
            };
            atoms.skip(1);
            if stride == Stride::Indirect {
                state.phase = Phase::Awaiting;
                break;
            }
            at = held.next;
        }
        (state.at, state.held) = (at, held);
    }

    /// Makes `at` a block of the process.
    pub(super) fn settle(&mut self) {
        if self.graph.loaded(self.state.at).way == Way::Unsettled {
            let block = self.beside(self.state.at, self.flow.code.address(self.state.at));
            self.graph.loaded(block);
            (self.state.at, self.state.held.next) = (block, block);
        }
    }

    /// The block at an address, in the instruction set of another.
    pub(super) fn beside(&mut self, block: BlockId, value: u64) -> BlockId {
        let is_thumb = self.flow.code.mode(block) == Mode::T32;
        self.find(Address { value, is_thumb })
    }

    pub(super) fn after(&mut self, block: BlockId) -> BlockId {
        self.beside(block, self.flow.code.block(block).end)
    }

    /// The block that is next to run, or `None` after a gap.
    fn node(&mut self) -> Option<Node> {
        self.settle();
        let node = *self.graph.node(self.state.at);
        if node.way == Way::Missing {
            self.lose_code();
            return None;
        }
        Some(node)
    }

    fn has_atom(&self, node: &Node) -> bool {
        is_branch(node) || node.traits & self.track.unit.waypoints != 0
    }

    /// Adds a run to the range that is held.
    fn hold(&mut self, block: BlockId, op: Op, next: BlockId, flags: u8) {
        let state = &mut *self.state;
        if state.held.instructions > 0 {
            let flags = state.held.flags & !Run::EXECUTED | Run::GOES_ON;
            state.held_before.push(Run {
                flags,
                ..state.held
            });
            state.is_plain = false;
        }
        state.held = Run {
            block,
            next,
            instructions: self.graph.loaded(block).instructions,
            op,
            flags: state.flags | flags,
        };
    }

    /// Runs a block, or the first part of one, and takes no branch at its end.
    fn pass(&mut self, block: BlockId, flags: u8) {
        let op = if is_branch(self.graph.loaded(block)) {
            Op::Conditional
        } else {
            Op::Other
        };
        let next = self.after(block);
        self.hold(block, op, next, flags);
        self.state.at = next;
    }

    /// Runs the block that was reached, whose last instruction has an atom.
    fn conclude(&mut self, node: &Node, is_executed: bool) {
        let block = self.state.at;
        if !is_branch(node) || !is_executed {
            self.pass(block, u8::from(is_executed) * Run::EXECUTED);
            // Some units say of a branch to the next instruction that it was not taken.
            let must_branch =
                is_branch(node) && node.op != Op::Conditional && node.next[1] != self.state.at;
            if must_branch && self.flow.code.mode(block) == Mode::A64 {
                self.misfit_here("the trace has a branch not taken where the code always takes it");
            }
            return;
        }
        self.hold(block, node.op, node.next[1], Run::TAKEN);
        if self.track.unit.has_return_stack && matches!(node.way, Way::Call | Way::IndirectCall) {
            self.state.returns.push(node.next[0]);
        }
        match stride(node, true) {
            Stride::Direct => self.state.at = node.next[1],
            _ => self.state.phase = Phase::Awaiting,
        }
    }

    /// For one atom.
    #[inline(never)]
    pub(super) fn step(&mut self, is_executed: bool) {
        self.release();
        for _ in 0..MOST_STRAIGHT_BLOCKS {
            let Some(node) = self.node() else {
                return;
            };
            if self.has_atom(&node) {
                return self.conclude(&node, is_executed);
            }
            self.pass(self.state.at, Run::EXECUTED);
        }
        self.misfit("the code goes on for a megabyte with no branch");
    }

    /// For an atom of ETMv3, which is of the next instruction, whatever that is.
    pub fn instruction(&mut self, is_executed: bool) {
        let Some(node) = self.arrive().then(|| self.node()).flatten() else {
            return;
        };
        let (code, at) = (&self.flow.code, self.state.at);
        let first = |length| code.cut(at, code.address(at).wrapping_add(length));
        let lengths = if code.mode(at) == Mode::T32 {
            &[2, 4][..]
        } else {
            &[4]
        };
        match lengths
            .iter()
            .filter(|_| node.instructions > 1)
            .find_map(|&it| first(it))
        {
            Some(first) => self.pass(first, u8::from(is_executed) * Run::EXECUTED),
            None => self.conclude(&node, is_executed),
        }
    }

    /// For a branch that got no address.
    pub(super) fn take_return(&mut self) {
        let returns = &mut self.state.returns;
        // A call is compared with the stack before it is put there.
        let own = (self.state.held.op == Op::IndirectCall)
            .then(|| returns.pop())
            .flatten();
        let (target, has_lost_some) = (returns.pop(), returns.has_lost_some);
        own.into_iter().for_each(|it| returns.push(it));
        match target {
            Some(target) => self.land(target),
            None if has_lost_some && self.track.unit.has_return_stack => {
                self.lose(
                    Fault::NoCode,
                    "a function returns to a caller that a gap has hidden",
                );
            }
            None => {
                self.misfit("the code has an indirect branch, and the trace no target for it");
                self.state.after_misfit = Some(self.after(self.state.at));
            }
        }
    }

    /// Passes the blocks that end before an address, if no branch is taken on the way.
    /// Returns the one that holds it; `None` after a gap.
    fn approach(&mut self, address: u64) -> Option<BlockId> {
        let code = &self.flow.code;
        while address.wrapping_sub(code.address(self.state.at)) <= MOST_RANGE_BYTES {
            if code.address(self.state.at) == address {
                return Some(self.state.at);
            }
            self.node()?;
            if code.block(self.state.at).last >= address {
                return Some(self.state.at);
            }
            self.pass(self.state.at, Run::EXECUTED);
        }
        self.misfit("the trace has an address that the code does not reach");
        None
    }

    /// Whether an instruction with an atom comes before an address.
    fn has_atom_before(&mut self, address: u64) -> bool {
        let (code, mut at) = (&self.flow.code, self.state.at);
        while (1..=MOST_RANGE_BYTES).contains(&address.wrapping_sub(code.address(at))) {
            let node = *self.graph.loaded(at);
            if node.way == Way::Missing || code.block(at).last >= address {
                break;
            } else if self.has_atom(&node) {
                return true;
            }
            at = self.after(at);
        }
        false
    }

    /// Runs up to the instruction at an address, with no atom. Returns false after a gap.
    pub(super) fn run_up_to(&mut self, address: u64) -> bool {
        self.settle();
        if self.has_atom_before(address) {
            self.misfit_here("the trace passes a branch with no atom for it");
        }
        self.state.phase == Phase::Following && self.run_past_branches_up_to(address)
    }

    fn run_past_branches_up_to(&mut self, address: u64) -> bool {
        let (code, Some(block)) = (&self.flow.code, self.approach(address)) else {
            return false;
        };
        match code.cut(block, address) {
            Some(part) => self.pass(part, Run::EXECUTED),
            None if code.address(block) == address => {}
            None => self.misfit("the trace has an address in the middle of an instruction"),
        }
        self.state.phase == Phase::Following
    }

    /// The address after the instruction at one.
    fn past(&mut self, address: Address) -> u64 {
        let block = self.beside(self.state.at, address.value);
        let first = self.flow.code.instructions(block).first().copied();
        first.map_or(address.value.wrapping_add(4), |it| it.end())
    }

    /// For PTM's waypoint update.
    pub fn run_through(&mut self, address: Address) {
        if self.arrive() {
            let end = self.past(address);
            self.run_up_to(end);
        }
    }

    pub(super) fn source(&mut self, address: Address) {
        let is_known = self.arrive();
        if is_known && self.flow.code.address(self.state.at) > address.value {
            self.misfit("the trace has a branch that the code has already passed");
        }
        if !self.state.is_telling() || !self.state.who.is_known {
            return;
        }
        if matches!(self.state.phase, Phase::Off(_)) {
            let block = self.find(address);
            self.begin(block);
        }
        let is_reached =
            self.state.phase == Phase::Following && self.approach(address.value).is_some();
        let Some(node) = is_reached.then(|| self.node()).flatten() else {
            return;
        };
        match self.flow.code.block(self.state.at).last == address.value && self.has_atom(&node) {
            true => self.conclude(&node, true),
            false => {
                let end = self.past(address);
                if self.run_past_branches_up_to(end) {
                    self.misfit_here("the trace has a branch where the code has none");
                }
            }
        }
    }

    /// The last of the next `count` instructions, if no other of them is a branch.
    fn only_path(&mut self, mut count: u32) -> Option<sillage_flow::Instruction> {
        self.settle();
        let mut at = self.state.at;
        for _ in 0..MOST_RANGE_BYTES / 1024 {
            let node = *self.graph.loaded(at);
            if count <= node.instructions.into() {
                return self
                    .flow
                    .code
                    .instructions(at)
                    .get(count.checked_sub(1)? as usize)
                    .copied();
            } else if is_branch(&node) || node.way == Way::Missing {
                break;
            }
            (at, count) = (self.after(at), count - u32::from(node.instructions));
        }
        None
    }

    /// The path of a Q element is known if there is only one.
    pub(super) fn counted(&mut self, count: Option<u32>, address: Address) {
        let last = self.arrive().then(|| self.only_path(count?)).flatten();
        let ends_in_branch =
            last.is_some_and(|it| it.op != Op::Other && it.traits & traits::TRAP == 0);
        match last {
            Some(last) if ends_in_branch => {
                if let Some(node) = self.approach(last.address).and_then(|_| self.node()) {
                    self.conclude(
                        &node,
                        node.op != Op::Conditional || last.end() != address.value,
                    );
                    self.state.held.flags |= Run::EXECUTED;
                    self.state.phase = Phase::Awaiting;
                }
            }
            Some(last) if last.end() == address.value => {
                _ = self.run_past_branches_up_to(address.value)
            }
            _ => self.lose_by(sillage_flow::Gap {
                instructions: count.unwrap_or(0),
                ..self.new_gap(Fault::Elided, "instructions ran whose path was not traced")
            }),
        }
        if !self.is_done() {
            self.address_rarely(address);
        }
    }
}
