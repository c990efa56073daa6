//! Gives a syntax tree its meaning.
//!
//! Declarations become shared [`types`]. Each root of a stream or event is then expanded into
//! field classes ([`build`]), which is when lengths and tags get their keys ([`lookup`]) and
//! fields their [`roles`]. A function that returns no value has reported why, or met the
//! consequence of something reported before.

mod attributes;
mod bit_fields;
mod build;
mod clocks;
mod declarations;
mod lookup;
mod names;
mod references;
mod roles;
mod roots;
mod scalars;
mod streams;
mod trace;
mod types;

use std::collections::{BTreeMap, HashSet};

use super::PacketFacts;
use super::ast::{Block, BlockKind, Document, Span, StatementKind};
use super::report::Report;
use crate::metadata::{ByteOrder, TraceClass, Version, limits};
use clocks::Clocks;
use names::Scope;
use roots::Broken;
use streams::Streams;
use trace::Env;
use types::Reference;

struct Lowering<'a, 'r> {
    text: &'a str,
    report: &'r mut Report,
    /// The top-level statements that hold a syntax error.
    damaged: &'a [Span],
    /// Names that may have been declared in text that could not be parsed.
    doubtful: HashSet<&'a str>,
    /// Types that have been reported as not declared.
    undeclared: HashSet<String>,
    native_order: ByteOrder,
    uuid: Option<[u8; 16]>,
    env: Env<'a>,
    clocks: Clocks<'a>,
    /// From the outermost to the innermost.
    scopes: Vec<Scope<'a>>,
    /// Relative paths, by offset, that have found no field where declared and have not been used.
    unbound: BTreeMap<u32, Reference<'a>>,
    key_count: u32,
    budget: Budget,
}

/// What is left of [`limits::field_classes`].
struct Budget {
    most: usize,
    left: usize,
}

impl Budget {
    fn new(most: usize) -> Self {
        Self { most, left: most }
    }

    fn spend(&mut self, amount: usize, span: Span, report: &mut Report) -> bool {
        let Some(left) = self.left.checked_sub(amount) else {
            let message = format!(
                "with its aliases expanded, the metadata has more than {} fields and labels, the limit for its size",
                self.most
            );
            report.error("too-many-fields", span, message);
            return false;
        };
        self.left = left;
        true
    }
}

pub(super) fn lower<'a>(
    text: &'a str,
    document: &'a Document<'a>,
    packets: Option<PacketFacts>,
    report: &mut Report,
) -> Option<TraceClass> {
    let lowering = Lowering {
        text,
        report,
        damaged: &document.damaged,
        doubtful: names::doubtful_names(text, document),
        undeclared: HashSet::new(),
        // Until the trace says, and so that types can be checked even if it never does.
        native_order: ByteOrder::Little,
        uuid: None,
        env: Env::default(),
        clocks: Clocks::default(),
        scopes: vec![Scope::default()],
        unbound: BTreeMap::new(),
        key_count: 0,
        budget: Budget::new(limits::field_classes(text.len())),
    };
    lowering.document(document, packets)
}

fn blocks<'a>(document: &'a Document<'a>, kind: BlockKind) -> impl Iterator<Item = &'a Block<'a>> {
    document
        .statements
        .iter()
        .filter_map(move |statement| match &statement.kind {
            StatementKind::Block(block) if block.kind == kind => Some(block),
            _ => None,
        })
}

impl<'a> Lowering<'a, '_> {
    /// Blocks are taken kind by kind, so their order in the text does not matter.
    fn document(
        mut self,
        document: &'a Document<'a>,
        packets: Option<PacketFacts>,
    ) -> Option<TraceClass> {
        let trace = self
            .only_trace_block(document)
            .map(|block| self.trace(block, packets));
        blocks(document, BlockKind::Env).for_each(|block| self.env(block));
        blocks(document, BlockKind::Clock).for_each(|block| self.clock(block));
        document
            .statements
            .iter()
            .for_each(|statement| self.declare(statement));

        let packet_header = trace
            .ok_or(Broken)
            .and_then(|trace| self.packet_header(&trace));
        let mut streams = Streams::new(packet_header, self.may_have_lost_a_stream(document));
        blocks(document, BlockKind::Stream).for_each(|block| self.stream(block, &mut streams));
        blocks(document, BlockKind::Event).for_each(|block| self.event(block, &mut streams));
        let classes = self.finish_streams(&mut streams)?;
        self.report_unbound();
        if self.report.has_errors() && classes.iter().all(|stream| stream.events.is_empty()) {
            return None;
        }
        Some(TraceClass {
            version: Version::Ctf1,
            uuid: self.uuid,
            identity: self.identity(),
            env: self.env.entries,
            packet_header: streams.packet_header.map(|built| built.structure),
            clocks: self.clocks.classes,
            streams: classes,
            key_count: self.key_count,
        })
    }

    fn is_damaged(&self, span: Span) -> bool {
        let index = self
            .damaged
            .partition_point(|statement| statement.end <= span.start);
        self.damaged
            .get(index)
            .is_some_and(|statement| statement.start <= span.start)
    }

    fn only_trace_block(&mut self, document: &'a Document<'a>) -> Option<&'a Block<'a>> {
        let mut traces = blocks(document, BlockKind::Trace);
        let first = traces.next();
        for other in traces {
            let message = "there is already a `trace` block, which is the one used";
            self.report.error("duplicate-trace", other.keyword, message);
        }
        if first.is_none() && !self.report.has_errors() {
            self.report
                .error(
                    "missing-trace",
                    Span::default(),
                    "the metadata has no `trace` block",
                )
                .help("add `trace { major = 1; minor = 8; byte_order = le; };`");
        }
        first
    }

    /// Events must not be read as if they had no header when the block that gave it was lost.
    fn may_have_lost_a_stream(&self, document: &Document<'_>) -> bool {
        blocks(document, BlockKind::Stream).next().is_none()
            && document.statements.iter().any(|statement| {
                let source = &self.text[statement.span.range()];
                matches!(statement.kind, StatementKind::Invalid)
                    && ["stream", "event.", "packet.", "\0"]
                        .iter()
                        .any(|sign| source.contains(sign))
            })
    }
}
