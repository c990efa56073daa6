//! Which states a timeline's legend lists, and in whose words.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use sillage_system::System;
use sillage_system::map::Section::{
    self, Blocked, Create, InterruptEntry, InterruptExit, Ready, Switch, SwitchIn, SwitchOut,
};

use crate::{State, TrackKind};

/// A line of the legend.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Term {
    pub state: State,
    pub name: String,
    pub meaning: String,
    /// The events that cause it. This is text from the trace.
    pub events: String,
    /// Whether these are an RTOS's words, and not those of [`State::info`].
    pub is_rtos: bool,
}

/// The states of an RTOS's rows: the tables of a map whose events cause each, and its name and
/// meaning where those differ from the table of states.
type Wording = Option<(&'static str, &'static str)>;
pub(crate) const RTOS: [(State, &[Section], Wording); 14] = [
    (State::Running, &[Switch, SwitchIn], None),
    (
        State::Irq,
        &[InterruptEntry],
        Some((
            "Interrupted",
            "It has the CPU, but an interrupt handler is running there.",
        )),
    ),
    (State::Ready, &[Ready], None),
    (State::Blocked, &[Blocked], None),
    (
        State::NotRunning,
        &[Switch, SwitchOut, SwitchIn, Create],
        None,
    ),
    (State::Unknown, &[], None),
    (State::CpuBusy, &[Switch, SwitchIn], None),
    (
        State::CpuIrq,
        &[InterruptEntry],
        Some(("Interrupt", "Running an interrupt handler.")),
    ),
    (
        State::CpuIdle,
        &[Switch, SwitchIn],
        Some((
            "Idle",
            "Running an idle thread, which has a row of its own.",
        )),
    ),
    (State::CpuVacant, &[SwitchOut], None),
    (State::CpuUnknown, &[], None),
    (State::IrqBusy, &[InterruptEntry], None),
    (State::IrqIdle, &[InterruptExit], None),
    (State::IrqUnknown, &[], None),
];

impl Term {
    pub(crate) fn of(state: State) -> Self {
        let info = state.info();
        Self {
            state,
            name: info.name.into(),
            meaning: info.meaning.into(),
            events: info.events.into(),
            is_rtos: false,
        }
    }
}

/// In the order of [`State::ALL`]. An RTOS's has only the states that its events can cause.
pub fn legend(system: &System) -> Vec<Term> {
    let traces = 0..system.recording.traces.len();
    let is_linux = |trace: usize| {
        let is_switch = |name: &str| name.ends_with("sched_switch");
        let mut classes = system.classes().iter();
        system.rtos_map(trace).is_none()
            && (system.platforms[trace].is_linux()
                || classes.any(|class| class.trace == trace && is_switch(&class.name)))
    };
    let linux = State::ALL
        .iter()
        .filter(|state| !state.is_rtos_only() && state.info().kind != TrackKind::Span);
    let mut terms = match traces.clone().any(is_linux) {
        true => linux.copied().map(Term::of).collect(),
        false => Vec::new(),
    };
    let names: BTreeSet<_> = traces
        .filter_map(|trace| Some(system.rtos_map(trace)?.rtos()))
        .collect();
    if names.is_empty() {
        return terms;
    }
    let events = |sections: &[Section]| {
        let classes = system.classes().iter().enumerate();
        let causes = classes.filter(|&(index, _)| {
            (system.role_of(index)).is_some_and(|role| sections.contains(&role.section()))
        });
        let names: BTreeSet<_> = causes.map(|(_, class)| class.name.as_str()).collect();
        Vec::from_iter(names).join("; ")
    };
    let has_interrupts = !events(&[InterruptEntry]).is_empty();
    for (state, sections, wording) in RTOS {
        let mut term = Term {
            is_rtos: true,
            ..Term::of(state)
        };
        if !sections.is_empty() {
            term.events = events(sections);
        }
        if let Some((name, meaning)) = wording {
            (term.name, term.meaning) = (name.into(), meaning.into());
        }
        if let (State::NotRunning, Some(Some(rtos)), 1) = (state, names.first(), names.len()) {
            term.meaning = term.meaning.replacen("the RTOS's", rtos, 1);
        }
        let can_occur = !term.events.is_empty() && (state != State::IrqUnknown || has_interrupts);
        if can_occur && !terms.iter().any(|known| known.state == state) {
            terms.push(term);
        }
    }
    terms.sort_by_key(|term| term.state);
    terms
}
