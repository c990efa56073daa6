//! babeltrace2's time ranges, which include their end.

use std::ops::RangeInclusive;

use sillage_model::pipeline::Batches;
use sillage_model::{Batch, Merge, ReadAhead, Recording, Row};

use super::args::Arguments;
use super::time::{FORMS, parse_time};

const ALL: RangeInclusive<i64> = i64::MIN..=i64::MAX;

/// For each trace, the times to keep.
pub fn ranges(
    arguments: &Arguments,
    recording: &Recording,
) -> Result<Vec<RangeInclusive<i64>>, String> {
    let (begin, end) = match &arguments.timerange {
        Some(range) => {
            let inner = range.strip_prefix('[').unwrap_or(range);
            let inner = inner.strip_suffix(']').unwrap_or(inner);
            let both = inner
                .split_once(',')
                .ok_or(format!("--timerange takes BEGIN,END, not `{range}`"))?;
            Some(both).unzip()
        }
        None => (None, None),
    };
    let begin = arguments.begin.as_deref().or(begin);
    let end = arguments.end.as_deref().or(end);
    if let Some(stream) = recording
        .streams
        .iter()
        .find(|stream| stream.clock.is_none())
        .filter(|_| begin.or(end).is_some())
    {
        return Err(format!(
            "{}: cannot be cut to a time range: it has no clock",
            stream.paths[0].display()
        ));
    }
    let start = || {
        recording
            .streams
            .iter()
            .filter_map(|stream| Some(stream.span?.0))
            .min()
            .or_else(|| recording.first_time())
    };
    let parse = |text: &str| {
        parse_time(text, &arguments.zone(), start)
            .ok_or(format!("`{text}` is not a time: expected {FORMS}"))
    };
    let wanted = begin.map_or(Ok(i64::MIN), parse)?..=end.map_or(Ok(i64::MAX), parse)?;
    if wanted.is_empty() {
        return Err("the time range begins after it ends".into());
    }
    if !arguments.stream_intersection {
        return Ok(vec![wanted; recording.traces.len()]);
    }
    Ok(intersections(recording)?
        .iter()
        .map(|range| overlap(range, &wanted))
        .collect())
}

/// For each trace, the time in which all its streams were recorded.
fn intersections(recording: &Recording) -> Result<Vec<RangeInclusive<i64>>, String> {
    let mut ranges = vec![None; recording.traces.len()];
    for stream in &recording.streams {
        let path = stream.paths[0].display();
        let (first, last) = stream.span.ok_or(format!(
            "{path}: cannot be intersected: its packets have no times"
        ))?;
        let range = ranges[stream.trace].get_or_insert(ALL);
        *range = overlap(range, &(first..=last));
    }
    let checked = recording.traces.iter().zip(ranges).map(|(trace, range)| {
        let path = trace.paths[0].display();
        match range {
            None => Err(format!("{path}: it has no streams to intersect")),
            Some(range) if range.is_empty() => {
                Err(format!("{path}: its streams have no time in common"))
            }
            Some(range) => Ok(range),
        }
    });
    checked.collect()
}

fn overlap(a: &RangeInclusive<i64>, b: &RangeInclusive<i64>) -> RangeInclusive<i64> {
    *a.start().max(b.start())..=*a.end().min(b.end())
}

/// The events in the ranges, each batch with the event before it.
pub struct Trimmed<'a> {
    recording: &'a Recording,
    ranges: &'a [RangeInclusive<i64>],
    merge: Merge,
    previous: Option<Row>,
}

impl<'a> Trimmed<'a> {
    pub fn new(recording: &'a Recording, ranges: &'a [RangeInclusive<i64>]) -> Self {
        let from = |stream: usize| {
            Some(*ranges[recording.streams[stream].trace].start()).filter(|&begin| begin > i64::MIN)
        };
        let end = ranges
            .iter()
            .map(|range| *range.end())
            .max()
            .and_then(|last| last.checked_add(1));
        Self {
            recording,
            ranges,
            merge: recording.merge(from, end),
            previous: None,
        }
    }
}

/// `previous` is the last event that was kept, from one batch to the next.
pub fn trim(
    batch: &mut Batch,
    recording: &Recording,
    ranges: &[RangeInclusive<i64>],
    previous: &mut Option<Row>,
) {
    if ranges.iter().any(|range| *range != ALL) {
        batch.retain(&recording.classes, |event| {
            ranges[event.class.trace].contains(&event.row.time)
        });
    }
    batch.previous = *previous;
    *previous = batch.rows.last().copied().or(*previous);
}

impl Batches for Trimmed<'_> {
    fn fill(&mut self, batch: &mut Batch) -> bool {
        let has_more = self.merge.fill(batch);
        trim(batch, self.recording, self.ranges, &mut self.previous);
        has_more
    }

    fn read_ahead(&self) -> ReadAhead {
        self.merge.read_ahead()
    }
}
