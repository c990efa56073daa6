//! Texts from the trace, each kept once.

use std::sync::Arc;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::limits::{Limit, or_in_tests};

/// What the texts may take, with their bookkeeping: some 400,000 paths.
const BYTES: Limit = Limit {
    most: or_in_tests(64 << 20, 1 << 20),
    things: "bytes of paths and other names",
    consequence: "further ones are all called \"others\", and cannot be chosen by name",
};
const OVERHEAD: usize = 80;

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Name(u32);

impl Name {
    /// Stands for every text that comes past the limit.
    pub const OTHER: Self = Self(0);
}

pub struct Names {
    texts: Vec<Arc<str>>,
    known: HashMap<Arc<str>, Name>,
    bytes: usize,
    is_cut: bool,
    /// Shared texts that came lately, by their addresses.
    recent: [Option<(Arc<str>, Name)>; 32],
}

impl Default for Names {
    fn default() -> Self {
        Self {
            texts: vec!["(others, past the limit on names)".into()],
            known: HashMap::default(),
            bytes: 0,
            is_cut: false,
            recent: Default::default(),
        }
    }
}

impl Names {
    /// For a text that comes again and again.
    #[inline]
    pub fn add_shared(&mut self, text: &Arc<str>) -> Name {
        let slot = text.as_ptr().addr() / 16 % self.recent.len();
        match &self.recent[slot] {
            Some((known, name)) if Arc::ptr_eq(known, text) => *name,
            _ => {
                let name = self.add(text);
                self.recent[slot] = Some((Arc::clone(text), name));
                name
            }
        }
    }

    pub fn add(&mut self, text: &str) -> Name {
        if let Some(&name) = self.known.get(text) {
            return name;
        }
        if self.bytes > BYTES.most {
            self.is_cut = true;
            Name::OTHER
        } else {
            self.add_past_limit(text)
        }
    }

    /// For texts of which there are few, whatever the trace.
    pub fn add_past_limit(&mut self, text: &str) -> Name {
        if let Some(&name) = self.known.get(text) {
            return name;
        }
        let (name, text) = (Name(self.texts.len() as u32), Arc::<str>::from(text));
        self.bytes += text.len() + OVERHEAD;
        self.known.insert(Arc::clone(&text), name);
        self.texts.push(text);
        name
    }

    pub fn passed(&self) -> Option<Limit> {
        self.is_cut.then_some(BYTES)
    }

    pub fn text(&self, name: Name) -> &str {
        &self.texts[name.0 as usize]
    }
}
