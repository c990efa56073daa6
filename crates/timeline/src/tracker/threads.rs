//! Threads: their identity, why they are off a CPU, and their mode while on one.

use std::collections::VecDeque;
use std::hint::select_unpredictable;

use foldhash::HashMap;
use sillage_catalog::TaskState;

use super::cpus::Context;
use super::doubts::{Doubt, Doubts};
use super::{Moment, Tracks};
use crate::fact::{Recorded, Who};
use crate::{Change, Sink, State, TrackId, TrackKind};

/// Forks that can be under way at once without one losing its process.
const ANNOUNCED: usize = 64;

pub struct Threads {
    machine: usize,
    recorded: Recorded,
    complete_since: i64,
    list: Vec<Thread>,
    /// The latest thread to have had each id.
    indexes: HashMap<i64, usize>,
    pub doubts: Doubts,
    /// Threads whose fork is about to be told, and whether each joins its parent's process.
    announced: VecDeque<(i64, bool)>,
}

struct Thread {
    track: TrackId,
    mode: Mode,
    is_exiting: bool,
    has_ended: bool,
    /// Its CPU while it has one, and the last that it had.
    cpu: Option<usize>,
    last_cpu: Option<usize>,
    /// A wake-up that has begun: who began it, and when.
    waking: Option<(Option<TrackId>, i64)>,
    /// A sleep that may not have been one: the thread was already being woken as it left its CPU.
    doubtful_sleep: Option<(State, u32, Moment)>,
    /// What was open when it left its CPU.
    contexts: Vec<Context>,
}

/// A state and its value. Entries and exits come in no order that a branch could be predicted
/// from, so it is kept as it is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Mode {
    state: State,
    call: u32,
}

impl Mode {
    const UNKNOWN: Self = Self::outside_calls(State::ModeUnknown);
    const USER: Self = Self::outside_calls(State::User);
    const KERNEL: Self = Self::outside_calls(State::Kernel);

    const fn outside_calls(state: State) -> Self {
        Self {
            state,
            call: Change::NO_VALUE,
        }
    }
}

fn waits_for_cpu(state: Option<State>) -> bool {
    matches!(
        state,
        Some(State::Preempted | State::Woken | State::Forked | State::Runnable)
    )
}

impl Threads {
    pub fn new(machine: usize, mut recorded: Recorded, complete_since: i64) -> Self {
        // A wake-up can end on another CPU, where no recorded thread runs to log it.
        recorded.wakeup &= !(recorded.only_some_threads && recorded.waking);
        let mut doubts = Doubts::default();
        if recorded.only_some_threads && !recorded.arrivals {
            doubts.add(Doubt {
                begin: i64::MIN,
                end: i64::MAX,
                is_total: false,
            });
        }
        Self {
            machine,
            recorded,
            complete_since,
            list: Vec::new(),
            indexes: HashMap::default(),
            doubts,
            announced: VecDeque::new(),
        }
    }

    #[inline]
    pub fn track(&self, thread: usize) -> TrackId {
        self.list[thread].track
    }

    pub fn alive(&self, tid: i64) -> Option<usize> {
        self.indexes
            .get(&tid)
            .copied()
            .filter(|&thread| !self.list[thread].has_ended)
    }

    pub fn cpu_of(&self, tid: i64) -> Option<usize> {
        self.list[self.alive(tid)?].cpu
    }

    fn add(&mut self, tid: i64, since: i64, tracks: &mut Tracks<impl Sink>) -> usize {
        self.list.push(Thread {
            track: tracks.add(TrackKind::Thread, self.machine, tid, String::new(), since),
            mode: Mode::UNKNOWN,
            is_exiting: false,
            has_ended: false,
            cpu: None,
            last_cpu: None,
            waking: None,
            doubtful_sleep: None,
            contexts: Vec::new(),
        });
        self.indexes.insert(tid, self.list.len() - 1);
        self.list.len() - 1
    }

    /// The living thread with this id, which gets this name. `None` for an idle task.
    pub fn meet(&mut self, who: Who<'_>, tracks: &mut Tracks<impl Sink>) -> Option<usize> {
        let thread = match self.indexes.get(&who.tid) {
            _ if who.tid == 0 || who.tid == Who::NOBODY => return None,
            Some(&thread) if !self.list[thread].has_ended => thread,
            Some(&earlier) => self.add(who.tid, tracks.since(self.track(earlier)), tracks),
            None => self.add(who.tid, tracks.begin, tracks),
        };
        let name = &mut tracks.list[self.track(thread) as usize].name;
        if name.as_bytes() != who.name && !who.name.is_empty() {
            *name = String::from_utf8_lossy(who.name).into_owned();
        }
        Some(thread)
    }

