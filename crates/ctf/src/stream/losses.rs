//! What the counters in packet contexts tell of events that the tracer did not keep.

use sillage_model::GapKind;

use super::header::Header;
use crate::decode::Counter;

/// A loss, between two clock values where the packets give them.
#[derive(Debug, PartialEq, Eq)]
pub struct Loss {
    pub kind: GapKind,
    pub begin: Option<u64>,
    pub end: Option<u64>,
}

#[derive(Default)]
pub struct Losses {
    /// Report only what babeltrace2 does: not a counter that wrapped, nor the first packet's.
    strictly_rising: bool,
    /// Of the packet before.
    stream: Option<(Option<usize>, Option<u64>)>,
    discarded: Option<Counter>,
    sequence: Option<Counter>,
    end: Option<u64>,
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

    /// `begin` and `end` are the packet's own clock values.
    pub fn at(
        &mut self,
        header: &Header,
        next: Option<&Header>,
        begin: Option<u64>,
        end: Option<u64>,
    ) -> Vec<Loss> {
        let (fields, mut losses) = (&header.fields, Vec::new());
        let stream = Some((header.stream, fields.stream_id));
        if std::mem::replace(&mut self.stream, stream) != stream {
            let is_very_first =
                !self.strictly_rising && fields.sequence.is_some_and(|n| n.value == 0);
            self.discarded = fields
                .discarded
                .filter(|_| is_very_first)
                .map(|c| Counter { value: 0, ..c });
            (self.sequence, self.end) = (None, begin);
        }
        let next = next.map(|next| next.fields).unwrap_or_default();
        let rising = self.strictly_rising;
        let discarded = step(
            &mut self.discarded,
            fields.discarded,
            next.discarded,
            rising,
        );
        let packets = step(&mut self.sequence, fields.sequence, next.sequence, rising);
        if let Some(count @ 1..) = discarded {
            losses.push(Loss {
                kind: GapKind::DiscardedEvents(count),
                begin: self.end,
                end,
            });
        }
        if let Some(step @ 2..) = packets {
            losses.push(Loss {
                kind: GapKind::LostPackets(step - 1),
                begin: self.end,
                end: begin,
            });
        }
        self.end = end;
        losses
    }
}

/// How far a counter has moved since `last`, which is updated.
fn step(
    last: &mut Option<Counter>,
    now: Option<Counter>,
    next: Option<Counter>,
    strictly_rising: bool,
) -> Option<u64> {
    let (before, now) = (std::mem::replace(last, now)?, now?);
    // A value that the next packet contradicts is damage, not a loss.
    let is_stray =
        next.is_some_and(|next| next.since(before).is_some() && next.since(now).is_none());
    if is_stray
        || now.since(before).is_none() && next.is_some_and(|next| next.since(before).is_some())
    {
        *last = None;
        return None;
    }
    now.since(before)
        .filter(|_| !strictly_rising || now.value > before.value)
}
