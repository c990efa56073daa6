//! Durations summed under keys.

mod distribution;

use std::cmp::Reverse;
use std::hash::Hash;

use foldhash::HashMap;
use sillage_timeline::{TrackId, Transfer};

use crate::ThreadId;
use crate::limits::or_in_tests;
use crate::watch::{Start, Subject};
pub use distribution::{Bar, Distribution, Summary};

/// Keys that come after this many share one row.
pub const MOST_ROWS: usize = or_in_tests(100_000, 4000);

/// One duration, and where to find it.
#[derive(Clone, Copy, Debug)]
pub struct Case {
    pub begin: i64,
    pub duration: u64,
    pub cpu: Option<u32>,
    pub thread: Option<ThreadId>,
    pub detail: Detail,
}

#[derive(Clone, Copy, Debug)]
pub enum Detail {
    None,
    On(Subject),
    /// A call's name, and what it was about.
    Call(crate::names::Name, Subject),
    WokenBy(TrackId),
    PreemptedBy(TrackId),
    Request(Transfer),
}

impl Case {
    #[inline]
    pub fn new(start: Start, end: i64, thread: Option<ThreadId>, detail: Detail) -> Self {
        let duration = end.max(start.time).abs_diff(start.time);
        Self {
            begin: start.time,
            duration,
            cpu: start.cpu,
            thread,
            detail,
        }
    }
}

#[derive(Default)]
pub struct Tally<X> {
    pub durations: Distribution,
    /// The longest first.
    pub worst: Vec<Case>,
    /// Cases that have no duration: one end was not seen, or events were lost between them.
    pub untimed: u64,
    pub more: X,
    /// Once `worst` is full.
    shortest_kept: Option<u64>,
}

impl<X> Tally<X> {
    /// Keeps the `most` longest cases.
    #[inline(always)]
    pub fn add(&mut self, case: Case, most: usize) {
        self.durations.add(case.duration);
        if self
            .shortest_kept
            .is_none_or(|shortest| case.duration > shortest)
        {
            self.keep(case, most);
        }
    }

    #[cold]
    fn keep(&mut self, case: Case, most: usize) {
        self.worst.truncate(most - 1);
        self.worst.reserve_exact(1);
        let place =
            (self.worst).partition_point(|it| Reverse(it.duration) <= Reverse(case.duration));
        self.worst.insert(place, case);
        self.shortest_kept = self.worst.get(most - 1).map(|it| it.duration);
    }
}

pub struct Tallies<K, X = ()> {
    /// In the order in which they came. Past [`MOST_ROWS`], the last has no key.
    pub rows: Vec<(Option<K>, Tally<X>)>,
    places: HashMap<K, u32>,
}

impl<K, X> Default for Tallies<K, X> {
    fn default() -> Self {
        Self {
            rows: Vec::new(),
            places: HashMap::default(),
        }
    }
}

impl<K: Copy + Eq + Hash, X: Default> Tallies<K, X> {
    #[inline(always)]
    pub fn of(&mut self, key: K) -> &mut Tally<X> {
        let place = match self.places.get(&key) {
            Some(&place) => place as usize,
            None => self.add(key),
        };
        &mut self.rows[place].1
    }

    #[cold]
    fn add(&mut self, key: K) -> usize {
        if self.rows.len() < MOST_ROWS {
            self.places.insert(key, self.rows.len() as u32);
            self.rows.push((Some(key), Tally::default()));
        } else if self.rows.len() == MOST_ROWS {
            self.rows.push((None, Tally::default()));
        }
        self.rows.len() - 1
    }
}
