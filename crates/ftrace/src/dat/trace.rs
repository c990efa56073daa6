//! The trace, classes and streams of a file whose header has been read.

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use sillage_model::{
    Clock, EventClass, Integer, Member, Notice, Packet, Recording, Scope, Severity, Stream,
    Structure, Trace, Type,
};
use sillage_tracefs::{Kernel, Options};

use super::classes::{Context, Payload, SavedNames};
use super::contents::{Buffer, Contents};
use super::cursor::Cursor;
use super::settings::Statistics;
use super::source::{Plan, Reader, Shared, Unmarked};
use super::stacks::Stacks;
use super::survey::{Survey, WINDOW, survey_all};

/// The trace clocks that do not count nanoseconds.
const COUNTERS: [&str; 4] = ["counter", "uptime", "x86-tsc", "ppc-tb"];

pub fn add(
    file: File,
    mut contents: Contents,
    shown: &Path,
    options: &Options,
    recording: &mut Recording,
) {
    let file = Arc::new(file);
    // The top instance is in every file, even if only another one was recorded.
    contents
        .buffers
        .sort_by_key(|buffer| (buffer.lanes.is_empty(), !buffer.name.is_empty()));
    let cursors = contents.buffers.iter().flat_map(|buffer| {
        let cursor = |lane: &super::lane::Lane| {
            Cursor::new(
                file.clone(),
                lane,
                buffer.layout,
                contents.compression,
                lane.start,
                WINDOW,
            )
        };
        buffer.lanes.iter().map(cursor)
    });
    let surveys = survey_all(cursors.collect(), contents.header.abi, options.jobs);
    let stacks = Stacks::new(&file, &contents, shown, options, &mut recording.notices);
    let ids: Vec<_> = ids_in(&surveys).into_iter().collect();
    let (payloads, classes) = kinds(
        &ids,
        &contents,
        &stacks.kernel,
        shown,
        options,
        &mut recording.notices,
    );
    recording.notices.extend(clock_warnings(&contents, shown));
    let shared = Arc::new(Shared {
        file,
        shown: shown.into(),
        compression: contents.compression,
        timing: std::mem::take(&mut contents.settings.timing),
        kernel: stacks.kernel.clone(),
        names: SavedNames::parse(&contents.header.cmdlines),
        payloads,
    });
    let (mut surveys, trace) = (surveys.into_iter(), recording.traces.len());
    recording.traces.push(Trace {
        paths: vec![shown.into()],
        format: super::FORMAT,
        name: shown
            .file_name()
            .unwrap_or(shown.as_os_str())
            .to_string_lossy()
            .into(),
        env: env(&contents),
        zero_since_1970: contents.settings.zero_since_1970,
        code: Some(Arc::new(stacks)),
        ..Trace::default()
    });

    let common = Arc::new(Context::structure());
    let has_instances = contents
        .buffers
        .iter()
        .any(|buffer| !buffer.name.is_empty());
    for (index, buffer) in contents.buffers.iter().enumerate() {
        let surveys: Vec<_> = surveys.by_ref().take(buffer.lanes.len()).collect();
        let (first_class, packet) = (
            recording.classes.len(),
            packet_structure(buffer, has_instances),
        );
        let mut kinds = foldhash::HashMap::default();
        for id in ids_in(&surveys) {
            let payload = ids.partition_point(|&other| other < id);
            kinds.insert(id, (recording.classes.len() as u32, payload as u32));
            let mut class = EventClass {
                trace,
                ..classes[payload].clone()
            };
            class.scopes[Scope::Packet as usize].clone_from(&packet);
            class.scopes[Scope::Common as usize] = Some(common.clone());
            class.quiet.extend(
                buffer
                    .name
                    .is_empty()
                    .then_some((Scope::Packet, "instance")),
            );
            recording.classes.push(class);
        }
        let kinds = Arc::new(kinds);
        let time = |stamp, cpu| shared.timing.time(stamp, cpu);
        let spans: Vec<_> = (buffer.lanes.iter().zip(&surveys))
            .map(|(lane, survey)| {
                survey
                    .stamps
                    .and_then(|(first, last)| time(first, lane.cpu).zip(time(last, lane.cpu)))
            })
            .collect();
        let whole = spans
            .iter()
            .flatten()
            .copied()
            .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        let statistics = contents.settings.statistics_of(&buffer.name);
        for ((lane, survey), own) in buffer.lanes.iter().zip(surveys).zip(spans) {
            let statistics = lane.cpu.and_then(|cpu| statistics?.get(&cpu).copied());
            let unmarked = unmarked(statistics.unwrap_or_default(), &survey);
            // A quiet CPU was being recorded all along, unless its first events were overwritten.
            let is_late = survey.starts_with_loss || unmarked.before > 0;
            let span =
                whole.map(|(begin, end)| (own.filter(|_| is_late).map_or(begin, |own| own.0), end));
            let mut context = Vec::from_iter(lane.cpu.into_iter().flat_map(u32::to_le_bytes));
            context.extend(buffer.name.bytes().chain([0]).filter(|_| has_instances));
            let present_end = lane.end.min(contents.length);
            recording.streams.push(Stream {
                trace,
                paths: vec![shown.into()],
                class_id: index as u64,
                id: lane.cpu.map_or(recording.streams.len() as u64, u64::from),
                classes: first_class..recording.classes.len(),
                cpu: lane.cpu,
                clock: Some(Clock::plain()),
                span,
                bytes: present_end.saturating_sub(lane.start),
                packets: survey.pages,
                reader: Box::new(Reader(Arc::new(Plan {
                    shared: shared.clone(),
                    kinds: kinds.clone(),
                    stream: recording.streams.len(),
                    packet: Packet {
                        cpu: lane.cpu,
                        context,
                    },
                    layout: buffer.layout,
                    lane: lane.clone(),
                    present_end,
                    checkpoints: survey.checkpoints,
                    unmarked,
                    last_time: whole.map(|(_, end)| end),
                }))),
            });
        }
    }
}

