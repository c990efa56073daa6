//! Decodes a stream file under one layout, going on after faults, and sums up how that went.

use std::collections::HashMap;

use sillage_ctf::MAGIC;
use sillage_ctf::metadata::TraceClass;

use super::events::{Event, Events, Failure, Pace, Step, is_blank};
use super::fields::{Cursor, Halt};
use crate::limits;
use crate::streams::{StreamData, without_zeros};

/// Faults after which a file is given up.
const FAULTS: usize = 100_000;

/// What a fault takes from the score.
const FAULT_COST: i64 = 24;

/// An event that runs past the end of the file from no further than this is taken as cut short.
const CUT_BYTES: u64 = 256;

/// A way to read the data.
pub struct Layout {
    pub class: TraceClass,
    pub sizes_in_bytes: bool,
}

/// A part of a file. Places are in bits.
#[derive(Clone, Copy)]
pub struct Stretch {
    pub packet: u64,
    /// An event of that packet, if it is not to be read from its first.
    pub event: Option<u64>,
    pub until: u64,
    pub most_astray: u64,
    /// How far after a fault the next event is sought.
    pub reach: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Why {
    Magic(u64),
    UnknownStream(u64),
    Sizes {
        total: u64,
        content: u64,
    },
    /// `is_real` if its time is in step with its neighbours'.
    UnknownId {
        id: u64,
        is_real: bool,
    },
    NoOption(i128),
    Overrun,
    Empty,
    Cut,
}

#[derive(Clone, Copy)]
pub struct Fault {
    pub why: Why,
    /// In bytes, as is `passed`.
    pub offset: u64,
    pub events_before: u64,
    pub stream: Option<u64>,
    /// The ids of the event that failed and of the two before it.
    pub suspects: [Option<u64>; 3],
    /// Up to where events decode again: from the end of the header of a real event, or else from
    /// `offset`.
    pub passed: Option<u64>,
    /// Around the fault.
    pub sample: Stretch,
}

#[derive(Default)]
pub struct Reading {
    pub events: u64,
    /// Events with nothing odd about them, and their size.
    pub sound: u64,
    pub sound_bits: u64,
    pub odd: u64,
    pub wild_times: u64,
    pub score: i64,
    pub faults: Vec<Fault>,
    /// The faults at which decoding lost its way.
    pub astray: u64,
    /// The stream and the ids of the first few kinds of event.
    pub stream: Option<u64>,
    pub first_ids: Vec<u64>,
    pub has_magic: bool,
    pub has_foreign_uuid: bool,
    /// The offset from which the file is zeros that are no events.
    pub filler: Option<u64>,
    pub steps: u64,
    /// The offset up to which there were steps left, if they ran out.
    pub gave_up: Option<u64>,
}

impl Fault {
    /// Whether decoding lost its way here, rather than met something that is plainly not there.
    pub fn is_astray(&self) -> bool {
        !matches!(self.why, Why::Cut | Why::UnknownId { is_real: true, .. })
    }
}

impl Reading {
    /// An id that is mostly that of a real event is so too where its neighbours could not tell.
    fn recognise_missing_events(&mut self) {
        let mut votes = HashMap::new();
        for fault in &self.faults {
            if let Why::UnknownId { id, is_real } = fault.why {
                *votes.entry(id).or_insert(0) += if is_real { 1 } else { -1 };
            }
        }
        for fault in &mut self.faults {
            if let Why::UnknownId { id, is_real } = &mut fault.why
                && !*is_real
                && votes[id] > 0
            {
                (*is_real, fault.passed) = (true, None);
                self.astray -= 1;
                self.score += FAULT_COST;
            }
        }
    }

    /// Events that are plainly there, though not declared.
    pub fn undeclared(&self) -> u64 {
        let is_real = |fault: &&Fault| matches!(fault.why, Why::UnknownId { is_real: true, .. });
        self.faults.iter().filter(is_real).count() as u64
    }

