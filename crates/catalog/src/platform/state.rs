//! The layouts of `sched_switch`'s `prev_state`.

use super::Tracer;
use super::version::Version;

/// The state in which a thread left its CPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TaskState {
    Runnable,
    Preempted,
    Sleeping,
    Uninterruptible,
    Idle,
    Stopped,
    Traced,
    Parked,
    Zombie,
    Dead,
}

use TaskState::{
    Dead, Idle, Parked, Preempted, Runnable, Sleeping, Stopped, Traced, Uninterruptible, Zombie,
};

impl TaskState {
    pub const ALL: [Self; 10] = [
        Runnable,
        Preempted,
        Sleeping,
        Uninterruptible,
        Idle,
        Stopped,
        Traced,
        Parked,
        Zombie,
        Dead,
    ];

    pub fn word(self) -> &'static str {
        match self {
            Runnable => "runnable",
            Preempted => "preempted",
            Sleeping => "sleeping",
            Uninterruptible => "uninterruptible",
            Idle => "idle",
            Stopped => "stopped",
            Traced => "traced",
            Parked => "parked",
            Zombie => "zombie",
            Dead => "dead",
        }
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Runnable => {
                "Wants to keep running and waits for a CPU (R): it yielded, or was switched out on its way back to user mode."
            }
            Preempted => {
                "Was interrupted in the kernel to let another thread run, and waits for a CPU (R+)."
            }
            Sleeping => {
                "Waits for an event, such as input, a lock or a timer; a signal can wake it (S)."
            }
            Uninterruptible => {
                "Waits in the kernel and ignores signals (D). Often for a disk, but also for kernel locks."
            }
            Idle => {
                "A kernel thread with nothing to do (I). It is neither blocked on I/O nor runnable."
            }
            Stopped => "Stopped by a signal until SIGCONT arrives (T).",
            Traced => "Stopped by a debugger (t).",
            Parked => "A per-CPU kernel thread set aside, usually while its CPU is offline (P).",
            Zombie => {
                "Has exited and will never run again; its parent has yet to collect its status (Z)."
            }
            Dead => "Has exited and will never run again (X).",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Layout {
    /// The scheduler's own bits up to Linux 4.13. The marker of a preemption moved with each new bit; 0 is none.
    RawOld { marker: u16 },
    /// The scheduler's own bits from Linux 4.14.
    RawNew,
    /// The position of the state's letter.
    Index,
    /// `Report`, one bit too far to the left.
    Shifted,
    /// One bit for each letter of `ps`.
    Report,
}

/// A state, and what else its value says.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Switched {
    Plain(TaskState),
    /// Uninterruptible, but for a fatal signal.
    Killable,
    /// Another CPU is in the middle of waking it.
    Waking,
    /// `Shifted` has one value for both.
    PreemptedOrIdle,
}

impl Switched {
    pub(crate) fn state(self) -> Option<TaskState> {
        match self {
            Self::Plain(state) => Some(state),
            Self::Killable => Some(Uninterruptible),
            Self::Waking => Some(Runnable),
            Self::PreemptedOrIdle => None,
        }
    }
}

/// The states in the order of the kernel's letters.
const REPORTED: [TaskState; 9] = [
    Runnable,
    Sleeping,
    Uninterruptible,
    Stopped,
    Traced,
    Dead,
    Zombie,
    Parked,
    Idle,
];

const NO_LOAD: i64 = 1024;

impl Layout {
    pub(crate) const ALL: [(&str, Self); 9] = [
        ("report", Self::Report),
        ("raw-new", Self::RawNew),
        ("raw-old-4096", Self::RawOld { marker: 4096 }),
        ("raw-old-2048", Self::RawOld { marker: 2048 }),
        ("raw-old-1024", Self::RawOld { marker: 1024 }),
        ("raw-old-512", Self::RawOld { marker: 512 }),
        ("raw-old-0", Self::RawOld { marker: 0 }),
        ("index", Self::Index),
        ("shifted", Self::Shifted),
    ];

