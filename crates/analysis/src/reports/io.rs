//! Requests to block devices, and the calls that move data.

use foldhash::HashMap;
use sillage_system::System;
use sillage_timeline::{Operation, TrackId, Transfer};

use super::table::{Heading, Layout};
use super::{Cell, Column, Request, Summing, Table};
use crate::names::Name;
use crate::stats::{Case, Detail, Tallies};
use crate::watch::{Follower, Needs, Requests, Return, Seen, Shared, Start, Subject};
use crate::{Cast, ThreadId};

const BY_DEVICE: &[Column] = &[
    ("reads", Some("reads")),
    ("writes", Some("writes")),
    ("flushes", Some("flushes")),
    ("discards", None),
    ("read_bytes", Some("read")),
    ("written_bytes", Some("written")),
];
const BY_FILE: &[Column] = &[
    ("syncs", Some("syncs")),
    ("read_bytes", Some("read")),
    ("written_bytes", Some("written")),
];
const BY_THREAD: &[Column] = &[
    ("tid", None),
    ("pid", None),
    ("thread_name", None),
    ("read_bytes", Some("read")),
    ("written_bytes", Some("written")),
    ("disk_requests", Some("disk requests")),
    ("disk_read_bytes", Some("from disk")),
    ("disk_written_bytes", Some("to disk")),
    ("disk_ns", None),
];

/// What a call does to each of its descriptors, and whether it returns a number of bytes.
type Operations = ([Option<Operation>; 2], bool);

fn operations_of(call: &str) -> Option<Operations> {
    use Operation::{Flush, Read, Write};
    Some(match call {
        "read" | "readv" | "pread64" | "preadv" | "preadv2" | "recv" | "recvfrom" | "recvmsg" => {
            ([Some(Read), None], true)
        }
        "write" | "writev" | "pwrite64" | "pwritev" | "pwritev2" | "send" | "sendto"
        | "sendmsg" => ([Some(Write), None], true),
        "splice" | "tee" | "copy_file_range" => ([Some(Read), Some(Write)], true),
        "sendfile" | "sendfile64" => ([Some(Write), Some(Read)], true),
        "recvmmsg" => ([Some(Read), None], false),
        "sendmmsg" => ([Some(Write), None], false),
        "fsync" | "fdatasync" | "syncfs" | "sync_file_range" | "sync_file_range2" => {
            ([Some(Flush), None], false)
        }
        _ => return None,
    })
}

/// By [`Operation`].
#[derive(Default)]
struct Moved {
    counts: [u64; 4],
    bytes: [u64; 4],
}

impl Moved {
    #[inline]
    fn add(&mut self, operation: Operation, bytes: u64) {
        self.counts[operation as usize] += 1;
        self.bytes[operation as usize] = self.bytes[operation as usize].saturating_add(bytes);
    }

    fn read_and_written(&self) -> [Cell; 2] {
        [Operation::Read, Operation::Write].map(|it| Cell::Bytes(self.bytes[it as usize]))
    }
}

#[derive(Default)]
struct OfThread {
    by_calls: Moved,
    by_disks: Moved,
    disk_time: u64,
}

pub struct Io<'a> {
    request: &'a Request,
    requests: Requests,
    operations: HashMap<Name, Option<Operations>>,
    by_device: Tallies<TrackId, Moved>,
    by_file: Tallies<Subject, Moved>,
    by_thread: Tallies<ThreadId, OfThread>,
}

impl<'a> Io<'a> {
    pub fn new(request: &'a Request, system: &System) -> Self {
        Self {
            request,
            requests: Requests::new(system),
            operations: HashMap::default(),
            by_device: Tallies::default(),
            by_file: Tallies::default(),
            by_thread: Tallies::default(),
        }
    }

