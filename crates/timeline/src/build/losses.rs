//! When a stream tells nothing: before its beginning, in its gaps, and after its end.
//!
//! No event comes at most of these times, so timers mark them.

use std::cmp::Reverse;

use sillage_model::{Gap, GapKind, NO_TIME, Thread};

use super::{Pass, StreamRole};
use crate::fact::Who;
use crate::tracker::Doubt;
use crate::{Loss, Sink};

/// With a stream's index.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Timer {
    Begins,
    /// The end of a packet during which events were discarded. They come, as a rule, after its last.
    DiscardEnds(Option<u32>),
    Ends,
}

impl<S: Sink> Pass<'_, S> {
    pub(super) fn prepare(&mut self, index: usize, role: StreamRole) {
        let stream = &self.system.recording.streams[index];
        self.machines[role.machine].cpu(stream.cpu.unwrap_or(0), &mut self.tracks);
        let (begin, end) = stream.span.unwrap_or((self.now, i64::MAX));
        if begin > self.now {
            self.add_edge(
                index,
                (self.now, begin),
                "not yet being recorded, or overwritten",
            );
            if role.schedules {
                self.machines[role.machine].doubt(Doubt {
                    begin: self.now,
                    end: begin,
                    is_total: true,
                });
            }
        }
        let has_all = !self.adapter.recorded[stream.trace].only_some_threads;
        let first = (role.has_switches && has_all)
            .then(|| self.system.first_thread(index))
            .flatten();
        self.first_threads
            .extend(first.map(|(_, thread)| (index, thread)));
        self.timers
            .push(Reverse((begin.max(self.now), index, Timer::Begins)));
        self.timers
            .push(Reverse((end.saturating_add(1), index, Timer::Ends)));
    }

    /// Outside a stream's span its CPU is unknown. For an RTOS that is no sign of a loss: the span
    /// is as a rule only that of the stream's events.
    fn add_edge(&mut self, index: usize, times: (i64, i64), cause: &str) {
        let stream = &self.system.recording.streams[index];
        if self.system.rtos_map(stream.trace).is_none() {
            self.tracks.sink.lost(index, stream.cpu, times.1);
            self.add_loss(index, stream.cpu, times, cause.into(), false);
        }
    }

    fn add_loss(
        &mut self,
        stream: usize,
        cpu: Option<u32>,
        (begin, end): (i64, i64),
        cause: String,
        is_damage: bool,
    ) {
        let machine = self.streams[stream].map_or(0, |role| role.machine);
        self.losses.push(Loss {
            machine,
            cpu,
            begin,
            end,
            cause,
            is_damage,
        });
    }

    pub(super) fn next_timer(&self) -> i64 {
        self.timers.peek().map_or(i64::MAX, |timer| timer.0.0)
    }

    #[cold]
    pub(super) fn run_timers(&mut self, until: i64) {
        while self.next_timer() <= until
            && let Some(Reverse((time, stream, timer))) = self.timers.pop()
            && let Some(role) = self.streams[stream]
        {
            let own_cpu = self.system.recording.streams[stream].cpu;
            let number = if let Timer::DiscardEnds(cpu) = timer {
                cpu
            } else {
                own_cpu
            };
            let (machine, tracks) = (&mut self.machines[role.machine], &mut self.tracks);
            let cpu = machine.cpu(number.unwrap_or(0), tracks);
            match timer {
                Timer::Begins => {
                    if let Some(Thread {
                        tid: Some(tid),
                        name,
                    }) = self.first_threads.remove(&stream)
                    {
                        machine.begin_with(
                            cpu,
                            Who {
                                tid,
                                name: name.as_bytes(),
                            },
                            time,
                            tracks,
                        );
                    }
                }
                Timer::DiscardEnds(_) => {
                    machine.lose(cpu, machine.last_heard(cpu), role.has_switches, tracks)
                }
                Timer::Ends => {
                    let time = time.max(self.now);
                    self.lose(
                        stream,
                        own_cpu,
                        Doubt {
                            begin: time,
                            end: i64::MAX,
                            is_total: true,
                        },
                    );
                    self.add_edge(stream, (time, i64::MAX), "no longer being recorded");
                }
            }
        }
    }

    fn lose(&mut self, stream: usize, cpu: Option<u32>, doubt: Doubt) {
        let Some(role) = self.streams[stream] else {
            return;
        };
        let machine = &mut self.machines[role.machine];
        let cpu = machine.cpu(cpu.unwrap_or(0), &mut self.tracks);
        machine.lose(cpu, doubt.begin, role.has_switches, &mut self.tracks);
        if role.schedules {
            machine.doubt(doubt);
        }
    }

    /// The merge puts a gap where it begins, so the time so far is as good as its own, and is never
    /// past the last event.
    pub(super) fn gap(&mut self, gap: &Gap) {
        if !gap.hides_events() {
            return;
        }
        let stream = &self.system.recording.streams[gap.stream];
        // LTTng counts what it drops among the events that it keeps. perf and ftrace lose a whole stretch.
        let is_stretch =
            gap.end.is_some() && self.system.platforms[stream.trace].uses_kernel_names();
        let is_total = is_stretch || !matches!(gap.kind, GapKind::DiscardedEvents(_));
        let end = gap
            .end
            .unwrap_or(if is_total { i64::MAX } else { self.now })
            .max(self.now);
        // What an RTOS overwrote before a CPU's first event may go back any length of time.
        let is_first = self.system.rtos_map(stream.trace).is_some()
            && gap
                .end
                .is_some_and(|end| stream.span.is_some_and(|(first, _)| end <= first));
        let begin = gap
            .begin
            .unwrap_or(if is_first { NO_TIME } else { self.now });
        self.run_timers(self.now);
        (self.tracks.sink).lost(gap.stream, gap.cpu.or(stream.cpu), end);
        self.lose(
            gap.stream,
            gap.cpu.or(stream.cpu),
            Doubt {
                begin: self.now,
                end,
                is_total,
            },
        );
        self.add_loss(
            gap.stream,
            gap.cpu,
            (begin.max(self.tracks.begin), end),
            gap.kind.to_string(),
            gap.is_damage(),
        );
        if !is_total && self.streams[gap.stream].is_some() {
            self.timers
                .push(Reverse((end, gap.stream, Timer::DiscardEnds(gap.cpu))));
        }
    }
}
