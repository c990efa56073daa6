//! Whether a trace's switches fit the layout of `prev_state` that its versions imply.

use std::collections::HashSet;

use sillage_catalog::{Platform, SwitchEvidence};

use crate::fact::Fact;

#[derive(Clone, Default)]
pub struct LayoutCheck {
    evidence: SwitchEvidence,
    exiting: HashSet<i64>,
}

impl LayoutCheck {
    pub fn note(&mut self, fact: &Fact<'_>) {
        match *fact {
            Fact::Exit(who) => _ = self.exiting.insert(who.tid),
            Fact::Fork { child, .. } => _ = self.exiting.remove(&child.tid),
            Fact::Free(tid) => _ = self.exiting.remove(&tid),
            Fact::Switch {
                prev,
                raw_state: Some(raw),
                ..
            } => self
                .evidence
                .add(prev.tid, raw, self.exiting.contains(&prev.tid)),
            _ => {}
        }
    }

    pub fn warning(&self, platform: &Platform) -> Option<String> {
        platform.check_switch_states(&self.evidence)
    }
}
