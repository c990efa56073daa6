//! `sillage explain --map FILE NAME`, with no trace.

use std::path::Path;

use sillage_catalog::explain::{Answer, FieldAnswer};
use sillage_system::Map;
use sillage_system::map::Description;

use crate::input::Input;
use crate::report::Failure;

/// `None` unless a map was given, and `query` is an event or a field that it describes.
pub fn answer(input: &Input, query: &str) -> Result<Option<Answer>, Failure> {
    let Some((_, path)) = input.flags().into_iter().find(|(flag, _)| *flag == "--map") else {
        return Ok(None);
    };
    let map = Map::load(Path::new(&path)).map_err(Failure::Unreadable)?;
    let field = |event: &Description, name: &str| {
        Some(FieldAnswer {
            name: name.into(),
            meaning: Some(event.field(name)?.into()),
            ..FieldAnswer::default()
        })
    };
    if let Some(event) = map.description(query) {
        let fields = event.field_names().filter_map(|name| field(event, name));
        return Ok(Some(Answer {
            name: query.into(),
            summary: event
                .summary()
                .unwrap_or("The map has no summary of it.")
                .into(),
            fields: fields.collect(),
            ..Answer::default()
        }));
    }
    let named = |event: &Description| {
        let own = query
            .strip_prefix(event.event())
            .and_then(|rest| rest.strip_prefix('.'));
        Some(FieldAnswer {
            events: vec![event.event().into()],
            ..field(event, own.unwrap_or(query))?
        })
    };
    let fields: Vec<_> = map.descriptions().iter().filter_map(named).collect();
    let summary = fields.first().and_then(|first| first.meaning.clone());
    Ok(summary.map(|summary| Answer {
        name: query.into(),
        summary,
        fields,
        ..Answer::default()
    }))
}
