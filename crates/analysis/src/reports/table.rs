//! A report as it is shown: tables of rows, in words and numbers.

use std::cmp::Reverse;

use serde_json::{Map, Value, json};
use sillage_model::words;
use sillage_system::NamePattern;
use sillage_timeline::TrackId;

use super::Request;
use crate::stats::{Case, Detail, Distribution, MOST_ROWS, Summary, Tallies};
use crate::{Cast, ThreadId};

/// Cases of one kind, grouped in one way.
pub struct Table {
    /// The word for the grouping. Tables that share it have the same columns.
    pub by: &'static str,
    pub title: &'static str,
    /// The heading of the rows' names.
    pub heading: &'static str,
    /// Those between the name and the figures that every table has.
    pub columns: &'static [Column],
    /// The largest total first.
    pub rows: Vec<Row>,
    /// All the rows as one, with no cells.
    pub whole: Row,
    /// Whether keys had to share a row, even if that is not among those that were asked for.
    pub(super) is_cut: bool,
}

/// Its key, and its heading unless only programs are given it.
pub type Column = (&'static str, Option<&'static str>);

/// The keys that follow a table's own, in [`Row::json`]. Its lists come last.
pub const FIGURES: [&str; 9] = [
    "count", "untimed", "total_ns", "min_ns", "mean_ns", "p50_ns", "p90_ns", "p99_ns", "max_ns",
];

#[derive(Default)]
pub struct Row {
    /// This is text from the trace, as cells and details may be.
    pub name: String,
    pub cells: Vec<Cell>,
    pub summary: Summary,
    pub untimed: u64,
    pub worst: Vec<Worst>,
}

pub enum Cell {
    None,
    Text(String),
    Id(i64),
    Count(u64),
    Bytes(u64),
    Time(u64),
    /// The most frequent first.
    Counts(Vec<(String, u64)>),
}

#[derive(Clone)]
pub struct Worst {
    /// Its row's.
    pub name: String,
    pub begin: i64,
    pub duration: u64,
    pub cpu: Option<u32>,
    pub thread: Option<ThreadId>,
    /// The interrupt's or the device's, for a case that is drawn there.
    pub track: Option<TrackId>,
    pub detail: Option<String>,
}

/// What a key and its own sums say of a row.
#[derive(Default)]
pub(super) struct Heading {
    pub name: String,
    pub cells: Vec<Cell>,
    pub track: Option<TrackId>,
}

pub(super) struct Layout {
    pub by: &'static str,
    pub title: &'static str,
    pub heading: &'static str,
    pub columns: &'static [Column],
}

pub(super) const THREAD_COLUMNS: &[Column] = &[("tid", None), ("pid", None), ("thread_name", None)];

impl Heading {
    pub fn new(name: impl Into<String>, cells: impl IntoIterator<Item = Cell>) -> Self {
        Self {
            name: name.into(),
            cells: cells.into_iter().collect(),
            track: None,
        }
    }

    /// With the cells of [`THREAD_COLUMNS`], and then `more`.
    pub fn of_thread(cast: &Cast, thread: ThreadId, more: impl IntoIterator<Item = Cell>) -> Self {
        let track = cast.track(thread);
        let own = [
            Cell::Id(track.number),
            track.pid.map_or(Cell::None, Cell::Id),
            Cell::Text(track.name.clone()),
        ];
        Self::new(cast.label(thread), own.into_iter().chain(more))
    }
}

impl Detail {
    fn text(self, cast: &Cast) -> Option<String> {
        match self {
            Self::None => None,
            Self::On(subject) => Some(format!("on {}", subject.text(cast)?)),
            Self::Call(name, subject) => {
                let on = Self::On(subject).text(cast).map(|on| format!(" {on}"));
                Some(format!("in {}{}", cast.text(name), on.unwrap_or_default()))
            }
            Self::WokenBy(track) => Some(format!("woken by {}", cast.label_of(track))),
            Self::PreemptedBy(track) => Some(format!("preempted by {}", cast.label_of(track))),
            Self::Request(transfer) => Some(crate::why::request_text(transfer)),
        }
    }
}

impl Layout {
    /// Only the rows that `names` has a pattern for are kept, unless it is empty.
    pub fn table<K, X>(
        self,
        tallies: Tallies<K, X>,
        (cast, request, names): (&Cast, &Request, &[NamePattern]),
        describe: impl Fn(K, &X) -> Heading,
    ) -> Table {
        let (mut all, mut table) = (Distribution::default(), self.empty());
        for (key, tally) in tallies.rows {
            table.is_cut |= key.is_none();
            let heading = key.map(|key| describe(key, &tally.more));
            table.add(
                heading,
                (tally.durations, tally.untimed, tally.worst),
                &mut all,
                (cast, names),
            );
        }
        table.finish(all, request.worst)
    }

    fn empty(self) -> Table {
        let Self {
            by,
            title,
            heading,
            columns,
        } = self;
        Table {
            by,
            title,
            heading,
            columns,
            rows: Vec::new(),
            whole: Row::default(),
            is_cut: false,
        }
    }
}

