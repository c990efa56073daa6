//! What a step of a path does, without its times.

use sillage_timeline::{Operation, State, TrackId};

use super::walk::Step;
use crate::history::{Doing, Stretches, Waker};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cause {
    Running,
    Interrupted(TrackId),
    Runnable,
    /// An RTOS's thread that may be ready or blocked.
    OffCpu,
    Thread(TrackId),
    /// Its waker has acted, and the kernel has yet to queue it.
    Waking,
    Fork(TrackId),
    Packet(Option<TrackId>),
    Timer,
    Disk(TrackId, Operation),
    Interrupt(Option<TrackId>),
    Unseen,
    Unended,
    Lost,
    Unknown,
}

/// An index in [`STATES`](super::STATES).
pub fn state_of(doing: Doing) -> usize {
    match doing {
        Doing::Running | Doing::Interrupted(_) => 0,
        Doing::Runnable => 1,
        Doing::Waiting(State::Uninterruptible | State::Blocked, _) => 3,
        Doing::Waiting(State::NotRunning, _) => 4,
        Doing::Waiting(..) => 2,
        Doing::Unborn(..) | Doing::Unknown | Doing::Holding(..) | Doing::Idle => 4,
    }
}

impl Cause {
    pub fn of(step: &Step, machine: usize, stretches: &Stretches) -> Self {
        let stretch = &step.stretch;
        let ending = stretch.end.saturating_sub(1)..stretch.end.saturating_add(1);
        match stretch.doing {
            Doing::Running => Self::Running,
            Doing::Interrupted(by) => Self::Interrupted(by),
            Doing::Runnable => Self::Runnable,
            Doing::Unborn(parent, _) => Self::Fork(parent),
            Doing::Waiting(State::NotRunning, Waker::Unseen | Waker::Nothing)
                if stretch.call.is_none() =>
            {
                Self::OffCpu
            }
            _ if stretch
                .woken_at()
                .is_some_and(|time| time <= step.times.start) =>
            {
                Self::Waking
            }
            Doing::Waiting(_, waker) => match waker {
                Waker::Nothing => Self::Unended,
                Waker::Unseen if stretches.has_loss(machine, &ending) => Self::Lost,
                Waker::Unseen => Self::Unseen,
                Waker::Thread(thread, _) => Self::Thread(thread),
                Waker::Timer => Self::Timer,
                Waker::Disk(transfer) => Self::Disk(transfer.disk, transfer.operation),
                Waker::Packet(sender, _) => Self::Packet(sender.map(|it| it.0)),
                Waker::Interrupt(track) => Self::Interrupt(track),
            },
            _ if stretches.has_loss(machine, &step.times) => Self::Lost,
            _ => Self::Unknown,
        }
    }

    /// The thread that the path goes on through.
    pub fn thread(&mut self) -> Option<&mut TrackId> {
        match self {
            Self::Thread(thread) | Self::Fork(thread) | Self::Packet(Some(thread)) => Some(thread),
            _ => None,
        }
    }

    /// A stable word, and what a sum of such causes went to.
    pub fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Running => ("running", "running"),
            Self::Interrupted(_) => ("interrupted", "interrupted"),
            Self::Runnable => ("cpu", "waiting for a CPU"),
            Self::Thread(_) | Self::Fork(_) => ("thread", "waiting for other threads"),
            Self::Waking => ("waking", "being woken"),
            Self::Packet(_) => ("network", "waiting for packets"),
            Self::Timer => ("timer", "waiting for timers"),
            Self::Disk(..) => ("disk", "waiting for disks"),
            Self::Interrupt(_) => ("interrupt", "waiting for interrupts"),
            Self::Unended => ("unended", "waiting at the trace's end"),
            Self::Lost => ("lost", "hidden by lost events"),
            Self::OffCpu | Self::Unseen | Self::Unknown => ("unknown", "of no known cause"),
        }
    }
}
