//! `sillage view`: the time to a complete index, the answers to a user who pans and zooms, and memory.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, ChildStderr, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::Result;
use crate::measure::Cost;
use crate::subject::Subject;

pub const LINE: &str = "sillage view TRACE --no-open --port 0";

/// A tall, wide window's worth.
const ROWS: usize = 60;
const WIDTH: u64 = 2000;
const VIEWS: u64 = 400;

pub struct Viewing {
    pub indexing: Duration,
    pub reopening: Duration,
    /// At the 95th percentile.
    pub rows: Duration,
    pub events: Duration,
    pub peak_bytes: u64,
}

struct Server {
    child: Child,
    url: String,
    ready_after: Duration,
    /// Kept open, so that the server can write to it.
    _messages: BufReader<ChildStderr>,
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

impl Server {
    fn start(subject: &Subject, trace: &Path, cache: &Path) -> Result<Self> {
        let mut command = subject.command(LINE, trace);
        command
            .env("SILLAGE_CACHE_DIR", cache)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let start = Instant::now();
        let mut child = command.spawn()?;
        let (mut url, mut messages) = (
            String::new(),
            BufReader::new(child.stderr.take().ok_or("no pipe")?),
        );
        BufReader::new(child.stdout.take().ok_or("no pipe")?).read_line(&mut url)?;
        let is_last =
            |line: &String| line.contains("the index is complete") || line.starts_with("error");
        let last = (&mut messages)
            .lines()
            .map_while(std::io::Result::ok)
            .find(is_last)
            .unwrap_or_default();
        let server = Self {
            child,
            url: url.trim().into(),
            ready_after: start.elapsed(),
            _messages: messages,
        };
        if last.starts_with("note") {
            Ok(server)
        } else {
            Err(format!("`sillage view` made no index: {last}").into())
        }
    }

    fn get(&self, route: &str) -> Result<String> {
        let (host, folder) = self
            .url
            .trim_start_matches("http://")
            .split_once('/')
            .ok_or("no address")?;
        let (mut stream, mut reply) = (TcpStream::connect(host)?, String::new());
        stream.write_all(
            format!("GET /{folder}api/{route} HTTP/1.0\r\nHost: {host}\r\n\r\n").as_bytes(),
        )?;
        stream.read_to_string(&mut reply)?;
        match reply.split_once("\r\n\r\n") {
            Some((head, body)) if head.split(' ').nth(1) == Some("200") => Ok(body.into()),
            _ => Err(format!("api/{route}: {reply}").into()),
        }
    }

    /// Asks for views all over the trace, at every zoom from all of it to a millionth.
    fn percentile(&self, duration: u64, route: impl Fn(u64, u64) -> String) -> Result<Duration> {
        let mut times = Vec::new();
        for view in 0..VIEWS {
            let span = (duration >> (view % 20)).max(1);
            let begin = view.wrapping_mul(0x9e37_79b9_7f4a_7c15) % (duration - span + 1);
            let start = Instant::now();
            self.get(&route(begin, begin + span))?;
            times.push(start.elapsed());
        }
        times.sort();
        Ok(times[times.len() * 95 / 100])
    }

    /// The CPUs, and the threads that ran most.
    fn busiest_rows(&self, timeline: &Value, duration: u64) -> Result<String> {
        let summary: Value =
            serde_json::from_str(&self.get(&format!("summary?begin=0&end={duration}"))?)?;
        let cpus = timeline["groups"][0]["tracks"]
            .as_array()
            .into_iter()
            .flatten();
        let threads = summary["rows"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|row| &row["track"]);
        Ok(cpus
            .chain(threads)
            .take(ROWS)
            .map(Value::to_string)
            .collect::<Vec<_>>()
            .join(","))
    }

    fn peak_bytes(&self) -> Result<u64> {
        peak_bytes(self.child.id())
    }
}

/// Of a process that is still running.
pub fn peak_bytes(process: u32) -> Result<u64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status"))?;
    let kilobytes = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
    Ok(kilobytes
        .ok_or("no VmHWM in /proc")?
        .trim()
        .parse::<u64>()?
        * 1024)
}

/// From an empty cache.
pub fn indexing_cost(subject: &Subject, trace: &Path) -> Result<Cost> {
    let cache = tempfile::tempdir()?;
    let server = Server::start(subject, trace, cache.path())?;
    Ok(Cost {
        time: server.ready_after,
        peak_bytes: server.peak_bytes()?,
    })
}

pub fn measure(subject: &Subject, trace: &Path, rounds: u64) -> Result<Viewing> {
    let cache = tempfile::tempdir()?;
    let server = Server::start(subject, trace, cache.path())?;
    let timeline: Value = serde_json::from_str(&server.get("timeline")?)?;
    let duration = timeline["duration"]
        .as_u64()
        .filter(|&duration| duration > 0)
        .ok_or("the timeline is empty")?;
    let tracks = server.busiest_rows(&timeline, duration)?;
    let mut viewing = Viewing {
        indexing: server.ready_after,
        rows: server.percentile(duration, |begin, end| {
            format!("rows?tracks={tracks}&begin={begin}&end={end}&width={WIDTH}")
        })?,
        events: server.percentile(duration, |begin, _| {
            format!("events?time={begin}&limit=100")
        })?,
        peak_bytes: server.peak_bytes()?,
        reopening: Server::start(subject, trace, cache.path())?.ready_after,
    };
    for _ in 1..rounds {
        viewing.indexing = viewing.indexing.min(indexing_cost(subject, trace)?.time);
    }
    Ok(viewing)
}
