//! `sillage flow`.

mod args;
pub mod choice;
mod export;
mod listing;
mod ranking;
mod stream;
mod summary;
pub mod tree;

use std::sync::Arc;

use sillage_flow::{Choice, Faults, Parts};
use sillage_model::{Severity, did_you_mean};
use sillage_render::flow::Detail;
use sillage_system::NamePattern;

use crate::Outcome;
use crate::progress::{Progress, Spinner};
use crate::report::{self, Failure};
use args::Show;
pub use args::{Flow, Weight};
use export::Destination;
pub use sillage_program::input::BareArgs;

pub const NO_TIME_FLAGS: &str = "flow takes no --tz or --clock, since an instruction trace has no date: its times are seconds on the recording's clock, which --format json gives as nanoseconds";

/// What every way of showing a flow starts from.
pub struct Request<'a> {
    arguments: &'a Flow,
    flow: &'a Arc<sillage_flow::Flow>,
    choice: Choice<'a>,
    /// Whether `--function` names a function.
    is_named: &'a (dyn Fn(&str) -> bool + Sync),
    jobs: usize,
}

impl Flow {
    pub fn run(self) -> Outcome {
        self.check()?;
        let destination = Destination::new(self.out.as_deref(), self.force, self.inputs().iter())?;
        let opening = Spinner::start("Opening");
        let opened =
            sillage_open::flow(self.trace.clone(), &self.options()).map_err(Failure::Unreadable)?;
        drop(opening);
        let status = report::show_briefly(&opened.notices);
        let patterns = Vec::from_iter(self.function.iter().map(|it| NamePattern::new(it)));
        let is_named = |name: &str| patterns.iter().any(|pattern| pattern.matches(name));
        let (flow, jobs) = (&opened.flow, self.jobs.count());
        let request = Request {
            choice: choice::of(&self, flow, &is_named)?,
            is_named: &is_named,
            arguments: &self,
            flow,
            jobs,
        };
        let faults = match (self.form(), self.show.unwrap_or(Show::Summary)) {
            (Some(form), _) => return Ok(status.max(export::run(&request, form, &destination)?)),
            (None, Show::Summary) => summary::run(&request)?,
            (None, Show::Packets) => return Ok(status.max(listing::packets(&request)?)),
            (None, Show::Ranges) => listing::steps(&request, Detail::Ranges)?,
            (None, Show::Branches) => listing::steps(&request, Detail::Branches)?,
            (None, Show::Instructions) => listing::steps(&request, Detail::Instructions)?,
            (None, Show::Calls) => match self.sort {
                Some(weight) => ranking::run(&request, weight)?,
                None => listing::calls(&request)?,
            },
            (None, Show::Samples) => listing::samples(&request)?,
            (None, Show::Tree) => tree::run(&request)?,
        };
        Ok(status.max(report::show_flow_notices(flow, &faults)))
    }
}

impl<'a> Request<'a> {
    fn parts(&self) -> Parts<'a> {
        self.choice.parts(self.flow, self.jobs)
    }

    /// Gives `each` every part, with a progress bar, for an output that comes only at the end.
    fn read_all(&self, mut each: impl FnMut(&sillage_flow::Part)) -> Faults {
        let buffers = &self.flow.buffers;
        let mut progress = Progress::new(buffers.iter().map(|it| it.stream.len()).sum(), true);
        let (mut parts, mut reached) = (self.parts(), vec![0; buffers.len()]);
        for part in &mut parts {
            let place = part.piece.checkpoint;
            let start = buffers[place.buffer].slices[place.slice].bytes.start;
            progress.advance(start - std::mem::replace(&mut reached[place.buffer], start));
            each(&part);
        }
        drop(progress);
        self.finish(parts)
    }

    /// Says why, if nothing was chosen.
    fn finish(&self, parts: Parts<'_>) -> Faults {
        if parts.instructions == 0 {
            let why = match &self.arguments.function[..] {
                [name, ..] => {
                    let names = parts.functions().all().iter().filter_map(|it| it.name);
                    format!(
                        "no function named {name} ran in what the filters leave{}",
                        did_you_mean(name, names)
                    )
                }
                [] if self.choice.is_all() => "no instruction could be followed".into(),
                [] => "no instruction passes the filters".into(),
            };
            report::say(Severity::Note, &why);
        }
        parts.faults
    }
}
