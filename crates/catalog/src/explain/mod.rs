//! What the `explain` command answers. The caller does the presentation.

mod elsewhere;
mod event;
mod field;
mod flow;
mod line;
mod setting;
mod suggest;
mod systems;
mod words;

use std::collections::HashSet;
use std::fmt;

use event::Named;
use line::Line;
pub use line::integer;
use serde::Serialize;
use setting::Setting;
pub(crate) use suggest::closest;

use crate::entry::{EventEntry, SpecialValue};
use crate::platform::Platform;
use crate::tables::Origin;
use crate::volume::Volume;

/// Only this many values of a pasted line are answered.
const MOST_FIELDS: usize = 1000;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Answer {
    /// The event, field or word that the query is about.
    pub name: String,
    pub summary: String,
    pub when: Option<String>,
    pub note: Option<String>,
    /// An event's fields, those of a pasted line, the meanings of a field's name, or the uses of a word.
    pub fields: Vec<FieldAnswer>,
    /// What was unknown and had to be assumed, such as `Linux 6.12`, `LTTng 2.13` and `x86-64`.
    pub assumed: Vec<String>,
    /// The entry's other names.
    pub also: Vec<&'static str>,
    /// The kernels or tracers that have the event, if not all do.
    pub only: Option<&'static str>,
    pub source: Option<&'static str>,
    pub system: Option<&'static str>,
    pub subsystem: Option<&'static str>,
    /// It has only what the event's format declares.
    #[serde(rename = "undocumented")]
    pub is_undocumented: bool,
    /// It is about instruction traces, and no tracer's events.
    #[serde(skip)]
    pub is_of_flow: bool,
    /// It is from a user's entry.
    #[serde(skip)]
    pub is_own: bool,
}

