//! The forms of time that babeltrace2 reads.

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Span, Timestamp};
use sillage_model::NANOS_PER_SECOND;

pub const FORMS: &str = "[YYYY-MM-DD ]hh:mm[:ss[.nnnnnnnnn]], YYYY-MM-DD or [-]SEC[.nnnnnnnnn]";

/// A time of day is on the day of `start`. A time beyond 64-bit nanoseconds becomes the nearest.
pub fn parse_time(text: &str, zone: &TimeZone, start: impl Fn() -> Option<i64>) -> Option<i64> {
    let in_zone = |date: Date, since_midnight: i128| {
        let since_midnight = SignedDuration::from_nanos(since_midnight.try_into().ok()?);
        let civil = date.at(0, 0, 0, 0).checked_add(since_midnight).ok()?;
        // The last day of 9999 is beyond jiff's timestamps.
        Some(
            zone.to_timestamp(civil)
                .map_or(i128::MAX, Timestamp::as_nanosecond),
        )
    };
    let time = if let Some((day, time)) = text.split_once(' ') {
        in_zone(date(day)?, time_of_day(time)?)?
    } else if let Some(day) = date(text) {
        in_zone(day, 0)?
    } else if let Some(time) = time_of_day(text) {
        let start = Timestamp::from_nanosecond(start().unwrap_or(0).into()).ok()?;
        in_zone(zone.to_datetime(start).date(), time)?
    } else if let Some(before_origin) = text.strip_prefix('-') {
        -seconds(before_origin, 1..=20)?
    } else {
        seconds(text, 1..=20)?
    };
    Some(time.clamp(i64::MIN.into(), i64::MAX.into()) as i64)
}

type Width = std::ops::RangeInclusive<usize>;

fn digits(text: &str, width: Width) -> Option<i128> {
    let is_number = width.contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_digit());
    text.parse().ok().filter(|_| is_number)
}

/// In nanoseconds.
fn seconds(text: &str, width: Width) -> Option<i128> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, "0"));
    let nanoseconds = digits(fraction, 1..=9)? * 10_i128.pow(9 - fraction.len() as u32);
    Some(digits(whole, width)? * i128::from(NANOS_PER_SECOND) + nanoseconds)
}

/// In nanoseconds. As in C's `mktime`, a part that is too large carries over: `24:00` is a time.
fn time_of_day(text: &str) -> Option<i128> {
    let mut parts = text.splitn(3, ':');
    let minutes = digits(parts.next()?, 2..=2)? * 60 + digits(parts.next()?, 2..=2)?;
    let rest = seconds(parts.next().unwrap_or("00"), 2..=2)?;
    Some(minutes * 60 * i128::from(NANOS_PER_SECOND) + rest)
}

/// Months and days carry over too.
fn date(text: &str) -> Option<Date> {
    let mut parts = text.splitn(3, '-');
    let mut next = |width| Some(digits(parts.next()?, width..=width)? as i16);
    let (year, month, day) = (next(4)?, next(2)?, next(2)?);
    let first = Date::new(year, 1, 1)
        .ok()?
        .checked_add(Span::new().months(month - 1));
    first.ok()?.checked_add(Span::new().days(day - 1)).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOUR: i64 = 3600 * NANOS_PER_SECOND;

    /// An hour east of Greenwich, in a trace that starts there on 3 January 1970.
    fn parse(text: &str) -> Option<i64> {
        parse_time(text, &TimeZone::fixed(jiff::tz::offset(1)), || {
            Some(47 * HOUR + 5)
        })
    }

    #[test]
    fn reads_each_form() {
        for (text, time) in [
            ("12", 12 * NANOS_PER_SECOND),
            ("-0.25", -250_000_000),
            ("1970-01-02", 23 * HOUR),
            ("1970-01-02 03:30", 26 * HOUR + HOUR / 2),
            ("02:00:00.000000007", 49 * HOUR + 7),
            ("24:00", 71 * HOUR),
            ("1969-13-02", 23 * HOUR),
            ("1970-02-00", 719 * HOUR),
            ("99999999999", i64::MAX),
            ("9999-12-31", i64::MAX),
        ] {
            assert_eq!(parse(text), Some(time), "{text}");
        }
    }

    #[test]
    fn refuses_what_babeltrace_refuses() {
        for text in [
            "",
            "+5",
            ".5",
            "5.",
            "1e3",
            "7:48",
            "01:02.5",
            "0.0000000001",
            "1970-01-02 03",
        ] {
            assert_eq!(parse(text), None, "{text}");
        }
    }
}
