//! `sillage explain`.

use std::io::{self, Read, Write};
use std::path::PathBuf;

use clap::Args;
use serde_json::{Value, json};
use sillage_catalog::Platform;
use sillage_catalog::explain::{self, Answer, FieldAnswer};
use sillage_render::escape::for_terminal;
use sillage_system::System;

use crate::Outcome;
use crate::args::{Format, Input, Output};
use crate::console::Console;
use crate::report::{self, Failure, Status};

/// The most of standard input that is taken for a pasted line.
const LINE_BYTES: u64 = 1 << 20;

/// Events named for one meaning of a field.
const LISTED: usize = 4;

const WIDTH: usize = 100;

/// Say what an event, a field, a value, a state or a pasted line means.
#[derive(Args)]
#[command(after_help = "Examples:
  sillage explain sched_switch
  sillage explain sched_switch.prev_state
  sillage explain prev_state=256 --trace ~/lttng-traces/run
  sillage explain 'sched_switch: { prev_prio = 20, prev_state = 1024 }' --kernel 3.10
  sillage explain --coverage ~/lttng-traces/run")]
pub struct Explain {
    /// A name, FIELD=VALUE, a line from babeltrace2 or `sillage print`, or `-` to read that line.
    #[arg(value_name = "WHAT", required_unless_present = "coverage")]
    what: Vec<String>,
    /// Read values as this trace's kernel, tracer and architecture mean them.
    #[arg(long, value_name = "TRACE")]
    trace: Vec<PathBuf>,
    /// Count the events and fields of a trace, or of a metadata file, that have an entry.
    #[arg(long, value_name = "PATH", conflicts_with_all = ["what", "trace"])]
    coverage: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    input: Input,
}

impl Explain {
    pub fn run(mut self) -> Outcome {
        if let Some(path) = self.coverage.take() {
            return super::coverage::run(path, &self.input, &self.output);
        }
        // `explain WHAT TRACE` is as natural to type as `--trace`.
        let is_trace = |word: &mut String| {
            !word.starts_with(['-', '"']) && std::path::Path::new(word).exists()
        };
        if let [_, _] = self.what[..] {
            self.trace
                .extend(self.what.pop_if(is_trace).map(PathBuf::from));
        }
        let query = self.query()?;
        let system = if self.trace.is_empty() {
            None
        } else {
            Some(self.input.open(&self.trace)?.0)
        };
        let platform = self.platform(system.as_ref())?;
        let answer = explain::answer(&query, platform.as_ref()).map_err(|unknown| {
            let is_in_trace = |system: &System| {
                system
                    .classes()
                    .iter()
                    .any(|class| class.name == unknown.name)
            };
            Failure::Usage(match &unknown.suggestions[..] {
                _ if system.as_ref().is_some_and(is_in_trace) => {
                    format!("this trace has that event, but {unknown}")
                }
                [] => unknown.to_string(),
                suggestions => format!("{unknown}; did you mean {}?", suggestions.join(" or ")),
            })
        })?;
        if let Some(platform) = platform.filter(|platform| system.is_some() && !platform.is_linux())
        {
            let tracer = platform
                .facts()
                .into_iter()
                .next()
                .map_or("its tracer".into(), |(_, tracer)| tracer);
            report::say(
                sillage_model::Severity::Warning,
                &format!("this is what Linux means; {tracer} may mean otherwise"),
            );
        }
        let mut console = Console::new(&self.output, true);
        match self.output.format {
            Format::Text => write_text(&answer, system.is_some(), &mut console)?,
            Format::Csv => {
                let rows: Vec<_> = answer.fields.iter().map(field_as_json).collect();
                console.csv(&["name", "meaning", "unit", "raw", "reading"], &rows)?;
            }
            format => console.json(&as_json(&answer), format)?,
        }
        Ok(Status::Done)
    }

