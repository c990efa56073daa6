//! Threads, whether or not the scheduler's events tell of them.

use std::sync::OnceLock;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use sillage_system::System;
use sillage_timeline::{Timeline, Track, TrackId, TrackKind};

use crate::limits::Limit;
use crate::names::{Name, Names};
use crate::watch::{Lock, PlainFutexes, Subject};

/// The same in every pass over a recording.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum ThreadId {
    Track(TrackId),
    /// Known only from its own events, as in a trace of user space alone. `host` is the first
    /// trace of its machine.
    Bare {
        host: u32,
        tid: u32,
    },
}

/// All that a pass has learnt of who is who.
pub struct Cast {
    pub timeline: Timeline,
    /// Those of the timeline's warnings that are on an analysis's limits, which other passes lack.
    pub limit_warnings: Vec<String>,
    pub(crate) bare: HashMap<ThreadId, Track>,
    pub(crate) names: Names,
    pub(crate) plain_futexes: PlainFutexes,
    /// Whether a thread that sleeps outside any recorded call is in none.
    pub(crate) has_all_calls: bool,
    /// By track, found when first needed.
    pub(crate) pools: OnceLock<Vec<TrackId>>,
}

/// More threads than this whose names differ only by digits are a pool.
const LARGEST_TEAM: usize = 8;

/// perf and ftrace do not say which threads are the kernel's.
const KERNEL_THREADS: &str = "kworker/ ksoftirqd/ ktimers/ migration/ irq/ cpuhp/ watchdog/ idle_inject/ jbd2/ rcu_ rcuc/ rcuo kswapd kcompactd khugepaged kthreadd";

impl Cast {
    pub fn track(&self, thread: ThreadId) -> &Track {
        match thread {
            ThreadId::Track(track) => &self.timeline.tracks[track as usize],
            ThreadId::Bare { .. } => &self.bare[&thread],
        }
    }

    /// For an id from another pass, which a file that has grown may not have had in this one.
    pub fn find(&self, thread: ThreadId) -> Option<&Track> {
        match thread {
            ThreadId::Track(track) => self.timeline.tracks.get(track as usize),
            ThreadId::Bare { .. } => self.bare.get(&thread),
        }
    }

    pub fn threads(&self) -> Vec<(ThreadId, &Track)> {
        let tracks = (0..).map(ThreadId::Track).zip(&self.timeline.tracks);
        let bare = self.bare.iter().map(|(&id, track)| (id, track));
        let mut threads = Vec::from_iter(
            tracks
                .filter(|it| it.1.kind == TrackKind::Thread)
                .chain(bare),
        );
        threads.sort_by_key(|it| it.0);
        threads
    }

    /// Of a thread or any other track, after its host's name if there are several.
    pub fn label(&self, id: ThreadId) -> String {
        let (track, machines) = (self.track(id), &self.timeline.machines);
        match id {
            ThreadId::Track(_) if machines.len() > 1 => {
                format!("{}: {}", machines[track.machine], track.label())
            }
            _ => track.label(),
        }
    }

    pub(crate) fn warn_of(&mut self, limit: Limit) {
        self.timeline.warnings.push(limit.warning());
        self.limit_warnings.push(limit.warning());
    }

    /// Whether it is an RTOS's idle thread. Linux's have no tracks.
    pub(crate) fn is_idle(&self, system: &System, thread: &Track) -> bool {
        system.is_idle(
            self.timeline.machine_traces[thread.machine],
            thread.number,
            thread.name.as_bytes(),
        )
    }

    pub(crate) fn is_kernel(&self, thread: TrackId) -> bool {
        let track = &self.timeline.tracks[thread as usize];
        track.is_kernel_thread
            || !track.is_rtos_thread
                && KERNEL_THREADS
                    .split(' ')
                    .any(|it| track.name.starts_with(it))
    }

    /// A thread may wait on any other futex, or on a semaphore, because it has nothing to do.
    pub(crate) fn is_mutex(&self, subject: Subject) -> bool {
        match subject {
            Subject::Lock(Lock::Futex, address) => !self.plain_futexes.contains(address),
            Subject::Lock(lock, _) => lock != Lock::Semaphore,
            _ => false,
        }
    }

    /// For the analyses that ask [`Self::is_mutex`]. That limit changes nothing in the others.
    pub(crate) fn warn_of_futexes(&mut self) {
        if let Some(limit) = self.plain_futexes.passed() {
            self.warn_of(limit);
        }
    }

    /// The first thread of its pool, or else itself.
    pub(crate) fn pool_of(&self, thread: TrackId) -> TrackId {
        let pools = self.pools.get_or_init(|| {
            let (tracks, mut kinds) =
                (&self.timeline.tracks, HashMap::<_, Vec<TrackId>>::default());
            for (id, track) in (0..)
                .zip(tracks)
                .filter(|it| it.1.kind == TrackKind::Thread && !it.1.name.is_empty())
            {
                kinds
                    .entry(track.name.replace(|it: char| it.is_ascii_digit(), ""))
                    .or_default()
                    .push(id);
            }
            let mut pools = Vec::from_iter(0..tracks.len() as TrackId);
            for members in kinds
                .values()
                .filter(|members| members.len() > LARGEST_TEAM)
            {
                members
                    .iter()
                    .for_each(|&member| pools[member as usize] = members[0]);
            }
            pools
        });
        pools[thread as usize]
    }

    pub(crate) fn label_of(&self, track: TrackId) -> String {
        self.label(ThreadId::Track(track))
    }

    pub(crate) fn text(&self, name: Name) -> &str {
        self.names.text(name)
    }
}

/// Something for each thread.
pub(crate) struct PerThread<T> {
    tracks: Vec<T>,
    bare: HashMap<ThreadId, T>,
}

impl<T> Default for PerThread<T> {
    fn default() -> Self {
        Self {
            tracks: Vec::new(),
            bare: HashMap::default(),
        }
    }
}

impl<T: Default> PerThread<T> {
    #[inline]
    pub fn get(&self, thread: ThreadId) -> Option<&T> {
        match thread {
            ThreadId::Track(track) => self.tracks.get(track as usize),
            ThreadId::Bare { .. } => self.bare.get(&thread),
        }
    }

    #[inline]
    pub fn of(&mut self, thread: ThreadId) -> &mut T {
        match thread {
            ThreadId::Track(track) => self.of_track(track),
            ThreadId::Bare { .. } => self.bare.entry(thread).or_default(),
        }
    }

    #[inline]
    pub fn of_track(&mut self, track: TrackId) -> &mut T {
        if track as usize >= self.tracks.len() {
            self.tracks.resize_with(track as usize + 1, T::default);
        }
        &mut self.tracks[track as usize]
    }
}
