//! Follows a machine whose events have the roles of a map. An RTOS has no modes, and its switches
//! give no reasons, so this shares only the rows of interrupts with the tracker of Linux.

mod threads;

use foldhash::HashMap;
use sillage_model::Event;
use sillage_system::map::{Interrupt, Map, Role, Subject};

use super::resources::Resources;
use super::{Doubt, Moment, Tracks};
use crate::fact::{Family, Resource, Who};
use crate::{Change, Service, Sink, State, TrackId, TrackKind};
use threads::Threads;

/// Deeper than this, exits must be missing, and all open interrupts are closed.
const MAX_NESTING: usize = 16;

/// The one row of the interrupts that have no number.
const ANY_INTERRUPT: Resource<'static> = Resource {
    family: Family::Vector,
    number: -1,
    name: b"any interrupt",
};

pub struct Rtos<'a> {
    machine: usize,
    map: &'a Map,
    cpus: Vec<Cpu>,
    cpu_indexes: HashMap<u32, usize>,
    threads: Threads<'a>,
    resources: Resources,
    /// A thread has been seen to be switched out, so one that leaves without that is a lost event.
    tells_departures: bool,
}

struct Cpu {
    track: TrackId,
    number: u16,
    current: Current,
    /// The rows of the interrupts that are open, the innermost last, and since when.
    interrupts: Vec<(usize, i64)>,
    /// When its thread left. The row shows that only if the next does not come in the same instant.
    vacated: Option<Moment>,
    last_heard: i64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Current {
    Unknown,
    Nobody,
    Thread(usize),
}

fn who<'e>(subject: &Subject, event: &Event<'e>) -> Option<Who<'e>> {
    Some(Who {
        tid: subject.id(event)?,
        name: subject.name(event),
    })
}

fn resource<'e>(interrupt: &Interrupt, event: &Event<'e>) -> Option<Resource<'e>> {
    Some(Resource {
        family: Family::IrqLine,
        number: interrupt.number(event)?,
        name: interrupt.name(event),
    })
}

impl<'a> Rtos<'a> {
    pub fn new(machine: usize, map: &'a Map, complete_since: i64) -> Self {
        Self {
            machine,
            map,
            cpus: Vec::new(),
            cpu_indexes: HashMap::default(),
            threads: Threads::new(machine, map),
            resources: Resources::new(machine, complete_since),
            tells_departures: false,
        }
    }

    pub fn cpu(&mut self, number: u32, tracks: &mut Tracks<impl Sink>) -> usize {
        *self.cpu_indexes.entry(number).or_insert_with(|| {
            let (name, begin) = (format!("CPU {number}"), tracks.begin);
            self.cpus.push(Cpu {
                track: tracks.add(TrackKind::Cpu, self.machine, number.into(), name, begin),
                number: number.try_into().unwrap_or(Change::NO_CPU),
                current: Current::Unknown,
                interrupts: Vec::new(),
                vacated: None,
                last_heard: begin,
            });
            self.cpus.len() - 1
        })
    }

