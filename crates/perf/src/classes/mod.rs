//! An event class for each kind of event, and its samples in the packed form.

mod code;
mod data_source;
mod items;
mod side_band;
mod types;

use std::ops::Range;
use std::sync::Arc;

use sillage_model::{ByteBuffer, EventClass, FieldGloss, Scope, Structure, Type, pipeline};
use sillage_symbols::Machine;
use sillage_tracefs::{Abi, Format, Packer};

use crate::attr::{self, has};
use crate::file::PerfFile;
use crate::record::{Record, kind, mode};
use crate::sample::Sample;
use crate::usual::UsualSample;
use code::StackFields;
pub use code::Stacks;
use items::Item;
use types::{hex, named, signed, structure, unsigned};

/// The ids of the thread and the process, and the thread's name.
pub const TASK_BYTES: usize = 8 + NAME_BYTES;

/// Android names a thread after its package, which is longer than the kernel keeps.
pub const NAME_BYTES: usize = 32;

/// How the samples of one attribute become events.
pub struct Recipe {
    pub class: u32,
    /// Whether `ip`, `period` and the counter's id come first, and are left out of `items`.
    starts_as_usual: bool,
    items: Vec<Item>,
    extra_items: Vec<Item>,
    tracepoint: Option<Tracepoint>,
}

struct Tracepoint {
    packer: Packer,
    /// The offsets of `common_flags` and `common_preempt_count`.
    marks: Option<[usize; 2]>,
    has_usual_marks: bool,
    /// Where the payload is in the raw data, if it is packed as it is and one copy can take it.
    short_run: Option<Range<usize>>,
}

const SHORT_PAYLOAD: usize = 64;

impl Tracepoint {
    fn new(format: &Format, abi: Abi) -> Self {
        let offset = |name| Some(format.common(name).filter(|field| field.size == 1)?.offset);
        let marks = offset("common_flags").zip(offset("common_preempt_count"));
        let packer = Packer::new(format, abi);
        Self {
            marks: marks.map(Into::into),
            has_usual_marks: marks == Some((2, 3)),
            short_run: packer.one_run().filter(|run| run.len() <= SHORT_PAYLOAD),
            packer,
        }
    }
}

pub struct Classes {
    /// By attribute.
    pub recipes: Vec<Option<Recipe>>,
    /// By kind of record: its class, if it is shown.
    pub side_band: [Option<u32>; kind::LAST_OF_KERNEL as usize + 1],
}

