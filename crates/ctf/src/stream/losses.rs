//! What the counters in packet contexts tell of events that the tracer did not keep.

use sillage_model::GapKind;

use super::header::Header;
use super::identity::Identity;
use crate::decode::Counter;

/// Narrower counters wrap too easily for one value to contradict another.
const WIDE_BITS: u32 = 32;

/// A loss, between two clock values where the packets give them.
#[derive(Debug, PartialEq, Eq)]
pub struct Loss {
    pub kind: GapKind,
    pub begin: Option<u64>,
    pub end: Option<u64>,
}

#[derive(Clone, Default)]
pub struct Losses {
    /// Report only what babeltrace2 does: not a counter that wrapped, nor the first packet's.
    strictly_rising: bool,
    /// Of the packet before.
    stream: Option<Identity>,
    discarded: Option<Counter>,
    sequence: Option<Counter>,
    end: Option<u64>,
    /// Bytes since the last packet that may once have been packets.
    suspect_bytes: u64,
}

enum Step {
    By(u64),
    /// The packets on both sides agree with each other, and not with this one.
    Stray,
    Back,
}

impl Losses {
    pub fn new(strictly_rising: bool) -> Self {
        Self {
            strictly_rising,
            ..Self::default()
        }
    }

    /// Packets that damage hides were not lost by the tracer.
    pub fn note_damage(&mut self) {
        self.sequence = None;
    }

    /// The tracer has told that it had nothing to record until then.
    pub fn note_silence(&mut self, until: u64) {
        self.end = self.end.map(|end| end.max(until));
    }

    /// Filler, or a file with no packet, is the likelier cause if packets turn out to be missing.
    pub fn note_suspect(&mut self, bytes: u64) {
        self.suspect_bytes += bytes;
    }

    /// `begin` and `end` are the packet's own clock values.
    pub fn at(
        &mut self,
        header: &Header,
        next: Option<&Header>,
        begin: Option<u64>,
        end: Option<u64>,
    ) -> Vec<Loss> {
        let suspect_bytes = std::mem::take(&mut self.suspect_bytes);
        if !header.is_sound() {
            self.note_damage();
            return Vec::new();
        }
        let (fields, mut losses) = (&header.fields, Vec::new());
        if self.stream.replace(header.identity) != Some(header.identity) {
            let is_very_first =
                !self.strictly_rising && fields.sequence.is_some_and(|n| n.value == 0);
            self.discarded = fields
                .discarded
                .filter(|_| is_very_first)
                .map(|c| Counter { value: 0, ..c });
            (self.sequence, self.end) = (None, begin);
        }
        let next = next
            .filter(|next| next.is_sound())
            .map(|next| next.fields)
            .unwrap_or_default();
        let since = std::mem::replace(&mut self.end, end);
        // The merge waits for a loss's beginning, which a damaged end must not put off.
        let since =
            since.map(|since| since.min(begin.filter(|_| !self.strictly_rising).unwrap_or(since)));
        let cycles = end.zip(since).map(|(end, since)| end.saturating_sub(since));
        let counters = [
            (
                "count of discarded events",
                &mut self.discarded,
                fields.discarded,
                next.discarded,
                0,
            ),
            (
                "sequence number",
                &mut self.sequence,
                fields.sequence,
                next.sequence,
                1,
            ),
        ];
        let mut contradiction = None;
        for (name, last, now, next, usual) in counters {
            let Some((before, now)) = std::mem::replace(last, now).zip(now) else {
                continue;
            };
            let count = match step(before, now, next, usual, cycles) {
                Step::By(_) if self.strictly_rising && now.value <= before.value => continue,
                Step::By(step) => step.saturating_sub(usual),
                wrong => {
                    if matches!(wrong, Step::Stray) {
                        *last = Some(Counter {
                            value: before.value.wrapping_add(usual),
                            ..before
                        });
                    }
                    let (before, now) = (before.value, now.value);
                    let then = next
                        .map(|next| format!(" and then to {}", next.value))
                        .unwrap_or_default();
                    contradiction = Some(format!(
                        "the packets' {name} goes from {before} to {now}{then}"
                    ));
                    continue;
                }
            };
            let (kind, end) = match (count, usual, suspect_bytes) {
                (0, ..) => continue,
                (_, 0, _) => (GapKind::DiscardedEvents(count), end),
                (_, _, 0) => (GapKind::LostPackets(count), begin),
                (_, _, bytes) => {
                    let cause = format!(
                        "packet {} follows packet {}, and filler or an unreadable file stands for those between",
                        now.value, before.value
                    );
                    (GapKind::Damage { cause, bytes }, begin)
                }
            };
            losses.push(Loss {
                kind,
                begin: since,
                end,
            });
        }
        match contradiction {
            // What has spoiled one counter may have spoiled the other.
            Some(cause) => vec![Loss {
                kind: GapKind::Damage { cause, bytes: 0 },
                begin: None,
                end: None,
            }],
            None => losses,
        }
    }
}

/// A counter moves by at least `least` from packet to packet. `cycles` have passed since `before`.
fn step(
    before: Counter,
    now: Counter,
    next: Option<Counter>,
    least: u64,
    cycles: Option<u64>,
) -> Step {
    let is_wide = now.bits >= WIDE_BITS;
    let moved = |to: Counter| {
        if is_wide {
            to.ahead_of(before)
        } else {
            to.since(before)
        }
    };
    let across = next.and_then(moved).filter(|&across| {
        if is_wide {
            across >= 2 * least
        } else {
            least > 0 && across == 2
        }
    });
    match (moved(now), across) {
        (Some(step), Some(across)) if (least..=across - least).contains(&step) => Step::By(step),
        (_, Some(_)) => Step::Stray,
        // No tracer loses billions of events at more than one a cycle.
        (Some(step), None)
            if step >> WIDE_BITS > 0 && cycles.is_some_and(|cycles| step > cycles) =>
        {
            Step::Stray
        }
        (Some(step), None) => Step::By(step),
        (None, None) => Step::Back,
    }
}
