//! Thread states and priorities.

use super::{Number, Sink, Target};
use crate::entry::SpecialValue;
use crate::platform::{Layouts, Switched, TaskState, Tracer, Unread, Version};

/// LTTng subtracts this from the kernel's priorities.
const LTTNG_OFFSET: i128 = 100;

pub(super) fn task_state(target: &Target, number: Number, prev_tid: Option<i128>, sink: &mut Sink) {
    let Some(layouts) = target.layouts else {
        return;
    };
    match layouts.read(number.signed()) {
        // The idle task gives way to any thread, which is no preemption worth the name.
        Ok(
            Switched::Plain(TaskState::Runnable | TaskState::Preempted) | Switched::PreemptedOrIdle,
        ) if prev_tid == Some(0) => {
            sink.text("leaving idle");
        }
        Ok(Switched::Plain(TaskState::Idle)) => {
            sink.word(TaskState::Idle.word());
            sink.text(" kernel thread");
        }
        Ok(Switched::Plain(state)) => sink.word(state.word()),
        Ok(Switched::Killable) => {
            sink.word(TaskState::Uninterruptible.word());
            sink.text(", ");
            sink.word("killable");
        }
        Ok(Switched::Waking) => {
            sink.word(TaskState::Runnable.word());
            sink.text(", being woken");
        }
        Ok(Switched::PreemptedOrIdle) => {
            sink.word(TaskState::Preempted.word());
            sink.text(" or ");
            sink.word(TaskState::Idle.word());
        }
        Err(Unread::NoSuchState) => sink.text("unknown"),
        Err(Unread::DependsOnKernel) => sink.text("kernel version unknown"),
    }
}

pub(super) fn named_states(target: &Target) -> Vec<SpecialValue> {
    let Some(Layouts::One(layout)) = target.layouts else {
        return Vec::new();
    };
    let named = layout.values().map(|(raw, switched)| {
        let (name, meaning) = match switched {
            Switched::Plain(state) => (state.word(), state.meaning()),
            Switched::Killable => (
                "uninterruptible, killable",
                "Waits in the kernel and ignores all but fatal signals (D).",
            ),
            Switched::Waking => (
                "runnable, being woken",
                "Was going to sleep, but another CPU is already waking it.",
            ),
            Switched::PreemptedOrIdle => {
                ("preempted or idle", "This kernel has one value for both.")
            }
        };
        SpecialValue {
            value: raw.to_string(),
            name,
            meaning: Some(meaning),
        }
    });
    named.collect()
}

pub(super) fn priority(target: &Target, number: Number, sink: &mut Sink) {
    let offset = if target.tracer == Tracer::Kernel {
        0
    } else {
        LTTNG_OFFSET
    };
    kernel_priority(i128::from(number.signed()) + offset, sink);
}

pub(super) fn wakeup_priority(target: &Target, number: Number, sink: &mut Sink) {
    match target.is_lttng_up_to(Version(2, 7, 0)) {
        true => kernel_priority(number.signed().into(), sink),
        false => priority(target, number, sink),
    }
}

fn kernel_priority(priority: i128, sink: &mut Sink) {
    let (class, level) = match priority {
        -1 => return sink.word("deadline"),
        0..=98 => ("real-time", 99 - priority),
        100..=139 => ("nice", priority - 120),
        _ => return sink.text("unknown"),
    };
    sink.word(class);
    sink.text(" ");
    sink.decimal(level as i32);
}
