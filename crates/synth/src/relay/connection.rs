//! Answers one viewer. Integers are big-endian, and nothing is padded.

use std::io::{self, BufReader, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::ops::Range;
use std::sync::atomic::Ordering;
use std::time::Duration;

use super::{Options, Session, Step, Trace};

const CONNECT: u32 = 1;
const LIST_SESSIONS: u32 = 2;
const ATTACH_SESSION: u32 = 3;
const GET_NEXT_INDEX: u32 = 4;
const GET_PACKET: u32 = 5;
const GET_METADATA: u32 = 6;
const GET_NEW_STREAMS: u32 = 7;
const CREATE_SESSION: u32 = 8;
const DETACH_SESSION: u32 = 9;

const OK: u32 = 1;
const ATTACH_ALREADY: u32 = 2;
const ATTACH_UNKNOWN: u32 = 3;
const ATTACH_NOT_LIVE: u32 = 4;
const ATTACH_BAD_SEEK: u32 = 5;
const ATTACH_NO_VIEWER: u32 = 6;
const INDEX_RETRY: u32 = 2;
const INDEX_HUP: u32 = 3;
const INDEX_ERROR: u32 = 4;
const INDEX_INACTIVE: u32 = 5;
const NO_NEW_METADATA: u32 = 2;
const STREAMS_HUP: u32 = 4;
const DETACH_UNKNOWN: u32 = 2;
/// For packets, metadata, new streams and detaching.
const ERROR: u32 = 3;

const NEW_METADATA: u32 = 1;
const NEW_STREAM: u32 = 2;

#[derive(Default)]
struct Reply(Vec<u8>);

impl Reply {
    fn words(&mut self, values: &[u32]) -> &mut Self {
        self.0.extend(values.iter().flat_map(|v| v.to_be_bytes()));
        self
    }

    fn longs(&mut self, values: &[u64]) -> &mut Self {
        self.0.extend(values.iter().flat_map(|v| v.to_be_bytes()));
        self
    }

    fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.0.extend_from_slice(bytes);
        self
    }

    fn text(&mut self, text: &str, size: usize) -> &mut Self {
        assert!(text.len() < size, "too long for the protocol: {text}");
        self.bytes(text.as_bytes())
            .bytes(&vec![0; size - text.len()])
    }
}

fn word(from: &mut impl Read) -> io::Result<u32> {
    let mut bytes = [0; 4];
    from.read_exact(&mut bytes)?;
    Ok(u32::from_be_bytes(bytes))
}

fn long(from: &mut impl Read) -> io::Result<u64> {
    Ok(u64::from(word(from)?) << 32 | u64::from(word(from)?))
}

struct TraceState<'a> {
    trace: &'a Trace,
    session: u64,
    /// Of its streams, the metadata's first.
    ids: Range<usize>,
    is_announced: bool,
    clock: u64,
    sections_sent: usize,
}

impl<'a> TraceState<'a> {
    fn pending_metadata(&self) -> Option<&'a [u8]> {
        let (from, bytes) = self.trace.metadata.get(self.sections_sent)?;
        (self.sections_sent == 0 || *from <= self.clock).then_some(bytes)
    }
}

#[derive(Default)]
struct StreamState<'a> {
    trace: usize,
    steps: &'a [Step],
    class: u64,
    /// The offset and bytes of the packet that can be fetched.
    packet: Option<(u64, &'a [u8])>,
    is_open: bool,
}

#[derive(Default)]
struct Connection<'a> {
    sessions: &'a [Session],
    options: Options,
    /// The lower of the two sides', once connected.
    minor: Option<u32>,
    has_viewer: bool,
    attached: Vec<u64>,
    traces: Vec<TraceState<'a>>,
    /// By id.
    streams: Vec<StreamState<'a>>,
    beacons: usize,
    packets: usize,
    reply: Reply,
    must_close: bool,
}

pub fn serve(mut socket: &TcpStream, sessions: &[Session], options: Options) -> io::Result<()> {
    socket.set_nodelay(true)?;
    let mut requests = BufReader::new(socket);
    let mut connection = Connection::new(sessions, options);
    while !connection.must_close {
        connection.reply.0.clear();
        connection.answer(&mut requests)?;
        let size = options.piece_bytes.unwrap_or(usize::MAX);
        for piece in connection.reply.0.chunks(size) {
            socket.write_all(piece)?;
        }
    }
    // Closing on unread requests would reset the connection, and could lose earlier replies.
    socket.shutdown(Shutdown::Write)?;
    socket.set_read_timeout(Some(Duration::from_secs(1)))?;
    io::copy(&mut requests, &mut io::sink()).map(drop)
}

