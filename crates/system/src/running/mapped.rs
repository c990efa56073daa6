//! The running thread of a trace that is under a map.

use foldhash::HashMap;
use sillage_model::{Event, Thread, ThreadName};

use super::Cpu;
use crate::map::Subject;
use crate::vocabulary::ThreadFields;
use crate::{Role, System};

/// By trace and id, each thread's latest name. There is none where switches name their threads,
/// since a pass may then start anywhere.
pub(super) struct Names(Option<HashMap<(usize, i64), ThreadName>>);

impl Names {
    pub fn new(system: &System) -> Self {
        let is_needed = (system.thread_fields.iter()).any(ThreadFields::needs_earlier_names);
        Self(is_needed.then(HashMap::default))
    }

    pub fn take_over(&mut self, earlier: Self) {
        self.0 = earlier.0.or(self.0.take());
    }
}

impl Cpu {
    /// The thread that an event is about, with the best name that is known for it.
    fn resolve(&self, subject: &Subject, event: &Event<'_>, names: &mut Names) -> Thread {
        let (tid, mut name) = (subject.id(event), ThreadName::new(subject.name(event)));
        if name == ThreadName::EMPTY && tid == self.thread.tid {
            name = self.thread.name;
        }
        if let Some((table, tid)) = names.0.as_mut().zip(tid) {
            match name {
                ThreadName::EMPTY => name = *table.get(&(event.class.trace, tid)).unwrap_or(&name),
                name => _ = table.insert((event.class.trace, tid), name),
            }
        }
        Thread { tid, name }
    }

    /// An event that switches a thread in belongs to that thread, and any other to the one that ran.
    #[inline(never)]
    pub(super) fn play(
        &mut self,
        role: &Role,
        event: &Event<'_>,
        names: &mut Names,
        threads: &mut Vec<Thread>,
    ) -> u32 {
        if let (Role::Create(new), Some(table)) = (role, &mut names.0) {
            new.id(event)
                .map(|tid| table.remove(&(event.class.trace, tid)));
        }
        if let Some(subject) = role.subjects().next() {
            let thread = self.resolve(subject, event, names);
            if role.section().is_switch() || thread.tid == self.thread.tid {
                self.set(thread);
            }
        }
        let answer = self.answer(threads);
        if let Role::Switch { next, .. } = role {
            self.set(self.resolve(next, event, names));
        }
        if role.section().is_switch() {
            // What is recorded in the same instant, such as RTEMS's stack pointer, is still its own.
            let vacant_from = event.row.time.saturating_add(1);
            self.vacant_from = matches!(role, Role::SwitchOut(_)).then_some(vacant_from);
            self.first = None;
            self.schedule();
        }
        answer
    }
}
