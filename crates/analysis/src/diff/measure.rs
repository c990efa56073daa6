//! The sums of one run's threads, system calls and spans.

use std::collections::BTreeMap;
use std::io;

use foldhash::HashMap;
use sillage_timeline::{State, Track, TrackId};

use super::{Amount, Key, Kind, Measure, Run};
use crate::cast::PerThread;
use crate::history::{Doing, Stretch, Waker};
use crate::names::{Name, Names};
use crate::spans::{Listener, Pair, Span, Spans};
use crate::watch::{Follower, Needs, Return, Shared};
use crate::{Cast, History, Pass, Selection, ThreadId};

struct CallSums<'a> {
    selection: &'a Selection,
    amounts: HashMap<(ThreadId, Name), Amount>,
    /// When each thread began the last call that was summed.
    latest: PerThread<Option<i64>>,
}

impl Follower for CallSums<'_> {
    fn needs(&self) -> Needs {
        Needs::Calls
    }

    fn returned(&mut self, exit: &Return<'_>, _: &Shared<'_>) {
        if let Some(call) = exit
            .call
            .filter(|it| it.is_system_call && self.selection.admits(it.start, Some(exit.thread)))
        {
            *self.latest.of(exit.thread) = Some(call.start.time);
            (self.amounts.entry((exit.thread, call.name)).or_default())
                .add(exit.end.time.abs_diff(call.start.time));
        }
    }
}

/// Of spans: their own times, and their whole ones.
struct SpanSums<'a>(&'a Selection, HashMap<(ThreadId, Name), [Amount; 2]>);

impl Listener for SpanSums<'_> {
    const IS_STRICT: bool = true;

    fn span(&mut self, span: &Span, _: &Names) {
        if let Some((whole, own)) = span
            .durations
            .filter(|_| self.0.admits(span.start, span.thread))
        {
            let amounts = self
                .1
                .entry((span.thread.unwrap_or(NOBODY), span.name))
                .or_default();
            amounts[0].add(own);
            amounts[1].add(whole);
        }
    }
}

const NOBODY: ThreadId = ThreadId::Track(TrackId::MAX);

/// What one thread's stretches add up to.
#[derive(Default)]
struct Life {
    /// By [`Measure`].
    states: [Amount; 7],
    /// By call: the waits in it that are for other threads, those for a CPU, and its regular sleep.
    calls: HashMap<Name, (Amount, u64, u64)>,
    /// A sleep outside system calls is a kernel thread's, or one that began before the run.
    sleeps_only_in_calls: bool,
}

impl Life {
    fn add(&mut self, stretch: &Stretch, length: u64, cast: &Cast, is_timed: bool) {
        let is_for_others = match stretch.doing {
            // What the kernel's threads do for a call is the call's own work.
            Doing::Waiting(..) if stretch.awaited().is_some_and(|it| cast.is_kernel(it.0)) => {
                stretch.call.is_none()
            }
            Doing::Waiting(State::NotRunning, _) => true,
            _ => stretch.awaited().is_some(),
        };
        let is_regular = matches!(
            stretch.doing,
            Doing::Waiting(_, Waker::Timer | Waker::Unseen)
        );
        let call = stretch
            .call
            .filter(|call| is_timed && call.name != Name::OTHER)
            .map(|call| self.calls.entry(call.name).or_default());
        let measure = match (stretch.doing, call) {
            (Doing::Running, _) => Measure::Running,
            (Doing::Interrupted(_), _) => Measure::Interrupted,
            (Doing::Runnable, call) => {
                call.into_iter().for_each(|call| call.1 += length);
                Measure::Runnable
            }
            (Doing::Waiting(..), Some(call)) if is_for_others => return call.0.add(length),
            (Doing::Waiting(..), Some(call)) => {
                return call.2 += if is_regular { length } else { 0 };
            }
            (Doing::Waiting(State::IdleWorker | State::Zombie, _), _) => return,
            (
                Doing::Waiting(State::Waiting, _)
                | Doing::Waiting(_, Waker::Nothing)
                | Doing::Unknown,
                _,
            ) => {
                return self.states[Measure::Sleeping as usize].at_edges += length;
            }
            (Doing::Waiting(State::Sleeping, _), None) if self.sleeps_only_in_calls => return,
            (Doing::Waiting(..), None) if is_for_others => Measure::Waiting,
            (Doing::Waiting(State::Sleeping | State::Stopped, _), None) => Measure::Sleeping,
            (Doing::Waiting(..), None) => Measure::Blocked,
            _ => return,
        };
        self.states[measure as usize].add(length);
        self.states[measure as usize].idling += if is_regular { length } else { 0 };
    }
}

