//! What is most worth a look in a whole trace. A thread that sleeps for want of work is not.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::io;
use std::ops::Range;

use sillage_system::System;
use sillage_timeline::{State, TrackId, TrackKind};

use super::Claim;
use super::cause::Cause;
use super::phrases::Teller;
use super::sum::{Sum, length};
use super::tree::{CAUSES, Call, Key, is_held_up};
use crate::history::{Doing, Stretch, Waker};
use crate::{Cast, History, notes};

/// A finding is at least this long, or this part of the time.
const LEAST_NS: u64 = 1_000_000;
const LEAST_SHARE: u64 = 1000;
/// How many of the longest waits for other threads are looked into for an inversion.
const SUSPECTS: usize = 32;

pub struct Finding {
    /// `inversion`, `lock`, `blocked`, `cpu` or `interrupt`.
    pub kind: &'static str,
    pub thread: TrackId,
    pub total: u64,
    /// A moment of the wait, if one wait is most of it.
    pub at: Option<i64>,
    pub claims: Vec<Claim>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Trouble {
    Lock,
    Blocked,
    Cpu,
    Interrupt,
}

impl Trouble {
    pub const ALL: [Self; 4] = [Self::Lock, Self::Blocked, Self::Cpu, Self::Interrupt];

    fn of_wait(
        state: State,
        call: Option<Call>,
        ending: Option<Waker>,
        cast: &Cast,
    ) -> Option<Self> {
        match ending {
            // The kernel's threads also sleep uninterruptibly between their rounds.
            Some(Waker::Timer | Waker::Nothing) if call.is_none() => None,
            _ if call.is_some_and(|call| cast.is_mutex(call.1)) => Some(Self::Lock),
            _ => (state == State::Uninterruptible).then_some(Self::Blocked),
        }
    }

    fn of(stretch: &Stretch, cast: &Cast) -> Option<Self> {
        match stretch.doing {
            Doing::Runnable => Some(Self::Cpu),
            Doing::Interrupted(_) => Some(Self::Interrupt),
            Doing::Waiting(state, waker) => Self::of_wait(
                state,
                stretch.call.map(|it| (it.name, it.subject)),
                Some(waker),
                cast,
            ),
            _ => None,
        }
    }

    pub fn explains(self, key: Key, cast: &Cast) -> bool {
        match key {
            Key::Cause {
                cause: Cause::Runnable,
                ..
            } => self == Self::Cpu,
            Key::Cause {
                cause: Cause::Interrupted(_),
                ..
            } => self == Self::Interrupt,
            Key::Cause { cause, call, state } => {
                let ending =
                    matches!(cause, Cause::Timer | Cause::Unended).then_some(Waker::Nothing);
                Self::of_wait(state.unwrap_or(State::Sleeping), call, ending, cast) == Some(self)
            }
            _ => false,
        }
    }
}

/// What one thread lost.
struct Costs {
    thread: TrackId,
    times: Range<i64>,
    /// By [`Trouble`].
    sums: [Sum; 4],
    /// Its longest wait for a thread while it had work, for all that is known, and that thread.
    held_up: Option<(Range<i64>, TrackId)>,
}

impl History {
    fn costs(&mut self, thread: TrackId, window: &Range<i64>) -> io::Result<Costs> {
        let (cast, track) = (&self.cast, &self.cast.timeline.tracks[thread as usize]);
        let times = window.start.max(track.begin)..window.end.min(track.end);
        let (mut sums, mut held_up) = (<[Sum; 4]>::default(), None::<(Range<i64>, _)>);
        self.stretches.each(thread, times.clone(), |stretch| {
            let own = stretch.begin.max(times.start)..stretch.end.min(times.end);
            if let Some(trouble) = Trouble::of(stretch, cast) {
                sums[trouble as usize].add(own.clone(), 0, false, ());
            }
            if let Some((awaited, _)) = stretch.awaited()
                && held_up
                    .as_ref()
                    .is_none_or(|longest| length(&own) > length(&longest.0))
                && is_held_up(thread, stretch, cast)
                && (stretch.call.is_none()
                    || stretch.priority.is_some_and(|it| it.is_real_time())
                    || Trouble::of(stretch, cast).is_some())
            {
                held_up = Some((own, awaited));
            }
        })?;
        Ok(Costs {
            thread,
            times,
            sums,
            held_up,
        })
    }

    fn find_inversions(&mut self, costs: &[Costs], least: u64) -> io::Result<Vec<Finding>> {
        let suspects = costs
            .iter()
            .filter_map(|it| Some((it.held_up.clone()?.0, it.thread)));
        let (mut suspects, mut findings) = (Vec::from_iter(suspects), Vec::<Finding>::new());
        suspects.sort_by_key(|(times, _)| Reverse(length(times)));
        for (times, thread) in suspects
            .into_iter()
            .take(SUSPECTS)
            .filter(|it| length(&it.0) >= least)
        {
            let tree = self.tree(thread, times.clone())?;
            let mut claims = self.inversions(&tree, least.max(length(&times) / 10));
            claims.truncate(1);
            let is_new =
                |claim: &&Claim| findings.iter().all(|it| it.claims[0].track != claim.track);
            if let Some(total) = claims.first().filter(is_new).map(|claim| claim.total) {
                findings.push(Finding {
                    kind: "inversion",
                    thread,
                    total,
                    at: Some(times.start),
                    claims,
                });
            }
        }
        Ok(findings)
    }