fn ids_in(surveys: &[Survey]) -> BTreeSet<u16> {
    surveys
        .iter()
        .flat_map(|survey| &survey.ids)
        .copied()
        .collect()
}

/// For each of `ids`, from the file's format or else the user's.
fn kinds(
    ids: &[u16],
    contents: &Contents,
    kernel: &Arc<Kernel>,
    shown: &Path,
    options: &Options,
    notices: &mut Vec<Notice>,
) -> (Vec<Payload>, Vec<EventClass>) {
    let own: HashMap<_, _> = contents
        .header
        .formats
        .iter()
        .filter_map(|text| Some((text.id()?, text)))
        .collect();
    let given: HashMap<_, _> = options
        .formats
        .iter()
        .map(|format| (format.id, format))
        .collect();
    let (mut borrowed, mut missing) = (Vec::new(), Vec::new());
    let kind = |&id: &u16| {
        let parsed = own.get(&id.into()).and_then(|text| {
            let error = |problem: sillage_tracefs::Problem| {
                Notice::new(Severity::Error, "bad-format", shown, problem.cause).at(problem.offset)
            };
            text.parse()
                .map_err(|problem| notices.push(error(problem)))
                .ok()
        });
        let format = parsed.as_ref().or_else(|| {
            given
                .get(&id.into())
                .copied()
                .inspect(|_| borrowed.push(id))
        });
        let (payload, name) = match format {
            Some(format) => (
                Payload::new(format, contents.header.abi),
                format.full_name(),
            ),
            None => {
                missing.push(id);
                (Payload::Raw, format!("unknown:id_{id}"))
            }
        };
        let class = payload.class(name, kernel);
        (payload, class)
    };
    let kinds = ids.iter().map(kind).unzip();
    if !borrowed.is_empty() {
        let message = format!(
            "it has no format for {}; those of the tracefs folder were used, which are right only if they are of the same boot",
            listed(&borrowed)
        );
        notices.push(Notice::new(
            Severity::Warning,
            "borrowed-formats",
            shown,
            message,
        ));
    }
    if !missing.is_empty() {
        let message = format!(
            "it has no format for {}; such events have no name, and their fields are raw bytes",
            listed(&missing)
        );
        let help = "give the traced machine's tracefs folder with --tracefs";
        notices
            .push(Notice::new(Severity::Error, "missing-formats", shown, message).with_help(help));
    }
    kinds
}

