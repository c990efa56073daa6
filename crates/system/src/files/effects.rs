//! What system calls do to a table of descriptors.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use sillage_catalog::Platform;
use sillage_model::{Event, EventClass, Scope, Value};

use super::tables::{Open, TableId, Tables};
use crate::calls::{Argument, Call};

/// O_CLOEXEC, which SOCK_CLOEXEC and its like equal. Alpha, PA-RISC and SPARC have another, so
/// there a descriptor keeps its name after an exec, until its number is used again.
pub const CLOSE_ON_EXEC: i64 = 0o200_0000;
pub const CLONE_FILES: i64 = 0x400;
const F_DUPFD: i32 = 0;
const F_SETFD: i32 = 2;
const F_DUPFD_CLOEXEC: i32 = 1030;
const CLOSE_RANGE_UNSHARE: i64 = 2;
const CLOSE_RANGE_CLOEXEC: i64 = 4;

/// Calls that return a descriptor with no path: its name, and the flag that closes it on exec.
const MAKERS: [(&str, &str, i64); 9] = [
    (
        "epoll_create epoll_create1",
        "epoll instance",
        CLOSE_ON_EXEC,
    ),
    ("eventfd eventfd2", "eventfd", CLOSE_ON_EXEC),
    ("signalfd signalfd4", "signalfd", CLOSE_ON_EXEC),
    ("timerfd_create", "timerfd", CLOSE_ON_EXEC),
    (
        "inotify_init inotify_init1",
        "inotify instance",
        CLOSE_ON_EXEC,
    ),
    ("userfaultfd", "userfaultfd", CLOSE_ON_EXEC),
    ("fanotify_init", "fanotify group", 1),
    ("memfd_create", "memfd", 1),
    ("perf_event_open", "perf event", 8),
];

#[derive(Clone)]
pub struct Effect {
    kind: Kind,
    arguments: [Option<Argument>; 3],
}

#[derive(Clone, Copy)]
enum Kind {
    Open,
    Make(&'static str, i64),
    Socket { is_pair: bool },
    Pipe,
    Accept,
    Connect,
    Duplicate,
    Control,
    Close,
    CloseRange,
    Clone,
    Fork,
    Unshare,
}

/// What a call will have done, if it succeeds.
#[derive(Clone)]
pub enum Pending {
    /// It returns a new descriptor, which may have no known name.
    One(Option<Open>),
    /// A file, whose path another event may yet tell.
    File {
        directory: Option<Arc<str>>,
        path: Option<Box<str>>,
        closes_on_exec: bool,
    },
    /// Its exit lists two.
    Pair(Open),
    /// Its exit may tell the peer.
    Connection(Open),
    Child {
        shares_files: bool,
    },
    Unshare,
}

impl Effect {
    pub fn of(call: &Call, class: &EventClass) -> Option<Self> {
        let is_maker = |maker: &&(&str, _, _)| maker.0.split(' ').any(|it| it == &*call.name);
        let (kind, names): (_, [&[&str]; 3]) = match &*call.name {
            "open" | "openat" | "openat2" | "creat" => (Kind::Open, [&["flags"], &[], &[]]),
            name @ ("socket" | "socketpair") => {
                let is_pair = name == "socketpair";
                (
                    Kind::Socket { is_pair },
                    [&["type"], &["family"], &["protocol"]],
                )
            }
            "pipe" | "pipe2" => (Kind::Pipe, [&["flags"], &[], &[]]),
            "accept" | "accept4" => (Kind::Accept, [&["flags"], &[], &[]]),
            "connect" => (Kind::Connect, [&[]; 3]),
            "dup" | "dup2" | "dup3" => (Kind::Duplicate, [&["flags"], &["newfd"], &[]]),
            "fcntl" | "fcntl64" => (Kind::Control, [&["arg"], &["cmd"], &[]]),
            "close" => (Kind::Close, [&[]; 3]),
            "close_range" => (Kind::CloseRange, [&["flags"], &["fd"], &["max_fd"]]),
            "clone" => (Kind::Clone, [&["clone_flags", "flags"], &[], &[]]),
            "fork" | "vfork" => (Kind::Fork, [&[]; 3]),
            "unshare" => (Kind::Unshare, [&["unshare_flags"], &[], &[]]),
            // Whatever these return, it is no longer what had that number.
            "open_by_handle_at" | "mq_open" | "pidfd_open" | "pidfd_getfd" | "io_uring_setup" => {
                (Kind::Open, [&[]; 3])
            }
            _ => {
                let &(_, name, flag) = MAKERS.iter().find(is_maker)?;
                (Kind::Make(name, flag), [&["flags"], &[], &[]])
            }
        };
        let arguments = names.map(|names| call.argument(class, names));
        Some(Self { kind, arguments })
    }

