//! Rows of JSON or CSV, written as they come, since there may be millions.

use std::io::{self, BufWriter, Write};

use clap::ValueEnum;
use serde_json::Value;
use sillage_render::escape::{for_spreadsheet, json_for_terminal};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Text,
    Json,
    Jsonl,
    Csv,
}

pub struct Rows<'a> {
    out: BufWriter<&'a mut dyn Write>,
    format: Format,
    columns: &'a [&'a str],
    /// In `json`: whether a list is open, and whether that has a row.
    list: Option<bool>,
}

impl<'a> Rows<'a> {
    /// `columns` are for CSV. In `json`, the lists follow the keys of `head`, which must have some.
    pub fn new(
        console: &'a mut dyn Write,
        format: Format,
        columns: &'a [&'a str],
        head: &Value,
    ) -> io::Result<Self> {
        let mut rows = Self {
            out: BufWriter::new(console),
            format,
            columns,
            list: None,
        };
        match format {
            Format::Csv => {
                rows.record(columns.iter().map(|it| for_spreadsheet(it).into_owned()))?
            }
            Format::Json => {
                let head = json_for_terminal(format!("{head:#}"));
                rows.out
                    .write_all(head.trim_end_matches('}').trim_end().as_bytes())?;
            }
            Format::Jsonl | Format::Text => {}
        }
        Ok(rows)
    }

    /// In `json`, the rows that follow go under this key.
    pub fn list(&mut self, key: &str) -> io::Result<()> {
        if self.format != Format::Json {
            return Ok(());
        }
        self.end_list()?;
        self.list = Some(false);
        write!(self.out, ",\n  \"{key}\": [")
    }

    pub fn push(&mut self, row: &Value) -> io::Result<()> {
        let text = |value: &Value| json_for_terminal(value.to_string());
        if self.format == Format::Csv {
            return self.record(self.columns.iter().map(|&column| match &row[column] {
                Value::Null => String::new(),
                Value::String(text) => for_spreadsheet(text).into_owned(),
                other => text(other),
            }));
        }
        match self
            .list
            .as_mut()
            .map(|has_rows| std::mem::replace(has_rows, true))
        {
            Some(has_rows) => write!(
                self.out,
                "{}\n    {}",
                if has_rows { "," } else { "" },
                text(row)
            ),
            None => writeln!(self.out, "{}", text(row)),
        }
    }

    fn record(&mut self, cells: impl IntoIterator<Item: AsRef<[u8]>>) -> io::Result<()> {
        // Through memory, since the library would hide a closed pipe in an error of its own.
        let mut writer = csv::WriterBuilder::new()
            .buffer_capacity(256)
            .from_writer(Vec::new());
        writer.write_record(cells)?;
        self.out.write_all(
            &writer
                .into_inner()
                .map_err(csv::IntoInnerError::into_error)?,
        )
    }

    fn end_list(&mut self) -> io::Result<()> {
        match self.list.take() {
            Some(has_rows) => write!(self.out, "{}]", if has_rows { "\n  " } else { "" }),
            None => Ok(()),
        }
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.end_list()?;
        if self.format == Format::Json {
            self.out.write_all(b"\n}\n")?;
        }
        self.out.flush()
    }
}
