//! The names of steps and of their flags, for every output.

use crate::flow::Flow;
use crate::mark::{Cause, Mark, Transaction, What};
use crate::piece::Run;

impl What {
    /// `None` for a mark that is not shown as a step.
    pub fn kind(&self) -> Option<&'static str> {
        Some(match self {
            Self::Begin(_) => "begin",
            Self::End => "end",
            Self::Interrupt(_) => "interrupt",
            Self::Transaction(Transaction::Begin) => "transaction_begin",
            Self::Transaction(Transaction::Commit) => "transaction_commit",
            Self::Transaction(Transaction::Abort) => "transaction_abort",
            Self::Gap(gap) if !gap.fault.is_error() => "gap",
            Self::Gap(_) => "error",
            Self::Sync { .. } | Self::Restart | Self::PageTable { .. } => return None,
            Self::Reached => "address",
            Self::Vmcs { .. } => "vmcs",
            Self::Ptwrite { .. } => "ptwrite",
            Self::Mwait { .. } => "mwait",
            Self::PowerEntry { .. } => "pwre",
            Self::ExecutionStop => "exstop",
            Self::PowerExit { .. } => "pwrx",
            Self::Frequency { .. } => "cbr",
            Self::InterruptFlag { .. } => "iflag",
            Self::Event { .. } | Self::Signals { .. } => "event",
            Self::Instrumentation { .. } => "instrumentation",
            Self::Sample { .. } => "pebs",
        })
    }

    /// Of a kind that has one number, as its packet holds it.
    pub fn payload(&self) -> Option<u64> {
        Some(match *self {
            Self::Ptwrite { payload, .. }
            | Self::PowerExit { payload }
            | Self::Instrumentation { payload, .. } => payload,
            Self::Interrupt(vector) => vector?.number.into(),
            Self::Signals { bits } => bits.into(),
            Self::Mwait { hints, extensions } => u64::from(extensions) << 32 | u64::from(hints),
            Self::PowerEntry { payload } => payload.into(),
            Self::Frequency { ratio } => ratio.into(),
            _ => return None,
        })
    }

    /// What there is to say of it besides its kind.
    pub fn words(&self, flow: &Flow) -> Option<String> {
        Some(match self {
            Self::Begin(Cause::Sync) => "at a sync point".into(),
            Self::Begin(Cause::Resumed) => "after a gap".into(),
            Self::Gap(gap) if gap.instructions > 0 => {
                format!("{}: {}", gap.cause, gap.instructions)
            }
            Self::Gap(gap) => gap.cause.into(),
            _ => return flow.decoder.words(self, flow),
        })
    }
}

fn those_set<const N: usize>(
    flags: [(bool, &'static str); N],
) -> impl Iterator<Item = &'static str> {
    flags
        .into_iter()
        .filter_map(|(is_set, name)| is_set.then_some(name))
}

impl Mark {
    pub fn flags(&self) -> impl Iterator<Item = &'static str> + use<> {
        those_set([
            (matches!(self.what, What::Interrupt(_)), "async"),
            (self.is_in_transaction, "in_tx"),
            (self.what == What::Transaction(Transaction::Abort), "abort"),
            (matches!(self.what, What::Begin(_)), "trace_begin"),
            (self.ends_trace, "trace_end"),
        ])
    }
}

impl Run {
    /// Those of its last instruction.
    pub fn flag_names(&self) -> impl Iterator<Item = &'static str> + use<> {
        those_set([
            (self.is(Self::IN_TRANSACTION), "in_tx"),
            (self.is(Self::ENDS_TRACE), "trace_end"),
        ])
    }
}
