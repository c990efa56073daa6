//! A stream without packets as a source of events and gaps.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use sillage_model::{Chunk, Gap, GapKind, Source, Urgency};

use super::BareStream;
use super::evidence::{Habits, step};
use super::judge::{self, HELD};
use super::probe::{Found, Look, Miss, Place, Probe, leading_text};
use super::resume::Search;
use super::wraps::Wraps;
use crate::decode::Fault;
use crate::limits;
use crate::stream::events::CHUNK_BYTES;
use crate::stream::file::StreamFile;
use crate::stream::search::LEAST_FILLER;

/// Events that are looked at one by one before the quick way is tried again.
const STRETCH: usize = 4 * HELD;

/// Without timestamps, zeros may decode. So many at the end, after other events, are unused space.
const UNTIMED_FILLER: u64 = 128;

/// After damage, so many times the file's size may be read for large events.
const STRAIN: u64 = 32;

/// While bytes are still arriving: so many after a doubtful event are awaited before it is judged,
/// and an event that ends within so many is taken to be on its way.
const AWAITED: u64 = 16 << 10;

pub struct Scanner {
    probe: Probe,
    place: Place,
    habits: Habits,
    wraps: Wraps,
    gaps: VecDeque<Gap>,
    max_rows: usize,
    last_time: Option<i64>,
    /// The offset up to which chunks have accounted for the file.
    counted: u64,
    /// Where a search gives up.
    search_end: u64,

    /// Whether the event at `place` starts a run that a search has found.
    has_resumed: bool,
    /// The size of the largest event that is read.
    reach: usize,
    /// [`Urgency::End`] for a whole file.
    urgency: Urgency,
}

/// What keeps the reading from going on after some events.
enum Trouble {
    Miss(Miss),
    Stray(&'static str),
}

impl Source for Scanner {
    fn fill(&mut self, chunk: &mut Chunk) -> bool {
        chunk.packet = Default::default();
        while chunk.rows.is_empty() && chunk.gap.is_none() {
            if let Some(gap) = self.gaps.pop_front() {
                chunk.gap = Some(gap);
            } else if self.is_at_end(self.place) || !self.hurry(chunk) && !self.examine(chunk) {
                return false;
            }
        }
        chunk.input_bytes = self.offset() - self.counted;
        self.counted = self.offset();
        true
    }
}

impl Scanner {
    pub fn new(stream: BareStream, window: usize) -> Self {
        Self {
            habits: Habits::new(stream.class()),
            probe: Probe::new(stream, window),
            place: Place::default(),
            wraps: Wraps::default(),
            gaps: VecDeque::new(),
            max_rows: window / 16,
            last_time: None,
            counted: 0,
            search_end: u64::MAX,

            has_resumed: false,
            reach: limits::EVENT_BYTES,
            urgency: Urgency::End,
        }
    }

    /// `file` is a longer form of the one so far.
    pub fn grow(&mut self, file: Arc<StreamFile>, urgency: Urgency) {
        self.probe.grow(file);
        self.urgency = urgency;
    }

    pub fn offset(&self) -> u64 {
        self.place.byte()
    }

    pub(super) fn limit_search(&mut self, end: u64) {
        self.search_end = end;
    }

    pub fn first_wrap(&self) -> Option<&(u64, String)> {
        self.wraps.first.as_ref()
    }

    fn is_at_end(&self, place: Place) -> bool {
        place.bit >= self.probe.size() * 8
    }

    /// The longest step that raises no suspicion.
    fn longest_plain_step(&self) -> u64 {
        match self.habits.has_leaps() {
            true => self.habits.near(),
            false => u64::MAX,
        }
    }

