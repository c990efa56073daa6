//! One slice's packets, in turn. `walk` follows the code, `transfers` has the packets with an
//! address, `events` those with a payload, `sync` the sync points and gaps, and `skim` does
//! without the code.

mod events;
mod skim;
mod sync;
mod transfers;
mod walk;

use std::sync::Arc;

use sillage_flow::{
    BlockId, Context, Depth, Fault, Flow, Graph, Item, Job, Mark, Mode, Options, Sink, Slice,
    Tally, What, Writer,
};

use crate::clock::Clock;
use crate::config::Config;
use crate::packet::{Bits, Ip, MOST_BYTES, Packet, Packets, Parser, is_cyc, is_short_tnt, is_tip};
use crate::returns::Returns;
use crate::slices::MOST_HEADER_BYTES;
use crate::window::{CYCLE_LOOKAHEAD, Window};
pub use walk::direct;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// The flow is at [`State::at`].
    Following,
    /// Nothing is traced.
    Off,
    /// Instructions may run, and it is not known which.
    Lost,
    /// The next packet with an address says where tracing resumed.
    Overflowed,
    /// The flow left at this address, and the next TIP says for where.
    Diverted { from: u64, is_abort: bool },
}

pub struct State {
    pub config: Arc<Config>,
    options: Options,
    pub buffer: usize,
    slice: usize,
    has_begun: bool,
    /// The packets at hand are the header of a sync point that was passed over.
    is_in_header: bool,
    /// Timing packets are passed over, since the context is known to last.
    pub is_clock_stopped: bool,

    pub window: Window,
    pub parser: Parser,
    /// Of the next packet.
    pub place: u64,
    packet_start: u64,
    pub last_ip: u64,
    has_last_ip: bool,
    pub clock: Clock,
    told_ratio: u8,

    pub phase: Phase,
    /// The next block to run or, unless following, the last place that was known.
    pub at: BlockId,
    /// Outcomes that wait for a deferred TIP.
    pub bits: Bits,
    pub returns: Returns,
    /// Some were dropped at a gap since the last sync point.
    has_lost_returns: bool,
    /// Where the program last entered the kernel, and its returns then.
    kernel_entry: Option<Box<(u64, Returns)>>,
    /// The flow left what is traced by a call.
    has_left_by_call: bool,
    /// [`Run::IN_TRANSACTION`](sillage_flow::Run) or 0.
    flags: u8,

    pub context: Context,
    mode: Mode,
    is_guest: bool,
    /// The two above have changed, and hold from the next address on.
    pub is_space_stale: bool,
    cr3: Option<u64>,
    /// Where the flow was at the last PIP.
    page_table_told_at: BlockId,
    /// Whether they are enabled: as last told, and as last read.
    interrupts: [bool; 2],

    /// Events that happened at the address of the FUP to come.
    pub waiting: Vec<What>,
    /// That FUP is only theirs, and tells of no interrupt.
    is_fup_bound: bool,
    event_data: Vec<(u8, u64)>,
    block_kind: u8,
    items: Vec<Item>,
}

/// A state, with all that it needs to go on.
pub struct Decoding<'a, S> {
    pub state: &'a mut State,
    pub flow: &'a Flow,
    pub graph: &'a mut Graph,
    pub out: &'a mut S,
}

impl State {
    pub fn new(config: &Arc<Config>, buffer: usize, slice: usize, mut options: Options) -> Self {
        if config.lacks_outcomes && options.depth == Depth::Whole {
            options.depth = Depth::Addresses;
        }
        Self {
            config: Arc::clone(config),
            options,
            buffer,
            slice,
            has_begun: false,
            is_in_header: false,
            is_clock_stopped: false,
            window: Window::default(),
            parser: Parser::new(config),
            place: 0,
            packet_start: 0,
            last_ip: 0,
            has_last_ip: true,
            clock: Clock::default(),
            told_ratio: 0,
            phase: Phase::Off,
            at: BlockId::UNKNOWN,
            bits: Bits::default(),
            returns: Returns::default(),
            has_lost_returns: false,
            kernel_entry: None,
            has_left_by_call: false,
            flags: 0,
            context: Context::default(),
            mode: Mode::Bits64,
            is_guest: false,
            is_space_stale: false,
            cr3: None,
            page_table_told_at: BlockId::UNKNOWN,
            interrupts: [false; 2],
            waiting: Vec::new(),
            is_fup_bound: false,
            event_data: Vec::new(),
            block_kind: 0,
            items: Vec::new(),
        }
    }

