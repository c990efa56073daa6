//! Times as people read and type them.

use jiff::Timestamp;
use jiff::civil::{DateTime, Time};
use jiff::tz::TimeZone;
use sillage_model::units::parse_duration;
use sillage_model::{ByteBuffer, Clock, NANOS_PER_SECOND, NO_TIME, Origin, Recording, Row};

use crate::literal::Short;
use crate::number::{put_nanoseconds, put_signed, put_unsigned};
use crate::pen::Sink;

/// The text of the last second that was written, up to its decimal point.
#[derive(Default)]
pub(crate) struct Second {
    /// In nanoseconds. It is empty at first.
    span: std::ops::Range<i64>,
    text: Short<32>,
}

impl Second {
    /// `format` is strftime's, up to the decimal point.
    #[inline(always)]
    pub fn put(&mut self, time: i64, zone: &TimeZone, format: &str, out: &mut impl Sink) {
        if !self.span.contains(&time) {
            self.move_to(time, zone, format);
        }
        self.text.put(out);
        put_nanoseconds(time.wrapping_sub(self.span.start) as u32, out);
    }

    #[cold]
    fn move_to(&mut self, time: i64, zone: &TimeZone, format: &str) {
        // All that 64-bit nanoseconds can hold is well within jiff's range.
        let timestamp =
            Timestamp::from_second(time.div_euclid(NANOS_PER_SECOND)).unwrap_or_default();
        self.text = Short::new(zone.to_datetime(timestamp).strftime(format).to_string());
        let start = time.wrapping_sub(time.rem_euclid(NANOS_PER_SECOND));
        self.span = start..start.wrapping_add(NANOS_PER_SECOND);
    }
}

#[inline(always)]
pub(crate) fn put_seconds(time: i64, out: &mut impl Sink) {
    out.put_first(b"-", usize::from(time < 0));
    put_unsigned(time.unsigned_abs() / NANOS_PER_SECOND as u64, out);
    out.push(b'.');
    put_nanoseconds((time.unsigned_abs() % NANOS_PER_SECOND as u64) as u32, out);
}

#[derive(Clone, Debug)]
pub enum TimeStyle {
    /// The time of day, for a clock that counts from 1970; for any other, seconds.
    Wall(TimeZone),
    Seconds,
    /// The clock's own value.
    Raw,
}

/// How the times of one recording are shown and typed.
#[derive(Clone, Debug)]
pub struct Times {
    style: TimeStyle,
    /// By stream, the time at which its clock reads zero, if that is to be taken off.
    zeros: Vec<i64>,
    first_clock: Option<Clock>,
}

impl Times {
    pub fn new(recording: &Recording, style: TimeStyle) -> Self {
        let clocked = recording
            .streams
            .iter()
            .filter(|stream| stream.clock.is_some());
        let first_clock = clocked
            .min_by_key(|stream| stream.trace)
            .and_then(|stream| stream.clock.clone());
        let is_dated = first_clock
            .as_ref()
            .is_some_and(|clock| clock.origin == Origin::UnixEpoch);
        let style = if matches!(style, TimeStyle::Wall(_)) && !is_dated {
            TimeStyle::Seconds
        } else {
            style
        };
        let zero = |clock: &Option<Clock>| {
            clock
                .as_ref()
                .filter(|_| matches!(style, TimeStyle::Raw))?
                .time(0)
        };
        let zeros = recording
            .streams
            .iter()
            .map(|stream| zero(&stream.clock).unwrap_or(0))
            .collect();
        Self {
            style,
            zeros,
            first_clock,
        }
    }

    pub fn is_raw(&self) -> bool {
        matches!(self.style, TimeStyle::Raw)
    }

    /// For machine-readable output. Raw times count from their clock's own zero.
    #[inline]
    pub fn nanoseconds(&self, stream: Option<usize>, time: i64) -> i64 {
        let first_zero = || self.first_clock.as_ref().filter(|_| self.is_raw())?.time(0);
        time.saturating_sub(
            stream
                .map(|stream| self.zeros[stream])
                .or_else(first_zero)
                .unwrap_or(0),
        )
    }

