//! One machine's tables of descriptors, and which threads share them.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

#[derive(Clone, Debug)]
pub struct Open {
    pub name: Arc<str>,
    pub closes_on_exec: bool,
}

/// What else tells that two threads have the same table.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Owner {
    Process(i64),
    /// The table's address in the kernel, by which LTTng's state dump goes from 2.12 on.
    Address(u64),
}

/// Never given twice, so that one which is out of date finds nothing.
pub type TableId = u64;

#[derive(Clone, Default)]
pub struct Tables {
    tables: HashMap<TableId, Table>,
    threads: HashMap<i64, TableId>,
    owners: HashMap<Owner, TableId>,
    last_id: TableId,
    /// Counts the losses of events. What a table held before the last one is void.
    era: u64,
    /// Events may be getting lost, so nothing is sure.
    pub is_blind: bool,
    /// By number: the tables that were given it while nothing told which threads share them.
    unsure: HashMap<i32, HashSet<TableId>>,
}

#[derive(Clone, Default)]
struct Table {
    /// A child shares its parent's until one of them changes something.
    files: Arc<HashMap<i32, Open>>,
    era: u64,
    threads: usize,
    /// It was made for a thread of no known process, and may be one with another such.
    is_unsure: bool,
}

impl Tables {
    /// About what a copy takes, in entries.
    pub fn size(&self) -> usize {
        let files: usize = self.tables.values().map(|table| table.files.len()).sum();
        self.threads.len() + self.tables.len() + files
    }

    #[inline]
    pub fn get(&self, table: TableId, number: i32) -> Option<&Open> {
        let table = self
            .tables
            .get(&table)
            .filter(|it| it.era == self.era && !self.is_blind)?;
        table.files.get(&number)
    }

    pub fn files(&mut self, table: TableId) -> &mut HashMap<i32, Open> {
        let table = self.tables.entry(table).or_default();
        if std::mem::replace(&mut table.era, self.era) != self.era {
            table.files = Arc::default();
        }
        Arc::make_mut(&mut table.files)
    }

    /// `number` now stands for `open`, or for nothing that is known.
    pub fn set(&mut self, table: TableId, number: i32, open: Option<Open>) {
        let is_unsure = self.tables.get(&table).is_some_and(|it| it.is_unsure);
        let had = match open {
            Some(open) => {
                if is_unsure {
                    self.unsure.entry(number).or_default().insert(table);
                }
                return drop(self.files(table).insert(number, open));
            }
            None => {
                self.get(table, number).is_some() && self.files(table).remove(&number).is_some()
            }
        };
        // A thread that closes what it was not seen to open may be closing a sibling's.
        if is_unsure && !had {
            for other in self.unsure.remove(&number).unwrap_or_default() {
                if self.tables.get(&other).is_some_and(|it| it.is_unsure) {
                    self.files(other).remove(&number);
                }
            }
        }
    }

    /// `process` is asked only for a thread that has not been met.
    #[inline]
    pub fn of_thread(&mut self, tid: i64, process: impl FnOnce() -> Option<i64>) -> TableId {
        match self.threads.get(&tid) {
            Some(&table) => table,
            None => {
                let process = process();
                let table = self.of_owner(Owner::Process(process.unwrap_or(tid)));
                self.tables.entry(table).or_default().is_unsure = process.is_none();
                self.share(tid, table);
                table
            }
        }
    }

    pub fn of_owner(&mut self, owner: Owner) -> TableId {
        match self.owners.get(&owner) {
            Some(table) if self.tables.contains_key(table) => *table,
            _ => {
                let table = self.add(Table::default());
                self.owners.insert(owner, table);
                table
            }
        }
    }

    fn add(&mut self, table: Table) -> TableId {
        self.last_id += 1;
        self.tables.insert(self.last_id, table);
        self.last_id
    }

    pub fn share(&mut self, tid: i64, table: TableId) {
        self.tables.entry(table).or_default().threads += 1;
        self.leave(tid);
        self.threads.insert(tid, table);
    }

    /// Gives the thread a table of its own, which starts as a copy of `from`.
    pub fn separate(&mut self, tid: i64, from: Option<TableId>) -> TableId {
        let from = from.and_then(|from| self.tables.get(&from)).cloned();
        let table = self.add(Table {
            threads: 0,
            is_unsure: false,
            ..from.unwrap_or_default()
        });
        self.share(tid, table);
        table
    }

    /// The thread leads a process, so threads that are met later with its id for theirs join it.
    pub fn lead(&mut self, tid: i64, table: TableId) {
        self.owners.insert(Owner::Process(tid), table);
    }

    pub fn leave(&mut self, tid: i64) {
        if let Some(table) = self.threads.remove(&tid)
            && let Entry::Occupied(mut table) = self.tables.entry(table)
        {
            table.get_mut().threads -= 1;
            if table.get().threads == 0 {
                table.remove();
                self.owners.remove(&Owner::Process(tid));
            }
        }
    }

    /// A state dump tells whose table a thread has. It may have opened files before that.
    pub fn assign(&mut self, tid: i64, pid: i64, owner: Owner) {
        let own = self.threads.get(&tid).copied();
        let known = (self.owners.get(&owner).copied()).filter(|it| self.tables.contains_key(it));
        let table = known.or(own).unwrap_or_else(|| self.of_owner(owner));
        if let Some(own) = own.filter(|&own| own != table) {
            let opened = self.files(own).clone();
            self.files(table).extend(opened);
        }
        self.share(tid, table);
        self.tables.entry(table).or_default().is_unsure = false;
        self.owners.insert(owner, table);
        self.lead(pid, table);
    }

    /// By the time of another dump, an address may be another table's.
    pub fn forget_addresses(&mut self) {
        (self.owners).retain(|owner, _| matches!(owner, Owner::Process(_)));
    }

    /// Any descriptor may have been closed and opened again unseen.
    pub fn forget_files(&mut self) {
        self.era += 1;
    }
}
