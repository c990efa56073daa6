//! The viewer protocol's requests and replies, in versions 2.4 to 2.15. Numbers are big-endian.

use std::io::{Read, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use sillage_capture::{Link, is_silence};
use sillage_model::until_null;

use super::Url;
use crate::feeds::INTERRUPTED;
use crate::{Failure, failure};

const MAJOR: u32 = 2;
/// The first that has CTF 2, and names of any length in its list of sessions.
const MINOR: u32 = 15;

/// Sessions in a list, and streams in one announcement.
const MOST_ITEMS: u32 = 100_000;
const MOST_NAME_BYTES: u32 = 4096;
/// What is asked of a packet at a time, so that memory is taken only as bytes come.
const PIECE_BYTES: u64 = 4 << 20;
/// A relay that is silent for so long in the middle of a reply is taken to be gone.
const REPLY_TIMEOUT: Duration = Duration::from_secs(30);

pub const NEW_METADATA: u32 = 1;
pub const NEW_STREAM: u32 = 2;

#[derive(Clone, Copy)]
enum Command {
    Connect = 1,
    ListSessions,
    Attach,
    NextIndex,
    Packet,
    Metadata,
    NewStreams,
    CreateSession,
}

pub struct Connection {
    link: Link,
    pub(super) shown: String,
    minor: u32,
    timeout: Duration,
    stop: &'static AtomicBool,
}

#[derive(Clone, Debug)]
pub struct Session {
    pub(super) id: u64,
    pub host: String,
    pub name: String,
    /// In microseconds. It is 0 for a session that is not live.
    pub live_timer: u32,
    pub viewers: u32,
    pub streams: u32,
    pub is_ctf2: bool,
}

pub struct Announced {
    pub id: u64,
    pub trace: u64,
    pub is_metadata: bool,
    pub path: String,
    pub channel: String,
}

#[derive(Clone, Copy)]
pub enum Index {
    Packet {
        offset: u64,
        bytes: u64,
    },
    /// Nothing came before this value of the clock of that class of streams.
    Beacon {
        cycles: u64,
        class: u64,
    },
    Retry,
    Closed,
}

pub enum Fetched {
    All,
    /// With these flags, which an old relay wants acted on first.
    Refused(u32),
}

impl Connection {
    pub fn open(url: &Url, timeout: Duration, stop: &'static AtomicBool) -> Result<Self, Failure> {
        let link = Link::open_as(&url.relay, url, 0, timeout).map_err(|mut error| {
            if error.message.ends_with("refused") {
                error.help = Some("check that lttng-relayd runs there; to take viewers from other machines, it needs --live-port tcp://0.0.0.0:5344");
            }
            crate::unreachable(error)
        })?;
        let mut this = Self {
            link,
            shown: url.to_string(),
            minor: MINOR,
            timeout,
            stop,
        };
        // Any id for the viewer, the version, and that this connection is for commands.
        let greeted = this
            .ask(Command::Connect, &[u64::MAX], &[MAJOR, MINOR, 1])
            .and_then(|()| this.take::<20>());
        let foreign = |why: String| {
            let notice = failure(
                "other-protocol",
                url.to_string(),
                format!("this is no LTTng relay's port for viewers: {why}"),
            );
            Box::new(
                notice.with_help("that port is 5344, unless lttng-relayd was given --live-port"),
            )
        };
        let reply = greeted.map_err(|it| {
            if it.code == INTERRUPTED {
                it
            } else {
                foreign(it.message)
            }
        })?;
        let [major, minor] =
            [8, 12].map(|at| u32::from_be_bytes(std::array::from_fn(|byte| reply[at + byte])));
        if major != MAJOR || !(4..1000).contains(&minor) {
            return Err(foreign(format!("it answers \"{}\"", reply.escape_ascii())));
        }
        (this.minor, this.timeout) = (minor.min(MINOR), REPLY_TIMEOUT);
        Ok(this)
    }

    pub(super) fn fail(&self, message: impl Into<String>) -> Failure {
        failure("relay", &self.shown, message)
    }

    fn request(command: Command, wide: &[u64], narrow: &[u32]) -> Vec<u8> {
        let size = (8 * wide.len() + 4 * narrow.len()) as u64;
        let header = [size, (command as u64) << 32]
            .into_iter()
            .chain(wide.iter().copied());
        header
            .flat_map(u64::to_be_bytes)
            .chain(narrow.iter().flat_map(|it| it.to_be_bytes()))
            .collect()
    }

    fn send(&mut self, bytes: &[u8]) -> Result<(), Failure> {
        self.link
            .write_all(bytes)
            .map_err(|cause| self.dropped(&format!("the link dropped: {cause}")))
    }

    fn ask(&mut self, command: Command, wide: &[u64], narrow: &[u32]) -> Result<(), Failure> {
        self.send(&Self::request(command, wide, narrow))
    }

    fn dropped(&self, message: &str) -> Failure {
        failure("link-dropped", &self.shown, message)
    }

    /// Appends `count` bytes, or those that came before it failed.
    fn receive(&mut self, count: usize, out: &mut Vec<u8>) -> Result<(), Failure> {
        let (mut filled, mut heard) = (out.len(), Instant::now());
        out.resize(filled + count, 0);
        while filled < out.len() {
            let failure = match self.link.read(&mut out[filled..]) {
                Ok(0) => self.dropped("the connection was closed from the other end"),
                Ok(count) => {
                    (filled, heard) = (filled + count, Instant::now());
                    continue;
                }
                Err(cause) if !is_silence(&cause) => {
                    self.dropped(&format!("the link dropped: {cause}"))
                }
                Err(_) if self.stop.load(Ordering::Relaxed) => {
                    failure(INTERRUPTED, &self.shown, "stopped on request")
                }
                Err(_) if heard.elapsed() > self.timeout => {
                    self.dropped(&format!("no answer within {:?}", self.timeout))
                }
                Err(_) => continue,
            };
            out.truncate(filled);
            return Err(failure);
        }
        Ok(())
    }

    fn take<const N: usize>(&mut self) -> Result<[u8; N], Failure> {
        let mut bytes = Vec::new();
        self.receive(N, &mut bytes)?;
        Ok(std::array::from_fn(|at| bytes[at]))
    }

    fn narrow(&mut self) -> Result<u32, Failure> {
        self.take().map(u32::from_be_bytes)
    }

    fn wide(&mut self) -> Result<u64, Failure> {
        self.take().map(u64::from_be_bytes)
    }

    fn within<T: PartialOrd + std::fmt::Display>(
        &self,
        number: T,
        most: T,
        what: &str,
    ) -> Result<T, Failure> {
        match number <= most {
            true => Ok(number),
            false => Err(self.fail(format!(
                "the relay announces {number} {what}, and the limit is {most}"
            ))),
        }
    }

    fn text(&mut self, size: u32) -> Result<String, Failure> {
        let mut bytes = Vec::new();
        self.receive(
            self.within(size, MOST_NAME_BYTES, "bytes of a name")? as usize,
            &mut bytes,
        )?;
        Ok(String::from_utf8_lossy(until_null(&bytes)).into())
    }

    fn strange(&self, status: u32, request: &str) -> Failure {
        self.fail(format!("the relay could not {request} (status {status})"))
    }

    pub fn sessions(&mut self) -> Result<Vec<Session>, Failure> {
        self.ask(Command::ListSessions, &[], &[])?;
        let count = self.narrow()?;
        let count = self.within(count, MOST_ITEMS, "sessions")?;
        let session = |_| {
            let (id, live_timer, viewers, streams) =
                (self.wide()?, self.narrow()?, self.narrow()?, self.narrow()?);
            let [host, name, format] = match self.minor {
                MINOR => [self.narrow()?, self.narrow()?, self.narrow()?],
                _ => [64, 255, 0],
            };
            Ok(Session {
                id,
                host: self.text(host)?,
                name: self.text(name)?,
                live_timer,
                viewers,
                streams,
                is_ctf2: format == 1,
            })
        };
        (0..count).map(session).collect()
    }

    /// Comes once, before any attachment.
    pub(super) fn create_session(&mut self) -> Result<(), Failure> {
        self.ask(Command::CreateSession, &[], &[])?;
        match self.narrow()? {
            1 => Ok(()),
            status => Err(self.strange(status, "take a viewer")),
        }
    }

    fn streams(&mut self) -> Result<(u32, Vec<Announced>), Failure> {
        let (status, count) = (self.narrow()?, self.narrow()?);
        let count = if status == 1 {
            self.within(count, MOST_ITEMS, "streams")?
        } else {
            0
        };
        let stream = |_| {
            let (id, trace, is_metadata) = (self.wide()?, self.wide()?, self.narrow()? != 0);
            Ok(Announced {
                id,
                trace,
                is_metadata,
                path: self.text(4096)?,
                channel: self.text(255)?,
            })
        };
        Ok((
            status,
            (0..count).map(stream).collect::<Result<_, Failure>>()?,
        ))
    }

    /// `None` if the session has just gone.
    pub(super) fn attach(
        &mut self,
        session: u64,
        from_start: bool,
    ) -> Result<Option<Vec<Announced>>, Failure> {
        self.ask(
            Command::Attach,
            &[session, 0],
            &[if from_start { 1 } else { 2 }],
        )?;
        match self.streams()? {
            (1, streams) => Ok(Some(streams)),
            (2, _) => Err(self
                .fail("another viewer is attached to this session, and the relay takes only one")),
            (3, _) => Ok(None),
            (4, _) => Err(Box::new(
                self.fail("this session is not live")
                    .with_help("create it with `lttng create --live`"),
            )),
            (status, _) => Err(self.strange(status, "attach to the session")),
        }
    }

    /// `None` once the session will have no more.
    pub(super) fn new_streams(&mut self, session: u64) -> Result<Option<Vec<Announced>>, Failure> {
        self.ask(Command::NewStreams, &[session], &[])?;
        match self.streams()? {
            (1 | 2, streams) => Ok(Some(streams)),
            (3 | 4, _) => Ok(None),
            (status, _) => Err(self.strange(status, "list new streams")),
        }
    }

    /// Each with its flags. The requests go together, so that a far relay is waited for only once.
    pub(super) fn next_indexes(&mut self, streams: &[u64]) -> Result<Vec<(Index, u32)>, Failure> {
        let requests = streams
            .iter()
            .flat_map(|&it| Self::request(Command::NextIndex, &[it], &[]));
        self.send(&Vec::from_iter(requests))?;
        let index = |_| {
            let reply = self.take::<64>()?;
            let [offset, bits, _, _, cycles, _, class, last] =
                std::array::from_fn(|at| u64::from_be_bytes(reply.as_chunks().0[at]));
            let index = match (last >> 32) as u32 {
                1 => Index::Packet {
                    // No file is longer, and a place inside the packet then fits too.
                    offset: self.within(offset, i64::MAX as u64, "bytes before a packet")?,
                    bytes: self.within(
                        bits / 8,
                        sillage_ctf::limits::LIVE_PACKET_BYTES,
                        "bytes of a packet",
                    )?,
                },
                2 => Index::Retry,
                3 | 6 => Index::Closed,
                5 => Index::Beacon { cycles, class },
                status => return Err(self.strange(status, "find a stream's next packet")),
            };
            Ok((index, last as u32))
        };
        streams.iter().map(index).collect()
    }

    /// Goes on from what `packet` has.
    pub(super) fn packet(
        &mut self,
        stream: u64,
        (offset, bytes): (u64, u64),
        packet: &mut Vec<u8>,
    ) -> Result<Fetched, Failure> {
        while let had = packet.len() as u64
            && had < bytes
        {
            let wanted = (bytes - had).min(PIECE_BYTES) as u32;
            self.ask(Command::Packet, &[stream, offset + had], &[wanted])?;
            match (self.narrow()?, self.narrow()?, self.narrow()?) {
                (1, length @ 1.., _) => self.receive(
                    self.within(length, wanted, "bytes of a piece of a packet")? as usize,
                    packet,
                )?,
                (.., flags) => return Ok(Fetched::Refused(flags)),
            }
        }
        Ok(Fetched::All)
    }

    /// Appends all that the relay has not sent yet.
    pub(super) fn metadata(&mut self, stream: u64, text: &mut Vec<u8>) -> Result<(), Failure> {
        // A relay that is being cleared may answer with nothing a few times.
        let mut empty_replies = 0..100;
        loop {
            self.ask(Command::Metadata, &[stream], &[])?;
            match (self.wide()?, self.narrow()?) {
                (0, 1) if empty_replies.next().is_some() => {}
                (length @ 1.., 1) => {
                    let most = sillage_ctf::metadata::limits::METADATA_BYTES;
                    self.within(
                        length.saturating_add(text.len() as u64),
                        most,
                        "bytes of metadata",
                    )?;
                    self.receive(length as usize, text)?;
                }
                // The stream of a program that has ended is gone, and what came of it stands.
                _ => return Ok(()),
            }
        }
    }
}
