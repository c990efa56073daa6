//! What the page can ask once the index is complete.

mod interval;
mod losses;
mod profile;
mod reference;
mod report;
mod rows;
mod samples;
mod summary;
mod table;
mod timeline;
mod why;

use axum::response::{IntoResponse, Json, Response};
use serde::Serialize;
use sillage_timeline::{Change, Track, TrackId};

use crate::calls;
use crate::error::{Error, Result};
use crate::query::Query;
use crate::viewer::Trace;

pub(crate) struct Route {
    pub answer: fn(Trace<'_>, &Query) -> Result<Response>,
    /// Slow requests queue apart, so that they never hold up the drawing.
    pub is_slow: bool,
}

pub(crate) fn find(path: &str, query: &Query) -> Option<Route> {
    let route = |answer, is_slow| Some(Route { answer, is_slow });
    match path {
        "api/timeline" => route(timeline::answer, false),
        "api/rows" => route(rows::answer, false),
        "api/overview" => route(rows::overview, false),
        "api/interval" => route(interval::answer, interval::wants_events(query)),
        "api/events" => route(table::answer, true),
        "api/summary" => route(summary::answer, true),
        "api/why" => route(why::answer, true),
        "api/report" => route(report::answer, true),
        "api/profile" => route(profile::answer, true),
        "api/samples" => route(samples::answer, true),
        "api/reference" => route(reference::search, true),
        "api/reference/entry" => route(reference::entry, false),
        "api/calls/lanes" => route(calls::drawing::lanes, false),
        "api/calls/overview" => route(calls::drawing::overview, true),
        "api/calls/span" => route(calls::spans::span, false),
        "api/calls/longest" => route(calls::spans::longest, false),
        "api/calls/convert" => route(calls::spans::convert, true),
        "api/calls/instructions" => route(calls::listing::answer, true),
        _ => None,
    }
}

pub(crate) fn reply(body: impl Serialize) -> Result<Response> {
    Ok(Json(body).into_response())
}

fn track_of<'a>(trace: Trace<'a>, id: TrackId) -> Result<&'a Track> {
    let tracks = &trace.timeline.tracks;
    tracks.get(id as usize).ok_or_else(|| {
        Error::BadRequest(format!(
            "there is no track {id}: this trace has {}",
            tracks.len()
        ))
    })
}

/// A change's value as the page has it.
fn value_of(value: u32) -> i64 {
    if value == Change::NO_VALUE {
        -1
    } else {
        value.into()
    }
}