    /// Takes groups of events in bulk, each only if the next has nothing unusual either.
    fn hurry(&mut self, chunk: &mut Chunk) -> bool {
        if self.habits.events == 0 || self.has_resumed {
            return false;
        }
        let (longest, least) = (self.longest_plain_step(), self.probe.window.size() / 2);
        let is_untimed = self.habits.stamp_bits == 0;
        let mut ahead = self.place;
        let (mut sure, mut held) = ((ahead, 0, 0), (ahead, 0, 0));
        while sure.1 < self.max_rows && chunk.bytes.len() <= CHUNK_BYTES {
            let (rows, mut clock) = (chunk.rows.len(), ahead.clock);
            let read = self
                .probe
                .decode(&mut ahead, least, |events| events.scan(chunk, rows + HELD));
            let is_plain =
                |cycles: u64| cycles.wrapping_sub(std::mem::replace(&mut clock, cycles)) <= longest;
            let mut group = chunk.rows[rows..].iter().map(|row| row.cycles);
            if read.is_err()
                || group.len() < HELD
                || !group.all(is_plain)
                || is_untimed && self.starts_filler(ahead.byte())
            {
                break;
            }
            sure = std::mem::replace(&mut held, (ahead, chunk.rows.len(), chunk.bytes.len()));
        }
        chunk.rows.truncate(sure.1);
        chunk.bytes.truncate(sure.2);
        let (class, mut clock) = (self.probe.stream.class(), self.place.clock);
        for row in &chunk.rows {
            let step = row
                .cycles
                .wrapping_sub(std::mem::replace(&mut clock, row.cycles));
            self.habits
                .learn(row.class as usize - class.classes.start, step);
        }
        self.place = sure.0;
        if let (Some(clock), Some(last)) = (&class.clock, chunk.rows.last()) {
            self.wraps.pass(last.cycles);
            self.wraps.carry(&mut chunk.rows, clock);
            self.last_time = chunk.rows.last().and_then(|row| clock.time(row.cycles));
        }
        !chunk.rows.is_empty()
    }

    fn starts_filler(&mut self, offset: u64) -> bool {
        offset >= self.probe.filler_start()
    }

    /// The next events, and why there is none after them if that is not the file's end.
    fn look_ahead(&mut self) -> (Vec<Found>, Option<Miss>) {
        let (mut events, mut place) = (Vec::<Found>::new(), self.place);
        while !self.is_at_end(place)
            && events.len() < STRETCH
            && (events.len() < 2 || place.byte() - self.offset() < CHUNK_BYTES as u64)
        {
            let event = self.probe.event(place, self.reach);
            let stamp = event
                .as_ref()
                .map_or_else(|miss| miss.stamp, |event| event.stamp);
            if let Some(stamp) = stamp.filter(|_| self.habits.stamp_bits == 0) {
                self.habits.stamp_bits = stamp.bits;
            }
            match event {
                Ok(event) if self.is_unused(&event) => {
                    let fault = Ok(Fault::Filler(0));
                    return (events, Some(Miss { fault, stamp }));
                }
                Ok(event) => events.push(event),
                Err(miss) => return (events, Some(miss)),
            }
            place = events[events.len() - 1].end;
        }
        (events, None)
    }

    fn is_unused(&mut self, event: &Found) -> bool {
        let start = event.start.byte();
        event.look == Look::Blank
            && event.stamp.is_none()
            && event.id.is_some()
            && self.probe.size() - start >= UNTIMED_FILLER
            && self.starts_filler(start)
            && self.probe.filler_start() > 0
    }

