//! Live sources: servers on loopback, pipes, and files that grow.

mod bytes;
mod folders;
#[cfg(unix)]
mod recorder;
mod relay;

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, ChildStdout, Command, Stdio};

use crate::support::{PROGRAM, Ran};

/// A command that is following something.
struct Follower {
    child: Child,
    stdout: BufReader<ChildStdout>,
}

impl Follower {
    fn start(arguments: &[&str]) -> Self {
        let mut command = Command::new(PROGRAM);
        command
            .args(arguments)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        Self {
            stdout: BufReader::new(child.stdout.take().unwrap()),
            child,
        }
    }

    /// Waits for it.
    fn line(&mut self) -> String {
        let mut line = String::new();
        self.stdout.read_line(&mut line).unwrap();
        line
    }

    #[cfg(unix)]
    fn interrupt(&self) {
        let kill = format!("kill -INT {}", self.child.id());
        assert!(
            Command::new("sh")
                .args(["-c", &kill])
                .status()
                .unwrap()
                .success()
        );
    }

    /// With the lines that have not been taken.
    fn end(mut self) -> Ran {
        let mut stdout = String::new();
        self.stdout.read_to_string(&mut stdout).unwrap();
        let output = self.child.wait_with_output().unwrap();
        Ran {
            status: output.status.code().unwrap(),
            stdout,
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }
}

/// A line of ftrace's, at so many microseconds.
fn line(time: u64, task: &str, event: &str) -> String {
    format!(
        "{task} [000] d..2. {}.{:06}: {event}\n",
        time / 1_000_000,
        time % 1_000_000
    )
}

fn switch(time: u64, (prev, state): (u32, &str), next: u32) -> String {
    let fields = format!(
        "prev_comm=t{prev} prev_pid={prev} prev_prio=120 prev_state={state} ==> next_comm=t{next} next_pid={next} next_prio=120"
    );
    line(
        time,
        &format!("t{prev}-{prev}"),
        &format!("sched_switch: {fields}"),
    )
}
