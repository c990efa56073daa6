//! Records that are still arriving.
//!
//! Each CPU is read anew from its last anchor, as a file would be. Its records are given up to the
//! last anchor that nothing still to come can cast doubt on.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use sillage_model::{
    Backlog, Chunk, Clock, Declarations, Harvest, LiveDecoder, NANOS_PER_SECOND, Notice, Severity,
    Trace, Urgency,
};

use crate::events::EVENTS;
use crate::events_of_cpu::{Checkpoint, CpuEvents, Step, Visitor};
use crate::format::{Format, SIGNATURE};
use crate::header::Header;
use crate::index::Index;
use crate::names::{Names, Namings, Occasion};
use crate::records::Record;
use crate::run::{Origin, Run};
use crate::source::{Packer, Shared, add_classes};
use crate::storage::{Arrived, Storage, Window};
use crate::trace::FORMAT;

/// A CPU whose last anchor is so far back is timed afresh.
const MOST_BACKLOG: u64 = 16 << 20;

/// A CPU that is so far behind the others no longer holds back their records, whose names it may have.
const MOST_LAG: i64 = 2 * NANOS_PER_SECOND;

const CHUNK_ROWS: usize = 1024;

pub struct LiveRecords {
    origin: Origin,
    backlog: Backlog,
    header: Option<Header>,
    /// Where the next reading starts, and whose items are there.
    resume: (u64, usize),
    /// How far the last reading went, and with what urgency.
    tried: (u64, Urgency),
    second_round: Option<u64>,
    cpus: Vec<Cpu>,
    /// By event number, one bit for each combination of doubts that has occurred.
    seen: Vec<u8>,
    classes: Vec<u32>,
    namings: Namings,
    names: Arc<Names>,
    has_restarted: bool,
}

#[derive(Clone, Copy, Default)]
struct Cpu {
    from: Checkpoint,
    /// Its records before this offset have been given.
    given: u64,
    /// None of its others is earlier.
    reached: Option<i64>,
}

/// What one CPU has that has not been given.
#[derive(Default)]
struct Look {
    given: u64,
    span: Option<(i64, i64)>,
    checkpoints: Vec<Checkpoint>,
    seen: Vec<(u16, u8)>,
    namings: Vec<(Record, Occasion, Vec<u8>, i64)>,
    last_head: Option<u32>,
}

impl Visitor for Look {
    fn event(&mut self, record: &Record, time: i64, doubt: u8, name: &[u8]) {
        if record.kind.is_timed() {
            self.span.get_or_insert((time, time)).1 = time;
        }
        if record.offset >= self.given {
            self.seen.push((record.event, doubt));
            self.namings
                .extend(Occasion::of(record.kind).map(|it| (*record, it, name.into(), time)));
        }
    }

    fn checkpoint(&mut self, checkpoint: Checkpoint) {
        self.checkpoints.push(checkpoint);
    }
}

struct Within<'a>(Packer<'a>, &'a Range<u64>);

impl Visitor for Within<'_> {
    #[inline]
    fn event(&mut self, record: &Record, time: i64, doubt: u8, name: &[u8]) {
        if self.1.contains(&record.offset) {
            self.0.event(record, time, doubt, name);
        }
    }
}

impl LiveRecords {
    /// Where the records start among the first bytes of a source.
    pub fn find(start: &[u8]) -> Option<usize> {
        let is_first = start.len() >= SIGNATURE && Format::announced(start).is_some();
        is_first.then_some(0).or_else(|| Format::find_run(start))
    }

    pub fn is_log(start: &[u8]) -> bool {
        crate::log::has_marker(start)
    }

    pub fn new(shown: PathBuf) -> Self {
        Self {
            origin: Origin {
                path: shown,
                dump: None,
            },
            backlog: Backlog::default(),
            header: None,
            resume: (0, 0),
            tried: (0, Urgency::None),
            second_round: None,
            cpus: Vec::new(),
            seen: vec![0; EVENTS],
            classes: Vec::new(),
            namings: Namings::default(),
            names: Arc::default(),
            has_restarted: false,
        }
    }

    fn error(&self, code: &'static str, offset: u64, message: &str) -> Box<Notice> {
        Box::new(self.origin.notice(Severity::Error, code, offset, message))
    }

    /// `None` until an item has come after it.
    fn header(&mut self, urgency: Urgency) -> Result<Option<Header>, Box<Notice>> {
        let bytes = self.backlog.bytes();
        let is_complete = urgency == Urgency::End || bytes.len() >= Header::ROOM;
        if self.header.is_none() {
            let start = Self::find(bytes).unwrap_or(0);
            match Header::read(&bytes[start..]) {
                Ok(header)
                    if is_complete
                        || start + header.size + header.format.item_size() <= bytes.len() =>
                {
                    self.resume.0 = (start + header.size) as u64;
                    self.header = Some(header);
                }
                Err((at, cause)) if is_complete || bytes.len() >= start + 2 * SIGNATURE => {
                    return Err(self.error("bad-record-header", (start + at) as u64, &cause));
                }
                _ => {}
            }
        }
        Ok(self.header.clone())
    }

