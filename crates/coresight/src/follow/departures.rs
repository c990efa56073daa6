//! The ways in which the flow leaves its code with no branch: exceptions, failed transactions, and
//! the end of tracing.

use sillage_flow::{BlockId, Cause, Run, Transaction, What};

use super::{Follower, Outlet, Phase, Turn};
use crate::arm::traits;
use crate::element::{Address, Exception};
use crate::exceptions::Table;

/// On the M profile, addresses from here on are no code: a branch to one returns from an exception.
const EXC_RETURN: u64 = 0xffff_ff00;
/// A Cortex-M has no more levels of priority.
const MOST_NESTED: usize = 256;

/// Where a Cortex-M's open exceptions will resume. A handler that follows another at once is
/// traced with no address of its own, and takes over the other's.
#[derive(Debug, Default)]
pub struct Preempted {
    open: Vec<BlockId>,
    returning_to: Option<BlockId>,
}

impl Preempted {
    pub fn begin_return(&mut self) {
        self.returning_to = self.open.pop();
    }

    pub fn is_in_code(&mut self, address: Address) -> bool {
        let is_in_code = address.value < EXC_RETURN;
        self.returning_to = self.returning_to.filter(|_| !is_in_code);
        is_in_code
    }

    fn enter(&mut self, from: BlockId) {
        if self.open.len() == MOST_NESTED {
            self.open.clear();
        }
        self.open.push(from);
    }
}

impl<S: Outlet> Follower<'_, S> {
    pub(super) fn exception(&mut self, exception: Exception) {
        let (unit, number) = (&self.track.unit, exception.number);
        let returns_to =
            (exception.returns_to).filter(|it| !unit.is_m_profile || it.value < EXC_RETURN);
        if let Some(address) = returns_to.filter(|_| exception.is_at_target) {
            self.address_rarely(address);
        }
        exception
            .context
            .into_iter()
            .for_each(|it| self.context(it));
        if unit.is_m_profile && returns_to.is_none() && self.state.phase == Phase::Awaiting {
            self.chain();
        }
        let table = Table::of_unit(unit);
        let is_call = |it: &mut Self| {
            it.state.phase == Phase::Following
                && table.is_call(number)
                && it.graph.loaded(it.state.held.block).traits & traits::TRAP != 0
        };
        let has_run = returns_to.is_none() && self.state.turn == Turn::Own && is_call(self);
        if !has_run && !self.arrive() {
            let resumed = self.state.after_misfit.take().zip(returns_to);
            if let Some((block, _)) = resumed.filter(|_| self.is_lenient()) {
                self.begin(block);
            }
        }
        let what = What::Interrupt(Some(table.vector(number)));
        let is_known = self.state.phase == Phase::Following && self.state.is_telling();
        let end = returns_to.map(|it| self.state.who.place(it).1);
        if !is_known || end.is_some_and(|end| !self.run_up_to(end)) {
            if self.state.options.is_like_perf {
                self.mark(what, [BlockId::UNKNOWN; 2], false);
            }
            return;
        }
        self.settle();
        if unit.is_m_profile {
            self.state.preempted.enter(self.state.at);
        }
        self.state.diversion = (!is_call(self)).then_some(what);
        (self.state.phase, self.state.is_plain) = (Phase::Diverted, false);
    }

    /// One handler of a Cortex-M has returned straight into the next.
    fn chain(&mut self) {
        let preempted = &mut self.state.preempted;
        match preempted
            .returning_to
            .take()
            .or_else(|| preempted.open.pop())
        {
            Some(block) => self.land(block),
            None => self.leave(),
        }
    }

    pub(super) fn transaction(&mut self, change: Transaction) {
        let is_failure = change == Transaction::Abort;
        if is_failure && self.state.phase == Phase::Diverted {
            self.enter_handler();
        }
        self.state.flags &= !Run::IN_TRANSACTION;
        self.state.flags |= u8::from(change == Transaction::Begin) * Run::IN_TRANSACTION;
        match self.state.phase {
            Phase::Following | Phase::Awaiting if is_failure => {
                (self.state.phase, self.state.diversion) =
                    (Phase::Diverted, Some(What::Transaction(change)));
            }
            _ => self.note(What::Transaction(change)),
        }
    }

    /// An element of instructions has come after a diversion.
    pub(super) fn enter_handler(&mut self) {
        if let Some(address) = self.state.given.take() {
            let handler = self.find(address);
            self.tell_diversion(handler);
            return (self.state.at, self.state.phase) = (handler, Phase::Following);
        }
        self.leave();
        self.begin(self.state.at);
    }

    /// `handler` is unknown if it is not traced.
    fn tell_diversion(&mut self, handler: BlockId) {
        let ends_trace = handler == BlockId::UNKNOWN;
        let Some(what) = self.state.diversion.take() else {
            let held = &mut self.state.held;
            (held.op, held.next) = (self.graph.loaded(held.block).op, handler);
            held.flags |= Run::TAKEN | (u8::from(ends_trace) * Run::ENDS_TRACE);
            return self.release();
        };
        // A later time stamp is of what follows the handler.
        let is_clock_held = std::mem::take(&mut self.state.is_clock_held);
        self.release();
        self.mark(what, [self.state.at, handler], ends_trace);
        self.state.is_clock_held = is_clock_held;
        self.release();
    }

    /// Nothing more is traced for now.
    pub(super) fn leave(&mut self) {
        match self.state.phase {
            Phase::Off(_) => return,
            Phase::Diverted => self.tell_diversion(BlockId::UNKNOWN),
            _ if self.state.held.instructions > 0 => {
                self.state.held.flags |= Run::ENDS_TRACE;
                self.release();
            }
            _ => self.mark(What::End, [BlockId::UNKNOWN; 2], true),
        }
        (self.state.phase, self.state.given) = (Phase::Off(Cause::Enabled), None);
    }
}
