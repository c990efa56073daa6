//! A packet's header and context, and whether they make sense.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use sillage_model::{ByteBuffer, Clock};

use super::counter::low_bits;
use super::file::{StreamFile, Window};
use super::identity::Identity;
use super::times::Doubt;
use crate::decode::{Counter, Fault, Input, Machine, PacketFields, extend_clock};
use crate::layout::{Layout, MAGIC};
use crate::limits;

pub const CUT_HEADER: &str = "the file ends inside a packet's header";

/// Bytes that hold nearly every header.
const FIRST_READ: usize = 128;

/// A link may deliver a packet this many places late. A number further out of step is damaged.
const REORDERING: u64 = 64;

#[derive(Clone, Debug)]
pub struct Header {
    pub offset: u64,
    pub identity: Identity,
    pub fields: PacketFields,
    /// The length of the header and context.
    pub bits: u64,
    pub begin: Option<Counter>,
    pub cpu: Option<u32>,
    pub defect: Option<Defect>,
    pub doubt: Option<Doubt>,
}

/// Something wrong in a header that could be decoded all the same.
#[derive(Clone, Debug)]
pub struct Defect {
    pub cause: String,
    pub kind: DefectKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DefectKind {
    /// Nothing says that this is a packet of this trace.
    Foreign,
    /// One of the magic number and the UUID is wrong, and the other is right.
    HalfKnown,
    Sizes,
    /// It names another stream than its own.
    Stream,
}

impl Header {
    /// Index in [`Layout::streams`]. `None` in a trace that declares no stream.
    pub fn stream(&self) -> Option<usize> {
        self.identity.0
    }

    /// `None` if the packet is the rest of its file.
    pub fn total_bytes(&self) -> Option<u64> {
        Some(
            self.fields
                .total_bits
                .or(self.fields.content_bits)?
                .div_ceil(8),
        )
    }

    pub fn content_bits(&self) -> Option<u64> {
        self.fields.content_bits.or(self.fields.total_bits)
    }

    /// The clock at the packet's beginning and end, if the fields are wide enough to tell it alone.
    /// A packet that was rescued after a crash has a zero for its end.
    pub fn stated_times(&self) -> Option<(u64, Option<u64>)> {
        let whole = |field: Option<Counter>| field.filter(|f| f.bits == 64).map(|f| f.value);
        Some((
            whole(self.begin)?,
            whole(self.fields.end).filter(|&end| end != 0),
        ))
    }

    /// The stated beginning, if it is believed.
    pub fn begin_cycles(&self) -> Option<u64> {
        let (begin, _) = self.stated_times()?;
        self.doubt
            .as_ref()
            .is_none_or(|doubt| !doubt.begin)
            .then_some(begin)
    }

    pub fn end_cycles(&self) -> Option<u64> {
        self.stated_times()?
            .1
            .filter(|_| self.doubt.as_ref().is_none_or(|doubt| !doubt.end))
    }

    /// The first and the last clock value that the packet is believed to cover.
    pub fn times(&self) -> Option<(u64, u64)> {
        let begin = self.begin_cycles()?;
        Some((begin, self.end_cycles().unwrap_or(begin)))
    }

    /// Orders the packets of a stream: a clock value and a sequence number.
    pub fn place(&self) -> (Option<u64>, Option<u64>) {
        let begin = self.doubt.as_ref().map(|doubt| doubt.place);
        (
            begin.or(self.begin.map(|begin| begin.value)),
            self.fields.sequence.map(|number| number.value),
        )
    }

    pub fn flaw(&self) -> Option<&str> {
        let defect = self.defect.as_ref().map(|defect| defect.cause.as_str());
        defect.or_else(|| self.doubt.as_ref()?.cause.as_deref())
    }

    pub fn clock<'a>(&self, layout: &'a Layout) -> Option<&'a Clock> {
        layout.streams[self.stream()?].clock.as_ref()
    }

    pub fn has_sane_sizes(&self) -> bool {
        size_defect(&self.fields, self.bits).is_none()
    }

    pub fn is_sound(&self) -> bool {
        self.defect.is_none()
    }

    pub fn is_right_after(&self, earlier: &Self) -> Option<bool> {
        Some(self.fields.sequence?.since(earlier.fields.sequence?) == Some(1))
    }

    /// False if the sequence numbers say that the two packets have changed places.
    pub fn may_follow(&self, earlier: &Self) -> bool {
        let numbers = self.fields.sequence.zip(earlier.fields.sequence);
        numbers.is_none_or(|(later, earlier)| {
            earlier.since(later).is_none_or(|back| back > REORDERING)
        })
    }
}

