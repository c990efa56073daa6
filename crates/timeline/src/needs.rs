//! What a timeline can show, which events that takes, and how to record them.

use sillage_system::System;

use crate::Missing;
use crate::adapter::Adapter;
use crate::fact::Recorded;

/// Something that a timeline shows if the trace has the events for it.
pub struct View {
    pub name: &'static str,
    /// What else is wrong without it.
    consequence: &'static str,
    events: &'static str,
    /// What LTTng takes to record them.
    arguments: &'static str,
    is_recorded: fn(&Recorded) -> bool,
}

const VIEWS: [View; 8] = [
    View {
        name: "threads",
        consequence: ", and what each CPU runs",
        events: "sched_switch",
        arguments: "sched_switch,'sched_process_*'",
        is_recorded: |has| has.switches,
    },
    View {
        name: "who woke whom",
        consequence: ", and waiting for a CPU apart from sleeping",
        events: "sched_waking, sched_wakeup",
        arguments: "'sched_wak*'",
        is_recorded: |has| has.waking || has.wakeup,
    },
    View {
        name: "system calls",
        consequence: " apart from user mode",
        events: "syscall_entry_*, syscall_exit_*",
        arguments: "--syscall --all",
        is_recorded: |has| has.all_calls,
    },
    View {
        name: "interrupts",
        consequence: ", so a wake-up from one is put down to the thread that it stopped",
        events: "irq_handler_entry, irq_handler_exit",
        arguments: "'irq_handler_*,x86_irq_vectors_*'",
        is_recorded: |has| has.irqs,
    },
    View {
        name: "softirqs",
        consequence: "",
        events: "irq_softirq_entry, irq_softirq_exit, irq_softirq_raise",
        arguments: "'irq_softirq_*'",
        is_recorded: |has| has.softirqs,
    },
    View {
        name: "page faults",
        consequence: "",
        events: "x86_exceptions_page_fault_*",
        arguments: "'x86_exceptions_*'",
        is_recorded: |has| has.traps,
    },
    View {
        name: "block devices",
        consequence: "",
        events: "block_rq_issue, block_rq_complete",
        arguments: "'block_rq_*'",
        is_recorded: |has| has.disks,
    },
    View {
        name: "threads that never run",
        consequence: ", and the names of disks",
        events: "lttng_statedump_*",
        arguments: "'lttng_statedump_*'",
        is_recorded: |has| has.dump,
    },
];

impl View {
    /// Every view, and whether `system` supports it. An event that was enabled counts, even if it
    /// never came.
    pub fn all(system: &System) -> Vec<(&'static Self, bool)> {
        let recorded = Adapter::new(system).recorded;
        VIEWS
            .iter()
            .map(|view| (view, recorded.iter().any(view.is_recorded)))
            .collect()
    }

    pub fn command(&self) -> String {
        format!("lttng enable-event --kernel {}", self.arguments)
    }
}

/// `recorded` has one for each machine.
pub(crate) fn missing(recorded: &[Recorded], has_clock: bool) -> Vec<Missing> {
    if !has_clock {
        return vec![Missing {
            what: "anything: no event has a time".into(),
            events: "timestamps".into(),
            command: "in the metadata, map the event header's timestamp to a clock".into(),
        }];
    }
    let lacking = VIEWS
        .iter()
        .filter(|view| !recorded.iter().any(view.is_recorded));
    let describe = |view: &View| Missing {
        what: [view.name, view.consequence].concat(),
        events: view.events.into(),
        command: view.command(),
    };
    lacking.map(describe).collect()
}
