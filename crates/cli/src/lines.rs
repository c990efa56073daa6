//! Formats batches on all cores and writes them in order, each gap in its place.

use std::io::{self, Write};
use std::ops::ControlFlow;

use sillage_model::pipeline::{self, Batches};
use sillage_model::{Batch, ByteBuffer, Gap};
use sillage_render::{Format, Scratch};

use crate::progress::Progress;
use crate::report::to_stderr;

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

#[derive(Default)]
pub struct Written {
    pub events: u64,
    pub is_damaged: bool,
}

#[derive(Default)]
struct Worker {
    scratch: Scratch,
    text: ByteBuffer,
    /// Where in `text` each of the batch's gaps is.
    gap_offsets: Vec<usize>,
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
            worker.format(format, batch);
        };
        let (mut written, mut outcome) = (Written::default(), Ok(()));
        pipeline::run(jobs, batches, Worker::default, work, |worker, batch| {
            written.events += batch.rows.len() as u64;
            written.is_damaged |= batch.gaps.iter().any(|(_, gap)| gap.is_damage());
            outcome = self.emit(worker, batch, &mut describe);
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
        for ((_, gap), &offset) in batch.gaps.iter().zip(&worker.gap_offsets) {
            let Some(message) = describe(gap) else {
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
        self.progress.advance(batch.input_bytes);
        self.out.write_all(&text[start..])
    }
}

impl Worker {
    fn format(&mut self, format: &dyn Format, batch: &Batch) {
        self.text.clear();
        self.gap_offsets.clear();
        if !batch.rows.is_empty() {
            format.prepare(batch, &mut self.scratch);
        }
        let mut start = 0;
        for end in batch
            .gaps
            .iter()
            .map(|&(before, _)| before)
            .chain([batch.rows.len()])
        {
            if end > start {
                format.write(batch, start..end, &mut self.scratch, &mut self.text);
            }
            self.gap_offsets.push(self.text.len());
            start = end;
        }
    }
}
