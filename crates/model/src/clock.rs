//! From a clock's cycles to nanoseconds since its origin.

pub const NANOS_PER_SECOND: i64 = 1_000_000_000;

/// The time of an event that has none. It sorts before every real time.
pub const NO_TIME: i64 = i64::MIN;

/// What time zero is.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    UnixEpoch,
    /// Unknown, but the same for all clocks that have this id.
    Shared(String),
    Unknown,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Rounding {
    /// Down to the nanosecond.
    #[default]
    Exact,
    /// Through 64-bit floats, offset and value apart, as babeltrace2 does.
    Float,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Clock {
    pub origin: Origin,
    frequency: u64,
    offset_ns: i64,
    /// The part of the offset that is not in `offset_ns`.
    offset_cycles: u64,
    rounding: Rounding,
}

impl Clock {
    /// A clock that reads zero at `offset_ns` plus `offset_cycles` after its origin, or `None` if
    /// 64-bit nanoseconds cannot hold that time.
    pub fn new(
        origin: Origin,
        frequency: u64,
        offset_ns: i128,
        offset_cycles: u64,
        rounding: Rounding,
    ) -> Option<Self> {
        let mut clock = Self {
            origin,
            frequency: frequency.max(1),
            offset_ns: 0,
            offset_cycles: 0,
            rounding,
        };
        let mut offset_ns = offset_ns;
        if rounding == Rounding::Float || clock.counts_nanoseconds() {
            offset_ns += clock.scale(offset_cycles.into());
        } else {
            clock.offset_cycles = offset_cycles;
        }
        clock.offset_ns = i64::try_from(offset_ns).ok()?;
        Some(clock)
    }

    pub fn frequency(&self) -> u64 {
        self.frequency
    }

    #[inline]
    fn counts_nanoseconds(&self) -> bool {
        self.frequency == NANOS_PER_SECOND as u64
    }

    /// [`NO_TIME`] if the time is too far from the origin to be held.
    #[inline]
    pub fn nanoseconds(&self, cycles: u64) -> i64 {
        if self.counts_nanoseconds() {
            return self
                .offset_ns
                .checked_add_unsigned(cycles)
                .unwrap_or(NO_TIME);
        }
        let elapsed = self.scale(u128::from(cycles) + u128::from(self.offset_cycles));
        i64::try_from(elapsed + i128::from(self.offset_ns)).unwrap_or(NO_TIME)
    }

    /// Like [`nanoseconds`](Self::nanoseconds), for where speed does not matter.
    pub fn time(&self, cycles: u64) -> Option<i64> {
        Some(self.nanoseconds(cycles)).filter(|&time| time != NO_TIME)
    }

    fn scale(&self, cycles: u128) -> i128 {
        if self.rounding == Rounding::Float && !self.counts_nanoseconds() {
            return (1e9 * cycles as f64 / self.frequency as f64) as i128;
        }
        (cycles * NANOS_PER_SECOND as u128 / u128::from(self.frequency)) as i128
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn clock(frequency: u64, offset_ns: i128, cycles: u64, rounding: Rounding) -> Option<Clock> {
        Clock::new(Origin::Unknown, frequency, offset_ns, cycles, rounding)
    }

    #[test]
    fn offset_and_value_are_rounded_together() {
        assert_eq!(
            clock(3, 0, 1, Rounding::Exact).unwrap().time(2),
            Some(1_000_000_000)
        );
        assert_eq!(
            clock(3, 0, 1, Rounding::Float).unwrap().time(2),
            Some(999_999_999)
        );
    }

    #[test]
    fn large_values_lose_no_digit() {
        let clock = clock(2_000_000_000, -5, 0, Rounding::Exact).unwrap();
        assert_eq!(clock.time((1 << 62) + 6), Some((1 << 61) - 2));
    }

    #[test]
    fn a_time_that_does_not_fit_is_unknown() {
        assert_eq!(
            clock(1, 0, 0, Rounding::Exact).unwrap().time(u64::MAX),
            None
        );
        assert_eq!(
            clock(1_000_000_000, 0, 0, Rounding::Exact)
                .unwrap()
                .time(1 << 63),
            None
        );
        assert_eq!(clock(1, 1 << 80, 0, Rounding::Exact), None);
    }
}
