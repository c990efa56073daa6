//! `sillage view`.

mod live;

use std::io::{self, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use sillage_index::Options;
use sillage_model::{Severity, words};
use sillage_server::{Server, Subject, Viewer};

use crate::Outcome;
use crate::args::Traces;
use crate::commands::flow::BareArgs;
use crate::following::{self, LiveArgs};
use crate::input::Input;
use crate::progress::Progress;
use crate::report::{self, Failure, Status};

/// Tried first, so that a tunnel can be set up once.
const USUAL_PORT: u16 = 7455;

/// Show the timeline in a browser, with the calls of an instruction trace.
#[derive(Args)]
#[command(
    after_help = "The first line of the output is the page's address. Ctrl-C ends the server.

Examples:
  sillage view trace
  sillage view perf.data --symfs target-root
  sillage view net://localhost/host/HOST/SESSION
  ssh -t -L 7455:127.0.0.1:7455 host sillage view trace --port 7455 --no-open"
)]
pub struct View {
    #[command(flatten)]
    traces: Traces,
    #[command(flatten)]
    pub serving: Serving,
    /// Neither use nor keep an index in the cache.
    #[arg(long)]
    no_cache: bool,
    /// Show a folder or a file that grows, or standard input, while it is recorded.
    /// net://, tcp:// and serial devices are always followed.
    #[arg(short, long)]
    follow: bool,
    /// The most that is kept on disk of a live source; the oldest events go first. [default: 1G]
    #[arg(long, value_name = "SIZE", value_parser = following::parse_size)]
    max_size: Option<u64>,
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    bare: BareArgs,
    #[command(flatten)]
    live: LiveArgs,
}

#[derive(Args)]
pub struct Serving {
    /// Listen on this port of 127.0.0.1; 0 picks a free one. [default: 7455, or else a free one]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// Print the address, but start no browser.
    #[arg(long)]
    no_open: bool,
}

impl View {
    pub fn run(self) -> Outcome {
        let (paths, jobs) = (&self.traces.paths, self.input.jobs.count());
        if let Some(address) = self.live.address(paths, self.follow)? {
            return live::run(&self, address);
        }
        let options = if self.no_cache {
            Options::uncached(jobs)
        } else {
            Options::from_env(jobs).map_err(|error| Failure::Usage(error.to_string()))?
        };
        let listener = listen(self.serving.port)?;
        let key = self.input.index_key(paths);
        let (system, flow, _spools) = self.input.open_with_flow(&self.bare, paths)?;
        let recording = &system.recording;
        report::show_briefly(&recording.notices);
        let errors = (recording.notices.iter()).filter(|it| it.severity == Severity::Error);
        let key = key.opened_as(&format!("{} {}", recording.bytes(), errors.count()));

        let viewer = Arc::new(Viewer::new(system, flow, title(paths), key, options));
        self.serve(listener, Subject::Stored(Arc::clone(&viewer)), move || {
            index(&viewer)
        })
    }

    /// Until the program ends. `work` runs beside it.
    fn serve(
        &self,
        listener: TcpListener,
        subject: Subject,
        work: impl FnOnce() + Send + 'static,
    ) -> Outcome {
        let cannot_serve = |error| Failure::Usage(format!("cannot serve the page: {error}"));
        let server = Server::new(listener, subject).map_err(cannot_serve)?;
        let url = server.url().to_owned();
        writeln!(io::stdout(), "{url}")?;
        io::stdout().flush()?;

        let thread = std::thread::Builder::new;
        thread().spawn(work).map_err(cannot_serve)?;
        if !self.serving.no_open {
            // Some launchers return only when the browser ends.
            thread()
                .spawn(move || open_browser(&url))
                .map_err(cannot_serve)?;
        }
        server.run().map_err(cannot_serve)?;
        Ok(Status::Done)
    }
}

fn listen(port: Option<u16>) -> Result<TcpListener, Failure> {
    let bind = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
    match port {
        Some(port) => {
            bind(port).map_err(|error| format!("--port {port}: {error}; --port 0 picks a free one"))
        }
        None => bind(USUAL_PORT)
            .or_else(|_| bind(0))
            .map_err(|error| format!("cannot listen on 127.0.0.1: {error}")),
    }
    .map_err(Failure::Usage)
}

fn title(paths: &[PathBuf]) -> String {
    let name = |path: &PathBuf| {
        if path.as_os_str() == "-" {
            return "standard input".into();
        }
        let whole = path.canonicalize().unwrap_or_else(|_| path.clone());
        let name = path.file_name().or(whole.file_name());
        name.unwrap_or(path.as_os_str()).display().to_string()
    };
    paths.iter().map(name).collect::<Vec<String>>().join(", ")
}

fn index(viewer: &Viewer) {
    let mut progress = Progress::new(viewer.bytes(), true);
    let outcome = viewer.index(|bytes| progress.advance(bytes));
    drop(progress);
    match outcome {
        Ok(indexed) => {
            if let Some(notice) = &indexed.notice {
                report::say(Severity::Warning, notice);
            }
            report::show_briefly(&indexed.call_notices);
            let calls = indexed.calls.map(|calls| words::count(calls, "call"));
            let message = format!(
                "the index is complete{}: {}{}. Ctrl-C ends the server",
                if indexed.was_cached {
                    ", from the cache"
                } else {
                    ""
                },
                words::count(indexed.events, "event"),
                calls.map_or(String::new(), |calls| format!(" and {calls}"))
            );
            report::say(Severity::Note, &message);
        }
        Err(message) => report::say(Severity::Error, &message),
    }
    viewer.follow_descriptors();
}

fn open_browser(url: &str) {
    if open::that_detached(url).is_err() {
        let message = "no browser could be started; open the address above in one";
        report::say(Severity::Note, message);
    }
}
