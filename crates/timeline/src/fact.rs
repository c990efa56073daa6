//! The one vocabulary that trackers see, whatever recorded the trace.

use sillage_catalog::TaskState;

use crate::{Operation, State, TrackKind};

/// A thread as an event names it. Id 0 is a CPU's idle task.
#[derive(Clone, Copy, Debug, Hash)]
pub struct Who<'a> {
    pub tid: i64,
    pub name: &'a [u8],
}

impl Who<'_> {
    /// The id of a thread that is not told, or that perf no longer knows.
    pub const NOBODY: i64 = -1;
}

/// Things with numbers. Each family has its own numbering.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Family {
    IrqLine,
    /// An interrupt that belongs to no device: a local timer, or one from another CPU.
    Vector,
    Softirq,
    Trap,
    Disk,
    Frequency,
}

impl Family {
    pub fn kind(self) -> TrackKind {
        match self {
            Self::IrqLine | Self::Vector => TrackKind::Irq,
            Self::Softirq => TrackKind::Softirq,
            Self::Trap => TrackKind::Trap,
            Self::Disk => TrackKind::Disk,
            Self::Frequency => TrackKind::Frequency,
        }
    }
}

#[derive(Clone, Copy, Debug, Hash)]
pub struct Resource<'a> {
    pub family: Family,
    pub number: i64,
    /// Empty if this event does not say.
    pub name: &'a [u8],
}

#[derive(Clone, Copy, Debug, Hash)]
pub struct Request {
    pub device: i64,
    pub sector: u64,
    pub sectors: u64,
}

#[derive(Clone, Copy, Debug, Hash)]
pub enum Fact<'a> {
    Switch {
        prev: Who<'a>,
        prev_pid: Option<i64>,
        state: Option<TaskState>,
        raw_state: Option<i64>,
        next: Who<'a>,
    },
    /// It has just got the CPU, which a switch may have told already.
    Arrival(Who<'a>),
    /// Told where the waker runs. The event itself may say that it came from an interrupt.
    Waking(Who<'a>, bool),
    /// Told once the thread is runnable, perhaps on another CPU.
    Wakeup(Who<'a>, bool),
    Migration(Who<'a>),
    /// Comes just before the fork, and tells whether the child joins its parent's process.
    NewTask {
        tid: i64,
        is_thread: bool,
    },
    Fork {
        parent: Who<'a>,
        parent_pid: Option<i64>,
        child: Who<'a>,
        child_pid: Option<i64>,
    },
    /// `old_tid` differs when a thread takes over its leader's id.
    Exec {
        who: Who<'a>,
        old_tid: i64,
    },
    Rename(Who<'a>),
    Exit(Who<'a>),
    /// The thread's id is free again.
    Free(i64),
    /// With an index in the labels.
    CallEntry(u32),
    /// A call that goes back to the program with no exit to tell of it, as `rt_sigreturn` does.
    CallMark(u32),
    /// With the process that a wait call returned.
    CallExit {
        waited: Option<i64>,
    },
    Enter(Resource<'a>),
    Leave(Resource<'a>),
    /// Asked for, to run later on this CPU.
    Raise(Resource<'a>),
    /// Entered, with no exit to come.
    Mark(Resource<'a>),
    Issue {
        request: Request,
        operation: Operation,
    },
    /// Completed, or taken back from the device.
    Return {
        request: Request,
        is_complete: bool,
    },
    Frequency {
        cpu: i64,
        kilohertz: u32,
    },
    /// From a state dump, which may be out of date as it is written.
    Found {
        who: Who<'a>,
        pid: Option<i64>,
        is_kernel: bool,
        state: State,
    },
    Named(Resource<'a>),
}

/// Which facts a machine's tracer was set to record.
#[derive(Clone, Copy, Debug, Default)]
pub struct Recorded {
    pub switches: bool,
    pub waking: bool,
    pub wakeup: bool,
    pub migrations: bool,
    /// Enough system calls that a thread outside them all is in user mode.
    pub all_calls: bool,
    pub irqs: bool,
    pub softirqs: bool,
    pub traps: bool,
    pub disks: bool,
    pub dump: bool,
    /// perf was attached to some threads, so a switch is there only if one of them leaves its CPU.
    pub only_some_threads: bool,
    /// Each time that a recorded thread gets a CPU is there all the same.
    pub arrivals: bool,
}