    /// Up to `most`: inversions, and then the others by the time that they cost. With them come
    /// notes on what the trace cannot show.
    pub fn findings(
        &mut self,
        system: &System,
        window: Range<i64>,
        most: usize,
    ) -> io::Result<(Vec<Finding>, Vec<String>)> {
        let least = LEAST_NS.min(length(&window) / LEAST_SHARE).max(1);
        let is_wanted = |track: &_| !self.cast.is_idle(system, track);
        let threads = (0..)
            .zip(&self.cast.timeline.tracks)
            .filter(|it| it.1.kind == TrackKind::Thread && is_wanted(it.1));
        let costs = Vec::from_iter(threads.map(|it| it.0))
            .into_iter()
            .map(|thread| self.costs(thread, &window));
        let costs = costs.collect::<io::Result<Vec<_>>>()?;
        let mut findings = self.find_inversions(&costs, least)?;
        findings.truncate(most);

        let mut candidates =
            Vec::from_iter(costs.iter().flat_map(|it| it.candidates(&costs, least)));
        candidates.sort_by_key(|it| Reverse(it.total));
        let (mut told, mut is_cut) = (HashSet::new(), false);
        for Candidate {
            thread,
            trouble,
            times,
            is_one,
            ..
        } in candidates
        {
            if findings.len() == most {
                break;
            }
            // Of several like threads, one will do.
            if !told.insert((
                self.cast.timeline.tracks[self.cast.pool_of(thread) as usize]
                    .name
                    .clone(),
                trouble,
            )) {
                continue;
            }
            let tree = self.tree(thread, times.clone())?;
            is_cut |= tree.is_cut;
            let explains = |&&top: &&usize| {
                trouble.is_none_or(|it| it.explains(tree.nodes[top].key(), &self.cast))
            };
            if let Some(&top) = tree.nodes[0].children.iter().find(explains) {
                findings.push(Finding {
                    kind: ["lock", "blocked", "cpu", "interrupt"]
                        [trouble.unwrap_or(Trouble::Blocked) as usize],
                    thread,
                    total: tree.nodes[top].sum.total,
                    at: is_one.then_some(times.start),
                    claims: Teller(&self.cast).paragraph(&tree, top, 0),
                });
            }
        }
        findings.sort_by_key(|it| (it.kind != "inversion", Reverse(it.total)));
        let mut notes = notes::lacks(
            &self.cast,
            system,
            &[
                "every thread",
                "who woke whom",
                "why a thread",
                "system calls",
            ],
        );
        notes.extend(notes::losses(
            &self.cast,
            system,
            &window,
            super::LOSSES_MEAN,
        ));
        notes.extend(is_cut.then(|| CAUSES.warning()));
        Ok((findings, notes))
    }
}

struct Candidate {
    thread: TrackId,
    /// `None` for a sleep in no known call, behind a thread that is blocked.
    trouble: Option<Trouble>,
    total: u64,
    times: Range<i64>,
    is_one: bool,
}

impl Costs {
    /// `all` is in the order of its threads.
    fn candidates(&self, all: &[Self], least: u64) -> Vec<Candidate> {
        let counts = |&(trouble, sum): &(Trouble, &Sum)| match trouble {
            // Every thread that runs for long is interrupted for long in all.
            Trouble::Interrupt => length(&sum.longest) >= LEAST_NS,
            _ => sum.total >= least,
        };
        let own = Trouble::ALL
            .into_iter()
            .zip(&self.sums)
            .filter(counts)
            .map(|(trouble, sum)| {
                let is_one = length(&sum.longest) > sum.total / 2;
                let times = if is_one { &sum.longest } else { &self.times }.clone();
                Candidate {
                    thread: self.thread,
                    trouble: Some(trouble),
                    total: sum.total,
                    times,
                    is_one,
                }
            });
        let is_behind_blocked = |(times, awaited): &(Range<i64>, TrackId)| {
            let other = all
                .binary_search_by_key(awaited, |it| it.thread)
                .map(|place| &all[place]);
            let blocked = other.map_or(0..0, |it| {
                it.sums[Trouble::Blocked as usize].longest.clone()
            });
            let shared = blocked
                .end
                .min(times.end)
                .saturating_sub(blocked.start.max(times.start));
            let is_told = self.sums.iter().any(|sum| sum.longest == *times);
            !is_told && shared > 0 && shared as u64 > (length(times) / 2).max(least)
        };
        let behind = self.held_up.clone().filter(is_behind_blocked);
        let behind = behind.map(|(times, _)| Candidate {
            thread: self.thread,
            trouble: None,
            total: length(&times),
            times,
            is_one: true,
        });
        own.chain(behind).collect()
    }
}
