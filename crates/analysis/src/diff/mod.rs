//! What changed between two runs.
//!
//! One delay lengthens much else: the spans around it, every wait for its thread, and the sleep of
//! whatever idles meanwhile. So each row measures only the time that is its own, and time spent
//! waiting for others comes after the causes.

mod measure;

use std::collections::BTreeMap;

pub use measure::measure;

/// A change must be more than this many standard deviations, this part of its row, and this part
/// of the run or else [`ENOUGH_NS`].
const DEVIATIONS: f64 = 3.0;
const LEAST_OF_ROW: f64 = 0.01;
const LEAST_OF_RUN: f64 = 0.001;
const ENOUGH_NS: f64 = 1e6;
/// One that is this part of its row and of the run counts however much the row's cases vary.
const LARGE_OF_ROW: f64 = 0.1;
const LARGE_OF_RUN: f64 = 0.01;

/// What is matched from one run to the other.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    pub kind: Kind,
    /// This is text from the trace.
    pub name: String,
    /// For a system call, the name of the threads that made it.
    pub thread: Option<String>,
    pub measure: Measure,
}

/// The most specific first, which is the order of equal changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Syscall,
    Span,
    Function,
    Thread,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Measure {
    /// Without what it called, and without waits for other threads and for a CPU.
    Own,
    Running,
    Interrupted,
    Runnable,
    /// These two are outside system calls, and for something other than a thread.
    Sleeping,
    Blocked,
    /// For another thread, or for no known reason.
    Waiting,
    /// A span with all that is inside it.
    Total,
}

/// A sum, and how much its parts vary.
#[derive(Clone, Copy, Debug, Default)]
pub struct Amount {
    pub total: u64,
    pub count: u64,
    squares: f64,
    /// The part that is the regular sleep of a thread which lives through the whole run.
    idling: u64,
    /// For a thread's sleep: its time in sleeps whose beginning or end is outside the run.
    at_edges: u64,
}

#[derive(Default)]
pub struct Run {
    pub amounts: BTreeMap<Key, Amount>,
    /// What the functions' amounts count, unless it is nanoseconds.
    pub function_unit: Option<String>,
    /// In nanoseconds; 0 for an instruction trace.
    pub duration: u64,
    /// In how many places events are missing.
    pub losses: usize,
    /// On the limits that its pass went past.
    pub warnings: Vec<String>,
    /// Whether its tracer was set to record these.
    pub has_calls: bool,
    pub has_switches: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Change,
    /// It follows from a change elsewhere.
    Effect,
    Noise,
}

pub struct Row {
    pub key: Key,
    pub before: Amount,
    pub after: Amount,
    /// `None` for nanoseconds.
    pub unit: Option<String>,
    pub verdict: Verdict,
    /// It is an effect only in that a more specific row tells of the same time.
    is_repeat: bool,
    /// The size of the change, on a scale that all rows share.
    weight: f64,
}

impl Kind {
    pub fn word(self) -> &'static str {
        ["syscall", "span", "function", "thread"][self as usize]
    }
}

impl Measure {
    pub fn word(self) -> &'static str {
        [
            "own",
            "running",
            "interrupted",
            "runnable",
            "sleeping",
            "blocked",
            "waiting",
            "total",
        ][self as usize]
    }
}

impl Verdict {
    pub fn word(self) -> &'static str {
        ["change", "effect", "noise"][self as usize]
    }
}

impl Amount {
    /// A count that nothing but a change can alter.
    pub fn exact(total: u64, count: u64) -> Self {
        Self {
            total,
            count,
            squares: (total as f64).powi(2) / count.max(1) as f64,
            ..Self::default()
        }
    }

    /// Samples come by chance, so their number varies by its square root.
    pub fn sampled(total: u64, samples: u64) -> Self {
        let exact = Self::exact(total, samples);
        Self {
            squares: 2.0 * exact.squares,
            ..exact
        }
    }

    #[inline]
    fn add(&mut self, value: u64) {
        self.total = self.total.saturating_add(value);
        self.count += 1;
        self.squares += (value as f64).powi(2);
    }

    pub fn merge(&mut self, other: Self) {
        self.total = self.total.saturating_add(other.total);
        self.count += other.count;
        self.squares += other.squares;
        self.idling = self.idling.saturating_add(other.idling);
        self.at_edges = self.at_edges.saturating_add(other.at_edges);
    }

    fn mean(self) -> f64 {
        self.total as f64 / self.count.max(1) as f64
    }

    /// Of the total.
    fn variance(self) -> f64 {
        (self.squares - self.mean() * self.total as f64).max(0.0)
    }
}

impl Row {
    pub fn change(&self) -> i128 {
        i128::from(self.after.total) - i128::from(self.before.total)
    }

    /// `None` for what is new.
    pub fn percent(&self) -> Option<f64> {
        (self.before.total > 0).then(|| 100.0 * self.change() as f64 / self.before.total as f64)
    }

    /// What is new has grown by more than any percentage.
    pub fn grew_by_more_than(&self, percent: f64) -> bool {
        (self.verdict == Verdict::Change || self.is_repeat)
            && self.change() > 0
            && self.percent().is_none_or(|own| own > percent)
    }

    /// The same sleep as before, more or fewer times.
    fn is_idling(&self) -> bool {
        let (before, after) = (self.before, self.after);
        [before, after].iter().all(|it| it.idling > it.total / 2)
            && (after.mean() / before.mean() - 1.0).abs() < 0.1
    }
}

