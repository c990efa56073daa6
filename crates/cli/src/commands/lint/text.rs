//! Findings for people: each with its source line and a caret, and then a verdict.

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use sillage_lint::Data;
use sillage_model::words::{self, count};
use sillage_model::{Notice, Place, Severity};
use sillage_render::escape::for_terminal;

pub fn finding(notice: &Notice, color: bool) -> String {
    let level = match notice.severity {
        Severity::Note => Level::NOTE,
        Severity::Warning | Severity::Departure => Level::WARNING,
        Severity::Error => Level::ERROR,
    };
    let (title, snippet) = match &notice.place {
        Place::Text(excerpt) => {
            // One byte for one byte, so that the span still fits.
            let source = (excerpt.text)
                .replace(|c: char| c.is_ascii_control() && c != '\t', " ")
                .replace(|c: char| c.is_control() && c != '\t', "\u{a0}");
            // With its end, so that an empty line is a line too.
            let snippet = Snippet::source(source + "\n")
                .path(for_terminal(&notice.path.to_string_lossy()).into_owned())
                .line_start(excerpt.line)
                .annotation(AnnotationKind::Primary.span(excerpt.span.clone()));
            (notice.message.clone(), Some(snippet))
        }
        _ => (notice.to_string(), None),
    };
    let help = notice.help.as_deref().map(for_terminal);
    let group = (level.primary_title(for_terminal(&title).into_owned()))
        .id(notice.code)
        .elements(snippet)
        .elements(help.map(|help| Level::HELP.message(help)));
    let renderer = if color {
        Renderer::styled()
    } else {
        Renderer::plain()
    };
    renderer.render(&[group])
}

/// Such as `1 error, 2 warnings`.
pub fn tally(counts: [u64; 3]) -> String {
    let kinds = counts.into_iter().zip(["error", "warning", "note"]);
    let parts = kinds.filter(|&(number, _)| number > 0);
    let parts: Vec<_> = parts.map(|(number, kind)| count(number, kind)).collect();
    match parts.is_empty() {
        true => "No mistakes found".into(),
        false => parts.join(", "),
    }
}

/// What was done with the data of all the traces.
pub fn coverage(data: &[Data]) -> String {
    let mut sentences = Vec::new();
    match super::decoded(data) {
        Some([events, bytes, 0]) => sentences.push(format!(
            "Decoded {} in {}.",
            count(events, "event"),
            count(bytes, "byte")
        )),
        Some([events, bytes, unread]) => sentences.push(format!(
            "Decoded {} in the first {} of {}; `sillage check` decodes all.",
            count(events, "event"),
            words::bytes(bytes),
            words::bytes(bytes + unread)
        )),
        None if !data.contains(&Data::Skipped) => {
            sentences.push("There was no data to try the metadata on.".into());
        }
        None => {}
    }
    if data.contains(&Data::Skipped) {
        sentences.push("Data is tried once the errors in its metadata are mended.".into());
    }
    sentences.join(" ")
}
