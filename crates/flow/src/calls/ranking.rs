//! The calls that cost most, in room that does not grow with the number of all.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use super::functions::{FunctionId, Functions};
use super::stack::{Entry, Exit, Listener, Reading, Stack};
use super::tree::Amounts;
use crate::context::Task;

#[derive(Clone, Copy, Debug)]
pub struct Call {
    pub function: FunctionId,
    pub task: Option<Task>,
    /// That on which it began.
    pub cpu: Option<u32>,
    /// From the outermost call that was chosen.
    pub depth: usize,
    /// Among the calls of functions with its label, as [`Choice::find_call`](crate::Choice::find_call)
    /// counts them. `None` if its start was not seen.
    pub nth: Option<u64>,
    pub entry: Entry,
    pub exit: Exit,
    pub began: Reading,
    pub ended: Reading,
}

fn cost(began: Reading, ended: Reading) -> Amounts {
    Amounts {
        instructions: ended.instructions - began.instructions,
        nanoseconds: match began.nanoseconds {
            0 => 0,
            begin => ended.nanoseconds - begin,
        },
        cycles: ended.cycles.wrapping_sub(began.cycles),
    }
}

impl Call {
    /// With all that it called.
    pub fn cost(&self) -> Amounts {
        cost(self.began, self.ended)
    }
}

/// Which calls are ranked, and how.
pub struct Rules<'a> {
    /// Only those of a function with such a name.
    pub names: Option<&'a (dyn Fn(&str) -> bool + Sync)>,
    pub weigh: &'a dyn Fn(Amounts) -> u64,
    /// How many are kept.
    pub most: usize,
    pub most_depth: usize,
}

#[derive(Clone, Copy)]
struct Open {
    cpu: Option<u32>,
    depth: usize,
    nth: Option<u64>,
    is_ranked: bool,
}

pub struct Ranking<'a> {
    rules: Rules<'a>,
    /// Whether the piece at hand passes the filters, other than that by function.
    pub is_chosen: bool,
    /// Each label's index in `counts`. Several functions may have one label.
    labels: HashMap<String, usize>,
    counts: Vec<u64>,
    /// By function: that index, and whether it has one of the names.
    known: Vec<(usize, bool)>,
    /// By thread, for each of its frames that is chosen.
    open: Vec<Vec<Option<Open>>>,
    /// By weight, and then by how many had been kept before.
    kept: BTreeMap<(Reverse<u64>, u64), Call>,
    ever_kept: u64,
}

impl<'a> Ranking<'a> {
    pub fn new(rules: Rules<'a>) -> Self {
        Self {
            rules,
            is_chosen: true,
            labels: HashMap::new(),
            counts: Vec::new(),
            known: Vec::new(),
            open: Vec::new(),
            kept: BTreeMap::new(),
            ever_kept: 0,
        }
    }

    /// The costliest first; of equals, the one that ended first.
    pub fn finish(self) -> Vec<Call> {
        self.kept.into_values().collect()
    }

    fn learn(&mut self, functions: &Functions<'_>) {
        for function in &functions.all()[self.known.len()..] {
            let (label, next) = (function.label().into_owned(), self.labels.len());
            let is_named = self.rules.names.is_none_or(|names| names(&label));
            let index = *self.labels.entry(label).or_insert(next);
            self.counts.resize(self.labels.len(), 0);
            self.known.push((index, is_named));
        }
    }
}

impl Listener for Ranking<'_> {
    const HEARS_STEPS: bool = false;

    fn enter(&mut self, stack: &Stack, functions: &Functions<'_>) {
        self.learn(functions);
        if self.open.len() <= stack.index {
            self.open.resize_with(stack.index + 1, Vec::new);
        }
        let frame = &stack.frames[stack.frames.len() - 1];
        let (label, is_named) = self.known[frame.function.0 as usize];
        let is_counted = self.is_chosen && frame.entry != Entry::Unknown;
        self.counts[label] += u64::from(is_counted);
        let caller = self.open[stack.index].last().copied().flatten();
        let depth = caller.map_or(0, |caller| caller.depth + 1);
        let open = Open {
            cpu: stack.cpu,
            depth,
            nth: is_counted.then_some(self.counts[label]),
            is_ranked: is_named && depth < self.rules.most_depth,
        };
        let is_chosen = self.is_chosen && (is_named || caller.is_some());
        self.open[stack.index].push(is_chosen.then_some(open));
    }

    fn leave(&mut self, stack: &Stack, _: &Functions<'_>, exit: Exit) {
        let open = self.open[stack.index].pop().flatten();
        let Some(open) = open.filter(|open| open.is_ranked) else {
            return;
        };
        let frame = &stack.frames[stack.frames.len() - 1];
        let weight = (self.rules.weigh)(cost(frame.began, stack.now));
        let key = (Reverse(weight), self.ever_kept);
        if self.kept.len() >= self.rules.most {
            match self.kept.last_entry() {
                Some(least) if key < *least.key() => _ = least.remove(),
                _ => return,
            }
        }
        let call = Call {
            function: frame.function,
            task: stack.task,
            cpu: open.cpu,
            depth: open.depth,
            nth: open.nth,
            entry: frame.entry,
            exit,
            began: frame.began,
            ended: stack.now,
        };
        self.kept.insert(key, call);
        self.ever_kept += 1;
    }
}
