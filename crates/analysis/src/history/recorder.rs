//! From states and events to stretches.
//!
//! A state changes before its event is seen. What only the event tells, such as a priority or a
//! waker, is therefore filled in afterwards.

use std::ops::Range;

use foldhash::HashMap;
use sillage_model::EventClass;
use sillage_system::{Role, System};
use sillage_timeline::{Change, Service, State, TrackId, Transfer};

use super::log::Log;
use super::rules::{Rule, rule};
use super::wakers::Wakers;
use super::{Doing, InCall, Priority, Stretch, Waker};
use crate::ThreadId;
use crate::cast::PerThread;
use crate::limits::{Limit, Passed, or_in_tests};
use crate::names::Name;
use crate::recent::Recent;
use crate::watch::{Follower, Lock, Needs, OpenCall, Return, Seen, Shared, Start, Subject};

/// A call that is never stopped and is shorter than this counts as plain running.
const LONG_CALL_NS: i64 = 100_000;
const OBJECTS: Limit = Limit {
    most: or_in_tests(1 << 16, 1 << 10),
    things: "mutexes and semaphores whose releases are remembered",
    consequence: "a wait for one may lack its waker",
};

pub struct Recorder {
    pub log: Log,
    /// By thread that was seen to be made: its parent.
    pub parents: HashMap<TrackId, TrackId>,
    /// By class.
    rules: Vec<Option<Box<Rule>>>,
    wakers: Wakers,
    tracks: PerThread<Now>,
    /// By trace and object, who released it last and when.
    releases: Recent<(u32, u64), (Waker, i64)>,
}

#[derive(Default)]
struct Now {
    /// Its end and its call are not set.
    open: Option<Stretch>,
    priority: Option<Priority>,
    /// A wake-up that has begun, and when.
    waking: Option<(Waker, i64)>,
    does_softirqs: bool,
    /// The kernel's lock that it waits for, and since when.
    lock: Option<(u64, i64)>,
}

/// Whether a thread of this name has no other work than softirqs.
fn does_softirqs(name: &str) -> bool {
    ["ksoftirqd/", "ktimers/", "ktimersoftd/", "rcuc/"]
        .iter()
        .any(|prefix| name.starts_with(prefix))
}

fn doing_of(state: State, value: Option<u32>) -> Doing {
    match (state, value) {
        (State::Irq | State::Softirq | State::CpuIrq | State::CpuSoftirq, Some(track)) => {
            Doing::Interrupted(track)
        }
        (State::CpuBusy, Some(thread)) => Doing::Holding(thread, None),
        (State::CpuIdle | State::CpuVacant, _) => Doing::Idle,
        _ if state.is_on_cpu() => Doing::Running,
        (State::Preempted | State::Woken | State::Forked | State::Runnable | State::Ready, _) => {
            Doing::Runnable
        }
        (State::Blocked | State::NotRunning | State::Uninterruptible | State::Stopped, _)
        | (State::Zombie | State::Sleeping | State::Waiting | State::IdleWorker, _) => {
            Doing::Waiting(state, Waker::Unseen)
        }
        _ => Doing::Unknown,
    }
}

impl Recorder {
    pub fn new(system: &System) -> Self {
        let mut has_waking = vec![false; system.recording.traces.len()];
        (system.classes().iter())
            .for_each(|it| has_waking[it.trace] |= it.name.ends_with("sched_waking"));
        let rule = |(index, class): (_, &EventClass)| {
            rule(system, index, class, has_waking[class.trace]).map(Box::new)
        };
        Self {
            log: Log::default(),
            parents: HashMap::default(),
            rules: system.classes().iter().enumerate().map(rule).collect(),
            wakers: Wakers::new(system.classes()),
            tracks: PerThread::default(),
            releases: Recent::new(OBJECTS),
        }
    }

    /// Logs the open stretch as far as `time`, from where it goes on.
    fn cut(&mut self, track: TrackId, time: i64, call: Option<&OpenCall>) {
        let now = self.tracks.of_track(track);
        let Some(open) = now.open.as_mut().filter(|open| open.begin < time) else {
            return;
        };
        let mut stretch = Stretch {
            end: time,
            priority: now.priority,
            ..*open
        };
        open.begin = time;
        let lock = now.lock.map(|(address, since)| InCall {
            name: Name::OTHER,
            subject: Subject::Lock(Lock::Kernel, address),
            since,
        });
        if let Doing::Holding(thread, _) = stretch.doing {
            stretch.priority = self.tracks.of_track(thread).priority;
        }
        let call = call.map(|it| InCall {
            name: it.name,
            subject: it.subjects[0],
            since: it.start.time,
        });
        for call in call
            .into_iter()
            .chain(lock)
            .filter(|call| call.since < time)
        {
            if call.since > stretch.begin {
                self.log.push(
                    track,
                    Stretch {
                        end: call.since,
                        ..stretch
                    },
                );
                stretch.begin = call.since;
            }
            stretch.call = Some(call);
        }
        self.log.push(track, stretch);
    }

