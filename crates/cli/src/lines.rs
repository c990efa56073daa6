//! Formats batches on all cores and writes them in order, each gap in its place.

use std::io::{self, Write};
use std::ops::ControlFlow;

use sillage_model::pipeline::{self, Batches};
use sillage_model::{Batch, ByteBuffer, Gap};
use sillage_render::{Format, Scratch};

use crate::progress::Progress;
use crate::report::to_stderr;

/// A few bytes of a trace can make a great deal of text. Past this much, a worker formats the rest
/// of its batch only as it is written.
const TEXT_BYTES: usize = 2 << 20;
const ROWS_AT_ONCE: usize = 64;

pub struct Lines<'a> {
    pub jobs: usize,
    pub format: &'a dyn Format,
    pub out: &'a mut (dyn Write + Send),
    pub progress: Progress,
    /// Bytes to leave off the first event: the separator that the others have before them.
    pub first_skip: usize,
    /// Behind a pager, standard error would be written over.
    pub has_gaps_inline: bool,
}

/// For a reader that is waiting: standard output holds back what follows the last line end.
pub struct Flushing<W>(pub W);

impl<W: Write> Write for Flushing<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write_all(bytes)?;
        self.flush().map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

#[derive(Default)]
pub struct Written {
    pub events: u64,
    pub is_damaged: bool,
}

#[derive(Default)]
struct Worker {
    scratch: Scratch,
    text: ByteBuffer,
    /// The batch's gaps that fall in `text`, and where.
    gaps: Vec<(usize, usize)>,
    next_row: usize,
    next_gap: usize,
}

impl Lines<'_> {
    /// `narrow` drops unwanted events, on any thread. `describe` gives the message for a gap, in order.
    pub fn write(
        mut self,
        batches: &mut dyn Batches,
        narrow: impl Fn(&mut Batch) + Sync,
        mut describe: impl FnMut(&Gap) -> Option<String> + Send,
    ) -> io::Result<Written> {
        let (format, jobs) = (self.format, self.jobs);
        let work = |worker: &mut Worker, batch: &mut Batch| {
            narrow(batch);
            worker.begin(format, batch);
        };
        let (mut written, mut outcome) = (Written::default(), Ok(()));
        pipeline::run(jobs, batches, Worker::default, work, |worker, batch| {
            written.events += batch.rows.len() as u64;
            written.is_damaged |= batch.gaps.iter().any(|(_, gap)| gap.is_damage());
            outcome = self.emit(worker, batch, &mut describe);
            while outcome.is_ok() && !worker.is_done(batch) {
                worker.go_on(format, batch);
                outcome = self.emit(worker, batch, &mut describe);
            }
            self.progress.advance(batch.input_bytes);
            if outcome.is_ok() {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            }
        });
        outcome.and_then(|()| self.out.flush()).map(|()| written)
    }

    fn emit(
        &mut self,
        worker: &Worker,
        batch: &Batch,
        describe: &mut impl FnMut(&Gap) -> Option<String>,
    ) -> io::Result<()> {
        let text = worker.text.as_slice();
        let mut start = if text.is_empty() {
            0
        } else {
            std::mem::take(&mut self.first_skip)
        };
        for &(gap, offset) in &worker.gaps {
            let Some(message) = describe(&batch.gaps[gap].1) else {
                continue;
            };
            self.out.write_all(&text[start..offset.max(start)])?;
            start = offset.max(start);
            if self.has_gaps_inline {
                self.out.write_all(message.as_bytes())?;
            } else {
                self.progress.suspend(|| to_stderr(&message));
            }
        }
        self.out.write_all(&text[start..])
    }
}

impl Worker {
    fn begin(&mut self, format: &dyn Format, batch: &Batch) {
        (self.next_row, self.next_gap) = (0, 0);
        if !batch.rows.is_empty() {
            format.prepare(batch, &mut self.scratch);
        }
        self.go_on(format, batch);
    }

    /// Replaces the text with that of the next rows: as a rule, all that are left.
    fn go_on(&mut self, format: &dyn Format, batch: &Batch) {
        self.text.clear();
        self.gaps.clear();
        loop {
            let gap_row = batch.gaps.get(self.next_gap).map(|&(before, _)| before);
            if gap_row == Some(self.next_row) {
                self.gaps.push((self.next_gap, self.text.len()));
                self.next_gap += 1;
                continue;
            }
            if self.is_done(batch) || self.text.len() > TEXT_BYTES {
                return;
            }
            let end = gap_row
                .unwrap_or(batch.rows.len())
                .min(self.next_row + ROWS_AT_ONCE);
            format.write(batch, self.next_row..end, &mut self.scratch, &mut self.text);
            self.next_row = end;
        }
    }

    fn is_done(&self, batch: &Batch) -> bool {
        self.next_row == batch.rows.len()
    }
}
