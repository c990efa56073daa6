//! Keeps what was last decoded of each stream.
//!
//! A stream can be entered only at a packet, which may hold megabytes. One request enters it several
//! times (to find each CPU's last switch, to search back), and the next is as a rule close by. With
//! this, the way from the packet's start is decoded once for all of them.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use sillage_model::{Chunk, Recording, Row, Source, Stream, StreamReader, lock};

/// For all streams together.
const BUDGET_BYTES: usize = 32 << 20;

pub(crate) fn keep_recent_chunks(recording: &mut Recording) {
    let budget = BUDGET_BYTES / recording.streams.len().max(1);
    let wrap = |stream: Stream| Stream {
        reader: Box::new(Reader::new(stream.reader, budget)),
        ..stream
    };
    recording.streams = recording.streams.drain(..).map(wrap).collect();
}

struct Reader {
    inner: Box<dyn StreamReader>,
    budget: usize,
    /// Empty while a pass has it: another at the same time makes its own.
    kept: Arc<Mutex<Option<Stretch>>>,
}

/// Consecutive chunks, each with the last time that it concerns, and the source of those after them.
struct Stretch {
    chunks: VecDeque<(i64, Chunk)>,
    source: Option<Box<dyn Source>>,
    /// Nothing that comes before the chunks concerns this time or a later one.
    complete_from: i64,
    /// The time of the latest event that was decoded.
    latest: i64,
    bytes: usize,
}

struct Replay {
    stretch: Option<Stretch>,
    next: usize,
    from: i64,
    budget: usize,
    home: Arc<Mutex<Option<Stretch>>>,
}

impl Reader {
    fn new(inner: Box<dyn StreamReader>, budget: usize) -> Self {
        let kept = Arc::default();
        Self {
            inner,
            budget,
            kept,
        }
    }

    fn stretch_for(&self, from: i64, window: usize) -> Stretch {
        let kept = lock(&self.kept).take();
        let mut kept = kept.filter(|kept| kept.complete_from <= from);
        if let Some(kept) = kept.take_if(|kept| from <= kept.latest || kept.source.is_none()) {
            return kept;
        }
        let mut fresh = Stretch {
            chunks: VecDeque::new(),
            source: Some(self.inner.open(Some(from), window)),
            complete_from: from,
            latest: i64::MIN,
            bytes: 0,
        };
        // Of the two, the one that has less of the way left.
        fresh.extend(Chunk::default());
        kept.filter(|kept| fresh.source.is_some() && kept.latest >= fresh.latest)
            .filter(|_| fresh.latest > i64::MIN)
            .unwrap_or(fresh)
    }
}

impl StreamReader for Reader {
    fn open(&self, from: Option<i64>, window: usize) -> Box<dyn Source> {
        let Some(from) = from else {
            return self.inner.open(None, window);
        };
        Box::new(Replay {
            stretch: Some(self.stretch_for(from, window)),
            next: 0,
            from,
            budget: self.budget,
            home: Arc::clone(&self.kept),
        })
    }
}

impl Stretch {
    /// Decodes one more chunk, into `chunk`. Returns false at the stream's end.
    fn extend(&mut self, mut chunk: Chunk) -> bool {
        chunk.clear();
        if !self.source.as_mut().is_some_and(|s| s.fill(&mut chunk)) {
            self.source = None;
            return false;
        }
        let last_event = chunk.rows.iter().map(|row| row.time).max();
        if let Some(first) = chunk.rows.first().filter(|_| self.chunks.is_empty()) {
            self.complete_from = self.complete_from.min(first.time.saturating_add(1));
        }
        self.latest = self.latest.max(last_event.unwrap_or(i64::MIN));
        self.bytes += size_of_chunk(&chunk);
        let last = last_event.or(chunk.gap.as_ref().and_then(|gap| gap.end));
        self.chunks.push_back((last.unwrap_or(i64::MAX), chunk));
        true
    }

    fn drop_oldest(&mut self) -> Option<Chunk> {
        let (last, chunk) = self.chunks.pop_front()?;
        self.complete_from = self.complete_from.max(last.saturating_add(1));
        self.bytes -= size_of_chunk(&chunk);
        Some(chunk)
    }
}

