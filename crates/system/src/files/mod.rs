//! What each thread's file descriptors stand for.

mod answers;
mod effects;
mod marks;
mod tables;

use std::sync::Arc;

use foldhash::HashMap;
use sillage_model::{Batch, Event, EventClass, Field, Scope};

use crate::System;
use crate::calls::{ByCall, Call};
use answers::Answers;
pub use effects::join;
use effects::{CLONE_FILES, CLOSE_ON_EXEC, Effect, Pending};
pub(crate) use marks::Marks;
use tables::{Open, Owner, Tables};

#[derive(Clone)]
pub(crate) struct Files {
    /// By class.
    rules: Arc<[Rule]>,
    effects: ByCall<Option<Effect>>,
    /// By trace.
    machines: Vec<Machine>,
    /// Events before this time have been followed already.
    since: i64,
}

#[derive(Clone, Default)]
struct Machine {
    tables: Tables,
    /// By thread, for the call that it is in.
    pending: HashMap<i64, Pending>,
    /// The end of a stretch in which events may have been lost.
    doubt_ends: Option<i64>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Rule {
    Ignore,
    Call,
    /// A probe that tells the path of the call under way.
    Path,
    NewTask,
    Fork,
    Exec,
    Exit,
    DumpBegins,
    DumpedThread,
    DumpedFile,
}

impl Rule {
    fn of(system: &System, index: usize, class: &EventClass) -> Self {
        match class.name.rsplit(':').next().unwrap_or_default() {
            _ if system.is_call(index) => Self::Call,
            "vfs_getname" | "do_sys_open" => Self::Path,
            "task_newtask" => Self::NewTask,
            "sched_process_fork" => Self::Fork,
            "sched_process_exec" => Self::Exec,
            "sched_process_exit" => Self::Exit,
            "lttng_statedump_start" => Self::DumpBegins,
            "lttng_statedump_process_state" => Self::DumpedThread,
            "lttng_statedump_file_descriptor" => Self::DumpedFile,
            _ => Self::Ignore,
        }
    }
}

impl Files {
    pub fn new(system: &System) -> Self {
        let classes = system.classes().iter().enumerate();
        Self {
            rules: (classes.map(|(index, class)| Rule::of(system, index, class))).collect(),
            effects: ByCall::default(),
            machines: vec![Machine::default(); system.recording.traces.len()],
            since: i64::MIN,
        }
    }

    /// Goes on under a system that has more classes or traces than the one so far.
    pub fn renew(&mut self, system: &System) {
        let old = std::mem::replace(self, Self::new(system));
        (self.machines.iter_mut().zip(old.machines)).for_each(|(own, old)| *own = old);
    }

    /// The time from which it must be given the events, unless that is the beginning.
    pub fn since(&self) -> Option<i64> {
        Some(self.since).filter(|&since| since > i64::MIN)
    }

    /// Sets the descriptors of each row. The rows must have their threads.
    pub fn attach(&mut self, system: &System, batch: &mut Batch) {
        let mut start = 0;
        for gap in 0..batch.gaps.len() {
            let before = batch.gaps[gap].0;
            self.follow(system, batch, start..before);
            start = before;
            let gap = &batch.gaps[gap].1;
            if gap.hides_events() && gap.begin.is_none_or(|begin| begin >= self.since) {
                let machine = &mut self.machines[system.recording.streams[gap.stream].trace];
                machine.forget();
                machine.doubt_ends = machine.doubt_ends.max(gap.end);
                machine.tables.is_blind = machine.doubt_ends.is_some();
            }
        }
        self.follow(system, batch, start..batch.rows.len());
    }

    fn follow(&mut self, system: &System, batch: &mut Batch, rows: std::ops::Range<usize>) {
        // A gap comes between two calls of this, so nothing is remembered across one.
        let mut answers = Answers::new(std::mem::take(&mut batch.descriptors));
        for index in rows {
            let row = &batch.rows[index];
            let rule = self.rules[row.class as usize];
            if rule == Rule::Ignore || row.time < self.since {
                continue;
            }
            let event = batch.event(row, system.classes());
            let machine = &mut self.machines[event.class.trace];
            if (machine.doubt_ends.take_if(|end| row.time >= *end)).is_some() {
                machine.forget();
                machine.tables.is_blind = false;
                answers.forget();
            }
            let Some(call) = system.call_of(&event) else {
                machine.follow_rare(rule, &event);
                answers.forget();
                continue;
            };
            if call.is_exit && machine.pending.is_empty() {
                continue;
            }
            let effect = self.effects.get(call, || Effect::of(call, event.class));
            let tid = event.thread().and_then(|thread| thread.tid);
            if call.is_exit {
                // Where it is named, only such a call's exit ends what is pending.
                if effect.is_some() || call.name.is_empty() {
                    tid.and_then(|tid| machine.exit(tid, call, &event));
                    answers.forget();
                }
            } else if effect.is_some() || !call.descriptors.is_empty() {
                let what = (call, effect.as_ref());
                batch.rows[index].descriptors =
                    machine.enter(system, tid, what, &event, &mut answers);
            }
        }
        batch.descriptors = answers.list;
    }
}

fn field(event: &Event<'_>, names: &[&str]) -> Option<Field> {
    (names.iter()).find_map(|name| event.class.field_in(Scope::Payload, name))
}

fn number(event: &Event<'_>, names: &[&str]) -> Option<i64> {
    Some(event.integer(&field(event, names)?)? as i64)
}

fn process_of(event: &Event<'_>) -> Option<i64> {
    let pid = event.integer(&event.class.context_field("pid")?)?;
    Some(pid as i64).filter(|&pid| pid > 0)
}

impl Machine {
    fn forget(&mut self) {
        self.tables.forget_files();
        self.pending.clear();
    }

