//! How long threads waited for futexes, for the kernel's locks, and for an RTOS's.

use foldhash::{HashMap, HashSet};
use sillage_model::{EventClass, Field, Scope};
use sillage_system::System;
use sillage_timeline::{Change, Recorder, State, TrackId};

use super::table::{Heading, Layout, THREAD_COLUMNS};
use super::{Cell, Column, Request, Summing, Table};
use crate::cast::PerThread;
use crate::limits::{Limit, or_in_tests};
use crate::names::Name;
use crate::stats::{Case, Detail, Tallies};
use crate::watch::{Follower, Lock, Needs, OpenCall, Return, Seen, Shared, Start, Subject};
use crate::{Cast, ThreadId};

const EAGAIN: i64 = -11;
/// More at once means that their ends are not seen.
const OPEN_WAITS: Limit = Limit {
    most: or_in_tests(1 << 17, 1 << 10),
    things: "open waits for the kernel's locks",
    consequence: "those that were open have no duration, even if their ends were recorded",
};

const COLUMNS: &[Column] = &[
    ("kind", Some("kind")),
    ("address", None),
    ("pid", Some("pid")),
    ("waiters", Some("waiters")),
];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key {
    /// An address is its process's.
    User {
        trace: u32,
        pid: Option<i64>,
        lock: Lock,
        address: u64,
    },
    Kernel {
        trace: u32,
        name: Option<Name>,
        address: u64,
    },
}

#[derive(Default)]
struct Waits {
    /// For a kernel lock: `contention_begin`'s flags.
    flags: Option<u8>,
    threads: HashSet<ThreadId>,
}

struct KernelEvent {
    is_begin: bool,
    address: Field,
    name: Option<Field>,
    flags: Option<Field>,
}

/// An interrupt may wait for another lock while a thread waits, and with no thread there is only the CPU.
type Waiter = (Result<ThreadId, (u32, Option<u32>)>, u64);

pub struct Locks<'a> {
    request: &'a Request,
    /// By class.
    events: Vec<Option<KernelEvent>>,
    in_kernel: HashMap<Waiter, (Start, Key)>,
    /// The lock that each thread's call waits for, and who last woke it.
    in_calls: PerThread<(Option<Key>, Option<TrackId>)>,
    by_lock: Tallies<Key, Waits>,
    by_thread: Tallies<ThreadId>,
}

fn kernel_event(class: &EventClass, has_contention: bool) -> Option<KernelEvent> {
    let field = |name| class.field_in(Scope::Payload, name);
    let (is_begin, address) = match class.name.rsplit(':').next()? {
        "contention_begin" => (true, "lock_addr"),
        "contention_end" => (false, "lock_addr"),
        // These need CONFIG_LOCK_STAT, and tell of the same waits.
        "lock_contended" if !has_contention => (true, "lockdep_addr"),
        "lock_acquired" if !has_contention => (false, "lockdep_addr"),
        _ => return None,
    };
    Some(KernelEvent {
        is_begin,
        address: field(address)?,
        name: field("name"),
        flags: field("flags"),
    })
}

/// From the bits SPIN, READ, WRITE, RT, PERCPU and MUTEX.
fn kernel_kind(flags: Option<u8>) -> &'static str {
    match flags {
        Some(flags) if flags & 32 != 0 => "kernel mutex",
        Some(flags) if flags & 16 != 0 => "per-CPU rwsem",
        Some(flags) if flags & 8 != 0 => "real-time lock",
        Some(1) => "spinlock",
        Some(3 | 5) => "rwlock",
        Some(2 | 4) => "rwsem",
        Some(0) => "kernel semaphore",
        _ => "kernel lock",
    }
}

impl<'a> Locks<'a> {
    pub fn new(request: &'a Request, system: &System) -> Self {
        let has_contention = system
            .classes()
            .iter()
            .any(|it| it.name.ends_with("contention_begin"));
        Self {
            request,
            events: (system.classes().iter())
                .map(|it| kernel_event(it, has_contention))
                .collect(),
            in_kernel: HashMap::default(),
            in_calls: PerThread::default(),
            by_lock: Default::default(),
            by_thread: Tallies::default(),
        }
    }

