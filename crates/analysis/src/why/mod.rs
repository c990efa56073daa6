//! Where a thread's time went, and what it was waiting for.

mod cause;
mod findings;
mod paragraphs;
mod phrases;
mod sentences;
mod sum;
mod tree;
mod walk;

use std::cmp::Reverse;
use std::io;
use std::ops::Range;

use sillage_system::System;
use sillage_timeline::{Recorder, State, TrackId, TrackKind};

use crate::history::{Doing, Near, Waker};
use crate::{History, notes};
use cause::{Cause, state_of};
pub use findings::Finding;
use phrases::Teller;
pub(crate) use phrases::request_text;
use sum::length;
use tree::{CAUSES, Key, Tree};
use walk::Visit;

/// The words for a thread's time, as `report threads` has them.
pub const STATES: [&str; 5] = ["running", "runnable", "sleeping", "blocked", "unknown"];
const MOST_INVERSIONS: usize = 3;
const LOSSES_MEAN: &str =
    "a path ends where they hide a thread, and a wait across them may have had other causes";

/// One line of an answer. Its texts hold text from the trace.
#[derive(Clone, Debug)]
pub struct Claim {
    /// A paragraph begins at 0. A line is about the last one before it that is less deep.
    pub depth: usize,
    pub text: String,
    pub total: u64,
    pub count: u64,
    /// Where and when the longest case is, and what is there.
    pub track: TrackId,
    pub times: Range<i64>,
    pub evidence: String,
}

pub struct Answer {
    /// The thread's own time, by [`STATES`].
    pub states: [u64; 5],
    /// The part of the unknown in which an RTOS's thread is known to be off the CPU.
    pub not_running: u64,
    /// The largest cause first.
    pub paragraphs: Vec<Vec<Claim>>,
    /// On the causes that are too small for a paragraph.
    pub rest: Option<String>,
    pub inversions: Vec<Claim>,
    /// The threads that had the CPU while the path was runnable, the longest first.
    pub held_off_by: Vec<Rival>,
    /// Where knowledge ends, and what to record next time.
    pub notes: Vec<String>,
}

impl Answer {
    /// The thread's own time in each state that has some. What is known to be off the CPU is
    /// taken out of the unknown.
    pub fn times_by_state(&self) -> Vec<(&'static str, u64)> {
        let mut times = self.states;
        let [.., unknown] = &mut times;
        *unknown -= self.not_running;
        let states = STATES.into_iter().zip(times);
        let all = states.chain([("ready or blocked", self.not_running)]);
        all.filter(|&(_, time)| time > 0).collect()
    }

    /// In the order of reading: each inversion by itself, and then the causes.
    pub fn all_paragraphs(&self) -> impl Iterator<Item = &[Claim]> {
        let inversions = self.inversions.iter().map(std::slice::from_ref);
        inversions.chain(self.paragraphs.iter().map(Vec::as_slice))
    }
}

pub struct Rival {
    pub thread: TrackId,
    pub total: u64,
    pub priority: Option<String>,
}

/// A part of the critical path.
pub struct Piece {
    pub thread: TrackId,
    pub times: Range<i64>,
    /// How many waits lie between it and the thread that was asked about.
    pub depth: usize,
    /// One of [`STATES`].
    pub state: &'static str,
    /// A stable word for the cause.
    pub kind: &'static str,
    pub cause: String,
}

impl History {
    /// Whether the track is a thread's that has states.
    pub fn has_thread(&self, track: TrackId) -> bool {
        (self.cast.timeline.tracks.get(track as usize))
            .is_some_and(|it| it.kind == TrackKind::Thread)
    }

    /// The thread's life, without its time as a zombie.
    pub fn life(&mut self, thread: TrackId) -> io::Result<Range<i64>> {
        let track = &self.cast.timeline.tracks[thread as usize];
        let last =
            (self.stretches).at(thread, track.end.saturating_sub(1), &mut Near::default())?;
        let is_zombie = matches!(last.doing, Doing::Waiting(State::Zombie, _));
        Ok(track.begin..if is_zombie { last.begin } else { track.end })
    }

    /// What a question is about: the wait around `at` or, with none, the part of `window` in which
    /// the thread lives. It is empty if the thread is not there then.
    pub fn times_asked(
        &mut self,
        thread: TrackId,
        at: Option<i64>,
        window: Range<i64>,
    ) -> io::Result<Range<i64>> {
        let life = self.life(thread)?;
        match at {
            Some(at) if life.contains(&at) => self.wait_at(thread, at),
            Some(at) => Ok(at..at),
            None => Ok(window.start.max(life.start)..window.end.min(life.end)),
        }
    }

    /// From the thread's leaving a CPU to its getting one, around `time`. If it runs then, it is
    /// for as long as it does.
    pub fn wait_at(&mut self, thread: TrackId, time: i64) -> io::Result<Range<i64>> {
        let life = self.life(thread)?;
        let mut at = |time| {
            let stretch = self.stretches.at(thread, time, &mut Near::default());
            stretch.map(|it| {
                (
                    it.begin..it.end,
                    state_of(it.doing) == 0,
                    matches!(it.doing, Doing::Unknown),
                )
            })
        };
        let (mut times, is_running, is_unknown) = at(time)?;
        while times.start > life.start
            && let (before, running, unknown) = at(times.start - 1)?
            && (running, unknown) == (is_running, is_unknown)
        {
            times.start = before.start;
        }
        while times.end < life.end
            && let (after, running, unknown) = at(times.end)?
            && (running, unknown) == (is_running, is_unknown)
        {
            times.end = after.end;
        }
        Ok(times.start.max(life.start)..times.end.min(life.end))
    }

