//! A trace whose metadata and streams are still arriving.
//!
//! Each packet is read as a file of its own, with what the one before it left behind.

mod file;

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use sillage_model::{Backlog, Declarations, Gap, GapKind, Notice, Run};

use crate::layout::Layout;
use crate::stream::{
    BareStream, Bodies, Header, HeaderReader, Part, Progress, Reader, StreamFile, Survey,
};
pub use crate::stream_files::has_stray_name;
use crate::trace::{describe, layout_of};
use crate::{Folder, MetadataFile, Options};
pub use file::{LiveFile, SoleFile};

/// The id of a stream's class, and its own.
pub type StreamId = (u64, u64);

/// One state of a trace's metadata, compiled.
#[derive(Clone)]
pub struct Schema {
    layout: Arc<Layout>,
    bodies: Option<Bodies>,
    options: Options,
    /// What the chunks of a rotated trace share.
    pub uid: Option<String>,
}

pub struct LiveTrace {
    pub schema: Schema,
    progress: HashMap<StreamId, Progress>,
    sources: HashMap<StreamId, Read>,
    has_other_uuid: bool,
}

/// The times of a stream that have been read, and the file that they were last read from.
struct Read {
    file: u64,
    begin: Option<i64>,
    end: Option<i64>,
}

/// A packet's events, which count as read only once they are [accepted](LiveTrace::accept).
#[derive(Default)]
pub struct Decoded {
    /// One that comes before what has been read leaves no progress.
    runs: Vec<(Run, Option<Progress>)>,
    file: u64,
    /// Bytes in which no packet was found.
    holes: Vec<Gap>,
}

impl Schema {
    /// `None`, with the errors among `notices`, if the metadata cannot be used.
    pub fn parse(
        metadata: &MetadataFile,
        folder: &Folder,
        options: Options,
        notices: &mut Vec<Notice>,
    ) -> Option<(Self, Declarations)> {
        let class = metadata.parse(notices)?;
        let (trace, mut classes) = (describe(&[folder], &class), Vec::new());
        let layout = layout_of(&class, (&trace, 0), folder, options, &mut classes, notices);
        let families = Vec::from_iter(layout.streams.iter().map(|it| (it.id, it.classes.clone())));
        let schema = Self {
            bodies: BareStream::bodies(&layout, &classes),
            layout: Arc::new(layout),
            options,
            uid: class.identity.name.and(class.identity.uid),
        };
        Some((
            schema,
            Declarations {
                trace,
                classes,
                families,
            },
        ))
    }

    /// The time at a value of the clock of this class of streams.
    pub fn time_of(&self, class_id: u64, cycles: u64) -> Option<i64> {
        let class = &self.layout.streams[self.layout.stream_index(class_id)?];
        class.clock.as_ref()?.time(cycles)
    }

    fn header_of(&self, backlog: &Backlog, offset: u64) -> Result<Header, String> {
        let file = StreamFile::in_memory(backlog.clone(), Default::default());
        HeaderReader::new(&self.layout, 1024).read(&file, offset)
    }

    fn class_id(&self, header: &Header) -> u64 {
        header
            .stream()
            .map_or(0, |index| self.layout.streams[index].id)
    }

    /// The stream of the packet that `start` begins, if it names one, and when it began.
    pub fn identify(&self, start: Vec<u8>) -> Option<(StreamId, Option<i64>)> {
        let header = self
            .header_of(&Backlog::of(start), 0)
            .ok()
            .filter(Header::is_sound)?;
        let class = self.class_id(&header);
        let begin = header.begin_cycles().and_then(|it| self.time_of(class, it));
        Some(((class, header.identity.1?), begin))
    }
}

impl Decoded {
    /// What was decoded is no whole file, but ends where the next packet was found.
    fn blame_next_packet(&mut self) {
        let gaps = self
            .runs
            .iter_mut()
            .flat_map(|it| &mut it.0.chunks)
            .filter_map(|it| it.gap.as_mut());
        for gap in gaps {
            if let GapKind::Damage { cause, .. } = &mut gap.kind {
                *cause = cause.replacen("the file ends", "another packet starts", 1);
            }
        }
    }

