//! What an event class says of threads, whatever its tracer calls the fields.

use sillage_model::{Event, EventClass, Field, Scope, Thread, ThreadName};

use crate::map::Section;
use crate::{Map, Role};

/// Linux keeps this much of a thread's name.
pub(crate) const COMM_BYTES: usize = 15;

#[derive(Debug, Default)]
pub(crate) struct ThreadFields {
    /// The running thread's id and name, where each event carries them.
    pub own_tid: Option<Field>,
    pub own_name: Option<Field>,
    /// The last name that ftrace saved for the id, which serves where the switches give none.
    pub saved_name: Option<Field>,
    pub is_namespaced: bool,
    pub action: Option<Box<Action>>,
}

#[derive(Debug)]
pub(crate) enum Action {
    Switch {
        prev: Naming,
        next: Naming,
        prev_state: Option<Field>,
    },
    Fork {
        parent: Naming,
        child: Naming,
    },
    /// The name is a path here.
    Exec(Naming),
    Exit(Naming),
    /// Any other event that gives a thread's name with its id.
    Mention(Naming),
    Mapped(Role),
}

#[derive(Debug)]
pub(crate) struct Naming {
    tid: Field,
    name: Option<Field>,
}

impl Naming {
    fn of(class: &EventClass, tids: &[&str], name: &str) -> Option<Self> {
        let field = |name: &str| class.field_in(Scope::Payload, name);
        Some(Self {
            tid: tids.iter().find_map(|tid| field(tid))?,
            name: field(name),
        })
    }

    #[inline]
    pub fn tid(&self, event: &Event<'_>) -> Option<i64> {
        event.integer(&self.tid)?.try_into().ok()
    }

    fn name<'a>(&self, event: &Event<'a>) -> &'a [u8] {
        self.name
            .as_ref()
            .and_then(|name| event.text(name))
            .unwrap_or_default()
    }

    #[inline]
    pub fn thread(&self, event: &Event<'_>) -> Thread {
        Thread {
            tid: self.tid(event),
            name: ThreadName::new(self.name(event)),
        }
    }

    /// The thread as an exec names it: after the program's file.
    pub fn after_exec(&self, event: &Event<'_>) -> Thread {
        let file = self
            .name(event)
            .rsplit(|&byte| byte == b'/')
            .next()
            .unwrap_or_default();
        Thread {
            tid: self.tid(event),
            name: ThreadName::new(&file[..file.len().min(COMM_BYTES)]),
        }
    }
}

impl ThreadFields {
    /// In a trace with switches, an id from inside a PID namespace would not match theirs.
    pub fn of(class: &EventClass, trace_has_switches: bool) -> Self {
        let context = |name| class.context_field(name);
        let own_tid = context("tid")
            .or_else(|| {
                if trace_has_switches {
                    None
                } else {
                    context("vtid")
                }
            })
            .or_else(|| class.field_in(Scope::Payload, "perf_tid"));
        Self {
            is_namespaced: own_tid.is_some() && own_tid == context("vtid"),
            own_tid,
            own_name: context("procname"),
            saved_name: context("saved_comm"),
            action: Action::of(class).map(Box::new),
        }
    }

    pub fn under(map: &Map, class: &EventClass) -> Self {
        let role = map.role_of(class);
        let own = |key| map.running_field(class, key).filter(|_| role.is_none());
        Self {
            own_tid: own("id"),
            own_name: own("name"),
            action: role.map(|role| Box::new(Action::Mapped(role))),
            ..Self::default()
        }
    }

    pub fn is_switch(class: &EventClass) -> bool {
        matches!(Action::of(class), Some(Action::Switch { .. }))
    }

    pub fn switches(&self) -> bool {
        match self.action.as_deref() {
            Some(Action::Mapped(role)) => role.section().is_switch(),
            action => matches!(action, Some(Action::Switch { .. })),
        }
    }

    /// Whether it gives a CPU to a thread without naming it, so that earlier events must.
    pub fn needs_earlier_names(&self) -> bool {
        matches!(self.action.as_deref(), Some(Action::Mapped(
            Role::Switch { next, .. } | Role::SwitchIn(next)
        )) if next.name.is_none())
    }

    pub fn is_silent(&self) -> bool {
        let is_of_no_thread = |action: &Action| matches!(action, Action::Mapped(role) if matches!(role.section(), Section::InterruptEntry | Section::InterruptExit));
        self.own_tid.is_none()
            && self.own_name.is_none()
            && self.action.as_deref().is_none_or(is_of_no_thread)
    }
}

impl Action {
    fn of(class: &EventClass) -> Option<Self> {
        let naming = |tids: &[&str], name| Naming::of(class, tids, name);
        // In the kernel's own events, `pid` is the thread's id.
        let subject = |name| naming(&["tid", "pid"], name);
        Some(
            match class.name.strip_prefix("sched:").unwrap_or(&class.name) {
                "sched_switch" => Self::Switch {
                    prev: naming(&["prev_tid", "prev_pid"], "prev_comm")?,
                    next: naming(&["next_tid", "next_pid"], "next_comm")?,
                    prev_state: class.field_in(Scope::Payload, "prev_state"),
                },
                "sched_process_fork" => Self::Fork {
                    parent: naming(&["parent_tid", "parent_pid"], "parent_comm")?,
                    child: naming(&["child_tid", "child_pid"], "child_comm")?,
                },
                "sched_process_exec" => Self::Exec(subject("filename")?),
                "sched_process_exit" => Self::Exit(subject("comm")?),
                "lttng_statedump_process_state" => Self::Mention(subject("name")?),
                "task_rename" | "task:task_rename" => Self::Mention(subject("newcomm")?),
                // Its `comm` is the waiting thread's, and its id the awaited one's.
                "sched_process_wait" => return None,
                name if name.starts_with("sched_") => Self::Mention(subject("comm")?),
                _ => return None,
            },
        )
    }
}
