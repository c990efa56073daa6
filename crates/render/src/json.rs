//! Events as JSON objects.

use std::ops::Range;

use sillage_model::{Batch, ByteBuffer, Event, EventClass, Member, Scope, Type, Value, View};
use sillage_system::System;

use crate::escape::{Plain, json_string, put_json, text_in};
use crate::literal::Literal;
use crate::number::{put_signed, put_unsigned, shortest_float};
use crate::template::{ArrayOp, Builder, Dialect, Notes, Op, PerClass, Run, Template};
use crate::{Format, Scratch, Times};

const PLAIN: Plain = Plain::except(b"\"\\", false);

#[derive(Clone, Debug)]
pub struct JsonStyle {
    pub times: Times,
    pub meanings: bool,
    /// Write integers of more than 53 bits as strings, for readers that would round them.
    pub quote_big_integers: bool,
    /// Written before and after each object.
    pub around: [&'static str; 2],
}

pub struct JsonRows<'a> {
    pub(crate) system: &'a System,
    pub(crate) style: JsonStyle,
    /// The name, and the members of each scope, each followed by a comma.
    templates: PerClass<(Literal, [Template; 4])>,
}

impl<'a> JsonRows<'a> {
    pub fn new(system: &'a System, style: JsonStyle) -> Self {
        Self {
            system,
            style,
            templates: PerClass::new(system.classes()),
        }
    }

    fn templates(&self, event: &Event<'_>) -> &(Literal, [Template; 4]) {
        self.templates.get(event.row.class as usize, || {
            let scopes =
                Scope::ALL.map(|scope| Builder::build(|b| self.scope(b, event.class, scope)));
            (Literal::new(json_string(&event.class.name)), scopes)
        })
    }

    fn scope(&self, b: &mut Builder, class: &EventClass, scope: Scope) {
        for member in class
            .scope(scope)
            .map_or(&[][..], |structure| structure.members())
        {
            // The three contexts share one object, in which the most specific keeps the bare name.
            let mut nearer = Scope::CONTEXTS
                .into_iter()
                .take_while(|&nearer| nearer != scope);
            let has_it = |nearer| {
                class
                    .scope(nearer)
                    .is_some_and(|s| s.position(&member.name).is_some())
            };
            let prefix = match scope {
                Scope::Packet if nearer.any(has_it) => "packet.",
                Scope::Common if nearer.any(has_it) => "stream.",
                _ => "",
            };
            self.member(b, prefix, member);
            b.text(",");
        }
    }

    fn member(&self, b: &mut Builder, prefix: &str, member: &Member) {
        b.text(&json_string(&format!("{prefix}{}", member.name)))
            .text(":");
        self.value(b, &member.ty);
    }

    fn quote(&self, bits: u32) -> &'static str {
        if self.style.quote_big_integers && bits > 53 {
            "\""
        } else {
            ""
        }
    }

    fn value(&self, b: &mut Builder, ty: &Type) {
        let inner = |ty| Builder::build(|b| self.value(b, ty));
        match ty {
            Type::Integer(integer) | Type::BitArray(integer) => {
                let op = if integer.bits <= 64 {
                    Op::decimal(integer)
                } else {
                    Op::Other(Box::new(ty.clone()))
                };
                b.text(self.quote(integer.bits))
                    .op(op)
                    .text(self.quote(integer.bits))
            }
            Type::Text(size) => b.op(Op::text(*size)),
            Type::Structure(structure) => {
                b.text("{");
                for (index, member) in structure.members().iter().enumerate() {
                    self.member(b.text(if index == 0 { "" } else { "," }), "", member);
                }
                b.text("}")
            }
            Type::Array(array) => {
                let (separators, element) = (["", ","].map(Literal::new), inner(&array.element));
                let array = ArrayOp {
                    length: array.length,
                    separators,
                    is_indexed: false,
                    element,
                };
                b.text("[").op(Op::Array(Box::new(array))).text("]")
            }
            Type::Optional(ty) => b.op(Op::Optional(Box::new([
                Builder::build(|b| _ = b.text("null")),
                inner(ty),
            ]))),
            Type::Variant(choices) => b.op(Op::Variant(
                choices.iter().map(|choice| inner(&choice.ty)).collect(),
            )),
            _ => b.op(Op::Other(Box::new(ty.clone()))),
        };
    }

    /// One object with the fields of `scopes`.
    pub(crate) fn put_fields(
        &self,
        batch: &Batch,
        event: &Event<'_>,
        scopes: &[Scope],
        notes: &mut Notes,
        out: &mut ByteBuffer,
    ) {
        let mut run = Run {
            dialect: self,
            notes,
            classes: self.system.classes(),
            batch,
            row: None,
        };
        put_object(out, |out| {
            for &scope in scopes
                .iter()
                .filter(|&&scope| event.class.scope(scope).is_some())
            {
                run.write(
                    &self.templates(event).1[scope as usize],
                    event.scope_bytes(scope),
                    out,
                );
            }
        });
    }

    pub(crate) fn put_meanings(&self, event: &Event<'_>, out: &mut ByteBuffer) {
        put_object(out, |out| {
            let tree = self
                .style
                .meanings
                .then(|| self.system.word_tree(event.row.class as usize));
            for (tree, scope) in tree
                .into_iter()
                .flat_map(|tree| Scope::ALL.map(|scope| (tree, scope)))
            {
                tree.visit(event, scope, &mut |path, words| {
                    match scope {
                        Scope::Payload => Self::text(path.as_bytes(), usize::MAX, out),
                        _ => Self::text(format!("context.{path}").as_bytes(), usize::MAX, out),
                    };
                    out.push(b':');
                    Self::text(words.as_bytes(), usize::MAX, out);
                    out.push(b',');
                });
            }
        });
    }

    pub(crate) fn time_of(&self, event: &Event<'_>) -> Option<i64> {
        event.time().map(|time| {
            self.style
                .times
                .nanoseconds(Some(event.segment.stream), time)
        })
    }
}

