//! Answers about a field's name when the query does not say of which event.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::hash::Hash;

use super::event::{context, has_name, shown_name};
use super::line::Value;
use super::setting::{Given, Setting};
use super::{Answer, FieldAnswer};
use crate::entry::{EventEntry, FieldEntry};

/// Meanings that share a decoder are told apart up to this many. Beyond, as for `ret`, they are summed up as one.
const MOST_MEANINGS: usize = 4;

type Use = (EventEntry, FieldEntry);

/// Each is a name, its value, and whether it is surely a context. `None` if none has an entry.
pub(super) fn answer(
    given: &[(&str, Option<&Value>, bool)],
    setting: &mut Setting,
) -> Option<Answer> {
    let fields: Vec<FieldAnswer> = given
        .iter()
        .flat_map(|&(name, value, is_context)| meanings(name, value, is_context, setting))
        .collect();
    let summary = match fields.as_slice() {
        [] => return None,
        [only] => only.meaning.clone().unwrap_or_default(),
        _ => "What this means depends on the event.".into(),
    };
    let mut names: Vec<&str> = fields.iter().map(|field| field.name.as_str()).collect();
    names.dedup();
    Some(Answer {
        name: names.join(", "),
        summary,
        fields,
        ..Answer::default()
    })
}

/// The distinct meanings of a name: the context's, then the most widespread.
fn meanings(
    name: &str,
    value: Option<&Value>,
    is_context: bool,
    setting: &mut Setting,
) -> Vec<FieldAnswer> {
    let in_event = |event: EventEntry| {
        let own = event
            .fields()
            .find(|field| field.name().eq_ignore_ascii_case(name));
        Some((
            event,
            own.or_else(|| event.fields().find(|field| has_name(*field, name)))?,
        ))
    };
    let volume = setting.volume;
    let mut describe = |field| {
        setting.field(
            shown_name(field, name),
            Some(field),
            Given {
                value,
                ..Given::default()
            },
        )
    };
    let event_names = |uses: &[Use]| uses.iter().map(|(event, _)| event.name()).collect();
    let shared_decoder =
        |field: FieldEntry| field.record.decoder.filter(|decoder| !decoder.is_inline());

    let mut answers = Vec::new();
    for alike in group_by(
        volume.events().filter(|_| !is_context).filter_map(in_event),
        shared_decoder,
    ) {
        let distinct = group_by(alike.iter().copied(), FieldEntry::meaning);
        let plain = alike
            .iter()
            .map(|(_, field)| *field)
            .find(|field| field.record.special.is_none());
        match plain
            .filter(|_| distinct.len() > MOST_MEANINGS)
            .and_then(|field| Some((field, shared_decoder(field)?)))
        {
            Some((field, decoder)) => answers.push(FieldAnswer {
                meaning: Some(decoder.record().about.get().into()),
                unit: field
                    .unit()
                    .filter(|unit| alike.iter().all(|(_, other)| other.unit() == Some(unit))),
                events: event_names(&alike),
                ..describe(field)
            }),
            None => answers.extend(distinct.iter().map(|uses| FieldAnswer {
                events: event_names(uses),
                ..describe(uses[0].1)
            })),
        }
    }
    answers.extend(context(volume, name).map(|field| FieldAnswer {
        is_context: true,
        ..describe(field)
    }));
    answers.sort_by_key(|answer| (!answer.is_context, Reverse(answer.events.len())));
    answers
}

/// Keeps the order in which keys first appear.
fn group_by<K: Hash + Eq>(
    uses: impl Iterator<Item = Use>,
    key: impl Fn(FieldEntry) -> K,
) -> Vec<Vec<Use>> {
    let mut groups: Vec<Vec<Use>> = Vec::new();
    let mut positions = HashMap::new();
    for (event, field) in uses {
        let position = *positions.entry(key(field)).or_insert(groups.len());
        groups.resize_with(positions.len(), Vec::new);
        groups[position].push((event, field));
    }
    groups
}
