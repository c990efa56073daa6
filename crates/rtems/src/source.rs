//! A run's classes, and one CPU's events in the packed form.

use std::sync::Arc;

use sillage_model::{
    Chunk, Clock, EventClass, Gap, GapKind, Integer, Label, Member, Row, Source, StreamReader,
    Structure, Type,
};

use crate::events::{EVENTS, Kind};
use crate::events_of_cpu::{Checkpoint, CpuEvents, Loss, Step, Visitor};
use crate::names::Names;
use crate::records::{Record, doubt};
use crate::run::Run;

const NO_CLASS: u32 = u32::MAX;

/// What the CPUs of a run share.
pub struct Shared {
    pub run: Arc<Run>,
    pub names: Arc<Names>,
    pub clock: Clock,
    /// By event number and combination of doubts.
    pub classes: Vec<u32>,
}

/// Adds a class for each event and combination of doubts in `seen`, and returns their indexes.
pub fn add_classes(
    run: &Run,
    seen: &[u8],
    trace: usize,
    classes: &mut Vec<EventClass>,
) -> Vec<u32> {
    let structure = |members: &[(&str, &Type)]| {
        let members = members.iter().map(|&(name, ty)| Member {
            name: name.into(),
            ty: ty.clone(),
        });
        Some(Arc::new(Structure::new(members.collect())))
    };
    let bits = run.header.format.data_size() as u32 * 8;
    let [word, number] = [16, 10].map(|base| {
        Type::Integer(Integer {
            base,
            ..Integer::new(bits, false)
        })
    });
    let label = |(bit, name): (u8, &str)| {
        let values = (1..doubt::COMBINATIONS as i128).filter(|value| value & i128::from(bit) != 0);
        Label {
            name: name.into(),
            ranges: values.map(|value| (value, value)).collect(),
        }
    };
    let doubts = Type::Integer(Integer {
        labels: doubt::NAMES.map(label).into(),
        ..Integer::new(8, false)
    });
    let packet = structure(&[("cpu_id", &Type::Integer(Integer::new(32, false)))]);
    let context = structure(&[("doubt", &doubts)]);
    let [plain, counted] = [&word, &number].map(|data| structure(&[("data", data)]));
    let named = structure(&[("data", &word), ("name", &Type::Text(None))]);

    let mut indexes = vec![NO_CLASS; EVENTS * doubt::COMBINATIONS];
    for (slot, index) in indexes.iter_mut().enumerate() {
        let (event, doubt) = (slot / doubt::COMBINATIONS, slot % doubt::COMBINATIONS);
        if seen[event] >> doubt & 1 == 0 {
            continue;
        }
        let (name, kind) = (
            run.header.table.name(event as u16),
            run.header.table.kind(event as u16),
        );
        let payload = match name {
            _ if kind.names_thread() => &named,
            "INTERRUPT_ENTRY"
            | "INTERRUPT_EXIT"
            | "INTERUPT_BEGIN"
            | "INTERUPT_END"
            | "LINE"
            | "ERRNO"
            | "FATAL_SOURCE"
            | "UPTIME_HIGH"
            | "THREAD_STACK_CURRENT" => &counted,
            _ => &plain,
        };
        *index = classes.len() as u32;
        classes.push(EventClass {
            name: name.into(),
            trace,
            scopes: [
                packet.clone(),
                None,
                context.clone().filter(|_| doubt != 0),
                payload.clone(),
            ],
            ..EventClass::default()
        });
    }
    indexes
}

pub struct CpuReader {
    pub shared: Arc<Shared>,
    pub cpu: usize,
    pub first_time: i64,
    pub checkpoints: Vec<Checkpoint>,
}

impl StreamReader for CpuReader {
    fn open(&self, from: Option<i64>, window: usize) -> Box<dyn Source> {
        let is_before = |point: &Checkpoint| {
            from.is_some_and(|from| self.shared.clock.nanoseconds(point.time as u64) < from)
        };
        let before = &self.checkpoints[..self.checkpoints.partition_point(is_before)];
        let start = before.last().copied().unwrap_or_default();
        Box::new(CpuSource {
            events: CpuEvents::new(&self.shared.run, self.cpu, start, self.first_time, window),
            shared: Arc::clone(&self.shared),
            cpu: self.cpu as u32,
            rows: (window / 64).max(16),
            loss: None,
        })
    }
}

