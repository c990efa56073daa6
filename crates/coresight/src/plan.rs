//! From a recording's fragments of trace to a buffer for each source, cut into slices.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sillage_flow::{Buffer, Chunk, Fault, Schedule, Slice, Task};
use sillage_model::{Notice, Severity, pipeline};

use crate::frames::{FIRST_RESERVED, Framing, NOBODY};
use crate::listing::{Lister, time_ahead};
use crate::payload::{Origin, Payload};
use crate::survey::{Share, Stretch, Survey};
use crate::unit::Unit;
use crate::{CoreSight, etm3, etm4};

/// A slice ends at the first sync point after about so many of its source's bytes.
pub const SLICE_BYTES: u64 = 64 << 10;

/// The parts of a core that may each have another memory at one address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum World {
    Secure,
    NonSecure,
    Hypervisor,
    Monitor,
}

impl World {
    pub const ALL: [Self; 4] = [
        Self::Secure,
        Self::NonSecure,
        Self::Hypervisor,
        Self::Monitor,
    ];

    pub(crate) fn of(level: Option<u8>, is_secure: bool) -> Self {
        match (level, is_secure) {
            (Some(3), _) => Self::Monitor,
            (Some(2), _) => Self::Hypervisor,
            (_, true) => Self::Secure,
            (_, false) => Self::NonSecure,
        }
    }
}

/// Where a source's code is.
#[derive(Clone, Debug)]
pub enum Memory {
    /// In the process of each thread, which this gives.
    Processes(Arc<HashMap<i32, i32>>),
    /// By [`World`], the process under which a core's dumps are mapped.
    Dumps([i32; 4]),
}

/// A trace unit, as a recording describes it.
#[derive(Clone, Debug)]
pub struct Source {
    pub id: u8,
    pub unit: Unit,
    pub cpu: Option<u32>,
    pub memory: Memory,
}

/// Trace that was stored in one go. Nothing carries over from one to the next.
#[derive(Clone, Debug)]
pub struct Fragment {
    pub file: Arc<File>,
    pub places: Range<u64>,
    pub framing: Framing,
    /// As it is shown to the user.
    pub path: PathBuf,
    /// What the recording calls the memory that held it.
    pub sink: Option<String>,
    /// Those that it may hold, as indexes of the plan's. Without frames, it is the first's.
    pub sources: Arc<[usize]>,
    /// The IDs in it that are no instruction trace, and are read as something else.
    pub other_ids: Vec<u8>,
    /// What comes before it.
    pub gap: Option<Fault>,
    /// When it was stored, in the recording's nanoseconds.
    pub time: Option<u64>,
    /// The thread that was traced then, and its CPU. With no CPU, all of it is that thread's.
    pub task: Option<(Task, Option<u32>)>,
}

pub struct Plan {
    pub sources: Vec<Source>,
    /// In the order in which they were stored.
    pub fragments: Vec<Fragment>,
    /// By CPU.
    pub schedules: HashMap<u32, Schedule>,
    /// The time stamps give the times of the schedules and of the mappings.
    pub has_recording_clock: bool,
    pub slice_bytes: u64,
}

/// What the decoder knows of one buffer.
#[derive(Debug)]
pub struct Track {
    pub unit: Unit,
    pub memory: Memory,
    pub has_recording_clock: bool,
    /// By slice.
    pub starts: Vec<Start>,
    /// Each stretch from its first byte, and what turns its places into the buffer's.
    pub stretches: Vec<(Origin, u64)>,
}

impl Track {
    pub fn is_of_dumps(&self) -> bool {
        matches!(self.memory, Memory::Dumps(_))
    }
}

/// How a slice starts.
#[derive(Debug)]
pub struct Start {
    origin: Origin,
    wanted_until: u64,
    pub position: u64,
    /// Where the next slice of its stretch starts.
    pub border: Option<u64>,
    pub is_first: bool,
    pub gap: Option<Fault>,
    pub ticks: u64,
    pub time: Option<u64>,
    pub task: Option<Task>,
    pub is_of_one_thread: bool,
}

impl Start {
    pub fn payload(&self) -> Payload {
        let mut payload = Payload::new(self.origin.clone());
        payload.wanted_until = self.wanted_until;
        payload
    }

    fn first_ticks(&self, unit: &Unit) -> Option<u64> {
        let mut payload = Payload::new(self.origin.clone());
        payload.wanted_until = 0;
        payload.reach(self.position);
        match unit.protocol.is_etm4_or_later() {
            true => time_ahead(
                <etm4::Parser as Lister>::new(*unit),
                unit,
                &payload,
                self.position,
            ),
            false => time_ahead(
                <etm3::Parser as Lister>::new(*unit),
                unit,
                &payload,
                self.position,
            ),
        }
    }
}

