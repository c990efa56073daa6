//! Limits that change what a pass tells, and the warnings for them. `docs/limits.md` lists them.

use std::cell::RefCell;

use sillage_model::words::number;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Limit {
    pub most: usize,
    /// What is counted, in the plural.
    pub things: &'static str,
    pub consequence: &'static str,
}

impl Limit {
    pub fn warning(self) -> String {
        let (most, things) = (number(self.most as u64), self.things);
        format!("past the limit of {most} {things}: {}", self.consequence)
    }
}

/// This crate's tests take `lowered`, which a small trace can reach.
pub const fn or_in_tests(most: usize, lowered: usize) -> usize {
    if cfg!(test) { lowered } else { most }
}

/// The limits that a pass has gone past, each once.
#[derive(Default)]
pub struct Passed(RefCell<Vec<Limit>>);

impl Passed {
    #[cold]
    pub fn add(&self, limit: Limit) {
        let mut all = self.0.borrow_mut();
        if !all.contains(&limit) {
            all.push(limit);
        }
    }

    pub fn into_limits(self) -> Vec<Limit> {
        self.0.into_inner()
    }
}