struct CpuSource {
    shared: Arc<Shared>,
    events: CpuEvents,
    cpu: u32,
    /// A chunk ends once it has so many.
    rows: usize,
    /// Found after the events of the last chunk.
    loss: Option<Loss>,
}

pub struct Packer<'a> {
    shared: &'a Shared,
    pub chunk: &'a mut Chunk,
}

impl<'a> Packer<'a> {
    pub fn new(shared: &'a Shared, cpu: u32, chunk: &'a mut Chunk) -> Self {
        chunk.packet.cpu = Some(cpu);
        chunk.packet.context.clear();
        chunk.packet.context.extend(cpu.to_le_bytes());
        Self { shared, chunk }
    }
}

impl Visitor for Packer<'_> {
    #[inline(always)]
    fn event(&mut self, record: &Record, time: i64, doubt: u8, name: &[u8]) {
        let Shared {
            run,
            names,
            clock,
            classes,
        } = self.shared;
        let class = classes[usize::from(record.event) * doubt::COMBINATIONS + usize::from(doubt)];
        // Only a file that changed since it was opened has such an event.
        if class == NO_CLASS {
            return;
        }
        let Chunk { rows, bytes, .. } = self.chunk;
        rows.push(Row::new(
            clock.nanoseconds(time as u64),
            time as u64,
            class,
            bytes.len(),
        ));
        bytes.put_first(&[doubt], usize::from(doubt != 0));
        bytes.put_first(&record.data.to_le_bytes(), run.header.format.data_size());
        if record.kind.names_thread() {
            let has_own = matches!(record.kind, Kind::Create | Kind::Listed);
            bytes.put(if has_own {
                name
            } else {
                names.of(record.data, time)
            });
            bytes.push(0);
        }
    }
}

impl Source for CpuSource {
    fn fill(&mut self, chunk: &mut Chunk) -> bool {
        let mut packer = Packer::new(&self.shared, self.cpu, chunk);
        while self.loss.is_none() && packer.chunk.rows.len() < self.rows {
            match self.events.step(&mut packer) {
                Step::Events => {}
                Step::Loss(loss) => self.loss = Some(loss),
                Step::End => break,
            }
        }
        chunk.input_bytes = (chunk.rows.len() * self.shared.run.header.format.item_size()) as u64;
        if chunk.rows.is_empty() {
            chunk.gap = self
                .loss
                .take()
                .map(|loss| self.shared.gap(&loss, self.cpu, &self.events));
        }
        !chunk.rows.is_empty() || chunk.gap.is_some()
    }
}

impl Shared {
    pub fn gap(&self, Loss { record, begin, end }: &Loss, cpu: u32, events: &CpuEvents) -> Gap {
        let Self { run, clock, .. } = self;
        let (offset, lead) = run.origin.locate(record.offset);
        let kind = match run.index.holes.get(record.data as usize) {
            _ if record.kind == Kind::Overflow => GapKind::DiscardedEvents(record.data),
            Some(hole) => GapKind::Damage {
                cause: lead + &hole.cause,
                bytes: hole.bytes.end - hole.bytes.start,
            },
            None => {
                let last = run.index.extents[cpu as usize].last();
                GapKind::Damage {
                    cause: format!(
                        "{lead}cannot read on: {}",
                        events.error().unwrap_or_default()
                    ),
                    bytes: last.map_or(0, |extent| extent.end.saturating_sub(record.offset)),
                }
            }
        };
        let [begin, end] = [begin, end].map(|time| time.and_then(|time| clock.time(time as u64)));
        Gap {
            kind,
            stream: 0,
            cpu: Some(cpu),
            begin,
            end,
            path: run.origin.path.clone(),
            offset,
        }
    }
}
