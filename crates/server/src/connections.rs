//! The connections, of which only so many stay open.

use std::collections::VecDeque;
use std::io;
use std::net::TcpListener;

use axum::Router;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use sillage_model::most_open_files;
use tokio::task::JoinHandle;

/// A browser opens six.
const MOST_CONNECTIONS: u64 = 128;

/// Past the limit the oldest is closed, so that idle ones cannot keep a new one out.
pub(crate) async fn serve(listener: TcpListener, router: Router) -> io::Result<()> {
    let mut listener = tokio::net::TcpListener::from_std(listener)?;
    // The trace's own files need descriptors too.
    let most = (most_open_files() / 4).min(MOST_CONNECTIONS) as usize;
    let mut open = VecDeque::<JoinHandle<hyper::Result<()>>>::new();
    loop {
        let (stream, _) = Listener::accept(&mut listener).await;
        _ = stream.set_nodelay(true);
        open.retain(|connection| !connection.is_finished());
        if open.len() >= most
            && let Some(oldest) = open.pop_front()
        {
            oldest.abort();
            _ = oldest.await;
        }
        let service = TowerToHyperService::new(router.clone());
        let connection = http1::Builder::new().serve_connection(TokioIo::new(stream), service);
        open.push_back(tokio::spawn(connection));
    }
}
