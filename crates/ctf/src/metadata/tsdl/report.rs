//! Collects diagnostics, without repeats and within their limit.

use std::collections::HashSet;
use std::fmt;

use super::ast::Span;
use crate::metadata::{Diagnostic, Severity, limits};

#[derive(Default)]
pub(super) struct Report {
    diagnostics: Vec<Diagnostic>,
    /// A mistake in a named type is met again at each use.
    seen: HashSet<(&'static str, Span)>,
    /// By severity, so that a flood of notes cannot hide an error.
    counts: [usize; 3],
}

/// A diagnostic just made, to which a help can be added.
pub(super) struct Reported<'r>(Option<&'r mut Diagnostic>);

impl Reported<'_> {
    pub fn help(self, help: impl Into<String>) {
        if let Some(diagnostic) = self.0 {
            diagnostic.help = Some(help.into());
        }
    }
}

impl Report {
    pub fn error(
        &mut self,
        code: &'static str,
        span: Span,
        text: impl Into<String>,
    ) -> Reported<'_> {
        self.add(Severity::Error, code, span, text.into())
    }

    pub fn departure(
        &mut self,
        code: &'static str,
        span: Span,
        text: impl Into<String>,
    ) -> Reported<'_> {
        self.add(Severity::Departure, code, span, text.into())
    }

    pub fn note(
        &mut self,
        code: &'static str,
        span: Span,
        text: impl Into<String>,
    ) -> Reported<'_> {
        self.add(Severity::Note, code, span, text.into())
    }

    pub fn add(
        &mut self,
        severity: Severity,
        code: &'static str,
        span: Span,
        message: String,
    ) -> Reported<'_> {
        let count = &mut self.counts[severity as usize];
        if *count == limits::DIAGNOSTICS || !self.seen.insert((code, span)) {
            return Reported(None);
        }
        *count += 1;
        self.diagnostics.push(Diagnostic {
            severity,
            code,
            span: span.range(),
            message,
            help: None,
        });
        Reported(self.diagnostics.last_mut())
    }

    pub fn has_errors(&self) -> bool {
        self.counts[Severity::Error as usize] > 0
    }

    /// The gravest diagnostics, in the order of the text.
    pub fn finish(self) -> Vec<Diagnostic> {
        let mut all = self.diagnostics;
        all.sort_by_key(|diagnostic| std::cmp::Reverse(diagnostic.severity));
        all.truncate(limits::DIAGNOSTICS);
        all.sort_by_key(|diagnostic| diagnostic.span.start);
        all
    }
}

/// Shows a piece of the metadata in a message: in backquotes, short and on one line.
pub(super) struct Quoted<'a>(pub &'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut characters = self.0.chars();
        out.write_str("`")?;
        for character in characters.by_ref().take(60) {
            if character.is_control() {
                write!(out, "{}", character.escape_default())?;
            } else {
                write!(out, "{character}")?;
            }
        }
        out.write_str(if characters.next().is_some() {
            "…`"
        } else {
            "`"
        })
    }
}
