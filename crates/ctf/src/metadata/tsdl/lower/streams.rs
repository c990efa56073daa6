//! `stream` and `event` blocks.

use std::collections::{HashMap, HashSet};

use super::super::ast::{Block, Span, Value};
use super::Lowering;
use super::attributes::Attributes;
use super::roots::{Broken, Built};
use crate::metadata::{EventClass, FieldClass, Role, Section, Severity, StreamClass, Structure};

/// The streams of a trace, while events are being added to them.
pub(super) struct Streams<'a> {
    pub packet_header: Option<Built<'a>>,
    /// The packet header has an error, so what it lacks or holds is unknown.
    header_is_broken: bool,
    list: Vec<Stream<'a>>,
    by_id: HashMap<u64, usize>,
    /// A stream may have been lost, with its id, to an error.
    incomplete: bool,
}

#[derive(Default)]
struct Stream<'a> {
    id: u64,
    /// The block's keyword; for a stream that is only implied, its first event's.
    span: Span,
    broken: bool,
    clock: Option<usize>,
    /// The packet context, the event header and the common context.
    roots: [Option<Built<'a>>; 3],
    events: Vec<EventClass>,
    event_ids: HashSet<u64>,
    /// With those that are left out.
    event_blocks: usize,
}

impl<'a> Streams<'a> {
    pub fn new(packet_header: Result<Option<Built<'a>>, Broken>, incomplete: bool) -> Self {
        Self {
            header_is_broken: packet_header.is_err(),
            packet_header: packet_header.unwrap_or_default(),
            list: Vec::new(),
            by_id: HashMap::new(),
            incomplete,
        }
    }

    fn add(&mut self, stream: Stream<'a>) -> usize {
        self.by_id.insert(stream.id, self.list.len());
        self.list.push(stream);
        self.list.len() - 1
    }
}

