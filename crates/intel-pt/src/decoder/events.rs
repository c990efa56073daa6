//! The packets that tell of states and events, and not of branches.

use sillage_flow::{Item, Mode, Run, Sink, Transaction, What};

use super::{Decoding, Phase};
use crate::packet::Packet;

/// Of a PEBS record, and of an event's data. The hardware writes a few hundred at most.
const MOST_ITEMS: usize = 1024;

impl<S: Sink> Decoding<'_, S> {
    /// For a packet between a PSB and its PSBEND, which tells of no change.
    pub(super) fn status(&mut self, packet: Packet) {
        match packet {
            Packet::ModeTsx { is_in, .. } => self.set_transaction(is_in),
            Packet::ModeExec { size, interrupts } => {
                self.set_mode(size);
                self.state.interrupts = [interrupts; 2];
            }
            Packet::Pip { .. } => self.event(packet),
            _ => self.state.read_timing(self.flow, packet),
        }
    }

    fn set_mode(&mut self, size: u8) {
        let mode = [Mode::Bits16, Mode::Bits64, Mode::Bits32][usize::from(size)];
        self.state.is_space_stale |= std::mem::replace(&mut self.state.mode, mode) != mode;
    }

    pub(super) fn set_transaction(&mut self, is_in: bool) {
        self.state.flags = if is_in { Run::IN_TRANSACTION } else { 0 };
    }

    pub(super) fn event(&mut self, packet: Packet) {
        let state = &mut *self.state;
        match packet {
            Packet::Cbr(_) => {
                state.read_timing(self.flow, packet);
                if !matches!(state.phase, Phase::Diverted { .. }) && !self.is_ignoring() {
                    self.tell_ratio();
                }
            }
            Packet::Pip { cr3, is_guest } => {
                let has_crossed = std::mem::replace(&mut state.is_guest, is_guest) != is_guest;
                state.is_space_stale |= has_crossed;
                state.page_table_told_at = state.at;
                if state.cr3.replace(cr3) != Some(cr3) || has_crossed {
                    self.tell_untimed(What::PageTable { cr3, is_guest });
                }
            }
            Packet::Vmcs(address) => self.tell_untimed(What::Vmcs { address }),
            Packet::ModeExec { size, interrupts } => {
                state.interrupts[1] = interrupts;
                let is_diverted = matches!(state.phase, Phase::Diverted { .. });
                self.set_mode(size);
                // Without a FUP of its own, it belongs to the next branch.
                if !is_diverted && matches!(self.state.ahead().next(), Some(Packet::Fup(_))) {
                    self.state.is_fup_bound = true;
                }
            }
            Packet::ModeTsx { is_in, is_abort } => match (is_abort, is_in) {
                _ if !self.is_fup_next() => self.set_transaction(is_in),
                (true, _) => self.happen(What::Transaction(Transaction::Abort), true),
                (_, true) => self.happen(What::Transaction(Transaction::Begin), true),
                _ => self.happen(What::Transaction(Transaction::Commit), true),
            },
            Packet::Ptw {
                payload,
                bytes,
                has_ip,
            } => self.happen(What::Ptwrite { payload, bytes }, has_ip),
            Packet::Mwait { hints, extensions } => {
                self.happen(What::Mwait { hints, extensions }, self.is_stop_located())
            }
            Packet::Pwre(payload) => {
                let follows_mwait = matches!(state.waiting.last(), Some(What::Mwait { .. }));
                self.happen(What::PowerEntry { payload }, follows_mwait);
            }
            Packet::Exstop { has_ip } => self.happen(What::ExecutionStop, has_ip),
            Packet::Pwrx(payload) => self.happen(What::PowerExit { payload }, false),
            Packet::Bbp { kind, .. } => state.block_kind = kind,
            Packet::Bip { id, value } if state.items.len() < MOST_ITEMS => {
                let block = state.block_kind;
                state.items.push(Item { block, id, value });
            }
            Packet::Bep { has_ip } => {
                let items = std::mem::take(&mut state.items);
                self.happen(What::Sample { items }, has_ip);
            }
            Packet::Evd { kind, value } if state.event_data.len() < MOST_ITEMS => {
                state.event_data.push((kind, value))
            }
            Packet::Cfe {
                kind,
                vector,
                has_ip,
            } => {
                let data = std::mem::take(&mut state.event_data);
                let was_bound = state.is_fup_bound;
                // Without the bit, the FUP is that of the interrupt itself.
                self.happen(What::Event { kind, vector, data }, true);
                self.state.is_fup_bound &= has_ip || was_bound;
            }
            _ => {}
        }
    }

    /// perf reads no events between a gap and the next address.
    fn is_ignoring(&self) -> bool {
        self.state.phase == Phase::Lost && self.state.options.is_like_perf
    }

    fn is_fup_next(&self) -> bool {
        matches!(
            self.state.ahead().find(|it| it.is_flow()),
            Some(Packet::Fup(_))
        )
    }

    /// Whether the halt that an MWAIT leads to will have an address.
    fn is_stop_located(&self) -> bool {
        let ends =
            |it: &Packet| it.is_flow() || matches!(it, Packet::Exstop { .. } | Packet::Pwrx(_));
        matches!(
            self.state.ahead().find(ends),
            Some(Packet::Exstop { has_ip: true } | Packet::Fup(_))
        )
    }

    /// Tells of an event now, or at its FUP.
    fn happen(&mut self, what: What, has_ip: bool) {
        if self.is_ignoring() {
            return;
        }
        if has_ip && self.is_fup_next() {
            self.state.waiting.push(what);
            self.state.is_fup_bound = true;
        } else {
            self.mark(what, None, None, false);
        }
    }

    pub(super) fn tell_waiting(&mut self, address: Option<u64>) {
        for what in std::mem::take(&mut self.state.waiting) {
            if let What::Transaction(kind) = what {
                self.set_transaction(kind == Transaction::Begin);
                // An abort is told with its target.
                if matches!(self.state.phase, Phase::Diverted { is_abort: true, .. }) {
                    continue;
                }
            }
            self.mark(what, address, None, false);
        }
        if let Some(address) =
            address.filter(|_| !matches!(self.state.phase, Phase::Diverted { .. }))
        {
            self.tell_interrupt_flag(address);
        }
    }

    fn tell_untimed(&mut self, what: What) {
        let (blocks, is_in_transaction) =
            ([self.state.at, Default::default()], self.state.flags != 0);
        self.out.mark(sillage_flow::Mark {
            what,
            from: None,
            to: None,
            blocks,
            is_in_transaction,
            ends_trace: false,
        });
    }

    pub(super) fn tell_ratio(&mut self) {
        let ratio = self.state.clock.ratio;
        if std::mem::replace(&mut self.state.told_ratio, ratio) != ratio {
            self.mark(What::Frequency { ratio }, None, None, false);
        }
    }

    /// Only with event tracing does the flag ever change.
    pub(super) fn tell_interrupt_flag(&mut self, address: u64) {
        let [told, is_enabled] = self.state.interrupts;
        if told != is_enabled {
            self.state.interrupts = [is_enabled; 2];
            self.mark(
                What::InterruptFlag { is_enabled },
                Some(address),
                None,
                false,
            );
        }
    }
}
