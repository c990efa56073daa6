//! The events of system calls, however a tracer spells them and wherever it puts their arguments.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use sillage_catalog::Platform;
use sillage_model::{Event, EventClass, Field, Scope, Type, Value};

use crate::{System, Words};

/// Numbers below this have a name each. The bound keeps a damaged trace from making them without end.
pub const NUMBERS: usize = 8192;

/// The name of a call whose number is not told, or is none.
pub const UNKNOWN: &str = "unknown system call";

/// Arguments that are open descriptors.
const DESCRIPTORS: &str = "fd fildes oldfd dfd olddfd newdfd from_dfd to_dfd epfd fd_in fd_out \
    fdin fdout in_fd out_fd mqdes pidfd ufd fanotify_fd fs_fd group_fd ruleset_fd mountdirfd";

/// Arguments that are the path which a call works on.
pub const PATHS: [&str; 6] = [
    "filename",
    "pathname",
    "path",
    "oldname",
    "specialfile",
    "dir_name",
];

/// What a class's events are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edge<'a> {
    Entry(&'a str),
    /// The name is empty in LTTng before 2.6, which has one such event for all calls.
    Exit(&'a str),
    /// The field `id` tells which call it is.
    NumberedEntry,
    NumberedExit,
}

impl<'a> Edge<'a> {
    pub fn of(platform: &Platform, class: &'a EventClass) -> Option<Self> {
        let name = class.name.rsplit(':').next()?;
        let name = name.strip_prefix("compat_").unwrap_or(name);
        let strip = |prefixes: &[&str]| prefixes.iter().find_map(|it| name.strip_prefix(it));
        let edge = match name {
            "sys_enter" | "sys_unknown" | "syscall_entry_unknown" => Self::NumberedEntry,
            "syscall_exit_unknown" => Self::NumberedExit,
            "sys_exit" if class.name.starts_with("raw_syscalls:") => Self::NumberedExit,
            "sys_exit" if class.field_in(Scope::Payload, "ret").is_some() => Self::Exit(""),
            "exit_syscall" => Self::Exit(""),
            // This is also how old LTTng named the entry of two calls.
            "sys_exit_group" | "sys_exit" => Self::Entry(&name[4..]),
            _ => (strip(&["syscall_exit_", "sys_exit_"]).map(Self::Exit))
                .or_else(|| strip(&["syscall_entry_", "sys_enter_", "sys_"]).map(Self::Entry))?,
        };
        (platform.is_linux() && platform.describes(&class.name)).then_some(edge)
    }

    /// Whether a field of the payload is a descriptor, or registers that may hold some.
    pub(crate) fn has_descriptors_in(self, field: &str) -> bool {
        match self {
            Self::Entry(call) => is_descriptor(call, field),
            Self::NumberedEntry => field == "args",
            Self::Exit(_) | Self::NumberedExit => false,
        }
    }
}

fn is_descriptor(call: &str, argument: &str) -> bool {
    !matches!(call, "pipe" | "pipe2" | "close_range")
        && DESCRIPTORS.split(' ').any(|it| it == argument)
}

/// The entries into one call, or the exits from it, in the events of one class.
#[derive(Debug)]
pub struct Call {
    /// Small, and unique in the system: for tables of what else is known of the call.
    pub id: usize,
    pub name: Box<str>,
    pub is_exit: bool,
    pub descriptors: Vec<Argument>,
    /// Only LTTng records the text of a path.
    pub path: Option<Field>,
    /// The descriptor that a relative `path` starts from.
    pub directory: Option<Argument>,
    result: Option<(Field, u32)>,
    /// The array of registers, and the names of the arguments in them.
    registers: Option<(Field, Vec<&'static str>)>,
}

#[derive(Clone, Debug)]
pub struct Argument {
    field: Field,
    register: Option<usize>,
}

impl Argument {
    /// Only the bits of the argument's own type mean anything.
    #[inline]
    pub fn read(&self, event: &Event<'_>) -> Option<i64> {
        let value = match self.register {
            None => event.integer(&self.field),
            Some(place) => match event.get(&self.field)?.value() {
                Value::Array(mut registers) => registers.nth(place)?.integer(),
                _ => None,
            },
        };
        Some(value? as i64)
    }
}

impl Call {
    fn new(id: usize, name: &str, is_exit: bool, class: &EventClass, on: &Platform) -> Self {
        let field = |name: &str| class.field_in(Scope::Payload, name);
        let type_of = |field: &Field| field.types(class).first().copied();
        let registers = field("args").filter(|_| field("id").is_some());
        let mut call = Self {
            id,
            name: name.into(),
            is_exit,
            descriptors: Vec::new(),
            directory: None,
            path: (PATHS.into_iter().filter_map(field))
                .find(|field| matches!(type_of(field), Some(Type::Text(_)))),
            result: field("ret").and_then(|field| match type_of(&field)? {
                Type::Integer(_) if class.name.starts_with("compat_") => Some((field, 32)),
                Type::Integer(integer) => Some((field, integer.bits.clamp(1, 64))),
                _ => None,
            }),
            registers: registers.map(|field| (field, on.argument_names(name))),
        };
        let names: Vec<&str> = match (&call.registers, class.scope(Scope::Payload)) {
            _ if is_exit => Vec::new(),
            (Some((_, names)), _) => names.clone(),
            (None, payload) => (payload.iter().flat_map(|it| it.members()))
                .map(|member| member.name.as_str())
                .collect(),
        };
        let names = names.into_iter().filter(|it| is_descriptor(name, it));
        call.descriptors = (names.filter_map(|it| call.argument(class, &[it])).take(2)).collect();
        call.directory = call.argument(class, &["dfd", "olddfd"]);
        call
    }

    /// The first of `names` that the call has. `class` must be its own.
    pub fn argument(&self, class: &EventClass, names: &[&str]) -> Option<Argument> {
        names.iter().find_map(|name| match &self.registers {
            Some((field, known)) => Some(Argument {
                field: field.clone(),
                register: Some(known.iter().position(|it| it == name)?),
            }),
            None => Some(Argument {
                field: class.field_in(Scope::Payload, name)?,
                register: None,
            }),
        })
    }

    /// What an exit returns, with its sign, however the field is declared.
    #[inline]
    pub fn result(&self, event: &Event<'_>) -> Option<i64> {
        let (field, bits) = self.result.as_ref()?;
        Some((event.integer(field)? as i64) << (64 - bits) >> (64 - bits))
    }
}

pub(crate) struct Calls {
    by_class: Vec<Option<Form>>,
    next_id: AtomicUsize,
}

enum Form {
    Named(Box<Call>),
    Numbered(Box<Numbered>),
}

struct Numbered {
    id: Field,
    is_exit: bool,
    /// By number, once it has come. The last is for all other numbers.
    calls: OnceLock<Vec<OnceLock<Box<Call>>>>,
}

impl Calls {
    pub fn new(system: &System) -> Self {
        let form = |(index, class): (usize, &EventClass)| {
            let platform = system.platform_of(class);
            let edge =
                Edge::of(platform, class).filter(|_| system.rtos_map(class.trace).is_none())?;
            let is_exit = matches!(edge, Edge::Exit(_) | Edge::NumberedExit);
            let name = match (edge, class.field_in(Scope::Payload, "id")) {
                (Edge::Entry(name) | Edge::Exit(name), _) => name,
                (_, None) => UNKNOWN,
                (_, Some(id)) => {
                    let calls = OnceLock::new();
                    return Some(Form::Numbered(Box::new(Numbered { id, is_exit, calls })));
                }
            };
            let call = Call::new(index, name, is_exit, class, platform);
            Some(Form::Named(Box::new(call)))
        };
        Self {
            by_class: system.classes().iter().enumerate().map(form).collect(),
            next_id: system.classes().len().into(),
        }
    }

    #[inline]
    pub fn includes(&self, class: usize) -> bool {
        self.by_class[class].is_some()
    }

    pub fn may_have_descriptors(&self, class: usize) -> bool {
        match &self.by_class[class] {
            Some(Form::Named(call)) => !call.descriptors.is_empty(),
            Some(Form::Numbered(numbered)) => !numbered.is_exit,
            None => false,
        }
    }

    #[inline]
    pub fn of(&self, system: &System, event: &Event<'_>) -> Option<&Call> {
        match self.by_class[event.row.class as usize].as_ref()? {
            Form::Named(call) => Some(call),
            Form::Numbered(numbered) => Some(self.by_number(system, numbered, event)),
        }
    }

    fn by_number<'a>(&self, system: &System, form: &'a Numbered, event: &Event<'_>) -> &'a Call {
        let number = (event.integer(&form.id)).and_then(|id| usize::try_from(id).ok());
        let number = number.filter(|&number| number < NUMBERS);
        let calls = (form.calls).get_or_init(|| (0..=NUMBERS).map(|_| OnceLock::new()).collect());
        calls[number.unwrap_or(NUMBERS)].get_or_init(|| {
            let (class, platform) = (event.class, system.platform_of(event.class));
            let mut name = String::new();
            if let Some(id) = event.get(&form.id).filter(|_| number.is_some())
                && let Some(words) = Words::of(platform, class, Scope::Payload, "id", id.ty)
            {
                words.describe(id, Some(event), &mut name);
            }
            if name.is_empty() || name.contains(' ') || name == "unknown" {
                name = number.map_or(UNKNOWN.into(), |it| format!("system call {it}"));
            }
            let id = self.next_id.fetch_add(1, Ordering::Relaxed);
            Box::new(Call::new(id, &name, form.is_exit, class, platform))
        })
    }
}

/// Something for each [`Call`], made when it first comes.
#[derive(Clone)]
pub struct ByCall<T>(Vec<Option<T>>);

impl<T> Default for ByCall<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> ByCall<T> {
    #[inline]
    pub fn get(&mut self, call: &Call, make: impl FnOnce() -> T) -> &T {
        if call.id >= self.0.len() {
            self.0.resize_with(call.id + 1, || None);
        }
        self.0[call.id].get_or_insert_with(make)
    }
}
