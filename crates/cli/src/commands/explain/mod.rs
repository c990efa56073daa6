//! `sillage explain`.

mod flow;
mod layout;
mod map;
mod reference;
mod text;

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::json;
use sillage_catalog::Platform;
use sillage_catalog::explain::{self, Answer, NotFound};
use sillage_ctf::Location;
use sillage_model::Severity;
use sillage_open::tracefs;
use sillage_system::{System, undocumented};

use super::info::instructions;
use crate::Outcome;
use crate::args::{Format, Output};
use crate::console::Console;
use crate::input::Input;
use crate::report::{self, Failure, Status};

/// The most of standard input that is taken for a pasted line.
const LINE_BYTES: u64 = 1 << 20;

/// Say what an event, a field, a value, a state, a packet, a lint code or a pasted line means, or draw CTF metadata's layout.
#[derive(Args)]
#[command(after_help = "Examples:
  sillage explain sched_switch
  sillage explain sched_switch.prev_state
  sillage explain prev_state=256 --trace ~/lttng-traces/run
  sillage explain 'sched_switch: { prev_prio = 20, prev_state = 1024 }' --kernel 3.10
  sillage explain tip.pge
  sillage explain --search tcp retransmit
  sillage explain --list nvme
  sillage explain ~/lttng-traces/run/kernel/metadata --event 'sched_*'
  sillage explain --coverage ~/lttng-traces/run")]
pub struct Explain {
    /// A name, FIELD=VALUE, a line from babeltrace2 or `sillage print`, `-` to read that line, or the
    /// path of CTF metadata or of a CTF trace.
    #[arg(
        value_name = "WHAT",
        required_unless_present_any = ["coverage", "list", "site"],
        allow_negative_numbers = true
    )]
    what: Vec<String>,
    /// Read values as this trace's kernel, tracer and architecture mean them.
    #[arg(long, value_name = "TRACE")]
    trace: Vec<PathBuf>,
    /// Of metadata, draw only the events with this name; * and ? are wildcards. May be repeated.
    #[arg(short, long, value_name = "GLOB", value_delimiter = ',', conflicts_with_all = ["coverage", "trace"])]
    event: Vec<String>,
    /// Count the events and fields of a trace, a metadata file or a tracefs events folder that have an entry.
    #[arg(long, value_name = "PATH", conflicts_with_all = ["what", "trace"])]
    coverage: Option<PathBuf>,
    /// Find the entries that have all the words of WHAT.
    #[arg(long, conflicts_with_all = ["coverage", "trace", "event", "list", "site"])]
    search: bool,
    /// List all entries; with WHAT, those of that subsystem or with such a name. JSON has them in full.
    #[arg(long, conflicts_with_all = ["coverage", "trace", "event", "site"])]
    list: bool,
    /// Write all entries as static pages, into a new folder.
    #[arg(long, value_name = "DIR", conflicts_with_all = ["what", "coverage", "trace", "event", "format"])]
    site: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    input: Input,
}

impl Explain {
    pub fn run(mut self) -> Outcome {
        self.input.add_entries();
        if let Some(folder) = &self.site {
            return reference::site(folder);
        } else if self.list {
            return reference::list(&self.what, &self.output);
        } else if self.search {
            return reference::search(&self.what.join(" "), &self.output);
        }
        if let Some(path) = self.coverage.take() {
            return super::coverage::run(path, &self.input, &self.output);
        }
        if let Some(path) = self.path_to_draw() {
            return layout::run(path, &self.event, &self.input, &self.output);
        }
        if !self.event.is_empty() {
            let message =
                "--event narrows a layout, so give one path of CTF metadata or of a trace";
            return Err(Failure::Usage(message.into()));
        }
        // `explain WHAT TRACE` is as natural to type as `--trace`. After `=`, a path is a value.
        if let [.., before, last] = &self.what[..]
            && !before.ends_with('=')
            && Path::new(last).exists()
        {
            self.trace.extend(self.what.pop().map(PathBuf::from));
        }
        let query = self.query()?;
        if self.trace.is_empty()
            && let Some(answer) = map::answer(&self.input, query.trim())?
        {
            return Ok(self.write(&answer, false).map(|()| Status::Done)?);
        }
        // With a trace, a name is more likely one of its own than a lint code.
        if self.trace.is_empty()
            && let Some(outcome) = super::lint::explain(&query, &self.output)
        {
            return outcome;
        }
        let system = (!self.trace.is_empty())
            .then(|| self.input.open_metadata(&self.trace))
            .transpose()?;
        let notices = system.iter().flat_map(|system| &system.recording.notices);
        let errors = notices.filter(|notice| notice.severity == Severity::Error);
        let status = report::show_briefly(&errors.cloned().collect::<Vec<_>>());
        let platform = self.platform(system.as_ref())?;
        let own = (system.as_ref()).and_then(|system| {
            super::maps::answer(system, &query).or_else(|| own_event(system, query.trim()))
        });
        let platform = platform.filter(|_| own.is_none());
        let listed = || super::states::add_to(explain::answer(&query, platform.as_ref()), &query);
        let answer = own
            .map_or_else(listed, Ok)
            .map(flow::add_to)
            .or_else(|unknown| undocumented(&unknown, system.as_ref(), &self.input).ok_or(unknown))
            .map_err(|unknown| Failure::Usage(why_not_found(&unknown)))?;
        let has_entries = |platform: &Platform| platform.is_linux() || platform.rtos().is_some();
        let is_guessed =
            system.is_some() && !(answer.is_of_flow || answer.is_own || answer.is_undocumented);
        if let Some(platform) = platform.filter(|known| is_guessed && !has_entries(known)) {
            let tracer = platform
                .facts()
                .into_iter()
                .next()
                .map_or("its tracer".into(), |(_, tracer)| tracer);
            report::say(
                Severity::Warning,
                &format!("this is what Linux means; {tracer} may mean otherwise"),
            );
        }
        self.write(&answer, system.is_some())?;
        Ok(status)
    }

