//! The outline of CTF 2 metadata.

use std::collections::HashMap;

use serde_json::value::RawValue;
use sillage_ctf::metadata::json::INTEGER_ROLES;
use sillage_ctf::metadata::tsdl::ast::Span;
use sillage_ctf::metadata::{ByteOrder, limits};

use super::{Clock, Event, Field, Number, Outline, Root, Stated, Stream, Type, TypeId};
use crate::finding::span_of;

/// The values are slices of the metadata's text, which is how they have places.
#[derive(Default)]
struct Object<'a>(HashMap<String, &'a RawValue>);

impl<'a> Object<'a> {
    fn of(value: &'a RawValue) -> Self {
        Self(serde_json::from_str(value.get()).unwrap_or_default())
    }

    fn get(&self, name: &str) -> Option<&'a RawValue> {
        self.0.get(name).copied()
    }

    fn text(&self, name: &str) -> Option<String> {
        serde_json::from_str(self.get(name)?.get()).ok()
    }

    fn list(&self, name: &str) -> Vec<&'a RawValue> {
        let list = self.get(name).map(|list| serde_json::from_str(list.get()));
        list.and_then(Result::ok).unwrap_or_default()
    }
}

struct Reader<'a> {
    text: &'a str,
    outline: Outline,
    aliases: HashMap<String, TypeId>,
}

pub fn outline(text: &str) -> Outline {
    let mut reader = Reader {
        text,
        outline: Outline {
            is_json: true,
            ..Outline::default()
        },
        aliases: HashMap::new(),
    };
    for record in text.split('\u{1e}') {
        let values = serde_json::Deserializer::from_str(record).into_iter::<&RawValue>();
        for value in values.map_while(Result::ok) {
            reader.fragment(&Object::of(value));
        }
    }
    reader.outline
}

impl Reader<'_> {
    fn span(&self, value: &RawValue) -> Span {
        let start = value.get().as_ptr().addr() - self.text.as_ptr().addr();
        span_of(start..start + value.get().len())
    }

    fn place(&self, object: &Object<'_>, name: &str) -> Option<Stated<()>> {
        let span = self.span(object.get(name)?);
        Some(Stated { value: (), span })
    }

    fn unsigned(&self, object: &Object<'_>, name: &str) -> Option<Stated<u64>> {
        let found = object.get(name)?;
        Some(Stated {
            value: found.get().parse().ok()?,
            span: self.span(found),
        })
    }

    fn fragment(&mut self, object: &Object<'_>) -> Option<()> {
        let span = self.place(object, "type")?.span;
        match &*object.text("type")? {
            "preamble" => {
                self.outline.trace = span;
                self.outline.uuid = self.place(object, "uuid").map(|uuid| uuid.span);
            }
            "field-class-alias" => {
                let (class, known) = (object.get("field-class")?, self.outline.types.len());
                let (ty, name) = (self.ty(class, 0), self.place(object, "name"));
                if let (true, Type::Number(number)) = (ty >= known, &mut self.outline.types[ty]) {
                    number.alias = name;
                }
                self.aliases.entry(object.text("name")?).or_insert(ty);
            }
            "trace-class" => {
                self.outline.packet_header = self.root(object, "packet-header-field-class");
                self.outline.tracer = Object::of(object.get("environment")?).text("tracer_name");
            }
            "clock-class" => self.outline.clocks.push(Clock {
                span,
                name: object.text("id"),
                frequency: self.unsigned(object, "frequency"),
                offset_seconds: None,
                is_absolute: object.get("origin").is_some(),
                lacks_frequency: false,
            }),
            "data-stream-class" => {
                let stream = Stream {
                    span,
                    id: self.unsigned(object, "id"),
                    packet_context: self.root(object, "packet-context-field-class"),
                    event_header: self.root(object, "event-record-header-field-class"),
                    common_context: self.root(object, "event-record-common-context-field-class"),
                };
                self.outline.streams.push(stream);
            }
            "event-record-class" => {
                let stream = self.unsigned(object, "data-stream-class-id");
                let event = Event {
                    span,
                    name: self.place(object, "name"),
                    id: self.unsigned(object, "id"),
                    stream: stream.map_or(0, |id| id.value),
                    context: self.root(object, "specific-context-field-class"),
                    payload: self.root(object, "payload-field-class"),
                };
                self.outline.events.push(event);
            }
            _ => {}
        }
        Some(())
    }

    fn root(&mut self, object: &Object<'_>, name: &str) -> Option<Root> {
        let class = object.get(name)?;
        Some(Root {
            span: self.span(class),
            ty: self.ty(class, 0),
        })
    }

    fn ty(&mut self, class: &RawValue, depth: usize) -> TypeId {
        let alias = serde_json::from_str::<String>(class.get()).ok();
        if let Some(&ty) = alias.and_then(|name| self.aliases.get(&name)) {
            return ty;
        }
        let ty = (depth <= limits::NESTING).then(|| self.new_type(&Object::of(class), depth + 1));
        self.outline.add(ty.flatten().unwrap_or(Type::Other))
    }

    fn new_type(&mut self, object: &Object<'_>, depth: usize) -> Option<Type> {
        let kind = object.text("type")?;
        if kind.starts_with("fixed-length-") {
            return self.number(object, &kind).map(Type::Number);
        }
        if let Some(element) = object.get("element-field-class") {
            return Some(Type::Array(self.ty(element, depth)));
        }
        let parts = match &*kind {
            "structure" => object.list("member-classes"),
            "variant" => object.list("options"),
            _ => return None,
        };
        let align = self.unsigned(object, "minimum-alignment");
        self.outline.structure_aligns.extend(align);
        let fields = parts.into_iter().filter_map(|part| {
            let member = Object::of(part);
            Some(Field {
                name: member.text("name").unwrap_or_default(),
                span: self.span(member.get("name").unwrap_or(part)),
                ty: self.ty(member.get("field-class")?, depth),
            })
        });
        Some(Type::Compound(fields.collect()))
    }

    fn number(&self, object: &Object<'_>, kind: &str) -> Option<Number> {
        let order = match &*object.text("byte-order")? {
            "big-endian" => ByteOrder::Big,
            _ => ByteOrder::Little,
        };
        let roles = object.list("roles").into_iter().filter_map(|role| {
            let name = role.get().trim_matches('"');
            Some(INTEGER_ROLES.iter().find(|(known, _)| *known == name)?.1)
        });
        Some(Number {
            alias: None,
            is_float: kind.contains("floating"),
            bits: self.unsigned(object, "length")?,
            align: self.unsigned(object, "alignment"),
            signed: Some(Stated {
                value: kind.contains("-signed"),
                span: self.place(object, "type")?.span,
            }),
            byte_order: Some(Stated {
                value: order,
                span: self.place(object, "byte-order")?.span,
            }),
            has_encoding: false,
            roles: roles.collect(),
        })
    }
}
