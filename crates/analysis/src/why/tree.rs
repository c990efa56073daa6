//! A path summed by cause, so that many short waits weigh what one long one does.

use std::io;
use std::ops::Range;

use foldhash::{HashMap, HashSet};
use sillage_timeline::{State, TrackId, Transfer};

use super::cause::{Cause, state_of};
use super::sum::{Sum, length};
use super::walk::{Cut, Step};
use crate::Cast;
use crate::history::{Doing, Priority, Stretch, Stretches, Waker};
use crate::limits::{Limit, or_in_tests};
use crate::names::Name;
use crate::watch::Subject;

pub const CAUSES: Limit = Limit {
    most: or_in_tests(200_000, 4000),
    things: "distinct causes in one answer",
    consequence: "a further one counts only in the wait or the state that it is part of; ask about a shorter time",
};

pub type Call = (Name, Subject);
type Ranked = (TrackId, Priority);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Key {
    #[default]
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

#[derive(Clone, Copy, Default)]
pub struct Sample {
    pub key: Key,
    pub thread: TrackId,
    pub priority: Option<Priority>,
    pub cpu: Option<u16>,
    pub transfer: Option<Transfer>,
}

#[derive(Default)]
pub struct Node {
    pub sum: Sum<Sample>,
    /// The threads that its key names: more than one if they are of a pool.
    pub parties: HashSet<TrackId>,
    pub children: Vec<usize>,
    pub cut: Option<Cut>,
}

/// An urgent thread waits for a less urgent one, which a third one between them keeps from running.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Inversion {
    pub waiter: Ranked,
    pub awaited: Ranked,
    pub intruder: Ranked,
}

pub struct Tree {
    /// The root first.
    pub nodes: Vec<Node>,
    places: HashMap<(usize, Key), usize>,
    /// By depth: the node of the wait that steps are inside, and the most urgent thread that is
    /// held up by them.
    open: Vec<(Option<usize>, Option<Ranked>)>,
    pub held_off_by: HashMap<TrackId, Sum<Option<Priority>>>,
    pub inversions: HashMap<Inversion, Sum>,
    /// The thread's own time, by [`STATES`](super::STATES).
    pub states: [u64; 5],
    /// Whether a cause came past [`CAUSES`].
    pub is_cut: bool,
}

impl Key {
    fn thread(&mut self) -> Option<&mut TrackId> {
        match self {
            Self::Cause { cause, .. } => cause.thread(),
            Self::Holder(Holder::Thread(thread)) => Some(thread),
            _ => None,
        }
    }
}

impl Node {
    pub fn key(&self) -> Key {
        self.sum.sample.key
    }

    pub fn cause(&self) -> Option<Cause> {
        match self.key() {
            Key::Cause { cause, .. } => Some(cause),
            _ => None,
        }
    }

    /// Whether it is a wait for a thread.
    pub fn is_hop(&self) -> bool {
        self.cause()
            .is_some_and(|mut cause| cause.thread().is_some())
    }
}

impl Sample {
    fn of(key: Key, thread: TrackId, stretch: &Stretch) -> Self {
        let transfer = match (key, stretch.doing) {
            (Key::Cause { .. }, Doing::Waiting(_, Waker::Disk(transfer))) => Some(transfer),
            _ => None,
        };
        Self {
            key,
            thread,
            priority: stretch.priority,
            cpu: stretch.cpu,
            transfer,
        }
    }
}

/// The kinds of sleep that have words of their own.
fn notable_state(step: &Step, cast: &Cast) -> Option<State> {
    match step.stretch.doing {
        Doing::Waiting(State::Sleeping, _) if cast.is_kernel(step.thread) => {
            Some(State::IdleWorker)
        }
        Doing::Waiting(
            state @ (State::Stopped | State::Zombie | State::IdleWorker | State::Uninterruptible),
            _,
        ) => Some(state),
        _ => None,
    }
}

/// Whether the thread has work to go on with, for all that the trace tells. One that waits for
/// want of work is held up by nobody.
pub fn is_held_up(thread: TrackId, stretch: &Stretch, cast: &Cast) -> bool {
    match (stretch.doing, stretch.call) {
        (Doing::Waiting(State::Uninterruptible | State::Blocked, _), _) => true,
        (Doing::Waiting(State::Sleeping | State::Waiting, _), Some(call)) => {
            let name = cast.text(call.name);
            matches!(call.subject, Subject::Lock(..))
                || matches!(name, "flock" | "fcntl" | "fcntl64" | "semop" | "semtimedop")
                || name.starts_with("system call ")
        }
        (Doing::Waiting(State::Sleeping, _), None) => {
            !cast.has_all_calls && !cast.is_kernel(thread)
        }
        _ => false,
    }
}

impl Tree {
    pub fn new() -> Self {
        Self {
            nodes: vec![Node::default()],
            places: HashMap::default(),
            open: vec![(Some(0), None)],
            held_off_by: HashMap::default(),
            inversions: HashMap::default(),
            states: [0; 5],
            is_cut: false,
        }
    }

