//! The call that each thread is in: a system call, or an RTOS's call that blocks.

use foldhash::HashSet;
use serde::{Deserialize, Serialize};
use sillage_model::{Descriptor, Event, EventClass, Field, Scope};
use sillage_system::calls::{Argument, ByCall, Call};
use sillage_system::{NO_PATH, System};

use super::{Seen, Start};
use crate::Cast;
use crate::limits::{Limit, or_in_tests};
use crate::names::{Name, Names};

const FUTEXES: Limit = Limit {
    most: or_in_tests(1 << 20, 1 << 10),
    things: "futexes that are known to be no mutex",
    consequence: "further ones are taken for mutexes, so a wait for work may count as one for a lock",
};

/// The futexes that were waited on as no mutex is.
#[derive(Default)]
pub struct PlainFutexes {
    addresses: HashSet<u64>,
    is_cut: bool,
}

impl PlainFutexes {
    #[inline]
    fn add(&mut self, address: u64) {
        if self.addresses.len() < FUTEXES.most {
            self.addresses.insert(address);
        } else if !self.is_cut {
            self.is_cut = !self.contains(address);
        }
    }

    pub fn contains(&self, address: u64) -> bool {
        self.addresses.contains(&address)
    }

    pub fn passed(&self) -> Option<Limit> {
        self.is_cut.then_some(FUTEXES)
    }
}

/// What a call is about.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub enum Subject {
    #[default]
    None,
    /// A path, or words for a socket or the like.
    File(Name),
    /// One whose file the trace does not tell.
    Descriptor(i32),
    /// One that a call refused with EBADF.
    BadDescriptor(i32),
    /// A path that the tracer did not copy.
    SomePath,
    /// A futex, or an RTOS's object, that the call waits on.
    Lock(Lock, u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Lock {
    Futex,
    Kernel,
    /// These two are an RTOS's.
    Mutex,
    Semaphore,
}

impl Lock {
    pub fn noun(self) -> &'static str {
        ["futex", "kernel lock", "mutex", "semaphore"][self as usize]
    }
}

impl Subject {
    pub fn text(self, cast: &Cast) -> Option<String> {
        Some(match self {
            Self::None => return None,
            Self::File(name) => cast.text(name).into(),
            Self::Descriptor(number) => format!("fd {number} ({NO_PATH})"),
            Self::BadDescriptor(number) => format!("fd {number}"),
            Self::SomePath => format!("a file ({NO_PATH})"),
            Self::Lock(lock, address) => format!("{} {address:#x}", lock.noun()),
        })
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct OpenCall {
    pub name: Name,
    /// The second is the other descriptor of a call such as `splice`.
    pub subjects: [Subject; 2],
    pub start: Start,
    pub is_system_call: bool,
}

/// An entry or an exit.
pub struct Step<'a> {
    /// `None` if the event does not tell which call returns.
    pub name: Option<Name>,
    pub is_exit: bool,
    form: Form<'a>,
}

enum Form<'a> {
    System(&'a Call, &'a Known),
    Blocking(&'a Blocking),
}

pub struct Calls {
    known: ByCall<Known>,
    /// By class.
    blocking: Vec<Option<Box<Blocking>>>,
    /// By class. Where both `raw_syscalls` and `syscalls` were recorded, one of them is left out.
    is_repeat: Vec<bool>,
}

struct Known {
    name: Option<Name>,
    takes_path: bool,
    /// `rt_sigreturn` has no exit. The one that ftrace logs for it has no number, and no result.
    is_unpaired: bool,
    /// The address, the operation and the value.
    futex: Option<[Option<Argument>; 3]>,
}

/// One of Zephyr's events for a call that has had to wait.
struct Blocking {
    name: Name,
    lock: Lock,
    /// The object as it begins to wait, or the result as it returns.
    field: Field,
    is_exit: bool,
}

impl Blocking {
    fn of(class: &EventClass, names: &mut Names) -> Option<Self> {
        let (call, edge) = class.name.rsplit_once('_')?;
        let lock = match call {
            "mutex_lock" => Lock::Mutex,
            "semaphore_take" => Lock::Semaphore,
            _ => return None,
        };
        let field = match edge {
            "blocking" => "id",
            "exit" => "ret",
            _ => return None,
        };
        let field = class.field_in(Scope::Payload, field)?;
        Some(Self {
            name: names.add(call),
            lock,
            field,
            is_exit: edge == "exit",
        })
    }
}

impl Known {
    fn of(call: &Call, class: &EventClass, names: &mut Names) -> Self {
        let argument = |name| call.argument(class, &[name]);
        Self {
            name: (!call.name.is_empty()).then(|| names.add_past_limit(&call.name)),
            is_unpaired: call.name.ends_with("sigreturn")
                || call.is_exit && &*call.name == sillage_system::calls::UNKNOWN,
            takes_path: call
                .argument(class, &sillage_system::calls::PATHS)
                .is_some(),
            futex: matches!(&*call.name, "futex" | "futex_time32" | "futex_time64")
                .then(|| ["uaddr", "op", "val"].map(argument)),
        }
    }
}

impl Calls {
    pub fn new(system: &System, names: &mut Names) -> Self {
        let mut blocking = |class: &EventClass| {
            system.rtos_map(class.trace)?;
            Blocking::of(class, names).map(Box::new)
        };
        let has = |trace, prefix| {
            (system.classes().iter()).any(|it| it.trace == trace && it.name.starts_with(prefix))
        };
        let has_both = Vec::from_iter((0..system.platforms.len()).map(|trace| {
            system.platforms[trace].uses_kernel_names()
                && has(trace, "raw_syscalls:")
                && has(trace, "syscalls:")
        }));
        let is_repeat = |class: &EventClass| {
            has_both[class.trace]
                && class.name.starts_with("raw_") != system.platform_of(class).knows_architecture()
        };
        Self {
            is_repeat: system.classes().iter().map(is_repeat).collect(),
            known: ByCall::default(),
            blocking: system.classes().iter().map(&mut blocking).collect(),
        }
    }

