//! Plays LTTng's relay daemon to a live viewer, from a description of its sessions.
//!
//! Nothing depends on real time: a stream takes one [`Step`] for each index asked of it, and all
//! its packets count as arriving after the attach, whichever way the viewer seeks.
//!
//! Where real relays differ, this one takes the harder way. It refuses a packet while metadata is
//! pending, as the oldest do, and forgets a packet once its stream's next index is asked for, as
//! they do when trace files rotate.

mod connection;
mod trace;

use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

pub use trace::{Session, Step, Stream, Trace};

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Of protocol 2. CTF 2 sessions are hidden unless both sides have 15.
    pub minor_version: u32,
    /// A request for more of a packet gets only this much.
    pub most_packet_bytes: Option<usize>,
    /// After this many packets, the socket closes in the middle of the next.
    pub drop_after_packets: Option<usize>,
    /// Replies are written in pieces of this size.
    pub piece_bytes: Option<usize>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            minor_version: 15,
            most_packet_bytes: None,
            drop_after_packets: None,
            piece_bytes: None,
        }
    }
}

/// Serves connections one after another, each from the start, until it is dropped.
pub struct Relay {
    port: u16,
    is_dropped: Arc<AtomicBool>,
}

impl Relay {
    pub fn start(sessions: Vec<Session>, options: Options) -> Self {
        assert!(options.most_packet_bytes != Some(0) && options.piece_bytes != Some(0));
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let port = listener.local_addr().unwrap().port();
        let is_dropped = Arc::new(AtomicBool::new(false));
        let must_stop = Arc::clone(&is_dropped);
        std::thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                if must_stop.load(Ordering::SeqCst) {
                    break;
                }
                // A viewer may leave at any point.
                let _ = connection::serve(&socket, &sessions, options);
            }
        });
        Self { port, is_dropped }
    }

    /// On 127.0.0.1.
    pub fn port(&self) -> u16 {
        self.port
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.is_dropped.store(true, Ordering::SeqCst);
        // Only a connection wakes the thread from `accept`.
        let _ = TcpStream::connect((Ipv4Addr::LOCALHOST, self.port));
    }
}