/// `members` ends each member with a comma.
fn put_object(out: &mut ByteBuffer, members: impl FnOnce(&mut ByteBuffer)) {
    out.push(b'{');
    let start = out.len();
    members(out);
    out.truncate(start.max(out.len() - 1));
    out.push(b'}');
}

fn put_nullable(value: Option<i64>, quote: &str, out: &mut ByteBuffer) {
    let Some(value) = value else {
        return out.put(b"null");
    };
    out.put_first(b"\"", quote.len());
    put_signed(value, out);
    out.put_first(b"\"", quote.len());
}

impl Dialect for JsonRows<'_> {
    const TEN: u8 = b'a';

    fn text(bytes: &[u8], size: usize, out: &mut ByteBuffer) -> usize {
        let Some(length) = PLAIN.length(bytes, size) else {
            let text = text_in(bytes, size);
            put_json(text, out);
            return text.len();
        };
        out.push(b'"');
        out.put_prefix(bytes, length);
        out.push(b'"');
        length
    }

    fn other(&self, view: View<'_>, out: &mut ByteBuffer) {
        let text = match view.value() {
            Value::Wide(value) => value.to_string(),
            Value::Boolean(value) => value.to_string(),
            Value::Float(value) if value.is_finite() => {
                shortest_float(value, *view.ty == Type::Float32)
            }
            Value::Float(value) if value.is_nan() => "\"NaN\"".into(),
            Value::Float(value) => if value > 0.0 {
                "\"Infinity\""
            } else {
                "\"-Infinity\""
            }
            .into(),
            Value::Bytes(bytes) => serde_json::Value::from(bytes).to_string(),
            _ => "null".into(),
        };
        out.put(text.as_bytes());
    }
}

impl Format for JsonRows<'_> {
    fn prepare(&self, _: &Batch, _: &mut Scratch) {}

    fn write(
        &self,
        batch: &Batch,
        rows: Range<usize>,
        scratch: &mut Scratch,
        out: &mut ByteBuffer,
    ) {
        let [before, after] = self.style.around.map(Literal::new);
        for row in &batch.rows[rows] {
            let event = batch.event(row, self.system.classes());
            let thread = event.thread();
            before.put(out);
            out.put(b"{\"time_ns\":");
            put_nullable(self.time_of(&event), self.quote(64), out);
            if self.style.times.is_raw() && event.time().is_some() {
                out.put(b",\"cycles\":");
                out.put(self.quote(64).as_bytes());
                put_unsigned(row.cycles, out);
                out.put(self.quote(64).as_bytes());
            }
            out.put(b",\"name\":");
            self.templates(&event).0.put(out);
            out.put(b",\"cpu\":");
            put_nullable(event.segment.cpu.map(i64::from), "", out);
            out.put(b",\"tid\":");
            put_nullable(thread.and_then(|thread| thread.tid), "", out);
            out.put(b",\"thread\":");
            match thread.map(|thread| thread.name.as_bytes()) {
                None | Some([]) => out.put(b"null"),
                Some(name) => _ = Self::text(name, usize::MAX, out),
            }
            out.put(b",\"fields\":");
            self.put_fields(batch, &event, &[Scope::Payload], &mut scratch.notes, out);
            out.put(b",\"context\":");
            self.put_fields(batch, &event, &Scope::ALL[..3], &mut scratch.notes, out);
            out.put(b",\"meanings\":");
            self.put_meanings(&event, out);
            if event.segment.is_late {
                out.put(b",\"late\":true");
            }
            out.push(b'}');
            after.put(out);
        }
    }
}
