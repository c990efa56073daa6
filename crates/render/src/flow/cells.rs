//! The cells of a row, which is one line of JSON or of CSV.

use sillage_model::ByteBuffer;

use crate::escape::{for_spreadsheet, put_json};
use crate::number::{put_signed, put_unsigned};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Text,
    Json { quotes_big_integers: bool },
    Csv,
}

/// A row starts with [`first`](Self::first), so that any run of its other cells can be kept and used again.
pub struct Cells<'a> {
    pub form: Form,
    pub out: &'a mut ByteBuffer,
}

impl Cells<'_> {
    #[inline(always)]
    fn is_json(&self) -> bool {
        matches!(self.form, Form::Json { .. })
    }

    #[inline(always)]
    fn key(&mut self, key: &str) {
        self.out.push(b',');
        if self.is_json() {
            self.out.push(b'"');
            self.out.put(key.as_bytes());
            self.out.put(b"\":");
        }
    }

    /// `put` writes one cell.
    #[inline(always)]
    pub fn first(&mut self, put: impl FnOnce(&mut Self)) {
        let start = self.out.len();
        put(self);
        if self.is_json() {
            self.out.as_mut_slice()[start] = b'{';
        } else {
            let end = self.out.len();
            self.out.as_mut_slice().copy_within(start + 1.., start);
            self.out.truncate(end - 1);
        }
    }

    #[inline(always)]
    pub fn end(&mut self) {
        self.out.put(if self.is_json() { b"}\n" } else { b"\n" });
    }

    #[inline(always)]
    fn value<T>(&mut self, key: &str, value: Option<T>, put: impl FnOnce(T, &mut ByteBuffer)) {
        self.key(key);
        match value {
            Some(value) => put(value, self.out),
            None if self.is_json() => self.out.put(b"null"),
            None => {}
        }
    }

    /// JSON leaves out a key that does not apply.
    #[inline(always)]
    pub fn absent(&mut self, cells: usize) {
        if !self.is_json() {
            self.out.put(&b",,,,,,,,"[..cells]);
        }
    }

    /// One that no reader rounds.
    #[inline(always)]
    pub fn small(&mut self, key: &str, value: Option<i64>) {
        self.value(key, value, put_signed);
    }

    #[inline(always)]
    pub fn big(&mut self, key: &str, value: Option<u64>) {
        let is_quoted = self.form
            == Form::Json {
                quotes_big_integers: true,
            };
        self.value(key, value, |value, out| {
            out.put_first(b"\"", is_quoted.into());
            put_unsigned(value, out);
            out.put_first(b"\"", is_quoted.into());
        });
    }

    /// CSV has it in hexadecimal, which a spreadsheet does not round.
    #[inline(always)]
    pub fn address(&mut self, key: &str, value: Option<u64>) {
        match self.form {
            Form::Csv => self.value(key, value, super::put_address),
            _ => self.big(key, value),
        }
    }

    #[inline(always)]
    pub fn boolean(&mut self, key: &str, value: bool) {
        self.key(key);
        self.out.put(if value { b"true" } else { b"false" });
    }

    /// For a word of the program's own.
    #[inline(always)]
    pub fn word(&mut self, key: &str, word: Option<&str>) {
        let quotes = usize::from(self.is_json());
        self.value(key, word, |word, out| {
            out.put_first(b"\"", quotes);
            out.put(word.as_bytes());
            out.put_first(b"\"", quotes);
        });
    }

    /// A list in JSON; in CSV, one cell with blanks between them.
    #[inline(always)]
    pub fn words(&mut self, key: &str, words: impl Iterator<Item = &'static str>) {
        let json = usize::from(self.is_json());
        self.key(key);
        self.out.put_first(b"[", json);
        for (index, word) in words.enumerate() {
            self.out
                .put_first(&[[b' ', b','][json]], usize::from(index > 0));
            self.out.put_first(b"\"", json);
            self.out.put(word.as_bytes());
            self.out.put_first(b"\"", json);
        }
        self.out.put_first(b"]", json);
    }

    pub fn text(&mut self, key: &str, text: Option<&str>) {
        match self.is_json() {
            true => self.value(key, text, |text, out| put_json(text.as_bytes(), out)),
            false => self.value(key, text, |text, out| put_csv(&for_spreadsheet(text), out)),
        }
    }

    /// In CSV, the JSON is one cell.
    pub fn nested(&mut self, key: &str, value: &serde_json::Value) {
        let text = crate::escape::json_for_terminal(value.to_string());
        self.key(key);
        match self.is_json() {
            true => self.out.put(text.as_bytes()),
            false => put_csv(&text, self.out),
        }
    }

    /// For [`nested`](Self::nested).
    pub fn big_value(&self, value: Option<u64>) -> serde_json::Value {
        match (self.form, value) {
            (
                Form::Json {
                    quotes_big_integers: true,
                },
                Some(value),
            ) => value.to_string().into(),
            _ => value.into(),
        }
    }

    pub fn thread(&mut self, cpu: Option<u32>, task: Option<sillage_flow::Task>) {
        self.small("cpu", cpu.map(i64::from));
        self.small("pid", task.and_then(|task| task.process()).map(i64::from));
        self.small("tid", task.map(|task| task.tid.into()));
    }

    /// The first two of a row.
    pub fn buffer(&mut self, flow: &sillage_flow::Flow, index: usize) {
        let buffer = &flow.buffers[index];
        self.first(|cells| match buffer.sink() {
            Some(name) => cells.text("buffer", Some(name)),
            None => cells.small("buffer", Some(index as i64)),
        });
        self.small("source", buffer.source_number().map(i64::from));
    }
}

/// `text` is on one line.
fn put_csv(text: &str, out: &mut ByteBuffer) {
    match text.contains([',', '"']) {
        true => out.put(format!("\"{}\"", text.replace('"', "\"\"")).as_bytes()),
        false => out.put(text.as_bytes()),
    }
}

/// What `put` writes, to be kept.
pub fn kept(form: Form, put: impl FnOnce(&mut Cells<'_>)) -> crate::literal::Literal {
    crate::literal::Literal::written(&mut ByteBuffer::default(), |out| {
        put(&mut Cells { form, out })
    })
}
