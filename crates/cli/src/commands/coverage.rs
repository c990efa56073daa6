//! `sillage explain --coverage`.

use std::io::Write;
use std::path::PathBuf;

use serde_json::json;
use sillage_render::escape::for_terminal;
use sillage_system::Coverage;

use crate::Outcome;
use crate::args::{Format, Input, Output};
use crate::console::Console;
use crate::report::{self, Status};

/// Of a trace, the events that occur are counted; of metadata alone, all that it declares.
pub fn run(path: PathBuf, input: &Input, output: &Output) -> Outcome {
    let is_metadata = sillage_ctf::Location::new(&path).is_metadata();
    let (system, _spools) = input.open(&[path])?;
    let mut status = report::show_briefly(&system.recording.notices);
    let coverage = if is_metadata || system.recording.streams.is_empty() {
        Coverage::of(&system, |_| true)
    } else {
        let (summary, _) = super::summarize(
            &system,
            input.jobs.count(),
            |(), _| {},
            |gap| {
                if gap.is_damage() {
                    report::say(sillage_model::Severity::Error, &gap.to_string());
                    status = Status::Damaged;
                }
            },
        );
        Coverage::of(&system, |class| summary.class_counts()[class] > 0)
    };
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
