//! The requests, and the threads that their work runs on.

use std::io;
use std::net::TcpListener;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::State;
use axum::http::{HeaderMap, HeaderValue, Method, Uri, header};
use axum::response::{IntoResponse, Json, Redirect, Response};
use serde_json::json;
use tokio::sync::Semaphore;

use crate::error::{Error, Result};
use crate::guard::{self, Guard};
use crate::query::Query;
use crate::routes;
use crate::{LiveView, Viewer, connections, page};

/// Requests at work at once, of the quick kind and of the slow. The others wait their turn.
const AT_ONCE: usize = 3;
/// For the wait and the work together.
const TIMEOUT: Duration = Duration::from_secs(60);

pub enum Subject {
    Stored(Arc<Viewer>),
    Live(Arc<LiveView>),
}

pub struct Server {
    listener: TcpListener,
    url: String,
    shared: Arc<Shared>,
}

struct Shared {
    guard: Guard,
    subject: Subject,
    quick: Arc<Semaphore>,
    slow: Arc<Semaphore>,
}

impl Server {
    pub fn new(listener: TcpListener, subject: Subject) -> io::Result<Self> {
        listener.set_nonblocking(true)?;
        let guard = Guard::new()?;
        Ok(Self {
            url: format!("http://{}/{}/", listener.local_addr()?, guard.token()),
            listener,
            shared: Arc::new(Shared {
                guard,
                subject,
                quick: Arc::new(Semaphore::new(AT_ONCE)),
                slow: Arc::new(Semaphore::new(AT_ONCE)),
            }),
        })
    }

    /// The page's address. Whoever knows it can read the trace.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Serves until the program ends.
    pub fn run(self) -> io::Result<()> {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        let router = Router::new().fallback(respond).with_state(self.shared);
        runtime.block_on(connections::serve(self.listener, router))
    }
}

async fn respond(
    State(shared): State<Arc<Shared>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
) -> Response {
    let answer = shared.answer(&method, &uri, &headers).await;
    let mut response = answer.unwrap_or_else(|error| {
        let allow = [(header::ALLOW, HeaderValue::from_static("GET, HEAD"))];
        let allow = matches!(error, Error::Method).then_some(allow);
        let (status, text) = error.into_parts();
        (status, allow, Json(json!({ "error": text }))).into_response()
    });
    guard::protect(response.headers_mut());
    response
}

impl Shared {
    async fn answer(&self, method: &Method, uri: &Uri, headers: &HeaderMap) -> Result<Response> {
        let admitted = self.guard.admit(uri, headers)?;
        let action = match (&self.subject, admitted) {
            (Subject::Live(live), Some("api/live/hold")) => Some((Arc::clone(live), false)),
            (Subject::Live(live), Some("api/live/save")) => Some((Arc::clone(live), true)),
            _ => None,
        };
        if let Some((live, saves)) = action.filter(|_| method == Method::POST) {
            // A large spool may well take longer than the timeout.
            return self
                .work(true, move || {
                    routes::reply(if saves { live.save() } else { live.hold() }?)
                })
                .await;
        } else if method != Method::GET && method != Method::HEAD {
            return Err(Error::Method);
        }
        let Some(path) = admitted else {
            let query = uri.query().map(|query| format!("?{query}"));
            let place = format!("/{}/{}", self.guard.token(), query.unwrap_or_default());
            return Ok(Redirect::temporary(&place).into_response());
        };
        if let Some((kind, bytes)) = page::find(path) {
            return Ok(([(header::CONTENT_TYPE, kind)], bytes).into_response());
        }
        if path == "api/status" {
            return routes::reply(match &self.subject {
                Subject::Stored(viewer) => viewer.status(),
                Subject::Live(live) => live.status(),
            });
        }
        let query = Query::of(uri)?;
        let route = routes::find(path, &query)
            .ok_or_else(|| Error::NotFound("there is nothing at this address".into()))?;
        let viewer = match &self.subject {
            Subject::Stored(viewer) => Arc::clone(viewer),
            Subject::Live(live) => live.frame(query.optional("frame", 1..=u64::MAX)?)?,
        };
        let work = self.work(route.is_slow, move || {
            viewer.ask(|trace| (route.answer)(trace, &query))
        });
        let work = tokio::time::timeout(TIMEOUT, work);
        work.await.unwrap_or_else(|_| {
            Err(Error::Unavailable(format!(
                "no answer within {TIMEOUT:?}: the server is busy"
            )))
        })
    }

    async fn work(
        &self,
        is_slow: bool,
        work: impl FnOnce() -> Result<Response> + Send + 'static,
    ) -> Result<Response> {
        let stopped = || Error::Unavailable("the work on this request stopped".into());
        let turns = if is_slow { &self.slow } else { &self.quick };
        let turn = Arc::clone(turns).acquire_owned().await;
        let turn = turn.map_err(|_| stopped())?;
        let work = tokio::task::spawn_blocking(move || {
            // The work goes on if the page stops waiting, and so must keep its turn.
            let _turn = turn;
            work()
        });
        work.await.map_err(|_| stopped())?
    }
}
