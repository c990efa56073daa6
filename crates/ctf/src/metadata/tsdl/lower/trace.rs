//! The `trace` and `env` blocks.

use std::collections::HashMap;

use super::super::PacketFacts;
use super::super::ast::{Attribute, Block, Span, Value, ValueKind};
use super::super::report::Quoted;
use super::Lowering;
use super::attributes::{Attributes, attributes_of, format_uuid};
use super::roots::{Broken, Built};
use crate::metadata::{ByteOrder, EnvValue, Identity, Section};

#[derive(Default)]
pub(super) struct Env<'a> {
    pub entries: Vec<(String, EnvValue)>,
    index: HashMap<&'a str, usize>,
    /// An entry may have been lost to a syntax error.
    pub incomplete: bool,
}

impl Env<'_> {
    pub fn get(&self, name: &str) -> Option<&EnvValue> {
        self.index.get(name).map(|&index| &self.entries[index].1)
    }

    pub fn is_lttng(&self) -> bool {
        matches!(self.get("tracer_name"), Some(EnvValue::Text(name)) if name.starts_with("lttng"))
    }
}

/// A `trace` block whose plain attributes have been read, as every type depends on them.
pub(super) struct TraceBlock<'a> {
    block: &'a Block<'a>,
    packet_header: Option<&'a Value<'a>>,
    sound: bool,
}

impl<'a> Lowering<'a, '_> {
    pub(super) fn env(&mut self, block: &'a Block<'a>) {
        self.env.incomplete |= !block.body.complete;
        for Attribute { name, value } in attributes_of(&block.body) {
            let integer = value.integer().map(EnvValue::Integer);
            let Some(meaning) = integer.or_else(|| Some(EnvValue::Text(value.text()?.to_owned())))
            else {
                if !matches!(value.kind, ValueKind::Invalid) {
                    let message = "an `env` entry is an integer or a string; this one is ignored";
                    self.report.note("env-value", value.span, message);
                }
                continue;
            };
            let Env { entries, index, .. } = &mut self.env;
            let index = *index.entry(&name.text).or_insert(entries.len());
            match entries.get_mut(index) {
                Some(entry) => {
                    entry.1 = meaning;
                    let message =
                        format!("{} is set again; the last value counts", Quoted(&name.text));
                    self.report.note("duplicate-attribute", name.span, message);
                }
                None => entries.push((name.text.to_string(), meaning)),
            }
        }
    }

    pub(super) fn trace(
        &mut self,
        block: &'a Block<'a>,
        packets: Option<PacketFacts>,
    ) -> TraceBlock<'a> {
        let names = ["major", "minor", "uuid", "byte_order", "packet.header"];
        let Attributes { values, sound } = self.attributes(&block.body, "trace", names);
        let [major, minor, uuid, byte_order, packet_header] = values;
        // After a syntax error, an attribute may only seem to be missing.
        let missing_at = sound.then_some(block.keyword);
        self.check_version("major", 1, major, missing_at);
        self.check_version("minor", 8, minor, missing_at);

        self.uuid = uuid.and_then(|value| self.uuid(value));
        if let (Some(value), Some(own), Some(other)) =
            (uuid, self.uuid, packets.and_then(|facts| facts.uuid))
            && own != other
        {
            let message = format!(
                "the metadata packets carry another UUID, {}",
                format_uuid(other)
            );
            self.report.note("uuid-mismatch", value.span, message);
        }
        let order = self.trace_byte_order(
            byte_order,
            packets.and_then(|facts| facts.byte_order),
            missing_at,
        );
        self.native_order = order.unwrap_or(self.native_order);
        TraceBlock {
            block,
            packet_header,
            sound: order.is_some() && (sound || header_is_whole(block)),
        }
    }

    fn check_version(
        &mut self,
        name: &str,
        wanted: u64,
        value: Option<&Value<'_>>,
        missing_at: Option<Span>,
    ) {
        let help = format!("write `{name} = {wanted};`");
        match (value, missing_at) {
            (Some(value), _)
                if !matches!(value.kind, ValueKind::Invalid)
                    && value.integer() != Some(wanted.into()) =>
            {
                let found = Quoted(&self.text[value.span.range()]);
                let message = format!("`{name}` is {found}, but the text is read as CTF 1.8");
                self.report
                    .departure("wrong-version", value.span, message)
                    .help(help);
            }
            (None, Some(span)) => {
                let message = format!("the trace has no `{name}` version number");
                // Both numbers may be missing, and one place takes one report of each code.
                let code = if wanted == 1 {
                    "missing-major"
                } else {
                    "missing-minor"
                };
                self.report.departure(code, span, message).help(help);
            }
            _ => {}
        }
    }

    fn trace_byte_order(
        &mut self,
        value: Option<&Value<'_>>,
        of_packets: Option<ByteOrder>,
        missing_at: Option<Span>,
    ) -> Option<ByteOrder> {
        let Some(value) = value else {
            let (code, help) = (
                "missing-byte-order",
                "add `byte_order = le;` or `byte_order = be;`",
            );
            match (missing_at, of_packets) {
                (Some(span), Some(_)) => {
                    let message =
                        "the trace has no `byte_order`; that of the metadata packets is used";
                    self.report.departure(code, span, message).help(help);
                }
                (Some(span), None) => self
                    .report
                    .error(code, span, "the trace has no `byte_order`")
                    .help(help),
                (None, _) => {}
            }
            return of_packets;
        };
        let order = self.byte_order(value, None)?;
        if of_packets.is_some_and(|other| other != order) {
            let message = "the headers of the metadata packets have the opposite byte order";
            self.report
                .departure("byte-order-mismatch", value.span, message);
        }
        Some(order)
    }

    pub(super) fn packet_header(
        &mut self,
        trace: &TraceBlock<'a>,
    ) -> Result<Option<Built<'a>>, Broken> {
        let root = Section::PacketHeader;
        let [declared] = self.root_types(trace.block, [(root, trace.packet_header)]);
        let header = self.build_root(root, declared, &mut [], &mut None)?;
        if trace.sound { Ok(header) } else { Err(Broken) }
    }

    pub(super) fn identity(&self) -> Identity {
        Identity {
            namespace: self.env.is_lttng().then(|| "lttng.org,2009".to_owned()),
            // The UUID alone tells the chunks of one trace.
            name: self.uuid.map(|_| String::new()),
            uid: self.uuid.map(format_uuid),
        }
    }
}

/// Whether the mistakes in a `trace` block are all beside the layout, so that it is still known.
fn header_is_whole(block: &Block<'_>) -> bool {
    let count = |name: &str| {
        attributes_of(&block.body)
            .filter(|each| each.name.text == name)
            .count()
    };
    count("packet.header") == 1 && count("byte_order") <= 1
}