fn labelled<const N: usize>(
    texts: [(&'static str, Option<String>); N],
) -> Vec<(&'static str, String)> {
    let given = texts
        .into_iter()
        .filter_map(|(label, text)| Some((label, text?)));
    given.filter(|(_, text)| !text.is_empty()).collect()
}

impl FieldAnswer {
    /// What follows its meaning, each with a label.
    pub fn remarks(&self) -> Vec<(&'static str, String)> {
        labelled([
            ("Only", self.only.map(Into::into)),
            ("Also named", Some(self.also.join(", "))),
        ])
    }
}

impl Answer {
    /// What follows the summary, each with a label.
    pub fn remarks(&self) -> Vec<(&'static str, String)> {
        labelled([
            ("When", self.when.clone()),
            ("Note", self.note.clone()),
            ("Only", self.only.map(Into::into)),
            ("Also named", Some(self.also.join(", "))),
            ("Source", self.source.map(Into::into)),
        ])
    }

    fn add_note(&mut self, more: &str) {
        self.note = Some(
            self.note
                .take()
                .map_or(more.into(), |note| format!("{note} {more}")),
        );
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct FieldAnswer {
    pub name: String,
    /// `None` for a pasted field that has no entry.
    pub meaning: Option<String>,
    pub unit: Option<&'static str>,
    /// Its named values. A long list is only given when the query is this field alone.
    pub values: Vec<SpecialValue>,
    /// The value as it was given or, for a word, the number that it stands for.
    pub raw: Option<String>,
    pub reading: Option<String>,
    /// The readings that differ on other platforms or, for a word, the numbers.
    pub elsewhere: Vec<Alternative>,
    /// When the query names no event: those with this meaning or, for a word, each `event.field` that can hold it.
    pub events: Vec<String>,
    #[serde(rename = "context")]
    pub is_context: bool,
    pub also: Vec<&'static str>,
    pub only: Option<&'static str>,
    /// Its type, for a field of an undocumented event.
    pub declared: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Alternative {
    /// Such as `Linux 3.9 to 4.1`, `perf and ftrace` or `MIPS, SPARC`.
    pub platform: String,
    pub reading: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct NotFound {
    /// The part of the query that has no entry.
    pub name: String,
    /// Queries that have one, the closest first.
    pub suggestions: Vec<String>,
}

impl fmt::Display for NotFound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name.as_str() {
            "" => write!(f, "found no event, field or value to explain"),
            name => write!(f, "the catalogue has no entry for '{name}'"),
        }
    }
}

impl std::error::Error for NotFound {}

enum Subject<'a> {
    /// With whatever fields the line has.
    Event(Named),
    FieldOf(Named, &'a str),
    /// Fields with values, which no single event accounts for.
    Fields,
    /// The name of a field, a state or a value.
    Word(&'a str),
    Unknown(&'a str),
}

/// Explains an event, `event.field`, a field, `field=value`, a system call, the name of a state or value, or a pasted line.
///
/// Whatever `platform` leaves open is assumed, and listed in [`Answer::assumed`] if it matters. If it names no
/// tracer, a query that Linux has no answer to is put to RTEMS and Zephyr. The entries of instruction traces
/// come last, and only with no platform or with perf's.
pub fn answer(query: &str, platform: Option<&Platform>) -> Result<Answer, NotFound> {
    let text = line::clean(query);
    let (text, has_more_lines) = line::first_event(&text);
    let of_tracers = || match platform.filter(|known| known.is_linux() || known.is_foreign()) {
        Some(known) => answer_from(known.volume().unwrap_or(Volume::Linux), text, platform),
        None => systems::answer_from_any(text, |volume| answer_from(volume, text, platform)),
    };
    let mut answer = match flow::answer_prefixed(text) {
        Some(answer) => answer,
        None if platform.is_none_or(Platform::uses_kernel_names) => {
            flow::add_to(of_tracers(), text)
        }
        None if platform.and_then(Platform::volume) == Some(Volume::Flow) => flow::answer(text),
        None => of_tracers(),
    }?;
    if has_more_lines {
        answer.add_note("Only the first of the pasted events is explained.");
    }
    Ok(answer)
}

/// One entry in full, with all its fields' values.
pub fn of_entry(entry: EventEntry, platform: Option<&Platform>) -> Answer {
    let volume = match entry.origin() {
        Origin::Linux | Origin::Own => Volume::Linux,
        Origin::Rtems => Volume::Rtems,
        Origin::Zephyr => Volume::Zephyr,
        Origin::Rtos => Volume::OtherRtos,
        Origin::Flow => Volume::Flow,
    };
    let setting = &mut Setting::new(volume, platform.filter(|it| it.is_linux()), false);
    let answer = Named::of(entry).in_full(setting);
    Answer {
        assumed: setting.assumptions(),
        ..answer
    }
}

fn answer_from(
    volume: Volume,
    text: &str,
    platform: Option<&Platform>,
) -> Result<Answer, NotFound> {
    let mut line = line::parse(text);
    line.fields.truncate(MOST_FIELDS);
    let subject = subject(volume, text, &mut line);
    let kernel_names = match &subject {
        Subject::Event(event) => event.has_kernel_names(payload_names(&line).into_iter()),
        Subject::FieldOf(event, path) => event.has_kernel_names([*path].into_iter()),
        _ => false,
    };
    let setting = &mut Setting::new(volume, platform, kernel_names);

    let answer = match subject {
        Subject::Event(event) => event.about_line(&line, setting)?,
        Subject::FieldOf(event, path) => event.about_field(path, setting)?,
        Subject::Fields => {
            let mut seen = HashSet::new();
            let distinct = line.fields.iter().filter(|field| seen.insert(&field.path));
            let given: Vec<_> = distinct
                .map(|field| (field.path.as_str(), Some(&field.value), field.is_context))
                .collect();
            field::answer(&given, setting).ok_or_else(|| suggest::not_found(volume, given[0].0))?
        }
        Subject::Word(word) => {
            let as_field = match word.strip_prefix(line::CONTEXT_PREFIX) {
                Some(context) => field::answer(&[(context, None, true)], setting),
                None if words::is_certain(volume, word) => None,
                None => field::answer(&[(word, None, false)], setting),
            };
            as_field
                .or_else(|| words::answer(word, setting))
                .ok_or_else(|| suggest::not_found(volume, word))?
        }
        Subject::Unknown(name) => return Err(suggest::not_found(volume, name)),
    };
    Ok(Answer {
        assumed: setting.assumptions(),
        ..answer
    })
}

fn payload_names<'a>(line: &'a Line) -> Vec<&'a str> {
    line.fields
        .iter()
        .filter(|field| !field.is_context)
        .map(|field| field.path.as_str())
        .collect()
}

fn subject<'a>(volume: Volume, text: &'a str, line: &mut Line<'a>) -> Subject<'a> {
    let has_fields = !line.fields.is_empty() || line.has_nameless_values;
    if let ([event, path], false) = (&line.words[..], has_fields)
        && let Some(event) = Named::event_or_call(volume, event)
    {
        return Subject::FieldOf(event, path);
    }
    match line.words[..] {
        [] if !line.fields.is_empty() => subject_of_fields(volume, line),
        [word] if !has_fields => subject_of_word(volume, word),
        ref words => {
            // babeltrace2 puts a colon after the event's name, and `sillage print` puts the name last.
            let name = words
                .iter()
                .rfind(|word| word.ends_with(':'))
                .or(words.last())
                .copied()
                .unwrap_or_default();
            match Named::event_or_call(volume, name)
                .filter(|_| words.len() == 1)
                .or_else(|| Named::event(volume, name))
                // The colon may be a thread's, as in `sshd: root`.
                .or_else(|| Named::event(volume, words.last().filter(|_| words.len() > 2)?))
            {
                Some(event) => Subject::Event(event),
                None if !has_fields && words.join(" ") == text => Subject::Word(text),
                None => Subject::Unknown(name.trim_end_matches(':')),
            }
        }
    }
}

fn subject_of_word(volume: Volume, word: &str) -> Subject<'_> {
    if words::is_certain(volume, word) {
        return Subject::Word(word);
    }
    let (name, path) = volume.split(word);
    match (Named::event_or_call(volume, name), path) {
        (Some(event), "") => Subject::Event(event),
        (Some(event), path) => Subject::FieldOf(event, path),
        (None, _) => Named::only_with(volume, &[word])
            .map_or(Subject::Word(word), |event| Subject::FieldOf(event, word)),
    }
}

/// Removes the event from `event.field=value`.
fn subject_of_fields(volume: Volume, line: &mut Line) -> Subject<'static> {
    let first = &mut line.fields[0];
    let (name, path) = volume.split(&first.path);
    if !path.is_empty()
        && let Some(event) = Named::event_or_call(volume, name)
    {
        first.path = path.to_owned();
        return Subject::Event(event);
    }
    Named::only_with(volume, &payload_names(line)).map_or(Subject::Fields, Subject::Event)
}
