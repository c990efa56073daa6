//! Copies of the tables along a trace, so that a program which seeks often need not read from
//! the beginning each time.

use sillage_model::{Batch, NO_TIME};

use super::Files;
use crate::System;
use crate::running::Running;

const MOST_MARKS: usize = 1024;
/// In all the marks together: some tens of megabytes.
const MOST_ENTRIES: usize = 1 << 20;
const FEWEST_EVENTS_BETWEEN: usize = 1 << 14;

/// In time order, each with its size.
pub(crate) struct Marks(Vec<(Files, usize)>);

impl Marks {
    /// Takes a pass over the whole recording.
    pub fn new(system: &System) -> Self {
        let (mut merge, mut batch) = (system.recording.merge(|_| None, None), Batch::default());
        let (mut running, mut files) = (Running::from(system, |_| None), Files::new(system));
        let (mut marks, mut spacing) = (Vec::new(), FEWEST_EVENTS_BETWEEN);
        let (mut events, mut latest) = (0, NO_TIME);
        while merge.fill(&mut batch) {
            let times = || batch.rows.iter().map(|row| row.time);
            // A mark must not fall among events of one time, nor near a gap, which has no exact one.
            let since = times()
                .min()
                .filter(|&first| first > latest && batch.gaps.is_empty());
            if let Some(since) = since.filter(|_| events >= spacing) {
                let size = files.machines.iter().map(|it| it.tables.size()).sum();
                let (rules, machines) = (files.rules.clone(), files.machines.clone());
                let effects = Default::default();
                marks.push((
                    Files {
                        rules,
                        effects,
                        machines,
                        since,
                    },
                    size,
                ));
                events = 0;
                let entries: usize = marks.iter().map(|(_, size)| size).sum();
                if marks.len() > MOST_MARKS || entries > MOST_ENTRIES {
                    marks = marks.into_iter().skip(1).step_by(2).collect();
                    spacing *= 2;
                }
            }
            (events, latest) = (events + batch.rows.len(), times().fold(latest, i64::max));
            running.attach(system, &mut batch);
            files.attach(system, &mut batch);
        }
        Self(marks)
    }

    /// The last one that is not after `time`.
    pub fn before(&self, time: i64) -> Option<Files> {
        let count = self.0.partition_point(|(files, _)| files.since <= time);
        Some(self.0[..count].last()?.0.clone())
    }
}
