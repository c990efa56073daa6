//! The critical path as data.

use std::io;
use std::ops::Range;

use serde_json::{Value, json};
use sillage_analysis::History;
use sillage_timeline::TrackId;

use super::{Page, name_of};
use crate::console::Console;
use crate::data::Rows;

const COLUMNS: &[&str] = &[
    "tid", "name", "state", "cause", "begin_ns", "end_ns", "kind", "depth",
];

impl Page<'_> {
    /// In `json`, the path follows the keys of `head`.
    pub(super) fn write_path(
        &self,
        history: &mut History,
        (thread, range): (TrackId, Range<i64>),
        head: &Value,
        console: &mut Console,
    ) -> io::Result<()> {
        let mut rows = Rows::new(console, self.arguments.output.format, COLUMNS, head)?;
        rows.list("path")?;
        history.path(thread, range, |cast, piece| {
            let track = &cast.timeline.tracks[piece.thread as usize];
            rows.push(&json!({
                "tid": track.number,
                "name": name_of(track),
                "state": piece.state,
                "cause": piece.cause,
                "begin_ns": self.time(piece.times.start),
                "end_ns": self.time(piece.times.end),
                "kind": piece.kind,
                "depth": piece.depth,
            }))
        })?;
        rows.finish()
    }
}
