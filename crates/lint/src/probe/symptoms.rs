//! Words for what went wrong in a reading, and findings for what no hypothesis explains.

use std::collections::BTreeMap;

use sillage_ctf::MAGIC;
use sillage_ctf::metadata::Role;
use sillage_ctf::metadata::tsdl::ast::Span;
use sillage_model::words::count;

use super::reading::{Fault, Reading, Why};
use super::reshape::Scope;
use crate::finding::{Finding, quoted};
use crate::outline::Outline;
use crate::streams::StreamData;

/// Fewer zeros at the end of a stream may be an event, or padding.
const FILLER_BYTES: u64 = 16;

fn cause(why: Why) -> String {
    match why {
        Why::Magic(found) => format!("the magic number is {found:#010x}, not {MAGIC:#x}"),
        Why::UnknownStream(id) => format!("no stream has the id {id}"),
        Why::Sizes { total, content } => {
            format!("a packet of {total} bits with {content} bits of content cannot be")
        }
        Why::UnknownId { id, .. } => format!("no event has the id {id}"),
        Why::NoOption(value) => format!("no option of a variant has the value {value}"),
        Why::Overrun => "an event runs past the end of its packet".into(),
        Why::Empty => "an event takes no space".into(),
        Why::Cut => "the file ends too early".into(),
    }
}

fn place(data: &StreamData, fault: &Fault) -> String {
    let (name, before) = (quoted(&data.name), count(fault.events_before, "event"));
    format!("at offset {} of {name}, after {before}", fault.offset)
}

/// How the data reads without a change and with it.
pub fn evidence(data: &StreamData, before: &Reading, after: &Reading) -> String {
    let name = quoted(&data.name);
    let stays = |fault: &Fault| {
        after
            .faults
            .iter()
            .take(100)
            .any(|it| it.offset == fault.offset)
    };
    let mut mended = before.faults.iter().take(100).filter(|fault| !stays(fault));
    let astray = mended.clone().find(|fault| fault.is_astray());
    let symptom = match astray.or(mended.next()) {
        Some(fault) => format!(
            "decoding goes astray {} ({})",
            place(data, fault),
            cause(fault.why)
        ),
        None if before.wild_times > 0 => {
            format!("{name} decodes, but its time jumps back and forth")
        }
        None if before.odd > 0 => format!("{name} decodes, but its texts are not text"),
        None => format!("{name} decodes, but to far less likely values"),
    };
    let events = count(after.events, "event");
    let outcome = match after.troubles() {
        0 => format!("it decodes to the end ({events})"),
        _ => format!("it gives {events}"),
    };
    format!("As declared, {symptom}; with this mended, {outcome}")
}

pub struct Leftovers<'a> {
    pub text: &'a str,
    pub outline: &'a Outline,
}

