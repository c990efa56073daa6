//! One pass over the events that have stacks.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::ControlFlow;
use std::sync::Arc;

use sillage_model::{
    Batch, Code, Event, EventClass, Field, Frame, Notice, Scope, ThreadName, pipeline,
};
use sillage_system::{Matcher, Selection, System};

use crate::{Amount, Function, Profile};

pub struct Pass<'a> {
    pub matcher: &'a Matcher,
    /// A further test of each event.
    pub keep: &'a (dyn Fn(&Event<'_>) -> bool + Sync),
    pub has_inlined: bool,
    pub jobs: usize,
}

fn code_of<'a>(system: &'a System, class: &EventClass) -> Option<&'a dyn Code> {
    let code = system.recording.traces[class.trace].code.as_deref();
    code.filter(|code| code.has_stacks(class))
}

pub fn has_stacks(system: &System, class: &EventClass) -> bool {
    code_of(system, class).is_some()
}

/// What was amiss in the binaries that have been needed so far.
pub fn notices(system: &System) -> Vec<Notice> {
    let codes = (system.recording.traces.iter()).filter_map(|trace| trace.code.as_ref());
    let mut all = Vec::new();
    for notice in codes.flat_map(|code| code.notices()) {
        if !all.contains(&notice) {
            all.push(notice);
        }
    }
    all
}

/// A class whose events have stacks.
struct Sampled<'a> {
    code: &'a dyn Code,
    period: Option<Field>,
    /// Index of its profile.
    profile: usize,
}

/// The field with a sample's weight. A tracepoint's own `period` is something else.
fn period_of(class: &EventClass) -> Option<Field> {
    let own = || {
        let period = class.field_in(Scope::Payload, "period");
        period.filter(|_| class.field_in(Scope::Payload, "ip").is_some())
    };
    class.context_field("period").or_else(own)
}

pub(crate) fn empty_profile<'a>(class: &'a EventClass, period: Option<&Field>) -> Profile<'a> {
    let mut words = class.name.split([':', '/']);
    Profile {
        event: &class.name,
        is_time: period.is_some() && words.any(|it| it == "cpu-clock" || it == "task-clock"),
        is_sampled: is_sample(class),
        total: Amount::default(),
        functions: Arc::default(),
        stacks: Vec::new(),
    }
}

/// Where its texts are, which is quicker to hash than what they say.
type Identity = ([(usize, usize); 2], bool, bool);

type Stacks = HashMap<Box<[u32]>, Amount>;

/// What one thread has gathered.
#[derive(Default)]
pub(crate) struct Tally<'a> {
    /// One function may be here several times.
    functions: Vec<Function<'a>>,
    indexes: HashMap<Identity, u32>,
    /// By profile and thread.
    stacks: HashMap<(usize, ThreadName), Stacks>,
    stack: Vec<u32>,
}

impl<'a> Tally<'a> {
    /// `frames` start with the innermost.
    pub fn add(&mut self, profile: usize, thread: ThreadName, frames: &[Frame<'a>], weight: u64) {
        let function = |frame: &Frame<'a>| Function {
            name: frame.function,
            binary: frame.binary,
            is_kernel: frame.is_kernel,
            is_inlined: frame.is_inlined,
        };
        let nothing = frames.is_empty().then(Function::default);
        self.stack.clear();
        for function in frames.iter().rev().map(function).chain(nothing) {
            let place =
                |text: Option<&str>| text.map_or((0, 0), |it| (it.as_ptr().addr(), it.len()));
            let texts = [function.name, function.binary].map(place);
            let index = (self.indexes).entry((texts, function.is_kernel, function.is_inlined));
            self.stack.push(*index.or_insert_with(|| {
                self.functions.push(function);
                self.functions.len() as u32 - 1
            }));
        }
        // A broken chain of frame pointers may give a hundred frames that say nothing.
        let functions = &self.functions;
        (self.stack).dedup_by(|a, b| a == b && functions[*a as usize].name.is_none());
        let (stacks, amount) = (
            self.stacks.entry((profile, thread)).or_default(),
            Amount { weight, samples: 1 },
        );
        match stacks.get_mut(&self.stack[..]) {
            Some(sum) => *sum += amount,
            None => _ = stacks.insert(self.stack[..].into(), amount),
        }
    }
}

