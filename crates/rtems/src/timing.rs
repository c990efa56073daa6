//! From 22-bit stamps to uptime.
//!
//! A CPU's records fall into *stretches*, each ending at an uptime anchor, before a loss, or at the
//! end. A stretch is looked through before it is timed: forwards from the anchor before it or, after
//! a loss, backwards from its own. With both anchors, their distance shows whether the counter
//! wrapped as often as the stamps suggest.

use sillage_model::NANOS_PER_SECOND;

use crate::events::Kind;
use crate::format::{WRAP, ticks_between};
use crate::lookahead::Lookahead;
use crate::records::{Record, doubt};

/// Backward steps that are told from wraps in one stretch.
const STEPS: usize = 64;

/// Without two anchors, only so small a step is taken to go backwards.
const SMALL_STEP: u32 = WRAP / 256;

/// Binary places of the nanoseconds in a tick.
const PLACES: u32 = 52;

/// The uptime at a stamp.
#[derive(Clone, Copy, Debug, Default)]
pub struct Anchor {
    stamp: u32,
    time: i64,
}

impl Anchor {
    pub fn new(stamp: u32, seconds: u64, fraction: u64) -> Self {
        let [seconds, fraction] = [seconds, fraction].map(|half| i64::from(half as u32));
        Self {
            stamp,
            time: seconds * NANOS_PER_SECOND + ((fraction * NANOS_PER_SECOND + (1 << 31)) >> 32),
        }
    }
}

/// What looking through a stretch found.
#[derive(Clone, Copy, Default)]
struct Stretch {
    records: u64,
    /// From the last stamp before it to its first, and to its last.
    lead: Option<u32>,
    ticks: i64,
    anchor: Option<Anchor>,
}

pub struct Timing {
    /// Nanoseconds in a tick, in fixed point; 0 if the frequency is unknown.
    tick: i128,
    /// The last stamp is `ticks` after `base`.
    base: i64,
    ticks: i64,
    stamp: u32,
    /// Whether no record has been lost since an anchor.
    is_anchored: bool,
    was_doubtful: bool,
    /// The last time given. None may be earlier.
    pub floor: i64,
    ceiling: i64,
    /// Records left in the stretch.
    pub left: u64,
    anchor: Option<Anchor>,
    doubt: u8,
    /// The distances between stamps in the stretch that are really steps back, in rising order.
    steps_back: Vec<u32>,
    /// Whether the counter has yet to make up for a step back.
    is_behind: bool,
}

impl Timing {
    /// `near` places the records that no anchor of their own CPU reaches.
    pub fn new(frequency: Option<u64>, near: Option<Anchor>, floor: i64) -> Self {
        let near = near.unwrap_or_default();
        Self {
            tick: frequency.map_or(0, |hertz| {
                (i128::from(NANOS_PER_SECOND) << PLACES) / i128::from(hertz)
            }),
            base: near.time,
            ticks: 0,
            stamp: near.stamp,
            is_anchored: false,
            was_doubtful: false,
            floor,
            ceiling: i64::MAX,
            left: 0,
            anchor: None,
            doubt: 0,
            steps_back: Vec::new(),
            is_behind: false,
        }
    }

    #[inline(always)]
    fn time_at(&self, ticks: i64) -> i64 {
        const HALF: i128 = 1 << (PLACES - 1);
        let elapsed = match i64::try_from(self.tick) {
            // From half a megahertz up, which is one multiplication that cannot overflow.
            Ok(tick) => i128::from(ticks) * i128::from(tick) + HALF,
            Err(_) => (i128::from(ticks).saturating_mul(self.tick)).saturating_add(HALF),
        } >> PLACES;
        (i128::from(self.base) + elapsed).clamp(0, (i64::MAX / 2).into()) as i64
    }

    pub fn lose_track(&mut self) {
        self.pass_anchor();
        (self.is_anchored, self.was_doubtful) = (false, false);
    }

    fn pass_anchor(&mut self) {
        if let Some(anchor) = self.anchor.take() {
            (self.base, self.ticks, self.is_anchored) = (anchor.time, 0, true);
        }
    }

    /// Whether the last record completed an anchor, so that timing could start afresh before it.
    pub fn is_at_anchor(&self) -> bool {
        self.left == 0 && self.anchor.is_some()
    }

