//! `api/why`: the causes of a wait or of a range, and its critical path.

use axum::response::Response;
use serde_json::{Value, json};
use sillage_analysis::History;
use sillage_analysis::why::{Claim, Piece, STATES};
use sillage_model::lock;
use sillage_timeline::TrackId;

use super::{reply, track_of};
use crate::error::{Error, Result};
use crate::query::Query;
use crate::viewer::Trace;

/// Past this many, pieces that are too short to see join the one before them.
const MOST_PIECES: usize = 10_000;

fn failed(cause: std::io::Error) -> Error {
    Error::Unavailable(format!(
        "the threads' history cannot be kept: {cause}; TMPDIR names another folder"
    ))
}

pub(super) fn answer(trace: Trace<'_>, query: &Query) -> Result<Response> {
    let id = query.number("track", 0..=TrackId::MAX)?;
    let thread = track_of(trace, id)?.parent.unwrap_or(id);
    let at = query
        .optional("time", i64::MIN..=i64::MAX)?
        .map(|time| trace.absolute(time));
    let asked = match at {
        Some(at) => at..at.saturating_add(1),
        None => query
            .range()
            .map(|(begin, end)| trace.absolute(begin)..trace.absolute(end))?,
    };
    let mut kept = lock(trace.history);
    let history = match &mut *kept {
        Some(history) => history,
        none => none.insert(trace.pass(History::record).map_err(failed)?),
    };
    if !history.has_thread(thread) {
        return Err(Error::BadRequest(
            "this row is no thread whose switches were recorded; open a kernel trace with sched_switch and sched_waking beside this one".into(),
        ));
    }
    let times = history.times_asked(thread, at, asked).map_err(failed)?;
    if times.is_empty() {
        return Err(Error::BadRequest("this thread is not alive then".into()));
    }
    let answer = history
        .why(trace.system, thread, times.clone())
        .map_err(failed)?;

    let (mut path, mut least) = (Vec::<Piece>::new(), 0);
    let collect = |_: &_, piece: Piece| {
        push(&mut path, piece, least);
        while path.len() > MOST_PIECES {
            least = (least * 2).max(times.end.abs_diff(times.start) / MOST_PIECES as u64 + 1);
            std::mem::take(&mut path)
                .into_iter()
                .for_each(|piece| push(&mut path, piece, least));
        }
        Ok(())
    };
    history
        .path(thread, times.clone(), collect)
        .map_err(failed)?;

    let claims = |claims: &[Claim]| -> Value {
        let claim = |it: &Claim| {
            let [begin, end] = [it.times.start, it.times.end].map(|time| trace.relative(time));
            json!({ "depth": it.depth, "text": it.text, "track": it.track, "begin": begin, "end": end, "evidence": it.evidence })
        };
        claims.iter().map(claim).collect()
    };
    let piece = |it: &Piece| {
        let [begin, end] = [it.times.start, it.times.end].map(|time| trace.relative(time));
        json!({ "track": it.thread, "begin": begin, "end": end, "state": it.state, "cause": it.cause })
    };
    let notes = Vec::from_iter(history.cast.limit_warnings.iter().chain(&answer.notes));
    reply(json!({
        "track": thread,
        "begin": trace.relative(times.start),
        "end": trace.relative(times.end),
        "states": Vec::from_iter(STATES.iter().zip(answer.states).filter(|it| it.1 > 0)),
        "paragraphs": answer.all_paragraphs().map(claims).collect::<Value>(),
        "rest": answer.rest,
        "notes": notes,
        "path": path.iter().map(piece).collect::<Value>(),
        "is_coarse": least > 0,
    }))
}

/// While the last piece is shorter than `least`, the longer of the two stands for both.
fn push(path: &mut Vec<Piece>, mut piece: Piece, least: u64) {
    let length = |piece: &Piece| piece.times.end.abs_diff(piece.times.start);
    match path.last_mut() {
        Some(last) if length(last) < least => {
            let times = last.times.start..piece.times.end;
            if length(&piece) > length(last) {
                std::mem::swap(last, &mut piece);
            }
            last.times = times;
        }
        _ => path.push(piece),
    }
}
