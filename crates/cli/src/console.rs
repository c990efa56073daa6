//! Standard output: straight, or through a pager on a terminal.

use std::io::{self, IsTerminal, Write};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::Ordering;

use serde_json::Value;
use sillage_render::escape::json_for_terminal;

use crate::args::{Format, Output, When};
use crate::cleanup::IGNORES_INTERRUPT;
use crate::data::Rows;

pub struct Console {
    pub color: bool,
    pager: Option<Child>,
}

pub fn wants_color(stream: &impl IsTerminal) -> bool {
    let is_refused = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
    stream.is_terminal() && !is_refused && !is_dumb_terminal()
}

fn is_dumb_terminal() -> bool {
    std::env::var_os("TERM").is_some_and(|term| term == "dumb")
}

impl Console {
    pub fn new(output: &Output, may_page: bool) -> Self {
        let stdout = io::stdout();
        let color =
            output.color == When::Always || output.color == When::Auto && wants_color(&stdout);
        let pages = may_page && !output.no_pager && stdout.is_terminal() && !is_dumb_terminal();
        let pager = pages.then(start_pager).flatten();
        IGNORES_INTERRUPT.store(pager.is_some(), Ordering::Relaxed);
        Self {
            color: color && output.format == Format::Text,
            pager,
        }
    }

    /// In columns; as good as unlimited off a terminal.
    pub fn width(&self) -> usize {
        terminal_size::terminal_size_of(io::stdout())
            .map_or(usize::MAX, |(width, _)| width.0.into())
    }

    pub fn is_paging(&self) -> bool {
        self.pager.is_some()
    }

    /// Indented for `json`, on one line for `jsonl`.
    pub fn json(&mut self, value: &Value, format: Format) -> io::Result<()> {
        let text = if format == Format::Json {
            format!("{value:#}")
        } else {
            value.to_string()
        };
        writeln!(self, "{}", json_for_terminal(text))
    }

    /// `rows` are objects with the keys in `columns`.
    pub fn csv(&mut self, columns: &[&str], rows: &[Value]) -> io::Result<()> {
        let mut table = Rows::new(self, Format::Csv, columns, &Value::Null)?;
        rows.iter().try_for_each(|row| table.push(row))?;
        table.finish()
    }

    /// In a machine-readable format. `whole` makes the object of `json` around the rows.
    pub fn rows(
        &mut self,
        format: Format,
        columns: &[&str],
        rows: Vec<Value>,
        whole: impl FnOnce(Vec<Value>) -> Value,
    ) -> io::Result<()> {
        match format {
            Format::Csv => self.csv(columns, &rows),
            Format::Jsonl => rows.iter().try_for_each(|row| self.json(row, format)),
            Format::Json | Format::Text => self.json(&whole(rows), Format::Json),
        }
    }

    /// `text` in bold, where there is colour.
    pub fn bold(&self, text: &str) -> String {
        self.styled(1, text)
    }

    pub fn dim(&self, text: &str) -> String {
        self.styled(2, text)
    }

    fn styled(&self, code: u8, text: &str) -> String {
        if self.color {
            format!("\x1b[{code}m{text}\x1b[0m")
        } else {
            text.into()
        }
    }
}

fn start_pager() -> Option<Child> {
    let chosen = ["SILLAGE_PAGER", "PAGER"]
        .into_iter()
        .find_map(|name| std::env::var(name).ok());
    let chosen = chosen.unwrap_or_else(|| "less".into());
    let mut words = chosen.split_whitespace();
    let program = words.next()?;
    let mut command = Command::new(program);
    if std::path::Path::new(program).ends_with("less") {
        // Pass colours through, whatever the user's own options are.
        command.arg("-R");
    }
    if std::env::var_os("LESS").is_none() {
        // Quit if it all fits, and leave the text on the screen.
        command.env("LESS", "FX");
    }
    command.args(words).stdin(Stdio::piped()).spawn().ok()
}

impl Write for Console {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self.pager.as_mut().and_then(|pager| pager.stdin.as_mut()) {
            Some(pager) => pager.write(bytes),
            None => io::stdout().write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout().flush()
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        if let Some(pager) = &mut self.pager {
            _ = pager.wait();
            IGNORES_INTERRUPT.store(false, Ordering::Relaxed);
        }
    }
}
