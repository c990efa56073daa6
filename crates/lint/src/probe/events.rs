//! Decodes one event, and finds the next after a fault.

use std::collections::HashMap;
use std::ops::Range;

use sillage_ctf::bits::mask;
use sillage_ctf::metadata::StreamClass;

use super::fields::{Counter, Cursor, Halt, bit_length};

/// Events in a row that show that decoding is back on track.
const RUN: u32 = 4;

/// Bits of evidence from their times that show as much.
const CONVINCING: i64 = 32;

/// The times of a packet's events so far.
#[derive(Clone, Copy, Default)]
pub struct Pace {
    last: Option<u64>,
    /// The length, in bits, of the longest believable step.
    longest: i64,
    steps: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Step {
    /// There is no time, or none before it.
    Unknown,
    /// Like those before. A chance value would be so near once in 2 to this power.
    Near(i64),
    Far,
    /// Backwards, or months ahead.
    Wild,
}

impl Pace {
    /// Whether enough steps have been seen to know what is usual.
    pub fn is_settled(&self) -> bool {
        self.steps > 3
    }

    fn advance(&mut self, time: Counter, is_elastic: bool) -> Step {
        let Some(last) = self.last.replace(time.value) else {
            return Step::Unknown;
        };
        let step = time.value.wrapping_sub(last) & mask(time.bits);
        let (length, bits) = (bit_length(step), i64::from(time.bits));
        self.last = Some(last.wrapping_add(step));
        // A narrow counter may go most of the way round between two events.
        if bits >= 24 && !is_elastic && length >= bits.min(54) {
            return Step::Wild;
        }
        let near = match self.steps {
            0..3 => (bits - 4).min(40),
            _ => self.longest + 4,
        };
        self.longest = self.longest.max(length);
        self.steps = self.steps.saturating_add(1);
        match length <= near || is_elastic {
            true => Step::Near((bits - length).min(20)),
            false => Step::Far,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Failure {
    Halt(Halt),
    UnknownId(u64),
    Empty,
}

pub struct Event {
    /// Once the header has given one that is declared.
    pub id: Option<u64>,
    pub step: Step,
    pub pace: Pace,
    pub failure: Option<Failure>,
}

pub struct Events<'c> {
    pub class: &'c StreamClass,
    by_id: HashMap<u64, usize>,
}

impl<'c> Events<'c> {
    pub fn new(class: &'c StreamClass) -> Self {
        let indexes = class.events.iter().enumerate();
        let by_id = indexes.map(|(index, event)| (event.id, index)).collect();
        Self { class, by_id }
    }

    /// Leaves the cursor behind the event, or behind the header if that has an unknown id.
    pub fn read(&self, cursor: &mut Cursor<'_>, at: u64, pace: Pace) -> Event {
        let mut event = Event {
            id: None,
            step: Step::Unknown,
            pace,
            failure: None,
        };
        cursor.begin(at);
        event.failure = self.fields(cursor, &mut event).err();
        if event.failure.is_none() && cursor.at == at {
            event.failure = Some(Failure::Empty);
        }
        event
    }

    fn fields(&self, cursor: &mut Cursor<'_>, event: &mut Event) -> Result<(), Failure> {
        cursor.spend(1).map_err(Failure::Halt)?;
        cursor
            .root(&self.class.event_header)
            .map_err(Failure::Halt)?;
        let seen = cursor.seen;
        if let Some(time) = seen.time {
            event.step = event.pace.advance(time, seen.time_is_elastic);
        }
        let only = self.class.events.first().map_or(0, |only| only.id);
        let id = seen.id.map_or(only, |id| id.value);
        let index = *self.by_id.get(&id).ok_or(Failure::UnknownId(id))?;
        event.id = Some(id);
        cursor.enter_class(index);
        let class = &self.class.events[index];
        let roots = [
            &self.class.common_context,
            &class.specific_context,
            &class.payload,
        ];
        (roots.into_iter().try_for_each(|root| cursor.root(root))).map_err(Failure::Halt)
    }

    /// The first byte among `places` at which believable events follow `pace`. No event starts
    /// at or after `last`.
    pub fn resume(
        &self,
        cursor: &mut Cursor<'_>,
        places: Range<u64>,
        last: u64,
        pace: Pace,
    ) -> Option<u64> {
        let mut places = (places.start.next_multiple_of(8)..places.end.min(last)).step_by(8);
        places.find(|&at| self.runs(cursor, at, last, pace))
    }

    fn runs(&self, cursor: &mut Cursor<'_>, mut at: u64, last: u64, mut pace: Pace) -> bool {
        let mut evidence = 0;
        for count in 0..RUN {
            if at >= last || evidence >= CONVINCING {
                break;
            }
            let event = self.read(cursor, at, pace);
            // The zeros that fill a name would pass for a counter that has just wrapped.
            if cursor.seen.time.is_some_and(|time| time.value == 0) && pace.last != Some(0) {
                return false;
            }
            match event.step {
                Step::Near(bits) => evidence += bits,
                Step::Unknown => {}
                Step::Far | Step::Wild => return false,
            }
            match event.failure {
                // Another event that the metadata lacks, or one that is cut short.
                Some(_) => return count > 0 && evidence >= CONVINCING * 3 / 4,
                None if cursor.seen.has_odd_text || is_blank(cursor, at) => return false,
                None => (at, pace) = (cursor.at, event.pace),
            }
        }
        true
    }
}

/// Zeros decode under most layouts, so they speak for none.
pub fn is_blank(cursor: &Cursor<'_>, from: u64) -> bool {
    (cursor.between(from, cursor.at).iter()).all(|&byte| byte == 0)
}
