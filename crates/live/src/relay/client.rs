//! Follows one LTTng session, which the relay may know as several: one for each tracer.

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use sillage_model::did_you_mean;

use super::wire::{Announced, Connection, Fetched, Index, NEW_METADATA, NEW_STREAM};
use super::{Session, Url};
use crate::{Failure, failure};

const PAUSE: Duration = Duration::from_millis(20);
/// How often the relay is asked for streams and for sessions that it has not flagged.
const INQUIRY: Duration = Duration::from_millis(250);
/// Requests that are sent before their replies are read. They must fit in the socket's buffer.
const PIPELINED: usize = 128;

/// Traces and streams go by the relay's ids.
pub trait Receiver {
    fn stream(&mut self, stream: u64, trace: u64, path: &str, channel: &str)
    -> Result<(), Failure>;

    /// `text` is all of it so far, of which the first `old` bytes came before.
    fn metadata(&mut self, trace: u64, path: &str, text: &[u8], old: usize) -> Result<(), Failure>;

    /// It is shorter than it should be if the link dropped or the relay has lost it.
    fn packet(&mut self, stream: u64, offset: u64, bytes: Vec<u8>) -> Result<(), Failure>;

    fn closed(&mut self, _stream: u64) {}

    /// All its streams have closed.
    fn ended(&mut self, _trace: u64) {}

    /// The stream has nothing. A beacon has its class's id, and the value of its clock until which that holds.
    fn silent(&mut self, _stream: u64, _beacon: Option<(u64, u64)>) {}

    fn wants(&self, _stream: u64) -> bool {
        true
    }
}

pub struct Client {
    connection: Connection,
    name: (String, String),
    /// The longest of the sessions'.
    pub live_timer: Duration,
    /// Each with whether it may have more streams.
    sessions: Vec<(u64, bool)>,
    announced: Vec<Announced>,
    traces: HashMap<u64, Trace>,
    streams: Vec<Stream>,
    inquired: Instant,
}

#[derive(Default)]
struct Trace {
    path: String,
    metadata_stream: Option<u64>,
    metadata: Vec<u8>,
}

#[derive(Clone, Copy)]
struct Stream {
    id: u64,
    trace: u64,
    /// The offset and the size of a packet that waits for its turn, or for its trace's first metadata.
    waiting: Option<(u64, u64)>,
    is_closed: bool,
}

impl Client {
    /// The code of the failure when the relay has no such session.
    pub const NO_SESSION: &str = "unknown-session";

    /// The code of the failure when a request to stop cuts a reply short.
    pub const INTERRUPTED: &str = crate::feeds::INTERRUPTED;

    pub fn attach(
        url: &Url,
        from_start: bool,
        timeout: Duration,
        stop: &'static AtomicBool,
    ) -> Result<Self, Failure> {
        let mut connection = Connection::open(url, timeout, stop)?;
        connection.create_session()?;
        let listed = connection.sessions()?;
        let mut client = Self {
            connection,
            name: url.session.clone().unwrap_or_default(),
            live_timer: Duration::ZERO,
            sessions: Vec::new(),
            announced: Vec::new(),
            traces: HashMap::new(),
            streams: Vec::new(),
            inquired: Instant::now(),
        };
        client.attach_to(&listed, from_start)?;
        match client.sessions.is_empty() {
            true => Err(unknown(url, &listed)),
            false => Ok(client),
        }
    }

    fn attach_to(&mut self, listed: &[Session], from_start: bool) -> Result<(), Failure> {
        for session in listed
            .iter()
            .filter(|it| (&it.host, &it.name) == (&self.name.0, &self.name.1))
        {
            if self.sessions.iter().all(|it| it.0 != session.id)
                && let Some(streams) = self.connection.attach(session.id, from_start)?
            {
                self.sessions.push((session.id, true));
                self.announced.extend(streams);
                self.live_timer = self
                    .live_timer
                    .max(Duration::from_micros(session.live_timer.into()));
            }
        }
        Ok(())
    }

    fn inquire(&mut self, receiver: &mut dyn Receiver) -> Result<(), Failure> {
        if self.inquired.elapsed() >= INQUIRY {
            // A session that is made anew under the same name, once this one has ended, is another.
            if self.sessions.iter().any(|it| it.1) {
                let listed = self.connection.sessions()?;
                self.attach_to(&listed, true)?;
            }
            self.inquired = Instant::now();
        }
        for (session, is_open) in self.sessions.iter_mut().filter(|it| it.1) {
            let streams = self.connection.new_streams(*session)?;
            *is_open = streams.is_some();
            self.announced.extend(streams.into_iter().flatten());
        }
        self.take_announced(receiver)
    }

    fn take_announced(&mut self, receiver: &mut dyn Receiver) -> Result<(), Failure> {
        for Announced {
            id,
            trace,
            is_metadata,
            path,
            channel,
        } in std::mem::take(&mut self.announced)
        {
            if is_metadata {
                let own = self.traces.entry(trace).or_default();
                (own.path, own.metadata_stream) = (path, Some(id));
                // That of a program which soon ends is there only for a moment.
                self.fetch_metadata(trace, receiver)?;
            } else if self.streams.len() == crate::intake::MOST_STREAMS {
                return Err(self
                    .connection
                    .fail(format!("the limit is {} streams", self.streams.len())));
            } else {
                receiver.stream(id, trace, &path, &channel)?;
                self.streams.push(Stream {
                    id,
                    trace,
                    waiting: None,
                    is_closed: false,
                });
            }
        }
        Ok(())
    }

