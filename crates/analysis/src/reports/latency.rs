//! How long threads waited for a CPU.

use sillage_system::System;
use sillage_timeline::{Change, State, TrackId};

use super::table::{Heading, Layout};
use super::{Cell, Column, Request, Summing, Table};
use crate::cast::PerThread;
use crate::stats::{Case, Detail, Tallies};
use crate::watch::{Follower, Shared, Start};
use crate::{Cast, ThreadId};

const COLUMNS: &[Column] = &[
    ("tid", None),
    ("pid", None),
    ("thread_name", None),
    ("kind", None),
];

pub struct Latency<'a> {
    request: &'a Request,
    /// Its place in `sums`, since when, and why.
    waits: PerThread<Option<(usize, Start, Detail)>>,
    /// After a wake-up, and after a preemption.
    sums: [Tallies<ThreadId>; 2],
}

impl<'a> Latency<'a> {
    pub fn new(request: &'a Request) -> Self {
        Self {
            request,
            waits: PerThread::default(),
            sums: Default::default(),
        }
    }
}

impl Follower for Latency<'_> {
    fn change(&mut self, track: TrackId, change: Change, shared: &mut Shared<'_>) {
        let by = |detail: fn(TrackId) -> Detail| match change.value {
            Change::NO_VALUE => Detail::None,
            other => detail(other),
        };
        let now = shared.start_of(track, change);
        let next = match change.state {
            Some(State::Woken | State::Forked | State::Ready) => {
                Some((0, now, by(Detail::WokenBy)))
            }
            Some(State::Preempted) => Some((1, now, by(Detail::PreemptedBy))),
            _ => None,
        };
        let Some((kind, mut start, detail)) = std::mem::replace(self.waits.of_track(track), next)
        else {
            return;
        };
        let (has_cpu, thread) = (
            change.state.is_some_and(State::is_on_cpu),
            ThreadId::Track(track),
        );
        // It waits for the CPU that it gets, wherever it was woken from.
        start.cpu = now.cpu.filter(|_| has_cpu).or(start.cpu);
        if self.request.selection.admits(start, Some(thread)) {
            let tally = self.sums[kind].of(thread);
            match has_cpu && !shared.losses.since(start, false) {
                true => tally.add(
                    Case::new(start, change.time, Some(thread), detail),
                    self.request.worst,
                ),
                false => tally.untimed += 1,
            }
        }
    }
}

impl Summing for Latency<'_> {
    fn tables(self: Box<Self>, cast: &Cast, system: &System, _: &mut Vec<String>) -> Vec<Table> {
        let has = |name| {
            system
                .classes()
                .iter()
                .any(|class| class.name.ends_with(name))
        };
        let wake_up = match (has("sched_wakeup"), has("sched_waking")) {
            _ if system.is_rtos() => "Latency, from being made ready to running",
            (false, true) => "Wake-up latency, from sched_waking to running",
            _ => "Wake-up latency, from sched_wakeup to running",
        };
        let kinds = [
            ("wakeup", wake_up),
            (
                "preemption",
                "Preemption, from losing a CPU to running again",
            ),
        ];
        let table = |(sums, (kind, title)): (_, (&str, _))| {
            let layout = Layout {
                by: "thread",
                title,
                heading: "thread",
                columns: COLUMNS,
            };
            layout.table(
                sums,
                (cast, self.request, &self.request.names),
                |thread, ()| Heading::of_thread(cast, thread, [Cell::Text(kind.into())]),
            )
        };
        self.sums.into_iter().zip(kinds).map(table).collect()
    }
}
