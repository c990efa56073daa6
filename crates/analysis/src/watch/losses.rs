//! Whether events may be missing between two that seem to make a pair.

use foldhash::HashMap;
use sillage_system::System;

/// When and where the first event of a pair came.
#[derive(Clone, Copy, Debug, Default)]
pub struct Start {
    pub time: i64,
    pub trace: u32,
    pub cpu: Option<u32>,
    /// How many losses had been told by then.
    losses: u32,
}

impl Start {
    /// An earlier moment on the same CPU.
    pub fn at(self, time: i64) -> Self {
        Self { time, ..self }
    }
}

#[derive(Clone, Copy)]
struct Latest {
    /// The count of losses just after it.
    number: u32,
    end: i64,
}

#[derive(Default)]
pub struct Losses {
    count: u32,
    /// By trace and CPU, where no CPU stands for a loss that may be any CPU's.
    of_cpus: HashMap<(u32, Option<u32>), Latest>,
    of_traces: HashMap<u32, Latest>,
    /// Streams with a loss whose end is not known. Their next event ends it.
    open: Vec<(usize, u32, Option<u32>)>,
}

impl Losses {
    pub fn add(&mut self, system: &System, stream: usize, cpu: Option<u32>, end: i64) {
        let trace = system.recording.streams[stream].trace as u32;
        if end == i64::MAX && !self.open.contains(&(stream, trace, cpu)) {
            self.open.push((stream, trace, cpu));
        }
        self.note(trace, cpu, if end == i64::MAX { i64::MIN } else { end });
    }

    fn note(&mut self, trace: u32, cpu: Option<u32>, end: i64) {
        self.count = self.count.saturating_add(1);
        let new = Latest {
            number: self.count,
            end,
        };
        for latest in [
            self.of_cpus.entry((trace, cpu)).or_insert(new),
            self.of_traces.entry(trace).or_insert(new),
        ] {
            *latest = Latest {
                end: latest.end.max(end),
                ..new
            };
        }
    }

    #[inline]
    pub fn is_any_open(&self) -> bool {
        !self.open.is_empty()
    }

    #[inline]
    pub fn heard(&mut self, stream: usize, time: i64) {
        if let Some(place) = self.open.iter().position(|open| open.0 == stream) {
            let (_, trace, cpu) = self.open.swap_remove(place);
            self.note(trace, cpu, time);
        }
    }

    #[inline]
    pub fn start(&self, time: i64, trace: usize, cpu: Option<u32>) -> Start {
        Start {
            time,
            trace: trace as u32,
            cpu,
            losses: self.count,
        }
    }

    /// For a pair that is known only at its end. A loss of no length may be missed, but the
    /// trackers forget what is open at every loss.
    pub fn start_before(&self, time: i64, trace: usize, cpu: u16) -> Start {
        self.start(time, trace, Some(cpu.into()))
    }

    /// If all that matters `is_on_one_cpu`, the other CPUs' losses do not count.
    #[inline]
    pub fn since(&self, start: Start, is_on_one_cpu: bool) -> bool {
        self.count > 0 && self.look(start, start.cpu.filter(|_| is_on_one_cpu))
    }

    fn look(&self, start: Start, only: Option<u32>) -> bool {
        let tells = |it: Option<&Latest>| {
            it.is_some_and(|it| it.number > start.losses || it.end > start.time)
        };
        let concerns = |cpu: Option<u32>| only.is_none() || cpu.is_none() || cpu == only;
        let is_open =
            (self.open.iter()).any(|&(_, trace, cpu)| trace == start.trace && concerns(cpu));
        is_open
            || match only {
                None => tells(self.of_traces.get(&start.trace)),
                Some(_) => [only, None]
                    .iter()
                    .any(|&cpu| tells(self.of_cpus.get(&(start.trace, cpu)))),
            }
    }
}
