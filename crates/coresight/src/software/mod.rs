//! What programs write to an STM or an ITM, and what a Cortex-M's DWT adds, as events.

mod classes;
mod itm;
mod source;
mod stm;
mod text;

use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;

use sillage_model::{Clock, Notice, Recording, Rounding, Severity, Stream, Trace};

use crate::frames::Framing;
use crate::payload::{Origin, Payload};
use classes::{Class, Event};
use source::{Reader, Stamps};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// So many ticks make one step of its local time stamps.
    Itm {
        prescaler: u64,
    },
    Stm,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Itm { .. } => "ITM",
            Self::Stm => "STM",
        }
    }
}

/// One source's trace in a file.
#[derive(Clone, Debug)]
pub struct Capture {
    pub kind: Kind,
    pub file: Arc<File>,
    pub length: u64,
    /// As it is shown to the user.
    pub path: PathBuf,
    pub framing: Framing,
    pub id: u8,
    pub cpu: Option<u32>,
    /// Of the time stamps.
    pub hertz: Option<u64>,
    /// Its first byte starts a packet, as in what a debug probe saves from the moment that tracing begins.
    pub starts_whole: bool,
}

/// What a packet, or bytes that are none, come to.
enum Happening {
    Nothing,
    Sync,
    Event(Event),
    /// So many ticks have passed, up to the events just before.
    Elapsed(u64),
    /// The unit dropped some events.
    Loss,
    /// Nothing more is read until the next sync packet.
    Damage(&'static str),
}

trait Parser: Send {
    /// The next byte to be read.
    fn position(&self) -> u64;

    /// The payload has reached [`Self::position`]. Each call gets on.
    fn next(&mut self, payload: &Payload) -> Happening;
}

impl Capture {
    fn start(&self) -> (Box<dyn Parser>, Payload) {
        let parser: Box<dyn Parser> = match self.kind {
            Kind::Itm { prescaler } => Box::new(itm::Itm::new(prescaler, self.starts_whole)),
            Kind::Stm => Box::new(stm::Stm::default()),
        };
        let payload = Payload::new(Origin {
            file: Arc::clone(&self.file),
            framing: self.framing,
            id: self.id,
            places: 0..self.length,
            first_id: None,
        });
        (parser, payload)
    }
}

/// What one pass over a capture tells.
#[derive(Default)]
struct Survey {
    bytes: u64,
    /// The bytes before the first sync packet, if there is one.
    unsynced: Option<u64>,
    has_events: bool,
    has_elapsed: bool,
    /// The first that an event has, and the latest.
    ticks: Option<(u64, u64)>,
    hertz: Option<u64>,
}

impl Survey {
    fn of(capture: &Capture) -> Self {
        let ((mut parser, mut payload), mut it) = (capture.start(), Self::default());
        it.unsynced = capture.starts_whole.then_some(0);
        while let position = parser.position()
            && payload.reach(position)
        {
            match parser.next(&payload) {
                Happening::Sync => _ = it.unsynced.get_or_insert(position),
                Happening::Elapsed(_) => it.has_elapsed = true,
                Happening::Event(event) => {
                    it.has_events = true;
                    if let Some(ticks) = event.ticks {
                        let (first, last) = it.ticks.unwrap_or((ticks, ticks));
                        it.ticks = Some((first, last.max(ticks)));
                    }
                    it.hertz = it.hertz.or(event.hertz());
                }
                _ => {}
            }
        }
        it.bytes = payload.end();
        it
    }

    fn stamps(&self) -> Option<Stamps> {
        match self.ticks {
            _ if self.has_elapsed => Some(Stamps::Elapsed),
            // A unit whose counter is not running stamps everything with 0.
            Some((first, 1..)) => Some(Stamps::Absolute { first }),
            _ => None,
        }
    }
}

/// Adds a capture as a trace, unless its source wrote nothing. Returns whether it did.
pub fn add(capture: Capture, recording: &mut Recording) -> bool {
    let (survey, name) = (Survey::of(&capture), capture.kind.name());
    let whose = match capture.framing {
        Framing::None => String::new(),
        _ => format!("trace ID {:#04x}: ", capture.id),
    };
    let mut say = |severity, code, message: String| {
        recording.notices.push(Notice::new(
            severity,
            code,
            &capture.path,
            format!("{whose}{message}"),
        ));
    };
    match (survey.bytes, survey.unsynced) {
        (0, _) => return false,
        (bytes, None) => say(
            Severity::Warning,
            "no-sync",
            format!("the {name}'s {bytes} bytes have no sync packet, so none can be read"),
        ),
        (_, Some(0)) => {}
        (_, Some(bytes)) => say(
            Severity::Note,
            "no-sync",
            format!("{bytes} bytes come before the {name}'s first sync packet, and cannot be read"),
        ),
    }
    let (stamps, hertz) = (survey.stamps(), capture.hertz.or(survey.hertz));
    if stamps.is_some() && hertz.is_none() && survey.has_events {
        let message = format!(
            "the rate of the {name}'s time stamps is unknown, so each tick is shown as a nanosecond; --timestamp-freq HZ gives the rate"
        );
        say(Severity::Warning, "no-frequency", message);
    }
    let clock = |_| {
        Clock::new(
            sillage_model::Origin::Unknown,
            hertz.unwrap_or(1_000_000_000),
            0,
            0,
            Rounding::Exact,
        )
    };
    let (clock, trace, first_class) = (
        stamps.and_then(clock),
        recording.traces.len(),
        recording.classes.len(),
    );
    recording.traces.push(Trace {
        paths: vec![capture.path.clone()],
        format: name,
        env: vec![("tracer_name".into(), name.to_ascii_lowercase())],
        ..Trace::default()
    });
    recording
        .classes
        .extend(Class::all_of(capture.kind).map(|class| class.describe(trace)));
    recording.streams.push(Stream {
        trace,
        paths: vec![capture.path.clone()],
        class_id: 0,
        id: capture.id.into(),
        classes: first_class..recording.classes.len(),
        cpu: capture.cpu,
        clock: clock.clone(),
        span: None,
        bytes: survey.bytes,
        packets: 0,
        reader: Box::new(Reader {
            capture,
            timing: stamps.zip(clock),
            first_class,
        }),
    });
    true
}
