//! A block: a track's totals by state so far, then its next changes.
//!
//! The last change is also the first of the next block, so each interval lies whole in one block.
//! A change is a byte of state and flags, the time since the one before, and what the flags add.

use sillage_model::varint::put;
use sillage_timeline::{Change, State};

use crate::coding::Input;

pub const MAX_INTERVALS: u32 = 256;

const STATE_BITS: u8 = 0x3f;
const NO_STATE: u8 = STATE_BITS;
const HAS_VALUE: u8 = 0x40;
const HAS_CPU_AND_LEAD: u8 = 0x80;
const _: () = assert!(State::ALL.len() <= NO_STATE as usize);

/// Nanoseconds by state.
pub type Totals = [u64; State::ALL.len()];
pub const NO_TOTALS: Totals = [0; State::ALL.len()];

/// A block that is being filled.
#[derive(Default)]
pub struct OpenBlock {
    pub bytes: Vec<u8>,
    pub changes: u32,
    /// Of the last change.
    pub time: i64,
    cpu: u16,
}

impl OpenBlock {
    /// It starts small, as most tracks have few changes.
    pub fn new(totals: &Totals, first: Change) -> Self {
        let mut block = Self::default();
        let used = || (0..).zip(totals).filter(|(_, total)| **total > 0);
        block.bytes.reserve(64);
        block.bytes.push(used().count() as u8);
        for (state, &total) in used() {
            block.bytes.push(state);
            put(&mut block.bytes, total);
        }
        block.push(first);
        block
    }

    #[inline]
    pub fn push(&mut self, change: Change) {
        let has_value = change.value != Change::NO_VALUE;
        let has_cpu_and_lead = change.cpu != self.cpu || change.lead != 0;
        let out = &mut self.bytes;
        out.push(
            change.state.map_or(NO_STATE, |state| state as u8)
                | if has_value { HAS_VALUE } else { 0 }
                | if has_cpu_and_lead {
                    HAS_CPU_AND_LEAD
                } else {
                    0
                },
        );
        put(out, change.time.wrapping_sub(self.time) as u64);
        if has_value {
            put(out, change.value.into());
        }
        if has_cpu_and_lead {
            put(out, change.cpu.into());
            put(out, change.lead.into());
        }
        (self.changes, self.time, self.cpu) = (self.changes + 1, change.time, change.cpu);
    }
}

/// Gives the totals, and each change to `take`.
#[inline]
pub fn decode(mut input: Input, mut take: impl FnMut(Change)) -> Option<Totals> {
    let mut totals = NO_TOTALS;
    for _ in 0..input.byte()? {
        let state = input.state()?;
        totals[state as usize] = input.number()?;
    }
    let (mut time, mut cpu) = (0i64, 0);
    while let Some(head) = input.byte() {
        time = time.wrapping_add(input.number()? as i64);
        let (mut value, mut lead) = (Change::NO_VALUE, 0);
        if head & HAS_VALUE != 0 {
            value = input.small()?;
        }
        if head & HAS_CPU_AND_LEAD != 0 {
            (cpu, lead) = (input.small()?, input.small()?);
        }
        take(Change {
            time,
            state: State::ALL.get(usize::from(head & STATE_BITS)).copied(),
            value,
            cpu,
            lead,
        });
    }
    Some(totals)
}

/// The time since `origin`. A trace whose clock spans more than 292 years ends there.
#[inline]
pub fn relative(time: i64, origin: i64) -> i64 {
    time.saturating_sub(origin).max(0)
}
