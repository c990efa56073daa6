//! The critical path as data. It may have millions of pieces, so it is written as it is walked.

use std::io::{self, BufWriter, Write};
use std::ops::Range;

use serde_json::{Value, json};
use sillage_analysis::History;
use sillage_render::escape::json_for_terminal;
use sillage_timeline::TrackId;

use super::{Page, name_of};
use crate::args::Format;
use crate::console::{Console, csv_cells};

const COLUMNS: &[&str] = &[
    "tid", "name", "state", "cause", "begin_ns", "end_ns", "kind", "depth",
];

/// In `json`, the path is the last key of `head`.
pub(super) fn write(
    page: &Page<'_>,
    history: &mut History,
    (thread, range): (TrackId, Range<i64>),
    (format, head): (Format, Value),
    console: &mut Console,
) -> io::Result<()> {
    let mut each_piece = |write: &mut dyn FnMut(Value) -> io::Result<()>| {
        history.path(thread, range.clone(), |cast, piece| {
            let track = &cast.timeline.tracks[piece.thread as usize];
            write(json!({
                "tid": track.number,
                "name": name_of(track),
                "state": piece.state,
                "cause": piece.cause,
                "begin_ns": page.time(piece.times.start),
                "end_ns": page.time(piece.times.end),
                "kind": piece.kind,
                "depth": piece.depth,
            }))
        })
    };
    if format == Format::Csv {
        let mut writer = csv::Writer::from_writer(console);
        let to_io = |error: csv::Error| match error.into_kind() {
            csv::ErrorKind::Io(error) => error,
            other => io::Error::other(format!("{other:?}")),
        };
        writer.write_record(COLUMNS).map_err(to_io)?;
        each_piece(&mut |piece| {
            writer
                .write_record(csv_cells(COLUMNS, &piece))
                .map_err(to_io)
        })?;
        return writer.flush();
    }
    let (mut out, is_whole) = (BufWriter::new(console), format == Format::Json);
    let (mut before, mut between) = ("", "\n");
    if is_whole {
        let head = json_for_terminal(format!("{head:#}"));
        write!(
            out,
            "{},\n  \"path\": [\n",
            head.strip_suffix("\n}").unwrap_or_default()
        )?;
        (before, between) = ("    ", ",\n    ");
    }
    each_piece(&mut |piece| {
        write!(
            out,
            "{}{}",
            std::mem::replace(&mut before, between),
            json_for_terminal(piece.to_string())
        )
    })?;
    writeln!(out, "{}", if is_whole { "\n  ]\n}" } else { "" })?;
    out.flush()
}
