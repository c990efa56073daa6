//! Hypotheses that one header or one event has other fields than declared.

use sillage_ctf::metadata::tsdl::ast::Span;
use sillage_ctf::metadata::{
    Blob, ByteOrder, FieldClass, Length, Member, Scalar, ScalarEncoding, ScalarKind, Structure,
    Text, TextEncoding, TraceClass,
};
use sillage_model::words::count;

use super::hypotheses::{Change, Hypothesis};
use crate::finding::{Finding, quoted};
use crate::outline::{Outline, Root};

/// Fields of one structure that are tried.
const FIELDS: usize = 24;

/// The most bytes that are tried at the end of a structure, and added to or taken from an array.
const REACH: u64 = 32;

/// With the ids of the stream and the event.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    PacketHeader,
    PacketContext(u64),
    EventHeader(u64),
    CommonContext(u64),
    Payload(u64, u64),
}

#[derive(Clone, Copy)]
enum Shape {
    Bits(u32),
    /// Without a length, a text ends with a null character.
    Length(Option<u64>),
    Absent,
    /// This many bytes come before the field, or at the end if there is no field.
    Behind(u64),
}

#[derive(Clone)]
pub struct Reshape {
    pub scope: Scope,
    field: Option<String>,
    shape: Shape,
    byte_order: ByteOrder,
}

impl Scope {
    pub fn of(self, class: &mut TraceClass) -> Option<&mut Option<Structure>> {
        let id = match self {
            Self::PacketHeader => return Some(&mut class.packet_header),
            Self::PacketContext(id) | Self::EventHeader(id) | Self::CommonContext(id) => id,
            Self::Payload(id, _) => id,
        };
        let stream = class.streams.iter_mut().find(|stream| stream.id == id)?;
        Some(match self {
            Self::Payload(_, id) => &mut stream.events.iter_mut().find(|it| it.id == id)?.payload,
            Self::EventHeader(_) => &mut stream.event_header,
            Self::CommonContext(_) => &mut stream.common_context,
            _ => &mut stream.packet_context,
        })
    }

    pub fn root(self, outline: &Outline) -> Option<Root> {
        match self {
            Self::PacketHeader => outline.packet_header,
            Self::PacketContext(id) => outline.stream(id)?.packet_context,
            Self::EventHeader(id) => outline.stream(id)?.event_header,
            Self::CommonContext(id) => outline.stream(id)?.common_context,
            Self::Payload(stream, id) => outline.event(stream, id)?.payload,
        }
    }

    /// What messages call it, and where it is declared.
    pub fn describe(self, text: &str, outline: &Outline) -> (String, Span) {
        let root = self.root(outline).map(|root| root.span);
        let name = match self {
            Self::PacketHeader => "the packet header",
            Self::PacketContext(_) => "the packet context",
            Self::EventHeader(_) => "the event header",
            Self::CommonContext(_) => "the events' context",
            Self::Payload(stream, id) => {
                let event = outline.event(stream, id);
                let name = event.and_then(|event| Some(quoted(event.name?.text(text))));
                let span = root.or(event.map(|event| event.span));
                let name = name.unwrap_or_else(|| format!("with the id {id}"));
                return (format!("the event {name}"), span.unwrap_or(outline.trace));
            }
        };
        (name.into(), root.unwrap_or(outline.trace))
    }
}

impl Reshape {
    pub fn apply(&self, root: &mut Option<Structure>) -> Option<()> {
        let members = &mut root.get_or_insert_default().members;
        let index = match &self.field {
            Some(name) => members.iter().position(|member| member.name == *name)?,
            None => members.len(),
        };
        match self.shape {
            Shape::Behind(bytes) => members.insert(index, self.filler(bytes)),
            Shape::Absent => _ = members.remove(index),
            shape => resize(&mut members.get_mut(index)?.class, shape),
        }
        Some(())
    }

    fn filler(&self, bytes: u64) -> Member {
        let class = match bytes {
            1 | 2 | 4 | 8 => FieldClass::Scalar(Scalar {
                encoding: ScalarEncoding::Fixed {
                    bits: bytes as u32 * 8,
                    align: 8,
                    byte_order: self.byte_order,
                    reversed: false,
                },
                kind: ScalarKind::BitArray { flags: Vec::new() },
                roles: Vec::new(),
                saves: Vec::new(),
            }),
            _ => FieldClass::Blob(Blob {
                length: Length::Static(bytes),
                roles: Vec::new(),
            }),
        };
        let name = String::new();
        Member { name, class }
    }

