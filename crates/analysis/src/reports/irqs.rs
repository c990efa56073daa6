//! How long interrupts and softirqs took, and how long softirqs were put off.

use sillage_system::System;
use sillage_timeline::{Service, TrackId, TrackKind};

use super::table::{Heading, Layout};
use super::{Cell, Column, Request, Summing, Table};
use crate::stats::{Case, Detail, Tallies};
use crate::watch::{Follower, Shared, Start};
use crate::{Cast, ThreadId};

const COLUMNS: &[Column] = &[("kind", None), ("number", None)];

pub struct Irqs<'a> {
    request: &'a Request,
    runs: Tallies<TrackId>,
    delays: Tallies<TrackId>,
}

impl<'a> Irqs<'a> {
    pub fn new(request: &'a Request) -> Self {
        Self {
            request,
            runs: Tallies::default(),
            delays: Tallies::default(),
        }
    }
}

impl Follower for Irqs<'_> {
    fn served(&mut self, service: Service, start: Start, end: i64, shared: &mut Shared<'_>) {
        let thread = service.stopped.map(ThreadId::Track);
        let delay =
            (service.raised).map(|(time, _)| (&mut self.delays, start.at(time), start.time));
        for (sums, start, end) in delay.into_iter().chain([(&mut self.runs, start, end)]) {
            if self.request.selection.admits(start, thread) {
                let tally = sums.of(service.track);
                match shared.losses.since(start, true) {
                    true => tally.untimed += 1,
                    false => tally.add(
                        Case::new(start, end, thread, Detail::None),
                        self.request.worst,
                    ),
                }
            }
        }
    }
}

impl Summing for Irqs<'_> {
    fn tables(mut self: Box<Self>, cast: &Cast, _: &System, _: &mut Vec<String>) -> Vec<Table> {
        let track = |id: TrackId| &cast.timeline.tracks[id as usize];
        let mut softirqs = Tallies::default();
        let is_softirq = |row: &mut (Option<TrackId>, _)| {
            row.0.is_some_and(|id| track(id).kind == TrackKind::Softirq)
        };
        softirqs
            .rows
            .extend(self.runs.rows.extract_if(.., is_softirq));
        let table = |(sums, kind, heading, title): (_, &str, _, _)| {
            let layout = Layout {
                by: "name",
                title,
                heading,
                columns: COLUMNS,
            };
            layout.table(sums, (cast, self.request, &self.request.names), |id, ()| {
                Heading {
                    name: cast.label_of(id),
                    cells: vec![Cell::Text(kind.into()), Cell::Id(track(id).number)],
                    track: Some(id),
                }
            })
        };
        [
            (
                self.runs,
                "irq",
                "interrupt",
                "Interrupt handlers, from entry to exit",
            ),
            (
                softirqs,
                "softirq",
                "softirq",
                "Softirqs, from entry to exit",
            ),
            (
                self.delays,
                "softirq_delay",
                "softirq",
                "Softirq delay, from being raised to running",
            ),
        ]
        .map(table)
        .into()
    }
}