    pub(crate) fn name(self) -> &'static str {
        Self::ALL
            .iter()
            .find(|(_, layout)| *layout == self)
            .map_or("", |(name, _)| name)
    }

    pub(crate) fn raw_old(kernel: Version) -> Self {
        let marker = match kernel.series() {
            series if series < (3, 2) => 0,
            series if series < (3, 9) => 512,
            series if series < (4, 2) => 1024,
            series if series < (4, 8) => 2048,
            _ => 4096,
        };
        Self::RawOld { marker }
    }

    pub(crate) fn of(tracer: Tracer, kernel: Version) -> Self {
        match (tracer, kernel) {
            _ if kernel < Version(4, 14, 0) => Self::raw_old(kernel),
            // LTTng computes the value itself, and followed the kernel late.
            (
                Tracer::Lttng(
                    Version(..=1, ..)
                    | Version(2, ..=8, _)
                    | Version(2, 9, ..=14)
                    | Version(2, 10, ..=11),
                ),
                _,
            ) => Self::RawNew,
            (Tracer::Kernel, Version(4, 14, ..=63)) => Self::Index,
            (
                Tracer::Kernel,
                Version(4, 14, ..=101) | Version(4, 15..=18, _) | Version(4, 19, ..=8),
            ) => Self::Shifted,
            _ => Self::Report,
        }
    }

    pub(crate) fn read(self, raw: i64) -> Option<Switched> {
        let letter = |index: u32| REPORTED.get(index as usize).copied().map(Switched::Plain);
        let bit = (raw > 0 && raw.count_ones() == 1).then(|| raw.trailing_zeros());
        match (self, raw) {
            (Self::Report, 256) | (Self::Index | Self::RawNew, 4096) => {
                Some(Switched::Plain(Preempted))
            }
            (Self::Report, 0) => letter(0),
            (Self::Report, _) => letter(bit? + 1),
            (Self::Shifted, 256) => Some(Switched::PreemptedOrIdle),
            (Self::Shifted, _) => letter(bit?),
            (Self::Index, _) => letter(raw.try_into().ok()?),
            (Self::RawNew, _) => read_bits(raw, [128, 256, 512, 64]),
            (Self::RawOld { marker }, 1..) if raw == marker.into() => {
                Some(Switched::Plain(Preempted))
            }
            // Every state's bit is below the marker.
            (Self::RawOld { marker }, _) if raw >= marker.max(512).into() => None,
            (Self::RawOld { .. }, _) => read_bits(raw, [64, 128, 256, 512]),
        }
    }

    /// The values that have a reading, in order.
    pub(crate) fn values(self) -> impl Iterator<Item = (i64, Switched)> {
        let combinations = [130, 132, 136, 258, 260, 264, NO_LOAD | 2];
        let mut raws: Vec<i64> = (0..8)
            .chain((3..=12).map(|bit| 1 << bit))
            .chain(combinations)
            .collect();
        raws.sort_unstable();
        raws.into_iter()
            .filter_map(move |raw| Some((raw, self.read(raw)?)))
    }
}

fn read_bits(raw: i64, [dead, wake_kill, waking, parked]: [i64; 4]) -> Option<Switched> {
    Some(Switched::Plain(match raw {
        0 => Runnable,
        1 => Sleeping,
        2 => Uninterruptible,
        _ if raw == 2 | wake_kill => return Some(Switched::Killable),
        _ if raw == waking => return Some(Switched::Waking),
        _ if raw == dead => Dead,
        _ if raw == parked => Parked,
        _ if raw & !wake_kill == 2 | NO_LOAD => Idle,
        _ if raw & !wake_kill == 4 => Stopped,
        _ if raw & !wake_kill == 8 => Traced,
        _ => return None,
    }))
}

/// What is known of a trace's layout.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Layouts {
    One(Layout),
    /// The kernel's version is unknown.
    AnyOf(Tracer),
}

/// Why a value has no reading.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Unread {
    NoSuchState,
    DependsOnKernel,
}

impl Layouts {
    pub(crate) fn read(self, raw: i64) -> Result<Switched, Unread> {
        let tracer = match self {
            Self::One(layout) => return layout.read(raw).ok_or(Unread::NoSuchState),
            Self::AnyOf(tracer) => tracer,
        };
        let possible = |layout: &Layout| {
            tracer == Tracer::Kernel || !matches!(layout, Layout::Index | Layout::Shifted)
        };
        let mut readings = Layout::ALL
            .iter()
            .map(|(_, layout)| *layout)
            .filter(possible)
            .filter_map(|layout| layout.read(raw));
        let first = readings.next().ok_or(Unread::NoSuchState)?;
        if readings.all(|other| other == first) {
            Ok(first)
        } else {
            Err(Unread::DependsOnKernel)
        }
    }
}
