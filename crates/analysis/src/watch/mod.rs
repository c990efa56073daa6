//! One pass over a recording, and what all its followers share: threads, calls and losses.

mod calls;
mod losses;
mod requests;

use std::collections::HashSet;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use foldhash::HashMap;
use sillage_model::{Batch, Event, Field};
use sillage_system::System;
use sillage_timeline::{Change, Scene, Service, Sink, State, Track, TrackId, TrackKind, Transfer};

use crate::cast::PerThread;
use crate::limits::Passed;
use crate::names::{Name, Names};
use crate::{Cast, ThreadId};
use calls::Calls;
pub(crate) use calls::{Lock, OpenCall, PlainFutexes, Subject};
use losses::Losses;
pub(crate) use losses::Start;
pub(crate) use requests::Requests;

pub struct Pass<'a> {
    pub system: &'a System,
    pub jobs: usize,
    /// Is shown each batch, in order.
    pub see: &'a mut (dyn FnMut(&Batch) + Send),
}

/// Which cases count. One does if it begins in the window, on one of the CPUs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Selection {
    pub window: Range<i64>,
    /// Empty for all.
    pub cpus: Vec<u32>,
    pub threads: Option<HashSet<ThreadId>>,
}

impl Default for Selection {
    fn default() -> Self {
        Self {
            window: i64::MIN..i64::MAX,
            cpus: Vec::new(),
            threads: None,
        }
    }
}

impl Selection {
    #[inline]
    pub(crate) fn admits(&self, start: Start, thread: Option<ThreadId>) -> bool {
        self.window.contains(&start.time)
            && (self.cpus.is_empty() || start.cpu.is_some_and(|cpu| self.cpus.contains(&cpu)))
            && (self.threads.as_ref()).is_none_or(|all| thread.is_some_and(|it| all.contains(&it)))
    }
}

pub(crate) struct Seen<'a> {
    pub event: &'a Event<'a>,
    pub scene: Scene<'a>,
    /// The one that ran. The idle task is none.
    pub thread: Option<ThreadId>,
    pub start: Start,
}

/// A call's exit.
pub(crate) struct Return<'a> {
    pub thread: ThreadId,
    pub name: Name,
    /// Its entry, unless that was not seen or events may be missing since.
    pub call: Option<&'a OpenCall>,
    pub end: &'a Start,
    pub result: Option<i64>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Needs {
    #[default]
    States,
    Calls,
    CallsWithPaths,
}

#[expect(unused_variables, reason = "the names are for whoever implements it")]
pub(crate) trait Follower: Send {
    fn needs(&self) -> Needs {
        Needs::States
    }

    /// Whether the pass is to end early.
    fn is_stopped(&self) -> bool {
        false
    }

    /// Whether [`Self::event`] is for the events of this class.
    fn wants(&self, class: usize) -> bool {
        false
    }

    fn event(&mut self, seen: &Seen<'_>, shared: &mut Shared<'_>) {}

    /// Of a CPU or a thread. A thread's mode on a CPU is left out: it is [`State::Running`].
    fn change(&mut self, track: TrackId, change: Change, shared: &mut Shared<'_>) {}

    fn entered(&mut self, thread: ThreadId, call: &OpenCall, seen: &Seen<'_>, shared: &Shared<'_>) {
    }

    fn returned(&mut self, exit: &Return<'_>, shared: &Shared<'_>) {}

    fn served(&mut self, service: Service, start: Start, end: i64, shared: &mut Shared<'_>) {}

    /// Just before the event that tells of it.
    fn completed(&mut self, transfer: Transfer, start: Start, shared: &mut Shared<'_>) {}
}

/// Ends the pass once its flag is set.
pub(crate) struct Until<'a>(pub &'a AtomicBool);

impl Follower for Until<'_> {
    fn is_stopped(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

pub(crate) struct Shared<'a> {
    pub system: &'a System,
    pub names: Names,
    pub losses: Losses,
    pub passed: Passed,
    pub plain_futexes: PlainFutexes,
    threads: PerThread<ThreadState>,
    bare: HashMap<ThreadId, Track>,
    /// By track and by machine, the trace.
    track_traces: Vec<usize>,
    machine_traces: Vec<usize>,
    /// By class.
    processes: Vec<Option<Field>>,
}

#[derive(Default)]
struct ThreadState {
    call: OpenCall,
    is_in_call: bool,
    is_running: bool,
    /// When it got the CPU that it has.
    arrived: Option<i64>,
}

impl ThreadState {
    #[inline]
    fn is_broken(&self, start: Start, losses: &Losses) -> bool {
        losses.since(
            start,
            self.arrived.is_some_and(|arrived| arrived <= start.time),
        )
    }
}

impl Shared<'_> {
    /// Whether events of a thread that is now running may be missing since `start`.
    #[inline]
    pub fn is_broken(&self, thread: Option<ThreadId>, start: Start) -> bool {
        match thread.and_then(|thread| self.threads.get(thread)) {
            Some(state) => state.is_broken(start, &self.losses),
            None => self.losses.since(start, false),
        }
    }

    /// Unlike a duration, this outlasts the losses of other CPUs, unless they hide the thread's state.
    pub fn call_of(&self, thread: TrackId) -> Option<&OpenCall> {
        let state = self.threads.get(ThreadId::Track(thread))?;
        (state.is_in_call && !self.losses.since(state.call.start, true)).then_some(&state.call)
    }

    /// The process of the thread that ran.
    pub fn process_of(&self, seen: &Seen<'_>) -> Option<i64> {
        match (&self.processes[seen.event.row.class as usize], seen.thread) {
            (Some(field), _) => Some(seen.event.integer(field)? as i64),
            (None, Some(ThreadId::Track(track))) => seen.scene.tracks[track as usize].pid,
            _ => None,
        }
    }

    pub fn start_of(&self, track: TrackId, change: Change) -> Start {
        let cpu = (change.cpu != Change::NO_CPU).then_some(change.cpu.into());
        (self.losses).start(change.time, self.track_traces[track as usize], cpu)
    }
}

struct Watcher<'a, 'f> {
    shared: Shared<'a>,
    followers: &'a mut [&'f mut dyn Follower],
    needs: Needs,
    calls: Calls,
    /// By class: a bit for each follower that wants it, and [`IS_CALL`].
    wanted: Vec<u8>,
}

