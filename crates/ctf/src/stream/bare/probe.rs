//! Decodes an event at any place of a file, and tells what it looks like.

use std::sync::Arc;

use sillage_model::{Chunk, Member, Type, Value, View};

use super::BareStream;
use crate::decode::{Counter, Fault, Input, Machine};

use crate::stream::events::{Events, TimeBounds};
use crate::stream::file::{StreamFile, Window};

/// Smaller windows would be read anew for each step back in a search.
const LEAST_WINDOW: usize = 16 << 10;

/// An event is looked at this far, so that judging it takes constant time.
const LOOK_BYTES: usize = 256;

/// All that decoding depends on.
#[derive(Clone, Copy, Debug, Default)]
pub struct Place {
    /// From the file's start.
    pub bit: u64,
    /// The byte that alignment counts from: stray bytes shift all that follows.
    pub origin: u64,
    /// As the event before recorded it.
    pub clock: u64,
}

impl Place {
    pub fn afresh(byte: u64, clock: u64) -> Self {
        Self {
            bit: byte * 8,
            origin: byte,
            clock,
        }
    }

    pub fn byte(self) -> u64 {
        self.bit / 8
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Found {
    pub start: Place,
    /// With this event's clock value.
    pub end: Place,
    pub stamp: Option<Counter>,
    /// Index in the stream's classes.
    pub class: usize,
    pub id: Option<u64>,
    pub texts: Texts,
    pub look: Look,
}

/// What an event's text fields hold.
#[derive(Clone, Copy, Debug, Default)]
pub struct Texts {
    /// In those that are plausible.
    pub letters: usize,
    /// Whether one is not UTF-8, or has control characters.
    pub is_odd: bool,
    /// Whether one of a fixed size has other bytes than zeros after its end.
    pub is_ragged: bool,
}

/// What an event's bytes are, taken as a whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Look {
    Binary,
    Console,
    /// One value, as in filler or an unused stack.
    Blank,
}

#[derive(Clone, Debug)]
pub struct Miss {
    /// Or why the file cannot be read.
    pub fault: Result<Fault, String>,
    /// If the header could be read that far.
    pub stamp: Option<Counter>,
}

pub fn is_console(byte: u8) -> bool {
    matches!(byte, b' '..=b'~' | b'\t' | b'\n' | b'\r' | 0x1b)
}

pub fn leading_text(bytes: &[u8]) -> &[u8] {
    &bytes[..bytes.iter().take_while(|&&byte| is_console(byte)).count()]
}

pub struct Probe {
    pub stream: BareStream,
    pub window: Window,
    machine: Machine,
    scratch: Chunk,
    /// Bytes read for events that are larger than the window.
    pub strain: u64,
    filler_start: Option<u64>,
}

impl Probe {
    pub fn new(stream: BareStream, window: usize) -> Self {
        Self {
            machine: Machine::new(stream.layout.key_count),
            window: Window::new(window.max(LEAST_WINDOW)),
            scratch: Chunk::default(),
            strain: 0,
            filler_start: None,
            stream,
        }
    }

    pub fn grow(&mut self, file: Arc<StreamFile>) {
        (self.stream.file, self.filler_start) = (file, None);
    }

    pub fn size(&self) -> u64 {
        self.stream.file.size
    }

    /// At most `count` bytes; fewer where the file ends or cannot be read.
    pub fn bytes(&mut self, offset: u64, count: usize) -> &[u8] {
        let bytes = self.window.at(&self.stream.file, offset, count);
        bytes.map_or(&[], |bytes| &bytes[..count.min(bytes.len())])
    }

    /// Where the zeros or the bytes of 0xff start that the file ends with.
    pub fn filler_start(&mut self) -> u64 {
        let start = self.filler_start.unwrap_or_else(|| self.find_filler());
        *self.filler_start.insert(start)
    }

    fn find_filler(&mut self) -> u64 {
        let (mut start, block) = (self.size(), self.window.size() as u64);
        let [filler @ (0 | 0xff)] = *self.bytes(start.saturating_sub(1), 1) else {
            return start;
        };
        loop {
            let from = start.saturating_sub(block).max(self.stream.file.start());
            let bytes = self.bytes(from, (start - from) as usize);
            let count = bytes
                .iter()
                .rev()
                .take_while(|&&byte| byte == filler)
                .count() as u64;
            start -= count;
            if count < block {
                return start;
            }
        }
    }

