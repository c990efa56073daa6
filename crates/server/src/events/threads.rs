//! From an event's thread to its track, and from a thread's name to its events.

use std::collections::{HashMap, HashSet};

use sillage_model::Event;
use sillage_system::{Map, NamePattern, System, ThreadChoice, no_such_thread, parse_id};
use sillage_timeline::{Timeline, Track, TrackId, TrackKind};

pub(crate) struct Threads {
    /// By stream, an index in [`Timeline::machines`].
    machines: Vec<Option<usize>>,
    /// By machine and id, the threads that had the id, each with its beginning, in that order.
    lives: HashMap<(usize, i64), Vec<(i64, TrackId)>>,
}

impl Threads {
    pub fn new(system: &System, timeline: &Timeline) -> Self {
        let is_shared = |track: &Track| {
            let map = system.map_of(timeline.machine_traces[track.machine]);
            track.number == 0 && map.is_some_and(Map::shares_idle_id)
        };
        let mut lives = HashMap::<_, Vec<_>>::new();
        for (id, track) in (0..).zip(&timeline.tracks) {
            // A converted trace may have an idle thread with id 0 on each CPU, and they go by name.
            if track.kind == TrackKind::Thread && !is_shared(track) {
                let key = (track.machine, track.number);
                lives.entry(key).or_default().push((track.begin, id));
            }
        }
        lives.values_mut().for_each(|lives| lives.sort_unstable());
        Self {
            machines: machines(system, timeline),
            lives,
        }
    }

    pub fn machine_of(&self, event: &Event<'_>) -> Option<usize> {
        self.machines[event.segment.stream]
    }

    pub fn track_of(&self, event: &Event<'_>) -> Option<TrackId> {
        let key = (self.machine_of(event)?, event.thread()?.tid?);
        let lives = self.lives.get(&key)?;
        let begun = lives.partition_point(|&(begin, _)| begin <= event.row.time);
        Some(lives[begun.saturating_sub(1)].1)
    }
}

/// By stream. One of user space belongs to the kernel trace whose switches apply to it.
fn machines(system: &System, timeline: &Timeline) -> Vec<Option<usize>> {
    let of = |trace| timeline.machine_traces.iter().position(|&own| own == trace);
    let streams = system.recording.streams.iter().enumerate();
    streams
        .map(|(index, stream)| of(stream.trace).or_else(|| of(system.machine_of(index))))
        .collect()
}

/// The threads that a filter asks for. As in `print`, a name means those that ended with it, but
/// here the tracks tell which they are, and no pass over the trace is needed.
#[derive(Default)]
pub(super) struct Chosen {
    ids: HashSet<i64>,
    tracks: HashSet<TrackId>,
    /// For threads that have no track: the idle tasks, and all in a trace of user space alone.
    names: Vec<NamePattern>,
    /// On names that no track has.
    pub hints: Vec<String>,
}

impl Chosen {
    pub fn new(timeline: &Timeline, choices: &[ThreadChoice]) -> Self {
        let mut chosen = Self::default();
        for choice in choices {
            match choice {
                ThreadChoice::Id(tid) => _ = chosen.ids.insert(*tid),
                ThreadChoice::Name(name) => chosen.add_name(timeline, name),
            }
        }
        chosen
    }

    fn add_name(&mut self, timeline: &Timeline, wanted: &str) {
        let pattern = NamePattern::new(wanted);
        let tracks = (0..).zip(&timeline.tracks);
        let threads = tracks.filter(|(_, track)| track.kind == TrackKind::Thread);
        let named = threads
            .clone()
            .filter(|(_, track)| pattern.matches(&track.name));
        let mut found: Vec<TrackId> = named.map(|(id, _)| id).collect();
        let tid = wanted.rsplit_once('/').and_then(|(_, id)| parse_id(id));
        if found.is_empty() {
            let labelled = threads
                .clone()
                .filter(|(_, track)| Some(track.number) == tid && track.label() == wanted);
            found.extend(labelled.map(|(id, _)| id));
        }
        if found.is_empty() && threads.clone().next().is_some() {
            let names: HashSet<_> = threads.map(|(_, track)| track.name.as_str()).collect();
            let mut names = Vec::from_iter(names);
            names.sort_unstable();
            self.hints.push(no_such_thread(wanted, names));
        }
        self.tracks.extend(found);
        self.names.push(pattern);
    }

    pub fn includes(&self, threads: &Threads, event: &Event<'_>) -> bool {
        let Some(thread) = event.thread() else {
            return false;
        };
        let has_name = |pattern: &NamePattern| {
            pattern.matches(&String::from_utf8_lossy(thread.name.as_bytes()))
        };
        thread.tid.is_some_and(|tid| self.ids.contains(&tid))
            || match threads.track_of(event) {
                Some(track) => self.tracks.contains(&track),
                None => self.names.iter().any(has_name),
            }
    }
}