const IS_CALL: u8 = 0x80;

impl Pass<'_> {
    pub(crate) fn run(&mut self, followers: &mut [&mut dyn Follower]) -> Cast {
        let (system, mut names) = (self.system, Names::default());
        let calls = Calls::new(system, &mut names);
        let needs = followers
            .iter()
            .map(|it| it.needs())
            .max()
            .unwrap_or_default();
        let wanted = |class| {
            let is_call = needs >= Needs::Calls && calls.includes(system, class);
            let bits = followers
                .iter()
                .enumerate()
                .map(|(bit, it)| u8::from(it.wants(class)) << bit);
            bits.sum::<u8>() | if is_call { IS_CALL } else { 0 }
        };
        let mut watcher = Watcher {
            wanted: (0..system.classes().len()).map(wanted).collect(),
            shared: Shared {
                processes: (system.classes().iter())
                    .map(|class| {
                        class
                            .context_field("pid")
                            .or_else(|| class.context_field("vpid"))
                    })
                    .collect(),
                system,
                names,
                losses: Losses::default(),
                passed: Passed::default(),
                plain_futexes: Default::default(),
                threads: PerThread::default(),
                bare: HashMap::default(),
                track_traces: Vec::new(),
                machine_traces: Vec::new(),
            },
            followers,
            needs,
            calls,
        };
        let timeline =
            sillage_timeline::build_with(system, self.jobs, &mut watcher, &mut *self.see);
        let Shared {
            bare,
            names,
            plain_futexes,
            passed,
            ..
        } = watcher.shared;
        let of_names = names.passed();
        let mut cast = Cast {
            has_all_calls: crate::notes::has_all_calls(&timeline.missing, system),
            pools: Default::default(),
            timeline,
            limit_warnings: Vec::new(),
            bare,
            names,
            plain_futexes,
        };
        for limit in passed.into_limits().into_iter().chain(of_names) {
            cast.warn_of(limit);
        }
        cast
    }
}

impl Watcher<'_, '_> {
    #[inline]
    fn thread_of(&mut self, event: &Event<'_>, scene: Scene<'_>) -> Option<ThreadId> {
        let running = scene.running();
        let Some(tid) = event.thread().and_then(|thread| thread.tid) else {
            return running.map(ThreadId::Track);
        };
        match running {
            Some(track) if scene.tracks[track as usize].number == tid => {
                Some(ThreadId::Track(track))
            }
            _ if tid == 0 => None,
            // In a PID namespace, events have ids that the scheduler does not know.
            _ => Some(match scene.thread(tid).or(running) {
                Some(track) => ThreadId::Track(track),
                None => self.meet(event, tid, scene.time),
            }),
        }
    }

    fn meet(&mut self, event: &Event<'_>, tid: i64, time: i64) -> ThreadId {
        let system = self.shared.system;
        let id = ThreadId::Bare {
            host: system.machine_of(event.segment.stream) as u32,
            tid: tid as u32,
        };
        let track = self.shared.bare.entry(id).or_insert_with(|| {
            let process = self.shared.processes[event.row.class as usize].as_ref();
            Track {
                pid: process.and_then(|field| Some(event.integer(field)? as i64)),
                is_rtos_thread: system.rtos_map(event.class.trace).is_some(),
                is_active: true,
                ..Track::new(TrackKind::Thread, 0, tid, String::new(), time)
            }
        });
        let name = event
            .thread()
            .map_or(&[][..], |thread| thread.name.as_bytes());
        if !name.is_empty() && name != track.name.as_bytes() {
            track.name = String::from_utf8_lossy(name).into();
        }
        track.end = time;
        id
    }

