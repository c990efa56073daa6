//! One thread's table of the blocks and their successors, which a decoder walks.

use std::sync::Arc;

use foldhash::HashMap;
use sillage_symbols::Region;

use crate::block::{BlockId, Mode, Op};
use crate::code::{Code, Home, Key};
use crate::numbers::RecentChunks;

const RECENT_BITS: u32 = 12;

/// What a decoder must do at a block's end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Way {
    Conditional,
    Call,
    Return,
    Jump,
    /// The block ends in no branch.
    Through,
    IndirectCall,
    /// Any other branch whose target only the trace knows.
    Indirect,
    /// The block stands for an address, which must be looked up in the process that got there.
    Unsettled,
    /// There is no code.
    Missing,
    /// [`Graph::load`] has not been called yet.
    #[default]
    Unloaded,
}

#[derive(Clone, Copy, Debug)]
#[repr(align(16))]
pub struct Node {
    /// The block after this one in memory, and the target of a direct branch.
    pub next: [BlockId; 2],
    pub instructions: u16,
    pub way: Way,
    pub op: Op,
    pub traits: u8,
}

const UNLOADED: Node = Node {
    next: [BlockId::UNKNOWN; 2],
    instructions: 0,
    way: Way::Unloaded,
    op: Op::Other,
    traits: 0,
};

/// What gives an address its meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Space {
    /// `None` in a virtual machine, whose code the recording does not describe.
    pub pid: Option<i32>,
    /// When the process's mappings last changed.
    pub since: u64,
    pub mode: Mode,
}

#[derive(Clone, Copy, Default)]
struct Recent {
    address: u64,
    /// From 1.
    space: u32,
    block: BlockId,
}

pub struct Graph {
    pub code: Arc<Code>,
    nodes: Vec<Node>,
    space: Space,
    space_number: u32,
    space_numbers: HashMap<Space, u32>,
    recent: Box<[Recent; 1 << RECENT_BITS]>,
    chunks: RecentChunks,
    last_region: Option<(Region, Home)>,
    /// An address that is always reached as [`Way::Unsettled`].
    watched: Option<u64>,
}

impl Graph {
    pub fn new(code: Arc<Code>, watched: Option<u64>) -> Self {
        let space = Space {
            pid: None,
            since: 0,
            mode: Mode::Bits64,
        };
        Self {
            code,
            nodes: Vec::new(),
            space,
            space_number: 1,
            space_numbers: HashMap::from_iter([(space, 1)]),
            recent: Box::new([Recent::default(); 1 << RECENT_BITS]),
            chunks: RecentChunks::default(),
            last_region: None,
            watched,
        }
    }

    #[inline(always)]
    pub fn node(&self, id: BlockId) -> &Node {
        self.nodes.get(id.index()).unwrap_or(&UNLOADED)
    }

    /// The node, which is not [`Way::Unloaded`].
    #[inline(always)]
    pub fn loaded(&mut self, id: BlockId) -> &Node {
        if self.node(id).way == Way::Unloaded {
            self.load(id);
        }
        self.node(id)
    }

    #[cold]
    pub fn load(&mut self, id: BlockId) {
        let (code, key) = (&self.code, self.code.key(id));
        let block = code.block(id);
        let way = match block.op {
            _ if key.home == Home::Unsettled => Way::Unsettled,
            _ if block.instructions == 0 => Way::Missing,
            Op::Other => Way::Through,
            Op::Jump => Way::Jump,
            Op::Conditional => Way::Conditional,
            Op::Call => Way::Call,
            Op::Return => Way::Return,
            Op::IndirectCall => Way::IndirectCall,
            _ => Way::Indirect,
        };
        let mut at = |(address, mode)| {
            let is_near = code.region(id).is_some_and(|region| region.holds(address));
            let home = match is_near && Some(address) != self.watched {
                true => key.home,
                false => Home::Unsettled,
            };
            let cut = None;
            (code.numbers).of(
                Key {
                    home,
                    address,
                    mode,
                    cut,
                },
                &mut self.chunks,
            )
        };
        let goes_on = matches!(
            way,
            Way::Through | Way::Conditional | Way::Call | Way::IndirectCall
        );
        let next = [
            goes_on.then_some((block.end, key.mode)),
            (block.target).map(|target| (target, code.isa.target_mode(block))),
        ];
        if id.index() >= self.nodes.len() {
            self.nodes.resize(id.index() + 1, UNLOADED);
        }
        self.nodes[id.index()] = Node {
            next: next.map(|place| place.map_or(BlockId::UNKNOWN, &mut at)),
            instructions: block.instructions,
            way,
            op: block.op,
            traits: block.traits,
        };
    }

    #[inline(always)]
    pub fn enter(&mut self, space: &Space) {
        if *space != self.space {
            self.enter_another(*space);
        }
    }

    #[inline(never)]
    fn enter_another(&mut self, space: Space) {
        let next = self.space_numbers.len() as u32 + 1;
        self.space_number = *self.space_numbers.entry(space).or_insert(next);
        self.space = space;
    }

    /// The block at an address of the space that was last entered.
    #[inline(always)]
    pub fn find(&mut self, address: u64) -> BlockId {
        let hash =
            (address ^ u64::from(self.space_number) << 32).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let slot = (hash >> (64 - RECENT_BITS)) as usize;
        let recent = &self.recent[slot];
        match recent.address == address && recent.space == self.space_number {
            true => recent.block,
            false => self.find_anew(address, slot),
        }
    }

    #[cold]
    fn find_anew(&mut self, address: u64, slot: usize) -> BlockId {
        let block = match Some(address) == self.watched {
            true => self.id(Home::Unsettled, address),
            false => self.look_up(address),
        };
        self.recent[slot] = Recent {
            address,
            space: self.space_number,
            block,
        };
        block
    }

    /// Like [`Self::find`], but never [`Way::Unsettled`].
    pub fn place(&mut self, address: u64) -> BlockId {
        match Some(address) == self.watched {
            true => self.look_up(address),
            false => self.find(address),
        }
    }

    /// What stands for a block's address in whichever process gets there.
    pub fn unsettled(&mut self, id: BlockId) -> BlockId {
        self.id(Home::Unsettled, self.code.address(id))
    }

    fn look_up(&mut self, address: u64) -> BlockId {
        let (machine, since) = (&self.code.machine, self.space.since);
        let region = self.space.pid.and_then(|pid| {
            // A trace's time is that of its last timing packet, which may precede the mapping.
            let later = || {
                let next = machine.unchanged(pid, since).end;
                [next, machine.end_of_program(pid, next)]
                    .into_iter()
                    .find_map(|time| machine.region(pid, time, address))
            };
            machine.region(pid, since, address).or_else(later)
        });
        let home = match (region, self.last_region) {
            (None, _) => Home::Unmapped,
            (Some(region), Some((last, home))) if region == last => home,
            (Some(region), _) => self.last_region.insert((region, self.code.home(region))).1,
        };
        self.id(home, address)
    }

    fn id(&mut self, home: Home, address: u64) -> BlockId {
        let (mode, cut) = (self.space.mode, None);
        (self.code.numbers).of(
            Key {
                home,
                address,
                mode,
                cut,
            },
            &mut self.chunks,
        )
    }
}
