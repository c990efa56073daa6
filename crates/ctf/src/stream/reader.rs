//! A stream as a source of events and gaps.

use std::collections::VecDeque;
use std::sync::Arc;

use sillage_model::{Chunk, Gap, GapKind, Source, StreamReader};

use super::events::{Events, TimeBounds};
use super::file::StreamFile;
use super::header::{Header, HeaderReader};
use super::losses::Losses;
use super::packets::{Item, Packet, Packets, Part};
use super::survey::{LEAST_FILLER, Survey};
use crate::decode::{Fault, Input, extend_clock};
use crate::layout::Layout;
use crate::limits;

/// Tracers read the clock for a packet and for its events at different moments, so an event may be
/// a little outside its packet. One that is out by more than a tenth of a second is damage.
const TOLERANCE_DIVISOR: u64 = 10;

/// For the same reason, a seek reads a packet that ends this many nanoseconds too early.
const SEEK_MARGIN: i64 = 1_000_000;

pub struct Reader {
    layout: Arc<Layout>,
    parts: Vec<Part>,
    like_babeltrace: bool,
}

impl Reader {
    /// Each file comes with the index of its [`Survey::streams`] to read, or `None` for all.
    pub fn new(
        layout: &Arc<Layout>,
        files: impl Iterator<Item = (Arc<Survey>, Option<usize>)>,
        like_babeltrace: bool,
    ) -> Self {
        let parts = files
            .map(|(survey, share)| Part { survey, share })
            .collect();
        Self {
            layout: Arc::clone(layout),
            parts,
            like_babeltrace,
        }
    }
}

impl StreamReader for Reader {
    fn open(&self, from: Option<i64>, window: usize) -> Box<dyn Source> {
        let from = from.map(|from| from.saturating_sub(SEEK_MARGIN));
        Box::new(Scanner {
            packets: Packets::new(&self.layout, &self.parts, from),
            decoder: HeaderReader::new(&self.layout, window),
            losses: Losses::new(self.like_babeltrace),
            from,
            current: None,
            gaps: VecDeque::new(),
            cpu: self.parts.first().and_then(|part| part.first().cpu),
            last_time: None,
            input_bytes: 0,
            packet_times: self.like_babeltrace.then_some((None, None)),
        })
    }
}

struct Scanner {
    packets: Packets,
    decoder: HeaderReader,
    losses: Losses,
    /// While seeking, the time before which packets are passed over.
    from: Option<i64>,
    current: Option<OpenPacket>,
    gaps: VecDeque<Gap>,
    cpu: Option<u32>,
    last_time: Option<i64>,
    input_bytes: u64,
    /// babeltrace2 merges the beginnings and ends of packets too, so an event stamped before them
    /// waits for them. These are the time that the next event waits for, and the packet's end.
    packet_times: Option<(Option<i64>, Option<i64>)>,
}

/// Why the content ends before the packet says, and how many bytes that loses.
type Cut = (String, u64);

struct OpenPacket {
    packet: Box<Packet>,
    /// In bits from the packet's start, like `content_end`.
    position: u64,
    content_end: u64,
    bounds: TimeBounds,
    cut: Option<Cut>,
    /// Bytes that the next read must bring.
    least: usize,
}

impl Source for Scanner {
    fn fill(&mut self, chunk: &mut Chunk) -> bool {
        while chunk.rows.is_empty() && chunk.gap.is_none() {
            if let Some(gap) = self.gaps.pop_front() {
                chunk.gap = Some(gap);
            } else if let Some(open) = self.current.take() {
                self.current = self.scan(open, chunk);
            } else {
                match self.packets.next() {
                    Some(Item::Packet(packet)) => self.current = self.begin(packet),
                    Some(Item::Hole { file, offset, kind }) => self.hole(&file, offset, kind),
                    None => return false,
                }
            }
        }
        chunk.input_bytes = std::mem::take(&mut self.input_bytes);
        if let Some((waits_for, _)) = self.packet_times.as_mut().filter(|_| chunk.gap.is_none()) {
            chunk.held_until = waits_for.take();
        }
        true
    }
}

impl Scanner {
    fn time_of(&self, header: &Header, cycles: Option<u64>) -> Option<i64> {
        header.clock(&self.decoder.layout)?.time(cycles?)
    }

    fn next_packet_time(&mut self) -> Option<i64> {
        let next = self.packets.peek()?;
        next.clock(&self.decoder.layout)?.time(next.begin_cycles()?)
    }

    fn add_gap(
        &mut self,
        file: &StreamFile,
        offset: u64,
        kind: GapKind,
        begin: Option<i64>,
        end: Option<i64>,
    ) {
        let path = file.shown.clone();
        self.gaps.push_back(Gap {
            kind,
            stream: 0,
            cpu: self.cpu,
            begin,
            end,
            path,
            offset,
        });
    }

