//! An answer for the terminal.

use std::io::{self, Write};

use sillage_catalog::explain::{Answer, FieldAnswer};
use sillage_render::escape::for_terminal;

use crate::console::Console;

/// Events named for one meaning of a field.
const LISTED: usize = 4;
/// Of one field's name, which may have hundreds.
const MEANINGS: usize = 12;
const WIDTH: usize = 100;

pub fn paragraph(console: &mut Console, first: &str, text: &str) -> io::Result<()> {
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

pub fn write(answer: &Answer, has_trace: bool, console: &mut Console) -> io::Result<()> {
    writeln!(console, "{}", console.bold(&for_terminal(&answer.name)))?;
    let is_repeated =
        matches!(&answer.fields[..], [only] if only.meaning.as_ref() == Some(&answer.summary));
    if !is_repeated {
        paragraph(console, "  ", &answer.summary)?;
    }
    // Who asks about one field wants it before the rest of what there is to say of its event.
    let is_about_field = answer.fields.len() == 1 && answer.when.is_some();
    let (before, after) = answer.fields.split_at(usize::from(is_about_field));
    let is_certain = has_trace && answer.assumed.is_empty();
    for field in before {
        write_field(field, is_certain, console)?;
        writeln!(console)?;
    }
    for (label, text) in answer.remarks() {
        paragraph(console, &format!("  {label}: "), &text)?;
    }
    for namesakes in after.chunk_by(|a, b| a.name == b.name && !b.events.is_empty()) {
        (namesakes.iter().take(MEANINGS))
            .try_for_each(|it| write_field(it, is_certain, console))?;
        if let more @ 1.. = namesakes.len().saturating_sub(MEANINGS) {
            writeln!(
                console,
                "\n  Rarer meanings: {more}. Ask for EVENT.FIELD, or for all with --format json."
            )?;
        }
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

fn write_field(field: &FieldAnswer, is_certain: bool, console: &mut Console) -> io::Result<()> {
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
        (field.meaning.as_deref().or(field.declared.as_deref()))
            .unwrap_or("The catalogue has no entry for this field."),
    )?;
    for (label, text) in field.remarks() {
        paragraph(console, &format!("    {label}: "), &text)?;
    }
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
    if !is_certain && !field.elsewhere.is_empty() {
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
