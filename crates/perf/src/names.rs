//! The name that each thread had at each time.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use sillage_model::ThreadName;

use crate::side_band::Change;

#[derive(Debug, Default)]
pub struct Names {
    /// By thread: each name, and from when.
    histories: HashMap<i32, Vec<(u64, ThreadName)>>,
}

impl Names {
    /// A fork must come after the changes of its parent's name.
    pub(crate) fn follow(&mut self, time: u64, change: &Change) {
        let (tid, name) = match *change {
            Change::Name { tid, name, .. } => (tid, name),
            Change::Fork {
                tid, parent_tid, ..
            } => (tid, self.at(parent_tid, time).0),
            _ => return,
        };
        let history = self.histories.entry(tid).or_default();
        history.insert(history.partition_point(|it| it.0 <= time), (time, name));
    }

    /// Keeps of each thread only the name that it had then, and its later ones.
    pub(crate) fn forget_before(&mut self, time: u64) {
        for history in self.histories.values_mut() {
            history.drain(..history.partition_point(|it| it.0 <= time).saturating_sub(1));
        }
    }

    /// The name, which is empty if unknown, and the times at which it holds.
    pub fn at(&self, tid: i32, time: u64) -> (ThreadName, RangeInclusive<u64>) {
        let history = self.histories.get(&tid).map_or(&[][..], Vec::as_slice);
        let (before, after) =
            history.split_at(history.partition_point(|&(since, _)| since <= time));
        let (since, name) = before.last().copied().unwrap_or((0, ThreadName::EMPTY));
        (
            name,
            since..=after.first().map_or(u64::MAX, |(next, _)| next - 1),
        )
    }
}
