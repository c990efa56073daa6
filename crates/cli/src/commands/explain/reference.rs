//! `sillage explain --list`, `--search` and `--site`.

use std::io::Write;
use std::path::Path;

use serde_json::{Value, json};
use sillage_catalog::explain;
use sillage_catalog::reference::{self, Hit};
use sillage_convert::{Destination, Error};
use sillage_model::Severity;
use sillage_model::words::count;
use sillage_render::escape::for_terminal;
use sillage_system::NamePattern;

use super::text::paragraph;
use crate::Outcome;
use crate::args::{Format, Output};
use crate::console::Console;
use crate::report::{self, Failure, Status};

const COLUMNS: &[&str] = &["system", "subsystem", "name", "summary", "field", "meaning"];
/// Of the hits, in text.
const SHOWN: usize = 20;

/// The machine-readable forms.
fn write_rows(
    console: &mut Console,
    rows: Vec<Value>,
    columns: &[&str],
    format: Format,
) -> Outcome {
    console.rows(format, columns, rows, |rows| json!({ "rows": rows }))?;
    Ok(Status::Done)
}

/// Each of `wanted` is a pattern for names, or a part of a subsystem's title.
pub fn list(wanted: &[String], output: &Output) -> Outcome {
    let mut all = reference::subsystems();
    let patterns = Vec::from_iter(wanted.iter().map(|it| NamePattern::new(it)));
    for subsystem in all.iter_mut().filter(|_| !wanted.is_empty()) {
        let title = format!("{}: {}", subsystem.system, subsystem.title).to_lowercase();
        if !wanted.iter().any(|it| title.contains(&it.to_lowercase())) {
            (subsystem.entries).retain(|it| {
                it.names()
                    .any(|name| patterns.iter().any(|it| it.matches(name)))
            });
        }
    }
    all.retain(|it| !it.entries.is_empty());
    if all.is_empty() {
        let message = "no subsystem or event has such a name; --search looks through the text";
        return Err(Failure::Usage(message.into()));
    }
    let mut console = Console::new(output, true);
    if output.format != Format::Text {
        let entries = all.iter().flat_map(|it| &it.entries);
        let rows = entries.map(|&it| json!(explain::of_entry(it, None)));
        return write_rows(&mut console, rows.collect(), &COLUMNS[..4], output.format);
    }
    for (index, subsystem) in all.iter().enumerate() {
        let title = console.bold(&for_terminal(&format!(
            "{}: {}",
            subsystem.system, subsystem.title
        )));
        writeln!(console, "{}{title}", if index == 0 { "" } else { "\n" })?;
        let width = subsystem
            .entries
            .iter()
            .map(|it| it.name().len())
            .max()
            .unwrap_or(0);
        for entry in &subsystem.entries {
            let line = format!("  {:width$}  {}", entry.name(), entry.summary());
            writeln!(console, "{}", for_terminal(&line))?;
        }
    }
    Ok(Status::Done)
}

pub fn search(words: &str, output: &Output) -> Outcome {
    let (hits, mut console) = (reference::search(words), Console::new(output, true));
    if hits.is_empty() {
        report::say(Severity::Note, "no entry has all of these words");
    }
    if output.format != Format::Text {
        let rows = hits.iter().map(|hit| json!(hit)).collect();
        return write_rows(&mut console, rows, COLUMNS, output.format);
    }
    for hit in hits.iter().take(SHOWN) {
        write_hit(hit, &mut console)?;
    }
    if hits.len() > SHOWN {
        writeln!(
            console,
            "and {} more; add a word, or see all with --format csv",
            hits.len() - SHOWN
        )?;
    }
    Ok(Status::Done)
}

fn write_hit(hit: &Hit, console: &mut Console) -> std::io::Result<()> {
    let (name, place) = (
        console.bold(&for_terminal(&hit.name)),
        for_terminal(hit.subsystem),
    );
    writeln!(console, "{name}  [{}: {place}]", hit.system)?;
    paragraph(console, "  ", hit.summary)?;
    if let Some((field, meaning)) = hit.field.zip(hit.meaning) {
        paragraph(console, "    ", &format!("{field}: {meaning}"))?;
    }
    writeln!(console)
}

pub fn site(folder: &Path) -> Outcome {
    if folder
        .read_dir()
        .map_or(folder.exists(), |mut it| it.next().is_some())
    {
        let message = format!(
            "{}: this exists already; name a new or empty folder",
            folder.display()
        );
        return Err(Failure::Usage(message));
    }
    let pages = sillage_export::site();
    let write = |new: &Path| {
        Ok(pages
            .iter()
            .try_for_each(|(name, text)| std::fs::write(new.join(name), text))?)
    };
    let written = Destination::new(folder, false).and_then(|it| it.fill(write));
    written.map_err(|error| match error {
        Error::Refused(why) => Failure::Usage(why),
        Error::Write(cause) => {
            Failure::Usage(format!("cannot write {}: {cause}", folder.display()))
        }
    })?;
    let (files, index) = (count(pages.len() as u64, "file"), folder.join("index.html"));
    report::say(
        Severity::Note,
        &format!("wrote {files}; start at {}", index.display()),
    );
    Ok(Status::Done)
}
