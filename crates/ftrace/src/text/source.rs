//! A stream's events, read back from the temporary file.

use std::fs::File;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::Arc;

use sillage_model::{
    Chunk, Gap, GapKind, NO_TIME, Row, Source, SpanDecoder, Spans, StreamReader, read_at,
};

use super::record::{Layout, Records};
use super::store::Block;

/// What all of a text's streams share.
pub struct Shared {
    pub file: Arc<File>,
    pub layout: Layout,
    pub shown: PathBuf,
    pub has_cpus: bool,
}

pub struct Plan {
    pub shared: Arc<Shared>,
    /// Its name, where the text has several.
    pub instance: Option<String>,
    pub blocks: Vec<Block>,
    /// Each with the number of blocks before it.
    pub gaps: Vec<(usize, Gap)>,
}

#[derive(Clone)]
struct Cursor {
    plan: Arc<Plan>,
    next_block: usize,
    next_gap: usize,
    bytes: Vec<u8>,
    used: usize,
}

impl Plan {
    /// Texts that were joined or sorted by hand can go back in time.
    pub fn reader(self, is_sorted: bool) -> Box<dyn StreamReader> {
        let cursor = Cursor {
            plan: Arc::new(self),
            next_block: 0,
            next_gap: 0,
            bytes: Vec::new(),
            used: 0,
        };
        if is_sorted {
            return Box::new(cursor);
        }
        let plan = Arc::clone(&cursor.plan);
        let gaps = plan.gaps.iter().map(|(_, gap)| gap.clone()).collect();
        Box::new(Spans::new(
            plan.blocks.iter().map(|block| block.span),
            gaps,
            cursor,
        ))
    }
}

impl Cursor {
    fn load(&mut self, index: usize, chunk: &mut Chunk) {
        let (block, shared) = (&self.plan.blocks[index], &self.plan.shared);
        let length = block.place.end - block.place.start;
        self.bytes.resize(length as usize, 0);
        (self.used, chunk.input_bytes) = (0, block.input_bytes);
        let failure = match read_at(&shared.file, block.place.start, &mut self.bytes) {
            Ok(count) => (count < self.bytes.len()).then(|| ErrorKind::UnexpectedEof.into()),
            Err(cause) => Some(cause),
        };
        if let Some(cause) = failure {
            self.bytes.clear();
            let cause = format!("cannot read the temporary file: {cause}");
            let time = |time| Some(time).filter(|&time| time != NO_TIME);
            chunk.gap = Some(Gap {
                kind: GapKind::Damage {
                    cause,
                    bytes: block.input_bytes,
                },
                stream: 0,
                cpu: None,
                begin: time(block.span.earliest),
                end: time(block.span.latest),
                path: shared.shown.clone(),
                offset: 0,
            });
        }
    }

    /// Takes events up to one of another CPU or, with `by_rank`, one that must wait for its turn.
    fn take(&mut self, chunk: &mut Chunk, by_rank: bool) {
        let (shared, mut records) = (&self.plan.shared, Records(&self.bytes[self.used..]));
        let mut turn = None;
        while let Some(header) = records.header() {
            let (own, cpu) = (
                (header.time, header.rank),
                header.cpu.filter(|_| shared.has_cpus),
            );
            if turn.is_none() {
                let (context, instance) = (&mut chunk.packet.context, self.plan.instance.iter());
                context.clear();
                context.extend(cpu.into_iter().flat_map(u32::to_le_bytes));
                context.extend(instance.flat_map(|name| name.bytes().chain([0])));
                chunk.packet.cpu = cpu;
                let held = header.time.saturating_add(header.rank.into());
                chunk.held_until = (by_rank && header.rank > 0).then_some(held);
            } else if by_rank && (cpu != chunk.packet.cpu || header.rank > 0 && turn != Some(own)) {
                break;
            }
            turn = Some(own);
            let (class, slots) = &shared.layout.classes[header.class as usize];
            let cycles = header.time.max(0) as u64;
            (chunk.rows).push(Row::new(header.time, cycles, *class, chunk.bytes.len()));
            records.pack(&shared.layout, slots, &mut chunk.bytes);
            self.used = self.bytes.len() - records.0.len();
        }
    }
}

impl StreamReader for Cursor {
    fn open(&self, from: Option<i64>, _window: usize) -> Box<dyn Source> {
        let (plan, from) = (&self.plan, from.unwrap_or(NO_TIME));
        let is_past = |(_, gap): &(usize, Gap)| gap.end.is_some_and(|end| end < from);
        Box::new(Self {
            next_block: plan.blocks.partition_point(|it| it.span.latest < from),
            next_gap: plan.gaps.iter().take_while(|gap| is_past(gap)).count(),
            ..self.clone()
        })
    }
}

impl Source for Cursor {
    fn fill(&mut self, chunk: &mut Chunk) -> bool {
        if self.used == self.bytes.len() {
            let due = self.plan.gaps.get(self.next_gap);
            if let Some((_, gap)) = due.filter(|(before, _)| *before <= self.next_block) {
                self.next_gap += 1;
                chunk.gap = Some(gap.clone());
                return true;
            }
            if self.next_block == self.plan.blocks.len() {
                return false;
            }
            self.next_block += 1;
            self.load(self.next_block - 1, chunk);
        }
        self.take(chunk, true);
        true
    }
}

impl SpanDecoder for Cursor {
    fn decode(&mut self, span: usize, chunk: &mut Chunk) {
        self.load(span, chunk);
        self.take(chunk, false);
    }
}
