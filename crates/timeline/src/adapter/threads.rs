//! The scheduler's events, and the state dump's.

use sillage_catalog::Platform;
use sillage_model::{Event, EventClass, Field, Scope};

use super::{maybe, number};
use crate::State;
use crate::fact::{Fact, Recorded, Who};

const CLONE_THREAD: i64 = 0x10000;

pub enum Reading {
    Switch {
        prev: Naming,
        prev_pid: Option<Field>,
        state: Option<Field>,
        next: Naming,
    },
    Waking(Naming, Option<Field>),
    Wakeup(Naming, Option<Field>),
    Exit(Naming),
    Free(Naming),
    Rename(Naming),
    Migration {
        who: Naming,
        cpus: Option<(Field, Field)>,
    },
    NewTask {
        tid: Field,
        flags: Field,
    },
    Fork {
        parent: Naming,
        parent_pid: Option<Field>,
        child: Naming,
        child_pid: Option<Field>,
    },
    Exec {
        who: Naming,
        old_tid: Option<Field>,
    },
    Dump {
        who: Naming,
        pid: Option<Field>,
        parent: Option<Field>,
        kind: Option<Field>,
        status: Field,
    },
}

pub struct Naming {
    tid: Field,
    name: Option<Field>,
}

impl Naming {
    pub fn of_running(class: &EventClass) -> Option<Self> {
        Some(Self {
            tid: class.context_field("tid")?,
            name: class.context_field("procname"),
        })
    }

    pub fn read<'a>(&self, event: &Event<'a>) -> Option<Who<'a>> {
        let name = self
            .name
            .as_ref()
            .and_then(|name| event.text(name))
            .unwrap_or_default();
        Some(Who {
            tid: number(event, &self.tid)?,
            name,
        })
    }
}

/// Where perf and ftrace note the context that an event comes from.
pub fn interrupt_flags(class: &EventClass) -> Option<Field> {
    (class.context_field("preempt_count")).and(class.context_field("flags"))
}

/// In a handler, a softirq or an NMI, by [`interrupt_flags`].
pub fn is_in_interrupt(event: &Event<'_>, flags: Option<&Field>) -> bool {
    (flags.and_then(|flags| number(event, flags))).is_some_and(|flags| flags & 0x58 != 0)
}

pub fn reading(class: &EventClass, name: &str, recorded: &mut Recorded) -> Option<Reading> {
    let field = |name: &str| class.field_in(Scope::Payload, name);
    // In the kernel's own events, `pid` is the thread's id.
    let naming = |prefix: &str, name: &str| {
        let tid = field(&format!("{prefix}tid")).or_else(|| field(&format!("{prefix}pid")))?;
        Some(Naming {
            tid,
            name: field(&format!("{prefix}{name}")),
        })
    };
    let process = |prefix: &str| field(&format!("{prefix}tid")).and(field(&format!("{prefix}pid")));
    let (reading, flag) = match name {
        "sched_switch" => {
            let prev_pid = class.context_field("pid").or_else(|| field("perf_pid"));
            let (prev, next) = (naming("prev_", "comm")?, naming("next_", "comm")?);
            (
                Reading::Switch {
                    prev,
                    prev_pid,
                    state: field("prev_state"),
                    next,
                },
                Some(&mut recorded.switches),
            )
        }
        "sched_waking" => (
            Reading::Waking(naming("", "comm")?, interrupt_flags(class)),
            Some(&mut recorded.waking),
        ),
        "sched_wakeup" => (
            Reading::Wakeup(naming("", "comm")?, interrupt_flags(class)),
            Some(&mut recorded.wakeup),
        ),
        "sched_wakeup_new" => (Reading::Wakeup(naming("", "comm")?, None), None),
        "sched_process_exit" => (Reading::Exit(naming("", "comm")?), None),
        "sched_process_free" => (Reading::Free(naming("", "comm")?), None),
        "task_rename" => (Reading::Rename(naming("", "newcomm")?), None),
        "sched_migrate_task" => {
            let cpus = field("orig_cpu").zip(field("dest_cpu"));
            (
                Reading::Migration {
                    who: naming("", "comm")?,
                    cpus,
                },
                Some(&mut recorded.migrations),
            )
        }
        "task_newtask" => {
            let (tid, flags) = (field("pid")?, field("clone_flags")?);
            (Reading::NewTask { tid, flags }, None)
        }
        "sched_process_fork" => {
            let (parent, child) = (naming("parent_", "comm")?, naming("child_", "comm")?);
            (
                Reading::Fork {
                    parent,
                    parent_pid: process("parent_"),
                    child,
                    child_pid: process("child_"),
                },
                None,
            )
        }
        "sched_process_exec" => (
            Reading::Exec {
                who: naming("", "filename")?,
                old_tid: field("old_tid").or_else(|| field("old_pid")),
            },
            None,
        ),
        "lttng_statedump_process_state" => {
            let (who, status) = (naming("", "name")?, field("status")?);
            (
                Reading::Dump {
                    who,
                    pid: field("pid"),
                    parent: field("ppid"),
                    kind: field("type"),
                    status,
                },
                Some(&mut recorded.dump),
            )
        }
        _ => return None,
    };
    flag.into_iter().for_each(|flag| *flag = true);
    Some(reading)
}

