//! The instructions that a real program runs, one step at a time.

use std::collections::HashMap;
use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::process::{Command, Stdio};

use nix::sys::ptrace;
use nix::sys::signal::Signal;
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::Pid;

use crate::executed::{Executed, Kind};
use crate::recording::{Mapping, Stepped};

/// Follows a program of one thread from its first `int3` to its second, or to its exit.
pub fn step(program: &Path, arguments: &[&str]) -> Stepped {
    // The shell waits until it is traced, which spares a `fork` of our own.
    let mut child = Command::new("sh")
        .args(["-c", r#"read line; exec "$0" "$@""#])
        .arg(program)
        .args(arguments)
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    let pid = Pid::from_raw(child.id() as i32);
    let options = ptrace::Options::PTRACE_O_TRACEEXEC | ptrace::Options::PTRACE_O_EXITKILL;
    ptrace::seize(pid, options).expect("ptrace must be allowed");
    drop(child.stdin.take());
    while waitpid(pid, None).unwrap() != WaitStatus::Stopped(pid, Signal::SIGTRAP) {
        ptrace::cont(pid, None).expect("the program must have an int3");
    }
    let maps = fs::read_to_string(format!("/proc/{pid}/maps")).unwrap();
    let mappings = Mapping::all_of_code(&maps).map(|it| it.0).collect();
    let (path, has_exited) = follow(pid);
    if !has_exited {
        child.kill().unwrap();
    }
    // After an exit it has been waited for already.
    _ = child.wait();
    Stepped { path, mappings }
}

/// Also returns whether the program has exited.
fn follow(pid: Pid) -> (Vec<Executed>, bool) {
    let memory = File::open(format!("/proc/{pid}/mem")).unwrap();
    let (mut path, mut known, mut signal) = (Vec::<Executed>::new(), HashMap::new(), None);
    loop {
        let address = ptrace::getregs(pid).unwrap().rip;
        let (executed, is_breakpoint) = *known.entry(address).or_insert_with(|| {
            let mut bytes = [0; 15];
            let read = memory.read_at(&mut bytes, address).unwrap();
            (Executed::decode(&bytes[..read], address), bytes[0] == 0xcc)
        });
        if let Some(last) = path.last_mut() {
            last.next = address;
        }
        if is_breakpoint {
            return (path, false);
        }
        // A step that delivers a signal stops before the handler's first instruction.
        let delivered = signal.take();
        ptrace::step(pid, delivered).unwrap();
        // A REP prefix stops after each round, and counts once.
        let is_repeat =
            (path.last()).is_some_and(|it| it.kind == Kind::Plain && it.address == address);
        match waitpid(pid, None).unwrap() {
            WaitStatus::Stopped(_, Signal::SIGTRAP) if delivered.is_some() || is_repeat => {}
            WaitStatus::Stopped(_, Signal::SIGTRAP) => path.push(executed),
            WaitStatus::Stopped(_, other) => signal = Some(other),
            WaitStatus::Exited(_, 0) => {
                path.push(executed);
                return (path, true);
            }
            status => panic!("the program ended with {status:?}"),
        }
    }
}
