//! The packets of ETMv3 and of PTM, which has kept most of them.

use crate::cursor::{Cursor, from_gray, updated};
use crate::element::{Address, Atoms, Context};
use crate::payload::PACKET_BYTES;
use crate::unit::{Protocol, Unit};

/// Why an I-sync packet was sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    Periodic,
    Enabled,
    Overflow,
    DebugExit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Taken {
    /// 0 if only the state changed.
    pub number: u16,
    /// The last instruction that was traced did not complete.
    pub cancels: bool,
}

/// An address is `None` in Jazelle and ThumbEE code, which is not followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Body {
    Sync,
    /// One zero.
    Padding,
    InstructionSync(Reason, Option<Address>, Context),
    Atoms(Atoms),
    Branch(Option<Address>, Option<(Taken, Context)>),
    /// All up to the instruction at this address has run.
    Waypoint(Option<Address>),
    Context(Context),
    Timestamp(u64),
    Cycles,
    Trigger,
    ExceptionEntry,
    ExceptionReturn,
    Ignore,
    Data,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Packet {
    pub body: Body,
    pub cycles: Option<u32>,
}

/// By the low bits that its addresses leave out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Set {
    Jazelle,
    Thumb,
    Arm,
}

#[derive(Clone, Copy, Debug)]
pub struct Parser {
    pub unit: Unit,
    address: u64,
    set: Set,
    is_thumb_ee: bool,
    /// With no ids.
    context: Context,
    /// As it is sent, which may be in Gray code.
    stamp: u64,
}

impl Parser {
    pub fn new(unit: Unit) -> Self {
        Self {
            unit,
            address: 0,
            set: Set::Arm,
            is_thumb_ee: false,
            context: Context::default(),
            stamp: 0,
        }
    }

    pub fn is_ptm(&self) -> bool {
        self.unit.protocol == Protocol::Ptm
    }

    /// The packet and its length; `None` if the bytes start none.
    pub fn parse(&mut self, bytes: &[u8; PACKET_BYTES]) -> Option<(Packet, usize)> {
        let (header, cursor, mut cycles) = (bytes[0], &mut Cursor::new(bytes), None);
        let body = match header {
            _ if header & 1 == 1 => self.branch(header, cursor)?,
            0x80.. => {
                let atoms;
                (atoms, cycles) = match self.is_ptm() {
                    true => self.waypoints(header, cursor),
                    false => self.instructions(header)?,
                };
                Body::Atoms(atoms)
            }
            0x00 if cursor.is_sync(5)? => Body::Sync,
            0x00 => Body::Padding,
            0x08 if self.is_ptm() => {
                let (address, info) = (cursor.little_endian(4), cursor.byte());
                cycles = self.appended_cycles(cursor, info & 0x60 != 0);
                let id = self.context_id(cursor);
                self.synchronise(address, info & !0x10, id)
            }
            0x08 | 0x70 if !self.is_ptm() => {
                cycles = (header == 0x70).then(|| cursor.count());
                let (id, info) = (self.context_id(cursor), cursor.byte());
                let mut body = self.synchronise(cursor.little_endian(4), info, id);
                // That address was of a load or a store in progress, and the current one follows.
                if let (Body::InstructionSync(_, address, _), 0x80..) = (&mut body, info) {
                    self.compressed(cursor.byte(), cursor)?;
                    *address = self.current();
                }
                body
            }
            0x72 if self.is_ptm() => {
                if self.compressed(cursor.byte(), cursor)?.0 {
                    self.is_thumb_ee = cursor.byte() & 0x40 != 0;
                }
                Body::Waypoint(self.current())
            }
            0x42 | 0x46 => {
                let bits = if self.unit.has_long_timestamps {
                    64
                } else {
                    48
                };
                self.stamp = updated(self.stamp, cursor.continued(bits));
                Body::Timestamp(if self.unit.has_gray_timestamps {
                    from_gray(self.stamp)
                } else {
                    self.stamp
                })
            }
            0x6e => Body::Context(Context {
                id: self.context_id(cursor),
                ..self.context
            }),
            0x3c => Body::Context(Context {
                vmid: Some(cursor.byte().into()),
                ..self.context
            }),
            0x0c => Body::Trigger,
            0x66 => Body::Ignore,
            0x76 => Body::ExceptionReturn,
            _ if self.is_ptm() => return None,
            0x7e => Body::ExceptionEntry,
            0x04 => {
                cycles = Some(cursor.count());
                Body::Cycles
            }
            _ => self.data(header, cursor)?,
        };
        if matches!(body, Body::Branch(..) | Body::Timestamp(_)) {
            cycles = self.appended_cycles(cursor, self.is_ptm());
        }
        Some((Packet { body, cycles }, cursor.length))
    }

