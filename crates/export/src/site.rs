//! The catalogue as static pages: an index, and a page for each subsystem.

use std::collections::HashMap;
use std::fmt::Write;

use sillage_catalog::explain::{self, Answer, FieldAnswer};
use sillage_catalog::reference::{self, Subsystem};

/// Adds a line to a string.
macro_rules! put {
    ($out:expr, $($format:tt)+) => {
        _ = writeln!($out, $($format)+)
    };
}

const STYLE: &str = include_str!("site.css");
const TITLE: &str = "Sillage's reference of trace events";
const CREDIT: &str = "Model-written from the sources that the entries name. Values are those of Linux 6.12 on x86-64.";

/// By a name that is an event's of only one system: its address.
type Links = HashMap<String, Option<String>>;

fn escape(text: &str) -> String {
    crate::svg::escape(text, usize::MAX)
}

fn slug(text: &str) -> String {
    let words = text.split(|it: char| !it.is_ascii_alphanumeric());
    Vec::from_iter(words.filter(|it| !it.is_empty()))
        .join("-")
        .to_lowercase()
}

/// Each is a file's name and its text.
pub fn site() -> Vec<(String, String)> {
    let (subsystems, mut seen) = (reference::subsystems(), HashMap::new());
    let files = Vec::from_iter(subsystems.iter().map(|it| {
        let stem: String = slug(&format!("{} {}", it.system, it.title))
            .chars()
            .take(80)
            .collect();
        match *seen
            .entry(stem.clone())
            .and_modify(|count| *count += 1)
            .or_insert(1)
        {
            1 => format!("{stem}.html"),
            count => format!("{stem}.{count}.html"),
        }
    }));
    let mut links = Links::new();
    for (subsystem, file) in subsystems.iter().zip(&files) {
        for entry in &subsystem.entries {
            // A plain word is too often meant as that.
            for name in entry.names().filter(|it| it.contains('_')) {
                let link = links.entry(name.into()).and_modify(|it| *it = None);
                link.or_insert_with(|| Some(format!("{file}#{}", entry.name())));
            }
        }
    }
    let pages = (subsystems.iter().zip(&files))
        .map(|(it, file)| (file.clone(), subsystem_page(it, &links)));
    let fixed = [
        ("index.html", index(&subsystems, &files)),
        ("style.css", STYLE.into()),
    ];
    pages
        .chain(fixed.map(|(name, text)| (name.into(), text)))
        .collect()
}

fn page(title: &str, body: &str) -> String {
    format!(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width\">\n<title>{title}</title>\n\
         <link rel=\"stylesheet\" href=\"style.css\">\n<h1>{title}</h1>\n{body}\
         <footer><a href=\"index.html\">{TITLE}</a>. {CREDIT}</footer>\n</html>\n",
        title = escape(title)
    )
}

fn index(subsystems: &[Subsystem], files: &[String]) -> String {
    let (mut contents, mut lists, mut system) = (String::new(), String::new(), "");
    for (subsystem, file) in subsystems.iter().zip(files) {
        if std::mem::replace(&mut system, subsystem.system) != system {
            put!(contents, "<h2>{system}</h2>");
        }
        let title = escape(subsystem.title);
        put!(
            contents,
            r#"<a href="{file}">{title} <small>{}</small></a>"#,
            subsystem.entries.len()
        );
        put!(lists, "<h2>{system}: {title}</h2><dl>");
        for entry in &subsystem.entries {
            let (name, summary) = (escape(&entry.name()), escape(entry.summary()));
            put!(
                lists,
                r#"<dt><a href="{file}#{name}">{name}</a><dd>{summary}"#
            );
        }
        put!(lists, "</dl>");
    }
    page(
        TITLE,
        &format!("<p>{CREDIT}\n<nav>{contents}</nav>\n{lists}"),
    )
}

fn subsystem_page(subsystem: &Subsystem, links: &Links) -> String {
    let mut body = String::from("<nav>");
    for name in subsystem.entries.iter().map(|it| escape(&it.name())) {
        put!(body, r##"<a href="#{name}">{name}</a>"##);
    }
    put!(body, "</nav>");
    for &entry in &subsystem.entries {
        put_entry(&explain::of_entry(entry, None), links, &mut body);
    }
    page(&format!("{}: {}", subsystem.system, subsystem.title), &body)
}

/// With its `code` marked, and the names of events linked.
fn prose(text: &str, links: &Links) -> String {
    let mut out = String::new();
    for (index, part) in text.split('`').enumerate() {
        out += ["", "<code>"][index % 2];
        for piece in part.split_inclusive(|it: char| !it.is_alphanumeric() && it != '_') {
            let word =
                piece.trim_end_matches(|it: char| !it.is_alphanumeric() && it != '_' && it != '(');
            out += &match links.get(word).and_then(Option::as_ref) {
                Some(link) => format!(
                    r#"<a href="{}">{word}</a>{}"#,
                    escape(link),
                    escape(&piece[word.len()..])
                ),
                None => escape(piece),
            };
        }
        out += ["", "</code>"][index % 2];
    }
    out
}

fn put_entry(answer: &Answer, links: &Links, out: &mut String) {
    let name = escape(&answer.name);
    put!(
        out,
        r##"<section id="{name}"><h2><a href="#{name}">{name}</a></h2>"##
    );
    put!(out, "<p>{}", prose(&answer.summary, links));
    for (label, text) in answer.remarks() {
        put!(out, "<p><b>{label}:</b> {}", prose(&text, links));
    }
    put!(out, "<table>");
    answer
        .fields
        .iter()
        .for_each(|field| put_field(&name, field, links, out));
    put!(out, "</table></section>");
}

fn put_field(event: &str, field: &FieldAnswer, links: &Links, out: &mut String) {
    let (name, unit) = (escape(&field.name), escape(field.unit.unwrap_or("")));
    put!(
        out,
        r##"<tr id="{event}.{name}"><th><a href="#{event}.{name}">{name}</a><small>{unit}</small>"##
    );
    put!(
        out,
        "<td>{}",
        prose(field.meaning.as_deref().unwrap_or(""), links)
    );
    for (label, text) in field.remarks() {
        put!(out, "<small>{label}: {}</small>", escape(&text));
    }
    if !field.values.is_empty() {
        put!(
            out,
            "<details><summary>Named values: {}</summary><dl>",
            field.values.len()
        );
        for value in &field.values {
            let meaning = value
                .meaning
                .map_or(String::new(), |it| format!(": {}", escape(it)));
            put!(
                out,
                "<dt>{}<dd><b>{}</b>{meaning}",
                value.value,
                escape(value.name)
            );
        }
        put!(out, "</dl></details>");
    }
}
