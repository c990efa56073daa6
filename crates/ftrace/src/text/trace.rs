//! The trace, classes and streams of a text that has been read.

use std::path::Path;
use std::sync::Arc;

use sillage_model::{
    Clock, EventClass, Gap, GapKind, Member, Recording, Scope, Span, Stream, Structure, Trace, Type,
};

use super::classes::Kind;
use super::record::Layout;
use super::remarks::Header;
use super::source::{Plan, Shared};
use super::store::{Lane, Loss, Store};
use super::value::Width;

pub fn add(
    store: &mut Store,
    mut lanes: Vec<Lane>,
    header: &Header,
    shown: &Path,
    recording: &mut Recording,
) {
    let (trace, first_class) = (recording.traces.len(), recording.classes.len());
    let name = shown.file_name().unwrap_or(shown.as_os_str());
    recording.traces.push(Trace {
        paths: vec![shown.into()],
        format: super::FORMAT,
        name: name.to_string_lossy().into(),
        env: env(store, header),
        code: store.stacks.take().map(|stacks| Arc::new(stacks) as _),
        ..Trace::default()
    });
    let layout = add_classes(store, recording);
    lanes.sort_by_key(|lane| (lane.instance, lane.cpu));
    note_overwritten(&mut lanes, header);

    let mut spans = vec![Span::EMPTY; store.instances.len()];
    for lane in lanes.iter().filter(|lane| lane.span != Span::EMPTY) {
        spans[lane.instance].include(lane.span.earliest);
        spans[lane.instance].include(lane.span.latest);
    }
    let classes_before = |instance| {
        let classes = store.classes.list.iter();
        first_class + classes.filter(|class| class.instance < instance).count()
    };
    let starts: Vec<_> = (0..=spans.len()).map(classes_before).collect();
    let shared = Arc::new(Shared {
        file: Arc::clone(&store.file),
        layout,
        shown: shown.into(),
        has_cpus: store.has_cpus,
    });
    for lane in lanes {
        let (whole, has_time) = (spans[lane.instance], lane.span != Span::EMPTY);
        // A quiet CPU was being recorded all along, unless its first events were overwritten.
        let is_late = header.overwritten > 0
            || header.has_late_cpus
            || lane.losses.first().is_some_and(|loss| loss.blocks == 0);
        let begin = if is_late { lane.span } else { whole }.earliest;
        let gap = |loss: &Loss| Gap {
            kind: loss
                .count
                .map_or(GapKind::Uncounted, GapKind::DiscardedEvents),
            stream: recording.streams.len(),
            cpu: loss.cpu,
            begin: loss.begin,
            end: loss.end,
            path: shown.into(),
            offset: loss.offset,
        };
        let stream = Plan {
            shared: Arc::clone(&shared),
            instance: (spans.len() > 1).then(|| store.instances[lane.instance].clone()),
            gaps: lane.losses.iter().map(|it| (it.blocks, gap(it))).collect(),
            blocks: lane.blocks,
        };
        recording.streams.push(Stream {
            trace,
            paths: vec![shown.into()],
            class_id: lane.instance as u64,
            id: lane.cpu.unwrap_or(0).into(),
            classes: starts[lane.instance]..starts[lane.instance + 1],
            cpu: lane.cpu,
            clock: has_time.then(Clock::plain),
            span: has_time.then_some((begin, whole.latest)),
            bytes: stream.blocks.iter().map(|block| block.input_bytes).sum(),
            packets: stream.blocks.len() as u64,
            reader: stream.reader(lane.is_sorted),
        });
    }
}

fn env(store: &Store, header: &Header) -> Vec<(String, String)> {
    let env = [
        ("tracer_name", Some("ftrace")),
        ("current_tracer", header.tracer.as_deref()),
        ("kernel_release", header.kernel_release.as_deref()),
        ("architecture_bit_width", store.is_64_bit.then_some("64")),
        // Whichever kernel printed the letters, they were read back as today's numbers.
        (
            "prev_state_layout",
            store.has_lettered_states.then_some("report"),
        ),
    ];
    let known = env.into_iter();
    known
        .filter_map(|(key, value)| Some((key.into(), value?.into())))
        .collect()
}

/// Those of one instance lie together, since a stream's classes are a range.
fn add_classes(store: &Store, recording: &mut Recording) -> Layout {
    let packet = [
        store
            .has_cpus
            .then(|| Member::new("cpu_id", Kind::Number(Width::U32).ty())),
        (store.instances.len() > 1).then(|| Member::new("instance", Type::Text(None))),
    ];
    let packet: Vec<_> = packet.into_iter().flatten().collect();
    let packet = (!packet.is_empty()).then(|| Arc::new(Structure::new(packet)));
    let (common, list) = (store.presence.context(), &store.classes.list);
    let mut classes: Vec<_> = list.iter().map(|class| (0, class.slots())).collect();
    let mut order: Vec<_> = (0..list.len()).collect();
    order.sort_by_key(|&index| list[index].instance);
    for index in order {
        classes[index].0 = recording.classes.len() as u32;
        recording.classes.push(EventClass {
            name: list[index].name.clone(),
            trace: recording.traces.len() - 1,
            scopes: [
                packet.clone(),
                common.clone(),
                None,
                Some(list[index].payload()),
            ],
            quiet: vec![(Scope::Common, "flags"), (Scope::Common, "preempt_count")],
            ..EventClass::default()
        });
    }
    Layout {
        presence: store.presence,
        classes,
        is_mislettered: store.is_mislettered,
    }
}

/// The header does not say which CPUs lost events. The gap goes before the one that begins last.
fn note_overwritten(lanes: &mut [Lane], header: &Header) {
    let filled = lanes.iter_mut().filter(|lane| !lane.blocks.is_empty());
    if let Some(lane) = filled.max_by_key(|lane| lane.span.earliest)
        && (header.overwritten > 0 || header.has_late_cpus)
    {
        let loss = Loss {
            count: Some(header.overwritten).filter(|&count| count > 0),
            cpu: None,
            begin: None,
            end: (lane.span != Span::EMPTY).then_some(lane.span.earliest),
            offset: 0,
            blocks: 0,
        };
        lane.losses.insert(0, loss);
    }
}
