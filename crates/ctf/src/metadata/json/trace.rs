//! Reads the fragments into a trace class.

use std::collections::{HashMap, HashSet};

use super::clock::{Clocks, identity};
use super::field_class::{Alias, FieldClasses};
use super::fragment::{Fragment, KINDS, Kind};
use super::report::Report;
use super::roles::{Presence, Setting};
use super::scope::{Chain, Scopes, Slot};
use super::template::Template;
use super::value::{Object, Property, Value};
use crate::metadata::Severity::{Departure, Error, Note};
use crate::metadata::{EnvValue, EventClass, Section, StreamClass, TraceClass, Version};

const PACKET_HEADER: &str = "packet-header-field-class";

/// Where Babeltrace looks for an event's log level and EMF URI, in that order.
const NAMESPACES: [&str; 2] = ["babeltrace.org,2020", "lttng.org,2009"];

const LOG_LEVELS: [(&str, u8); 15] = [
    ("emergency", 0),
    ("alert", 1),
    ("critical", 2),
    ("error", 3),
    ("warning", 4),
    ("notice", 5),
    ("info", 6),
    ("debug:system", 7),
    ("debug:program", 8),
    ("debug:process", 9),
    ("debug:module", 10),
    ("debug:unit", 11),
    ("debug:function", 12),
    ("debug:line", 13),
    ("debug", 14),
];

/// The `fragments` are those of `text`.
pub fn read<'a>(text: &str, fragments: &[Fragment<'a>], report: &Report) -> Option<TraceClass> {
    let mut reader = Reader {
        scopes: Scopes::new(text.len()),
        ..Reader::default()
    };
    // By kind, so that a fragment that comes too late still serves those that need it.
    let mut order: Vec<_> = fragments.iter().collect();
    order.sort_by_key(|fragment| fragment.kind);
    let first_stream = order
        .iter()
        .find(|fragment| fragment.kind == Some(Kind::Stream));
    reader.first_stream = first_stream.map(|fragment| fragment.value);
    for fragment in order {
        report.enter(fragment);
        reader.fragment(fragment);
    }

    if let Some(first) = fragments
        .first()
        .filter(|first| first.kind > Some(Kind::Preamble))
    {
        report.enter(first);
        first
            .value
            .departure("missing-preamble", "found this first, expected a preamble");
    }
    if reader.first_stream.is_none() {
        let message = "found no data stream class, expected at least one";
        report.add(Error, "missing-stream-class", &text[..0], message, None);
    }
    reader.finish()
}

#[derive(Default)]
struct Reader<'a> {
    trace: TraceClass,
    field_classes: FieldClasses<'a>,
    clocks: Clocks<'a>,
    scopes: Scopes<'a>,
    streams: Vec<Stream<'a>>,
    stream_places: HashMap<u64, usize>,
    preamble: Option<Value<'a>>,
    trace_class: Option<Value<'a>>,
    first_stream: Option<Value<'a>>,
    uuid: Presence,
    /// It holds the packet header alone.
    chain: Chain,
    /// The preamble asks for a format that is not known.
    is_refused: bool,
}

struct Stream<'a> {
    fragment: Value<'a>,
    class: StreamClass,
    chain: Chain,
    is_sound: bool,
    event_fragments: HashMap<u64, Value<'a>>,
}

impl<'a> Reader<'a> {
    fn fragment(&mut self, fragment: &Fragment<'a>) {
        let value = fragment.value;
        if fragment.kind.is_none() && value.raw.contains(PACKET_HEADER) {
            // Packets read as if they had no header would give nonsense.
            self.chain[Section::PacketHeader as usize] = Slot::Unknown;
        }
        let Some(object) = &mut fragment
            .is_json
            .then(|| Object::new(value, Error))
            .flatten()
        else {
            return;
        };
        let kind = object
            .required("type", Error)
            .and_then(|kind| kind.choice(Error, &KINDS));
        match kind {
            Some(Kind::Preamble) => self.preamble(object),
            Some(Kind::Alias) => self.alias(object),
            Some(Kind::Trace) => self.trace_class(object),
            Some(Kind::Clock) => self.clocks.read(object),
            Some(Kind::Stream) => self.stream(object),
            Some(Kind::Event) => self.event(object),
            None => return,
        }
        object.report_unknown();
    }

