//! One mistake, before its place is turned into a line.

use sillage_ctf::metadata::tsdl::ast::Span;
use sillage_model::Severity;

#[derive(Clone, Debug)]
pub struct Finding {
    pub severity: Severity,
    pub code: &'static str,
    pub span: Span,
    pub message: String,
    pub help: Option<String>,
    /// The change that the help asks for, where the data can tell whether it is right.
    pub mend: Option<Edit>,
}

/// Text in place of a span of the metadata.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    pub span: Span,
    pub text: String,
}

impl Finding {
    pub fn error(code: &'static str, span: Span, message: impl Into<String>) -> Self {
        Self {
            severity: Severity::Error,
            code,
            span,
            message: message.into(),
            help: None,
            mend: None,
        }
    }

    pub fn warning(code: &'static str, span: Span, message: impl Into<String>) -> Self {
        Self {
            severity: Severity::Warning,
            ..Self::error(code, span, message)
        }
    }

    pub fn note(code: &'static str, span: Span, message: impl Into<String>) -> Self {
        Self {
            severity: Severity::Note,
            ..Self::error(code, span, message)
        }
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// `text` is what should stand in the finding's own span.
    pub fn mend(mut self, text: impl ToString) -> Self {
        self.mend = Some(Edit::new(self.span, text));
        self
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

impl Edit {
    pub fn new(span: Span, text: impl ToString) -> Self {
        let text = text.to_string();
        Self { span, text }
    }
}

/// Of edits that overlap, the first in the text is made.
pub fn edited<'e>(text: &str, edits: impl IntoIterator<Item = &'e Edit>) -> String {
    let mut edits: Vec<_> = edits.into_iter().collect();
    edits.sort_by_key(|edit| edit.span.start);
    let (mut result, mut done) = (String::with_capacity(text.len()), 0);
    for edit in edits {
        let range = edit.span.range();
        if range.start >= done {
            result.push_str(&text[done..range.start]);
            result.push_str(&edit.text);
            done = range.end;
        }
    }
    result + &text[done..]
}

pub fn span_of(range: std::ops::Range<usize>) -> Span {
    Span {
        start: range.start as u32,
        end: range.end as u32,
    }
}

/// A piece of the metadata in a message: in backquotes, and short.
pub fn quoted(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("`{}…`", &text[..end]),
        None => format!("`{text}`"),
    }
}