/// Only the threads that `is_wanted` count. Fails if a temporary file does.
pub fn measure(
    pass: &mut Pass<'_>,
    selection: &Selection,
    pairs: &[Pair],
    is_wanted: &dyn Fn(&Track) -> bool,
) -> io::Result<Run> {
    let system = pass.system;
    let mut calls = CallSums {
        selection,
        amounts: HashMap::default(),
        latest: PerThread::default(),
    };
    let mut spans = Spans::new(system, pairs, SpanSums(selection, HashMap::default()));
    let History {
        cast,
        mut stretches,
    } = History::record_with(pass, &mut [&mut calls, &mut spans])?;
    let (timeline, mut run) = (&cast.timeline, Run::default());
    let window = selection.window.start.max(timeline.begin)..selection.window.end.min(timeline.end);
    (run.duration, run.losses) = (
        window.end.saturating_sub(window.start).max(0) as u64,
        timeline.losses.len(),
    );
    run.warnings.clone_from(&cast.limit_warnings);
    run.has_calls = (0..system.classes().len()).any(|class| system.is_call(class));
    run.has_switches = timeline
        .tracks
        .iter()
        .any(|it| it.kind == sillage_timeline::TrackKind::Thread);
    let name_of = |track: &Track| match track.name.trim_end() {
        "" => track.label(),
        name => name.into(),
    };
    let mut add = |kind, name: String, thread, measure, amount: Amount| {
        if amount.count == 0 && amount.at_edges == 0 {
            return;
        }
        run.amounts
            .entry(Key {
                kind,
                name,
                thread,
                measure,
            })
            .or_default()
            .merge(amount);
    };
    for (id, track) in cast.threads().into_iter().filter(|it| is_wanted(it.1)) {
        let ThreadId::Track(thread) = id else {
            continue;
        };
        let (mut life, times) = (
            Life {
                sleeps_only_in_calls: cast.has_all_calls || cast.is_kernel(thread),
                ..Life::default()
            },
            window.start.max(track.begin)..window.end.min(track.end),
        );
        let latest = *calls.latest.of(id);
        stretches.each(thread, times.clone(), |stretch| {
            let length = stretch
                .end
                .min(times.end)
                .abs_diff(stretch.begin.max(times.start));
            let is_timed = (stretch.call)
                .is_some_and(|it| selection.window.start <= it.since && Some(it.since) <= latest);
            if selection.cpus.is_empty()
                || stretch
                    .cpu
                    .is_some_and(|cpu| selection.cpus.contains(&cpu.into()))
            {
                life.add(stretch, length, &cast, is_timed);
            }
        })?;
        let lives_throughout = u64::from(times == window);
        let is_idle = cast.is_idle(system, track);
        for measure in [
            Measure::Running,
            Measure::Interrupted,
            Measure::Runnable,
            Measure::Sleeping,
            Measure::Blocked,
            Measure::Waiting,
        ] {
            let amount = match (measure, life.states[measure as usize]) {
                // The scheduler cuts the same work into slices that vary, while their sum does not.
                (Measure::Running, amount) => Amount::exact(amount.total, amount.count),
                (_, amount) => amount,
            };
            let amount = Amount {
                idling: amount.idling * lives_throughout,
                ..amount
            };
            if !is_idle {
                add(Kind::Thread, name_of(track), None, measure, amount);
            }
        }
        for (call, (waits, runnable, regular)) in life.calls {
            if let Some(own) = calls.amounts.get_mut(&(id, call)) {
                let total = own
                    .total
                    .saturating_sub(waits.total.saturating_add(runnable));
                // How its own part varies is not known, so it is taken to as the whole does.
                let squares = own.squares * (total as f64 / own.total.max(1) as f64).powi(2);
                *own = Amount {
                    total,
                    squares,
                    idling: regular * lives_throughout,
                    ..*own
                };
                add(
                    Kind::Syscall,
                    cast.text(call).into(),
                    Some(name_of(track)),
                    Measure::Waiting,
                    waits,
                );
            }
        }
    }
    // Floating-point sums must not depend on the order of a hash table.
    for ((thread, name), own) in BTreeMap::from_iter(calls.amounts) {
        if is_wanted(cast.track(thread)) {
            add(
                Kind::Syscall,
                cast.text(name).into(),
                Some(name_of(cast.track(thread))),
                Measure::Own,
                own,
            );
        }
    }
    for ((thread, name), [own, whole]) in BTreeMap::from_iter(spans.finish(&cast).1) {
        if thread == NOBODY || is_wanted(cast.track(thread)) {
            add(Kind::Span, cast.text(name).into(), None, Measure::Own, own);
            add(
                Kind::Span,
                cast.text(name).into(),
                None,
                Measure::Total,
                whole,
            );
        }
    }
    Ok(run)
}