    fn preamble(&mut self, object: &mut Object<'a>) {
        let fragment = object.value;
        let errors = fragment.report.errors();
        let version = object.required("version", Departure);
        if let Some(version) = version.filter(|version| version.as_integer() != Some(2)) {
            let is_plain = matches!(version.as_text().as_deref(), Some("2" | "2.0"));
            version.reject::<()>(if is_plain { Departure } else { Error }, "2");
        }
        for extension in object.extensions() {
            let message = format_args!(
                "the extension {extension} is not supported, and may change the format"
            );
            extension.error("unsupported-extension", message);
        }
        self.is_refused |= fragment.report.errors() > errors;
        let uuid = object.optional("uuid").map(uuid);
        object.attributes();

        if let Some(earlier) = self.preamble {
            return fragment.repeats(earlier, "a preamble");
        }
        self.preamble = Some(fragment);
        self.trace.uuid = uuid.flatten();
        self.uuid = match uuid {
            None => Presence::Absent,
            Some(None) => Presence::Faulty,
            Some(Some(_)) => Presence::Present,
        };
    }

    fn alias(&mut self, object: &mut Object<'a>) {
        let fragment = object.value;
        let errors = fragment.report.errors();
        let name = object
            .required("name", Error)
            .and_then(|name| name.text(Error));
        let class = object.required("field-class", Error);
        object.annotations();
        let is_sound = fragment.report.errors() == errors;
        let template = class.map(|class| self.field_classes.read(class, 1));
        let template = template
            .filter(|_| is_sound)
            .unwrap_or_else(Template::invalid);

        let Some(name) = name else { return };
        let aliases = &mut self.field_classes.aliases;
        if let Some(earlier) = aliases.get(&name) {
            return fragment.repeats(earlier.fragment, "a field class alias with this name");
        }
        aliases.insert(name, Alias { fragment, template });
    }

