//! LTTng's relay and session daemons, private to one test, and a program for them to trace.

use std::collections::HashMap;
use std::ffi::CStr;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use tempfile::TempDir;

const NOBODY: u32 = 65534;
const PATIENCE: Duration = Duration::from_secs(30);

pub struct Daemons {
    home: TempDir,
    /// Root's session daemon ignores `LTTNG_HOME`, so root runs everything as `NOBODY`.
    is_root: bool,
    /// The first leads the process group, and kills it when its input closes.
    children: Vec<Child>,
    /// Control, data, live, and the session daemon's port for agents.
    ports: [u16; 4],
}

impl Daemons {
    pub fn start() -> Self {
        let home = tempfile::tempdir().unwrap();
        let source = home.path().join("ticker.c");
        fs::write(&source, include_str!("ticker.c")).unwrap();
        let is_root = source.metadata().unwrap().uid() == 0;
        if is_root {
            for path in [home.path(), &source] {
                chown(path, Some(NOBODY), Some(NOBODY)).unwrap();
            }
        }
        // Unlike `drop` alone, this also works when the test aborts or is killed.
        let mut leader = Command::new("sh");
        leader.args(["-c", "read line; kill -s KILL 0"]);
        let leader = leader.stdin(Stdio::piped()).process_group(0).spawn();
        let mut this = Self {
            home,
            is_root,
            children: vec![leader.unwrap()],
            ports: [0; 4],
        };
        for flags in ["-o ticker", "-o ticker-other -DOTHER"] {
            run(this.command(&format!("cc {flags} -I. ticker.c -llttng-ust -ldl")));
        }
        this.ports = [(); 4]
            .map(|()| TcpListener::bind("127.0.0.1:0").unwrap())
            .map(|listener| listener.local_addr().unwrap().port());
        let [control, data, live, agents] = this.ports;
        let (host, output) = ("tcp://127.0.0.1", this.home.path().join("traces"));
        let ports = format!("-C {host}:{control} -D {host}:{data} -L {host}:{live}");
        let mut relay = this.command(&format!("lttng-relayd -v {ports} --output"));
        relay.arg(output);
        this.spawn(relay);
        this.spawn(this.command(&format!(
            "lttng-sessiond --no-kernel --agent-tcp-port={agents}"
        )));
        this.wait("the daemons", || {
            let log = this.log();
            log.contains("Listener accepting live viewers")
                && log.contains("Listener accepting connections")
                && this.lttng("list").output().unwrap().status.success()
        });
        this
    }

    /// Starts a live session, and returns the URL for viewers. Destroy it before making another.
    pub fn create(&self, name: &str, per_pid_buffers: bool) -> String {
        let [control, data, live, _] = self.ports;
        let buffers = if per_pid_buffers { "pid" } else { "uid" };
        let sizes = "--subbuf-size=4k --num-subbuf=64";
        for arguments in [
            format!("create {name} --live=20000 --set-url=net://127.0.0.1:{control}:{data}"),
            format!("enable-channel -u -s {name} --buffers-{buffers} {sizes} ticks"),
            format!("add-context -u -s {name} -c ticks -t vtid -t procname"),
            format!("enable-event -u -s {name} -c ticks ticker:*"),
            format!("start {name}"),
        ] {
            run(self.lttng(&arguments));
        }
        format!("net://127.0.0.1:{live}/host/{}/{name}", hostname())
    }

    pub fn wait_for_viewer(&self, name: &str) {
        self.wait("a viewer", || {
            sessions(self.ports[2]).unwrap().get(name) == Some(&true)
        });
    }

    /// The relay withholds a closed stream's unread packets. So if a viewer is attached, the
    /// program ends only once the viewer has read all of it.
    pub fn tick(&self, label: &str, count: u32, with_other_events: bool) {
        let mut ticker = self.command(if with_other_events {
            "./ticker-other"
        } else {
            "./ticker"
        });
        ticker.args([label, &count.to_string()]);
        ticker
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let start = self.log().len();
        let mut child = ticker.spawn().unwrap();
        io::read_to_string(child.stdout.take().unwrap()).unwrap();
        let since = self.log().len();
        self.wait("the viewer to catch up", || {
            let mut watched = sessions(self.ports[2]).unwrap().into_values();
            watched.any(|has_viewer| !has_viewer) || is_drained(&self.log(), since)
        });
        check(&ticker, child.wait_with_output());
        // Or their last beacons could be later than the next program's first packets.
        self.wait("per-pid streams to close", || {
            let log = &self.log()[start..];
            !log.contains("ust/pid/") || open_streams(log).next().is_none()
        });
    }

