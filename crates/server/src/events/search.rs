//! The events that pass a filter, next to a time, found with bounded work.

use std::collections::VecDeque;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use sillage_model::{Batch, Event, Row};
use sillage_system::{Filter, Matcher, Selection};

use super::describe::{Described, Describer};
use super::threads::Chosen;
use crate::error::{Error, Result};
use crate::viewer::Trace;

/// After this, a search that has come some way answers with what it has.
const PATIENCE: Duration = Duration::from_millis(300);
/// After this, one that has not gives up.
const TIME_LIMIT: Duration = Duration::from_secs(20);
/// Following them takes a pass over the trace, which begins when the index is complete.
const WAIT_FOR_DESCRIPTORS: Duration = Duration::from_secs(2);
/// A page of very large events ends early.
const PAGE_BYTES: usize = 8 << 20;

/// A place between events: before those at `time`, but for the first `skip` that pass the filter.
/// Events that have no time count as being at 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Position {
    pub time: i64,
    pub skip: u64,
}

impl Position {
    fn at(time: i64) -> Self {
        Self { time, skip: 0 }
    }

    fn next(self) -> Self {
        let skip = self.skip + 1;
        Self { skip, ..self }
    }
}

pub(crate) struct Page {
    pub events: Vec<Described>,
    pub reached: Position,
    /// Whether the search came to the trace's end, or back to its start.
    pub is_done: bool,
}

pub(crate) struct Search<'a> {
    trace: Trace<'a>,
    matcher: Matcher,
    threads: Option<Chosen>,
    machine: Option<usize>,
    started: Instant,
    /// The descriptors are still being followed, so they stay numbers.
    is_raw: bool,
}

impl<'a> Search<'a> {
    pub fn new(trace: Trace<'a>, mut filter: Filter) -> Result<Self> {
        let threads = std::mem::take(&mut filter.threads);
        let matcher = Matcher::new(trace.system, &filter)
            .map_err(|error| Error::BadRequest(error.to_string()))?;
        let asked = Instant::now();
        while !trace.system.seeks_descriptors() && asked.elapsed() < WAIT_FOR_DESCRIPTORS {
            std::thread::sleep(Duration::from_millis(5));
        }
        Ok(Self {
            is_raw: !trace.system.seeks_descriptors(),
            trace,
            matcher,
            threads: (!threads.is_empty()).then(|| Chosen::new(trace.timeline, &threads)),
            machine: None,
            started: Instant::now(),
        })
    }

    pub fn on_machine(self, machine: usize) -> Self {
        let machine = Some(machine);
        Self { machine, ..self }
    }

    /// A name that no track has may yet be an idle task's, so that hint needs `found_nothing`.
    pub fn hints(&self, found_nothing: bool) -> Vec<String> {
        let threads = self.threads.iter().filter(|_| found_nothing);
        let of_threads = threads.flat_map(|threads| &threads.hints);
        let hints = self.matcher.hints.iter().chain(of_threads);
        hints.cloned().collect()
    }

    /// The first `limit` events at exactly `time`.
    pub fn at(&self, time: i64, limit: usize) -> Result<Vec<Described>> {
        let page = self.read(Position::at(time), time, limit, None)?;
        Ok(page.events)
    }

    pub fn after(&self, from: Position, limit: usize) -> Result<Page> {
        self.read(from, i64::MAX, limit, Some(PATIENCE))
    }

    /// A trace can only be read forwards. This finds where the last `limit` events begin, in
    /// windows that reach ever further back, and then reads from there.
    pub fn before(&self, until: Position, limit: usize) -> Result<Page> {
        let (duration, events) = (self.trace.duration(), self.trace.timeline.events);
        let usual_distance = duration / i64::try_from(events).unwrap_or(i64::MAX).max(1);
        let mut reach = usual_distance.saturating_mul(limit as i64).max(1);
        let mut reached = until.min(Position::at(duration.saturating_add(1)));
        let (mut found, mut patience) = (VecDeque::new(), None);
        while found.len() < limit && reached > Position::at(0) {
            let first = reached.time.saturating_sub(reach).max(0);
            let wanted = limit - found.len();
            let Some(mut earlier) = self.last_in(first, reached, wanted, patience)? else {
                break;
            };
            earlier.append(&mut found);
            (found, reached) = (earlier, Position::at(first));
            (reach, patience) = (reach.saturating_mul(3), Some(PATIENCE * 2 / 3));
        }
        let mut events = Vec::new();
        while let Some((&first, &last)) = found.front().zip(found.back()) {
            if found.len() == limit {
                reached = first;
            }
            let page = self.read(first, last.time, found.len(), None)?;
            if page.is_done || page.events.len() == found.len() {
                events = page.events;
                break;
            }
            // They did not fit in a page, and it is the last ones that are wanted.
            found.drain(..found.len() - page.events.len());
            reached = found[0];
        }
        Ok(Page {
            events,
            reached,
            is_done: reached <= Position::at(0),
        })
    }

