//! From folders to traces and their streams.

use std::collections::HashMap;
use std::sync::Arc;

use sillage_model::{
    Chunk, Clock, NANOS_PER_SECOND, Notice, Origin, Recording, Rounding, Severity, Stream,
    StreamReader, Trace,
};

use crate::layout::Layout;
use crate::metadata::{ClockClass, ClockOrigin, EnvValue, Identity, TraceClass, Version};
use crate::stream::{Reader, Survey, SurveyedStream};
use crate::{Folder, MetadataFile, stream_files};

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Follow babeltrace2 where it is inexact: `docs/formats.md` lists the differences.
    pub like_babeltrace: bool,
}

/// The folders of one trace. A rotated trace has several, each with the metadata as it was then.
struct Chunks<'a> {
    folders: Vec<&'a Folder>,
    /// The one that declares the most.
    class: TraceClass,
}

/// Reads the traces in `folders`. One that cannot be read leaves only notices.
pub fn read(folders: &[Folder], options: Options) -> Recording {
    let mut recording = Recording::default();
    let mut identities = Vec::new();
    for chunks in gather(folders, &mut recording.notices) {
        add_trace(&chunks, options, &mut recording);
        identities.push(chunks.class.identity);
    }
    // Events at the same time come out as babeltrace2 orders them.
    let Recording {
        traces, streams, ..
    } = &mut recording;
    streams.sort_by_cached_key(|stream| {
        let Identity { namespace, uid, .. } = &identities[stream.trace];
        let [namespace, uid] = [namespace, uid].map(|part| (part.is_none(), part));
        (
            namespace,
            &traces[stream.trace].name,
            uid,
            stream.class_id,
            stream.id,
            stream.paths[0].clone(),
        )
    });
    recording
}

fn gather<'a>(folders: &'a [Folder], notices: &mut Vec<Notice>) -> Vec<Chunks<'a>> {
    let size = |class: &TraceClass| {
        class
            .streams
            .iter()
            .map(|s| 1 + s.events.len())
            .sum::<usize>()
    };
    let (mut traces, mut known) = (Vec::<Chunks<'_>>::new(), HashMap::new());
    for folder in folders {
        let file = MetadataFile::read(&folder.metadata).map_err(|notice| notices.push(*notice));
        let Some(class) = file.ok().and_then(|file| file.parse(notices)) else {
            continue;
        };
        let index = match &class.identity {
            identity @ Identity {
                name: Some(_),
                uid: Some(_),
                ..
            } => *known
                .entry((identity.clone(), folder.shift_ns))
                .or_insert(traces.len()),
            _ => traces.len(),
        };
        match traces.get_mut(index) {
            None => traces.push(Chunks {
                folders: vec![folder],
                class,
            }),
            Some(chunks) => {
                chunks.folders.push(folder);
                if size(&class) > size(&chunks.class) {
                    chunks.class = class;
                }
            }
        }
    }
    traces
}

/// Fails, with the same clock at no offset, if the offset is too large.
fn clock_of(class: &ClockClass, shift_ns: i128, rounding: Rounding) -> Result<Clock, Clock> {
    let origin = match (&class.origin, &class.identity) {
        (ClockOrigin::UnixEpoch, _) => Origin::UnixEpoch,
        (ClockOrigin::Named(Identity { uid: Some(uid), .. }), _)
        | (_, Identity { uid: Some(uid), .. }) => Origin::Shared(uid.clone()),
        _ => Origin::Unknown,
    };
    let offset_ns = i128::from(class.offset_seconds) * i128::from(NANOS_PER_SECOND) + shift_ns;
    Clock::new(
        origin,
        class.frequency,
        offset_ns,
        class.offset_cycles,
        rounding,
    )
    .ok_or_else(|| {
        Clock::new(Origin::Unknown, class.frequency, 0, 0, rounding).expect("a zero offset fits")
    })
}

fn describe(chunks: &Chunks<'_>) -> Trace {
    let Chunks { folders, class } = chunks;
    let text = |value: &EnvValue| match value {
        EnvValue::Integer(value) => value.to_string(),
        EnvValue::Text(text) => text.clone(),
    };
    let mut trace = Trace {
        paths: folders
            .iter()
            .map(|folder| folder.location.shown.clone())
            .collect(),
        format: if class.version == Version::Ctf1 {
            "CTF 1.8"
        } else {
            "CTF 2"
        },
        name: String::new(),
        uid: class.identity.uid.clone(),
        env: class
            .env
            .iter()
            .map(|(name, value)| (name.clone(), text(value)))
            .collect(),
    };
    let relative =
        Some(folders[0].relative.as_str()).filter(|path| folders.len() == 1 && !path.is_empty());
    trace.name = trace
        .env("hostname")
        .into_iter()
        .chain(relative)
        .collect::<Vec<_>>()
        .join("/");
    trace
}

