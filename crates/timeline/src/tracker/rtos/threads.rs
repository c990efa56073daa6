//! An RTOS's threads: their lives, their names, and what is known of them off a CPU.

use std::collections::BTreeMap;

use foldhash::HashMap;
use sillage_system::Map;

use crate::fact::Who;
use crate::tracker::doubts::Doubts;
use crate::tracker::{Moment, Tracks};
use crate::{Change, Sink, State, TrackId, TrackKind};

/// An id and, for the idle threads that the kernel form gives one id, their CPU.
type Key = (i64, Option<usize>);

pub struct Threads<'a> {
    machine: usize,
    map: &'a Map,
    list: Vec<Thread>,
    /// The latest thread to have had each id.
    indexes: HashMap<Key, usize>,
    /// Of ids that no living thread is known to have.
    waiting_names: BTreeMap<i64, Vec<u8>>,
    pub doubts: Doubts,
}

struct Thread {
    track: TrackId,
    is_idle: bool,
    /// Its CPU while it has one, and the last that it had.
    cpu: Option<usize>,
    last_cpu: Option<usize>,
    /// What it was told, while it ran, that it would do on leaving the CPU.
    will_block: bool,
    will_end: bool,
    has_ended: bool,
}

impl<'a> Threads<'a> {
    pub fn new(machine: usize, map: &'a Map) -> Self {
        Self {
            machine,
            map,
            list: Vec::new(),
            indexes: HashMap::default(),
            waiting_names: BTreeMap::new(),
            doubts: Doubts::default(),
        }
    }

    pub fn track(&self, thread: usize) -> TrackId {
        self.list[thread].track
    }

    pub fn is_idle(&self, thread: usize) -> bool {
        self.list[thread].is_idle
    }

    pub fn cpu_of(&self, thread: usize) -> Option<usize> {
        self.list[thread].cpu
    }

    pub fn cpu_of_id(&self, tid: i64) -> Option<usize> {
        self.cpu_of(self.alive((tid, None))?)
    }

    pub fn alive(&self, key: Key) -> Option<usize> {
        let latest = self.indexes.get(&key).copied();
        latest.filter(|&thread| !self.list[thread].has_ended)
    }

    /// In the kernel form, an idle thread's own id is left only in records that never see it run.
    fn is_replaced(&self, who: Who<'_>) -> bool {
        self.map.shares_idle_id() && self.map.is_idle(who.tid, who.name)
    }

    fn add(&mut self, key: Key, since: i64, tracks: &mut Tracks<impl Sink>) -> usize {
        let (tid, thread) = (key.0, self.list.len());
        let track = tracks.add(TrackKind::Thread, self.machine, tid, String::new(), since);
        tracks.list[track as usize].is_rtos_thread = true;
        self.list.push(Thread {
            track,
            is_idle: self.map.is_idle(tid, b""),
            cpu: None,
            last_cpu: None,
            will_block: false,
            will_end: false,
            has_ended: false,
        });
        self.indexes.insert(key, thread);
        if let Some(name) = self.waiting_names.remove(&tid) {
            self.rename(thread, &name, tracks);
        }
        thread
    }

    fn rename(&mut self, thread: usize, name: &[u8], tracks: &mut Tracks<impl Sink>) {
        let track = &mut tracks.list[self.track(thread) as usize];
        if track.name.as_bytes() != name && !name.is_empty() {
            track.name = String::from_utf8_lossy(name).into_owned();
            self.list[thread].is_idle = self.map.is_idle(track.number, name);
        }
    }

    /// The living thread with this id, as an event of `cpu` means it. It gets this name.
    pub fn meet(&mut self, who: Who<'_>, cpu: usize, tracks: &mut Tracks<impl Sink>) -> usize {
        let is_shared = who.tid == 0 && self.map.shares_idle_id();
        let key = (who.tid, is_shared.then_some(cpu));
        let thread = match self.indexes.get(&key) {
            Some(&thread) if !self.list[thread].has_ended => thread,
            Some(&earlier) => self.add(key, tracks.since(self.track(earlier)), tracks),
            None => self.add(key, tracks.begin, tracks),
        };
        self.rename(thread, who.name, tracks);
        thread
    }

    /// A tracer may tell of a thread's end more than once.
    pub fn meet_unless_ended(
        &mut self,
        who: Who<'_>,
        tracks: &mut Tracks<impl Sink>,
    ) -> Option<usize> {
        let latest = self.indexes.get(&(who.tid, None));
        let has_ended = latest.is_some_and(|&thread| self.list[thread].has_ended);
        (!has_ended).then(|| self.meet(who, 0, tracks))
    }

