//! How long functions, callbacks and marked stretches took.

use sillage_system::System;

use super::table::{Heading, Layout, THREAD_COLUMNS};
use super::{Cell, Column, Request, Summing, Table, Wanted};
use crate::names::{Name, Names};
use crate::spans::{Listener, Span, Spans};
use crate::stats::{Case, Detail, Tallies};
use crate::{Cast, Selection, ThreadId};

const COLUMNS: &[Column] = &[("source", None), ("self_ns", Some("self"))];

pub struct Sums<'a> {
    request: &'a Request,
    wanted: Wanted,
    /// With the time outside the spans that they hold.
    by_name: Tallies<(Name, &'static str), u64>,
    by_thread: Tallies<ThreadId>,
}

pub fn follower<'a>(request: &'a Request, system: &System) -> Spans<Sums<'a>> {
    let (wanted, by_name, by_thread) = Default::default();
    Spans::new(
        system,
        &request.pairs,
        Sums {
            request,
            wanted,
            by_name,
            by_thread,
        },
    )
}

impl Listener for Sums<'_> {
    fn span(&mut self, span: &Span, names: &Names) {
        if !self.request.selection.admits(span.start, span.thread)
            || !self.wanted.has(span.name, self.request, names)
        {
            return;
        }
        let tally = self.by_name.of((span.name, span.source));
        let Some((duration, own)) = span.durations else {
            return tally.untimed += 1;
        };
        let case = Case {
            duration,
            ..Case::new(span.start, span.end, span.thread, Detail::None)
        };
        tally.add(case, self.request.worst);
        tally.more = tally.more.saturating_add(own);
        if let Some(thread) = span.thread {
            let detail = Detail::Call(span.name, Default::default());
            self.by_thread.of(thread).add(
                Case {
                    duration: own,
                    detail,
                    ..case
                },
                self.request.worst,
            );
        }
    }
}

impl Summing for Spans<Sums<'_>> {
    fn tables(
        self: Box<Self>,
        cast: &Cast,
        system: &System,
        notes: &mut Vec<String>,
    ) -> Vec<Table> {
        let sums = self.finish(cast);
        // An event that could mark a span may never come, or be used for something else.
        let is_unfiltered =
            sums.request.names.is_empty() && sums.request.selection == Selection::default();
        if sums.by_name.rows.is_empty()
            && sums.request.pairs.is_empty()
            && (is_unfiltered || !crate::spans::may_have_spans(system))
        {
            notes.push(
                "this trace has no events that are known to begin and end spans; name two with --pair BEGIN,END, \
                 or record functions (-finstrument-functions, function_graph), ROS 2 or trace_marker's B| and E|"
                    .into(),
            );
        }
        let with = (cast, sums.request, &[][..]);
        let by_name = Layout {
            by: "name",
            title: "Spans: a total has those inside it, even its own recursions, and self has not",
            heading: "span",
            columns: COLUMNS,
        }
        .table(sums.by_name, with, |(name, source), &own| {
            Heading::new(
                cast.text(name),
                [Cell::Text(source.into()), Cell::Time(own)],
            )
        });
        let title = "By thread, each span without those inside it";
        let by_thread = Layout {
            by: "thread",
            title,
            heading: "thread",
            columns: THREAD_COLUMNS,
        }
        .table(sums.by_thread, with, |thread, ()| {
            Heading::of_thread(cast, thread, [])
        });
        vec![by_name, by_thread]
    }
}
