//! The packets of an STM, which follow MIPI's System Trace Protocol, version 2.
//!
//! They are made of nibbles, the low one of each byte first. A number has its highest nibble first.

use super::classes::{Class, Event};
use super::{Happening, Parser};
use crate::cursor::{from_gray, updated};
use crate::payload::{PACKET_BYTES, Payload};

/// A sync packet is so many nibbles of 15, and one of 0.
const SYNC_ONES: u64 = 21;

#[derive(Default)]
pub struct Stm {
    /// In nibbles.
    position: u64,
    is_synced: bool,
    master: Option<u64>,
    channel: u64,
    /// As it is sent, which may be in Gray code.
    stamp: u64,
    is_gray: bool,
}

struct Nibbles<'a> {
    bytes: &'a [u8; PACKET_BYTES],
    next: usize,
}

impl Nibbles<'_> {
    fn number(&mut self, nibbles: u64) -> u64 {
        (0..nibbles).fold(0, |number, _| {
            let byte = self.bytes[self.next / 2 % PACKET_BYTES];
            self.next += 1;
            number << 4
                | u64::from(if self.next % 2 == 1 {
                    byte & 15
                } else {
                    byte >> 4
                })
        })
    }

    fn is_sync(&self) -> bool {
        let mut rest = Self { ..*self };
        (0..SYNC_ONES).all(|_| rest.number(1) == 15) && rest.number(1) == 0
    }
}

impl Stm {
    fn timestamp(&mut self, nibbles: &mut Nibbles<'_>, is_there: bool) -> Option<Option<u64>> {
        if !is_there {
            return Some(None);
        }
        let length = match nibbles.number(1) {
            13 => 14,
            14 => 16,
            15 => return None,
            length => length,
        };
        self.stamp = updated(self.stamp, (nibbles.number(length), 4 * length as u32));
        Some(Some(if self.is_gray {
            from_gray(self.stamp)
        } else {
            self.stamp
        }))
    }

    fn write(
        &mut self,
        nibbles: &mut Nibbles<'_>,
        length: u64,
        is_marked: bool,
        is_stamped: bool,
    ) -> Option<Event> {
        let (value, ticks) = (nibbles.number(length), self.timestamp(nibbles, is_stamped)?);
        let numbers = [
            self.master,
            Some(self.channel),
            Some(4 * length),
            Some(value),
            Some(is_marked.into()),
            ticks,
        ];
        Some(Event {
            ticks,
            ..Event::new(Class::StmWrite, &numbers)
        })
    }

    fn packet(&mut self, nibbles: &mut Nibbles<'_>) -> Option<Happening> {
        let mut code = nibbles.number(1);
        while matches!(code, 0xf | 0xf0) {
            code = code << 4 | nibbles.number(1);
        }
        let (low, is_long) = (code & 15, code > 15);
        let stamped = |class, numbers: &[Option<u64>], ticks| Event {
            ticks,
            ..Event::new(class, &[numbers, &[ticks]].concat())
        };
        let event = match code {
            0x4..=0x7 | 0xf4..=0xf7 => self.write(nibbles, 2 << (low - 4), false, is_long)?,
            0x8..=0xb | 0xf8..=0xfb => self.write(nibbles, 2 << (low - 8), true, !is_long)?,
            0xc | 0xfc => self.write(nibbles, 1, false, is_long)?,
            0xd | 0xfd => self.write(nibbles, 1, true, !is_long)?,
            0xe | 0xfe => stamped(
                Class::StmFlag,
                &[self.master, Some(self.channel)],
                self.timestamp(nibbles, !is_long)?,
            ),
            0xf01 => stamped(Class::StmTimestamp, &[], self.timestamp(nibbles, true)?),
            0xf06 | 0xf07 => stamped(
                Class::StmTrigger,
                &[Some(nibbles.number(2))],
                self.timestamp(nibbles, low == 7)?,
            ),
            0xf08 => Event::of(Class::StmFrequency, [nibbles.number(8)]),
            _ => return self.setting(code, nibbles),
        };
        Some(Happening::Event(event))
    }

    fn setting(&mut self, code: u64, nibbles: &mut Nibbles<'_>) -> Option<Happening> {
        match code {
            0x0 => {}
            0x1 => (self.master, self.channel) = (Some(nibbles.number(2)), 0),
            0xf1 => (self.master, self.channel) = (Some(nibbles.number(4)), 0),
            0x3 => self.channel = self.channel & 0xff00 | nibbles.number(2),
            0xf3 => self.channel = nibbles.number(4),
            // An error of one master, or of any.
            0x2 | 0xf2 => {
                nibbles.number(2);
                (self.master, self.channel) = (self.master.filter(|_| code == 0x2), 0);
                return Some(Happening::Loss);
            }
            0xf00 => {
                let version = Some(nibbles.number(1)).filter(|it| matches!(it, 3 | 4))?;
                (self.is_gray, self.master, self.channel) =
                    (version == 4, self.master.and(Some(0)), 0);
            }
            _ => return None,
        }
        Some(Happening::Nothing)
    }
}

impl Parser for Stm {
    fn position(&self) -> u64 {
        self.position / 2
    }

    fn next(&mut self, payload: &Payload) -> Happening {
        let (bytes, first) = (
            payload.packet(self.position / 2),
            self.position as usize % 2,
        );
        let mut nibbles = Nibbles { bytes, next: first };
        if nibbles.is_sync() {
            (self.position, self.is_synced) = (self.position + SYNC_ONES + 1, true);
            return Happening::Sync;
        }
        let happening = self.is_synced.then(|| self.packet(&mut nibbles)).flatten();
        let after = self.position + (nibbles.next - first) as u64;
        let is_cut = after > 2 * payload.end();
        self.position = if happening.is_some() || is_cut {
            after
        } else {
            self.position + 1
        };
        match happening {
            _ if is_cut || !self.is_synced => Happening::Nothing,
            Some(happening) => happening,
            // The last bytes may be the start of a sync packet.
            None if payload
                .from(self.position())
                .iter()
                .skip(1)
                .all(|&it| it == 0xff) =>
            {
                self.is_synced = false;
                Happening::Nothing
            }
            None => {
                (self.is_synced, self.master) = (false, None);
                Happening::Damage("no packet starts with these nibbles")
            }
        }
    }
}