fn task_members() -> [(&'static str, Type); 3] {
    [
        ("tid", signed(32)),
        ("pid", signed(32)),
        ("procname", Type::Text(Some(NAME_BYTES))),
    ]
}

impl Classes {
    /// Appends to `classes`. `side_band` has a bit for each kind of record that is to have one.
    pub fn add(
        file: &PerfFile,
        machine: Machine,
        side_band: u32,
        trace: usize,
        jobs: usize,
        classes: &mut Vec<EventClass>,
    ) -> (Self, Stacks) {
        let machine = Arc::new(machine);
        let kernel = Arc::new(file.kernel(&machine));
        let with_cpu = Arc::new(structure([("cpu_id", unsigned(32))]));
        let packet = file.knows_cpus().then(|| Arc::clone(&with_cpu));
        let mut stacks = Stacks {
            machine: Arc::clone(&machine),
            first_class: classes.len(),
            fields: Vec::new(),
        };
        let format_of = |index: usize| {
            let has_raw = file.attrs()[index].has(has::RAW);
            file.formats[index].as_ref().filter(|_| has_raw)
        };
        // Parsing the print formats is most of the work.
        let parsed = pipeline::map(jobs, 0..file.attrs().len(), |index| {
            let tracepoint = Tracepoint::new(format_of(index)?, file.abi);
            let glosses = tracepoint.packer.glosses(&kernel);
            Some((tracepoint, glosses))
        });
        let mut recipes = Vec::new();
        for ((index, attr), parsed) in file.attrs().iter().enumerate().zip(parsed) {
            if attr.is_dummy() {
                recipes.push(None);
                continue;
            }
            let (format, (tracepoint, glosses)) = (format_of(index), parsed.unzip());
            let mut items = Item::all_of(attr);
            items.retain(|&item| item != Item::Raw || tracepoint.is_none());

            let mut common =
                Vec::from_iter(task_members().into_iter().filter(|_| attr.has(has::TID)));
            common.push(("mode", named(&mode::NAMES)));
            if tracepoint
                .as_ref()
                .is_some_and(|tracepoint| tracepoint.marks.is_some())
            {
                common.extend([("flags", hex(8)), ("preempt_count", unsigned(8))]);
            }
            let own = structure(items.iter().map(|item| (item.name(), item.ty(attr, file))));
            let (scope, specific, payload) = match &tracepoint {
                Some(tracepoint) => (Scope::Specific, Some(own), tracepoint.packer.payload()),
                None => (Scope::Payload, None, own),
            };
            let scopes: [Option<Structure>; 3] = [Some(structure(common)), specific, Some(payload)];
            let [common, specific, payload] = scopes.map(|scope| scope.map(Arc::new));
            let mut class = EventClass {
                name: format.map_or_else(|| file.names[index].clone(), |format| format.full_name()),
                trace,
                scopes: [packet.clone(), common, specific, payload],
                quiet: quiet_fields(attr, scope),
                ..EventClass::default()
            };
            let fields = Arc::new(StackFields::new(
                &class,
                scope,
                attr,
                file.machine(),
                &machine,
            ));
            class.glosses.extend(fields.glosses(scope));
            class.glosses.extend(glosses.into_iter().flatten());
            let (path, gloss) = (
                Item::DataSource.name().into(),
                Arc::new(data_source::DataSource),
            );
            class.glosses.push(FieldGloss { scope, path, gloss });
            stacks.fields.push(fields);
            let extra_items = items.split_off(items.partition_point(|&item| item < Item::Branches));
            let starts_as_usual = items.starts_with(&[Item::Ip, Item::Period, Item::Id]);
            items.drain(..if starts_as_usual { 3 } else { 0 });
            recipes.push(Some(Recipe {
                starts_as_usual,
                class: classes.len() as u32,
                items,
                extra_items,
                tracepoint,
            }));
            classes.push(class);
        }
        let side_band = std::array::from_fn(|kind| {
            let (name, payload) =
                side_band::class(kind as u32).filter(|_| side_band >> kind & 1 == 1)?;
            let [common, payload] = [structure(task_members()), payload].map(Arc::new).map(Some);
            let is_switch = matches!(kind as u32, kind::SWITCH | kind::SWITCH_CPU_WIDE);
            let own = (is_switch && file.knows_cpus_of_switches()).then(|| Arc::clone(&with_cpu));
            let scopes = [own.or(packet.clone()), common, None, payload];
            classes.push(EventClass {
                name,
                trace,
                scopes,
                ..EventClass::default()
            });
            Some(classes.len() as u32 - 1)
        });
        (Self { recipes, side_band }, stacks)
    }
}

fn quiet_fields(attr: &attr::Attr, scope: Scope) -> Vec<(Scope, &'static str)> {
    let mut items = vec![Item::Id, Item::StreamId, Item::UserStack, Item::Aux];
    if attr.has(has::STACK_USER) {
        items.push(Item::UserRegisters);
    }
    if scope == Scope::Specific {
        items.extend([Item::Ip, Item::Period]);
    }
    let common = ["mode", "flags", "preempt_count"].map(|name| (Scope::Common, name));
    items
        .into_iter()
        .map(|item| (scope, item.name()))
        .chain(common)
        .collect()
}

impl Recipe {
    /// Appends what follows the task. `None`, with some of it written, if the sample is too short.
    #[inline(always)]
    pub fn pack(
        &self,
        record: Record<'_>,
        attr: usize,
        file: &PerfFile,
        out: &mut ByteBuffer,
    ) -> Option<()> {
        let sample = Sample::parse(&file.attrs()[attr], &record, file.order)?;
        let room = out.room::<32>();
        room[0] = record.mode();
        let at = match self
            .tracepoint
            .as_ref()
            .and_then(|tracepoint| tracepoint.marks)
        {
            Some([flags, count]) => {
                (room[1], room[2]) = (*sample.raw.get(flags)?, *sample.raw.get(count)?);
                3
            }
            None => 1,
        };
        for (index, word) in [sample.ip, sample.period, sample.id]
            .into_iter()
            .enumerate()
        {
            room[at + 8 * index..][..8].copy_from_slice(&word.to_le_bytes());
        }
        out.advance(at + if self.starts_as_usual { 24 } else { 0 });
        if !(self.items.is_empty() && self.extra_items.is_empty()) {
            self.pack_items(record, attr, file, out)?;
        }
        let is_packed = |tracepoint: &Tracepoint| tracepoint.packer.pack(sample.raw, out);
        self.tracepoint.as_ref().is_none_or(is_packed).then_some(())
    }

    /// Appends all of the event. `None`, perhaps with some of it written, if it is for [`Self::pack`].
    /// `record` goes on past the sample.
    #[inline(always)]
    pub fn pack_usual(
        &self,
        task: &[u8; TASK_BYTES],
        sample: UsualSample<'_>,
        record: &[u8],
        out: &mut ByteBuffer,
    ) -> Option<()> {
        const WORDS: usize = TASK_BYTES + 3;
        const PAYLOAD: usize = WORDS + 24;
        let (tracepoint, raw) = (self.tracepoint.as_ref()?, sample.raw()?);
        if !tracepoint.has_usual_marks {
            return None;
        }
        let room = out.room::<{ PAYLOAD + SHORT_PAYLOAD }>();
        room[..TASK_BYTES].copy_from_slice(task);
        room[TASK_BYTES..WORDS].copy_from_slice(&sample.marks());
        for (index, word) in sample.words().into_iter().enumerate() {
            room[WORDS + 8 * index..][..8].copy_from_slice(&word.to_le_bytes());
        }
        if let Some(run) = &tracepoint.short_run
            && run.end <= raw.len()
            && let Some(bytes) = record[raw.start + run.start..].first_chunk::<SHORT_PAYLOAD>()
        {
            room[PAYLOAD..].copy_from_slice(bytes);
            out.advance(PAYLOAD + run.end - run.start);
            return Some(());
        }
        out.advance(PAYLOAD);
        tracepoint.packer.pack(&record[raw], out).then_some(())
    }

    #[inline(never)]
    fn pack_items(
        &self,
        record: Record<'_>,
        attr: usize,
        file: &PerfFile,
        out: &mut ByteBuffer,
    ) -> Option<()> {
        let sample = Sample::parse(&file.attrs()[attr], &record, file.order)?;
        self.items
            .iter()
            .for_each(|item| item.pack(&sample, attr, file, out));
        if !self.extra_items.is_empty() {
            let extras = sample.extras(&file.attrs()[attr])?;
            self.extra_items
                .iter()
                .for_each(|item| item.pack_extra(&extras, file, out));
        }
        Some(())
    }
}

pub use side_band::pack as pack_side_band;
