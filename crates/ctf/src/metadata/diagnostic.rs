//! What is wrong with a metadata text, and where.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// Legal, but without effect: an unknown attribute, say.
    Note,
    /// Against the specification, but with a plain meaning, which was used.
    Departure,
    /// No meaning could be found; what the mistake describes is left out.
    Error,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub severity: Severity,
    /// A stable name for this kind of mistake, such as `unknown-type`.
    pub code: &'static str,
    /// Byte range in the metadata text, on character boundaries.
    pub span: Range<usize>,
    pub message: String,
    /// How to mend it.
    pub help: Option<String>,
}
