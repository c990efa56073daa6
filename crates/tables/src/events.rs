//! The table of all events, and one for each event's name.

use std::ops::ControlFlow;
use std::sync::Arc;

use sillage_model::pipeline::{self, Batches};
use sillage_model::{Batch, Event, ReadAhead};
use sillage_system::{Matcher, Selection, System};

use crate::builder::{Builder, Cell};
use crate::gaps::Gaps;
use crate::layout::Layout;
use crate::reading::{Family, Reading, Wanted};
use crate::table::Kind::{Integer, Text};
use crate::table::{Column, Definition};
use crate::writer::Writer;
use crate::{Source, Table};

/// What every event has.
pub const COMMON: [Column; 5] = [
    ("time_ns", Integer, "Nanoseconds since the clock's origin."),
    ("cpu", Integer, "The CPU that recorded it."),
    ("tid", Integer, "The thread that was running."),
    ("thread", Text, "That thread's name at the time."),
    ("host", Text, "The machine's name, if the trace tells it."),
];

pub static EVENTS: Definition = Definition {
    name: "events",
    description: "Every event, in time order. Its fields are in the table of its name.",
    family: Family::Events,
    columns: &[
        COMMON[0],
        ("name", Text, "As it was recorded."),
        COMMON[1],
        COMMON[2],
        COMMON[3],
        COMMON[4],
    ],
};

/// `column` is an index in [`COMMON`].
#[inline(always)]
pub fn common<'a>(event: &Event<'a>, host: Option<&'a str>, column: usize) -> Cell<'a> {
    match column {
        0 => event.time().into(),
        1 => event.segment.cpu.into(),
        2 => event.thread().and_then(|thread| thread.tid).into(),
        3 => match event.thread().map(|thread| thread.name.as_bytes()) {
            None | Some([]) => Cell::Null,
            Some(name) => Cell::Text(name),
        },
        _ => host.into(),
    }
}

/// A selection whose batches hold only the events that are wanted.
struct Narrowed<'a, B>(B, &'a System, &'a Matcher);

impl<B: Batches> Batches for Narrowed<'_, B> {
    fn fill(&mut self, batch: &mut Batch) -> bool {
        let has_more = self.0.fill(batch);
        if has_more {
            self.2.narrow(self.1, batch);
        }
        has_more
    }

    fn read_ahead(&self) -> ReadAhead {
        self.0.read_ahead()
    }
}

/// Without a matcher, all events come, and without their threads.
pub fn each_batch(
    source: &Source,
    matcher: Option<&Matcher>,
    take: impl FnMut(&Batch) -> ControlFlow<()>,
) {
    let system = &source.system;
    let batches: &mut dyn Batches = match matcher {
        Some(matcher) => {
            let all = Selection::new(system, matcher).batches(system, matcher);
            &mut Narrowed(all, system, matcher)
        }
        None => &mut system.recording.merge(|_| None, None),
    };
    // Merging alone is so quick that a core is better left to whoever takes the rows.
    let jobs = source.opening.jobs.saturating_sub(matcher.is_none().into());
    pipeline::relay(jobs, batches, take);
}

/// Like [`common`], for many events.
pub fn extend_common<'a>(
    builder: &mut Builder,
    column: usize,
    events: impl Iterator<Item = Event<'a>>,
    hosts: &[Option<&'a str>],
) -> usize {
    // A loop for each column leaves the choice out of it.
    match column {
        0 => builder.extend(events.map(|it| common(&it, None, 0))),
        1 => builder.extend(events.map(|it| common(&it, None, 1))),
        2 => builder.extend(events.map(|it| common(&it, None, 2))),
        3 => builder.extend(events.map(|it| common(&it, None, 3))),
        _ => builder.extend(events.map(|it| hosts[it.class.trace].into())),
    }
}

fn add_all(out: &mut Writer<'_>, batch: &Batch, system: &System, hosts: &[Option<&str>]) {
    let events = || batch.events(system.classes());
    out.extend(batch.rows.len(), |column, builder| match column {
        1 => builder.extend(events().map(|it| it.class.name.as_str().into())),
        _ => extend_common(builder, column.saturating_sub(1), events(), hosts),
    });
}

/// The tables of single events that are being filled.
struct Tables<'a> {
    open: Vec<(Arc<Layout>, Writer<'a>)>,
    /// By class, its table.
    places: Vec<Option<usize>>,
}

impl<'a> Tables<'a> {
    const MOST_WAITING_BYTES: usize = 32 << 20;

    fn open(&mut self, table: &Table, reading: &mut Reading<'a>) -> Option<()> {
        let (layout, writer) = (table.layout()?, reading.writer_of(table)?);
        for (class, _) in &layout.classes {
            self.places[*class] = Some(self.open.len());
        }
        self.open.push((layout.clone(), writer));
        Some(())
    }

    fn add(&mut self, batch: &Batch, hosts: &[Option<&str>], reading: &mut Reading<'a>) {
        let (system, mut chosen) = (&reading.source.system, Vec::with_capacity(batch.rows.len()));
        for (index, row) in batch.rows.iter().enumerate() {
            let class = row.class as usize;
            if self.places[class].is_none() && matches!(reading.wanted, Wanted::All(_)) {
                self.open(
                    &Table::of_event(system, &system.classes()[class].name),
                    reading,
                );
            }
            chosen.extend(self.places[class].map(|table| (table, index)));
        }
        // A counting sort, which keeps each table's rows in order.
        let mut ends = vec![0; self.open.len() + 1];
        chosen.iter().for_each(|&(table, _)| ends[table + 1] += 1);
        (1..ends.len()).for_each(|table| ends[table] += ends[table - 1]);
        let mut events = Vec::from_iter(batch.events(system.classes()).take(chosen.len()));
        for (table, index) in chosen {
            events[ends[table]] = batch.event(&batch.rows[index], system.classes());
            ends[table] += 1;
        }
        let mut start = 0;
        for ((layout, out), end) in self.open.iter_mut().zip(ends) {
            if end > start {
                layout.add(&events[std::mem::replace(&mut start, end)..end], hosts, out);
            }
        }
        if self.open.iter().map(|it| it.1.bytes).sum::<usize>() > Self::MOST_WAITING_BYTES {
            let largest = self.open.iter_mut().max_by_key(|it| it.1.bytes);
            largest.into_iter().for_each(|it| it.1.flush());
        }
    }
}

pub fn read(reading: &mut Reading<'_>) {
    let (source, scan) = (reading.source, reading.scan);
    let (system, hosts) = (&source.system, source.hosts());
    let (mut all, mut gaps) = (reading.writer(&EVENTS), Gaps::open(reading));
    let mut tables = Tables {
        open: Vec::new(),
        places: vec![None; system.classes().len()],
    };
    let has_tables = match reading.wanted {
        Wanted::One(table, _) => tables.open(table, reading).is_some(),
        Wanted::All(_) => true,
    };
    if all.is_some() && !has_tables {
        reading.damage.warnings.extend(source.why_no_events());
    }
    let has_threads = scan.columns.iter().any(|column| matches!(column, 3 | 4));
    let selects = has_tables || all.is_some() && (has_threads || !scan.is_whole);
    each_batch(source, selects.then_some(&scan.matcher), |batch| {
        reading.damage.see(batch);
        if let Some(all) = &mut all {
            add_all(all, batch, system, &hosts);
        }
        if let Some(gaps) = &mut gaps {
            gaps.add(batch, &hosts);
        }
        if has_tables {
            tables.add(batch, &hosts, reading);
        }
        reading.flow()
    });
}
