//! Stretches that one event begins and another ends: functions, callbacks, markers, and pairs that
//! the user names.

mod lanes;
mod pair;
mod ros2;
mod sources;

use foldhash::HashMap;
use sillage_system::System;
use sillage_timeline::{Change, State, TrackId};

use crate::cast::PerThread;
use crate::limits::{Limit, or_in_tests};
use crate::names::{Name, Names};
use crate::watch::{Follower, Needs, Return, Seen, Shared, Start};
use crate::{Cast, ThreadId};
use lanes::MOST_LANES;
pub use lanes::add_lanes;
pub use pair::Pair;
use sources::{Edge, Identity, Sources};
pub use sources::{classes_with_spans, may_have_spans};

/// Deeper than this, ends must be missing, and all that is open is given up.
const DEPTH: Limit = Limit {
    most: 1 << 14,
    things: "nested spans",
    consequence: GIVEN_UP,
};
/// The same for spans that are matched by a key.
const KEYED: Limit = Limit {
    most: or_in_tests(1 << 18, 1 << 10),
    things: "open spans with a key",
    consequence: GIVEN_UP,
};
const GIVEN_UP: &str = "those that were open have no duration, even if their ends were recorded";

pub(crate) struct Span {
    pub name: Name,
    /// Such as `function`.
    pub source: &'static str,
    pub thread: Option<ThreadId>,
    /// Among its thread's spans. One that is matched by a key does not nest.
    pub depth: Option<usize>,
    pub start: Start,
    /// When it ended, or was given up.
    pub end: i64,
    /// The whole, and what is outside the spans that it holds. `None` if its end was not seen, or
    /// events may be missing before that.
    pub durations: Option<(u64, u64)>,
}

pub(crate) trait Listener: Send {
    /// Whether a span's own time also leaves out its system calls and its waits for a CPU.
    const IS_STRICT: bool = false;

    /// At its end, so that a span comes after those inside it.
    fn span(&mut self, span: &Span, names: &Names);
}

#[derive(Clone, Copy)]
struct Open {
    identity: Identity,
    name: Name,
    thread: Option<ThreadId>,
    start: Start,
    inner: u64,
    /// The least that no other open span has, up to 64.
    depth: usize,
}

/// A thread or, for the idle task and where no thread is known, a trace's CPU.
type Owner = Result<ThreadId, (u32, Option<u32>)>;

pub(crate) struct Spans<L> {
    sources: Sources,
    /// A label may be a descriptor.
    has_labels: bool,
    stacks: HashMap<Owner, Vec<Open>>,
    keyed: HashMap<Identity, Open>,
    /// Since when each thread has waited for a CPU, outside a call.
    runnable: PerThread<Option<i64>>,
    listener: L,
}

impl Open {
    fn span(&self, depth: Option<usize>, end: i64, duration: Option<u64>) -> Span {
        Span {
            name: self.name,
            source: self.identity.source,
            thread: self.thread,
            depth,
            start: self.start,
            end,
            durations: duration.map(|whole| (whole, whole.saturating_sub(self.inner))),
        }
    }
}

/// Ends, with no durations, the spans from `place` inwards for which `is_it` holds.
fn give_up(
    stack: &mut Vec<Open>,
    (place, time): (usize, i64),
    is_it: impl Fn(&Open) -> bool,
    listener: &mut impl Listener,
    names: &Names,
) {
    for place in (place..stack.len()).rev() {
        if is_it(&stack[place]) {
            let open = stack[place];
            listener.span(&open.span(Some(open.depth), time, None), names);
            // What is known to have been inside it was inside its caller too.
            remove(stack, place, open.inner);
        }
    }
}

fn remove(stack: &mut Vec<Open>, place: usize, time: u64) {
    stack.remove(place);
    if let Some(caller) = stack[..place].last_mut() {
        caller.inner = caller.inner.saturating_add(time);
    }
}

impl<L: Listener> Spans<L> {
    /// With any `pairs`, they are the only spans.
    pub fn new(system: &System, pairs: &[Pair], listener: L) -> Self {
        Self {
            sources: Sources::new(system, pairs),
            has_labels: pairs
                .iter()
                .flat_map(|pair| &pair.classes)
                .any(|class| class.3.is_some()),
            stacks: HashMap::default(),
            keyed: HashMap::default(),
            runnable: PerThread::default(),
            listener,
        }
    }

    pub fn finish(mut self, cast: &Cast) -> L {
        let mut stacks = Vec::from_iter(self.stacks.drain());
        stacks.sort_by_key(|(owner, _)| *owner);
        for (owner, mut stack) in stacks {
            let end = match owner {
                Ok(thread @ ThreadId::Track(_)) => cast.track(thread).end,
                _ => cast.timeline.end,
            };
            give_up(
                &mut stack,
                (0, end),
                |_| true,
                &mut self.listener,
                &cast.names,
            );
        }
        self.give_up_keyed(cast.timeline.end, &cast.names);
        self.listener
    }

