//! The packets of ETMv4 and ETE, each in its shortest form.
//!
//! In a script, statements end at `;` or with their line:
//!
//! | Statement | Packets |
//! | --- | --- |
//! | `sync [DEPTH]` | A-Sync, and Trace Info with so many elements in doubt |
//! | `on`, `overflow`, `discard`, `mispredict`, `tstart`, `tcommit`, `eret` | Those that have no fields |
//! | `at PLACE [LEVEL [TID]]` | An address, with a context if it has a level |
//! | `thumb PLACE [LEVEL]`, `arm PLACE LEVEL` | The same in T32 and in A32 |
//! | `atoms EEN` | The oldest first |
//! | `exception NUMBER PLACE`, `source PLACE`, `q COUNT PLACE` | With their addresses |
//! | `commit N`, `cancel N`, `time TICKS`, `cycles N` | |
//! | `db BYTES` | Any bytes, in hexadecimal |

use crate::program::Program;

#[derive(Clone, Debug, Default)]
pub struct Packets {
    pub bytes: Vec<u8>,
    /// The latest first.
    recent: [u64; 3],
    ticks: Option<u64>,
}

impl Packets {
    fn count(&mut self, value: u64) {
        let groups = (1..9).find(|it| value >> (7 * it) == 0).unwrap_or(9);
        self.groups(value, groups);
    }

    fn groups(&mut self, value: u64, groups: u32) {
        self.bytes.extend((0..groups).map(|index| {
            let bits = (value >> (7 * index)) as u8;
            match index {
                8 => bits,
                _ => bits & 0x7f | u8::from(index + 1 < groups) << 7,
            }
        }));
    }

    pub fn sync(&mut self, depth: u32) {
        self.bytes.extend([0; 11]);
        self.bytes.extend([0x80, 0x01, 0b101, 0]);
        self.count(depth.into());
        (self.recent, self.ticks) = ([0; 3], None);
    }

    pub fn plain(&mut self, name: &str) {
        self.bytes.extend(match name {
            "on" => &[0x04][..],
            "eret" => &[0x07],
            "tstart" => &[0x0a],
            "tcommit" => &[0x0b],
            "mispredict" => &[0x30],
            "discard" => &[0, 3],
            "overflow" => &[0, 5],
            _ => panic!("unknown packet {name}"),
        });
    }

    pub fn atoms(&mut self, mut atoms: &[bool]) {
        while !atoms.is_empty() {
            let bits = |count| (0..count).fold(0, |bits, at| bits | u8::from(atoms[at]) << at);
            let executed = atoms.iter().take(23).take_while(|&&it| it).count();
            let five = (atoms.len() >= 5).then(|| bits(5));
            let four = (atoms.len() >= 4).then(|| bits(4));
            let (header, count) = match (executed.min(atoms.len() - 1), five, four) {
                (run @ 3.., ..) => (0xc0 | u8::from(!atoms[run]) << 5 | (run as u8 - 3), run + 1),
                (_, Some(0b11110), _) => (0xf5, 5),
                (_, Some(0), _) => (0xd5, 5),
                (_, Some(0b01010), _) => (0xd6, 5),
                (_, Some(0b10101), _) => (0xd7, 5),
                (.., Some(0b1110)) => (0xdc, 4),
                (.., Some(0)) => (0xdd, 4),
                (.., Some(0b1010)) => (0xde, 4),
                (.., Some(0b0101)) => (0xdf, 4),
                _ => match atoms.len() {
                    1 => (0xf6 | bits(1), 1),
                    2 => (0xd8 | bits(2), 2),
                    _ => (0xf8 | bits(3), 3),
                },
            };
            self.bytes.push(header);
            atoms = &atoms[count..];
        }
    }

    /// The headers are those of the exact, the short, the 32-bit and the 64-bit form.
    fn address_in(&mut self, [exact, short, half, whole]: [Option<u8>; 4], address: u64) {
        let (changed, low) = (address ^ self.recent[0], (address >> 2) as u8 & 0x7f);
        let long = [
            &[low, (address >> 9) as u8 & 0x7f],
            &address.to_le_bytes()[2..],
        ]
        .concat();
        let known = (0..3).find(|&it| self.recent[usize::from(it)] == address);
        self.bytes.extend(match (exact.zip(known), short, half) {
            (Some((header, index)), ..) => vec![header + index],
            (_, Some(header), _) if changed >> 9 == 0 => vec![header, low],
            (_, Some(header), _) if changed >> 17 == 0 => {
                vec![header, low | 0x80, (address >> 9) as u8]
            }
            (.., Some(header)) if changed >> 32 == 0 => [&[header], &long[..4]].concat(),
            _ => [whole.as_slice(), &long].concat(),
        });
        self.recent = [address, self.recent[0], self.recent[1]];
    }

