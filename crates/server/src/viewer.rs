//! The open trace, and its index from before it is built until the program ends.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use serde_json::{Value, json};
use sillage_analysis::{History, Pass, spans};
use sillage_chart::Chart;
use sillage_flow::Flow;
use sillage_index::{Index, Key, Options, Writer};
use sillage_model::{Notice, lock};
use sillage_system::System;
use sillage_timeline::Timeline;

use crate::calls::Calls;
use crate::error::{Error, Result};
use crate::events::{Threads, keep_recent_chunks};

pub struct Viewer {
    system: Arc<System>,
    flow: Option<Arc<Flow>>,
    calls: OnceLock<Calls>,
    /// Recorded when a wait is first asked about.
    history: Mutex<Option<History>>,
    title: String,
    key: Key,
    options: Options,
    phase: Mutex<Phase>,
    bytes_indexed: AtomicU64,
    /// Held while a damaged index is replaced, so that this is done once.
    mending: Mutex<()>,
}

#[derive(Clone)]
enum Phase {
    Indexing,
    Ready(Arc<Built>),
    Failed(String),
}

struct Built {
    index: Index,
    threads: Threads,
}

/// How indexing went.
pub struct Indexed {
    pub events: u64,
    pub was_cached: bool,
    /// Why the index could not be kept for the next time.
    pub notice: Option<String>,
    /// Of an instruction trace.
    pub calls: Option<u64>,
    /// Its gaps, and the code that it lacks.
    pub call_notices: Vec<Notice>,
}

/// All that a request is answered from.
#[derive(Clone, Copy)]
pub(crate) struct Trace<'a> {
    pub title: &'a str,
    pub system: &'a System,
    pub index: &'a Index,
    pub timeline: &'a Timeline,
    pub threads: &'a Threads,
    pub calls: Option<&'a Calls>,
    pub history: &'a Mutex<Option<History>>,
    pub jobs: usize,
}

impl Trace<'_> {
    /// The page's time 0.
    pub fn origin(&self) -> i64 {
        let calls = self.calls.filter(|_| self.timeline.events == 0);
        (calls.and_then(Calls::times)).map_or(self.timeline.begin, |(first, _)| first)
    }

    pub fn relative(&self, time: i64) -> i64 {
        time.saturating_sub(self.origin())
    }

    pub fn absolute(&self, time: i64) -> i64 {
        time.saturating_add(self.origin())
    }

    pub fn pass<T>(&self, read: impl FnOnce(&mut Pass<'_>) -> T) -> T {
        read(&mut Pass {
            system: self.system,
            jobs: self.jobs,
            see: &mut |_| {},
        })
    }

    pub fn duration(&self) -> i64 {
        self.timeline.end.saturating_sub(self.timeline.begin)
    }
}

impl Viewer {
    pub fn new(
        mut system: System,
        flow: Option<Arc<Flow>>,
        title: String,
        key: Key,
        options: Options,
    ) -> Self {
        keep_recent_chunks(&mut system.recording);
        Self::of_shared(Arc::new(system), flow, title, key, options)
    }

    /// One whose index is made of what `feed` tells it, and not of the system's events.
    pub(crate) fn of_feed(
        system: Arc<System>,
        title: String,
        feed: impl FnOnce(&mut Writer) -> Timeline,
    ) -> Result<Self> {
        let viewer = Self::of_shared(system, None, title, Key::uncached(), Options::uncached(1));
        let index = Index::from_feed(&viewer.key, &viewer.options, feed)?;
        let threads = Threads::new(&viewer.system, index.timeline());
        viewer.publish(Ok(Arc::new(Built { index, threads })));
        Ok(viewer)
    }

    fn of_shared(
        system: Arc<System>,
        flow: Option<Arc<Flow>>,
        title: String,
        key: Key,
        options: Options,
    ) -> Self {
        Self {
            system,
            flow,
            calls: OnceLock::new(),
            history: Mutex::new(None),
            title,
            key,
            options,
            phase: Mutex::new(Phase::Indexing),
            bytes_indexed: AtomicU64::new(0),
            mending: Mutex::new(()),
        }
    }

    /// Loads or builds the index; until then, the page shows the progress. `progress` is given
    /// the bytes read since its last call.
    pub fn index(
        &self,
        mut progress: impl FnMut(u64) + Send,
    ) -> std::result::Result<Indexed, String> {
        let outcome = self.build(&mut progress).and_then(|built| {
            let was_read = self.bytes_indexed.load(Ordering::Relaxed) > 0;
            Ok((built, was_read, self.build_calls(progress)?))
        });
        self.publish(outcome.clone().map(|(built, ..)| built));
        let (built, was_read, calls) = outcome?;
        let events = built.index.timeline().events;
        Ok(Indexed {
            events,
            was_cached: events > 0 && !was_read && calls.is_none(),
            notice: built.index.notice().map(String::from),
            calls: calls.map(|it| it.chart.threads.iter().map(|it| it.all_calls()).sum()),
            call_notices: calls.map_or(Vec::new(), |it| it.notices.clone()),
        })
    }