fn size_of_chunk(chunk: &Chunk) -> usize {
    size_of::<Chunk>() + chunk.rows.capacity() * size_of::<Row>() + chunk.bytes.len()
}

impl Source for Replay {
    fn fill(&mut self, out: &mut Chunk) -> bool {
        let Some(stretch) = &mut self.stretch else {
            return false;
        };
        loop {
            if self.next == stretch.chunks.len() {
                let mut spare = None;
                while stretch.bytes > self.budget && stretch.chunks.len() > 1 {
                    spare = stretch.drop_oldest();
                }
                self.next = stretch.chunks.len();
                if !stretch.extend(spare.unwrap_or_default()) {
                    return false;
                }
            }
            let (last, chunk) = &stretch.chunks[self.next];
            self.next += 1;
            if *last >= self.from {
                // From here on nothing is passed over, even if time runs backwards.
                if !chunk.rows.is_empty() {
                    self.from = i64::MIN;
                }
                out.rows.extend_from_slice(&chunk.rows);
                out.bytes.put(chunk.bytes.as_slice());
                out.packet.clone_from(&chunk.packet);
                out.gap.clone_from(&chunk.gap);
                (out.held_until, out.input_bytes) = (chunk.held_until, chunk.input_bytes);
                return true;
            }
        }
    }
}

impl Drop for Replay {
    fn drop(&mut self) {
        *lock(&self.home) = self.stretch.take();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const CHUNK_ROWS: usize = 4;
    const PACKET_ROWS: usize = 40;

    /// Events at these times, whose `cycles` are their numbers, and a count of chunks decoded.
    #[derive(Clone)]
    struct Packets {
        times: Vec<i64>,
        next: usize,
        decoded: Arc<AtomicUsize>,
    }

    impl StreamReader for Packets {
        fn open(&self, from: Option<i64>, _: usize) -> Box<dyn Source> {
            let first = self.times.partition_point(|&time| Some(time) < from);
            let next = first - first % PACKET_ROWS;
            Box::new(Self {
                next,
                ..self.clone()
            })
        }
    }

    impl Source for Packets {
        fn fill(&mut self, chunk: &mut Chunk) -> bool {
            let numbers = self.next..self.times.len().min(self.next + CHUNK_ROWS);
            self.next = numbers.end;
            self.decoded.fetch_add(1, Ordering::Relaxed);
            let row = |number: usize| Row::new(self.times[number], number as u64, 0, 0);
            chunk.rows.extend(numbers.map(row));
            !chunk.rows.is_empty()
        }
    }

    fn packets(times: Vec<i64>) -> Packets {
        Packets {
            times,
            next: 0,
            decoded: Arc::default(),
        }
    }

    fn read(reader: &dyn StreamReader, from: i64, count: usize) -> Vec<u64> {
        let (mut source, mut chunk) = (reader.open(Some(from), 0), Chunk::default());
        let mut found = Vec::new();
        while found.len() < count && source.fill(&mut chunk) {
            let rows = chunk.rows.iter().filter(|row| row.time >= from);
            found.extend(rows.map(|row| row.cycles));
            chunk.clear();
        }
        found
    }

    #[test]
    fn a_packet_is_decoded_once_for_requests_close_together() {
        let packets = packets((0..400).collect());
        let reader = Reader::new(Box::new(packets.clone()), usize::MAX);
        assert_eq!(read(&reader, 110, 1), [110, 111]);
        let decoded = packets.decoded.load(Ordering::Relaxed);
        assert_eq!(read(&reader, 85, 1), [85, 86, 87]);
        assert_eq!(read(&reader, 103, 1), [103]);
        assert_eq!(packets.decoded.load(Ordering::Relaxed), decoded);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
        })]

        #[test]
        fn gives_what_the_stream_itself_does(
            mut times in prop::collection::vec(0..150i64, 0..300),
            requests in prop::collection::vec((-5..160i64, 0..60usize), 1..30),
            budget in 0..8000usize,
        ) {
            times.sort();
            let packets = packets(times);
            let reader = Reader::new(Box::new(packets.clone()), budget);
            for (from, count) in requests {
                prop_assert_eq!(read(&reader, from, count), read(&packets, from, count));
            }
        }
    }
}
