//! The text of `print`: one line an event, each raw value followed by its meaning.

use std::ops::Range;

use sillage_model::{Batch, ByteBuffer, EventClass, Member, Row, Scope, Thread, Type, Value, View};
use sillage_system::{Node, System};

use crate::escape::{Plain, for_terminal, put_for_terminal, text_in};
use crate::literal::Literal;
use crate::number::{
    digit_mask, put_hex_byte, put_signed, put_unsigned, put_wide_hex, shortest_float,
};
use crate::pen::Pen;
use crate::template::{ArrayOp, Builder, Dialect, Note, Op, PerClass, Run, Template};
use crate::{Format, Scratch, Times};

/// Text with anything else in it is quoted.
const BARE: Plain = Plain::except(b" \"\\,=()[]{}", false);

#[derive(Clone, Debug)]
pub struct ReadableStyle {
    pub times: Times,
    pub meanings: bool,
    pub color: bool,
    /// Whether a class's quiet fields are shown.
    pub is_verbose: bool,
}

pub struct Readable<'a> {
    system: &'a System,
    style: ReadableStyle,
    palette: Palette,
    is_rtos: bool,
    templates: PerClass<ClassText>,
}

struct ClassText {
    name: Literal,
    /// The contexts come first in an event and last on its line.
    contexts: Option<Template>,
    payload: Template,
    /// Of the contexts, if it never varies.
    payload_offset: Option<usize>,
    packet: Template,
}

#[derive(Default)]
struct Palette {
    thread: &'static str,
    name: &'static str,
    meaning: &'static str,
    context: &'static str,
    reset: &'static str,
}

impl<'a> Readable<'a> {
    pub fn new(system: &'a System, style: ReadableStyle) -> Self {
        let colors = Palette {
            thread: "\x1b[36m",
            name: "\x1b[1m",
            meaning: "\x1b[32m",
            context: "\x1b[2m",
            reset: "\x1b[0m",
        };
        let palette = if style.color {
            colors
        } else {
            Palette::default()
        };
        Self {
            system,
            style,
            palette,
            is_rtos: system.is_rtos(),
            templates: PerClass::new(system.classes()),
        }
    }

    #[inline(always)]
    fn class_text(&self, class: usize) -> &ClassText {
        self.templates.get(class, move || self.compile(class))
    }

    fn compile(&self, index: usize) -> ClassText {
        let (class, Palette { name, reset, .. }) = (&self.system.classes()[index], &self.palette);
        let scopes = |scopes: &[Scope]| {
            Builder::build(|b| scopes.iter().for_each(|&s| self.scope(b, index, s)))
        };
        let contexts = [Scope::Common, Scope::Specific];
        let sizes = contexts.map(|scope| {
            class
                .scope(scope)
                .map_or(Some(0), |scope| scope.fixed_size())
        });
        let is_shown = |&scope: &Scope| {
            members(class, scope)
                .iter()
                .any(|m| !self.is_left_out(index, scope, m))
        };
        ClassText {
            name: Literal::new(format!("{name}{}{reset}", for_terminal(&class.name))),
            contexts: contexts.iter().any(is_shown).then(|| scopes(&contexts)),
            payload: scopes(&[Scope::Payload]),
            payload_offset: sizes[0]
                .zip(sizes[1])
                .and_then(|(common, specific)| common.checked_add(specific)),
            packet: scopes(&[Scope::Packet]),
        }
    }

    /// Whether this field is a quiet one, or the start of the line already shows it.
    fn is_left_out(&self, class: usize, scope: Scope, member: &Member) -> bool {
        let quiet = &self.system.classes()[class].quiet;
        match scope {
            _ if !self.style.is_verbose && quiet.contains(&(scope, &member.name)) => true,
            Scope::Payload => false,
            Scope::Packet if member.name == "cpu_id" => {
                matches!(&member.ty, Type::Integer(cpu) if !cpu.signed && cpu.bits <= 32)
            }
            _ => self.system.names_running_thread(class, &member.name),
        }
    }

    fn scope(&self, b: &mut Builder, class: usize, scope: Scope) {
        let node = if self.style.meanings {
            self.system.word_tree(class).scope(scope)
        } else {
            &Node::Silent
        };
        let Palette { context, reset, .. } = self.palette;
        for (index, member) in members(&self.system.classes()[class], scope)
            .iter()
            .enumerate()
        {
            if self.is_left_out(class, scope, member) {
                b.op(Op::skip(&member.ty));
                continue;
            }
            b.text(" ");
            if scope != Scope::Payload {
                b.text(context).text("context.").text(reset);
            }
            self.member(b, member, node.child(index));
        }
    }

