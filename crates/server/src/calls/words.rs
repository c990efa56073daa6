//! The legend of the call charts, and their spans in words.

use serde::Serialize;
use sillage_chart::{Chart, Condition, Function, Lane, Pause, Sleep};
use sillage_flow::calls::{Entry, Exit};
use sillage_flow::{Fault, Flow, What};

/// An entry of the legend. The page has a look for each `kind`.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
pub(super) struct Term {
    pub id: &'static str,
    pub kind: &'static str,
    pub name: &'static str,
    pub meaning: &'static str,
}

const fn term(kind: &'static str, name: &'static str, meaning: &'static str) -> Term {
    Term {
        id: kind,
        kind,
        name,
        meaning,
    }
}

const CALL: Term = term(
    "call",
    "Call",
    "A function, from its first instruction to its last, with those that it calls below it. The colour only tells functions apart.",
);
const KERNEL: Term = term(
    "kernel",
    "Kernel call",
    "The same, for a function in the kernel.",
);
pub(super) const MANY: Term = term(
    "many",
    "Many calls",
    "Calls too short to tell apart at this zoom: grey, or striped if all are of one function. Calls within one step of the clock share a time, and only the instruction axis parts them.",
);
const PAUSE: Term = term(
    "pause",
    "Not traced",
    "The thread was in code that was not traced, such as the kernel, or had no CPU. Nothing was lost. This time counts in the calls that were open.",
);
const SLEEP: Term = term(
    "sleep",
    "Core asleep",
    "The core stopped running instructions, to save power or to change its frequency. A higher C-state saves more, and takes longer to wake from.",
);
const FREQUENCY: Term = term(
    "frequency",
    "Core frequency",
    "The clock of the core on which the thread last ran. A taller bar is faster.",
);

fn gap(fault: Fault) -> Term {
    let name = match fault {
        Fault::Unrecorded => "Gap: between snapshots",
        Fault::Elided => "Gap: only counted",
        Fault::Overflow => "Gap: overflow",
        Fault::DataLost => "Gap: data lost",
        Fault::NoCode => "Gap: missing code",
        Fault::Mismatch => "Gap: wrong code",
        Fault::EndlessLoop => "Gap: endless loop",
        Fault::Damage => "Gap: damage",
    };
    Term {
        id: fault.name(),
        ..term("gap", name, fault.meaning())
    }
}

/// For a bar of several gaps, and for the legend of a trace that has none.
const GAP: Term = term(
    "gap",
    "Gap",
    "The trace does not tell which instructions ran here. Calls that were open end at it, unless the flow is seen to return to them.",
);

/// Each term, and whether it occurs. Of the kinds of gap, only those that do are listed.
pub(super) fn legend(chart: &Chart) -> Vec<(Term, bool)> {
    let conditions = chart.conditions.iter().map(term_of_condition);
    let functions = chart.functions.iter().map(term_of_function);
    let occurs = |term| {
        conditions
            .clone()
            .chain(functions.clone())
            .any(|it| it == term)
    };
    let mut legend = Vec::from([CALL, KERNEL].map(|term| (term, occurs(term))));
    legend.push((MANY, !chart.functions.is_empty()));
    legend.extend([PAUSE, SLEEP, FREQUENCY].map(|term| (term, occurs(term))));
    let gaps = Vec::from_iter(Fault::ALL.map(gap).into_iter().filter(|&it| occurs(it)));
    legend.push((GAP, !gaps.is_empty()));
    legend.extend(gaps.into_iter().map(|term| (term, true)));
    legend
}

fn term_of_function(function: &Function) -> Term {
    if function.is_kernel { KERNEL } else { CALL }
}

fn term_of_condition(condition: &Condition) -> Term {
    match *condition {
        Condition::Gap(fault, _) => gap(fault),
        Condition::Pause(_) => PAUSE,
        Condition::Sleep(_) => SLEEP,
        Condition::Frequency(_) => FREQUENCY,
    }
}

/// What a bar stands for.
#[derive(Serialize)]
pub(super) struct Subject {
    /// Its id in the legend.
    term: &'static str,
    /// Empty for a bar of several subjects.
    text: String,
    /// For a frequency, its share of the highest.
    height: Option<f32>,
}

