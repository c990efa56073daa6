//! Where metadata puts each field of a packet and of an event.
//!
//! An offset counts from an *anchor*: the start of the packet or event, until a field of varying
//! length or padding makes that unknowable, and from then on the end of that field.

mod fields;
mod place;
mod rows;
#[cfg(test)]
mod tests;
mod text;

use std::rc::Rc;

use sillage_ctf::metadata::{
    ByteOrder, EventClass, Role, Section, StreamClass, Structure, TraceClass,
};

use fields::{Fields, Keys};
use place::{LARGEST_ALIGNMENT, Place};

pub use rows::{COLUMNS, rows};
pub use text::{Line, introduction, lines};

use crate::Selection;

pub const PACKET_START: &str = "the start of the packet";
pub const EVENT_START: &str = "the start of the event";

/// In bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    Fixed(u64),
    Between(u64, u64),
    Varies,
}

/// A field, or the padding before one.
#[derive(Clone, Debug)]
pub struct Row {
    pub name: String,
    /// With the names of the fields that hold it, as `v.extended.id`; `[]` is any element.
    pub path: String,
    pub depth: usize,
    pub anchor: Rc<str>,
    /// In bits from the anchor.
    pub offset: u64,
    pub size: Size,
    pub ty: String,
    pub is_padding: bool,
    /// Whether the rows after it are its parts.
    pub is_group: bool,
    /// `None` where it makes no difference.
    pub byte_order: Option<ByteOrder>,
    pub roles: Vec<Role>,
    pub remarks: Vec<String>,
}

/// What has sections of its own.
#[derive(Clone, Copy)]
pub enum Owner<'a> {
    Trace,
    Stream(&'a StreamClass),
    Event(&'a StreamClass, &'a EventClass),
}

pub struct Block<'a> {
    pub owner: Owner<'a>,
    /// Those that it declares.
    pub sections: Vec<(Section, Vec<Row>)>,
    /// In bits from the start of the packet to its first event, or from that of an event to its end.
    pub size: Option<u64>,
}

/// Visits the packet header, then each stream class followed by its selected events. A stream
/// class whose events are all left out is left out too.
pub fn blocks<'a, E>(
    trace: &'a TraceClass,
    selection: &Selection,
    mut visit: impl FnMut(Block<'a>) -> Result<(), E>,
) -> Result<(), E> {
    let mut planner = Planner {
        trace,
        keys: Keys::new(),
    };
    let start = Place::at(PACKET_START, LARGEST_ALIGNMENT);
    let mut header_end = start.clone();
    let header = [(Section::PacketHeader, &trace.packet_header)];
    visit(planner.block(Owner::Trace, &header, &start, &mut header_end))?;
    for stream in &trace.streams {
        let mut events = stream
            .events
            .iter()
            .filter(|event| selection.has(event))
            .peekable();
        if events.peek().is_none() && !stream.events.is_empty() {
            continue;
        }
        let mut context_end = header_end.clone();
        let context = [(Section::PacketContext, &stream.packet_context)];
        let mut block = planner.block(Owner::Stream(stream), &context, &start, &mut context_end);
        let event_start = planner.event_start(stream, &context_end);
        let mut shared_end = event_start.clone();
        let shared = planner.shared(stream, &event_start, &mut shared_end);
        block.sections.extend(shared.sections);
        visit(block)?;
        for event in events {
            visit(planner.event(stream, event, &event_start, &mut shared_end.clone()))?;
        }
    }
    Ok(())
}

struct Planner<'a> {
    trace: &'a TraceClass,
    keys: Keys,
}

impl<'a> Planner<'a> {
    /// Lays the sections out from `place`, which moves to their end.
    fn block(
        &mut self,
        owner: Owner<'a>,
        sections: &[(Section, &Option<Structure>)],
        start: &Place,
        place: &mut Place,
    ) -> Block<'a> {
        let clock = match owner {
            Owner::Trace => None,
            Owner::Stream(stream) | Owner::Event(stream, _) => stream.clock,
        };
        let lay_out = |&(section, structure): &(Section, &Option<Structure>)| {
            let mut fields = Fields {
                section,
                clock: clock.map(|index| &self.trace.clocks[index]),
                keys: &mut self.keys,
                place,
                rows: Vec::new(),
            };
            fields.section(structure.as_ref()?);
            Some((section, fields.rows)).filter(|(_, rows)| !rows.is_empty())
        };
        let sections = sections.iter().filter_map(lay_out).collect();
        Block {
            owner,
            sections,
            size: place.since(start),
        }
    }

    /// What all the stream's events start with.
    fn shared(&mut self, stream: &'a StreamClass, start: &Place, place: &mut Place) -> Block<'a> {
        let sections = [
            (Section::EventHeader, &stream.event_header),
            (Section::CommonContext, &stream.common_context),
        ];
        self.block(Owner::Stream(stream), &sections, start, place)
    }

    fn event(
        &mut self,
        stream: &'a StreamClass,
        event: &'a EventClass,
        start: &Place,
        place: &mut Place,
    ) -> Block<'a> {
        let sections = [
            (Section::SpecificContext, &event.specific_context),
            (Section::Payload, &event.payload),
        ];
        self.block(Owner::Event(stream, event), &sections, start, place)
    }

    /// An event starts where its header's alignment puts it. It is better aligned than that if the
    /// first one is and every class ends so too.
    fn event_start(&mut self, stream: &'a StreamClass, context_end: &Place) -> Place {
        let least = stream.event_header.as_ref().map_or(1, Structure::alignment);
        let mut alignment = context_end.alignment().max(least);
        loop {
            let start = Place::at(EVENT_START, alignment);
            if alignment == least {
                return start;
            }
            let mut shared_end = start.clone();
            self.shared(stream, &start, &mut shared_end);
            let end = |event| {
                let mut place = shared_end.clone();
                self.event(stream, event, &start, &mut place);
                place.alignment().max(least)
            };
            match stream.events.iter().map(end).min() {
                Some(lower) if lower < alignment => alignment = lower,
                _ => return start,
            }
        }
    }
}
