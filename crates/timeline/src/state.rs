//! The one table of states. The legend, `explain`, the reports and the docs all come from it.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TrackKind {
    Thread,
    Cpu,
    Frequency,
    Irq,
    Softirq,
    Trap,
    Disk,
    Span,
}

impl TrackKind {
    pub const ALL: [Self; 8] = [
        Self::Thread,
        Self::Cpu,
        Self::Frequency,
        Self::Irq,
        Self::Softirq,
        Self::Trap,
        Self::Disk,
        Self::Span,
    ];

    /// Its heading in the legend.
    pub fn title(self) -> &'static str {
        [
            "Thread",
            "CPU",
            "CPU frequency",
            "Interrupt",
            "Softirq",
            "Trap",
            "Block device",
            "Span",
        ][self as usize]
    }
}

/// Drawn over a state's colour, so that no two states of a row differ by colour alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Pattern {
    Solid,
    /// `/`
    Rising,
    /// `\`
    Falling,
    /// `|`
    Bars,
    Dots,
}

/// What a [`Change`](crate::Change)'s value is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Detail {
    None,
    /// The track of the thread that runs, or of the interrupt that is being served.
    Track,
    /// The track of the thread or the interrupt that made this thread runnable.
    Waker,
    /// The track of the thread that took the CPU.
    Rival,
    /// An index in [`Timeline::labels`](crate::Timeline::labels).
    Label,
    /// Requests in flight.
    Depth,
    Kilohertz,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct StateInfo {
    /// A stable name, unique among all states.
    pub id: &'static str,
    pub kind: TrackKind,
    /// Unique among the states of its kind.
    pub name: &'static str,
    pub meaning: &'static str,
    /// The events that cause it, by LTTng's names.
    pub events: &'static str,
    /// What LTTV's legend called it, if it had it.
    pub lttv: Option<&'static str>,
    /// On a light and on a dark ground.
    pub colors: [&'static str; 2],
    pub pattern: Pattern,
    /// Percent of the row's height: running is tall, waiting for a CPU less so, and sleep a line.
    pub height: u8,
    pub detail: Detail,
}

macro_rules! states {
    ($($state:ident: $kind:ident, $id:literal, $name:literal, $lttv:expr, $colors:expr, $pattern:ident, $height:literal,
       $detail:ident, $meaning:literal, $events:literal;)*) => {
        /// As a number, its index in [`State::ALL`], which is below 64.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[repr(u8)]
        pub enum State { $($state),* }

        impl State {
            /// In the order of the legend.
            pub const ALL: &[Self] = &[$(Self::$state),*];
        }

        const TABLE: &[StateInfo] = &[$(StateInfo {
            id: $id, kind: TrackKind::$kind, name: $name, meaning: $meaning, events: $events, lttv: $lttv,
            colors: $colors, pattern: Pattern::$pattern, height: $height, detail: Detail::$detail,
        }),*];
    };
}

const GREEN: [&str; 2] = ["#1f9d6b", "#35c48b"];
const BLUE: [&str; 2] = ["#2f6fd6", "#5b9bff"];
const TEAL: [&str; 2] = ["#12879b", "#2fb4c9"];
const SAGE: [&str; 2] = ["#7f9c6a", "#8fae7a"];
const MAGENTA: [&str; 2] = ["#c92a8f", "#f060b8"];
const VIOLET: [&str; 2] = ["#7a4fd0", "#a688f5"];
const BROWN: [&str; 2] = ["#7d5226", "#c99658"];
const SLATE: [&str; 2] = ["#3c465c", "#b4bfd6"];
const ORANGE: [&str; 2] = ["#ee8411", "#ff9d38"];
const YELLOW: [&str; 2] = ["#d9b111", "#f0d040"];
const SAND: [&str; 2] = ["#c49a63", "#d8b585"];
const RED: [&str; 2] = ["#d3302b", "#ff6258"];
const GREY: [&str; 2] = ["#a4abb6", "#626b79"];
const FAINT: [&str; 2] = ["#cdd2da", "#424a56"];

states! {
    User: Thread, "user", "User mode", Some("User mode"), GREEN, Solid, 100, None,
        "Running the program's own code.", "syscall_exit_*; sched_switch to it outside a system call";
    Syscall: Thread, "syscall", "System call", Some("Syscall"), BLUE, Solid, 80, Label,
        "Running in the kernel, in a call that it made.", "syscall_entry_*; sched_switch to it inside a system call";
    Kernel: Thread, "kernel", "Kernel thread", None, TEAL, Dots, 80, None,
        "A kernel thread is running. It has no user mode.", "sched_switch to a thread that the state dump or its fork shows to be the kernel's";
    ModeUnknown: Thread, "mode-unknown", "Running, mode unknown", Some("Mode unknown"), SAGE, Dots, 100, None,
        "On a CPU, but no system call has yet shown whether in user mode or in the kernel.", "sched_switch to it, before its first system call event or after a loss";
    Running: Thread, "running", "Running", None, GREEN, Solid, 100, None,
        "It has a CPU.", "the events of a map's [switch] or [switch_in]";
    Trap: Thread, "trap", "Trap", Some("Trap"), BROWN, Bars, 100, Track,
        "The kernel is handling a fault of this thread, such as a page fault. Where no exit is recorded it is a mark with no duration.", "x86_exceptions_page_fault_*; trap_entry";
    Irq: Thread, "irq", "Interrupted by an IRQ", Some("IRQ"), MAGENTA, Rising, 100, Track,
        "It has the CPU, but an interrupt handler is running there. The interrupt is rarely its doing.", "irq_handler_entry; x86_irq_vectors_*_entry";
    Softirq: Thread, "softirq", "In a softirq", Some("SoftIRQ"), VIOLET, Falling, 100, Track,
        "It has the CPU, but work that an interrupt put off is running there.", "irq_softirq_entry";
    Exiting: Thread, "exiting", "Exiting", Some("Exit"), SLATE, Rising, 80, None,
        "Running in the kernel to free what it holds. It will not return to its program.", "sched_process_exit";
    Preempted: Thread, "preempted", "Preempted", Some("Wait for CPU"), ORANGE, Solid, 56, Rival,
        "Waiting for a CPU: it wanted to go on, but lost its CPU or yielded it.", "sched_switch from it with prev_state runnable or preempted";
    Woken: Thread, "woken", "Woken", Some("Wait for CPU"), YELLOW, Dots, 56, Waker,
        "Waiting for a CPU: what it slept for has happened. This is the wake-up latency.", "sched_wakeup; sched_waking where that is not recorded";
    Forked: Thread, "forked", "Waiting after fork", Some("Wait fork"), SAND, Bars, 56, Waker,
        "Newly made, and waiting for a CPU for the first time.", "sched_process_fork; sched_wakeup_new";
    Runnable: Thread, "runnable", "Waiting for a CPU", Some("Wait for CPU"), YELLOW, Rising, 56, None,
        "Waiting for a CPU, since before its events were recorded.", "lttng_statedump_process_state with status 1 or 2";
    Ready: Thread, "ready", "Ready", None, YELLOW, Solid, 52, None,
        "An event has made it ready to run, and it waits for a CPU.", "the events of a map's [ready]";
    Blocked: Thread, "blocked", "Blocked", None, RED, Solid, 30, None,
        "It waits for an object or a delay, or is suspended. This lasts until an event makes it ready, or else until it runs.", "the events of a map's [blocked]";
    NotRunning: Thread, "not-running", "Not running", None, GREY, Solid, 14, None,
        "Ready or blocked: the RTOS's switches give no reason. It has left its CPU or was just created, and no event has said more.", "the events of a map's [switch], [switch_out] or [create]";
    Uninterruptible: Thread, "uninterruptible", "Uninterruptible", Some("Wait"), RED, Solid, 36, Label,
        "Blocked in the kernel and deaf to signals (D): often for a disk, but also for a kernel lock.", "sched_switch from it with prev_state uninterruptible";
    Stopped: Thread, "stopped", "Stopped", Some("Wait"), VIOLET, Bars, 36, None,
        "Stopped by a signal or a debugger (T, t), until it is continued.", "sched_switch from it with prev_state stopped or traced";
    Zombie: Thread, "zombie", "Zombie", Some("Zombie"), SLATE, Falling, 36, None,
        "It has exited, and its parent has yet to collect its status (Z).", "its last sched_switch; ended by the parent's wait4 or by sched_process_free";
    Sleeping: Thread, "sleeping", "Sleeping", Some("Wait"), GREY, Solid, 14, Label,
        "Asleep until something happens: input, a lock, a timer (S).", "sched_switch from it with prev_state sleeping";
    Waiting: Thread, "waiting", "Waiting, kind unknown", Some("Wait"), GREY, Bars, 14, Label,
        "Off the CPU, and the trace does not say how.", "lttng_statedump_process_state with status 5; sched_switch from it with a prev_state that cannot be read";
    IdleWorker: Thread, "idle-worker", "Idle kernel thread", Some("Wait"), FAINT, Solid, 7, None,
        "A kernel thread with nothing to do (I), or a parked one (P).", "sched_switch from it with prev_state idle or parked";
    Unnamed: Thread, "unnamed", "Not yet named", Some("Unnamed"), FAINT, Rising, 22, None,
        "It exists, but the tracer had no name for its state: it may be stopped or parked.", "lttng_statedump_process_state with status 0";
    Unknown: Thread, "unknown", "Unknown", None, FAINT, Dots, 22, None,
        "No event has told its state yet, or those that would have were lost.", "the start of the trace; lost events";
    CpuBusy: Cpu, "cpu-busy", "Busy", Some("Busy"), GREEN, Solid, 100, Track,
        "Running the thread that is named on it.", "sched_switch to any thread but the idle task";
    CpuIrq: Cpu, "cpu-irq", "IRQ", Some("IRQ"), MAGENTA, Rising, 100, Track,
        "Running an interrupt handler.", "irq_handler_entry; x86_irq_vectors_*_entry";
    CpuSoftirq: Cpu, "cpu-softirq", "Softirq", Some("SoftIRQ"), VIOLET, Falling, 100, Track,
        "Running work that an interrupt put off: timers, the network, RCU.", "irq_softirq_entry";
    CpuTrap: Cpu, "cpu-trap", "Trap", Some("Trap"), BROWN, Bars, 100, Track,
        "Handling a fault. Where no exit is recorded it is a mark with no duration.", "x86_exceptions_page_fault_*; trap_entry";
    CpuIdle: Cpu, "cpu-idle", "Idle", Some("Idle"), GREY, Solid, 14, None,
        "It has nothing to run.", "sched_switch to the idle task, thread 0";
    CpuVacant: Cpu, "cpu-vacant", "Between threads", None, SLATE, Bars, 36, None,
        "One thread has been switched out, and the next is not yet in.", "the events of a map's [switch_out]";
    CpuUnknown: Cpu, "cpu-unknown", "Unknown", Some("Unknown"), FAINT, Dots, 22, None,
        "No switch has told what it runs yet, or some were lost.", "the start of the trace; lost events";
    Frequency: Frequency, "frequency", "Frequency", None, TEAL, Solid, 70, Kilohertz,
        "The speed that the CPU was last set to.", "power_cpu_frequency";
    FrequencyUnknown: Frequency, "frequency-unknown", "Unknown", None, FAINT, Dots, 22, None,
        "It has not been set since the trace began, or since a loss.", "the start of the trace; lost events";
    IrqBusy: Irq, "irq-busy", "Busy", Some("Busy"), MAGENTA, Rising, 100, None,
        "Its handler is running on at least one CPU.", "irq_handler_entry; x86_irq_vectors_*_entry";
    IrqIdle: Irq, "irq-idle", "Idle", Some("Idle"), GREY, Solid, 14, None,
        "Its handler is not running.", "irq_handler_exit; x86_irq_vectors_*_exit";
    IrqUnknown: Irq, "irq-unknown", "Unknown", Some("Unknown"), FAINT, Dots, 22, None,
        "Its events may have been lost.", "the start of the trace; lost events";
    SoftirqBusy: Softirq, "softirq-busy", "Busy", Some("Busy"), VIOLET, Falling, 100, None,
        "It is running on at least one CPU.", "irq_softirq_entry";
    SoftirqPending: Softirq, "softirq-pending", "Pending", Some("Pending"), YELLOW, Dots, 56, None,
        "It has been asked for on some CPU, and has not started there.", "irq_softirq_raise";
    SoftirqIdle: Softirq, "softirq-idle", "Idle", Some("Idle"), GREY, Solid, 14, None,
        "It is neither running nor asked for.", "irq_softirq_exit";
    SoftirqUnknown: Softirq, "softirq-unknown", "Unknown", Some("Unknown"), FAINT, Dots, 22, None,
        "Its events may have been lost.", "the start of the trace; lost events";
    TrapBusy: Trap, "trap-busy", "Busy", Some("Busy"), BROWN, Bars, 100, None,
        "It is being handled. Where no exit is recorded it is a mark with no duration.", "x86_exceptions_page_fault_*; trap_entry";
    TrapIdle: Trap, "trap-idle", "Idle", Some("Idle"), GREY, Solid, 14, None,
        "None is known to be in progress.", "trap_exit; right after a mark";
    TrapUnknown: Trap, "trap-unknown", "Unknown", Some("Unknown"), FAINT, Dots, 22, None,
        "Its events may have been lost.", "the start of the trace; lost events";
    DiskReading: Disk, "disk-reading", "Reading", Some("Reading"), BLUE, Solid, 80, Depth,
        "It has reads in flight. The number on it is the queue's depth.", "block_rq_issue of a read";
    DiskWriting: Disk, "disk-writing", "Writing", Some("Writing"), RED, Solid, 100, Depth,
        "It has writes, flushes or discards in flight. The number on it is the queue's depth.", "block_rq_issue of anything but a read";
    DiskBoth: Disk, "disk-both", "Reading and writing", None, VIOLET, Rising, 100, Depth,
        "It has both kinds in flight. The number on it is the queue's depth.", "block_rq_issue";
    DiskIdle: Disk, "disk-idle", "Idle", Some("Idle"), GREY, Solid, 14, None,
        "It has no request in flight.", "block_rq_complete; block_rq_requeue";
    DiskUnknown: Disk, "disk-unknown", "Unknown", Some("Unknown"), FAINT, Dots, 22, None,
        "No request has shown its state yet, or some were lost.", "the start of the trace; lost events";
    Span: Span, "span", "Span", None, TEAL, Solid, 100, Label,
        "A function, a callback or a marked stretch of the thread above. Those inside it are on the next row.", "func_entry and func_exit; funcgraph_*; ros2:callback_*; trace_marker's B and E";
    SpanUnfinished: Span, "span-unfinished", "Span with no end", None, SAND, Rising, 100, Label,
        "Its end was not recorded, or events were lost before that. It is drawn until it was given up, and has no duration.", "the end of the trace; lost events; the end of a span around it";
    NoSpan: Span, "no-span", "No span", None, FAINT, Solid, 7, None,
        "The thread is in no span at this depth.", "the end of a span";
}

impl State {
    #[inline]
    pub fn info(self) -> &'static StateInfo {
        &TABLE[self as usize]
    }

    /// The states with this id or name, in any letter case.
    pub fn named(word: &str) -> impl Iterator<Item = Self> {
        let is_it = move |info: &StateInfo| {
            [info.id, info.name]
                .iter()
                .any(|name| name.eq_ignore_ascii_case(word.trim()))
        };
        Self::ALL
            .iter()
            .copied()
            .filter(move |state| is_it(state.info()))
    }

    /// Whether no row of Linux can have it.
    pub fn is_rtos_only(self) -> bool {
        matches!(
            self,
            Self::Running | Self::Ready | Self::Blocked | Self::NotRunning | Self::CpuVacant
        )
    }

    /// Whether something is going on: these decide if a row is empty.
    #[inline]
    pub fn is_activity(self) -> bool {
        self.info().height > 50
    }

    /// Whether a thread in this state has a CPU.
    #[inline]
    pub fn is_on_cpu(self) -> bool {
        self <= Self::Exiting
    }

    /// What the legend says of the hatching over a [`Loss`](crate::Loss).
    pub const LOSS: (&str, &str) = (
        "Lost events",
        "Events of one CPU are missing here: the tracer dropped them, that CPU was not yet or no longer recorded, or the file is damaged.",
    );
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn no_two_states_of_a_row_differ_by_colour_alone() {
        let linux = State::ALL.iter().copied().filter(|it| !it.is_rtos_only());
        for states in [linux.collect(), crate::legend::RTOS.map(|it| it.0).to_vec()] {
            let infos = states.iter().map(|state| state.info());
            let shapes: HashSet<_> = infos.map(|it| (it.kind, it.height, it.pattern)).collect();
            assert_eq!(shapes.len(), states.len());
        }
        let names: HashSet<_> = TABLE.iter().map(|info| (info.kind, info.name)).collect();
        let ids: HashSet<_> = TABLE.iter().map(|info| info.id).collect();
        assert_eq!([names.len(), ids.len()], [TABLE.len(); 2]);
        assert!(TABLE.len() <= 64);
    }
}
