//! One pass over a capture: its events with their times, and its gaps.

use std::collections::VecDeque;

use sillage_model::{Chunk, Clock, Gap, GapKind, NO_TIME, Row, Source, StreamReader};

use super::classes::Event;
use super::text::Lines;
use super::{Capture, Happening, Parser};
use crate::payload::Payload;

const CHUNK_ROWS: usize = 512;
/// Events that wait for the time stamp which follows them. More get the time of the one before.
const MOST_UNSTAMPED: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stamps {
    /// The sum of [`Happening::Elapsed`].
    Elapsed,
    /// An event's own or else the last, and this one for those before any.
    Absolute { first: u64 },
}

#[derive(Clone)]
pub struct Reader {
    pub capture: Capture,
    pub timing: Option<(Stamps, Clock)>,
    pub first_class: usize,
}

enum Ready {
    Event(Event, u64),
    Gap(Gap),
}

struct Pass {
    reader: Reader,
    parser: Box<dyn Parser>,
    payload: Payload,
    lines: Lines,
    ticks: u64,
    unstamped: Vec<Event>,
    ready: VecDeque<Ready>,
    /// Damage whose end is being sought: its cause, its position and its place.
    damage: Option<(&'static str, u64, u64)>,
    has_ended: bool,
}

impl StreamReader for Reader {
    fn open(&self, _: Option<i64>, _: usize) -> Box<dyn Source> {
        let (parser, payload) = self.capture.start();
        Box::new(Pass {
            reader: self.clone(),
            parser,
            payload,
            lines: Lines::default(),
            ticks: match self.timing {
                Some((Stamps::Absolute { first }, _)) => first,
                _ => 0,
            },
            unstamped: Vec::new(),
            ready: VecDeque::new(),
            damage: None,
            has_ended: false,
        })
    }
}

impl Pass {
    fn time(&self, ticks: u64) -> Option<i64> {
        Some(
            self.reader
                .timing
                .as_ref()?
                .1
                .time(ticks)
                .unwrap_or(i64::MAX),
        )
    }

    fn stamp(&mut self) {
        let ticks = self.ticks;
        self.ready.extend(
            self.unstamped
                .drain(..)
                .map(|event| Ready::Event(event, ticks)),
        );
    }

    fn gap(&mut self, kind: GapKind, offset: u64) {
        self.unstamped.extend(self.lines.end_all());
        self.stamp();
        let capture = &self.reader.capture;
        self.ready.push_back(Ready::Gap(Gap {
            kind,
            stream: 0,
            cpu: capture.cpu,
            begin: self.time(self.ticks),
            end: None,
            path: capture.path.clone(),
            offset,
        }));
    }

    fn end_damage(&mut self, position: u64) {
        if let Some((cause, start, offset)) = self.damage.take() {
            let (cause, bytes) = (cause.into(), position.saturating_sub(start));
            self.gap(GapKind::Damage { cause, bytes }, offset);
        }
    }

    fn read_packet(&mut self) {
        let position = self.parser.position();
        if !self.payload.reach(position) {
            if self.payload.has_failed {
                self.damage.get_or_insert((
                    "the file cannot be read",
                    position,
                    self.payload.place(position),
                ));
            }
            self.end_damage(self.payload.end());
            self.unstamped.extend(self.lines.end_all());
            self.has_ended = true;
            return self.stamp();
        }
        match self.parser.next(&self.payload) {
            Happening::Nothing => {}
            Happening::Sync => self.end_damage(position),
            Happening::Loss => self.gap(GapKind::Uncounted, self.payload.place(position)),
            Happening::Damage(cause) => {
                self.damage = Some((cause, position, self.payload.place(position)))
            }
            Happening::Elapsed(ticks) => {
                self.ticks = self.ticks.saturating_add(ticks);
                self.stamp();
            }
            Happening::Event(event) => {
                let is_stamped_later = matches!(self.reader.timing, Some((Stamps::Elapsed, _)));
                self.ticks = self
                    .ticks
                    .max(event.ticks.filter(|_| !is_stamped_later).unwrap_or(0));
                self.unstamped.push(event.clone());
                self.lines.follow(&event, |line| self.unstamped.push(line));
                if !is_stamped_later || self.unstamped.len() > MOST_UNSTAMPED {
                    self.stamp();
                }
            }
        }
    }
}

impl Source for Pass {
    fn fill(&mut self, chunk: &mut Chunk) -> bool {
        let start = self.parser.position();
        chunk.packet.cpu = self.reader.capture.cpu;
        while chunk.rows.len() < CHUNK_ROWS && chunk.gap.is_none() {
            match self.ready.pop_front() {
                Some(Ready::Event(event, ticks)) => {
                    let (time, class) = (
                        self.time(ticks),
                        self.reader.first_class + event.class.index(),
                    );
                    chunk.rows.push(Row::new(
                        time.unwrap_or(NO_TIME),
                        ticks,
                        class as u32,
                        chunk.bytes.len(),
                    ));
                    event.pack(&mut chunk.bytes);
                }
                Some(Ready::Gap(gap)) if chunk.rows.is_empty() => chunk.gap = Some(gap),
                Some(gap) => {
                    self.ready.push_front(gap);
                    break;
                }
                None if self.has_ended => break,
                None => self.read_packet(),
            }
        }
        chunk.input_bytes = self.parser.position() - start;
        !chunk.rows.is_empty() || chunk.gap.is_some()
    }
}