fn add_trace(chunks: &Chunks<'_>, options: Options, recording: &mut Recording) {
    let Recording {
        traces,
        streams,
        classes,
        notices,
    } = recording;
    let (class, first, trace) = (&chunks.class, chunks.folders[0], describe(chunks));
    let rounding = if options.like_babeltrace {
        Rounding::Float
    } else {
        Rounding::Exact
    };
    let clock = |class: &ClockClass| {
        clock_of(class, first.shift_ns, rounding).unwrap_or_else(|unshifted| {
            let message = format!(
                "the clock's offset, {} s, is beyond 64-bit nanoseconds, so times count from the clock's own zero",
                class.offset_seconds
            );
            notices.push(Notice::new(Severity::Warning, "clock-offset", &first.metadata.shown, message));
            unshifted
        })
    };
    let clocks: Vec<_> = class.clocks.iter().map(clock).collect();
    let clock_runs_on = class.version == Version::Ctf1 && !options.like_babeltrace;
    let layout = Layout::new(class, traces.len(), &clocks, clock_runs_on, classes);
    let layout = stream_files::reconcile(layout, &chunks.folders, notices);

    let surveys = chunks
        .folders
        .iter()
        .flat_map(|folder| stream_files::survey(folder, &layout, notices));
    let by_cpu = !options.like_babeltrace
        && trace
            .env("tracer_name")
            .is_some_and(|name| name.starts_with("lttng"));
    let distrust_ends = options.like_babeltrace && ends_packets_early(&trace);
    let mut unnumbered = 0..;
    for files in group(surveys, by_cpu) {
        let mut stream = stream_of(&files, &layout, traces.len(), options, distrust_ends);
        stream.id = share_of(&files[0])
            .first
            .fields
            .stream_id
            .or_else(|| unnumbered.next())
            .unwrap_or(0);
        streams.push(stream);
    }
    traces.push(trace);
}

/// These versions of LTTng could stamp a packet's end before its last event.
fn ends_packets_early(trace: &Trace) -> bool {
    let number = |name| {
        trace
            .env(name)
            .and_then(|number| number.parse::<u32>().ok())
    };
    let patch = number("tracer_patch")
        .or(number("tracer_patchlevel"))
        .unwrap_or(0);
    match (
        trace.env("tracer_name"),
        number("tracer_major"),
        number("tracer_minor").unwrap_or(0),
    ) {
        (Some("lttng-modules"), Some(2), 9) => patch < 13,
        (Some("lttng-modules"), Some(2), 10) => patch < 10,
        (Some("lttng-modules" | "lttng-ust"), Some(major), minor) => (major, minor) < (2, 11),
        _ => false,
    }
}

/// A file, and which of its stream classes is meant if not all are.
type FileShare = (Arc<Survey>, Option<usize>);

fn share_of((survey, share): &FileShare) -> &SurveyedStream {
    &survey.streams[share.unwrap_or(0)]
}

/// Puts together the files of each stream. Before 2.8, LTTng gave streams no id, but it has always
/// written one for each class and CPU.
fn group(surveys: impl Iterator<Item = Arc<Survey>>, by_cpu: bool) -> Vec<Vec<FileShare>> {
    let (mut groups, mut known) = (Vec::<Vec<FileShare>>::new(), HashMap::new());
    for survey in surveys {
        let is_timed = survey
            .streams
            .iter()
            .all(|stream| stream.first.begin_cycles().is_some());
        let shares = if is_timed {
            (0..survey.streams.len()).map(Some).collect()
        } else {
            vec![None]
        };
        for share in shares {
            let file = (Arc::clone(&survey), share);
            let first = &share_of(&file).first;
            let id = first
                .fields
                .stream_id
                .or(first.cpu.filter(|_| by_cpu).map(u64::from));
            let index = match id.filter(|_| first.begin.is_some()) {
                Some(id) => *known.entry((first.stream, id)).or_insert(groups.len()),
                None => groups.len(),
            };
            groups.resize_with(groups.len().max(index + 1), Vec::new);
            groups[index].push(file);
        }
    }
    groups
}

fn stream_of(
    files: &[FileShare],
    layout: &Arc<Layout>,
    trace: usize,
    options: Options,
    distrust_ends: bool,
) -> Stream {
    let first = &share_of(&files[0]).first;
    let class = first.stream.map(|index| &layout.streams[index]);
    let clock = class.and_then(|class| class.clock.clone());
    let reader = Reader::new(layout, files.iter().cloned(), options.like_babeltrace);
    let shares = files.iter().flat_map(|(survey, share)| match *share {
        Some(share) => &survey.streams[share..=share],
        None => &survey.streams[..],
    });
    let span = clock.as_ref().and_then(|clock| {
        let begin = shares
            .clone()
            .filter_map(|share| share.first.begin)
            .map(|begin| begin.value)
            .min()?;
        let last = shares
            .clone()
            .map(|share| &share.last)
            .max_by_key(|last| last.begin.map(|b| b.value))?;
        let (last_begin, end) = (
            clock.time(last.begin?.value)?,
            clock.time(last.fields.end?.value)?,
        );
        // A packet that was rescued after a crash has no end.
        let end = if end < last_begin || distrust_ends {
            last_event_time(&reader).unwrap_or(0).max(last_begin)
        } else {
            end
        };
        Some((clock.time(begin)?, end))
            .filter(|_| options.like_babeltrace || last.begin_cycles().is_some())
    });
    let mut paths: Vec<_> = files
        .iter()
        .map(|(survey, _)| survey.file.shown.clone())
        .collect();
    paths.sort();
    Stream {
        trace,
        paths,
        class_id: class.map_or(0, |class| class.id),
        id: 0,
        classes: class.map_or(0..0, |class| class.classes.clone()),
        cpu: first.cpu,
        clock,
        span,
        bytes: shares.clone().map(|share| share.bytes).sum(),
        packets: shares.map(|share| share.packets).sum(),
        reader: Box::new(reader),
    }
}

fn last_event_time(reader: &Reader) -> Option<i64> {
    let (mut source, mut chunk, mut time) = (
        reader.open(Some(i64::MAX), 64 << 10),
        Chunk::default(),
        None,
    );
    while source.fill(&mut chunk) {
        time = chunk.rows.last().map(|row| row.time).or(time);
        chunk.clear();
    }
    time
}
