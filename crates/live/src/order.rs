//! Holds each event until nothing earlier can come, or until it has waited long enough.
//!
//! A *gate* stands for whatever may still send: a stream, or a whole link. It tells the time that it
//! has reached, and events before every gate's time are let out. A gate that has found nothing for
//! the time of the *hold* no longer keeps back those that have waited as long.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use sillage_model::{Chunk, Chunks, NO_TIME, Row, Span, SpanDecoder, Spans, StreamReader};

/// With more than this waiting, only the streams that are furthest behind are read.
const AHEAD_BYTES: usize = 8 << 20;

/// With more than this, the oldest events no longer wait for a gate that has been silent for the
/// time of the hold.
const USUAL_BYTES: usize = 24 << 20;

/// With more than this, nothing waits for a silent gate, unless the others can be left unread.
const MOST_BYTES: usize = 40 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gate(usize);

/// Chunks, by lane.
pub type Round = Vec<(usize, Vec<Chunk>)>;

struct Opening {
    reached: i64,
    silent_since: Option<Duration>,
}

/// Events that came together.
struct Arrival {
    at: Duration,
    latest: i64,
    bytes: usize,
}

pub struct Order {
    pub hold: Duration,
    /// The feed reads only the gates that it [is asked to](Self::wants).
    pub is_heeded: bool,
    /// The time spent on the source. It stands still while a slow reader keeps the source waiting.
    pub now: Duration,
    gates: Vec<Opening>,
    open: Vec<Gate>,
    /// By lane.
    queues: Vec<VecDeque<Chunk>>,
    bytes: usize,
    /// Those that may still wait, and their size.
    arrivals: VecDeque<Arrival>,
    young_bytes: usize,
    /// Events before this have waited long enough.
    overdue: i64,
    /// The earliest time of a gate that was still waited for.
    laggard: i64,
    /// The latest event that has been let out.
    pub latest: i64,
    has_overtaken: bool,
}

fn size_of_chunk(chunk: &Chunk) -> usize {
    size_of::<Chunk>() + chunk.rows.capacity() * size_of::<Row>() + chunk.bytes.padded().len()
}

fn span_of(chunk: &Chunk) -> Span {
    let mut span = Span::EMPTY;
    chunk.rows.iter().for_each(|row| span.include(row.time));
    span
}

impl Order {
    pub fn new(hold: Duration) -> Self {
        Self {
            hold,
            is_heeded: false,
            now: Duration::ZERO,
            gates: Vec::new(),
            open: Vec::new(),
            queues: Vec::new(),
            bytes: 0,
            arrivals: VecDeque::new(),
            young_bytes: 0,
            overdue: NO_TIME,
            laggard: NO_TIME,
            latest: NO_TIME,
            has_overtaken: false,
        }
    }

    pub fn open_gate(&mut self) -> Gate {
        self.open.push(Gate(self.gates.len()));
        self.gates.push(Opening {
            reached: NO_TIME,
            silent_since: None,
        });
        Gate(self.gates.len() - 1)
    }

    /// Nothing before `time` will come through the gate. With no news, it is silent.
    pub fn reach(&mut self, gate: Gate, time: Option<i64>) {
        let own = &mut self.gates[gate.0];
        match time.filter(|&time| time > own.reached) {
            Some(time) => (own.reached, own.silent_since) = (time, None),
            None => _ = own.silent_since.get_or_insert(self.now),
        }
    }

    pub fn reached(&self, gate: Gate) -> i64 {
        self.gates[gate.0].reached
    }

    pub fn close(&mut self, gate: Gate) {
        self.open.retain(|&own| own != gate);
    }

    pub fn close_all(&mut self) {
        self.open.clear();
    }

    /// Whether a source that can be left unread is to be read now.
    pub fn wants(&self, gate: Gate) -> bool {
        self.bytes <= AHEAD_BYTES || self.reached(gate) <= self.laggard
    }

