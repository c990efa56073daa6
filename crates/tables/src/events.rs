//! The table of all events, and one for each event's name.

use std::ops::ControlFlow;

use arrow_schema::{Field, Schema};
use sillage_model::pipeline::{self, Batches};
use sillage_model::{Batch, Event, EventClass, ReadAhead, Scope, View};
use sillage_system::{Matcher, Selection, System};

use crate::builder::{Cell, UniqueNames, data_type};
use crate::table::Kind::{Integer, Text};
use crate::table::{Column, Definition, Origin, Reading, described, field_of};
use crate::writer::{Entry, Writer};
use crate::{Damage, Source};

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
    origin: Origin::Events,
    columns: &[
        COMMON[0],
        ("name", Text, "As it was recorded."),
        COMMON[1],
        COMMON[2],
        COMMON[3],
        COMMON[4],
    ],
    read: |reading| {
        reading.each_event(|event, host, out| {
            out.push_with(|column| {
                Entry::Cell(match column {
                    1 => event.class.name.as_str().into(),
                    _ => common(event, host, column.saturating_sub(1)),
                })
            })
        });
        Ok(())
    },
};

/// `column` is an index in [`COMMON`].
#[inline]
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

/// `take` is given each batch, with the names of the traces' hosts.
fn each_batch(
    source: &Source,
    matcher: &Matcher,
    mut take: impl FnMut(&Batch, &[Option<&str>]) -> ControlFlow<()>,
) {
    let (system, hosts) = (&source.system, source.hosts());
    let batches = Selection::new(system, matcher).batches(system, matcher);
    pipeline::relay(
        source.opening.jobs,
        &mut Narrowed(batches, system, matcher),
        |batch| take(batch, &hosts),
    );
}

impl Reading<'_, '_> {
    /// Each comes with its host's name.
    pub fn each_event(&mut self, mut take: impl FnMut(&Event<'_>, Option<&str>, &mut Writer<'_>)) {
        each_batch(self.source, &self.scan.matcher, |batch, hosts| {
            self.damage.see(batch);
            for event in batch.events(self.source.system.classes()) {
                take(&event, hosts[event.class.trace], self.out);
            }
            self.out.flow()
        });
    }
}

/// Fills the tables of many events in one pass. Each has the writer at its own place.
pub fn read_together(
    source: &Source,
    layouts: &[&Layout],
    writers: &mut [Writer<'_>],
    damage: &mut Damage,
) {
    const MOST_WAITING_BYTES: usize = 32 << 20;
    let (classes, mut spare) = (source.system.classes(), Vec::new());
    let mut tables = vec![None; classes.len()];
    for (table, layout) in layouts.iter().enumerate() {
        let own = tables
            .iter_mut()
            .zip(&layout.places)
            .filter(|it| it.1.is_some());
        own.for_each(|(place, _)| *place = Some(table));
    }
    each_batch(source, &Matcher::all(false), |batch, hosts| {
        damage.see(batch);
        for event in batch.events(classes) {
            if let Some(table) = tables[event.row.class as usize] {
                layouts[table].push(
                    &event,
                    hosts[event.class.trace],
                    &mut writers[table],
                    &mut spare,
                );
            }
        }
        let is_full = writers.iter().map(|it| it.bytes).sum::<usize>() > MOST_WAITING_BYTES;
        let largest = writers.iter_mut().max_by_key(|it| it.bytes);
        largest.map_or(ControlFlow::Break(()), |largest| {
            if is_full {
                largest.flush();
            }
            largest.flow()
        })
    });
}

/// Where the columns of one event's table are in each class of that name.
pub struct Layout {
    pub event: String,
    /// By class: for each column after [`COMMON`]'s, its place among the members of all scopes.
    places: Vec<Option<Vec<Option<usize>>>>,
}

/// The payload first, so that its fields keep their names.
const SCOPES: [Scope; 4] = [
    Scope::Payload,
    Scope::Specific,
    Scope::Common,
    Scope::Packet,
];

fn describe(system: &System, class: &EventClass, scope: Scope, name: &str, field: Field) -> Field {
    let platform = system.platform_of(class);
    let entry = match scope {
        Scope::Payload => platform
            .event(&class.name)
            .and_then(|it| it.field_on(platform, name)),
        _ => platform.context_field(name),
    };
    let mut metadata = described(entry.as_ref().map(|it| it.meaning()));
    metadata.extend(entry.and_then(|it| Some(("unit".into(), it.unit()?.into()))));
    field.with_metadata(metadata)
}

impl Layout {
    pub fn of(system: &System, event: &str) -> (Schema, Self) {
        let (mut names, mut fields, mut summary) =
            (UniqueNames::default(), Vec::<Field>::new(), None);
        // By column, the name that it would have if no other had that.
        let mut wanted = Vec::<String>::new();
        let mut places_in = |class: &EventClass| {
            summary = summary
                .take()
                .or_else(|| system.platform_of(class).event(event));
            let members = SCOPES.into_iter().flat_map(|scope| {
                (class.scope(scope).into_iter())
                    .flat_map(move |it| it.members().iter().map(move |it| (scope, it)))
            });
            let mut places = vec![None; fields.len()];
            for (place, (scope, member)) in members.enumerate() {
                let prefix = if scope == Scope::Payload {
                    ""
                } else {
                    "context_"
                };
                let (name, ty) = (format!("{prefix}{}", member.name), data_type(&member.ty));
                let is_it = |&column: &usize| {
                    places[column].is_none()
                        && wanted[column] == name
                        && *fields[column].data_type() == ty
                };
                let known = names.has(&name).then(|| (0..fields.len()).find(is_it));
                match known.flatten() {
                    Some(column) => places[column] = Some(place),
                    None => {
                        let field = Field::new(names.add(&name), ty, true);
                        fields.push(describe(system, class, scope, &member.name, field));
                        wanted.push(name);
                        places.push(Some(place));
                    }
                }
            }
            places
        };
        let classes = system.classes().iter();
        let places = classes
            .map(|class| (class.name == event).then(|| places_in(class)))
            .collect();
        let common = COMMON.map(|column| {
            let prefix = if names.has(column.0) { "event_" } else { "" };
            field_of(&column).with_name(names.add(&format!("{prefix}{}", column.0)))
        });
        let fields = Vec::from_iter(common.into_iter().chain(fields));
        let schema =
            Schema::new_with_metadata(fields, described(summary.as_ref().map(|it| it.summary())));
        (
            schema,
            Self {
                event: event.into(),
                places,
            },
        )
    }

    pub fn read(&self, reading: &mut Reading<'_, '_>) {
        let mut spare = Vec::new();
        reading.each_event(|event, host, out| self.push(event, host, out, &mut spare));
    }

    #[inline]
    fn push(
        &self,
        event: &Event<'_>,
        host: Option<&str>,
        out: &mut Writer<'_>,
        spare: &mut Vec<View<'static>>,
    ) {
        let Some(places) = &self.places[event.row.class as usize] else {
            return;
        };
        let mut views: Vec<View<'_>> = std::mem::take(spare);
        for scope in SCOPES {
            views.extend(event.members(scope).map(|(_, view)| view));
        }
        out.push_with(|column| match column.checked_sub(COMMON.len()) {
            None => Entry::Cell(common(event, host, column)),
            Some(own) => match places.get(own) {
                Some(&Some(place)) => Entry::View(views[place]),
                _ => Entry::Cell(Cell::Null),
            },
        });
        // Collecting in place keeps the allocation, and ends the borrow.
        views.clear();
        *spare = views.into_iter().map(|_| unreachable!()).collect();
    }
}
