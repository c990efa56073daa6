//! The requests that each block device has in flight.

use std::collections::VecDeque;

use foldhash::HashMap;

use super::resources::Resources;
use super::{Moment, Tracks};
use crate::fact::{Family, Request, Resource};
use crate::{Change, Operation, Sink, State, Transfer};

/// More requests in flight than this on one device means that their completions are not seen.
const MAX_DEPTH: u32 = 1 << 16;

/// Where requests with no sectors are kept: a flush is issued at one sector and completes at another.
const FLUSH: u64 = u64::MAX;

#[derive(Default)]
pub struct Disks(HashMap<usize, Disk>);

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Flushes {
    #[default]
    Unseen,
    MayEndSilently,
    Complete,
}

#[derive(Default)]
struct Disk {
    /// No id is recorded, so requests go by their first sector, the oldest first. Each has
    /// the number of its sectors that are left.
    in_flight: HashMap<u64, VecDeque<(u64, Transfer)>>,
    /// Of writes, and of reads.
    counts: [u32; 2],
    /// Old kernels issue a flush with no sector and record no completion of it.
    flushes: Flushes,
}

fn side(transfer: &Transfer) -> usize {
    usize::from(transfer.operation == Operation::Read)
}

impl Disk {
    fn add(&mut self, sector: u64, sectors: u64, transfer: Transfer) {
        self.in_flight
            .entry(if sectors == 0 { FLUSH } else { sector })
            .or_default()
            .push_back((sectors, transfer));
        self.counts[side(&transfer)] += 1;
    }

    /// A silent flush is over when the write that it comes before is issued, or when the one that
    /// it follows completes for the second time.
    fn end_silent_flushes(&mut self) {
        if self.flushes == Flushes::MayEndSilently {
            let ended = self.in_flight.remove(&FLUSH).unwrap_or_default();
            ended
                .iter()
                .for_each(|(_, transfer)| self.counts[side(transfer)] -= 1);
        }
    }

    /// Returns the request, if nothing is left of it.
    fn remove(&mut self, request: Request) -> Option<Transfer> {
        if request.sector == FLUSH {
            self.flushes = Flushes::Complete;
        } else if request.sectors == 0 {
            self.end_silent_flushes();
        }
        let key = match (request.sectors, request.sector) {
            (0, 0 | FLUSH) => FLUSH,
            // A write that was flushed completes a second time, with no sectors.
            (0, _) => return None,
            (_, sector) => sector,
        };
        let waiting = self.in_flight.get_mut(&key)?;
        let (sectors, transfer) = waiting.pop_front()?;
        if waiting.is_empty() {
            self.in_flight.remove(&key);
        }
        self.counts[side(&transfer)] -= 1;
        if sectors > request.sectors {
            self.add(
                request.sector.wrapping_add(request.sectors),
                sectors - request.sectors,
                transfer,
            );
        }
        (sectors <= request.sectors).then_some(transfer)
    }

    fn state(&self) -> (State, u32) {
        match self.counts {
            [0, 0] => (State::DiskIdle, Change::NO_VALUE),
            [0, reads] => (State::DiskReading, reads),
            [writes, 0] => (State::DiskWriting, writes),
            [writes, reads] => (State::DiskBoth, writes + reads),
        }
    }
}

/// Device 0 is a command to a controller, with no disk.
fn row_of(
    resources: &mut Resources,
    request: Request,
    tracks: &mut Tracks<impl Sink>,
) -> Option<usize> {
    (request.device != 0).then(|| {
        resources.index(
            Resource {
                family: Family::Disk,
                number: request.device,
                name: b"",
            },
            tracks,
        )
    })?
}

impl Disks {
    pub fn issue(
        &mut self,
        resources: &mut Resources,
        request: Request,
        operation: Operation,
        now: Moment,
        tracks: &mut Tracks<impl Sink>,
    ) {
        let Some(row) = row_of(resources, request, tracks) else {
            return;
        };
        resources.was_quiet(row, now.time, tracks);
        let disk = self.0.entry(row).or_default();
        disk.end_silent_flushes();
        if request.sector == FLUSH && disk.flushes == Flushes::Unseen {
            disk.flushes = Flushes::MayEndSilently;
        }
        let transfer = Transfer {
            disk: resources.row(row).track,
            operation,
            sector: request.sector,
            sectors: request.sectors,
            issued: now.time,
            completed: now.time,
        };
        disk.add(request.sector, request.sectors, transfer);
        let (mut state, mut depth) = disk.state();
        if depth > MAX_DEPTH {
            (*disk, state, depth) = (Disk::default(), State::DiskUnknown, Change::NO_VALUE);
        }
        resources.set(row, state, depth, now, tracks);
    }

    pub fn take_back(
        &mut self,
        resources: &mut Resources,
        request: Request,
        now: Moment,
        tracks: &mut Tracks<impl Sink>,
    ) -> Option<Transfer> {
        let row = row_of(resources, request, tracks)?;
        let disk = self.0.entry(row).or_default();
        let ended = disk.remove(request);
        let (state, depth) = disk.state();
        resources.set(row, state, depth, now, tracks);
        Some(Transfer {
            completed: now.time,
            ..ended?
        })
    }

    /// A completion may have been lost, and would leave its device busy for ever.
    pub fn forget(&mut self) {
        self.0 = HashMap::default();
    }
}