    fn set_pid(&self, thread: usize, pid: Option<i64>, tracks: &mut Tracks<impl Sink>) {
        let known = &mut tracks.list[self.track(thread) as usize].pid;
        *known = pid.or(*known);
    }

    fn set_kernel(&mut self, thread: usize, is_kernel: bool, tracks: &mut Tracks<impl Sink>) {
        let Thread { mode, track, .. } = &mut self.list[thread];
        tracks.list[*track as usize].is_kernel_thread = is_kernel;
        if is_kernel || *mode == Mode::KERNEL {
            *mode = if is_kernel {
                Mode::KERNEL
            } else {
                Mode::UNKNOWN
            };
        }
    }

    /// The state of a thread that has a CPU to itself.
    #[inline]
    pub fn mode(&self, thread: usize) -> (State, u32) {
        let thread = &self.list[thread];
        match thread.is_exiting {
            true => (State::Exiting, Change::NO_VALUE),
            false => (thread.mode.state, thread.mode.call),
        }
    }

    #[inline]
    pub fn set_call(&mut self, thread: usize, label: Option<u32>) {
        let outside = match self.recorded.all_calls {
            true => State::User,
            false => State::ModeUnknown,
        };
        self.list[thread].mode = Mode {
            state: select_unpredictable(label.is_some(), State::Syscall, outside),
            call: label.unwrap_or(Change::NO_VALUE),
        };
    }

    pub fn forget_mode(&mut self, thread: usize) {
        let Thread { mode, contexts, .. } = &mut self.list[thread];
        contexts.clear();
        if *mode != Mode::KERNEL {
            *mode = Mode::UNKNOWN;
        }
    }

    pub fn forget(&mut self, thread: usize, now: Moment, tracks: &mut Tracks<impl Sink>) {
        self.forget_mode(thread);
        (self.list[thread].cpu, self.list[thread].waking) = (None, None);
        tracks.set(self.track(thread), State::Unknown, Change::NO_VALUE, now);
    }

    /// Comes before any change to a thread that is off its CPU, and tells what it could have done
    /// unseen meanwhile. `is_expected` says whether the change is one that follows its state.
    fn catch_up(
        &mut self,
        thread: usize,
        time: i64,
        is_expected: impl Fn(Option<State>) -> bool,
        tracks: &mut Tracks<impl Sink>,
    ) {
        let Thread {
            track, cpu: None, ..
        } = self.list[thread]
        else {
            return;
        };
        if let Some((state, value, then)) = self.list[thread].doubtful_sleep.take() {
            tracks.set(track, state, value, then);
        }
        let state = tracks.state(track);
        if let Some(lost) = self
            .doubts
            .first_within(tracks.since(track), time, is_expected(state))
        {
            self.forget_mode(thread);
            tracks.set(track, State::Unknown, Change::NO_VALUE, Moment::at(lost));
        }
    }

    /// The thread leaves a CPU that it was not seen to get, and that was last heard of at `since`.
    pub fn ran_unseen(
        &mut self,
        who: Who<'_>,
        since: i64,
        now: Moment,
        tracks: &mut Tracks<impl Sink>,
    ) {
        if let Some(thread) = self.meet(who, tracks) {
            self.catch_up(thread, now.time, |_| false, tracks);
            self.forget_mode(thread);
            tracks.set(
                self.track(thread),
                State::Unknown,
                Change::NO_VALUE,
                Moment::at(since),
            );
        }
    }

