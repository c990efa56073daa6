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
    Entry(u32),
    Mark(u32),
    Exit,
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

    #[inline]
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
            Call::Entry(label) => Fact::CallEntry(label),
            Call::Mark(label) => Fact::CallMark(label),
            Call::Exit => Fact::CallExit { waited: None },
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
            Some(_) => Call::Exit,
            None if name.ends_with("sigreturn") => Call::Mark(label(name)),
            None => Call::Entry(label(name)),
        };
        if let Some(id) = id {
            self.calls.resize(self.calls.len().max(id + 1), None);
            self.calls[id] = Some(call);
        }
        call
    }
}