    /// Whether the call itself tells more of its descriptor.
    pub fn renames(&self) -> bool {
        matches!(self.kind, Kind::Connect)
    }

    /// `first` is the first descriptor among the arguments.
    pub fn enter(
        &self,
        (call, event, platform): (&Call, &Event<'_>, &Platform),
        (tid, table, first): (i64, TableId, Option<i32>),
        tables: &mut Tables,
    ) -> Option<Pending> {
        let [flags, second, third] = self.arguments.each_ref().map(|it| it.as_ref()?.read(event));
        let has = |flag| flags.is_some_and(|flags| flags & flag != 0);
        let known = first.and_then(|first| tables.get(table, first)).cloned();
        let open = |name: &str| Open {
            name: name.into(),
            closes_on_exec: has(CLOSE_ON_EXEC),
        };
        let copy = |closes_on_exec| {
            known.clone().map(|it| Open {
                closes_on_exec,
                ..it
            })
        };
        Some(match self.kind {
            Kind::Open => Pending::File {
                directory: known.map(|it| it.name),
                path: (call.path.as_ref().and_then(|path| event.text(path)))
                    .map(|path| String::from_utf8_lossy(path).into()),
                closes_on_exec: has(CLOSE_ON_EXEC),
            },
            Kind::Make(name, flag) => Pending::One(Some(Open {
                closes_on_exec: has(flag),
                ..open(name)
            })),
            Kind::Socket { is_pair } => {
                let open = open(socket_name(platform, second, flags, third));
                if is_pair {
                    Pending::Pair(open)
                } else {
                    Pending::One(Some(open))
                }
            }
            Kind::Pipe => Pending::Pair(open("pipe")),
            Kind::Accept => Pending::Connection(open(kind_of_socket(known.as_ref()))),
            Kind::Connect => {
                let name = format!(
                    "{} to {}",
                    kind_of_socket(known.as_ref()),
                    peer(event, "dport")?
                );
                let closes_on_exec = known.is_some_and(|it| it.closes_on_exec);
                tables.files(table).insert(
                    first?,
                    Open {
                        name: name.into(),
                        closes_on_exec,
                    },
                );
                return None;
            }
            Kind::Duplicate if second.map(|new| new as i32) == first => return None,
            Kind::Duplicate => Pending::One(copy(has(CLOSE_ON_EXEC))),
            Kind::Control => match second? as i32 {
                F_DUPFD => Pending::One(copy(false)),
                F_DUPFD_CLOEXEC => Pending::One(copy(true)),
                F_SETFD => {
                    tables.files(table).insert(first?, copy(has(1))?);
                    return None;
                }
                _ => return None,
            },
            // Another thread may get the number before this call is seen to return.
            Kind::Close => {
                tables.set(table, first?, None);
                return None;
            }
            Kind::CloseRange => {
                let numbers = second? as u32..=third? as u32;
                let table = match has(CLOSE_RANGE_UNSHARE) {
                    true => tables.separate(tid, Some(table)),
                    false => table,
                };
                tables.files(table).retain(|&number, open| {
                    let is_among = numbers.contains(&(number as u32));
                    open.closes_on_exec |= is_among;
                    !is_among || has(CLOSE_RANGE_CLOEXEC)
                });
                return None;
            }
            Kind::Clone => Pending::Child {
                shares_files: flags? & CLONE_FILES != 0,
            },
            Kind::Fork => Pending::Child {
                shares_files: false,
            },
            Kind::Unshare => has(CLONE_FILES).then_some(Pending::Unshare)?,
        })
    }
}

impl Pending {
    pub fn exit(
        self,
        event: &Event<'_>,
        result: i32,
        (tid, table): (i64, TableId),
        tables: &mut Tables,
    ) {
        let open = match self {
            Self::One(open) => open,
            Self::File {
                directory,
                path,
                closes_on_exec,
            } => {
                let path = path.filter(|path| !path.is_empty());
                path.map(|path| Open {
                    name: join(directory.as_deref(), &path).into(),
                    closes_on_exec,
                })
            }
            Self::Connection(open) => Some(match peer(event, "sport") {
                Some(peer) => Open {
                    name: format!("{} from {peer}", open.name).into(),
                    ..open
                },
                None => open,
            }),
            Self::Pair(open) => {
                let ends = integers(event, "fildes").or_else(|| integers(event, "socket"));
                if let Some(&[one, other]) = ends.as_deref() {
                    let name = Arc::from(format!("{} [{one}, {other}]", open.name));
                    let open = Open { name, ..open };
                    (tables.files(table))
                        .extend([one, other].map(|end| (end as i32, open.clone())));
                }
                return;
            }
            Self::Unshare => {
                tables.separate(tid, Some(table));
                return;
            }
            Self::Child { .. } => return,
        };
        tables.set(table, result, open);
    }
}

/// The path that a call means when it is given an open directory. A path from the working
/// directory stays as it was given, since no tracer records that directory.
pub fn join(directory: Option<&str>, path: &str) -> String {
    /// PATH_MAX. Paths from open directories could otherwise grow without end.
    const LONGEST: usize = 4096;
    match directory.filter(|_| !path.starts_with('/')) {
        Some(directory) if matches!(path, "" | ".") => directory.into(),
        Some(directory) if directory.len() > LONGEST => format!("…/{path}"),
        Some(directory) => format!("{}/{path}", directory.trim_end_matches('/')),
        None => path.into(),
    }
}

fn socket_name(
    on: &Platform,
    family: Option<i64>,
    kind: Option<i64>,
    protocol: Option<i64>,
) -> &'static str {
    let [stream, datagram] = if on.is_mips() { [2, 1] } else { [1, 2] };
    let (kind, protocol) = (kind.map(|it| it & 0xf), protocol.map(|it| it as i32));
    match (family.map(|it| it as i32), protocol) {
        (Some(1), _) => "Unix socket",
        (Some(2 | 10), Some(0 | 6)) if kind == Some(stream) => "TCP socket",
        (Some(2 | 10), Some(0 | 17)) if kind == Some(datagram) => "UDP socket",
        (Some(16), _) => "netlink socket",
        (Some(17), _) => "packet socket",
        _ => "socket",
    }
}

/// Without the peer or the inode that its name may have.
fn kind_of_socket(open: Option<&Open>) -> &str {
    let kind = open.and_then(|open| open.name.split_inclusive("socket").next());
    kind.filter(|kind| kind.ends_with("socket"))
        .unwrap_or("socket")
}

fn integers(event: &Event<'_>, name: &str) -> Option<Vec<i128>> {
    match event
        .get(&event.class.field_in(Scope::Payload, name)?)?
        .value()
    {
        Value::Array(elements) => elements.map(|it| it.integer()).collect(),
        _ => None,
    }
}

/// The address that LTTng copies out of a `sockaddr`.
fn peer(event: &Event<'_>, port: &str) -> Option<SocketAddr> {
    let port = event.integer(&event.class.field_in(Scope::Payload, port)?)? as u16;
    let parts = |name| integers(event, name).unwrap_or_default();
    let address = match <[i128; 4]>::try_from(parts("v4addr")) {
        Ok(bytes) => IpAddr::from(bytes.map(|it| it as u8)),
        Err(_) => IpAddr::from(
            <[i128; 8]>::try_from(parts("v6addr"))
                .ok()?
                .map(|it| it as u16),
        ),
    };
    Some(SocketAddr::new(address, port))
}