pub struct HeaderReader {
    pub layout: Arc<Layout>,
    pub window: Window,
    /// Holds the keys that the last header saved, for the packet's events.
    pub machine: Machine,
    /// The packed form of the last header's context.
    pub context: ByteBuffer,
    /// Bytes that were at hand for the last header.
    pub examined: usize,
}

impl HeaderReader {
    pub fn new(layout: &Arc<Layout>, window: usize) -> Self {
        Self {
            layout: Arc::clone(layout),
            window: Window::new(window),
            machine: Machine::new(layout.key_count),
            context: ByteBuffer::default(),
            examined: 0,
        }
    }

    /// The error is why no header can be decoded at `offset`.
    pub fn read(&mut self, file: &Arc<StreamFile>, offset: u64) -> Result<Header, String> {
        self.read_within(file, offset, limits::PACKET_HEADER_BYTES)
    }

    pub fn read_within(
        &mut self,
        file: &Arc<StreamFile>,
        offset: u64,
        reach: usize,
    ) -> Result<Header, String> {
        self.decode_at(file, offset, reach, None)
    }

    /// Decodes a header again, to set the keys and the context that its packet's events need.
    pub fn enter(&mut self, file: &Arc<StreamFile>, header: &Header) -> Result<(), String> {
        let again = self.decode_at(
            file,
            header.offset,
            limits::PACKET_HEADER_BYTES,
            header.stream(),
        )?;
        match again.bits == header.bits {
            true => Ok(()),
            false => Err(header
                .flaw()
                .unwrap_or("the file changed while it was being read")
                .into()),
        }
    }

    /// The timestamp field of the packet's first event.
    pub fn first_timestamp(&mut self, file: &Arc<StreamFile>, header: &Header) -> Option<Counter> {
        self.enter(file, header).ok()?;
        let data = self
            .window
            .at(file, header.offset, header.bits as usize / 8 + FIRST_READ)
            .ok()?;
        let end = header
            .content_bits()
            .unwrap_or(u64::MAX)
            .min(data.len() as u64 * 8);
        let mut input = Input {
            data,
            base: 0,
            position: header.bits,
            end,
        };
        if header.bits >= end {
            return None;
        }
        self.machine.begin_record();
        let program = &self.layout.streams[header.stream()?].event_header;
        self.machine
            .run(program, &mut input, &mut self.context)
            .ok()?;
        self.machine.timestamp
    }

    /// With `stream`, whatever stream class the header names.
    fn decode_at(
        &mut self,
        file: &Arc<StreamFile>,
        offset: u64,
        reach: usize,
        stream: Option<usize>,
    ) -> Result<Header, String> {
        let (mut least, clock) = (FIRST_READ, self.machine.clock);
        loop {
            let data = self.window.at(file, offset, least);
            let data = data.map_err(|error| format!("cannot read the file: {error}"))?;
            let data = &data[..least.min(data.len())];
            self.examined = data.len();
            let mut input = Input {
                data,
                base: 0,
                position: 0,
                end: data.len() as u64 * 8,
            };
            (self.machine.clock, self.machine.packet) = (clock, PacketFields::default());
            self.machine.begin_record();
            self.context.clear();
            let decoded = decode(
                &self.layout,
                &mut self.machine,
                &mut input,
                &mut self.context,
                stream,
            );
            let cause = match decoded {
                Ok(stream) => {
                    let bits = input.position;
                    if file.has_narrow_counter {
                        self.narrow_times(clock);
                    }
                    return Ok(self.header(offset, stream, bits));
                }
                Err(Ok(Fault::Short(bits))) if bits.div_ceil(8) > file.size - offset => {
                    CUT_HEADER.into()
                }
                Err(Ok(Fault::Short(bits))) if bits.div_ceil(8) <= reach as u64 => {
                    least = (bits.div_ceil(8) as usize).max(2 * data.len()).min(reach);
                    continue;
                }
                Err(Ok(Fault::Short(_))) => format!(
                    "a packet's header is above the limit of {} KiB",
                    limits::PACKET_HEADER_BYTES >> 10
                ),
                Err(Ok(fault)) => format!("in a packet's header, {fault}"),
                Err(Err(cause)) => cause,
            };
            return Err(
                identity_defect(&self.layout, &self.machine.packet).map_or(cause, |d| d.cause)
            );
        }
    }

    /// `clock` is the value before the header.
    fn narrow_times(&mut self, clock: u64) {
        let machine = &mut self.machine;
        machine.timestamp = machine.timestamp.map(|begin| low_bits(begin.value));
        machine.packet.end = machine.packet.end.map(|end| low_bits(end.value));
        machine.clock = machine
            .timestamp
            .map_or(clock, |begin| extend_clock(clock, begin));
    }

