//! A query's rows as text, JSON or CSV, written as they come.

use std::io::Write;

use datafusion::arrow::array::{Array, AsArray, RecordBatch};
use datafusion::arrow::datatypes::{DataType, SchemaRef};
use datafusion::arrow::util::display::{ArrayFormatter, FormatOptions};
use datafusion::error::Result;
use futures::{Stream, StreamExt};
use serde_json::{Map, Value, json};
use sillage_program::columns::align;
use sillage_program::data::{Format, Rows};
use sillage_render::escape::for_terminal;
use sillage_tables::UniqueNames;

/// In text, the header comes again after this many rows, whose columns are aligned together.
const ROWS_ALIGNED: usize = 10_000;

#[derive(Clone, Copy)]
pub struct Style {
    pub format: Format,
    pub quotes_big_ints: bool,
}

pub struct Output {
    schema: SchemaRef,
    names: Vec<String>,
    style: Style,
}

fn values(column: &dyn Array, quotes_big_ints: bool) -> Result<Vec<Value>> {
    let places = 0..column.len();
    let mut all = match column.data_type() {
        DataType::List(_) => {
            let lists = places.map(|place| {
                values(&column.as_list::<i32>().value(place), quotes_big_ints).map(Value::from)
            });
            lists.collect::<Result<_>>()?
        }
        DataType::Struct(fields) => {
            let mut objects = vec![Map::new(); column.len()];
            for (field, member) in fields.iter().zip(column.as_struct().columns()) {
                let pairs = objects.iter_mut().zip(values(member, quotes_big_ints)?);
                pairs.for_each(|(object, value)| _ = object.insert(field.name().clone(), value));
            }
            objects.into_iter().map(Value::from).collect()
        }
        DataType::Binary => column
            .as_binary::<i32>()
            .iter()
            .map(|bytes| json!(bytes))
            .collect(),
        ty => {
            let formatter = ArrayFormatter::try_new(column, &FormatOptions::new())?;
            let is_big = matches!(
                ty,
                DataType::Int64 | DataType::UInt64 | DataType::Decimal128(..)
            );
            let is_bare =
                *ty == DataType::Boolean || ty.is_numeric() && !(is_big && quotes_big_ints);
            let value = |text: String| match text.as_str() {
                _ if !is_bare => text.into(),
                "inf" => "Infinity".into(),
                "-inf" => "-Infinity".into(),
                // A decimal that no JSON number holds exactly stays text.
                _ => text
                    .parse::<Value>()
                    .ok()
                    .filter(|it| {
                        !it.is_f64()
                            || ty.is_floating()
                            || text.bytes().filter(u8::is_ascii_digit).count()
                                <= f64::DIGITS as usize
                    })
                    .unwrap_or(text.into()),
            };
            Vec::from_iter(places.map(|place| value(formatter.value(place).to_string())))
        }
    };
    if let Some(nulls) = column.logical_nulls() {
        all.iter_mut()
            .zip(&nulls)
            .filter(|it| !it.1)
            .for_each(|it| *it.0 = Value::Null);
    }
    Ok(all)
}

impl Output {
    pub fn new(schema: SchemaRef, style: Style) -> Self {
        let mut names = UniqueNames::default();
        Self {
            names: schema
                .fields()
                .iter()
                .map(|it| names.add(it.name()))
                .collect(),
            schema,
            style,
        }
    }

    fn rows_of(&self, batch: &RecordBatch) -> Result<Vec<Vec<Value>>> {
        let mut rows = vec![Vec::new(); batch.num_rows()];
        for column in batch.columns() {
            let quotes = self.style.quotes_big_ints
                && matches!(self.style.format, Format::Json | Format::Jsonl);
            rows.iter_mut()
                .zip(values(column, quotes)?)
                .for_each(|(row, value)| row.push(value));
        }
        Ok(rows)
    }

    fn write_text(&self, rows: &[Vec<String>], out: &mut dyn Write) -> Result<()> {
        let names = Vec::from_iter(self.names.iter().map(|it| for_terminal(it)));
        let is_text = |column: usize| !self.schema.field(column).data_type().is_numeric();
        let (header, lines) = align(&Vec::from_iter(names.iter().map(|it| &**it)), is_text, rows);
        Ok(write!(out, "{header}\n{lines}")?)
    }

    pub async fn write(
        &self,
        out: &mut dyn Write,
        batches: impl Stream<Item = Result<RecordBatch>> + Unpin,
    ) -> Result<()> {
        let mut batches = batches.fuse();
        // Nothing is written for a query that fails at once, or for a statement with no result.
        let first = batches.next().await.transpose()?;
        let mut batches = futures::stream::iter(first.map(Ok)).chain(batches);
        if self.names.is_empty() {
            return Ok(());
        }
        if self.style.format != Format::Text {
            let columns = Vec::from_iter(self.names.iter().map(String::as_str));
            let mut rows = Rows::new(
                out,
                self.style.format,
                &columns,
                &json!({ "columns": columns }),
            )?;
            rows.list("rows")?;
            while let Some(batch) = batches.next().await {
                for row in self.rows_of(&batch?)? {
                    rows.push(&Map::from_iter(self.names.iter().cloned().zip(row)).into())?;
                }
            }
            return Ok(rows.finish()?);
        }
        let cell = |value: Value| match value {
            Value::Null => "NULL".into(),
            Value::String(text) => for_terminal(&text).into(),
            other => for_terminal(&other.to_string()).into(),
        };
        let mut waiting = Vec::new();
        while let Some(batch) = batches.next().await {
            for row in self.rows_of(&batch?)? {
                if waiting.len() == ROWS_ALIGNED {
                    self.write_text(&std::mem::take(&mut waiting), out)?;
                }
                waiting.push(row.into_iter().map(cell).collect());
            }
        }
        self.write_text(&waiting, out)
    }
}
