//! Private to Sillage: the decoders of Arm CoreSight trace.
//!
//! A [`Plan`] takes a recording's [`Fragment`]s out of their `frames`, by source. `etm4` and `etm3`
//! turn a source's packets into `element`s, by which `follow` walks the code that `arm` decodes.
//! [`software`] reads STM and ITM as events, and [`snapshot`] the folders that debuggers save.

mod arm;
mod count;
mod cursor;
mod element;
mod etm3;
mod etm4;
mod exceptions;
mod follow;
mod frames;
mod job;
mod listing;
mod payload;
mod plan;
pub mod snapshot;
pub mod software;
mod survey;
mod unit;

use std::io;
use std::ops::ControlFlow;
use std::sync::Arc;

use sillage_flow::{Decoder, Flow, Job, Options, PacketRow, Tally, Task, What};

pub use arm::Arm;
pub use exceptions::Table;
pub use frames::Framing;
use job::Decoding;
use payload::Payload;
use plan::Track;
pub use plan::{Fragment, Memory, Plan, SLICE_BYTES, Source, World};
pub use unit::{Etm3Registers, Etm4Registers, Protocol, ThreadIds, Unit};

pub const FORMAT: &str = "Arm CoreSight";

/// It has a track for each buffer.
pub struct CoreSight(Vec<Arc<Track>>);

impl CoreSight {
    pub fn has_cycles(&self) -> bool {
        self.0.iter().any(|track| track.unit.has_cycles)
    }
}

impl Decoder for CoreSight {
    fn start(&self, buffer: usize, slice: usize, options: Options) -> Box<dyn Job> {
        let track = &self.0[buffer];
        match track.unit.protocol.is_etm4_or_later() {
            true => Box::new(Decoding::<etm4::Etm4>::new(track, buffer, slice, options)),
            false => Box::new(Decoding::<etm3::Etm3>::new(track, buffer, slice, options)),
        }
    }

    fn count(&self, flow: &Flow, jobs: usize) -> Vec<Tally> {
        count::all(&self.0, flow, jobs)
    }

    fn packets(
        &self,
        _: &Flow,
        buffer: usize,
        each: &mut dyn FnMut(PacketRow<'_>) -> ControlFlow<()>,
    ) -> io::Result<()> {
        let track = &self.0[buffer];
        let list = match track.unit.protocol.is_etm4_or_later() {
            true => listing::list::<etm4::Parser>,
            false => listing::list::<etm3::Parser>,
        };
        for (origin, shift) in &track.stretches {
            if list(track.unit, Payload::new(origin.clone()), *shift, each)?.is_break() {
                break;
            }
        }
        Ok(())
    }

    fn words(&self, what: &What, _: &Flow) -> Option<String> {
        Some(match *what {
            What::Interrupt(vector) => Table::of(vector?).name(vector?.number),
            What::Signals { bits } => format!("the trace unit's events {bits:#06b}"),
            What::Instrumentation { level, payload } => format!("{payload:#x}, from EL{level}"),
            _ => return None,
        })
    }

    fn tasks(&self) -> Option<Vec<Task>> {
        let naming = self
            .0
            .iter()
            .find(|it| it.unit.thread_ids != ThreadIds::Nowhere);
        Some(match &naming?.memory {
            Memory::Processes(pids) => pids.iter().map(|(&tid, &pid)| Task { pid, tid }).collect(),
            Memory::Dumps(_) => Vec::new(),
        })
    }
}
