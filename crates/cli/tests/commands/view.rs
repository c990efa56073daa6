//! `sillage view`, over HTTP on loopback.

mod analyses;
mod cache;
mod calls;
mod events;
mod guards;
mod pitfalls;
mod states;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, ChildStderr, Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

use crate::support::{self, PROGRAM, Trace, tsdl};

/// A running server, which ends when this is dropped.
struct Served {
    child: Child,
    stderr: BufReader<ChildStderr>,
    /// What it wrote there until its index was complete.
    notes: String,
    address: String,
    token: String,
    _cache: Option<TempDir>,
}

#[derive(Debug)]
struct Reply {
    status: u16,
    /// In lower case.
    head: String,
    body: String,
}

fn view(cache: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(PROGRAM);
    command
        .args(["view", "--port", "0", "--no-open"])
        .args(arguments)
        .env("SILLAGE_CACHE_DIR", cache)
        .env_remove("SILLAGE_CACHE_SIZE")
        .env_remove("SILLAGE_WEB_DIR");
    command
}

impl Served {
    fn new(trace: &str) -> Self {
        Self::with(&[trace])
    }

    fn with(arguments: &[&str]) -> Self {
        let cache = tempfile::tempdir().unwrap();
        let mut served = Self::start(&mut view(cache.path(), arguments));
        served._cache = Some(cache);
        served
    }

    fn start(command: &mut Command) -> Self {
        let command = command.stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let mut stdout = BufReader::new(child.stdout.take().unwrap());
        let mut served = Self {
            stderr: BufReader::new(child.stderr.take().unwrap()),
            child,
            notes: String::new(),
            address: String::new(),
            token: String::new(),
            _cache: None,
        };
        served.wait_for("the index is complete");
        let mut url = String::new();
        stdout.read_line(&mut url).unwrap();
        let ["http:", "", address, token, "\n"] = url.split('/').collect::<Vec<_>>()[..] else {
            panic!("{url:?} is not the page's address");
        };
        (served.address, served.token) = (address.into(), token.into());
        served
    }

    fn wait_for(&mut self, note: &str) {
        while !self.notes.contains(note) {
            let length = self.stderr.read_line(&mut self.notes).unwrap();
            assert!(length > 0, "it ended with: {}", self.notes);
            assert!(!self.notes.contains("error: cannot"), "{}", self.notes);
        }
    }

    fn send(&self, method: &str, target: &str, headers: &str) -> Reply {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        let request = format!("{method} {target} HTTP/1.1\r\n{headers}Connection: close\r\n\r\n");
        stream.write_all(request.as_bytes()).unwrap();
        let mut text = String::new();
        stream.read_to_string(&mut text).unwrap();
        let (head, body) = text.split_once("\r\n\r\n").expect(target);
        Reply {
            status: head[9..12].parse().unwrap(),
            head: head.to_lowercase(),
            body: body.into(),
        }
    }

    fn get(&self, path: &str) -> Reply {
        let host = format!("Host: {}\r\n", self.address);
        self.send("GET", &format!("/{}/{path}", self.token), &host)
    }

    #[track_caller]
    fn api(&self, path: &str) -> Value {
        let reply = self.get(&format!("api/{path}"));
        assert_eq!(reply.status, 200, "{path}: {}", reply.body);
        serde_json::from_str(&reply.body).unwrap()
    }

    #[track_caller]
    fn refuses(&self, path: &str, status: u16, message: &str) {
        let reply = self.get(&format!("api/{path}"));
        let body: Value = serde_json::from_str(&reply.body).unwrap();
        let says = body["error"].as_str().is_some_and(|e| e.contains(message));
        assert!(reply.status == status && says, "{reply:?}");
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

#[track_caller]
fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

#[track_caller]
fn number(value: &Value) -> i64 {
    value.as_i64().unwrap()
}

/// One key of each object in a list.
#[track_caller]
fn column(objects: &Value, key: &str) -> Value {
    list(objects).iter().map(|it| it[key].clone()).collect()
}

/// Where the object with this value is in a list.
#[track_caller]
fn position(objects: &Value, key: &str, value: &str) -> usize {
    let found = list(objects).iter().position(|it| it[key] == value);
    found.unwrap_or_else(|| panic!("none has the {key} {value}"))
}

/// A kernel trace of one CPU that goes from each thread to the next, every 1000 ns, and leaves each asleep.
fn switches(threads: &[(&str, u64)]) -> Trace {
    let declarations = r#"
        env { domain = "kernel"; tracer_name = "lttng-modules"; tracer_major = 2; tracer_minor = 13;
              tracer_patchlevel = 9; kernel_release = "6.1.0"; hostname = "box"; };
        event { name = sched_switch; fields := struct {
            string prev_comm; u64 prev_tid; u64 prev_state; string next_comm; u64 next_tid; }; };"#;
    let metadata = tsdl(0, declarations).replace(
        "stream {",
        "stream { packet.context := struct { u8 cpu_id; };",
    );
    let named = |(name, tid): (&str, u64)| [name.as_bytes(), &[0], &tid.to_le_bytes()].concat();
    let mut stream = vec![0];
    for (step, pair) in (1..).zip(threads.windows(2)) {
        let fields = [named(pair[0]), 1u64.to_le_bytes().into(), named(pair[1])].concat();
        stream.extend(support::events(&[(step * 1000, &fields)]));
    }
    Trace::new(&metadata, &stream)
}

#[test]
fn the_demo_shows_the_sample_from_any_folder() {
    let folder = tempfile::tempdir().unwrap();
    let mut command = Command::new(PROGRAM);
    command.args(["demo", "--port", "0", "--no-open"]);
    let served = Served::start(command.current_dir(&folder).env("TMPDIR", folder.path()));
    assert!(served.get("api/timeline").body.contains("wl-waiter"));
}
