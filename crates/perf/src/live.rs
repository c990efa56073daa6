//! The output of `perf record -o -`, while it arrives.
//!
//! perf writes the CPUs' buffers in turns, and marks the end of each *round*. What a round holds is
//! in order only with the next, which may also have the names and the mappings that it needs.

use std::collections::VecDeque;
use std::ops::{ControlFlow, Range};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use sillage_model::{
    Backlog, Content, Declarations, Harvest, LiveDecoder, Notice, Run, Severity, Span, Urgency,
};
use sillage_tracefs::Options;

use crate::attr::{self, has};
use crate::bytes::Order;
use crate::classes::Classes;
use crate::file::PerfFile;
use crate::header::{MAGICS, PIPE_HEADER_BYTES};
use crate::names::Names;
use crate::part::{Damage, Part};
use crate::record::{Record, kind};
use crate::side_band::Change;
use crate::source::Shared;
use crate::survey::{SideBand, Survey, time_of, useful_switches};
use crate::trace;
use crate::walk::{Visitor, Walker};

/// So much is decoded even if its round has not ended.
const MOST_WAITING: u64 = 16 << 20;
/// For all that comes before the first sample.
const MOST_PRELUDE: u64 = 256 << 20;
/// Longer than any record. Damage that runs to the end within this may be a record on its way.
const LONGEST_RECORD: u64 = 128 << 10;
/// Mappings and forks that are kept. Past this the older half goes, and its addresses lose their names.
const MOST_CHANGES: usize = 200_000;
/// Symbols are read anew after new mappings, and so no more often than this.
const RENEWAL: Duration = Duration::from_secs(1);

pub struct LivePipe {
    shown: PathBuf,
    options: Options,
    side_band: SideBand,
    backlog: Backlog,
    shared: Option<Arc<Shared>>,
    rounds: Rounds,
    /// Records before this have been given.
    given: u64,
    /// Those that the names have yet to follow, and those that the symbols rest on.
    changes: [Vec<(u64, Change)>; 2],
    renewed: Instant,
    kinds: u32,
    /// By lane.
    last_times: Vec<Option<i64>>,
    lost: u64,
    remarks: Vec<&'static str>,
}

/// How far whole records have come.
#[derive(Default)]
struct Rounds {
    scanned: u64,
    /// Those that have ended and are not yet given, each with its end.
    ended: VecDeque<(u64, Span)>,
    open: Option<Span>,
    has_sample: bool,
    refusal: Option<(u64, &'static str)>,
}

/// The records that are to be given now.
struct Ripe {
    end: u64,
    /// No others are earlier than this.
    reached: Option<i64>,
    /// The changes up to this stamp have all come.
    until: u64,
}

fn bears_on_symbols(file: &PerfFile, change: &Change) -> bool {
    let shows_code =
        |it: &attr::Attr| it.kind != attr::TRACEPOINT && !it.is_dummy() || it.has(has::CALLCHAIN);
    match *change {
        Change::MapKernel(_) | Change::KernelSymbol { .. } => true,
        Change::Fork {
            pid, parent_pid, ..
        } if pid == parent_pid => false,
        Change::Name { is_exec: false, .. } => false,
        _ => file.attrs().iter().any(shows_code),
    }
}

struct Scan<'a> {
    rounds: &'a mut Rounds,
    /// Without it, the scan ends at the first sample.
    file: Option<&'a PerfFile>,
    changes: &'a mut Vec<(u64, Change)>,
    order: Order,
    end: u64,
    last_time: u64,
}

impl Visitor for Scan<'_> {
    #[inline]
    fn record(&mut self, offset: u64, record: Record<'_>, appendix: Range<u64>) -> ControlFlow<()> {
        let (rounds, claimed) = (&mut *self.rounds, record.appendix(self.order));
        let refusal = match record.kind {
            kind::COMPRESSED | kind::COMPRESSED_ALIGNED => {
                Some("compressed records cannot be followed; record without -z")
            }
            kind::AUXTRACE_INFO | kind::AUXTRACE => {
                Some("an instruction trace cannot be followed; record it to a file")
            }
            _ if claimed > MOST_PRELUDE => Some("a record is above the limit of 256 MiB"),
            _ => None,
        };
        rounds.refusal = refusal.map(|why| (offset, why));
        rounds.has_sample |= record.kind == kind::SAMPLE;
        if refusal.is_some()
            || appendix.end - appendix.start < claimed
            || self.file.is_none() && rounds.has_sample
        {
            return ControlFlow::Break(());
        }
        rounds.scanned = offset + record.size() as u64 + claimed;
        match (record.kind, self.file) {
            (kind::FINISHED_ROUND, Some(_)) => {
                rounds
                    .ended
                    .push_back((rounds.scanned, rounds.open.take().unwrap_or(Span::EMPTY)));
            }
            (kind::SAMPLE, Some(file)) => {
                if let Some(identity) = file.counters.of_sample(&record) {
                    self.last_time = identity.time.unwrap_or(0);
                    rounds
                        .open
                        .get_or_insert(Span::EMPTY)
                        .include(time_of(&identity));
                }
            }
            (..=kind::LAST_OF_KERNEL, Some(file)) => {
                if let Some((identity, body)) = file.counters.of_other(record.body) {
                    let stamp = file.stamp(identity.time, offset, self.last_time);
                    let change = Change::parse(Record { body, ..record }, self.order);
                    self.changes.extend(change.map(|change| (stamp, change)));
                    if time_of(&identity) > 0 {
                        rounds
                            .open
                            .get_or_insert(Span::EMPTY)
                            .include(time_of(&identity));
                    }
                }
            }
            _ => {}
        }
        ControlFlow::Continue(())
    }

    fn damage(&mut self, damage: Damage) {
        if damage.offset + damage.bytes < self.end || damage.bytes > LONGEST_RECORD {
            self.rounds.scanned = damage.offset + damage.bytes;
        }
    }
}

