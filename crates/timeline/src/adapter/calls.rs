//! The events that give a system call's number in place of its name.

use sillage_model::{Event, EventClass, Field, Scope};
use sillage_system::System;
use sillage_system::calls::NUMBERS;

use super::number;
use crate::fact::Fact;

pub struct Numbered {
    id: Field,
    /// Of an exit.
    ret: Option<Field>,
    /// By number, once it has come.
    calls: Vec<Option<Call>>,
}

#[derive(Clone, Copy)]
enum Call {
    /// An entry, with its label, or an exit.
    Plain(Option<u32>),
    Mark(u32),
    ExitOfWait,
}

impl Numbered {
    pub fn of(class: &EventClass) -> Option<Self> {
        Some(Self {
            id: class.field_in(Scope::Payload, "id")?,
            ret: class.field_in(Scope::Payload, "ret"),
            calls: Vec::new(),
        })
    }

    /// See [`Adapter::call`](super::Adapter::call).
    #[inline(always)]
    pub fn plain(&self, event: &Event<'_>) -> Option<Option<u32>> {
        match self
            .calls
            .get(usize::try_from(number(event, &self.id)?).ok()?)
        {
            Some(Some(Call::Plain(label))) => Some(*label),
            _ => None,
        }
    }

    pub fn fact(
        &mut self,
        system: &System,
        event: &Event<'_>,
        label: impl FnOnce(&str) -> u32,
    ) -> Fact<'static> {
        let id = number(event, &self.id).and_then(|id| usize::try_from(id).ok());
        let id = id.filter(|&id| id < NUMBERS);
        let known = id.and_then(|id| *self.calls.get(id)?);
        match known.unwrap_or_else(|| self.learn(system, id, event, label)) {
            Call::Plain(Some(label)) => Fact::CallEntry(label),
            Call::Mark(label) => Fact::CallMark(label),
            Call::Plain(None) => Fact::CallExit { waited: None },
            Call::ExitOfWait => Fact::CallExit {
                waited: super::maybe(event, &self.ret),
            },
        }
    }

    #[cold]
    fn learn(
        &mut self,
        system: &System,
        id: Option<usize>,
        event: &Event<'_>,
        label: impl FnOnce(&str) -> u32,
    ) -> Call {
        let name = system.call_of(event).map_or("", |call| &call.name);
        let call = match &self.ret {
            Some(_) if matches!(name, "wait4" | "waitpid") => Call::ExitOfWait,
            Some(_) => Call::Plain(None),
            None if name.ends_with("sigreturn") => Call::Mark(label(name)),
            None => Call::Plain(Some(label(name))),
        };
        if let Some(id) = id {
            self.calls.resize(self.calls.len().max(id + 1), None);
            self.calls[id] = Some(call);
        }
        call
    }
}
