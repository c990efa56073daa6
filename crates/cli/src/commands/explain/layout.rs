//! `sillage explain FILE`.

use std::io::{BufWriter, Write};
use std::path::Path;

use serde_json::{Value, json};
use sillage_layout::{Selection, plan};
use sillage_render::escape::for_terminal;

use crate::Outcome;
use crate::args::{Format, Output};
use crate::commands::check::ctf_traces::{self, CtfTraces};
use crate::console::Console;
use crate::data::Rows;
use crate::input::Input;
use crate::report::{self, Failure};

const COMMAND: &str = "`explain FILE`";

pub fn run(path: &Path, events: &[String], input: &Input, output: &Output) -> Outcome {
    let paths = [path.to_owned()];
    ctf_traces::refuse_pipes(&paths, COMMAND)?;
    let recording = input.open_metadata(&paths)?.recording;
    let found = CtfTraces::of(&recording, &paths, input, COMMAND)?;
    let status = report::show_briefly(&recording.notices);
    let selection = Selection::new(events, found.classes()).map_err(Failure::Usage)?;
    let traces = found
        .traces
        .iter()
        .filter(|trace| selection.is_about(&trace.class));

    let mut console = Console::new(output, true);
    if output.format != Format::Text {
        let mut writer = Rows::new(&mut console, output.format, &plan::COLUMNS, &Value::Null)?;
        writer.list("rows")?;
        for trace in traces {
            let name = json!(trace.path.to_string_lossy());
            plan::blocks(&trace.class, &selection, |block| {
                plan::rows(&block, &name).try_for_each(|row| writer.push(&row))
            })?;
        }
        writer.finish()?;
        return Ok(status);
    }
    let (color, width) = (console.color, console.width());
    let mut out = BufWriter::new(console);
    let mut write = |lines: Vec<plan::Line>| {
        lines.iter().try_for_each(|line| {
            let (lead, text) = (for_terminal(&line.lead), for_terminal(&line.text));
            if line.is_heading && color {
                return writeln!(out, "\x1b[1m{lead}{text}\x1b[0m");
            }
            let indent = " ".repeat(lead.chars().count());
            let options = textwrap::Options::new(width.max(indent.len() + 24))
                .initial_indent(&lead)
                .subsequent_indent(&indent)
                .break_words(false);
            match text.is_empty() {
                true => writeln!(out, "{}", lead.trim_end()),
                false => writeln!(out, "{}", textwrap::fill(&text, options)),
            }
        })
    };
    for trace in traces {
        let title = format!("{}: {}", trace.path.display(), trace.format);
        write(plan::introduction(&trace.class, title))?;
        plan::blocks(&trace.class, &selection, |block| {
            write(plan::lines(&trace.class, &block))
        })?;
    }
    out.flush()?;
    Ok(status)
}
