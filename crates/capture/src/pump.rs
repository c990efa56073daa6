//! A reader that may block, made into one that never does for long.

use std::io::{self, Cursor, ErrorKind, Read};
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::time::Duration;

const PIECE_BYTES: usize = 256 << 10;

/// With so many waiting, reading stops, and the sender is slowed down in its turn.
const PIECES: usize = 16;

/// The longest that a read waits. A silence this long is taken for a pause between two bursts.
const PATIENCE: Duration = Duration::from_millis(25);

/// Reads on a thread of its own. Like a [`Link`](crate::Link)'s, a read times out while the source is silent.
pub struct Pump {
    pieces: Receiver<io::Result<Vec<u8>>>,
    piece: Cursor<Vec<u8>>,
}

impl Pump {
    /// `open` may block too, as it does for a named pipe. At the end of a source that `may_grow`, it waits for more.
    pub fn start<R: Read>(
        open: impl FnOnce() -> io::Result<R> + Send + 'static,
        may_grow: bool,
    ) -> io::Result<Self> {
        let (send, pieces) = sync_channel(PIECES);
        std::thread::Builder::new().spawn(move || {
            let (mut source, mut buffer) = match open() {
                Ok(source) => (source, vec![0; PIECE_BYTES]),
                Err(cause) => return drop(send.send(Err(cause))),
            };
            loop {
                let piece = match source.read(&mut buffer) {
                    Ok(0) if may_grow => {
                        std::thread::sleep(PATIENCE);
                        continue;
                    }
                    Ok(0) => return,
                    Ok(count) => buffer[..count].to_vec(),
                    Err(cause) if is_silence(&cause) => continue,
                    Err(cause) => return drop(send.send(Err(cause))),
                };
                if send.send(Ok(piece)).is_err() {
                    return;
                }
            }
        })?;
        Ok(Self {
            pieces,
            piece: Cursor::default(),
        })
    }
}

/// Whether a read failed only because nothing came in time.
pub fn is_silence(cause: &io::Error) -> bool {
    matches!(
        cause.kind(),
        ErrorKind::TimedOut | ErrorKind::WouldBlock | ErrorKind::Interrupted
    )
}

impl Read for Pump {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.piece.position() == self.piece.get_ref().len() as u64 {
            self.piece = match self.pieces.recv_timeout(PATIENCE) {
                Ok(piece) => Cursor::new(piece?),
                Err(RecvTimeoutError::Timeout) => return Err(ErrorKind::TimedOut.into()),
                Err(RecvTimeoutError::Disconnected) => return Ok(0),
            };
        }
        self.piece.read(buffer)
    }
}
