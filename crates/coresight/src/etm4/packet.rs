//! The packets of ETMv4 and ETE.

use crate::cursor::{Cursor, updated};
use crate::element::{Address, Atoms, Context};
use crate::payload::PACKET_BYTES;
use crate::unit::{Protocol, Unit};

pub const FIRST_ATOM: u8 = 0xc0;
pub const MOST_ATOMS: u32 = 24;

const RESET: u16 = 0;
pub const TRANSACTION_FAILURE: u16 = 24;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Packet {
    Sync,
    /// One zero.
    Padding,
    TraceInfo {
        info: u32,
        speculation: u32,
        threshold: u32,
    },
    TraceOn,
    Timestamp {
        ticks: u64,
        cycles: Option<u32>,
    },
    TimestampMarker,
    /// An address packet completes it, unless `has_address` says otherwise.
    Exception {
        number: u16,
        is_at_target: bool,
        has_address: bool,
    },
    ExceptionReturn,
    FunctionReturn,
    Cycles {
        cycles: Option<u32>,
        commits: u32,
    },
    Commit(u32),
    /// First come the atoms, then so many are cancelled, and then the last may have been wrong.
    Cancel {
        atoms: Atoms,
        count: u32,
        is_mispredicted: bool,
    },
    Atoms(Atoms),
    Address(Address, Option<Context>),
    /// `None` if it is as it was.
    Context(Option<Context>),
    Source(Address),
    Q {
        count: Option<u32>,
        address: Option<Address>,
    },
    Event(u8),
    Instrumentation {
        level: u8,
        value: u64,
    },
    TransactionStart,
    TransactionCommit,
    Discard,
    Overflow,
    Ignore,
    DataMarker,
    /// Of conditional instructions that are no branches.
    Conditional,
}

/// By header, from [`FIRST_ATOM`] on: the bits, and their count in the top byte.
const ATOMS: [u32; 64] = {
    let (mut table, mut index) = ([0; 64], 0);
    while index < 64 {
        let header = FIRST_ATOM as u32 + index as u32;
        let (bits, count) = match header {
            0xf6 | 0xf7 => (header & 1, 1),
            0xd8..=0xdb => (header & 3, 2),
            0xf8.. => (header & 7, 3),
            0xdc..=0xdf => ([0b1110, 0, 0b1010, 0b0101][index & 3], 4),
            0xd5..=0xd7 => ([0, 0, 0b01010, 0b10101][index & 3], 5),
            0xf5 => (0b11110, 5),
            // At least three that were executed, and one more.
            0xe0.. => ((8 << (header & 31)) - 1, (header & 31) + 4),
            _ => ((16 << (header & 31)) - 1, (header & 31) + 4),
        };
        table[index] = count << 24 | bits;
        index += 1;
    }
    table
};

#[inline(always)]
pub fn atoms(header: u8) -> Atoms {
    let entry = ATOMS[usize::from(header & 63)];
    Atoms::new((entry & 0xff_ffff).into(), entry >> 24)
}

/// The last three addresses, the latest first. The lowest bit of each says that it is T32's.
#[derive(Clone, Copy, Debug, Default)]
pub struct History {
    recent: [u64; 3],
    /// The bits that a 32-bit address leaves alone.
    kept: u64,
}

impl History {
    #[inline(always)]
    fn push(&mut self, tagged: u64) -> Address {
        self.recent = [tagged, self.recent[0], self.recent[1]];
        Address {
            value: tagged & !1,
            is_thumb: tagged & 1 == 1,
        }
    }

    #[inline(always)]
    fn exact(&mut self, index: u8) -> Address {
        let [first, second, third] = self.recent;
        let older = std::hint::select_unpredictable(index == 1, second, third);
        self.push(std::hint::select_unpredictable(index == 0, first, older))
    }

    #[inline(always)]
    fn short(&mut self, cursor: &mut Cursor<'_>, is_thumb: bool) -> Address {
        let (shift, first, second) = (2 - u32::from(is_thumb), cursor.byte(), cursor.byte());
        let has_second = u32::from(first >> 7);
        cursor.length -= 1 - has_second as usize;
        let mask = (1 << (7 + 8 * has_second + shift)) - 1;
        let low = (u64::from(first & 0x7f) | u64::from(second) << 7) << shift;
        self.push(self.recent[0] & !mask | low & mask | u64::from(is_thumb))
    }