    /// Being astray counts twice.
    pub fn troubles(&self) -> u64 {
        self.faults.len() as u64 + self.astray + self.odd
    }

    /// The troubles that other fields could mend, which an event that is not declared is not.
    pub fn misfits(&self) -> u64 {
        let is_cut = self
            .faults
            .last()
            .is_some_and(|fault| fault.why == Why::Cut);
        2 * self.astray + self.odd + u64::from(is_cut)
    }

    pub fn is_mostly_odd(&self) -> bool {
        self.odd * 4 > self.events
    }
}

impl Stretch {
    pub const WHOLE: Self = Self {
        packet: 0,
        event: None,
        until: u64::MAX,
        most_astray: u64::MAX,
        reach: limits::RESUME_BYTES * 8,
    };

    pub const BEGINNING: Self = Self {
        until: limits::SAMPLE_BYTES * 8,
        most_astray: 64,
        reach: 256 * 8,
        ..Self::WHOLE
    };
}

struct Reader<'a> {
    layout: &'a Layout,
    data: &'a StreamData,
    stretch: Stretch,
    cursor: Cursor<'a>,
    reading: Reading,
    /// The last two places, half a sample apart, from which decoding can start again.
    marks: [Stretch; 2],
    suspects: [Option<u64>; 3],
}

/// Where a packet's events end, and where the next packet starts.
struct Extent {
    last_event: u64,
    next: Option<u64>,
}

pub fn read(layout: &Layout, data: &StreamData, stretch: Stretch, steps: u64) -> Reading {
    let mut reader = Reader {
        layout,
        data,
        stretch,
        cursor: Cursor::new(&data.bytes, layout.class.key_count, steps),
        reading: Reading::default(),
        marks: [stretch; 2],
        suspects: [None; 3],
    };
    let streams = layout.class.streams.iter();
    let streams: HashMap<_, _> = streams.map(|each| (each.id, Events::new(each))).collect();
    let classes = streams
        .values()
        .map(|each| 1 + each.class.events.len() as u64);
    _ = reader.cursor.spend(classes.sum());
    let mut packet = Some(stretch.packet);
    while let Some(start) = packet.filter(|&start| reader.goes_on(start)) {
        packet = reader.packet(start, &streams);
    }
    reader.reading.recognise_missing_events();
    let has_given_up = reader.cursor.steps_left == 0 || reader.reading.faults.len() >= FAULTS;
    Reading {
        steps: steps - reader.cursor.steps_left,
        gave_up: has_given_up.then_some(reader.cursor.at / 8),
        ..reader.reading
    }
}

