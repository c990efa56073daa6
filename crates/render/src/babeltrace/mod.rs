//! The text of babeltrace2 2.1, byte for byte.

mod class;
mod label_order;
mod style;
mod value;
mod warning;

use std::ops::Range;

use sillage_model::{Batch, ByteBuffer, NANOS_PER_SECOND, NO_TIME, Recording, Row};

pub use style::{Clock, Colors, Fields, Names, Style};

use crate::literal::{Literal, Short};
use crate::number::{put_nanoseconds, put_padded, put_unsigned};
use crate::pen::{Pen, Sink};
use crate::template::{PerClass, Run};
use crate::time::{Second, put_seconds};
use crate::{Format, Scratch};
use class::ClassText;

pub struct Babeltrace<'a> {
    recording: &'a Recording,
    style: Style,
    classes: PerClass<ClassText>,
    /// Before the time, between it and the delta, and after both.
    /// With its name and colours, the first is 33 bytes long.
    around_time: [Short<48>; 3],
}

impl<'a> Babeltrace<'a> {
    pub fn new(recording: &'a Recording, style: Style) -> Self {
        let Colors { time, reset, .. } = style.colors;
        let around_time = match (style.names.header, style.delta) {
            (true, delta) => {
                let between = if delta {
                    format!("{reset}, {}+", style.name("delta"))
                } else {
                    reset.into()
                };
                [style.name("timestamp") + time, between, String::new()]
            }
            (false, true) => [format!("[{time}"), format!("{reset}] (+"), ") ".into()],
            (false, false) => [format!("[{time}"), format!("{reset}] "), String::new()],
        };
        Self {
            recording,
            classes: PerClass::new(&recording.classes),
            around_time: around_time.map(Short::new),
            style,
        }
    }

    #[inline(always)]
    fn class_text(&self, class: usize, stream: usize) -> &ClassText {
        self.classes.get(class, move || {
            ClassText::new(
                self.recording,
                class,
                self.recording.streams[stream].clock.is_some(),
                &self.style,
            )
        })
    }

    /// babeltrace2 writes the first negative time in seconds, and later ones without their sign.
    #[inline(always)]
    fn put_wall_time(&self, time: i64, is_first: bool, last: &mut Second, out: &mut impl Sink) {
        match &self.style.clock {
            _ if time == NO_TIME => out.put_first(b"Error", 5),
            Clock {
                seconds: false,
                date,
                zone,
                ..
            } if time >= 0 || !is_first => {
                let format = if *date {
                    "%Y-%m-%d %H:%M:%S."
                } else {
                    "%H:%M:%S."
                };
                last.put(time.abs(), zone, format, out);
            }
            _ => put_seconds(time, out),
        }
    }

    #[inline(always)]
    fn put_time(&self, row: &Row, previous: Option<&Row>, last: &mut Second, out: &mut impl Sink) {
        let [before, between, after] = &self.around_time;
        before.put(out);
        if self.style.clock.cycles {
            put_padded(row.cycles, 20, out);
        } else {
            self.put_wall_time(row.time, previous.is_none(), last, out);
        }
        between.put(out);
        match (self.style.delta, self.style.clock.cycles, previous) {
            (false, ..) => {}
            (_, false, Some(previous)) => {
                let delta = row.time.wrapping_sub(previous.time) as u64;
                if delta < NANOS_PER_SECOND as u64 {
                    out.put_first(b"0.", 2);
                    put_nanoseconds(delta as u32, out);
                } else {
                    put_unsigned(delta / NANOS_PER_SECOND as u64, out);
                    out.push(b'.');
                    put_nanoseconds((delta % NANOS_PER_SECOND as u64) as u32, out);
                }
            }
            (_, true, Some(previous)) => {
                put_padded(row.cycles.wrapping_sub(previous.cycles), 12, out)
            }
            (_, false, None) => out.put_first(b"?.?????????", 11),
            (_, true, None) => out.put_first(b"????????????", 12),
        }
        after.put(out);
    }
}

impl Format for Babeltrace<'_> {
    fn prepare(&self, batch: &Batch, scratch: &mut Scratch) {
        let Scratch {
            segments,
            notes,
            spare,
            ..
        } = scratch;
        let mut run = Run {
            dialect: &self.style,
            notes,
            classes: &self.recording.classes,
            batch,
            row: None,
        };
        segments.clear();
        for segment in &batch.segments {
            let text = self.class_text(segment.class, segment.stream);
            let context = Literal::written(spare, |out| {
                _ = run.write_apart(&text.packet, batch.context_of(segment), out)
            });
            segments.push([context, Literal::default()]);
        }
    }

    fn write(
        &self,
        batch: &Batch,
        rows: Range<usize>,
        scratch: &mut Scratch,
        out: &mut ByteBuffer,
    ) {
        let Scratch {
            segments,
            second,
            notes,
            ..
        } = scratch;
        let mut run = Run {
            dialect: &self.style,
            notes,
            classes: &self.recording.classes,
            batch,
            row: None,
        };
        let earlier = batch.rows[..rows.start].iter().rev().chain(&batch.previous);
        let mut previous = earlier.take(1).find(|row| row.time != NO_TIME);
        for row in &batch.rows[rows] {
            let (segment, bytes) = (row.segment as usize, batch.bytes_of(row));
            let text = self.class_text(row.class as usize, batch.segments[segment].stream);
            let context = &segments[segment][0];
            let is_brief = text.head.is_brief() && context.is_brief();
            let mut pen = Pen::new(out);
            if text.has_clock {
                self.put_time(row, previous.replace(row), second, &mut pen);
            }
            if is_brief {
                text.head.put(&mut pen);
                context.put(&mut pen);
            }
            let written = pen.written;
            out.advance(written);
            if !is_brief {
                text.head.put(out);
                context.put(out);
            }
            run.write(&text.body, bytes, out);
        }
    }
}