    /// Each wait counts as untimed until its end is seen.
    fn begin(&mut self, key: Key, start: Start, thread: Option<ThreadId>) -> bool {
        let is_wanted = self.request.selection.admits(start, thread);
        if is_wanted {
            let tally = self.by_lock.of(key);
            tally.untimed += 1;
            tally.more.threads.extend(thread);
        }
        is_wanted
    }

    fn end(&mut self, key: Key, case: Case, subject: Subject) {
        let tally = self.by_lock.of(key);
        tally.untimed -= 1;
        tally.add(case, self.request.worst);
        if let Some(thread) = case.thread {
            self.by_thread.of(thread).add(
                Case {
                    detail: Detail::On(subject),
                    ..case
                },
                self.request.worst,
            );
        }
    }
}

impl Follower for Locks<'_> {
    fn needs(&self) -> Needs {
        Needs::Calls
    }

    fn wants(&self, class: usize) -> bool {
        self.events[class].is_some()
    }

    fn change(&mut self, track: TrackId, change: Change, _: &mut Shared<'_>) {
        if change.state == Some(State::Woken) {
            self.in_calls.of_track(track).1 =
                Some(change.value).filter(|&it| it != Change::NO_VALUE);
        }
    }

    fn entered(&mut self, thread: ThreadId, call: &OpenCall, seen: &Seen<'_>, shared: &Shared<'_>) {
        if let Subject::Lock(lock, address) = call.subjects[0] {
            let key = Key::User {
                trace: call.start.trace,
                pid: shared.process_of(seen),
                lock,
                address,
            };
            *self.in_calls.of(thread) = (
                self.begin(key, call.start, Some(thread)).then_some(key),
                None,
            );
        }
    }

    fn returned(&mut self, exit: &Return<'_>, _: &Shared<'_>) {
        if let Some(call) = exit.call
            && let subject @ Subject::Lock(..) = call.subjects[0]
            && let (Some(key), waker) = std::mem::take(self.in_calls.of(exit.thread))
        {
            // The futex had changed already, so there was no wait.
            if call.is_system_call && exit.result == Some(EAGAIN) {
                return self.by_lock.of(key).untimed -= 1;
            }
            let detail = waker.map_or(Detail::None, Detail::WokenBy);
            self.end(
                key,
                Case::new(call.start, exit.end.time, Some(exit.thread), detail),
                subject,
            );
        }
    }

    fn event(&mut self, seen: &Seen<'_>, shared: &mut Shared<'_>) {
        let (event, now) = (seen.event, seen.start);
        let Some(fields) = &self.events[event.row.class as usize] else {
            return;
        };
        let address = event.integer(&fields.address).unwrap_or(0) as u64;
        let waiter = (seen.thread.ok_or((now.trace, now.cpu)), address);
        let open = self.in_kernel.remove(&waiter);
        let open = open.filter(|open| !shared.is_broken(seen.thread, open.0));
        let thread = seen.thread.filter(|_| seen.scene.service().is_none());
        match (fields.is_begin, open) {
            // A mutex spins first, and begins again when it sleeps.
            (true, Some(open)) => _ = self.in_kernel.insert(waiter, open),
            (true, None) => {
                let name = fields.name.as_ref().and_then(|name| event.text(name));
                let name = name.map(|name| shared.names.add(&String::from_utf8_lossy(name)));
                let flags = fields
                    .flags
                    .as_ref()
                    .and_then(|it| Some(event.integer(it)? as u8));
                let key = Key::Kernel {
                    trace: now.trace,
                    name,
                    address,
                };
                if self.in_kernel.len() >= OPEN_WAITS.most {
                    shared.passed.add(OPEN_WAITS);
                    self.in_kernel.clear();
                }
                if self.begin(key, now, thread) {
                    self.by_lock.of(key).more.flags = flags;
                    self.in_kernel.insert(waiter, (now, key));
                }
            }
            (false, Some((start, key))) => self.end(
                key,
                Case::new(start, now.time, thread, Detail::None),
                Subject::None,
            ),
            (false, None) => {}
        }
    }
}

