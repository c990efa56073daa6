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

/// How JSON holds 64-bit integers.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum BigIntegers {
    Number,
    String,
}

pub struct Rows<'a> {
    out: Out<'a>,
    format: Format,
    /// In `json`: whether the object has a key so far.
    has_keys: bool,
    /// In `json`: whether a list is open, and whether that has a row.
    list: Option<bool>,
}

enum Out<'a> {
    /// With its columns.
    Csv(Box<csv::Writer<&'a mut dyn Write>>, &'a [&'a str]),
    Json(BufWriter<&'a mut dyn Write>),
}

impl<'a> Rows<'a> {
    /// `columns` are for CSV. In `json`, the lists follow the keys of `head`, if it has any.
    pub fn new(
        console: &'a mut dyn Write,
        format: Format,
        columns: &'a [&'a str],
        head: &Value,
    ) -> io::Result<Self> {
        let has_keys = head.as_object().is_some_and(|keys| !keys.is_empty());
        let out = if format == Format::Csv {
            let mut writer = csv::Writer::from_writer(console);
            let names = columns.iter().map(|it| for_spreadsheet(it).into_owned());
            writer.write_record(names).map_err(io_error)?;
            Out::Csv(Box::new(writer), columns)
        } else {
            let mut out = BufWriter::new(console);
            if format == Format::Json && has_keys {
                let head = json_for_terminal(format!("{head:#}"));
                out.write_all(head.trim_end_matches('}').trim_end().as_bytes())?;
            } else if format == Format::Json {
                out.write_all(b"{")?;
            }
            Out::Json(out)
        };
        Ok(Self {
            out,
            format,
            has_keys,
            list: None,
        })
    }

    /// In `json`, the rows that follow go under this key.
    pub fn list(&mut self, key: &str) -> io::Result<()> {
        self.end_list()?;
        let (Format::Json, Out::Json(out)) = (self.format, &mut self.out) else {
            return Ok(());
        };
        let comma = if self.has_keys { "," } else { "" };
        (self.has_keys, self.list) = (true, Some(false));
        write!(out, "{comma}\n  \"{key}\": [")
    }

    pub fn push(&mut self, row: &Value) -> io::Result<()> {
        let text = |value: &Value| json_for_terminal(value.to_string());
        match (&mut self.out, &mut self.list) {
            (Out::Csv(writer, columns), _) => {
                let cells = columns.iter().map(|&column| match &row[column] {
                    Value::Null => String::new(),
                    Value::String(text) => for_spreadsheet(text).into_owned(),
                    other => text(other),
                });
                writer.write_record(cells).map_err(io_error)
            }
            (Out::Json(out), Some(has_rows)) => {
                let comma = if *has_rows { "," } else { "" };
                *has_rows = true;
                write!(out, "{comma}\n    {}", text(row))
            }
            (Out::Json(out), None) => writeln!(out, "{}", text(row)),
        }
    }

    fn end_list(&mut self) -> io::Result<()> {
        match (&mut self.out, self.list.take()) {
            (Out::Json(out), Some(has_rows)) => {
                write!(out, "{}]", if has_rows { "\n  " } else { "" })
            }
            _ => Ok(()),
        }
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.end_list()?;
        match &mut self.out {
            Out::Csv(writer, _) => writer.flush(),
            Out::Json(out) => {
                if self.format == Format::Json {
                    out.write_all(b"\n}\n")?;
                }
                out.flush()
            }
        }
    }
}

/// The library's own conversion hides that a pipe was closed.
fn io_error(error: csv::Error) -> io::Error {
    match error.kind() {
        csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
        _ => error.into(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn written(format: Format, head: &Value) -> String {
        let mut bytes = Vec::<u8>::new();
        let mut rows = Rows::new(&mut bytes, format, &["a", "b"], head).unwrap();
        rows.list("rows").unwrap();
        rows.push(&json!({ "a": 1, "b": "x,y" })).unwrap();
        rows.push(&json!({ "a": 2 })).unwrap();
        rows.finish().unwrap();
        String::from_utf8(bytes).unwrap()
    }

    #[test]
    fn json_is_whole_with_a_head_or_without() {
        let parsed = |head: Value| written(Format::Json, &head).parse::<Value>().unwrap();
        let rows = json!([{ "a": 1, "b": "x,y" }, { "a": 2 }]);
        assert_eq!(parsed(Value::Null), json!({ "rows": rows }));
        assert_eq!(parsed(json!({})), json!({ "rows": rows }));
        assert_eq!(parsed(json!({ "n": 2 })), json!({ "n": 2, "rows": rows }));
    }

    #[test]
    fn csv_has_no_head() {
        let text = written(Format::Csv, &json!({ "n": 2 }));
        assert_eq!(text, "a,b\n1,\"x,y\"\n2,\n");
    }
}