    /// Returns whether the trace has any.
    fn fetch_metadata(&mut self, id: u64, receiver: &mut dyn Receiver) -> Result<bool, Failure> {
        let trace = self.traces.entry(id).or_default();
        let old = trace.metadata.len();
        if let Some(stream) = trace.metadata_stream {
            self.connection.metadata(stream, &mut trace.metadata)?;
        }
        if trace.metadata.len() > old {
            receiver.metadata(id, &trace.path, &trace.metadata, old)?;
        }
        Ok(!trace.metadata.is_empty())
    }

    /// Returns whether the packet has been dealt with.
    fn fetch_packet(
        &mut self,
        place: usize,
        extent: (u64, u64),
        receiver: &mut dyn Receiver,
    ) -> Result<bool, Failure> {
        let (Stream { id, trace, .. }, mut packet) = (self.streams[place], Vec::new());
        let has_metadata = self
            .traces
            .get(&trace)
            .is_some_and(|it| !it.metadata.is_empty());
        // Once its sessions have ended, no metadata is going to come.
        if !has_metadata
            && !self.fetch_metadata(trace, receiver)?
            && self.sessions.iter().any(|it| it.1)
        {
            self.streams[place].waiting = Some(extent);
            receiver.silent(id, None);
            return Ok(false);
        }
        let mut fetch = || {
            for _ in 0..4 {
                match self.connection.packet(id, extent, &mut packet)? {
                    Fetched::Refused(flags @ 1..) => self.heed(flags, trace, receiver)?,
                    _ => break,
                }
            }
            Ok(true)
        };
        let outcome = fetch();
        let is_stopped = outcome
            .as_ref()
            .is_err_and(|it: &Failure| it.code == Self::INTERRUPTED);
        if !is_stopped && (outcome.is_ok() || !packet.is_empty()) {
            receiver.packet(id, extent.0, packet)?;
        }
        outcome
    }

    fn heed(&mut self, flags: u32, trace: u64, receiver: &mut dyn Receiver) -> Result<(), Failure> {
        if flags & NEW_METADATA != 0 {
            self.fetch_metadata(trace, receiver)?;
        }
        if flags & NEW_STREAM != 0 {
            self.inquire(receiver)?;
        }
        Ok(())
    }

    /// Takes one step on each stream, or waits a moment. Returns false once the session has ended.
    pub fn poll(&mut self, receiver: &mut dyn Receiver) -> Result<bool, Failure> {
        self.take_announced(receiver)?;
        if self.streams.is_empty() || self.inquired.elapsed() >= INQUIRY {
            self.inquire(receiver)?;
        }
        let (mut has_more, mut asked) = (false, Vec::new());
        for place in 0..self.streams.len() {
            if receiver.wants(self.streams[place].id) {
                match self.streams[place].waiting.take() {
                    Some(extent) => has_more |= self.fetch_packet(place, extent, receiver)?,
                    None => asked.push(place),
                }
            }
        }
        for places in asked.chunks(PIPELINED) {
            let indexes = self.connection.next_indexes(&Vec::from_iter(
                places.iter().map(|&it| self.streams[it].id),
            ))?;
            if indexes.iter().any(|(_, flags)| flags & NEW_STREAM != 0) {
                self.inquire(receiver)?;
            }
            for (&place, (index, flags)) in places.iter().zip(indexes) {
                let Stream { id, trace, .. } = self.streams[place];
                self.heed(flags & NEW_METADATA, trace, receiver)?;
                match index {
                    Index::Packet { offset, bytes } if receiver.wants(id) => {
                        has_more |= self.fetch_packet(place, (offset, bytes), receiver)?
                    }
                    Index::Packet { offset, bytes } => {
                        self.streams[place].waiting = Some((offset, bytes))
                    }
                    Index::Beacon { cycles, class } => receiver.silent(id, Some((class, cycles))),
                    Index::Retry => receiver.silent(id, None),
                    Index::Closed => {
                        (self.streams[place].is_closed, has_more) = (true, true);
                        receiver.closed(id);
                    }
                }
            }
        }
        let closed = Vec::from_iter(self.streams.extract_if(.., |it| it.is_closed));
        for Stream { trace, .. } in closed {
            // Each process may have a trace of its own, and only such a one never gets streams again.
            let is_of_process = self
                .traces
                .get(&trace)
                .is_some_and(|it| it.path.contains("ust/pid/"));
            if is_of_process && self.streams.iter().all(|it| it.trace != trace) {
                self.traces.remove(&trace);
                receiver.ended(trace);
            }
        }
        let is_open = !self.streams.is_empty() || self.sessions.iter().any(|it| it.1);
        if is_open && !has_more {
            std::thread::sleep(PAUSE);
        }
        Ok(is_open)
    }
}

fn unknown(url: &Url, listed: &[Session]) -> Failure {
    let mut urls = Vec::from_iter(
        listed
            .iter()
            .map(|it| format!("{}/host/{}/{}", url.base, it.host, it.name)),
    );
    urls.sort();
    urls.dedup();
    let message = match &url.session {
        Some((host, name)) => format!(
            "the relay has no session {name} of the host {host}{}",
            did_you_mean(
                name,
                listed.iter().map(|it| &*it.name).filter(|it| it != name)
            )
        ),
        None => "this names a relay, and no session on it".into(),
    };
    let help = match urls.len() {
        0 => "it has none now; one appears after `lttng create --live` and `lttng enable-event`"
            .into(),
        count @ 21.. => format!("it has {count}, among them {}", urls[..20].join(", ")),
        _ => format!("it has {}", urls.join(", ")),
    };
    Box::new(failure(Client::NO_SESSION, url.to_string(), message).with_help(help))
}