    fn query(&self) -> Result<String, Failure> {
        if self.what != ["-"] {
            return Ok(self.what.join(" "));
        }
        let mut bytes = Vec::new();
        let read = io::stdin().take(LINE_BYTES).read_to_end(&mut bytes);
        read.map_err(|error| Failure::Usage(format!("cannot read standard input: {error}")))?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// That of the kernel's trace, where there are several.
    fn platform(&self, system: Option<&System>) -> Result<Option<Platform>, Failure> {
        if let Some(System { platforms, .. }) = system {
            return Ok(platforms
                .iter()
                .find(|platform| platform.describes("sched_switch"))
                .or(platforms.first())
                .cloned());
        }
        let (assumptions, mut platform) = (self.input.platform.assumptions(), Platform::default());
        assumptions.apply(&mut platform).map_err(Failure::Usage)?;
        Ok((!assumptions.is_empty()).then_some(platform))
    }
}

fn paragraph(console: &mut Console, first: &str, text: &str) -> io::Result<()> {
    let (rest, text) = (" ".repeat(first.chars().count()), for_terminal(text));
    let options = textwrap::Options::new(console.width().min(WIDTH))
        .initial_indent(first)
        .subsequent_indent(&rest);
    writeln!(
        console,
        "{}",
        textwrap::fill(
            &text,
            options
                .break_words(false)
                .word_splitter(textwrap::WordSplitter::NoHyphenation)
        )
    )
}

fn write_text(answer: &Answer, has_trace: bool, console: &mut Console) -> io::Result<()> {
    writeln!(console, "{}", console.bold(&for_terminal(&answer.name)))?;
    let is_repeated =
        matches!(&answer.fields[..], [only] if only.meaning.as_ref() == Some(&answer.summary));
    if !is_repeated {
        paragraph(console, "  ", &answer.summary)?;
    }
    for (label, text) in [("  When: ", &answer.when), ("  Note: ", &answer.note)] {
        text.iter()
            .try_for_each(|text| paragraph(console, label, text))?;
    }
    for field in &answer.fields {
        write_field(field, has_trace, console)?;
    }
    if !answer.assumed.is_empty() {
        writeln!(console)?;
        let how = if has_trace {
            "the trace does not say"
        } else {
            "--trace TRACE gives the real ones"
        };
        let assumed = answer.assumed.join(", ");
        paragraph(
            console,
            "",
            &format!("Assumed: {assumed} ({how}; or give --kernel, --tracer, --arch)."),
        )?;
    }
    Ok(())
}

fn write_field(field: &FieldAnswer, has_trace: bool, console: &mut Console) -> io::Result<()> {
    let mut title = field.name.clone();
    title.extend(field.raw.iter().map(|raw| format!(" = {raw}")));
    title.extend(field.reading.iter().map(|reading| format!(" ({reading})")));
    let remarks = [field.is_context.then_some("context"), field.unit]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>();
    let remarks = if remarks.is_empty() {
        String::new()
    } else {
        format!("  [{}]", remarks.join(", "))
    };
    writeln!(
        console,
        "\n  {}{remarks}",
        console.bold(&for_terminal(&title))
    )?;
    paragraph(
        console,
        "    ",
        field
            .meaning
            .as_deref()
            .unwrap_or("The catalogue has no entry for this field."),
    )?;
    if !field.events.is_empty() {
        let (named, others) = field.events.split_at(field.events.len().min(LISTED));
        let more = if others.is_empty() {
            String::new()
        } else {
            format!(" and {} more", others.len())
        };
        paragraph(console, "    In: ", &format!("{}{more}", named.join(", ")))?;
    }
    let width = field
        .values
        .iter()
        .map(|value| value.value.len())
        .max()
        .unwrap_or(0);
    for value in &field.values {
        let text = value.meaning.map_or(value.name.into(), |meaning| {
            format!("{}: {meaning}", value.name)
        });
        paragraph(console, &format!("      {:>width$}  ", value.value), &text)?;
    }
    if !has_trace && !field.elsewhere.is_empty() {
        writeln!(console, "    Elsewhere:")?;
        for other in &field.elsewhere {
            paragraph(
                console,
                "      ",
                &format!("{}: {}", other.platform, other.reading),
            )?;
        }
    }
    Ok(())
}

fn field_as_json(field: &FieldAnswer) -> Value {
    let values = field
        .values
        .iter()
        .map(|value| json!({ "value": value.value, "name": value.name, "meaning": value.meaning }));
    let elsewhere = field
        .elsewhere
        .iter()
        .map(|other| json!({ "platform": other.platform, "reading": other.reading }));
    json!({
        "name": field.name,
        "meaning": field.meaning,
        "unit": field.unit,
        "context": field.is_context,
        "values": values.collect::<Vec<_>>(),
        "raw": field.raw,
        "reading": field.reading,
        "elsewhere": elsewhere.collect::<Vec<_>>(),
        "events": field.events,
    })
}

fn as_json(answer: &Answer) -> Value {
    json!({
        "name": answer.name,
        "summary": answer.summary,
        "when": answer.when,
        "note": answer.note,
        "fields": answer.fields.iter().map(field_as_json).collect::<Vec<_>>(),
        "assumed": answer.assumed,
    })
}