impl<'a> Connection<'a> {
    fn new(sessions: &'a [Session], options: Options) -> Self {
        let (mut traces, mut streams) = (Vec::new(), Vec::new());
        for session in sessions {
            for trace in &session.traces {
                let first = streams.len();
                let data = trace.streams.iter().map(|stream| &stream.steps[..]);
                for steps in [&[][..]].into_iter().chain(data) {
                    let class = steps.iter().find_map(|step| match step {
                        Step::Packet { class, .. } => Some(*class),
                        _ => None,
                    });
                    streams.push(StreamState {
                        trace: traces.len(),
                        steps,
                        class: class.unwrap_or(0),
                        ..StreamState::default()
                    });
                }
                traces.push(TraceState {
                    trace,
                    session: session.id,
                    ids: first..streams.len(),
                    is_announced: false,
                    clock: 0,
                    sections_sent: 0,
                });
            }
        }
        Self {
            sessions,
            options,
            traces,
            streams,
            ..Self::default()
        }
    }

    fn answer(&mut self, from: &mut impl Read) -> io::Result<()> {
        let (_size, command, _version) = (long(from)?, word(from)?, word(from)?);
        match command {
            CONNECT => {
                let (_viewer, major, minor) = (long(from)?, word(from)?, word(from)?);
                self.must_close = !matches!((major, word(from)?), (2, 1 | 2));
                if !self.must_close {
                    let own = self.options.minor_version;
                    self.minor = Some(own.min(minor));
                    self.reply.longs(&[1]).words(&[2, own, 0]);
                }
            }
            _ if self.minor.is_none() => self.must_close = true,
            LIST_SESSIONS => self.list(),
            ATTACH_SESSION => {
                let (id, _offset, seek) = (long(from)?, long(from)?, word(from)?);
                self.attach(id, seek);
            }
            GET_NEXT_INDEX => self.index(long(from)?),
            GET_PACKET => self.packet(long(from)?, long(from)?, word(from)?),
            GET_METADATA => self.metadata(long(from)?),
            GET_NEW_STREAMS => self.new_streams(long(from)?),
            CREATE_SESSION => {
                self.has_viewer = true;
                self.reply.words(&[OK]);
            }
            DETACH_SESSION if self.options.minor_version >= 8 => self.detach(long(from)?),
            _ => {
                // LTTng's code for an unknown error, which belongs to no reply of this protocol.
                self.reply.words(&[11]);
                self.must_close = true;
            }
        }
        Ok(())
    }

    fn visible(&self) -> impl Iterator<Item = &'a Session> + use<'a> {
        let knows_ctf2 = self.minor >= Some(15);
        let sessions = self.sessions.iter();
        sessions.filter(move |session| knows_ctf2 || !session.is_ctf2)
    }

