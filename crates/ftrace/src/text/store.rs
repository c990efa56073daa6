//! The events of a text, sorted by CPU into blocks of a temporary file.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::ops::Range;
use std::sync::Arc;

use sillage_model::{NO_TIME, Span};

use super::classes::Classes;
use super::columns::{Columns, Time};
use super::record::{self, Presence};
use super::stacks::Stacks;
use super::value::{Fields, OLD_PLUGIN, Value, callers};

const BLOCK_BYTES: usize = 32 << 10;

/// What all the unwritten blocks may take, however many CPUs there are.
const WAITING_BYTES: usize = 16 << 20;

pub const MAX_INSTANCES: usize = 64;

/// A rank is spent as nanoseconds of waiting in the merge, within the event's own microsecond.
const LAST_RANK: u16 = 999;

pub struct Block {
    pub place: Range<u64>,
    pub span: Span,
    /// Bytes of the text that it stands for.
    pub input_bytes: u64,
}

pub struct Loss {
    pub count: Option<u64>,
    pub cpu: Option<u32>,
    pub begin: Option<i64>,
    pub end: Option<i64>,
    pub offset: u64,
    /// The blocks that come before it.
    pub blocks: usize,
}

/// One CPU's events in one instance. Those with no time share one, so that they keep their order.
pub struct Lane {
    pub instance: usize,
    pub cpu: Option<u32>,
    pub blocks: Vec<Block>,
    pub losses: Vec<Loss>,
    pub span: Span,
    pub is_sorted: bool,
    last: Option<i64>,
    waiting: Vec<u8>,
    waiting_span: Span,
    waiting_input: u64,
}

pub struct Store {
    pub file: Arc<File>,
    written: u64,
    pub instances: Vec<String>,
    pub classes: Classes,
    pub lanes: Vec<Lane>,
    indexes: HashMap<(usize, Option<u32>), usize>,
    pub presence: Presence,
    pub stacks: Option<Stacks>,
    pub has_cpus: bool,
    pub has_ticks: bool,
    pub has_lettered_states: bool,
    pub is_mislettered: bool,
    /// Whether a register has been seen to hold more than 32 bits.
    pub is_64_bit: bool,
    /// The time, lane and rank of the last event.
    last: (i64, usize, u16),
    /// Bytes of the text that no event has accounted for yet.
    pub input_bytes: u64,
    places: Vec<u8>,
    pub failure: Option<io::Error>,
}

impl Store {
    pub fn new() -> io::Result<Self> {
        Ok(Self {
            file: Arc::new(tempfile::tempfile()?),
            written: 0,
            instances: vec![String::new()],
            classes: Classes::default(),
            lanes: Vec::new(),
            indexes: HashMap::new(),
            presence: Presence::default(),
            stacks: None,
            has_cpus: true,
            has_ticks: false,
            has_lettered_states: false,
            is_mislettered: false,
            is_64_bit: false,
            last: (NO_TIME, 0, 0),
            input_bytes: 0,
            places: Vec::new(),
            failure: None,
        })
    }

    /// `None` for a new name when there are too many.
    pub fn instance(&mut self, name: &str) -> Option<usize> {
        let known = self.instances.iter().position(|known| known == name);
        known.or_else(|| {
            (self.instances.len() < MAX_INSTANCES).then(|| {
                self.instances.push(name.into());
                self.instances.len() - 1
            })
        })
    }

    fn lane(&mut self, instance: usize, cpu: Option<u32>) -> usize {
        let is_it = |lane: &Lane| (lane.instance, lane.cpu) == (instance, cpu);
        if self.lanes.get(self.last.1).is_some_and(is_it) {
            return self.last.1;
        }
        *self.indexes.entry((instance, cpu)).or_insert_with(|| {
            self.lanes.push(Lane {
                instance,
                cpu,
                blocks: Vec::new(),
                losses: Vec::new(),
                span: Span::EMPTY,
                is_sorted: true,
                last: None,
                waiting: Vec::new(),
                waiting_span: Span::EMPTY,
                waiting_input: 0,
            });
            self.lanes.len() - 1
        })
    }