    /// Returns the folder that the relay stored, which lasts as long as `self`.
    pub fn destroy(&self, name: &str) -> PathBuf {
        run(self.lttng(&format!("stop {name}")));
        run(self.lttng(&format!("destroy {name}")));
        let host = self.home.path().join("traces").join(hostname());
        let mut folders = fs::read_dir(host).unwrap().map(|entry| entry.unwrap());
        // NAME-DATE-TIME
        let folder = folders
            .find(|entry| entry.file_name().to_string_lossy().rsplitn(3, '-').nth(2) == Some(name));
        folder.expect("the relay stored nothing").path()
    }

    fn command(&self, line: &str) -> Command {
        let mut words = line.split(' ');
        let mut command = Command::new(words.next().unwrap());
        command
            .args(words)
            .current_dir(&self.home)
            .stdin(Stdio::null());
        command
            .env_clear()
            .env("PATH", env::var_os("PATH").unwrap());
        command.env("LTTNG_HOME", self.home.path());
        command.env(
            "LTTNG_UST_REGISTER_TIMEOUT",
            PATIENCE.as_millis().to_string(),
        );
        command.process_group(self.children[0].id() as i32);
        if self.is_root {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }

    fn lttng(&self, arguments: &str) -> Command {
        // A member of the group `tracing` would be sent to the system's daemon.
        self.command(&format!(
            "lttng --no-sessiond --group=no-such-group {arguments}"
        ))
    }

    fn spawn(&mut self, mut command: Command) {
        let log = File::options()
            .create(true)
            .append(true)
            .open(self.home.path().join("log"));
        let child = command.stdout(Stdio::null()).stderr(log.unwrap()).spawn();
        self.children
            .push(child.unwrap_or_else(|cause| panic!("cannot run {command:?}: {cause}")));
    }

    fn log(&self) -> String {
        fs::read_to_string(self.home.path().join("log")).unwrap()
    }

    fn wait(&self, what: &str, mut is_done: impl FnMut() -> bool) {
        let start = Instant::now();
        while !is_done() {
            if start.elapsed() > PATIENCE {
                let log = self.log();
                let errors = log.lines().filter(|line| !line.starts_with("DBG"));
                panic!(
                    "timed out waiting for {what}: {:#?}",
                    Vec::from_iter(errors)
                );
            }
            thread::sleep(Duration::from_millis(10));
        }
    }
}

impl Drop for Daemons {
    fn drop(&mut self) {
        // Waiting for the leader closes its input.
        for child in &mut self.children {
            let _ = child.wait();
        }
    }
}

fn run(mut command: Command) {
    let output = command.output();
    check(&command, output);
}

fn check(command: &Command, output: io::Result<Output>) {
    let output = output.unwrap_or_else(|cause| panic!("cannot run {command:?}: {cause}"));
    let text = [output.stdout, output.stderr].concat();
    let (status, text) = (output.status, String::from_utf8_lossy(&text));
    assert!(status.success(), "{command:?}: {status}\n{text}");
}

fn hostname() -> String {
    let name = fs::read_to_string("/proc/sys/kernel/hostname").unwrap();
    name.trim_end().to_owned()
}

fn open_streams(log: &str) -> impl Iterator<Item = &str> {
    let added = log.split("new stream added ticks_").skip(1);
    let ids = added.filter_map(|rest| rest.split(' ').nth(3));
    ids.filter(|id| !log.contains(&format!("Succeeded in closing stream {id} ")))
}

/// Whether each open stream fell idle after the offset `since` in the relay's log, and a viewer was
/// then told so. Nothing else shows how far a viewer has read.
fn is_drained(log: &str, since: usize) -> bool {
    open_streams(log).all(|id| {
        // The first beacon may be older than the last event.
        let beacon = format!("Received live beacon for stream {id} ");
        let idle = log[since..].splitn(3, &beacon).nth(2).unwrap_or_default();
        idle.contains(&format!("inactive with beacon, for stream {id} "))
    })
}

/// Asks the relay for its sessions, and whether each has a viewer.
fn sessions(port: u16) -> io::Result<HashMap<String, bool>> {
    let mut relay = TcpStream::connect(("127.0.0.1", port))?;
    relay.set_read_timeout(Some(PATIENCE))?;
    // CONNECT with version 2.4, then LIST_SESSIONS.
    let requests: [u32; 13] = [0, 20, 1, 0, 0, 0, 2, 4, 1, 0, 0, 2, 0];
    relay.write_all(&requests.map(u32::to_be_bytes).concat())?;
    let (mut version, mut count, mut session) = ([0; 20], [0; 4], [0; 339]);
    relay.read_exact(&mut version)?;
    relay.read_exact(&mut count)?;
    let mut sessions = HashMap::new();
    for _ in 0..u32::from_be_bytes(count) {
        relay.read_exact(&mut session)?;
        let name = CStr::from_bytes_until_nul(&session[84..]).unwrap();
        sessions.insert(name.to_string_lossy().into(), session[12..16] != [0; 4]);
    }
    Ok(sessions)
}
