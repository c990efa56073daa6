//! Times as people type them.

use jiff::Timestamp;
use jiff::civil::{DateTime, Time};
use jiff::tz::TimeZone;
use sillage_model::units::parse_duration;

use super::{TimeStyle, Times};

impl Times {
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
    use sillage_model::{Clock, NANOS_PER_SECOND, Origin};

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
