//! Which events are wanted.

use std::collections::HashMap;
use std::fmt;

use sillage_model::{Batch, Event, did_you_mean};
use wildmatch::WildMatch;

use crate::System;
use crate::condition::{Condition, Predicate};
use crate::names::{Life, NamePattern, Names, no_such_thread};

/// An event must pass each part that is given, and one item of each list.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// Names, in which `*` and `?` are wildcards.
    pub events: Vec<String>,
    pub threads: Vec<ThreadChoice>,
    pub cpus: Vec<u32>,
    /// All must hold.
    pub conditions: Vec<String>,
    pub begin: Option<i64>,
    /// The first time that is left out.
    pub end: Option<i64>,
    pub limit: Option<u64>,
    /// Leave file descriptors as numbers, which spares a pass that begins late all that is before.
    pub is_raw: bool,
    /// The trace is still being recorded, so a thread's name is the one that it has at the time.
    pub is_live: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ThreadChoice {
    Id(i64),
    /// The threads that ended with this name, in which `*` and `?` are wildcards. Failing any, it may be `name/id`, as `print` shows it.
    Name(String),
}

impl From<&str> for ThreadChoice {
    fn from(text: &str) -> Self {
        crate::parse_id(text).map_or_else(|| Self::Name(text.into()), Self::Id)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FilterError {
    pub message: String,
}

impl fmt::Display for FilterError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

/// A filter made ready for one system.
#[derive(Default)]
pub struct Matcher {
    pub(crate) begin: Option<i64>,
    pub(crate) end: Option<i64>,
    pub(crate) limit: Option<u64>,
    pub(crate) names_descriptors: bool,
    /// By class, the test that its events must pass. Empty if there is none for any.
    tests: Vec<Predicate>,
    threads: Option<Threads>,
    cpus: Vec<u32>,
    /// Parts of the filter that nothing in the trace can match.
    pub hints: Vec<String>,
}

#[derive(Default)]
struct Threads {
    ids: Vec<i64>,
    /// Sorted.
    names: Vec<String>,
    lives: HashMap<i64, Vec<Life>>,
    present_names: Vec<NamePattern>,
}

impl Matcher {
    pub fn new(system: &System, filter: &Filter) -> Result<Self, FilterError> {
        let Filter {
            begin, end, limit, ..
        } = *filter;
        let mut matcher = Self {
            begin,
            end,
            limit,
            cpus: filter.cpus.clone(),
            ..Self::default()
        };
        if !filter.events.is_empty() || !filter.conditions.is_empty() {
            let wanted = matcher.wanted_classes(system, &filter.events);
            matcher.tests = wanted
                .iter()
                .map(|&wanted| Predicate::Always(wanted))
                .collect();
            for text in &filter.conditions {
                let tests =
                    Condition::parse(text).and_then(|condition| condition.compile(system, &wanted));
                let tests = tests.map_err(|cause| FilterError {
                    message: format!("in `{text}`: {cause}"),
                })?;
                let earlier = std::mem::take(&mut matcher.tests);
                matcher.tests = earlier
                    .into_iter()
                    .zip(tests)
                    .map(|(a, b)| Predicate::all([a, b]))
                    .collect();
            }
        }
        let is_shown =
            |class| matcher.may_match(class) && system.calls().may_have_descriptors(class);
        matcher.names_descriptors = !filter.is_raw && (0..system.classes().len()).any(is_shown);
        if !filter.threads.is_empty() {
            matcher.threads = Some(matcher.wanted_threads(system, filter));
        }
        Ok(matcher)
    }

    /// Lets no event pass, for a filter whose fields a live trace has yet to declare.
    pub fn none(system: &System, filter: &Filter) -> Self {
        Self {
            limit: filter.limit,
            tests: system
                .classes()
                .iter()
                .map(|_| Predicate::Always(false))
                .collect(),
            ..Self::default()
        }
    }

    /// Lets every event pass.
    pub fn all(names_descriptors: bool) -> Self {
        Self {
            names_descriptors,
            ..Self::default()
        }
    }

    fn wanted_classes(&mut self, system: &System, patterns: &[String]) -> Vec<bool> {
        let classes = system.classes();
        let mut wanted = vec![patterns.is_empty(); classes.len()];
        for pattern in patterns.iter().map(|pattern| pattern.trim()) {
            // Another spelling counts only if the trace does not have the one that was given.
            let as_given = WildMatch::new(pattern);
            let any_case = WildMatch::new_case_insensitive(pattern);
            let bare = |name: &str| name.rsplit(':').next().unwrap_or(name).to_owned();
            let ways: [&dyn Fn(&str) -> bool; 4] = [
                &|name| as_given.matches(name),
                &|name| any_case.matches(name) || any_case.matches(&bare(name)),
                &|name| sillage_catalog::same_event(pattern, name),
                &|name| {
                    !bare(pattern).starts_with('*') && WildMatch::new(&bare(pattern)).matches(name)
                },
            ];
            match ways
                .iter()
                .find(|way| classes.iter().any(|class| way(&class.name)))
            {
                Some(way) => wanted
                    .iter_mut()
                    .zip(classes)
                    .for_each(|(wanted, c)| *wanted |= way(&c.name)),
                None => {
                    // A system call's name is the end of two events' names.
                    let (names, ending) = (
                        classes.iter().map(|class| class.name.as_str()),
                        format!("_{pattern}"),
                    );
                    let suggestion = if names.clone().any(|name| name.ends_with(&ending)) {
                        format!("; did you mean '*{ending}'?")
                    } else {
                        did_you_mean(pattern, names)
                    };
                    self.hints.push(format!(
                        "no event in this trace is named {pattern}{suggestion}"
                    ));
                }
            }
        }
        wanted
    }

    fn wanted_threads(&mut self, system: &System, filter: &Filter) -> Threads {
        let (mut threads, mut wanted) = (Threads::default(), Vec::new());
        for choice in &filter.threads {
            match choice {
                ThreadChoice::Id(tid) => threads.ids.push(*tid),
                ThreadChoice::Name(name) if filter.is_live => {
                    threads.present_names.push(NamePattern::new(name))
                }
                ThreadChoice::Name(name) => wanted.push(name.as_str()),
            }
        }
        if wanted.is_empty() {
            return threads;
        }
        let Names { lives, all, .. } = Names::find(system, &wanted);
        lives
            .into_iter()
            .for_each(|life| threads.lives.entry(life.tid).or_default().push(life));
        let named = |wanted: &str| {
            let pattern = NamePattern::new(wanted);
            all.iter().filter(move |known| pattern.matches(known))
        };
        for name in wanted {
            let known = threads.names.len();
            threads.names.extend(named(name).cloned());
            let as_printed = name
                .rsplit_once('/')
                .filter(|(name, _)| named(name).next().is_some());
            match as_printed.and_then(|(_, tid)| crate::parse_id(tid)) {
                _ if threads.names.len() > known => {}
                Some(tid) => threads.ids.push(tid),
                None => {
                    let known = all.iter().map(String::as_str);
                    self.hints.push(no_such_thread(name, known));
                }
            }
        }
        threads.names.sort_unstable();
        threads
    }

    /// False if no event of this class can be wanted.
    pub fn may_match(&self, class: usize) -> bool {
        !matches!(self.tests.get(class), Some(Predicate::Always(false)))
    }

    /// Whether the names that were asked for leave nothing to read the trace for.
    pub(crate) fn is_hopeless(&self) -> bool {
        let is_empty = |threads: &Threads| threads.ids.is_empty() && threads.names.is_empty();
        let has_no_class =
            !self.tests.is_empty() && !(0..self.tests.len()).any(|class| self.may_match(class));
        !self.hints.is_empty() && (has_no_class || self.threads.as_ref().is_some_and(is_empty))
    }

    /// Whether an event that has its thread is of a wanted name and thread, and meets the conditions.
    pub fn admits(&self, system: &System, event: &Event<'_>) -> bool {
        let test = self.tests.get(event.row.class as usize);
        test.is_none_or(|it| it.holds(event))
            && self
                .threads
                .as_ref()
                .is_none_or(|it| it.include(system, event))
    }

    /// Drops from a [`Selection`](crate::Selection)'s batch the events that are not wanted.
    pub fn narrow(&self, system: &System, batch: &mut Batch) {
        // With a limit, the selection has had to do it.
        if self.limit.is_none() {
            self.apply(system, batch);
        }
    }

    pub(crate) fn apply(&self, system: &System, batch: &mut Batch) {
        let is_wanted_cpu = |cpu: Option<u32>| cpu.is_some_and(|cpu| self.cpus.contains(&cpu));
        if !self.cpus.is_empty() {
            batch.retain(system.classes(), |event| is_wanted_cpu(event.segment.cpu));
            batch
                .gaps
                .retain(|(_, gap)| gap.is_damage() || is_wanted_cpu(gap.cpu));
        }
        if let Some(threads) = &self.threads {
            batch.retain(system.classes(), |event| threads.include(system, event));
        }
        if !self.tests.is_empty() {
            batch.retain(system.classes(), |event| {
                self.tests[event.row.class as usize].holds(event)
            });
        }
    }
}

impl Threads {
    fn include(&self, system: &System, event: &Event<'_>) -> bool {
        let Some(thread) = event.thread() else {
            return false;
        };
        let is_alive = |life: &Life| {
            life.times.contains(&event.row.time)
                && life.machine == system.machine_of(event.segment.stream)
        };
        match thread.tid {
            Some(tid) if self.ids.contains(&tid) => true,
            _ if !self.present_names.is_empty() => {
                let name = String::from_utf8_lossy(thread.name.as_bytes());
                self.present_names.iter().any(|it| it.matches(&name))
            }
            Some(0) | None => self
                .names
                .binary_search_by(|name| name.as_bytes().cmp(thread.name.as_bytes()))
                .is_ok(),
            Some(tid) => self
                .lives
                .get(&tid)
                .is_some_and(|lives| lives.iter().any(is_alive)),
        }
    }
}