pub(super) fn subject(chart: &Chart, lane: Lane, id: Option<u32>) -> Subject {
    let plain = |term: Term, text| Subject {
        term: term.id,
        text,
        height: None,
    };
    let condition = match (lane, id) {
        (Lane::Calls(_), Some(id)) => {
            let function = &chart.functions[id as usize];
            return plain(term_of_function(function), function.label.clone());
        }
        (_, Some(id)) => &chart.conditions[id as usize],
        (Lane::Calls(_), None) => return plain(MANY, String::new()),
        (Lane::Gaps, None) => return plain(GAP, String::new()),
        (Lane::Pauses, None) => return plain(PAUSE, String::new()),
        (Lane::Sleeps, None) => return plain(SLEEP, String::new()),
        (Lane::Frequencies, None) => return plain(FREQUENCY, String::new()),
    };
    let ratio_of = |condition: &Condition| match *condition {
        Condition::Frequency(ratio) => Some(ratio),
        _ => None,
    };
    let highest = || chart.conditions.iter().filter_map(ratio_of).max();
    Subject {
        height: ratio_of(condition).and_then(|own| Some(f32::from(own) / f32::from(highest()?))),
        ..plain(term_of_condition(condition), title(&chart.flow, condition))
    }
}

fn title(flow: &Flow, condition: &Condition) -> String {
    match *condition {
        Condition::Gap(fault, _) => gap(fault).name.into(),
        Condition::Pause(Pause::SystemCall) => "System call".into(),
        Condition::Pause(Pause::Interrupt) => "Interrupt".into(),
        Condition::Pause(Pause::SwitchedOut) => "Switched out".into(),
        Condition::Pause(Pause::Other) => "Other code".into(),
        Condition::Sleep(Sleep { entry, .. }) => entry
            .and_then(|payload| flow.decoder.power_state(payload))
            .map_or("Stopped".into(), |state| format!("Asleep in {state}")),
        Condition::Frequency(ratio) => match flow.kilohertz(ratio) {
            Some(kilohertz) => format!("{} MHz", kilohertz.saturating_add(500) / 1000),
            None => format!("{ratio} × the bus clock"),
        },
    }
}

/// What the trace says of it, each with its caption.
pub(super) fn facts(flow: &Flow, condition: &Condition) -> Vec<(&'static str, String)> {
    match *condition {
        Condition::Gap(_, cause) => vec![("Cause", cause.into())],
        Condition::Pause(pause) => {
            let cause = match pause {
                Pause::SystemCall => "it made a system call, and the kernel is not traced",
                Pause::Interrupt => "an interrupt or a fault came, whose handler is not traced",
                Pause::SwitchedOut => "it left the CPU",
                Pause::Other => "it left the traced code, or tracing was turned off",
            };
            vec![("Cause", cause.into())]
        }
        Condition::Sleep(sleep) => {
            let request = |(hints, extensions)| What::Mwait { hints, extensions };
            let entry = |payload| What::PowerEntry { payload };
            let exit = |payload| What::PowerExit { payload };
            let marks = [
                ("Request", sleep.request.map(request)),
                ("Entry", sleep.entry.map(entry)),
                ("Exit", sleep.exit.map(exit)),
            ];
            let told = |(caption, what): (_, Option<What>)| {
                Some((caption, flow.decoder.words(&what?, flow)?))
            };
            marks.into_iter().filter_map(told).collect()
        }
        Condition::Frequency(ratio) => vec![("Ratio", format!("{ratio} times the bus's clock"))],
    }
}

pub(super) fn entry(entry: Entry) -> &'static str {
    match entry {
        Entry::Call => "with a call",
        Entry::Jump => "with a jump: a tail call, or a stub",
        Entry::SystemCall => "with a system call",
        Entry::Interrupt => "with an interrupt or a fault",
        Entry::Untraced => "from code that is not traced, as a signal's handler does",
        Entry::Unknown => "unseen: it was running when the trace began or resumed",
    }
}

pub(super) fn exit(exit: Exit) -> &'static str {
    match exit {
        Exit::Return => "with a return",
        Exit::Jump => "with a jump to the function that took its place",
        Exit::Unwound => "by unwinding, as after longjmp or an exception",
        Exit::Gap => "unseen: the flow was lost, or went to another stack",
        Exit::End => "unseen: it was running when the trace ended",
    }
}
