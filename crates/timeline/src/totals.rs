//! How long each thread and CPU spent in each state.

use std::ops::Range;

use crate::{Change, Sink, State, TrackId};

/// A sink that sums what falls in a window of time.
pub struct Totals {
    window: Range<i64>,
    tracks: Vec<Sums>,
}

#[derive(Clone)]
struct Sums {
    open: Option<(State, i64, u32)>,
    /// A bit for each state that it had in the window.
    seen: u64,
    /// For a thread, the CPUs that it ran on in the window.
    cpus: Vec<TrackId>,
    /// By state, for those of threads and CPUs, which come first.
    times: [u64; STATES],
    /// The first and the last moment in the window at which it was there, and no zombie.
    life: Option<(i64, i64)>,
    /// It was last known as a zombie.
    is_past: bool,
    switches: u64,
    migrations: u64,
}

const STATES: usize = State::CpuUnknown as usize + 1;
const NOTHING: Sums = Sums {
    open: None,
    seen: 0,
    cpus: Vec::new(),
    times: [0; STATES],
    life: None,
    is_past: false,
    switches: 0,
    migrations: 0,
};

/// The first five times add up to the thread's life, `begin` to `end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ThreadTotals {
    /// With the interrupts that came meanwhile.
    pub running: u64,
    pub runnable: u64,
    /// Also stopped, idle, and waiting in a way that the trace does not tell.
    pub sleeping: u64,
    pub blocked: u64,
    /// Also an RTOS's thread that is off the CPU for no known reason.
    pub unknown: u64,
    pub begin: i64,
    pub end: i64,
    /// Parts of `running`.
    pub user: u64,
    pub kernel: u64,
    pub interrupted: u64,
    /// Part of `sleeping`.
    pub stopped: u64,
    /// Part of `unknown`.
    pub not_running: u64,
    /// After its life.
    pub zombie: u64,
    pub switch_ins: u64,
    pub migrations: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CpuTotals {
    pub busy: u64,
    pub irq: u64,
    pub softirq: u64,
    pub trap: u64,
    pub idle: u64,
    /// Between one thread of an RTOS and the next.
    pub vacant: u64,
    pub unknown: u64,
    pub switches: u64,
}

/// The states that make each of a thread's five times.
const GROUPS: [(&str, &[State]); 5] = {
    use State::*;
    [
        (
            "running",
            &[
                User,
                ModeUnknown,
                Running,
                Syscall,
                Kernel,
                Trap,
                Exiting,
                Irq,
                Softirq,
            ],
        ),
        ("runnable", &[Preempted, Woken, Forked, Runnable, Ready]),
        ("sleeping", &[Sleeping, Waiting, IdleWorker, Stopped]),
        ("blocked", &[Uninterruptible, Blocked]),
        ("unknown", &[Unknown, Unnamed, NotRunning]),
    ]
};

impl State {
    /// Which of a thread's five times it counts in. A zombie's is in none.
    pub fn group(self) -> Option<&'static str> {
        Some(GROUPS.iter().find(|group| group.1.contains(&self))?.0)
    }
}

impl Totals {
    pub fn new(window: Range<i64>) -> Self {
        Self {
            window,
            tracks: Vec::new(),
        }
    }

    #[inline]
    fn sums(&mut self, track: TrackId) -> &mut Sums {
        if track as usize >= self.tracks.len() {
            self.tracks.resize(track as usize + 1, NOTHING);
        }
        &mut self.tracks[track as usize]
    }

    /// `None` if the thread was not there during the window.
    pub fn thread(&self, track: TrackId) -> Option<ThreadTotals> {
        use State::*;
        let sums = self.tracks.get(track as usize)?;
        let sum = |states: &[State]| {
            states
                .iter()
                .map(|&state| sums.times[state as usize])
                .sum::<u64>()
        };
        let (begin, end) = sums.life?;
        let (kernel, interrupted) = (sum(&[Syscall, Kernel, Trap, Exiting]), sum(&[Irq, Softirq]));
        let [running, runnable, sleeping, blocked, unknown] = GROUPS.map(|group| sum(group.1));
        Some(ThreadTotals {
            running,
            runnable,
            sleeping,
            blocked,
            unknown,
            begin,
            end,
            user: sum(&[User]),
            kernel,
            interrupted,
            stopped: sum(&[Stopped]),
            not_running: sum(&[NotRunning]),
            zombie: sum(&[Zombie]),
            switch_ins: sums.switches,
            migrations: sums.migrations,
        })
    }

    /// Whether anything happened on the track during the window.
    pub fn is_active(&self, track: TrackId) -> bool {
        let seen = self.tracks.get(track as usize).map_or(0, |sums| sums.seen);
        State::ALL
            .iter()
            .any(|&state| state.is_activity() && seen >> state as u8 & 1 == 1)
    }

    /// The tracks of the CPUs that a thread ran on during the window.
    pub fn cpus_of(&self, thread: TrackId) -> &[TrackId] {
        self.tracks
            .get(thread as usize)
            .map_or(&[], |sums| &sums.cpus)
    }

    pub fn cpu(&self, track: TrackId) -> CpuTotals {
        let nothing = NOTHING;
        let sums = self.tracks.get(track as usize).unwrap_or(&nothing);
        let time = |state: State| sums.times[state as usize];
        CpuTotals {
            busy: time(State::CpuBusy),
            irq: time(State::CpuIrq),
            softirq: time(State::CpuSoftirq),
            trap: time(State::CpuTrap),
            idle: time(State::CpuIdle),
            vacant: time(State::CpuVacant),
            unknown: time(State::CpuUnknown),
            switches: sums.switches,
        }
    }
}

impl Sink for Totals {
    #[inline]
    fn change(&mut self, track: TrackId, change: Change) {
        let window = self.window.clone();
        let sums = self.sums(track);
        let next = change.state.map(|state| (state, change.time, change.value));
        let Some((state, since, value)) = std::mem::replace(&mut sums.open, next) else {
            return;
        };
        sums.is_past = state == State::Zombie || sums.is_past && state == State::Unknown;
        let (begin, end) = (since.max(window.start), change.time.min(window.end));
        if begin >= end && !window.contains(&since) {
            return;
        }
        sums.seen |= 1 << state as u8;
        let Some(time) = sums.times.get_mut(state as usize) else {
            return;
        };
        if sums.is_past && state == State::Unknown {
            return;
        }
        *time += end.abs_diff(begin);
        // A zombie is past its life. If it seems to come back, it was never known to be one.
        let (_, last) = sums.life.get_or_insert((begin, begin));
        if !sums.is_past {
            sums.times[State::Unknown as usize] += begin.abs_diff(std::mem::replace(last, end));
            sums.times[State::Zombie as usize] = 0;
        }
        let has_thread =
            state == State::CpuBusy || state == State::CpuIdle && value != Change::NO_VALUE;
        if has_thread && !self.cpus_of(value).contains(&track) {
            self.sums(value).cpus.push(track);
        }
    }

    fn switch_in(&mut self, cpu: TrackId, thread: Option<TrackId>, time: i64) {
        if self.window.contains(&time) {
            [cpu]
                .into_iter()
                .chain(thread)
                .for_each(|track| self.sums(track).switches += 1);
        }
    }

    fn migration(&mut self, thread: TrackId, time: i64) {
        let is_inside = self.window.contains(&time);
        self.sums(thread).migrations += u64::from(is_inside);
    }
}
