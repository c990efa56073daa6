//! Following the code by a source's elements, whichever protocol they came in.
//!
//! A sync packet does not say where the flow is: an address comes some elements later. So a slice
//! goes on past its end, to the first element that needs nothing from before, and the next slice
//! is silent until that same element.

mod departures;
mod gaps;
mod returns;
mod walk;
mod who;

use sillage_flow::{
    BlockId, Cause, Fault, Flow, Graph, Mark, Op, Options, Region, Run, Tick, Transaction, Way,
    What,
};

use crate::element::{Address, Atoms, Context, Element};
use crate::payload::Payload;
use crate::plan::{Start, Track};
use departures::Preempted;
use returns::Returns;
pub use walk::{Outlet, Stride, stride};
use who::Who;

const NO_RUN: Run = Run {
    block: BlockId::UNKNOWN,
    next: BlockId::UNKNOWN,
    instructions: 0,
    op: Op::Other,
    flags: 0,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// The flow is not known. The next address begins it.
    Off(Cause),
    Following,
    /// The block that was reached ends in a branch whose target the trace has yet to give.
    Awaiting,
    /// An exception came, and it is still to be seen whether its handler is traced.
    Diverted,
}

/// Whose steps these are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Turn {
    /// Those of the slice before.
    Waiting {
        is_synced: bool,
    },
    Own,
    /// Still this slice's, though past its end.
    Ending,
    Done,
}

pub struct State {
    buffer: usize,
    options: Options,
    position: u64,
    turn: Turn,
    /// The slice's end has been passed, and no sync element read since.
    pub is_at_border: bool,
    pub has_read_sync: bool,
    /// Since the last sync element.
    has_fresh_context: bool,
    /// Since that, and since the last instruction.
    has_fresh_address: bool,

    pub phase: Phase,
    pub at: BlockId,
    /// An address that has come while the flow was off or diverted.
    given: Option<Address>,
    /// What diverted it, unless that was the held run's own instruction.
    diversion: Option<What>,
    /// The last run waits for what follows it, behind the others of its range.
    pub held: Run,
    held_before: Vec<Run>,
    /// Those of every run.
    flags: u8,
    /// Nothing but the phase and the held run needs attention.
    is_plain: bool,

    pub clock: Tick,
    /// Later ticks are not of the held run.
    is_clock_held: bool,

    who: Who,
    returns: Returns,
    preempted: Preempted,
    /// Where the code was last found missing, if the flow has not been known since.
    missing_in: Option<Option<Region>>,
    /// What comes after a branch whose target never came.
    after_misfit: Option<BlockId>,
}

impl State {
    pub fn new(buffer: usize, start: &Start, ticks: u64, options: Options) -> Self {
        Self {
            buffer,
            options,
            position: start.position,
            turn: match start.is_first {
                true => Turn::Own,
                false => Turn::Waiting { is_synced: false },
            },
            is_at_border: false,
            has_read_sync: false,
            has_fresh_context: false,
            has_fresh_address: false,
            phase: Phase::Off(Cause::Sync),
            at: BlockId::UNKNOWN,
            given: None,
            diversion: None,
            held: NO_RUN,
            held_before: Vec::new(),
            flags: Run::TIMED,
            is_plain: false,
            clock: Tick {
                ticks,
                ..Tick::default()
            },
            is_clock_held: false,
            who: Who::default(),
            returns: Returns::default(),
            preempted: Preempted::default(),
            missing_in: None,
            after_misfit: None,
        }
    }

    pub fn position(&self) -> u64 {
        self.position
    }

    pub fn is_waiting(&self) -> bool {
        matches!(self.turn, Turn::Waiting { .. })
    }

    fn is_telling(&self) -> bool {
        matches!(self.turn, Turn::Own | Turn::Ending)
    }
}

pub struct Follower<'a, S> {
    pub state: &'a mut State,
    pub track: &'a Track,
    pub start: &'a Start,
    pub payload: &'a Payload,
    pub flow: &'a Flow,
    pub graph: &'a mut Graph,
    pub out: &'a mut S,
}

