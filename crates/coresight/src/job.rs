//! The decoding of one slice: its bytes, its end, and the way back from damage.

use std::sync::Arc;

use sillage_flow::{Fault, Flow, Graph, Job, Options, Writer};

use crate::follow::{Follower, Outlet, State};
use crate::payload::Payload;
use crate::plan::Track;
use crate::unit::Unit;

pub const BAD_HEADER: &str = "no packet starts with this byte";
/// Between two looks at the sink's limits.
const BURST_BYTES: u64 = 256;

/// A protocol's way from packets to elements.
pub trait Dialect: Send + 'static {
    fn new(unit: Unit) -> Self;

    /// Takes the packets that start before `limit`, or those up to a bad one.
    fn read<S: Outlet>(
        &mut self,
        limit: u64,
        follower: &mut Follower<'_, S>,
    ) -> Result<(), &'static str>;

    /// No packet will continue those so far.
    fn forget<S: Outlet>(&mut self, follower: &mut Follower<'_, S>);
}

pub struct Decoding<D> {
    track: Arc<Track>,
    slice: usize,
    dialect: D,
    pub state: State,
    payload: Payload,
    /// Where the next slice starts, until that is passed.
    border: u64,
    is_seeking: bool,
    is_open: bool,
}

impl<D: Dialect> Decoding<D> {
    pub fn new(track: &Arc<Track>, buffer: usize, slice: usize, options: Options) -> Self {
        let start = &track.starts[slice];
        Self {
            dialect: D::new(track.unit),
            state: State::new(buffer, start, start.ticks, options),
            payload: start.payload(),
            border: start.border.unwrap_or(u64::MAX),
            is_seeking: false,
            is_open: false,
            track: Arc::clone(track),
            slice,
        }
    }

    /// Returns false at the slice's end.
    #[inline(always)]
    pub fn run<S: Outlet>(&mut self, flow: &Flow, graph: &mut Graph, out: &mut S) -> bool {
        loop {
            let has_more = self.payload.reach(self.state.position());
            let (payload, track) = (&self.payload, &*self.track);
            let follower = &mut Follower {
                state: &mut self.state,
                track,
                start: &track.starts[self.slice],
                payload,
                flow,
                graph,
                out,
            };
            if !std::mem::replace(&mut self.is_open, true) {
                follower.open();
            }
            let (position, limit) = (follower.position(), payload.safe_end().min(self.border));
            if position >= self.border {
                if position > self.border {
                    self.dialect.forget(follower);
                    follower.break_off(Fault::Damage, "a packet runs into a sync point");
                }
                if follower.state.is_waiting() && !follower.state.has_read_sync {
                    return false;
                }
                follower.move_to(std::mem::replace(&mut self.border, u64::MAX));
                (follower.state.is_at_border, self.is_seeking) = (true, false);
            } else if !has_more {
                self.dialect.forget(follower);
                if payload.has_failed {
                    follower.break_off(Fault::Damage, "the file ends here, or cannot be read");
                }
                follower.close();
            } else if self.is_seeking {
                let sync = payload.find_sync(position, limit, track.unit.protocol.sync_zeros());
                follower.move_to(sync.unwrap_or(limit));
                self.is_seeking = sync.is_none();
            } else if let Err(cause) = self
                .dialect
                .read(limit.min(position + BURST_BYTES), follower)
            {
                self.dialect.forget(follower);
                follower.break_off(Fault::Damage, cause);
                self.is_seeking = true;
            }
            if follower.is_done() {
                return false;
            } else if out.is_full() {
                return true;
            }
        }
    }
}

impl<D: Dialect> Job for Decoding<D> {
    fn resume(&mut self, flow: &Flow, graph: &mut Graph, out: &mut Writer) -> bool {
        if !self.is_open {
            out.start(None, self.state.clock, None);
        }
        self.run(flow, graph, out)
    }
}
