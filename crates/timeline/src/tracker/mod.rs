//! Follows one machine's facts. Threads, interrupts and disks each have a tracker of their own, and
//! the CPUs tie them together.

mod cpus;
mod disks;
mod doubts;
mod either;
mod resources;
mod rtos;
mod sightings;
mod threads;
mod tracks;

pub use doubts::Doubt;
pub use either::Tracker;
pub use rtos::Rtos;
pub use tracks::Tracks;

use crate::fact::{Fact, Recorded};
use crate::{Change, Sink};
use cpus::Cpus;
use disks::Disks;
use resources::Resources;
use threads::Threads;

/// When a fact was told, and by which CPU.
#[derive(Clone, Copy, Debug)]
pub struct Moment {
    pub time: i64,
    pub cpu: u16,
}

impl Moment {
    /// A time at which no event happened.
    pub fn at(time: i64) -> Self {
        Self {
            time,
            cpu: Change::NO_CPU,
        }
    }
}

pub struct Machine {
    recorded: Recorded,
    /// Whether events give their thread the id that the switches do.
    trusts_witnesses: bool,
    cpus: Cpus,
    threads: Threads,
    resources: Resources,
    disks: Disks,
}

impl Machine {
    /// From `complete_since` on, all the machine's CPUs were being recorded.
    pub fn new(index: usize, recorded: Recorded, complete_since: i64) -> Self {
        Self {
            recorded,
            trusts_witnesses: true,
            cpus: Cpus::new(index),
            threads: Threads::new(index, recorded, complete_since),
            resources: Resources::new(index, complete_since),
            disks: Disks::default(),
        }
    }

    /// The index by which the other methods know a CPU.
    pub fn cpu(&mut self, number: u32, tracks: &mut Tracks<impl Sink>) -> usize {
        self.cpus.index(number, tracks)
    }

    /// The entry of a system call, with its label, or an exit that tells no more.
    #[inline(always)]
    pub fn follow_call(
        &mut self,
        cpu: usize,
        time: i64,
        label: Option<u32>,
        tracks: &mut Tracks<impl Sink>,
    ) {
        self.set_call(cpu, label, self.cpus.moment(cpu, time), tracks);
        self.cpus.note_event(cpu, time);
    }

