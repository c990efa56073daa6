//! The call that each thread is in: a system call, or an RTOS's call that blocks.

use serde::{Deserialize, Serialize};
use sillage_model::{Descriptor, EventClass, Field, Scope};
use sillage_system::calls::{Argument, ByCall, Call};
use sillage_system::{NO_PATH, System};

use super::{Seen, Start};
use crate::Cast;
use crate::names::{Name, Names};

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
    /// A path that the tracer did not copy.
    SomePath,
    /// A futex, or an RTOS's object, that the call waits on.
    Lock(Lock, u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Lock {
    /// With priority inheritance, or holding the 2 by which the C libraries and Rust mean a mutex
    /// that has waiters.
    MutexFutex,
    Futex,
    Mutex,
    Semaphore,
}

impl Lock {
    pub fn noun(self) -> &'static str {
        match self {
            Self::MutexFutex | Self::Futex => "futex",
            Self::Mutex => "mutex",
            Self::Semaphore => "semaphore",
        }
    }

    /// A thread may wait on the others because it has nothing to do.
    pub fn is_mutex(self) -> bool {
        matches!(self, Self::MutexFutex | Self::Mutex)
    }
}

impl Subject {
    pub fn text(self, cast: &Cast) -> Option<String> {
        Some(match self {
            Self::None => return None,
            Self::File(name) => cast.text(name).into(),
            Self::Descriptor(number) => format!("fd {number} ({NO_PATH})"),
            Self::SomePath => format!("a file ({NO_PATH})"),
            Self::Lock(lock, address) => format!("{} {address:#x}", lock.noun()),
        })
    }
}

#[derive(Clone, Copy, Debug)]
pub struct OpenCall {
    pub name: Name,
    /// The second is the other descriptor of a call such as `splice`.
    pub subjects: [Subject; 2],
    pub start: Start,
    pub is_system_call: bool,
}

pub enum Step {
    Enter(OpenCall),
    /// With no name if the event does not tell which call returns.
    Exit {
        name: Option<Name>,
        result: Option<i64>,
    },
}

pub struct Calls {
    known: ByCall<Known>,
    /// By class.
    blocking: Vec<Option<Box<Blocking>>>,
    /// By trace, whether it has both `raw_syscalls` and `syscalls`.
    has_both: Vec<bool>,
}

struct Known {
    name: Option<Name>,
    takes_path: bool,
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
            name: (!call.name.is_empty()).then(|| names.add(&call.name)),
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
        let has_both = |trace: usize| {
            system.platforms[trace].uses_kernel_names()
                && has(trace, "raw_syscalls:")
                && has(trace, "syscalls:")
        };
        Self {
            has_both: (0..system.platforms.len()).map(has_both).collect(),
            known: ByCall::default(),
            blocking: system.classes().iter().map(&mut blocking).collect(),
        }
    }

    /// Whether each entry and each exit may be recorded twice.
    #[inline]
    pub fn come_twice(&self, trace: u32) -> bool {
        self.has_both[trace as usize]
    }

    pub fn includes(&self, system: &System, class: usize) -> bool {
        system.is_call(class) || self.blocking[class].is_some()
    }

    #[inline]
    pub fn read(&mut self, system: &System, seen: &Seen<'_>, names: &mut Names) -> Option<Step> {
        let (event, start) = (seen.event, seen.start);
        let Some(call) = system.call_of(event) else {
            let Blocking {
                name,
                lock,
                field,
                is_exit,
            } = self.blocking[event.row.class as usize].as_deref()?;
            let value = event.integer(field)?;
            return Some(match is_exit {
                true => Step::Exit {
                    name: Some(*name),
                    result: Some(value as i64),
                },
                false => Step::Enter(OpenCall {
                    name: *name,
                    subjects: [Subject::Lock(*lock, value as u64), Subject::None],
                    start,
                    is_system_call: false,
                }),
            });
        };
        let known = self.known.get(call, || Known::of(call, event.class, names));
        if call.is_exit {
            return Some(Step::Exit {
                name: known.name,
                result: call.result(event),
            });
        }
        let subjects = match &known.futex {
            Some(arguments) => {
                let arguments = arguments.each_ref().map(|it| it.as_ref()?.read(event));
                [awaited_futex(arguments).unwrap_or_default(), Subject::None]
            }
            None if known.takes_path => [path_of(call, seen, names), Subject::None],
            None => {
                let mut descriptors = event.descriptors();
                [(); 2].map(|()| {
                    descriptors
                        .next()
                        .map_or(Subject::None, |it| file_of(it, names))
                })
            }
        };
        Some(Step::Enter(OpenCall {
            name: known.name?,
            subjects,
            start,
            is_system_call: true,
        }))
    }
}

#[inline]
fn file_of(descriptor: &Descriptor, names: &mut Names) -> Subject {
    match &descriptor.name {
        Some(name) => Subject::File(names.add(name)),
        None => Subject::Descriptor(descriptor.number),
    }
}

fn path_of(call: &Call, seen: &Seen<'_>, names: &mut Names) -> Subject {
    let path = call.path.as_ref().and_then(|path| seen.event.text(path));
    match (
        path.map(String::from_utf8_lossy),
        seen.event.descriptors().next(),
    ) {
        // With AT_EMPTY_PATH, the call is about the descriptor itself.
        (Some(path), Some(descriptor)) if path.is_empty() => file_of(descriptor, names),
        (Some(path), directory) if !path.is_empty() => {
            let directory = directory.and_then(|it| it.name.as_deref());
            Subject::File(names.add(&sillage_system::join(directory, &path)))
        }
        _ => Subject::SomePath,
    }
}

fn awaited_futex([address, operation, value]: [Option<i64>; 3]) -> Option<Subject> {
    const WAIT: i64 = 0;
    const LOCK_PI: i64 = 6;
    const WAIT_BITSET: i64 = 9;
    const WAIT_REQUEUE_PI: i64 = 11;
    const LOCK_PI2: i64 = 13;
    // The bits above are FUTEX_PRIVATE_FLAG and FUTEX_CLOCK_REALTIME.
    let lock = match operation? & 0x7f {
        LOCK_PI | LOCK_PI2 => Lock::MutexFutex,
        WAIT | WAIT_BITSET if value.map(|value| value as u32) == Some(2) => Lock::MutexFutex,
        WAIT | WAIT_BITSET | WAIT_REQUEUE_PI => Lock::Futex,
        _ => return None,
    };
    Some(Subject::Lock(lock, address? as u64))
}
