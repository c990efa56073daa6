//! From the events of Linux tracers to facts. Fields are found by name, in every spelling.

mod calls;
mod layout;
mod resources;
mod switch_records;
mod threads;

use std::collections::{HashMap, HashSet};

use sillage_catalog::Platform;
use sillage_model::{Event, EventClass, Field, Scope};
use sillage_system::calls::Edge;
use sillage_system::{System, Words};

use crate::fact::{Fact, Recorded, Who};
use calls::Numbered;
use layout::LayoutCheck;
pub use threads::{interrupt_flags, is_in_interrupt};

/// A tracer that declares fewer system calls than this was asked for only some.
const ALL_CALLS: usize = 100;

const RAW_EXIT: &str = "raw_syscalls:sys_exit";

pub struct Adapter<'a> {
    system: &'a System,
    /// By class.
    rules: Vec<Rule>,
    /// By trace.
    pub recorded: Vec<Recorded>,
    layouts: Vec<LayoutCheck>,
    pub labels: Vec<String>,
    label_indexes: HashMap<String, u32>,
    /// By class, where only some threads were recorded: the running thread's id and name.
    witnesses: Vec<Option<Box<threads::Naming>>>,
}

/// The system call rules, which most events take, hold no more than they need.
enum Rule {
    Ignore,
    /// An entry, with its label, or an exit.
    Call(Option<u32>),
    Numbered(Box<Numbered>),
    /// It has a role in a map, which the tracker of an RTOS reads for itself.
    Mapped,
    Other(Box<Reading>),
}

enum Reading {
    WaitExit { ret: Field },
    CallMark(u32),
    Thread(threads::Reading),
    SwitchRecord(switch_records::Reading),
    Resource(resources::Reading),
}

#[inline(always)]
fn number(event: &Event<'_>, field: &Field) -> Option<i64> {
    event.integer(field).map(|value| value as i64)
}

fn maybe(event: &Event<'_>, field: &Option<Field>) -> Option<i64> {
    number(event, field.as_ref()?)
}

/// Without the `system:` of perf and ftrace, and without what LTTng has put in front since 2.7.
fn bare(name: &str) -> &str {
    let name = name.rsplit(':').next().unwrap_or(name);
    let prefixes = [
        ("irq_softirq_", 4),
        ("x86_exceptions_", 15),
        ("power_cpu_", 6),
    ];
    prefixes
        .iter()
        .find(|(prefix, _)| name.starts_with(prefix))
        .map_or(name, |(_, length)| &name[*length..])
}

impl<'a> Adapter<'a> {
    pub fn new(system: &'a System) -> Self {
        let (classes, traces) = (system.classes(), system.recording.traces.len());
        let recorded = system.recording.traces.iter().map(|trace| Recorded {
            only_some_threads: trace.env("system_wide") == Some("0"),
            ..Recorded::default()
        });
        let recorded: Vec<_> = recorded.collect();
        let witness = |class: &EventClass| {
            let is_needed = recorded[class.trace].only_some_threads;
            is_needed.then(|| threads::Naming::of_running(class).map(Box::new))?
        };
        let mut adapter = Self {
            system,
            rules: Vec::new(),
            witnesses: classes.iter().map(witness).collect(),
            recorded,
            layouts: vec![LayoutCheck::default(); traces],
            labels: Vec::new(),
            label_indexes: HashMap::new(),
        };
        let declared: HashSet<_> = classes
            .iter()
            .map(|class| (class.trace, bare(&class.name)))
            .collect();
        let mut calls = vec![(0, false); traces];
        for (index, class) in classes.iter().enumerate() {
            let rule = match system.rtos_map(class.trace) {
                Some(_) => system.role_of(index).map_or(Rule::Ignore, |_| Rule::Mapped),
                None => adapter.rule(class, &|name| declared.contains(&(class.trace, name))),
            };
            let (entries, has_exits) = &mut calls[class.trace];
            *entries += if bare(&class.name) == "sys_enter" {
                ALL_CALLS
            } else {
                matches!(rule, Rule::Call(Some(_))).into()
            };
            *has_exits |= matches!(rule, Rule::Call(None)) || class.name == RAW_EXIT;
            adapter.rules.push(rule);
        }
        for (recorded, (entries, has_exits)) in adapter.recorded.iter_mut().zip(&calls) {
            recorded.all_calls = *entries >= ALL_CALLS && *has_exits;
        }
        // An entry with no exit to end it would make up a duration.
        for (rule, class) in adapter.rules.iter_mut().zip(classes) {
            let is_entry = matches!(rule, Rule::Call(Some(_))) || bare(&class.name) == "sys_enter";
            if is_entry && !calls[class.trace].1 {
                *rule = Rule::Ignore;
            }
        }
        adapter
    }

    #[inline]
    pub fn ignores(&self, class: usize) -> bool {
        matches!(self.rules[class], Rule::Ignore)
    }

