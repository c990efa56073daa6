//! The table of a profiler's samples.

use sillage_model::Scope;

use crate::builder::Cell;
use crate::events::{COMMON, common};
use crate::table::Kind::{Address, Integer, Text, Texts};
use crate::table::{Definition, Origin, Reading};

pub static SAMPLES: Definition = Definition {
    name: "samples",
    description: "A profiler's samples, in time order.",
    origin: Origin::Events,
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
    read,
};

fn read(reading: &mut Reading<'_, '_>) -> Result<(), String> {
    let system = &reading.source.system;
    let periods = Vec::from_iter(system.classes().iter().map(|class| {
        class
            .field_in(Scope::Payload, "period")
            .filter(|_| sillage_profile::is_sample(class))
    }));
    if periods.iter().all(Option::is_none) {
        return Ok(());
    }
    let mut frames = Vec::new();
    reading.each_event(|event, host, out| {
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
    });
    Ok(())
}
