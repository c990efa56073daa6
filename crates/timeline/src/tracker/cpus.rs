//! What each CPU runs: a thread, and the interrupts, softirqs and traps that are open over it.

use foldhash::HashMap;
use sillage_catalog::TaskState;

use super::threads::Threads;
use super::{Machine, Moment, Tracks};
use crate::fact::{Family, Resource, Who};
use crate::{Change, Service, Sink, State, TrackId, TrackKind};

/// Deeper than this, exits must be missing, and all open contexts are closed.
const MAX_NESTING: usize = 16;

pub struct Cpus {
    pub machine: usize,
    list: Vec<Cpu>,
    indexes: HashMap<u32, usize>,
    /// How many have no known thread.
    unknown: usize,
}

struct Cpu {
    track: TrackId,
    number: u16,
    current: Current,
    /// The innermost last.
    contexts: Vec<Context>,
    /// Softirqs that were raised here and have not started: each one's row, and when and by
    /// which thread it was raised.
    pending: Vec<(usize, (i64, Option<TrackId>))>,
    last_heard: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Current {
    Unknown,
    Idle,
    Thread(usize),
}

#[derive(Clone, Copy, Debug)]
pub struct Context {
    row: usize,
    service: Service,
    family: Family,
}

impl Cpus {
    pub fn new(machine: usize) -> Self {
        Self {
            machine,
            list: Vec::new(),
            indexes: HashMap::default(),
            unknown: 0,
        }
    }

    pub fn index(&mut self, number: u32, tracks: &mut Tracks<impl Sink>) -> usize {
        *self.indexes.entry(number).or_insert_with(|| {
            self.list.push(Cpu {
                track: tracks.add(
                    TrackKind::Cpu,
                    self.machine,
                    number.into(),
                    format!("CPU {number}"),
                    tracks.begin,
                ),
                number: number.try_into().unwrap_or(Change::NO_CPU),
                current: Current::Unknown,
                contexts: Vec::new(),
                pending: Vec::new(),
                last_heard: tracks.begin,
            });
            self.unknown += 1;
            self.list.len() - 1
        })
    }

    #[inline]
    pub fn note_event(&mut self, cpu: usize, time: i64) {
        self.list[cpu].last_heard = time;
    }

    #[inline]
    pub fn moment(&self, cpu: usize, time: i64) -> Moment {
        Moment {
            time,
            cpu: self.list[cpu].number,
        }
    }

    pub fn last_heard(&self, cpu: usize) -> i64 {
        self.list[cpu].last_heard
    }

    pub fn track(&self, cpu: usize) -> TrackId {
        self.list[cpu].track
    }

    pub fn count(&self) -> usize {
        self.list.len()
    }

    pub fn any_unknown(&self) -> bool {
        self.unknown > 0
    }

    fn set_current(&mut self, cpu: usize, current: Current) -> Current {
        let before = std::mem::replace(&mut self.list[cpu].current, current);
        self.unknown = self.unknown + usize::from(current == Current::Unknown)
            - usize::from(before == Current::Unknown);
        before
    }

    /// The track of what is running, for a wake-up told on this CPU. The thread that an interrupt
    /// happened to stop is never it. Unless the event `is_sure` to come from the waker, an
    /// interrupt that is no device's may only be passing on another CPU's request.
    pub fn waker(&self, cpu: usize, threads: &Threads, is_sure: bool) -> Option<TrackId> {
        // A trap is the thread's own doing.
        let mut contexts = self.list[cpu].contexts.iter();
        match (
            contexts.rfind(|open| open.family != Family::Trap),
            self.list[cpu].current,
        ) {
            (Some(context), _) => {
                Some(context.service.track).filter(|_| is_sure || context.family != Family::Vector)
            }
            (None, Current::Thread(thread)) => Some(threads.track(thread)),
            (None, _) => None,
        }
    }
}

impl Machine {
    pub fn known_cpu(&self, number: u32) -> Option<usize> {
        self.cpus.indexes.get(&number).copied()
    }

    #[inline]
    pub fn running(&self, cpu: usize) -> Option<TrackId> {
        match self.cpus.list[cpu].current {
            Current::Thread(thread) => Some(self.threads.track(thread)),
            Current::Idle | Current::Unknown => None,
        }
    }

    pub fn service(&self, cpu: usize) -> Option<Service> {
        let mut contexts = self.cpus.list[cpu].contexts.iter();
        Some(contexts.rfind(|open| open.family != Family::Trap)?.service)
    }

    pub fn thread(&self, tid: i64) -> Option<TrackId> {
        Some(self.threads.track(self.threads.alive(tid)?))
    }