    pub fn switch_out(
        &mut self,
        (who, pid): (Who<'_>, Option<i64>),
        reason: Option<TaskState>,
        rival: Option<TrackId>,
        contexts: Vec<Context>,
        now: Moment,
        tracks: &mut Tracks<impl Sink>,
    ) {
        let Some(index) = self.meet(who, tracks) else {
            return;
        };
        self.set_pid(index, pid, tracks);
        let thread = &mut self.list[index];
        (thread.cpu, thread.contexts) = (None, contexts);
        let call = thread.mode.call;
        let (state, value) = match reason {
            Some(TaskState::Runnable | TaskState::Preempted) => {
                (State::Preempted, rival.unwrap_or(Change::NO_VALUE))
            }
            Some(TaskState::Sleeping) => (State::Sleeping, call),
            Some(TaskState::Uninterruptible) => (State::Uninterruptible, call),
            Some(TaskState::Idle | TaskState::Parked) => (State::IdleWorker, Change::NO_VALUE),
            Some(TaskState::Stopped | TaskState::Traced) => (State::Stopped, Change::NO_VALUE),
            Some(TaskState::Zombie) => (State::Zombie, Change::NO_VALUE),
            Some(TaskState::Dead) => return self.end(index, now, tracks),
            None => (State::Waiting, call),
        };
        let is_asleep = !matches!(state, State::Preempted | State::Zombie);
        if is_asleep && thread.waking.is_some() && !self.recorded.wakeup {
            thread.doubtful_sleep = Some((state, value, now));
        } else {
            thread.waking = thread.waking.filter(|_| is_asleep);
            tracks.set(thread.track, state, value, now);
        }
        if state == State::IdleWorker && thread.mode == Mode::UNKNOWN && !thread.is_exiting {
            self.set_kernel(index, true, tracks);
        }
    }

    /// Returns what was open when the thread left its CPU.
    pub fn switch_in(
        &mut self,
        index: usize,
        cpu: usize,
        now: Moment,
        tracks: &mut Tracks<impl Sink>,
    ) -> Vec<Context> {
        // No other wake-up came, so the one that had begun kept it runnable.
        if let Some((_, _, then)) = self.list[index].doubtful_sleep.take() {
            self.wake(index, None, then, tracks);
        }
        let sees_wakeups = self.recorded.waking || self.recorded.wakeup;
        self.catch_up(
            index,
            now.time,
            |state| waits_for_cpu(state) || !sees_wakeups,
            tracks,
        );
        let thread = &mut self.list[index];
        if thread.last_cpu.replace(cpu).is_some_and(|last| last != cpu) && !self.recorded.migrations
        {
            tracks.sink.migration(thread.track, now.time);
        }
        (thread.cpu, thread.waking) = (Some(cpu), None);
        std::mem::take(&mut thread.contexts)
    }

    fn wake(
        &mut self,
        thread: usize,
        fallback: Option<TrackId>,
        now: Moment,
        tracks: &mut Tracks<impl Sink>,
    ) {
        let (waker, then) = self.list[thread]
            .waking
            .take()
            .unwrap_or((fallback, now.time));
        let lead = now.time.saturating_sub(then).try_into().unwrap_or(u32::MAX);
        tracks.set_with_lead(
            self.track(thread),
            State::Woken,
            waker.unwrap_or(Change::NO_VALUE),
            now,
            lead,
        );
    }

    pub fn waking(
        &mut self,
        who: Who<'_>,
        waker: Option<TrackId>,
        now: Moment,
        tracks: &mut Tracks<impl Sink>,
    ) {
        let Some(thread) = self.meet(who, tracks) else {
            return;
        };
        self.list[thread].waking = Some((waker, now.time));
        if !self.recorded.wakeup && self.list[thread].cpu.is_none() {
            self.wakeup(who, waker, now, tracks);
        }
    }

    /// `context` is what runs where the event was told, which is the waker only by chance.
    pub fn wakeup(
        &mut self,
        who: Who<'_>,
        context: Option<TrackId>,
        now: Moment,
        tracks: &mut Tracks<impl Sink>,
    ) {
        let Some(thread) = self.meet(who, tracks) else {
            return;
        };
        self.catch_up(
            thread,
            now.time,
            |state| !waits_for_cpu(state) || state == Some(State::Forked),
            tracks,
        );
        // A thread that still has a CPU, or waits for one, never slept.
        if self.list[thread].cpu.is_some() || waits_for_cpu(tracks.state(self.track(thread))) {
            self.list[thread].waking = None;
        } else {
            self.wake(
                thread,
                context.filter(|_| !self.recorded.waking),
                now,
                tracks,
            );
        }
    }

    pub fn migrate(&mut self, who: Who<'_>, now: Moment, tracks: &mut Tracks<impl Sink>) {
        if let Some(thread) = self.meet(who, tracks) {
            tracks.sink.migration(self.track(thread), now.time);
        }
    }

    pub fn announce(&mut self, tid: i64, is_thread: bool) {
        self.announced.truncate(ANNOUNCED - 1);
        self.announced.push_front((tid, is_thread));
    }

    pub fn fork(
        &mut self,
        parent: (Who<'_>, Option<i64>),
        child: (Who<'_>, Option<i64>),
        now: Moment,
        tracks: &mut Tracks<impl Sink>,
    ) {
        if let Some(earlier) = self.alive(child.0.tid) {
            self.end(earlier, now, tracks);
        }
        let from = self.meet(parent.0, tracks);
        from.into_iter()
            .for_each(|thread| self.set_pid(thread, parent.1, tracks));
        if child.0.tid == 0 || child.0.tid == parent.0.tid {
            return;
        }
        let thread = self.add(child.0.tid, now.time, tracks);
        self.meet(child.0, tracks);
        let announced = self.announced.iter().find(|(tid, _)| *tid == child.0.tid);
        let pid = announced.and_then(|&(tid, is_thread)| match is_thread {
            true => tracks.list[self.track(from?) as usize].pid,
            false => Some(tid),
        });
        self.set_pid(thread, child.1.or(pid), tracks);
        // The child returns from its parent's system call.
        let mode = from.map_or(Mode::UNKNOWN, |parent| self.list[parent].mode);
        self.list[thread].mode = if mode == Mode::USER {
            Mode::UNKNOWN
        } else {
            mode
        };
        self.set_kernel(thread, mode == Mode::KERNEL, tracks);
        tracks.set(
            self.track(thread),
            State::Forked,
            from.map_or(Change::NO_VALUE, |parent| self.track(parent)),
            now,
        );
    }

    pub fn exec(
        &mut self,
        who: Who<'_>,
        old_tid: i64,
        now: Moment,
        tracks: &mut Tracks<impl Sink>,
    ) {
        let former = self
            .alive(old_tid)
            .filter(|_| old_tid != who.tid && who.tid != 0);
        if self.cpu_of(who.tid).is_some() {
            // It has already been switched in under its leader's id, so its own is no more.
            if let Some(thread) = former.filter(|&thread| self.list[thread].cpu.is_none()) {
                self.end(thread, now, tracks);
            }
        } else if let Some(thread) = former {
            if let Some(leader) = self.alive(who.tid) {
                self.end(leader, now, tracks);
            }
            self.indexes.remove(&old_tid);
            self.indexes.insert(who.tid, thread);
            tracks.list[self.track(thread) as usize].number = who.tid;
        }
        if let Some(thread) = self.meet(who, tracks) {
            self.list[thread].is_exiting = false;
            self.set_pid(thread, Some(who.tid), tracks);
            self.set_kernel(thread, false, tracks);
        }
    }

    pub fn exit(&mut self, who: Who<'_>, tracks: &mut Tracks<impl Sink>) {
        if let Some(thread) = self.meet(who, tracks) {
            self.list[thread].is_exiting = true;
        }
    }

    /// Ends a zombie that its parent has waited for. One that `is_freed` is gone whatever it was
    /// thought to be, unless it runs: that event comes late, and its id may be another's by then.
    pub fn release(
        &mut self,
        tid: i64,
        is_freed: bool,
        now: Moment,
        tracks: &mut Tracks<impl Sink>,
    ) {
        let Some(index) = self
            .alive(tid)
            .filter(|&thread| self.list[thread].cpu.is_none())
        else {
            return;
        };
        let (thread, state) = (&self.list[index], tracks.state(self.track(index)));
        let could_be_gone = thread.is_exiting
            || !waits_for_cpu(state) && thread.last_cpu.is_none()
            || state == Some(State::Unknown);
        let was_lost = self
            .doubts
            .first_within(tracks.since(thread.track), now.time, false)
            .is_some();
        if state == Some(State::Zombie) || is_freed && (could_be_gone || was_lost) {
            self.end(index, now, tracks);
        }
    }

    fn end(&mut self, thread: usize, now: Moment, tracks: &mut Tracks<impl Sink>) {
        if !tracks
            .state(self.track(thread))
            .is_some_and(State::is_on_cpu)
            || self.list[thread].doubtful_sleep.is_some()
        {
            self.catch_up(
                thread,
                now.time,
                |state| state == Some(State::Zombie),
                tracks,
            );
        }
        self.list[thread].has_ended = true;
        tracks.end(self.track(thread), now);
    }

    /// A state dump only fills what is still unknown.
    pub fn found(
        &mut self,
        who: Who<'_>,
        pid: Option<i64>,
        is_kernel: bool,
        (state, could_be_running): (State, bool),
        now: Moment,
        tracks: &mut Tracks<impl Sink>,
    ) {
        // The dump may still list a thread that has just been seen to end.
        if self.indexes.contains_key(&who.tid) && self.alive(who.tid).is_none() {
            return;
        }
        let Some(thread) = self.meet(who, tracks) else {
            return;
        };
        self.set_pid(thread, pid, tracks);
        if is_kernel {
            self.set_kernel(thread, true, tracks);
        }
        self.catch_up(thread, now.time, |state| state.is_some(), tracks);
        let track = self.track(thread);
        let is_unknown = self.list[thread].cpu.is_none()
            && matches!(tracks.state(track), None | Some(State::Unknown));
        if !is_unknown || state == State::Runnable && could_be_running {
            return;
        }
        // A thread that has not run since all CPUs were being recorded was already waiting then.
        let has_waited = state == State::Waiting
            && tracks.state(track).is_none()
            && self.complete_since < now.time;
        let since = if has_waited {
            Moment::at(self.complete_since)
        } else {
            now
        };
        tracks.set(track, state, Change::NO_VALUE, since);
    }

    pub fn finish(&mut self, time: i64, tracks: &mut Tracks<impl Sink>) {
        for thread in 0..self.list.len() {
            if !self.list[thread].has_ended {
                self.catch_up(thread, time, |_| false, tracks);
            }
        }
    }
}
