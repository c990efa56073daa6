//! The calls of an instruction trace, as slices.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use sillage_flow::calls::{Exit, Functions, Listener, Stack, Tracker};
use sillage_flow::{Faults, Flow, Reader};

use crate::Writer;
use crate::messages::{Argument, SLICE_BEGIN, SLICE_END};
use crate::writer::Track;

struct Calls<'a, 'w> {
    out: &'a mut Writer<'w>,
    /// By stack.
    tracks: Vec<Option<Track>>,
    has_times: bool,
    shift: i64,
    /// For what ran before the first timing packet.
    first_time: u64,
}

impl Calls<'_, '_> {
    fn place(&mut self, stack: &Stack) -> (Track, i64) {
        self.tracks
            .resize(self.tracks.len().max(stack.index + 1), None);
        let track = self.tracks[stack.index].get_or_insert_with(|| {
            let parent = match stack.task.filter(|task| task.tid > 0) {
                Some(task) => {
                    self.out
                        .thread(0, task.tid.into(), task.process().map(i64::from), "")
                }
                None => Track::top(0),
            };
            self.out.lane(parent, "Calls", stack.index)
        });
        let now = stack.now;
        let time = match self.has_times {
            true => (now.nanoseconds.max(self.first_time) as i64).saturating_add(self.shift),
            false => now.instructions as i64,
        };
        (*track, time)
    }
}

impl Listener for Calls<'_, '_> {
    const HEARS_STEPS: bool = false;

    fn enter(&mut self, stack: &Stack, functions: &Functions<'_>) {
        if let Some(frame) = stack.frames.last() {
            let ((track, time), function) = (
                self.place(stack),
                &functions.all()[frame.function.0 as usize],
            );
            self.out
                .mark(track, time, SLICE_BEGIN, &function.label(), Vec::new());
        }
    }

    fn leave(&mut self, stack: &Stack, _: &Functions<'_>, exit: Exit) {
        if let Some(frame) = stack.frames.last() {
            let instructions = Argument::of_number(
                "instructions",
                (stack.now.instructions - frame.began.instructions) as i64,
            );
            let exit = (exit != Exit::Return).then(|| Argument::of_text("exit", exit.name()));
            let (track, time) = self.place(stack);
            self.out.mark(
                track,
                time,
                SLICE_END,
                "",
                [instructions].into_iter().chain(exit).collect(),
            );
        }
    }
}

impl Writer<'_> {
    /// Adds `shift` nanoseconds to the flow's times. Returns its gaps.
    pub fn flow(&mut self, flow: &Arc<Flow>, shift: i64, jobs: usize) -> Faults {
        let (mut tracker, mut faults, has_times) = (
            Tracker::new(flow),
            Faults::default(),
            flow.timebase.is_some(),
        );
        if !has_times {
            self.written.notes.push(
                "this trace has no times, so each instruction is drawn as a nanosecond".into(),
            );
        }
        let mut calls = Calls {
            out: self,
            tracks: Vec::new(),
            has_times,
            shift,
            first_time: 0,
        };
        for piece in Reader::new(flow, Default::default(), jobs) {
            if calls.out.stop.load(Ordering::Relaxed) {
                break;
            }
            if calls.first_time == 0 {
                calls.first_time = flow.nanoseconds(piece.begin()).unwrap_or(0);
            }
            piece.marks().iter().for_each(|mark| faults.note(mark));
            tracker.follow(&piece, &mut calls);
        }
        tracker.finish(&mut calls);
        faults
    }
}
