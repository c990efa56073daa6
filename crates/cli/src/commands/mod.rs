pub mod babeltrace2;
pub mod capture;
pub mod check;
pub mod convert;
mod coverage;
pub mod demo;
pub mod diff;
pub mod explain;
pub mod flow;
pub mod generate;
pub mod info;
pub mod init;
pub mod lint;
mod maps;
mod outside;
pub mod perf_script;
pub mod plot;
pub mod print;
mod reading;
mod rows;
mod shell;
mod states;
mod table;
pub mod totals;
pub mod view;
pub mod why;

use std::ops::ControlFlow;

use sillage_model::{Batch, Gap, pipeline};
use sillage_system::{Summary, System};

use crate::progress::Progress;

/// Reads the whole recording. `work` sees each batch on any thread, and `gap` each gap in order.
fn summarize<W: Default + Send>(
    system: &System,
    jobs: usize,
    work: impl Fn(&mut W, &Batch) + Sync,
    mut gap: impl FnMut(&Gap) + Send,
) -> (Summary, Vec<W>) {
    let (mut summary, mut progress) = (
        Summary::new(system),
        Progress::new(system.recording.bytes(), true),
    );
    let mut merge = system.recording.merge(|_| None, None);
    let workers = pipeline::run(
        jobs,
        &mut merge,
        W::default,
        |state, batch| work(state, batch),
        |_, batch| {
            summary.add(system, batch);
            batch
                .gaps
                .iter()
                .for_each(|(_, found)| progress.suspend(|| gap(found)));
            progress.advance(batch.input_bytes);
            ControlFlow::Continue(())
        },
    );
    (summary, workers)
}