    /// Returns the thread's CPU, if it has one.
    pub fn name(&mut self, who: Who<'_>, tracks: &mut Tracks<impl Sink>) -> Option<usize> {
        let Some(thread) = self.alive((who.tid, None)) else {
            if !who.name.is_empty() && !self.is_replaced(who) {
                self.waiting_names.insert(who.tid, who.name.into());
            }
            return None;
        };
        self.rename(thread, who.name, tracks);
        self.cpu_of(thread)
    }

    pub fn create(&mut self, who: Who<'_>, now: Moment, tracks: &mut Tracks<impl Sink>) {
        if self.is_replaced(who) {
            return;
        }
        if let Some(earlier) = self.alive((who.tid, None)) {
            self.end(earlier, now, tracks);
        }
        let thread = self.add((who.tid, None), now.time, tracks);
        self.rename(thread, who.name, tracks);
        self.set(thread, State::NotRunning, now, tracks);
    }

    fn set(&self, thread: usize, state: State, now: Moment, tracks: &mut Tracks<impl Sink>) {
        tracks.set(self.track(thread), state, Change::NO_VALUE, now);
    }

    /// Comes before any change to a thread that is off its CPU: during a loss, it may have run.
    fn catch_up(&mut self, thread: usize, time: i64, tracks: &mut Tracks<impl Sink>) {
        let since = tracks.since(self.track(thread));
        if self.cpu_of(thread).is_none()
            && let Some(lost) = self.doubts.first_within(since, time, false)
        {
            self.set(thread, State::Unknown, Moment::at(lost), tracks);
        }
    }

    pub fn forget(&mut self, thread: usize, now: Moment, tracks: &mut Tracks<impl Sink>) {
        (self.list[thread].cpu, self.list[thread].will_block) = (None, false);
        self.set(thread, State::Unknown, now, tracks);
    }

    pub fn switch_in(
        &mut self,
        index: usize,
        cpu: usize,
        now: Moment,
        tracks: &mut Tracks<impl Sink>,
    ) {
        self.catch_up(index, now.time, tracks);
        let thread = &mut self.list[index];
        if thread.last_cpu.replace(cpu).is_some_and(|last| last != cpu) {
            tracks.sink.migration(thread.track, now.time);
        }
        (thread.cpu, thread.will_block) = (Some(cpu), false);
    }

    /// If it was not seen to get the CPU, it did so after `last_heard`.
    pub fn switch_out(
        &mut self,
        index: usize,
        last_heard: i64,
        now: Moment,
        tracks: &mut Tracks<impl Sink>,
    ) {
        if self.cpu_of(index).is_none() {
            self.catch_up(index, now.time, tracks);
            self.set(index, State::Unknown, Moment::at(last_heard), tracks);
        }
        let thread = &mut self.list[index];
        thread.cpu = None;
        if thread.will_end {
            thread.has_ended = true;
            return tracks.end(thread.track, now);
        }
        let state = match std::mem::take(&mut thread.will_block) {
            true => State::Blocked,
            false => State::NotRunning,
        };
        self.set(index, state, now, tracks);
    }

    /// It is told to be ready or blocked. A thread that has a CPU runs on until it is switched out.
    pub fn wait(
        &mut self,
        thread: usize,
        state: State,
        now: Moment,
        tracks: &mut Tracks<impl Sink>,
    ) {
        if self.cpu_of(thread).is_some() {
            self.list[thread].will_block = state == State::Blocked;
        } else {
            self.catch_up(thread, now.time, tracks);
            self.set(thread, state, now, tracks);
        }
    }

    pub fn exit(&mut self, thread: usize, now: Moment, tracks: &mut Tracks<impl Sink>) {
        match self.cpu_of(thread) {
            Some(_) => self.list[thread].will_end = true,
            None => self.end(thread, now, tracks),
        }
    }

    fn end(&mut self, thread: usize, now: Moment, tracks: &mut Tracks<impl Sink>) {
        self.catch_up(thread, now.time, tracks);
        self.list[thread].has_ended = true;
        tracks.end(self.track(thread), now);
    }

    pub fn finish(&mut self, time: i64, tracks: &mut Tracks<impl Sink>) {
        for thread in 0..self.list.len() {
            if !self.list[thread].has_ended {
                self.catch_up(thread, time, tracks);
            }
        }
        // These were named, and nothing else was heard of them.
        for (tid, name) in std::mem::take(&mut self.waiting_names) {
            if !self.indexes.contains_key(&(tid, None)) {
                self.meet(Who { tid, name: &name }, 0, tracks);
            }
        }
    }
}
