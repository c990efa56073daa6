//! Where to start reading, so that the running thread is known from the first event that is shown.

use std::collections::{HashMap, HashSet};

use sillage_model::{Batch, Chunk, Gap, NO_TIME, Thread, ThreadName};

use crate::vocabulary::{Action, ThreadFields};
use crate::{Role, System};

/// A CPU whose first switch is further into its stream than this starts with no known thread.
const LOOK_AHEAD_BYTES: u64 = 64 << 20;

/// For each stream, the time to read from so as to see its CPU's last switch before `begin`.
pub(crate) fn starts(system: &System, begin: i64) -> Vec<Option<i64>> {
    let streams = &system.recording.streams;
    if (system.thread_fields.iter()).any(ThreadFields::needs_earlier_names) {
        return vec![None; streams.len()];
    }
    let cpu_of = |stream: usize| (system.machine_of(stream), streams[stream].cpu.ok_or(stream));
    let names_itself =
        |fields: &ThreadFields| fields.own_tid.is_some() && fields.own_name.is_some();
    let mut switches = HashMap::new();
    if !system.thread_fields.iter().all(names_itself) {
        for stream in (0..streams.len()).filter(|&stream| system.may_have_switches(stream)) {
            let latest = switches.entry(cpu_of(stream)).or_insert(None);
            *latest = last_switch_before(system, stream, begin).max(*latest);
        }
    }
    (0..streams.len())
        .map(|stream| {
            switches
                .get(&cpu_of(stream))
                .copied()
                .unwrap_or(Some(begin))
        })
        .collect()
}

/// Looks ever further back, so that the work is in proportion to how long ago the switch was.
fn last_switch_before(system: &System, stream: usize, time: i64) -> Option<i64> {
    let (first, _) = system.recording.streams[stream].span?;
    let (mut chunk, mut until, mut reach) = (Chunk::default(), time, 0i64);
    while until > first {
        let from = until.saturating_sub(reach);
        let mut source = system.recording.source(stream, Some(from));
        let (mut found, mut earliest) = (None, from);
        chunk.clear();
        while source.fill(&mut chunk) && chunk.rows.first().is_none_or(|row| row.time < until) {
            earliest = chunk
                .rows
                .first()
                .map_or(earliest, |row| row.time.min(earliest));
            let mut before = chunk.rows.iter().rev().filter(|row| row.time < until);
            let switch = before.find(|row| system.thread_fields[row.class as usize].switches());
            found = switch.map(|row| row.time).or(found);
            chunk.clear();
        }
        if found.is_some() {
            return found;
        }
        (until, reach) = (earliest, time.saturating_sub(earliest).max(1));
    }
    None
}

/// Who ran from the stream's beginning, which is returned too, as its first switch tells.
pub(crate) fn first_thread(system: &System, stream: usize) -> Option<(i64, Thread)> {
    let (mut source, mut chunk) = (system.recording.source(stream, None), Chunk::default());
    let (mut batch, mut read, mut was_renamed) = (Batch::default(), 0, false);
    let (own, mut created) = (&system.recording.streams[stream], HashSet::new());
    let from = own.span.map_or(NO_TIME, |(begin, _)| begin);
    while read < LOOK_AHEAD_BYTES && source.fill(&mut chunk) {
        if chunk.gap.as_ref().is_some_and(Gap::hides_events) {
            break;
        }
        read += chunk.input_bytes;
        batch.adopt(&mut chunk, stream);
        chunk.clear();
        for event in batch.events(system.classes()) {
            match system.thread_fields[event.row.class as usize]
                .action
                .as_deref()
            {
                Some(Action::Switch { prev, .. }) => {
                    let thread = prev.thread(&event);
                    let name = if was_renamed {
                        ThreadName::EMPTY
                    } else {
                        thread.name
                    };
                    return Some((from, Thread { name, ..thread }));
                }
                Some(Action::Exec(_)) => was_renamed = true,
                Some(Action::Mapped(Role::Create(thread))) => created.extend(thread.id(&event)),
                Some(Action::Mapped(Role::SwitchIn(_) | Role::SwitchOut(None))) => return None,
                Some(Action::Mapped(Role::Switch { prev, .. } | Role::SwitchOut(Some(prev)))) => {
                    let (tid, name) = (prev.id(&event), ThreadName::new(prev.name(&event)));
                    let was_there = event.segment.cpu == own.cpu && !created.contains(&tid?);
                    return was_there.then_some((from, Thread { tid, name }));
                }
                _ => {}
            }
        }
    }
    None
}
