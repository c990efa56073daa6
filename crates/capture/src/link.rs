//! An open connection or serial device.

use std::fmt::Display;
use std::io::{self, ErrorKind, Read, Write};
use std::net::{SocketAddr, TcpStream, ToSocketAddrs};
use std::path::Path;
use std::time::Duration;

use crate::{Error, Source};

/// The longest that a read waits, and so the longest that a request to stop does.
const POLL: Duration = Duration::from_millis(50);

/// A read gives `TimedOut` or `WouldBlock` while the target is silent, and 0 once it has closed.
pub struct Link(Kind);

enum Kind {
    Tcp(TcpStream),
    Serial(Box<dyn serialport::SerialPort>),
}

impl Link {
    /// `timeout` is for each of a host's addresses. A device is set to raw 8N1 at `baud`.
    pub fn open(source: &Source, baud: u32, timeout: Duration) -> Result<Self, Error> {
        Self::open_as(source, source, baud, timeout)
    }

    /// Messages call it `shown`.
    pub fn open_as(
        source: &Source,
        shown: &dyn Display,
        baud: u32,
        timeout: Duration,
    ) -> Result<Self, Error> {
        match source {
            Source::Tcp { host, port } => {
                let addresses = (host.as_str(), *port).to_socket_addrs();
                let addresses = addresses.map_err(|cause| unknown_host(shown, &cause))?;
                let stream = connect(addresses, timeout);
                stream.map_err(|cause| not_connected(shown, &cause, timeout))
            }
            Source::Serial(path) => {
                let port = serialport::new(path, baud).timeout(POLL).open();
                port.map(Kind::Serial)
                    .map_err(|cause| not_opened(path, &cause))
            }
        }
        .map(Self)
    }
}

impl Read for Link {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match &mut self.0 {
            Kind::Tcp(stream) => match stream.read(buffer) {
                // On Unix this is not the poll running out, but the peer no longer answering.
                Err(cause) if cfg!(unix) && cause.kind() == ErrorKind::TimedOut => {
                    Err(io::Error::other(cause))
                }
                outcome => outcome,
            },
            Kind::Serial(port) => match port.read(buffer) {
                // Hanging up is the only way that a terminal has to close.
                Err(cause) if cause.kind() == ErrorKind::BrokenPipe => Ok(0),
                // It may also come between the wait and the read, which then fails.
                Err(cause) if cause.kind() == ErrorKind::Other && port.bytes_to_read().is_err() => {
                    Ok(0)
                }
                outcome => outcome,
            },
        }
    }
}

impl Write for Link {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match &mut self.0 {
            Kind::Tcp(stream) => stream.write(bytes),
            Kind::Serial(port) => port.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn connect(addresses: impl Iterator<Item = SocketAddr>, timeout: Duration) -> io::Result<Kind> {
    let mut failure = io::Error::other("the host has no address");
    for address in addresses {
        match TcpStream::connect_timeout(&address, timeout) {
            Ok(stream) => {
                stream.set_read_timeout(Some(POLL))?;
                stream.set_nodelay(true)?;
                return Ok(Kind::Tcp(stream));
            }
            // A refusal shows that the host is there, which says more than another address's silence.
            Err(_) if failure.kind() == ErrorKind::ConnectionRefused => {}
            Err(cause) => failure = cause,
        }
    }
    Err(failure)
}

fn unknown_host(source: &dyn Display, cause: &io::Error) -> Error {
    Error::new(
        format!("{source}: unknown host: {cause}"),
        "check the name, or give the target's address",
    )
}

fn not_connected(source: &dyn Display, cause: &io::Error, timeout: Duration) -> Error {
    match cause.kind() {
        ErrorKind::ConnectionRefused => Error::new(
            format!("{source}: connection refused"),
            "nothing listens on that port: check its number, and that the target has started its server",
        ),
        ErrorKind::TimedOut => Error::new(
            format!("{source}: timed out: no answer within {timeout:?}"),
            "check the address and that the target is up, or allow longer with --connect-timeout",
        ),
        _ => Error::new(format!("{source}: cannot connect: {cause}"), None),
    }
}

fn not_opened(path: &str, cause: &serialport::Error) -> Error {
    use serialport::ErrorKind::{Io, NoDevice};

    let is_plain = Path::new(path).is_file() || Path::new(path).is_dir();
    let (cause, help) = match cause.kind() {
        _ if is_plain => (
            "this is not a serial device".into(),
            Some(
                "a saved trace needs no capture: `sillage info` opens it. To watch one that grows, add --keep or --stop-when",
            ),
        ),
        Io(ErrorKind::NotFound) if !path.contains('/') && path.contains(['.', ':']) => (
            "no such device".into(),
            Some("for a network address, write tcp://HOST:PORT"),
        ),
        Io(ErrorKind::NotFound) => (
            "no such device".into(),
            Some("check that it is plugged in; on Linux, /dev/serial/by-id lists USB adapters"),
        ),
        Io(ErrorKind::PermissionDenied) => (
            "permission denied".into(),
            Some("join the group that owns the device, often `dialout`, and log in again"),
        ),
        NoDevice => (
            format!("the device is not available: {cause}"),
            Some("close any terminal program or other capture that has it open"),
        ),
        _ => (format!("cannot use this as a serial device: {cause}"), None),
    };
    Error::new(format!("{path}: {cause}"), help)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// These depend on the network or the user, so their causes are given.
    #[test]
    fn each_failure_names_its_cause() {
        let source: Source = "tcp://board".parse().unwrap();
        let lookup = io::Error::other("no such name");
        assert_eq!(
            unknown_host(&source, &lookup).message,
            "tcp://board:1234: unknown host: no such name"
        );
        let silence = ErrorKind::TimedOut.into();
        assert_eq!(
            not_connected(&source, &silence, Duration::from_secs(10)).message,
            "tcp://board:1234: timed out: no answer within 10s"
        );
        let denied = not_opened("tty", &io::Error::from(ErrorKind::PermissionDenied).into());
        assert_eq!(denied.message, "tty: permission denied");
        assert!(denied.help.unwrap().contains("dialout"));
    }
}
