//! What is most worth a look in a whole trace. A thread that sleeps for want of work is not.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::io;
use std::ops::Range;

use sillage_system::System;
use sillage_timeline::{State, TrackId, TrackKind};

use super::Claim;
use super::sentences::Teller;
use super::tree::{Cause, Key, Sample, Sum, length};
use crate::History;
use crate::history::{Doing, Stretch, Waker};
use crate::watch::Subject;

/// A finding is at least this long, or this part of the time.
const LEAST_NS: u64 = 1_000_000;
const LEAST_SHARE: u64 = 1000;
/// How many of the longest waits of urgent threads are looked into for an inversion.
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
enum Trouble {
    Lock,
    Blocked,
    Cpu,
    Interrupt,
}

impl Trouble {
    const ALL: [Self; 4] = [Self::Lock, Self::Blocked, Self::Cpu, Self::Interrupt];

    fn of(stretch: &Stretch) -> Option<Self> {
        let is_on_mutex = stretch
            .call
            .is_some_and(|it| matches!(it.subject, Subject::Lock(lock, _) if lock.is_mutex()));
        match stretch.doing {
            Doing::Runnable => Some(Self::Cpu),
            Doing::Interrupted(_) => Some(Self::Interrupt),
            // Kernel threads also sleep this way between their rounds.
            Doing::Waiting(_, Waker::Timer | Waker::Nothing) => None,
            Doing::Waiting(..) if is_on_mutex => Some(Self::Lock),
            Doing::Waiting(State::Uninterruptible, _) => Some(Self::Blocked),
            _ => None,
        }
    }

    fn explains(self, key: Key) -> bool {
        let Key::Cause { cause, call, state } = key else {
            return false;
        };
        match self {
            Self::Cpu => cause == Cause::Runnable,
            Self::Interrupt => matches!(cause, Cause::Interrupted(_)),
            _ if matches!(cause, Cause::Timer | Cause::Unended | Cause::Waking) => false,
            Self::Lock => matches!(call, Some((_, Subject::Lock(lock, _))) if lock.is_mutex()),
            Self::Blocked => state == Some(State::Uninterruptible),
        }
    }
}

impl History {
    /// Up to `most`: inversions, and then the others by the time that they cost. With them come
    /// notes on what the trace cannot show.
    pub fn findings(
        &mut self,
        system: &System,
        window: Range<i64>,
        most: usize,
    ) -> io::Result<(Vec<Finding>, Vec<String>)> {
        let least = LEAST_NS.min(length(&window) / LEAST_SHARE).max(1);
        let (mut troubles, mut suspects) = (Vec::new(), Vec::<(u64, TrackId, Range<i64>)>::new());
        for (thread, track) in (0..).zip(&self.cast.timeline.tracks) {
            if track.kind != TrackKind::Thread || self.cast.is_idle(system, track) {
                continue;
            }
            let (mut sums, mut suspect) = (<[Sum; 4]>::default(), 0..0);
            let times = window.start.max(track.begin)..window.end.min(track.end);
            self.stretches.each(thread, times.clone(), |stretch| {
                let own = stretch.begin.max(times.start)..stretch.end.min(times.end);
                let trouble = Trouble::of(stretch);
                if let Some(trouble) = trouble {
                    sums[trouble as usize].add(own.clone(), 0, Sample::default());
                }
                let is_urgent =
                    stretch.priority.is_some_and(|it| it.is_real_time()) && !track.is_kernel_thread;
                let is_held_up = stretch.awaited().is_some() && (is_urgent || trouble.is_some());
                if is_held_up && length(&own) > length(&suspect) {
                    suspect = own;
                }
            })?;
            suspects.push((length(&suspect), thread, suspect));
            let costs = |(trouble, sum): &(Trouble, Sum)| match trouble {
                // Every thread that runs for long is interrupted for long in all.
                Trouble::Interrupt => length(&sum.longest) >= LEAST_NS,
                _ => sum.total >= least,
            };
            let found = Trouble::ALL.into_iter().zip(sums).filter(costs);
            troubles.extend(found.map(|(trouble, sum)| (thread, trouble, sum, times.clone())));
        }

        let mut findings = Vec::new();
        suspects.sort_by_key(|it| (Reverse(it.0), it.1));
        for (_, thread, times) in suspects
            .into_iter()
            .take(SUSPECTS)
            .filter(|it| it.0 >= least)
        {
            let tree = self.tree(thread, times.clone())?;
            let mut claims = self.inversions(&tree, least.max(length(&times) / 10));
            claims.truncate(1);
            let is_new = |claim: &&Claim| {
                findings
                    .iter()
                    .all(|it: &Finding| it.claims[0].track != claim.track)
            };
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
        findings.truncate(most);

        troubles.sort_by_key(|(thread, _, sum, _)| (Reverse(sum.total), *thread));
        let mut told = HashSet::new();
        for (thread, trouble, sum, times) in troubles {
            if findings.len() == most {
                break;
            }
            // Of a pool of like threads, one will do.
            if !told.insert((
                self.cast.timeline.tracks[thread as usize].name.clone(),
                trouble,
            )) {
                continue;
            }
            let is_one = length(&sum.longest) > sum.total / 2;
            let tree = self.tree(thread, if is_one { sum.longest.clone() } else { times })?;
            if let Some(&top) = tree.nodes[0]
                .children
                .iter()
                .find(|&&top| trouble.explains(tree.nodes[top].key))
            {
                findings.push(Finding {
                    kind: ["lock", "blocked", "cpu", "interrupt"][trouble as usize],
                    thread,
                    total: tree.nodes[top].sum.total,
                    at: is_one.then_some(sum.longest.start),
                    claims: Teller(&self.cast).paragraph(&tree, top, 0),
                });
            }
        }
        findings.sort_by_key(|it| (it.kind != "inversion", Reverse(it.total)));
        let mut notes = crate::reports::lacks(
            &self.cast,
            &[
                "every thread",
                "who woke whom",
                "why a thread",
                "system calls",
            ],
        );
        let mut machines = 0..self.cast.timeline.machines.len();
        if machines.any(|machine| self.stretches.has_loss(machine, &window)) {
            notes.push(super::loss_note(system));
        }
        Ok((findings, notes))
    }
}