    /// The thread that logged the event, where no switch may have told that it was running.
    #[inline]
    pub fn witness<'e>(&self, class: usize, event: impl FnOnce() -> Event<'e>) -> Option<Who<'e>> {
        self.witnesses[class].as_ref()?.read(&event())
    }

    /// Whether a loss of these events can hide a wake-up.
    pub fn wakes(&self, class: usize) -> bool {
        use threads::Reading::{Wakeup, Waking};
        matches!(&self.rules[class], Rule::Other(reading)
            if matches!(**reading, Reading::Thread(Waking(..) | Wakeup(..))))
    }

    pub fn warnings(&self) -> Vec<String> {
        let traces = self.layouts.iter().zip(&self.system.platforms);
        traces
            .filter_map(|(check, platform)| check.warning(platform))
            .map(|doubt| format!("{doubt}; choose one with --state-layout"))
            .collect()
    }

    fn label(&mut self, text: &str) -> u32 {
        intern(text, &mut self.labels, &mut self.label_indexes)
    }

    fn rule(&mut self, class: &EventClass, is_declared: &dyn Fn(&str) -> bool) -> Rule {
        let (platform, name) = (self.system.platform_of(class), bare(&class.name));
        let field = |name| class.field_in(Scope::Payload, name);
        let reading = match Edge::of(platform, class) {
            // Another tracer's switch is plain enough; its other events may mean anything.
            _ if !(platform.is_linux() && platform.describes(&class.name))
                && name != "sched_switch" =>
            {
                None
            }
            _ if class.name.starts_with("perf:") => {
                let recorded = &mut self.recorded[class.trace];
                switch_records::reading(class, is_declared, recorded).map(Reading::SwitchRecord)
            }
            Some(Edge::NumberedExit) if class.name != RAW_EXIT => return Rule::Call(None),
            Some(Edge::NumberedEntry | Edge::NumberedExit) => {
                return Numbered::of(class).map_or(Rule::Ignore, |it| Rule::Numbered(Box::new(it)));
            }
            Some(Edge::Entry(call)) if call.ends_with("sigreturn") => {
                Some(Reading::CallMark(self.label(call)))
            }
            Some(Edge::Entry(call)) => return Rule::Call(Some(self.label(call))),
            Some(Edge::Exit("wait4" | "waitpid")) => {
                field("ret").map(|ret| Reading::WaitExit { ret })
            }
            Some(Edge::Exit(_)) => return Rule::Call(None),
            None => {
                let recorded = &mut self.recorded[class.trace];
                let thread = threads::reading(class, name, recorded).map(Reading::Thread);
                thread.or_else(|| {
                    resources::reading(platform, class, is_declared, recorded)
                        .map(Reading::Resource)
                })
            }
        };
        reading.map_or(Rule::Ignore, |reading| Rule::Other(Box::new(reading)))
    }

    /// The short way for most events: the label of the call that this enters, or none if it ends
    /// one, where that is all it tells.
    #[inline(always)]
    pub fn call<'e>(&self, class: usize, event: impl FnOnce() -> Event<'e>) -> Option<Option<u32>> {
        match &self.rules[class] {
            _ if self.witnesses[class].is_some() => None,
            Rule::Call(label) => Some(*label),
            Rule::Numbered(call) => call.plain(&event()),
            _ => None,
        }
    }

    /// Calls `tell` with what the event says. `event` is called only if its fields are needed.
    #[inline]
    pub fn read<'e>(
        &mut self,
        class: usize,
        event: impl FnOnce() -> Event<'e>,
        tell: impl FnOnce(Fact<'_>),
    ) {
        match &mut self.rules[class] {
            Rule::Ignore | Rule::Mapped => {}
            Rule::Call(Some(label)) => tell(Fact::CallEntry(*label)),
            Rule::Call(None) => tell(Fact::CallExit { waited: None }),
            Rule::Numbered(call) => tell(call.fact(self.system, &event(), |name| {
                intern(name, &mut self.labels, &mut self.label_indexes)
            })),
            Rule::Other(reading) => {
                let event = event();
                let fact = match &mut **reading {
                    Reading::WaitExit { ret } => Some(Fact::CallExit {
                        waited: number(&event, ret),
                    }),
                    Reading::CallMark(label) => Some(Fact::CallMark(*label)),
                    Reading::Thread(reading) => reading
                        .fact(&event, self.system.platform_of(event.class))
                        .inspect(|fact| self.layouts[event.class.trace].note(fact)),
                    Reading::SwitchRecord(reading) => reading.fact(&event),
                    Reading::Resource(reading) => reading.fact(&event),
                };
                if let Some(fact) = fact {
                    tell(fact);
                }
            }
        }
    }
}

fn words(platform: &Platform, class: &EventClass, name: &str) -> Option<Words> {
    let field = class.field_in(Scope::Payload, name)?;
    Words::of(
        platform,
        class,
        Scope::Payload,
        name,
        field.types(class).first()?,
    )
}

fn intern(text: &str, labels: &mut Vec<String>, indexes: &mut HashMap<String, u32>) -> u32 {
    *indexes.entry(text.into()).or_insert_with(|| {
        labels.push(text.into());
        labels.len() as u32 - 1
    })
}
