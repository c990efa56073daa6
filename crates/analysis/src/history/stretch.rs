//! What a thread or a CPU did from one moment to another.

use serde::{Deserialize, Serialize};
use sillage_timeline::{State, TrackId, Transfer};

use crate::names::Name;
use crate::watch::Subject;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Stretch {
    pub begin: i64,
    pub end: i64,
    pub doing: Doing,
    /// While it runs, only a call that is long, or in which it is stopped.
    pub call: Option<InCall>,
    /// The thread's or, on a CPU, that of the thread which has it.
    pub priority: Option<Priority>,
    /// The one that it runs on or waits for.
    pub cpu: Option<u16>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct InCall {
    pub name: Name,
    pub subject: Subject,
    pub since: i64,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Doing {
    Running,
    Interrupted(TrackId),
    Runnable,
    Waiting(State, Waker),
    /// Before its fork, by this thread at this time.
    Unborn(TrackId, i64),
    Unknown,
    /// Of a CPU: this thread has it, even while this interrupt is served.
    Holding(TrackId, Option<TrackId>),
    /// Of a CPU.
    Idle,
}

/// What ended a wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Waker {
    /// The trace ended first.
    Nothing,
    Unseen,
    /// With the time at which it did so.
    Thread(TrackId, i64),
    Timer,
    Disk(Transfer),
    /// With the thread that sent it and when, if that was on this machine, and the time of the wake-up.
    Packet(Option<(TrackId, i64)>, i64),
    Interrupt(Option<TrackId>),
}

/// The smaller, the more urgent. Linux's are on the kernel's own scale.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Priority {
    Linux(i16),
    Rtos(i16),
}

impl Priority {
    pub fn is_real_time(self) -> bool {
        !matches!(self, Self::Linux(100..))
    }

    pub fn text(self) -> String {
        match self {
            Self::Linux(..0) => "deadline".into(),
            Self::Linux(value @ ..100) => format!("real-time {}", 99 - value),
            Self::Linux(value) => format!("nice {}", value - 120),
            Self::Rtos(value) => format!("priority {value}"),
        }
    }
}

impl Stretch {
    pub fn new(begin: i64, end: i64, doing: Doing) -> Self {
        Self {
            begin,
            end,
            doing,
            call: None,
            priority: None,
            cpu: None,
        }
    }

    pub fn length(&self) -> u64 {
        self.end.abs_diff(self.begin)
    }

    /// For a wait that a thread or a packet ended.
    pub fn woken_at(&self) -> Option<i64> {
        match self.doing {
            Doing::Waiting(_, Waker::Thread(_, time) | Waker::Packet(_, time)) => Some(time),
            _ => None,
        }
    }

    /// The thread that it waits for, and until when.
    pub fn awaited(&self) -> Option<(TrackId, i64)> {
        match self.doing {
            Doing::Waiting(
                _,
                Waker::Thread(thread, time) | Waker::Packet(Some((thread, time)), _),
            )
            | Doing::Unborn(thread, time) => Some((thread, time)),
            _ => None,
        }
    }
}