    /// Makes ready what only the details of events need. It is best begun after [`Self::index`].
    pub fn follow_descriptors(&self) {
        self.system.mark_descriptors();
    }

    /// All that [`Self::index`] has to read.
    pub fn bytes(&self) -> u64 {
        self.system.recording.bytes() + self.flow.as_deref().map_or(0, Chart::bytes_of)
    }

    fn build_calls(
        &self,
        mut progress: impl FnMut(u64),
    ) -> std::result::Result<Option<&Calls>, String> {
        let Some(flow) = &self.flow else {
            return Ok(None);
        };
        let built = Calls::build(flow, &self.system.recording, &self.options, |bytes| {
            self.bytes_indexed.fetch_add(bytes, Ordering::Relaxed);
            progress(bytes);
        });
        let calls = built.map_err(|cause| {
            format!("cannot keep the calls on disk: {cause}; SILLAGE_CACHE_DIR or, with no cache, TMPDIR names another folder")
        })?;
        Ok(Some(self.calls.get_or_init(|| calls)))
    }

    fn build(
        &self,
        mut progress: impl FnMut(u64) + Send,
    ) -> std::result::Result<Arc<Built>, String> {
        let (system, jobs) = (&*self.system, self.options.jobs);
        let traces = system.recording.traces.len();
        let index = Index::of_traces(traces, &self.key, &self.options, |writer| {
            let (makes_spans, mut has_spans) = (spans::classes_with_spans(system), false);
            let may_have_spans = makes_spans.contains(&true);
            let mut timeline = sillage_timeline::build_with(system, jobs, writer, |batch| {
                self.bytes_indexed
                    .fetch_add(batch.input_bytes, Ordering::Relaxed);
                progress(batch.input_bytes);
                has_spans = has_spans
                    || may_have_spans
                        && batch.rows.iter().any(|row| makes_spans[row.class as usize]);
            });
            if has_spans {
                spans::add_lanes(
                    &mut Pass {
                        system,
                        jobs,
                        see: &mut |_| {},
                    },
                    &mut timeline,
                    writer,
                );
            }
            timeline
        });
        index.map_err(|error| error.to_string()).map(|index| {
            let threads = Threads::new(&self.system, index.timeline());
            Arc::new(Built { index, threads })
        })
    }

    fn publish(&self, built: std::result::Result<Arc<Built>, String>) {
        *lock(&self.phase) = built.map_or_else(Phase::Failed, Phase::Ready);
    }

    pub(crate) fn status(&self) -> Value {
        let total = self.bytes();
        let done = self.bytes_indexed.load(Ordering::Relaxed).min(total);
        let (phase, done, error) = match &*lock(&self.phase) {
            Phase::Indexing => ("indexing", done, None),
            Phase::Ready(_) => ("ready", total, None),
            Phase::Failed(error) => ("failed", done, Some(error.clone())),
        };
        json!({ "phase": phase, "done": done, "total": total, "error": error, "title": self.title })
    }

    fn built(&self) -> Result<Arc<Built>> {
        match lock(&self.phase).clone() {
            Phase::Indexing => Err(Error::Unavailable("the index is not complete yet".into())),
            Phase::Ready(built) => Ok(built),
            Phase::Failed(error) => Err(Error::Unavailable(error)),
        }
    }

    /// If `question` finds the index damaged, it is put again to a new one. Tracks keep their
    /// numbers, so the page need not know.
    pub(crate) fn ask<T>(&self, question: impl Fn(Trace<'_>) -> Result<T>) -> Result<T> {
        let put = |built: &Built| {
            question(Trace {
                title: &self.title,
                system: &self.system,
                index: &built.index,
                timeline: built.index.timeline(),
                threads: &built.threads,
                calls: self.calls.get(),
                history: &self.history,
                jobs: self.options.jobs,
            })
        };
        let built = self.built()?;
        let answer = put(&built);
        if !matches!(answer, Err(Error::Damaged(_))) {
            return answer;
        }
        let mending = lock(&self.mending);
        if Arc::ptr_eq(&built, &self.built()?) {
            self.publish(self.build(|_| {}));
        }
        drop(mending);
        put(&*self.built()?)
    }
}
