//! A generated kernel trace of any width, whose number and mix of events are always the same.
//!
//! Threads take turns in relays: each makes two system calls, wakes the thread that has slept
//! longest, and waits for a mutex. So every wait has a chain of wakers for `why` to follow.
//! Threads, idle CPUs and calls are taken in rotation, so that all are used.

use std::collections::VecDeque;
use std::path::Path;

use clap::Args;

use crate::lttng_writer::LttngWriter;
use crate::{Result, random};

pub const EVENTS: u64 = 2_000_000;
pub const NARROW: Width = Width {
    streams: 4,
    threads: 100,
    classes: 10,
};

/// The two of the scheduler and the two of `futex`. The others are made-up calls.
const FIXED_CLASSES: u16 = 4;
const BEGIN_NS: u64 = 1_000_000_000_000;
const FIRST_TID: u32 = 1000;
const PRIORITY: [u8; 4] = 20i32.to_le_bytes();
const RUNNABLE: i64 = 0;
const SLEEPING: i64 = 1;
const EAGAIN: i64 = -11;
const FUTEX_WAIT_PRIVATE: i32 = 128;
/// The value by which a futex is known for a mutex that has waiters.
const CONTENDED: u32 = 2;

#[derive(Args, Clone, Copy)]
pub struct Width {
    /// Each is a CPU's. At most half as many are busy at once as there are threads.
    #[arg(long, value_name = "N", default_value_t = NARROW.streams)]
    pub streams: u32,
    #[arg(long, value_name = "N", default_value_t = NARROW.threads)]
    pub threads: u32,
    /// Event classes: an even number, since a system call has two.
    #[arg(long, value_name = "N", default_value_t = NARROW.classes)]
    pub classes: u16,
}

/// One event.
#[derive(Clone, Copy)]
enum Step {
    SwitchIn,
    LeaveFutex,
    EnterCall,
    LeaveCall,
    WakeNext,
    EnterFutex,
    SwitchOut,
}

const TURN: [Step; 9] = [
    Step::SwitchIn,
    Step::LeaveFutex,
    Step::EnterCall,
    Step::LeaveCall,
    Step::EnterCall,
    Step::WakeNext,
    Step::LeaveCall,
    Step::EnterFutex,
    Step::SwitchOut,
];

#[derive(Clone, Copy)]
struct Task {
    name: [u8; 16],
    tid: u32,
}

impl Task {
    fn new(kind: &str, number: u32, tid: u32) -> Self {
        let (text, mut name) = (format!("{kind}{number}"), [0; 16]);
        name[..text.len()].copy_from_slice(text.as_bytes());
        Self { name, tid }
    }
}

struct Relay {
    /// In [`TURN`].
    step: usize,
    thread: Task,
    cpu: u32,
    /// The thread that has been woken, and the CPU that it is to have.
    next: (Task, u32),
    /// The class that ends the open call.
    exit: u16,
}

struct Classes {
    switch: u16,
    waking: u16,
    /// An entry and an exit, as each of `calls` is.
    futex: [u16; 2],
    calls: Vec<[u16; 2]>,
}

impl Classes {
    fn declare(count: u16, out: &mut LttngWriter) -> Self {
        let switch = out.declare(
            "sched_switch",
            "char_t _prev_comm[16]; int32_t _prev_tid; int32_t _prev_prio; int64_t _prev_state; \
             char_t _next_comm[16]; int32_t _next_tid; int32_t _next_prio;",
        );
        let waking = out.declare(
            "sched_waking",
            "char_t _comm[16]; int32_t _tid; int32_t _prio; int32_t _target_cpu;",
        );
        let mut call = |name: &str, arguments: &str| {
            [
                out.declare(&format!("syscall_entry_{name}"), arguments),
                out.declare(&format!("syscall_exit_{name}"), "int64_t _ret;"),
            ]
        };
        let futex = call("futex", "uint64_t _uaddr; int32_t _op; uint32_t _val;");
        let calls = (0..(count - FIXED_CLASSES) / 2)
            .map(|number| call(&format!("call{number}"), "uint32_t _fd; uint64_t _count;"))
            .collect();
        Self {
            switch,
            waking,
            futex,
            calls,
        }
    }
}

struct Machine {
    out: LttngWriter,
    classes: Classes,
    now: u64,
    calls_made: usize,
    sleepers: VecDeque<Task>,
    idle_cpus: VecDeque<u32>,
    /// By CPU.
    idle_tasks: Vec<Task>,
}

impl Machine {
    fn new(width: Width) -> Self {
        let mut out = LttngWriter::new(width.streams, BEGIN_NS);
        let worker = |number| Task::new("worker-", number, FIRST_TID + number);
        let idle_task = |cpu| Task::new("swapper/", cpu, 0);
        Self {
            classes: Classes::declare(width.classes, &mut out),
            out,
            now: BEGIN_NS,
            calls_made: 0,
            sleepers: (0..width.threads).map(worker).collect(),
            idle_cpus: (0..width.streams).collect(),
            idle_tasks: (0..width.streams).map(idle_task).collect(),
        }
    }

    /// As many as can run at once and still each find a thread to wake.
    fn start_relays(&mut self) -> Vec<Relay> {
        let count = self.idle_cpus.len().min(self.sleepers.len() / 2);
        let starts = self
            .sleepers
            .drain(..count)
            .zip(self.idle_cpus.drain(..count));
        starts
            .map(|(thread, cpu)| Relay {
                step: 0,
                thread,
                cpu,
                next: (thread, cpu),
                exit: 0,
            })
            .collect()
    }

