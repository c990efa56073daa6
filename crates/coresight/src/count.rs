//! The totals, with one step for many atoms.

use std::sync::Arc;

use sillage_flow::{BlockId, Flow, Graph, Mark, Options, Run, Sink, Tally, Task, Tick};

use crate::element::Atoms;
use crate::etm3::Etm3;
use crate::etm4::Etm4;
use crate::follow::{Follower, Outlet, Phase, Stride, stride};
use crate::job::{Decoding, Dialect};
use crate::plan::Track;

const KEY_ATOMS: u32 = 12;
const SLOT_BITS: u32 = 14;

/// Where a block and some atoms have led before.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(16))]
struct Leap {
    from: BlockId,
    /// Their bits, below a 1.
    atoms: u16,
    instructions: u16,
    /// The block that is next, or else the one whose target is awaited.
    to: BlockId,
    branches: u8,
    spent: u8,
    awaits: bool,
}

type Memo = [Leap; 1 << SLOT_BITS];

struct Counter<'a> {
    tally: &'a mut Tally,
    memo: &'a mut Memo,
}

pub fn all(tracks: &[Arc<Track>], flow: &Flow, jobs: usize) -> Vec<Tally> {
    let new_worker = || {
        let memo: Result<Box<Memo>, _> = vec![Leap::default(); 1 << SLOT_BITS].try_into();
        (flow.graph(), memo.expect("it has the array's length"))
    };
    flow.count_slices(jobs, new_worker, |(graph, memo), place, tally| {
        let (track, counter) = (&tracks[place.0], &mut Counter { tally, memo });
        match track.unit.protocol.is_etm4_or_later() {
            true => count::<Etm4>(track, place, flow, graph, counter),
            false => count::<Etm3>(track, place, flow, graph, counter),
        }
    })
}

#[inline(never)]
fn count<D: Dialect>(
    track: &Arc<Track>,
    (buffer, slice): (usize, usize),
    flow: &Flow,
    graph: &mut Graph,
    counter: &mut Counter<'_>,
) {
    let mut decoding = Decoding::<D>::new(track, buffer, slice, Options::default());
    decoding.run(flow, graph, counter);
    counter.tally.include(decoding.state.clock.ticks);
}

#[inline(never)]
fn work_out(graph: &mut Graph, from: BlockId, mut atoms: Atoms) -> Leap {
    let mut leap = Leap {
        from,
        atoms: (atoms.bits | 1 << atoms.count) as u16,
        to: from,
        ..Leap::default()
    };
    while atoms.count > 0 && !leap.awaits {
        let (node, is_taken) = (graph.loaded(leap.to), atoms.take(1).first());
        match stride(node, is_taken) {
            Stride::Direct => leap.to = node.next[usize::from(is_taken)],
            Stride::Indirect => leap.awaits = true,
            Stride::Unusual => break,
        }
        leap.instructions += node.instructions;
        leap.branches += u8::from(is_taken);
        leap.spent += 1;
    }
    leap
}

impl Outlet for Counter<'_> {
    #[inline(always)]
    fn hurry(follower: &mut Follower<'_, Self>, atoms: &mut Atoms) {
        if follower.track.unit.has_return_stack {
            return follower.stride_by_stride(atoms);
        }
        let (state, Counter { tally, memo }) = (&mut *follower.state, &mut *follower.out);
        if state.held.instructions > 0 {
            tally.run(state.held);
            state.held.instructions = 0;
        }
        let (mut at, mut instructions, mut branches) = (state.at, 0, 0);
        loop {
            let next = { *atoms }.take(KEY_ATOMS);
            let key = next.bits | 1 << next.count;
            // The block comes last, after an address is looked up, so little is done with it.
            let hash = key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - SLOT_BITS);
            let leap = &mut memo[(hash as usize + at.index()) % (1 << SLOT_BITS)];
            if leap.from != at || leap.atoms != key as u16 {
                *leap = work_out(follower.graph, at, next);
            }
            at = leap.to;
            instructions += u64::from(leap.instructions);
            branches += u64::from(leap.branches);
            atoms.skip(leap.spent.into());
            if leap.awaits {
                state.phase = Phase::Awaiting;
                break;
            } else if atoms.count == 0 || leap.spent == 0 {
                break;
            }
        }
        state.at = at;
        tally.instructions += instructions;
        tally.branches += branches;
    }
}

impl Sink for Counter<'_> {
    #[inline(always)]
    fn run(&mut self, run: Run) {
        self.tally.run(run);
    }

    fn settle(&mut self, _: BlockId) {}

    fn mark(&mut self, mark: Mark) {
        self.tally.mark(mark);
    }

    #[inline(always)]
    fn tick(&mut self, _: Tick, _: bool) {}

    fn switch(&mut self, _: Option<Task>) {}

    #[inline(always)]
    fn is_full(&mut self) -> bool {
        false
    }
}
