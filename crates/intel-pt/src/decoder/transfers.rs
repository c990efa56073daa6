//! The packets with an address: TIP, TIP.PGE, TIP.PGD and FUP.

use sillage_flow::{BlockId, Cause, Fault, Node, Op, Run, Sink, Transaction, Way, What};

use super::walk::{LoopGuard, direct};
use super::{Decoding, Phase};
use crate::packet::{Ip, Packet};
use crate::x86::writes_cr3;

impl<S: Sink> Decoding<'_, S> {
    #[inline(always)]
    pub(super) fn address(&mut self, ip: Ip) -> Option<u64> {
        let state = &mut *self.state;
        if ip.is_suppressed() || !state.has_last_ip && ip.needs_last() {
            return None;
        }
        (state.last_ip, state.has_last_ip) = (ip.after(state.last_ip), true);
        Some(state.last_ip)
    }

    #[inline(always)]
    fn note_call_or_return(&mut self, node: &Node) {
        let by = i8::from(node.way == Way::IndirectCall) - i8::from(node.way == Way::Return);
        self.state.returns.change(by, &[node.next[0]]);
    }

    #[inline(always)]
    pub(super) fn tip(&mut self, ip: Ip) {
        let target = self.address(ip);
        let (Some(target), Phase::Following) = (target, self.state.phase) else {
            return self.unusual_tip(target);
        };
        self.tell_time();
        let Some(node) = self.decision().filter(|node| node.way != Way::Conditional) else {
            return self.unfit_tip(target);
        };
        self.note_call_or_return(&node);
        let state = &*self.state;
        if state.clock.ticks >= state.context.until
            || state.is_space_stale
            || node.way == Way::Indirect && node.op != Op::IndirectJump
        {
            self.go_far(&node, target);
        } else {
            let next = self.graph.find(target);
            self.go(&node, next, Run::TAKEN | Run::TIMED);
        }
        if self.state.bits.count > 0 {
            self.spend_deferred();
        }
    }

    #[inline(never)]
    fn spend_deferred(&mut self) {
        let bits = std::mem::take(&mut self.state.bits);
        self.spend(bits);
    }

    /// A branch after which the mode, the mappings or the thread may be others.
    #[inline(never)]
    fn go_far(&mut self, node: &Node, target: u64) {
        let end = self.flow.code.block(self.state.at).end;
        let is_switch = self.prepare_for(end, target);
        let next = self.graph.find(target);
        self.go(node, next, Run::TAKEN | Run::TIMED);
        self.arrived(is_switch, target);
    }

    /// Returns whether another thread's turn begins at `to`.
    fn prepare_for(&mut self, from: u64, to: u64) -> bool {
        let (flow, state) = (self.flow, &mut *self.state);
        let is_kernel = |address| address >= flow.code.machine.kernel_start();
        if !is_kernel(from) && is_kernel(to) {
            state.kernel_entry = Some((from, state.returns.clone()).into());
        }
        // Only the kernel switches threads. Where it can be seen to, the time is no guide.
        let may_switch = is_kernel(from) && (flow.switch_address.is_none() || !is_kernel(to));
        (state.clock.ticks >= state.context.until || state.is_space_stale)
            && self.change_context(|context, buffer, ticks| {
                context.advance(flow, buffer, ticks, may_switch)
            })
    }

    fn arrived(&mut self, is_switch: bool, address: u64) {
        self.settle();
        if is_switch {
            self.out.switch(self.state.context.task);
        }
        self.tell_interrupt_flag(address);
    }

    #[cold]
    fn unfit_tip(&mut self, target: u64) {
        if self.state.phase == Phase::Following {
            self.mismatch("the code has a conditional branch where the trace has a target");
        }
        if !self.state.options.is_like_perf {
            self.resume(target, Cause::Resumed);
        }
    }

    #[cold]
    fn unusual_tip(&mut self, target: Option<u64>) {
        match (self.state.phase, target) {
            (Phase::Diverted { from, is_abort }, Some(_)) => {
                self.divert(from, is_abort, target, false)
            }
            (Phase::Following | Phase::Diverted { .. }, None) => {
                self.mismatch("a branch has no target")
            }
            (Phase::Off, Some(target)) => {
                self.mismatch("the trace has branches while it is disabled");
                self.resume(target, Cause::Resumed);
            }
            // After an overflow this is SKD010, in which the FUP is dropped too.
            (_, Some(target)) => self.resume(target, Cause::Resumed),
            (_, None) => {}
        }
    }

    fn divert(&mut self, from: u64, is_abort: bool, to: Option<u64>, ends_trace: bool) {
        let origin = self.graph.place(from);
        let is_switch = to.is_some_and(|to| self.prepare_for(from, to));
        let target = to.map_or(BlockId::UNKNOWN, |to| self.graph.place(to));
        let what = match is_abort {
            true => What::Transaction(Transaction::Abort),
            false => What::Interrupt(None),
        };
        self.tell(what, [Some(from), to], [origin, target], ends_trace);
        match to.filter(|_| !ends_trace) {
            Some(to) => {
                (self.state.at, self.state.phase) = (target, Phase::Following);
                self.arrived(is_switch, to);
            }
            None => self.turn_off(),
        }
    }

    pub(super) fn turn_off(&mut self) {
        (self.state.phase, self.state.clock.is_counting) = (Phase::Off, false);
    }

    /// The flow is at `address`, after a gap or after tracing was off.
    pub(super) fn resume(&mut self, address: u64, cause: Cause) {
        self.state.clock.is_counting = true;
        self.catch_up();
        let block = self.graph.place(address);
        let state = &mut *self.state;
        if state.phase == Phase::Lost && !state.options.is_like_perf {
            // One gap lasts for as long as the flow is in the same missing code.
            let is_same = self.flow.code.region(block) == self.flow.code.region(state.at);
            if is_same && cause != Cause::Enabled && self.graph.loaded(block).way == Way::Missing {
                return;
            }
            // Calls and returns in the gap were not seen, but the kernel leaves a program's as they were.
            if let Some(entry) = state
                .kernel_entry
                .take_if(|entry| entry.0 == address && cause == Cause::Resumed)
            {
                state.returns = entry.1;
                state
                    .returns
                    .replace_each(|block| self.graph.unsettled(block));
            }
        }
        // The return from a call that left the filter was not traced.
        if std::mem::take(&mut state.has_left_by_call)
            && self.flow.code.address(state.returns.latest()) == address
        {
            state.returns.pop();
        }
        state.phase = Phase::Following;
        self.mark(What::Begin(cause), None, Some(address), false);
        self.state.at = block;
        self.tell_ratio();
        self.tell_interrupt_flag(address);
    }

    /// For a TIP.PGE.
    pub(super) fn enable(&mut self, ip: Ip) {
        match self.address(ip) {
            Some(address) => self.resume(address, Cause::Enabled),
            None if self.state.phase == Phase::Lost => {}
            None => self.mismatch("tracing is enabled at no address"),
        }
    }

    /// For a TIP.PGD. One that comes while nothing is traced is APL11, and means nothing.
    pub(super) fn disable(&mut self, ip: Ip) {
        let target = self.address(ip);
        match self.state.phase {
            Phase::Diverted { from, is_abort } => return self.divert(from, is_abort, target, true),
            Phase::Following if self.state.bits.count > 0 => self.unexpected_outcomes(),
            Phase::Following => {
                self.tell_time();
                if self.leave(target).is_some() {
                    return self.turn_off();
                }
            }
            Phase::Off | Phase::Lost | Phase::Overflowed => {}
        }
        self.state.clock.is_counting = false;
    }

    /// Runs up to the branch that leaves what is traced. `None` after a gap.
    fn leave(&mut self, target: Option<u64>) -> Option<()> {
        let mut guard = LoopGuard::default();
        // perf sets no CR3 filter, and a write that stays inside one has a PIP.
        let may_leave_by_cr3 = target.is_none()
            && !self.state.config.is_of_host
            && self.state.page_table_told_at != self.state.at;
        loop {
            let node = self.node()?;
            if may_leave_by_cr3 && self.leave_by_cr3(&node) {
                return Some(());
            }
            let [after, aim] = node.next.map(|block| self.flow.code.address(block));
            let (to, flags) = match node.way {
                Way::Return | Way::Indirect | Way::IndirectCall => (target, Run::TAKEN),
                Way::Jump | Way::Call | Way::Conditional if self.leaves_for(aim, target) => {
                    (Some(aim), Run::TAKEN)
                }
                Way::Conditional | Way::Through if target == Some(after) => (target, 0),
                // One that is taken out of an address filter has no address.
                Way::Conditional if target.is_none() && !self.state.config.is_of_host => {
                    (Some(aim), Run::TAKEN)
                }
                Way::Conditional => {
                    self.mismatch("the code has a conditional branch where tracing is disabled");
                    return None;
                }
                _ => {
                    self.go_direct(&node, &mut guard).then_some(())?;
                    continue;
                }
            };
            self.note_call_or_return(&node);
            if let (Way::Call, (_, Some(after))) = (node.way, direct(&node)) {
                self.state.returns.push(after);
            }
            self.state.has_left_by_call = matches!(node.way, Way::Call | Way::IndirectCall);
            let (last, next) = (
                self.state.at,
                to.map_or(BlockId::UNKNOWN, |to| self.graph.place(to)),
            );
            self.go(&node, next, flags | Run::TIMED | Run::ENDS_TRACE);
            self.state.at = last;
            return Some(());
        }
    }

    /// Runs up to a write to CR3, if the next block has one.
    #[cold]
    fn leave_by_cr3(&mut self, node: &Node) -> bool {
        let (code, at) = (&self.flow.code, self.state.at);
        let Some(write) = code.instructions(at).into_iter().find(writes_cr3) else {
            return false;
        };
        let part = code.cut(at, write.end()).unwrap_or(at);
        let node = Node {
            instructions: code.block(part).instructions,
            op: Op::Other,
            ..*node
        };
        self.state.at = part;
        self.go(&node, BlockId::UNKNOWN, Run::TIMED | Run::ENDS_TRACE);
        self.state.at = part;
        true
    }

    /// Whether a direct branch to `aim` is the one that a TIP.PGD with `target` tells of.
    fn leaves_for(&mut self, aim: u64, target: Option<u64>) -> bool {
        if target.is_some() || self.state.config.filters.is_empty() {
            return target == Some(aim);
        }
        // SKL014: the packet may lack its address.
        let (code, block) = (&self.flow.code, self.graph.place(aim));
        let location = code
            .locate(block, aim)
            .filter(|_| aim < code.machine.kernel_start());
        let (path, offset) = location.map_or((None, aim), |it| (it.binary, it.file_address));
        !self.state.config.is_traced(path, offset)
    }

    /// Whether the next packet of the flow is a TIP.PGE, so that a FUP before it is spurious.
    pub(super) fn is_enabled_next(&self) -> bool {
        matches!(
            self.state.ahead().find(|it| it.is_flow()),
            Some(Packet::TipPge(_))
        )
    }

    pub(super) fn fup(&mut self, ip: Ip) {
        let (address, is_bound) = (
            self.address(ip),
            std::mem::take(&mut self.state.is_fup_bound),
        );
        let Some(mut address) = address else {
            return self.tell_waiting(None);
        };
        let is_abort = self
            .state
            .waiting
            .contains(&What::Transaction(Transaction::Abort));
        let diverts = is_abort || !is_bound;
        match self.state.phase {
            Phase::Following => {
                self.tell_time();
                let stop = if diverts {
                    self.dry_run(address).err()
                } else {
                    None
                };
                let stop = stop.map(|stop| self.flow.code.block(stop));
                if let Some(stop) = stop.filter(|stop| {
                    self.state.config.errata.fup_is_late
                        && stop.end == address
                        && stop.target.is_none()
                }) {
                    address = stop.last;
                }
                // BDM64: a branch just before an abort may be traced with the wrong target.
                let is_misled = is_abort && stop.is_some_and(|stop| stop.instructions > 0);
                if (is_misled || self.go_to(address)) && diverts {
                    self.state.phase = Phase::Diverted {
                        from: address,
                        is_abort,
                    };
                }
            }
            Phase::Diverted { .. } => self.mismatch("an interrupt has no target"),
            // APL12: an overflow that ends while tracing is off may have a FUP all the same.
            Phase::Overflowed if self.is_enabled_next() => {}
            Phase::Overflowed => self.resume(address, Cause::Resumed),
            Phase::Lost if self.state.options.is_like_perf => self.resume(address, Cause::Resumed),
            Phase::Lost if !diverts && self.state.clock.is_counting => {
                self.resume(address, Cause::Resumed)
            }
            Phase::Off | Phase::Lost => {}
        }
        self.tell_waiting(Some(address));
    }

    #[cold]
    pub(super) fn lose_code(&mut self) {
        let (code, at) = (&self.flow.code, self.state.at);
        match code.region(at) {
            _ if code.has_bytes(at) => self.mismatch("the code has no valid instruction"),
            Some(_) => self.lose(Fault::NoCode, "the code is missing"),
            None if self.state.is_guest => self.lose(
                Fault::NoCode,
                "the recording does not describe a virtual machine's code",
            ),
            None => self.lose(Fault::NoCode, "no file is known to be mapped"),
        }
    }
}