    #[inline(never)]
    pub fn follow(
        &mut self,
        cpu: usize,
        time: i64,
        (role, event): (&Role, &Event<'_>),
        tracks: &mut Tracks<impl Sink>,
    ) {
        let now = Moment {
            time,
            cpu: self.cpus[cpu].number,
        };
        self.play(cpu, now, role, event, tracks);
        self.cpus[cpu].last_heard = time;
    }

    /// `None` if the event does not say whom it is about.
    fn play(
        &mut self,
        cpu: usize,
        now: Moment,
        role: &Role,
        event: &Event<'_>,
        tracks: &mut Tracks<impl Sink>,
    ) -> Option<()> {
        let running = self.current(cpu);
        let mut meet = |subject| Some(self.threads.meet(who(subject, event)?, cpu, tracks));
        match role {
            Role::Switch { prev, next } => {
                // A conversion keeps a switch-out that came before its switch.
                if self.cpus[cpu].current != Current::Nobody {
                    let prev = meet(prev);
                    self.switch_out(cpu, prev, now, tracks);
                }
                let next = self.threads.meet(who(next, event)?, cpu, tracks);
                self.switch_in(cpu, next, now, tracks);
            }
            Role::SwitchOut(thread) => {
                let thread = thread.as_ref().map_or(running, meet);
                self.switch_out(cpu, thread, now, tracks);
            }
            Role::SwitchIn(thread) => {
                let thread = meet(thread)?;
                self.switch_in(cpu, thread, now, tracks);
            }
            Role::Ready(thread) => {
                let thread = meet(thread)?;
                self.threads.wait(thread, State::Ready, now, tracks);
            }
            Role::Blocked(thread) => {
                let thread = thread.as_ref().map_or(running, meet)?;
                self.threads.wait(thread, State::Blocked, now, tracks);
            }
            Role::Exit(None) => self.threads.exit(running?, now, tracks),
            Role::Exit(Some(thread)) => {
                let thread = self
                    .threads
                    .meet_unless_ended(who(thread, event)?, tracks)?;
                self.threads.exit(thread, now, tracks);
            }
            Role::Create(thread) => {
                let who = who(thread, event)?;
                if let Some(stale) = self.threads.cpu_of_id(who.tid) {
                    self.contradict(stale, tracks);
                }
                self.threads.create(who, now, tracks);
            }
            Role::Name(thread) => {
                let on = self.threads.name(who(thread, event)?, tracks)?;
                self.show(on, now, tracks);
            }
            Role::InterruptEntry(interrupt) => {
                let resource = resource(interrupt, event).unwrap_or(ANY_INTERRUPT);
                self.enter(cpu, resource, now, tracks);
            }
            Role::InterruptExit(interrupt) => {
                self.leave(cpu, resource(interrupt, event), now, tracks);
            }
        }
        Some(())
    }

    pub fn warning(&self) -> Option<String> {
        self.resources.warning()
    }

    pub fn known_cpu(&self, number: u32) -> Option<usize> {
        self.cpu_indexes.get(&number).copied()
    }

    pub fn running(&self, cpu: usize) -> Option<TrackId> {
        Some(self.threads.track(self.current(cpu)?))
    }

    pub fn service(&self, cpu: usize) -> Option<Service> {
        Some(self.service_of(cpu, *self.cpus[cpu].interrupts.last()?))
    }

    fn service_of(&self, cpu: usize, (row, since): (usize, i64)) -> Service {
        Service {
            track: self.resources.track(row),
            since,
            stopped: self.running(cpu),
            raised: None,
            is_vector: false,
        }
    }

    pub fn thread(&self, tid: i64) -> Option<TrackId> {
        Some(self.threads.track(self.threads.alive((tid, None))?))
    }

    fn current(&self, cpu: usize) -> Option<usize> {
        match self.cpus[cpu].current {
            Current::Thread(thread) => Some(thread),
            Current::Unknown | Current::Nobody => None,
        }
    }

    /// Sets the states of a CPU and of its thread from what is known of them.
    fn show(&mut self, cpu: usize, now: Moment, tracks: &mut Tracks<impl Sink>) {
        let cpu = &mut self.cpus[cpu];
        if let Some(then) = cpu.vacated.take().filter(|then| then.time < now.time) {
            tracks.set(cpu.track, State::CpuVacant, Change::NO_VALUE, then);
        }
        let inner = (cpu.interrupts.last()).map(|&(row, _)| self.resources.track(row));
        let (state, value) = match cpu.current {
            Current::Unknown => (State::CpuUnknown, Change::NO_VALUE),
            Current::Nobody => (State::CpuVacant, Change::NO_VALUE),
            Current::Thread(thread) => {
                let own = self.threads.track(thread);
                let running = (State::Running, Change::NO_VALUE);
                let (state, value) = inner.map_or(running, |inner| (State::Irq, inner));
                tracks.set(own, state, value, now);
                match self.threads.is_idle(thread) {
                    true => (State::CpuIdle, own),
                    false => (State::CpuBusy, own),
                }
            }
        };
        let (state, value) = inner.map_or((state, value), |inner| (State::CpuIrq, inner));
        tracks.set(cpu.track, state, value, now);
    }

    /// Tells who has the CPU, when no switch does.
    pub fn begin_with(
        &mut self,
        cpu: usize,
        who: Who<'_>,
        time: i64,
        tracks: &mut Tracks<impl Sink>,
    ) {
        let thread = self.threads.meet(who, cpu, tracks);
        if self.cpus[cpu].current == Current::Unknown && self.threads.cpu_of(thread).is_none() {
            self.run(cpu, thread, Moment::at(time), tracks);
        }
    }

    fn switch_out(
        &mut self,
        cpu: usize,
        thread: Option<usize>,
        now: Moment,
        tracks: &mut Tracks<impl Sink>,
    ) {
        self.tells_departures = true;
        if self.current(cpu) != thread {
            self.contradict(cpu, tracks);
        }
        // With several CPUs, it may have been switched in elsewhere before this one tells that it left.
        let is_here = |&thread: &usize| self.threads.cpu_of(thread).is_none_or(|on| on == cpu);
        if let Some(thread) = thread.filter(is_here) {
            let since = self.cpus[cpu].last_heard;
            self.threads.switch_out(thread, since, now, tracks);
        }
        let cpu = &mut self.cpus[cpu];
        cpu.current = Current::Nobody;
        if cpu.interrupts.is_empty() {
            cpu.vacated.get_or_insert(now);
        }
    }

    fn switch_in(
        &mut self,
        cpu: usize,
        thread: usize,
        now: Moment,
        tracks: &mut Tracks<impl Sink>,
    ) {
        match self.current(cpu).filter(|&before| before != thread) {
            Some(_) if self.tells_departures => self.contradict(cpu, tracks),
            Some(before) => self.threads.switch_out(before, now.time, now, tracks),
            None => {}
        }
        if let Some(other) = self.threads.cpu_of(thread).filter(|&on| on != cpu) {
            self.cpus[other].current = Current::Unknown;
            self.show(other, Moment::at(now.time), tracks);
        }
        // A port that switches inside a handler may never record that handler's exit.
        self.close_interrupts(cpu, 0, now, tracks);
        self.run(cpu, thread, now, tracks);
        let (cpu, thread) = (self.cpus[cpu].track, self.threads.track(thread));
        tracks.sink.switch_in(cpu, Some(thread), now.time);
    }

    fn run(&mut self, cpu: usize, thread: usize, now: Moment, tracks: &mut Tracks<impl Sink>) {
        self.threads.switch_in(thread, cpu, now, tracks);
        self.cpus[cpu].current = Current::Thread(thread);
        self.show(cpu, now, tracks);
    }

    /// The CPU stopped running what it was thought to, at some time after its last event.
    fn contradict(&mut self, cpu: usize, tracks: &mut Tracks<impl Sink>) {
        let then = Moment::at(self.cpus[cpu].last_heard);
        self.forget_thread(cpu, then, tracks);
        self.close_interrupts(cpu, 0, then, tracks);
        self.show(cpu, then, tracks);
    }

    fn forget_thread(&mut self, cpu: usize, now: Moment, tracks: &mut Tracks<impl Sink>) {
        if let Some(thread) = self.current(cpu) {
            self.threads.forget(thread, now, tracks);
        }
        self.cpus[cpu].current = Current::Unknown;
    }

    fn enter(
        &mut self,
        cpu: usize,
        resource: Resource<'_>,
        now: Moment,
        tracks: &mut Tracks<impl Sink>,
    ) -> Option<()> {
        let row = self.resources.index(resource, tracks)?;
        self.resources.was_quiet(row, now.time, tracks);
        // No interrupt comes inside itself, but those that have no number may be different ones.
        let open = &self.cpus[cpu].interrupts;
        let is_numbered = resource.family == Family::IrqLine;
        let again = open
            .iter()
            .position(|&(open, _)| open == row && is_numbered);
        if let Some(depth) = again.or((open.len() == MAX_NESTING).then_some(0)) {
            self.close_interrupts(cpu, depth, now, tracks);
        }
        self.cpus[cpu].interrupts.push((row, now.time));
        self.resources.row(row).busy += 1;
        self.resources.show(row, now, tracks);
        self.show(cpu, now, tracks);
        Some(())
    }

    fn leave(
        &mut self,
        cpu: usize,
        resource: Option<Resource<'_>>,
        now: Moment,
        tracks: &mut Tracks<impl Sink>,
    ) -> Option<()> {
        let open = &self.cpus[cpu].interrupts;
        let row = match resource {
            Some(resource) => self.resources.index(resource, tracks)?,
            None => open.last()?.0,
        };
        match open.iter().rposition(|&(open, _)| open == row) {
            Some(depth) => {
                let service = self.service_of(cpu, open[depth]);
                tracks.sink.served(service, self.machine, now.cpu, now.time);
                self.close_interrupts(cpu, depth, now, tracks);
            }
            // Its entry came before the trace or was lost; what else is open stays so.
            None => self.resources.show(row, now, tracks),
        }
        self.show(cpu, now, tracks);
        Some(())
    }

    /// Closes all but the outermost `depth`.
    fn close_interrupts(
        &mut self,
        cpu: usize,
        depth: usize,
        now: Moment,
        tracks: &mut Tracks<impl Sink>,
    ) {
        for (row, _) in self.cpus[cpu].interrupts.drain(depth..).rev() {
            self.resources.row(row).busy -= 1;
            self.resources.show(row, now, tracks);
        }
    }

    /// Where each event names its CPU, the missing ones may be any CPU's.
    pub fn lose(
        &mut self,
        cpu: usize,
        time: i64,
        of_switches: bool,
        tracks: &mut Tracks<impl Sink>,
    ) {
        let now = Moment::at(time);
        let concerned = match self.map.has_cpu_field() {
            true => 0..self.cpus.len(),
            false => cpu..cpu + 1,
        };
        for cpu in concerned {
            for (row, _) in self.cpus[cpu].interrupts.drain(..) {
                self.resources.row(row).busy -= 1;
            }
            if of_switches {
                self.forget_thread(cpu, now, tracks);
            }
            self.show(cpu, now, tracks);
        }
        self.resources.forget(now, tracks);
    }

    pub fn last_heard(&self, cpu: usize) -> i64 {
        self.cpus[cpu].last_heard
    }

    pub fn doubt(&mut self, doubt: Doubt) {
        self.threads.doubts.add(doubt);
    }

    pub fn finish(&mut self, time: i64, tracks: &mut Tracks<impl Sink>) {
        for cpu in &self.cpus {
            if let Some(then) = cpu.vacated.filter(|then| then.time < time) {
                tracks.set(cpu.track, State::CpuVacant, Change::NO_VALUE, then);
            }
        }
        self.threads.finish(time, tracks);
    }
}