    /// Prepares for the next stretch, which starts with no loss, and gives its first time.
    pub fn plan(&mut self, records: &mut Lookahead) -> Option<i64> {
        self.pass_anchor();
        let stretch = self.look(records);
        let wrap = i64::from(WRAP);
        let lead = stretch.lead.map_or(0, i64::from);
        (self.left, self.anchor, self.ceiling) = (stretch.records, stretch.anchor, i64::MAX);
        (self.doubt, self.is_behind) = (0, false);
        match stretch.anchor {
            _ if self.tick == 0 => {
                self.steps_back.clear();
                self.doubt = doubt::UNANCHORED;
            }
            Some(anchor) if self.is_anchored => {
                let ticks = (i128::from(anchor.time - self.base) << PLACES) / self.tick;
                let extra_wraps = (i128::from(self.ticks + stretch.ticks + wrap / 2) - ticks)
                    .div_euclid(wrap.into());
                let steps = extra_wraps.clamp(0, self.steps_back.len() as i128);
                self.steps_back
                    .drain(..self.steps_back.len() - steps as usize);
                if steps != extra_wraps {
                    (self.doubt, self.ceiling) = (doubt::UNANCHORED, anchor.time);
                }
            }
            // Anchors are at most a wrap apart, so more than that between them holds a step back.
            anchor => {
                let span = if self.is_anchored {
                    self.ticks + stretch.ticks
                } else {
                    stretch.ticks - lead
                };
                self.steps_back
                    .retain(|&ticks| span > wrap && ticks > WRAP - SMALL_STEP);
                if let Some(anchor) = anchor {
                    (self.base, self.ticks) = (
                        anchor.time,
                        self.steps_back.len() as i64 * wrap - stretch.ticks,
                    );
                } else if !self.is_anchored {
                    self.doubt = doubt::UNANCHORED;
                }
            }
        }
        if !self.is_anchored {
            // The distance from a stamp before a loss is no step.
            (self.stamp, self.ticks) = ((self.stamp + lead as u32) % WRAP, self.ticks + lead);
        }
        let first = self.ticks + if self.is_anchored { lead } else { 0 };
        stretch
            .lead
            .map(|_| self.time_at(first).min(self.ceiling).max(self.floor))
    }

    /// Ends at the first anchor that is sure or, failing that, at the last that may be overwritten:
    /// a chunk is overwritten from its start, and by later items.
    fn look(&mut self, records: &mut Lookahead) -> Stretch {
        let (mut stretch, mut doubtful, mut low) = (Stretch::default(), None, None::<(u32, u64)>);
        let (mut stamp, mut was_doubtful) = (self.stamp, self.was_doubtful);
        let (steps, is_anchored) = (&mut self.steps_back, &mut self.is_anchored);
        let mut steps_to_doubtful = Vec::new();
        steps.clear();
        records.look(|record| {
            if !record.kind.is_timed() {
                stretch.records += u64::from(!record.is_loss());
                return !record.is_loss();
            }
            let is_doubtful = record.doubt != 0;
            if is_doubtful && !was_doubtful {
                if stretch.lead.is_some() {
                    return false;
                }
                *is_anchored = false;
            }
            was_doubtful = is_doubtful;
            let ticks = ticks_between(std::mem::replace(&mut stamp, record.stamp), record.stamp);
            if ticks > WRAP / 2 && (*is_anchored || stretch.lead.is_some()) {
                steps.insert(steps.partition_point(|&other| other < ticks), ticks);
                steps.drain(..steps.len().saturating_sub(STEPS));
            }
            stretch.lead.get_or_insert(ticks);
            stretch.records += 1;
            stretch.ticks += i64::from(ticks);
            match (record.kind, low.take()) {
                (Kind::UptimeLow, _) => low = Some((stamp, record.data)),
                (Kind::UptimeHigh, Some((at, fraction)))
                    if ticks_between(at, stamp) < SMALL_STEP =>
                {
                    let anchor = Some(Anchor::new(stamp, record.data, fraction));
                    if !is_doubtful {
                        stretch.anchor = anchor;
                        return false;
                    }
                    doubtful = Some(Stretch { anchor, ..stretch });
                    steps_to_doubtful.clone_from(steps);
                }
                _ => {}
            }
            true
        });
        self.was_doubtful = was_doubtful;
        match doubtful.filter(|_| stretch.anchor.is_none()) {
            Some(doubtful) => {
                (self.steps_back, self.was_doubtful) = (steps_to_doubtful, true);
                doubtful
            }
            None => stretch,
        }
    }

    /// The time of the stretch's next record, which has a stamp, and the doubts about it.
    #[inline(always)]
    pub fn time(&mut self, record: &Record) -> (i64, u8) {
        let ticks = ticks_between(
            std::mem::replace(&mut self.stamp, record.stamp),
            record.stamp,
        );
        self.ticks += i64::from(ticks);
        if ticks > WRAP / 2
            && let Ok(step) = self.steps_back.binary_search(&ticks)
        {
            self.steps_back.remove(step);
            (self.ticks, self.is_behind) = (self.ticks - i64::from(WRAP), true);
        }
        let (time, mut doubts) = match self.anchor {
            Some(anchor)
                if self.left <= 2
                    && anchor.stamp == record.stamp
                    && matches!(record.kind, Kind::UptimeLow | Kind::UptimeHigh) =>
            {
                (anchor.time, 0)
            }
            _ => (self.time_at(self.ticks).min(self.ceiling), self.doubt),
        };
        // The counter and the uptime drift apart a little, which is nothing to report.
        if time < self.floor && (self.is_behind || self.floor - time > self.drift()) {
            doubts |= doubt::STEPPED_BACK;
        }
        self.floor = self.floor.max(time);
        (self.floor, doubts | record.doubt)
    }

    fn drift(&self) -> i64 {
        ((i128::from(SMALL_STEP) * self.tick) >> PLACES) as i64
    }
}