    fn member(&self, b: &mut Builder, member: &Member, node: &Node) {
        b.text(&for_terminal(&member.name)).text("=");
        self.value(b, &member.ty, node);
    }

    fn value(&self, b: &mut Builder, ty: &Type, node: &Node) {
        let inner = |ty, index| Builder::build(|b| self.value(b, ty, node.child(index)));
        match ty {
            Type::Integer(integer) | Type::BitArray(integer)
                if integer.bits <= 64 && integer.base == 16 =>
            {
                b.text("0x").op(Op::hex(integer))
            }
            Type::Integer(integer) if integer.bits <= 64 && integer.base == 10 => {
                b.op(Op::decimal(integer))
            }
            Type::Text(size) => b.op(Op::text(*size)),
            Type::Structure(structure) => {
                b.text("{");
                for (index, member) in structure.members().iter().enumerate() {
                    self.member(
                        b.text(if index == 0 { "" } else { " " }),
                        member,
                        node.child(index),
                    );
                }
                b.text("}")
            }
            Type::Array(array) => {
                let (separators, element) =
                    (["", ", "].map(Literal::new), inner(&array.element, 0));
                let array = ArrayOp {
                    length: array.length,
                    separators,
                    is_indexed: false,
                    element,
                };
                b.text("[").op(Op::Array(Box::new(array))).text("]")
            }
            Type::Optional(ty) => b.op(Op::Optional(Box::new([
                Builder::build(|b| _ = b.text("none")),
                inner(ty, 0),
            ]))),
            Type::Variant(choices) => b.op(Op::Variant(
                choices
                    .iter()
                    .enumerate()
                    .map(|(index, choice)| inner(&choice.ty, index))
                    .collect(),
            )),
            _ => b.op(Op::Other(Box::new(ty.clone()))),
        };
        if let Node::Words(words) = node {
            let Palette { meaning, reset, .. } = self.palette;
            b.op(Op::Note(Box::new(Note::new(
                words,
                ty,
                &format!(" {meaning}("),
                &format!("){reset}"),
            ))));
        }
    }

    /// One value of an event as its line has it, with the meanings that `node` gives.
    pub fn value_text(&self, (batch, row): (&Batch, &Row), view: View<'_>, node: &Node) -> String {
        let template = Builder::build(|b| self.value(b, view.ty, node));
        self.text_of((batch, row), [(&template, view.bytes)])
    }

    /// What follows an event's name on its line.
    pub fn fields_text(&self, batch: &Batch, row: &Row) -> String {
        let text = self.class_text(row.class as usize);
        let event = batch.event(row, self.system.classes());
        let parts = [
            Some((&text.payload, event.scope_bytes(Scope::Payload))),
            text.contexts.as_ref().zip(Some(event.bytes())),
            Some((&text.packet, event.scope_bytes(Scope::Packet))),
        ];
        let text = self.text_of((batch, row), parts.into_iter().flatten());
        text.trim_start().into()
    }

    fn text_of<'t>(
        &self,
        (batch, row): (&Batch, &Row),
        parts: impl IntoIterator<Item = (&'t Template, &'t [u8])>,
    ) -> String {
        let mut out = ByteBuffer::default();
        let mut run = Run {
            dialect: self,
            notes: &mut Default::default(),
            classes: self.system.classes(),
            batch,
            row: Some(row),
        };
        for (template, bytes) in parts {
            run.write_apart(template, bytes, &mut out);
        }
        String::from_utf8_lossy(out.as_slice()).into_owned()
    }

    fn put_thread(&self, thread: &Thread, out: &mut ByteBuffer) {
        out.put(self.palette.thread.as_bytes());
        let (name, is_rtos) = (thread.name.as_bytes(), self.is_rtos);
        match if is_rtos { name.trim_ascii_end() } else { name } {
            [] => out.push(b'?'),
            name if name.iter().all(|byte| matches!(byte, b' '..=b'~')) => out.put(name),
            name => put_for_terminal(name, false, out),
        }
        out.push(b'/');
        match thread.tid {
            Some(tid) if is_rtos && sillage_system::shows_in_hex(tid) => {
                out.put(format!("{tid:#010x}").as_bytes())
            }
            Some(tid) => put_signed(tid, out),
            None => out.push(b'?'),
        }
        out.put(self.palette.reset.as_bytes());
        out.push(b' ');
    }
}

fn members(class: &EventClass, scope: Scope) -> &[Member] {
    class
        .scope(scope)
        .map_or(&[], |structure| structure.members())
}

