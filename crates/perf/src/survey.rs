//! One pass over all records: where each CPU's events are, and what the side-band records tell.

use std::ops::{ControlFlow, Range};

use sillage_model::{NO_TIME, Span, pipeline};

use crate::attr::Flag;
use crate::counters::Identity;
use crate::file::PerfFile;
use crate::lane::Lane;
use crate::limits;
use crate::part::Damage;
use crate::record::{Record, kind};
use crate::side_band::{Change, misc};
use crate::walk::{Visitor, Walker};

/// A part is shared among threads in pieces of at least this size.
const LEAST_PIECE: u64 = 2 << 20;

/// How far into a piece its first record is sought.
const SOUGHT_BYTES: u64 = 256 << 10;

/// Which side-band records are events too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SideBand {
    #[default]
    None,
    /// Those of `--switch-events`, where tracepoints do not tell the same.
    Switches,
    All,
}

impl SideBand {
    /// A bit for each kind of record.
    pub(crate) fn kinds(self, file: &PerfFile) -> u32 {
        match self {
            Self::None => 0,
            Self::Switches => useful_switches(file),
            Self::All => u32::MAX,
        }
    }
}

/// A bit for each kind of switch record that adds to what the tracepoints tell.
pub fn useful_switches(file: &PerfFile) -> u32 {
    let has_tracepoint = file
        .formats
        .iter()
        .flatten()
        .any(|format| format.name == "sched_switch");
    match has_tracepoint && file.description.is_system_wide != Some(false) {
        true => 0,
        false => 1 << kind::SWITCH | 1 << kind::SWITCH_CPU_WIDE,
    }
}

/// The first lane has the events that do not say their CPU.
#[inline(always)]
pub fn lane_of(identity: &Identity) -> usize {
    identity
        .cpu
        .filter(|&cpu| cpu < limits::CPUS)
        .map_or(0, |cpu| cpu as usize + 1)
}

#[inline(always)]
pub fn time_of(identity: &Identity) -> i64 {
    identity
        .time
        .and_then(|time| time.try_into().ok())
        .unwrap_or(NO_TIME)
}

/// The kernel had no room for records.
#[derive(Debug)]
pub struct Loss {
    pub lane: usize,
    pub count: u64,
    pub begin: Option<i64>,
    pub end: Option<i64>,
    pub part: usize,
    pub offset: u64,
}

#[derive(Debug)]
pub struct Hole {
    pub part: usize,
    pub damage: Damage,
    /// By lane: the index of the first span after it.
    pub next_spans: Vec<usize>,
}

#[derive(Debug, Default)]
pub struct Survey {
    pub lanes: Vec<Lane>,
    /// Each with its [stamp](PerfFile::stamp).
    pub changes: Vec<(u64, Change)>,
    pub losses: Vec<Loss>,
    /// What perf read from the counters at its end, which includes the losses above.
    pub lost_in_all: u64,
    pub holes: Vec<Hole>,
    pub throttles: u64,
    pub instruction_trace_bytes: u64,
    /// A bit for each of the kernel's kinds of record that is there, other than samples.
    pub kinds: u32,
    /// Records that name build ids, which in a pipe may come at any time.
    pub late_descriptions: Vec<(usize, u64)>,
}

struct Surveyor<'a> {
    file: &'a PerfFile,
    shown_kinds: u32,
    part: usize,
    survey: Survey,
    last_time: u64,
}

impl Survey {
    pub fn of(file: &PerfFile, side_band: SideBand, jobs: usize) -> Self {
        // Without times of their own, side-band records take that of the sample before them.
        let is_divisible = file.attrs().iter().all(|attr| attr.is(Flag::SampleIdAll));
        // Several for each thread, since the records of some are smaller and take longer.
        let most = if is_divisible && jobs > 1 {
            4 * jobs as u64
        } else {
            1
        };
        let mut pieces = Vec::new();
        for (index, part) in file.parts.iter().enumerate() {
            let size = part.data.end - part.data.start;
            let count = (size / LEAST_PIECE).clamp(1, most);
            let bound = |piece: u64| {
                if piece == count {
                    part.data.end
                } else {
                    part.data.start + size / count * piece
                }
            };
            pieces.extend((0..count).map(|piece| (index, bound(piece)..bound(piece + 1))));
        }
        let guessed = pipeline::map(jobs, pieces.iter(), |(part, bytes)| {
            let start = match file.parts[*part].data.start {
                first if first == bytes.start => first,
                _ => Walker::new(&file.parts[*part], file.order)
                    .find_chain(bytes.start, bytes.start + SOUGHT_BYTES),
            };
            (
                start,
                Self::of_piece(file, side_band, *part, start..bytes.end),
            )
        });
        let (mut all, mut reached) = (Self::default(), 0);
        for ((part, bytes), (start, piece)) in pieces.into_iter().zip(guessed) {
            // A guess at a piece's first record holds only if the piece before ends there.
            let is_right = bytes.start == file.parts[part].data.start || start == reached;
            let (piece, end) = if is_right {
                piece
            } else {
                Self::of_piece(file, side_band, part, reached..bytes.end)
            };
            all.append(piece);
            reached = end;
        }
        all.changes.sort_by_key(|&(time, _)| time);
        all
    }

