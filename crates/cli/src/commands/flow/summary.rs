//! `flow --show summary`.

use std::io::Write;

use indicatif::HumanCount;
use serde_json::{Value, json};
use sillage_flow::{Buffer, Fault, Faults, Flow, Sink, Step, Tally};
use sillage_model::words::{self, count};
use sillage_model::{Recording, Severity};
use sillage_render::escape::for_terminal;
use sillage_render::flow::thread_label;
use sillage_render::{TimeStyle, Times};

use super::Request;
use crate::args::Format;
use crate::console::Console;
use crate::progress::Spinner;
use crate::report::{self, Failure};

const COLUMNS: &[&str] = &[
    "format",
    "bytes",
    "instructions",
    "branches",
    "interrupts",
    "errors",
    "untraced_instructions",
    "begin_ns",
    "end_ns",
];

/// By buffer.
fn tallies(request: &Request<'_>) -> Vec<Tally> {
    if request.choice.is_all() {
        let _counting = Spinner::start("Decoding");
        return request.flow.count(request.jobs);
    }
    let mut tallies = vec![Tally::default(); request.flow.buffers.len()];
    request.read_all(|part| {
        let (tally, mut steps) = (&mut tallies[part.piece.buffer()], part.piece.steps());
        while let Some(step) = steps.next().filter(|_| part.is_chosen) {
            tally.include(steps.moment.now.ticks);
            match step {
                Step::Run(run) => tally.run(*run),
                Step::Mark(mark) => tally.mark(mark.clone()),
            }
        }
    });
    tallies
}

pub fn run(request: &Request<'_>) -> Result<Faults, Failure> {
    let (flow, output, tallies) = (request.flow, &request.arguments.output, tallies(request));
    let mut all = Tally::default();
    tallies.iter().for_each(|tally| all.add(tally));
    let bytes = flow.bytes();
    let object = |tally: &Tally, bytes: u64, mut start: Value| {
        let (begin, end) = span(flow, tally).unzip();
        start["bytes"] = output.big(Some(bytes));
        start["instructions"] = output.big(Some(tally.instructions));
        start["branches"] = output.big(Some(tally.branches));
        start["interrupts"] = output.big(Some(tally.interrupts));
        start["errors"] = tally.faults.errors().into();
        start["untraced_instructions"] = output.big(Some(tally.untraced_instructions));
        (start["begin_ns"], start["end_ns"]) = (output.big(begin), output.big(end));
        start["gaps"] = gaps(&tally.faults)
            .map(|(fault, count)| (fault.name(), count))
            .collect();
        start
    };
    let mut whole = object(&all, bytes, json!({ "format": flow.format }));
    let mut console = Console::new(output, true);
    match output.format {
        // A note has said that the filters leave nothing.
        Format::Text if !request.choice.is_all() && all.instructions + all.faults.gaps() == 0 => {}
        Format::Text => console.write_all(text(flow, &all, bytes, &tallies).as_bytes())?,
        Format::Csv => console.csv(COLUMNS, &[whole])?,
        format => {
            let row = |(index, (buffer, tally)): (usize, (&Buffer, _))| {
                object(
                    tally,
                    buffer.bytes(),
                    json!({
                        "buffer": buffer.sink().map_or(json!(index), |name| json!(name)),
                        "source": buffer.source_number(),
                        "cpu": buffer.cpu,
                    }),
                )
            };
            whole["buffers"] = flow
                .buffers
                .iter()
                .zip(&tallies)
                .enumerate()
                .map(row)
                .collect();
            console.json(&whole, format)?;
        }
    }
    if all.instructions == 0 && request.choice.is_all() {
        report::say(Severity::Note, "no instruction could be followed");
    }
    Ok(all.faults)
}

fn gaps(faults: &Faults) -> impl Iterator<Item = (Fault, u64)> {
    let all = Fault::ALL
        .into_iter()
        .map(|fault| (fault, faults.count(fault)));
    all.filter(|&(_, count)| count > 0)
}

fn span(flow: &Flow, tally: &Tally) -> Option<(u64, u64)> {
    let (first, last) = tally.span?;
    flow.nanoseconds(first).zip(flow.nanoseconds(last))
}

fn text(flow: &Flow, all: &Tally, bytes: u64, tallies: &[Tally]) -> String {
    let times = Times::new(&Recording::default(), TimeStyle::Seconds);
    let time = span(flow, all).map_or("unknown".into(), |(begin, end)| {
        let [first, last] = [begin, end].map(|time| times.text(time.cast_signed(), false));
        let length = words::duration(end.saturating_sub(begin));
        format!("{first} to {last} ({length})")
    });
    let kinds = Vec::from_iter(
        gaps(&all.faults).map(|(fault, count)| format!("{} {}", HumanCount(count), fault.name())),
    );
    let buffers = count(flow.buffers.len() as u64, "buffer");
    let lines = [
        (
            "Format",
            format!("{}, {} in {buffers}", flow.format, words::bytes(bytes)),
        ),
        ("Time", time),
        ("Instructions", HumanCount(all.instructions).to_string()),
        ("Branches taken", HumanCount(all.branches).to_string()),
        ("Interrupts", HumanCount(all.interrupts).to_string()),
        (
            "Gaps",
            if kinds.is_empty() {
                "none".into()
            } else {
                kinds.join(", ")
            },
        ),
    ];
    let untraced = (
        "Only counted",
        count(all.untraced_instructions, "instruction"),
    );
    let mut text: String = (lines.iter())
        .chain(Some(&untraced).filter(|_| all.untraced_instructions > 0))
        .map(|(name, value)| format!("{name:<16}{value}\n"))
        .collect();
    for (index, (buffer, tally)) in flow
        .buffers
        .iter()
        .zip(tallies)
        .enumerate()
        .filter(|_| tallies.len() > 1)
    {
        let name = (buffer.cpu).map_or_else(
            || thread_label(flow, buffer.schedule.task(0), 0),
            |cpu| format!("cpu{cpu}"),
        );
        let (name, mut rest) = (for_terminal(&name), count(tally.faults.gaps(), "gap"));
        if let Some(source) = &buffer.source {
            let sink = buffer
                .sink()
                .map_or(String::new(), |it| format!(" in {}", for_terminal(it)));
            rest += &format!(" ({}, {source}{sink})", source.protocol);
        }
        let (start, instructions) = (
            if index == 0 { "\n" } else { "" },
            count(tally.instructions, "instruction"),
        );
        text += &format!("{start}{name:<15} {instructions}, {rest}\n");
    }
    text
}