    #[inline(always)]
    pub(crate) fn put(&self, row: &Row, last: &mut Second, out: &mut impl Sink) {
        match &self.style {
            _ if row.time == NO_TIME => out.push(b'-'),
            TimeStyle::Wall(zone) => last.put(row.time, zone, "%H:%M:%S.", out),
            TimeStyle::Seconds => put_seconds(row.time, out),
            TimeStyle::Raw => put_unsigned(row.cycles, out),
        }
    }

    /// A time that is not an event's. With `dated`, a time of day gets its date and zone.
    pub fn text(&self, time: i64, dated: bool) -> String {
        let mut out = ByteBuffer::default();
        match &self.style {
            TimeStyle::Wall(zone) if dated => {
                let timestamp = Timestamp::from_nanosecond(time.into()).unwrap_or_default();
                return timestamp
                    .to_zoned(zone.clone())
                    .strftime("%Y-%m-%d %H:%M:%S%.9f %Z")
                    .to_string();
            }
            TimeStyle::Raw => match self
                .first_clock
                .as_ref()
                .and_then(|clock| cycles_at(clock, time))
            {
                Some(cycles) => put_unsigned(cycles, &mut out),
                None => put_signed(self.nanoseconds(None, time), &mut out),
            },
            _ => self.put(&Row::new(time, 0, 0, 0), &mut Second::default(), &mut out),
        }
        String::from_utf8_lossy(out.as_slice()).into_owned()
    }

    /// Reads integer nanoseconds, a time as it is printed, or `+1.5s`. `first_time` is called only
    /// for the forms that count from the first event or take its date.
    pub fn parse(
        &self,
        text: &str,
        first_time: impl FnOnce() -> Option<i64>,
    ) -> Result<i64, String> {
        let text = text.trim().trim_start_matches('[').trim_end_matches(']');
        let first_time = || first_time().ok_or("this trace has no event with a time");
        let zone = if let TimeStyle::Wall(zone) = &self.style {
            zone
        } else {
            &TimeZone::UTC
        };
        let in_zone = |time: DateTime| zone.to_timestamp(time).map(Timestamp::as_nanosecond).ok();
        let seconds =
            |text: &str| parse_duration(&format!("{text}s")).filter(|_| text.contains('.'));
        let time = if let Some(after) = text.strip_prefix('+') {
            let after = parse_duration(after)
                .or_else(|| seconds(after))
                .or_else(|| after.parse().ok());
            let start = i128::from(first_time()?);
            after.and_then(|after| after.checked_add(start))
        } else if let Ok(count) = text.parse::<i128>() {
            match self.first_clock.as_ref().filter(|_| self.is_raw()) {
                Some(clock) => u64::try_from(count)
                    .ok()
                    .and_then(|cycles| clock.time(cycles))
                    .map(i128::from),
                None => Some(count),
            }
        } else if let Some(time) = parse_duration(text).or_else(|| seconds(text)) {
            Some(time)
        } else if let Ok(timestamp) = text.parse::<Timestamp>() {
            Some(timestamp.as_nanosecond())
        } else if let Some((time, zone_name)) = split_zone(text) {
            Some(in_named_zone(time, zone_name, zone)?.as_nanosecond())
        } else if let Ok(time) = text.parse::<DateTime>() {
            in_zone(time)
        } else if let Ok(time) = text.parse::<Time>().or_else(|_| format!("0{text}").parse()) {
            let start = zone
                .to_datetime(Timestamp::from_nanosecond(first_time()?.into()).unwrap_or_default());
            // A time of day well before the trace starts is the next day's.
            let is_tomorrow = start.time().duration_since(time).as_hours() >= 12;
            let date = if is_tomorrow {
                start.date().tomorrow().ok()
            } else {
                Some(start.date())
            };
            date.and_then(|date| in_zone(date.to_datetime(time)))
        } else {
            None
        };
        let time =
            time.ok_or("expected nanoseconds, a time as it is printed, or a delay such as +1.5s")?;
        i64::try_from(time).map_err(|_| "this is beyond what 64-bit nanoseconds hold".into())
    }
}

