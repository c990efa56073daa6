//! Private to Sillage: the decoder of Intel Processor Trace, as volume 3C of Intel's manual
//! describes it.
//!
//! [`slices`] cuts a buffer at its sync points. The `decoder` reads one slice's `packet`s, keeps
//! the `clock`, and follows the code that `x86` decodes. `count` is a faster way to the totals.

mod clock;
mod config;
mod count;
mod decoder;
mod listing;
pub mod packet;
mod returns;
pub mod slices;
mod window;
pub mod words;
mod x86;

use std::io;
use std::ops::ControlFlow;
use std::sync::Arc;

use sillage_flow::{Decoder, Flow, Job, Moment, Options, PacketRow, Tally, What};

pub use config::{Config, Errata, Filter};
pub use x86::X86;

pub const FORMAT: &str = "Intel PT";

pub struct IntelPt(Arc<Config>);

impl IntelPt {
    pub fn new(config: Config) -> Self {
        Self(Arc::new(config))
    }
}

impl Decoder for IntelPt {
    fn start(&self, buffer: usize, slice: usize, options: Options) -> Box<dyn Job> {
        Box::new(decoder::State::new(&self.0, buffer, slice, options))
    }

    fn count(&self, flow: &Flow, jobs: usize) -> Vec<Tally> {
        count::all(&self.0, flow, jobs)
    }

    fn packets(
        &self,
        flow: &Flow,
        buffer: usize,
        each: &mut dyn FnMut(PacketRow<'_>) -> ControlFlow<()>,
    ) -> io::Result<()> {
        listing::list(&self.0, &flow.buffers[buffer], each)
    }

    fn words(&self, what: &What, flow: &Flow) -> Option<String> {
        words::of(what, flow)
    }

    /// Two cycles for each instruction, as perf has it.
    fn ticks_since(&self, moment: &Moment, flow: &Flow) -> u64 {
        let cycles = 2 * moment.instructions.saturating_sub(moment.now.instructions);
        match (flow.nominal_ratio, moment.now.ratio) {
            (0, _) | (_, 0) => cycles,
            (nominal, core) => cycles * u64::from(nominal) / u64::from(core),
        }
    }

    fn power_state(&self, payload: u16) -> Option<String> {
        Some(words::c_state(words::power_entry_parts(payload).1))
    }
}