    /// The packets after the one at hand.
    fn ahead(&self) -> Packets<'_> {
        (self.window).packets(self.parser, self.place, self.place + MOST_HEADER_BYTES)
    }

    fn read_timing(&mut self, flow: &Flow, packet: Packet) {
        let (start, end) = (self.packet_start, self.place);
        let ahead =
            (self.window).after_mtc(&flow.buffers[self.buffer].stream, self.parser, start, end);
        self.clock.read(&self.config, packet, [start, end], ahead);
    }

    /// `None` for a bad one, or one that the data ends in.
    #[inline(always)]
    fn next_packet(&mut self) -> Option<Packet> {
        self.packet_start = self.place;
        let (packet, length) = self.parser.parse(self.window.at(self.place))?;
        self.place += length as u64;
        (self.place <= self.window.end).then_some(packet)
    }
}

impl Job for State {
    fn resume(&mut self, flow: &Flow, graph: &mut Graph, out: &mut Writer) -> bool {
        if !std::mem::replace(&mut self.has_begun, true) {
            Decoding {
                state: self,
                flow,
                graph,
                out: &mut Tally::default(),
            }
            .begin(true);
            let now = self.clock.take_tick(&self.config, self.place).0;
            let begin = flow.buffers[self.buffer].slices[self.slice].begin;
            let ticks = if now.ticks == 0 { begin } else { now.ticks };
            out.start(
                self.context.task,
                sillage_flow::Tick { ticks, ..now },
                self.cr3,
            );
            Decoding {
                state: self,
                flow,
                graph,
                out,
            }
            .tell_gap_before();
        }
        Decoding {
            state: self,
            flow,
            graph,
            out,
        }
        .run(|_| {})
    }
}