    fn current(&self) -> Option<Address> {
        let is_thumb = self.set == Set::Thumb;
        let is_followed = self.set == Set::Arm || is_thumb && !self.is_thumb_ee;
        is_followed.then_some(Address {
            value: self.address,
            is_thumb,
        })
    }

    fn context_id(&self, cursor: &mut Cursor<'_>) -> Option<u32> {
        let bytes = self.unit.context_bytes;
        (bytes > 0).then(|| cursor.little_endian(bytes) as u32)
    }

    fn synchronise(&mut self, address: u64, info: u8, id: Option<u32>) -> Body {
        (self.set, self.address) = match (info & 0x10, address & 1) {
            (0, 0) => (Set::Arm, address),
            (0, _) => (Set::Thumb, address & !1),
            _ => (Set::Jazelle, address),
        };
        self.is_thumb_ee = info & 4 != 0;
        self.context.is_secure = info & 8 == 0;
        self.context.level = (info & 2 != 0).then_some(2);
        let reasons = [
            Reason::Periodic,
            Reason::Enabled,
            Reason::Overflow,
            Reason::DebugExit,
        ];
        let reason = reasons[usize::from(info >> 5 & 3)];
        Body::InstructionSync(reason, self.current(), Context { id, ..self.context })
    }

    /// Reads an address that starts with `first`. Returns whether more bytes follow it, and its
    /// fifth byte or 0.
    fn compressed(&mut self, first: u8, cursor: &mut Cursor<'_>) -> Option<(bool, u8)> {
        let (mut value, mut bits, mut last) = (u64::from(first >> 1 & 63), 6, first);
        let (mut has_more, mut fifth) = (false, 0);
        while last & 0x80 != 0 && bits < 27 {
            last = cursor.byte();
            let has_flag = last < 0x80 && self.unit.has_short_exceptions;
            let width = if has_flag { 6 } else { 7 };
            has_more = has_flag && last & 0x40 != 0;
            (value, bits) = (
                value | u64::from(last & ((1 << width) - 1)) << bits,
                bits + width,
            );
        }
        if last & 0x80 != 0 {
            fifth = cursor.byte();
            self.set = match fifth & 0xb8 {
                0x80.. | 0x08 => Set::Arm,
                0x10..=0x18 => Set::Thumb,
                0x20.. => Set::Jazelle,
                _ => return None,
            };
            (value, bits, has_more) = (value | u64::from(fifth) << bits, 32, fifth & 0xc0 == 0x40);
        }
        let shift = self.set as u32;
        self.address = updated(self.address, (value << shift, bits + shift)) & u64::from(u32::MAX);
        Some((has_more, fifth))
    }

    fn branch(&mut self, header: u8, cursor: &mut Cursor<'_>) -> Option<Body> {
        let taken = match self.compressed(header, cursor)? {
            // The first form of an exception, which only tells a few apart.
            (_, fifth @ 0x80..) => Some(Taken {
                number: [13, 14, 6, 7, 5, 15, 4, 1][usize::from(fifth >> 3 & 7)],
                cancels: fifth & 0x40 != 0,
            }),
            (true, _) => Some(self.exception(cursor)),
            (false, _) => None,
        };
        Some(Body::Branch(
            self.current(),
            taken.map(|it| (it, self.context)),
        ))
    }

