//! `perf record -z`: one zstd stream runs through the compressed records of a part.

use std::io::{self, BufWriter, Write};
use std::ops::{ControlFlow, Range};

use sillage_model::{Notice, Severity};
use zstd::stream::raw::{Decoder, Operation};

use crate::bytes::Order;
use crate::limits::COMPRESSION_RATIO;
use crate::part::{Damage, Part};
use crate::record::{HEADER_BYTES, Record, kind};
use crate::walk::{Visitor, Walker};

struct Unpacker<'a> {
    part: &'a Part,
    order: Order,
    out: BufWriter<std::fs::File>,
    written: u64,
    limit: u64,
    /// `None` once the stream has broken, after which nothing in it can be read.
    decoder: Option<Decoder<'static>>,
    /// A record may begin in one compressed record and end in the next, with plain ones between.
    pending: Vec<u8>,
    scratch: Vec<u8>,
    failure: Option<(u64, io::Error)>,
    notices: &'a mut Vec<Notice>,
}

/// A private copy with each compressed record replaced by those in it.
pub fn unpack(
    part: &Part,
    order: Order,
    max_bytes: u64,
    notices: &mut Vec<Notice>,
) -> io::Result<Part> {
    let by_ratio = (part.data.end - part.data.start).saturating_mul(COMPRESSION_RATIO);
    let mut unpacker = Unpacker {
        part,
        order,
        out: BufWriter::with_capacity(256 << 10, tempfile::tempfile()?),
        written: 0,
        limit: max_bytes.min(by_ratio.saturating_add(1 << 20)),
        decoder: Some(Decoder::new()?),
        pending: Vec::new(),
        scratch: vec![0; 256 << 10],
        failure: None,
        notices,
    };
    _ = Walker::new(part, order).walk(u64::MAX, &mut unpacker);
    match unpacker.failure.take() {
        // The system's own limit on a file's size is as a full disk.
        Some((offset, cause))
            if cause.kind() == io::ErrorKind::FileTooLarge && cause.raw_os_error().is_none() =>
        {
            let limit = unpacker.limit;
            let message = format!(
                "the records unpack to more than the limit of {limit} bytes; the rest is left out"
            );
            let mut notice =
                Notice::new(Severity::Error, "over-limit", &part.shown, message).at(offset);
            notice.help = (limit == max_bytes).then(|| "--max-unpacked SIZE sets the limit".into());
            unpacker.notices.push(notice);
        }
        Some((_, cause)) => return Err(cause),
        None if unpacker.decoder.is_some() && !unpacker.pending.is_empty() => {
            let cause = "the compressed data ends inside a record".into();
            let (offset, bytes) = (part.data.end, unpacker.pending.len() as u64);
            unpacker.damage(Damage {
                offset,
                cause,
                bytes,
            });
        }
        None => {}
    }
    Ok(Part {
        data: 0..unpacker.written,
        file: sillage_model::Content::File(unpacker.out.into_inner()?),
        shown: part.shown.clone(),
        is_unpacked: true,
    })
}

impl Unpacker<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        if self.written + bytes.len() as u64 > self.limit {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.written += bytes.len() as u64;
        self.out.write_all(bytes)
    }

    fn copy(&mut self, range: Range<u64>) -> io::Result<()> {
        let mut scratch = std::mem::take(&mut self.scratch);
        for offset in range.clone().step_by(scratch.len()) {
            let size = (range.end - offset).min(scratch.len() as u64) as usize;
            let read = self.part.read(offset, &mut scratch[..size])?;
            self.write(&scratch[..read])?;
        }
        self.scratch = scratch;
        Ok(())
    }

    fn expand(&mut self, offset: u64, mut input: &[u8]) -> io::Result<()> {
        while let Some(decoder) = &mut self.decoder {
            let status = match decoder.run_on_buffers(input, &mut self.scratch) {
                Ok(status) => status,
                Err(cause) => return self.give_up(offset, &cause.to_string()),
            };
            input = &input[status.bytes_read..];
            let mut pending = std::mem::take(&mut self.pending);
            pending.extend(&self.scratch[..status.bytes_written]);
            let mut whole = 0;
            while let Some(record) = Record::first(&pending[whole..], self.order) {
                whole += record.size();
            }
            self.write(&pending[..whole])?;
            pending.drain(..whole);
            if let Some((_, ..HEADER_BYTES)) = Record::measure(&pending, self.order) {
                self.give_up(offset, "it holds something else than records")?;
            }
            self.pending = pending;
            if input.is_empty() && status.bytes_written < self.scratch.len() {
                break;
            }
        }
        Ok(())
    }

    /// The records so far stay, so this is no failure.
    fn give_up(&mut self, offset: u64, why: &str) -> io::Result<()> {
        self.decoder = None;
        let cause =
            format!("the compressed data is damaged ({why}), and all later records build on it");
        let bytes = self.part.data.end - offset;
        self.damage(Damage {
            offset,
            cause,
            bytes,
        });
        Ok(())
    }
}

impl Visitor for Unpacker<'_> {
    fn record(&mut self, offset: u64, record: Record<'_>, appendix: Range<u64>) -> ControlFlow<()> {
        let mut body = self.order.cursor(record.body);
        let outcome = match record.kind {
            kind::COMPRESSED => self.expand(offset, record.body),
            kind::COMPRESSED_ALIGNED => match body.u64().and_then(|size| body.take(size)) {
                Some(input) => self.expand(offset, input),
                None => self.give_up(offset, "a size is larger than its record"),
            },
            _ => self.copy(offset..appendix.end.max(offset + record.size() as u64)),
        };
        self.failure = outcome.err().map(|cause| (offset, cause));
        match self.failure {
            Some(_) => ControlFlow::Break(()),
            None => ControlFlow::Continue(()),
        }
    }

    fn damage(&mut self, damage: Damage) {
        self.notices.push(self.part.notice(damage));
    }
}