    /// Of the first and the last event that have one.
    pub fn times(&self) -> Option<(i64, i64)> {
        let all = self.lanes.iter().filter_map(Lane::times);
        all.reduce(|one, other| (one.0.min(other.0), one.1.max(other.1)))
    }

    /// Also returns where the first record after `bytes` is.
    fn of_piece(
        file: &PerfFile,
        side_band: SideBand,
        part: usize,
        bytes: Range<u64>,
    ) -> (Self, u64) {
        let mut surveyor = Surveyor {
            file,
            shown_kinds: side_band.kinds(file),
            part,
            survey: Self::default(),
            last_time: 0,
        };
        let mut walker = Walker::new(&file.parts[part], file.order);
        walker.offset = bytes.start;
        _ = walker.walk(bytes.end, &mut surveyor);
        surveyor.survey.lanes.iter_mut().for_each(Lane::interrupt);
        (surveyor.survey, walker.offset)
    }

    fn append(&mut self, later: Self) {
        self.lanes
            .resize_with(self.lanes.len().max(later.lanes.len()), Lane::default);
        for mut loss in later.losses {
            loss.begin = loss.begin.or(self.lanes[loss.lane].last_time);
            self.losses.push(loss);
        }
        for mut hole in later.holes {
            hole.next_spans.resize(self.lanes.len(), 0);
            (hole.next_spans.iter_mut().zip(&self.lanes))
                .for_each(|(next, lane)| *next += lane.spans.len());
            self.holes.push(hole);
        }
        (self.lanes.iter_mut().zip(later.lanes)).for_each(|(lane, later)| lane.append(later));
        self.changes.extend(later.changes);
        self.late_descriptions.extend(later.late_descriptions);
        self.lost_in_all = self.lost_in_all.saturating_add(later.lost_in_all);
        self.throttles += later.throttles;
        self.instruction_trace_bytes += later.instruction_trace_bytes;
        self.kinds |= later.kinds;
    }

    #[inline(always)]
    fn lane(&mut self, index: usize) -> &mut Lane {
        if index >= self.lanes.len() {
            self.lanes.resize_with(index + 1, Lane::default);
        }
        &mut self.lanes[index]
    }
}