    fn add_request(
        &mut self,
        transfer: Transfer,
        start: Start,
        owner: Option<ThreadId>,
        shared: &Shared<'_>,
    ) {
        if !self.request.selection.admits(start, owner) {
            return;
        }
        let (tally, bytes) = (
            self.by_device.of(transfer.disk),
            transfer.sectors.saturating_mul(512),
        );
        let mut case = Case::new(start, transfer.completed, owner, Detail::Request(transfer));
        tally.more.add(transfer.operation, bytes);
        if shared.losses.since(start, false) {
            (tally.untimed, case.duration) = (tally.untimed + 1, 0);
        } else {
            tally.add(case, self.request.worst);
        }
        if let Some(owner) = owner {
            let sums = &mut self.by_thread.of(owner).more;
            sums.by_disks.add(transfer.operation, bytes);
            sums.disk_time = sums.disk_time.saturating_add(case.duration);
        }
    }
}

impl Follower for Io<'_> {
    fn needs(&self) -> Needs {
        Needs::CallsWithPaths
    }

    fn wants(&self, class: usize) -> bool {
        self.requests.wants(class)
    }

    fn completed(&mut self, transfer: Transfer, start: Start, _: &mut Shared<'_>) {
        self.requests.completed = Some((transfer, start));
    }

    fn event(&mut self, seen: &Seen<'_>, shared: &mut Shared<'_>) {
        if let Some((transfer, start, owner)) = self.requests.event(seen, &shared.passed) {
            self.add_request(transfer, start, owner, shared);
        }
    }

    fn returned(&mut self, exit: &Return<'_>, shared: &Shared<'_>) {
        let known = self.operations.entry(exit.name);
        let operations = *known.or_insert_with(|| operations_of(shared.names.text(exit.name)));
        let Some(((operations, gives_bytes), call)) = operations.zip(exit.call) else {
            return;
        };
        if !self.request.selection.admits(call.start, Some(exit.thread)) {
            return;
        }
        let bytes = exit
            .result
            .filter(|_| gives_bytes)
            .map_or(0, |it| it.max(0) as u64);
        let case = |detail| Case::new(call.start, exit.end.time, Some(exit.thread), detail);
        let of_thread = self.by_thread.of(exit.thread);
        of_thread.add(
            case(Detail::Call(call.name, call.subjects[0])),
            self.request.worst,
        );
        for (operation, subject) in operations.into_iter().flatten().zip(call.subjects) {
            of_thread.more.by_calls.add(operation, bytes);
            let of_file = self.by_file.of(subject);
            of_file.add(
                case(Detail::Call(call.name, Subject::None)),
                self.request.worst,
            );
            of_file.more.add(operation, bytes);
        }
    }
}

impl Summing for Io<'_> {
    fn tables(
        self: Box<Self>,
        cast: &Cast,
        system: &System,
        notes: &mut Vec<String>,
    ) -> Vec<Table> {
        notes.extend(crate::notes::paths(
            self.by_file.rows.iter().filter_map(|row| row.0),
            system,
        ));
        let with = (cast, self.request, &self.request.names[..]);
        let layout = |by, title, columns| Layout {
            by,
            title,
            heading: by,
            columns,
        };
        let devices = layout(
            "device",
            "Block requests, from issue to completion",
            BY_DEVICE,
        );
        let devices = devices.table(self.by_device, with, |disk, moved| Heading {
            name: cast.label_of(disk),
            cells: (moved
                .counts
                .map(Cell::Count)
                .into_iter()
                .chain(moved.read_and_written()))
            .collect(),
            track: Some(disk),
        });
        let files = layout("file", "Calls that read, write or sync, by file", BY_FILE);
        let files = files.table(self.by_file, with, |subject, moved| {
            let syncs = Cell::Count(moved.counts[Operation::Flush as usize]);
            let name = subject
                .text(cast)
                .unwrap_or_else(|| "(descriptor not recorded)".into());
            Heading::new(name, [syncs].into_iter().chain(moved.read_and_written()))
        });
        let threads = layout(
            "thread",
            "By thread: calls that read, write or sync, and block requests",
            BY_THREAD,
        );
        let threads = threads.table(self.by_thread, with, |thread, sums| {
            let requests = Cell::Count(sums.by_disks.counts.iter().sum());
            let cells = sums
                .by_calls
                .read_and_written()
                .into_iter()
                .chain([requests]);
            let cells = cells
                .chain(sums.by_disks.read_and_written())
                .chain([Cell::Time(sums.disk_time)]);
            Heading::of_thread(cast, thread, cells)
        });
        vec![devices, files, threads]
    }
}
