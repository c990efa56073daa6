//! What a lane holds, and its form on disk.

use std::ops::Index;

use sillage_model::varint::{put, take};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Axis {
    Time,
    /// Each thread's own count.
    Instructions,
}

/// A place on both axes, or a distance on both.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Point {
    /// As a place, 0 if unknown.
    pub nanoseconds: u64,
    pub instructions: u64,
}

impl Point {
    #[inline(always)]
    fn join(self, other: Self, by: impl Fn(u64, u64) -> u64) -> Self {
        Self {
            nanoseconds: by(self.nanoseconds, other.nanoseconds),
            instructions: by(self.instructions, other.instructions),
        }
    }

    pub(crate) fn max(self, other: Self) -> Self {
        self.join(other, u64::max)
    }

    pub(crate) fn since(self, earlier: Self) -> Self {
        self.join(earlier, u64::saturating_sub)
    }

    fn plus(self, distance: Self) -> Self {
        self.join(distance, u64::saturating_add)
    }
}

impl Index<Axis> for Point {
    type Output = u64;

    fn index(&self, axis: Axis) -> &u64 {
        match axis {
            Axis::Time => &self.nanoseconds,
            Axis::Instructions => &self.instructions,
        }
    }
}

/// One thing in a lane or, inside this crate, a node of several.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    pub begin: Point,
    pub end: Point,
    /// For a call, its index in [`Chart::functions`](crate::Chart); for most else, in
    /// [`Chart::conditions`](crate::Chart).
    pub subject: u32,
    pub(crate) count: u64,
    /// The longest span in it, or the longest space between two.
    pub(crate) widest: Point,
    /// As the lane has them. For a node, its offset and its length in the file.
    pub(crate) details: [u64; 2],
}

/// The subject of a node whose spans have several.
pub(crate) const MIXED: u32 = u32::MAX;

impl Span {
    #[inline]
    pub(crate) fn new(begin: Point, end: Point, subject: u32, details: [u64; 2]) -> Self {
        let end = end.max(begin);
        Self {
            begin,
            end,
            subject,
            count: 1,
            widest: end.since(begin),
            details,
        }
    }

    /// Makes this stand for `next` too.
    #[inline]
    pub(crate) fn extend(&mut self, next: &Self) {
        self.widest = self.widest.max(next.widest).max(next.begin.since(self.end));
        self.end = next.end;
        self.count += next.count;
        if self.subject != next.subject {
            self.subject = MIXED;
        }
    }

    /// `before` is the end of the span before it in its node, and not after its beginning.
    #[inline]
    pub(crate) fn encode(&self, before: Point, out: &mut Vec<u8>) {
        for point in [self.begin.since(before), self.end.since(self.begin)] {
            put(out, point.nanoseconds);
            put(out, point.instructions);
        }
        put(
            out,
            u64::from(self.subject) << 1 | u64::from(self.count > 1),
        );
        put(out, self.details[0]);
        put(out, self.details[1]);
        if self.count > 1 {
            put(out, self.count);
            put(out, self.widest.nanoseconds);
            put(out, self.widest.instructions);
        }
    }

    #[inline]
    pub(crate) fn decode(before: Point, input: &mut &[u8]) -> Option<Self> {
        let begin = before.plus(take_point(input)?);
        let end = begin.plus(take_point(input)?);
        let (kind, details) = (take(input)?, [take(input)?, take(input)?]);
        let mut span = Self::new(begin, end, (kind >> 1) as u32, details);
        if kind & 1 == 1 {
            (span.count, span.widest) = (take(input)?, take_point(input)?);
        }
        Some(span)
    }
}

#[inline(always)]
fn take_point(input: &mut &[u8]) -> Option<Point> {
    Some(Point {
        nanoseconds: take(input)?,
        instructions: take(input)?,
    })
}
