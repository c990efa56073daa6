//! Gathers rows into batches, of the columns that a scan asks for.

use std::sync::atomic::{AtomicBool, Ordering};

use arrow_array::{RecordBatch, RecordBatchOptions};
use arrow_schema::{DataType, Schema, SchemaRef};
use sillage_model::Batch;

use crate::Outlet;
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
    /// Such as missing code, the hardware's losses, and doubts about the states.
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

/// Its last rows are handed on when it is dropped.
pub struct Writer<'a> {
    schema: SchemaRef,
    builders: Vec<Builder>,
    /// For each builder, its column in the table.
    columns: Vec<usize>,
    rows: usize,
    /// About how much its rows take.
    pub bytes: usize,
    stop: &'a AtomicBool,
    emit: Outlet<'a>,
}

impl<'a> Writer<'a> {
    pub fn new(
        schema: SchemaRef,
        columns: Vec<usize>,
        stop: &'a AtomicBool,
        emit: Outlet<'a>,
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

    /// For all the columns, with each text stored about once a batch.
    pub fn with_dictionaries(schema: &Schema, stop: &'a AtomicBool, emit: Outlet<'a>) -> Self {
        let fields = schema.fields().iter().map(|field| match field.data_type() {
            DataType::Utf8 => field
                .as_ref()
                .clone()
                .with_data_type(crate::words::data_type()),
            _ => field.as_ref().clone(),
        });
        let columns = (0..schema.fields().len()).collect();
        Self::new(
            Schema::new(Vec::from_iter(fields)).into(),
            columns,
            stop,
            emit,
        )
    }

    /// `cells` are those of all the table's columns.
    #[inline]
    pub fn push(&mut self, cells: &[Cell<'_>]) {
        self.push_with(|column| cells[column]);
    }

    /// `cell` is asked only for the columns that are wanted.
    #[inline]
    pub fn push_with<'e>(&mut self, mut cell: impl FnMut(usize) -> Cell<'e>) {
        for (builder, &column) in self.builders.iter_mut().zip(&self.columns) {
            self.bytes += 8 + builder.push(cell(column));
        }
        self.rows += 1;
        if self.rows == MOST_ROWS || self.bytes > MOST_BYTES {
            self.flush();
        }
    }

    /// Adds `count` rows, a column at a time. `fill` returns about how many bytes it added.
    pub fn extend(&mut self, count: usize, mut fill: impl FnMut(usize, &mut Builder) -> usize) {
        if self.rows + count > MOST_ROWS || self.bytes > MOST_BYTES {
            self.flush();
        }
        for (builder, &column) in self.builders.iter_mut().zip(&self.columns) {
            self.bytes += 8 * count + fill(column, builder);
        }
        self.rows += count;
    }

    pub fn flush(&mut self) {
        if self.rows == 0 {
            return;
        }
        let columns = self.builders.iter_mut().map(Builder::finish).collect();
        let options = RecordBatchOptions::new().with_row_count(Some(self.rows));
        // What comes once a pass is cut short would tell of ends that never were.
        if !self.stop.load(Ordering::Relaxed) {
            let batch = RecordBatch::try_new_with_options(self.schema.clone(), columns, &options);
            (self.emit)(batch.expect("the builders were made for this schema"));
        }
        (self.rows, self.bytes) = (0, 0);
    }
}

impl Drop for Writer<'_> {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.flush();
        }
    }
}
