//! Times as people read them.

mod parse;

use jiff::Timestamp;
use jiff::tz::TimeZone;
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