impl<'a, S: Sink> Decoding<'a, S> {
    pub fn slice(&self) -> &'a Slice {
        &self.flow.buffers[self.state.buffer].slices[self.state.slice]
    }

    /// Makes sure of the bytes from the next packet on. Returns false at `end`.
    fn fill_window(&mut self, end: u64) -> bool {
        let (slice, state) = (self.slice(), &mut *self.state);
        if state.place >= state.window.safe_end && state.place < end && !state.window.has_failed {
            let ahead = MOST_HEADER_BYTES
                + if state.config.has_cycles {
                    CYCLE_LOOKAHEAD
                } else {
                    64
                };
            let stream = &self.flow.buffers[state.buffer].stream;
            (state.window).fill(
                stream,
                state.place,
                slice.bytes.end,
                ahead,
                slice.stretch.end,
            );
        }
        state.place < end.min(state.window.safe_end)
    }

    /// Decodes until the sink is full, and returns false at the slice's end. `race` may pass any
    /// number of packets before each that is read here.
    #[inline(always)]
    pub fn run(&mut self, mut race: impl FnMut(&mut Self)) -> bool {
        self.enter_space();
        let end = self.slice().bytes.end;
        let is_whole = self.state.options.depth == Depth::Whole;
        while self.state.place < self.state.window.safe_end || self.fill_window(end) {
            race(self);
            if self.state.place >= self.state.window.safe_end {
                continue;
            }
            let state = &mut *self.state;
            let (start, bytes) = (state.place, state.window.at(state.place));
            let (first, is_plain) = (
                bytes[0],
                is_whole
                    && state.parser.item_bytes == 0
                    && start + MOST_BYTES as u64 <= state.window.end,
            );
            state.packet_start = start;
            if is_plain
                && is_cyc(first)
                && let Some((cycles, length)) = state.parser.cyc(bytes)
            {
                state.place += length as u64;
                state.clock.cyc(cycles, state.place);
                continue;
            } else if is_plain && is_short_tnt(first) {
                state.place += 1;
                self.outcomes(Bits::of_short_tnt(first));
            } else if is_plain
                && is_tip(first)
                && let Some((ip, length)) = Ip::parse(bytes)
            {
                state.place += length as u64;
                self.tip(ip);
            } else {
                self.next_other();
            }
            self.settle();
            if self.out.is_full() {
                return true;
            }
        }
        self.end();
        false
    }

    #[inline(never)]
    fn next_other(&mut self) {
        match self.state.next_packet() {
            Some(packet) => self.other(packet),
            None => self.pass_damage(),
        }
    }

    fn other(&mut self, packet: Packet) {
        match packet {
            _ if self.state.options.depth != Depth::Whole && self.skim(packet) => {}
            Packet::Pad | Packet::Mtc(_) | Packet::Cyc(_) | Packet::Tsc(_) | Packet::Tma { .. } => {
                self.state.read_timing(self.flow, packet);
            }
            Packet::Tnt(bits) => self.outcomes(bits),
            Packet::Tip(ip) => self.tip(ip),
            Packet::TipPge(ip) => self.enable(ip),
            Packet::TipPgd(ip) => self.disable(ip),
            Packet::Fup(ip) => self.fup(ip),
            Packet::Psb => self.sync(),
            Packet::Ovf => self.overflow(),
            Packet::TraceStop => {
                self.state.clock.lose_crystal();
                self.stop();
            }
            _ => self.event(packet),
        }
    }

    /// Called before the steps that the packet at hand leads to.
    #[inline(always)]
    fn tell_time(&mut self) {
        let state = &mut *self.state;
        if state.clock.has_news() {
            let (tick, is_clock_read) = state.clock.take_tick(&state.config, state.packet_start);
            self.out.tick(tick, is_clock_read);
        }
    }

    fn mark(&mut self, what: What, from: Option<u64>, to: Option<u64>, ends_trace: bool) {
        let at = self.state.at;
        let own = from.filter(|&from| from != self.flow.code.address(at));
        let blocks = [
            own.map_or(at, |it| self.graph.place(it)),
            to.map_or(BlockId::UNKNOWN, |it| self.graph.place(it)),
        ];
        self.tell(what, [from, to], blocks, ends_trace);
    }

    fn tell(
        &mut self,
        what: What,
        [from, to]: [Option<u64>; 2],
        blocks: [BlockId; 2],
        ends_trace: bool,
    ) {
        self.tell_time();
        let is_in_transaction = self.state.flags != 0;
        self.out.mark(Mark {
            what,
            from,
            to,
            blocks,
            is_in_transaction,
            ends_trace,
        });
    }

    fn enter_space(&mut self) {
        let state = &*self.state;
        let is_foreign = state.is_guest && state.config.is_of_host;
        self.graph
            .enter(&state.context.space(state.mode, is_foreign));
    }

    /// Applies `change` to the context. Returns whether that begins another thread's turn.
    fn change_context(&mut self, change: impl FnOnce(&mut Context, usize, u64)) -> bool {
        let state = &mut *self.state;
        let before = state.context;
        if !state.is_clock_stopped {
            let ticks = match state.clock.ticks {
                0 => self.flow.buffers[state.buffer].slices[state.slice].begin,
                ticks => ticks,
            };
            change(&mut state.context, state.buffer, ticks);
        }
        if before.space(state.mode, false) != state.context.space(state.mode, false) {
            // The CPU keeps addresses, which may now be of other code.
            state
                .returns
                .replace_each(|block| self.graph.unsettled(block));
        }
        state.is_space_stale = false;
        self.enter_space();
        before.turn != self.state.context.turn
    }

    /// Brings the thread and its mappings up to the time, and tells the sink.
    fn catch_up(&mut self) {
        let flow = self.flow;
        if self.change_context(|context, buffer, ticks| context.advance(flow, buffer, ticks, true))
        {
            self.out.switch(self.state.context.task);
        }
    }

    fn mismatch(&mut self, cause: &'static str) {
        self.lose(Fault::Mismatch, cause);
    }
}
