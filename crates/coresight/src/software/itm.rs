//! The packets of a Cortex-M's ITM and DWT.

use super::classes::{Class, Event};
use super::{Happening, Parser};
use crate::cursor::{Cursor, updated};
use crate::exceptions::Table;
use crate::job::BAD_HEADER;
use crate::payload::Payload;

const SYNC_ZEROS: usize = 5;
/// The bits of the global time stamp that its first kind of packet has.
const LOW_BITS: u32 = 26;

pub struct Itm {
    prescaler: u64,
    position: u64,
    is_seeking: bool,
    /// The 32 ports that a write may name.
    page: u64,
    global: u64,
    has_high_bits: bool,
}

impl Itm {
    pub fn new(prescaler: u64, starts_whole: bool) -> Self {
        Self {
            prescaler,
            position: 0,
            is_seeking: !starts_whole,
            page: 0,
            global: 0,
            has_high_bits: false,
        }
    }

    fn packet(&mut self, header: u8, cursor: &mut Cursor<'_>) -> Option<Happening> {
        Some(match header {
            _ if header & 3 != 0 => {
                let (size, source) = (
                    [0, 1, 2, 4][usize::from(header & 3)],
                    u64::from(header >> 3),
                );
                let value = cursor.little_endian(size);
                Happening::Event(match header & 4 {
                    0 => Event::of(
                        Class::ItmWrite,
                        [self.page << 5 | source, size.into(), value],
                    ),
                    _ => of_hardware(source, size.into(), value),
                })
            }
            0x00 if cursor.is_sync(SYNC_ZEROS)? => {
                self.page = 0;
                Happening::Sync
            }
            0x00 => Happening::Nothing,
            0x70 => Happening::Loss,
            0x10..0x70 if header & 15 == 0 => {
                Happening::Elapsed(u64::from(header >> 4) * self.prescaler)
            }
            0xc0.. if header & 15 == 0 => {
                Happening::Elapsed(cursor.continued(28).0 * self.prescaler)
            }
            0x94 => {
                let (value, bits) = cursor.continued(28);
                // The top bit says that the others have changed too, and will follow.
                self.has_high_bits &= value >> 27 == 0;
                self.global = updated(
                    self.global,
                    (value & ((1 << LOW_BITS) - 1), bits.min(LOW_BITS)),
                );
                self.global_time()
            }
            0xb4 => {
                self.global =
                    cursor.continued(38).0 << LOW_BITS | self.global & ((1 << LOW_BITS) - 1);
                self.has_high_bits = true;
                self.global_time()
            }
            _ if header & 8 != 0 => {
                match header & 0x84 {
                    0 => self.page = (header >> 4).into(),
                    4 => {}
                    _ => _ = cursor.continued(29),
                }
                Happening::Nothing
            }
            _ => return None,
        })
    }

    fn global_time(&self) -> Happening {
        let event = Event::of(Class::GlobalTimestamp, [self.global]);
        match self.has_high_bits {
            true => Happening::Event(Event {
                ticks: Some(self.global),
                ..event
            }),
            false => Happening::Nothing,
        }
    }
}

fn of_hardware(source: u64, size: u64, value: u64) -> Event {
    let exception = |class| {
        let number = value & 0x1ff;
        Event {
            text: Table::CortexM.name(number as u16),
            ..Event::of(class, [number, value])
        }
    };
    let comparator = source >> 1 & 3;
    match (source, size) {
        (0, 1) => Event::of(Class::CounterWrap, [value]),
        (1, 2) if value >> 12 & 3 == 1 => exception(Class::ExceptionEntry),
        (1, 2) if value >> 12 & 3 == 2 => exception(Class::ExceptionExit),
        (1, 2) if value >> 12 & 3 == 3 => exception(Class::ExceptionReturn),
        (2, 4) => Event::of(Class::PcSample, [value]),
        (2, 1) => Event::of(Class::SleepSample, [value]),
        (8..16, _) if source & 1 == 0 => Event::of(Class::WatchPc, [comparator, value]),
        (8..16, _) => Event::of(Class::WatchAddress, [comparator, value]),
        (16..24, _) => Event::of(Class::WatchValue, [comparator, source & 1, size, value]),
        _ => Event::of(Class::OtherHardware, [source, size, value]),
    }
}

impl Parser for Itm {
    fn position(&self) -> u64 {
        self.position
    }

    fn next(&mut self, payload: &Payload) -> Happening {
        if self.is_seeking {
            let sync = payload.find_sync(self.position, payload.safe_end(), SYNC_ZEROS);
            (self.position, self.is_seeking) = (sync.unwrap_or(payload.safe_end()), sync.is_none());
            return Happening::Nothing;
        }
        let bytes = payload.packet(self.position);
        let cursor = &mut Cursor::new(bytes);
        let Some(happening) = self.packet(bytes[0], cursor) else {
            (self.is_seeking, self.has_high_bits) = (true, false);
            return Happening::Damage(BAD_HEADER);
        };
        self.position += cursor.length as u64;
        if self.position > payload.end() {
            Happening::Nothing
        } else {
            happening
        }
    }
}
