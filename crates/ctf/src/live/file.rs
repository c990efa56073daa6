//! A stream file, or a link that stands for one, whose bytes come in any pieces.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use sillage_model::{
    Backlog, Chunk, Chunks, Declarations, Gap, GapKind, Harvest, LiveDecoder, Notice, Run,
    Severity, Urgency,
};

use super::{LiveTrace, Schema, StreamId};
use crate::limits;
use crate::stream::{BareScanner, BareStream, CUT_HEADER, DefectKind, StreamFile};
use crate::stream_files::OTHER_UUID;

/// A source that sends so many bytes before its first packet is taken to send something else.
const BANNER_BYTES: u64 = 64 << 10;

/// A search after damage in a stream without packets may go back this far.
const CONTEXT_BYTES: u64 = 1 << 10;

pub struct LiveFile {
    shown: PathBuf,
    /// The id of its stream, unless its packets have one.
    number: u64,
    backlog: Backlog,
    /// Where the packet ends that is under way.
    needed: u64,
    /// Where the bytes began that are no packet, and why.
    junk: Option<(u64, String)>,
    /// The last run, without its events.
    last: Option<Run>,
    bare: Option<BareScanner>,
    /// Of such a stream, and reaching to its end so far, so that it may go on.
    open_gap: Option<Gap>,
    has_told_wrap: bool,
    /// The last call stopped at a packet that later metadata may explain.
    pub is_stuck: bool,
}

enum Frame {
    Packet { end: u64 },
    Junk { end: u64, cause: String },
    Incomplete,
}

pub(super) fn gap(kind: GapKind, shown: &Path, offset: u64) -> Gap {
    Gap {
        kind,
        stream: 0,
        cpu: None,
        begin: None,
        end: None,
        path: shown.into(),
        offset,
    }
}

impl LiveFile {
    pub fn new(shown: PathBuf, number: u64) -> Self {
        Self {
            shown,
            number,
            backlog: Backlog::default(),
            needed: 0,
            junk: None,
            last: None,
            bare: None,
            open_gap: None,
            has_told_wrap: false,
            is_stuck: false,
        }
    }

    fn error(&self, code: &'static str, offset: u64, message: String) -> Box<Notice> {
        Box::new(Notice::new(Severity::Error, code, &self.shown, message).at(offset))
    }

    /// If it `may_wait`, it stops at what seems damaged, since the metadata may be behind.
    pub fn feed(
        &mut self,
        trace: &mut LiveTrace,
        bytes: &[u8],
        urgency: Urgency,
        may_wait: bool,
    ) -> Result<Harvest, Box<Notice>> {
        self.backlog.add(bytes);
        self.is_stuck = false;
        let (mut harvest, mut offset) = (Harvest::default(), self.backlog.start());
        if self.bare.is_some() || self.is_bare(&trace.schema) {
            self.scan_bare(&trace.schema, urgency, &mut harvest);
            return Ok(harvest);
        }
        let is_last = urgency == Urgency::End;
        harvest.notices.extend(self.reconcile(trace));
        while offset < self.backlog.end()
            && (urgency >= Urgency::Overdue || self.backlog.end() >= self.needed)
        {
            let frame = match self.frame(&trace.schema, offset) {
                // What was read before is given first.
                Err(_) if !harvest.runs.is_empty() => break,
                frame => frame?,
            };
            let end = match frame {
                Frame::Junk { .. } if may_wait && self.has_magic_at(&trace.schema, offset) => {
                    self.is_stuck = true;
                    break;
                }
                Frame::Junk { end, cause } => {
                    let (start, cause) = self.junk.get_or_insert((offset, cause));
                    if self.last.is_none() && end - *start > BANNER_BYTES {
                        let (start, message) = (
                            *start,
                            format!("this is no stream of that metadata: {cause}"),
                        );
                        return Err(self.error("no-packet", start, message));
                    }
                    offset = end;
                    continue;
                }
                Frame::Packet { end } => end,
                Frame::Incomplete if urgency < Urgency::Overdue => break,
                // Its size may be damaged.
                Frame::Incomplete => match self.packet_after(&trace.schema, offset) {
                    Some(next) => {
                        self.needed = 0;
                        next
                    }
                    None if is_last => self.backlog.end(),
                    None => break,
                },
            };
            let start = self.backlog.start();
            let packet = &self.backlog.bytes()[(offset - start) as usize..(end - start) as usize];
            let mut decoded = trace.decode(packet.into(), (&self.shown, offset), self.number);
            if end < self.backlog.end() {
                decoded.blame_next_packet();
            }
            if may_wait && decoded.is_damaged() {
                self.is_stuck = true;
                break;
            }
            let (runs, holes) = trace.accept(decoded);
            let junk = self.take_junk(offset);
            (junk.into_iter().chain(holes)).for_each(|gap| self.report(gap, &mut harvest));
            if let Some(run) = runs.last() {
                self.last = Some(run.heading());
            }
            harvest.runs.extend(runs);
            offset = end;
        }
        if let Some(gap) = (urgency >= Urgency::Stop)
            .then(|| self.take_junk(offset))
            .flatten()
        {
            self.report(gap, &mut harvest);
        }
        self.backlog.forget_before(offset);
        harvest.reached = harvest.runs.iter().filter_map(|run| run.end).max();
        Ok(harvest)
    }

