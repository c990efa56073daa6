//! The tables of what the reports sum: system calls, interrupts, block requests and spans.

use std::collections::HashMap;

use sillage_analysis::listing::{Call, Listeners, Occasion, Span};
use sillage_analysis::{Cast, spans};
use sillage_timeline::{Service, Track, TrackId, TrackKind, Transfer};

use crate::Scan;
use crate::builder::Cell;
use crate::reading::{Family, Reading};
use crate::table::Kind::{Address, Integer, Text};
use crate::table::{Column, Definition};
use crate::writer::Writer;

const BEGIN: Column = (
    "begin_ns",
    Integer,
    "When it began, in nanoseconds since the clock's origin.",
);
const DURATION: Column = (
    "duration_ns",
    Integer,
    "Null if an end was not recorded, or events may be missing in between.",
);
const CPU: Column = ("cpu", Integer, "The CPU on which it began.");
pub const PID: Column = ("pid", Integer, "That thread's process.");
pub const THREAD: Column = ("thread", Text, "The name that that thread ended with.");
pub const HOST: Column = crate::events::COMMON[4];

/// The columns that every case has, with the description of its thread, and then its own.
macro_rules! columns {
    ($tid:literal, $($own:expr),* $(,)?) => {
        &[BEGIN, DURATION, CPU, ("tid", Integer, $tid), PID, THREAD, HOST, $($own),*]
    };
}

pub static SYSCALLS: Definition = Definition {
    name: "syscalls",
    description: "System calls, in the order of their ends. An exit whose entry is missing has no begin_ns.",
    family: Family::Cases,
    columns: columns![
        "The thread that made it.",
        ("name", Text, "Such as openat."),
        ("path", Text, "Its file or socket, if the trace tells it."),
        ("result", Integer, "What it returned."),
        (
            "error",
            Text,
            "Such as ENOENT. The kernel's restart codes are no errors."
        ),
    ],
};

pub static IRQS: Definition = Definition {
    name: "irqs",
    description: "Each run of an interrupt handler or a softirq, in the order of their ends.",
    family: Family::Cases,
    columns: columns![
        "The thread that it stopped.",
        ("name", Text, "Such as IRQ 4 ttyS0, or NET_RX."),
        ("kind", Text, "irq or softirq."),
        (
            "number",
            Integer,
            "The interrupt's, the vector's or the softirq's."
        ),
        ("raised_ns", Integer, "When a softirq was first raised."),
    ],
};

pub static BLOCK_REQUESTS: Definition = Definition {
    name: "block_requests",
    description: "Requests to block devices, from issue to completion, in the order of their ends.",
    family: Family::Cases,
    columns: columns![
        "The thread that asked for it.",
        ("device", Text, "Its name, or else its numbers."),
        ("operation", Text, "read, write, flush or discard."),
        ("sector", Address, "The first, in sectors of 512 bytes."),
        ("bytes", Integer, "Its size."),
    ],
};

pub static SPANS: Definition = Definition {
    name: "spans",
    description: "Functions, ROS 2 callbacks and marked stretches, in the order of their ends.",
    family: Family::Cases,
    columns: columns![
        "The thread in which it began.",
        (
            "name",
            Text,
            "The function's, the callback's or the marker's."
        ),
        (
            "source",
            Text,
            "What recorded it, such as function, callback or marker."
        ),
        (
            "depth",
            Integer,
            "Among its thread's spans, from 0. Null for one that does not nest."
        ),
        (
            "self_ns",
            Integer,
            "Its time outside the spans that it holds."
        ),
    ],
};

/// A file that has grown since the first pass may have tracks that it did not meet.
pub fn track(cast: &Cast, id: TrackId) -> Option<&Track> {
    cast.timeline.tracks.get(id as usize)
}

pub fn name_of(track: Option<&Track>) -> Cell<'_> {
    track
        .map(|it| it.name.as_str())
        .filter(|name| !name.is_empty())
        .into()
}

