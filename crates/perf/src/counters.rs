//! Which kind of event a record belongs to, and where in it its thread, time and CPU are.

use std::collections::HashMap;

use crate::attr::{Attr, Flag};
use crate::bytes::Order;
use crate::layout::{Block, Layout, Place};
use crate::record::Record;
use crate::usual::Usual;

/// Ids that lie within this many of each other are looked up in a table.
pub const DENSE_IDS: u64 = 1 << 20;

const NO_CPU: u32 = u32::MAX;

/// One kind of event on one CPU or thread.
#[derive(Clone, Copy, Debug)]
pub struct Counter {
    attr: u32,
    cpu: u32,
    /// Of its samples.
    layout: Layout,
}

/// What any record may tell of itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Identity {
    pub attr: usize,
    pub time: Option<u64>,
    pub cpu: Option<u32>,
    /// The process and the thread.
    pub task: Option<(i32, i32)>,
}

impl Identity {
    #[inline(always)]
    fn read(block: Block<'_>, layout: &Layout, counter: &Counter) -> Self {
        let cpu = block
            .halves(layout.cpu)
            .map_or(counter.cpu, |(cpu, _)| cpu as u32);
        Self {
            attr: counter.attr as usize,
            time: block.word(layout.time),
            cpu: Some(cpu).filter(|&cpu| cpu != NO_CPU),
            task: block.halves(layout.task),
        }
    }
}

#[derive(Debug)]
pub struct Counters {
    order: Order,
    /// By attribute.
    trailers: Vec<Layout>,
    first: Counter,
    /// The same for all attributes, or the kinds could not be told apart.
    sample_id: Place,
    trailer_id_from_end: Option<usize>,
    least_id: u64,
    dense: Vec<Option<Counter>>,
    sparse: HashMap<u64, Counter>,
    pub(crate) usual: Usual,
}

impl Counters {
    /// There is at least one attribute. `cpus` gives the CPU of each id that is bound to one.
    pub fn new(attrs: &[Attr], cpus: &HashMap<u64, u32>, order: Order) -> Self {
        let trailer = |attr: &Attr| {
            Layout::of_trailers(if attr.is(Flag::SampleIdAll) {
                attr.sample_type
            } else {
                0
            })
        };
        let (layout, first_trailer) = (attrs[0].layout, trailer(&attrs[0]));
        let ids = attrs.iter().flat_map(|attr| &attr.ids);
        let mut counters = Self {
            order,
            trailers: attrs.iter().map(trailer).collect(),
            first: Counter {
                attr: 0,
                cpu: NO_CPU,
                layout,
            },
            sample_id: layout.id,
            trailer_id_from_end: (first_trailer.id.offset())
                .map(|at| usize::from(first_trailer.size) - at),
            least_id: ids.min().copied().unwrap_or(0),
            dense: Vec::new(),
            sparse: HashMap::new(),
            usual: Usual::new(attrs, order),
        };
        for (
            attr,
            &Attr {
                ref ids, layout, ..
            },
        ) in (0..).zip(attrs)
        {
            for &id in ids {
                let cpu = cpus.get(&id).copied().unwrap_or(NO_CPU);
                match id - counters.least_id {
                    place @ ..DENSE_IDS => {
                        let length = counters.dense.len().max(place as usize + 1);
                        counters.dense.resize(length, None);
                        counters.dense[place as usize] = Some(Counter { attr, cpu, layout });
                    }
                    _ => _ = counters.sparse.insert(id, Counter { attr, cpu, layout }),
                }
            }
        }
        counters
    }

    /// Whether the samples of several kinds of event say which they are of.
    pub fn tells_kinds(&self) -> bool {
        self.trailers.len() == 1 || self.sample_id.offset().is_some()
    }

    #[inline(always)]
    fn counter(&self, id: u64) -> Option<&Counter> {
        match self.dense.get(id.wrapping_sub(self.least_id) as usize) {
            Some(Some(counter)) => Some(counter),
            _ => self.rare_counter(id),
        }
    }

    /// The records that perf makes up itself have the id 0.
    #[cold]
    fn rare_counter(&self, id: u64) -> Option<&Counter> {
        let is_first = id == 0 || self.trailers.len() == 1;
        let found = self.sparse.get(&id);
        found.or(is_first.then_some(&self.first))
    }

    pub fn attr_of(&self, id: u64) -> Option<usize> {
        Some(self.counter(id)?.attr as usize)
    }

    /// `None` if the sample is too short, or of no known counter.
    #[inline(always)]
    pub fn of_sample(&self, record: &Record<'_>) -> Option<Identity> {
        let spare = &mut None;
        let block = record.block(self.order, spare);
        let counter = block
            .word(self.sample_id)
            .map_or(Some(&self.first), |id| self.counter(id))?;
        let is_whole = record.body.len() >= counter.layout.size.into();
        is_whole.then(|| Identity::read(block, &counter.layout, counter))
    }

    /// For the kernel's other records: also the body without its trailer.
    #[inline(never)]
    pub fn of_other<'a>(&self, body: &'a [u8]) -> Option<(Identity, &'a [u8])> {
        let id = |back| self.order.u64(body, body.len().checked_sub(back)?);
        let counter = self
            .trailer_id_from_end
            .and_then(|back| self.counter(id(back)?));
        let counter = counter.unwrap_or(&self.first);
        let layout = &self.trailers[counter.attr as usize];
        let (own, trailer) = body.split_at(body.len().checked_sub(layout.size.into())?);
        Some((
            Identity::read(Block::new(trailer, self.order, &mut None), layout, counter),
            own,
        ))
    }
}