/// One buffer, while it is put together.
struct Draft {
    buffer: Buffer,
    track: Track,
    gap: Option<Fault>,
    /// The bytes before the first sync point of each stretch, and where the first of them is.
    unsynced: (u64, u64),
}

impl Plan {
    fn source_of(&self, fragment: &Fragment, id: u8) -> Option<usize> {
        (fragment.sources.iter().copied()).find(|&index| self.sources[index].id == id)
    }

    fn survey(&self, fragment: &Fragment) -> io::Result<Vec<Stretch>> {
        let mut zeros = [0; 128];
        for source in fragment.sources.iter().map(|&index| &self.sources[index]) {
            zeros[usize::from(source.id & 127)] = source.unit.protocol.sync_zeros();
        }
        let survey = Survey {
            sync_zeros: &|id| zeros[usize::from(id & 127)],
            slice_bytes: self.slice_bytes,
        };
        let only = fragment
            .sources
            .first()
            .map_or(NOBODY, |&index| self.sources[index].id);
        survey.of(
            &fragment.file,
            fragment.places.clone(),
            fragment.framing,
            only,
        )
    }

    /// A buffer is one source's trace: all of it, or else one thread's.
    pub fn carry_out(
        &self,
        jobs: usize,
        notices: &mut Vec<Notice>,
    ) -> io::Result<(Vec<Buffer>, CoreSight)> {
        let surveys = pipeline::map(jobs, self.fragments.iter(), |it| self.survey(it));
        let (mut drafts, mut strangers, mut rank) = (BTreeMap::new(), BTreeMap::new(), 0);
        for (fragment, stretches) in self.fragments.iter().zip(surveys) {
            let (mut gap, thread) = (
                fragment.gap,
                fragment.task.filter(|it| it.1.is_none()).map(|it| it.0),
            );
            for stretch in stretches? {
                gap = gap.or(stretch.follows_barrier.then_some(Fault::DataLost));
                for share in &stretch.shares {
                    let is_data = fragment.framing == Framing::None
                        || (NOBODY + 1..FIRST_RESERVED).contains(&share.id);
                    match self.source_of(fragment, share.id).filter(|_| is_data) {
                        Some(source) => {
                            let draft = drafts.entry((thread, source));
                            let draft =
                                draft.or_insert_with(|| self.draft(source, fragment, thread));
                            draft.gap = draft.gap.or(gap);
                            draft.add(
                                &self.sources[source],
                                fragment,
                                &stretch.places,
                                share,
                                rank,
                            );
                        }
                        None if is_data && !fragment.other_ids.contains(&share.id) => {
                            strangers
                                .entry((&fragment.path, share.id))
                                .or_insert((0, share.first))
                                .0 += share.bytes;
                        }
                        None => {}
                    }
                }
                gap = None;
            }
            rank += fragment.places.end - fragment.places.start;
        }
        for ((path, id), (bytes, place)) in strangers {
            notices.push(self.stranger(path, id, bytes).at(place));
        }
        let finished = pipeline::map(jobs, drafts.into_values(), Draft::finish);
        let (mut buffers, mut tracks) = (Vec::new(), Vec::new());
        for (buffer, track, remarks) in finished {
            notices.extend(remarks);
            buffers.push(buffer);
            tracks.push(Arc::new(track));
        }
        Ok((buffers, CoreSight(tracks)))
    }

    fn draft(&self, source: usize, fragment: &Fragment, thread: Option<Task>) -> Draft {
        let Source {
            id,
            unit,
            cpu,
            ref memory,
        } = self.sources[source];
        let of_cpu = || self.schedules.get(&cpu?).cloned();
        Draft {
            buffer: Buffer {
                cpu,
                schedule: thread
                    .map(Schedule::of_one)
                    .or_else(of_cpu)
                    .unwrap_or_default(),
                source: Some(sillage_flow::Source {
                    id,
                    protocol: unit.protocol.name(),
                    path: fragment.path.clone(),
                    sink: fragment.sink.clone(),
                    bytes: 0,
                    last_taken: None,
                }),
                ..Buffer::default()
            },
            track: Track {
                unit,
                memory: memory.clone(),
                has_recording_clock: self.has_recording_clock,
                starts: Vec::new(),
                stretches: Vec::new(),
            },
            gap: None,
            unsynced: (0, 0),
        }
    }

