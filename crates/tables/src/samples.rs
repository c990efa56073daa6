//! The table of a profiler's samples.

use sillage_model::{Event, Scope};

use crate::builder::Cell;
use crate::events::{COMMON, common, each_batch};
use crate::reading::{Family, Reading};
use crate::table::Definition;
use crate::table::Kind::{Address, Integer, Text, Texts};

pub static SAMPLES: Definition = Definition {
    name: "samples",
    description: "A profiler's samples, in time order.",
    family: Family::Samples,
    columns: &[
        COMMON[0],
        COMMON[1],
        COMMON[2],
        COMMON[3],
        COMMON[4],
        ("name", Text, "The event that was sampled."),
        (
            "period",
            Integer,
            "How many of those it stands for; nanoseconds for cpu-clock and task-clock.",
        ),
        ("address", Address, "Of the instruction that was running."),
        (
            "function",
            Text,
            "The innermost function there, if the symbols tell.",
        ),
        ("binary", Text, "The file that holds it."),
        (
            "stack",
            Texts,
            "The functions on the stack, the innermost first.",
        ),
    ],
};

pub fn read(reading: &mut Reading<'_>) {
    let (source, scan) = (reading.source, reading.scan);
    let (system, hosts) = (&source.system, source.hosts());
    let periods = Vec::from_iter(system.classes().iter().map(|class| {
        class
            .field_in(Scope::Payload, "period")
            .filter(|_| sillage_profile::is_sample(class))
    }));
    let Some(mut out) = reading
        .writer(&SAMPLES)
        .filter(|_| periods.iter().any(Option::is_some))
    else {
        return;
    };
    let mut frames = Vec::new();
    let mut add = |event: &Event<'_>| {
        let host = hosts[event.class.trace];
        let Some(period) = &periods[event.row.class as usize] else {
            return;
        };
        frames.clear();
        if let Some(code) = &system.recording.traces[event.class.trace].code {
            code.stack(event, &mut frames);
        }
        let (top, stack) = (
            frames.first(),
            Vec::from_iter(frames.iter().map(|it| it.function)),
        );
        let [time, cpu, tid, thread, host] = std::array::from_fn(|it| common(event, host, it));
        out.push(&[
            time,
            cpu,
            tid,
            thread,
            host,
            event.class.name.as_str().into(),
            event.integer(period).map(|it| it as u64).into(),
            top.map(|it| it.address).into(),
            top.and_then(|it| it.function).into(),
            top.and_then(|it| it.binary).into(),
            Cell::Texts(&stack),
        ]);
    };
    each_batch(source, Some(&scan.matcher), |batch| {
        reading.damage.see(batch);
        batch.events(system.classes()).for_each(|event| add(&event));
        reading.flow()
    });
}