impl<'a> Lowering<'a, '_> {
    pub(super) fn stream(&mut self, block: &'a Block<'a>, streams: &mut Streams<'a>) {
        let names = ["id", "packet.context", "event.header", "event.context"];
        let Attributes { values, sound } = self.attributes(&block.body, "stream", names);
        let [id, packet_context, header, context] = values;
        let roots = [
            (Section::PacketContext, packet_context),
            (Section::EventHeader, header),
            (Section::CommonContext, context),
        ];
        let declared = self.root_types(block, roots);
        let mut stream = Stream {
            span: block.keyword,
            broken: !sound || streams.header_is_broken,
            clock: declared
                .iter()
                .flatten()
                .flatten()
                .find_map(|ty| ty.summary.clock),
            ..Stream::default()
        };
        for (index, ty) in declared.into_iter().enumerate() {
            // Paths into a root with an error would fail through no fault of their own.
            if stream.broken {
                break;
            }
            let [first, second, _] = &mut stream.roots;
            let mut earlier = [
                streams.packet_header.as_mut(),
                first.as_mut(),
                second.as_mut(),
            ];
            match self.build_root(roots[index].0, ty, &mut earlier, &mut stream.clock) {
                Ok(built) => stream.roots[index] = built,
                Err(Broken) => stream.broken = true,
            }
        }
        match self.stream_id(id, sound.then_some(block.keyword), streams) {
            Some(id) => {
                streams.add(Stream { id, ..stream });
            }
            None => streams.incomplete = true,
        }
    }

    /// `missing_at` is where to report the lack of an id, unless a syntax error may explain it.
    fn stream_id(
        &mut self,
        value: Option<&Value<'_>>,
        missing_at: Option<Span>,
        streams: &Streams<'a>,
    ) -> Option<u64> {
        let Some(value) = value else {
            let span = missing_at?;
            if !streams.list.is_empty() {
                let message = "this stream has no `id`, and it is not the only one";
                self.report
                    .error("missing-id", span, message)
                    .help("add `id = N;`");
                return None;
            }
            return Some(0);
        };
        let id = self.unsigned("id", value)?;
        if streams.by_id.contains_key(&id) {
            let message = format!("there is already a stream with the id {id}");
            self.report.error("duplicate-id", value.span, message);
            return None;
        }
        if streams.list.is_empty()
            && !streams.header_is_broken
            && !has_role(&streams.packet_header, Role::StreamClassId)
        {
            let message = "the stream has an `id`, but the packet header has no `stream_id` field";
            let help = "drop the id, or add `stream_id` to the trace's `packet.header`";
            self.report
                .departure("no-stream-id-field", value.span, message)
                .help(help);
        }
        Some(id)
    }

    pub(super) fn event(&mut self, block: &'a Block<'a>, streams: &mut Streams<'a>) {
        let names = [
            "name",
            "id",
            "stream_id",
            "fields",
            "context",
            "loglevel",
            "model.emf.uri",
        ];
        let Attributes { values, sound } = self.attributes(&block.body, "event", names);
        let [name, id, stream_id, fields, context, log_level, emf_uri] = values;
        let missing_at = sound.then_some(block.keyword);
        if name.is_none() && sound {
            let reported = self.report.departure(
                "missing-attribute",
                block.keyword,
                "this event has no `name`",
            );
            reported.help("add `name = \"NAME\";`");
        }
        let name = name.and_then(|value| self.description("name", value));
        let emf_uri = emf_uri.and_then(|value| self.description("model.emf.uri", value));
        let log_level = log_level.and_then(|value| self.log_level(value));
        let [context, payload] = self.root_types(
            block,
            [
                (Section::SpecificContext, context),
                (Section::Payload, fields),
            ],
        );
        let given_id = id.map(|value| (self.unsigned("id", value), value.span));

        let Some(index) = self.stream_of_event(stream_id, missing_at, streams) else {
            return;
        };
        let stream = &mut streams.list[index];
        stream.event_blocks += 1;
        let id = self.event_id(given_id, missing_at, stream);
        if stream.broken || !sound {
            return;
        }
        let [first, second, third] = stream.roots.each_mut().map(Option::as_mut);
        let mut earlier = [streams.packet_header.as_mut(), first, second, third, None];
        let Ok(mut context) = self.build_root(
            Section::SpecificContext,
            context,
            &mut earlier,
            &mut stream.clock,
        ) else {
            return;
        };
        earlier[Section::SpecificContext as usize] = context.as_mut();
        let payload = self.build_root(Section::Payload, payload, &mut earlier, &mut stream.clock);
        if let (Some(id), Ok(payload)) = (id, payload) {
            stream.events.push(EventClass {
                id,
                name: name.map(str::to_owned),
                log_level,
                emf_uri: emf_uri.filter(|uri| !uri.is_empty()).map(str::to_owned),
                specific_context: context.map(|built| built.structure),
                payload: payload.map(|built| built.structure),
            });
        }
    }

    fn log_level(&mut self, value: &Value<'_>) -> Option<u8> {
        match value.integer() {
            Some(level @ 0..=14) => return Some(level as u8),
            Some(level) => {
                let message =
                    format!("log level {level} is not on LTTng's scale of 0 to 14; it is ignored");
                self.report.note("unknown-log-level", value.span, message);
            }
            None => self.wrong_value(Severity::Departure, "loglevel", value, "an integer"),
        }
        None
    }

    fn stream_of_event(
        &mut self,
        value: Option<&Value<'_>>,
        missing_at: Option<Span>,
        streams: &mut Streams<'a>,
    ) -> Option<usize> {
        let id = match value {
            Some(value) => Some(self.unsigned("stream_id", value)?),
            None => None,
        };
        if let Some(&index) = id.and_then(|id| streams.by_id.get(&id)) {
            return Some(index);
        }
        if streams.incomplete {
            return None;
        }
        let span = value.map(|value| value.span).or(missing_at);
        match (id, streams.list.len()) {
            (None, 1) => Some(0),
            (None | Some(0), 0) => {
                if let Some(value) = value {
                    let message =
                        "no stream is declared; one with no header and no context is assumed";
                    self.report.departure("unknown-stream", value.span, message);
                }
                Some(streams.add(Stream {
                    span: span.unwrap_or_default(),
                    broken: streams.header_is_broken,
                    ..Stream::default()
                }))
            }
            (None, _) => {
                let message = "this event has no `stream_id`, and there are several streams";
                self.report
                    .error("missing-stream-id", span?, message)
                    .help("add `stream_id = N;`");
                None
            }
            (Some(id), _) => {
                self.report.error(
                    "unknown-stream",
                    span?,
                    format!("no stream has the id {id}"),
                );
                None
            }
        }
    }

    fn event_id(
        &mut self,
        given: Option<(Option<u64>, Span)>,
        missing_at: Option<Span>,
        stream: &mut Stream<'a>,
    ) -> Option<u64> {
        let (id, span) = match given {
            Some((id, span)) => (id?, span),
            None if stream.event_blocks == 1 => (0, missing_at?),
            None => {
                let message = "this event has no `id`, and it is not alone in its stream";
                self.report
                    .error("missing-id", missing_at?, message)
                    .help("add `id = N;`");
                return None;
            }
        };
        if !stream.event_ids.insert(id) {
            let message = format!("this stream already has an event with the id {id}");
            let help = "give each event its own id; the first is the one that is used";
            self.report.error("duplicate-id", span, message).help(help);
            return None;
        }
        Some(id)
    }

    /// The streams that can be decoded; `None` if packets cannot even be told apart.
    pub(super) fn finish_streams(&mut self, streams: &mut Streams<'a>) -> Option<Vec<StreamClass>> {
        if streams.header_is_broken {
            return None;
        }
        if streams.list.len() > 1 && !has_role(&streams.packet_header, Role::StreamClassId) {
            let message =
                "there are several streams, but the packet header has no `stream_id` field";
            let help = "add `stream_id` to the trace's `packet.header`";
            self.report
                .error("no-stream-id-field", streams.list[1].span, message)
                .help(help);
            return None;
        }
        let usable = streams.list.drain(..).filter(|stream| !stream.broken);
        Some(
            usable
                .filter_map(|stream| self.finish_stream(stream))
                .collect(),
        )
    }

    fn finish_stream(&mut self, stream: Stream<'a>) -> Option<StreamClass> {
        if stream.event_blocks > 1 && !has_role(&stream.roots[1], Role::EventClassId) {
            let message = "this stream has several events, but no `id` field in its event header";
            let help = "name the field of `event.header` that selects the event `id`";
            self.report
                .error("no-event-id-field", stream.span, message)
                .help(help);
            return None;
        }
        let [packet_context, event_header, common_context] =
            stream.roots.map(|root| root.map(|built| built.structure));
        Some(StreamClass {
            id: stream.id,
            clock: stream.clock,
            packet_context,
            event_header,
            common_context,
            events: stream.events,
        })
    }
}

fn has_role(root: &Option<Built<'_>>, role: Role) -> bool {
    fn in_structure(structure: &Structure, role: Role) -> bool {
        structure
            .members
            .iter()
            .any(|member| in_class(&member.class, role))
    }
    fn in_class(class: &FieldClass, role: Role) -> bool {
        match class {
            FieldClass::Scalar(scalar) => scalar.roles.contains(&role),
            FieldClass::Structure(structure) => in_structure(structure, role),
            FieldClass::Array(array) => in_class(&array.element, role),
            FieldClass::Variant(variant) => variant
                .options
                .iter()
                .any(|option| in_class(&option.class, role)),
            _ => false,
        }
    }
    root.as_ref()
        .is_some_and(|built| in_structure(&built.structure, role))
}