    fn put(&mut self, cpu: u32, class: u16, fields: &[&[u8]]) {
        self.out.put(cpu, self.now, class, fields);
    }

    fn switch(&mut self, cpu: u32, prev: Task, state: i64, next: Task) {
        self.put(
            cpu,
            self.classes.switch,
            &[
                &prev.name,
                &prev.tid.to_le_bytes(),
                &PRIORITY,
                &state.to_le_bytes(),
                &next.name,
                &next.tid.to_le_bytes(),
                &PRIORITY,
            ],
        );
    }

    fn advance(&mut self, relay: &mut Relay, random: &mut impl FnMut(u64) -> u64) {
        let (thread, cpu) = (relay.thread, relay.cpu);
        let idle_task = self.idle_tasks[cpu as usize];
        let [futex_entry, futex_exit] = self.classes.futex;
        self.now += 100 + random(1800);
        match TURN[relay.step] {
            Step::SwitchIn => self.switch(cpu, idle_task, RUNNABLE, thread),
            Step::LeaveFutex => self.put(cpu, futex_exit, &[&0i64.to_le_bytes()]),
            Step::EnterCall => {
                let [entry, exit] = self.classes.calls[self.calls_made % self.classes.calls.len()];
                self.calls_made += 1;
                relay.exit = exit;
                let (descriptor, count) = (random(4) as u32, random(4096));
                self.put(
                    cpu,
                    entry,
                    &[&descriptor.to_le_bytes(), &count.to_le_bytes()],
                );
            }
            Step::LeaveCall => {
                let result = if random(50) == 0 { EAGAIN } else { 0 };
                self.put(cpu, relay.exit, &[&result.to_le_bytes()]);
            }
            Step::WakeNext => {
                let next = self.sleepers.pop_front().expect("two threads for a relay");
                let target = self.idle_cpus.pop_front().unwrap_or(cpu);
                relay.next = (next, target);
                self.put(
                    cpu,
                    self.classes.waking,
                    &[
                        &next.name,
                        &next.tid.to_le_bytes(),
                        &PRIORITY,
                        &target.to_le_bytes(),
                    ],
                );
            }
            Step::EnterFutex => {
                let address = 0x7f00_0000_0000 + 64 * u64::from(thread.tid);
                self.put(
                    cpu,
                    futex_entry,
                    &[
                        &address.to_le_bytes(),
                        &FUTEX_WAIT_PRIVATE.to_le_bytes(),
                        &CONTENDED.to_le_bytes(),
                    ],
                );
            }
            Step::SwitchOut => {
                self.switch(cpu, thread, SLEEPING, idle_task);
                self.sleepers.push_back(thread);
                (relay.thread, relay.cpu) = relay.next;
                if relay.cpu != cpu {
                    self.idle_cpus.push_back(cpu);
                }
            }
        }
        relay.step = (relay.step + 1) % TURN.len();
    }
}

pub fn widen(output: &Path, width: Width, events: u64) -> Result<()> {
    // Each stream and each thread needs a turn.
    let most = events / (TURN.len() as u64 + 1);
    if !(1..=most).contains(&u64::from(width.streams))
        || !(2..=most).contains(&u64::from(width.threads))
    {
        return Err(format!("there must be 1 to {most} streams and 2 to {most} threads").into());
    }
    if width.classes <= FIXED_CLASSES || !width.classes.is_multiple_of(2) {
        return Err(format!("the number of classes must be even, and over {FIXED_CLASSES}").into());
    }
    let (mut machine, mut random) = (Machine::new(width), random::sequence());
    let mut relays = machine.start_relays();
    for _ in 0..events {
        let relay = random(relays.len() as u64) as usize;
        machine.advance(&mut relays[relay], &mut random);
    }
    machine.out.save(output, machine.now)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::lengthen::lengthen;

    #[test]
    fn every_stream_has_whole_packets_and_every_thread_is_named() {
        for (streams, threads) in [(1, 2), (40, 3), (3, 40)] {
            let folder = tempfile::tempdir().unwrap();
            let trace = folder.path().join("wide");
            widen(
                &trace,
                Width {
                    streams,
                    threads,
                    ..NARROW
                },
                10_000,
            )
            .unwrap();
            lengthen(&trace, &folder.path().join("copy"), 1).unwrap();
            let texts = Vec::from_iter((0..streams).map(|cpu| {
                let bytes = fs::read(trace.join(format!("channel0_{cpu}"))).unwrap();
                String::from_utf8_lossy(&bytes).into_owned()
            }));
            assert!(texts.iter().all(|text| text.contains("worker-")));
            let all = texts.concat();
            assert!((0..threads).all(|number| all.contains(&format!("worker-{number}\0"))));
        }
    }

    #[test]
    fn a_width_that_cannot_be_filled_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        for (streams, threads, classes) in [(0, 2, 6), (1, 1, 6), (1, 11, 6), (1, 2, 4), (1, 2, 7)]
        {
            let width = Width {
                streams,
                threads,
                classes,
            };
            assert!(widen(&folder.path().join("wide"), width, 100).is_err());
        }
    }
}