    /// If they `may_overlap`, they are sorted in among those that the lane has.
    pub fn add(&mut self, lane: usize, mut chunks: Vec<Chunk>, may_overlap: bool) {
        self.queues
            .resize_with(self.queues.len().max(lane + 1), VecDeque::new);
        let lasts = chunks
            .iter()
            .filter_map(|chunk| Some(chunk.rows.last()?.time));
        let (latest, bytes) = (
            lasts.max().unwrap_or(NO_TIME),
            chunks.iter().map(size_of_chunk).sum(),
        );
        self.arrivals.push_back(Arrival {
            at: self.now,
            latest,
            bytes,
        });
        self.young_bytes += bytes;
        let (queue, first) = (
            &mut self.queues[lane],
            chunks.iter().find_map(|it| it.rows.first()),
        );
        let is_later =
            |chunk: &Chunk| chunk.rows.last().map(|row| row.time) > first.map(|row| row.time);
        let overlapping = queue.iter().rev().take_while(|it| {
            may_overlap && first.is_some() && (it.rows.is_empty() || is_later(it))
        });
        let start = queue.len() - overlapping.count();
        if start < queue.len() {
            self.bytes -= queue.range(start..).map(size_of_chunk).sum::<usize>();
            chunks = sorted(queue.drain(start..).chain(chunks));
        }
        self.bytes += chunks.iter().map(size_of_chunk).sum::<usize>();
        queue.extend(chunks);
    }

    /// Lets out all that waits, and forgets all times.
    pub fn restart(&mut self) -> Round {
        let open = std::mem::take(&mut self.open);
        let released = self.release();
        open.iter()
            .for_each(|gate| self.gates[gate.0].reached = NO_TIME);
        self.arrivals.clear();
        (self.open, self.young_bytes, self.overdue, self.latest) = (open, 0, NO_TIME, NO_TIME);
        released
    }

    /// The time before which events are let out now.
    fn horizon(&mut self) -> i64 {
        while let Some(oldest) = self.arrivals.front()
            && (self.now - oldest.at >= self.hold
                || self.young_bytes > USUAL_BYTES
                || oldest.latest <= self.latest)
        {
            self.overdue = self.overdue.max(oldest.latest.saturating_add(1));
            self.young_bytes -= oldest.bytes;
            self.arrivals.pop_front();
        }
        let patience = if self.bytes > MOST_BYTES && !self.is_heeded {
            Duration::ZERO
        } else {
            self.hold
        };
        let mut horizon = i64::MAX;
        self.laggard = i64::MAX;
        for gate in self.open.iter().map(|gate| &self.gates[gate.0]) {
            if gate
                .silent_since
                .is_some_and(|since| self.now - since >= patience)
            {
                self.has_overtaken |= self.overdue > gate.reached;
                horizon = horizon.min(gate.reached.max(self.overdue));
            } else {
                self.laggard = self.laggard.min(gate.reached);
            }
        }
        horizon.min(self.laggard)
    }

    /// The chunks whose turn has come.
    pub fn release(&mut self) -> Round {
        let horizon = self.horizon();
        let is_due = |time: i64| time < horizon || time == NO_TIME || horizon == i64::MAX;
        // A lone stream that goes back in time has done so by itself.
        let can_be_late = self.queues.len() > 1 || self.has_overtaken;
        let (before, mut released) = (if can_be_late { self.latest } else { NO_TIME }, Vec::new());
        for (lane, queue) in self.queues.iter_mut().enumerate() {
            let mut chunks = Vec::new();
            while let Some(front) = queue.front()
                && is_due(
                    front
                        .rows
                        .first()
                        .map(|row| row.time)
                        .or(front.gap.as_ref().and_then(|it| it.begin))
                        .unwrap_or(NO_TIME),
                )
                && let Some(mut chunk) = queue.pop_front()
            {
                self.bytes -= size_of_chunk(&chunk);
                let came_late = chunk.is_late;
                let is_late = |row: &Row| came_late || row.time < before && row.time != NO_TIME;
                chunk.is_late = chunk.rows.first().is_some_and(is_late);
                if let Some(end) = chunk
                    .rows
                    .iter()
                    .position(|row| !is_due(row.time) || chunk.is_late && !is_late(row))
                {
                    queue.push_front(chunk.split_off(end));
                    queue[0].is_late = came_late;
                    self.bytes += size_of_chunk(&queue[0]);
                }
                self.latest = self
                    .latest
                    .max(chunk.rows.last().map_or(NO_TIME, |row| row.time));
                chunks.push(chunk);
            }
            released.extend((!chunks.is_empty()).then_some((lane, chunks)));
        }
        released
    }
}

#[derive(Clone)]
struct Held(Arc<Mutex<Vec<Chunk>>>);

impl SpanDecoder for Held {
    fn decode(&mut self, span: usize, chunk: &mut Chunk) {
        *chunk = std::mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner)[span]);
    }
}