impl<S: Outlet> Follower<'_, S> {
    /// Of the packet at hand.
    #[inline(always)]
    pub fn position(&self) -> u64 {
        self.state.position
    }

    #[inline(always)]
    pub fn move_to(&mut self, position: u64) {
        self.state.position = position;
    }

    pub fn is_done(&self) -> bool {
        self.state.turn == Turn::Done
    }

    /// For a packet that gives a sync element: whether that is the slice's border.
    pub fn take_border(&mut self) -> bool {
        self.state.has_read_sync = true;
        std::mem::take(&mut self.state.is_at_border)
    }

    /// Before the first element.
    pub fn open(&mut self) {
        self.look_around();
        if self.start.is_first {
            self.tell_thread();
            self.restart();
        }
        match self.start.gap {
            Some(Fault::Unrecorded) => self.gap(
                Fault::Unrecorded,
                "nothing was kept since the snapshot before",
            ),
            Some(fault) => self.gap(fault, "some of the trace was lost or overwritten"),
            None => {}
        }
    }

    /// After the last.
    pub fn close(&mut self) {
        self.leave();
        self.state.turn = Turn::Done;
    }

    pub fn follow(&mut self, element: Element) {
        match element {
            _ if self.is_done() => return,
            Element::Atoms(atoms) => return self.atoms(atoms),
            Element::Address(address) => return self.address(address),
            Element::Cycles(cycles) => return self.cycles(cycles),
            _ => self.state.is_plain = false,
        }
        match element {
            Element::Sync {
                is_border,
                is_in_transaction,
            } => self.sync(is_border, is_in_transaction),
            Element::TraceOn(ticks) => self.trace_on(ticks),
            Element::Context(context) => self.context(context),
            Element::Exception(exception) => self.exception(exception),
            Element::ExceptionReturn => self.state.preempted.begin_return(),
            Element::Source(address) => self.source(address),
            Element::Counted(count, address, context) => {
                self.counted(count, address);
                context.into_iter().for_each(|it| self.context(it));
            }
            Element::Timestamp(ticks) => self.timestamp(ticks),
            Element::TransactionStart => self.transaction(Transaction::Begin),
            Element::TransactionCommit => self.transaction(Transaction::Commit),
            Element::TransactionFailure => self.transaction(Transaction::Abort),
            Element::Note(what) => self.note(what),
            Element::Atoms(_) | Element::Address(_) | Element::Cycles(_) | Element::Opaque(_) => {}
        }
    }

    #[inline(always)]
    pub fn atoms(&mut self, mut atoms: Atoms) {
        while atoms.count > 0
            && (self.state.is_plain && self.state.phase == Phase::Following || self.arrive())
        {
            S::hurry(self, &mut atoms);
            if atoms.count > 0 && self.state.phase == Phase::Following {
                self.step(atoms.take(1).first());
            }
        }
    }

    #[inline(always)]
    pub fn address(&mut self, address: Address) {
        if self.state.is_plain
            && self.state.phase == Phase::Awaiting
            && !self.track.unit.is_m_profile
        {
            let target = self.find(address);
            return self.land(target);
        }
        self.address_rarely(address);
    }

    #[inline(always)]
    fn land(&mut self, target: BlockId) {
        (self.state.at, self.state.held.next, self.state.phase) =
            (target, target, Phase::Following);
    }

    #[inline(never)]
    fn address_rarely(&mut self, address: Address) {
        if self.track.unit.is_m_profile && !self.state.preempted.is_in_code(address) {
            return;
        }
        (self.state.has_fresh_address, self.state.after_misfit) = (true, None);
        self.state.returns.see_address();
        let target = self.find(address);
        match self.state.phase {
            Phase::Awaiting => self.land(target),
            Phase::Following
                if self.flow.code.address(self.state.at) == self.flow.code.address(target) =>
            {
                self.land(target);
            }
            Phase::Following => {
                self.misfit("the trace has an address that the code does not lead to");
                self.state.given = Some(address);
            }
            Phase::Off(_) | Phase::Diverted => self.state.given = Some(address),
        }
    }

    fn sync(&mut self, is_border: bool, is_in_transaction: bool) {
        let state = &mut *self.state;
        state.turn = match (state.turn, is_border) {
            (Turn::Waiting { .. }, true) => Turn::Done,
            (Turn::Waiting { .. }, false) => Turn::Waiting { is_synced: true },
            (_, true) => Turn::Ending,
            (turn, false) => turn,
        };
        (state.has_fresh_address, state.has_fresh_context) = (false, false);
        state.flags = Run::TIMED | (u8::from(is_in_transaction) * Run::IN_TRANSACTION);
        state.is_clock_held |= state.held.instructions > 0;
        state.returns.see_sync();
    }

    fn trace_on(&mut self, ticks: Option<u64>) {
        match self.state.turn {
            Turn::Ending => return self.close(),
            Turn::Waiting { is_synced: false } => return,
            _ => self.leave(),
        }
        let state = &mut *self.state;
        (state.turn, state.phase) = (Turn::Own, Phase::Off(Cause::Enabled));
        (state.given, state.missing_in, state.after_misfit) = (None, None, None);
        state.clock.ticks = ticks.unwrap_or(state.clock.ticks);
        state.returns.clear();
        self.look_around();
        // Another CPU may have run this thread meanwhile, so its steps need a place of their own.
        self.out.switch(self.state.who.take_turn());
        self.out.tick(self.state.clock, true);
        self.restart();
    }

    fn context(&mut self, context: Context) {
        self.state.has_fresh_context = true;
        let (before, was_64_bit) = (self.state.who.space, self.state.who.context.is_64_bit);
        self.state.who.learn(context, &self.track.unit);
        self.look_around();
        if self.state.phase == Phase::Following && self.state.who.space != before {
            let (value, mode) = (
                self.flow.code.address(self.state.at),
                self.flow.code.mode(self.state.at),
            );
            let is_thumb = if was_64_bit {
                self.state.who.was_thumb
            } else {
                mode == sillage_flow::Mode::T32
            };
            let target = self.find(Address { value, is_thumb });
            self.land(target);
        }
    }

    fn look_around(&mut self) {
        let schedule = &self.flow.buffers[self.state.buffer].schedule;
        (self.state.who).look_around(
            self.flow,
            self.track,
            self.start,
            schedule,
            self.state.clock.ticks,
        );
    }

    #[inline(always)]
    fn find(&mut self, address: Address) -> BlockId {
        // Apart from the other modes, since a copy of the space would stall the hottest path.
        if self.state.who.space.mode == sillage_flow::Mode::A64 {
            self.state.who.was_thumb = address.is_thumb;
            self.graph.enter(&self.state.who.space);
            return self.graph.find(address.value);
        }
        let (space, address) = self.state.who.place(address);
        self.graph.enter(&space);
        self.graph.find(address)
    }

    /// The first after a run is that run's time.
    fn timestamp(&mut self, ticks: u64) {
        self.state.clock.ticks = ticks;
        if self.state.is_telling() && !self.state.is_clock_held {
            self.out.tick(self.state.clock, true);
            self.state.is_clock_held = self.state.held.instructions > 0;
        }
        if ticks >= self.state.who.until {
            self.look_around();
        }
    }

    fn cycles(&mut self, cycles: u32) {
        if self.state.is_telling() {
            self.state.clock.cycles = self.state.clock.cycles.wrapping_add(cycles.into());
            if !self.state.is_clock_held {
                self.out.tick(self.state.clock, false);
            }
        }
    }

    /// For an element that tells of instructions. Returns whether the flow is known, at `at`.
    #[inline(never)]
    fn arrive(&mut self) -> bool {
        let is_fresh =
            std::mem::take(&mut self.state.has_fresh_address) && self.state.has_fresh_context;
        match (self.state.turn, self.state.given) {
            (Turn::Waiting { .. }, Some(address)) if is_fresh => {
                let target = self.find(address);
                self.land(target);
                (self.state.turn, self.state.given) = (Turn::Own, None);
                self.out.tick(self.state.clock, true);
            }
            (Turn::Waiting { .. } | Turn::Done, _) => return false,
            _ => {}
        }
        match self.state.phase {
            Phase::Awaiting => self.take_return(),
            Phase::Diverted => self.enter_handler(),
            Phase::Off(_) | Phase::Following => {}
        }
        if matches!(self.state.phase, Phase::Off(_))
            && self.state.who.is_known
            && let Some(address) = self.state.given.take()
        {
            let block = self.find(address);
            self.begin(block);
        }
        self.release();
        self.tell_thread();
        if self.state.turn == Turn::Ending && is_fresh {
            self.state.turn = Turn::Done;
        }
        self.state.is_plain = self.state.turn == Turn::Own && !self.state.returns.is_ending();
        self.state.phase == Phase::Following && !self.is_done()
    }

    /// For a flow that is off.
    fn begin(&mut self, block: BlockId) {
        let Phase::Off(cause) = self.state.phase else {
            return;
        };
        self.tell_thread();
        self.state.at = block;
        if self.graph.loaded(block).way == Way::Missing {
            return self.lose_code();
        }
        (self.state.phase, self.state.missing_in) = (Phase::Following, None);
        self.mark(What::Begin(cause), [BlockId::UNKNOWN, block], false);
    }

    fn tell_thread(&mut self) {
        if self.state.who.has_changed() {
            self.out.switch(self.state.who.take_turn());
            self.state.missing_in = None;
        }
    }

    /// Gives the sink the runs that were held.
    fn release(&mut self) {
        if self.state.held.instructions > 0 {
            if self.state.phase == Phase::Following {
                self.settle();
            }
            self.state
                .held_before
                .drain(..)
                .for_each(|run| self.out.run(run));
            self.out
                .run(std::mem::replace(&mut self.state.held, NO_RUN));
        }
        if std::mem::take(&mut self.state.is_clock_held) {
            self.out.tick(self.state.clock, true);
        }
    }

    fn mark(&mut self, what: What, blocks: [BlockId; 2], ends_trace: bool) {
        let [from, to] =
            blocks.map(|it| (it != BlockId::UNKNOWN).then(|| self.flow.code.address(it)));
        if self.state.is_telling() {
            self.out.mark(Mark {
                what,
                from,
                to,
                blocks,
                is_in_transaction: self.state.flags & Run::IN_TRANSACTION != 0,
                ends_trace,
            });
        }
    }

    fn note(&mut self, what: What) {
        if self.state.phase == Phase::Following {
            self.release();
        }
        self.mark(what, [BlockId::UNKNOWN; 2], false);
    }

    fn restart(&mut self) {
        if self.state.options.is_like_perf {
            self.mark(What::Restart, [BlockId::UNKNOWN; 2], false);
        }
    }
}
