//! A pass over a whole trace, with its progress shown and its damage reported.

use sillage_analysis::Pass;
use sillage_model::Severity;
use sillage_render::Times;
use sillage_system::System;
use sillage_timeline::Timeline;

use crate::progress::Progress;
use crate::report::{self, Failure, Status};

pub struct Reading<'a> {
    pub system: &'a System,
    pub times: &'a Times,
    pub jobs: usize,
    pub status: Status,
    /// A later pass meets the same damaged places, and more if a file has shrunk since.
    reported: u64,
}

impl<'a> Reading<'a> {
    pub fn new(system: &'a System, times: &'a Times, jobs: usize) -> Self {
        let status = report::show_briefly(&system.recording.notices);
        Self {
            system,
            times,
            jobs,
            status,
            reported: 0,
        }
    }

    pub fn run<T>(&mut self, read: impl FnOnce(&mut Pass<'_>) -> T) -> T {
        let mut progress = Progress::new(self.system.recording.bytes(), true);
        let mut met = 0;
        read(&mut Pass {
            system: self.system,
            jobs: self.jobs,
            see: &mut |batch| {
                progress.advance(batch.input_bytes);
                for (_, gap) in batch.gaps.iter().filter(|(_, gap)| gap.is_damage()) {
                    met += 1;
                    if met > self.reported {
                        progress.suspend(|| report::show(&report::notice_of(gap, self.times)));
                        (self.reported, self.status) = (met, Status::Damaged);
                    }
                }
            },
        })
    }
}

pub fn say_warnings(timeline: &Timeline) {
    for warning in &timeline.warnings {
        report::say(Severity::Warning, warning);
    }
}

pub fn say_notes(notes: &[String]) {
    notes
        .iter()
        .for_each(|note| report::say(Severity::Note, note));
}

pub fn history_failed(cause: std::io::Error) -> Failure {
    let folder = std::env::temp_dir();
    Failure::Usage(format!(
        "cannot keep the threads' history in {}: {cause}; TMPDIR names another folder",
        folder.display()
    ))
}
