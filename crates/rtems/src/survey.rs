//! Reads each CPU of a run once, for what must be known before its first event is given out.

use std::sync::{Arc, Mutex, PoisonError};

use crate::events::EVENTS;
use crate::events_of_cpu::{Checkpoint, CpuEvents, Step, Visitor};
use crate::names::{Namings, Occasion};
use crate::records::{Record, doubt};
use crate::run::Run;
use crate::storage::Window;

/// Bytes of a run between two checkpoints of one CPU, at least.
const CHECKPOINT_BYTES: u64 = 1 << 20;

pub struct CpuSurvey {
    /// The first and the last time of the records that have one.
    pub span: Option<(i64, i64)>,
    pub events: u64,
    pub has_losses: bool,
    pub checkpoints: Vec<Checkpoint>,
    /// By event number, one bit for each combination of doubts that occurs.
    pub seen: Vec<u8>,
    /// By combination: how many events have it, and where the first is.
    pub doubts: [(u64, u64); doubt::COMBINATIONS],
}

struct Surveyor<'a> {
    run: &'a Run,
    namings: &'a Mutex<Namings>,
    survey: CpuSurvey,
}

impl Visitor for Surveyor<'_> {
    #[inline(always)]
    fn event(&mut self, record: &Record, time: i64, doubt: u8, name: &[u8]) {
        let survey = &mut self.survey;
        survey.events += 1;
        survey.seen[usize::from(record.event)] |= 1 << doubt;
        if doubt != 0 {
            let (count, first) = &mut survey.doubts[usize::from(doubt)];
            (*count, *first) = (*count + 1, record.offset.min(*first));
        }
        if record.kind.is_timed() {
            survey.span.get_or_insert((time, time)).1 = time;
        }
        let Some(occasion) = Occasion::of(record.kind) else {
            return;
        };
        let is_early = self
            .run
            .index
            .second_round
            .is_none_or(|start| record.offset < start);
        let mut namings = self.namings.lock().unwrap_or_else(PoisonError::into_inner);
        namings.add(record.data, name, time, occasion, is_early);
    }

    fn checkpoint(&mut self, checkpoint: Checkpoint) {
        let last = self
            .survey
            .checkpoints
            .last()
            .map_or(self.run.start, |last| last.offset);
        if checkpoint.offset >= last + CHECKPOINT_BYTES {
            self.survey.checkpoints.push(checkpoint);
        }
    }
}

fn survey_cpu(run: &Arc<Run>, cpu: usize, namings: &Mutex<Namings>) -> CpuSurvey {
    let survey = CpuSurvey {
        span: None,
        events: 0,
        has_losses: false,
        checkpoints: Vec::new(),
        seen: vec![0; EVENTS],
        doubts: [(0, u64::MAX); doubt::COMBINATIONS],
    };
    let mut surveyor = Surveyor {
        run,
        namings,
        survey,
    };
    let mut events = CpuEvents::new(run, cpu, Checkpoint::default(), 0, Window::LARGE);
    loop {
        match events.step(&mut surveyor) {
            Step::Events => {}
            Step::Loss(_) => surveyor.survey.has_losses = true,
            Step::End => return surveyor.survey,
        }
    }
}

/// One survey for each CPU, on up to `jobs` threads.
pub fn survey(run: &Arc<Run>, jobs: usize) -> (Vec<CpuSurvey>, Namings) {
    let namings = Mutex::default();
    let cpus = 0..run.index.extents.len();
    let surveys = sillage_model::pipeline::map(jobs, cpus, |cpu| survey_cpu(run, cpu, &namings));
    (
        surveys,
        namings.into_inner().unwrap_or_else(PoisonError::into_inner),
    )
}