impl Run {
    fn functions(&self) -> f64 {
        let functions = self.amounts.iter().filter(|it| it.0.kind == Kind::Function);
        functions.map(|it| it.1.total as f64).sum()
    }
}

/// A call or a span holds its interrupts, a span what is inside it, and a thread's running time what it runs.
fn mark_repeats(rows: &mut [Row]) {
    let signed = |row: &Row| row.weight * row.change().signum() as f64;
    for (inner, outer) in [
        (Measure::Interrupted, Measure::Own),
        (Measure::Own, Measure::Running),
    ] {
        let is_inner = |row: &&Row| row.verdict == Verdict::Change && row.key.measure == inner;
        let mut sizes = Vec::from_iter(rows.iter().filter(is_inner).map(signed));
        sizes.sort_by(f64::total_cmp);
        for row in rows.iter_mut().filter(|row| row.verdict == Verdict::Change) {
            let (size, margin) = (signed(row), row.weight / 5.0);
            let nearest = sizes.get(sizes.partition_point(|&it| it < size - margin));
            let is_told =
                row.key.measure == outer && nearest.is_some_and(|&it| it <= size + margin);
            if is_told || row.key.measure == Measure::Total && !sizes.is_empty() {
                (row.verdict, row.is_repeat) = (Verdict::Effect, true);
            }
        }
    }
}

/// Leaves out of both runs what only one of them recorded, and names that.
pub fn match_recordings(before: &mut Run, after: &mut Run) -> Option<&'static str> {
    let (calls, switches) = (
        before.has_calls != after.has_calls,
        before.has_switches != after.has_switches,
    );
    // Each of the two tells which part of the other's time is whose.
    let is_affected = |key: &Key| match key.kind {
        Kind::Syscall => calls || switches,
        Kind::Span => (calls || switches) && key.measure == Measure::Own,
        Kind::Thread => switches || calls && key.measure > Measure::Runnable,
        Kind::Function => false,
    };
    [before, after]
        .iter_mut()
        .for_each(|run| run.amounts.retain(|key, _| !is_affected(key)));
    [(switches, "thread switches"), (calls, "system calls")]
        .iter()
        .find(|it| it.0)
        .map(|it| it.1)
}

/// Changes, then effects, then noise, and in each the largest first.
pub fn compare(before: &Run, after: &Run) -> Vec<Row> {
    let duration = before.duration.max(after.duration) as f64;
    let (whole, functions) = (
        duration.max(1.0),
        before.functions().max(after.functions()).max(1.0),
    );
    let keys = before.amounts.keys().chain(
        after
            .amounts
            .keys()
            .filter(|key| !before.amounts.contains_key(key)),
    );
    let row = |key: &Key| {
        let [one, other] =
            [before, after].map(|run| run.amounts.get(key).copied().unwrap_or_default());
        let unit = (before
            .function_unit
            .as_ref()
            .or(after.function_unit.as_ref()))
        .filter(|_| key.kind == Kind::Function);
        let size = one.total.abs_diff(other.total) as f64;
        let weight = if unit.is_some() {
            size / functions * whole
        } else {
            size
        };
        // One long case makes its own run vary, so the steadier run says what is usual.
        let deviation = (2.0 * one.variance().min(other.variance())).sqrt();
        let is_large = size > LARGE_OF_ROW * one.total.min(other.total) as f64
            && weight > LARGE_OF_RUN * whole;
        let is_noise = size <= DEVIATIONS * deviation && !is_large
            || size <= LEAST_OF_ROW * one.total.max(other.total) as f64
            || weight < (LEAST_OF_RUN * whole).min(ENOUGH_NS);
        let verdict = match key.measure {
            _ if is_noise => Verdict::Noise,
            Measure::Waiting => Verdict::Effect,
            // The same sleep is whole in one run, and cut by the other's beginning or end.
            _ if size < 2.0 * one.at_edges.abs_diff(other.at_edges) as f64 => Verdict::Effect,
            _ => Verdict::Change,
        };
        Row {
            key: key.clone(),
            before: one,
            after: other,
            unit: unit.cloned(),
            verdict,
            is_repeat: false,
            weight,
        }
    };
    let mut rows = Vec::from_iter(
        keys.map(row)
            .filter(|row| row.before.total > 0 || row.after.total > 0),
    );
    rows.retain(|row| {
        let own = Key {
            measure: Measure::Own,
            ..row.key.clone()
        };
        let is_own = |run: &Run| {
            run.amounts.get(&own).map(|it| it.total) == run.amounts.get(&row.key).map(|it| it.total)
        };
        row.key.measure != Measure::Total || !(is_own(before) && is_own(after))
    });
    mark_repeats(&mut rows);
    // Idling goes on for as long as the run does, if anything else has made that longer.
    let causes = rows
        .iter()
        .filter(|row| row.verdict == Verdict::Change && !row.is_idling());
    let largest = causes.map(|row| row.weight).fold(0.0, f64::max);
    for row in rows
        .iter_mut()
        .filter(|row| row.is_idling() && row.weight <= 2.0 * largest)
    {
        row.verdict = row.verdict.max(Verdict::Effect);
    }
    rows.sort_by(|a, b| {
        (a.verdict
            .cmp(&b.verdict)
            .then(b.weight.total_cmp(&a.weight)))
        .then_with(|| a.key.cmp(&b.key))
    });
    rows
}
