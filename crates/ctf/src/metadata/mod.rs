//! The metadata of a trace, in either of its two languages, read into one [`TraceClass`].

pub mod container;
mod diagnostic;
pub mod json;
pub mod limits;
mod schema;
pub mod tsdl;

pub use diagnostic::{Diagnostic, Severity};
pub use schema::*;

/// What could be made of a metadata text.
#[derive(Debug, Default)]
pub struct Parsed {
    /// Everything that is usable. A class with an error is left out; this is `None` only when no
    /// event could be decoded with what remains, and then there is an error among `diagnostics`.
    pub trace: Option<TraceClass>,
    pub diagnostics: Vec<Diagnostic>,
}
