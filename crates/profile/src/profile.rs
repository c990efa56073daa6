//! The distinct stacks of one event, and their sums by function.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::AddAssign;
use std::sync::Arc;

/// Code without a name is one function for each binary.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Function<'a> {
    pub name: Option<&'a str>,
    pub binary: Option<&'a str>,
    pub is_kernel: bool,
    pub is_inlined: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Amount {
    /// The sum of the samples' periods.
    pub weight: u64,
    pub samples: u64,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Profile<'a> {
    pub event: &'a str,
    /// Whether weights are nanoseconds. If not, they are what the event counts.
    pub is_time: bool,
    /// Whether the event is a counter that was sampled, and not a tracepoint.
    pub is_sampled: bool,
    pub total: Amount,
    /// Sorted, and shared with the other profiles of its pass.
    pub(crate) functions: Arc<[Function<'a>]>,
    /// Sorted. Each has its thread's name, and indexes in `functions` from the outermost on.
    pub(crate) stacks: Vec<(Arc<str>, Box<[u32]>, Amount)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Row<'a> {
    pub function: Function<'a>,
    /// In its own code, which includes what was inlined into it.
    pub own: Amount,
    /// With all that it called.
    pub total: Amount,
}

impl AddAssign for Amount {
    fn add_assign(&mut self, other: Self) {
        self.weight = self.weight.saturating_add(other.weight);
        self.samples += other.samples;
    }
}

impl Amount {
    /// From 0 to 1. Samples count where none has a weight.
    pub fn share_of(self, whole: Self) -> f64 {
        match whole.weight {
            0 => self.samples as f64 / whole.samples.max(1) as f64,
            weight => self.weight as f64 / weight as f64,
        }
    }
}

impl<'a> Function<'a> {
    pub fn file_name(&self) -> Option<&'a str> {
        self.binary?.rsplit('/').next()
    }

    /// Its name, or else its binary's in brackets.
    pub fn label(&self) -> Cow<'a, str> {
        match (self.name, self.file_name()) {
            (Some(name), _) => name.into(),
            (None, Some(file)) if file.starts_with('[') => file.into(),
            (None, Some(file)) => format!("[{file}]").into(),
            (None, None) => "[unknown]".into(),
        }
    }
}

impl<'a> Profile<'a> {
    /// From stacks that were counted and not sampled, so that no amount has samples. Each has its
    /// thread's name, indexes in `functions` from the outermost on, and its weight.
    pub(crate) fn exact(
        event: &'a str,
        is_time: bool,
        functions: &[Function<'a>],
        stacks: Vec<(Arc<str>, Box<[u32]>, u64)>,
    ) -> Self {
        let mut sorted = functions.to_vec();
        sorted.sort_unstable();
        sorted.dedup();
        let places = Vec::from_iter(
            functions
                .iter()
                .map(|it| sorted.partition_point(|other| other < it) as u32),
        );
        let (mut sums, mut total) = (BTreeMap::<_, Amount>::new(), Amount::default());
        for (thread, mut stack, weight) in stacks {
            stack
                .iter_mut()
                .for_each(|index| *index = places[*index as usize]);
            let amount = Amount { weight, samples: 0 };
            *sums.entry((thread, stack)).or_default() += amount;
            total += amount;
        }
        Self {
            event,
            is_time,
            is_sampled: false,
            total,
            functions: sorted.into(),
            stacks: (sums
                .into_iter()
                .map(|((thread, stack), amount)| (thread, stack, amount)))
            .collect(),
        }
    }

    /// Those with the most in their own code first. Recursion counts once.
    pub fn rows(&self) -> Vec<Row<'a>> {
        let row = |&function| Row {
            function,
            own: Amount::default(),
            total: Amount::default(),
        };
        let mut rows: Vec<_> = self.functions.iter().map(row).collect();
        let mut last_stack = vec![usize::MAX; rows.len()];
        for (number, (_, stack, amount)) in self.stacks.iter().enumerate() {
            let indexes = stack.iter().map(|&index| index as usize);
            let is_real = |&index: &usize| !self.functions[index].is_inlined;
            if let Some(innermost) = indexes.clone().rfind(is_real) {
                rows[innermost].own += *amount;
            }
            for index in indexes {
                if std::mem::replace(&mut last_stack[index], number) != number {
                    rows[index].total += *amount;
                }
            }
        }
        rows.retain(|row| row.total.samples > 0);
        rows.sort_by_key(|row| Reverse((row.own, row.total)));
        rows
    }

    /// FlameGraph's form: a thread and its functions, joined by `;`, and their weight.
    pub fn folded(&self) -> BTreeMap<String, u64> {
        let label = |function: &Function<'_>| function.label().replace(';', ":");
        let labels: Vec<_> = self.functions.iter().map(label).collect();
        let mut lines = BTreeMap::<_, u64>::new();
        for (thread, stack, amount) in &self.stacks {
            let mut line = thread.replace(' ', "_").replace(';', ":");
            line.extend(stack.iter().flat_map(|&it| [";", &labels[it as usize]]));
            let weight = lines.entry(line).or_default();
            *weight = weight.saturating_add(amount.weight);
        }
        lines
    }
}
