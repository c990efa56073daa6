//! A peer on the loopback interface that says its bytes, whatever it is asked.

use std::io::{self, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::thread::JoinHandle;

pub struct Link {
    port: u16,
    thread: Option<JoinHandle<io::Result<u64>>>,
}

impl Link {
    pub fn sending(bytes: &[u8]) -> Self {
        let bytes = bytes.to_vec();
        Self::serving(move |mut socket| {
            socket.write_all(&bytes)?;
            socket.shutdown(Shutdown::Write)?;
            // Requests left unread would reset the connection.
            io::copy(&mut socket, &mut io::sink())
        })
    }

    pub fn serving(serve: impl FnOnce(TcpStream) -> io::Result<u64> + Send + 'static) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("a free port");
        Self {
            port: listener.local_addr().expect("its number").port(),
            thread: Some(std::thread::spawn(move || serve(listener.accept()?.0))),
        }
    }

    pub fn port(&self) -> u16 {
        self.port
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        // The command may have failed before it connected.
        _ = TcpStream::connect((Ipv4Addr::LOCALHOST, self.port));
        _ = self.thread.take().map(JoinHandle::join);
    }
}
