//! Which events tell the history more than the states do, and by which fields.

use sillage_model::{EventClass, Field, Scope};
use sillage_system::{Role, System};

use super::wakers::Clue;

pub enum Rule {
    Clue(Clue),
    /// Each thread's id and priority.
    Switch([Option<(Field, Field)>; 2]),
    Priority(Field, Field),
    Wake {
        thread: Field,
        queue: Option<Field>,
        rank: Option<Field>,
        tells_waker: bool,
        is_sure: bool,
    },
    Migration {
        thread: Field,
        to: Field,
    },
    /// With the address of a lock of the kernel, and whether the wait for it begins.
    Contention(Field, bool),
    /// A map's `[ready]`.
    Ready,
    /// An RTOS's thread gives a semaphore or a mutex back.
    Release(Field),
}

pub fn rule(system: &System, index: usize, class: &EventClass, has_waking: bool) -> Option<Rule> {
    let field = |name: &str| class.field_in(Scope::Payload, name);
    let thread =
        |prefix: &str| field(&format!("{prefix}tid")).or_else(|| field(&format!("{prefix}pid")));
    let name = class.name.rsplit(':').next()?;
    if system.rtos_map(class.trace).is_some() {
        return match (system.role_of(index), name) {
            (Some(Role::Ready(_)), _) => Some(Rule::Ready),
            (_, "semaphore_give_enter" | "mutex_unlock_enter") => field("id").map(Rule::Release),
            (_, "thread_priority_set" | "thread_sched_priority_set") => {
                Some(Rule::Priority(field("thread_id")?, field("prio")?))
            }
            _ => None,
        };
    }
    let minor = system.recording.traces[class.trace]
        .env("tracer_minor")
        .and_then(|it| it.parse::<u32>().ok());
    Some(match name {
        "contention_begin" | "contention_end" => {
            Rule::Contention(field("lock_addr")?, name.ends_with("begin"))
        }
        "sched_switch" => {
            Rule::Switch(["prev_", "next_"].map(|it| thread(it).zip(field(&format!("{it}prio")))))
        }
        "sched_pi_setprio" => Rule::Priority(thread("")?, field("newprio")?),
        "sched_waking" | "sched_wakeup" | "sched_wakeup_new" => Rule::Wake {
            thread: thread("")?,
            queue: field("target_cpu"),
            // Until 2.7.0, LTTng gave these events the kernel's scale and the others its own.
            rank: field("prio").filter(|_| minor.is_none_or(|minor| minor > 7)),
            tells_waker: name == "sched_waking" || name == "sched_wakeup" && !has_waking,
            is_sure: name == "sched_waking",
        },
        "sched_migrate_task" => Rule::Migration {
            thread: thread("")?,
            to: field("dest_cpu")?,
        },
        _ => Rule::Clue(Clue::of(class)?),
    })
}