impl Table {
    fn add(
        &mut self,
        heading: Option<Heading>,
        (durations, untimed, worst): (Distribution, u64, Vec<Case>),
        all: &mut Distribution,
        (cast, names): (&Cast, &[NamePattern]),
    ) {
        let Heading { name, cells, track } = heading.unwrap_or_else(|| {
            let name = format!(
                "(others, past the limit of {})",
                words::count(MOST_ROWS as u64, "row")
            );
            Heading::new(name, self.columns.iter().map(|_| Cell::None))
        });
        if !names.is_empty() && !names.iter().any(|pattern| is_named(pattern, &name)) {
            return;
        }
        let worst = worst.into_iter().map(|case| Worst {
            name: name.clone(),
            begin: case.begin,
            duration: case.duration,
            cpu: case.cpu,
            thread: case.thread,
            track,
            detail: case.detail.text(cast),
        });
        all.merge(&durations);
        self.whole.untimed += untimed;
        self.rows.push(Row {
            worst: worst.collect(),
            name,
            cells,
            summary: durations.summary(),
            untimed,
        });
    }

    fn finish(mut self, all: Distribution, most: usize) -> Self {
        self.rows
            .sort_by_key(|row| Reverse((row.summary.total, row.untimed)));
        let mut worst = Vec::from_iter(self.rows.iter().flat_map(|row| &row.worst));
        worst.sort_by_key(|case| (Reverse(case.duration), case.begin));
        self.whole.worst = worst.into_iter().take(most).cloned().collect();
        self.whole.summary = all.summary();
        self
    }
}

/// A thread also goes by its name without its id, and an interrupt or a lock by any of its words.
fn is_named(pattern: &NamePattern, name: &str) -> bool {
    let thread = name
        .rsplit_once('/')
        .filter(|(_, id)| sillage_system::parse_id(id).is_some());
    let mut forms = [name]
        .into_iter()
        .chain(thread.map(|it| it.0))
        .chain(name.split(' '));
    forms.any(|form| pattern.matches(form))
}

impl Cell {
    pub fn text(&self) -> String {
        match self {
            Self::None => String::new(),
            Self::Text(text) => text.clone(),
            Self::Id(id) => id.to_string(),
            Self::Count(count) => words::number(*count),
            Self::Bytes(count) => words::bytes(*count),
            Self::Time(time) => words::duration(*time),
            Self::Counts(counts) => {
                let counts = counts
                    .iter()
                    .map(|(name, count)| format!("{} {name}", words::number(*count)));
                Vec::from_iter(counts).join(", ")
            }
        }
    }

    /// For a cell that is a quantity.
    pub fn amount(&self) -> Option<u64> {
        match self {
            Self::Count(amount) | Self::Bytes(amount) | Self::Time(amount) => Some(*amount),
            _ => None,
        }
    }
}

/// How 64-bit values are written.
pub struct Numbers<'a> {
    pub time: &'a dyn Fn(i64) -> Value,
    pub amount: &'a dyn Fn(u64) -> Value,
}

impl Row {
    pub fn json(&self, columns: &[Column], cast: &Cast, numbers: &Numbers<'_>) -> Value {
        let (amount, summary) = (numbers.amount, &self.summary);
        let mut object = Map::from_iter([("name".into(), self.name.as_str().into())]);
        for ((key, _), cell) in columns.iter().zip(&self.cells) {
            let value = match cell {
                Cell::None => Value::Null,
                Cell::Text(text) => text.as_str().into(),
                Cell::Id(id) => (*id).into(),
                Cell::Count(count) => (*count).into(),
                Cell::Bytes(quantity) | Cell::Time(quantity) => amount(*quantity),
                Cell::Counts(counts) => counts.iter().cloned().collect(),
            };
            object.insert((*key).into(), value);
        }
        let times = [
            Some(summary.total),
            summary.min,
            summary.mean,
            summary.p50,
            summary.p90,
            summary.p99,
            summary.max,
        ];
        let figures = [summary.count.into(), self.untimed.into()].into_iter();
        let figures = figures.chain(times.map(|time| time.map_or(Value::Null, amount)));
        object.extend(FIGURES.map(String::from).into_iter().zip(figures));
        let bars = summary.histogram.iter();
        let bars = bars.map(|bar| json!({ "from_ns": amount(bar.from), "to_ns": amount(bar.to), "count": bar.count }));
        object.insert("histogram".into(), bars.collect());
        let worst = self.worst.iter().map(|case| {
            let thread = case.thread.map(|thread| cast.track(thread));
            json!({
                "name": case.name,
                "begin_ns": (numbers.time)(case.begin),
                "duration_ns": amount(case.duration),
                "cpu": case.cpu,
                "tid": thread.map(|thread| thread.number),
                "thread": thread.map(|thread| &thread.name),
                "detail": case.detail,
            })
        });
        object.insert("worst".into(), worst.collect());
        object.into()
    }
}
