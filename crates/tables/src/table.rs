//! The tables that a trace has, and a pass over one.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_schema::{DataType, Field, Schema, SchemaRef};
use sillage_model::did_you_mean;
use sillage_system::{Filter, Matcher, System};

use crate::builder::list_of;
use crate::layout::Layout;
use crate::reading::Family;
use crate::{Source, cases, events, flow, gaps, samples, states};

/// Before the name of an event that is also one of [`FIXED`]'s.
const EVENT_PREFIX: &str = "event:";

pub(crate) static FIXED: [&Definition; 13] = [
    &events::EVENTS,
    &states::THREADS,
    &states::CPUS,
    &states::THREAD_STATES,
    &states::CPU_STATES,
    &cases::SYSCALLS,
    &cases::IRQS,
    &cases::BLOCK_REQUESTS,
    &cases::SPANS,
    &samples::SAMPLES,
    &gaps::GAPS,
    &flow::BRANCHES,
    &flow::CALLS,
];

#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Integer,
    Address,
    Text,
    Texts,
}

/// Its name, its type and its description.
pub(crate) type Column = (&'static str, Kind, &'static str);

pub(crate) struct Definition {
    pub name: &'static str,
    pub description: &'static str,
    pub family: Family,
    pub columns: &'static [Column],
}

pub struct Table {
    pub name: String,
    /// It and its fields have a `description` among their metadata, where one is known.
    pub schema: SchemaRef,
    rows: Rows,
}

enum Rows {
    Fixed(&'static Definition),
    OfEvent(Arc<Layout>),
}

/// What is wanted of a table, as [`Table::scan`] has checked it.
pub struct Scan {
    pub schema: SchemaRef,
    pub(crate) columns: Vec<usize>,
    /// No row is left out.
    pub(crate) is_whole: bool,
    begin: Option<i64>,
    end: Option<i64>,
    pub(crate) matcher: Matcher,
}

pub(crate) fn described(description: Option<&str>) -> HashMap<String, String> {
    HashMap::from_iter(description.map(|text| ("description".into(), text.into())))
}

pub(crate) fn field_of(&(name, kind, description): &Column) -> Field {
    let ty = match kind {
        Kind::Integer => DataType::Int64,
        Kind::Address => DataType::UInt64,
        Kind::Text => DataType::Utf8,
        Kind::Texts => list_of(DataType::Utf8),
    };
    Field::new(name, ty, true).with_metadata(described(Some(description)))
}

fn table_name(event: &str) -> String {
    match FIXED.iter().any(|it| it.name == event) || event.starts_with(EVENT_PREFIX) {
        true => format!("{EVENT_PREFIX}{event}"),
        false => event.into(),
    }
}

impl Source {
    pub(crate) fn fixed(&self) -> impl Iterator<Item = &'static Definition> {
        (FIXED.into_iter())
            .filter(|it| !matches!(it.family, Family::Branches | Family::Calls) || self.has_flow)
    }

    /// The fixed tables, and then one for each event that is declared, whether or not it occurs.
    pub fn table_names(&self) -> Vec<String> {
        let mut events =
            Vec::from_iter(self.system.classes().iter().map(|it| table_name(&it.name)));
        events.sort_unstable();
        events.dedup();
        self.fixed()
            .map(|it| it.name.into())
            .chain(events)
            .collect()
    }

    /// An event may be named with or without its system, as in `sched:sched_switch`.
    pub fn table(&self, name: &str) -> Result<Table, String> {
        if let Some(fixed) = self.fixed().find(|it| it.name == name) {
            return Ok(Table::fixed(fixed));
        }
        let names = self.table_names();
        let is_spelling = |long: &str, short| long.split_once(':').is_some_and(|it| it.1 == short);
        let others = names.iter().skip(self.fixed().count());
        let others = others.filter(|own| is_spelling(own, name) || is_spelling(name, own));
        let name = match Vec::from_iter(others.map(String::as_str))[..] {
            _ if names.iter().any(|own| own == name) => name,
            [only] => only,
            [] if FIXED.iter().any(|it| it.name == name) => {
                return Err(format!("only an instruction trace has the table {name}"));
            }
            [] => {
                let hint = did_you_mean(name, names.iter().map(String::as_str));
                return Err(format!("this trace has no table {name}{hint}"));
            }
            ref several => return Err(format!("{name} may be any of {}", several.join(", "))),
        };
        let event = name.strip_prefix(EVENT_PREFIX).unwrap_or(name);
        Ok(Table::of_event(&self.system, event))
    }
}