    /// Gives the running time of a call, or of a wait for a lock, a stretch of its own if it is notable.
    #[inline]
    fn end_call(&mut self, thread: TrackId, times: Range<i64>, call: Option<&OpenCall>) {
        let open = self.tracks.of_track(thread).open.as_ref();
        if open.is_some_and(|open| open.begin > times.start)
            || times.end.saturating_sub(times.start) >= LONG_CALL_NS
        {
            self.cut(thread, times.end, call);
        }
    }

    fn wake(&mut self, thread: TrackId, waker: Waker, time: i64) {
        let now = self.tracks.of_track(thread);
        if !matches!(
            now.open,
            Some(Stretch {
                doing: Doing::Runnable,
                ..
            })
        ) {
            now.waking = Some((waker, time));
        } else if let Some(Stretch {
            doing: Doing::Waiting(_, unseen @ Waker::Unseen),
            ..
        }) = self.log.last(thread).filter(|last| last.end == time)
        {
            *unseen = waker;
        }
    }

    fn set_priority(&mut self, thread: TrackId, priority: Priority, time: i64) {
        self.tracks.of_track(thread).priority = Some(priority);
        if let Some(last) = self.log.last(thread).filter(|last| last.end == time) {
            last.priority.get_or_insert(priority);
        }
    }

    fn queue(&mut self, thread: TrackId, cpu: Option<i128>) {
        if let Some(
            open @ Stretch {
                doing: Doing::Runnable,
                ..
            },
        ) = &mut self.tracks.of_track(thread).open
        {
            open.cpu = cpu.and_then(|cpu| cpu.try_into().ok());
        }
    }

    fn follow(&mut self, rule: &Rule, seen: &Seen<'_>, shared: &mut Shared<'_>) -> Option<()> {
        let (event, time, system) = (seen.event, seen.start.time, shared.system);
        let thread = |field| seen.scene.thread(event.integer(field)? as i64);
        let priority = |field| {
            let value = i16::try_from(event.integer(field)?).ok()?;
            Some(match system.rtos_map(event.class.trace) {
                Some(_) => Priority::Rtos(value),
                None if system.platform_of(event.class).uses_kernel_names() => {
                    Priority::Linux(value)
                }
                None => Priority::Linux(value.checked_add(100)?),
            })
        };
        match rule {
            Rule::Clue(clue) => self.wakers.note(clue, seen, &shared.passed),
            Rule::Switch(threads) => {
                self.wakers.forget(seen);
                for (thread, priority) in (threads.iter().flatten())
                    .filter_map(|(id, value)| thread(id).zip(priority(value)))
                {
                    self.set_priority(thread, priority, time);
                    self.tracks.of_track(thread).does_softirqs =
                        does_softirqs(&seen.scene.tracks[thread as usize].name);
                }
            }
            Rule::Priority(id, value) => {
                let thread = thread(id)?;
                if matches!(self.tracks.of_track(thread).open?.doing, Doing::Runnable) {
                    self.cut(thread, time, shared.call_of(thread));
                }
                self.tracks.of_track(thread).priority = priority(value);
            }
            Rule::Wake {
                thread: id,
                queue,
                rank,
                tells_waker,
                is_sure,
            } => {
                let thread = thread(id)?;
                if *tells_waker {
                    let waker = match does_softirqs(&seen.scene.tracks[thread as usize].name) {
                        true => self.wakers.waker_of_softirqs(seen, *is_sure),
                        false => self.wakers.waker(seen, *is_sure),
                    };
                    self.wake(thread, waker, time);
                }
                if let Some(priority) = rank.as_ref().and_then(priority) {
                    self.tracks.of_track(thread).priority = Some(priority);
                }
                if self.tracks.of_track(thread).open?.begin == time
                    || self.tracks.of_track(thread).open?.cpu.is_none()
                {
                    self.queue(thread, event.integer(queue.as_ref()?));
                }
            }
            Rule::Migration { thread: id, to } => {
                let thread = thread(id)?;
                if let Stretch {
                    doing: Doing::Runnable,
                    cpu: Some(_),
                    ..
                } = self.tracks.of_track(thread).open?
                {
                    self.cut(thread, time, shared.call_of(thread));
                }
                self.queue(thread, event.integer(to));
            }
            Rule::Contention(address, begins) => {
                let thread = seen
                    .scene
                    .running()
                    .filter(|_| seen.scene.service().is_none())?;
                let (now, address) = (self.tracks.of_track(thread), event.integer(address)? as u64);
                let since = now.lock.filter(|lock| lock.0 == address).map(|lock| lock.1);
                if *begins {
                    now.lock = Some((address, since.unwrap_or(time)));
                } else {
                    self.end_call(thread, since?..time, shared.call_of(thread));
                    self.tracks.of_track(thread).lock = None;
                }
            }
            Rule::Ready => {
                let Role::Ready(subject) = system.role_of(event.row.class as usize)? else {
                    return None;
                };
                self.wake(
                    seen.scene.thread(subject.id(event)?)?,
                    self.wakers.waker(seen, true),
                    time,
                );
            }
            Rule::Release(object) => {
                let key = (seen.start.trace, event.integer(object)? as u64);
                self.releases
                    .insert(key, (self.wakers.waker(seen, true), time));
            }
        }
        Some(())
    }

