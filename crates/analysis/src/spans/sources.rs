//! Which events begin and end spans, and what the spans are called.

use std::collections::HashSet;
use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::quality::FixedState;
use sillage_model::{Event, EventClass, Field, Scope, Value};
use sillage_system::{System, Words};

use super::Pair;
use super::pair::Label;
use super::ros2::{self, Handles};
use crate::names::Name;
use crate::watch::{Seen, Shared};

const FUNCTION: &str = "function";
const MOST_ADDRESSES: usize = 1 << 20;

/// What a span's two events have in common.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Identity {
    pub source: &'static str,
    /// Events of different groups make no span.
    group: u32,
    /// An end with none is that of the innermost span of its group.
    key: Option<u64>,
}

impl Identity {
    pub fn is_like(self, other: Self) -> bool {
        self.group == other.group
    }

    pub fn ends(self, open: Self) -> bool {
        self.is_like(open) && self.key.is_none_or(|key| open.key == Some(key))
    }
}

pub struct Edge {
    pub identity: Identity,
    /// The name of the span that it begins. With none, it is an end.
    pub begins: Option<Name>,
    /// It is matched by its identity alone, in any thread.
    pub is_keyed: bool,
    /// As the tracer itself measured it.
    pub duration: Option<u64>,
}

enum Rule {
    Edge(Box<EdgeRule>),
    /// Text that a program wrote to `trace_marker`.
    Marker(Field),
    /// It tells what a ROS 2 callback is for.
    Handle,
}

struct EdgeRule {
    source: &'static str,
    group: String,
    begins: bool,
    key: Option<Field>,
    is_keyed: bool,
    naming: Naming,
}

enum Naming {
    /// After its group.
    Fixed,
    /// After the function at the address that is its key.
    Symbol,
    Callback,
    /// After a field's words, or else its value.
    Field(Box<Label>),
}

pub struct Sources {
    /// By class, with the number of its group.
    rules: Vec<Option<(Rule, u32)>>,
    handles: Handles,
    /// By group, process and key.
    names: HashMap<(u32, Option<i64>, u64), Name>,
}

/// By class.
pub fn classes_with_spans(system: &System) -> Vec<bool> {
    let begins = |rule: &Option<(Rule, u32)>| !matches!(rule, None | Some((Rule::Handle, _)));
    Sources::new(system, &[]).rules.iter().map(begins).collect()
}

pub fn may_have_spans(system: &System) -> bool {
    classes_with_spans(system).contains(&true)
}

fn rule(system: &System, class: &EventClass, is_declared: &dyn Fn(&str) -> bool) -> Option<Rule> {
    let field = |name: &str| class.field_in(Scope::Payload, name);
    let edge = |source, group: &str, begins, key, naming| {
        let group = group.into();
        Some(Rule::Edge(Box::new(EdgeRule {
            source,
            group,
            begins,
            key,
            is_keyed: false,
            naming,
        })))
    };
    let function = |group, begins, key| edge(FUNCTION, group, begins, field(key), Naming::Symbol);
    let (provider, name) = class.name.rsplit_once(':').unwrap_or(("", &class.name));
    let pair = |ends: &[&str], begin: &str| {
        let has_end = |stem: &&str| ends.iter().any(|end| is_declared(&format!("{stem}{end}")));
        let ended = ends.iter().find_map(|end| class.name.strip_suffix(end));
        let ended = ended.filter(|stem| is_declared(&format!("{stem}{begin}")));
        let begun = class.name.strip_suffix(begin).filter(has_end);
        (ended.map(|stem| (stem, false))).or(begun.map(|stem| (stem, true)))
    };
    match (provider, name) {
        ("lttng_ust_cyg_profile" | "lttng_ust_cyg_profile_fast", _) => {
            function("user", name == "func_entry", "addr")
        }
        ("ftrace", "funcgraph_entry" | "funcgraph_exit") => {
            function("kernel", name.ends_with("entry"), "func")
        }
        ("", "FUNCTION_ENTRY" | "FUNCTION_EXIT") => {
            function("firmware", name.ends_with("ENTRY"), "data")
        }
        ("", _) if name.starts_with("func_e") && field("callee").is_some() => {
            function("firmware", name.starts_with("func_entry"), "callee")
        }
        ("ros2", "callback_start" | "callback_end") => edge(
            "callback",
            "ros2",
            name.ends_with("start"),
            field("callback"),
            Naming::Callback,
        ),
        ("ros2", _) => ros2::describes_handles(name).then_some(Rule::Handle),
        ("ftrace", "print") => field("buf").map(Rule::Marker),
        ("", "lttng_logger") => field("msg").map(Rule::Marker),
        // `perf probe f` and `perf probe f%return`.
        _ if provider.starts_with("probe") => {
            let (stem, begins) = pair(&["__return"], "")?;
            edge(
                FUNCTION,
                stem.rsplit(':').next()?,
                begins,
                None,
                Naming::Fixed,
            )
        }
        // LTTng's `--function`.
        ("", _) if field("ip").and(field("parent_ip")).is_some() => {
            let (stem, begins) = pair(&["_exit", "_return"], "_entry")?;
            edge(FUNCTION, stem, begins, None, Naming::Fixed)
        }
        // Zephyr's calls into its kernel. Its interrupts have rows of their own.
        ("", _) if system.rtos_map(class.trace).is_some() && !name.starts_with("isr_") => {
            let (stem, begins) = pair(&["_exit"], "_enter")?;
            edge("kernel call", stem, begins, None, Naming::Fixed)
        }
        _ => None,
    }
}