    #[inline(always)]
    fn long(&mut self, raw: u64, is_thumb: bool, is_whole: bool) -> Address {
        let low = match is_thumb {
            true => (raw & 0x7f) << 1 | raw & 0xff00 | 1,
            false => (raw & 0x7f) << 2 | (raw & 0x7f00) << 1,
        };
        let high = if is_whole {
            0
        } else {
            self.recent[0] & self.kept
        };
        self.push(high | raw & !0xffff | low)
    }

    /// For the header of an address with no context.
    #[inline(always)]
    pub fn target(&mut self, header: u8, cursor: &mut Cursor<'_>) -> Option<Address> {
        Some(match header {
            0x95 => self.short(cursor, false),
            0x90..=0x92 => self.exact(header & 3),
            0x9a => self.long(cursor.little_endian(4), false, false),
            0x96 => self.short(cursor, true),
            0x9b => self.long(cursor.little_endian(4), true, false),
            0x9d | 0x9e => self.long(cursor.little_endian(8), header == 0x9e, true),
            _ => return None,
        })
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Parser {
    pub unit: Unit,
    pub history: History,
    ticks: u64,
    threshold: u32,
}

impl Parser {
    pub fn new(unit: Unit) -> Self {
        Self {
            unit,
            history: History::default(),
            ticks: 0,
            threshold: 0,
        }
    }

    /// The packet and its length; `None` if the bytes start none.
    pub fn parse(&mut self, bytes: &[u8; PACKET_BYTES]) -> Option<(Packet, usize)> {
        let (header, cursor) = (bytes[0], &mut Cursor::new(bytes));
        let is_ete = self.unit.protocol == Protocol::Ete;
        let packet = match header {
            FIRST_ATOM.. => Packet::Atoms(atoms(header)),
            0x90..=0x9f => Packet::Address(self.history.target(header, cursor)?, None),
            0x00 => match bytes[1] {
                0 if cursor.is_sync(11)? => Packet::Sync,
                0 => Packet::Padding,
                _ => match cursor.byte() {
                    3 => Packet::Discard,
                    5 => Packet::Overflow,
                    _ => return None,
                },
            },
            0x01 => self.trace_info(cursor),
            0x02 | 0x03 => {
                self.ticks = updated(self.ticks, cursor.continued(64));
                let cycles = (header == 3).then(|| cursor.continued(20).0 as u32);
                Packet::Timestamp {
                    ticks: self.ticks,
                    cycles,
                }
            }
            0x04 => Packet::TraceOn,
            0x05 if self.unit.is_m_profile => Packet::FunctionReturn,
            0x06 => exception(cursor, is_ete),
            0x07 if !is_ete => Packet::ExceptionReturn,
            0x09 if is_ete => Packet::Instrumentation {
                level: cursor.byte() & 3,
                value: cursor.little_endian(8),
            },
            0x0a if is_ete => Packet::TransactionStart,
            0x0b if is_ete => Packet::TransactionCommit,
            0x0c..=0x1f => self.cycles(header, cursor),
            0x20..=0x2c if self.unit.has_data => Packet::DataMarker,
            0x2d => Packet::Commit(cursor.count()),
            0x2e..=0x3f => cancel(header, cursor),
            0x40..=0x6f if self.unit.has_conditionals => conditional(header, cursor)?,
            0x70 => Packet::Ignore,
            0x71..=0x7f => Packet::Event(header & 15),
            0x80 => Packet::Context(None),
            0x81 => Packet::Context(Some(self.context(cursor))),
            0x82 | 0x83 | 0x85 | 0x86 => {
                let (is_thumb, is_whole) = (matches!(header, 0x83 | 0x86), header > 0x83);
                let raw = cursor.little_endian(if is_whole { 8 } else { 4 });
                let context = self.context(cursor);
                Packet::Address(self.history.long(raw, is_thumb, is_whole), Some(context))
            }
            0x88 => Packet::TimestampMarker,
            0xa0..=0xaf if self.unit.has_q => {
                let address = match header {
                    0xac | 0xaf => None,
                    0xad | 0xae => return None,
                    _ => Some(self.history.target(header - 0x10, cursor)?),
                };
                let count = (header != 0xaf).then(|| cursor.count());
                Packet::Q { count, address }
            }
            0xb0..=0xb9 if is_ete => {
                let like = [0x90, 0x91, 0x92, 0, 0x95, 0x96, 0x9a, 0x9b, 0x9d, 0x9e];
                Packet::Source(
                    self.history
                        .target(like[usize::from(header & 15)], cursor)?,
                )
            }
            _ => return None,
        };
        Some((packet, cursor.length))
    }

    fn trace_info(&mut self, cursor: &mut Cursor<'_>) -> Packet {
        let sections = cursor.count();
        let [info, _key, speculation, threshold, _window] = [0, 1, 2, 3, 4].map(|index| {
            if sections >> index & 1 == 1 {
                cursor.count()
            } else {
                0
            }
        });
        (self.history.recent, self.ticks, self.threshold) = ([0; 3], 0, threshold);
        Packet::TraceInfo {
            info,
            speculation,
            threshold,
        }
    }

    fn context(&mut self, cursor: &mut Cursor<'_>) -> Context {
        let info = cursor.byte();
        let mut id = |flag: u8, bytes| {
            (info & flag != 0 && bytes > 0).then(|| cursor.little_endian(bytes) as u32)
        };
        let context = Context {
            level: Some(info & 3),
            is_64_bit: info & 0x10 != 0,
            is_secure: info & 0x20 == 0,
            vmid: id(0x40, self.unit.vmid_bytes),
            id: id(0x80, self.unit.context_bytes),
        };
        self.history.kept = if context.is_64_bit { u64::MAX << 32 } else { 0 };
        context
    }

    fn cycles(&self, header: u8, cursor: &mut Cursor<'_>) -> Packet {
        let has_commits = self.unit.commits_with_cycles;
        let (commits, over) = match header {
            0x0c | 0x0d => {
                let byte = u32::from(cursor.byte());
                let commits = match header {
                    0x0c => (byte >> 4) + 1,
                    _ => (self.unit.most_speculation + (byte >> 4)).saturating_sub(15),
                };
                (commits, Some(byte & 15))
            }
            0x0e | 0x0f => (
                if has_commits { cursor.count() } else { 0 },
                (header == 0x0e).then(|| cursor.continued(20).0 as u32),
            ),
            _ => (u32::from(header >> 2 & 3) + 1, Some(u32::from(header & 3))),
        };
        Packet::Cycles {
            cycles: over.map(|over| over.saturating_add(self.threshold)),
            commits: if has_commits { commits } else { 0 },
        }
    }
}

fn exception(cursor: &mut Cursor<'_>, is_ete: bool) -> Packet {
    let info = cursor.byte();
    let high = if info & 0x80 == 0 {
        0
    } else {
        cursor.byte() & 31
    };
    let number = u16::from(high) << 5 | u16::from(info >> 1 & 31);
    // These have one byte in the place of an address, to say that it is unknown.
    let has_address = !(is_ete && matches!(number, RESET | TRANSACTION_FAILURE));
    cursor.length += usize::from(!has_address && info & 0x80 == 0);
    Packet::Exception {
        number,
        is_at_target: info & 0x41 == 0x40,
        has_address,
    }
}

fn cancel(header: u8, cursor: &mut Cursor<'_>) -> Packet {
    let some = [(0, 0), (1, 1), (3, 2), (0, 1)].map(|(bits, count)| Atoms::new(bits, count));
    let (atoms, count) = match header {
        0x2e | 0x2f => (0, cursor.count()),
        0x30..=0x37 => (header & 3, u32::from(header >> 2 & 1)),
        _ => (header & 1, u32::from(header >> 1 & 3) + 2),
    };
    Packet::Cancel {
        atoms: some[usize::from(atoms)],
        count,
        is_mispredicted: header != 0x2e,
    }
}

fn conditional(header: u8, cursor: &mut Cursor<'_>) -> Option<Packet> {
    match header {
        0x40..=0x46 | 0x48..=0x4a | 0x4c..=0x4e => {}
        0x50..=0x5f | 0x6d => cursor.length += 1,
        0x6c => _ = cursor.count(),
        0x6e | 0x6f => _ = cursor.continued(42),
        0x68..=0x6b => _ = [cursor.continued(42), cursor.continued(42)],
        _ => return None,
    }
    Some(Packet::Conditional)
}
