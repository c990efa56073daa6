//! From folders to traces and their streams.

use std::collections::HashMap;
use std::sync::Arc;

use sillage_model::{
    Chunk, Clock, EventClass, NANOS_PER_SECOND, NO_TIME, Notice, Origin, Recording, Rounding,
    Severity, Stream, StreamReader, Trace,
};

use crate::layout::Layout;
use crate::metadata::{ClockClass, ClockOrigin, EnvValue, Identity, TraceClass, Version};
use crate::stream::{BareStream, Part, Reader, Survey};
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

pub(crate) fn describe(folders: &[&Folder], class: &TraceClass) -> Trace {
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
        ..Trace::default()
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

/// `trace` comes with its index.
pub(crate) fn layout_of(
    class: &TraceClass,
    (trace, index): (&Trace, usize),
    first: &Folder,
    options: Options,
    classes: &mut Vec<EventClass>,
    notices: &mut Vec<Notice>,
) -> Layout {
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
    let clock_runs_on = !options.like_babeltrace;
    let mut layout = Layout::new(class, index, &clocks, clock_runs_on, classes);
    let is_lttng = trace
        .env("tracer_name")
        .is_some_and(|name| name.starts_with("lttng"));
    layout.has_stream_per_cpu = is_lttng && !options.like_babeltrace;
    layout
}

fn add_trace(chunks: &Chunks<'_>, options: Options, recording: &mut Recording) {
    let Recording {
        traces,
        streams,
        classes,
        notices,
    } = recording;
    let (class, first, trace) = (
        &chunks.class,
        chunks.folders[0],
        describe(&chunks.folders, &chunks.class),
    );
    let layout = layout_of(
        class,
        (&trace, traces.len()),
        first,
        options,
        classes,
        notices,
    );
    let layout = stream_files::reconcile(layout, &chunks.folders, notices);

    let mut unreadable = stream_files::Unreadable::default();
    let surveys = chunks
        .folders
        .iter()
        .flat_map(|folder| stream_files::survey(folder, &layout, &mut unreadable, notices));
    // babeltrace2 stops at the first damage.
    let bodies = BareStream::bodies(&layout, classes).filter(|_| !options.like_babeltrace);
    let distrust_ends = options.like_babeltrace && ends_packets_early(&trace);
    let mut unnumbered = 0..;
    for parts in group(surveys) {
        let Part { survey, first, .. } = &parts[0];
        let id = first
            .fields
            .stream_id
            .and(first.identity.1)
            .or_else(|| unnumbered.next());
        let unreadable = unreadable.bytes_named_like(&survey.file.shown);
        let mut reader = Reader::new(&layout, parts, unreadable, options.like_babeltrace);
        let bare = |bodies| BareStream::new(&layout, bodies, &reader.parts, notices);
        reader.bare = bodies.as_ref().and_then(bare);
        streams.push(Stream {
            id: id.unwrap_or(0),
            ..stream_of(reader, &layout, traces.len(), options, distrust_ends)
        });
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

/// Puts together the files of each stream.
fn group(surveys: impl Iterator<Item = Arc<Survey>>) -> Vec<Vec<Part>> {
    let (mut groups, mut known) = (Vec::<Vec<Part>>::new(), HashMap::new());
    for part in surveys.flat_map(Part::all_of) {
        let index = match part.first.identity {
            identity @ (_, Some(_)) if part.first.begin.is_some() && !part.is_doubtful() => {
                *known.entry(identity).or_insert(groups.len())
            }
            _ => groups.len(),
        };
        groups.resize_with(groups.len().max(index + 1), Vec::new);
        groups[index].push(part);
    }
    groups
}

fn stream_of(
    reader: Reader,
    layout: &Layout,
    trace: usize,
    options: Options,
    distrust_ends: bool,
) -> Stream {
    let first = &reader.parts[0].first;
    let class = first.stream().map(|index| &layout.streams[index]);
    let clock = class.and_then(|class| class.clock.clone());
    let has_span = options.like_babeltrace || first.stated_times().is_some();
    let shares = reader.parts.iter().flat_map(Part::streams);
    let classes = shares
        .clone()
        .filter_map(|share| Some(layout.streams[share.first.stream()?].classes.clone()));
    let mut paths: Vec<_> = reader
        .parts
        .iter()
        .map(|part| part.survey.file.shown.clone())
        .collect();
    paths.sort();
    Stream {
        trace,
        paths,
        class_id: class.map_or(0, |class| class.id),
        id: 0,
        classes: classes
            .reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))
            .unwrap_or(0..0),
        cpu: first.cpu,
        span: clock
            .as_ref()
            .filter(|_| has_span)
            .and_then(|clock| span_of(&reader, clock, distrust_ends)),
        clock,
        bytes: shares.clone().map(|share| share.bytes).sum(),
        packets: shares.map(|share| share.packets).sum(),
        reader: Box::new(reader),
    }
}

/// Where a packet's time is missing, as after a crash, or cannot be believed, an event's is used.
fn span_of(reader: &Reader, clock: &Clock, distrust_ends: bool) -> Option<(i64, i64)> {
    let first = &reader.parts[0].first;
    let last = reader
        .parts
        .iter()
        .map(Part::last)
        .max_by_key(|last| last.place())?;
    let (mut begin, last_begin) = (clock.time(first.place().0?)?, clock.time(last.place().0?)?);
    if first.doubt.as_ref().is_some_and(|doubt| doubt.begin) {
        begin = event_times(reader, None)
            .next()
            .map_or(begin, |(time, _)| time.min(begin));
    }
    let is_believed = !distrust_ends && last.doubt.as_ref().is_none_or(|doubt| !doubt.end);
    let end = clock
        .time(last.fields.end?.value)
        .filter(|&end| is_believed && end >= last_begin);
    let last_event = || Some(event_times(reader, Some(i64::MAX)).last()?.1);
    Some((
        begin,
        end.or_else(last_event)
            .unwrap_or(last_begin)
            .max(last_begin),
    ))
}

/// The times of the first and the last event of each chunk.
fn event_times(reader: &Reader, from: Option<i64>) -> impl Iterator<Item = (i64, i64)> {
    let (mut source, mut chunk) = (reader.open(from, 64 << 10), Chunk::default());
    let chunks = std::iter::from_fn(move || {
        chunk.clear();
        let is_filled = source.fill(&mut chunk);
        is_filled.then(|| Some((chunk.rows.first()?.time, chunk.rows.last()?.time)))
    });
    chunks.flatten().filter(|&(first, _)| first != NO_TIME)
}
