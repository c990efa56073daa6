//! babeltrace2's time ranges, which include their end.

use std::ops::RangeInclusive;

use jiff::Timestamp;
use jiff::civil::{DateTime, Time};
use jiff::tz::TimeZone;
use sillage_model::pipeline::Batches;
use sillage_model::{Batch, Merge, ReadAhead, Recording, Row};
use sillage_system::condition::parse_duration;

use super::args::Arguments;

const ALL: RangeInclusive<i64> = i64::MIN..=i64::MAX;

/// For each trace, the times to keep.
pub fn ranges(
    arguments: &Arguments,
    recording: &Recording,
) -> Result<Vec<RangeInclusive<i64>>, String> {
    let (begin, end) = match &arguments.timerange {
        Some(range) => {
            let inner = range
                .strip_prefix('[')
                .and_then(|range| range.strip_suffix(']'))
                .unwrap_or(range);
            let both = inner
                .split_once(',')
                .ok_or(format!("--timerange takes BEGIN,END, not `{range}`"))?;
            Some(both).unzip()
        }
        None => (arguments.begin.as_deref(), arguments.end.as_deref()),
    };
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
        let expected = "[YYYY-MM-DD ]hh:mm[:ss[.nnnnnnnnn]], YYYY-MM-DD or [-]SEC[.nnnnnnnnn]";
        parse_time(text, &arguments.zone(), start)
            .ok_or(format!("`{text}` is not a time: expected {expected}"))
    };
    let wanted = begin.map_or(Ok(i64::MIN), parse)?..=end.map_or(Ok(i64::MAX), parse)?;
    if wanted.is_empty() {
        return Err("the time range begins after it ends".into());
    }
    let mut ranges = vec![ALL; recording.traces.len()];
    for stream in recording
        .streams
        .iter()
        .filter(|_| arguments.stream_intersection)
    {
        let path = stream.paths[0].display();
        let (first, last) = stream.span.ok_or(format!(
            "{path}: cannot be intersected: its packets have no times"
        ))?;
        ranges[stream.trace] = overlap(&ranges[stream.trace], &(first..=last));
    }
    if let Some((trace, _)) = recording
        .traces
        .iter()
        .zip(&ranges)
        .find(|(_, range)| range.is_empty())
    {
        return Err(format!(
            "{}: its streams have no time in common",
            trace.paths[0].display()
        ));
    }
    Ok(ranges.iter().map(|range| overlap(range, &wanted)).collect())
}

fn overlap(a: &RangeInclusive<i64>, b: &RangeInclusive<i64>) -> RangeInclusive<i64> {
    *a.start().max(b.start())..=*a.end().min(b.end())
}

/// A time of day is on the day that the trace starts.
fn parse_time(text: &str, zone: &TimeZone, start: impl Fn() -> Option<i64>) -> Option<i64> {
    let civil = match parse_duration(&format!("{text}s")) {
        _ if text.contains(char::is_alphabetic) => return None,
        Some(nanoseconds) => return nanoseconds.try_into().ok(),
        None if text.contains('-') => text.parse::<DateTime>().ok()?,
        None => {
            let start = Timestamp::from_nanosecond(start().unwrap_or(0).into()).ok()?;
            zone.to_datetime(start)
                .date()
                .to_datetime(text.parse::<Time>().ok()?)
        }
    };
    zone.to_timestamp(civil)
        .ok()?
        .as_nanosecond()
        .try_into()
        .ok()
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

impl Batches for Trimmed<'_> {
    fn fill(&mut self, batch: &mut Batch) -> bool {
        let has_more = self.merge.fill(batch);
        if self.ranges.iter().any(|range| *range != ALL) {
            batch.retain(&self.recording.classes, |event| {
                self.ranges[event.class.trace].contains(&event.row.time)
            });
        }
        batch.previous = self.previous;
        self.previous = batch.rows.last().copied().or(self.previous);
        has_more
    }

    fn read_ahead(&self) -> ReadAhead {
        self.merge.read_ahead()
    }
}
