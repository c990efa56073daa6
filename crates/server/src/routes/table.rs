//! `api/events`: a page of the event table.

use axum::response::Response;
use serde::Serialize;
use sillage_system::Filter;

use super::reply;
use crate::error::{Error, Result};
use crate::events::{Described, Position, Search};
use crate::query::Query;
use crate::viewer::Trace;

const MOST_EVENTS: usize = 500;
const MOST_PATTERNS: usize = 64;
const MOST_THREADS: usize = 256;
const MOST_CPUS: usize = 1024;
const MOST_CONDITIONS: usize = 16;

#[derive(Serialize)]
struct Table {
    events: Vec<Described>,
    /// With `skip`, where the next request in the same direction starts.
    reached: i64,
    skip: u64,
    done: bool,
    hints: Vec<String>,
}

pub(super) fn answer(trace: Trace<'_>, query: &Query) -> Result<Response> {
    let from = Position {
        time: query.time("time")?,
        skip: query.optional("skip", 0..=u64::MAX)?.unwrap_or(0),
    };
    let limit = query.optional("limit", 1..=MOST_EVENTS)?.unwrap_or(100);
    let search = Search::new(trace, filter(query)?)?;
    let page = match query.text("direction") {
        None | Some("after") => search.after(from, limit)?,
        Some("before") => search.before(from, limit)?,
        Some(other) => {
            return Err(Error::BadRequest(format!(
                "`direction` must be after or before, not `{other}`"
            )));
        }
    };
    reply(Table {
        hints: search.hints(page.events.is_empty()),
        events: page.events,
        reached: page.reached.time,
        skip: page.reached.skip,
        done: page.is_done,
    })
}

fn filter(query: &Query) -> Result<Filter> {
    fn all<'a, T: From<&'a str>>(texts: Vec<&'a str>) -> Vec<T> {
        texts.into_iter().map(T::from).collect()
    }
    Ok(Filter {
        events: all(query.list("event", MOST_PATTERNS)?),
        threads: all(query.repeated("thread", MOST_THREADS)?),
        cpus: query.numbers("cpu", MOST_CPUS)?,
        conditions: all(query.repeated("where", MOST_CONDITIONS)?),
        ..Filter::default()
    })
}
