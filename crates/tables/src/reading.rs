//! A pass over a trace, which fills one table or all those of a family.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};

use arrow_array::RecordBatch;
use sillage_model::pipeline;
use sillage_system::Filter;

use crate::table::{Definition, FIXED};
use crate::writer::Writer;
use crate::{Damage, Scan, Source, Table, cases, events, flow, samples, states};

/// Tables that one pass can fill together.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Family {
    /// With the gaps between them.
    Events,
    Samples,
    States,
    Cases,
    Branches,
    Calls,
}

/// Takes one table's rows.
pub type Outlet<'a> = Box<dyn FnMut(RecordBatch) + Send + 'a>;

pub(crate) enum Wanted<'a> {
    /// Until its writer is opened, with its outlet.
    One(&'a Table, Option<Outlet<'a>>),
    All(&'a (dyn Fn(&Table) -> Outlet<'a> + Sync)),
}

pub(crate) struct Reading<'a> {
    pub source: &'a Source,
    pub scan: &'a Scan,
    pub stop: &'a AtomicBool,
    pub wanted: Wanted<'a>,
    pub damage: Damage,
}

impl<'a> Reading<'a> {
    /// `None` if that table is not wanted.
    pub fn writer(&mut self, definition: &'static Definition) -> Option<Writer<'a>> {
        self.writer_of(&Table::fixed(definition))
    }

    pub fn writer_of(&mut self, table: &Table) -> Option<Writer<'a>> {
        match &mut self.wanted {
            Wanted::One(own, outlet) => {
                let outlet = outlet.take_if(|_| own.name == table.name)?;
                Some(Writer::new(
                    self.scan.schema.clone(),
                    self.scan.columns.clone(),
                    self.stop,
                    outlet,
                ))
            }
            Wanted::All(open) => Some(Writer::with_dictionaries(
                &table.schema,
                self.stop,
                open(table),
            )),
        }
    }

    pub fn flow(&self) -> ControlFlow<()> {
        match self.stop.load(Ordering::Relaxed) {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(()),
        }
    }

    fn run(mut self, family: Family) -> Result<Damage, String> {
        match family {
            Family::Events => events::read(&mut self),
            Family::Samples => samples::read(&mut self),
            Family::States => states::read(&mut self),
            Family::Cases => cases::read(&mut self),
            Family::Branches => flow::branches(&mut self)?,
            Family::Calls => flow::calls(&mut self)?,
        }
        Ok(self.damage)
    }
}

impl Table {
    /// Gives `emit` the rows that can be read, until `stop` is set.
    pub fn read(
        &self,
        source: &Source,
        scan: &Scan,
        stop: &AtomicBool,
        emit: &mut (dyn FnMut(RecordBatch) + Send),
    ) -> Result<Damage, String> {
        let (wanted, damage) = (Wanted::One(self, Some(Box::new(emit))), Damage::default());
        Reading {
            source,
            scan,
            stop,
            wanted,
            damage,
        }
        .run(self.family())
    }
}

impl Source {
    /// Reads every fixed table, and those of the events that occur, with a pass for each family.
    /// The passes run side by side if `is_parallel`. In the batches, columns of text are dictionaries.
    pub fn read_all<'a>(
        &'a self,
        is_parallel: bool,
        stop: &'a AtomicBool,
        open: &'a (dyn Fn(&Table) -> Outlet<'a> + Sync),
    ) -> Result<Vec<Damage>, String> {
        let mut families = Vec::new();
        for definition in self.fixed() {
            if !families.contains(&definition.family) {
                families.push(definition.family);
            }
        }
        let jobs = if is_parallel { FIXED.len() } else { 1 };
        let outcomes = pipeline::map(jobs, families.into_iter(), |family| {
            let scan = &Table::fixed(&events::EVENTS).scan(self, None, Filter::default())?;
            let open = &|table: &Table| -> Outlet<'_> { open(table) };
            let (wanted, damage) = (Wanted::All(open), Damage::default());
            Reading {
                source: self,
                scan,
                stop,
                wanted,
                damage,
            }
            .run(family)
        });
        outcomes.into_iter().collect()
    }
}
