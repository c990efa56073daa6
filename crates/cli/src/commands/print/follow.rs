//! `sillage print` of a live source.

use std::io::Write;

use sillage_live::Address;
use sillage_model::words::count;
use sillage_model::{Batch, Severity};
use sillage_open::SideBand;
use sillage_system::{Filter, Matcher, Trackers, condition};

use super::Print;
use crate::args::Format;
use crate::console::Console;
use crate::following::{Following, Steered};
use crate::lines::{Flushing, Lines};
use crate::progress::Progress;
use crate::report::{self, Failure, Status};
use crate::{Outcome, cleanup};

pub fn run(print: &Print, address: Address) -> Outcome {
    let wrong = |cause| Failure::Usage(format!("--where: {cause}"));
    print
        .filter
        .conditions
        .iter()
        .try_for_each(|it| condition::check(it))
        .map_err(wrong)?;
    let mut following = Following::open(address, &print.live, &print.input, SideBand::None, None)?;
    cleanup::stop_on_signal();
    let mut console = Console::new(&print.output, false);
    console.write_all(print.header(true).as_bytes())?;
    let (mut trackers, mut range, mut gaps) = (None::<Trackers>, None, Vec::new());
    let (mut printed, mut is_damaged, mut is_over) = (0, false, print.filter.limit == Some(0));
    while !is_over && let Some(system) = following.next_system(|_| {})? {
        let times = print.time.of(&system.recording);
        // A delay counts from the first event, which only the first epoch with any has.
        if range.is_none() && following.live.figures.events > 0 {
            range = Some(print.filter.range.resolve(&system, &times)?);
        }
        let filter = Filter {
            is_live: true,
            ..print.filter.within(range.unwrap_or_default(), print.raw)
        };
        let matcher = Matcher::new(&system, &filter).unwrap_or_else(|error| {
            following.warn_once(format!("so far, --where: {error}"));
            Matcher::none(&system, &filter)
        });
        matcher
            .hints
            .iter()
            .for_each(|hint| following.warn_once(format!("so far, {hint}")));
        trackers
            .iter_mut()
            .for_each(|it| it.renew(&system, &matcher));
        let trackers = trackers.get_or_insert_with(|| Trackers::new(&system, &matcher));
        let format = print.format(&system, &times, console.color, true);
        let lines = Lines {
            jobs: print.input.jobs.count(),
            format: &*format,
            progress: Progress::new(0, false),
            first_skip: usize::from(print.output.format == Format::Json && printed == 0),
            has_gaps_inline: false,
            out: &mut Flushing(&mut console),
        };
        let steer = |batch: &mut Batch| {
            let was_over = is_over;
            if let Some(end) = batch
                .rows
                .iter()
                .position(|row| filter.end.is_some_and(|end| row.time >= end))
            {
                batch.truncate(end);
                is_over = true;
            }
            trackers.follow(&system, &matcher, batch);
            is_over |= trackers.is_done();
            !was_over
        };
        let narrow = |batch: &mut Batch| matcher.narrow(&system, batch);
        let written = lines.write(&mut Steered(&mut following, steer), narrow, |gap| {
            print.describe(gap, &times, &mut gaps)
        })?;
        (printed, is_damaged) = (printed + written.events, is_damaged || written.is_damaged);
    }
    print.finish(gaps, &mut console)?;
    if let (0, events @ 1..) = (printed, following.live.figures.events) {
        report::say(
            Severity::Note,
            &format!(
                "the filters let none pass, out of {}",
                count(events, "event")
            ),
        );
    }
    Ok(following.conclude().max(Status::damaged_if(is_damaged)))
}