impl Leftovers<'_> {
    pub fn findings(&self, streams: &[StreamData], readings: &[Reading]) -> Vec<Finding> {
        let mut findings = Vec::new();
        let mut missing: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (data, reading) in streams.iter().zip(readings) {
            let mut astray = Vec::new();
            for fault in &reading.faults {
                match fault.why {
                    Why::UnknownId { id, is_real }
                        if is_real || self.is_untimed(fault, reading) =>
                    {
                        missing
                            .entry((fault.stream, id))
                            .or_default()
                            .push((data, fault));
                    }
                    Why::Cut => {
                        let message = format!("the data is cut short {}", place(data, fault));
                        findings.push(Finding::warning("cut-short", self.span(fault), message));
                    }
                    _ => astray.push(fault),
                }
            }
            findings.extend(self.undecodable(data, reading, &astray));
            findings.extend(self.remarks(data, reading));
        }
        findings.extend(
            missing
                .into_iter()
                .map(|((_, id), places)| self.missing(id, &places)),
        );
        findings
    }

    /// With no times to go by, an unknown id between good events is more likely an event than not.
    fn is_untimed(&self, fault: &Fault, reading: &Reading) -> bool {
        let header = fault
            .stream
            .and_then(|id| Scope::EventHeader(id).root(self.outline));
        reading.faults.len() <= 64
            && fault.events_before > 0
            && fault.passed.is_some()
            && self.outline.widest(header, Role::Timestamp).is_none()
    }

    fn field(&self, scope: Scope, role: Role) -> Span {
        let field = self.outline.widest(scope.root(self.outline), role);
        field.map_or_else(
            || scope.describe(self.text, self.outline).1,
            |(field, _)| field.span,
        )
    }

    /// The declaration that was being followed.
    fn span(&self, fault: &Fault) -> Span {
        let stream = fault.stream.unwrap_or(0);
        match (fault.why, fault.suspects[0]) {
            (Why::Magic(_), _) => self.field(Scope::PacketHeader, Role::PacketMagic),
            (Why::UnknownStream(_), _) => self.field(Scope::PacketHeader, Role::StreamClassId),
            (Why::Sizes { .. }, _) => {
                self.field(Scope::PacketContext(stream), Role::PacketTotalBits)
            }
            (_, Some(id)) => {
                Scope::Payload(stream, id)
                    .describe(self.text, self.outline)
                    .1
            }
            (_, None) => self.field(Scope::EventHeader(stream), Role::EventClassId),
        }
    }

    fn missing(&self, id: u64, places: &[(&StreamData, &Fault)]) -> Finding {
        let (data, first) = places[0];
        let mut message = format!(
            "the data has an event with the id {id} ({id:#x}), which is missing from the metadata: {}",
            place(data, first)
        );
        if places.len() > 1 {
            message += &format!(", and {}", count(places.len() as u64 - 1, "more time"));
        }
        let real = places.iter().filter(|(_, fault)| !fault.is_astray());
        let sizes = real.filter_map(|(_, fault)| fault.passed);
        let size = match (sizes.clone().min(), sizes.max()) {
            (Some(least), Some(most)) if least == most => {
                format!("; it has {} after its header", count(least, "byte"))
            }
            (Some(least), Some(most)) => {
                format!("; the next known event is {least} to {most} bytes after its header")
            }
            _ => String::new(),
        };
        let help = match self.outline.is_json {
            true => format!("add an \"event-record-class\" with `\"id\": {id}`{size}"),
            false => format!("add an `event` block with `id = {id};`{size}"),
        };
        Finding::error("missing-event", self.span(first), message).help(help)
    }

    fn undecodable(
        &self,
        data: &StreamData,
        reading: &Reading,
        faults: &[&Fault],
    ) -> Option<Finding> {
        let (first, others) = faults.split_first()?;
        let mut message = format!(
            "decoding goes astray {}: {}",
            place(data, first),
            cause(first.why)
        );
        if let Some(passed) = first.passed {
            message += &format!("; events start again {} further on", count(passed, "byte"));
        }
        if !others.is_empty() {
            message += &format!(
                ", and it does so in {}",
                count(others.len() as u64, "more place")
            );
        }
        let help = match reading.sound >= 8 * faults.len() as u64 {
            true => {
                "the metadata fits the other events, so suspect the data: a capture that starts \
                     or ends outside the trace, or stray bytes; `sillage check --dump` shows them"
            }
            false => {
                "no other byte order, alignment or field size explains it; check that this \
                      metadata belongs to this data, and see `sillage check --dump`"
            }
        };
        Some(Finding::error("undecodable-data", self.span(first), message).help(help))
    }

    fn remarks(&self, data: &StreamData, reading: &Reading) -> Vec<Finding> {
        let (mut findings, name) = (Vec::new(), quoted(&data.name));
        let header = Scope::EventHeader(reading.stream.unwrap_or(0));
        if reading.has_foreign_uuid {
            let message = "the packets of the data have another UUID";
            let span = self.outline.uuid.unwrap_or(self.outline.trace);
            findings.push(Finding::warning("uuid-mismatch", span, message));
        }
        if reading.wild_times > 1 && reading.wild_times * 4 > reading.events && reading.astray == 0
        {
            let (wild, events) = (reading.wild_times, reading.events);
            let message = format!("time goes backwards at {wild} of the {events} events of {name}");
            let span = self.field(header, Role::Timestamp);
            findings.push(Finding::warning("time-steps-back", span, message));
        }
        let size = data.bytes.len() as u64;
        if let Some(offset) = reading
            .filler
            .filter(|offset| offset + FILLER_BYTES <= size)
        {
            let message =
                format!("{name} is all zeros from offset {offset}; they are not taken for events");
            findings.push(Finding::note(
                "unused-space",
                self.field(header, Role::EventClassId),
                message,
            ));
        }
        findings
    }
}
