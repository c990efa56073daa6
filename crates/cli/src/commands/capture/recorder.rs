//! The flight recorder: the latest events, saved when something happens.

use std::sync::Arc;
use std::time::Instant;

use sillage_live::{Address, Met, Retention, Trigger, Waits, Watch};
use sillage_model::pipeline::Batches;
use sillage_model::words::duration;
use sillage_model::{Batch, Severity};
use sillage_open::SideBand;
use sillage_system::ThreadChoice;

use super::{Capture, fail, suggest_info, tell};
use crate::commands::convert::ctf::{Saving, failure};
use crate::following::{DEFAULT_SPOOL_BYTES, Following};
use crate::progress::Tally;
use crate::report::{self, Failure, Status};
use crate::{Outcome, cleanup};

pub fn run(args: &Capture, source: Address) -> Outcome {
    let (output, jobs) = (&args.output, args.input.jobs.count());
    let triggers = &args.recorder.stop_when;
    if !args.recorder.thread.is_empty() && !triggers.iter().any(Trigger::is_of_threads) {
        return Err(Failure::Usage(
            "--thread does not apply to irq, io or loss".into(),
        ));
    }
    // What would fail the saving must show now, and not after a night's wait.
    let saving = Saving::of_live(output, args.force, jobs)?;
    saving
        .destination
        .spare([&args.source])
        .and_then(|()| saving.destination.probe())
        .map_err(|it| failure(it, output))?;
    let retention = Retention {
        bytes: args.max_size.unwrap_or(DEFAULT_SPOOL_BYTES),
        time: args.recorder.keep,
        replayed: Some(
            triggers
                .iter()
                .map(Trigger::reach)
                .max()
                .unwrap_or_default(),
        ),
    };
    let name = source.to_string();
    let mut following = Following::open(
        source,
        &args.live,
        &args.input,
        SideBand::Switches,
        Some(retention),
    )?;
    cleanup::stop_on_signal();
    tell(&format!(
        "Watching {name}; Ctrl-C saves what is kept, and stops."
    ));
    let met = watch(args, &mut following)?;
    let status = following.conclude();
    if following.live.figures.events == 0 {
        return Ok(if status == Status::Failed {
            status
        } else {
            fail("there is nothing to save", None)
        });
    }
    if let Some(why) = following
        .ending()
        .filter(|_| met.is_none() && !args.recorder.stop_when.is_empty())
    {
        report::say(Severity::Note, &format!("no condition was met: {why}"));
    }
    if following.spool().was_full() {
        report::say(
            Severity::Warning,
            "the oldest events were dropped for their size; --max-size sets how much is kept",
        );
    }
    if met.is_some() && args.recorder.after.is_some() && following.spool().bytes() > retention.bytes
    {
        report::say(
            Severity::Warning,
            "--max-size was reached before --after had passed",
        );
    }
    Ok(status.max(save(args, &saving, &following)?))
}

/// What was caught may not happen again, so it goes elsewhere, or in part, if it must.
fn save(args: &Capture, saving: &Saving<'_>, following: &Following) -> Outcome {
    let mut status = Status::Done;
    loop {
        let system = Arc::new(
            following
                .meanings
                .system(following.spool().recording())
                .map_err(Failure::Usage)?,
        );
        let times = args.time.of(&system.recording);
        let elsewhere = |failure: Failure| {
            status = failure.report();
            let folder = tempfile::Builder::new()
                .prefix("sillage-capture-")
                .tempdir()?;
            let saved =
                Saving::of_live(folder.path(), false, saving.jobs)?.write(&system, &times)?;
            suggest_info(&folder.keep());
            Ok(saved)
        };
        match saving
            .write(&system, &times)
            .inspect(|_| suggest_info(saving.shown))
            .or_else(elsewhere)
        {
            Ok(saved) => return Ok(status.max(saved)),
            Err(_) if following.spool().drop_older_half() => report::say(
                Severity::Warning,
                "trying again without the older half of the events",
            ),
            Err(failure) => return Err(failure),
        }
    }
}

/// Until a condition is met and `--after` has passed, or the source ends.
fn watch(args: &Capture, following: &mut Following) -> Result<Option<Met>, Failure> {
    let threads = Vec::from_iter(
        args.recorder
            .thread
            .iter()
            .map(|it| ThreadChoice::from(it.as_str())),
    );
    let (mut batch, mut met, tally) = (Batch::default(), None::<(Met, Instant)>, Tally::start());
    let after = args.recorder.after.unwrap_or_default();
    while let Some(system) = following.next_system(|_| {})? {
        let mut waits = Waits::default();
        let mut watch = Watch::new(&system, &args.recorder.stop_when, &threads, &mut waits);
        watch
            .hints
            .drain(..)
            .for_each(|hint| following.warn_once(format!("--stop-when: so far, {hint}")));
        while following.fill(&mut batch) {
            tally.set(following.spool().bytes());
            if met.is_none()
                && let Some(found) = watch.see(&mut batch)
            {
                found.time.inspect(|&time| {
                    following.spool().fix_at(
                        time.saturating_sub_unsigned(found.nanoseconds.unwrap_or(0)),
                        time,
                    )
                });
                let when = found
                    .time
                    .map(|it| format!(" at {}", args.time.of(&system.recording).text(it, true)));
                let length = found.nanoseconds.map(|it| {
                    format!(
                        " for {}{}",
                        duration(it),
                        if found.goes_on { " so far" } else { "" }
                    )
                });
                tell(&format!(
                    "Met{}: {}{}.",
                    when.unwrap_or_default(),
                    found.what,
                    length.unwrap_or_default()
                ));
                met = Some((found, Instant::now()));
            }
            // A source that has fallen silent tells no time, so the wall's counts too.
            let is_over = |(found, since): &(Met, Instant)| {
                let passed = batch
                    .rows
                    .last()
                    .zip(found.time)
                    .map(|(row, time)| row.time.saturating_sub(time));
                after.is_zero()
                    || following.spool().bytes() > args.max_size.unwrap_or(DEFAULT_SPOOL_BYTES)
                    || passed.is_some_and(|it| i128::from(it) >= after.as_nanos() as i128)
                    || since.elapsed() >= after + following.live.hold()
            };
            if let Some((found, _)) = met.take_if(|it| is_over(it)) {
                return Ok(Some(found));
            }
        }
    }
    Ok(met.map(|it| it.0))
}
