//! Why nothing passes the filters: they ask for a time, a CPU or a thread that the trace lacks.

use std::collections::BTreeSet;

use sillage_render::Times;
use sillage_system::{
    Filter, Matcher, Summary, System, ThreadChoice, has_any_thread, no_such_thread, shows_in_hex,
};

/// `first` and `last` are the times of the trace's ends.
pub fn range(first: i64, last: i64, times: &Times) -> String {
    let [first, last] = [first, last].map(|time| times.text(time, true));
    format!("nothing is in that range: the trace runs from {first} to {last}")
}

pub fn cpus(wanted: &[u32], known: &BTreeSet<u32>) -> Option<String> {
    if wanted.is_empty() || wanted.iter().any(|cpu| known.contains(cpu)) {
        return None;
    }
    let known = super::info::cpu_list(known);
    Some(format!("nothing is from that CPU: this trace has {known}"))
}

pub fn range_or_cpus(summary: &Summary, filter: &Filter, times: &Times) -> Option<String> {
    let is_outside = |first: i64, last: i64| {
        filter.begin > Some(last) || filter.end.is_some_and(|end| end <= first)
    };
    match summary.span {
        None if filter.begin.is_some() || filter.end.is_some() => {
            Some("nothing is in that range: this trace's events have no time".into())
        }
        Some((first, last)) if is_outside(first, last) => Some(range(first, last, times)),
        _ => cpus(&filter.cpus, &summary.cpus),
    }
}

/// An unknown name is left to the matcher's hints.
pub fn threads(system: &System, filter: &Filter) -> Option<String> {
    if !filter.threads.is_empty() && !system.knows_threads() {
        return Some("no event matches --thread: this trace has no thread switches, and no tid or vtid context; --map names the switches of other tracers".into());
    }
    let mut ids = Vec::new();
    for choice in &filter.threads {
        match choice {
            ThreadChoice::Id(tid) => ids.push(*tid),
            ThreadChoice::Name(_) => return None,
        }
    }
    if ids.is_empty() || has_any_thread(system, &ids) {
        return None;
    }
    let message = |&id: &i64| {
        let text = if shows_in_hex(id) && system.is_rtos() {
            format!("{id:#x}")
        } else {
            id.to_string()
        };
        no_such_thread(&text, std::iter::empty())
    };
    Some(Vec::from_iter(ids.iter().map(message)).join("; "))
}

/// Any of these causes. It reads the trace again, so it is only for a result that is empty.
pub fn cause(system: &System, filter: &Filter, times: &Times, jobs: usize) -> Option<String> {
    if filter.begin.is_some() || filter.end.is_some() || !filter.cpus.is_empty() {
        let (summary, _) = super::summarize(system, jobs, |(), _| {}, |_| {});
        if summary.events == 0 {
            return Some("this trace has no events".into());
        }
        if let Some(cause) = range_or_cpus(&summary, filter, times) {
            return Some(cause);
        }
    }
    threads(system, filter).or_else(|| Matcher::new(system, filter).ok()?.hints.first().cloned())
}
