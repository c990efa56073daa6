//! The ways of showing a flow that have a row for each thing in it.

use std::ops::ControlFlow;

use sillage_flow::calls::Tracker;
use sillage_flow::samples::{Period, Sampler};
use sillage_flow::{Faults, Part, in_order};
use sillage_model::words::count;
use sillage_model::{ByteBuffer, Notice, Severity};
use sillage_render::flow::{CallRows, Detail, PACKET_COLUMNS, SampleRows, StepRows, put_packet};

use super::Request;
use super::stream::Stream;
use crate::report::{self, Failure, Status};

const WRITTEN_AT_ONCE: usize = 64 << 10;

impl Request<'_> {
    fn stream(&self, columns: &str) -> std::io::Result<Stream> {
        Stream::new(&self.arguments.output, columns, self.arguments.limit)
    }
}

fn drain(text: &mut ByteBuffer, stream: &mut Stream) -> ControlFlow<()> {
    let flow = stream.write(text.as_slice());
    text.clear();
    flow
}

pub fn steps(request: &Request<'_>, detail: Detail) -> Result<Faults, Failure> {
    let (mut stream, mut parts) = (request.stream(&detail.columns())?, request.parts());
    // With a limit, the gaps that are reported must not depend on how far other threads read ahead.
    let (form, jobs) = (
        stream.form,
        request.arguments.limit.map_or(request.jobs, |_| 1),
    );
    in_order(
        jobs,
        parts.by_ref().filter(|part| part.is_chosen),
        || StepRows::new(request.flow, form, detail),
        |rows, part| rows.write(&part.piece),
        |rows| drain(&mut rows.out, &mut stream),
    );
    stream.finish()?;
    Ok(request.finish(parts))
}

pub fn calls(request: &Request<'_>) -> Result<Faults, Failure> {
    let (flow, mut stream, mut parts) = (
        request.flow,
        request.stream(CallRows::COLUMNS)?,
        request.parts(),
    );
    let depth = request
        .arguments
        .depth
        .map_or(usize::MAX, |depth| depth.get() as usize);
    let (mut tracker, mut rows) = (Tracker::new(flow), CallRows::new(flow, stream.form, depth));
    let reading = parts.try_for_each(|Part { piece, is_chosen }| {
        let time = flow.nanoseconds(piece.begin()).unwrap_or(0);
        rows.turn_to(
            tracker.stack_of(&piece),
            flow.buffers[piece.buffer()].cpu,
            time,
        );
        rows.is_chosen = is_chosen;
        tracker.follow(&piece, &mut rows);
        rows.drain(|lines| stream.write(lines))
    });
    if reading.is_continue() {
        tracker.finish(&mut rows);
        _ = stream.write(rows.out.as_slice());
    }
    stream.finish()?;
    Ok(request.finish(parts))
}

pub fn samples(request: &Request<'_>) -> Result<Faults, Failure> {
    let (flow, arguments) = (request.flow, request.arguments);
    let period = arguments.period.unwrap_or(Period::Instructions(100_000));
    if matches!(period, Period::Nanoseconds(_)) && flow.timebase.is_none() {
        return Err(Failure::Usage(
            "this trace has no times, so --period must be a number of instructions".into(),
        ));
    }
    let (mut stream, mut parts) = (request.stream(SampleRows::COLUMNS)?, request.parts());
    let (mut rows, mut tracker) = (SampleRows::new(flow, stream.form), Tracker::new(flow));
    let (is_done, mut samples) = (std::cell::Cell::new(false), 0);
    let mut sampler = Sampler::new(period, arguments.branches.unwrap_or(0).into(), |sample| {
        if !is_done.get() {
            samples += 1;
            rows.write(&sample);
            let is_due = rows.out.len() >= WRITTEN_AT_ONCE || Some(samples) == arguments.limit;
            is_done.set(is_due && drain(&mut rows.out, &mut stream).is_break());
        }
    });
    while let Some(Part { piece, is_chosen }) = (!is_done.get()).then(|| parts.next()).flatten() {
        sampler.is_chosen = is_chosen;
        tracker.follow(&piece, &mut sampler);
    }
    _ = drain(&mut rows.out, &mut stream);
    stream.finish()?;
    if samples == 0 && parts.instructions > 0 {
        report::say(Severity::Note, "the trace is shorter than one --period");
    }
    Ok(request.finish(parts))
}

pub fn packets(request: &Request<'_>) -> Result<Status, Failure> {
    let (flow, choice, mut stream) = (
        request.flow,
        &request.choice,
        request.stream(PACKET_COLUMNS)?,
    );
    let times = choice.begin.unwrap_or(0)..choice.end.unwrap_or(u64::MAX);
    let (mut text, mut notices, mut rows) = (ByteBuffer::default(), Vec::new(), 0);
    for (index, buffer) in flow.buffers.iter().enumerate() {
        if !choice.cpus.is_empty() && buffer.cpu.is_none_or(|cpu| !choice.cpus.contains(&cpu)) {
            continue;
        }
        let mut bad = None;
        let listed = flow.decoder.packets(flow, index, &mut |row| {
            if !times.contains(&flow.nanoseconds(row.ticks).unwrap_or(0)) {
                return ControlFlow::Continue(());
            }
            if row.name == "bad" {
                bad.get_or_insert((row.offset, 0)).1 += 1;
            }
            put_packet(flow, stream.form, index, &row, &mut text);
            rows += 1;
            match text.len() >= WRITTEN_AT_ONCE || Some(rows) == request.arguments.limit {
                true => drain(&mut text, &mut stream),
                false => ControlFlow::Continue(()),
            }
        });
        let error = |message: String| match &buffer.source {
            Some(it) => Notice::new(
                Severity::Error,
                "damage",
                &it.path,
                format!("{it}: {message}"),
            ),
            None => Notice::new(Severity::Error, "damage", &flow.path, message),
        };
        notices.extend(
            listed
                .err()
                .map(|cause| error(format!("cannot read the trace: {cause}"))),
        );
        notices.extend(bad.map(|(first, bytes)| {
            error(format!(
                "from here on, no packet starts at {}",
                count(bytes, "byte")
            ))
            .at(buffer.stream.file_offset(first))
        }));
        if drain(&mut text, &mut stream).is_break() {
            break;
        }
    }
    stream.finish()?;
    if rows == 0 {
        report::say(
            Severity::Note,
            "no packet passes the filters, or the trace has no sync point",
        );
    }
    Ok(report::show_briefly(&notices))
}