impl Reader<'_> {
    fn size(&self) -> u64 {
        self.data.bytes.len() as u64 * 8
    }

    fn goes_on(&self, at: u64) -> bool {
        at < self.stretch.until.min(self.size())
            && self.cursor.steps_left > 0
            && self.reading.astray < self.stretch.most_astray
            && self.reading.faults.len() < FAULTS
    }

    /// Gives the start of the next packet.
    fn packet(&mut self, start: u64, streams: &HashMap<u64, Events<'_>>) -> Option<u64> {
        if start >= self.data.zeros_from * 8 && start > 0 {
            self.reading.filler = Some(start / 8);
            return None;
        }
        self.suspects = [None; 3];
        let (events, extent) = match self.packet_head(start, streams) {
            Ok(head) => head,
            Err(why) => {
                self.fault(why?, start, None);
                return None;
            }
        };
        self.reading.score += self.cursor.seen.score;
        let first = self.stretch.event.take().unwrap_or(0).max(self.cursor.at);
        let (mut at, mut pace, faults) = (first, Pace::default(), self.reading.faults.len());
        while at < extent.last_event && self.goes_on(at) {
            self.mark(start, at);
            let event = events.read(&mut self.cursor, at, pace);
            self.suspects = [event.id, self.suspects[0], self.suspects[1]];
            if event.failure.is_none() {
                self.count(&event, at);
                (at, pace) = (self.cursor.at, event.pace);
            } else if let Some(next) = self.recover(events, &event, at, &extent, &mut pace) {
                at = next;
            } else {
                at = 0;
                break;
            }
        }
        match extent.next {
            None if at >= extent.last_event && at + 8 <= self.size() => {
                self.reading.filler = Some(at.div_ceil(8));
            }
            Some(next) if next > self.size() && self.data.unread == 0 => {
                // Padding that was not saved costs no event.
                let lacks_events =
                    self.cursor.end == self.size() && extent.last_event == self.size();
                if lacks_events && self.reading.faults.len() == faults && at >= extent.last_event {
                    self.fault(Why::Cut, at, None);
                }
            }
            _ => {}
        }
        extent.next
    }

    /// Fails with no cause where the data is not at fault.
    fn packet_head<'s, 'c>(
        &mut self,
        start: u64,
        streams: &'s HashMap<u64, Events<'c>>,
    ) -> Result<(&'s Events<'c>, Extent), Option<Why>> {
        let (class, size, is_whole) = (&self.layout.class, self.size(), self.data.unread == 0);
        let why = |halt| match halt {
            Halt::End => is_whole.then_some(Why::Cut),
            Halt::NoOption(value) => Some(Why::NoOption(value)),
            Halt::OutOfSteps => None,
        };
        let cursor = &mut self.cursor;
        cursor.begin(start);
        (cursor.packet, cursor.end) = (start, size);
        cursor
            .spend(1)
            .and_then(|()| cursor.root(&class.packet_header))
            .map_err(why)?;
        match cursor.seen.magic {
            Some(magic) if magic != u64::from(MAGIC) => return Err(Some(Why::Magic(magic))),
            Some(_) => (self.reading.has_magic, cursor.seen.score) = (true, cursor.seen.score + 32),
            None => {}
        }
        self.reading.has_foreign_uuid |= cursor.seen.uuid.is_some_and(|it| Some(it) != class.uuid);
        let only = class.streams.first().map_or(0, |only| only.id);
        let id = cursor.seen.stream.unwrap_or(only);
        let events = streams.get(&id).ok_or(Some(Why::UnknownStream(id)))?;
        self.reading.stream = Some(id);
        cursor.root(&events.class.packet_context).map_err(why)?;

        let unit = if self.layout.sizes_in_bytes { 8 } else { 1 };
        let [total, stated] = [cursor.seen.total_bits, cursor.seen.content_bits]
            .map(|size| size.map(|size| size.saturating_mul(unit)));
        let Some(content) = stated.or(total) else {
            cursor.end = size;
            let last_event = (self.data.zeros_from * 8).min(size.saturating_sub(7));
            let next = None;
            return Ok((events, Extent { last_event, next }));
        };
        let total = total.unwrap_or(content.saturating_add(7) / 8 * 8);
        // No tracer's packet is a terabyte.
        if total % 8 != 0
            || total >> 43 != 0
            || !((cursor.at - start).max(1)..=total).contains(&content)
        {
            return Err(Some(Why::Sizes { total, content }));
        }
        cursor.end = (start + content).min(size);
        let last_event = match stated {
            Some(_) => cursor.end,
            None => {
                let bytes = cursor.between(start, cursor.end);
                let used = without_zeros(bytes);
                cursor
                    .spend((bytes.len() as u64 - used) / 16)
                    .map_err(why)?;
                start + used * 8
            }
        };
        let next = Some(start + total);
        Ok((events, Extent { last_event, next }))
    }

    fn mark(&mut self, packet: u64, event: u64) {
        let newest = self.marks[1].event.unwrap_or(self.marks[1].packet);
        if event >= newest + limits::SAMPLE_BYTES * 4 {
            let event = Some(event);
            let mark = Stretch {
                packet,
                event,
                ..Stretch::BEGINNING
            };
            self.marks = [self.marks[1], mark];
        }
    }

    fn count(&mut self, event: &Event, start: u64) {
        let (reading, seen) = (&mut self.reading, &self.cursor.seen);
        reading.events += 1;
        reading.score += seen.score;
        if event.step == Step::Wild || seen.has_odd_text {
            reading.odd += 1;
            reading.wild_times += u64::from(event.step == Step::Wild);
            reading.score -= 8;
        } else if !is_blank(&self.cursor, start) {
            reading.sound += 1;
            reading.sound_bits += self.cursor.at - start;
        }
        if let Some(id) = event.id
            && reading.first_ids.len() < 4
            && !reading.first_ids.contains(&id)
        {
            reading.first_ids.push(id);
        }
    }

    /// Notes the event's fault, and gives the place of the next event if one is found.
    fn recover(
        &mut self,
        events: &Events<'_>,
        event: &Event,
        at: u64,
        extent: &Extent,
        pace: &mut Pace,
    ) -> Option<u64> {
        let (last, ends_file) = (extent.last_event, self.cursor.end == self.size());
        let is_open = ends_file && extent.next.is_none_or(|next| next > self.size());
        let reach = self.stretch.reach;
        let mut why = match event.failure? {
            Failure::Halt(Halt::OutOfSteps) => return None,
            Failure::Halt(Halt::End) if is_open && self.data.unread > 0 => return None,
            Failure::Halt(Halt::End) if is_open && self.size() - at <= CUT_BYTES * 8 => {
                self.fault(Why::Cut, at, None);
                return None;
            }
            Failure::Halt(Halt::End) => Why::Overrun,
            Failure::Halt(Halt::NoOption(value)) => Why::NoOption(value),
            Failure::Empty => Why::Empty,
            Failure::UnknownId(id) => Why::UnknownId { id, is_real: false },
        };
        if let Why::UnknownId { is_real, .. } = &mut why
            && self.cursor.seen.time.is_some()
            && event.step != Step::Wild
            && !is_blank(&self.cursor, at)
        {
            let (body, score) = (self.cursor.at, self.cursor.seen.score);
            let is_in_step = matches!(event.step, Step::Near(8..));
            // If its own time vouches for the event, a long pause may follow it.
            let loose = (is_in_step && event.pace.is_settled()).then(Pace::default);
            let mut paces = [event.pace].into_iter().chain(loose);
            let next = paces
                .find_map(|tried| events.resume(&mut self.cursor, body..body + reach, last, tried));
            let is_last = is_in_step && body + CUT_BYTES * 8 >= last;
            if next.is_some() || is_last {
                *is_real = true;
                *pace = event.pace;
                self.reading.score += score;
                self.fault(why, at, next.map(|next| (next - body) / 8));
                return next;
            }
        }
        // After a long stretch of damage, the last good time is no guide.
        let next = [*pace, Pace::default()].into_iter().find_map(|tried| {
            *pace = tried;
            events.resume(&mut self.cursor, at + 1..at + reach, last, tried)
        });
        self.fault(why, at, next.map(|next| (next - at) / 8));
        next
    }

    fn fault(&mut self, why: Why, at: u64, passed: Option<u64>) {
        let fault = Fault {
            why,
            offset: at / 8,
            events_before: self.reading.events,
            stream: self.reading.stream,
            suspects: self.suspects,
            passed,
            sample: Stretch {
                until: at + limits::SAMPLE_BYTES * 4,
                most_astray: Stretch::BEGINNING.most_astray,
                reach: Stretch::BEGINNING.reach,
                ..self.marks[0]
            },
        };
        if fault.is_astray() {
            self.reading.astray += 1;
            self.reading.score -= FAULT_COST;
        }
        self.reading.faults.push(fault);
    }
}