    /// Where the last `count` events from time `first` to `until` are, unless patience runs out.
    fn last_in(
        &self,
        first: i64,
        until: Position,
        count: usize,
        patience: Option<Duration>,
    ) -> Result<Option<VecDeque<Position>>> {
        let last = until.time - i64::from(until.skip == 0);
        let (mut found, mut is_whole) = (VecDeque::new(), false);
        let stop = self.scan(first, last, patience, |position, _, _| {
            if position >= until {
                is_whole = true;
                return ControlFlow::Break(());
            }
            if found.len() == count {
                found.pop_front();
            }
            found.push_back(position);
            ControlFlow::Continue(())
        })?;
        Ok((is_whole || stop.is_none()).then_some(found))
    }

    fn read(
        &self,
        from: Position,
        last: i64,
        limit: usize,
        patience: Option<Duration>,
    ) -> Result<Page> {
        let describer = Describer::new(self.trace);
        let (mut events, mut bytes) = (Vec::new(), 0);
        let stop = self.scan(from.time, last, patience, |position, batch, row| {
            if position >= from {
                let event = describer.describe(batch, row);
                bytes += event.bytes();
                events.push(event);
            }
            if events.len() < limit && bytes < PAGE_BYTES {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            }
        })?;
        let end = Position::at(self.trace.duration().saturating_add(1));
        Ok(Page {
            events,
            reached: stop.unwrap_or(end).max(from),
            is_done: stop.is_none(),
        })
    }

    /// Visits the events from time `first` to time `last`, both included. Returns where it
    /// stopped, if `visit` or the lack of patience made it.
    fn scan(
        &self,
        first: i64,
        last: i64,
        patience: Option<Duration>,
        mut visit: impl FnMut(Position, &Batch, &Row) -> ControlFlow<()>,
    ) -> Result<Option<Position>> {
        let (trace, system) = (self.trace, self.trace.system);
        if first > trace.duration() || last < 0 {
            return Ok(None);
        }
        let range = Filter {
            begin: (first > 0).then(|| trace.absolute(first)),
            end: (last < trace.duration()).then(|| trace.absolute(last + 1)),
            is_raw: self.is_raw,
            ..Filter::default()
        };
        let range = Matcher::new(system, &range).map_err(|e| Error::BadRequest(e.to_string()))?;
        let (mut selection, mut batch) = (Selection::new(system, &range), Batch::default());
        let start = Position::at(first.max(0));
        let mut next = start;
        while selection.fill(system, &range, &mut batch) {
            let passed = batch.rows.last().map(|row| trace.relative(row.time));
            self.matcher.narrow(system, &mut batch);
            for row in &batch.rows {
                if self.wants(&batch.event(row, system.classes())) {
                    let position = next.max(Position::at(trace.relative(row.time)));
                    next = position.next();
                    if visit(position, &batch, row).is_break() {
                        return Ok(Some(next));
                    }
                }
            }
            next = next.max(Position::at(passed.unwrap_or(0)));
            let spent = self.started.elapsed();
            if next.time > start.time && patience.is_some_and(|patience| spent > patience) {
                return Ok(Some(next));
            }
            if spent > TIME_LIMIT {
                return Err(Error::BadRequest(format!(
                    "finding these events takes longer than the limit of {TIME_LIMIT:?}; \
                     `sillage print` has no limit"
                )));
            }
        }
        Ok(None)
    }

    fn wants(&self, event: &Event<'_>) -> bool {
        let known = self.trace.threads;
        let is_on = |machine| known.machine_of(event).is_none_or(|own| own == machine);
        let is_chosen = |chosen: &Chosen| chosen.includes(known, event);
        self.machine.is_none_or(is_on) && self.threads.as_ref().is_none_or(is_chosen)
    }
}
