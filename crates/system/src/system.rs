//! A recording, and what is known of the machines that it comes from.

use std::sync::OnceLock;

use sillage_catalog::Platform;
use sillage_model::{Event, EventClass, Notice, Recording, Severity};

use crate::calls::{Call, Calls};
use crate::files::Marks;
use crate::vocabulary::{Action, ThreadFields};
use crate::{Map, Role, WordTree, map};

/// What the user knows better than the trace.
#[derive(Clone, Debug, Default)]
pub struct Assumptions {
    pub kernel: Option<String>,
    pub tracer: Option<String>,
    pub arch: Option<String>,
    pub state_layout: Option<String>,
}

impl Assumptions {
    pub fn is_empty(&self) -> bool {
        [&self.kernel, &self.tracer, &self.arch, &self.state_layout]
            .iter()
            .all(|given| given.is_none())
    }

    pub fn apply(&self, platform: &mut Platform) -> Result<(), String> {
        self.tracer
            .iter()
            .try_for_each(|tracer| platform.set_tracer(tracer))?;
        self.kernel
            .iter()
            .try_for_each(|kernel| platform.set_kernel(kernel))?;
        self.arch
            .iter()
            .try_for_each(|arch| platform.set_arch(arch))?;
        self.state_layout
            .iter()
            .try_for_each(|layout| platform.set_state_layout(layout))
    }
}

/// What the user gave that does not fit.
#[derive(Debug)]
pub enum Misfit {
    /// The map's mistakes, of which one at least is an error.
    Map(Vec<Notice>),
    Assumption(String),
}

pub struct System {
    pub recording: Recording,
    /// One for each trace.
    pub platforms: Vec<Platform>,
    /// One for each trace.
    maps: Vec<Option<Map>>,
    /// One for each class.
    pub(crate) thread_fields: Vec<ThreadFields>,
    /// For each trace, the trace whose thread switches apply to it.
    machines: Vec<usize>,
    knows_threads: bool,
    word_trees: Vec<OnceLock<WordTree>>,
    calls: OnceLock<Calls>,
    pub(crate) marks: OnceLock<Marks>,
}

fn choose_maps(recording: &Recording, given: Option<&Map>) -> Vec<Option<Map>> {
    let mut by_trace = vec![Vec::new(); recording.traces.len()];
    for class in &recording.classes {
        by_trace[class.trace].push(class);
    }
    let traces = recording.traces.iter().zip(&by_trace);
    traces
        .map(|(trace, classes)| map::choose(trace, classes, given))
        .collect()
}

impl System {
    /// Fails with a message if an assumption is not one of the known choices.
    pub fn new(recording: Recording, assumptions: &Assumptions) -> Result<Self, String> {
        Self::with_map(recording, assumptions, None)
    }

    /// Applies `given` to the traces that it fits, and a built-in map to the others. Whether it fits
    /// any is for [`Map::check`] to say.
    pub fn with_map(
        mut recording: Recording,
        assumptions: &Assumptions,
        given: Option<&Map>,
    ) -> Result<Self, String> {
        let maps = choose_maps(&recording, given);
        map::wrap_streams(&mut recording, &maps);
        Self::with_maps(recording, assumptions, maps)
    }

    /// Like [`Self::with_map`], after [`Map::check`]. Lesser mistakes join the recording's notices.
    pub fn checked(
        mut recording: Recording,
        assumptions: &Assumptions,
        given: Option<&Map>,
    ) -> Result<Self, Misfit> {
        let mistakes = given.map_or(Vec::new(), |map| map.check(&recording));
        if mistakes.iter().any(|it| it.severity == Severity::Error) {
            return Err(Misfit::Map(mistakes));
        }
        recording.notices.extend(mistakes);
        Self::with_map(recording, assumptions, given).map_err(Misfit::Assumption)
    }

    /// Like [`Self::with_map`], for events that have been through a [`map::Placer`] where one is needed.
    pub fn of_placed(
        recording: Recording,
        assumptions: &Assumptions,
        given: Option<&Map>,
    ) -> Result<Self, String> {
        let maps = choose_maps(&recording, given);
        Self::with_maps(recording, assumptions, maps)
    }

    fn with_maps(
        recording: Recording,
        assumptions: &Assumptions,
        maps: Vec<Option<Map>>,
    ) -> Result<Self, String> {
        let rtos_map = |trace: usize| maps[trace].as_ref().filter(|map| map.has_roles());

        let Recording {
            traces, classes, ..
        } = &recording;
        let mut names = vec![Vec::new(); traces.len()];
        classes
            .iter()
            .for_each(|class| names[class.trace].push(class.name.as_str()));
        let detected = traces
            .iter()
            .zip(&names)
            .map(|(trace, names)| Platform::detect(&trace.env, names));
        let mut platforms: Vec<_> = detected.collect();
        platforms
            .iter_mut()
            .try_for_each(|platform| assumptions.apply(platform))?;

        let mut has_switches = vec![false; traces.len()];
        for class in classes
            .iter()
            .filter(|class| rtos_map(class.trace).is_none() && ThreadFields::is_switch(class))
        {
            has_switches[class.trace] = true;
        }
        let machine = |trace: usize| {
            let host_of = |trace: usize| {
                traces[trace]
                    .env("hostname")
                    .filter(|_| rtos_map(trace).is_none())
            };
            let host = host_of(trace);
            let on_host = |&other: &usize| host.is_some() && host_of(other) == host;
            let mut kernels = (0..traces.len())
                .filter(on_host)
                .filter(|&other| has_switches[other]);
            match (kernels.next(), kernels.next()) {
                (Some(only), None) => only,
                (None, _) => (0..traces.len()).find(on_host).unwrap_or(trace),
                _ => trace,
            }
        };
        let fields = |class: &EventClass| match rtos_map(class.trace) {
            Some(map) => ThreadFields::under(map, class),
            None => ThreadFields::of(class, has_switches[class.trace]),
        };
        let thread_fields: Vec<_> = classes.iter().map(fields).collect();
        Ok(Self {
            platforms,
            knows_threads: !thread_fields.iter().all(ThreadFields::is_silent),
            thread_fields,
            machines: (0..traces.len()).map(machine).collect(),
            word_trees: classes.iter().map(|_| OnceLock::new()).collect(),
            calls: OnceLock::new(),
            marks: OnceLock::new(),
            maps,
            recording,
        })
    }

