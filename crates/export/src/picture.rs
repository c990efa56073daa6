//! The time that each row spends in each state, column by column.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use sillage_timeline::{Change, Sink, State, Timeline, TrackId};

/// Pixels to the left of the rows, for their names, and to their right.
pub(crate) const LEFT: u32 = 190;
pub(crate) const RIGHT: u32 = 16;

/// An interval narrower than this has no room for a label.
const LABEL_PIXELS: f64 = 24.0;

pub struct Picture<'a> {
    pub(crate) timeline: &'a Timeline,
    pub(crate) scale: Scale,
    pub(crate) width: u32,
    pub(crate) rows: HashMap<TrackId, Row>,
    /// By track, so that most changes are turned away at once.
    is_drawn: Vec<bool>,
}

/// From times to columns.
pub(crate) struct Scale {
    pub window: Range<i64>,
    pub columns: usize,
}

impl Scale {
    /// From the first column's left edge.
    pub fn x(&self, time: i64) -> f64 {
        let elapsed = time
            .clamp(self.window.start, self.window.end)
            .abs_diff(self.window.start);
        elapsed as f64 * self.columns as f64 / self.window.end.abs_diff(self.window.start) as f64
    }
}

pub(crate) struct Row {
    open: Option<Change>,
    /// Each state that occurs in a column, with its share of it, which for a mark is zero.
    pub columns: Vec<Vec<(State, f32)>>,
    pub labels: Vec<Label>,
}

pub(crate) struct Label {
    pub pixels: Range<f64>,
    /// How many of those its state fills.
    covered: f64,
    pub state: State,
    pub value: u32,
}

impl<'a> Picture<'a> {
    /// `window` must not be empty.
    pub fn new(
        timeline: &'a Timeline,
        tracks: &HashSet<TrackId>,
        window: Range<i64>,
        width: u32,
    ) -> Self {
        let columns = width.saturating_sub(LEFT + RIGHT).max(1) as usize;
        let row = |&track: &TrackId| {
            (
                track,
                Row {
                    open: None,
                    columns: vec![Vec::new(); columns],
                    labels: Vec::new(),
                },
            )
        };
        let is_drawn = (0..timeline.tracks.len() as TrackId)
            .map(|track| tracks.contains(&track))
            .collect();
        Self {
            timeline,
            scale: Scale { window, columns },
            width,
            rows: tracks.iter().map(row).collect(),
            is_drawn,
        }
    }

    pub(crate) fn states(&self) -> HashSet<State> {
        self.rows
            .values()
            .flat_map(|row| row.columns.iter().flatten())
            .map(|&(state, _)| state)
            .collect()
    }
}

impl Sink for Picture<'_> {
    fn change(&mut self, track: TrackId, change: Change) {
        let is_drawn = self.is_drawn.get(track as usize) == Some(&true);
        let Some(row) = is_drawn.then(|| self.rows.get_mut(&track)).flatten() else {
            return;
        };
        let Some(Change {
            time,
            state: Some(state),
            value,
            ..
        }) = row.open.replace(change)
        else {
            return;
        };
        let window = &self.scale.window;
        if !window.contains(&time) && (time >= window.end || change.time <= window.start) {
            return;
        }
        let pixels = self.scale.x(time)..self.scale.x(change.time);
        let first = (pixels.start as usize).min(self.scale.columns - 1);
        let last = (pixels.end.ceil() as usize).clamp(first + 1, self.scale.columns);
        for (index, column) in (first..last).zip(&mut row.columns[first..last]) {
            let share =
                (pixels.end.min(index as f64 + 1.0) - pixels.start.max(index as f64)) as f32;
            match column.iter_mut().find(|(known, _)| *known == state) {
                Some((_, total)) => *total += share,
                None => column.push((state, share)),
            }
        }
        row.label(Label {
            covered: pixels.end - pixels.start,
            pixels,
            state,
            value,
        });
    }
}

impl Row {
    /// Interrupts cut a thread's turn on a CPU into pieces, which share one label for as long as
    /// they fill most of it.
    fn label(&mut self, piece: Label) {
        match self.labels.last_mut() {
            Some(last) if last.goes_on_with(&piece) => {
                (last.pixels.end, last.covered) = (piece.pixels.end, last.covered + piece.covered);
            }
            Some(last)
                if piece.covered < last.covered && piece.pixels.end - last.pixels.end < 1.0 => {}
            Some(last) if last.covered < LABEL_PIXELS => *last = piece,
            _ => self.labels.push(piece),
        }
    }
}

impl Label {
    fn goes_on_with(&self, piece: &Self) -> bool {
        let is_dense = self.covered + piece.covered >= 0.7 * (piece.pixels.end - self.pixels.start);
        (self.state, self.value) == (piece.state, piece.value)
            && piece.pixels.start - self.pixels.end < 1.0
            && is_dense
    }
}
