//! Streams whose events have their time or their CPU in a field.

use std::collections::VecDeque;
use std::sync::Arc;

use sillage_model::{
    Batch, Chunk, Chunks, Clock, Declarations, Event, EventClass, Field, Gap, Merge, NO_TIME,
    Origin, Recording, Rounding, Row, Run, Scope, Source, Stream, StreamReader, Type,
};

use super::Map;
use super::role::{is_number, typed};

/// How one trace's events are timed and placed.
struct Plan {
    classes: Arc<[EventClass]>,
    /// By class, the field and the mask of the bits that count.
    times: Vec<Option<(Field, u64)>>,
    cpus: Vec<Option<Field>>,
    clock: Option<Clock>,
}

struct Reader {
    inner: Box<dyn StreamReader>,
    plan: Arc<Plan>,
    /// The counter's first value, if the stream has one.
    first: Option<u64>,
}

struct Pass {
    merge: Merge,
    batch: Batch,
    plan: Arc<Plan>,
    /// The counter, with its wraps added.
    cycles: Option<u64>,
    ready: VecDeque<Chunk>,
}

fn is_needed(map: &Map) -> bool {
    map.time.is_some() || map.cpu.is_some()
}

/// `maps` has one for each trace.
pub(crate) fn wrap_streams(recording: &mut Recording, maps: &[Option<Map>]) {
    if !maps.iter().flatten().any(is_needed) {
        return;
    }
    let classes = Arc::from(recording.classes.clone());
    let plan = |map: &Option<Map>| {
        let map = map.as_ref().filter(|map| is_needed(map))?;
        Some(Arc::new(Plan::new(map, &classes)))
    };
    let plans: Vec<_> = maps.iter().map(plan).collect();
    let wrap = |stream: Stream| match &plans[stream.trace] {
        Some(plan) => plan.wrap(stream),
        None => stream,
    };
    recording.streams = recording.streams.drain(..).map(wrap).collect();
}

impl Plan {
    fn new(map: &Map, classes: &Arc<[EventClass]>) -> Self {
        let time = |class: &EventClass| {
            let time = map.time.as_ref()?;
            let is_named = time.events.iter().any(|event| event.text == class.name);
            let field = typed(class, &time.field.text, is_number)
                .filter(|_| is_named || time.events.is_empty())?;
            let size = field.types(class).into_iter().find_map(|ty| match ty {
                Type::Integer(integer) => Some(integer.bits),
                _ => None,
            })?;
            let bits = size.min(time.bits.unwrap_or(64)).max(1);
            Some((field, u64::MAX >> (64 - bits)))
        };
        let cpu = |class| typed(class, &map.cpu.as_ref()?.text, is_number);
        let frequency = map.time.as_ref().map(|time| time.frequency);
        Self {
            times: classes.iter().map(time).collect(),
            cpus: classes.iter().map(cpu).collect(),
            clock: frequency.and_then(|it| Clock::new(Origin::Unknown, it, 0, 0, Rounding::Exact)),
            classes: Arc::clone(classes),
        }
    }

    fn wrap(self: &Arc<Self>, stream: Stream) -> Stream {
        let is_timed = (self.times[stream.classes.clone()].iter()).any(Option::is_some);
        let is_placed = (self.cpus[stream.classes.clone()].iter()).any(Option::is_some);
        let first = is_timed
            .then(|| self.first_count(stream.reader.open(None, 4 << 10)))
            .flatten();
        if first.is_none() && !is_placed {
            return stream;
        }
        Stream {
            clock: first.map_or(stream.clock, |_| self.clock.clone()),
            span: stream.span.filter(|_| first.is_none()),
            cpu: stream.cpu.filter(|_| !is_placed),
            reader: Box::new(Reader {
                inner: stream.reader,
                plan: Arc::clone(self),
                first,
            }),
            ..stream
        }
    }

    fn first_count(&self, source: Box<dyn Source>) -> Option<u64> {
        let mut merge = Merge::new(vec![source], None);
        let (mut batch, mut first) = (Batch::default(), None);
        while first.is_none() && merge.fill(&mut batch) {
            first = (batch.events(&self.classes)).find_map(|event| self.count(&event, 0));
        }
        first
    }

    /// The counter at this event, given what it was before.
    fn count(&self, event: &Event<'_>, before: u64) -> Option<u64> {
        let (field, mask) = self.times[event.row.class as usize].as_ref()?;
        let value = event.integer(field)? as u64;
        Some(match *mask {
            u64::MAX => value,
            mask => before.saturating_add(value.wrapping_sub(before) & mask),
        })
    }
}

impl StreamReader for Reader {
    /// Always from the start: the wraps so far, and each CPU's last switch, are found in no other way.
    fn open(&self, _: Option<i64>, window: usize) -> Box<dyn Source> {
        Box::new(Pass::new(
            &self.plan,
            self.inner.open(None, window),
            self.first,
        ))
    }
}

/// Times and places the runs of a live trace, which must be done before they can be put in order.
pub struct Placer(Arc<Plan>);

