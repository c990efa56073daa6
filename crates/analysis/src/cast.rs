//! Threads, whether or not the scheduler's events tell of them.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use sillage_system::System;
use sillage_timeline::{Timeline, Track, TrackId, TrackKind};

use crate::names::{Name, Names};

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
    pub(crate) bare: HashMap<ThreadId, Track>,
    pub(crate) names: Names,
}

impl Cast {
    pub fn track(&self, thread: ThreadId) -> &Track {
        match thread {
            ThreadId::Track(track) => &self.timeline.tracks[track as usize],
            ThreadId::Bare { .. } => &self.bare[&thread],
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

    /// Whether it is an RTOS's idle thread. Linux's have no tracks.
    pub(crate) fn is_idle(&self, system: &System, thread: &Track) -> bool {
        system.is_idle(
            self.timeline.machine_traces[thread.machine],
            thread.number,
            thread.name.as_bytes(),
        )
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
