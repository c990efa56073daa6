//! The timeline's states, as the events of Linux that Perfetto knows, with counters and losses.

use std::sync::atomic::Ordering;

use sillage_analysis::{Cast, Pass};
use sillage_timeline::{Change, Sink, State, TrackId, TrackKind};

use crate::Writer;
use crate::messages::{
    COUNTER, Frequency, Kernel, KernelEvent, Packet, Switch, SystemInfo, TrackEvent, Waking,
};
use crate::writer::Track;

/// Perfetto reads `prev_state` by the kernel's release, and only from this one on can it be unknown.
const STATE_LAYOUT: &str = "4.14.0-state-layout";
const UNKNOWN: i64 = 0x8000;

fn prev_state(state: Option<State>) -> i64 {
    match state {
        Some(State::Preempted | State::Woken | State::Runnable | State::Ready) => 0,
        Some(State::Sleeping) => 1,
        Some(State::Uninterruptible | State::Blocked) => 2,
        Some(State::Stopped) => 4,
        None => 0x10,
        Some(State::Zombie) => 0x20,
        Some(State::IdleWorker) => 0x80,
        _ => UNKNOWN,
    }
}

#[derive(Clone, Copy, Default)]
struct Known {
    /// For a CPU.
    running: Option<TrackId>,
    /// For a thread.
    is_on_cpu: bool,
    cpu: Option<u16>,
    /// How and when it last left a CPU.
    left: Option<(Option<State>, i64)>,
}

struct Scheduling<'a, 'w> {
    out: &'a mut Writer<'w>,
    tracks: &'a [sillage_timeline::Track],
    known: Vec<Known>,
    /// A CPU, a time and two threads. It waits to hear how the first has left.
    switch: Option<(TrackId, i64, [Option<TrackId>; 2])>,
    unknown_states: u64,
}

impl Scheduling<'_, '_> {
    fn thread(&self, id: TrackId) -> Option<TrackId> {
        let track = self.tracks.get(id as usize)?;
        (track.kind == TrackKind::Thread).then_some(id)
    }

    fn who(&self, thread: Option<TrackId>) -> (i32, String) {
        let track = thread.map(|it| &self.tracks[it as usize]);
        track.map_or((0, "swapper".into()), |it| {
            (it.number as i32, it.name.clone())
        })
    }

    fn flush(&mut self) {
        let Some((cpu, time, [prev, next])) = self.switch.take() else {
            return;
        };
        let left = |thread: TrackId| {
            self.known[thread as usize]
                .left
                .filter(|left| left.1 == time)
        };
        let prev_state = prev.map_or(0, |it| left(it).map_or(UNKNOWN, |left| prev_state(left.0)));
        self.unknown_states += u64::from(prev_state == UNKNOWN);
        let ((prev_tid, prev_name), (next_tid, next_name)) = (self.who(prev), self.who(next));
        let switch = Some(Switch {
            prev_name,
            prev_tid,
            prev_state,
            next_name,
            next_tid,
        });
        let (cpu, tid) = (&self.tracks[cpu as usize], prev_tid as u32);
        self.out.kernel_event(
            cpu.machine,
            cpu.number as u32,
            time,
            KernelEvent {
                tid,
                switch,
                ..Default::default()
            },
        );
    }
}

impl Sink for Scheduling<'_, '_> {
    fn is_stopped(&self) -> bool {
        self.out.stop.load(Ordering::Relaxed)
    }