    pub fn follow(
        &mut self,
        cpu: usize,
        time: i64,
        fact: Fact<'_>,
        tracks: &mut Tracks<impl Sink>,
    ) {
        let now = self.cpus.moment(cpu, time);
        match fact {
            Fact::CallEntry(label) => self.set_call(cpu, Some(label), now, tracks),
            Fact::CallExit { waited: None } => self.set_call(cpu, None, now, tracks),
            Fact::Enter(resource) => self.enter(cpu, resource, now, tracks),
            Fact::Leave(resource) => self.leave(cpu, resource, now, tracks),
            Fact::Raise(resource) => self.raise(cpu, resource, now, tracks),
            Fact::Mark(resource) => {
                self.enter(cpu, resource, now, tracks);
                self.leave(cpu, resource, now, tracks);
            }
            Fact::Issue { request, operation } => {
                self.disks
                    .issue(&mut self.resources, request, operation, now, tracks)
            }
            Fact::Return {
                request,
                is_complete,
            } => {
                let ended = self
                    .disks
                    .take_back(&mut self.resources, request, now, tracks);
                if let Some(transfer) = ended.filter(|_| is_complete) {
                    tracks.sink.completed(transfer, self.cpus.machine, now.cpu);
                }
            }
            Fact::Frequency { cpu, kilohertz } => {
                self.resources.set_frequency(cpu, kilohertz, now, tracks)
            }
            Fact::Named(resource) => self.resources.name(resource, self.recorded, now, tracks),
            // Without switches, whatever else is said of a thread would seem to hold for ever.
            _ if !self.recorded.switches => {}
            Fact::Waking(who, _)
            | Fact::Wakeup(who, _)
            | Fact::Migration(who)
            | Fact::Rename(who)
                if self.is_unrecorded(who.tid) => {}
            Fact::Switch {
                prev,
                prev_pid,
                state,
                next,
                ..
            } => self.switch(cpu, (prev, prev_pid), state, next, now, tracks),
            Fact::Arrival(who) => self.arrive(cpu, who, now, tracks),
            Fact::Waking(who, is_in_interrupt) | Fact::Wakeup(who, is_in_interrupt) => {
                let is_waking = matches!(fact, Fact::Waking(..));
                let waker = (self.cpus.waker(cpu, &self.threads, is_waking))
                    .filter(|_| !is_in_interrupt || self.service(cpu).is_some());
                match is_waking {
                    true => self.threads.waking(who, waker, now, tracks),
                    false => self.threads.wakeup(who, waker, now, tracks),
                }
            }
            Fact::Migration(who) => self.threads.migrate(who, now, tracks),
            Fact::NewTask { tid, is_thread } => self.threads.announce(tid, is_thread),
            Fact::Fork {
                parent,
                parent_pid,
                child,
                child_pid,
            } => {
                if let Some(stale) = self.threads.cpu_of(child.tid) {
                    self.contradict(stale, tracks);
                }
                self.threads
                    .fork((parent, parent_pid), (child, child_pid), now, tracks);
            }
            Fact::Exec { who, old_tid } => {
                if let Some(stale) = self.threads.cpu_of(who.tid).filter(|&other| other != cpu) {
                    self.contradict(stale, tracks);
                }
                self.threads.exec(who, old_tid, now, tracks);
                self.show(cpu, now, tracks);
            }
            Fact::Rename(who) => _ = self.threads.meet(who, tracks),
            Fact::Exit(who) => {
                self.threads.exit(who, tracks);
                self.show(cpu, now, tracks);
            }
            Fact::Free(tid) => self.threads.release(tid, true, now, tracks),
            Fact::CallExit { waited } => {
                waited
                    .into_iter()
                    .for_each(|pid| self.threads.release(pid, false, now, tracks));
                self.set_call(cpu, None, now, tracks);
            }
            Fact::CallMark(label) => {
                self.set_call(cpu, Some(label), now, tracks);
                self.set_call(cpu, None, now, tracks);
            }
            Fact::Found {
                who,
                pid,
                is_kernel,
                state,
            } => {
                let could_be_running = self.cpus.any_unknown();
                self.threads
                    .found(who, pid, is_kernel, (state, could_be_running), now, tracks);
                if let Some(cpu) = self.threads.cpu_of(who.tid) {
                    self.show(cpu, now, tracks);
                }
            }
        }
        self.cpus.note_event(cpu, time);
    }

    /// Events of `cpu` are missing from `time` on. With `of_switches`, its thread may have changed.
    pub fn lose(
        &mut self,
        cpu: usize,
        time: i64,
        of_switches: bool,
        tracks: &mut Tracks<impl Sink>,
    ) {
        let now = Moment::at(time);
        self.forget_contexts(cpu);
        if of_switches {
            self.forget_thread(cpu, now, tracks);
        }
        self.show(cpu, now, tracks);
        self.disks.forget();
        self.resources.forget(now, tracks);
    }

    /// The time of the CPU's last event.
    pub fn last_heard(&self, cpu: usize) -> i64 {
        self.cpus.last_heard(cpu)
    }

    /// Threads that are not running may be woken and run, unseen, during `doubt`.
    pub fn doubt(&mut self, doubt: Doubt) {
        self.threads.doubts.add(doubt);
    }

    /// If a limit has been passed.
    pub fn warning(&self) -> Option<String> {
        self.resources.warning()
    }

    pub fn finish(&mut self, time: i64, tracks: &mut Tracks<impl Sink>) {
        self.end_sightings(tracks);
        self.threads.finish(time, tracks);
    }
}
