//! `info` and the reports, with the command line's keys.

use std::ops::{ControlFlow, Range};
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Map, Value, json};
use sillage_analysis::reports::{Kind, Numbers, Request};
use sillage_model::{did_you_mean, pipeline};
use sillage_system::Summary;
use sillage_tables::{Damage, Source};

pub fn info(source: &Source, stop: &AtomicBool) -> (Value, Damage) {
    let (system, mut damage) = (&source.system, Damage::default());
    let (mut summary, recording) = (Summary::new(system), &system.recording);
    pipeline::relay(
        source.opening.jobs,
        &mut recording.merge(|_| None, None),
        |batch| {
            summary.add(system, batch);
            damage.see(batch);
            if stop.load(Ordering::Relaxed) {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        },
    );
    let traces = recording.traces.iter().map(|trace| {
        let env = Map::from_iter(
            trace
                .env
                .iter()
                .map(|(key, value)| (key.clone(), value.as_str().into())),
        );
        let paths = Vec::from_iter(trace.paths.iter().map(|path| path.to_string_lossy()));
        json!({ "paths": paths, "format": trace.format, "env": env })
    });
    let info = json!({
        "events": summary.events,
        "begin_ns": summary.span.map(|it| it.0),
        "end_ns": summary.span.map(|it| it.1),
        "lost_events": summary.lost_events,
        "lost_packets": summary.lost_packets,
        "uncounted_losses": summary.uncounted_losses,
        "damaged_places": summary.damaged,
        "cpus": summary.cpus,
        "traces": Vec::from_iter(traces),
        "event_counts": summary.event_counts(system),
    });
    (info, damage)
}

/// With the grouping that is wanted.
pub fn request(
    kind: &str,
    by: Option<&str>,
    window: Range<i64>,
) -> Result<(Request, &'static str), String> {
    let found = Kind::ALL
        .into_iter()
        .find(|it| it.word() == kind)
        .ok_or_else(|| {
            let kinds = [&["threads", "cpus"][..], &Kind::ALL.map(Kind::word)].concat();
            format!(
                "the reports are {}, and not {kind}{}",
                kinds.join(", "),
                did_you_mean(kind, kinds.clone())
            )
        })?;
    let groupings = found.groupings();
    let by = groupings.iter().find(|&&it| by.is_none_or(|by| by == it));
    let mut request = Request::new(found);
    request.selection.window = window;
    Ok((
        request,
        by.ok_or_else(|| format!("this report groups by {}", groupings.join(", ")))?,
    ))
}

/// With what to warn of.
pub fn report(
    source: &Source,
    request: &Request,
    by: &str,
    stop: &AtomicBool,
) -> (Value, Vec<String>) {
    let mut damage = Damage::default();
    let report = source.pass(&mut damage, |pass| request.run_until(pass, Some(stop)));
    let (numbers, cast) = (
        &Numbers {
            time: &Value::from,
            amount: &Value::from,
        },
        &report.cast,
    );
    let tables = report.tables.iter().filter(|table| table.by == by);
    let rows = Vec::from_iter(tables.flat_map(|table| {
        table
            .rows
            .iter()
            .map(move |row| row.json(table.columns, cast, numbers))
    }));
    let mut warnings = damage.into_warnings();
    warnings.extend_from_slice(&cast.limit_warnings);
    // They say what to record.
    warnings.extend(report.notes.iter().filter(|_| rows.is_empty()).cloned());
    (rows.into(), warnings)
}