fn listed(ids: &[u16]) -> String {
    let first: Vec<_> = ids.iter().take(8).map(u16::to_string).collect();
    match ids.len() {
        1 => format!("the event id {}", ids[0]),
        ..=8 => format!("the event ids {}", first.join(", ")),
        count => format!("{count} event ids ({}, ...)", first.join(", ")),
    }
}

fn packet_structure(buffer: &Buffer, has_instances: bool) -> Option<Arc<Structure>> {
    let has_cpus = buffer.lanes.iter().all(|lane| lane.cpu.is_some());
    let cpu = has_cpus.then(|| Member::new("cpu_id", Type::Integer(Integer::new(32, false))));
    let instance = has_instances.then(|| Member::new("instance", Type::Text(None)));
    let members: Vec<_> = cpu.into_iter().chain(instance).collect();
    (!members.is_empty()).then(|| Arc::new(Structure::new(members)))
}

fn unmarked(statistics: Statistics, survey: &Survey) -> Unmarked {
    let rest = statistics.overwritten.saturating_sub(survey.counted);
    Unmarked {
        before: if (survey.counted, survey.uncounted_marks) == (0, 0) {
            rest
        } else {
            0
        },
        at_mark: if survey.uncounted_marks == 1 { rest } else { 0 },
        after: statistics.dropped,
    }
}

fn clock_of<'a>(buffer: &'a Buffer, contents: &'a Contents) -> Option<&'a str> {
    buffer
        .clock
        .as_deref()
        .or(contents.settings.clock.as_deref())
}

fn clock_warnings(contents: &Contents, shown: &Path) -> Vec<Notice> {
    let used = contents
        .buffers
        .iter()
        .filter(|buffer| !buffer.lanes.is_empty());
    let clocks: BTreeSet<_> = used
        .filter_map(|buffer| clock_of(buffer, contents))
        .collect();
    let warning = |code, message| Notice::new(Severity::Warning, code, shown, message);
    let counter = clocks
        .iter()
        .find(|clock| COUNTERS.contains(clock) && contents.settings.timing.scale.is_none());
    let unit = counter.map(|clock| warning("clock-unit", format!("its times are counts of the clock {clock}, and are shown as if each were a nanosecond")));
    let mixed = (clocks.len() > 1).then(|| {
        warning(
            "mixed-clocks",
            format!("its instances have the clocks {clocks:?}, whose times may not compare"),
        )
    });
    unit.into_iter().chain(mixed).collect()
}

fn env(contents: &Contents) -> Vec<(String, String)> {
    let settings = &contents.settings;
    let uname: Vec<_> = settings
        .uname
        .iter()
        .flat_map(|uname| uname.split(' '))
        .collect();
    let of_uname = |index: usize| uname.get(index).copied().filter(|_| uname.len() == 4);
    let env = [
        ("tracer_name", Some("trace-cmd")),
        (
            "tracer_version",
            settings
                .version
                .as_deref()
                .and_then(|version| version.split(' ').next()),
        ),
        ("sysname", of_uname(0)),
        ("hostname", of_uname(1)),
        ("kernel_release", of_uname(2)),
        ("machine", of_uname(3)),
        (
            "architecture_bit_width",
            Some(if contents.header.abi.long_size == 4 {
                "32"
            } else {
                "64"
            }),
        ),
        (
            "clock",
            contents
                .buffers
                .first()
                .and_then(|buffer| clock_of(buffer, contents)),
        ),
    ];
    env.into_iter()
        .filter_map(|(key, value)| Some((key.into(), value?.into())))
        .collect()
}
