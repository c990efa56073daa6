//! What an answer cannot tell, and what to record for it.

use std::ops::Range;

use sillage_model::words::count;
use sillage_system::System;
use sillage_timeline::{Missing, Recorder, Topic, larger_buffers};

use crate::Cast;
use crate::watch::Subject;

const CALLS: &str = "system calls";

/// A note for each of the timeline's `views` that the trace lacks, and one if it has no times.
pub fn lacks(cast: &Cast, system: &System, views: &[&str]) -> Vec<String> {
    let concerns = |missing: &&Missing| {
        let is_named = views.iter().any(|view| missing.what.starts_with(view));
        is_named && !missing.what.starts_with("threads that") || missing.topic == Topic::Time
    };
    let note = |missing: &Missing| {
        let (Missing { what, events, .. }, remedy) = (missing, missing.remedy());
        let what = if what.starts_with(CALLS) {
            "every system call"
        } else {
            what
        };
        format!("this trace cannot show {what}, for want of {events}; {remedy}")
    };
    let mut notes = Vec::from_iter(cast.timeline.missing.iter().filter(concerns).map(note));
    notes.extend(architecture(system).filter(|_| views.contains(&CALLS)));
    notes
}

pub fn has_all_calls(missing: &[Missing], system: &System) -> bool {
    (0..system.classes().len()).any(|class| system.is_call(class))
        && missing.iter().all(|it| !it.what.starts_with(CALLS))
}

pub fn architecture(system: &System) -> Option<String> {
    let mut numbered = system
        .classes()
        .iter()
        .filter(|it| it.name == "raw_syscalls:sys_enter");
    numbered.find(|class| !system.platform_of(class).knows_architecture())?;
    Some("this trace does not tell its architecture, so system calls have only numbers; --arch names it, as in --arch x86-64".into())
}

/// If any overlap the window. `consequence` is what they mean for the answer.
pub fn losses(
    cast: &Cast,
    system: &System,
    window: &Range<i64>,
    consequence: &str,
) -> Option<String> {
    let losses = cast
        .timeline
        .losses
        .iter()
        .filter(|it| it.begin < it.end.min(window.end) && window.start < it.end);
    let places = Some(losses.count() as u64).filter(|&places| places > 0)?;
    let advice =
        larger_buffers(system).map(|how| format!("; if the buffers were too small: {how}"));
    Some(format!(
        "events are missing in {}: {consequence}{}",
        count(places, "place"),
        advice.unwrap_or_default()
    ))
}

/// The command that records LTTng's `events`, or the `tracepoints` that the other tracers have for them.
pub fn command(system: &System, events: &str, tracepoints: &str) -> String {
    Recorder::of(system)
        .unwrap_or(Recorder::Lttng)
        .command(events, tracepoints)
}

/// What to record, if some of the files have no names or may have wrong ones.
pub fn paths(subjects: impl Iterator<Item = Subject> + Clone, system: &System) -> Vec<String> {
    let declares = |names: &[&str]| {
        (system.classes().iter()).any(|class| names.iter().any(|it| class.name.ends_with(it)))
    };
    let has = |is_it: fn(&Subject) -> bool| subjects.clone().any(|it| is_it(&it));
    let unnamed = has(|it| matches!(it, Subject::Descriptor(_) | Subject::SomePath)).then(|| match Recorder::of(system) {
        Some(Recorder::Perf | Recorder::TraceCmd) => Some("perf and ftrace record no paths; LTTng does, and so does a probe named vfs_getname"),
        _ if declares(&["lttng_statedump_file_descriptor"]) => None,
        _ => Some("for the paths of files that were already open: lttng enable-event --kernel 'lttng_statedump_*'"),
    });
    let is_unsure =
        has(|it| matches!(it, Subject::File(_))) && !declares(&["_close", ":sys_enter"]);
    let unsure = is_unsure.then_some("close was not recorded, so a descriptor keeps its path until a recorded call gives its number another");
    unnamed
        .flatten()
        .into_iter()
        .chain(unsure)
        .map(String::from)
        .collect()
}
