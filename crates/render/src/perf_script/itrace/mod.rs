//! The samples that `perf script --itrace` makes of an instruction trace, in its order.

mod cs_etm;
mod events;
pub(super) mod flags;
mod intel_pt;
mod line;
mod options;
mod payloads;
mod ring;
mod spelling;
mod stack;
mod text;
mod writer;

use std::io::{self, Write};
use std::sync::Arc;

use sillage_flow::{Checkpoint, Faults, Flow, Options, Reader};
use sillage_model::Batch;
use sillage_perf::script::{Origin, Wanted};

use super::PerfScript;
use crate::{Format, Scratch};
pub(super) use events::added;
use intel_pt::Queues;
pub(super) use line::Event;
pub use options::Itrace;
use writer::Writer;

/// Writes a recording's own samples, and between them those that are made of its trace.
pub struct Synthesis<'a> {
    flow: &'a Arc<Flow>,
    /// `None` for CoreSight, all of whose samples come last.
    queues: Option<Queues<'a>>,
    wanted: &'a Wanted,
    writer: Writer<'a>,
    scratch: Scratch,
    /// The gaps so far, whether or not they were printed.
    pub faults: Faults,
}

fn is_coresight(flow: &Flow) -> bool {
    flow.format == sillage_coresight::FORMAT
}

/// Of those `buffers` whose CPUs are wanted.
fn reader(
    flow: &Arc<Flow>,
    script: &PerfScript<'_>,
    wanted: &Wanted,
    buffers: impl Iterator<Item = usize>,
) -> Reader {
    let options = Options {
        depth: script.style.itrace.depth,
        is_like_perf: true,
    };
    let chosen = buffers.filter(|&it| wanted.takes_cpu(flow.buffers[it].cpu));
    let starts = Vec::from_iter(chosen.map(Checkpoint::start_of));
    Reader::resume(flow, options, script.style.jobs, &starts)
}

impl<'a> Synthesis<'a> {
    /// `script` was made for this flow. The batches to come have the recorded times.
    pub fn new(
        script: &'a PerfScript<'a>,
        flow: &'a Arc<Flow>,
        wanted: &'a Wanted,
        origin: Origin,
        out: &'a mut dyn Write,
    ) -> Self {
        let (writer, mut faults) = (
            Writer::new(script, flow, wanted, origin, out),
            Faults::default(),
        );
        let all = || reader(flow, script, wanted, 0..flow.buffers.len());
        Self {
            flow,
            queues: (!is_coresight(flow)).then(|| Queues::new(all(), &writer, &mut faults)),
            wanted,
            writer,
            scratch: Scratch::default(),
            faults,
        }
    }

    /// Also writes the trace's lines that come before each of its rows.
    pub fn write_samples(&mut self, batch: &mut Batch) -> io::Result<()> {
        let (script, writer) = (self.writer.script, &mut self.writer);
        script.prepare(batch, &mut self.scratch);
        for index in 0..batch.rows.len() {
            let time = batch.rows[index].time.cast_unsigned();
            if let Some(queues) = &mut self.queues {
                let limit = self.flow.timebase.map_or(0, |it| it.ticks(time));
                queues.write_before(limit, writer, &mut self.faults)?;
            }
            batch.rows[index].time = writer.origin.shown(time).cast_signed();
            script.write(
                batch,
                index..index + 1,
                &mut self.scratch,
                &mut writer.pending,
            );
            writer.write_if_full()?;
        }
        Ok(())
    }

    /// Writes the rest of the trace.
    pub fn finish(&mut self) -> io::Result<()> {
        match &mut self.queues {
            Some(queues) => queues.write_before(u64::MAX, &mut self.writer, &mut self.faults)?,
            None => cs_etm::write(self.flow, self.wanted, &mut self.writer, &mut self.faults)?,
        }
        self.writer.finish()
    }
}