    fn frame(&mut self, schema: &Schema, offset: u64) -> Result<Frame, Box<Notice>> {
        let cause = match schema.header_of(&self.backlog, offset) {
            Err(cause) if cause == CUT_HEADER => return Ok(Frame::Incomplete),
            Err(cause) => cause,
            Ok(header) => match (header.total_bytes(), header.defect) {
                (_, Some(defect)) if defect.kind != DefectKind::HalfKnown => defect.cause,
                (None, _) => {
                    let message = "these packets do not tell their size, so they cannot be read while they arrive";
                    return Err(self.error("no-packet-size", offset, message.into()));
                }
                (Some(size @ ..=limits::LIVE_PACKET_BYTES), _) => {
                    self.needed = offset + size;
                    return Ok(match self.needed <= self.backlog.end() {
                        true => Frame::Packet { end: self.needed },
                        false => Frame::Incomplete,
                    });
                }
                (Some(size), _) => format!(
                    "a packet has {size} bytes, and the limit is {} GiB",
                    limits::LIVE_PACKET_BYTES >> 30
                ),
            },
        };
        let Some(magic) = schema.layout.magic else {
            let message = format!("{cause}; with no magic number, the next packet cannot be found");
            return Err(self.error("no-packet", offset, message));
        };
        let rest = &self.backlog.bytes()[(offset - self.backlog.start()) as usize + 1..];
        // The last few bytes may be the start of a magic number.
        let passed = memchr::memmem::find(rest, &magic)
            .unwrap_or(rest.len().saturating_sub(magic.len() - 1));
        Ok(Frame::Junk {
            end: offset + 1 + passed as u64,
            cause,
        })
    }

    fn has_magic_at(&self, schema: &Schema, offset: u64) -> bool {
        let rest = &self.backlog.bytes()[(offset - self.backlog.start()) as usize..];
        schema
            .layout
            .magic
            .is_none_or(|magic| rest.starts_with(&magic))
    }

    fn packet_after(&self, schema: &Schema, offset: u64) -> Option<u64> {
        let rest = &self.backlog.bytes()[(offset - self.backlog.start()) as usize + 1..];
        let magic = schema.layout.magic?;
        let mut places = memchr::memmem::find_iter(rest, &magic).map(|at| offset + 1 + at as u64);
        places.find(|&at| {
            schema
                .header_of(&self.backlog, at)
                .is_ok_and(|it| it.is_sound())
        })
    }

    /// If a trace's first packet has another UUID, it is the metadata that was written anew, as barectf does at each build.
    fn reconcile(&self, trace: &mut LiveTrace) -> Option<Notice> {
        let (schema, start) = (&trace.schema, self.backlog.start());
        let differs = || {
            schema
                .header_of(&self.backlog, start)
                .ok()?
                .defect
                .filter(|it| it.kind == DefectKind::HalfKnown)
        };
        let is_news = !trace.has_other_uuid
            && trace.progress.is_empty()
            && self.has_magic_at(schema, start)
            && differs().is_some();
        trace.has_other_uuid |= is_news;
        schema
            .layout
            .ignores_uuid
            .store(trace.has_other_uuid, Ordering::Relaxed);
        is_news.then(|| {
            Notice::new(
                Severity::Warning,
                "metadata-mismatch",
                &self.shown,
                OTHER_UUID,
            )
        })
    }

    fn take_junk(&mut self, end: u64) -> Option<Gap> {
        let (start, cause) = self.junk.take()?;
        Some(gap(
            GapKind::Damage {
                cause,
                bytes: end - start,
            },
            &self.shown,
            start,
        ))
    }

    /// Nothing tells whose events are missing, so the last stream has the gap.
    fn report(&self, gap: Gap, harvest: &mut Harvest) {
        match &self.last {
            Some(last) => {
                let gap = Gap {
                    cpu: last.cpu,
                    begin: last.end,
                    ..gap
                };
                harvest.runs.push(Run {
                    chunks: vec![chunk_of(gap)],
                    ..last.heading()
                });
            }
            None => {
                (harvest.notices).push(*self.error("no-packet", gap.offset, gap.kind.to_string()))
            }
        }
    }