impl LivePipe {
    /// Whether the first bytes of a source are perf's.
    pub fn holds(start: &[u8]) -> bool {
        MAGICS.iter().any(|magic| start.starts_with(*magic))
    }

    pub fn new(shown: PathBuf, options: Options, side_band: SideBand) -> Self {
        Self {
            shown,
            options,
            side_band,
            backlog: Backlog::default(),
            shared: None,
            rounds: Rounds {
                scanned: PIPE_HEADER_BYTES,
                ..Rounds::default()
            },
            given: PIPE_HEADER_BYTES,
            changes: Default::default(),
            renewed: Instant::now(),
            kinds: 0,
            last_times: Vec::new(),
            lost: 0,
            remarks: Vec::new(),
        }
    }

    fn error(&self, offset: u64, message: &str) -> Box<Notice> {
        Box::new(Notice::new(Severity::Error, "cannot-follow", &self.shown, message).at(offset))
    }

    fn part(&self, data: Range<u64>) -> Part {
        Part {
            file: Content::Backlog(self.backlog.clone()),
            shown: self.shown.clone(),
            data,
            is_unpacked: false,
        }
    }

    fn scan(&mut self, file: Option<&PerfFile>, order: Order) -> Result<(), Box<Notice>> {
        let part = self.part(self.rounds.scanned..self.backlog.end());
        let mut scan = Scan {
            rounds: &mut self.rounds,
            file,
            changes: &mut self.changes[0],
            order,
            end: part.data.end,
            last_time: 0,
        };
        _ = Walker::new(&part, order).walk(u64::MAX, &mut scan);
        self.rounds
            .refusal
            .map_or(Ok(()), |(offset, why)| Err(self.error(offset, why)))
    }

    /// `None` until the first sample shows that the description is complete.
    fn open(
        &mut self,
        urgency: Urgency,
        notices: &mut Vec<Notice>,
    ) -> Result<Option<PerfFile>, Box<Notice>> {
        let (bytes, is_last) = (self.backlog.bytes(), urgency == Urgency::End);
        let order = Order {
            is_big: bytes.starts_with(MAGICS[1]),
        };
        match order.u64(bytes, 8) {
            Some(PIPE_HEADER_BYTES) => self.scan(None, order)?,
            Some(_) => {
                let message = "perf describes a file only when it ends; to follow it, pipe `perf record -o -`";
                return Err(self.error(8, message));
            }
            None => {}
        }
        if self.backlog.end() > MOST_PRELUDE {
            return Err(self.error(0, "no sample came within the limit of 256 MiB"));
        } else if !self.rounds.has_sample && !is_last {
            return Ok(None);
        }
        self.rounds.scanned = PIPE_HEADER_BYTES;
        let whole = self.part(0..self.backlog.end());
        PerfFile::starting_with(whole, &self.shown, &self.options, notices).map(Some)
    }

    fn ripe(&mut self, file: &PerfFile, urgency: Urgency) -> Option<Ripe> {
        let Rounds {
            scanned,
            ended,
            open,
            ..
        } = &mut self.rounds;
        let is_due = urgency >= Urgency::Overdue || *scanned - self.given > MOST_WAITING;
        let must_renew = || {
            self.changes[0]
                .iter()
                .any(|it| bears_on_symbols(file, &it.1))
        };
        if !is_due
            && (ended.len() < 2
                || self.renewed.elapsed() < RENEWAL
                    && self.given > PIPE_HEADER_BYTES
                    && must_renew())
        {
            return None;
        }
        let ripe = Vec::from_iter(ended.drain(..ended.len() - usize::from(!is_due)));
        let spans = ripe.iter().map(|it| it.1).chain(open.take_if(|_| is_due));
        let latest = spans.map(|span| span.latest.saturating_add(1)).max();
        let others = ended
            .iter()
            .map(|it| it.1)
            .chain(*open)
            .map(|span| span.earliest);
        let reached = latest.map(|latest| others.fold(latest, i64::min));
        let (end, reached) = match urgency {
            Urgency::End => (self.backlog.end(), reached),
            Urgency::Overdue | Urgency::Stop => (*scanned, reached),
            _ if is_due => (*scanned, None),
            _ => (ripe.last()?.0, reached),
        };
        let until = if is_due || !file.is_timed {
            u64::MAX
        } else {
            latest.unwrap_or(0).max(0) as u64
        };
        (end > self.given).then_some(Ripe {
            end,
            reached,
            until,
        })
    }