    fn change(&mut self, id: TrackId, change: Change) {
        let Some(track) = self.tracks.get(id as usize) else {
            return;
        };
        let (
            machine,
            Change {
                time, state, value, ..
            },
        ) = (track.machine, change);
        match (track.kind, state) {
            (
                TrackKind::Cpu,
                Some(State::CpuBusy | State::CpuIdle | State::CpuVacant | State::CpuUnknown),
            ) => {
                let next = self.thread(value).filter(|_| state == Some(State::CpuBusy));
                let prev = std::mem::replace(&mut self.known[id as usize].running, next);
                if prev != next {
                    self.flush();
                    self.switch = Some((id, time, [prev, next]));
                }
            }
            (TrackKind::Thread, _) => {
                let (known, is_on_cpu) = (
                    &mut self.known[id as usize],
                    state.is_some_and(State::is_on_cpu),
                );
                if std::mem::replace(&mut known.is_on_cpu, is_on_cpu) && !is_on_cpu {
                    known.left = Some((state, time));
                }
                known.cpu = Some(change.cpu)
                    .filter(|&cpu| is_on_cpu && cpu != Change::NO_CPU)
                    .or(known.cpu);
                if matches!(state, Some(State::Woken | State::Forked | State::Ready))
                    && change.cpu != Change::NO_CPU
                {
                    // Of two events at one time, Perfetto takes the first written for the earlier.
                    if self.switch.is_some_and(|switch| switch.2[0] == Some(id)) {
                        self.flush();
                    }
                    let ((tid, name), (waker, _)) =
                        (self.who(Some(id)), self.who(self.thread(value)));
                    let event = KernelEvent {
                        tid: waker as u32,
                        waking: Some(Waking { name, tid }),
                        ..Default::default()
                    };
                    if self.known[id as usize].left != Some((state, time)) {
                        let cpu = self
                            .thread(value)
                            .and_then(|waker| self.known[waker as usize].cpu);
                        self.out.kernel_event(
                            machine,
                            cpu.unwrap_or(change.cpu).into(),
                            time,
                            event,
                        );
                    }
                }
            }
            (_, Some(State::Frequency)) => {
                let (cpu, kilohertz) = (track.number as u32, value);
                let frequency = Some(Frequency { kilohertz, cpu });
                self.out.kernel_event(
                    machine,
                    cpu,
                    time,
                    KernelEvent {
                        frequency,
                        ..Default::default()
                    },
                );
            }
            (
                _,
                Some(State::DiskIdle | State::DiskReading | State::DiskWriting | State::DiskBoth),
            ) => {
                let counter = self
                    .out
                    .counter(machine, &format!("{}: requests in flight", track.name));
                let value = Some(if state == Some(State::DiskIdle) {
                    0
                } else {
                    value.into()
                });
                self.out.event(
                    counter,
                    time,
                    TrackEvent {
                        kind: COUNTER,
                        value,
                        ..Default::default()
                    },
                );
            }
            _ => {}
        }
    }
}

impl Writer<'_> {
    pub fn scheduling(&mut self, pass: &mut Pass<'_>, cast: &Cast) {
        let (timeline, tracks) = (&cast.timeline, &cast.timeline.tracks);
        for machine in 0..timeline.machines.len() {
            let kernel = Some(Kernel {
                name: "Linux".into(),
                release: STATE_LAYOUT.into(),
            });
            self.packet(
                machine as u32,
                Packet {
                    system: Some(SystemInfo { kernel }),
                    ..Packet::default()
                },
            );
        }
        for (lane, loss) in timeline.losses.iter().enumerate() {
            // Those of one CPU overlap only if they are of several channels.
            let others = timeline.losses[..lane].iter().rev().take(64);
            let lane = if others
                .into_iter()
                .any(|it| it.cpu == loss.cpu && it.end > loss.begin)
            {
                lane
            } else {
                0
            };
            let name = loss
                .cpu
                .map_or("Lost events".into(), |cpu| format!("CPU {cpu} lost events"));
            let track = self.lane(Track::top(loss.machine), &name, lane);
            self.slice(
                track,
                (loss.begin, Some(loss.end.abs_diff(loss.begin))),
                &loss.cause,
                Vec::new(),
            );
        }
        let mut sink = Scheduling {
            out: self,
            tracks,
            known: vec![Known::default(); tracks.len()],
            switch: None,
            unknown_states: 0,
        };
        sillage_timeline::build_with(pass.system, pass.jobs, &mut sink, &mut *pass.see);
        sink.flush();
        if let unknown @ 1.. = sink.unknown_states {
            let times = sillage_model::words::count(unknown, "time");
            self.written.notes.push(format!("{times}, the trace does not tell why a thread left its CPU; Perfetto counts these as task_state_invalid"));
        }
    }
}