    fn header(&self, offset: u64, stream: Option<usize>, bits: u64) -> Header {
        let fields = self.machine.packet;
        let context_type =
            stream.and_then(|index| self.layout.streams[index].context_type.as_ref());
        let cpu: Option<u32> = context_type.and_then(|ty| {
            let mut members = ty.members_in(self.context.as_slice());
            members
                .find(|(name, _)| *name == "cpu_id")?
                .1
                .integer()?
                .try_into()
                .ok()
        });
        let sizes = || {
            size_defect(&fields, bits).map(|cause| Defect {
                cause,
                kind: DefectKind::Sizes,
            })
        };
        let defect = match (identity_defect(&self.layout, &fields), sizes()) {
            (Some(identity), Some(_)) => Some(Defect {
                kind: DefectKind::Foreign,
                ..identity
            }),
            (identity, sizes) => identity.or(sizes),
        };
        let by_cpu = cpu
            .filter(|_| self.layout.has_stream_per_cpu)
            .map(u64::from);
        Header {
            offset,
            identity: (stream, fields.stream_id.or(by_cpu)),
            doubt: None,
            fields,
            bits,
            begin: self.machine.timestamp,
            cpu,
            defect,
        }
    }
}

/// Fails with a fault of the data, or with why the header names no stream class.
fn decode(
    layout: &Layout,
    machine: &mut Machine,
    input: &mut Input<'_>,
    context: &mut ByteBuffer,
    stream: Option<usize>,
) -> Result<Option<usize>, Result<Fault, String>> {
    machine
        .run(&layout.packet_header, input, context)
        .map_err(Ok)?;
    let id = stream
        .map(|index| layout.streams[index].id)
        .or(machine.packet.stream_class);
    let stream = match (id, layout.streams.len()) {
        (Some(id), _) => layout.stream_index(id).ok_or_else(|| {
            Err(format!(
                "a packet belongs to stream class {id}, which the metadata does not have"
            ))
        })?,
        (None, 0) => return Ok(None),
        (None, 1) => 0,
        (None, count) => {
            return Err(Err(format!(
                "a packet does not say which of {count} stream classes it has"
            )));
        }
    };
    machine
        .run(&layout.streams[stream].packet_context, input, context)
        .map_err(Ok)?;
    Ok(Some(stream))
}

fn identity_defect(layout: &Layout, fields: &PacketFields) -> Option<Defect> {
    let expected = if layout.has_swapped_magic {
        MAGIC.swap_bytes()
    } else {
        MAGIC
    };
    let magic_is_right = fields.magic.map(|magic| magic == u64::from(expected));
    let uuid_is_right = fields
        .uuid
        .zip(
            layout
                .uuid
                .filter(|_| !layout.ignores_uuid.load(Ordering::Relaxed)),
        )
        .map(|(found, wanted)| found == wanted);
    let cause = if let (Some(false), Some(magic)) = (magic_is_right, fields.magic) {
        let swapped = magic == u64::from(MAGIC.swap_bytes());
        let hint = if swapped {
            ": the metadata gives the wrong byte order"
        } else {
            ""
        };
        format!("a packet starts with {magic:#010x}, not with the magic number {MAGIC:#x}{hint}")
    } else if let (Some(false), Some(found), Some(wanted)) =
        (uuid_is_right, fields.uuid, layout.uuid)
    {
        let (found, wanted) = (u128::from_be_bytes(found), u128::from_be_bytes(wanted));
        format!("a packet has the UUID {found:032x}, not the metadata's {wanted:032x}")
    } else {
        return None;
    };
    let half_known = magic_is_right == Some(true) || uuid_is_right == Some(true);
    Some(Defect {
        cause,
        kind: if half_known {
            DefectKind::HalfKnown
        } else {
            DefectKind::Foreign
        },
    })
}

fn size_defect(fields: &PacketFields, header_bits: u64) -> Option<String> {
    let total = fields.total_bits.or(fields.content_bits)?;
    let content = fields.content_bits.unwrap_or(total);
    if !total.is_multiple_of(8) {
        Some(format!(
            "a packet's size, {total} bits, is not a whole number of bytes"
        ))
    } else if total < header_bits {
        Some(format!(
            "a packet's size, {total} bits, is less than its header's {header_bits}"
        ))
    } else if content > total {
        Some(format!(
            "a packet's content, {content} bits, is larger than the packet's {total}"
        ))
    } else if content < header_bits {
        Some(format!(
            "a packet's content, {content} bits, is less than its header's {header_bits}"
        ))
    } else {
        None
    }
}