    /// Runs `decode` on `least` bytes or more, and moves `place` past the events that it takes.
    pub fn decode(
        &mut self,
        place: &mut Place,
        least: usize,
        decode: impl FnOnce(&mut Events<'_>) -> Result<(), Fault>,
    ) -> Result<(), Result<Fault, String>> {
        const ANY_TIME: TimeBounds = TimeBounds {
            stated: 0..=u64::MAX,
            allowed: 0..=u64::MAX,
        };
        let (first, file) = (place.byte(), &self.stream.file);
        let data = self.window.at(file, first, least);
        let data = data.map_err(|error| Err(format!("cannot read the file: {error}")))?;
        self.machine.clock = place.clock;
        let mut events = Events {
            layout: self.stream.class(),
            machine: &mut self.machine,
            input: Input {
                data,
                base: (first - place.origin) * 8,
                position: place.bit % 8,
                end: data.len() as u64 * 8,
            },
            content_end: (file.size - first) * 8,
            bounds: &ANY_TIME,
        };
        let outcome = decode(&mut events);
        (place.bit, place.clock) = (first * 8 + events.input.position, events.machine.clock);
        outcome.map_err(Ok)
    }

    /// Adds the event at `place`, if it has at most `reach` bytes, and returns the place after it.
    pub fn take(&mut self, mut place: Place, reach: usize, out: &mut Chunk) -> Result<Place, Miss> {
        let (left, mut least) = (self.size() - place.byte(), 1);
        loop {
            let read = self.decode(&mut place, least, |events| {
                events.input.end = events.input.end.min(reach as u64 * 8);
                events.take(out)
            });
            let fault = match read {
                Ok(()) => return Ok(place),
                Err(Ok(Fault::Short(bits))) if bits.div_ceil(8) <= left => {
                    let needed = bits.div_ceil(8);
                    if needed <= reach as u64 {
                        // Doubling keeps the retries few for a text that is larger than the window.
                        least = (2 * needed as usize).min(reach);
                        self.strain += least.saturating_sub(self.window.size()) as u64;
                        continue;
                    }
                    Ok(Fault::TooLarge)
                }
                Err(fault) => fault,
            };
            let stamp = self.machine.timestamp.filter(|_| fault.is_ok());
            return Err(Miss { fault, stamp });
        }
    }

    pub fn event(&mut self, start: Place, reach: usize) -> Result<Found, Miss> {
        let mut scratch = std::mem::take(&mut self.scratch);
        scratch.clear();
        let found = self.take(start, reach, &mut scratch).map(|end| {
            let class = scratch.rows[0].class as usize - self.stream.class().classes.start;
            let (mut texts, mut bytes) = (Texts::default(), scratch.bytes.as_slice());
            let scopes = self.stream.bodies[class].iter();
            for Member { ty, .. } in scopes.flat_map(|scope| scope.members()) {
                let view = View { ty, bytes };
                texts.add(view);
                bytes = &bytes[view.size()..];
            }
            Found {
                start,
                end,
                stamp: self.machine.timestamp,
                class,
                id: self.machine.event_id,
                texts,
                look: self.look(start.byte(), end.byte()),
            }
        });
        self.scratch = scratch;
        found
    }

    fn look(&mut self, start: u64, end: u64) -> Look {
        match self.bytes(start, ((end - start) as usize).min(LOOK_BYTES)) {
            // So few bytes may be anything.
            bytes if bytes.len() < 4 => Look::Binary,
            bytes if bytes.iter().all(|&byte| byte == bytes[0]) => Look::Blank,
            // Text may begin inside a timestamp.
            bytes
                if bytes[if bytes.len() > 8 { 3 } else { 0 }..]
                    .iter()
                    .copied()
                    .all(is_console) =>
            {
                Look::Console
            }
            _ => Look::Binary,
        }
    }
}

impl Texts {
    fn add(&mut self, view: View<'_>) {
        if !matches!(view.resolve().ty, Type::Text(_) | Type::Structure(_)) {
            return;
        }
        match view.value() {
            Value::Structure(members) => members.for_each(|(_, member)| self.add(member)),
            Value::Text(text) => {
                let padding = &view.resolve().bytes[text.len()..view.resolve().size()];
                self.is_ragged |= padding.iter().any(|&byte| byte != 0);
                // A name may be cut in the middle of a character.
                let is_utf8 = str::from_utf8(text)
                    .err()
                    .is_none_or(|e| e.error_len().is_none());
                if is_utf8 && text.iter().all(|&byte| is_console(byte) || byte > 0x7f) {
                    self.letters += text.len();
                } else {
                    self.is_odd = true;
                }
            }
            _ => {}
        }
    }
}
