//! The line of one class, all but its time.

use sillage_model::{EventClass, Integer, Recording, Scope, Structure, Trace, Type};

use super::label_order::as_babeltrace;
use super::{Colors, Style};
use crate::literal::Literal;
use crate::template::{ArrayOp, Builder, Op, Template};

const LOG_LEVELS: [&str; 15] = [
    "EMERG",
    "ALERT",
    "CRIT",
    "ERR",
    "WARNING",
    "NOTICE",
    "INFO",
    "DEBUG_SYSTEM",
    "DEBUG_PROGRAM",
    "DEBUG_PROCESS",
    "DEBUG_MODULE",
    "DEBUG_UNIT",
    "DEBUG_FUNCTION",
    "DEBUG_LINE",
    "DEBUG",
];

/// In the order of [`Scope::ALL`].
const SCOPE_NAMES: [&str; 4] = [
    "stream.packet.context",
    "stream.event.context",
    "event.context",
    "event.fields",
];

pub struct ClassText {
    pub has_clock: bool,
    /// From the time to the first scope.
    pub head: Literal,
    pub packet: Template,
    pub body: Template,
}

impl ClassText {
    pub fn new(recording: &Recording, class: usize, has_clock: bool, style: &Style) -> Self {
        let class = &recording.classes[class];
        let trace = &recording.traces[class.trace];
        let mut separator = "";
        let mut scope = |b: &mut Builder, scope: Scope| {
            let Some(structure) = class.scope(scope) else {
                return;
            };
            b.text(std::mem::replace(&mut separator, ", "));
            if style.names.scope {
                b.text(&style.name(SCOPE_NAMES[scope as usize]));
            }
            let names = if scope == Scope::Payload {
                style.names.payload
            } else {
                style.names.context
            };
            Values {
                colors: style.colors,
                names,
                is_from_json: trace.format == "CTF 2",
            }
            .structure(b, structure);
        };
        let packet = Builder::build(|b| scope(b, Scope::Packet));
        let body = Builder::build(|b| {
            Scope::ALL[1..].iter().for_each(|&next| scope(b, next));
            b.text("\n");
        });
        Self {
            has_clock,
            head: Literal::new(head(trace, class, has_clock, style)),
            packet,
            body,
        }
    }
}

fn head(trace: &Trace, class: &EventClass, has_clock: bool, style: &Style) -> String {
    let (fields, named, mut text) = (style.fields, style.names.header, String::new());
    // Named parts get a comma before them only on a line that began with a time.
    let comma = if named && has_clock { ", " } else { "" };
    if fields.trace {
        text = if named {
            format!("{comma}{}{}, ", style.name("trace"), trace.name)
        } else {
            trace.name.clone()
        };
    }
    let env = |name| trace.env(name).map(String::from);
    let level = class.log_level.and_then(|level| {
        Some(format!(
            "TRACE_{} ({level})",
            LOG_LEVELS.get(usize::from(level))?
        ))
    });
    let parts = [
        (fields.hostname, "trace:hostname", env("hostname")),
        (fields.domain, "trace:domain", env("domain")),
        (fields.procname, "trace:procname", env("procname")),
        (
            fields.vpid,
            "trace:vpid",
            env("vpid").map(|vpid| format!("({vpid})")),
        ),
        (fields.log_level, "loglevel", level),
        (fields.emf, "model.emf.uri", class.emf_uri.clone()),
    ];
    let parts = parts
        .into_iter()
        .filter_map(|(is_shown, name, value)| Some((name, value.filter(|_| is_shown)?)));
    if named {
        text.extend(parts.map(|(name, value)| format!("{comma}{}{value}", style.name(name))));
        text += &format!("{comma}{}", style.name("name"));
    } else if let values @ [_, ..] = &parts.map(|(_, value)| value).collect::<Vec<_>>()[..] {
        text += &(values.join(":") + " ");
    }
    let color = if class.name == EventClass::UNNAMED {
        style.colors.unknown
    } else {
        style.colors.event
    };
    format!(
        "{text}{color}{}{}{}",
        class.name,
        style.colors.reset,
        if named { ", " } else { ": " }
    )
}

struct Values {
    colors: Colors,
    names: bool,
    is_from_json: bool,
}

impl Values {
    fn structure<'b>(&self, b: &'b mut Builder, structure: &Structure) -> &'b mut Builder {
        b.text("{");
        for (index, member) in structure.members().iter().enumerate() {
            b.text(if index == 0 { " " } else { ", " });
            if self.names {
                b.text(self.colors.field)
                    .text(&member.name)
                    .text(self.colors.reset)
                    .text(" = ");
            }
            self.value(b, &member.ty);
        }
        b.text(" }")
    }

    /// Optionals right inside one another are all `<none>` if one of them is.
    fn optional(&self, inner: &Type, depth: usize) -> Op {
        let present = Builder::build(|b| match inner {
            Type::Optional(inner) => _ = b.op(self.optional(inner, depth + 1)),
            _ => {
                self.value(b.text(&"{ ".repeat(depth)), inner);
                b.text(&" }".repeat(depth));
            }
        });
        Op::Optional(Box::new([
            Builder::build(|b| _ = b.text("<none>")),
            present,
        ]))
    }

    fn braced(&self, ty: &Type) -> Template {
        Builder::build(|b| {
            self.value(b.text("{ "), ty);
            b.text(" }");
        })
    }

    fn value(&self, b: &mut Builder, ty: &Type) {
        let Colors { bold, reset, .. } = self.colors;
        match ty {
            Type::Integer(integer) if !integer.labels.is_empty() => {
                let labels = as_babeltrace(integer.labels.clone(), self.is_from_json);
                b.op(Op::Other(Box::new(Type::Integer(Integer {
                    labels,
                    ..*integer
                }))))
            }
            Type::Integer(
                integer @ Integer {
                    bits: ..=64,
                    base: 10,
                    ..
                },
            ) => b.text(bold).op(Op::decimal(integer)).text(reset),
            Type::Integer(
                integer @ Integer {
                    bits: ..=64,
                    base: 16,
                    ..
                },
            ) => b.text(bold).text("0x").op(Op::hex(integer)).text(reset),
            Type::Text(size) => b
                .text(bold)
                .text("\"")
                .op(Op::text(*size))
                .text("\"")
                .text(reset),
            Type::Structure(structure) => self.structure(b, structure),
            Type::Array(array) => {
                let (separators, after_index) = if self.names {
                    ([" [", ", ["], "] = ")
                } else {
                    ([" ", ", "], "")
                };
                let array = ArrayOp {
                    length: array.length,
                    separators: separators.map(Literal::new),
                    is_indexed: self.names,
                    element: Builder::build(|b| self.value(b.text(after_index), &array.element)),
                };
                b.text("[").op(Op::Array(Box::new(array))).text(" ]")
            }
            Type::Optional(ty) => b.op(self.optional(ty, 1)),
            Type::Variant(choices) => b.op(Op::Variant(
                choices
                    .iter()
                    .map(|choice| self.braced(&choice.ty))
                    .collect(),
            )),
            _ => b.op(Op::Other(Box::new(ty.clone()))),
        };
    }
}