    pub fn address(&mut self, address: u64) {
        self.address_in([0x90, 0x95, 0x9a, 0x9d].map(Some), address);
    }

    pub fn source(&mut self, address: u64) {
        self.address_in([0xb0, 0xb4, 0xb6, 0xb8].map(Some), address);
    }

    pub fn address_with_context(&mut self, address: u64, level: u8, tid: Option<i32>) {
        self.address_in([None, None, Some(0x82), Some(0x85)], address);
        // Non-secure AArch64.
        self.bytes.push(0x30 | level | u8::from(tid.is_some()) << 7);
        self.bytes
            .extend(tid.into_iter().flat_map(i32::to_le_bytes));
    }

    fn address_of_aarch32(&mut self, address: u64, is_thumb: bool, level: Option<u64>) {
        let mut bytes = (address as u32).to_le_bytes();
        bytes[0] >>= 1;
        if !is_thumb {
            (bytes[0], bytes[1]) = ((address >> 2) as u8 & 0x7f, bytes[1] >> 1);
        }
        self.bytes
            .push(if level.is_some() { 0x82 } else { 0x9a } + u8::from(is_thumb));
        self.bytes
            .extend(bytes.into_iter().chain(level.map(|it| 0x20 | it as u8)));
        self.recent = [
            address | u64::from(is_thumb),
            self.recent[0],
            self.recent[1],
        ];
    }

    pub fn exception(&mut self, number: u8, returns_to: u64) {
        self.bytes.extend([0x06, number << 1 | 1]);
        self.address(returns_to);
    }

    pub fn q(&mut self, count: u64, address: u64) {
        self.bytes.push(0xac);
        self.count(count);
        self.address(address);
    }

    pub fn commit(&mut self, count: u32) {
        self.bytes.push(0x2d);
        self.count(count.into());
    }

    pub fn cancel(&mut self, count: u32) {
        self.bytes.push(0x2e);
        self.count(count.into());
    }

    pub fn timestamp(&mut self, ticks: u64) {
        let changed = self.ticks.replace(ticks).map_or(u64::MAX, |it| it ^ ticks);
        self.bytes.push(0x02);
        self.groups(
            ticks,
            (1..9).find(|it| changed >> (7 * it) == 0).unwrap_or(9),
        );
    }

    /// For a unit whose threshold is 0, and whose counts commit nothing.
    pub fn cycles(&mut self, cycles: u64) {
        match cycles {
            ..4 => self.bytes.push(0x10 | cycles as u8),
            4..16 => self.bytes.extend([0x0c, cycles as u8]),
            _ => {
                self.bytes.push(0x0e);
                self.count(cycles);
            }
        }
    }

    pub fn from_script(script: &str, program: &Program) -> Self {
        let mut packets = Self::default();
        crate::script::for_each_statement(script, |name, words| packets.add(name, words, program));
        packets
    }

    fn add(&mut self, name: &str, words: &[&str], program: &Program) {
        let given = |at: usize| Some(program.value(words.get(at)?));
        let value = |at| given(at).expect("one more word");
        match name {
            "sync" => self.sync(given(0).unwrap_or(0) as u32),
            "at" => match given(1) {
                Some(level) => {
                    self.address_with_context(value(0), level as u8, given(2).map(|it| it as i32))
                }
                None => self.address(value(0)),
            },
            "thumb" | "arm" => self.address_of_aarch32(value(0), name == "thumb", given(1)),
            "atoms" => self.atoms(&Vec::from_iter(words.concat().chars().map(|it| it == 'E'))),
            "exception" => self.exception(value(0) as u8, value(1)),
            "source" => self.source(value(0)),
            "q" => self.q(value(0), value(1)),
            "commit" => self.commit(value(0) as u32),
            "cancel" => self.cancel(value(0) as u32),
            "time" => self.timestamp(value(0)),
            "cycles" => self.cycles(value(0)),
            "db" => self.bytes.extend(crate::script::bytes(words)),
            _ => self.plain(name),
        }
    }
}