    fn is_bare(&self, schema: &Schema) -> bool {
        schema.bodies.is_some()
            && self.backlog.end() > 0
            && self.backlog.start() == 0
            && schema
                .header_of(&self.backlog, 0)
                .is_ok_and(|it| it.bits == 0)
    }

    fn scan_bare(&mut self, schema: &Schema, urgency: Urgency, harvest: &mut Harvest) {
        let (Some(bodies), [class]) = (&schema.bodies, &schema.layout.streams[..]) else {
            return;
        };
        let file = StreamFile::in_memory(self.backlog.clone(), self.shown.clone());
        let start = || {
            BareScanner::new(
                BareStream::growing(&schema.layout, bodies, Arc::clone(&file)),
                64 << 10,
            )
        };
        let scanner = self.bare.get_or_insert_with(start);
        scanner.grow(file, urgency);
        let mut chunks = Vec::new();
        for mut chunk in Chunks::drain(scanner) {
            let next = chunk.gap.take();
            if self
                .open_gap
                .as_mut()
                .zip(next.as_ref())
                .is_some_and(|(open, next)| absorb(open, next))
            {
                continue;
            }
            let ended = std::mem::replace(&mut self.open_gap, next);
            chunks.extend(
                ended
                    .map(chunk_of)
                    .into_iter()
                    .chain((!chunk.rows.is_empty()).then_some(chunk)),
            );
        }
        chunks.extend(
            self.open_gap
                .take_if(|_| urgency >= Urgency::Stop)
                .map(chunk_of),
        );
        self.backlog
            .forget_before(scanner.offset().saturating_sub(CONTEXT_BYTES));
        if let Some((offset, message)) = scanner.first_wrap().filter(|_| !self.has_told_wrap) {
            self.has_told_wrap = true;
            harvest.notices.push(
                Notice::new(Severity::Warning, "clock-wrap", &self.shown, message).at(*offset),
            );
        }
        let times = chunks.iter().flat_map(|it| &it.rows).map(|row| row.time);
        harvest.reached = times.max().map(|time| time.saturating_add(1));
        harvest.runs.extend((!chunks.is_empty()).then(|| Run {
            class_id: class.id,
            id: self.number,
            clock: class.clock.clone(),
            path: self.shown.clone(),
            chunks,
            ..Run::default()
        }));
    }
}

fn chunk_of(gap: Gap) -> Chunk {
    Chunk {
        gap: Some(gap),
        ..Chunk::default()
    }
}

/// Returns false unless `next` goes on where `open` ends.
fn absorb(open: &mut Gap, next: &Gap) -> bool {
    use GapKind::{Damage, Unused};
    match (&mut open.kind, &next.kind) {
        (Damage { bytes, .. }, Damage { bytes: more, .. } | Unused(more))
        | (Unused(bytes), Unused(more))
            if open.offset + *bytes == next.offset =>
        {
            (*bytes, open.end) = (*bytes + more, next.end);
            true
        }
        _ => false,
    }
}

/// A link that has all of a trace's streams, whose metadata is known beforehand.
pub struct SoleFile {
    trace: LiveTrace,
    file: LiveFile,
    declarations: Option<Declarations>,
    ends: HashMap<StreamId, i64>,
    /// Whether packets name their stream or their CPU, so that another may yet appear.
    may_have_more: bool,
}

impl SoleFile {
    pub fn new((schema, declarations): (Schema, Declarations), shown: PathBuf) -> Self {
        Self {
            trace: LiveTrace::new(schema),
            file: LiveFile::new(shown, u64::MAX),
            declarations: Some(declarations),
            ends: HashMap::new(),
            may_have_more: false,
        }
    }
}

impl LiveDecoder for SoleFile {
    fn feed(&mut self, bytes: &[u8], urgency: Urgency) -> Result<Harvest, Box<Notice>> {
        let mut harvest = self.file.feed(&mut self.trace, bytes, urgency, false)?;
        harvest.declarations = self.declarations.take();
        for run in &mut harvest.runs {
            self.may_have_more |= run.id != self.file.number || run.cpu.is_some();
            if run.id == self.file.number {
                run.id = 0;
            }
            self.ends
                .extend(run.end.map(|end| ((run.class_id, run.id), end)));
        }
        if self.file.bare.is_none() {
            let has_all =
                !self.may_have_more && self.ends.len() == self.trace.schema.layout.streams.len();
            harvest.reached = self.ends.values().min().copied().filter(|_| has_all);
        }
        Ok(harvest)
    }
}
