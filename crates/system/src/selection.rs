//! One pass over a system's events, as a filter wants them.

use sillage_model::pipeline::Batches;
use sillage_model::{Batch, Merge, NO_TIME, ReadAhead};

use crate::files::Files;
use crate::running::Running;
use crate::{Matcher, System, seek};

/// Does the work that must see batches in order. The rest is [`Matcher::narrow`], for any thread.
pub struct Selection {
    merge: Merge,
    trackers: Trackers,
}

/// What a [`Selection`] does to each batch once it is merged.
pub struct Trackers {
    running: Running,
    files: Option<Files>,
    left: Option<u64>,
}

impl Selection {
    pub fn new(system: &System, matcher: &Matcher) -> Self {
        let files = matcher.names_descriptors.then(|| {
            let marks = system.marks.get().zip(matcher.begin);
            let mark = marks.and_then(|(marks, begin)| marks.before(begin));
            mark.unwrap_or_else(|| Files::new(system))
        });
        let from = files.as_ref().map_or(matcher.begin, Files::since);
        let starts = from.map(|from| seek::starts(system, from));
        let start_of = |stream: usize| starts.as_ref().and_then(|starts| starts[stream]);
        Self {
            merge: system.recording.merge(start_of, matcher.end),
            trackers: Trackers {
                running: Running::from(system, start_of),
                files,
                left: if matcher.is_hopeless() {
                    Some(0)
                } else {
                    matcher.limit
                },
            },
        }
    }

    /// Replaces the content of `batch` with what comes next. Returns false if nothing does.
    pub fn fill(&mut self, system: &System, matcher: &Matcher, batch: &mut Batch) -> bool {
        let has_more = !self.trackers.is_done() && self.merge.fill(batch);
        if has_more {
            self.trackers.follow(system, matcher, batch);
        }
        has_more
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

impl Trackers {
    /// For events that come from elsewhere than the system's streams, from the first on.
    pub fn new(system: &System, matcher: &Matcher) -> Self {
        Self {
            running: Running::from(system, |_| None),
            files: matcher.names_descriptors.then(|| Files::new(system)),
            left: matcher.limit,
        }
    }

    /// Goes on under a system that has more classes, streams or traces than the one so far.
    pub fn renew(&mut self, system: &System, matcher: &Matcher) {
        self.running.renew(system);
        match &mut self.files {
            Some(files) => files.renew(system),
            files => *files = matcher.names_descriptors.then(|| Files::new(system)),
        }
    }

    /// Whether the filter's limit is reached.
    pub fn is_done(&self) -> bool {
        self.left == Some(0)
    }

    pub fn follow(&mut self, system: &System, matcher: &Matcher, batch: &mut Batch) {
        // The trackers see every event, so that no filter changes what a line says.
        self.running.attach(system, batch);
        if let Some(files) = &mut self.files {
            files.attach(system, batch);
        }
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