/// The clock's first value that is not before `time`, if the clock was counting by then.
fn cycles_at(clock: &Clock, time: i64) -> Option<u64> {
    let (mut low, mut high) = (0, u64::MAX);
    while low < high {
        let middle = low.midpoint(high);
        if clock.time(middle).is_none_or(|reached| reached >= time) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    (clock.time(0)? <= time).then_some(low)
}

/// A date and time, and the zone that follows them after a space.
fn split_zone(text: &str) -> Option<(DateTime, &str)> {
    let (time, zone) = text
        .rsplit_once(' ')
        .filter(|(time, _)| time.contains(':'))?;
    Some((time.trim_end().parse().ok()?, zone))
}

/// `name` is UTC, an offset, or what `zone` is called at that time. Other names are ambiguous.
fn in_named_zone(time: DateTime, name: &str, zone: &TimeZone) -> Result<Timestamp, String> {
    let is_utc = ["UTC", "GMT", "Z"]
        .iter()
        .any(|utc| name.eq_ignore_ascii_case(utc));
    let offset = if is_utc { "Z" } else { name };
    // When summer time ends an hour comes twice, and the name tells which is meant.
    let either = [
        zone.to_ambiguous_timestamp(time).earlier(),
        zone.to_ambiguous_timestamp(time).later(),
    ];
    let has_name = |&time: &Timestamp| {
        zone.to_offset_info(time)
            .abbreviation()
            .eq_ignore_ascii_case(name)
    };
    let by_offset = Some(offset).filter(|offset| offset.starts_with(['Z', '+', '-']));
    by_offset
        .and_then(|offset| format!("{time}{offset}").parse().ok())
        .or_else(|| either.into_iter().flatten().find(has_name))
        .ok_or_else(|| {
            format!("{name} is not the zone of --tz; write an offset such as -05:00 instead")
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// 2026-12-25 23:59:58.5 UTC.
    const START: i64 = 1_798_243_198_500_000_000;

    fn times(style: TimeStyle) -> Times {
        Times {
            style,
            zeros: Vec::new(),
            first_clock: None,
        }
    }

    #[test]
    fn what_is_printed_can_be_typed() {
        let paris = TimeZone::fixed(jiff::tz::offset(1));
        for style in [
            TimeStyle::Wall(TimeZone::UTC),
            TimeStyle::Wall(paris),
            TimeStyle::Seconds,
            TimeStyle::Raw,
        ] {
            for (time, dated) in [
                (START + 7, false),
                (START + 2_000_000_001, false),
                (START - 1, true),
                (-5, true),
            ] {
                let times = times(style.clone());
                let text = times.text(time, dated);
                assert_eq!(times.parse(&text, || Some(START)), Ok(time), "{text}");
            }
        }
    }

    #[test]
    fn a_zone_after_a_time_is_never_ignored() {
        let paris = TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
        let parse = |text| times(TimeStyle::Wall(paris.clone())).parse(text, || None);
        assert_eq!(parse("2026-12-26 00:59:58.5 CET"), Ok(START));
        assert_eq!(parse("2026-12-25 23:59:58.5 utc"), Ok(START));
        assert_eq!(parse("2026-12-25 20:59:58.5 -03"), Ok(START));
        assert!(
            parse("2026-12-25 18:59:58.5 EST")
                .unwrap_err()
                .starts_with("EST is not")
        );
        let [summer, winter] =
            ["2026-10-25 02:30 CEST", "2026-10-25 02:30 CET"].map(|text| parse(text).unwrap());
        assert_eq!(winter - summer, 3600 * NANOS_PER_SECOND);
    }

    #[test]
    fn raw_times_are_in_the_clocks_own_unit() {
        let clock = Clock::new(Origin::Unknown, 32_768, 1_000, 5, Default::default()).unwrap();
        let time = clock.time(123_456).unwrap();
        let times = Times {
            first_clock: Some(clock),
            ..times(TimeStyle::Raw)
        };
        assert_eq!(times.text(time, true), "123456");
        assert_eq!(times.parse("123456", || None), Ok(time));
    }

    #[test]
    fn delays_count_from_the_first_event() {
        let parse = |text| times(TimeStyle::Wall(TimeZone::UTC)).parse(text, || Some(START));
        assert_eq!(parse("+1.5s"), Ok(START + 1_500_000_000));
        assert_eq!(parse("+250"), Ok(START + 250));
        assert_eq!(parse("[0:00:01]"), Ok(START + 2_500_000_000));
        assert!(parse("noon").unwrap_err().starts_with("expected"));
        assert!(
            parse("99999999999999999999")
                .unwrap_err()
                .contains("64-bit")
        );
    }
}
