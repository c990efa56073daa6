//! `sillage convert --to perfetto`.

use std::io::{self, IsTerminal};

use sillage_flow::Faults;
use sillage_model::Severity;
use sillage_model::words::count;
use sillage_perfetto::Writer;

use super::Convert;
use crate::Outcome;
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
    let (system, flow, _spools) = input.open_with_flow(&arguments.bare, &traces.paths)?;
    let destination = Destination::new(
        Some(output),
        arguments.force,
        input.files(&traces.paths, &system).iter(),
    )?;
    if matches!(destination, Destination::Stdout) && io::stdout().is_terminal() {
        return Err(Failure::Usage(
            "Perfetto's format is binary; name a file, or pipe it".into(),
        ));
    }
    let (times, jobs) = (arguments.time.of(&system.recording), input.jobs.count());
    let (mut reading, mut faults) = (Reading::new(&system, &times, jobs), Faults::default());
    let written = destination.write_with(|out| {
        let mut writer = Writer::new(out);
        let cast = reading.run(|pass| writer.threads(pass));
        reading::say_warnings(&cast.timeline);
        reading.run(|pass| writer.scheduling(pass, &cast));
        reading.run(|pass| writer.calls(pass, &cast));
        reading.run(|pass| writer.interrupts(pass, &cast));
        reading.run(|pass| writer.spans(pass, &cast));
        if let Some(flow) = &flow {
            faults = writer.flow(flow, jobs);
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
    reading::say_notes(&written.notes);
    let message = format!(
        "wrote {} to {}",
        count(written.events, "event"),
        output.display()
    );
    report::say(Severity::Note, &message);
    Ok(status)
}