    /// Reports what is not readable between the last event and the next packet.
    fn unreadable(&mut self, file: &StreamFile, offset: u64, kind: GapKind) {
        let end = self
            .next_packet_time()
            .filter(|&end| Some(end) >= self.last_time);
        self.add_gap(file, offset, kind, self.last_time, end);
    }

    fn hole(&mut self, file: &StreamFile, offset: u64, kind: GapKind) {
        if matches!(kind, GapKind::Damage { .. }) {
            self.losses.note_damage();
        }
        let is_passed = self
            .from
            .zip(self.next_packet_time())
            .is_some_and(|(from, next)| next < from);
        if !is_passed {
            self.unreadable(file, offset, kind);
        }
    }

    fn begin(&mut self, packet: Box<Packet>) -> Option<OpenPacket> {
        let Packet { file, header, size } = &*packet;
        let next = self
            .packets
            .peek()
            .filter(|next| next.stream == header.stream)
            .cloned();
        if !self.decoder.layout.clock_runs_on {
            self.decoder.machine.clock = 0;
        }
        let begin = header
            .begin
            .map(|low| extend_clock(self.decoder.machine.clock, low));
        let end = header
            .fields
            .end
            .map(|low| extend_clock(begin.unwrap_or(self.decoder.machine.clock), low));
        let end = end.filter(|&end| Some(end) >= begin);
        let losses = self.losses.at(header, next.as_ref(), begin, end);
        self.cpu = header.cpu;
        self.packet_times = self.packet_times.map(|(_, last_end)| {
            (
                last_end.max(self.time_of(header, begin)),
                self.time_of(header, end),
            )
        });

        let next_begin = next.as_ref().and_then(Header::begin_cycles);
        let latest = next_begin.map(|next| next.max(end.unwrap_or(0)));
        if self
            .from
            .zip(self.time_of(header, latest))
            .is_some_and(|(from, latest)| latest < from)
        {
            self.input_bytes += size;
            self.last_time = self.time_of(header, end);
            return None;
        }
        self.from = None;
        for loss in losses {
            let times = self
                .time_of(header, loss.begin)
                .zip(self.time_of(header, loss.end));
            self.add_gap(
                file,
                header.offset,
                loss.kind,
                times.unzip().0,
                times.unzip().1,
            );
        }

        let opened = self.check(&packet, next_begin).and_then(|checked| {
            // Decoding the header again sets the keys and the context that the events need.
            self.decoder.read(file, header.offset).map(|_| checked)
        });
        match opened {
            Ok((content_end, bounds, cut)) => {
                self.input_bytes += size - (content_end - header.bits) / 8;
                Some(OpenPacket {
                    position: header.bits,
                    content_end,
                    bounds,
                    cut,
                    least: 1,
                    packet,
                })
            }
            Err(cause) => {
                self.unreadable(
                    file,
                    header.offset,
                    GapKind::Damage {
                        cause,
                        bytes: *size,
                    },
                );
                None
            }
        }
    }

    /// How much of the packet can be read: its content's end, its times, and any cut.
    fn check(
        &mut self,
        packet: &Packet,
        next_begin: Option<u64>,
    ) -> Result<(u64, TimeBounds, Option<Cut>), String> {
        let Packet { file, header, size } = packet;
        let mut flaw = header.defect.as_ref().map(|defect| defect.cause.clone());
        let (begin, mut end) = (header.begin_cycles(), header.end_cycles());
        if let Some((begin, early_end)) = begin.zip(end).filter(|(begin, end)| begin > end) {
            let cause =
                format!("a packet begins at clock value {begin}, after its end at {early_end}");
            if next_begin.is_some_and(|next| next < begin) {
                return Err(cause);
            }
            (flaw, end) = (Some(cause), None);
        }
        let last = end
            .filter(|_| begin.is_some())
            .map(|end| end.max(next_begin.unwrap_or(0)));
        let stated = begin.unwrap_or(0)..=last.unwrap_or(u64::MAX);
        let tolerance = header
            .clock(&self.decoder.layout)
            .map_or(u64::MAX, |clock| {
                (clock.frequency() / TOLERANCE_DIVISOR).max(2)
            });
        let allowed =
            stated.start().saturating_sub(tolerance)..=stated.end().saturating_add(tolerance);

        let room = size.saturating_mul(8);
        let (mut content_end, mut cut) = (header.content_bits().unwrap_or(room), None);
        if header.is_sound()
            && let Some(claimed) = header.total_bytes().filter(|claimed| claimed > size)
        {
            let cause = if header.offset + size == file.size {
                format!("the file ends {size} bytes into a packet of {claimed}")
            } else {
                format!("another packet starts {size} bytes into a packet of {claimed}")
            };
            if content_end > room {
                (cut, content_end) = (Some((cause, (content_end - room).div_ceil(8))), room);
            } else {
                flaw = Some(cause);
            }
        }
        if !(header.bits..=room).contains(&content_end) {
            // Only the packet's times could tell its events from what is left after them.
            if last.is_none() {
                return Err(flaw.unwrap_or_default());
            }
            content_end = room;
        }
        if let Some(cause) = flaw {
            self.add_gap(
                file,
                header.offset,
                GapKind::Damage { cause, bytes: 0 },
                None,
                None,
            );
        }
        Ok((
            content_end.max(header.bits),
            TimeBounds { stated, allowed },
            cut,
        ))
    }

