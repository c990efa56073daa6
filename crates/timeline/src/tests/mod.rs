//! The exact changes that small traces give.

mod docs;
mod losses;
mod properties;
mod resources;
mod rtos;
mod script;
mod threads;

use std::ops::Range;

use crate::{Change, Detail, Sink, ThreadTotals, Timeline, Totals, TrackId, TrackKind};

const RECENT: (&str, u32) = ("6.1.0", 13);

/// Declares as many system calls as a recording of them all does.
fn all_calls() -> String {
    (0..100)
        .map(|call| format!("- 0 syscall_entry_call{call};"))
        .collect()
}

struct Log {
    changes: Vec<(TrackId, Change)>,
    totals: Totals,
}

impl Sink for Log {
    fn change(&mut self, track: TrackId, change: Change) {
        self.changes.push((track, change));
        self.totals.change(track, change);
    }

    fn switch_in(&mut self, cpu: TrackId, thread: Option<TrackId>, time: i64) {
        self.totals.switch_in(cpu, thread, time);
    }

    fn migration(&mut self, thread: TrackId, time: i64) {
        self.totals.migration(thread, time);
    }
}

struct Run {
    timeline: Timeline,
    log: Log,
}

/// See [`script`] for the language.
fn run(script: &str) -> Run {
    Run::new(RECENT, i64::MIN..i64::MAX, script)
}

impl Run {
    fn new(versions: (&str, u32), window: Range<i64>, script: &str) -> Self {
        let (system, _folder) = script::open(versions, script);
        let mut log = Log {
            changes: Vec::new(),
            totals: Totals::new(window),
        };
        let timeline = crate::build(&system, 1, &mut log, |_| {});
        Self { timeline, log }
    }

    /// A thread goes by its id, after a `#`.
    fn name(&self, id: TrackId) -> String {
        match &self.timeline.tracks[id as usize] {
            track if track.kind == TrackKind::Thread => format!("#{}", track.number),
            track => track.name.clone(),
        }
    }

    fn tracks(&self, name: &str) -> impl Iterator<Item = TrackId> {
        (0..self.timeline.tracks.len() as TrackId).filter(move |&id| self.name(id) == name)
    }

    fn changes(&self, id: TrackId) -> impl Iterator<Item = Change> {
        self.log
            .changes
            .iter()
            .filter(move |told| told.0 == id)
            .map(|told| told.1)
    }

    fn describe(&self, change: Change) -> String {
        let Some(info) = change.state.map(|state| state.info()) else {
            return format!("{} end", change.time);
        };
        let detail = match info.detail {
            _ if change.value == Change::NO_VALUE => String::new(),
            Detail::Track | Detail::Waker | Detail::Rival => {
                format!("({})", self.name(change.value))
            }
            Detail::Label => format!("({})", self.timeline.labels[change.value as usize]),
            _ => format!("({})", change.value),
        };
        format!("{} {}{detail}", change.time, info.id)
    }

    /// The changes of the tracks of this name, with `|` between tracks.
    #[track_caller]
    fn shows(&self, name: &str, expected: &str) -> &Self {
        let story = |id| {
            self.changes(id)
                .map(|change| self.describe(change))
                .collect::<Vec<_>>()
                .join(", ")
        };
        let stories: Vec<_> = self.tracks(name).map(story).collect();
        let expected: Vec<_> = expected.split_whitespace().collect();
        assert_eq!(stories.join(" | "), expected.join(" "), "{name}");
        self
    }

    fn thread(&self, name: &str) -> ThreadTotals {
        self.log
            .totals
            .thread(self.tracks(name).next().unwrap())
            .unwrap()
    }

    fn losses(&self) -> Vec<(u32, i64, i64)> {
        let losses = self.timeline.losses.iter();
        losses
            .map(|loss| (loss.cpu.unwrap(), loss.begin, loss.end))
            .collect()
    }
}

fn five_times(sums: ThreadTotals) -> [u64; 5] {
    [
        sums.running,
        sums.runnable,
        sums.sleeping,
        sums.blocked,
        sums.unknown,
    ]
}

#[test]
fn every_state_is_expected_by_some_test() {
    let sources = [
        include_str!("threads.rs"),
        include_str!("resources.rs"),
        include_str!("losses.rs"),
        include_str!("rtos.rs"),
    ]
    .concat();
    let words: Vec<_> = sources.split([' ', '"', ',', '(', '\n']).collect();
    // Spans are added by the analyses, which test them.
    for state in (crate::State::ALL.iter()).filter(|it| it.info().kind != TrackKind::Span) {
        let is_change =
            |pair: &[&str]| pair[0].parse::<i64>().is_ok() && pair[1] == state.info().id;
        assert!(words.windows(2).any(is_change), "{state:?}");
    }
}