impl Surveyor<'_> {
    #[inline(always)]
    fn add(&mut self, identity: &Identity, offset: u64, record: Record<'_>) {
        let bytes = offset..offset + record.size() as u64;
        (self.survey.lane(lane_of(identity))).add(self.part as u32, bytes, time_of(identity));
    }

    #[inline(never)]
    fn other(&mut self, offset: u64, record: Record<'_>, appendix: Range<u64>) {
        let fault = match record.kind {
            kind::SAMPLE => "a sample is too short, or of no event that the header describes",
            kind::MMAP..=kind::LAST_OF_KERNEL => match self.side_band(offset, record) {
                Some(()) => return,
                None => "a record is shorter than what it holds",
            },
            kind::COMPRESSED | kind::COMPRESSED_ALIGNED => {
                "a compressed record comes among plain ones"
            }
            kind => {
                if kind == kind::AUXTRACE {
                    self.survey.instruction_trace_bytes += appendix.end - appendix.start;
                } else if kind == kind::BUILD_ID {
                    self.survey.late_descriptions.push((self.part, offset));
                }
                if !appendix.is_empty() {
                    self.survey.lanes.iter_mut().for_each(Lane::interrupt);
                }
                return;
            }
        };
        self.damage(Damage {
            offset,
            cause: fault.into(),
            bytes: record.size() as u64,
        });
    }

    fn side_band(&mut self, offset: u64, whole: Record<'_>) -> Option<()> {
        let (identity, body) = self.file.counters.of_other(whole.body)?;
        let (record, order) = (Record { body, ..whole }, self.file.order);
        self.survey.kinds |= 1 << record.kind;
        let lost = match record.kind {
            kind::LOST => Some(order.u64(body, 8)?),
            kind::LOST_SAMPLES if record.misc & misc::LOST_TO_FILTER == 0 => {
                Some(order.u64(body, 0)?)
            }
            _ => None,
        };
        match lost.filter(|&count| count > 0) {
            Some(count) if record.kind == kind::LOST_SAMPLES && identity.time.unwrap_or(0) == 0 => {
                self.survey.lost_in_all = self.survey.lost_in_all.saturating_add(count);
            }
            Some(count) => {
                let (lane, end) = (
                    lane_of(&identity),
                    Some(time_of(&identity)).filter(|&time| time > 0),
                );
                let begin = self.survey.lane(lane).last_time;
                self.survey.losses.push(Loss {
                    lane,
                    count,
                    begin,
                    end,
                    part: self.part,
                    offset,
                });
            }
            None if record.kind == kind::THROTTLE => self.survey.throttles += 1,
            None => {
                let stamp = self.file.stamp(identity.time, offset, self.last_time);
                (self.survey.changes)
                    .extend(Change::parse(record, order).map(|change| (stamp, change)));
            }
        }
        if self.shown_kinds >> record.kind & 1 == 1 {
            self.add(&identity, offset, whole);
        }
        Some(())
    }
}

impl Visitor for Surveyor<'_> {
    #[inline(always)]
    fn record(&mut self, offset: u64, record: Record<'_>, appendix: Range<u64>) -> ControlFlow<()> {
        if record.kind == kind::SAMPLE
            && let Some(identity) = self.file.counters.of_sample(&record)
        {
            self.last_time = identity.time.unwrap_or(0);
            self.add(&identity, offset, record);
        } else if record.kind != kind::FINISHED_ROUND {
            self.other(offset, record, appendix);
        }
        ControlFlow::Continue(())
    }

    #[inline(always)]
    fn run(&mut self, offset: u64, bytes: &[u8], most: usize) -> usize {
        let (usual, mut at) = (&self.file.counters.usual, 0);
        // perf writes a stretch of each CPU's records in turn.
        while at < most
            && let Some(first) = usual.first(&bytes[at..])
            && first.cpu() < limits::CPUS
            && first.time() <= i64::MAX as u64
        {
            let lane = self.survey.lane(first.cpu() as usize + 1);
            let (start, mut last) = (at + first.size, first.time() as i64);
            lane.add(
                self.part as u32,
                offset + at as u64..offset + start as u64,
                last,
            );
            let until = most.min(lane.full_at().saturating_sub(offset) as usize);
            let mut times = Span::EMPTY;
            at = start;
            while at < until
                && let Some(next) = usual.first(&bytes[at..])
                && next.cpu() == first.cpu()
                && let Ok(time) = i64::try_from(next.time())
            {
                times.include(time);
                (at, last) = (at + next.size, time);
            }
            lane.extend((at - start) as u64, times, last);
            self.last_time = last as u64;
        }
        at
    }

    fn damage(&mut self, damage: Damage) {
        let (holes, lanes) = (&mut self.survey.holes, &mut self.survey.lanes);
        lanes.iter_mut().for_each(Lane::interrupt);
        let is_full = holes.len() >= limits::DAMAGED_PLACES;
        match holes.last_mut() {
            Some(Hole { damage: last, .. })
                if is_full || last.offset + last.bytes == damage.offset =>
            {
                last.bytes += damage.bytes;
            }
            _ => holes.push(Hole {
                part: self.part,
                damage,
                next_spans: lanes.iter_mut().map(Lane::end_span).collect(),
            }),
        }
    }
}

impl PerfFile {
    /// Of the first and the last sample. This takes a pass over the file.
    pub fn sample_times(&self, jobs: usize) -> Option<(u64, u64)> {
        let (first, last) = Survey::of(self, SideBand::None, jobs).times()?;
        Some((first as u64, last as u64))
    }

    /// What orders a record among the side-band ones: its time or, in a recording with no times,
    /// its offset.
    #[inline(always)]
    pub fn stamp(&self, time: Option<u64>, offset: u64, otherwise: u64) -> u64 {
        time.unwrap_or(if self.is_timed { otherwise } else { offset })
    }
}
