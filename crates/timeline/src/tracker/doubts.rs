//! The stretches in which a thread could have been woken and run without any event of it.

/// How many doubts that overlap an interval are looked at.
const LOOKED_AT: usize = 256;

#[derive(Clone, Copy, Debug)]
pub struct Doubt {
    pub begin: i64,
    pub end: i64,
    /// Nothing of the CPU is there, as against some events being dropped among others that are.
    pub is_total: bool,
}

/// In the order of their beginnings, each with the latest end so far.
#[derive(Default)]
pub struct Doubts(Vec<(Doubt, i64)>);

impl Doubts {
    pub fn add(&mut self, doubt: Doubt) {
        let latest = self
            .0
            .last()
            .map_or(doubt.end, |&(_, end)| end.max(doubt.end));
        self.0.push((doubt, latest));
    }

    /// When a state that was entered at `since`, and not seen to end until `until`, stopped being
    /// sure. Among events that were partly dropped, one that ends it `as_expected` vouches for it.
    #[inline]
    pub fn first_within(&self, since: i64, until: i64, as_expected: bool) -> Option<i64> {
        let later = &self.0[self.0.partition_point(|&(_, latest)| latest <= since)..];
        let overlapping = later
            .iter()
            .map(|(doubt, _)| doubt)
            .take(LOOKED_AT)
            .take_while(|doubt| doubt.begin < until);
        let mut telling = overlapping.filter(|doubt| {
            doubt.end > since && (doubt.is_total || !as_expected || doubt.end <= until)
        });
        telling.next().map(|doubt| doubt.begin.max(since))
    }
}
