//! A model of one core's trace unit.

use fastrand::Rng;

use super::{Packets, Settings, frames};
use crate::cpu::clock;
use crate::executed::{Executed, Kind, is_kernel};
use crate::hardware::Unit;
use crate::recording::Thread;

const CALL: u8 = 2;
const IRQ: u8 = 14;
const KERNEL_CYCLES: u64 = 700;
const CYCLES_PER_STAMP: u64 = 200;

#[derive(Clone, Debug)]
pub struct Etm {
    settings: Settings,
    id: u8,
    rng: Rng,
    /// Those of the turn at hand.
    pub packets: Packets,
    stored: Vec<u8>,
    /// The instructions that the packets tell of, each with the `tid` at the time.
    pub truth: Vec<(i32, u64)>,
    pub tid: i32,
    pub cycles: u64,
    /// How much of `truth` would outlive an overflow.
    told: usize,
    counted_cycles: u64,
    stamped_cycles: u64,
    /// The next instruction, while tracing is on.
    at: Option<u64>,
    last_sync: Option<usize>,
    atoms: Vec<bool>,
    /// Of the elements that are not committed.
    depth: u32,
    returns: Vec<u64>,
}

impl Etm {
    pub fn new(settings: &Settings, id: u8) -> Self {
        Self {
            settings: settings.clone(),
            id,
            rng: Rng::with_seed(settings.seed),
            packets: Packets::default(),
            stored: Vec::new(),
            truth: Vec::new(),
            tid: 0,
            cycles: 0,
            told: 0,
            counted_cycles: 0,
            stamped_cycles: 0,
            at: None,
            last_sync: None,
            atoms: Vec::new(),
            depth: 0,
            returns: Vec::new(),
        }
    }

    /// Runs `lost` while the unit drops its packets.
    pub fn overflow(&mut self, lost: &[Executed]) {
        self.commit(self.depth);
        self.truth.truncate(self.told);
        self.cycles += lost.len() as u64;
        self.packets.plain("overflow");
        (self.at, self.last_sync) = (None, None);
    }

    /// With the atoms so far written out.
    fn out(&mut self) -> &mut Packets {
        self.packets.atoms(&std::mem::take(&mut self.atoms));
        &mut self.packets
    }

    fn commit(&mut self, count: u32) {
        self.out();
        if count > 0 {
            self.packets.commit(count);
            self.depth -= count;
        }
    }

    /// After an element that can be cancelled. Those that the unit has no room for are committed.
    fn deepen(&mut self) {
        self.depth = self.settings.speculation.min(self.depth + 1);
        self.told = self.truth.len();
    }

    fn atom(&mut self, is_executed: bool) {
        let room = self.settings.speculation;
        match self.rng.u8(..16) {
            0 if room > 0 => {
                self.commit(self.depth);
                let wrong = self.rng.u32(1..=room);
                self.atoms.extend((0..wrong).map(|_| self.rng.bool()));
                self.out().address(0x1234);
                self.packets.cancel(wrong);
                self.atoms.push(is_executed);
            }
            1 if room > 0 => {
                self.atoms.push(!is_executed);
                self.out().plain("mispredict");
            }
            2 if room > 0 => {
                let count = self.rng.u32(..=self.depth);
                self.commit(count);
                self.atoms.push(is_executed);
            }
            _ => self.atoms.push(is_executed),
        }
        self.deepen();
    }

    fn place(&mut self, address: u64) {
        let tid = self.settings.has_context_ids.then_some(self.tid);
        (self.out()).address_with_context(address, is_kernel(address).into(), tid);
    }

    fn stamp(&mut self) {
        self.stamped_cycles = self.cycles;
        let ticks = clock::nanoseconds(self.cycles);
        if self.settings.has_timestamps {
            self.out().timestamp(ticks);
        }
    }

    fn sync(&mut self) {
        let depth = self.depth;
        self.last_sync = Some(self.out().bytes.len());
        self.packets.sync(depth);
    }

    fn turn_on(&mut self, address: u64) {
        if self.last_sync.is_none() {
            self.sync();
        }
        self.out().plain("on");
        self.place(address);
        self.stamp();
        self.returns.clear();
        self.counted_cycles = self.cycles;
    }

    fn exception(&mut self, number: u8, returns_to: u64) {
        self.out().exception(number, returns_to);
        self.deepen();
    }

    fn is_traced(&self, address: u64) -> bool {
        self.settings.traces_kernel || !is_kernel(address)
    }

    fn execute(&mut self, executed: &Executed) {
        let Executed {
            address,
            end,
            kind,
            next,
        } = *executed;
        self.cycles += 1;
        if !self.is_traced(address) {
            return;
        }
        if self.at.replace(next).is_none() {
            self.turn_on(address);
        }
        if kind != Kind::Interrupt {
            self.truth.push((self.tid, address));
        }
        match kind {
            Kind::Plain => return,
            Kind::Conditional => self.atom(next != end),
            Kind::Jump | Kind::Call => self.atom(true),
            Kind::Return | Kind::IndirectJump | Kind::IndirectCall => {
                self.atom(true);
                if self.returns.pop_if(|it| *it == next).is_none() {
                    self.out().address(next);
                }
            }
            Kind::Far => {
                self.atom(true);
                if !self.settings.is_ete {
                    self.out().plain("eret");
                }
                self.place(next);
            }
            Kind::SystemCall | Kind::Interrupt => {
                self.exception(if kind == Kind::Interrupt { IRQ } else { CALL }, end);
                if !is_kernel(next) || !self.is_traced(next) {
                    self.stamp();
                    self.cycles += KERNEL_CYCLES;
                    self.at = None;
                    return;
                }
                self.place(next);
            }
        }
        if matches!(kind, Kind::Call | Kind::IndirectCall) {
            self.returns.push(end);
            (self.returns).drain(
                ..self
                    .returns
                    .len()
                    .saturating_sub(self.settings.return_stack),
            );
        }
        self.tell_what_is_due(next);
    }

    fn tell_what_is_due(&mut self, next: u64) {
        if self.settings.has_cycles && self.rng.bool() {
            let cycles = self.cycles - std::mem::replace(&mut self.counted_cycles, self.cycles);
            self.out().cycles(cycles);
        }
        let unsynced = self.packets.bytes.len() - self.last_sync.expect("tracing is on");
        if unsynced >= self.settings.sync_bytes {
            self.sync();
            self.place(next);
            self.returns.clear();
            self.stamp();
        } else if self.cycles - self.stamped_cycles >= CYCLES_PER_STAMP {
            self.stamp();
        }
    }
}

impl Unit for Etm {
    fn bytes(&self) -> &[u8] {
        &self.stored
    }

    fn cycles(&self) -> u64 {
        self.cycles
    }

    fn take_turn(&mut self, thread: Thread, cycles: u64, work: impl FnOnce(&mut Self)) {
        (self.tid, self.cycles, self.last_sync) = (thread.tid, self.cycles.max(cycles), None);
        work(self);
        if let Some(address) = self.at.take() {
            self.exception(IRQ, address);
            self.stamp();
        }
        self.commit(self.depth);
        let bytes = std::mem::take(&mut self.packets).bytes;
        match self.settings.is_ete {
            true => self.stored.extend(bytes),
            false => {
                let named = bytes.into_iter().map(|byte| (self.id, byte));
                // perf 6.1 loses the last frame of a buffer unless more follow.
                let padded = Vec::from_iter(named.chain([(0, 0); 32]));
                self.stored.extend(frames::of(&padded));
            }
        }
    }

    fn run(&mut self, path: &[Executed]) {
        path.iter().for_each(|executed| self.execute(executed));
    }
}
