//! Copies a link to an output until something ends it.

use std::io::{self, ErrorKind, Read, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

const BUFFER_BYTES: usize = 256 << 10;

/// After a request to stop, what has already arrived is saved for at most this long.
const DRAIN: Duration = Duration::from_millis(250);

#[derive(Clone, Copy, Debug, Default)]
pub struct Limits {
    pub duration: Option<Duration>,
    /// The longest silence, once something has come.
    pub idle: Option<Duration>,
    pub bytes: Option<u64>,
    /// After a request to stop, how long even a silent link is waited for.
    pub linger: Duration,
}

#[derive(Debug)]
pub enum End {
    Closed,
    Stopped,
    Duration,
    Idle,
    Size,
    Dropped(io::Error),
    WriteFailed(io::Error),
}

#[derive(Debug)]
pub struct Received {
    /// Those that were written.
    pub bytes: u64,
    pub time: Duration,
    pub end: End,
}

/// `link` must not wait long in a read. `progress` is told the total after each, even a silent one.
pub fn receive(
    link: &mut impl Read,
    output: &mut impl Write,
    limits: Limits,
    stop: &AtomicBool,
    mut progress: impl FnMut(u64),
) -> Received {
    let is_past =
        |since: Instant, limit: Option<Duration>| limit.is_some_and(|l| since.elapsed() >= l);
    let (start, mut buffer, mut bytes) = (Instant::now(), vec![0; BUFFER_BYTES], 0);
    let (mut heard, mut stopped) = (None, None);
    let end = loop {
        let room = limits.bytes.map_or(u64::MAX, |most| most - bytes);
        if room == 0 {
            break End::Size;
        }
        if stop.load(Ordering::Relaxed)
            && stopped.get_or_insert_with(Instant::now).elapsed() > DRAIN.max(limits.linger)
        {
            break End::Stopped;
        }
        match link.read(&mut buffer[..room.min(BUFFER_BYTES as u64) as usize]) {
            Ok(0) => break End::Closed,
            Ok(count) => match write(output, &buffer[..count], &mut bytes) {
                Ok(()) => heard = Some(Instant::now()),
                Err(cause) => break End::WriteFailed(cause),
            },
            Err(cause) => match cause.kind() {
                ErrorKind::Interrupted => {}
                ErrorKind::TimedOut | ErrorKind::WouldBlock => {
                    if stopped.is_some() && limits.linger.is_zero() {
                        break End::Stopped;
                    } else if heard.is_some_and(|heard| is_past(heard, limits.idle)) {
                        break End::Idle;
                    }
                }
                _ => break End::Dropped(cause),
            },
        }
        progress(bytes);
        if is_past(start, limits.duration) {
            break End::Duration;
        }
    };
    Received {
        bytes,
        time: start.elapsed(),
        end: match (end, output.flush()) {
            (End::WriteFailed(cause), _) | (_, Err(cause)) => End::WriteFailed(cause),
            (end, Ok(())) => end,
        },
    }
}

/// Like `write_all`, but counts the part that a full disk still takes.
fn write(output: &mut impl Write, mut bytes: &[u8], total: &mut u64) -> io::Result<()> {
    while !bytes.is_empty() {
        match output.write(bytes) {
            Ok(0) => return Err(ErrorKind::StorageFull.into()),
            Ok(count) => (bytes, *total) = (&bytes[count..], *total + count as u64),
            Err(cause) if cause.kind() == ErrorKind::Interrupted => {}
            Err(cause) => return Err(cause),
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Failing(ErrorKind);

    impl Read for Failing {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(self.0.into())
        }
    }

    /// The link gives `abcdef`, and then only `after`.
    fn run(after: ErrorKind, limits: Limits, stop: bool) -> (String, End) {
        let (mut link, mut saved) = (b"abc".chain(&b"def"[..]).chain(Failing(after)), Vec::new());
        let received = receive(&mut link, &mut saved, limits, &stop.into(), |_| {});
        assert_eq!(received.bytes, saved.len() as u64);
        (String::from_utf8(saved).unwrap(), received.end)
    }

    #[test]
    fn a_dropped_link_keeps_what_came() {
        let (saved, end) = run(ErrorKind::ConnectionReset, Limits::default(), false);
        assert!(saved == "abcdef" && matches!(end, End::Dropped(_)));
    }

    #[test]
    fn a_stop_saves_what_has_arrived() {
        let (saved, end) = run(ErrorKind::WouldBlock, Limits::default(), true);
        assert!(saved == "abcdef" && matches!(end, End::Stopped));
    }

    #[test]
    fn the_size_limit_is_exact() {
        let limits = Limits {
            bytes: Some(4),
            ..Limits::default()
        };
        let (saved, end) = run(ErrorKind::WouldBlock, limits, false);
        assert!(saved == "abcd" && matches!(end, End::Size));
    }

    #[test]
    fn a_full_disk_keeps_what_fitted() {
        let (mut disk, stop) = ([0; 4], false.into());
        let (mut link, mut output) = (&b"abcdef"[..], &mut disk[..]);
        let received = receive(&mut link, &mut output, Limits::default(), &stop, |_| {});
        assert!(matches!(received.end, End::WriteFailed(_)));
        assert_eq!((received.bytes, &disk), (4, b"abcd"));
    }
}