    pub fn includes(&self, system: &System, class: usize) -> bool {
        system.is_call(class) && !self.is_repeat[class] || self.blocking[class].is_some()
    }

    #[inline(always)]
    pub fn step<'a>(
        &'a mut self,
        system: &'a System,
        event: &Event<'_>,
        names: &mut Names,
    ) -> Option<Step<'a>> {
        let Some(call) = system.call_of(event) else {
            let blocking = self.blocking[event.row.class as usize].as_deref()?;
            return Some(Step {
                name: Some(blocking.name),
                is_exit: blocking.is_exit,
                form: Form::Blocking(blocking),
            });
        };
        let known = self.known.get(call, || Known::of(call, event.class, names));
        Some(Step {
            name: known.name,
            is_exit: call.is_exit,
            form: Form::System(call, known),
        })
    }
}

impl Step<'_> {
    #[inline(always)]
    pub fn is_unpaired(&self) -> bool {
        matches!(self.form, Form::System(_, known) if known.is_unpaired)
    }

    #[inline(always)]
    pub fn result(&self, event: &Event<'_>) -> Option<i64> {
        match self.form {
            Form::System(call, _) => call.result(event),
            Form::Blocking(blocking) => Some(event.integer(&blocking.field)? as i64),
        }
    }

    /// Fills `open` in place: to copy what was just written would stall on every call.
    #[inline(always)]
    pub fn enter(
        &self,
        seen: &Seen<'_>,
        names: &mut Names,
        plain_futexes: &mut PlainFutexes,
        open: &mut OpenCall,
    ) {
        let event = seen.event;
        (open.name, open.start, open.subjects) = (
            self.name.unwrap_or_default(),
            seen.start,
            Default::default(),
        );
        open.is_system_call = matches!(self.form, Form::System(..));
        match self.form {
            Form::Blocking(Blocking { lock, field, .. }) => {
                open.subjects[0] = Subject::Lock(*lock, event.integer(field).unwrap_or(0) as u64);
            }
            Form::System(
                _,
                Known {
                    futex: Some(arguments),
                    ..
                },
            ) => {
                let arguments = arguments.each_ref().map(|it| it.as_ref()?.read(event));
                if let Some((address, is_as_mutex)) = awaited_futex(arguments) {
                    open.subjects[0] = Subject::Lock(Lock::Futex, address);
                    if !is_as_mutex {
                        plain_futexes.add(address);
                    }
                }
            }
            Form::System(
                call,
                Known {
                    takes_path: true, ..
                },
            ) => open.subjects[0] = path_of(call, seen, names),
            Form::System(..) => {
                for (subject, descriptor) in open.subjects.iter_mut().zip(event.descriptors()) {
                    *subject = file_of(descriptor, names);
                }
            }
        }
    }
}

#[inline]
fn file_of(descriptor: &Descriptor, names: &mut Names) -> Subject {
    match &descriptor.name {
        Some(name) => Subject::File(names.add_shared(name)),
        None => Subject::Descriptor(descriptor.number),
    }
}

fn path_of(call: &Call, seen: &Seen<'_>, names: &mut Names) -> Subject {
    let event = seen.event;
    let path = call.path.as_ref().and_then(|path| event.text(path));
    let number = call.directory.as_ref().and_then(|it| it.read(event));
    let directory = event
        .descriptors()
        .find(|it| number.map(|it| it as i32) == Some(it.number));
    match (path.map(String::from_utf8_lossy), directory) {
        // With AT_EMPTY_PATH, the call is about the descriptor itself.
        (Some(path), Some(descriptor)) if path.is_empty() => file_of(descriptor, names),
        (Some(path), directory) if !path.is_empty() => {
            let directory = directory.and_then(|it| it.name.as_deref());
            Subject::File(names.add(&sillage_system::join(directory, &path)))
        }
        _ => Subject::SomePath,
    }
}

/// Its address, and whether this could be a wait for a mutex: one with priority inheritance, or
/// for the 2 by which the C libraries and Rust mean a mutex that has waiters.
fn awaited_futex([address, operation, value]: [Option<i64>; 3]) -> Option<(u64, bool)> {
    const WAIT: i64 = 0;
    const LOCK_PI: i64 = 6;
    const WAIT_BITSET: i64 = 9;
    const WAIT_REQUEUE_PI: i64 = 11;
    const LOCK_PI2: i64 = 13;
    // The bits above are FUTEX_PRIVATE_FLAG and FUTEX_CLOCK_REALTIME.
    let is_as_mutex = match operation? & 0x7f {
        LOCK_PI | LOCK_PI2 => true,
        WAIT | WAIT_BITSET => value.map(|value| value as u32) == Some(2),
        WAIT_REQUEUE_PI => false,
        _ => return None,
    };
    Some((address? as u64, is_as_mutex))
}
