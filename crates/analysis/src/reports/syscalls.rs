//! The time that system calls took, and their errors.

use std::cmp::Reverse;

use sillage_system::System;

use super::table::{Heading, Layout, THREAD_COLUMNS};
use super::{Cell, Column, Request, Summing, Table, Wanted};
use crate::names::Name;
use crate::stats::{Case, Detail, Tallies};
use crate::watch::{Follower, Needs, OpenCall, Return, Seen, Shared, Subject};
use crate::{Cast, ThreadId};

const BY_NAME: &[Column] = &[
    ("calls", None),
    ("errors", Some("errors")),
    ("slowest_on", Some("slowest on")),
];
const BY_ERROR: &[Column] = &[("error", Some("error")), ("path", Some("on"))];
const BY_PATH: &[Column] = &[("path", Some("on"))];

const EBADF: i64 = -9;

/// A trace, for its architecture's names, and what the call returned.
type Error = (u32, i16);

pub struct Syscalls<'a> {
    request: &'a Request,
    wanted: Wanted,
    by_name: Tallies<Name, Counts>,
    by_error: Tallies<(Name, Error, Subject)>,
    by_path: Tallies<(Name, Subject)>,
    by_thread: Tallies<ThreadId>,
}

#[derive(Default)]
struct Counts {
    entries: u64,
    errors: Vec<(Error, u64)>,
    /// The longest, and what it was about.
    slowest: Option<(u64, Subject)>,
}

/// The kernel's codes for a call that a signal has stopped never reach the program.
pub fn error_of(result: i64) -> Option<i16> {
    let is_restart = matches!(-result.max(-4096), 512..=514 | 516);
    ((-4095..0).contains(&result) && !is_restart).then_some(result as i16)
}

impl<'a> Syscalls<'a> {
    pub fn new(request: &'a Request) -> Self {
        Self {
            request,
            wanted: Wanted::default(),
            by_name: Tallies::default(),
            by_error: Tallies::default(),
            by_path: Tallies::default(),
            by_thread: Tallies::default(),
        }
    }
}

impl Follower for Syscalls<'_> {
    fn needs(&self) -> Needs {
        Needs::CallsWithPaths
    }

    fn entered(&mut self, thread: ThreadId, call: &OpenCall, _: &Seen<'_>, shared: &Shared<'_>) {
        if call.is_system_call
            && self.request.selection.admits(call.start, Some(thread))
            && self.wanted.has(call.name, self.request, &shared.names)
        {
            self.by_name.of(call.name).more.entries += 1;
        }
    }

    fn returned(&mut self, exit: &Return<'_>, shared: &Shared<'_>) {
        let Return {
            thread,
            name,
            call,
            end,
            result,
        } = *exit;
        let (start, most) = (call.map_or(*end, |call| call.start), self.request.worst);
        let error = result.and_then(error_of).map(|error| (start.trace, error));
        if call.is_none() && error.is_none()
            || call.map_or_else(
                || shared.system.rtos_map(start.trace as usize).is_some(),
                |it| !it.is_system_call,
            )
            || !self.request.selection.admits(start, Some(thread))
            || !self.wanted.has(name, self.request, &shared.names)
        {
            return;
        }
        let subject = match call.map(|call| call.subjects[0]) {
            None | Some(Subject::Lock(..)) => Subject::None,
            Some(Subject::Descriptor(number)) if result == Some(EBADF) => {
                Subject::BadDescriptor(number)
            }
            Some(subject) => subject,
        };
        let case = Case::new(start, end.time, Some(thread), Detail::On(subject));
        let of_name = self.by_name.of(name);
        let more = &mut of_name.more;
        if let Some(error) = error {
            match more.errors.iter_mut().find(|(known, _)| *known == error) {
                Some((_, count)) => *count += 1,
                None => more.errors.push((error, 1)),
            }
            let tally = self.by_error.of((name, error, subject));
            match call {
                Some(_) => tally.add(case, most),
                None => tally.untimed += 1,
            }
        }
        if call.is_some() {
            if more
                .slowest
                .is_none_or(|(duration, _)| case.duration > duration)
            {
                more.slowest = Some((case.duration, subject));
            }
            of_name.add(case, most);
            if subject != Subject::None {
                self.by_path.of((name, subject)).add(case, most);
            }
            self.by_thread.of(thread).add(
                Case {
                    detail: Detail::Call(name, subject),
                    ..case
                },
                most,
            );
        }
    }
}

impl Summing for Syscalls<'_> {
    fn tables(
        mut self: Box<Self>,
        cast: &Cast,
        system: &System,
        notes: &mut Vec<String>,
    ) -> Vec<Table> {
        let error_name = |(trace, error): Error| {
            let name = system.platforms[trace as usize].error_name(error.into());
            name.unwrap_or_else(|| format!("errno {}", -error))
        };
        let on = |subject: Subject| subject.text(cast).map_or(Cell::None, Cell::Text);
        for (_, tally) in &mut self.by_name.rows {
            tally.untimed = tally.more.entries - tally.durations.count;
        }
        notes.extend(crate::notes::paths(
            self.by_path.rows.iter().filter_map(|row| Some(row.0?.1)),
            system,
        ));
        let with = (cast, self.request, &[][..]);
        let layout = |by, title, columns| Layout {
            by,
            title,
            heading: "call",
            columns,
        };
        let by_name = layout("name", "System calls, from entry to exit", BY_NAME).table(
            self.by_name,
            with,
            |name, counts| {
                // Several traces may each have counted an error.
                let mut errors = std::collections::BTreeMap::<_, u64>::new();
                (counts.errors.iter()).for_each(|&(error, count)| {
                    *errors.entry(error_name(error)).or_default() += count
                });
                let mut errors = Vec::from_iter(errors);
                errors.sort_by_key(|(_, count)| Reverse(*count));
                let slowest = on(counts.slowest.unwrap_or_default().1);
                Heading::new(
                    cast.text(name),
                    [Cell::Count(counts.entries), Cell::Counts(errors), slowest],
                )
            },
        );
        let mut by_error = layout("error", "Errors", BY_ERROR).table(
            self.by_error,
            with,
            |(name, error, subject), ()| {
                Heading::new(
                    cast.text(name),
                    [Cell::Text(error_name(error)), on(subject)],
                )
            },
        );
        by_error
            .rows
            .sort_by_key(|row| Reverse(row.summary.count + row.untimed));
        let by_path =
            layout("path", "By path", BY_PATH).table(self.by_path, with, |(name, subject), ()| {
                Heading::new(cast.text(name), [on(subject)])
            });
        let by_thread = Layout {
            by: "thread",
            title: "By thread",
            heading: "thread",
            columns: THREAD_COLUMNS,
        }
        .table(self.by_thread, with, |thread, ()| {
            Heading::of_thread(cast, thread, [])
        });
        vec![by_name, by_error, by_path, by_thread]
    }
}
