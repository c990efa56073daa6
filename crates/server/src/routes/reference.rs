//! The catalogue, for the page's reference.

use std::collections::BTreeMap;

use axum::response::Response;
use serde_json::json;
use sillage_catalog::{explain, reference};
use sillage_system::undocumented;

use super::reply;
use crate::error::{Error, Result};
use crate::query::Query;
use crate::viewer::Trace;

const MOST_HITS: usize = 200;

/// With no words, the events that the trace declares. Their `system` is null.
pub(super) fn search(trace: Trace<'_>, query: &Query) -> Result<Response> {
    let words = query.text("words").unwrap_or("").trim();
    let (system, wanted) = (trace.system, words.to_lowercase());
    let classes = system
        .classes()
        .iter()
        .map(|it| (&it.name, system.platform_of(it).event(&it.name)));
    let own = BTreeMap::from_iter(classes.filter(|(name, entry)| {
        words.is_empty() || entry.is_none() && name.to_lowercase().contains(&wanted)
    }));
    let own = own.into_iter().map(|(name, entry)| json!({ "name": name, "system": null, "summary": entry.map(|it| it.summary()), "field": null }));
    let hits = Vec::from_iter(own.chain(reference::search(words).into_iter().map(|it| json!(it))));
    reply(json!({ "total": hits.len(), "hits": hits[..hits.len().min(MOST_HITS)] }))
}

/// With no `system`, one of the trace's events.
pub(super) fn entry(trace: Trace<'_>, query: &Query) -> Result<Response> {
    let (system, name) = (trace.system, query.text("name").unwrap_or(""));
    let answer = match query.text("system") {
        Some(which) => {
            reference::entry(which, name).map(|it| explain::of_entry(it, system.platforms.first()))
        }
        None => system
            .classes()
            .iter()
            .find(|it| it.name == name)
            .map(|class| {
                let platform = system.platform_of(class);
                match platform.event(name) {
                    Some(entry) => explain::of_entry(entry, Some(platform)),
                    None => undocumented::of_class(class),
                }
            }),
    };
    reply(answer.ok_or_else(|| Error::NotFound("there is no such entry".into()))?)
}
