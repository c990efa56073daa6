//! `api/profile`: the flame graph of a range. Binaries are first read, and stacks unwound, here.

use std::collections::HashSet;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use axum::response::Response;
use serde_json::json;
use sillage_model::{Event, Severity};
use sillage_profile::{Cell, Kind, Pass, Profile};
use sillage_system::{Filter, Matcher};

use super::reply;
use crate::error::{Error, Result};
use crate::query::Query;
use crate::viewer::Trace;

const MOST_TRACKS: usize = 2048;
const MOST_CELLS: usize = 30_000;
const MOST_DEPTH: usize = 1024;
const TIME_LIMIT: Duration = Duration::from_secs(45);

pub(super) fn answer(trace: Trace<'_>, query: &Query) -> Result<Response> {
    let (begin, end) = query.range()?;
    let tracks: HashSet<_> = query.numbers("tracks", MOST_TRACKS)?.into_iter().collect();
    let filter = Filter {
        begin: Some(trace.absolute(begin)),
        end: Some(trace.absolute(end)),
        is_raw: true,
        ..Filter::default()
    };
    let matcher = Matcher::new(trace.system, &filter);
    let keep = |event: &Event<'_>| {
        tracks.is_empty() || (trace.threads.track_of(event)).is_some_and(|it| tracks.contains(&it))
    };
    let pass = Pass {
        matcher: &matcher.map_err(|error| Error::BadRequest(error.message))?,
        keep: &keep,
        has_inlined: true,
        jobs: trace.jobs,
    };
    let (started, mut losses, mut is_late) = (Instant::now(), 0, false);
    let profiles = sillage_profile::gather(trace.system, &pass, |batch| {
        losses += batch
            .gaps
            .iter()
            .filter(|(_, gap)| gap.hides_events())
            .count();
        is_late = started.elapsed() > TIME_LIMIT;
        if is_late {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    });
    if is_late {
        return Err(Error::BadRequest(format!(
            "these stacks take longer than the limit of {TIME_LIMIT:?}; select a shorter range, \
             or use `sillage report profile`"
        )));
    }
    let wanted = profiles
        .iter()
        .find(|it| Some(it.event) == query.text("event"));
    let profile = wanted.or(profiles.first());
    let notices = sillage_profile::notices(trace.system).into_iter();
    let notices = notices.filter(|notice| notice.severity > Severity::Note);
    let notices = notices.map(|it| json!({ "text": it.to_string(), "help": it.help }));
    let cell = |cell: Cell<'_>| {
        let whole = profile.map(|profile| profile.total).unwrap_or_default();
        json!({
            "label": cell.label,
            "binary": cell.binary,
            "kind": cell.kind as u8,
            "depth": cell.depth,
            "left": cell.before.share_of(whole),
            "share": cell.amount.share_of(whole),
            "weight": cell.amount.weight,
            "samples": cell.amount.samples,
        })
    };
    reply(json!({
        "event": profile.map(|profile| profile.event),
        "events": profiles.iter().map(|profile| profile.event).collect::<Vec<_>>(),
        "is_time": profile.is_some_and(|profile| profile.is_time),
        "weight": profile.map_or(0, |profile| profile.total.weight),
        "samples": profile.map_or(0, |profile| profile.total.samples),
        "losses": losses,
        "kinds": Kind::ALL.map(|kind| json!({ "name": kind.name(), "colors": kind.colors() })),
        "cells": profile.map_or(Vec::new(), widest).into_iter().map(cell).collect::<Vec<_>>(),
        "notices": notices.collect::<Vec<_>>(),
    }))
}

/// As fine as the page can hold, so that it can zoom without asking again.
fn widest<'a>(profile: &'a Profile<'_>) -> Vec<Cell<'a>> {
    let mut least_share = 1e-5;
    loop {
        match profile.flame(least_share, MOST_DEPTH) {
            cells if cells.len() <= MOST_CELLS => return cells,
            _ => least_share *= 3.0,
        }
    }
}