    fn events(&self, run: &Arc<Run>, cpu: usize, first_time: i64) -> CpuEvents {
        CpuEvents::new(run, cpu, self.cpus[cpu].from, first_time, Window::LARGE)
    }

    fn look(&self, run: &Arc<Run>, cpu: usize) -> Look {
        let mut look = Look {
            given: self.cpus[cpu].given,
            ..Look::default()
        };
        let mut events = self.events(run, cpu, 0);
        while !matches!(events.step(&mut look), Step::End) {}
        look.last_head = events.head();
        look
    }

    /// For each CPU, where it is to be read from next time and how far it is given now.
    fn plan(&self, run: &Run, looks: &[Look], urgency: Urgency) -> Vec<Cpu> {
        let lasts = looks.iter().filter_map(|look| Some(look.span?.1));
        let latest = lasts.clone().max().unwrap_or(0);
        let has_all = self.second_round.is_some() || run.header.cpus == Some(1);
        let agreed = lasts
            .filter(|last| latest - last < MOST_LAG)
            .min()
            .filter(|_| has_all);
        let torn = run.index.holes.last().filter(|hole| !hole.is_inside);
        let whole = torn.map_or(self.backlog.end(), |hole| hole.bytes.start);
        let next = |((look, cpu), extents): ((&Look, &Cpu), &Vec<Range<u64>>)| {
            // Before version 10, only the next chunk shows whether one was overwritten.
            let is_sure = |it: &&Checkpoint| {
                urgency >= Urgency::Overdue
                    || Some(it.time) <= agreed && (it.head.is_none() || it.head != look.last_head)
            };
            let sure = look.checkpoints.iter().take_while(is_sure).last();
            let mut from = sure.copied().unwrap_or(cpu.from);
            let (mut given, mut reached) = (from.offset.max(cpu.given), sure.map(|it| it.time));
            let is_too_far = whole.saturating_sub(from.offset.max(self.resume.0)) > MOST_BACKLOG;
            if urgency == Urgency::End {
                given = u64::MAX;
            } else if let Some((_, last)) = look
                .span
                .filter(|_| urgency >= Urgency::Overdue || is_too_far)
            {
                (given, reached) = (whole.max(given), Some(last + 1));
            }
            if is_too_far {
                let end = extents.last().map_or(from.offset, |it| it.end);
                (from.offset, from.time) = (end, look.span.map_or(from.time, |it| it.1));
            }
            Cpu {
                from,
                given,
                reached: reached.max(cpu.reached),
            }
        };
        looks
            .iter()
            .zip(&self.cpus)
            .zip(&run.index.extents)
            .map(next)
            .collect()
    }

    fn learn_names(&mut self, looks: &[Look], plan: &[Cpu], has_rounds: bool) {
        if looks.iter().all(|look| look.namings.is_empty()) {
            return;
        }
        let earliest = self.cpus.iter().filter_map(|cpu| cpu.reached).min();
        self.namings.forget_before(earliest.unwrap_or(0) - MOST_LAG);
        let mut all = self.namings.clone();
        for (look, cpu) in looks.iter().zip(plan) {
            for (record, occasion, name, time) in &look.namings {
                let is_early = self.second_round.is_none_or(|start| record.offset < start);
                let kept = (record.offset < cpu.given).then_some(&mut self.namings);
                for namings in [&mut all].into_iter().chain(kept) {
                    namings.add(record.data, name, *time, *occasion, is_early);
                }
            }
        }
        self.names = Arc::new(all.settle(has_rounds));
    }

    fn declare(&mut self, run: &Run, looks: &[Look]) -> Option<Declarations> {
        let before = self.seen.clone();
        for &(event, doubt) in looks.iter().flat_map(|look| &look.seen) {
            self.seen[usize::from(event)] |= 1 << doubt;
        }
        (self.seen != before).then(|| {
            let mut classes = Vec::new();
            self.classes = add_classes(run, &self.seen, 0, &mut classes);
            let trace = Trace {
                paths: vec![self.origin.path.clone()],
                format: FORMAT,
                env: run.header.env(),
                ..Trace::default()
            };
            Declarations {
                trace,
                families: vec![(0, 0..classes.len())],
                classes,
            }
        })
    }