    fn write(&self, answer: &Answer, has_trace: bool) -> io::Result<()> {
        let mut console = Console::new(&self.output, true);
        match self.output.format {
            Format::Text => text::write(answer, has_trace, &mut console),
            Format::Csv => {
                let rows: Vec<_> = answer.fields.iter().map(|it| json!(it)).collect();
                console.csv(&["name", "meaning", "unit", "raw", "reading"], &rows)
            }
            format => console.json(&json!(answer), format),
        }
    }

    /// A lone word is a path if it can hardly be anything else. Where it is both a name and a file,
    /// the file must hold metadata.
    fn path_to_draw(&self) -> Option<&Path> {
        let ([word], []) = (&self.what[..], &self.trace[..]) else {
            return None;
        };
        let path = Path::new(word);
        let is_name = || super::states::add_to(explain::answer(word, None), word).is_ok();
        let is_path = if path.exists() {
            Location::new(path).is_metadata() || path.join("metadata").is_file() || !is_name()
        } else {
            let looks_so = word.contains('/') || word.ends_with(".tsdl") || word == "metadata";
            looks_so && !word.contains([' ', '=']) && !is_name()
        };
        is_path.then_some(path)
    }

    fn query(&self) -> Result<String, Failure> {
        if self.what != ["-"] {
            return Ok(self.what.join(" "));
        }
        let mut bytes = Vec::new();
        let read = io::stdin().take(LINE_BYTES).read_to_end(&mut bytes);
        read.map_err(|error| Failure::Usage(format!("cannot read standard input: {error}")))?;
        Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
    }

    /// That of the kernel's trace, where there are several. A trace of instructions alone has none.
    fn platform(&self, system: Option<&System>) -> Result<Option<Platform>, Failure> {
        let has_tracer = |system: &&System| {
            !system.classes().is_empty() || !instructions::are_in(&system.recording)
        };
        if let Some(System { platforms, .. }) = system.filter(has_tracer) {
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

/// For a trace's event that has no entry. It comes before a call, a field or a constant of its name.
fn own_event(system: &System, name: &str) -> Option<Answer> {
    let is_it = |full: &str| full == name || full.split_once(':').is_some_and(|it| it.1 == name);
    let class = system.classes().iter().find(|class| is_it(&class.name))?;
    let has_entry = system.platform_of(class).event(&class.name).is_some()
        || sillage_catalog::event(name).is_some();
    (!has_entry).then(|| undocumented::of_class(class))
}

/// For an event that a trace or `--tracefs` declares, and that has no entry.
fn undocumented(unknown: &NotFound, system: Option<&System>, input: &Input) -> Option<Answer> {
    let event = unknown
        .name
        .split_once('.')
        .map_or(&*unknown.name, |it| it.0);
    let is_it = |name: &str| {
        name == unknown.name
            || name == event
            || name.split_once(':').is_some_and(|it| it.1 == event)
    };
    let mut classes = system.into_iter().flat_map(System::classes);
    if let Some(class) = classes.find(|class| is_it(&class.name)) {
        let has_entry = system?.platform_of(class).event(&class.name).is_some();
        return (!has_entry).then(|| undocumented::of_class(class));
    }
    let formats = tracefs::event_names(input.tracefs.as_ref()?, &mut Vec::new());
    let format = formats.into_iter().find(|it| is_it(&it.name))?;
    sillage_catalog::event(&format.name)
        .is_none()
        .then(|| Answer {
            note: Some(format!("The kernel prints it as {}", format.print_format)),
            ..undocumented::answer(&format.name, format.fields.into_iter().zip(format.types))
        })
}

fn why_not_found(unknown: &NotFound) -> String {
    match &unknown.suggestions[..] {
        [] => format!("{unknown}; --search WORDS looks through the text"),
        suggestions => format!("{unknown}; did you mean {}?", suggestions.join(" or ")),
    }
}
