//! CTF 2 metadata (CTF2-SPEC-2.0): a sequence of JSON fragments.
//!
//! `sequence` cuts the text into fragments and `trace` reads them. A field class is read once into
//! a `template`, which aliases share. `scope` expands it at each place of use, because only there
//! do its roles and field locations have a meaning.

mod clock;
mod field_class;
mod fragment;
mod location;
mod nesting;
mod ranges;
mod report;
mod roles;
mod scalar;
mod scope;
mod sequence;
mod template;
#[cfg(test)]
mod tests;
mod trace;
mod value;

use super::Parsed;
use report::Report;
pub use roles::OF_INTEGERS as INTEGER_ROLES;

/// Reads everything that is usable in `text`, and reports all its mistakes.
pub fn parse(text: &str) -> Parsed {
    let report = Report::new(text);
    let fragments = sequence::split(text, &report);
    let trace = trace::read(text, &fragments, &report);
    Parsed {
        trace,
        diagnostics: report.finish(&fragments),
    }
}
