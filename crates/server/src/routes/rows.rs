//! `api/rows` and `api/overview`: what is drawn.

use axum::response::Response;
use serde::Serialize;
use serde_json::json;
use sillage_index::{Buckets, Row};
use sillage_timeline::TrackId;

use super::{reply, value_of};
use crate::error::Result;
use crate::query::Query;
use crate::viewer::Trace;

const MOST_TRACKS: usize = 256;
const MOST_BUCKETS: u32 = 8192;

#[derive(Serialize)]
struct Rows {
    rows: Vec<Drawn>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Drawn {
    /// Interval `i` is from `times[i]` to `times[i + 1]`.
    Exact {
        track: TrackId,
        times: Vec<i64>,
        states: Vec<u8>,
        values: Vec<i64>,
    },
    /// `buckets` holds runs: a repeat count, a value, a number of states, then each with its share.
    Bucketed {
        track: TrackId,
        start: i64,
        step: u64,
        buckets: Vec<i64>,
    },
}

pub(super) fn answer(trace: Trace<'_>, query: &Query) -> Result<Response> {
    let tracks = query.numbers("tracks", MOST_TRACKS)?;
    let ((begin, end), width) = (query.range()?, query.number("width", 1..=MOST_BUCKETS)?);
    let draw = |track| {
        Ok(match trace.index.row(track, begin, end, width)? {
            Row::Exact(row) => Drawn::Exact {
                track,
                times: row.times,
                states: row.states.into_iter().map(|state| state as u8).collect(),
                values: row.values.into_iter().map(value_of).collect(),
            },
            Row::Bucketed(row) => Drawn::Bucketed {
                track,
                start: row.start,
                step: row.step,
                buckets: flatten(&row),
            },
        })
    };
    let rows = tracks.into_iter().map(draw).collect::<Result<_>>()?;
    reply(Rows { rows })
}

fn flatten(buckets: &Buckets) -> Vec<i64> {
    let mut flat = Vec::new();
    for run in buckets.runs() {
        let states = run.shares.len() as i64;
        flat.extend([run.repeat.into(), value_of(run.value), states]);
        for &(state, share) in run.shares {
            flat.extend([state as i64, share.into()]);
        }
    }
    flat
}

pub(super) fn overview(trace: Trace<'_>, query: &Query) -> Result<Response> {
    let width = query.number("width", 1..=MOST_BUCKETS)?;
    let overview = trace.index.overview(width)?;
    reply(json!({ "step": overview.step, "busy": overview.busy }))
}
