//! Which instructions become samples.

/// Times are in ticks, and perf takes an instruction to last one.
#[derive(Clone, Copy, Debug)]
pub enum Schedule {
    Count {
        period: u64,
        /// Until the next sample, that one included.
        left: u64,
    },
    /// One sample in each window of `1 << bits` ticks.
    Windows {
        bits: u32,
        /// The window of the last sample.
        served: u64,
        /// A window that began while nothing was traced gets no sample.
        is_paused: bool,
    },
}

impl Schedule {
    pub fn of_instructions(period: u64) -> Self {
        let period = period.max(1);
        let left = period;
        Self::Count { period, left }
    }

    pub fn of_ticks(period: u64) -> Self {
        match period.checked_ilog2() {
            None => Self::of_instructions(1),
            Some(bits) => Self::Windows {
                bits,
                served: 0,
                is_paused: true,
            },
        }
    }

    pub fn pause(&mut self) {
        if let Self::Windows { is_paused, .. } = self {
            *is_paused = true;
        }
    }

    /// Passes `count` instructions from `now` on, or else up to a sample: then it returns how many.
    #[inline(always)]
    pub fn pass(&mut self, count: u16, now: u64) -> Option<u16> {
        match self {
            Self::Count { period, left } => match u16::try_from(*left) {
                Ok(wanted) if wanted <= count => {
                    *left = *period;
                    Some(wanted)
                }
                _ => {
                    *left -= u64::from(count);
                    None
                }
            },
            Self::Windows {
                bits,
                served,
                is_paused,
            } => {
                let start = now.saturating_add(u64::from(*is_paused));
                let (window, size) = (start >> *bits, 1 << *bits);
                let wanted = match window.cmp(served) {
                    std::cmp::Ordering::Less => size,
                    std::cmp::Ordering::Greater if !*is_paused => 1,
                    order => {
                        (*served, *is_paused) = (window, *is_paused && order.is_eq());
                        size - start % size
                    }
                };
                (wanted <= count.into()).then(|| {
                    *served = (now.saturating_add(wanted) >> *bits).max(served.saturating_add(1));
                    wanted as u16
                })
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_count_carries_over_from_block_to_block() {
        let mut schedule = Schedule::of_instructions(5);
        let passed = [3, 4, 2, 3].map(|count| schedule.pass(count, 0));
        assert_eq!(passed, [None, Some(2), None, Some(3)]);
    }

    #[test]
    fn each_window_has_one_sample_unless_it_began_in_a_pause() {
        let mut schedule = Schedule::of_ticks(100);
        assert_eq!(schedule.pass(10, 640), None);
        assert_eq!(schedule.pass(10, 700), Some(4));
        assert_eq!(schedule.pass(6, 704), None);
        assert_eq!(schedule.pass(6, 900), Some(1));
        schedule.pause();
        assert_eq!(schedule.pass(6, 2000), None);
    }
}