    /// Decodes what one window holds of the packet, and returns the packet if it has more.
    fn scan(&mut self, mut open: OpenPacket, chunk: &mut Chunk) -> Option<OpenPacket> {
        if open.position == open.content_end {
            if let Some((cause, _)) = open.cut.clone() {
                self.abandon(&open, cause);
            }
            return None;
        }
        let HeaderReader {
            layout,
            window,
            machine,
            context,
        } = &mut self.decoder;
        let Packet { file, header, .. } = &*open.packet;
        let Some(stream) = header.stream else {
            self.abandon(
                &open,
                "there is data after the header, and the metadata has no stream".into(),
            );
            return None;
        };
        let (base, max_rows) = (open.position / 8 * 8, window.size() / 16);
        let data = match window.at(file, header.offset + base / 8, open.least) {
            Ok(data) => data,
            Err(error) => {
                self.abandon(&open, format!("cannot read the file: {error}"));
                return None;
            }
        };
        let (content_end, held) = (open.content_end - base, data.len());
        let input = Input {
            data,
            base,
            position: open.position - base,
            end: content_end.min(held as u64 * 8),
        };
        let layout = &layout.streams[stream];
        let mut events = Events {
            layout,
            machine,
            input,
            content_end,
            bounds: &open.bounds,
        };
        let outcome = events.scan(chunk, max_rows);
        let reached = events.input.position;
        (open.position, open.least) = (base + reached, 1);
        self.input_bytes += reached / 8;
        if let Some(last) = chunk.rows.last() {
            self.last_time = layout
                .clock
                .as_ref()
                .and_then(|clock| clock.time(last.cycles));
            chunk.packet.cpu = header.cpu;
            context.as_slice().clone_into(&mut chunk.packet.context);
        }
        let fault = match outcome {
            Ok(()) => return Some(open),
            Err(Fault::Short(needed)) if needed <= content_end => {
                let event_bytes = needed.div_ceil(8) - reached / 8;
                if event_bytes <= limits::EVENT_BYTES as u64 {
                    // Doubling keeps the retries few when an event is larger than the window.
                    let had = held - (reached / 8) as usize;
                    open.least = (event_bytes as usize).max((2 * had).min(limits::EVENT_BYTES));
                    return Some(open);
                }
                Fault::TooLarge
            }
            Err(fault) => fault,
        };
        self.fail(&open, fault);
        None
    }

    fn fail(&mut self, open: &OpenPacket, fault: Fault) {
        let Packet { file, header, size } = &*open.packet;
        let (start, end) = (
            header.offset + open.position.div_ceil(8),
            header.offset + size,
        );
        let fills_packet = header.fields.content_bits.is_none() || !header.is_sound();
        let is_long = end.saturating_sub(start) >= LEAST_FILLER;
        if fills_packet
            && open.cut.is_none()
            && is_long
            && self.decoder.window.is_filler(file, start, end)
        {
            return self.add_gap(file, start, GapKind::Unused(end - start), None, None);
        }
        let cause = match (fault, &open.cut) {
            (Fault::Short(_), Some((cause, _))) => cause.clone(),
            (Fault::Short(_), None) if header.content_bits().is_none() => {
                "the file ends inside an event".into()
            }
            _ => fault.to_string(),
        };
        self.abandon(open, cause);
    }

    /// Gives up the rest of a packet.
    fn abandon(&mut self, open: &OpenPacket, cause: String) {
        let missing = open.cut.as_ref().map_or(0, |&(_, bytes)| bytes);
        let bytes = (open.content_end.div_ceil(8) - open.position / 8).saturating_add(missing);
        let offset = open.packet.header.offset + open.position / 8;
        self.unreadable(&open.packet.file, offset, GapKind::Damage { cause, bytes });
    }
}
