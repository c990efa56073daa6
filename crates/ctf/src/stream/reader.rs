//! A stream as a source of events and gaps.

use std::collections::VecDeque;
use std::sync::Arc;

use sillage_model::{Chunk, Chunks, Gap, GapKind, Source, StreamReader};

use super::bare::{self, BareStream};
use super::check::{self, Cut, Readable};
use super::counter;
use super::events::{Events, TimeBounds};
use super::file::StreamFile;
use super::header::{Header, HeaderReader};
use super::losses::Losses;
use super::packets::{Item, Packet, Packets};
use super::parts::{self, Part};
use super::search::LEAST_FILLER;
use super::times::tolerance;
use crate::decode::{Fault, Input, extend_clock};
use crate::layout::Layout;
use crate::limits;

pub struct Reader {
    layout: Arc<Layout>,
    /// In time order, and never empty.
    pub parts: Arc<[Part]>,
    /// Bytes in files that are named like the stream's, but where no packet was found.
    unreadable_bytes: u64,
    like_babeltrace: bool,
    pub bare: Option<BareStream>,
}

impl Reader {
    pub fn new(
        layout: &Arc<Layout>,
        mut parts: Vec<Part>,
        unreadable_bytes: u64,
        like_babeltrace: bool,
    ) -> Self {
        parts::sort(&mut parts);
        Self {
            layout: Arc::clone(layout),
            parts: parts.into(),
            unreadable_bytes,
            like_babeltrace,
            bare: None,
        }
    }

    /// All its chunks, as the sequel to the packets that `before` comes from.
    pub fn read_after(&self, before: Option<&Progress>) -> (Vec<Chunk>, Progress) {
        let mut scanner = self.scanner(None, 64 << 10);
        if let Some(before) = before.cloned() {
            (scanner.losses, scanner.last_time) = (before.losses, before.last_time);
            scanner.decoder.machine.clock = before.clock;
        }
        let chunks = Chunks::drain(&mut scanner);
        let progress = Progress {
            losses: scanner.losses,
            last_time: scanner.last_time,
            clock: scanner.decoder.machine.clock,
        };
        (chunks, progress)
    }

    fn scanner(&self, from: Option<i64>, window: usize) -> Scanner {
        Scanner {
            packets: Packets::new(&self.layout, &self.parts, from),
            decoder: HeaderReader::new(&self.layout, window),
            losses: Losses::new(self.like_babeltrace),
            unreadable_bytes: self.unreadable_bytes,
            from,
            current: None,
            previous: None,
            gaps: VecDeque::new(),
            cpu: self.parts[0].first.cpu,
            last_time: None,
            input_bytes: 0,
            packet_times: self.like_babeltrace.then_some((None, None)),
        }
    }
}

impl StreamReader for Reader {
    fn open(&self, from: Option<i64>, window: usize) -> Box<dyn Source> {
        if let Some(stream) = &self.bare {
            return Box::new(bare::Scanner::new(stream.clone(), window));
        }
        Box::new(self.scanner(from, window))
    }
}

/// What a stream's next packet needs to know of those before it, when each is read as it arrives.
#[derive(Clone)]
pub struct Progress {
    pub losses: Losses,
    last_time: Option<i64>,
    clock: u64,
}