    #[inline(always)]
    fn call(&mut self, seen: &Seen<'_>) -> Option<()> {
        let (thread, shared) = (seen.thread?, &mut self.shared);
        let step = self
            .calls
            .step(shared.system, seen.event, &mut shared.names)?;
        let state = shared.threads.of(thread);
        let is_open = state.is_in_call
            && step.name.is_none_or(|name| name == state.call.name)
            && !state.is_broken(state.call.start, &shared.losses);
        state.is_in_call = !step.is_exit && !step.is_unpaired();
        if step.is_exit && step.is_unpaired() {
            return None;
        }
        if !step.is_exit {
            step.enter(
                seen,
                &mut shared.names,
                &mut shared.plain_futexes,
                &mut state.call,
            );
        }
        let call = &shared.threads.get(thread)?.call;
        if !step.is_exit {
            (self.followers.iter_mut()).for_each(|it| it.entered(thread, call, seen, shared));
            return Some(());
        }
        let exit = Return {
            thread,
            name: step.name.or(is_open.then_some(call.name))?,
            call: is_open.then_some(call),
            end: &seen.start,
            result: step.result(seen.event),
        };
        (self.followers.iter_mut()).for_each(|it| it.returned(&exit, shared));
        Some(())
    }
}

impl Sink for Watcher<'_, '_> {
    const SEES_EVENTS: bool = true;

    fn is_stopped(&self) -> bool {
        self.followers.iter().any(|it| it.is_stopped())
    }

    fn added_machine(&mut self, trace: usize) {
        self.shared.machine_traces.push(trace);
    }

    fn added_track(&mut self, machine: usize) {
        (self.shared.track_traces).push(self.shared.machine_traces[machine]);
    }

    #[inline]
    fn change(&mut self, track: TrackId, mut change: Change) {
        let is_on_cpu = change.state.is_some_and(State::is_on_cpu);
        let is_running = is_on_cpu && !matches!(change.state, Some(State::Irq | State::Softirq));
        let thread = self.shared.threads.of_track(track);
        if std::mem::replace(&mut thread.is_running, is_running) && is_running
            || change.state > Some(State::CpuUnknown)
        {
            return;
        }
        if is_running {
            change.state = Some(State::Running);
        }
        (self.followers.iter_mut()).for_each(|it| it.change(track, change, &mut self.shared));
        let thread = self.shared.threads.of_track(track);
        thread.arrived = is_on_cpu.then(|| thread.arrived.unwrap_or(change.time));
        if change.state == Some(State::Unknown)
            && self.shared.losses.since(thread.call.start, false)
        {
            thread.is_in_call = false;
        }
    }

    fn served(&mut self, service: Service, machine: usize, cpu: u16, time: i64) {
        let trace = self.shared.machine_traces[machine];
        let start = self.shared.losses.start_before(service.since, trace, cpu);
        (self.followers.iter_mut())
            .for_each(|it| it.served(service, start, time, &mut self.shared));
    }

    fn completed(&mut self, transfer: Transfer, machine: usize, cpu: u16) {
        let trace = self.shared.machine_traces[machine];
        let start = self.shared.losses.start_before(transfer.issued, trace, cpu);
        (self.followers.iter_mut()).for_each(|it| it.completed(transfer, start, &mut self.shared));
    }

    fn lost(&mut self, stream: usize, cpu: Option<u32>, end: i64) {
        self.shared.losses.add(self.shared.system, stream, cpu, end);
    }

    fn wants_descriptors(&self) -> bool {
        self.needs == Needs::CallsWithPaths
    }

    #[inline]
    fn wants(&self, class: usize) -> bool {
        self.wanted[class] != 0 || self.shared.losses.is_any_open()
    }

    #[inline]
    fn event(&mut self, event: &Event<'_>, scene: Scene<'_>) {
        self.shared.losses.heard(event.segment.stream, scene.time);
        let wanted = self.wanted[event.row.class as usize];
        if wanted == 0 {
            return;
        }
        let seen = Seen {
            thread: self.thread_of(event, scene),
            start: (self.shared.losses).start(scene.time, event.class.trace, event.segment.cpu),
            event,
            scene,
        };
        if wanted & IS_CALL != 0 {
            self.call(&seen);
        }
        for (bit, follower) in self.followers.iter_mut().enumerate() {
            if wanted >> bit & 1 == 1 {
                follower.event(&seen, &mut self.shared);
            }
        }
    }
}