fn sorted(chunks: impl Iterator<Item = Chunk>) -> Vec<Chunk> {
    let (gaps, events): (Vec<_>, Vec<_>) = chunks.partition(|chunk| chunk.rows.is_empty());
    let spans = Vec::from_iter(events.iter().map(span_of));
    let gaps = gaps.into_iter().filter_map(|chunk| chunk.gap).collect();
    Chunks::drain(&mut *Spans::new(spans, gaps, Held(Arc::new(Mutex::new(events)))).open(None, 0))
}

#[cfg(test)]
pub(crate) mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use sillage_model::load_u64;

    use super::*;

    const HOLD: Duration = Duration::from_secs(2);

    /// Each event's one field is its time.
    pub(crate) fn chunk_of(times: &[i64]) -> Chunk {
        let mut chunk = Chunk::default();
        for &time in times {
            chunk.rows.push(Row::new(time, 0, 0, chunk.bytes.len()));
            chunk.bytes.put(&time.to_le_bytes());
        }
        chunk
    }

    /// Late times are negative.
    fn released(order: &mut Order) -> Vec<i64> {
        let mut times = Vec::new();
        for chunk in order.release().into_iter().flat_map(|it| it.1) {
            for row in &chunk.rows {
                assert_eq!(
                    load_u64(&chunk.bytes.as_slice()[row.offset as usize..]) as i64,
                    row.time
                );
                times.push(if chunk.is_late { -row.time } else { row.time });
            }
        }
        times
    }

    fn send(order: &mut Order, lane: usize, times: &[i64]) {
        order.add(lane, vec![chunk_of(times)], false);
        order.reach(Gate(lane), times.last().map(|last| last + 1));
    }

    fn two_gates() -> Order {
        let mut order = Order::new(HOLD);
        _ = [order.open_gate(), order.open_gate()];
        order
    }

    #[test]
    fn a_silent_gate_holds_the_others_for_the_hold_and_then_comes_late() {
        let mut order = two_gates();
        send(&mut order, 0, &[10, 20, 30]);
        order.reach(Gate(1), Some(15));
        assert_eq!(released(&mut order), [10]);
        order.reach(Gate(1), None);
        order.now = HOLD - Duration::from_millis(1);
        assert!(released(&mut order).is_empty());
        order.now = HOLD;
        assert_eq!(released(&mut order), [20, 30]);
        send(&mut order, 1, &[25, 30, 40]);
        assert_eq!(released(&mut order), [-25, 30]);
        order.close_all();
        assert_eq!(released(&mut order), [40]);
    }

    #[test]
    fn after_a_long_silence_of_all_the_first_to_send_still_waits() {
        let mut order = two_gates();
        (0..2).for_each(|gate| order.reach(Gate(gate), None));
        order.now = 10 * HOLD;
        send(&mut order, 0, &[20]);
        assert!(released(&mut order).is_empty());
        send(&mut order, 1, &[10, 30]);
        assert_eq!(released(&mut order), [20, 10]);
    }

    #[test]
    fn a_gate_that_is_only_left_unread_is_never_overtaken() {
        let mut order = two_gates();
        send(&mut order, 0, &[10]);
        send(&mut order, 1, &[1000]);
        order.now = 10 * HOLD;
        assert_eq!(released(&mut order), [10]);
    }

    #[test]
    fn what_waits_for_a_silent_gate_is_bounded() {
        let mut order = two_gates();
        order.reach(Gate(1), None);
        let mut count = 0;
        for first in (0..4_000_000).step_by(10_000) {
            send(&mut order, 0, &Vec::from_iter(first..first + 10_000));
            count += order
                .release()
                .iter()
                .flat_map(|it| &it.1)
                .map(|it| it.rows.len())
                .sum::<usize>();
            assert!(order.bytes <= MOST_BYTES);
        }
        assert!(count > 3_000_000);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
        })]

        #[test]
        fn overlapping_runs_come_out_sorted(mut runs in prop::collection::vec(prop::collection::vec(1..200i64, 1..20), 1..8)) {
            let mut order = Order::new(HOLD);
            for run in &mut runs {
                run.sort();
                order.add(0, vec![chunk_of(run)], true);
            }
            let mut expected = runs.concat();
            expected.sort();
            prop_assert_eq!(released(&mut order), expected);
            prop_assert_eq!(order.bytes, 0);
        }
    }
}
