//! Gathers rows into batches, of the columns that a scan asks for.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};

use arrow_array::{RecordBatch, RecordBatchOptions};
use arrow_schema::SchemaRef;
use sillage_model::{Batch, View};

use crate::builder::{Builder, Cell};

/// A batch ends at either of these. Larger ones would upset the memory limit of DataFusion.
const MOST_ROWS: usize = 8192;
const MOST_BYTES: usize = 4 << 20;

/// The places that a pass could not read.
#[derive(Default)]
pub struct Damage {
    places: u64,
    /// Its file, offset and cause.
    first: Option<String>,
    /// Of an instruction trace: missing code, and the hardware's losses.
    pub(crate) warnings: Vec<String>,
}

impl Damage {
    pub fn add(&mut self, place: impl ToString) {
        self.places += 1;
        self.first.get_or_insert_with(|| place.to_string());
    }

    pub fn is_any(&self) -> bool {
        self.places > 0
    }

    /// All that a user should hear of.
    pub fn into_warnings(mut self) -> Vec<String> {
        let more = match self.places {
            ..=1 => String::new(),
            places => format!(", the first of {places} damaged places"),
        };
        self.warnings.extend(
            self.first
                .map(|first| format!("{first}{more}; the rows are those that could be read")),
        );
        self.warnings
    }

    pub fn see(&mut self, batch: &Batch) {
        let gaps = batch.gaps.iter().filter(|(_, gap)| gap.is_damage());
        gaps.for_each(|(_, gap)| self.add(gap));
    }
}

pub struct Writer<'a> {
    schema: SchemaRef,
    builders: Vec<Builder>,
    /// For each builder, its column in the table.
    columns: &'a [usize],
    rows: usize,
    /// About how much its rows take.
    pub bytes: usize,
    pub stop: &'a AtomicBool,
    emit: &'a mut (dyn FnMut(RecordBatch) + Send),
}

/// What [`Writer::push_with`] is given for a column.
pub enum Entry<'a> {
    Cell(Cell<'a>),
    View(View<'a>),
}

impl<'a> Writer<'a> {
    pub fn new(
        schema: SchemaRef,
        columns: &'a [usize],
        stop: &'a AtomicBool,
        emit: &'a mut (dyn FnMut(RecordBatch) + Send),
    ) -> Self {
        Self {
            builders: schema
                .fields()
                .iter()
                .map(|it| Builder::new(it.data_type()))
                .collect(),
            schema,
            columns,
            rows: 0,
            bytes: 0,
            stop,
            emit,
        }
    }

    pub fn flow(&self) -> ControlFlow<()> {
        match self.stop.load(Ordering::Relaxed) {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(()),
        }
    }

    /// `cells` are those of all the table's columns.
    #[inline]
    pub fn push(&mut self, cells: &[Cell<'_>]) {
        self.push_with(|column| Entry::Cell(cells[column]));
    }

    /// `entry` is asked only for the columns that are wanted.
    #[inline]
    pub fn push_with<'e>(&mut self, mut entry: impl FnMut(usize) -> Entry<'e>) {
        for (builder, &column) in self.builders.iter_mut().zip(self.columns) {
            self.bytes += 8 + match entry(column) {
                Entry::Cell(cell) => builder.push(cell),
                Entry::View(view) => builder.push_view(view),
            };
        }
        self.rows += 1;
        if self.rows == MOST_ROWS || self.bytes > MOST_BYTES {
            self.flush();
        }
    }

    pub fn flush(&mut self) {
        let columns = self.builders.iter_mut().map(Builder::finish).collect();
        let options = RecordBatchOptions::new().with_row_count(Some(self.rows));
        // What comes once a pass is cut short would tell of ends that never were.
        if self.rows > 0 && self.flow().is_continue() {
            let batch = RecordBatch::try_new_with_options(self.schema.clone(), columns, &options);
            (self.emit)(batch.expect("the builders were made for this schema"));
        }
        (self.rows, self.bytes) = (0, 0);
    }
}