impl Reading {
    pub fn fact<'a>(&self, event: &Event<'a>, platform: &Platform) -> Option<Fact<'a>> {
        Some(match self {
            Self::Switch {
                prev,
                prev_pid,
                state,
                next,
            } => {
                let raw_state = maybe(event, state);
                Fact::Switch {
                    prev: prev.read(event)?,
                    // perf gives -1 for a thread that has already been reaped.
                    prev_pid: maybe(event, prev_pid).filter(|&pid| pid as i32 > 0),
                    state: raw_state.and_then(|raw| platform.task_state(raw)),
                    raw_state,
                    next: next.read(event)?,
                }
            }
            Self::Waking(who, flags) => {
                Fact::Waking(who.read(event)?, is_in_interrupt(event, flags.as_ref()))
            }
            Self::Wakeup(who, flags) => {
                Fact::Wakeup(who.read(event)?, is_in_interrupt(event, flags.as_ref()))
            }
            Self::Exit(who) => Fact::Exit(who.read(event)?),
            Self::Rename(who) => Fact::Rename(who.read(event)?),
            Self::Free(who) => Fact::Free(who.read(event)?.tid),
            Self::Migration {
                cpus: Some((from, to)),
                ..
            } if event.integer(from) == event.integer(to) => return None,
            Self::Migration { who, .. } => Fact::Migration(who.read(event)?),
            Self::NewTask { tid, flags } => Fact::NewTask {
                tid: number(event, tid)?,
                is_thread: number(event, flags)? & CLONE_THREAD != 0,
            },
            Self::Fork {
                parent,
                parent_pid,
                child,
                child_pid,
            } => Fact::Fork {
                parent: parent.read(event)?,
                parent_pid: maybe(event, parent_pid),
                child: child.read(event)?,
                child_pid: maybe(event, child_pid),
            },
            Self::Exec { who, old_tid } => {
                let Who { tid, name: path } = who.read(event)?;
                let file = path.rsplit(|&byte| byte == b'/').next()?;
                Fact::Exec {
                    who: Who {
                        tid,
                        name: &file[..file.len().min(15)],
                    },
                    old_tid: maybe(event, old_tid).unwrap_or(tid),
                }
            }
            Self::Dump {
                who,
                pid,
                parent,
                kind,
                status,
            } => Fact::Found {
                who: who.read(event)?,
                pid: maybe(event, pid),
                // A process that has exited has no address space either, but the kernel's have kthreadd for parent.
                is_kernel: maybe(event, kind) == Some(1)
                    && matches!(maybe(event, parent), None | Some(0 | 2)),
                state: match number(event, status)? {
                    0 => State::Unnamed,
                    1 | 2 | 6 => State::Runnable,
                    4 => State::Zombie,
                    5 => State::Waiting,
                    _ => State::Unknown,
                },
            },
        })
    }
}
