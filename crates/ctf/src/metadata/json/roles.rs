//! Roles, and where each may stand.

use super::value::{Object, Value};
use crate::metadata::Severity::Error;
use crate::metadata::{Role, ScalarEncoding, Section};

pub const OF_INTEGERS: [(&str, Role); 10] = [
    ("packet-magic-number", Role::PacketMagic),
    ("data-stream-class-id", Role::StreamClassId),
    ("data-stream-id", Role::StreamId),
    ("packet-total-length", Role::PacketTotalBits),
    ("packet-content-length", Role::PacketContentBits),
    ("default-clock-timestamp", Role::Timestamp),
    (
        "packet-end-default-clock-timestamp",
        Role::PacketEndTimestamp,
    ),
    (
        "discarded-event-record-counter-snapshot",
        Role::DiscardedEvents,
    ),
    ("packet-sequence-number", Role::PacketSequence),
    ("event-record-class-id", Role::EventClassId),
];

pub const OF_BLOBS: [(&str, Role); 1] = [("metadata-stream-uuid", Role::MetadataUuid)];

/// Each role once, with its place in the text.
pub fn read<'a>(object: &mut Object<'a>, known: &[(&str, Role)]) -> Vec<(Role, Value<'a>)> {
    let names = object
        .optional("roles")
        .and_then(|value| value.array(Error));
    let mut roles: Vec<(Role, Value)> = Vec::new();
    for name in names.unwrap_or_default() {
        let role = name.choice(Error, known);
        let role = role.filter(|role| roles.iter().all(|(other, _)| other != role));
        roles.extend(role.map(|role| (role, name)));
    }
    roles
}

/// Whether the metadata has something that a role needs.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Presence {
    #[default]
    Absent,
    /// Its mistake has been reported.
    Faulty,
    Present,
}

/// What surrounds a scope's roles.
#[derive(Clone, Copy, Default)]
pub struct Setting {
    pub uuid: Presence,
    pub clock: Presence,
}

/// A field with roles.
#[derive(Clone, Copy)]
pub enum Bearer {
    Integer {
        encoding: ScalarEncoding,
        is_first: bool,
    },
    Blob {
        bytes: u64,
    },
}

/// The roles that apply. The others are ignored, as the specification's decoding procedure does.
pub fn check(
    roles: &[(Role, Value)],
    bearer: Bearer,
    origin: Section,
    setting: Setting,
) -> Vec<Role> {
    let valid = roles.iter().filter(|&&(role, name)| {
        is_in_scope(role, name, origin)
            && fits(role, name, bearer)
            && is_served(role, name, setting)
    });
    valid.map(|(role, _)| *role).collect()
}

fn is_in_scope(role: Role, name: Value, origin: Section) -> bool {
    let (allowed, home) = match role {
        Role::PacketMagic | Role::MetadataUuid | Role::StreamClassId | Role::StreamId => {
            (origin == Section::PacketHeader, "a packet header")
        }
        Role::Timestamp => (
            matches!(origin, Section::PacketContext | Section::EventHeader),
            "a packet context or an event record header",
        ),
        Role::EventClassId => (origin == Section::EventHeader, "an event record header"),
        Role::PacketTotalBits
        | Role::PacketContentBits
        | Role::PacketEndTimestamp
        | Role::DiscardedEvents
        | Role::PacketSequence => (origin == Section::PacketContext, "a packet context"),
    };
    if !allowed {
        let message = format_args!("found the role {name} in the {origin}, expected it in {home}");
        name.departure("misplaced-role", message);
    }
    allowed
}

fn fits(role: Role, name: Value, bearer: Bearer) -> bool {
    let expected = match bearer {
        Bearer::Integer { encoding, is_first } if role == Role::PacketMagic => {
            if !is_first {
                let message =
                    "found the magic number here, expected it as the header's first member";
                name.departure("misplaced-role", message);
            }
            match encoding {
                ScalarEncoding::Fixed { bits: 32, .. } => return true,
                _ => "a fixed-length integer of 32 bits",
            }
        }
        Bearer::Integer { .. } | Bearer::Blob { bytes: 16 } => return true,
        Bearer::Blob { .. } => "a BLOB of 16 bytes",
    };
    let message = format_args!("the role {name} is ignored, as it needs {expected}");
    name.departure("unfit-role", message);
    false
}

fn is_served(role: Role, name: Value, setting: Setting) -> bool {
    let (presence, needed) = match role {
        Role::MetadataUuid => (setting.uuid, "\"uuid\" in the preamble"),
        Role::Timestamp | Role::PacketEndTimestamp => (
            setting.clock,
            "\"default-clock-class-id\" in the data stream class",
        ),
        _ => return true,
    };
    if presence == Presence::Absent {
        let message = format_args!("the role {name} is ignored, as it needs {needed}");
        name.departure("unfit-role", message);
    }
    presence == Presence::Present
}