struct Rows<'a, 'w> {
    cast: &'a Cast,
    hosts: Vec<Option<&'a str>>,
    scan: &'a Scan,
    out: Writer<'w>,
}

impl Rows<'_, '_> {
    #[inline]
    fn push(&mut self, occasion: Occasion, own: &[Cell<'_>]) {
        if !self.scan.has(occasion.begin) {
            return;
        }
        let thread = occasion.thread.and_then(|thread| self.cast.find(thread));
        self.out.push_with(|column| match column {
            0 => occasion.begin.into(),
            1 => occasion.duration.into(),
            2 => occasion.cpu.into(),
            3 => thread.map(|it| it.number).into(),
            4 => thread.and_then(|it| it.pid).into(),
            5 => name_of(thread),
            6 => self.hosts[occasion.trace].into(),
            _ => own[column - 7],
        });
    }
}

pub fn read(reading: &mut Reading<'_>) {
    let (source, scan, stop) = (reading.source, reading.scan, reading.stop);
    let mut writers = [&SYSCALLS, &IRQS, &BLOCK_REQUESTS, &SPANS].map(|it| reading.writer(it));
    writers[3].take_if(|_| !spans::may_have_spans(&source.system));
    let is_wanted = writers.iter().any(Option::is_some);
    let Some(cast) = is_wanted.then(|| source.cast(stop)).flatten() else {
        return;
    };
    let (cast, platforms) = (&*cast, &source.for_states().platforms);
    let [calls, interrupts, transfers, spans] = writers.map(|out| {
        Some(Rows {
            cast,
            hosts: source.hosts(),
            scan,
            out: out?,
        })
    });
    let mut calls = calls.map(|mut rows| {
        let mut errors = HashMap::new();
        move |occasion: Occasion, call: Call<'_>| {
            let error = call.error.map(|error| {
                let name = || platforms[occasion.trace].error_name(error.into());
                let known = errors.entry((occasion.trace, error));
                known
                    .or_insert_with(|| name().unwrap_or_else(|| format!("errno {}", -error)))
                    .as_str()
            });
            rows.push(
                occasion,
                &[
                    call.name.into(),
                    call.path.into(),
                    call.result.into(),
                    error.into(),
                ],
            );
        }
    });
    let mut interrupts = interrupts.map(|mut rows| {
        move |occasion, service: Service| {
            let track = track(cast, service.track);
            let kind = track.map(|it| match it.kind {
                TrackKind::Softirq => "softirq",
                _ => "irq",
            });
            let (number, raised) = (track.map(|it| it.number), service.raised.map(|it| it.0));
            rows.push(
                occasion,
                &[name_of(track), kind.into(), number.into(), raised.into()],
            );
        }
    });
    let mut transfers = transfers.map(|mut rows| {
        move |occasion, transfer: Transfer| {
            let operation = ["read", "write", "flush", "discard"][transfer.operation as usize];
            let (device, bytes) = (
                name_of(track(cast, transfer.disk)),
                transfer.sectors.saturating_mul(512),
            );
            rows.push(
                occasion,
                &[
                    device,
                    operation.into(),
                    transfer.sector.into(),
                    bytes.into(),
                ],
            );
        }
    });
    let mut spans = spans.map(|mut rows| {
        move |occasion, span: Span<'_>| {
            let depth = span.depth.map(|depth| depth as u64);
            rows.push(
                occasion,
                &[
                    span.name.into(),
                    span.source.into(),
                    depth.into(),
                    span.own.into(),
                ],
            );
        }
    });
    let listeners = Listeners {
        calls: calls.as_mut().map(|it| it as _),
        interrupts: interrupts.as_mut().map(|it| it as _),
        transfers: transfers.as_mut().map(|it| it as _),
        spans: spans.as_mut().map(|it| it as _),
    };
    let warnings = source.pass(&mut reading.damage, |pass| listeners.run(pass, stop));
    reading.damage.warnings.extend(warnings);
}
