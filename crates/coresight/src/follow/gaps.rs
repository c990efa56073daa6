//! Losing the flow: packets that are lost, and code that is missing or does not fit the trace.

use sillage_flow::{BlockId, Cause, Fault, Gap, What};

use super::{Follower, Outlet, Phase};

impl<S: Outlet> Follower<'_, S> {
    pub(super) fn new_gap(&self, fault: Fault, cause: &'static str) -> Gap {
        Gap {
            buffer: Some(self.state.buffer as u32),
            ..Gap::new(fault, self.payload.place(self.position()), cause)
        }
    }

    pub(super) fn gap(&mut self, fault: Fault, cause: &'static str) {
        self.mark(
            What::Gap(self.new_gap(fault, cause)),
            [BlockId::UNKNOWN; 2],
            false,
        );
    }

    /// The flow is not known from here to the next address.
    pub fn lose(&mut self, fault: Fault, cause: &'static str) {
        self.lose_by(self.new_gap(fault, cause));
    }

    pub(super) fn lose_by(&mut self, gap: Gap) {
        if self.state.phase == Phase::Diverted {
            self.leave();
        }
        self.release();
        let place = match self.state.phase {
            Phase::Off(_) if gap.fault != Fault::NoCode => BlockId::UNKNOWN,
            _ => self.state.at,
        };
        self.mark(What::Gap(gap), [place, BlockId::UNKNOWN], false);
        (self.state.phase, self.state.given) = (Phase::Off(Cause::Resumed), None);
        self.state.returns.lose();
    }

    /// One gap stands for all the addresses in a file, until the flow is known again.
    pub(super) fn lose_code(&mut self) {
        let region = self.flow.code.region(self.state.at).copied();
        if self.state.missing_in.replace(region) != Some(region) {
            self.lose(Fault::NoCode, "no code is mapped");
        }
    }

    /// Packets were lost, so that nothing is known until the next sync element.
    pub fn break_off(&mut self, fault: Fault, cause: &'static str) {
        self.lose(fault, cause);
        self.restart();
        (self.state.has_fresh_address, self.state.is_plain) = (false, false);
    }

    /// A dump was taken after the trace, and has no build id. If it does not fit, it lacks the code that ran.
    pub(super) fn misfit(&mut self, cause: &'static str) {
        let fault = if self.track.is_of_dumps() {
            Fault::NoCode
        } else {
            Fault::Mismatch
        };
        self.lose(fault, cause);
    }

    /// Whether to go straight on after a misfit, as Arm's decoder does.
    pub(super) fn is_lenient(&self) -> bool {
        self.track.is_of_dumps() || self.state.options.is_like_perf
    }

    pub(super) fn misfit_here(&mut self, cause: &'static str) {
        self.misfit(cause);
        if self.is_lenient() {
            self.begin(self.state.at);
        }
    }
}
