//! One packet's header and context, or one event, decoded with marks.

use std::mem;
use std::ops::Range;

use sillage_model::ByteBuffer;

use super::walk::Packet;
use super::{Dumper, Kind, Piece, SAMPLE_BYTES};
use crate::decode::{Fault, Input, Machine, Marks, PacketFields, Span};
use crate::metadata::Section;

/// What is to be decoded, with the index of its stream class.
#[derive(Clone, Copy)]
pub enum Subject {
    /// Without a stream class, the header's own word is taken.
    Packet(Option<usize>),
    Event(usize),
}

#[derive(Default)]
pub struct Record {
    /// In bits from the packet's start, as far as decoding came.
    pub bits: Range<u64>,
    /// The index of the event's class in its stream class.
    pub event: Option<usize>,
    pub fault: Option<Fault>,
    /// Each one's marks, and where it ends.
    sections: Vec<(Section, Marks, u64)>,
    packed: ByteBuffer,
}

impl Record {
    pub fn decode(
        subject: Subject,
        dumper: &mut Dumper<'_>,
        machine: &mut Machine,
        mut input: Input<'_>,
    ) -> Self {
        let (mut record, start) = (Self::default(), input.base + input.position);
        machine.begin_record();
        record.fault = record.sections(subject, dumper, machine, &mut input).err();
        record.bits = start..input.base + input.position;
        record
    }

    fn sections(
        &mut self,
        subject: Subject,
        dumper: &mut Dumper<'_>,
        machine: &mut Machine,
        input: &mut Input<'_>,
    ) -> Result<(), Fault> {
        let (layout, start) = (dumper.layout.clone(), input.position);
        let mut run = |machine: &mut Machine, section, stream, event| {
            let program = dumper.program(section, stream, event);
            let outcome = machine.run(program, input, &mut self.packed);
            let end = input.base + input.position;
            self.sections
                .push((section, mem::take(&mut machine.marks), end));
            outcome
        };
        match subject {
            Subject::Packet(stream) => {
                machine.packet = PacketFields::default();
                run(machine, Section::PacketHeader, 0, 0)?;
                let stream = stream.or(match machine.packet.stream_class {
                    Some(id) => layout.stream_index(id),
                    None => (layout.streams.len() == 1).then_some(0),
                });
                stream.map_or(Ok(()), |stream| {
                    run(machine, Section::PacketContext, stream, 0)
                })
            }
            Subject::Event(stream) => {
                run(machine, Section::EventHeader, stream, 0)?;
                let layout = &layout.streams[stream];
                let event = match machine.event_id {
                    Some(id) => layout.body_index(id).ok_or(Fault::UnknownEvent(id))?,
                    None if layout.bodies.len() == 1 => 0,
                    None => return Err(Fault::NoEventId),
                };
                self.event = Some(event);
                run(machine, Section::CommonContext, stream, 0)?;
                run(machine, Section::SpecificContext, stream, event)?;
                run(machine, Section::Payload, stream, event)?;
                match input.position == start {
                    true => Err(Fault::EmptyEvent),
                    false => Ok(()),
                }
            }
        }
    }

    /// Visits the fields and the padding. `data` is the packet's content from the record's first
    /// byte on.
    pub fn pieces<E>(
        &self,
        packet: Packet,
        data: &[u8],
        is_attempt: bool,
        visit: &mut dyn FnMut(Piece<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let index = |byte: u64| ((byte - self.bits.start / 8) as usize).min(data.len());
        let mut put = |start: u64, end: u64, kind: Kind<'_>| {
            let rest = &data[index(start / 8)..];
            let bytes = match kind {
                Kind::Field { value: None, .. } | Kind::Unlisted => {
                    &rest[..rest.len().min(SAMPLE_BYTES)]
                }
                Kind::Padding if start == end => return Ok(()),
                _ if start == end => &[],
                _ => &data[index(start / 8)..index(end.div_ceil(8))],
            };
            visit(Piece {
                packet: packet.number,
                position: packet.offset * 8 + start,
                bits: end - start,
                bytes,
                kind,
                is_attempt,
            })
        };
        let mut reached = self.bits.start;
        for &(section, ref marks, end) in &self.sections {
            marks.spans(self.packed.as_slice(), |span: Span<'_>| {
                // Decoding may stop in a field that holds others, after the first of those.
                let start = span.start.max(reached);
                put(reached, start, Kind::Padding)?;
                reached = span.end.map_or(end, |(end, _)| end);
                let field = Kind::Field {
                    section,
                    path: span.path,
                    value: span.end.map(|(_, value)| value),
                    role: span.role,
                };
                put(start, reached, field)
            })?;
            if marks.is_full() {
                put(mem::replace(&mut reached, end), end, Kind::Unlisted)?;
            }
        }
        put(reached, self.bits.end, Kind::Padding)
    }
}
