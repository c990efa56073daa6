//! Who runs, in a recording of only some threads.
//!
//! It has the switch with which one of them leaves a CPU, but as a rule not the one that brought it
//! there. So a thread is known to run from its first event on, and nothing is known of the others.

use super::{Machine, Moment, Tracks};
use crate::Sink;
use crate::fact::{Fact, Who};

impl Machine {
    pub(super) fn is_unrecorded(&self, tid: i64) -> bool {
        tid == Who::NOBODY || self.recorded.only_some_threads && self.threads.alive(tid).is_none()
    }

    /// `who` logged the event that tells `fact`.
    pub fn sight(
        &mut self,
        cpu: usize,
        time: i64,
        who: Who<'_>,
        fact: &Fact<'_>,
        tracks: &mut Tracks<impl Sink>,
    ) {
        // In a PID namespace, perf gives the ids there, and the scheduler's events the host's.
        if let Fact::Switch { prev, .. } = fact {
            self.trusts_witnesses &= who.tid == prev.tid || who.tid < 0;
        }
        let is_there =
            matches!(fact, Fact::Arrival(_)) || self.threads.cpu_of(who.tid) == Some(cpu);
        if is_there || who.tid < 0 || !(self.recorded.switches && self.trusts_witnesses) {
            return;
        }
        self.contradict(cpu, tracks);
        // The kernel also hands perf what other threads do to a recorded one, as in waking it.
        let may_be_another = matches!(
            fact,
            Fact::Waking(..) | Fact::Wakeup(..) | Fact::Migration(_)
        );
        if who.tid == 0 || may_be_another && self.is_unrecorded(who.tid) {
            return;
        }
        if let Some(stale) = self.threads.cpu_of(who.tid) {
            self.contradict(stale, tracks);
        }
        let now = self.cpus.moment(cpu, time);
        self.threads.ran_unseen(who, time, now, tracks);
        self.run(cpu, who, now, tracks);
    }

    pub(super) fn arrive(
        &mut self,
        cpu: usize,
        who: Who<'_>,
        now: Moment,
        tracks: &mut Tracks<impl Sink>,
    ) {
        if who.tid <= 0 || !self.trusts_witnesses {
            return;
        }
        let (thread, on) = (self.threads.meet(who, tracks), self.threads.cpu_of(who.tid));
        if on != Some(cpu) {
            (on.into_iter().chain([cpu])).for_each(|stale| self.contradict(stale, tracks));
            self.run(cpu, who, now, tracks);
            let thread = thread.map(|thread| self.threads.track(thread));
            tracks
                .sink
                .switch_in(self.cpus.track(cpu), thread, now.time);
        }
    }

    /// A thread that exits is detached from perf before its last switch.
    pub(super) fn end_sightings(&mut self, tracks: &mut Tracks<impl Sink>) {
        if self.recorded.only_some_threads {
            (0..self.cpus.count()).for_each(|cpu| self.contradict(cpu, tracks));
        }
    }
}