    /// This time is not that of the thread's innermost span.
    fn leave_out(&mut self, thread: ThreadId, begin: i64, end: i64) {
        if let Some(open) = self
            .stacks
            .get_mut(&Ok(thread))
            .and_then(|stack| stack.last_mut())
        {
            open.inner = open
                .inner
                .saturating_add(end.abs_diff(begin.max(open.start.time)));
        }
    }

    fn give_up_keyed(&mut self, time: i64, names: &Names) {
        let mut all = Vec::from_iter(self.keyed.drain().map(|(_, open)| open));
        all.sort_by_key(|open| (open.start.time, open.name));
        (all.iter()).for_each(|open| self.listener.span(&open.span(None, time, None), names));
    }

    fn follow_keyed(&mut self, edge: Edge, seen: &Seen<'_>, shared: &Shared<'_>) {
        let (identity, start, time) = (edge.identity, seen.start, seen.start.time);
        if let Some(open) = self.keyed.remove(&identity) {
            let is_whole = edge.begins.is_none() && !shared.losses.since(open.start, false);
            let duration = is_whole.then(|| time.abs_diff(open.start.time));
            self.listener
                .span(&open.span(None, time, duration), &shared.names);
        }
        if let Some(name) = edge.begins {
            if self.keyed.len() >= KEYED.most {
                shared.passed.add(KEYED);
                self.give_up_keyed(time, &shared.names);
            }
            self.keyed.insert(
                identity,
                Open {
                    identity,
                    name,
                    thread: seen.thread,
                    start,
                    inner: 0,
                    depth: 0,
                },
            );
        }
    }
}

impl<L: Listener> Follower for Spans<L> {
    fn needs(&self) -> Needs {
        if self.has_labels {
            Needs::CallsWithPaths
        } else {
            Needs::States
        }
    }

    fn wants(&self, class: usize) -> bool {
        self.sources.includes(class)
    }

    fn returned(&mut self, exit: &Return<'_>, _: &Shared<'_>) {
        if let Some(call) = exit
            .call
            .filter(|call| L::IS_STRICT && call.is_system_call && !self.stacks.is_empty())
        {
            self.leave_out(exit.thread, call.start.time, exit.end.time);
        }
    }

    fn change(&mut self, track: TrackId, change: Change, shared: &mut Shared<'_>) {
        let waits = matches!(
            change.state,
            Some(State::Preempted | State::Woken | State::Ready)
        );
        let since =
            (L::IS_STRICT && waits && shared.call_of(track).is_none()).then_some(change.time);
        if let Some(since) = std::mem::replace(self.runnable.of_track(track), since) {
            self.leave_out(ThreadId::Track(track), since, change.time);
        }
    }

    fn event(&mut self, seen: &Seen<'_>, shared: &mut Shared<'_>) {
        let Some(edge) = self.sources.read(seen, shared) else {
            return;
        };
        if edge.is_keyed {
            return self.follow_keyed(edge, seen, shared);
        }
        let (thread, now, listener) = (seen.thread, seen.start, &mut self.listener);
        let stack = self
            .stacks
            .entry(thread.ok_or((now.trace, now.cpu)))
            .or_default();
        // After a loss, no end can be trusted to belong to what is open. The oldest span tells,
        // unless it is another trace's.
        if [stack.first(), stack.last()]
            .into_iter()
            .flatten()
            .any(|open| shared.is_broken(thread, open.start))
        {
            give_up(stack, (0, now.time), |_| true, listener, &shared.names);
        }
        if let Some(name) = edge.begins {
            if stack.len() == DEPTH.most {
                shared.passed.add(DEPTH);
                give_up(stack, (0, now.time), |_| true, listener, &shared.names);
            }
            let (identity, start) = (edge.identity, now);
            // Only the depths that are drawn must be told apart.
            let taken = (stack.iter().take(2 * MOST_LANES))
                .fold(0u64, |bits, open| bits | 1 << open.depth.min(63));
            let depth = taken.trailing_ones() as usize;
            return stack.push(Open {
                identity,
                name,
                thread,
                start,
                inner: 0,
                depth,
            });
        }
        let Some(place) = stack
            .iter()
            .rposition(|open| edge.identity.ends(open.identity))
        else {
            return;
        };
        // As after a longjmp or an exception. Those of other groups need not nest with it.
        give_up(
            stack,
            (place + 1, now.time),
            |open| edge.identity.is_like(open.identity),
            listener,
            &shared.names,
        );
        let open = stack[place];
        let duration = edge.duration.unwrap_or(now.time.abs_diff(open.start.time));
        listener.span(
            &open.span(Some(open.depth), now.time, Some(duration)),
            &shared.names,
        );
        remove(stack, place, duration);
    }
}
