//! Many durations in bounded room.

/// Up to this many are kept as they are, so that their percentiles are exact.
const EXACT: usize = 4096;
/// Past that, each power of two has 2^this buckets, whose middles are within 0.4% of any value.
const FINE_BITS: u32 = 7;

#[derive(Clone, Debug, Default)]
pub struct Distribution {
    pub count: u64,
    pub total: u64,
    pub min: u64,
    pub max: u64,
    exact: Vec<u64>,
    buckets: Vec<u64>,
}

/// A bar of a histogram: the durations from `from` up to, but not including, `to`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bar {
    pub from: u64,
    pub to: u64,
    pub count: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    pub count: u64,
    pub total: u64,
    /// All `None` if the count is 0. Percentiles are by nearest rank.
    pub min: Option<u64>,
    pub mean: Option<u64>,
    pub p50: Option<u64>,
    pub p90: Option<u64>,
    pub p99: Option<u64>,
    pub max: Option<u64>,
    /// Each twice as wide as the one before, from the shortest duration to the longest.
    pub histogram: Vec<Bar>,
}

#[inline]
fn bucket_of(value: u64) -> usize {
    let shift = (value | 1).ilog2().saturating_sub(FINE_BITS);
    ((u64::from(shift) << FINE_BITS) + (value >> shift)) as usize
}

fn middle_of(bucket: usize) -> u64 {
    let shift = (bucket as u32 >> FINE_BITS).saturating_sub(1);
    let low = (bucket as u64 - (u64::from(shift) << FINE_BITS)) << shift;
    low + (1 << shift >> 1)
}

impl Distribution {
    #[inline(always)]
    pub fn add(&mut self, value: u64) {
        self.min = if self.count == 0 {
            value
        } else {
            self.min.min(value)
        };
        self.max = self.max.max(value);
        self.total = self.total.saturating_add(value);
        self.count += 1;
        match self.buckets.get_mut(bucket_of(value)) {
            Some(count) => *count += 1,
            None => self.keep(value),
        }
    }

    #[inline(never)]
    fn keep(&mut self, value: u64) {
        self.exact.push(value);
        if self.exact.len() > EXACT || !self.buckets.is_empty() {
            self.coarsen();
        }
    }

    fn coarsen(&mut self) {
        self.buckets.resize(bucket_of(self.max) + 1, 0);
        for value in std::mem::take(&mut self.exact) {
            self.buckets[bucket_of(value)] += 1;
        }
    }

    pub fn merge(&mut self, other: &Self) {
        other.exact.iter().for_each(|&value| self.add(value));
        if !other.buckets.is_empty() {
            self.min = if self.count == 0 {
                other.min
            } else {
                self.min.min(other.min)
            };
            self.max = self.max.max(other.max);
            self.total = self.total.saturating_add(other.total);
            self.count += other.count;
            self.coarsen();
            (self.buckets.iter_mut().zip(&other.buckets)).for_each(|(own, other)| *own += other);
        }
    }

    pub fn summary(mut self) -> Summary {
        self.exact.sort_unstable();
        let coarse = self
            .buckets
            .iter()
            .enumerate()
            .filter(|(_, count)| **count > 0);
        let coarse =
            coarse.map(|(bucket, &count)| (middle_of(bucket).clamp(self.min, self.max), count));
        let values = self.exact.iter().map(|&value| (value, 1)).chain(coarse);
        let percentile = |percent: u64| {
            let (rank, mut passed) = ((self.count * percent).div_ceil(100), 0);
            let mut reaches = |&(_, count): &(u64, u64)| {
                passed += count;
                passed >= rank
            };
            values.clone().find(&mut reaches).map(|it| it.0)
        };
        let bits = |value: u64| u64::BITS - value.leading_zeros();
        let bound = |bits: u32| ((1u128 << bits) >> 1).try_into().unwrap_or(u64::MAX);
        let bars = (bits(self.min)..=bits(self.max)).filter(|_| self.count > 0);
        let mut histogram = Vec::from_iter(bars.map(|it| Bar {
            from: bound(it),
            to: bound(it + 1),
            count: 0,
        }));
        for (value, count) in values.clone() {
            histogram[(bits(value) - bits(self.min)) as usize].count += count;
        }
        Summary {
            count: self.count,
            total: self.total,
            min: (self.count > 0).then_some(self.min),
            mean: self.total.checked_div(self.count),
            p50: percentile(50),
            p90: percentile(90),
            p99: percentile(99),
            max: (self.count > 0).then_some(self.max),
            histogram,
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn of(values: &[u64]) -> Distribution {
        let mut distribution = Distribution::default();
        values.iter().for_each(|&value| distribution.add(value));
        distribution
    }

    #[test]
    fn a_few_durations_are_exact() {
        let summary = of(&[5, 0, 1000, 7, 3]).summary();
        let figures = [
            summary.min,
            summary.mean,
            summary.p50,
            summary.p90,
            summary.max,
        ];
        assert_eq!(figures, [0, 203, 5, 1000, 1000].map(Some));
        let bars = summary
            .histogram
            .iter()
            .map(|bar| (bar.from, bar.to, bar.count));
        assert_eq!(
            Vec::from_iter(bars.take(4)),
            [(0, 1, 1), (1, 2, 0), (2, 4, 1), (4, 8, 2)]
        );
        assert_eq!(of(&[]).summary(), Summary::default());
        assert_eq!(of(&[u64::MAX; 5000]).summary().p50, Some(u64::MAX));
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 24, rng_seed: proptest::test_runner::RngSeed::Fixed(9), ..ProptestConfig::default() })]

        #[test]
        fn many_are_close_however_they_are_merged(
            values in prop::collection::vec((any::<u32>(), 0..32u32), 4000..12_000),
            cut in 0..4000usize,
        ) {
            let mut values = Vec::from_iter(values.iter().map(|(value, shift)| u64::from(value >> shift)));
            let mut merged = of(&values[..cut]);
            merged.merge(&of(&values[cut..]));
            let summary = merged.summary();
            prop_assert_eq!(&summary, &of(&values).summary());
            values.sort_unstable();
            for (percent, found) in [(50, summary.p50), (90, summary.p90), (99, summary.p99)] {
                let exact = values[(values.len() * percent).div_ceil(100) - 1];
                prop_assert!(found.unwrap().abs_diff(exact) * 250 <= exact);
            }
            for bar in &summary.histogram {
                let inside = values.iter().filter(|value| (bar.from..bar.to).contains(value));
                prop_assert_eq!(bar.count, inside.count() as u64);
            }
        }
    }
}
