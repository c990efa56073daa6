//! Streams without packets, as they come from a UART or a RAM dump.
//!
//! Nothing in such a stream marks where an event starts, so damage is seen late, if at all: the
//! first bytes of it often decode. The [`Scanner`] therefore holds back the last few events. When
//! decoding fails, or time leaps, it [judges](judge) which of them are real, and [searches](resume)
//! for a run of events that chance would not give. Both go by [`evidence`] about what the [`probe`]
//! finds. A stream that decodes to its end is believed unless there is such evidence against it.

mod evidence;
mod judge;
mod probe;
mod resume;
mod scanner;
mod wraps;

use std::sync::Arc;

use sillage_model::{Chunk, EventClass, Notice, Severity, Source, Structure};

use super::file::StreamFile;
use super::parts::Part;
use crate::layout::{Layout, StreamLayout};
use crate::limits;
pub use scanner::Scanner;

/// The contexts and the payload of each event class, whose texts help to tell events from chance.
pub type Bodies = Arc<[Vec<Arc<Structure>>]>;

#[derive(Clone)]
pub struct BareStream {
    layout: Arc<Layout>,
    file: Arc<StreamFile>,
    bodies: Bodies,
    /// Whether a notice has told that the 64-bit time goes back.
    has_wrap_notice: bool,
}

impl BareStream {
    /// `None` unless the trace's streams are nothing but events.
    pub fn bodies(layout: &Layout, classes: &[EventClass]) -> Option<Bodies> {
        let [stream] = &layout.streams[..] else {
            return None;
        };
        let is_plain =
            stream.context_type.is_none() && !stream.bodies.iter().any(|body| body.has_roles);
        let scopes = |class: &EventClass| class.scopes.iter().flatten().cloned().collect();
        is_plain.then(|| classes[stream.classes.clone()].iter().map(scopes).collect())
    }

    pub fn new(
        layout: &Arc<Layout>,
        bodies: &Bodies,
        parts: &[Part],
        notices: &mut Vec<Notice>,
    ) -> Option<Self> {
        let [Part { survey, first, .. }] = parts else {
            return None;
        };
        let mut stream = (first.offset == 0 && first.bits == 0).then(|| Self {
            layout: Arc::clone(layout),
            file: Arc::clone(&survey.file),
            bodies: Arc::clone(bodies),
            has_wrap_notice: false,
        })?;
        if let Some((offset, message)) = stream.early_wrap() {
            let path = &stream.file.shown;
            notices.push(Notice::new(Severity::Warning, "clock-wrap", path, message).at(offset));
            stream.has_wrap_notice = true;
        }
        Some(stream)
    }

    /// For a file that is still arriving, whose first wrap its reader must tell of.
    pub fn growing(layout: &Arc<Layout>, bodies: &Bodies, file: Arc<StreamFile>) -> Self {
        Self {
            layout: Arc::clone(layout),
            file,
            bodies: Arc::clone(bodies),
            has_wrap_notice: true,
        }
    }

    fn class(&self) -> &StreamLayout {
        &self.layout.streams[0]
    }

    /// A wrap is no damage, and only opening a trace can say something else.
    fn early_wrap(&self) -> Option<(u64, String)> {
        let class = self.class();
        class.clock.as_ref()?;
        if class
            .quick_header
            .as_ref()
            .is_some_and(|header| header.timestamp.mask < u64::MAX)
        {
            return None;
        }
        let (mut scanner, mut chunk) = (Scanner::new(self.clone(), 64 << 10), Chunk::default());
        scanner.limit_search(limits::WRAP_SEARCH_BYTES);
        while scanner.first_wrap().is_none()
            && scanner.offset() < limits::WRAP_SEARCH_BYTES
            && scanner.fill(&mut chunk)
        {
            chunk.clear();
        }
        scanner.first_wrap().cloned()
    }
}
