//! Without the code: only the addresses that the packets hold.

use sillage_flow::{Cause, Depth, Sink, Transaction, What};

use super::{Decoding, Phase};
use crate::packet::Packet;

const ABORT: What = What::Transaction(Transaction::Abort);

impl<S: Sink> Decoding<'_, S> {
    /// Returns false for a packet that is read as it would be with the code.
    pub(super) fn skim(&mut self, packet: Packet) -> bool {
        match packet {
            Packet::Psb => return false,
            _ if self.state.options.depth == Depth::SyncPoints => self.pass_to_sync(),
            Packet::Tnt(_) => {}
            Packet::Tip(ip) | Packet::TipPgd(ip) => {
                let (to, ends_trace) = (self.address(ip), matches!(packet, Packet::TipPgd(_)));
                if let Phase::Diverted { from, is_abort } = self.state.phase {
                    self.reach(from);
                    self.mark(
                        if is_abort {
                            ABORT
                        } else {
                            What::Interrupt(None)
                        },
                        Some(from),
                        to,
                        ends_trace,
                    );
                } else if ends_trace {
                    self.mark(What::End, None, to, true);
                }
                (self.state.phase, self.state.clock.is_counting) = (Phase::Off, !ends_trace);
                to.filter(|_| !ends_trace)
                    .into_iter()
                    .for_each(|to| self.reach(to));
            }
            Packet::TipPge(ip) => {
                self.state.clock.is_counting = true;
                if let Some(to) = self.address(ip) {
                    self.catch_up_if_late();
                    self.mark(What::Begin(Cause::Enabled), None, Some(to), false);
                    self.reach(to);
                }
            }
            Packet::Fup(ip) => {
                let (address, is_bound) = (
                    self.address(ip),
                    std::mem::take(&mut self.state.is_fup_bound),
                );
                let is_abort = self.state.waiting.contains(&ABORT);
                let diverts = (is_abort || !is_bound) && self.state.clock.is_counting;
                if let Some(from) = address.filter(|_| diverts) {
                    self.state.phase = Phase::Diverted { from, is_abort };
                }
                self.tell_waiting(address);
                if let Some(address) = address.filter(|_| !diverts) {
                    self.state.clock.is_counting |= self.state.phase == Phase::Overflowed;
                    self.reach(address);
                }
            }
            _ => return false,
        }
        true
    }

    fn catch_up_if_late(&mut self) {
        if self.state.clock.ticks >= self.state.context.until || self.state.is_space_stale {
            self.catch_up();
        }
    }

    fn reach(&mut self, address: u64) {
        self.catch_up_if_late();
        self.mark(What::Reached, Some(address), None, false);
        self.tell_ratio();
    }
}
