//! A run as a trace of a recording, with what a reader should know of it.

use std::sync::Arc;

use sillage_model::{Clock, Notice, Recording, Severity, Stream, Trace};

use crate::events::EVENTS;
use crate::format::MAGIC;
use crate::records::doubt;
use crate::run::Run;
use crate::source::{CpuReader, Shared, add_classes};
use crate::survey::{CpuSurvey, survey};
use crate::{Options, limits};

pub const FORMAT: &str = "RTEMS records";

pub fn add(run: Run, name: String, options: Options, recording: &mut Recording) {
    let run = Arc::new(run);
    let (surveys, namings) = survey(&run, options.jobs);
    recording.notices.extend(remarks(&run, &surveys));
    let mut say = |severity, code, message: &str| {
        recording
            .notices
            .push(run.origin.notice(severity, code, run.start, message))
    };
    if namings.cut_off.is_some() {
        let message = format!(
            "later threads have no names: the limit is {} creations and deletions",
            limits::NAMINGS
        );
        say(Severity::Warning, "over-limit", &message);
    }
    let first_time = surveys
        .iter()
        .filter_map(|survey| Some(survey.span?.0))
        .min();
    if first_time.is_none() {
        return say(
            Severity::Error,
            "no-records",
            "no record with a time follows this header",
        );
    }
    let clock = Clock::plain();
    let (trace, paths) = (recording.traces.len(), vec![run.origin.path.clone()]);
    recording.traces.push(Trace {
        paths: paths.clone(),
        format: FORMAT,
        name,
        env: run.header.env(),
        ..Trace::default()
    });
    let seen = (0..EVENTS).map(|event| {
        surveys
            .iter()
            .fold(0, |bits, survey| bits | survey.seen[event])
    });
    let first_class = recording.classes.len();
    let shared = Arc::new(Shared {
        classes: add_classes(
            &run,
            &seen.collect::<Vec<_>>(),
            trace,
            &mut recording.classes,
        ),
        names: Arc::new(namings.settle(run.header.cpus != Some(1))),
        clock: clock.clone(),
        run: Arc::clone(&run),
    });
    for (cpu, survey) in surveys
        .into_iter()
        .enumerate()
        .filter(|(_, survey)| survey.events > 0 || survey.has_losses)
    {
        let reader = CpuReader {
            shared: Arc::clone(&shared),
            cpu,
            first_time: survey
                .span
                .map(|(first, _)| first)
                .or(first_time)
                .unwrap_or_default(),
            checkpoints: survey.checkpoints,
        };
        recording.streams.push(Stream {
            trace,
            paths: paths.clone(),
            class_id: 0,
            id: cpu as u64,
            classes: first_class..recording.classes.len(),
            cpu: Some(cpu as u32),
            clock: Some(clock.clone()),
            span: survey
                .span
                .and_then(|(first, last)| clock.time(first as u64).zip(clock.time(last as u64))),
            bytes: survey.events * run.header.format.item_size() as u64,
            packets: 0,
            reader: Box::new(reader),
        });
    }
}

fn remarks(run: &Run, surveys: &[CpuSurvey]) -> Vec<Notice> {
    let mut notices = Vec::new();
    let mut say = |severity, code, offset, message: &str| {
        notices.push(run.origin.notice(severity, code, offset, message))
    };
    if let Some(found) = run.header.wrong_magic {
        let message =
            format!("the magic number of these RTEMS records is {found:#010x}, not {MAGIC:#010x}");
        say(Severity::Error, "bad-magic", run.start + 4, &message);
    }
    if run.header.frequency.is_none() && surveys.iter().any(|survey| survey.span.is_some()) {
        let message = "the header gives no counter frequency, so each record has the time of an uptime record near it";
        say(Severity::Warning, "no-frequency", run.start, message);
    }
    if let Some(filler) = &run.index.filler {
        let message = format!(
            "passed over {} bytes of unwritten memory after the records",
            filler.end - filler.start
        );
        say(Severity::Note, "unused-space", filler.start, &message);
    }
    let causes = [
        (
            "overwritten-records",
            "the target may have overwritten them with later ones while it sent them",
        ),
        (
            "unanchored-records",
            "no uptime record fixes their times, which may be off by whole wraps of the counter",
        ),
        (
            "counter-stepped-back",
            "the counter went backwards, so they repeat the time before them",
        ),
    ];
    for ((bit, name), (code, cause)) in doubt::NAMES.into_iter().zip(causes) {
        let with_bit = (0..doubt::COMBINATIONS).filter(|doubts| doubts & usize::from(bit) != 0);
        let found =
            with_bit.flat_map(|doubts| surveys.iter().map(move |survey| survey.doubts[doubts]));
        let (count, first) = found.fold((0, u64::MAX), |(sum, first), (count, at)| {
            (sum + count, first.min(at))
        });
        if count > 0 {
            let records = if count == 1 {
                "record is"
            } else {
                "records are"
            };
            say(
                Severity::Warning,
                code,
                first,
                &format!("{count} {records} flagged `{name}`: {cause}"),
            );
        }
    }
    notices
}
