//! The traced machine's code as numbered blocks. Each is decoded once, when it is first needed.

use std::sync::{Arc, Mutex};

use foldhash::HashMap;
use sillage_model::{Notice, lock};
use sillage_symbols::{Location, Machine, Region, SourceFrame};

use crate::block::{Block, BlockId, Instruction, Isa, Mode, Op};
use crate::numbers::{Numbers, Slot};

/// Longer stretches without a branch are several blocks.
const MOST_INSTRUCTIONS: u16 = 256;
const MOST_BLOCK_BYTES: u64 = MOST_INSTRUCTIONS as u64 * Instruction::MOST_BYTES as u64;
const PAGE_BYTES: u64 = 32 << 10;

pub(crate) type Page = Arc<Vec<u8>>;

pub struct Code {
    pub machine: Machine,
    pub isa: &'static dyn Isa,
    pub(crate) numbers: Numbers,
    regions: boxcar::Vec<Region>,
    region_ids: Mutex<HashMap<Region, u32>>,
    /// By region and start. Each goes on into the next, so that any block is in one.
    pages: Mutex<HashMap<(u32, u64), Page>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Key {
    pub home: Home,
    pub address: u64,
    pub mode: Mode,
    /// How many bytes ran, of a block that was cut short.
    pub cut: Option<u16>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Home {
    Region(u32),
    /// It depends on the process that gets there.
    Unsettled,
    Unmapped,
}

impl Code {
    pub fn new(machine: Machine, isa: &'static dyn Isa) -> Self {
        let code = Self {
            machine,
            isa,
            numbers: Numbers::default(),
            regions: boxcar::Vec::new(),
            region_ids: Mutex::default(),
            pages: Mutex::default(),
        };
        let unknown = Key {
            home: Home::Unmapped,
            address: 0,
            mode: Mode::Bits64,
            cut: None,
        };
        code.numbers.add_unknown(unknown);
        code
    }

    fn slot(&self, id: BlockId) -> &Slot {
        &self.numbers.slots[id.index()]
    }

    pub(crate) fn home(&self, region: Region) -> Home {
        let add = || self.regions.push(region) as u32;
        Home::Region(*lock(&self.region_ids).entry(region).or_insert_with(add))
    }

    pub(crate) fn key(&self, id: BlockId) -> Key {
        self.slot(id).key
    }

    /// Where a block starts. Unlike [`Self::block`], this reads no code.
    pub fn address(&self, id: BlockId) -> u64 {
        self.key(id).address
    }

    pub fn mode(&self, id: BlockId) -> Mode {
        self.key(id).mode
    }

    /// `None` where nothing was mapped.
    pub fn region(&self, id: BlockId) -> Option<&Region> {
        match self.key(id).home {
            Home::Region(index) => Some(&self.regions[index as usize]),
            Home::Unsettled | Home::Unmapped => None,
        }
    }

    /// For an address in the same binary as a block.
    pub fn locate(&self, id: BlockId, address: u64) -> Option<Location<'_>> {
        let region = self.region(id).filter(|region| region.holds(address))?;
        Some(self.machine.locate_in(region, address))
    }

    /// For an address in the same binary as a block: the inlined functions, then the real one.
    pub fn source_frames(&self, id: BlockId, address: u64) -> &[SourceFrame] {
        let region = self.region(id).filter(|region| region.holds(address));
        region.map_or(&[], |region| self.machine.source_frames_in(region, address))
    }

    /// For an empty block: which file is needed. `None` where nothing was mapped.
    pub fn missing(&self, id: BlockId) -> Option<Notice> {
        Some(
            self.machine
                .missing_code(self.region(id)?, self.address(id)),
        )
    }

    fn with_bytes<T>(&self, slot: &Slot, read: impl FnOnce(&[u8]) -> T) -> T {
        let key = slot.key;
        let Home::Region(index) = key.home else {
            return read(&[]);
        };
        let region = &self.regions[index as usize];
        let start = (key.address / PAGE_BYTES * PAGE_BYTES).max(region.start);
        let find = || {
            let known = lock(&self.pages).get(&(index, start)).cloned();
            known.unwrap_or_else(|| {
                let bytes = Arc::new(self.machine.code(
                    region,
                    start,
                    PAGE_BYTES + MOST_BLOCK_BYTES,
                ));
                lock(&self.pages).insert((index, start), Arc::clone(&bytes));
                bytes
            })
        };
        let page = match self.numbers.page(slot) {
            Some(page) => page.get_or_init(find),
            None => &find(),
        };
        match page.get((key.address - start) as usize..) {
            Some(bytes @ [_, ..]) => read(bytes),
            // A segment may start in the middle of a page.
            _ => read(&self.machine.code(region, key.address, MOST_BLOCK_BYTES)),
        }
    }

    /// Whether there are bytes at a block's start, even if they are no instruction.
    pub fn has_bytes(&self, id: BlockId) -> bool {
        self.with_bytes(self.slot(id), |bytes| !bytes.is_empty())
    }

    fn decode(&self, slot: &Slot, mut each: impl FnMut(Instruction)) {
        let (key, mut count) = (slot.key, 0);
        self.with_bytes(slot, |bytes| {
            let bytes = &bytes[..key.cut.map_or(usize::MAX, usize::from).min(bytes.len())];
            self.isa
                .decode(bytes, key.address, key.mode, &mut |instruction| {
                    each(instruction);
                    count += 1;
                    instruction.op == Op::Other
                        && instruction.traits == 0
                        && count < MOST_INSTRUCTIONS
                });
        });
    }

    pub fn block(&self, id: BlockId) -> &Block {
        let slot @ Slot { key, block, .. } = self.slot(id);
        block.get_or_init(|| {
            let mut block = Block {
                start: key.address,
                last: key.address,
                end: key.address,
                instructions: 0,
                op: Op::Other,
                traits: 0,
                target: None,
                mode: key.mode,
            };
            self.decode(slot, |last| {
                block.instructions += 1;
                (block.last, block.end) = (last.address, last.end());
                (block.op, block.traits, block.target) = (last.op, last.traits, last.target);
            });
            block
        })
    }

    /// This decodes them anew.
    pub fn instructions(&self, id: BlockId) -> Vec<Instruction> {
        let mut all = Vec::new();
        self.decode(self.slot(id), |instruction| all.push(instruction));
        all
    }

    /// For an instruction of a block.
    pub fn disassemble(&self, id: BlockId, instruction: &Instruction) -> String {
        self.isa.disassemble(instruction, self.key(id).mode)
    }

    /// The part of a block before `address`, if one of its instructions but the first is there.
    pub fn cut(&self, id: BlockId, address: u64) -> Option<BlockId> {
        let block = self.block(id);
        if address <= block.start || address > block.last {
            return None;
        }
        let cut = Some((address - block.start) as u16);
        let part = self.numbers.of_other(Key {
            cut,
            ..self.key(id)
        });
        (self.block(part).end == address).then_some(part)
    }
}