struct Scanner {
    packets: Packets,
    decoder: HeaderReader,
    losses: Losses,
    unreadable_bytes: u64,
    /// While seeking, the time before which packets are passed over.
    from: Option<i64>,
    current: Option<OpenPacket>,
    /// The packet before, unless damage came after it.
    previous: Option<(Arc<StreamFile>, Header)>,
    gaps: VecDeque<Gap>,
    cpu: Option<u32>,
    last_time: Option<i64>,
    input_bytes: u64,
    /// babeltrace2 merges the beginnings and ends of packets too, so an event stamped before them
    /// waits for them. These are the time that the next event waits for, and the packet's end.
    packet_times: Option<(Option<i64>, Option<i64>)>,
}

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
                    Some(Item::Hole { file, offset, kind }) => self.unreadable(&file, offset, kind),
                    Some(Item::SharedDamage) => self.note_damage(),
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
        let next = &self.packets.peek()?.header;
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

    fn note_damage(&mut self) {
        self.losses.note_damage();
        self.previous = None;
    }

    /// Reports damage that costs no event.
    fn flaw(&mut self, file: &StreamFile, offset: u64, cause: String) {
        self.add_gap(
            file,
            offset,
            GapKind::Damage { cause, bytes: 0 },
            None,
            None,
        );
    }

    /// Reports what is not readable between the last event and the next packet.
    fn unreadable(&mut self, file: &StreamFile, offset: u64, kind: GapKind) {
        match kind {
            GapKind::Unused(bytes) => self.losses.note_suspect(bytes),
            _ => self.note_damage(),
        }
        let next = self.next_packet_time();
        if self.from.zip(next).is_none_or(|(from, next)| next >= from) {
            let end = next.filter(|&end| Some(end) >= self.last_time);
            self.add_gap(file, offset, kind, self.last_time, end);
        }
    }

    fn begin(&mut self, packet: Box<Packet>) -> Option<OpenPacket> {
        let Packet {
            file, header, size, ..
        } = &*packet;
        let next = self.packets.peek().map(|next| &next.header);
        let next = next
            .filter(|next| next.identity == header.identity)
            .cloned();
        let previous = self.previous.replace((Arc::clone(file), header.clone()));
        if previous
            .as_ref()
            .is_some_and(|(other, _)| !Arc::ptr_eq(other, file))
        {
            self.losses.note_suspect(self.unreadable_bytes);
        }
        self.cpu = header.cpu;
        let (mut begin, last) = check::stated_times(&packet, next.as_ref());
        let has_lost_begin = begin.is_none() && header.stated_times().is_some();
        if has_lost_begin {
            let previous =
                previous.filter(|(_, previous)| header.is_right_after(previous) != Some(false));
            begin = previous.and_then(|(_, previous)| previous.end_cycles());
            begin = begin.filter(|&begin| last.is_none_or(|last| begin <= last));
        }
        let tolerance = tolerance(header.clock(&self.decoder.layout));
        let reported = self.gaps.len();
        self.account_for(&packet, next.as_ref(), begin);

        let next_end = next
            .as_ref()
            .map(|next| next.end_cycles().unwrap_or(u64::MAX));
        let latest = last
            .zip(next_end)
            .map(|(last, next_end)| next_end.clamp(last, last.saturating_add(tolerance)));
        if self
            .from
            .zip(self.time_of(header, latest))
            .is_some_and(|(from, latest)| latest < from)
        {
            self.gaps.truncate(reported);
            self.input_bytes += size;
            self.last_time = self.time_of(header, header.end_cycles());
            return None;
        }
        self.from = None;

        let opened = check::readable(&packet, last.is_some()).and_then(|readable| {
            if has_lost_begin && begin.is_none() && self.needs_begin(&packet, last) {
                return Err(header.flaw().unwrap_or_default().into());
            }
            let head_start = self.head_start(&packet);
            self.decoder.enter(file, header)?;
            self.decoder.machine.clock = self.decoder.machine.clock.saturating_sub(head_start);
            Ok(readable)
        });
        let Readable {
            content_end,
            cut,
            flaw,
        } = match opened {
            Ok(readable) => readable,
            Err(cause) => {
                self.unreadable(
                    file,
                    header.offset,
                    GapKind::Damage {
                        cause,
                        bytes: *size,
                    },
                );
                return None;
            }
        };
        if has_lost_begin {
            self.decoder.machine.clock = begin.unwrap_or(0);
        }
        if let Some(cause) = flaw {
            self.flaw(file, header.offset, cause);
        }
        self.input_bytes += size.saturating_sub((content_end - header.bits) / 8);
        let bounds = check::bounds(begin, last, tolerance, next.is_none());
        Some(OpenPacket {
            position: header.bits,
            content_end,
            bounds,
            cut,
            least: 1,
            packet,
        })
    }

    /// How long before a narrow beginning the packet's first event is.
    fn head_start(&mut self, Packet { file, header, .. }: &Packet) -> u64 {
        if header.begin.is_none_or(|begin| begin.bits >= 64) || !self.decoder.layout.clock_runs_on {
            return 0;
        }
        let clock = self.decoder.machine.clock;
        let first = self.decoder.first_timestamp(file, header);
        self.decoder.machine.clock = clock;
        first
            .and_then(|first| counter::head_start(header, first))
            .unwrap_or(0)
    }

    /// Whether the packet's events have only the low bits of their times.
    fn needs_begin(&mut self, packet: &Packet, last: Option<u64>) -> bool {
        let first = self.decoder.first_timestamp(&packet.file, &packet.header);
        first.is_some_and(|low| low.bits < 64 && last.is_none_or(|last| last >> low.bits > 0))
    }

    /// Reports what the packet's header tells of losses. `begin` is its beginning, if it is whole.
    fn account_for(&mut self, packet: &Packet, next: Option<&Header>, begin: Option<u64>) {
        let Packet { file, header, .. } = packet;
        if !self.decoder.layout.clock_runs_on {
            self.decoder.machine.clock = 0;
        }
        let clock = self.decoder.machine.clock;
        let (begin, end) = if header.stated_times().is_some() && header.doubt.is_some() {
            (begin, header.end_cycles())
        } else {
            let begin = header.begin.map(|low| extend_clock(clock, low));
            (
                begin,
                header
                    .fields
                    .end
                    .map(|low| extend_clock(begin.unwrap_or(clock), low)),
            )
        };
        let end = end.filter(|&end| Some(end) >= begin);
        self.packet_times = self.packet_times.map(|(_, last_end)| {
            (
                last_end.max(self.time_of(header, begin)),
                self.time_of(header, end),
            )
        });
        for loss in self.losses.at(header, next, begin, end) {
            let times = self
                .time_of(header, loss.begin)
                .zip(self.time_of(header, loss.end));
            let (begin, end) = times.unzip();
            self.add_gap(file, header.offset, loss.kind, begin, end);
        }
        if packet.claim_beyond_size().is_some() {
            self.losses.note_damage();
        }
        for (copy, offset) in &packet.spoiled_copies {
            let cause = format!(
                "a packet is damaged, so its copy in {} is read",
                file.shown.display()
            );
            self.flaw(copy, *offset, cause);
        }
    }

    /// Lets an event be a little after its packet, unless that is after the next packet's first.
    fn admits_late_event(&mut self, open: &mut OpenPacket, cycles: u64) -> bool {
        let tolerance = tolerance(open.packet.header.clock(&self.decoder.layout));
        let TimeBounds { stated, allowed } = &mut open.bounds;
        if cycles <= *allowed.end() {
            return false;
        }
        let next = self.packets.next_event_cycles().unwrap_or(u64::MAX);
        *allowed = *allowed.start()..=next.min(stated.end().saturating_add(tolerance));
        allowed.contains(&cycles)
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
            ..
        } = &mut self.decoder;
        let Packet { file, header, .. } = &*open.packet;
        let Some(stream) = header.stream() else {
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
        let (layout, cycles) = (&layout.streams[stream], machine.clock);
        let mut events = Events {
            layout,
            machine,
            input,
            content_end,
            bounds: &open.bounds,
        };
        let outcome = events.scan(chunk, max_rows);
        let reached = events.input.position;
        if let Some(clock) = layout.clock.as_ref().filter(|_| file.has_narrow_counter) {
            machine.clock = counter::unwrap(&mut chunk.rows, cycles, clock);
        }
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
            Err(Fault::TimeLeap(cycles, _)) if self.admits_late_event(&mut open, cycles) => {
                return Some(open);
            }
            Err(fault) => fault,
        };
        self.fail(&open, fault);
        None
    }

    fn fail(&mut self, open: &OpenPacket, fault: Fault) {
        let Packet {
            file, header, size, ..
        } = &*open.packet;
        let (start, end) = (
            header.offset + open.position.div_ceil(8),
            header.offset + size,
        );
        let fills_packet = header.fields.content_bits.is_none() || !header.has_sane_sizes();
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