    /// Returns whether the symbols must be read anew.
    fn follow_changes(&mut self, file: &PerfFile, names: &mut Names, until: u64) -> bool {
        let [new, kept] = &mut self.changes;
        let before = kept.len();
        new.sort_by_key(|&(time, _)| time);
        for (time, change) in new.drain(..new.partition_point(|it| it.0 <= until)) {
            names.follow(time, &change);
            kept.extend(bears_on_symbols(file, &change).then_some((time, change)));
        }
        let is_outdated = kept.len() > before;
        if kept.len() > MOST_CHANGES {
            let newer = kept.split_off(kept.len() - MOST_CHANGES / 2);
            kept.retain(|it| matches!(it.1, Change::MapKernel(_)));
            kept.extend(newer);
        }
        is_outdated
    }

    fn declare(&mut self, file: &PerfFile) -> (Classes, Declarations) {
        let mut survey = Survey {
            changes: self.changes[1].clone(),
            ..Survey::default()
        };
        let (machine, mut classes) = (
            file.machine_after(&mut survey, &self.options.sources),
            Vec::new(),
        );
        let (recipes, stacks) = Classes::add(file, machine, self.kinds, 0, 1, &mut classes);
        self.renewed = Instant::now();
        let trace = trace::describe(file, stacks, &self.shown);
        (
            recipes,
            Declarations {
                trace,
                families: vec![(0, 0..classes.len())],
                classes,
            },
        )
    }

    /// What a survey of a piece cannot know of the pieces before it.
    fn carry(&mut self, survey: &mut Survey) {
        self.last_times
            .resize(self.last_times.len().max(survey.lanes.len()), None);
        // perf's count at the end includes all the losses that it told of.
        survey.lost_in_all = survey.lost_in_all.saturating_sub(self.lost);
        for loss in &mut survey.losses {
            loss.begin = loss.begin.or(self.last_times[loss.lane]);
            self.lost = self.lost.saturating_add(loss.count);
        }
        for (last, lane) in self.last_times.iter_mut().zip(&survey.lanes) {
            *last = lane.last_time.or(*last);
        }
    }
}

impl LiveDecoder for LivePipe {
    fn feed(&mut self, bytes: &[u8], urgency: Urgency) -> Result<Harvest, Box<Notice>> {
        self.backlog.add(bytes);
        let mut harvest = Harvest {
            may_overlap: true,
            ..Harvest::default()
        };
        let mut shared = match self.shared.take().and_then(Arc::into_inner) {
            Some(shared) => shared,
            None => {
                let Some(file) = self.open(urgency, &mut harvest.notices)? else {
                    return Ok(harvest);
                };
                let (classes, _) = self.declare(&file);
                let (shown, names) = (self.shown.clone(), Names::default());
                Shared {
                    shown_kinds: self.side_band.kinds(&file),
                    file,
                    shown,
                    classes,
                    names,
                }
            }
        };
        let is_first = self.given == PIPE_HEADER_BYTES;
        self.scan(Some(&shared.file), shared.file.order)?;
        let Some(Ripe {
            end,
            reached,
            until,
        }) = self.ripe(&shared.file, urgency)
        else {
            shared.file.parts.clear();
            self.shared = Some(Arc::new(shared));
            return Ok(harvest);
        };
        let is_outdated = self.follow_changes(&shared.file, &mut shared.names, until);
        shared.file.parts = vec![self.part(self.given..end)];
        let mut survey = Survey::of(&shared.file, self.side_band, 1);
        self.carry(&mut survey);
        let kinds = survey.kinds & (shared.shown_kinds | useful_switches(&shared.file));
        if is_first || is_outdated || kinds & !self.kinds != 0 {
            self.kinds |= kinds;
            let declared = self.declare(&shared.file);
            (shared.classes, harvest.declarations) = (declared.0, Some(declared.1));
        }
        for remark in trace::remarks(&shared.file, &survey, &self.shown) {
            if !self.remarks.contains(&remark.code) {
                self.remarks.push(remark.code);
                harvest.notices.push(remark);
            }
        }
        let gaps = trace::gaps(&shared.file, &mut survey, &mut harvest.notices);
        // Going through all names is worth it only now and then.
        if let Some((first, _)) = survey.times().filter(|_| end >> 26 != self.given >> 26) {
            shared.names.forget_before(first as u64);
        }
        let shared = Arc::new(shared);
        harvest.runs.extend(
            trace::streams(&shared, survey, gaps, (0, 0..0))
                .iter()
                .map(Run::of),
        );
        (self.shared, self.given, harvest.reached) = (Some(shared), end, reached);
        self.backlog.forget_before(end);
        Ok(harvest)
    }
}
