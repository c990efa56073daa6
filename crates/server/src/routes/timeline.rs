//! `api/timeline`: all that the page needs to know once.

use std::collections::{BTreeSet, HashSet};

use axum::response::Response;
use serde::Serialize;
use serde_json::{Value, json};
use sillage_model::Severity;
use sillage_render::{TimeStyle, Times};
use sillage_system::System;
use sillage_timeline::{Group, Missing, State, Track, TrackId, TrackKind};

use super::{losses, reply};
use crate::error::Result;
use crate::query::Query;
use crate::viewer::Trace;

const MOST_LOSSES: usize = 20_000;
const MOST_NOTICES: usize = 100;

#[derive(Serialize)]
struct Description<'a> {
    title: &'a str,
    facts: Vec<(&'static str, String)>,
    /// As text, because JavaScript would round the number.
    origin_ns: String,
    origin_text: String,
    duration: i64,
    events: u64,
    has_stacks: bool,
    states: Vec<Value>,
    kinds: Vec<Value>,
    loss: Value,
    tracks: Vec<Heading>,
    groups: Vec<Group>,
    labels: &'a [String],
    event_names: BTreeSet<&'a str>,
    losses: Vec<Hatch>,
    missing: &'a [Missing],
    notices: Vec<String>,
    calls: Option<Value>,
}

#[derive(Serialize)]
struct Heading {
    kind: TrackKind,
    label: String,
    number: i64,
    pid: Option<i64>,
    parent: Option<TrackId>,
    machine: usize,
    active: bool,
    begin: i64,
    end: i64,
}

#[derive(Serialize)]
struct Hatch {
    machine: usize,
    cpu: Option<u32>,
    begin: i64,
    end: i64,
    cause: String,
    damage: bool,
}

pub(super) fn answer(trace: Trace<'_>, _: &Query) -> Result<Response> {
    let (system, timeline) = (trace.system, trace.timeline);
    let legend = |&state: &State| {
        let (mut entry, term) = (json!(state.info()), timeline.term(state));
        entry["occurs"] = trace.index.occurs(state).into();
        entry["listed"] = term.is_some().into();
        if let Some(term) = term.filter(|term| term.is_rtos) {
            entry["name"] = json!(term.name);
            entry["meaning"] = json!(term.meaning);
            entry["events"] = json!(term.events);
            entry["lttv"] = Value::Null;
        }
        entry
    };
    let is_listed =
        |kind: &&TrackKind| (timeline.legend.iter()).any(|it| it.state.info().kind == **kind);
    let heading = |track: &Track| Heading {
        kind: track.kind,
        label: track.label(),
        number: track.number,
        pid: track.pid,
        parent: track.parent,
        machine: track.machine,
        active: track.is_active,
        begin: trace.relative(track.begin),
        end: trace.relative(track.end),
    };
    let losses = losses::at_most(MOST_LOSSES, &timeline.losses).into_iter();
    let losses = losses.map(|loss| Hatch {
        machine: loss.machine,
        cpu: loss.cpu,
        begin: trace.relative(loss.begin),
        end: trace.relative(loss.end),
        cause: loss.cause,
        damage: loss.is_damage,
    });
    let kind = |kind: &TrackKind| json!({ "id": kind, "title": kind.title() });
    reply(Description {
        title: trace.title,
        facts: facts(system),
        origin_ns: trace.origin().to_string(),
        origin_text: origin_text(trace),
        duration: trace.duration(),
        events: timeline.events,
        has_stacks: (system.classes().iter()).any(|it| sillage_profile::has_stacks(system, it)),
        states: State::ALL.iter().map(legend).collect(),
        kinds: TrackKind::ALL.iter().filter(is_listed).map(kind).collect(),
        loss: json!({ "name": State::LOSS.0, "meaning": State::LOSS.1 }),
        tracks: timeline.tracks.iter().map(heading).collect(),
        groups: timeline.groups(),
        labels: &timeline.labels,
        event_names: system.classes().iter().map(|c| c.name.as_str()).collect(),
        losses: losses.collect(),
        missing: &timeline.missing,
        notices: notices(trace),
        calls: (trace.calls).map(|calls| crate::calls::description(trace, calls)),
    })
}

fn origin_text(trace: Trace<'_>) -> String {
    let recording = &trace.system.recording;
    if trace.timeline.events == 0 && trace.calls.is_some_and(|calls| calls.times().is_some()) {
        return "the first instruction".into();
    }
    if trace.timeline.events == 0 || recording.streams.iter().all(|s| s.clock.is_none()) {
        return "no event has a time".into();
    }
    Times::new(recording, TimeStyle::Wall(jiff::tz::TimeZone::UTC)).text(trace.timeline.begin, true)
}

/// Those of all the traces, each once.
fn facts(system: &System) -> Vec<(&'static str, String)> {
    let mut facts = Vec::new();
    for (index, trace) in system.recording.traces.iter().enumerate() {
        facts.extend(trace.env("hostname").map(|host| ("host", host.into())));
        facts.extend(system.platforms[index].facts());
        facts.extend(system.map_of(index).map(|map| ("map", map.title())));
        facts.push(("format", trace.format.into()));
    }
    let mut seen = HashSet::new();
    facts.retain(|fact| seen.insert(fact.clone()));
    facts
}

fn notices(trace: Trace<'_>) -> Vec<String> {
    let mut departures = HashSet::new();
    let notices = trace.system.recording.notices.iter();
    let shown = notices.filter(|notice| match notice.severity {
        Severity::Note => false,
        Severity::Departure => departures.insert(notice.code),
        Severity::Warning | Severity::Error => true,
    });
    let mut texts: Vec<_> = shown.map(ToString::to_string).collect();
    if texts.len() > MOST_NOTICES {
        let more = texts.drain(MOST_NOTICES..).count();
        texts.push(format!("and {more} more, which `sillage check` lists"));
    }
    let of_calls = trace.calls.iter().flat_map(|calls| &calls.notices);
    texts.extend(of_calls.map(|notice| match &notice.help {
        Some(help) => format!("{notice}\n{help}"),
        None => notice.to_string(),
    }));
    texts.extend_from_slice(&trace.index.timeline().warnings);
    texts.extend(trace.index.notice().map(String::from));
    texts
}
