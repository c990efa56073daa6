//! CTF 1.8 metadata: the Trace Stream Description Language.
//!
//! The [`lexer`] cuts the text into tokens, the parser arranges them into an [`ast::Document`],
//! and lowering gives that its meaning as a [`TraceClass`](super::TraceClass). Every stage goes on
//! after a mistake, and stays silent about what only follows from one already reported.

pub mod ast;
pub mod lexer;
mod literal;
mod lower;
mod parser;
mod report;
mod signature;
#[cfg(test)]
mod tests;

use super::{ByteOrder, Diagnostic, Parsed, limits};
use ast::{Document, Span};
use report::Report;

/// What the headers of metadata packets say of the trace.
#[derive(Clone, Copy)]
struct PacketFacts {
    byte_order: Option<ByteOrder>,
    uuid: Option<[u8; 16]>,
}

/// Reads a plain-text metadata file.
pub fn parse(text: &str) -> Parsed {
    read(text, None)
}

/// Reads text that came from metadata packets, and checks it against their headers.
pub fn parse_packetized(
    text: &str,
    header_byte_order: Option<ByteOrder>,
    header_uuid: Option<[u8; 16]>,
) -> Parsed {
    let packets = PacketFacts {
        byte_order: header_byte_order,
        uuid: header_uuid,
    };
    read(text, Some(packets))
}

/// The syntax tree alone, with the mistakes of syntax.
pub fn syntax(text: &str) -> (Document<'_>, Vec<Diagnostic>) {
    let mut report = Report::default();
    let document = parse_document(text, &mut report);
    (document, report.finish())
}

fn read(text: &str, packets: Option<PacketFacts>) -> Parsed {
    let mut report = Report::default();
    let document = parse_document(text, &mut report);
    if packets.is_none() {
        signature::check(text, &document, &mut report);
    }
    let trace = lower::lower(text, &document, packets, &mut report);
    Parsed {
        trace,
        diagnostics: report.finish(),
    }
}

fn parse_document<'a>(text: &'a str, report: &mut Report) -> Document<'a> {
    if text.len() as u64 > limits::METADATA_BYTES {
        let message = format!("the metadata exceeds {} MiB", limits::METADATA_BYTES >> 20);
        report.error("too-large", Span::default(), message);
        return Document::default();
    }
    parser::parse(text, report)
}