impl Dialect for Readable<'_> {
    const TEN: u8 = b'a';

    #[inline(always)]
    fn bare_length(bytes: &[u8], size: usize) -> Option<usize> {
        BARE.length(bytes, size).filter(|&length| length > 0)
    }

    fn text(bytes: &[u8], size: usize, out: &mut ByteBuffer) -> usize {
        match Self::bare_length(bytes, size) {
            Some(length) => {
                out.put(&bytes[..length]);
                length
            }
            None => put_quoted(bytes, size, out),
        }
    }

    fn other(&self, view: View<'_>, out: &mut ByteBuffer) {
        let text = match (view.value(), view.ty) {
            (Value::Wide(value), Type::Integer(integer)) if integer.base == 16 => {
                out.put(b"0x");
                return put_wide_hex(value, out);
            }
            (Value::Wide(value), _) => value.to_string(),
            (Value::Boolean(value), _) => value.to_string(),
            (Value::Float(value), ty) => shortest_float(value, *ty == Type::Float32),
            (Value::Bytes(bytes), _) => {
                out.push(b'<');
                bytes.iter().for_each(|&byte| put_hex_byte(byte, out));
                return out.push(b'>');
            }
            (_, Type::Integer(integer)) => {
                match integer.load(view.bytes) as u64 & digit_mask(integer, 1) {
                    value if integer.base == 8 => format!("{value:#o}"),
                    value => format!("{value:#b}"),
                }
            }
            _ => return,
        };
        out.put(text.as_bytes());
    }
}

fn put_quoted(bytes: &[u8], size: usize, out: &mut ByteBuffer) -> usize {
    const QUOTED: Plain = Plain::except(b"\"\\", false);
    out.push(b'"');
    let length = QUOTED
        .length(bytes, size)
        .inspect(|&length| out.put_prefix(bytes, length));
    let length = length.unwrap_or_else(|| {
        let text = text_in(bytes, size);
        put_for_terminal(text, true, out);
        text.len()
    });
    out.push(b'"');
    length
}

impl Format for Readable<'_> {
    fn prepare(&self, batch: &Batch, scratch: &mut Scratch) {
        let Scratch {
            segments,
            threads,
            notes,
            spare,
            ..
        } = scratch;
        let mut run = Run {
            dialect: self,
            notes,
            classes: self.system.classes(),
            batch,
            row: None,
        };
        segments.clear();
        for segment in &batch.segments {
            let front = Literal::written(spare, |out| {
                out.push(b' ');
                if let Some(cpu) = segment.cpu {
                    out.put(b"cpu");
                    put_unsigned(cpu.into(), out);
                    out.push(b' ');
                }
            });
            let back = Literal::written(spare, |out| {
                run.write_apart(
                    &self.class_text(segment.class).packet,
                    batch.context_of(segment),
                    out,
                );
                out.put(if segment.is_late { b" [late]\n" } else { b"\n" });
            });
            segments.push([front, back]);
        }
        threads.clear();
        threads.extend(
            batch
                .threads
                .iter()
                .map(|thread| Literal::written(spare, |out| self.put_thread(thread, out))),
        );
        // The last one stands for an unknown thread, in a trace where threads can be known at all.
        let unknown = Thread {
            tid: None,
            name: sillage_model::ThreadName::EMPTY,
        };
        let shows_threads = self.system.knows_threads();
        threads.push(Literal::written(spare, |out| {
            if shows_threads {
                self.put_thread(&unknown, out);
            }
        }));
    }

    fn write(
        &self,
        batch: &Batch,
        rows: Range<usize>,
        scratch: &mut Scratch,
        out: &mut ByteBuffer,
    ) {
        let Scratch {
            segments,
            threads,
            second,
            notes,
            ..
        } = scratch;
        let classes = self.system.classes();
        let mut run = Run {
            dialect: self,
            notes,
            classes,
            batch,
            row: None,
        };
        for row in &batch.rows[rows] {
            let (text, bytes) = (self.class_text(row.class as usize), batch.bytes_of(row));
            let [front, back] = &segments[row.segment as usize];
            run.row = Some(row);
            let mut pen = Pen::new(out);
            self.style.times.put(row, second, &mut pen);
            front.put(&mut pen);
            threads[(row.thread as usize).min(threads.len() - 1)].put(&mut pen);
            if text.name.is_brief() {
                text.name.put(&mut pen);
            }
            let written = pen.written;
            out.advance(written);
            if !text.name.is_brief() {
                text.name.put(out);
            }
            let payload = match text.payload_offset {
                Some(offset) => &bytes[offset..],
                None => batch.event(row, classes).scope_bytes(Scope::Payload),
            };
            run.write(&text.payload, payload, out);
            if let Some(contexts) = &text.contexts {
                run.write_apart(contexts, bytes, out);
            }
            back.put(out);
        }
    }
}