impl Table {
    pub(crate) fn fixed(definition: &'static Definition) -> Self {
        let fields = Vec::from_iter(definition.columns.iter().map(field_of));
        Self {
            name: definition.name.into(),
            schema: Arc::new(Schema::new_with_metadata(
                fields,
                described(Some(definition.description)),
            )),
            rows: Rows::Fixed(definition),
        }
    }

    pub(crate) fn of_event(system: &System, event: &str) -> Self {
        let (schema, layout) = Layout::of(system, event);
        Self {
            name: table_name(event),
            schema: Arc::new(schema),
            rows: Rows::OfEvent(Arc::new(layout)),
        }
    }

    pub(crate) fn family(&self) -> Family {
        match self.rows {
            Rows::Fixed(definition) => definition.family,
            Rows::OfEvent(_) => Family::Events,
        }
    }

    pub(crate) fn layout(&self) -> Option<&Arc<Layout>> {
        match &self.rows {
            Rows::OfEvent(layout) => Some(layout),
            Rows::Fixed(_) => None,
        }
    }

    /// Whether each row is one event, so that a range of time is read without what is before it.
    pub fn is_of_events(&self) -> bool {
        matches!(self.family(), Family::Events | Family::Samples) && self.name != gaps::GAPS.name
    }

    /// The name of its events, if it is one event's table.
    pub fn event(&self) -> Option<&str> {
        Some(&self.layout()?.event)
    }

    /// With no `columns`, all are wanted. A row is in the filter's range if it begins there.
    pub fn scan(
        &self,
        source: &Source,
        columns: Option<&[String]>,
        mut filter: Filter,
    ) -> Result<Scan, String> {
        let fields = self.schema.fields();
        let place = |name: &String| {
            self.schema.index_of(name).map_err(|_| {
                let hint = did_you_mean(name, fields.iter().map(|it| it.name().as_str()));
                format!("{} has no column {name}{hint}", self.name)
            })
        };
        let columns = match columns {
            Some(names) => names.iter().map(place).collect::<Result<Vec<_>, _>>()?,
            None => (0..fields.len()).collect(),
        };
        if !self.is_of_events() && !filter.conditions.is_empty() {
            return Err(format!(
                "conditions are for tables of events, and {} is none",
                self.name
            ));
        }
        if let Rows::OfEvent(layout) = &self.rows {
            filter.events = vec![layout.event.clone()];
        }
        filter.is_raw = filter.conditions.is_empty();
        Ok(Scan {
            schema: Arc::new(self.schema.project(&columns).map_err(|it| it.to_string())?),
            columns,
            is_whole: filter.begin.or(filter.end).is_none()
                && filter.limit.is_none()
                && filter.events.len()
                    + filter.threads.len()
                    + filter.cpus.len()
                    + filter.conditions.len()
                    == 0,
            begin: filter.begin,
            end: filter.end,
            matcher: Matcher::new(&source.system, &filter).map_err(|it| it.message)?,
        })
    }
}

impl Scan {
    /// A row with no time is in no range.
    #[inline]
    pub(crate) fn has(&self, time: Option<i64>) -> bool {
        let is_before_end = |end| time.is_some_and(|time| time < end);
        self.begin.is_none_or(|begin| time >= Some(begin)) && self.end.is_none_or(is_before_end)
    }

    pub(crate) fn window(&self) -> std::ops::Range<i64> {
        self.begin.unwrap_or(i64::MIN)..self.end.unwrap_or(i64::MAX)
    }
}
