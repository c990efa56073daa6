//! A path summed by cause, so that many short waits weigh what one long one does.

use std::io;
use std::ops::Range;

use foldhash::HashMap;
use sillage_timeline::{Operation, State, TrackId, Transfer};

use super::walk::Step;
use crate::history::{Doing, InCall, Priority, Stretch, Stretches, Waker};
use crate::names::Name;
use crate::watch::Subject;

/// Past this, a cause that has not been met counts only in the wait that it is inside.
const MOST_NODES: usize = 200_000;

pub type Call = (Name, Subject);

/// What a thread does, without the times.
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Key {
    Root,
    /// Only the thread that is asked about has the call here. For the others it is a node above.
    Cause {
        cause: Cause,
        call: Option<Call>,
        state: Option<State>,
    },
    Call(Call),
    /// What had the CPU meanwhile.
    Holder(Holder),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Holder {
    Thread(TrackId),
    Interrupt(TrackId),
    Idle,
    Unknown,
}

#[derive(Clone, Default)]
pub struct Sum {
    pub total: u64,
    pub count: u64,
    pub longest: Range<i64>,
    /// Of the longest.
    pub sample: Sample,
    latest: Range<i64>,
    /// What tells one call from the next.
    instance: i64,
}

#[derive(Clone, Copy, Default)]
pub struct Sample {
    pub priority: Option<Priority>,
    pub cpu: Option<u16>,
    pub transfer: Option<Transfer>,
}

pub struct Node {
    pub key: Key,
    pub thread: TrackId,
    pub sum: Sum,
    pub children: Vec<usize>,
    pub is_cut: bool,
}

/// An urgent thread waits for a less urgent one, which a third one between them keeps from running.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Inversion {
    pub waiter: (TrackId, Priority),
    pub awaited: (TrackId, Priority),
    pub intruder: (TrackId, Priority),
}

pub struct Tree {
    /// The root first.
    pub nodes: Vec<Node>,
    places: HashMap<(usize, Key), usize>,
    /// By depth: the node of the wait that steps are inside, and the most urgent thread that waits.
    open: Vec<(Option<usize>, Option<(TrackId, Priority)>)>,
    pub held_off_by: HashMap<TrackId, Sum>,
    pub inversions: HashMap<Inversion, Sum>,
    /// The thread's own time: running, runnable, sleeping, blocked and unknown.
    pub states: [u64; 5],
}

impl Sum {
    pub fn add(&mut self, times: Range<i64>, instance: i64, sample: Sample) {
        self.total += length(&times);
        if self.count > 0 && self.latest.end == times.start && self.instance == instance {
            self.latest.end = times.end;
        } else {
            (self.count, self.latest, self.instance) = (self.count + 1, times, instance);
        }
        if length(&self.latest) > length(&self.longest) {
            (self.longest, self.sample) = (self.latest.clone(), sample);
        }
    }
}

pub fn length(times: &Range<i64>) -> u64 {
    times.end.abs_diff(times.start)
}

/// An index in [`Tree::states`].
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
        match step.stretch.doing {
            Doing::Running => Self::Running,
            Doing::Interrupted(by) => Self::Interrupted(by),
            Doing::Runnable => Self::Runnable,
            Doing::Unborn(parent, _) => Self::Fork(parent),
            Doing::Waiting(State::NotRunning, Waker::Unseen | Waker::Nothing)
                if step.stretch.call.is_none() =>
            {
                Self::OffCpu
            }
            Doing::Waiting(_, waker) => match waker {
                Waker::Nothing => Self::Unended,
                Waker::Unseen
                    if stretches
                        .has_loss(machine, &(step.stretch.end - 1..step.stretch.end + 1)) =>
                {
                    Self::Lost
                }
                Waker::Unseen => Self::Unseen,
                Waker::Thread(_, time) if time <= step.times.start => Self::Waking,
                Waker::Thread(thread, _) => Self::Thread(thread),
                Waker::Timer => Self::Timer,
                Waker::Disk(transfer) => Self::Disk(transfer.disk, transfer.operation),
                Waker::Packet(sender) => Self::Packet(sender.map(|it| it.0)),
                Waker::Interrupt(track) => Self::Interrupt(track),
            },
            _ if stretches.has_loss(machine, &step.times) => Self::Lost,
            _ => Self::Unknown,
        }
    }
}

impl Sample {
    pub fn of(stretch: &Stretch) -> Self {
        let transfer = match stretch.doing {
            Doing::Waiting(_, Waker::Disk(transfer)) => Some(transfer),
            _ => None,
        };
        Self {
            priority: stretch.priority,
            cpu: stretch.cpu,
            transfer,
        }
    }
}

impl Tree {
    pub fn new(thread: TrackId) -> Self {
        Self {
            nodes: vec![Node {
                key: Key::Root,
                thread,
                sum: Sum::default(),
                children: Vec::new(),
                is_cut: false,
            }],
            places: HashMap::default(),
            open: vec![(Some(0), None)],
            held_off_by: HashMap::default(),
            inversions: HashMap::default(),
            states: [0; 5],
        }
    }

