use std::fmt;

use sillage_model::{Batch, GapKind};
use sillage_system::{Matcher, Selection, System};

use crate::{Event, Gap};

/// A pass over a trace's events, in time order. It lends each event until it moves on, and so is
/// no [`Iterator`].
pub struct Cursor<'t> {
    system: &'t System,
    matcher: Matcher,
    selection: Selection,
    batch: Batch,
    next_row: usize,
    gaps: Vec<Gap>,
}

impl<'t> Cursor<'t> {
    pub(crate) fn new(system: &'t System, matcher: Matcher) -> Self {
        let selection = Selection::new(system, &matcher);
        Self {
            system,
            matcher,
            selection,
            batch: Batch::default(),
            next_row: 0,
            gaps: Vec::new(),
        }
    }

    /// The next event, or `None` at the end. Damage does not end the pass: see [`gaps`](Self::gaps).
    pub fn next_event(&mut self) -> Option<Event<'_>> {
        loop {
            let passed = self
                .batch
                .gaps
                .partition_point(|&(before, _)| before <= self.next_row);
            let gaps = self.batch.gaps.drain(..passed).map(|(_, gap)| gap);
            self.gaps.extend(
                gaps.filter(|gap| !matches!(gap.kind, GapKind::Unused(_)))
                    .map(Gap),
            );
            if self.next_row < self.batch.rows.len() {
                break;
            }
            self.next_row = 0;
            if !self
                .selection
                .fill(self.system, &self.matcher, &mut self.batch)
            {
                self.batch.clear();
                return None;
            }
            self.matcher.narrow(self.system, &mut self.batch);
        }
        self.next_row += 1;
        let event = self
            .batch
            .event(&self.batch.rows[self.next_row - 1], self.system.classes());
        Some(Event {
            system: self.system,
            event,
        })
    }

    /// Takes the gaps that the cursor has passed since this was last called.
    pub fn gaps(&mut self) -> Vec<Gap> {
        std::mem::take(&mut self.gaps)
    }
}

impl fmt::Debug for Cursor<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cursor").finish_non_exhaustive()
    }
}