    pub fn add(&mut self, class: usize, columns: &Columns, fields: &Fields<'_>) {
        let instance = self.classes.list[class].instance;
        let index = self.lane(instance, columns.cpu.filter(|_| columns.time.is_some()));
        let time = columns.time.map_or(NO_TIME, Time::value);
        let rank = match (columns.time, self.last) {
            (Some(Time::Microseconds(_)), (then, lane, rank)) if then == time => {
                // The merge breaks ties by CPU, which is the text's order as long as CPUs go up.
                let key = |lane: usize| (self.lanes[lane].instance, self.lanes[lane].cpu);
                (rank + u16::from(key(index) < key(lane))).min(LAST_RANK)
            }
            _ => 0,
        };
        self.last = (time, index, rank);
        self.presence.learn(columns);
        self.has_cpus &= columns.cpu.is_some();
        self.has_ticks |= matches!(columns.time, Some(Time::Ticks(_)));
        for (_, value) in fields {
            match *value {
                Value::State(state) => {
                    self.has_lettered_states = true;
                    self.is_mislettered |= state == OLD_PLUGIN | 128;
                }
                Value::Registers(all) => self.is_64_bit |= all.iter().any(|it| it >> 32 != 0),
                Value::Stack(lines) => {
                    let stacks = self.stacks.get_or_insert_default();
                    callers(lines).for_each(|caller| stacks.learn(caller));
                }
                _ => {}
            }
        }
        self.places.clear();
        self.classes.list[class].learn(fields, &mut self.places);

        let full = BLOCK_BYTES.min(WAITING_BYTES / self.lanes.len());
        let lane = &mut self.lanes[index];
        record::write(
            (class, rank),
            columns,
            (fields, &self.places),
            &mut lane.waiting,
        );
        lane.waiting_span.include(time);
        lane.waiting_input += std::mem::take(&mut self.input_bytes);
        lane.is_sorted &= lane.last <= Some(time);
        lane.last = Some(time);
        if time != NO_TIME {
            lane.span.include(time);
            let open = lane.losses.iter_mut().rev();
            (open.take_while(|loss| loss.end.is_none())).for_each(|loss| loss.end = Some(time));
        }
        if lane.waiting.len() >= full {
            self.flush(index);
        }
    }

    pub fn lose(&mut self, instance: usize, cpu: u32, count: Option<u64>, offset: u64) {
        let is_untimed = self.presence.events > 0 && self.last.0 == NO_TIME;
        let index = self.lane(instance, Some(cpu).filter(|_| !is_untimed));
        self.flush(index);
        let lane = &mut self.lanes[index];
        lane.losses.push(Loss {
            count,
            cpu: Some(cpu),
            begin: lane.last.filter(|&time| time != NO_TIME),
            end: None,
            offset,
            blocks: lane.blocks.len(),
        });
    }

    /// The lanes with their events since the last call. A loss waits for the event that tells its end, unless this `is_last`.
    pub fn take_lanes(&mut self, is_last: bool) -> Vec<Lane> {
        (0..self.lanes.len()).for_each(|lane| self.flush(lane));
        let take = |lane: &mut Lane| {
            let ended = lane
                .losses
                .partition_point(|loss| is_last || loss.end.is_some());
            let losses = lane.losses.drain(..ended).collect();
            lane.losses.iter_mut().for_each(|loss| loss.blocks = 0);
            Lane {
                blocks: std::mem::take(&mut lane.blocks),
                losses,
                span: std::mem::replace(&mut lane.span, Span::EMPTY),
                is_sorted: std::mem::replace(&mut lane.is_sorted, true),
                waiting: Vec::new(),
                ..*lane
            }
        };
        self.lanes.iter_mut().map(take).collect()
    }

    /// Lets new blocks take the place of those so far.
    pub fn rewind(&mut self) {
        self.written = 0;
        self.failure = self.failure.take().or(self.file.rewind().err());
    }

    pub fn flush(&mut self, index: usize) {
        let lane = &mut self.lanes[index];
        if lane.waiting.is_empty() || self.failure.is_some() {
            return;
        }
        self.failure = self.file.write_all(&lane.waiting).err();
        let start = self.written;
        self.written += lane.waiting.len() as u64;
        lane.waiting.clear();
        lane.blocks.push(Block {
            place: start..self.written,
            span: std::mem::replace(&mut lane.waiting_span, Span::EMPTY),
            input_bytes: std::mem::take(&mut lane.waiting_input),
        });
    }
}