    fn unannounced(&self) -> impl Iterator<Item = &TraceState<'a>> {
        let traces = self.traces.iter();
        traces.filter(|state| !state.is_announced && self.attached.contains(&state.session))
    }

    /// The places of an open stream and of its trace.
    fn find(&self, id: u64) -> Option<(usize, usize)> {
        let id = usize::try_from(id).ok()?;
        let stream = self.streams.get(id)?;
        let is_attached = self.attached.contains(&self.traces[stream.trace].session);
        (stream.is_open && is_attached).then_some((id, stream.trace))
    }

    fn has_ended(&self, state: &TraceState) -> bool {
        let data = &self.streams[state.ids.clone()][1..];
        state.is_announced && data.iter().all(|stream| !stream.is_open)
    }

    fn list(&mut self) {
        self.reply.words(&[self.visible().count() as u32]);
        for session in self.visible() {
            let (host, name) = (&session.hostname, &session.name);
            let traces = session.traces.iter();
            let present = traces.filter(|trace| trace.announced_after <= self.beacons);
            let streams = present.map(|trace| 1 + trace.streams.len() as u32).sum();
            let viewers = self.attached.contains(&session.id).into();
            let reply = self.reply.longs(&[session.id]);
            reply.words(&[session.live_timer, viewers, streams]);
            if self.minor >= Some(15) {
                reply.words(&[host.len() as u32, name.len() as u32, session.is_ctf2.into()]);
                reply.bytes(host.as_bytes()).bytes(name.as_bytes());
            } else {
                reply.text(host, 64).text(name, 255);
            }
        }
    }

    fn attach(&mut self, id: u64, seek: u32) {
        let refusal = match self.visible().find(|session| session.id == id) {
            _ if !self.has_viewer => ATTACH_NO_VIEWER,
            None => ATTACH_UNKNOWN,
            Some(session) if session.live_timer == 0 => ATTACH_NOT_LIVE,
            _ if !matches!(seek, 1 | 2) => ATTACH_BAD_SEEK,
            _ if self.attached.contains(&id) => ATTACH_ALREADY,
            _ => {
                self.attached.push(id);
                return self.announce(id);
            }
        };
        self.reply.words(&[refusal, 0]);
    }

    fn detach(&mut self, id: u64) {
        let is_known = self.sessions.iter().any(|session| session.id == id);
        let status = match self.attached.contains(&id) {
            true => OK,
            false if self.has_viewer && !is_known => DETACH_UNKNOWN,
            false => ERROR,
        };
        self.attached.retain(|&other| other != id);
        for state in self.traces.iter_mut().filter(|state| state.session == id) {
            (state.is_announced, state.sections_sent) = (false, 0);
        }
        self.reply.words(&[status]);
    }

    fn new_streams(&mut self, id: u64) {
        let mut traces = self.traces.iter().filter(|state| state.session == id);
        if !self.attached.contains(&id) {
            self.reply.words(&[ERROR, 0]);
        } else if traces.all(|state| self.has_ended(state)) {
            self.reply.words(&[STREAMS_HUP, 0]);
        } else {
            self.announce(id);
        }
    }

    fn announce(&mut self, session: u64) {
        let (mut count, mut list) = (0, Reply::default());
        for (number, state) in self.traces.iter_mut().enumerate() {
            let is_due = state.trace.announced_after <= self.beacons;
            if state.session != session || state.is_announced || !is_due {
                continue;
            }
            state.is_announced = true;
            let names = state.trace.streams.iter().map(|stream| &stream.name[..]);
            for (id, name) in state.ids.clone().zip(["metadata"].into_iter().chain(names)) {
                self.streams[id].is_open = true;
                list.longs(&[id as u64, number as u64]);
                list.words(&[(id == state.ids.start).into()]);
                list.text(&state.trace.path, 4096).text(name, 255);
                count += 1;
            }
        }
        self.reply.words(&[OK, count]).bytes(&list.0);
    }

    fn index(&mut self, id: u64) {
        let Some((id, trace)) = self.find(id) else {
            self.reply.longs(&[0; 7]).words(&[INDEX_ERROR, 0]);
            return;
        };
        let (status, fields @ [.., end, _, _]) = match id == self.traces[trace].ids.start {
            true => (INDEX_HUP, [0; 7]),
            false => self.step(id),
        };
        self.beacons += usize::from(status == INDEX_INACTIVE);
        let state = &mut self.traces[trace];
        state.clock = state.clock.max(end);
        let mut flags = state.pending_metadata().map_or(0, |_| NEW_METADATA);
        let is_due = |state: &TraceState| state.trace.announced_after <= self.beacons;
        if self.unannounced().any(is_due) {
            flags |= NEW_STREAM;
        }
        self.reply.longs(&fields).words(&[status, flags]);
    }

    /// The status and fields of a data stream's next index.
    fn step(&mut self, id: usize) -> (u32, [u64; 7]) {
        let is_idle = self.unannounced().next().is_some();
        let stream = &mut self.streams[id];
        let class = stream.class;
        let beacon = |time| (INDEX_INACTIVE, [0, 0, 0, 0, time, 0, class]);
        stream.packet = None;
        while let Some((step, rest)) = stream.steps.split_first() {
            match step {
                Step::Wait(flag) if !flag.load(Ordering::SeqCst) => return (INDEX_RETRY, [0; 7]),
                Step::Idle(time) if is_idle => return beacon(*time),
                _ => stream.steps = rest,
            }
            match *step {
                Step::Packet {
                    offset,
                    content_bits,
                    begin,
                    end,
                    discarded,
                    class,
                    ref bytes,
                } => {
                    stream.packet = Some((offset, bytes));
                    let bits = 8 * bytes.len() as u64;
                    return (
                        OK,
                        [offset, bits, content_bits, begin, end, discarded, class],
                    );
                }
                Step::Beacon(time) => return beacon(time),
                Step::Retry => return (INDEX_RETRY, [0; 7]),
                Step::Wait(_) | Step::Idle(_) => {}
            }
        }
        stream.is_open = false;
        (INDEX_HUP, [0; 7])
    }

    fn packet(&mut self, id: u64, offset: u64, size: u32) {
        let found = self.find(id);
        if found.is_some_and(|(_, trace)| self.traces[trace].pending_metadata().is_some()) {
            self.reply.words(&[ERROR, 0, NEW_METADATA]);
            return;
        }
        let asked = found.and_then(|(id, _)| {
            let (start, bytes) = self.streams[id].packet?;
            let skipped = usize::try_from(offset.checked_sub(start)?).ok()?;
            Some((skipped, bytes.get(skipped..)?.get(..size as usize)?))
        });
        let Some((skipped, bytes)) = asked else {
            self.reply.words(&[ERROR, 0, 0]);
            return;
        };
        let most = self.options.most_packet_bytes.unwrap_or(usize::MAX);
        let mut size = bytes.len().min(most);
        self.reply.words(&[OK, size as u32, 0]);
        if skipped == 0 {
            if self.options.drop_after_packets == Some(self.packets) {
                (self.must_close, size) = (true, size / 2);
            }
            self.packets += 1;
        }
        self.reply.bytes(&bytes[..size]);
    }

    fn metadata(&mut self, id: u64) {
        let is_metadata = |&(id, trace): &(usize, usize)| id == self.traces[trace].ids.start;
        let (status, bytes) = match self.find(id).filter(is_metadata) {
            None => (ERROR, &[][..]),
            Some((id, trace)) => match self.traces[trace].pending_metadata() {
                Some(bytes) => {
                    self.traces[trace].sections_sent += 1;
                    (OK, bytes)
                }
                None => {
                    // A trace that has ended says so once, and is then unknown.
                    self.streams[id].is_open = !self.has_ended(&self.traces[trace]);
                    (NO_NEW_METADATA, &[][..])
                }
            },
        };
        self.reply.longs(&[bytes.len() as u64]);
        self.reply.words(&[status]).bytes(bytes);
    }
}