    pub fn classes(&self) -> &[EventClass] {
        &self.recording.classes
    }

    pub fn platform_of(&self, class: &EventClass) -> &Platform {
        &self.platforms[class.trace]
    }

    /// The map that applies to a trace, even if it only gives times or descriptions.
    pub fn map_of(&self, trace: usize) -> Option<&Map> {
        self.maps[trace].as_ref()
    }

    /// The map of a trace whose threads and interrupts are an RTOS's, in either form.
    pub fn rtos_map(&self, trace: usize) -> Option<&Map> {
        self.map_of(trace).filter(|map| map.has_roles())
    }

    /// Whether a trace has an RTOS's own events under a map. One in the LTTng kernel form has
    /// roles too, but is not this.
    pub fn is_mapped(&self, trace: usize) -> bool {
        self.rtos_map(trace)
            .is_some_and(|map| !map.is_kernel_form())
    }

    /// Whether every trace is an RTOS's.
    pub fn is_rtos(&self) -> bool {
        (0..self.maps.len()).all(|trace| self.rtos_map(trace).is_some())
    }

    /// Whether one of Linux's tracers recorded any of the traces.
    pub fn has_linux(&self) -> bool {
        (0..self.maps.len())
            .any(|trace| self.platforms[trace].is_linux() && self.rtos_map(trace).is_none())
    }

    /// What its trace's map makes of the class with this index.
    pub fn role_of(&self, class: usize) -> Option<&Role> {
        match self.thread_fields[class].action.as_deref()? {
            Action::Mapped(role) => Some(role),
            _ => None,
        }
    }

    /// Whether the trace's map takes this thread for an idle one. `name` is empty if unknown.
    pub fn is_idle(&self, trace: usize, id: i64, name: &[u8]) -> bool {
        self.map_of(trace).is_some_and(|map| map.is_idle(id, name))
    }

    /// The meanings of all the fields of a class.
    pub fn word_tree(&self, class: usize) -> &WordTree {
        let of = |class| WordTree::of(self.platform_of(class), class);
        self.word_trees[class].get_or_init(|| of(&self.recording.classes[class]))
    }

    #[inline]
    pub(crate) fn calls(&self) -> &Calls {
        self.calls.get_or_init(|| Calls::new(self))
    }

    /// Whether the class with this index enters or leaves a system call.
    pub fn is_call(&self, class: usize) -> bool {
        self.calls().includes(class)
    }

    #[inline]
    pub fn call_of(&self, event: &Event<'_>) -> Option<&Call> {
        self.calls().of(self, event)
    }

    /// Whether a pass that names descriptors can start anywhere without reading all that is before.
    pub fn seeks_descriptors(&self) -> bool {
        let mut classes = 0..self.classes().len();
        self.marks.get().is_some() || !classes.any(|it| self.calls().may_have_descriptors(it))
    }

    /// Reads the whole recording if that is what it takes to make [`Self::seeks_descriptors`] hold.
    pub fn mark_descriptors(&self) {
        if !self.seeks_descriptors() {
            self.marks.get_or_init(|| Marks::new(self));
        }
    }

    /// Whether any event can have a known thread.
    pub fn knows_threads(&self) -> bool {
        self.knows_threads
    }

    /// Whether this context field of a class is what its events' thread is taken from.
    pub fn names_running_thread(&self, class: usize, context: &str) -> bool {
        let (field, own) = (
            self.classes()[class].context_field(context),
            &self.thread_fields[class],
        );
        field.is_some() && [&own.own_tid, &own.own_name, &own.saved_name].contains(&&field)
    }

    /// Thread ids and CPU numbers mean the same in all the streams of one machine.
    pub fn machine_of(&self, stream: usize) -> usize {
        self.machines[self.recording.streams[stream].trace]
    }

    /// Who ran on a stream's CPU before its first switch, as that switch tells, and from when.
    pub fn first_thread(&self, stream: usize) -> Option<(i64, sillage_model::Thread)> {
        crate::seek::first_thread(self, stream)
    }

    pub fn may_have_switches(&self, stream: usize) -> bool {
        let classes = self.recording.streams[stream].classes.clone();
        self.thread_fields[classes]
            .iter()
            .any(ThreadFields::switches)
    }
}