impl Placer {
    /// `None` if the trace's map has no need of one.
    pub fn new(declared: &Declarations, given: Option<&Map>) -> Option<Self> {
        let map = super::choose(&declared.trace, &Vec::from_iter(&declared.classes), given)
            .filter(is_needed)?;
        Some(Self(Arc::new(Plan::new(
            &map,
            &declared.classes.clone().into(),
        ))))
    }

    /// `counter` is the stream's, with its wraps, from one run to the next.
    pub fn place(&self, run: &mut Run, counter: &mut Option<u64>) {
        let copy = || Box::new(Chunks(run.chunks.iter().cloned().collect()));
        let first = counter.or_else(|| self.0.first_count(copy()));
        let mut pass = Pass::new(
            &self.0,
            Box::new(Chunks(std::mem::take(&mut run.chunks).into())),
            first,
        );
        (run.chunks, *counter) = (Chunks::drain(&mut pass), pass.cycles);
        if first.is_some() {
            (run.clock, run.begin, run.end) = (self.0.clock.clone(), None, None);
        }
        run.cpu.take_if(|_| self.0.cpus.iter().any(Option::is_some));
    }
}

impl Pass {
    fn new(plan: &Arc<Plan>, source: Box<dyn Source>, cycles: Option<u64>) -> Self {
        Self {
            merge: Merge::new(vec![source], None),
            batch: Batch::default(),
            plan: Arc::clone(plan),
            cycles,
            ready: VecDeque::new(),
        }
    }

    fn time(&self) -> Option<i64> {
        let clock = self.plan.clock.as_ref()?;
        Some(clock.nanoseconds(self.cycles?))
    }

    fn add_gap(&mut self, mut gap: Gap) {
        if let Some(time) = self.time() {
            (gap.begin, gap.end) = (Some(time).filter(|&time| time != NO_TIME), None);
        }
        gap.cpu = gap
            .cpu
            .filter(|_| self.plan.cpus.iter().all(Option::is_none));
        self.ready.push_back(Chunk {
            gap: Some(gap),
            ..Chunk::default()
        });
    }

    fn add_event(&mut self, batch: &Batch, event: &Event<'_>, starts_packet: bool) {
        self.cycles = (self.cycles).map(|it| self.plan.count(event, it).unwrap_or(it));
        let own_time = self.time().zip(self.cycles);
        let (time, cycles) = own_time.unwrap_or((event.row.time, event.row.cycles));
        let cpu = match &self.plan.cpus[event.row.class as usize] {
            Some(field) => event.integer(field).and_then(|cpu| cpu.try_into().ok()),
            None => event.segment.cpu,
        };
        let size = |scope| {
            let structure = event.class.scope(scope);
            structure.map_or(0, |it| it.size_in(event.scope_bytes(scope)))
        };
        let goes_on = |last: &Chunk| last.gap.is_none() && last.packet.cpu == cpu;
        if starts_packet || !self.ready.back().is_some_and(goes_on) {
            let gaps = self.ready.iter_mut().rev().map_while(|it| it.gap.as_mut());
            gaps.for_each(|gap| gap.end = gap.end.or(gap.begin.map(|begin| time.max(begin))));
            let mut chunk = Chunk::default();
            chunk.packet.cpu = cpu;
            chunk.packet.context = batch.context_of(event.segment)[..size(Scope::Packet)].into();
            self.ready.push_back(chunk);
        }
        if let Some(chunk) = self.ready.back_mut() {
            let size: usize = Scope::ALL[1..].iter().copied().map(size).sum();
            let row = Row::new(time, cycles, event.row.class, chunk.bytes.len());
            chunk.rows.push(row);
            chunk.bytes.put(&event.bytes()[..size]);
        }
    }

    fn read_batch(&mut self) -> bool {
        let (mut batch, plan) = (std::mem::take(&mut self.batch), Arc::clone(&self.plan));
        let is_filled = self.merge.fill(&mut batch);
        let (mut gaps, mut segment) = (batch.gaps.iter().peekable(), None);
        for (index, event) in batch.events(&plan.classes).enumerate() {
            while let Some((_, gap)) = gaps.next_if(|(before, _)| *before <= index) {
                self.add_gap(gap.clone());
            }
            let own = event.row.segment;
            self.add_event(&batch, &event, segment.replace(own) != Some(own));
        }
        gaps.for_each(|(_, gap)| self.add_gap(gap.clone()));
        if let Some(last) = self.ready.back_mut() {
            last.input_bytes += batch.input_bytes;
        }
        self.batch = batch;
        is_filled
    }
}

impl Source for Pass {
    fn fill(&mut self, chunk: &mut Chunk) -> bool {
        // A gap waits for the event that tells its end, unless very many come in a row.
        const HELD: usize = 1024;
        while self.ready.len() < HELD
            && self.ready.iter().all(|chunk| chunk.gap.is_some())
            && self.read_batch()
        {}
        self.ready.pop_front().map(|next| *chunk = next).is_some()
    }
}
