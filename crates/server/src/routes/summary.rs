//! `api/summary`: a range, summed by thread and state.

use std::cmp::Reverse;
use std::time::{Duration, Instant};

use axum::response::Response;
use serde_json::json;
use sillage_timeline::{State, TrackId, TrackKind};

use super::{reply, track_of};
use crate::error::{Error, Result};
use crate::query::Query;
use crate::viewer::Trace;

const MOST_TRACKS: usize = 2048;
const MOST_ROWS: usize = 500;
const TIME_LIMIT: Duration = Duration::from_secs(20);

pub(super) fn answer(trace: Trace<'_>, query: &Query) -> Result<Response> {
    let (begin, end) = query.range()?;
    let mut tracks = query.numbers("tracks", MOST_TRACKS)?;
    tracks.sort_unstable();
    tracks.dedup();
    if tracks.is_empty() {
        tracks.extend(0..trace.timeline.tracks.len() as TrackId);
    }
    let (started, mut rows) = (Instant::now(), Vec::new());
    let mut sums = vec![0u64; State::ALL.len()];
    for id in tracks {
        let track = track_of(trace, id)?;
        let is_alive = trace.relative(track.begin) < end && begin < trace.relative(track.end);
        if track.kind != TrackKind::Thread || !is_alive {
            continue;
        }
        if started.elapsed() > TIME_LIMIT {
            return Err(Error::BadRequest(format!(
                "these sums take longer than the limit of {TIME_LIMIT:?}; select fewer threads"
            )));
        }
        let totals = trace.index.totals(id, begin, end)?;
        for &(state, time) in &totals {
            sums[state as usize] = sums[state as usize].saturating_add(time);
        }
        if !totals.is_empty() {
            rows.push((id, totals));
        }
    }
    rows.sort_by_cached_key(|(_, totals)| {
        let on_cpu = totals.iter().filter(|(state, _)| state.is_on_cpu());
        Reverse(on_cpu.map(|&(_, time)| u128::from(time)).sum::<u128>())
    });
    let more = rows.len().saturating_sub(MOST_ROWS);
    let row = |(track, totals): &(TrackId, Vec<(State, u64)>)| {
        let totals: Vec<_> = totals.iter().map(|&(s, time)| (s as u8, time)).collect();
        json!({ "track": track, "totals": totals })
    };
    let rows: Vec<_> = rows.iter().take(MOST_ROWS).map(row).collect();
    let totals: Vec<_> = (0u8..).zip(sums).filter(|&(_, time)| time > 0).collect();
    reply(json!({ "rows": rows, "more": more, "totals": totals }))
}