    /// Sets the states of a CPU and of its thread from what is known of them.
    pub(super) fn show(&mut self, cpu: usize, now: Moment, tracks: &mut Tracks<impl Sink>) {
        let cpu = &self.cpus.list[cpu];
        let inner = cpu.contexts.last().map(|context| match context.family {
            Family::Softirq => (State::CpuSoftirq, State::Softirq, context.service.track),
            Family::Trap => (State::CpuTrap, State::Trap, context.service.track),
            _ => (State::CpuIrq, State::Irq, context.service.track),
        });
        let (state, value) = match (inner, cpu.current) {
            (Some((state, _, track)), _) => (state, track),
            (None, Current::Thread(thread)) => (State::CpuBusy, self.threads.track(thread)),
            (None, Current::Idle) => (State::CpuIdle, Change::NO_VALUE),
            (None, Current::Unknown) => (State::CpuUnknown, Change::NO_VALUE),
        };
        tracks.set(cpu.track, state, value, now);
        if let Current::Thread(thread) = cpu.current {
            let (state, value) = inner.map_or_else(
                || self.threads.mode(thread),
                |(_, state, track)| (state, track),
            );
            tracks.set(self.threads.track(thread), state, value, now);
        }
    }

    #[inline(always)]
    pub(super) fn set_call(
        &mut self,
        cpu: usize,
        label: Option<u32>,
        now: Moment,
        tracks: &mut Tracks<impl Sink>,
    ) {
        let Cpu {
            current: Current::Thread(thread),
            ref contexts,
            ..
        } = self.cpus.list[cpu]
        else {
            return;
        };
        self.threads.set_call(thread, label);
        if contexts.is_empty() {
            let (state, value) = self.threads.mode(thread);
            return tracks.set(self.threads.track(thread), state, value, now);
        }
        // No call is made from an interrupt, so its exit was not recorded.
        self.close_contexts(cpu, 0, now, tracks);
        self.show(cpu, now, tracks);
    }

    /// Tells who has the CPU, when no switch does.
    pub fn begin_with(
        &mut self,
        cpu: usize,
        who: Who<'_>,
        time: i64,
        tracks: &mut Tracks<impl Sink>,
    ) {
        if self.cpus.list[cpu].current == Current::Unknown && self.threads.cpu_of(who.tid).is_none()
        {
            self.run(cpu, who, Moment::at(time), tracks);
        }
    }