impl Summing for Locks<'_> {
    fn tables(
        mut self: Box<Self>,
        cast: &Cast,
        system: &System,
        notes: &mut Vec<String>,
    ) -> Vec<Table> {
        let has_calls = (system.classes().iter())
            .any(|it| it.name.ends_with("_futex") || it.name.ends_with(":sys_enter"));
        let is_empty = self.by_lock.rows.is_empty();
        if system.is_rtos() {
            notes.extend(is_empty.then(|| "of an RTOS's locks, only Zephyr's mutex_lock_blocking and semaphore_take_blocking are known".into()));
        } else if !system.has_linux() {
            notes.extend(is_empty.then(|| "only Linux's and Zephyr's locks are known; `report spans --pair BEGIN,END` times any two events".into()));
        } else {
            let calls = crate::notes::command(system, "--syscall futex", "syscalls:sys_*_futex");
            notes.extend((!has_calls).then(|| {
                format!("this trace cannot show waits for futexes; to record that: {calls}")
            }));
            notes.extend(crate::notes::architecture(system));
            let kernel = crate::notes::command(system, "'lock_*'", "lock:contention_*");
            let how = match Recorder::of(system) {
                Some(Recorder::Perf | Recorder::TraceCmd) => "",
                _ => ", whose events need CONFIG_LOCK_STAT",
            };
            let has_kernel = self.events.iter().any(Option::is_some);
            notes.extend((!has_kernel).then(|| {
                format!("this trace cannot show waits for the kernel's locks{how}; to record that: {kernel}")
            }));
        }
        let with = (cast, self.request, &self.request.names[..]);
        let describe = |key, waits: &Waits| {
            let (name, kind, address, pid) = match key {
                Key::User {
                    pid, lock, address, ..
                } => {
                    let kind = if cast.is_mutex(Subject::Lock(lock, address)) {
                        "mutex"
                    } else {
                        lock.noun()
                    };
                    (format!("{} {address:#x}", lock.noun()), kind, address, pid)
                }
                Key::Kernel { name, address, .. } => {
                    let name = name.map_or("lock", |name| cast.text(name));
                    (
                        format!("{name} {address:#x}"),
                        kernel_kind(waits.flags),
                        address,
                        None,
                    )
                }
            };
            let (address, waiters) = (
                Cell::Text(format!("{address:#x}")),
                Cell::Count(waits.threads.len() as u64),
            );
            Heading::new(
                name,
                [
                    Cell::Text(kind.into()),
                    address,
                    pid.map_or(Cell::None, Cell::Id),
                    waiters,
                ],
            )
        };
        let titles = [
            "Waits for locks",
            "Other waits on futexes and semaphores, which may be for want of work",
        ];
        let is_plain = |row: &mut (Option<Key>, _)| matches!(row.0, Some(Key::User { lock, address, .. }) if !cast.is_mutex(Subject::Lock(lock, address)));
        let mut others = Tallies::default();
        others
            .rows
            .extend(self.by_lock.rows.extract_if(.., is_plain));
        let mut tables = Vec::from_iter([self.by_lock, others].into_iter().zip(titles).map(
            |(mut sums, title)| {
                sums.rows
                    .retain(|(_, tally)| tally.untimed + tally.durations.count > 0);
                Layout {
                    by: "name",
                    title,
                    heading: "lock",
                    columns: COLUMNS,
                }
                .table(sums, with, describe)
            },
        ));
        let threads = Layout {
            by: "thread",
            title: "All these waits, by thread",
            heading: "thread",
            columns: THREAD_COLUMNS,
        };
        tables.push(threads.table(self.by_thread, with, |thread, ()| {
            Heading::of_thread(cast, thread, [])
        }));
        tables
    }
}
