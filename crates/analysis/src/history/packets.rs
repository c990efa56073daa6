//! Tells a packet that stayed on its machine from one that only reuses the buffer of one that left.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use sillage_model::{EventClass, Field, Scope};

use crate::watch::Seen;

pub struct PacketFields {
    buffer: Field,
    device: Option<Field>,
    length: Option<Field>,
}

#[derive(Clone, Copy)]
pub struct Packet {
    /// A hash of its device's name. `None` for loopback too, which receives only what it sends.
    device: Option<u64>,
    length: Option<i64>,
}

impl PacketFields {
    pub fn of(class: &EventClass) -> Option<Self> {
        Some(Self {
            buffer: class.field_in(Scope::Payload, "skbaddr")?,
            device: class.field_in(Scope::Payload, "name"),
            length: class.field_in(Scope::Payload, "len"),
        })
    }

    /// With its trace and the address of its buffer.
    pub fn read(&self, seen: &Seen<'_>) -> ((u32, u64), Packet) {
        let buffer = seen.event.integer(&self.buffer).unwrap_or(0) as u64;
        let name = self.device.as_ref().and_then(|it| seen.event.text(it));
        let length = self.length.as_ref().and_then(|it| seen.event.integer(it));
        let packet = Packet {
            device: name
                .filter(|&name| name != b"lo")
                .map(|name| FixedState::default().hash_one(name)),
            length: length.map(|length| length as i64),
        };
        ((seen.start.trace, buffer), packet)
    }
}

impl Packet {
    /// Whether `received`, in the same buffer, may be this packet. What is not recorded is no objection.
    pub fn may_arrive_as(self, received: Self, sender_raised_softirq: bool) -> bool {
        // On the way it loses at most its Ethernet header and a VLAN tag.
        let lengths = self.length.zip(received.length);
        let fits = lengths.is_none_or(|(sent, got)| matches!(sent.wrapping_sub(got), 0 | 14 | 18));
        // A card does not receive what it sends. The ends of a veth pair in two namespaces may
        // share a name, but there the sender raises the softirq, not an interrupt.
        let is_same_card = self.device.is_some() && self.device == received.device;
        fits && (!is_same_card || sender_raised_softirq)
    }
}