    pub(super) fn switch(
        &mut self,
        cpu: usize,
        (prev, prev_pid): (Who<'_>, Option<i64>),
        state: Option<TaskState>,
        next: Who<'_>,
        now: Moment,
        tracks: &mut Tracks<impl Sink>,
    ) {
        let (prev, state) = match (prev.tid, self.cpus.list[cpu].current) {
            // perf has no id for a thread that has been reaped, so this is its last switch.
            (Who::NOBODY, Current::Thread(thread)) => {
                let tid = tracks.list[self.threads.track(thread) as usize].number;
                (Who { tid, name: &[] }, Some(TaskState::Dead))
            }
            _ => (prev, state),
        };
        // Whoever was thought to run here, or elsewhere under these ids, left without an event.
        let on = self.threads.cpu_of(prev.tid);
        let was_idle = prev.tid == 0 && self.cpus.list[cpu].current == Current::Idle;
        if on != Some(cpu) && !was_idle {
            on.into_iter()
                .chain([cpu])
                .for_each(|stale| self.contradict(stale, tracks));
            self.threads
                .ran_unseen(prev, self.cpus.last_heard(cpu), now, tracks);
        }
        if let Some(stale) = self.threads.cpu_of(next.tid).filter(|&on| on != cpu) {
            self.contradict(stale, tracks);
        }

        // A trap, or a softirq on a real-time kernel, can be switched out midway. An interrupt cannot.
        let mut open = self.cpus.list[cpu].contexts.clone();
        open.retain(|context| matches!(context.family, Family::Softirq | Family::Trap));
        self.close_contexts(cpu, 0, now, tracks);
        if self.is_unrecorded(next.tid) {
            self.threads
                .switch_out((prev, prev_pid), state, None, open, now, tracks);
            self.cpus.set_current(cpu, Current::Unknown);
            return self.show(cpu, now, tracks);
        }
        let rival = self
            .threads
            .meet(next, tracks)
            .map(|thread| self.threads.track(thread));
        self.threads
            .switch_out((prev, prev_pid), state, rival, open, now, tracks);
        self.run(cpu, next, now, tracks);
        let thread = self.running(cpu);
        tracks
            .sink
            .switch_in(self.cpus.list[cpu].track, thread, now.time);
    }

    pub(super) fn run(
        &mut self,
        cpu: usize,
        who: Who<'_>,
        now: Moment,
        tracks: &mut Tracks<impl Sink>,
    ) {
        let thread = self.threads.meet(who, tracks);
        self.cpus
            .set_current(cpu, thread.map_or(Current::Idle, Current::Thread));
        for context in thread
            .map(|thread| self.threads.switch_in(thread, cpu, now, tracks))
            .unwrap_or_default()
        {
            self.open(cpu, context, now, tracks);
        }
        self.show(cpu, now, tracks);
    }

    /// An event shows that the CPU has not been running what it was thought to, at some time after
    /// its last event.
    pub(super) fn contradict(&mut self, cpu: usize, tracks: &mut Tracks<impl Sink>) {
        let then = Moment::at(self.cpus.last_heard(cpu));
        if self.cpus.list[cpu].current != Current::Unknown {
            self.forget_thread(cpu, then, tracks);
            self.close_contexts(cpu, 0, then, tracks);
            self.show(cpu, then, tracks);
        }
    }

    /// The CPU's thread is no longer known, and neither is that thread's state.
    pub(super) fn forget_thread(
        &mut self,
        cpu: usize,
        now: Moment,
        tracks: &mut Tracks<impl Sink>,
    ) {
        if let Current::Thread(thread) = self.cpus.set_current(cpu, Current::Unknown) {
            self.threads.forget(thread, now, tracks);
        }
    }

    /// What is open on the CPU may have ended, the thread's system call too.
    pub(super) fn forget_contexts(&mut self, cpu: usize) {
        let cpu = &mut self.cpus.list[cpu];
        cpu.contexts
            .drain(..)
            .for_each(|context| self.resources.row(context.row).busy -= 1);
        cpu.pending
            .drain(..)
            .for_each(|(row, _)| self.resources.row(row).pending -= 1);
        if let Current::Thread(thread) = cpu.current {
            self.threads.forget_mode(thread);
        }
    }

    pub(super) fn enter(
        &mut self,
        cpu: usize,
        resource: Resource<'_>,
        now: Moment,
        tracks: &mut Tracks<impl Sink>,
    ) {
        let Some(row) = self.resources.index(resource, tracks) else {
            return;
        };
        self.resources.was_quiet(row, now.time, tracks);
        let Cpu {
            contexts, pending, ..
        } = &mut self.cpus.list[cpu];
        let place = pending.iter().position(|&(raised, _)| raised == row);
        let raised = place.map(|place| pending.swap_remove(place).1);
        self.resources.row(row).pending -= u32::from(raised.is_some());
        // Only a trap can come again inside itself; otherwise an exit is missing.
        let again = contexts
            .iter()
            .position(|open| open.row == row && resource.family != Family::Trap);
        if let Some(depth) = again.or((contexts.len() == MAX_NESTING).then_some(0)) {
            self.close_contexts(cpu, depth, now, tracks);
        }
        let service = Service {
            track: self.resources.row(row).track,
            since: now.time,
            stopped: self.running(cpu),
            raised,
            is_vector: resource.family == Family::Vector,
        };
        self.open(
            cpu,
            Context {
                row,
                service,
                family: resource.family,
            },
            now,
            tracks,
        );
        self.show(cpu, now, tracks);
    }

    pub(super) fn leave(
        &mut self,
        cpu: usize,
        resource: Resource<'_>,
        now: Moment,
        tracks: &mut Tracks<impl Sink>,
    ) {
        let Some(row) = self.resources.index(resource, tracks) else {
            return;
        };
        match self.cpus.list[cpu]
            .contexts
            .iter()
            .rposition(|open| open.row == row)
        {
            Some(depth) => {
                if resource.family != Family::Trap {
                    let service = self.cpus.list[cpu].contexts[depth].service;
                    (tracks.sink).served(service, self.cpus.machine, now.cpu, now.time);
                }
                self.close_contexts(cpu, depth, now, tracks);
            }
            // Its entry came before the trace or was lost; what else is open stays so.
            None => self.resources.show(row, now, tracks),
        }
        self.show(cpu, now, tracks);
    }

    pub(super) fn raise(
        &mut self,
        cpu: usize,
        resource: Resource<'_>,
        now: Moment,
        tracks: &mut Tracks<impl Sink>,
    ) {
        let Some(row) = self.resources.index(resource, tracks) else {
            return;
        };
        self.resources.was_quiet(row, now.time, tracks);
        let thread = self.running(cpu).filter(|_| self.service(cpu).is_none());
        let pending = &mut self.cpus.list[cpu].pending;
        if pending.iter().all(|&(raised, _)| raised != row) && pending.len() < 64 {
            pending.push((row, (now.time, thread)));
            self.resources.row(row).pending += 1;
        }
        self.resources.show(row, now, tracks);
    }

    fn open(&mut self, cpu: usize, context: Context, now: Moment, tracks: &mut Tracks<impl Sink>) {
        self.cpus.list[cpu].contexts.push(context);
        self.resources.row(context.row).busy += 1;
        self.resources.show(context.row, now, tracks);
    }

    /// Closes all but the outermost `depth`.
    fn close_contexts(
        &mut self,
        cpu: usize,
        depth: usize,
        now: Moment,
        tracks: &mut Tracks<impl Sink>,
    ) {
        for context in self.cpus.list[cpu].contexts.drain(depth..).rev() {
            self.resources.row(context.row).busy -= 1;
            self.resources.show(context.row, now, tracks);
        }
    }
}
