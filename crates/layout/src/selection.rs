//! The events that were asked for by name.

use std::collections::HashSet;

use sillage_ctf::metadata::{EventClass, TraceClass};
use wildmatch::WildMatch;

pub struct Selection {
    /// `None` for all.
    names: Option<HashSet<String>>,
}

pub fn name_of(event: &EventClass) -> &str {
    (event.name.as_deref()).unwrap_or(sillage_model::EventClass::UNNAMED)
}

impl Selection {
    /// With no pattern, every event. The error is for a pattern that matches none in `traces`.
    pub fn new<'a>(
        patterns: &[String],
        traces: impl Iterator<Item = &'a TraceClass>,
    ) -> Result<Self, String> {
        let events = traces
            .flat_map(|trace| &trace.streams)
            .flat_map(|stream| &stream.events);
        let known: Vec<_> = events.map(name_of).collect();
        let mut names = HashSet::new();
        for pattern in patterns.iter().map(|pattern| pattern.trim()) {
            let found = matching(pattern, &known);
            if found.is_empty() {
                let hint = sillage_model::did_you_mean(pattern, known);
                return Err(format!("the metadata has no event named '{pattern}'{hint}"));
            }
            names.extend(found.into_iter().map(String::from));
        }
        Ok(Self {
            names: (!patterns.is_empty()).then_some(names),
        })
    }

    /// False if patterns leave out all the trace's events.
    pub fn is_about(&self, trace: &TraceClass) -> bool {
        let mut events = trace.streams.iter().flat_map(|stream| &stream.events);
        self.names.is_none() || events.any(|event| self.has(event))
    }

    pub fn has(&self, event: &EventClass) -> bool {
        (self.names.as_ref()).is_none_or(|names| names.contains(name_of(event)))
    }
}

/// Letter case and a provider's prefix count only if some name matches with them.
fn matching<'a>(pattern: &str, known: &[&'a str]) -> Vec<&'a str> {
    fn bare(name: &str) -> &str {
        name.rsplit(':').next().unwrap_or(name)
    }
    let (exact, loose) = (
        WildMatch::new(pattern),
        WildMatch::new_case_insensitive(pattern),
    );
    let ways: [&dyn Fn(&str) -> bool; 3] = [
        &|name| exact.matches(name),
        &|name| loose.matches(name) || loose.matches(bare(name)),
        &|name| name == bare(pattern),
    ];
    let found =
        |way: &dyn Fn(&str) -> bool| known.iter().copied().filter(|name| way(name)).collect();
    (ways.into_iter().map(found))
        .find(|names: &Vec<_>| !names.is_empty())
        .unwrap_or_default()
}