    /// An RTOS's thread has got the object that it waited for, so it was ready from its release on.
    fn acquire(&mut self, thread: TrackId, object: (u32, u64), passed: &Passed) -> Option<()> {
        let (waker, time) = self.releases.get(&object, passed)?;
        let last = self
            .log
            .last(thread)
            .filter(|last| (last.begin + 1..=last.end).contains(&time))?;
        let Doing::Waiting(State::NotRunning | State::Blocked, Waker::Unseen) = last.doing else {
            return None;
        };
        let ready = Stretch {
            begin: time,
            doing: Doing::Runnable,
            ..*last
        };
        (last.end, last.doing) = (time, Doing::Waiting(State::Blocked, waker));
        (ready.length() > 0).then(|| self.log.push(thread, ready))
    }
}

impl Follower for Recorder {
    fn needs(&self) -> Needs {
        Needs::CallsWithPaths
    }

    fn wants(&self, class: usize) -> bool {
        self.rules[class].is_some()
    }

    fn event(&mut self, seen: &Seen<'_>, shared: &mut Shared<'_>) {
        let class = seen.event.row.class as usize;
        if let Some(rule) = self.rules[class].take() {
            self.follow(&rule, seen, shared);
            self.rules[class] = Some(rule);
        }
    }

    fn served(&mut self, service: Service, start: Start, end: i64, _: &mut Shared<'_>) {
        self.wakers.served(service, start, end);
    }

    fn completed(&mut self, transfer: Transfer, _: Start, _: &mut Shared<'_>) {
        self.wakers.completed(transfer);
    }

    fn change(&mut self, track: TrackId, change: Change, shared: &mut Shared<'_>) {
        let value = Some(change.value).filter(|&value| value != Change::NO_VALUE);
        let cpu = Some(change.cpu).filter(|&cpu| cpu != Change::NO_CPU);
        let now = self.tracks.of_track(track);
        // A fault is its thread's own work.
        let is_held = |open: Stretch| matches!(open.doing, Doing::Holding(thread, None) if Some(thread) == value);
        if change.state == Some(State::CpuTrap)
            || change.state == Some(State::CpuBusy) && now.open.is_some_and(is_held)
        {
            return;
        }
        if let Some(open) = &mut now.open {
            let woken_at = change.time.saturating_sub(change.lead.into());
            match (&mut open.doing, change.state) {
                (Doing::Waiting(_, waker), Some(State::Woken)) => {
                    // A thread that is woken as it leaves its CPU is told to be so from then.
                    let is_its =
                        |&(_, time): &(_, i64)| time == woken_at || change.lead == u32::MAX;
                    *waker = now
                        .waking
                        .take()
                        .filter(is_its)
                        .map_or(Waker::Unseen, |it| it.0);
                }
                (Doing::Waiting(_, waker), None) => *waker = Waker::Nothing,
                (Doing::Runnable | Doing::Waiting(..), Some(state)) if state.is_on_cpu() => {
                    open.cpu = cpu.or(open.cpu)
                }
                _ => {}
            }
        }
        let doing = match (
            now.open.map(|it| it.doing),
            change.state.map(|it| doing_of(it, value)),
        ) {
            (Some(Doing::Holding(thread, _)), Some(Doing::Interrupted(by))) => {
                Some(Doing::Holding(thread, Some(by)))
            }
            _ if now.does_softirqs && change.state == Some(State::Softirq) => Some(Doing::Running),
            (_, doing) => doing,
        };
        self.cut(track, change.time, shared.call_of(track));
        if let (Some(State::Forked), Some(parent)) = (change.state, value) {
            self.parents.insert(track, parent);
        }
        let open = change.state.zip(doing).map(|(state, doing)| Stretch {
            // The others are told from where their wakers are.
            cpu: cpu.filter(|_| !matches!(state, State::Woken | State::Forked | State::Runnable)),
            ..Stretch::new(change.time, change.time, doing)
        });
        let now = self.tracks.of_track(track);
        (now.open, now.lock) = (
            open,
            now.lock.filter(|_| change.state != Some(State::Unknown)),
        );
        if open.is_none() {
            self.log.end(track);
        }
    }

    #[inline]
    fn returned(&mut self, exit: &Return<'_>, shared: &Shared<'_>) {
        let (ThreadId::Track(thread), Some(call)) = (exit.thread, exit.call) else {
            return;
        };
        if let (false, Subject::Lock(_, object), Some(0)) =
            (call.is_system_call, call.subjects[0], exit.result)
        {
            self.acquire(thread, (call.start.trace, object), &shared.passed);
        }
        self.tracks.of_track(thread).lock = None;
        self.end_call(thread, call.start.time..exit.end.time, Some(call));
    }
}