    fn child(&mut self, parent: Option<usize>, key: Key, thread: TrackId) -> Option<usize> {
        let (parent, next) = (parent?, self.nodes.len());
        if let Some(&known) = self.places.get(&(parent, key)) {
            return Some(known);
        }
        (next < MOST_NODES).then(|| {
            self.nodes.push(Node {
                key,
                thread,
                sum: Sum::default(),
                children: Vec::new(),
                is_cut: false,
            });
            self.nodes[parent].children.push(next);
            self.places.insert((parent, key), next);
            next
        })
    }

    fn add_to(
        &mut self,
        parent: Option<usize>,
        key: Key,
        step: &Step,
        instance: i64,
    ) -> Option<usize> {
        let node = self.child(parent, key, step.thread)?;
        self.nodes[node]
            .sum
            .add(step.times.clone(), instance, Sample::of(&step.stretch));
        Some(node)
    }

    pub fn add(
        &mut self,
        step: &Step,
        machine: usize,
        stretches: &mut Stretches,
    ) -> io::Result<()> {
        self.open.truncate(step.depth + 1);
        let (mut parent, urgent) = self.open[step.depth];
        let (stretch, cause) = (&step.stretch, Cause::of(step, machine, stretches));
        let call = stretch.call.map(
            |InCall {
                 name,
                 subject,
                 since,
             }| ((name, subject), since),
        );
        let state = match stretch.doing {
            _ if cause == Cause::Waking => None,
            Doing::Waiting(
                state @ (State::Stopped
                | State::Zombie
                | State::IdleWorker
                | State::Uninterruptible),
                _,
            ) => Some(state),
            _ => None,
        };
        let (mut own_call, is_wait) = (None, matches!(stretch.doing, Doing::Waiting(..)));
        if step.depth == 0 {
            self.states[state_of(stretch.doing)] += length(&step.times);
            own_call = call
                .filter(|_| is_wait && cause != Cause::Waking)
                .map(|it| it.0);
        } else if let Some((call, since)) = call {
            parent = self.add_to(parent, Key::Call(call), step, since);
        }
        let instance = if is_wait { stretch.begin } else { 0 };
        let node = self.add_to(
            parent,
            Key::Cause {
                cause,
                call: own_call,
                state,
            },
            step,
            instance,
        );
        if let Some(node) = node {
            self.nodes[node].is_cut |= step.is_cut;
        }
        if let Some((call, since)) = call.filter(|_| step.depth == 0 && cause == Cause::Running) {
            self.add_to(node, Key::Call(call), step, since);
        }
        if matches!(cause, Cause::Runnable | Cause::OffCpu) {
            self.add_holders(step, (node, urgent), machine, stretches)?;
        }
        // A kernel thread that has nothing to do is held up by nobody.
        let own = stretch
            .priority
            .filter(|_| state != Some(State::IdleWorker))
            .map(|it| (step.thread, it));
        self.open
            .push((node, urgent.into_iter().chain(own).min_by_key(|it| it.1)));
        Ok(())
    }

    fn add_holders(
        &mut self,
        step: &Step,
        (node, urgent): (Option<usize>, Option<(TrackId, Priority)>),
        machine: usize,
        stretches: &mut Stretches,
    ) -> io::Result<()> {
        let Some(cpu) = step.stretch.cpu.and_then(|cpu| stretches.cpu(machine, cpu)) else {
            return Ok(());
        };
        let is_runnable = matches!(step.stretch.doing, Doing::Runnable);
        stretches.each(cpu, step.times.clone(), |held| {
            let times = held.begin.max(step.times.start)..held.end.min(step.times.end);
            let sample = Sample {
                cpu: step.stretch.cpu,
                ..Sample::of(held)
            };
            let holder = match held.doing {
                Doing::Holding(thread, _) => Holder::Thread(thread),
                Doing::Interrupted(by) => Holder::Interrupt(by),
                Doing::Idle => Holder::Idle,
                _ => Holder::Unknown,
            };
            if let Some(node) = self.child(node, Key::Holder(holder), step.thread) {
                self.nodes[node].sum.add(times.clone(), 0, sample);
                if let Doing::Holding(_, Some(by)) = held.doing
                    && let Some(inner) =
                        self.child(Some(node), Key::Holder(Holder::Interrupt(by)), step.thread)
                {
                    self.nodes[inner].sum.add(times.clone(), 0, sample);
                }
            }
            // A thread that is woken as it leaves its CPU still has that for a moment.
            if let (true, Holder::Thread(thread)) = (is_runnable, holder)
                && thread != step.thread
            {
                self.held_off_by
                    .entry(thread)
                    .or_default()
                    .add(times.clone(), 0, sample);
                if let (Some(waiter), Some(own), Some(other)) =
                    (urgent, step.stretch.priority, held.priority)
                    && waiter.1 < own.min(other)
                {
                    let inversion = Inversion {
                        waiter,
                        awaited: (step.thread, own),
                        intruder: (thread, other),
                    };
                    self.inversions
                        .entry(inversion)
                        .or_default()
                        .add(times, 0, sample);
                }
            }
        })
    }
}
