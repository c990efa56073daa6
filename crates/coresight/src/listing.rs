//! The packets themselves, for which no code is needed.

use std::fmt::Write;
use std::io;
use std::ops::ControlFlow;

use sillage_flow::PacketRow;

use crate::element::{Address, Atoms, Context};
use crate::exceptions::Table;
use crate::payload::{LOOKAHEAD, PACKET_BYTES, Payload};
use crate::unit::Unit;

/// One protocol's parser.
pub trait Lister: Copy {
    type Packet;

    fn new(unit: Unit) -> Self;

    /// The packet and its length; `None` if the bytes start none.
    fn next(&mut self, bytes: &[u8; PACKET_BYTES]) -> Option<(Self::Packet, usize)>;

    fn time_of(packet: &Self::Packet) -> Option<u64>;

    /// Returns its name.
    fn describe(&self, packet: &Self::Packet, out: &mut Description) -> &'static str;
}

/// The first time stamp soon after a position, which is the best time for what comes before it too.
pub fn time_ahead<L: Lister>(
    mut parser: L,
    unit: &Unit,
    payload: &Payload,
    mut position: u64,
) -> Option<u64> {
    let limit = payload.end().min(position + LOOKAHEAD / 2);
    while position < limit && unit.has_timestamps {
        let (packet, length) = parser.next(payload.packet(position))?;
        position += length as u64;
        if let Some(ticks) = L::time_of(&packet) {
            return (position <= payload.end()).then_some(ticks);
        }
    }
    None
}

#[derive(Default)]
pub struct Description {
    fields: Vec<(&'static str, u64)>,
    words: String,
}

impl Description {
    pub fn say(&mut self, words: std::fmt::Arguments<'_>) {
        let separator = if self.words.is_empty() { "" } else { ", " };
        _ = write!(self.words, "{separator}{words}");
    }

    pub fn number(&mut self, name: &'static str, value: u64) {
        self.fields.push((name, value));
        self.say(format_args!("{name}={value}"));
    }

    pub fn hex(&mut self, name: &'static str, value: u64) {
        self.fields.push((name, value));
        self.say(format_args!("{name}={value:#x}"));
    }

    /// It has words only if it is set.
    pub fn flag(&mut self, name: &'static str, is_set: bool) {
        self.fields.push((name, is_set.into()));
        if is_set {
            self.say(format_args!("{name}"));
        }
    }

    pub fn choice(&mut self, name: &'static str, value: u64, words: &str) {
        self.fields.push((name, value));
        self.say(format_args!("{words}"));
    }

    pub fn cycles(&mut self, cycles: Option<u32>) {
        cycles
            .into_iter()
            .for_each(|it| self.number("cycles", it.into()));
    }

    pub fn atoms(&mut self, atoms: Atoms) {
        if atoms.count > 0 {
            self.fields.push(("count", atoms.count.into()));
            self.choice("bits", atoms.bits, &atoms.letters());
        }
    }

    pub fn address(&mut self, address: Address) {
        self.fields.push(("address", address.value));
        self.say(format_args!("{:#x}", address.value));
        self.flag("thumb", address.is_thumb);
    }

    pub fn exception(&mut self, table: Table, number: u16) {
        self.choice("number", number.into(), &table.name(number));
    }

    pub fn context(&mut self, context: Context) {
        if let Some(level) = context.level {
            self.choice("el", level.into(), &format!("EL{level}"));
        }
        self.flag("aarch64", context.is_64_bit);
        self.flag("secure", context.is_secure);
        context
            .id
            .into_iter()
            .for_each(|it| self.number("context_id", it.into()));
        context
            .vmid
            .into_iter()
            .for_each(|it| self.number("vmid", it.into()));
    }
}

/// Lists one stretch from its first sync point on. `shift` turns a place into a row's offset.
pub fn list<L: Lister>(
    unit: Unit,
    mut payload: Payload,
    shift: u64,
    each: &mut dyn FnMut(PacketRow<'_>) -> ControlFlow<()>,
) -> io::Result<ControlFlow<()>> {
    let (mut parser, mut description) = (L::new(unit), Description::default());
    let (mut position, mut ticks, mut is_seeking) = (0, 0, true);
    while payload.reach(position) {
        if is_seeking {
            let sync = payload.find_sync(position, payload.safe_end(), unit.protocol.sync_zeros());
            (position, is_seeking) = (sync.unwrap_or(payload.safe_end()), sync.is_none());
            continue;
        }
        description.fields.clear();
        description.words.clear();
        let (name, length) = match parser.next(payload.packet(position)) {
            Some((packet, length)) => {
                ticks = L::time_of(&packet).unwrap_or(ticks);
                (parser.describe(&packet, &mut description), length)
            }
            None => ("bad", 1),
        };
        is_seeking = name == "bad";
        let Some(bytes) = payload.from(position).get(..length) else {
            break;
        };
        let row = PacketRow {
            offset: payload.place(position).wrapping_add(shift),
            bytes,
            name,
            fields: &description.fields,
            words: &description.words,
            ticks,
        };
        if each(row).is_break() {
            return Ok(ControlFlow::Break(()));
        }
        position += length as u64;
    }
    match payload.has_failed {
        true => Err(io::ErrorKind::UnexpectedEof.into()),
        false => Ok(ControlFlow::Continue(())),
    }
}