/// The result does not depend on how the samples were shared among the tallies.
pub(crate) fn merge<'a>(
    mut profiles: Vec<Profile<'a>>,
    tallies: Vec<Tally<'a>>,
) -> Vec<Profile<'a>> {
    let all: BTreeSet<_> = tallies
        .iter()
        .flat_map(|it| &it.functions)
        .copied()
        .collect();
    let functions: Arc<[_]> = all.into_iter().collect();
    let mut sums = BTreeMap::<_, Amount>::new();
    for tally in tallies {
        let index_of = |function| functions.partition_point(|other| other < function) as u32;
        let indexes: Vec<_> = tally.functions.iter().map(index_of).collect();
        for ((profile, thread), stacks) in tally.stacks {
            let thread: Arc<str> = match thread.as_bytes() {
                [] => "[unknown]".into(),
                name => String::from_utf8_lossy(name).into(),
            };
            for (mut stack, amount) in stacks {
                stack.iter_mut().for_each(|it| *it = indexes[*it as usize]);
                *sums
                    .entry((profile, Arc::clone(&thread), stack))
                    .or_default() += amount;
            }
        }
    }
    for ((profile, thread, stack), amount) in sums {
        profiles[profile].total += amount;
        profiles[profile].stacks.push((thread, stack, amount));
    }
    (profiles.iter_mut()).for_each(|profile| profile.functions = Arc::clone(&functions));
    profiles.retain(|profile| profile.total.samples > 0);
    profiles.sort_by_key(|it| Reverse((it.is_time, it.is_sampled, it.total.samples)));
    profiles
}

/// The profiles that have samples: clocks first, then counters, then tracepoints.
///
/// `seen` is given each batch in order, and may end the pass.
pub fn gather<'a>(
    system: &'a System,
    pass: &Pass<'_>,
    mut seen: impl FnMut(&Batch) -> ControlFlow<()> + Send,
) -> Vec<Profile<'a>> {
    let (mut profiles, mut numbers) = (Vec::new(), HashMap::new());
    let sampled = |class: &'a EventClass| {
        let (code, period) = (code_of(system, class)?, period_of(class));
        let profile = *numbers.entry(&class.name).or_insert_with(|| {
            profiles.push(empty_profile(class, period.as_ref()));
            profiles.len() - 1
        });
        Some(Sampled {
            code,
            period,
            profile,
        })
    };
    let classes: Vec<_> = system.classes().iter().map(sampled).collect();
    let work = |(tally, frames): &mut (Tally<'a>, Vec<Frame<'a>>), batch: &mut Batch| {
        pass.matcher.narrow(system, batch);
        for event in batch.events(system.classes()) {
            let class = classes[event.row.class as usize].as_ref();
            let Some(class) = class.filter(|_| (pass.keep)(&event)) else {
                continue;
            };
            frames.clear();
            class.code.stack(&event, frames);
            frames.retain(|frame| pass.has_inlined || !frame.is_inlined);
            let period = class.period.as_ref().and_then(|it| event.integer(it));
            let thread = event.thread().map_or(ThreadName::EMPTY, |it| it.name);
            tally.add(
                class.profile,
                thread,
                frames,
                period.map_or(1, |it| it as u64),
            );
        }
    };
    let mut batches = Selection::new(system, pass.matcher).batches(system, pass.matcher);
    let workers = pipeline::run(
        pass.jobs,
        &mut batches,
        Default::default,
        work,
        |_, batch| seen(batch),
    );
    let tallies: Vec<_> = workers.into_iter().map(|(tally, _)| tally).collect();
    merge(profiles, tallies)
}

/// Whether the class is a counter that was sampled, and not a tracepoint.
pub fn is_sample(class: &EventClass) -> bool {
    class.field_in(Scope::Payload, "period").is_some() && class.field("ip").is_some()
}
