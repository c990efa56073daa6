use sillage_system::ThreadChoice;

/// Which events a cursor gives: by default, all.
///
/// Names, threads and CPUs may each be given several times, and an event must then match one of
/// each kind. All conditions must hold. A filter never changes what an event says.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Filter(pub(crate) sillage_system::Filter);

impl Filter {
    /// A filter that every event passes.
    pub fn new() -> Self {
        Self::default()
    }

    /// Events with this name, in which `*` and `?` are wildcards.
    pub fn event(mut self, pattern: impl Into<String>) -> Self {
        self.0.events.push(pattern.into());
        self
    }

    /// Events that came while this thread ran.
    pub fn thread_id(mut self, tid: i64) -> Self {
        self.0.threads.push(ThreadChoice::Id(tid));
        self
    }

    /// Events that came while a thread that ended with this name ran. Making the cursor then takes
    /// a pass over the trace.
    pub fn thread_name(mut self, name: impl Into<String>) -> Self {
        self.0.threads.push(ThreadChoice::Name(name.into()));
        self
    }

    /// Events of this CPU.
    pub fn cpu(mut self, cpu: u32) -> Self {
        self.0.cpus.push(cpu);
        self
    }

    /// Events for which this holds, in the language of `sillage print --where`: `ret < 0`,
    /// `prev_state == preempted`.
    pub fn condition(mut self, condition: impl Into<String>) -> Self {
        self.0.conditions.push(condition.into());
        self
    }

    /// Events at or after this time. Earlier packets are not decoded.
    pub fn begin_ns(mut self, time: i64) -> Self {
        self.0.begin = Some(time);
        self
    }

    /// Events before this time.
    pub fn end_ns(mut self, time: i64) -> Self {
        self.0.end = Some(time);
        self
    }
}