    /// Takes events one by one, and deals with any trouble among them. Returns false if that needs more bytes.
    fn examine(&mut self, chunk: &mut Chunk) -> bool {
        let (events, mut miss) = self.look_ahead();
        let left = self.probe.size() - events.last().map_or(self.place, |last| last.end).byte();
        let is_cut = |miss: &mut Miss| matches!(miss.fault, Ok(Fault::Short(bits)) if bits / 8 < left + AWAITED);
        let runs_out = self.urgency < Urgency::End && (left == 0 || miss.take_if(is_cut).is_some());
        let may_judge =
            self.urgency >= Urgency::Overdue || self.probe.size() - self.offset() >= 2 * AWAITED;
        if runs_out && events.len() <= HELD * usize::from(self.urgency == Urgency::None)
            || miss.is_some() && !may_judge
        {
            return false;
        }
        let is_last = miss.is_some() || events.last().is_some_and(|last| self.is_at_end(last.end));
        let held = match miss {
            Some(_) => HELD.min(events.len()),
            None if runs_out => HELD * usize::from(self.urgency == Urgency::None),
            None if is_last => 0,
            None => HELD.min(events.len() / 2),
        };
        let (sure, mut real) = (events.len() - held, 0);
        let mut trouble = miss.map(Trouble::Miss);
        if std::mem::take(&mut self.has_resumed)
            && let Some(first) = events.first()
        {
            self.habits.learn_from(first, 0);
            real = 1;
        }
        let resumed = real;
        while real < events.len() && (real < sure || trouble.is_some()) {
            let event = &events[real];
            if let Some(cause) = judge::why_stray(&mut self.probe, &self.habits, &events[real..]) {
                trouble = Some(Trouble::Stray(cause));
                break;
            }
            match &trouble {
                Some(Trouble::Miss(miss))
                    if real >= sure && !judge::is_real(&self.habits, &events[real..], miss) =>
                {
                    break;
                }
                _ => self.habits.learn_from(event, event.step()),
            }
            real += 1;
        }
        match trouble.filter(|_| may_judge) {
            None => self.emit(&events[..real], chunk),
            Some(trouble) => self.recover(&events, resumed..real, &trouble, chunk),
        }
        real > 0 || may_judge
    }

    fn emit(&mut self, events: &[Found], chunk: &mut Chunk) {
        for event in events {
            if let Err(miss) = self.probe.take(event.start, limits::EVENT_BYTES, chunk) {
                let cause = miss.fault.err();
                let cause =
                    cause.unwrap_or_else(|| "the file changed while it was being read".into());
                return self.pass_over(event.start.byte(), None, cause);
            }
            self.place = event.end;
            let Some(clock) = &self.probe.stream.class().clock else {
                continue;
            };
            let (index, had_wrapped) = (chunk.rows.len() - 1, self.wraps.first.is_some());
            self.wraps
                .follow(event.end.clock, event.start.byte(), clock, &self.habits);
            self.wraps.carry(&mut chunk.rows[index..], clock);
            self.last_time = clock.time(chunk.rows[index].cycles);
            let is_news = !had_wrapped && !self.probe.stream.has_wrap_notice;
            if let Some((offset, cause)) = self.wraps.first.clone().filter(|_| is_news) {
                self.add_gap(offset, GapKind::Damage { cause, bytes: 0 }, None, None);
            }
        }
    }

    /// Gives the `events` up to `real.end`, and moves on to the next run. Those in `real` may yet
    /// be shown to be false by it.
    fn recover(
        &mut self,
        events: &[Found],
        real: Range<usize>,
        trouble: &Trouble,
        chunk: &mut Chunk,
    ) {
        let place = self.place;
        let end_of = |count: usize| events[..count].last().map_or(place, |last| last.end);
        let (mut kept, stop) = (real.end, end_of(real.end));
        let (start, left) = (
            stop.bit.div_ceil(8),
            self.probe.size() - stop.bit.div_ceil(8),
        );
        let is_filler = left >= LEAST_FILLER && self.starts_filler(start);
        let is_unreadable = matches!(trouble, Trouble::Miss(Miss { fault: Err(_), .. }));
        let mut resumed = None;
        // A false event may hide the start of a real one, so the search is made again without it.
        for _ in (0..2).filter(|_| !is_filler && !is_unreadable) {
            let doubted = &events[real.start..kept];
            let found = self.search(
                end_of(kept),
                doubted.last(),
                resumed.unwrap_or(self.search_end),
            );
            let is_sure = |first: &Found| resumed.is_none() || self.habits.is_expected(first);
            let Some(byte) = found.filter(is_sure).map(|first| first.start.byte()) else {
                break;
            };
            let count = judge::real_until(&mut self.probe, &self.habits, doubted, byte);
            (resumed, kept) = (Some(byte), real.start + count);
            if count == doubted.len() {
                break;
            }
        }
        let stop = end_of(kept);
        let cause = self.cause(trouble, stop, kept == events.len(), resumed);
        self.emit(&events[..kept], chunk);
        if self.place.bit != stop.bit {
            return;
        }
        if is_filler {
            self.add_gap(start, GapKind::Unused(left), None, None);
            self.place = Place::afresh(self.probe.size(), 0);
        } else {
            self.pass_over(stop.byte(), resumed, cause);
        }
    }