    fn add_to(
        &mut self,
        parent: Option<usize>,
        sample: Sample,
        (times, instance, is_doubtful): (&Range<i64>, i64, bool),
        cast: &Cast,
    ) -> Option<usize> {
        let (parent, mut key) = (parent?, sample.key);
        let party = key
            .thread()
            .map(|thread| std::mem::replace(thread, cast.pool_of(*thread)));
        let node = match self.places.get(&(parent, key)) {
            Some(&known) => known,
            // The root is no cause.
            None if self.nodes.len() > CAUSES.most => {
                self.is_cut = true;
                return None;
            }
            None => {
                let new = self.nodes.len();
                self.nodes.push(Node::default());
                self.nodes[parent].children.push(new);
                self.places.insert((parent, key), new);
                new
            }
        };
        self.nodes[node].parties.extend(party);
        self.nodes[node]
            .sum
            .add(times.clone(), instance, is_doubtful, sample);
        Some(node)
    }

    pub fn add(&mut self, step: &Step, cast: &Cast, stretches: &mut Stretches) -> io::Result<()> {
        self.open.truncate(step.depth + 1);
        let ((mut parent, urgent), stretch) = (self.open[step.depth], &step.stretch);
        let machine = cast.timeline.tracks[step.thread as usize].machine;
        let cause = Cause::of(step, machine, stretches);
        let is_wait = matches!(stretch.doing, Doing::Waiting(..)) && cause != Cause::Waking;
        let is_doubtful = (is_wait || cause == Cause::Runnable)
            && cause != Cause::Lost
            && stretches.has_loss(machine, &step.times);
        let mut add = |parent, key, instance| {
            self.add_to(
                parent,
                Sample::of(key, step.thread, stretch),
                (&step.times, instance, is_doubtful),
                cast,
            )
        };
        let call = stretch
            .call
            .map(|call| ((call.name, call.subject), call.since));
        if let Some((call, since)) = call.filter(|_| step.depth > 0) {
            parent = add(parent, Key::Call(call), since);
        }
        let key = Key::Cause {
            cause,
            call: call.filter(|_| is_wait && step.depth == 0).map(|it| it.0),
            state: notable_state(step, cast).filter(|_| is_wait),
        };
        let node = add(parent, key, if is_wait { stretch.begin } else { 0 });
        if let Some((call, since)) = call.filter(|_| step.depth == 0 && cause == Cause::Running) {
            add(node, Key::Call(call), since);
        }
        if let Some(node) = node.map(|node| &mut self.nodes[node]) {
            node.cut = step.cut.or(node.cut);
        }
        if step.depth == 0 {
            self.states[state_of(stretch.doing)] += length(&step.times);
        }
        if matches!(cause, Cause::Runnable | Cause::OffCpu)
            && let Some(cpu) = stretch.cpu.and_then(|cpu| stretches.cpu(machine, cpu))
        {
            stretches.each(cpu, step.times.clone(), |held| {
                self.add_holder(step, held, (node, urgent), cast)
            })?;
        }
        let own = stretch.priority.map(|priority| (step.thread, priority));
        let most_urgent = urgent.into_iter().chain(own).min_by_key(|it| it.1);
        self.open.push((
            node,
            most_urgent.filter(|_| {
                step.stretch.awaited().is_some() && is_held_up(step.thread, stretch, cast)
            }),
        ));
        Ok(())
    }

    /// `held` is a stretch of the CPU that `step` waits for.
    fn add_holder(
        &mut self,
        step: &Step,
        held: &Stretch,
        (wait, urgent): (Option<usize>, Option<Ranked>),
        cast: &Cast,
    ) {
        let times = held.begin.max(step.times.start)..held.end.min(step.times.end);
        let mut add = |parent, holder| {
            let sample = Sample {
                cpu: step.stretch.cpu,
                ..Sample::of(Key::Holder(holder), step.thread, held)
            };
            self.add_to(parent, sample, (&times, 0, false), cast)
        };
        let (thread, interrupt) = match held.doing {
            Doing::Holding(thread, interrupt) => (thread, interrupt),
            other => {
                let holder = match other {
                    Doing::Interrupted(by) => Holder::Interrupt(by),
                    Doing::Idle => Holder::Idle,
                    _ => Holder::Unknown,
                };
                add(wait, holder);
                return;
            }
        };
        let node = add(wait, Holder::Thread(thread));
        interrupt.and_then(|by| add(node, Holder::Interrupt(by)));
        // A thread that is woken as it leaves its CPU still has that for a moment.
        if !matches!(step.stretch.doing, Doing::Runnable) || thread == step.thread {
            return;
        }
        self.held_off_by
            .entry(thread)
            .or_default()
            .add(times.clone(), 0, false, held.priority);
        if let (Some(waiter), Some(own), Some(other)) =
            (urgent, step.stretch.priority, held.priority)
            && waiter.1 < other
            && other <= own
        {
            let inversion = Inversion {
                waiter,
                awaited: (step.thread, own),
                intruder: (thread, other),
            };
            self.inversions
                .entry(inversion)
                .or_default()
                .add(times, 0, false, ());
        }
    }
}