    /// Gives `each` the pieces that tile `times`, in order.
    pub fn path(
        &mut self,
        thread: TrackId,
        times: Range<i64>,
        mut each: impl FnMut(&crate::Cast, Piece) -> io::Result<()>,
    ) -> io::Result<()> {
        let (cast, teller) = (&self.cast, Teller(&self.cast));
        let machine = cast.timeline.tracks[thread as usize].machine;
        walk::walk(
            &mut self.stretches,
            thread,
            times,
            |step, visit, stretches| {
                let Visit::Piece(times) = visit else {
                    return Ok(());
                };
                let (stretch, kind) = (&step.stretch, Cause::of(step, machine, stretches));
                let mut cause = teller.doing(
                    kind,
                    match stretch.doing {
                        Doing::Waiting(_, Waker::Disk(transfer)) => Some(transfer),
                        _ => None,
                    },
                );
                if matches!(kind, Cause::Disk(..)) {
                    cause.insert_str("waiting for ".len(), "the disk: ");
                }
                if let Some(call) = stretch.call {
                    cause = format!("{cause}, in {}", teller.call((call.name, call.subject)));
                }
                let state = STATES[state_of(stretch.doing)];
                each(
                    cast,
                    Piece {
                        thread: step.thread,
                        times,
                        depth: step.depth,
                        state,
                        kind: kind.words().0,
                        cause,
                    },
                )
            },
        )
    }

    fn tree(&mut self, thread: TrackId, times: Range<i64>) -> io::Result<Tree> {
        let mut tree = Tree::new();
        walk::walk(
            &mut self.stretches,
            thread,
            times,
            |step, visit, stretches| match visit {
                Visit::Step => tree.add(step, &self.cast, stretches),
                Visit::Piece(_) => Ok(()),
            },
        )?;
        let mut tops = std::mem::take(&mut tree.nodes[0].children);
        tops.sort_by_key(|&top| Reverse(tree.nodes[top].sum.total));
        tree.nodes[0].children = tops;
        Ok(tree)
    }

    /// Those that last `least` or more, the longest first.
    fn inversions(&self, tree: &Tree, least: u64) -> Vec<Claim> {
        let mut all = Vec::from_iter(tree.inversions.iter().filter(|it| it.1.total >= least));
        all.sort_by_key(|&(inversion, sum)| (Reverse(sum.total), inversion));
        let told = all.into_iter().take(MOST_INVERSIONS);
        told.map(|(inversion, sum)| Teller(&self.cast).inversion(inversion, sum))
            .collect()
    }

    pub fn why(
        &mut self,
        system: &System,
        thread: TrackId,
        times: Range<i64>,
    ) -> io::Result<Answer> {
        let tree = self.tree(thread, times.clone())?;
        let (paragraphs, rest) = Teller(&self.cast).paragraphs(&tree, &times);
        let rivals = tree.held_off_by.iter().map(|(&thread, sum)| Rival {
            thread,
            total: sum.total,
            priority: sum.sample.map(|it| it.text()),
        });
        let mut held_off_by = Vec::from_iter(rivals);
        held_off_by.sort_by_key(|rival| (Reverse(rival.total), rival.thread));
        Ok(Answer {
            states: tree.states,
            not_running: (tree.nodes[0].children.iter().map(|&top| &tree.nodes[top]))
                .filter(|it| it.cause() == Some(Cause::OffCpu))
                .map(|it| it.sum.total)
                .sum(),
            paragraphs,
            rest,
            inversions: self.inversions(&tree, (length(&times) / 50).min(1_000_000)),
            held_off_by,
            notes: self.notes(system, &times, &tree),
        })
    }

    fn notes(&self, system: &System, times: &Range<i64>, tree: &Tree) -> Vec<String> {
        let has = |is_it: &dyn Fn(Cause, Option<State>) -> bool| {
            (tree.nodes.iter()).any(
                |it| matches!(it.key(), Key::Cause { cause, state, .. } if is_it(cause, state)),
            )
        };
        let recorder = Recorder::of(system);
        let is_lttng = !matches!(recorder, Some(Recorder::Perf | Recorder::TraceCmd));
        let needs = [
            ("who woke whom", has(&|cause, _| cause == Cause::Unseen)),
            (
                "why a thread",
                has(&|cause, _| matches!(cause, Cause::OffCpu | Cause::Unseen)),
            ),
            ("every thread", true),
            // perf and ftrace note for each event whether it comes from an interrupt.
            (
                "interrupts",
                is_lttng
                    && has(&|cause, _| matches!(cause, Cause::Thread(_) | Cause::Interrupt(None))),
            ),
            ("system calls", tree.states[2] + tree.states[3] > 0),
            (
                "block devices",
                has(&|cause, state| {
                    matches!(cause, Cause::Interrupt(_)) && state == Some(State::Uninterruptible)
                }),
            ),
        ];
        let mut notes = notes::lacks(
            &self.cast,
            system,
            &Vec::from_iter(needs.iter().filter(|it| it.1).map(|it| it.0)),
        );
        if !is_lttng && has(&|cause, _| cause == Cause::Interrupt(None)) {
            let command = recorder.map(|it| it.command("", "irq:* timer:hrtimer_expire_*"));
            notes.extend(command.map(|it| {
                format!(
                    "this trace does not tell which interrupts woke threads; to record that: {it}"
                )
            }));
        }
        notes.extend(notes::losses(&self.cast, system, times, LOSSES_MEAN));
        notes.extend(tree.is_cut.then(|| CAUSES.warning()));
        notes
    }
}
