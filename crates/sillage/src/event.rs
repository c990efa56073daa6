use std::borrow::Cow;
use std::fmt;

use sillage_model::Scope;
use sillage_system::System;

use crate::{Field, Fields};

/// One event, lent by a [`Cursor`](crate::Cursor). Its fields are decoded when they are asked for.
#[derive(Clone, Copy)]
pub struct Event<'a> {
    pub(crate) system: &'a System,
    pub(crate) event: sillage_model::Event<'a>,
}

impl<'a> Event<'a> {
    /// As it was recorded.
    pub fn name(&self) -> &'a str {
        &self.event.class.name
    }

    /// Nanoseconds since the clock's origin, which for LTTng is 1970. `None` without a clock.
    pub fn time_ns(&self) -> Option<i64> {
        self.event.time()
    }

    /// The CPU that recorded it.
    pub fn cpu(&self) -> Option<u32> {
        self.event.segment.cpu
    }

    /// The thread that was running, from the event's context or from the CPU's last switch.
    pub fn tid(&self) -> Option<i64> {
        self.event.thread()?.tid
    }

    /// That thread's name at the time.
    pub fn thread_name(&self) -> Option<Cow<'a, str>> {
        let name = self.event.thread()?.name.as_bytes();
        (!name.is_empty()).then(|| String::from_utf8_lossy(name))
    }

    /// One sentence on what such an event tells, if the catalogue has it.
    pub fn summary(&self) -> Option<&'a str> {
        let platform = self.system.platform_of(self.event.class);
        Some(platform.event(self.name())?.summary())
    }

    /// The fields of the payload.
    pub fn fields(&self) -> Fields<'a> {
        Fields::of_scope(*self, Scope::Payload)
    }

    /// The fields that the tracer added: the event's own context, its stream's, then its packet's.
    pub fn context(&self) -> impl Iterator<Item = Field<'a>> + use<'a> {
        let event = *self;
        Scope::CONTEXTS
            .into_iter()
            .flat_map(move |scope| Fields::of_scope(event, scope))
    }

    /// The field of the payload or, failing that, of the context with this name.
    pub fn field(&self, name: &str) -> Option<Field<'a>> {
        self.fields()
            .chain(self.context())
            .find(|field| field.name() == name)
    }
}

impl fmt::Debug for Event<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut event = f.debug_struct("Event");
        event
            .field("time_ns", &self.time_ns())
            .field("name", &self.name());
        event
            .field("fields", &self.fields())
            .finish_non_exhaustive()
    }
}
