//! The name that each thread ended with.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use sillage_model::{Batch, Event, Thread, ThreadName, did_you_mean};
use wildmatch::WildMatch;

use crate::running::Running;
use crate::vocabulary::{Action, COMM_BYTES};
use crate::{Role, System};

/// A thread, from the fork that gave it its id to the next fork that reused the id.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Life {
    pub machine: usize,
    pub tid: i64,
    pub times: Range<i64>,
}

pub(crate) struct Names {
    wanted: Vec<NamePattern>,
    current: HashMap<(usize, i64), (i64, ThreadName)>,
    /// The threads that ended with a wanted name.
    pub lives: Vec<Life>,
    pub all: BTreeSet<String>,
}

/// A thread's name as a user gives it.
pub struct NamePattern {
    text: String,
    wildcards: WildMatch,
}

impl NamePattern {
    pub fn new(text: &str) -> Self {
        Self {
            text: text.into(),
            wildcards: WildMatch::new(text),
        }
    }

    /// A name may be given whole where the kernel cut it, and without the blanks that pad it.
    pub fn matches(&self, name: &str) -> bool {
        self.wildcards.matches(name)
            || self.wildcards.matches(name.trim_end())
            || name.len() == COMM_BYTES && self.text.starts_with(name)
    }
}

/// A thread's id, in decimal or after `0x`.
pub fn parse_id(text: &str) -> Option<i64> {
    let text = text.trim().to_ascii_lowercase();
    match text.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok().map(u64::cast_signed),
        None => text.parse().ok(),
    }
}

/// Whether an RTOS's id is an address or has bit fields, rather than being a count.
pub fn shows_in_hex(id: i64) -> bool {
    !(-0xffff..=0xffff).contains(&id)
}

/// What is said of a `--thread` that fits none. `names` are those that the threads ended with.
pub fn no_such_thread<'a>(choice: &str, names: impl IntoIterator<Item = &'a str>) -> String {
    if parse_id(choice).is_some() {
        return format!("no thread in this trace has the id {choice}");
    }
    let suggestion = did_you_mean(choice, names);
    format!("no thread in this trace ended with the name {choice}{suggestion}")
}

/// Whether a thread with one of these ids runs or is named. It may read the whole recording twice.
pub fn has_any_thread(system: &System, ids: &[i64]) -> bool {
    let (mut merge, mut running) = (system.recording.merge(|_| None, None), Running::new(system));
    let mut batch = Batch::default();
    while merge.fill(&mut batch) {
        running.attach(system, &mut batch);
        for row in &batch.rows {
            let event = batch.event(row, system.classes());
            let tid = event.thread().and_then(|thread| thread.tid);
            if tid.is_some_and(|tid| ids.contains(&tid)) {
                return true;
            }
        }
    }
    let named = Names::find(system, &["*"]).lives;
    named.iter().any(|life| ids.contains(&life.tid))
}

impl Names {
    /// Reads the whole recording: a thread's last name is known only at the end.
    pub fn find(system: &System, wanted: &[&str]) -> Self {
        let mut names = Self {
            wanted: wanted.iter().copied().map(NamePattern::new).collect(),
            current: HashMap::new(),
            lives: Vec::new(),
            all: BTreeSet::new(),
        };
        let (mut merge, mut running) =
            (system.recording.merge(|_| None, None), Running::new(system));
        let (mut batch, mut last) = (Batch::default(), None);
        while merge.fill(&mut batch) {
            running.attach(system, &mut batch);
            for row in &batch.rows {
                let fields = &system.thread_fields[row.class as usize];
                if fields.is_silent() {
                    continue;
                }
                let event = batch.event(row, system.classes());
                let machine = system.machine_of(event.segment.stream);
                let own = event
                    .thread()
                    .filter(|_| fields.own_name.is_some() || fields.saved_name.is_some())
                    .map(|&own| (machine, own));
                if let Some((_, thread)) = own.filter(|_| own != last) {
                    names.see(machine, thread);
                }
                last = own;
                if let Some(action) = &fields.action {
                    names.follow(machine, action, &event);
                    last = None;
                }
            }
        }
        for (key, life) in std::mem::take(&mut names.current) {
            names.end(key, life, i64::MAX);
        }
        names
    }

    fn follow(&mut self, machine: usize, action: &Action, event: &Event<'_>) {
        let time = event.row.time;
        match action {
            Action::Switch { prev, next, .. } => {
                self.see(machine, prev.thread(event));
                self.see(machine, next.thread(event));
            }
            Action::Fork { child, .. } => {
                let Thread {
                    tid: Some(tid),
                    name,
                } = child.thread(event)
                else {
                    return;
                };
                if let Some(life) = self.current.insert((machine, tid), (time, name)) {
                    self.end((machine, tid), life, time);
                }
            }
            Action::Mapped(role) => {
                for subject in role.subjects() {
                    let (tid, name) = (subject.id(event), ThreadName::new(subject.name(event)));
                    if let (Role::Create(_), Some(tid)) = (role, tid)
                        && let Some(life) = self.current.insert((machine, tid), (time, name))
                    {
                        self.end((machine, tid), life, time);
                    }
                    self.see(machine, Thread { tid, name });
                }
            }
            Action::Exec(exec) => self.see(machine, exec.after_exec(event)),
            Action::Exit(naming) | Action::Mention(naming) => {
                self.see(machine, naming.thread(event))
            }
        }
    }

    fn see(&mut self, machine: usize, thread: Thread) {
        match thread.tid {
            _ if thread.name.as_bytes().is_empty() => {}
            // Each CPU has an idle task with this id, so these go by name alone.
            Some(0) | None => self.remember(&thread.name),
            Some(tid) => {
                self.current
                    .entry((machine, tid))
                    .or_insert((i64::MIN, thread.name))
                    .1 = thread.name
            }
        }
    }

    fn remember(&mut self, name: &ThreadName) {
        let name = String::from_utf8_lossy(name.as_bytes());
        if !self.all.contains(&*name) {
            self.all.insert(name.into_owned());
        }
    }

    fn end(&mut self, (machine, tid): (usize, i64), (since, name): (i64, ThreadName), until: i64) {
        self.remember(&name);
        if self
            .wanted
            .iter()
            .any(|wanted| wanted.matches(&String::from_utf8_lossy(name.as_bytes())))
        {
            self.lives.push(Life {
                machine,
                tid,
                times: since..until,
            });
        }
    }
}
