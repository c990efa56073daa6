//! Work on a sequence that several threads share, with its results in order.

use std::ops::ControlFlow;
use std::sync::Mutex;

use sillage_model::lock;
use sillage_model::pipeline::{self, Turns};

/// Identical workers: each takes the next of `inputs`, runs `work` on it alone, and `emit` in its
/// turn, until that breaks. Every thread has its own state from `new_worker`; all are returned.
pub fn in_order<T, W: Send>(
    jobs: usize,
    inputs: impl Iterator<Item = T> + Send,
    new_worker: impl Fn() -> W + Sync,
    work: impl Fn(&mut W, T) + Sync,
    emit: impl FnMut(&mut W) -> ControlFlow<()> + Send,
) -> Vec<W> {
    let (inputs, emit) = (Mutex::new((0..).zip(inputs.fuse())), Mutex::new(emit));
    let turns = Turns::default();
    pipeline::on_threads(jobs, || {
        let (_stop_others, mut state) = (turns.stop_on_panic(), new_worker());
        while let Some((number, input)) = (!turns.is_stopped())
            .then(|| lock(&inputs).next())
            .flatten()
        {
            work(&mut state, input);
            if !turns.wait_for(number, || false) {
                break;
            }
            let flow = lock(&emit)(&mut state);
            turns.pass(flow.is_break());
        }
        state
    })
}
