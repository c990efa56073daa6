//! An event that is enabled in several channels is recorded once in each, one copy after another.

use std::hash::{DefaultHasher, Hash, Hasher};

use foldhash::HashMap;
use sillage_system::System;

use crate::fact::Fact;

pub struct Echoes {
    /// By class: whether its trace has another of the same name.
    has_twin: Vec<bool>,
    /// By machine and CPU: the hash of the last fact from such a class, and its stream.
    last: HashMap<(usize, usize), (u64, usize)>,
}

impl Echoes {
    pub fn new(system: &System) -> Self {
        let names = system
            .classes()
            .iter()
            .map(|class| (class.trace, &class.name));
        let mut counts = HashMap::<_, usize>::default();
        names
            .clone()
            .for_each(|name| *counts.entry(name).or_default() += 1);
        Self {
            has_twin: names.map(|name| counts[&name] > 1).collect(),
            last: HashMap::default(),
        }
    }

    #[inline]
    pub fn may_echo(&self, class: usize) -> bool {
        self.has_twin[class]
    }

    /// Whether another stream of this CPU has just told the same.
    #[cold]
    pub fn is_echo(&mut self, place: (usize, usize), stream: usize, mut fact: Fact<'_>) -> bool {
        // It comes from a context, which the other channel may lack.
        if let Fact::Switch { prev_pid, .. } = &mut fact {
            *prev_pid = None;
        }
        let mut hasher = DefaultHasher::new();
        fact.hash(&mut hasher);
        let told = (hasher.finish(), stream);
        let last = self.last.entry(place).or_insert(told);
        let is_echo = last.0 == told.0 && last.1 != stream;
        if !is_echo {
            *last = told;
        }
        is_echo
    }
}
