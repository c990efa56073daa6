//! Sync points, the two ends of a slice, and the ways in which the flow is lost.

use sillage_flow::{Cause, Depth, Fault, Gap, Sink, Way, What};

use super::{Decoding, Phase};
use crate::clock::Clock;
use crate::packet::{Bits, PSB, Packet};
use crate::slices::{MOST_HEADER_BYTES, find_psb, unpadded};

/// Whether it may come between a PSB and its PSBEND.
fn is_status(packet: Packet) -> bool {
    use Packet::{Fup, Mnt, ModeExec, ModeTsx, Pad, Pip, Vmcs};
    packet.is_timing()
        || matches!(
            packet,
            Pad | Fup(_) | Mnt(_) | ModeExec { .. } | ModeTsx { .. } | Pip { .. } | Vmcs(_)
        )
}

impl<S: Sink> Decoding<'_, S> {
    /// Reaches the state in which the slice before ended. The sink's steps are to be dropped.
    ///
    /// A sync point gives all of that but the rate of cycles, for which `is_timed` reads the timing
    /// packets since the sync point before.
    pub fn begin(&mut self, is_timed: bool) {
        let slice = self.slice();
        let stream = &self.flow.buffers[self.state.buffer].stream;
        self.state.clock = Clock::after(stream, slice.bytes.start);
        let is_warmed = is_timed && self.state.options.depth != Depth::SyncPoints;
        self.state.place = if is_warmed {
            slice.warm_from
        } else {
            slice.bytes.start
        };
        while self.fill_window(slice.bytes.start)
            && let Some(packet) = self.state.next_packet()
        {
            self.state.read_timing(self.flow, packet);
        }
        (self.state.place, self.state.parser.item_bytes) = (slice.bytes.start, 0);
        self.state.packet_start = self.state.place;
        if slice.warm_from < slice.bytes.start && self.fill_window(slice.bytes.end) {
            self.state.next_packet();
            self.sync();
        }
        self.catch_up();
        self.state.clock.cycles = 0;
    }

    pub fn tell_gap_before(&mut self) {
        match self.slice().gap {
            Some(Fault::Unrecorded) => self.tell_gap(
                Fault::Unrecorded,
                "nothing was kept since the snapshot before",
            ),
            Some(fault) => self.tell_gap(fault, "the recorder lost some of the trace"),
            None => {}
        }
    }

    /// The next slice starts after the sync point that ends this one.
    pub(super) fn end(&mut self) {
        let slice = self.slice();
        if self.state.window.has_failed && self.state.place < slice.bytes.end {
            self.state.packet_start = self.state.window.end;
            return self.tell_gap(Fault::Damage, "the file cannot be read");
        }
        if slice.bytes.end == slice.stretch.end {
            return self.stop();
        }
        if self.state.place > slice.bytes.end {
            self.lose(Fault::Damage, "a packet runs into a sync point");
        }
        (self.state.place, self.state.parser.item_bytes) = (slice.bytes.end, 0);
        self.state.next_packet();
        self.sync();
        // Where perf has passed over the sync point, it reads the header as plain packets.
        while self.state.is_in_header
            && self.state.place < slice.bytes.end + MOST_HEADER_BYTES
            && let Some(packet) = self.state.next_packet().filter(|&packet| is_status(packet))
        {
            self.other(packet);
        }
        self.settle();
    }

    /// For a PSB: reads its header too.
    pub(super) fn sync(&mut self) {
        let offset = self.state.packet_start;
        let mut header = self.state.ahead().take_while(|&packet| is_status(packet));
        let address = header.find_map(|packet| match packet {
            Packet::Fup(ip) if !ip.is_suppressed() => Some(ip.after(0)),
            _ => None,
        });
        // BDM70: a header just before a TIP.PGE may have a FUP, though nothing was being traced.
        let after_header = self
            .state
            .ahead()
            .skip_while(|&packet| is_status(packet))
            .find(|it| it.is_flow());
        let running = address.filter(|_| !matches!(after_header, Some(Packet::TipPge(_))));
        let is_whole = self.state.options.depth == Depth::Whole;
        if let (Some(address), Phase::Following) = (running, self.state.phase) {
            self.tell_time();
            self.state.is_in_header = !self.go_to(address) && self.state.options.is_like_perf;
            if self.state.is_in_header {
                return;
            }
        } else if let Phase::Diverted { .. } = self.state.phase {
            self.unexpected_outcomes();
        }

        let state = &mut *self.state;
        state.returns.clear();
        (
            state.kernel_entry,
            state.has_lost_returns,
            state.has_left_by_call,
        ) = (None, false, false);
        (state.last_ip, state.is_in_header, state.clock.tsc) = (address.unwrap_or(0), false, 0);
        state.has_last_ip |= address.is_some();
        while self.state.place < offset + MOST_HEADER_BYTES {
            let (place, parser) = (self.state.place, self.state.parser);
            match self.state.next_packet() {
                Some(Packet::PsbEnd) => break,
                Some(Packet::Fup(_)) => self.state.clock.is_counting = true,
                Some(packet) if is_status(packet) => self.status(packet),
                // An overflow may cut the header short.
                _ => {
                    (self.state.place, self.state.parser) = (place, parser);
                    break;
                }
            }
        }

        // The header's PIP tells of no write.
        self.state.page_table_told_at = Default::default();
        if self.state.phase != Phase::Following || running.is_none() {
            // Tracing has not stopped if an overflow took the header's FUP.
            if self.state.ahead().next() != Some(Packet::Ovf) {
                self.stop_unless_lost();
            }
            self.catch_up();
        }
        let ticks = self.state.clock.tsc;
        self.mark(What::Sync { offset, ticks }, address, None, false);
        match running.filter(|_| is_whole) {
            Some(address) if self.state.phase != Phase::Following => {
                self.resume(address, Cause::Sync)
            }
            _ => {}
        }
        self.tell_ratio();
        if let Some(address) = address.filter(|_| !is_whole) {
            self.mark(What::Reached, Some(address), None, false);
        }
        // The next slice would not know whether this has been said.
        self.settle();
        if self.state.phase == Phase::Following
            && !self.state.options.is_like_perf
            && self.graph.node(self.state.at).way == Way::Missing
        {
            self.lose_code();
        }
    }

    fn stop_unless_lost(&mut self) {
        if self.state.phase == Phase::Following {
            self.mark(What::End, None, None, true);
            self.turn_off();
        }
    }

    /// Tracing stops, with no word of where.
    pub(super) fn stop(&mut self) {
        if let Phase::Diverted { .. } = self.state.phase {
            self.state.phase = Phase::Following;
        }
        self.stop_unless_lost();
        self.set_transaction(false);
    }

    fn tell_gap(&mut self, fault: Fault, cause: &'static str) {
        let (state, code) = (&*self.state, &self.flow.code);
        let offset = self.flow.buffers[state.buffer]
            .stream
            .file_offset(state.packet_start);
        let from = match state.phase {
            Phase::Following if fault == Fault::Mismatch => Some(code.block(state.at).last),
            Phase::Following => Some(code.address(state.at)),
            Phase::Diverted { from, .. } => Some(from),
            Phase::Off | Phase::Lost | Phase::Overflowed => None,
        };
        self.settle();
        self.tell(
            What::Gap(Gap::new(fault, offset, cause)),
            [from, None],
            [self.state.at, Default::default()],
            false,
        );
    }

    /// The flow is unknown until the trace gives an address.
    #[cold]
    pub(super) fn lose(&mut self, fault: Fault, cause: &'static str) {
        self.tell_gap(fault, cause);
        let state = &mut *self.state;
        (state.phase, state.bits) = (Phase::Lost, Bits::default());
        if state.options.is_like_perf {
            state.has_last_ip &= fault != Fault::NoCode;
        } else {
            state.returns.clear();
            state.has_lost_returns = true;
        }
    }

    pub(super) fn overflow(&mut self) {
        self.state.clock.restart_estimate();
        self.lose(Fault::Overflow, "the CPU dropped packets");
        self.set_transaction(false);
        let state = &mut *self.state;
        (state.phase, state.clock.is_counting, state.kernel_entry) =
            (Phase::Overflowed, false, None);
        state.event_data.clear();
        state.items.clear();
    }

    /// Goes on to the next sync point, since no byte before it is sure to start a packet.
    #[cold]
    pub(super) fn pass_damage(&mut self) {
        let slice = self.slice();
        let rest = unpadded(self.state.window.from(self.state.packet_start));
        let is_cut = self.state.place > self.state.window.end
            || rest.len() < PSB.len() && PSB.starts_with(rest);
        // A snapshot, or a buffer that filled, may end anywhere.
        let is_last = slice.stretch.end == self.flow.buffers[self.state.buffer].stream.len();
        match is_cut {
            true if !is_last => {}
            true => self.lose(Fault::Damage, "the trace ends inside a packet"),
            false => self.lose(Fault::Damage, "these bytes are no packet"),
        }
        self.state.clock.lose_crystal();
        self.state.waiting.clear();
        (self.state.is_fup_bound, self.state.parser.item_bytes) = (false, 0);
        self.state.place = self.state.packet_start + 1;
        self.pass_to_sync();
    }

    pub(super) fn pass_to_sync(&mut self) {
        let end = self.slice().bytes.end;
        while self.fill_window(end) {
            let window = &self.state.window;
            let found =
                find_psb(window.from(self.state.place)).map(|it| self.state.place + it as u64);
            match found.filter(|&found| found < window.safe_end) {
                Some(found) => return self.state.place = found,
                None => self.state.place = window.safe_end,
            }
        }
    }
}
