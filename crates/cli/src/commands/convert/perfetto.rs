//! `sillage convert --to perfetto`.

use std::io::{self, IsTerminal};

use sillage_analysis::Pass;
use sillage_flow::Faults;
use sillage_model::words::count;
use sillage_model::{Batch, Severity};
use sillage_perfetto::Writer;
use sillage_system::Summary;

use super::Convert;
use crate::Outcome;
use crate::commands::info;
use crate::commands::reading::{self, Reading};
use crate::destination::Destination;
use crate::report::{self, Failure};

pub fn run(arguments: &Convert) -> Outcome {
    let Convert {
        input,
        traces,
        output,
        ..
    } = arguments;
    let (system, flow, spools) = input.open_with_flow(&arguments.bare, &traces.paths)?;
    let destination = Destination::new(
        Some(output),
        arguments.force,
        input
            .files(&traces.paths, &system)
            .iter()
            .chain(arguments.bare.named_files()),
    )?;
    if matches!(destination, Destination::Stdout) && io::stdout().is_terminal() {
        return Err(Failure::Usage(
            "Perfetto's format is binary; name a file, or pipe it".into(),
        ));
    }
    let (times, jobs) = (arguments.time.of(&system.recording), input.jobs.count());
    let (mut reading, mut faults) = (Reading::new(&system, &times, jobs), Faults::default());
    let mut summary = Summary::new(&system);
    let written = destination.write_with(|out| {
        let mut writer = Writer::new(out);
        let cast = reading.run(|pass| {
            let system = pass.system;
            let mut see = |batch: &Batch| {
                summary.add(system, batch);
                (pass.see)(batch);
            };
            writer.threads(&mut Pass { system, jobs, see: &mut see })
        });
        reading::say_warnings(&cast.timeline);
        reading.run(|pass| writer.scheduling(pass, &cast));
        reading.run(|pass| writer.calls(pass, &cast));
        reading.run(|pass| writer.interrupts(pass, &cast));
        reading.run(|pass| writer.spans(pass, &cast));
        if let Some(flow) = &flow {
            faults = writer.flow(flow, spools.shift_of(&flow.path), jobs);
        }
        match writer.finish()? {
            written if written.events > 0 => Ok(written),
            _ => Err(io::Error::other(
                "nothing to write: this trace has no thread switches, calls, spans or counters; `sillage info` says what to record",
            )),
        }
    })?;
    let mut status = reading.status;
    if let Some(flow) = &flow {
        status = status.max(report::show_flow_notices(flow, &faults));
    }
    if let Some(losses) = info::losses(&summary) {
        let message = format!("the tracer lost {losses}; the output says where");
        report::say(Severity::Warning, &message);
    }
    for warning in &written.warnings {
        report::say(Severity::Warning, warning);
    }
    reading::say_notes(&written.notes);
    let message = format!(
        "wrote {} to {}: switches, wake-ups, counters' values, and the starts and ends of slices",
        count(written.events, "Perfetto event"),
        output.display()
    );
    report::say(Severity::Note, &message);
    Ok(status)
}