    fn pack(
        &self,
        shared: &Shared,
        cpu: usize,
        first_time: i64,
        offsets: Range<u64>,
    ) -> Vec<Chunk> {
        let (mut events, mut chunks) = (self.events(&shared.run, cpu, first_time), Vec::new());
        let mut step = Step::Events;
        while !matches!(step, Step::End) && !offsets.is_empty() {
            let mut chunk = Chunk::default();
            let mut within = Within(Packer::new(shared, cpu as u32, &mut chunk), &offsets);
            step = events.step(&mut within);
            while matches!(step, Step::Events) && within.0.chunk.rows.len() < CHUNK_ROWS {
                step = events.step(&mut within);
            }
            chunks.extend((!chunk.rows.is_empty()).then_some(chunk));
            if let Step::Loss(loss) = &step
                && offsets.contains(&loss.record.offset)
            {
                chunks.push(Chunk {
                    gap: Some(shared.gap(loss, cpu as u32, &events)),
                    ..Chunk::default()
                });
            }
        }
        chunks
    }
}

impl LiveDecoder for LiveRecords {
    fn feed(&mut self, bytes: &[u8], mut urgency: Urgency) -> Result<Harvest, Box<Notice>> {
        if self.has_restarted {
            let message = "a new header shows that the target has started anew; follow it again";
            return Err(self.error("restarted", self.tried.0, message));
        }
        self.backlog.add(bytes);
        let ((start, first_cpu), end) = (self.resume, self.backlog.end());
        // Reading again only once a share is new keeps the time linear.
        let is_worth = 4 * (end - self.tried.0) > end - start
            || urgency > Urgency::None && (end, urgency) > self.tried;
        let Some(header) = self.header(urgency)?.filter(|_| is_worth) else {
            return Ok(Harvest::default());
        };
        let (start, storage) = (self.resume.0, Storage::new(Arrived(self.backlog.clone())));
        let index = Index::build(&storage, &header, start..end, first_cpu);
        let index = index.map_err(|cause| self.error("unreadable", start, &cause.to_string()))?;
        self.tried = (end, urgency);
        if let Some(next) = index.next_run {
            (self.has_restarted, self.tried.0, urgency) = (true, next, Urgency::End);
        }
        self.second_round = self.second_round.or(index.second_round);
        let count = index.extents.len();
        self.cpus.resize(count.max(self.cpus.len()), Cpu::default());
        let run = Arc::new(Run {
            storage,
            origin: self.origin.clone(),
            start,
            header,
            index,
        });
        let looks = Vec::from_iter((0..count).map(|cpu| self.look(&run, cpu)));
        let plan = self.plan(&run, &looks, urgency);
        self.learn_names(&looks, &plan, run.header.cpus != Some(1));
        let mut harvest = Harvest {
            declarations: self.declare(&run, &looks),
            ..Harvest::default()
        };
        let shared = Shared {
            run: Arc::clone(&run),
            names: Arc::clone(&self.names),
            clock: Clock::plain(),
            classes: self.classes.clone(),
        };
        let first_time = looks.iter().filter_map(|look| Some(look.span?.0)).min();
        for (cpu, (look, next)) in looks
            .iter()
            .zip(plan)
            .enumerate()
            .filter(|_| first_time.is_some())
        {
            let begin = look.span.map(|(first, _)| first).or(first_time);
            let chunks = self.pack(
                &shared,
                cpu,
                begin.unwrap_or(0),
                self.cpus[cpu].given..next.given,
            );
            harvest
                .runs
                .extend((!chunks.is_empty()).then(|| sillage_model::Run {
                    id: cpu as u64,
                    cpu: Some(cpu as u32),
                    clock: Some(Clock::plain()),
                    path: self.origin.path.clone(),
                    begin,
                    chunks,
                    ..Default::default()
                }));
            self.cpus[cpu] = next;
        }
        let active = || (0..count).filter(|&cpu| !run.index.extents[cpu].is_empty());
        let needed = active().filter_map(|cpu| {
            let from = self.cpus[cpu].from.offset;
            let extent = run.index.extents[cpu].iter().find(|it| it.end > from)?;
            Some((from.max(extent.start), cpu))
        });
        let ends = active().filter_map(|cpu| Some((run.index.extents[cpu].last()?.end, cpu)));
        self.resume = needed.min().or(ends.max()).unwrap_or(self.resume);
        let timed = active().filter(|&cpu| looks[cpu].span.is_some());
        harvest.reached = timed.map(|cpu| self.cpus[cpu].reached).min().flatten();
        if first_time.is_none() && end - start > MOST_BACKLOG {
            return Err(self.error(
                "no-records",
                start,
                "no record with a time follows this header",
            ));
        }
        if self.classes.is_empty() && urgency == Urgency::End {
            return Err(self.error("no-records", start, "no record follows this header"));
        }
        drop((shared, run));
        self.backlog.forget_before(self.resume.0);
        Ok(harvest)
    }
}
