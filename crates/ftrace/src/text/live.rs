//! Text that is still arriving, as from `trace_pipe`.
//!
//! Whenever a line shows more of an event's fields, its class is declared anew.

use std::path::PathBuf;

use encoding_rs::{Decoder, UTF_8};
use sillage_model::{Harvest, LiveDecoder, Notice, Recording, Urgency};

use super::input::{Lines, MAX_LINE};
use super::reader::Reader;
use super::store::Store;
use super::{is_trace, no_room, notices, trace};

pub struct LiveText {
    shown: PathBuf,
    reader: Reader,
    decoder: Decoder,
    /// The start of a line.
    rest: Vec<u8>,
    /// The lines and the bytes before it.
    passed: (u64, u64),
    /// The events that have been given.
    given: u64,
}

/// How much of `text` is whole lines. A return may yet be followed by a line feed.
fn whole_lines(text: &[u8]) -> usize {
    let text = text.strip_suffix(b"\r").unwrap_or(text);
    memchr::memrchr2(b'\n', b'\r', text).map_or(0, |end| end + 1)
}

impl LiveText {
    /// Whether the first bytes of a source are of this format.
    pub fn holds(start: &[u8]) -> bool {
        let (text, ..) = UTF_8.decode(start);
        let start = text.as_bytes();
        is_trace(Lines::sequel(start[..whole_lines(start)].into(), (0, 0)))
    }

    pub fn new(shown: PathBuf) -> Result<Self, Box<Notice>> {
        Ok(Self {
            reader: Reader::new(Store::new().map_err(|cause| no_room(cause, &shown))?),
            shown,
            decoder: UTF_8.new_decoder(),
            rest: Vec::new(),
            passed: (0, 0),
            given: 0,
        })
    }
}

impl LiveDecoder for LiveText {
    fn feed(&mut self, bytes: &[u8], urgency: Urgency) -> Result<Harvest, Box<Notice>> {
        let room = self.decoder.max_utf8_buffer_length(bytes.len());
        let mut text = String::with_capacity(room.unwrap_or_default());
        _ = self.decoder.decode_to_string(bytes, &mut text, false);
        self.rest.extend(text.as_bytes());
        let (is_last, mut whole) = (urgency == Urgency::End, whole_lines(&self.rest));
        if is_last || self.rest.len() - whole > MAX_LINE {
            whole = self.rest.len();
        }
        let (mut lines, mut has_more) =
            (Lines::sequel(self.rest[..whole].into(), self.passed), false);
        while let Ok(Some(line)) = lines.next() {
            if has_more {
                whole = (line.offset - self.passed.1) as usize;
                break;
            }
            self.passed.0 = line.number;
            let before = self.reader.held_time();
            self.reader.add(&line);
            // Events from both sides of a restart must not be sorted together.
            has_more = before
                .zip(self.reader.held_time())
                .is_some_and(|(before, now)| before.saturating_sub(now) > Harvest::LEAP);
        }
        self.rest.drain(..whole);
        self.passed.1 += whole as u64;
        let (is_last, urgency) = if has_more {
            (false, Urgency::None)
        } else {
            (is_last, urgency)
        };
        let mut recording = Recording::default();
        if is_last {
            self.reader.finish();
            recording.notices = notices(&self.reader, &self.shown);
        } else if urgency >= Urgency::Pause && self.rest.is_empty() || urgency >= Urgency::Overdue {
            // Until now, the next line might have gone on with the last event.
            self.reader.release();
        }
        let Reader { store, header, .. } = &mut self.reader;
        let is_final = urgency >= Urgency::Stop;
        if std::mem::replace(&mut self.given, store.presence.events) == self.given && !is_final {
            return Ok(Harvest {
                has_more,
                ..Harvest::default()
            });
        }
        let lanes = store.take_lanes(is_final);
        if let Some(cause) = store.failure.take() {
            return Err(Box::new(no_room(cause, &self.shown)));
        }
        let latest = lanes.iter().map(|lane| lane.span.latest).max();
        trace::add(store, lanes, header, &self.shown, &mut recording);
        (header.overwritten, header.has_late_cpus) = (0, false);
        recording.traces[0].code = None;
        let harvest = Harvest::of(recording);
        store.rewind();
        // The kernel has put the lines in order.
        Ok(Harvest {
            reached: latest.map(|time| time.saturating_add(1)),
            has_more,
            ..harvest
        })
    }
}