    fn stranger(&self, path: &Path, id: u8, bytes: u64) -> Notice {
        // ETMv4 sends its data trace under the next ID.
        let is_data = |it: &Source| {
            it.unit.has_data && it.unit.protocol.is_etm4_or_later() && it.id == id - 1
        };
        let (code, what) = match self.sources.iter().any(is_data) {
            true => ("data-trace", "is data trace, which is not supported"),
            false => ("unknown-trace-id", "has no configuration"),
        };
        let message = format!("trace ID {id:#04x} {what}; its {bytes} bytes are skipped");
        Notice::new(Severity::Warning, code, path, message)
    }
}

impl Draft {
    fn add(
        &mut self,
        source: &Source,
        fragment: &Fragment,
        places: &Range<u64>,
        share: &Share,
        rank: u64,
    ) {
        let Self { buffer, track, .. } = self;
        let shift = buffer.stream.len().wrapping_sub(places.start);
        buffer.stream.push(Chunk {
            file: Arc::clone(&fragment.file),
            bytes: places.clone(),
            reference: 0,
        });
        if let Some(own) = &mut buffer.source {
            (own.bytes, own.last_taken) = (own.bytes + share.bytes, fragment.time);
        }
        let origin = Origin {
            file: Arc::clone(&fragment.file),
            framing: fragment.framing,
            id: source.id,
            places: places.clone(),
            first_id: None,
        };
        track.stretches.push((origin.clone(), shift));
        let sync_bytes = source.unit.protocol.sync_zeros() as u64 + 1;
        let unsynced = share
            .cuts
            .first()
            .map_or(share.bytes, |cut| cut.position - sync_bytes);
        if self.unsynced.0 == 0 {
            self.unsynced.1 = share.first;
        }
        self.unsynced.0 += unsynced;
        for (index, cut) in share
            .cuts
            .iter()
            .enumerate()
            .filter(|_| !source.unit.is_unfollowable)
        {
            let (next, gap) = (share.cuts.get(index + 1), self.gap.take());
            let end = next.map_or(places.end, |next| next.frame.place);
            let in_stream =
                |range: Range<u64>| range.start.wrapping_add(shift)..range.end.wrapping_add(shift);
            buffer.slices.push(Slice {
                bytes: in_stream(cut.frame.place..end),
                stretch: in_stream(places.clone()),
                gap,
                rank: rank + (cut.frame.place - fragment.places.start),
                ..Slice::default()
            });
            let task = fragment
                .task
                .filter(|(_, cpu)| cpu.is_none() || *cpu == source.cpu);
            track.starts.push(Start {
                origin: Origin {
                    places: cut.frame.place..places.end,
                    first_id: Some(cut.frame.id),
                    ..origin.clone()
                },
                wanted_until: end,
                position: cut.skipped,
                border: next.map(|next| cut.skipped + next.position - cut.position),
                is_first: index == 0,
                gap,
                ticks: 0,
                time: fragment.time,
                task: task.map(|(task, _)| task),
                is_of_one_thread: task.is_some_and(|(_, cpu)| cpu.is_none()),
            });
        }
    }

    fn finish(mut self) -> (Buffer, Track, Vec<Notice>) {
        let (unit, mut ticks) = (self.track.unit, 0);
        let slices = self.buffer.slices.iter_mut().zip(&mut self.track.starts);
        for (slice, start) in slices.filter(|_| unit.has_timestamps) {
            ticks = start.first_ticks(&unit).unwrap_or(ticks);
            (slice.begin, start.ticks) = (ticks, ticks);
        }
        let mut notices = Vec::new();
        if let Some(source) = &self.buffer.source {
            let mut say = |severity, code, words: &str| {
                let notice =
                    Notice::new(severity, code, &source.path, format!("{source}: {words}"));
                notices.push(notice.at(self.unsynced.1));
            };
            match (unit.is_unfollowable, unit.has_data) {
                (true, _) => say(
                    Severity::Warning,
                    "data-trace",
                    "data trace is not supported, and its instructions cannot be followed without it; it is skipped",
                ),
                (_, true) => say(
                    Severity::Warning,
                    "data-trace",
                    "data trace is not supported, and its packets are skipped",
                ),
                _ => {}
            }
            match (self.unsynced.0, self.buffer.slices.is_empty()) {
                (0, _) => {}
                _ if unit.is_unfollowable => {}
                (bytes, true) => say(
                    Severity::Warning,
                    "no-sync",
                    &format!("its {bytes} bytes have no sync point, so none can be decoded"),
                ),
                (bytes, false) => say(
                    Severity::Note,
                    "no-sync",
                    &format!("{bytes} bytes come before a sync point, and cannot be decoded"),
                ),
            }
        }
        (self.buffer, self.track, notices)
    }
}
