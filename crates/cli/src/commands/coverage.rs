//! `sillage explain --coverage`.

use std::io::Write;
use std::path::{Path, PathBuf};

use serde_json::json;
use sillage_catalog::Platform;
use sillage_open::tracefs;
use sillage_render::escape::for_terminal;
use sillage_system::Coverage;

use crate::Outcome;
use crate::args::{Format, Output};
use crate::console::Console;
use crate::input::Input;
use crate::report::{self, Failure, Status};

/// `None` if `path` is no tracefs folder.
fn of_tracefs(path: &Path, input: &Input) -> Result<Option<(Coverage, Status)>, Failure> {
    let mut notices = Vec::new();
    let events = tracefs::event_names(path, &mut notices);
    if events.is_empty() {
        return Ok(None);
    }
    let mut platform = Platform::detect(&[("tracer_name".into(), "ftrace".into())], &[]);
    input
        .platform
        .assumptions()
        .apply(&mut platform)
        .map_err(Failure::Usage)?;
    let events = events
        .iter()
        .map(|event| (&*event.name, &platform, event.fields.clone()));
    Ok(Some((
        Coverage::of_names(events),
        report::show_briefly(&notices),
    )))
}

/// Of a trace, the events that occur are counted; of metadata alone, all that it declares.
fn of_trace(path: PathBuf, input: &Input) -> Result<(Coverage, Status), Failure> {
    let (system, _spools) = if sillage_ctf::Location::new(&path).is_metadata() {
        (input.open_metadata(&[path])?, None)
    } else {
        input
            .open(&[path])
            .map(|(system, spools)| (system, Some(spools)))?
    };
    let status = report::show_briefly(&system.recording.notices);
    if system.recording.streams.is_empty() {
        return Ok((Coverage::of(&system, |_| true), status));
    }
    let report_damage = |gap: &sillage_model::Gap| {
        if gap.is_damage() {
            report::say(sillage_model::Severity::Error, &gap.to_string());
        }
    };
    let (summary, _) = super::summarize(&system, input.jobs.count(), |(), _| {}, report_damage);
    let coverage = Coverage::of(&system, |class| summary.class_counts()[class] > 0);
    Ok((
        coverage,
        status.max(Status::damaged_if(summary.damaged > 0)),
    ))
}

pub fn run(path: PathBuf, input: &Input, output: &Output) -> Outcome {
    let (coverage, status) = of_tracefs(&path, input)?.map_or_else(|| of_trace(path, input), Ok)?;
    let Coverage {
        events,
        events_explained,
        fields,
        fields_explained,
        missing,
    } = &coverage;
    let totals = json!({
        "events": events,
        "events_explained": events_explained,
        "fields": fields,
        "fields_explained": fields_explained,
        "missing": missing,
    });
    let mut console = Console::new(output, true);
    match output.format {
        Format::Text => {
            writeln!(
                console,
                "{events_explained} of {events} events and {fields_explained} of {fields} fields are explained."
            )?;
            missing
                .iter()
                .try_for_each(|name| writeln!(console, "  no entry: {}", for_terminal(name)))?;
        }
        Format::Csv => console.csv(
            &["events", "events_explained", "fields", "fields_explained"],
            &[totals],
        )?,
        format => console.json(&totals, format)?,
    }
    Ok(status)
}