    fn exception(&mut self, cursor: &mut Cursor<'_>) -> Taken {
        let first = cursor.byte();
        let mut number = u16::from(first >> 1 & 15);
        (self.context.is_secure, self.is_thumb_ee) = (first & 1 == 0, first & 0x40 != 0);
        if first & 0x80 != 0 {
            let second = cursor.byte();
            // With this bit, it only tells where an interrupted instruction resumes.
            if second & 0x40 == 0 {
                number |= u16::from(second & 31) << 4;
                self.context.level = (second & 0x20 != 0).then_some(2);
                cursor.length += usize::from(second >> 7);
            }
        }
        let cancels = first & 0x20 != 0 && !self.is_ptm();
        Taken { number, cancels }
    }

    /// PTM's, which starts with four bits in the middle of a byte.
    fn cycles_from(first: u8, cursor: &mut Cursor<'_>) -> u32 {
        let high = if first & 0x40 == 0 {
            0
        } else {
            cursor.continued(28).0 as u32
        };
        high << 4 | u32::from(first >> 2 & 15)
    }

    fn appended_cycles(&self, cursor: &mut Cursor<'_>, may_have: bool) -> Option<u32> {
        (may_have && self.unit.has_cycles).then(|| Self::cycles_from(cursor.byte(), cursor))
    }

    /// PTM's atoms: a 0 for each that was executed, the oldest highest, below a 1.
    fn waypoints(&self, header: u8, cursor: &mut Cursor<'_>) -> (Atoms, Option<u32>) {
        let (count, cycles) = match self.unit.has_cycles {
            true => (1, Some(Self::cycles_from(header, cursor))),
            false => ((header & 0x7f | 4).ilog2() - 1, None),
        };
        let bits = (!header >> 1).reverse_bits() >> (8 - count);
        (Atoms::new(bits.into(), count), cycles)
    }

    /// ETMv3's atoms, one for each instruction.
    fn instructions(&self, header: u8) -> Option<(Atoms, Option<u32>)> {
        let (middle, last) = (u32::from(header >> 2), u32::from(header >> 6 & 1));
        let executed_then_not = |count: u32| Atoms::new((1 << count) - 1, count + last);
        let pair = Atoms::new((!middle >> 1 & 1 | (!middle & 1) << 1).into(), 2);
        Some(match (self.unit.has_cycles, header & 0x22) {
            (false, 0 | 0x20) => (executed_then_not(middle & 15), None),
            (false, _) => (pair, None),
            (true, 0) => (executed_then_not(middle & 7), Some((middle & 7) + last)),
            (true, 2) if header & 0x10 != 0 => (Atoms::new((!middle & 1).into(), 1), Some(0)),
            (true, 2) => (pair, Some(1)),
            (true, 0x20) => (Atoms::new(last.into(), last), Some((middle & 7) + 1)),
            _ => return None,
        })
    }

    /// Only its length is of use.
    fn data(&self, header: u8, cursor: &mut Cursor<'_>) -> Option<Body> {
        let size = [0, 1, 2, 4][usize::from(header >> 2 & 3)];
        let (has_address, value_bytes) = match header {
            _ if !self.unit.has_data => return None,
            0x50 | 0x62 => (false, 0),
            0x6a | 0x7a => (header == 0x7a, 0),
            _ if header & 0xd3 == 0x02 => (header & 0x20 != 0, size),
            _ if header & 0xd3 == 0x50 => (header & 0x20 != 0, 0),
            _ if header & 0x93 == 0 => (false, size),
            _ => return None,
        };
        if has_address && self.unit.has_data_addresses {
            cursor.count();
        }
        cursor.length += value_bytes;
        Some(Body::Data)
    }
}
