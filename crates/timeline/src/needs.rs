//! What a timeline cannot show for want of events, and how to record them.

use crate::Missing;
use crate::fact::Recorded;

/// `recorded` has one for each machine.
pub fn missing(recorded: &[Recorded], has_clock: bool) -> Vec<Missing> {
    let entry = |what: &str, events: &str, command: &str| Missing {
        what: what.into(),
        events: events.into(),
        command: command.into(),
    };
    if !has_clock {
        let command = "in the metadata, map the event header's timestamp to a clock";
        return vec![entry(
            "anything: no event has a time",
            "timestamps",
            command,
        )];
    }
    type Has = fn(&Recorded) -> bool;
    let needs: [(Has, &str, &str, &str); 8] = [
        (
            |r| r.switches,
            "threads, and what each CPU runs",
            "sched_switch",
            "sched_switch,'sched_process_*'",
        ),
        (
            |r| r.waking || r.wakeup,
            "who woke whom, and waiting for a CPU apart from sleeping",
            "sched_waking, sched_wakeup",
            "'sched_wak*'",
        ),
        (
            |r| r.all_calls,
            "user mode apart from system calls",
            "syscall_entry_*, syscall_exit_*",
            "--syscall --all",
        ),
        (
            |r| r.irqs,
            "interrupts, so a wake-up from one is put down to the thread that it stopped",
            "irq_handler_entry, irq_handler_exit",
            "'irq_handler_*,x86_irq_vectors_*'",
        ),
        (
            |r| r.softirqs,
            "softirqs",
            "irq_softirq_entry, irq_softirq_exit, irq_softirq_raise",
            "'irq_softirq_*'",
        ),
        (
            |r| r.traps,
            "page faults",
            "x86_exceptions_page_fault_*",
            "'x86_exceptions_*'",
        ),
        (
            |r| r.disks,
            "block devices",
            "block_rq_issue, block_rq_complete",
            "'block_rq_*'",
        ),
        (
            |r| r.dump,
            "threads that never run, and the names of disks",
            "lttng_statedump_*",
            "'lttng_statedump_*'",
        ),
    ];
    let lacking = needs
        .into_iter()
        .filter(|(has, ..)| !recorded.iter().any(has));
    lacking
        .map(|(_, what, events, flags)| {
            entry(
                what,
                events,
                &format!("lttng enable-event --kernel {flags}"),
            )
        })
        .collect()
}
