//! Which fields the reader itself acts on. CTF 1.8 tells them by their names and their clocks.

use super::super::ast::Span;
use super::super::report::Quoted;
use super::build::Builder;
use super::types::{self, ClockMap, Field, Integer, Shape};
use crate::metadata::{Blob, FieldClass, Length, Role, ScalarKind, Section};

impl<'a> Builder<'_, '_, 'a, '_> {
    /// `is_member` is false for an option of a variant.
    pub(super) fn give_roles(
        &mut self,
        class: &mut FieldClass,
        field: &Field<'a>,
        name: &str,
        is_member: bool,
    ) {
        let is_top = self.frames.len() == 1;
        let named_role = match (self.root, name) {
            (Section::EventHeader, "id") if is_member => Some(Role::EventClassId),
            _ if !is_top => None,
            (Section::PacketHeader, "uuid") => return self.uuid(class, field),
            (Section::PacketHeader, "magic") => Some(Role::PacketMagic),
            (Section::PacketHeader, "stream_id") => Some(Role::StreamClassId),
            (Section::PacketHeader, "stream_instance_id") => Some(Role::StreamId),
            (Section::PacketContext, "packet_size") => Some(Role::PacketTotalBits),
            (Section::PacketContext, "content_size") => Some(Role::PacketContentBits),
            (Section::PacketContext, "events_discarded") => Some(Role::DiscardedEvents),
            (Section::PacketContext, "packet_seq_num") => Some(Role::PacketSequence),
            (Section::PacketContext, "timestamp_begin") => Some(Role::Timestamp),
            (Section::PacketContext, "timestamp_end") => Some(Role::PacketEndTimestamp),
            _ => None,
        };
        let integer = match field.ty.shape {
            Shape::Integer(integer, _) if integer.layout.bits <= 64 => Some(integer),
            _ => None,
        };
        let is_unsigned = integer.is_some_and(|integer| !integer.signed);
        if named_role.is_some() && is_top && !is_unsigned {
            let message = format!("`{name}` must be an unsigned integer of at most 64 bits here");
            let help = match integer {
                Some(_) => "write `signed = false`; it is read as unsigned",
                None => "change its type or its name; it is read as an ordinary field",
            };
            self.lowering
                .report
                .departure("special-field", field.span, message)
                .help(help);
        }
        let (Some(integer), FieldClass::Scalar(scalar)) = (integer, class) else {
            return;
        };

        let role = match named_role {
            Some(_) if !is_top && !is_unsigned => None,
            Some(Role::PacketMagic) => self
                .is_magic(integer, field.span)
                .then_some(Role::PacketMagic),
            Some(role @ (Role::Timestamp | Role::PacketEndTimestamp)) => {
                self.reads_clock(integer, field, true).then_some(role)
            }
            Some(role) => Some(role),
            None => self.time_role(integer, field, name),
        };
        if let (Some(role), ScalarKind::Integer { signed, .. }) = (role, &mut scalar.kind) {
            *signed = false;
            scalar.roles.push(role);
        }
    }

    fn uuid(&mut self, class: &mut FieldClass, field: &Field<'a>) {
        if let Shape::Array(element, types::Length::Static(16)) = &field.ty.shape
            && let Shape::Integer(Integer { layout, .. }, None) = element.shape
            && (layout.bits, layout.align) == (8, 8)
        {
            *class = FieldClass::Blob(Blob {
                length: Length::Static(16),
                roles: self
                    .lowering
                    .uuid
                    .map(|_| Role::MetadataUuid)
                    .into_iter()
                    .collect(),
            });
        } else {
            let message = "`uuid` must be an array of 16 bytes here; it is not checked";
            self.lowering
                .report
                .departure("special-field", field.span, message);
        }
    }

    fn is_magic(&mut self, integer: Integer, span: Span) -> bool {
        let report = &mut *self.lowering.report;
        if integer.layout.bits != 32 {
            report.departure(
                "special-field",
                span,
                "`magic` must have 32 bits; it is not checked",
            );
            return false;
        }
        if self.frames[0].current != 0 {
            report.departure(
                "special-field",
                span,
                "`magic` must be the first field of a packet",
            );
        }
        true
    }

    /// The role of an integer whose name gives it none at its place.
    fn time_role(&mut self, integer: Integer, field: &Field<'a>, name: &str) -> Option<Role> {
        let named_as_time = self.arrays == 0
            && matches!(
                (self.root, name),
                (Section::EventHeader, "timestamp")
                    | (Section::PacketContext, "timestamp_begin" | "timestamp_end")
            );
        if self.root == Section::PacketHeader || !self.reads_clock(integer, field, named_as_time) {
            return None;
        }
        if integer.signed {
            let message = format!("{} is signed, so it does not set the time", Quoted(name));
            self.lowering
                .report
                .note("signed-time", field.span, message)
                .help("write `signed = false`");
            return None;
        }
        let is_end = self.root == Section::PacketContext && name.ends_with("_end");
        Some(if is_end {
            Role::PacketEndTimestamp
        } else {
            Role::Timestamp
        })
    }

    /// Whether the integer holds the value of the stream's clock.
    fn reads_clock(&mut self, integer: Integer, field: &Field<'a>, named_as_time: bool) -> bool {
        match (integer.clock, *self.clock) {
            (ClockMap::To(mapped), Some(clock)) if mapped != clock => {
                let message = format!(
                    "{} is mapped to a second clock; a stream follows only its first",
                    Quoted(field.name)
                );
                self.lowering
                    .report
                    .note("second-clock", field.span, message);
                false
            }
            (ClockMap::To(_), clock) => clock.is_some(),
            (ClockMap::Unmapped, _) if named_as_time => {
                *self.clock = self.lowering.implied_clock(*self.clock, field);
                self.clock.is_some()
            }
            (ClockMap::Unmapped | ClockMap::Unusable, _) => false,
        }
    }
}
