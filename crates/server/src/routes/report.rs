//! `api/report`: a report of durations, for a range and some threads.

use axum::response::Response;
use serde_json::{Value, json};
use sillage_analysis::reports::{Kind, Request, Row, Table, Worst};
use sillage_analysis::{Cast, ThreadId};
use sillage_timeline::{Track, TrackId, TrackKind};

use super::{reply, track_of};
use crate::error::{Error, Result};
use crate::query::Query;
use crate::viewer::Trace;

const MOST_TRACKS: usize = 2048;
const MOST_ROWS: usize = 500;

pub(super) fn answer(trace: Trace<'_>, query: &Query) -> Result<Response> {
    let words = Kind::ALL.map(Kind::word);
    let kind = Kind::ALL
        .into_iter()
        .find(|kind| query.text("kind") == Some(kind.word()));
    let kind = kind
        .ok_or_else(|| Error::BadRequest(format!("`kind` must be one of {}", words.join(", "))))?;
    let (mut request, (begin, end)) = (Request::new(kind), query.range()?);
    request.selection.window = trace.absolute(begin)..trace.absolute(end);
    for id in query.numbers("tracks", MOST_TRACKS)? {
        let id = track_of(trace, id)?.parent.unwrap_or(id);
        let track = track_of(trace, id)?;
        if track.kind == TrackKind::Thread {
            let threads = request.selection.threads.get_or_insert_default();
            threads.extend([ThreadId::Track(id), as_bare(trace, track)]);
        }
    }
    let report = trace.pass(|pass| request.run(pass));
    let threads = (0..)
        .zip(&trace.timeline.tracks)
        .filter(|it| it.1.kind == TrackKind::Thread);
    let bare = threads
        .map(|(id, track)| (as_bare(trace, track), id))
        .collect();
    let page = Page {
        trace,
        cast: &report.cast,
        bare,
    };
    let tables = report.tables.iter().filter(|table| !table.rows.is_empty());
    let notes = Vec::from_iter(report.cast.limit_warnings.iter().chain(&report.notes));
    reply(
        json!({ "tables": tables.map(|table| page.table(table)).collect::<Value>(), "notes": notes }),
    )
}

/// What an analysis calls the thread where no switch tells of it.
fn as_bare(trace: Trace<'_>, track: &Track) -> ThreadId {
    ThreadId::Bare {
        host: trace.timeline.machine_traces[track.machine] as u32,
        tid: track.number as u32,
    }
}

struct Page<'a> {
    trace: Trace<'a>,
    cast: &'a Cast,
    bare: std::collections::HashMap<ThreadId, TrackId>,
}

impl Page<'_> {
    fn table(&self, table: &Table) -> Value {
        json!({
            "title": table.title,
            "heading": table.heading,
            "columns": table.columns.iter().filter_map(|column| column.1).collect::<Value>(),
            "rows": table.rows.iter().take(MOST_ROWS).map(|row| self.row(table, row)).collect::<Value>(),
            "more": table.rows.len().saturating_sub(MOST_ROWS),
            "whole": self.row(table, &table.whole),
        })
    }

    fn row(&self, table: &Table, row: &Row) -> Value {
        let cells = table
            .columns
            .iter()
            .zip(&row.cells)
            .filter(|(column, _)| column.1.is_some());
        let cells = cells.map(|(_, cell)| json!({ "text": cell.text(), "amount": cell.amount() }));
        let summary = &row.summary;
        json!({
            "name": row.name,
            "cells": cells.collect::<Value>(),
            "count": summary.count,
            "untimed": row.untimed,
            "total": summary.total,
            "mean": summary.mean,
            "p50": summary.p50,
            "p90": summary.p90,
            "p99": summary.p99,
            "max": summary.max,
            "histogram": summary.histogram.iter().map(|bar| json!({ "from": bar.from, "to": bar.to, "count": bar.count })).collect::<Value>(),
            "worst": row.worst.iter().map(|case| self.case(case)).collect::<Value>(),
        })
    }

    fn case(&self, case: &Worst) -> Value {
        let thread = case.thread.and_then(|thread| match thread {
            ThreadId::Track(track) => Some(track),
            ThreadId::Bare { .. } => self.bare.get(&thread).copied(),
        });
        json!({
            "name": case.name,
            "begin": self.trace.relative(case.begin),
            "duration": case.duration,
            "track": case.track.or(thread),
            "thread": case.thread.map(|thread| self.cast.label(thread)),
            "detail": case.detail,
        })
    }
}
