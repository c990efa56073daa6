//! The critical path: where a thread waits for another, that one's time stands for its own.

use std::io;
use std::ops::Range;

use foldhash::HashSet;
use sillage_timeline::TrackId;

use crate::history::{Near, Stretch, Stretches};

/// Of a chain of threads that wait for one another.
pub const MOST_HOPS: usize = 1000;

/// A stretch, as far as it is on the path.
pub struct Step {
    /// How many waits it is inside.
    pub depth: usize,
    pub thread: TrackId,
    pub stretch: Stretch,
    pub times: Range<i64>,
    /// Why the thread that it waits for is not followed.
    pub cut: Option<Cut>,
}

#[derive(Clone, Copy)]
pub enum Cut {
    Circle,
    Limit,
}

pub enum Visit {
    /// Comes before the steps inside it.
    Step,
    /// The step's time, or what the steps inside it leave, is on the path itself. These tile the
    /// path, in order.
    Piece(Range<i64>),
}

struct Frame {
    thread: TrackId,
    left: Range<i64>,
    near: Near,
    /// The wait that it stands for.
    wait: Option<Step>,
}

pub fn walk(
    stretches: &mut Stretches,
    thread: TrackId,
    times: Range<i64>,
    mut visit: impl FnMut(&Step, Visit, &mut Stretches) -> io::Result<()>,
) -> io::Result<()> {
    let mut stack = vec![Frame {
        thread,
        left: times,
        near: Near::default(),
        wait: None,
    }];
    let mut waiting = HashSet::from_iter([thread]);
    while let (depth, Some(frame)) = (stack.len().saturating_sub(1), stack.last_mut()) {
        let (thread, begin) = (frame.thread, frame.left.start);
        if frame.left.is_empty() {
            if let Some(wait) = frame.wait.take().filter(|wait| begin < wait.times.end) {
                visit(&wait, Visit::Piece(begin..wait.times.end), stretches)?;
            }
            waiting.remove(&thread);
            stack.pop();
            continue;
        }
        let stretch = stretches.at(thread, begin, &mut frame.near)?;
        let awaited = stretch.awaited().filter(|&(_, until)| begin < until);
        // What follows a wake-up is a step of its own.
        let end = stretch
            .woken_at()
            .filter(|&time| begin < time)
            .map_or(stretch.end, |time| time.min(stretch.end));
        let end = end.min(frame.left.end);
        frame.left.start = end;
        let cut = awaited.and_then(|(other, _)| match depth {
            MOST_HOPS => Some(Cut::Limit),
            _ => (!waiting.insert(other)).then_some(Cut::Circle),
        });
        let step = Step {
            depth,
            thread,
            stretch,
            times: begin..end,
            cut,
        };
        visit(&step, Visit::Step, stretches)?;
        match awaited.filter(|_| cut.is_none()) {
            Some((thread, until)) => {
                stack.push(Frame {
                    thread,
                    left: begin..until.min(end),
                    near: Near::default(),
                    wait: Some(step),
                });
            }
            None => visit(&step, Visit::Piece(begin..end), stretches)?,
        }
    }
    Ok(())
}
