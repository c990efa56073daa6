//! What a reader has to say about its input when it opens it.

use std::fmt;
use std::ops::Range;
use std::path::PathBuf;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// Nothing is wrong: a stray file was passed over, say.
    Note,
    /// Nothing is wrong with the input, but the output may mislead.
    Warning,
    /// Against the format's specification, but with a plain meaning, which was used.
    Departure,
    /// Part of the input could not be read.
    Error,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Place {
    Whole,
    Offset(u64),
    Text(Excerpt),
}

/// A place in a text, with enough around it to show it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Excerpt {
    /// From 1.
    pub line: usize,
    /// In characters, from 1.
    pub column: usize,
    /// The line, or the part of a long one that is around `span`.
    pub text: String,
    pub span: Range<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Notice {
    pub severity: Severity,
    /// A stable name for this kind of notice.
    pub code: &'static str,
    pub path: PathBuf,
    pub place: Place,
    pub message: String,
    pub help: Option<String>,
}

impl Notice {
    /// The code by which a reader says that its file holds an instruction trace.
    pub const HARDWARE_TRACE: &'static str = "hardware-trace";

    pub fn new(
        severity: Severity,
        code: &'static str,
        path: impl Into<PathBuf>,
        message: impl Into<String>,
    ) -> Self {
        let (path, message) = (path.into(), message.into());
        Self {
            severity,
            code,
            path,
            place: Place::Whole,
            message,
            help: None,
        }
    }

    pub fn at(self, offset: u64) -> Self {
        Self {
            place: Place::Offset(offset),
            ..self
        }
    }

    pub fn with_help(self, help: impl Into<String>) -> Self {
        Self {
            help: Some(help.into()),
            ..self
        }
    }
}

impl Excerpt {
    /// Characters kept on each side of the start of a span, for texts that are one long line.
    const REACH: usize = 100;

    /// `span` must start on a character boundary of `text`.
    pub fn new(text: &str, span: Range<usize>) -> Self {
        let (before, after) = text.split_at(span.start.min(text.len()));
        let line = memchr::memchr_iter(b'\n', before.as_bytes()).count() + 1;
        let before = before.rsplit('\n').next().unwrap_or_default();
        let after = after.lines().next().unwrap_or_default();
        let from = before
            .char_indices()
            .nth_back(Self::REACH)
            .map_or(0, |(at, _)| at);
        let to = after
            .char_indices()
            .nth(Self::REACH)
            .map_or(after.len(), |(at, _)| at);
        let start = before.len() - from;
        Self {
            line,
            column: before.chars().count() + 1,
            text: [&before[from..], &after[..to]].concat(),
            span: start..start + span.len().min(to),
        }
    }
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.path.display())?;
        match &self.place {
            Place::Whole => {}
            Place::Offset(offset) => write!(f, ": offset {offset}")?,
            Place::Text(excerpt) => write!(f, ":{}:{}", excerpt.line, excerpt.column)?,
        }
        write!(f, ": {}", self.message)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_excerpt_is_the_line_where_the_span_starts() {
        let excerpt = Excerpt::new("a\r\né = bad\r\nrest", 8..15);
        assert_eq!((excerpt.line, excerpt.column), (2, 5));
        assert_eq!(&excerpt.text[excerpt.span], "bad");
    }

    #[test]
    fn a_long_line_is_cut_around_the_span() {
        let text = format!("{}X{}", "é".repeat(5000), "y".repeat(5000));
        let excerpt = Excerpt::new(&text, 10_000..10_001);
        assert_eq!(&excerpt.text[excerpt.span], "X");
        assert!(excerpt.text.len() < 400);
    }
}