    /// The event with which the stream goes on after `stop`. Bytes may be missing from the `last` event.
    fn search(&mut self, stop: Place, last: Option<&Found>, end: u64) -> Option<Found> {
        let mut search = Search {
            probe: &mut self.probe,
            habits: &self.habits,
            anchor: (self.habits.events > 0).then_some(stop.clock),
        };
        if !self.habits.has_telling_times() {
            return search.after_lines(stop.byte());
        }
        let inside = last.map_or(u64::MAX, |last| last.start.byte() + 1);
        let start = inside
            .max(stop.byte().saturating_sub(256))
            .min(stop.byte() + 1);
        search.among(start..end, stop.byte())
    }

    fn cause(
        &mut self,
        trouble: &Trouble,
        stop: Place,
        is_at_miss: bool,
        resumed: Option<u64>,
    ) -> String {
        let end = resumed.unwrap_or(self.probe.size());
        let passed = self
            .probe
            .bytes(stop.byte(), (end - stop.byte()).min(32) as usize);
        let is_text = passed.len() >= 8 && leading_text(passed) == passed;
        let miss = match trouble {
            _ if is_text => return judge::TEXT.into(),
            Trouble::Stray(cause) => return (*cause).into(),
            Trouble::Miss(miss) => miss,
        };
        let fault = match &miss.fault {
            Ok(Fault::Short(_)) if resumed.is_none() => "the file ends inside an event".into(),
            Ok(Fault::Short(_)) => "an event would go on past the file's end".into(),
            Ok(fault) => fault.to_string(),
            Err(cause) => cause.clone(),
        };
        let is_in_time = miss
            .stamp
            .is_some_and(|stamp| self.habits.is_near(step(stop.clock, stamp)));
        match is_at_miss {
            true if stop.bit == 0 && resumed.is_some() && !is_in_time => {
                format!("the stream does not start with a known event: {fault}")
            }
            true => fault,
            false => format!("these bytes are no whole events: read as such, {fault}"),
        }
    }

    /// Reports the bytes from `start` to `resumed`, or to the file's end, and goes there.
    fn pass_over(&mut self, start: u64, resumed: Option<u64>, mut cause: String) {
        let end = resumed.unwrap_or(self.probe.size());
        self.place = Place::afresh(end, self.place.clock);
        self.has_resumed = resumed.is_some();
        // Time stays linear even if every piece of damage claims to be a huge event.
        if self.probe.strain / STRAIN > self.probe.size() {
            self.reach = self.probe.window.size();
        }
        let next = resumed.and_then(|_| self.probe.event(self.place, self.reach).ok());
        let is_far =
            |next: Found| self.habits.has_telling_times() && !self.habits.is_near(next.step());
        if self.last_time.is_some() && !self.habits.is_wide() && next.is_some_and(is_far) {
            cause +=
                "; the counter may have wrapped or been reset meanwhile, so later times may be off";
        }
        let clock = self.probe.stream.class().clock.as_ref();
        let next = next
            .zip(clock)
            .and_then(|(next, clock)| clock.time(self.wraps.carried(next.end.clock)));
        let (kind, begin) = (
            GapKind::Damage {
                cause,
                bytes: end - start,
            },
            self.last_time,
        );
        self.add_gap(start, kind, begin, next.filter(|&next| Some(next) >= begin));
    }

    fn add_gap(&mut self, offset: u64, kind: GapKind, begin: Option<i64>, end: Option<i64>) {
        self.gaps.push_back(Gap {
            kind,
            stream: 0,
            cpu: None,
            begin,
            end,
            path: self.probe.stream.file.shown.clone(),
            offset,
        });
    }
}