    /// Returns the place of the call's descriptors among `answers`.
    #[inline]
    fn enter(
        &mut self,
        system: &System,
        tid: Option<i64>,
        (call, effect): (&Call, Option<&Effect>),
        event: &Event<'_>,
        answers: &mut Answers,
    ) -> u16 {
        let numbers = [0, 1].map(|place| {
            let number = call.descriptors.get(place).and_then(|it| it.read(event));
            number.map_or(-1, |number| number as i32)
        });
        let before = answers.place(event, tid, numbers, &mut self.tables);
        let Some((effect, tid)) = effect.zip(tid) else {
            return before;
        };
        let (table, first) = (
            self.tables.of_thread(tid, || process_of(event)),
            Some(numbers[0]).filter(|&it| it >= 0),
        );
        let what = (call, event, system.platform_of(event.class));
        match effect.enter(what, (tid, table, first), &mut self.tables) {
            Some(pending) => _ = self.pending.insert(tid, pending),
            None => _ = self.pending.remove(&tid),
        }
        answers.forget();
        if effect.renames() {
            answers.place(event, Some(tid), numbers, &mut self.tables)
        } else {
            before
        }
    }

    fn exit(&mut self, tid: i64, call: &Call, event: &Event<'_>) -> Option<()> {
        let pending = self.pending.remove(&tid)?;
        let result = i32::try_from(call.result(event)?)
            .ok()
            .filter(|&it| it >= 0)?;
        let table = self.tables.of_thread(tid, || process_of(event));
        pending.exit(event, result, (tid, table), &mut self.tables);
        Some(())
    }

    #[cold]
    fn follow_rare(&mut self, rule: Rule, event: &Event<'_>) -> Option<()> {
        let running = || event.thread()?.tid;
        let text = |names| Some(String::from_utf8_lossy(event.text(&field(event, names)?)?));
        let owner = || match number(event, &["file_table_address"]) {
            Some(address) => Some(Owner::Address(address as u64)),
            None => number(event, &["pid"]).map(Owner::Process),
        };
        match rule {
            Rule::Ignore | Rule::Call => {}
            Rule::Path => {
                if let Pending::File {
                    path: path @ None, ..
                } = self.pending.get_mut(&running()?)?
                {
                    *path = text(&["pathname", "filename"]).map(Into::into);
                }
            }
            Rule::NewTask => {
                let shares_files = number(event, &["clone_flags"])? & CLONE_FILES != 0;
                self.pending
                    .insert(running()?, Pending::Child { shares_files });
            }
            Rule::Fork => self.fork(event)?,
            Rule::Exec => {
                let tid = number(event, &["tid", "pid"])?;
                let former = number(event, &["old_tid", "old_pid"]).unwrap_or(tid);
                let shared = self.tables.of_thread(former, || Some(tid));
                let table = self.tables.separate(tid, Some(shared));
                if former != tid {
                    self.tables.leave(former);
                }
                self.tables.lead(tid, table);
                (self.tables.files(table)).retain(|_, open| !open.closes_on_exec);
            }
            Rule::Exit => {
                let tid = number(event, &["tid", "pid"])?;
                self.pending.remove(&tid);
                self.tables.leave(tid);
            }
            Rule::DumpBegins => self.tables.forget_addresses(),
            Rule::DumpedThread => {
                let (tid, pid) = (number(event, &["tid"])?, number(event, &["pid"])?);
                self.tables.assign(tid, pid, owner()?);
            }
            Rule::DumpedFile => {
                let open = Open {
                    name: text(&["filename"]).filter(|name| !name.is_empty())?.into(),
                    closes_on_exec: number(event, &["flags"]).unwrap_or(0) & CLOSE_ON_EXEC != 0,
                };
                let table = self.tables.of_owner(owner()?);
                (self.tables.files(table)).insert(number(event, &["fd"])? as i32, open);
            }
        }
        Some(())
    }

    fn fork(&mut self, event: &Event<'_>) -> Option<()> {
        let parent = number(event, &["parent_tid", "parent_pid"])?;
        let child = number(event, &["child_tid", "child_pid"])?;
        // Only LTTng's event has the ids of the processes as well.
        let process = |tid, pid| field(event, &[tid]).and(number(event, &[pid]));
        let parent_pid = process("parent_tid", "parent_pid");
        let is_thread = process("child_tid", "child_pid").map(|pid| pid != child);
        let shares_files = match self.pending.remove(&parent) {
            Some(Pending::Child { shares_files }) => Some(shares_files),
            _ => is_thread,
        };
        self.pending.remove(&child);
        let table = (self.tables).of_thread(parent, || parent_pid.or_else(|| process_of(event)));
        if shares_files == Some(true) {
            self.tables.share(child, table);
        } else {
            // If it may be a thread, a copy could go out of date unseen.
            let own = self.tables.separate(child, shares_files.map(|_| table));
            self.tables.lead(child, own);
        }
        Some(())
    }
}