    /// Reads a fragment's scopes into `chain`, and tells whether they are all without error.
    fn scopes(
        &mut self,
        object: &mut Object<'a>,
        properties: &[(&'static str, Section)],
        chain: &mut Chain,
        clock: Presence,
    ) -> bool {
        let setting = Setting {
            uuid: self.uuid,
            clock,
        };
        let mut is_sound = true;
        for &(name, origin) in properties {
            chain[origin as usize] = Slot::Absent;
            if let Some(value) = object.optional(name) {
                let template = self.field_classes.read(value, 1);
                self.scopes.add(value, template, origin, chain, setting);
            }
            is_sound &= self.scopes.is_sound(chain[origin as usize]);
        }
        is_sound
    }

    fn trace_class(&mut self, object: &mut Object<'a>) {
        let fragment = object.value;
        let errors = fragment.report.errors();
        let mut chain = Chain::default();
        let header = [(PACKET_HEADER, Section::PacketHeader)];
        let has_sound_header = self.scopes(object, &header, &mut chain, Presence::Absent);
        object.annotations();
        if has_sound_header && fragment.report.errors() > errors {
            chain[Section::PacketHeader as usize] = Slot::Unknown;
        }
        let identity = identity(object);
        let env = object.optional("environment").map(environment);

        if let Some(earlier) = self.trace_class {
            return fragment.repeats(earlier, "a trace class");
        }
        if self
            .first_stream
            .is_some_and(|stream| stream.is_before(fragment))
        {
            let message = "found this after a data stream class, expected it before them all";
            fragment.departure("fragment-order", message);
        }
        self.trace_class = Some(fragment);
        self.chain = chain;
        self.trace.identity = identity;
        self.trace.env = env.unwrap_or_default();
    }

    fn stream(&mut self, object: &mut Object<'a>) {
        const SCOPES: [(&str, Section); 3] = [
            ("packet-context-field-class", Section::PacketContext),
            ("event-record-header-field-class", Section::EventHeader),
            (
                "event-record-common-context-field-class",
                Section::CommonContext,
            ),
        ];
        let fragment = object.value;
        let (clock, presence) = self.clocks.find(object.optional("default-clock-class-id"));
        let errors = fragment.report.errors();
        let id = id(object, "id");
        let mut chain = self.chain;
        let is_sound = self.scopes(object, &SCOPES, &mut chain, presence);
        object.annotations();
        let is_sound = is_sound && fragment.report.errors() == errors;
        identity(object);

        let Some(id) = id else { return };
        if let Some(&place) = self.stream_places.get(&id) {
            let what = format_args!("a data stream class with the id {id}");
            return fragment.repeats(self.streams[place].fragment, what);
        }
        self.stream_places.insert(id, self.streams.len());
        self.streams.push(Stream {
            fragment,
            class: StreamClass {
                id,
                clock,
                ..StreamClass::default()
            },
            chain,
            is_sound,
            event_fragments: HashMap::new(),
        });
    }

    fn parent(&self, object: &mut Object<'a>) -> Option<usize> {
        let id = id(object, "data-stream-class-id")?;
        let fragment = object.value;
        let Some(&place) = self.stream_places.get(&id) else {
            // With no data stream class at all, one error says so.
            if self.first_stream.is_some() {
                let value = fragment.get("data-stream-class-id").unwrap_or(fragment);
                let message = format_args!("no data stream class has the id {id}");
                value.error("unknown-stream-class", message);
            }
            return None;
        };
        if fragment.is_before(self.streams[place].fragment) {
            let message = format_args!("data stream class {id} comes later, expected it earlier");
            fragment.departure("fragment-order", message);
        }
        Some(place)
    }

    fn event(&mut self, object: &mut Object<'a>) {
        const SCOPES: [(&str, Section); 2] = [
            ("specific-context-field-class", Section::SpecificContext),
            ("payload-field-class", Section::Payload),
        ];
        let fragment = object.value;
        let errors = fragment.report.errors();
        let id = id(object, "id");
        let parent = self.parent(object);
        let name = identity(object).name;
        let mut chain = parent.map_or([Slot::Unknown; 6], |place| self.streams[place].chain);
        let is_sound = self.scopes(object, &SCOPES, &mut chain, Presence::Absent);
        let attributes = object.annotations();
        let log_level =
            attribute(attributes, "log-level").and_then(|level| level.choice(Note, &LOG_LEVELS));
        let emf_uri = attribute(attributes, "emf-uri").and_then(|uri| uri.text(Note));

        let Some((id, parent)) = id.zip(parent) else {
            return;
        };
        let stream = &mut self.streams[parent];
        if let Some(earlier) = stream.event_fragments.get(&id) {
            let parent = stream.class.id;
            let what = format_args!(
                "an event record class with the id {id} in data stream class {parent}"
            );
            return fragment.repeats(*earlier, what);
        }
        stream.event_fragments.insert(id, fragment);
        if is_sound && fragment.report.errors() == errors {
            stream.class.events.push(EventClass {
                id,
                name,
                log_level,
                emf_uri: emf_uri.map(String::from),
                specific_context: self.scopes.take(chain[Section::SpecificContext as usize]),
                payload: self.scopes.take(chain[Section::Payload as usize]),
            });
        }
    }

    fn finish(self) -> Option<TraceClass> {
        let mut scopes = self.scopes;
        let header = self.chain[Section::PacketHeader as usize];
        if self.is_refused || !scopes.is_sound(header) {
            return None;
        }
        let mut streams = Vec::new();
        for Stream { class, chain, .. } in self.streams.into_iter().filter(|stream| stream.is_sound)
        {
            streams.push(StreamClass {
                packet_context: scopes.take(chain[Section::PacketContext as usize]),
                event_header: scopes.take(chain[Section::EventHeader as usize]),
                common_context: scopes.take(chain[Section::CommonContext as usize]),
                ..class
            });
        }
        (!streams.is_empty()).then(|| TraceClass {
            version: Version::Ctf2,
            packet_header: scopes.take(header),
            clocks: self.clocks.classes,
            streams,
            key_count: scopes.key_count,
            ..self.trace
        })
    }
}

fn id(object: &mut Object, name: &'static str) -> Option<u64> {
    object
        .optional(name)
        .map_or(Some(0), |id| id.unsigned(Error))
}

fn uuid(value: Value) -> Option<[u8; 16]> {
    let bytes = serde_json::from_str(value.raw).ok();
    bytes.or_else(|| value.reject(Departure, "an array of 16 integers from 0 to 255"))
}

fn environment(value: Value) -> Vec<(String, EnvValue)> {
    let mut entries = Vec::new();
    let mut names = HashSet::new();
    for Property { name, key, value } in value.properties(Departure).unwrap_or_default() {
        if !names.insert(name.clone()) {
            key.departure(
                "duplicate-property",
                format_args!("found {key} twice; the first is used"),
            );
            continue;
        }
        let entry = (value.as_integer().map(EnvValue::Integer))
            .or_else(|| Some(EnvValue::Text(value.as_text()?.into_owned())))
            .or_else(|| value.reject(Departure, "an integer or a string"));
        entries.extend(entry.map(|entry| (name.into_owned(), entry)));
    }
    entries
}

fn attribute<'a>(attributes: Option<Value<'a>>, name: &str) -> Option<Value<'a>> {
    NAMESPACES
        .iter()
        .find_map(|namespace| attributes?.get(namespace)?.get(name))
}