impl Sources {
    pub fn new(system: &System, pairs: &[Pair]) -> Self {
        let classes = system.classes();
        let declared: HashSet<_> = classes
            .iter()
            .map(|class| (class.trace, class.name.as_str()))
            .collect();
        let built_in = |class: &EventClass| {
            let is_declared = |name: &str| declared.contains(&(class.trace, name));
            pairs
                .is_empty()
                .then(|| rule(system, class, &is_declared))?
        };
        let mut rules = Vec::from_iter(classes.iter().map(built_in));
        for pair in pairs {
            for (class, begins, key, label) in pair.classes.iter().cloned() {
                rules[class] = Some(Rule::Edge(Box::new(EdgeRule {
                    source: "pair",
                    group: pair.title.clone(),
                    begins,
                    is_keyed: key.is_some(),
                    key,
                    naming: label.map_or(Naming::Fixed, |it| Naming::Field(Box::new(it))),
                })));
            }
        }
        let mut groups = HashMap::default();
        let mut numbered = |rule: Rule| {
            let (next, group) = (
                groups.len() as u32 + 1,
                match &rule {
                    Rule::Edge(edge) => edge.group.clone(),
                    Rule::Marker(_) | Rule::Handle => return (rule, 0),
                },
            );
            (rule, *groups.entry(group).or_insert(next))
        };
        Self {
            rules: rules
                .into_iter()
                .map(|rule| rule.map(&mut numbered))
                .collect(),
            handles: Handles::default(),
            names: HashMap::default(),
        }
    }

    pub fn includes(&self, class: usize) -> bool {
        self.rules[class].is_some()
    }

    pub fn read(&mut self, seen: &Seen<'_>, shared: &mut Shared<'_>) -> Option<Edge> {
        let event = seen.event;
        let (rule, group) = match self.rules[event.row.class as usize].as_ref()? {
            (Rule::Edge(rule), group) => (rule, *group),
            (Rule::Marker(text), _) => return marker(event.text(text)?, shared),
            (Rule::Handle, _) => {
                // An address may be used again, for another callback.
                self.names.clear();
                self.handles
                    .learn(event, shared.process_of(seen), &shared.passed);
                return None;
            }
        };
        let key = rule.key.as_ref().and_then(|key| key_of(event, key));
        let begins = rule.begins.then(|| {
            let (pid, system) = (shared.process_of(seen), shared.system);
            if self.names.len() >= MOST_ADDRESSES {
                self.names.clear();
            }
            let known = match (&rule.naming, key) {
                (Naming::Field(label), _) => return shared.names.add(&words_of(event, label)),
                (Naming::Fixed, _) | (_, None) => (group, None, 0),
                (_, Some(key)) => (group, pid, key),
            };
            *self.names.entry(known).or_insert_with(|| {
                shared
                    .names
                    .add(&match (&rule.naming, rule.key.as_ref().zip(key)) {
                        (Naming::Symbol, Some((field, _))) => symbol_of(system, event, field),
                        (Naming::Callback, Some((_, key))) => self.handles.name(pid, key),
                        _ => rule.group.clone(),
                    })
            })
        });
        Some(Edge {
            identity: Identity {
                source: rule.source,
                group,
                key,
            },
            begins,
            is_keyed: rule.is_keyed,
            duration: (!rule.begins && rule.group == "kernel")
                .then(|| measured(event))
                .flatten(),
        })
    }
}