    pub fn is_damaged(&self) -> bool {
        let chunks = self.runs.iter().flat_map(|(run, _)| &run.chunks);
        let mut gaps = chunks.filter_map(|it| it.gap.as_ref()).chain(&self.holes);
        gaps.any(Gap::is_damage)
    }
}

impl LiveTrace {
    pub fn new(schema: Schema) -> Self {
        Self {
            schema,
            progress: HashMap::new(),
            sources: HashMap::new(),
            has_other_uuid: false,
        }
    }

    /// `packet` is at `offset` in the file `shown`. It is of the stream `number` if it names none.
    pub fn decode(&self, packet: Vec<u8>, (shown, offset): (&Path, u64), number: u64) -> Decoded {
        let Schema {
            layout, options, ..
        } = &self.schema;
        let file = StreamFile::in_memory(Backlog::of(packet), shown.into());
        let (survey, mut decoded) = (
            Survey::of(layout, file),
            Decoded {
                file: number,
                ..Decoded::default()
            },
        );
        if survey.streams.is_empty() {
            let holes = survey.holes();
            decoded
                .holes
                .extend(holes.map(|(at, kind)| file::gap(kind.clone(), shown, offset + at)));
            return decoded;
        }
        for part in Part::all_of(Arc::new(survey)) {
            let (first, last) = (part.first.clone(), part.last().clone());
            let (class_id, id) = (
                self.schema.class_id(&first),
                first.identity.1.unwrap_or(number),
            );
            let time = |cycles: Option<u64>| self.schema.time_of(class_id, cycles?);
            let (begin, end) = (time(first.begin_cycles()), time(last.end_cycles()));
            let other = self
                .sources
                .get(&(class_id, id))
                .filter(|it| it.file != number && end.is_some());
            let is_earlier = other.is_some_and(|it| begin < it.begin && end <= it.begin);
            // Snapshots repeat the packets that they share.
            if !is_earlier && other.is_some_and(|it| begin < it.end && end <= it.end) {
                continue;
            }
            let reader = Reader::new(layout, vec![part], 0, options.like_babeltrace);
            let before = self.progress.get(&(class_id, id)).filter(|_| !is_earlier);
            let (mut chunks, progress) = reader.read_after(before);
            (chunks.iter_mut().filter_map(|it| it.gap.as_mut()))
                .for_each(|gap| gap.offset += offset);
            chunks.iter_mut().for_each(|it| it.is_late = is_earlier);
            let latest = chunks
                .iter()
                .rev()
                .find_map(|it| it.rows.last())
                .map(|row| row.time);
            let run = Run {
                class_id,
                id,
                cpu: first.cpu,
                clock: first.clock(layout).cloned(),
                path: shown.into(),
                begin,
                end: time(last.end_cycles().filter(|_| last.is_sound())).max(latest),
                chunks,
            };
            decoded.runs.push((run, (!is_earlier).then_some(progress)));
        }
        decoded
    }

    /// Also returns the damage that is in no stream.
    pub fn accept(&mut self, decoded: Decoded) -> (Vec<Run>, Vec<Gap>) {
        let keep = |(run, progress): (Run, _)| {
            if let Some(progress) = progress {
                let (id, file) = ((run.class_id, run.id), decoded.file);
                self.progress.insert(id, progress);
                let begin = self.sources.get(&id).map_or(run.begin, |it| it.begin);
                self.sources.insert(
                    id,
                    Read {
                        file,
                        begin,
                        end: run.end,
                    },
                );
            }
            run
        };
        (decoded.runs.into_iter().map(keep).collect(), decoded.holes)
    }

    /// The tracer tells that the stream had no event before this value of its clock.
    pub fn note_silence(&mut self, stream: StreamId, cycles: u64) {
        if let Some(progress) = self.progress.get_mut(&stream) {
            progress.losses.note_silence(cycles);
        }
    }
}
