//! One pass over a system's events, as a filter wants them.

use sillage_model::pipeline::Batches;
use sillage_model::{Batch, Merge, NO_TIME, ReadAhead};

use crate::running::Running;
use crate::{Matcher, System, seek};

/// Does the work that must see batches in order. The rest is [`Matcher::narrow`], for any thread.
pub struct Selection {
    merge: Merge,
    running: Running,
    left: Option<u64>,
}

impl Selection {
    pub fn new(system: &System, matcher: &Matcher) -> Self {
        let streams = 0..system.recording.streams.len();
        let starts = matcher.begin.map(|begin| seek::starts(system, begin));
        let start_of = |stream: usize| starts.as_ref().and_then(|starts| starts[stream]);
        let mut running = Running::new(system);
        for stream in streams.filter(|&stream| system.may_have_switches(stream)) {
            let span = system.recording.streams[stream].span;
            let is_from_start = start_of(stream)
                .zip(span)
                .is_none_or(|(start, (first, _))| start <= first);
            if let Some((from, thread)) = is_from_start
                .then(|| seek::first_thread(system, stream))
                .flatten()
            {
                running.begin_with(system, stream, from, thread);
            }
        }
        Self {
            merge: system.recording.merge(start_of, matcher.end),
            running,
            left: if matcher.is_hopeless() {
                Some(0)
            } else {
                matcher.limit
            },
        }
    }

    /// Replaces the content of `batch` with what comes next. Returns false if nothing does.
    pub fn fill(&mut self, system: &System, matcher: &Matcher, batch: &mut Batch) -> bool {
        if self.left == Some(0) || !self.merge.fill(batch) {
            return false;
        }
        // The tracker sees every event, so that no filter changes what a line says.
        self.running.attach(system, batch);
        if matcher.begin.is_some() || matcher.end.is_some() {
            let begin = matcher.begin.unwrap_or(NO_TIME).max(NO_TIME + 1);
            if batch.rows.iter().any(|row| row.time < begin) {
                batch.retain(system.classes(), |event| event.row.time >= begin);
            }
            batch
                .gaps
                .retain(|(_, gap)| gap.end.is_none_or(|end| end >= begin));
        }
        if let Some(left) = &mut self.left {
            matcher.apply(system, batch);
            if batch.rows.len() as u64 >= *left {
                batch.truncate(*left as usize);
            }
            *left -= batch.rows.len() as u64;
        }
        true
    }

    /// This pass as the first stage of a pipeline.
    pub fn batches<'a>(self, system: &'a System, matcher: &'a Matcher) -> impl Batches + 'a {
        Bound {
            selection: self,
            system,
            matcher,
        }
    }
}

struct Bound<'a> {
    selection: Selection,
    system: &'a System,
    matcher: &'a Matcher,
}

impl Batches for Bound<'_> {
    fn fill(&mut self, batch: &mut Batch) -> bool {
        self.selection.fill(self.system, self.matcher, batch)
    }

    fn read_ahead(&self) -> ReadAhead {
        self.selection.merge.read_ahead()
    }
}
