//! The rows of interrupts, softirqs, traps, disks and frequencies. Each is one for all CPUs.

use foldhash::HashMap;

use super::{Moment, Tracks};
use crate::fact::{Family, Recorded, Resource};
use crate::{Change, Sink, State, TrackId};

/// Rows of all these kinds together. Real machines have some thousands at most.
const MAX_RESOURCES: usize = 1 << 16;

pub struct Resources {
    machine: usize,
    /// Until something is lost: since when a resource that nothing was heard of has been idle.
    quiet_since: Option<i64>,
    rows: Vec<Row>,
    indexes: HashMap<(Family, i64), usize>,
    /// The rows whose state is known.
    known: Vec<usize>,
    /// Some resource got no row.
    is_over_limit: bool,
}

pub struct Row {
    pub track: TrackId,
    pub family: Family,
    /// How many CPUs are in it, and on how many it waits to run.
    pub busy: u32,
    pub pending: u32,
    has_name: bool,
    is_known: bool,
}

fn title(resource: Resource<'_>) -> String {
    let (number, name) = (resource.number, String::from_utf8_lossy(resource.name));
    match resource.family {
        // A Cortex-M numbers its exceptions otherwise than its interrupts.
        Family::IrqLine if name.starts_with("IRQ ") => name.into(),
        Family::IrqLine => format!("IRQ {number} {name}").trim_end().into(),
        _ if !name.is_empty() => name.into(),
        Family::Vector => format!("vector {number}"),
        Family::Softirq => format!("softirq {number}"),
        Family::Trap => format!("trap {number}"),
        Family::Disk => format!("device {}:{}", number >> 20, number & 0xf_ffff),
        Family::Frequency => format!("CPU {number} frequency"),
    }
}

fn idle(family: Family) -> State {
    match family {
        Family::IrqLine | Family::Vector => State::IrqIdle,
        Family::Softirq => State::SoftirqIdle,
        Family::Trap => State::TrapIdle,
        Family::Disk => State::DiskIdle,
        Family::Frequency => State::FrequencyUnknown,
    }
}

impl Resources {
    pub fn new(machine: usize, complete_since: i64) -> Self {
        Self {
            machine,
            quiet_since: Some(complete_since),
            rows: Vec::new(),
            indexes: HashMap::default(),
            known: Vec::new(),
            is_over_limit: false,
        }
    }

    pub fn warning(&self) -> Option<String> {
        self.is_over_limit.then(|| {
            format!("a machine has more than the limit of {MAX_RESOURCES} rows of interrupts, softirqs, traps, disks and frequencies; the events of further ones are left out of the states")
        })
    }

    pub fn row(&mut self, index: usize) -> &mut Row {
        &mut self.rows[index]
    }

    pub fn track(&self, index: usize) -> TrackId {
        self.rows[index].track
    }

    /// `None` past the limit.
    pub fn index(
        &mut self,
        resource: Resource<'_>,
        tracks: &mut Tracks<impl Sink>,
    ) -> Option<usize> {
        let Resource {
            family,
            number,
            name,
        } = resource;
        let index = match self.indexes.get(&(family, number)) {
            Some(&index) => index,
            None if self.rows.len() == MAX_RESOURCES => {
                self.is_over_limit = true;
                return None;
            }
            None => {
                let track = tracks.add(
                    family.kind(),
                    self.machine,
                    number,
                    title(resource),
                    tracks.begin,
                );
                self.rows.push(Row {
                    track,
                    family,
                    busy: 0,
                    pending: 0,
                    has_name: false,
                    is_known: false,
                });
                *self
                    .indexes
                    .entry((family, number))
                    .or_insert(self.rows.len() - 1)
            }
        };
        let row = &mut self.rows[index];
        if !row.has_name && !name.is_empty() {
            (row.has_name, tracks.list[row.track as usize].name) = (true, title(resource));
        }
        Some(index)
    }

    /// A row whose first event starts something was idle until then.
    pub fn was_quiet(&mut self, index: usize, until: i64, tracks: &mut Tracks<impl Sink>) {
        let row = &self.rows[index];
        if let Some(since) = self
            .quiet_since
            .filter(|&since| since < until && tracks.state(row.track).is_none())
        {
            self.set(
                index,
                idle(row.family),
                Change::NO_VALUE,
                Moment::at(since),
                tracks,
            );
        }
    }

    pub fn name(
        &mut self,
        resource: Resource<'_>,
        recorded: Recorded,
        now: Moment,
        tracks: &mut Tracks<impl Sink>,
    ) {
        let is_watched = if resource.family == Family::Disk {
            recorded.disks
        } else {
            recorded.irqs
        };
        if let Some(index) = is_watched.then(|| self.index(resource, tracks)).flatten() {
            self.was_quiet(index, now.time, tracks);
        }
    }

    pub fn set(
        &mut self,
        index: usize,
        state: State,
        value: u32,
        now: Moment,
        tracks: &mut Tracks<impl Sink>,
    ) {
        let row = &mut self.rows[index];
        if !std::mem::replace(&mut row.is_known, true) {
            self.known.push(index);
        }
        tracks.set(row.track, state, value, now);
    }

    /// Sets the state of an interrupt, a softirq or a trap from its counts.
    pub fn show(&mut self, index: usize, now: Moment, tracks: &mut Tracks<impl Sink>) {
        let state = match self.rows[index] {
            Row {
                busy: 0,
                pending: 0,
                family,
                ..
            } => idle(family),
            Row { busy: 0, .. } => State::SoftirqPending,
            Row {
                family: Family::Softirq,
                ..
            } => State::SoftirqBusy,
            Row {
                family: Family::Trap,
                ..
            } => State::TrapBusy,
            _ => State::IrqBusy,
        };
        self.set(index, state, Change::NO_VALUE, now, tracks);
    }

    pub fn set_frequency(
        &mut self,
        cpu: i64,
        kilohertz: u32,
        now: Moment,
        tracks: &mut Tracks<impl Sink>,
    ) {
        if let Some(index) = self.index(
            Resource {
                family: Family::Frequency,
                number: cpu,
                name: b"",
            },
            tracks,
        ) {
            self.set(index, State::Frequency, kilohertz, now, tracks);
        }
    }

    /// After a loss, only what is busy on a CPU that lost nothing is still known.
    pub fn forget(&mut self, now: Moment, tracks: &mut Tracks<impl Sink>) {
        self.quiet_since = None;
        self.known.retain(|&index| {
            let row = &mut self.rows[index];
            row.is_known = row.busy > 0;
            if !row.is_known {
                tracks.set(
                    row.track,
                    row.family.kind().unknown(),
                    Change::NO_VALUE,
                    now,
                );
            }
            row.is_known
        });
    }
}