/// The function graph tracer leaves its own work out of the duration.
fn measured(event: &Event<'_>) -> Option<u64> {
    let (mut call, mut duration) = (None, None);
    for (name, view) in event.members(Scope::Payload) {
        match name {
            "calltime" => call = view.integer(),
            "rettime" => duration = Some(view.integer()? - call?),
            "duration" => duration = view.integer(),
            _ => {}
        }
    }
    duration?.try_into().ok()
}

fn hash(parts: impl std::hash::Hash) -> u64 {
    FixedState::default().hash_one(parts)
}

fn key_of(event: &Event<'_>, field: &Field) -> Option<u64> {
    let whole = || {
        event
            .get(field)
            .map(|view| hash(view.text().unwrap_or(&view.bytes[..view.size()])))
    };
    event
        .integer(field)
        .map(|number| number as u64)
        .or_else(whole)
}

fn text_of(event: &Event<'_>, field: &Field) -> String {
    match event.get(field).map(|view| view.value()) {
        Some(Value::Text(text)) => String::from_utf8_lossy(text).into(),
        _ => event
            .integer(field)
            .map_or("?".into(), |number| number.to_string()),
    }
}

fn words_of(event: &Event<'_>, (field, words): &Label) -> String {
    let mut text = String::new();
    let is_told = (words.as_ref().zip(event.get(field)))
        .is_some_and(|(words, view)| words.describe(view, Some(event), &mut text));
    if is_told && text != sillage_system::NO_PATH {
        text
    } else {
        text_of(event, field)
    }
}

fn symbol_of(system: &System, event: &Event<'_>, field: &Field) -> String {
    let (class, mut words) = (event.class, String::new());
    let (Some(address), Some(view)) = (event.integer(field), event.get(field)) else {
        return text_of(event, field);
    };
    let mut glossed = class
        .glosses
        .iter()
        .filter(|it| class.field_in(it.scope, &it.path).as_ref() == Some(field));
    let path = glossed.next().map(|it| it.path.as_str());
    let known = path.and_then(|path| {
        Words::of(
            system.platform_of(class),
            class,
            Scope::Payload,
            path,
            view.ty,
        )
    });
    if !known.is_some_and(|it| it.describe(view, Some(event), &mut words))
        || words.starts_with("0x")
    {
        return format!("{address:#x}");
    }
    // Without its line, a function keeps its name from one build to the next.
    let is_line = |place: &str| {
        place
            .rsplit_once(':')
            .is_some_and(|(_, line)| line.parse::<u32>().is_ok())
    };
    match words.rsplit_once(" at ") {
        Some((name, place)) if is_line(place) => name.into(),
        _ => words,
    }
}

/// `B|pid|name` and `E`, as systrace and Perfetto read them, or `S|pid|name|cookie` and `F` with
/// the same for spans that do not nest.
fn marker(text: &[u8], shared: &mut Shared<'_>) -> Option<Edge> {
    let text = String::from_utf8_lossy(text.trim_ascii());
    let mut parts = text.splitn(3, '|');
    let (kind, pid, rest) = (parts.next()?, parts.next(), parts.next());
    let (name, key) = match kind {
        "B" => (Some(rest?), None),
        "E" => (None, None),
        "S" | "F" => (
            (kind == "S").then_some(rest?.rsplit_once('|')?.0),
            Some(hash((pid, rest))),
        ),
        _ => return None,
    };
    Some(Edge {
        identity: Identity {
            source: "marker",
            group: 0,
            key,
        },
        begins: name.map(|name| shared.names.add(name)),
        is_keyed: key.is_some(),
        duration: None,
    })
}
