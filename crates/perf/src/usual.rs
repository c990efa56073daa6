//! The short way through a tracepoint's sample as perf lays it out by default, in little-endian.
//!
//! Most of a large recording is such samples. Any other, and any that is amiss, takes the general way.

use crate::attr::{Attr, has};
use crate::bytes::Order;
use crate::counters::DENSE_IDS;
use crate::record::{HEADER_BYTES, kind};

const FIELDS: u64 = has::IP | has::TID | has::TIME | has::CPU | has::PERIOD | has::RAW;

/// Offsets from the start of the record. Those before the CPU's depend on where the id is.
const CPU: usize = 40;
const PERIOD: usize = 48;
const RAW_SIZE: usize = 56;
const RAW: usize = 60;

/// Up to the raw data's own header, which ends in the flags and the preemption count.
const START_BYTES: usize = 64;

const NO_ATTR: u32 = u32::MAX;

/// Which counters have such samples.
#[derive(Debug, Default)]
pub struct Usual {
    is_id_first: bool,
    least_id: u64,
    /// By id, from the least.
    attrs: Vec<u32>,
}

#[derive(Clone, Copy)]
pub struct UsualSample<'a> {
    pub attr: usize,
    pub size: usize,
    start: &'a [u8; START_BYTES],
    /// Of the instruction pointer, which the task and the time follow.
    ip_at: usize,
    id: u64,
}

impl Usual {
    pub fn new(attrs: &[Attr], order: Order) -> Self {
        let is_id_first = attrs[0].has(has::IDENTIFIER);
        let id = if is_id_first {
            has::IDENTIFIER
        } else {
            has::ID
        };
        let ids = attrs.iter().flat_map(|attr| &attr.ids);
        let mut usual = Self {
            is_id_first,
            least_id: ids.min().copied().unwrap_or(0),
            attrs: Vec::new(),
        };
        if order.is_big || attrs[0].layout.id.offset() != Some(usual.id_at() - HEADER_BYTES) {
            return usual;
        }
        for (index, attr) in (0..).zip(attrs) {
            let places = attr.ids.iter().map(|id| id - usual.least_id);
            for place in places.filter(|&place| place < DENSE_IDS) {
                let (place, is_usual) = (place as usize, attr.sample_type == FIELDS | id);
                (usual.attrs).resize(usual.attrs.len().max(place + 1), NO_ATTR);
                usual.attrs[place] = if is_usual { index } else { NO_ATTR };
            }
        }
        usual
    }

    #[inline(always)]
    fn id_at(&self) -> usize {
        if self.is_id_first { 8 } else { 32 }
    }

    /// The record that starts `bytes`, if it is such a sample and all there.
    #[inline(always)]
    pub fn first<'a>(&self, bytes: &'a [u8]) -> Option<UsualSample<'a>> {
        let start = bytes.first_chunk()?;
        let (header, id) = (word(start, 0), word(start, self.id_at()));
        let size = (header >> 48) as usize;
        if header as u32 != kind::SAMPLE || !(START_BYTES..=bytes.len()).contains(&size) {
            return None;
        }
        let place = usize::try_from(id.wrapping_sub(self.least_id)).ok()?;
        let attr = *self.attrs.get(place).filter(|&&attr| attr != NO_ATTR)?;
        Some(UsualSample {
            attr: attr as usize,
            size,
            start,
            ip_at: if self.is_id_first { 16 } else { 8 },
            id,
        })
    }
}

#[inline(always)]
fn word(start: &[u8; START_BYTES], at: usize) -> u64 {
    sillage_model::load_u64(&start[at..])
}

impl UsualSample<'_> {
    #[inline(always)]
    pub fn time(&self) -> u64 {
        word(self.start, self.ip_at + 16)
    }

    #[inline(always)]
    pub fn cpu(&self) -> u32 {
        word(self.start, CPU) as u32
    }

    /// The process and the thread.
    #[inline(always)]
    pub fn task(&self) -> (i32, i32) {
        let both = word(self.start, self.ip_at + 8);
        (both as i32, (both >> 32) as i32)
    }

    /// The mode, the flags and the preemption count.
    #[inline(always)]
    pub fn marks(&self) -> [u8; 3] {
        [self.start[4] & 7, self.start[RAW + 2], self.start[RAW + 3]]
    }

    /// The instruction pointer, the period and the counter's id.
    #[inline(always)]
    pub fn words(&self) -> [u64; 3] {
        let ip = word(self.start, self.ip_at);
        [ip, word(self.start, PERIOD), self.id]
    }

    /// Where the raw data is in the record, if it fits and has its header.
    #[inline(always)]
    pub fn raw(&self) -> Option<std::ops::Range<usize>> {
        let size = word(self.start, RAW_SIZE) as u32 as usize;
        (START_BYTES - RAW..=self.size - RAW)
            .contains(&size)
            .then(|| RAW..RAW + size)
    }
}