    fn claim(&self, owner: &str, span: Span) -> Finding {
        let field = quoted(self.field.as_deref().unwrap_or_default());
        let (message, help) = match self.shape {
            Shape::Bits(bits) => (
                format!("{field} in {owner} has {bits} bits in the data"),
                format!(
                    "give {field} a type of {bits} bits, unless it is a neighbour that differs"
                ),
            ),
            Shape::Length(Some(length)) => (
                format!("{field} in {owner} has a length of {length} in the data"),
                format!("declare {field} as an array of {length}"),
            ),
            Shape::Length(None) => (
                format!("{field} in {owner} ends with its null character in the data"),
                format!("declare {field} as a string with no length"),
            ),
            Shape::Absent => (
                format!("{field} in {owner} is not in the data"),
                format!("remove {field}, or whichever field of its size the tracer does not write"),
            ),
            Shape::Behind(bytes) => {
                let bytes = count(bytes, "byte");
                let place = match self.field {
                    Some(_) => format!("before {field}"),
                    None => "at its end".into(),
                };
                (
                    format!("{owner} has {bytes} more in the data, most likely {place}"),
                    format!(
                        "declare the {bytes} as a field, even if it is only a C structure's padding"
                    ),
                )
            }
        };
        Finding::error("wrong-size", span, message).help(help)
    }
}

fn resize(class: &mut FieldClass, shape: Shape) {
    match (class, shape) {
        (FieldClass::Scalar(scalar), Shape::Bits(new)) => {
            if let ScalarEncoding::Fixed { bits, align, .. } = &mut scalar.encoding {
                if *align == u64::from(*bits) && *bits > 8 {
                    *align = new.into();
                }
                *bits = new;
            }
        }
        (FieldClass::Text(text), Shape::Length(length)) => text.length = length.map(Length::Static),
        (FieldClass::Array(array), Shape::Length(Some(new))) => array.length = Length::Static(new),
        _ => {}
    }
}

/// The other shapes that a field is likely to have.
fn shapes(class: &FieldClass) -> Vec<Shape> {
    let lengths = |now: u64| {
        let near = now.saturating_sub(REACH).max(1)..=now.saturating_add(REACH);
        let lengths = near
            .chain([64, 128, 256])
            .filter(move |&length| length != now);
        lengths.map(|length| Shape::Length(Some(length)))
    };
    match class {
        FieldClass::Scalar(scalar) => {
            let ScalarEncoding::Fixed { bits, .. } = scalar.encoding else {
                return Vec::new();
            };
            let least = if scalar.kind == ScalarKind::Float {
                32
            } else {
                8
            };
            let widths = [8, 16, 32, 64].into_iter();
            let widths = widths.filter(|&other| other != bits && other >= least);
            let is_needed = !scalar.saves.is_empty() || !scalar.roles.is_empty();
            (widths
                .map(Shape::Bits)
                .chain((!is_needed).then_some(Shape::Absent)))
            .collect()
        }
        FieldClass::Text(Text {
            length,
            encoding: TextEncoding::Utf8,
            ..
        }) => match *length {
            None => lengths(0).chain([Shape::Absent]).collect(),
            Some(Length::Static(now)) => lengths(now)
                .chain([Shape::Length(None), Shape::Absent])
                .collect(),
            Some(Length::Dynamic(_)) => Vec::new(),
        },
        FieldClass::Array(array) => match array.length {
            Length::Static(now) => lengths(now).collect(),
            Length::Dynamic(_) => Vec::new(),
        },
        _ => Vec::new(),
    }
}

pub fn hypotheses(
    scope: Scope,
    class: &mut TraceClass,
    text: &str,
    outline: &Outline,
) -> Vec<Hypothesis> {
    let members = match (scope.of(class), scope) {
        (Some(Some(root)), _) => &root.members[..],
        (Some(None), Scope::Payload(..)) => &[],
        _ => return Vec::new(),
    };
    let byte_order = members.iter().find_map(|member| match &member.class {
        FieldClass::Scalar(Scalar {
            encoding: ScalarEncoding::Fixed { byte_order, .. },
            ..
        }) => Some(*byte_order),
        _ => None,
    });
    let byte_order = byte_order.or(outline.byte_order.map(|order| order.value));
    let declared = outline.members(scope.root(outline));
    let (owner, owner_span) = scope.describe(text, outline);
    let hypothesis = |name: Option<&String>, shape| {
        let field = declared.iter().find(|field| Some(&field.name) == name);
        let reshape = Reshape {
            scope,
            field: name.cloned(),
            shape,
            byte_order: byte_order.unwrap_or(ByteOrder::Little),
        };
        Hypothesis {
            claim: reshape.claim(&owner, field.map_or(owner_span, |field| field.span)),
            change: Change::Reshape(reshape),
            doubt: if matches!(shape, Shape::Bits(_) | Shape::Length(_)) {
                10
            } else {
                12
            },
        }
    };
    let mut all: Vec<_> = (1..=REACH)
        .map(|bytes| hypothesis(None, Shape::Behind(bytes)))
        .collect();
    for member in members
        .iter()
        .filter(|member| !member.name.is_empty())
        .take(FIELDS)
    {
        let shapes = shapes(&member.class)
            .into_iter()
            .chain([1, 2, 4, 8].map(Shape::Behind));
        all.extend(shapes.map(|shape| hypothesis(Some(&member.name), shape)));
    }
    all
}
