//! A stream file as pieces: each packet, event, field and stretch of padding, with its bytes.
//!
//! Nothing is decided here. The reader's own survey finds the packets, its own machine decodes the
//! fields, and the gaps that it reported say where it stopped and where it went on.

mod record;
mod walk;

use std::collections::HashMap;
use std::io;
use std::sync::Arc;

use sillage_model::{Clock, Gap, GapKind, Origin, Rounding, View};

use crate::decode::Program;
use crate::layout::Layout;
use crate::metadata::{ClockClass, EventClass, Role, Section, TraceClass};
use crate::stream::StreamFile;
use crate::{Folder, Location, stream_files};

/// The most bytes that come with a piece that is no field.
pub const SAMPLE_BYTES: usize = 32;

pub struct Piece<'a> {
    /// The number of its packet, from 0 in each file; `None` between packets.
    pub packet: Option<u64>,
    /// In bits from the file's start.
    pub position: u64,
    pub bits: u64,
    /// The bytes that it touches or, unless it is a field or padding, the first few of them.
    pub bytes: &'a [u8],
    pub kind: Kind<'a>,
    /// Whether this is only what the bytes would mean, in a packet or event that is not read.
    pub is_attempt: bool,
}

pub enum Kind<'a> {
    /// The pieces that follow are in this packet.
    Packet,
    /// The fields that follow are this event's. Only an attempt can be without a class.
    Event(Option<&'a EventClass>),
    Field {
        section: Section,
        path: &'a str,
        /// `None` if decoding stopped in this field.
        value: Option<View<'a>>,
        role: Option<Role>,
    },
    /// Before a field, for its alignment.
    Padding,
    /// The rest of a section with too many fields to list.
    Unlisted,
    /// Between a packet's content and its end.
    Spare,
    /// What the reader reports here. It passes over the piece's bits, if there are any.
    Gap(&'a GapKind),
}

/// Why a dump ends early.
pub enum Stop<E> {
    Visitor(E),
    Read(io::Error),
}

pub struct Dumper<'a> {
    class: &'a TraceClass,
    layout: Arc<Layout>,
    /// By section and by the indexes of the stream and event classes; compiled when first needed.
    programs: HashMap<(Section, usize, usize), Program>,
}

impl<'a> Dumper<'a> {
    /// `files` are all the trace's streams: together they may overrule its UUID or magic number.
    pub fn new(class: &'a TraceClass, files: &[Location]) -> Self {
        // Only a clock's rate bears on where packets are.
        let clock = |clock: &ClockClass| {
            Clock::new(Origin::Unknown, clock.frequency, 0, 0, Rounding::Exact)
                .expect("a zero offset fits")
        };
        let clocks: Vec<_> = class.clocks.iter().map(clock).collect();
        let layout = Layout::new(class, 0, &clocks, false, &mut Vec::new());
        let folder = Folder::new(Location::new(""), Location::new(""), files);
        Self {
            class,
            layout: stream_files::reconcile(layout, &[&folder], &mut Vec::new()),
            programs: HashMap::new(),
        }
    }

    /// Visits the pieces of a file in order, from the packet or event that holds byte `from`.
    /// `gaps` are those that reading this file gave.
    pub fn file<'g, E>(
        &mut self,
        file: &Location,
        from: u64,
        gaps: impl IntoIterator<Item = &'g Gap>,
        visit: &mut dyn FnMut(Piece<'_>) -> Result<(), E>,
    ) -> Result<(), Stop<E>> {
        let file = StreamFile::open(file.path.clone(), file.shown.clone()).map_err(Stop::Read)?;
        let mut gaps: Vec<_> = gaps
            .into_iter()
            .map(|gap| (gap.offset, gap.kind.clone()))
            .collect();
        gaps.sort_by_key(|&(offset, _)| offset);
        walk::Walk::new(self, file, from, gaps.into(), visit).run()
    }

    fn program(&mut self, section: Section, stream: usize, event: usize) -> &Program {
        let class = self.class;
        self.programs
            .entry((section, stream, event))
            .or_insert_with(|| {
                let stream = || &class.streams[stream];
                let structure = match section {
                    Section::PacketHeader => &class.packet_header,
                    Section::PacketContext => &stream().packet_context,
                    Section::EventHeader => &stream().event_header,
                    Section::CommonContext => &stream().common_context,
                    Section::SpecificContext => &stream().events[event].specific_context,
                    Section::Payload => &stream().events[event].payload,
                };
                Program::marking(structure.as_ref())
            })
    }
}
