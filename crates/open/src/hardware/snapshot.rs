//! A CoreSight snapshot, or a bare stream of software trace.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::sync::Arc;

use sillage_coresight::snapshot::{self, Dump, Snapshot, Tracer};
use sillage_coresight::software::{self, Capture, Kind};
use sillage_coresight::{Fragment, Framing, Memory, Plan, SLICE_BYTES, Source, World};
use sillage_ctf::Location;
use sillage_flow::Timebase;
use sillage_model::{Notice, Recording, Severity, Trace};
use sillage_symbols::{MachineBuilder, Mapping, Sources};

use super::{Opened, absent, coresight, error};
use crate::Options;

/// Maps each different memory once, under a process id of its own.
struct Memories<'a> {
    snapshot: &'a Snapshot,
    machine: MachineBuilder,
    /// Those of all cores, each once.
    all: Vec<&'a Dump>,
    pids: HashMap<Vec<&'a Dump>, i32>,
}

impl Memories<'_> {
    /// A debugger often dumps a shared memory for one core alone, so what a core lacks is taken
    /// from the others, and what a world lacks from the other worlds.
    fn of(&mut self, core: Option<usize>, world: World) -> i32 {
        let own = core.map_or(&[][..], |core| &self.snapshot.cores[core].dumps);
        let (fitting, unfitting): (Vec<_>, Vec<_>) = own.iter().partition(|it| it.is_of(world));
        let next = self.pids.len() as i32 + 1;
        *self
            .pids
            .entry([unfitting, fitting].concat())
            .or_insert_with_key(|own| {
                let others = self.all.iter().filter(|it| !own.contains(it));
                for dump in others.chain(own) {
                    let mapping = Mapping {
                        start: dump.address,
                        len: dump.length,
                        file_offset: dump.offset,
                        path: dump.shown.display().to_string(),
                        build_id: None,
                    };
                    self.machine.map_dump(next, &dump.path, mapping);
                }
                next
            })
    }
}

pub fn flow(
    location: &Location,
    options: &Options,
    sources: Sources,
    notices: &mut Vec<Notice>,
) -> Opened {
    let snapshot = Snapshot::open(&location.path, &location.shown, notices)?;
    let (dumps, mut seen) = (
        snapshot.cores.iter().flat_map(|core| &core.dumps),
        HashSet::new(),
    );
    let mut memories = Memories {
        snapshot: &snapshot,
        machine: super::firmware(sources, &options.bare)?,
        all: dumps.filter(|&dump| seen.insert(dump)).collect(),
        pids: HashMap::new(),
    };
    memories.machine.forgo_kernel();
    let mut plan = Plan {
        sources: Vec::new(),
        fragments: Vec::new(),
        schedules: HashMap::new(),
        has_recording_clock: false,
        slice_bytes: options.slice_bytes.unwrap_or(SLICE_BYTES),
    };
    for (index, sink) in snapshot.sinks.iter().enumerate() {
        let (first, mut other_ids) = (plan.sources.len(), Vec::new());
        for source in snapshot.sources.iter().filter(|it| it.sink == index) {
            match source.tracer {
                Tracer::Software(_) => other_ids.push(source.id),
                Tracer::Instructions(unit) => plan.sources.push(Source {
                    id: source.id,
                    unit,
                    cpu: source.core.map(|core| core as u32),
                    memory: Memory::Dumps(World::ALL.map(|world| memories.of(source.core, world))),
                }),
            }
        }
        let is_wanted =
            plan.sources.len() > first || other_ids.is_empty() && sink.framing != Framing::None;
        plan.fragments
            .extend((is_wanted && sink.length > 0).then(|| Fragment {
                file: Arc::clone(&sink.file),
                places: 0..sink.length,
                framing: sink.framing,
                path: sink.shown.clone(),
                sink: Some(sink.name.clone()),
                sources: (first..plan.sources.len()).collect(),
                other_ids,
                gap: None,
                time: None,
                task: None,
            }));
    }
    if plan.sources.is_empty() {
        let message = "this snapshot has no instruction trace";
        return Err(match snapshot.sources.is_empty() {
            true => absent(&location.shown, message),
            false => Box::new(
                absent(&location.shown, message)
                    .with_help("`sillage print` shows its STM and ITM events"),
            ),
        });
    }
    let timebase = options
        .bare
        .hertz
        .or(snapshot.hertz)
        .and_then(Timebase::of_frequency);
    coresight::carry_out(
        &plan,
        &location.shown,
        memories.machine.finish(),
        timebase,
        options.jobs,
        notices,
    )
}

/// Adds its software trace, and says if it has instruction trace.
pub fn read(location: &Location, options: &Options, recording: &mut Recording) {
    let snapshot = match Snapshot::open(&location.path, &location.shown, &mut recording.notices) {
        Ok(snapshot) => snapshot,
        Err(notice) => return recording.notices.push(*notice),
    };
    let (mut has_events, mut has_instructions) = (false, false);
    for source in &snapshot.sources {
        let (Tracer::Software(kind), sink) = (source.tracer, &snapshot.sinks[source.sink]) else {
            has_instructions = true;
            continue;
        };
        let capture = Capture {
            kind,
            file: Arc::clone(&sink.file),
            length: sink.length,
            path: sink.shown.clone(),
            framing: sink.framing,
            id: source.id,
            cpu: source.core.map(|core| core as u32),
            hertz: options.bare.hertz.or(snapshot.hertz),
            starts_whole: false,
        };
        has_events |= software::add(capture, recording);
    }
    if has_instructions {
        let message = "its instruction trace holds no events; `sillage flow` decodes it";
        recording.notices.push(Notice::new(
            Severity::Note,
            Notice::HARDWARE_TRACE,
            &location.shown,
            message,
        ));
    } else if !has_events {
        return recording.notices.push(*error(
            "no-trace",
            &location.shown,
            "no buffer of this snapshot has trace of a source that it describes",
        ));
    }
    recording.traces.extend((!has_events).then(|| Trace {
        paths: vec![location.shown.clone()],
        format: snapshot::FORMAT,
        ..Trace::default()
    }));
}

/// For one source's bytes with nothing around them.
pub fn read_bare(kind: Kind, location: &Location, options: &Options, recording: &mut Recording) {
    let opened = File::open(&location.path).and_then(|file| Ok((file.metadata()?.len(), file)));
    let capture = opened.map(|(length, file)| Capture {
        kind,
        file: Arc::new(file),
        length,
        path: location.shown.clone(),
        framing: Framing::None,
        id: 0,
        cpu: None,
        hertz: options.bare.hertz,
        starts_whole: kind != Kind::Stm,
    });
    let failure = match capture.map(|capture| software::add(capture, recording)) {
        Ok(true) => return,
        Ok(false) => error(
            "no-trace",
            &location.shown,
            "no trace here: it is empty or cannot be read",
        ),
        Err(cause) => error(
            "unreadable",
            &location.shown,
            format!("cannot read this: {cause}"),
        ),
    };
    recording.notices.push(*failure);
}
