//! Instructions, and the blocks of them that run from their start to their end.

/// The same for all threads. Numbers are dense, and differ from one run of Sillage to the next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct BlockId(pub(crate) u32);

impl BlockId {
    /// Stands for a place that the trace does not tell. Its block is empty, at address 0.
    pub const UNKNOWN: Self = Self(0);

    #[inline(always)]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// How the processor reads instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mode {
    Bits16,
    Bits32,
    Bits64,
    A64,
    A32,
    T32,
}

/// What an instruction does to the flow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// It is no branch.
    Other,
    Jump,
    Conditional,
    Call,
    Return,
    IndirectJump,
    IndirectCall,
    FarJump,
    FarCall,
    FarReturn,
    SystemCall,
    SystemReturn,
    /// By an instruction, such as `int3`.
    Interrupt,
    InterruptReturn,
    VmEntry,
}

impl Op {
    pub fn name(self) -> &'static str {
        match self {
            Self::Other => "other",
            Self::Jump => "jump",
            Self::Conditional => "conditional",
            Self::Call => "call",
            Self::Return => "return",
            Self::IndirectJump => "indirect_jump",
            Self::IndirectCall => "indirect_call",
            Self::FarJump => "far_jump",
            Self::FarCall => "far_call",
            Self::FarReturn => "far_return",
            Self::SystemCall => "syscall",
            Self::SystemReturn => "sysret",
            Self::Interrupt => "interrupt",
            Self::InterruptReturn => "interrupt_return",
            Self::VmEntry => "vm_entry",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction {
    pub address: u64,
    pub op: Op,
    /// Of a direct branch.
    pub target: Option<u64>,
    pub length: u8,
    /// Bits to which the [`Isa`] gives a meaning. An instruction that has any ends its block.
    pub traits: u8,
    pub padded_bytes: [u8; Self::MOST_BYTES],
}

impl Instruction {
    pub const MOST_BYTES: usize = 15;

    pub fn bytes(&self) -> &[u8] {
        &self.padded_bytes[..self.length.into()]
    }

    pub fn end(&self) -> u64 {
        self.address.wrapping_add(self.length.into())
    }
}

/// An instruction set.
pub trait Isa: Send + Sync {
    /// Gives `each` the instructions in `bytes`, until it returns false or one is not valid.
    fn decode(
        &self,
        bytes: &[u8],
        address: u64,
        mode: Mode,
        each: &mut dyn FnMut(Instruction) -> bool,
    );

    fn disassemble(&self, instruction: &Instruction, mode: Mode) -> String;

    /// The mode at the target of a block's direct branch.
    fn target_mode(&self, block: &Block) -> Mode {
        block.mode
    }

    /// The length of a system call, by which the kernel steps back to restart one.
    fn system_call_bytes(&self, mode: Mode) -> u64;

    /// The length of the longest instruction.
    fn most_bytes(&self) -> u64;
}

/// Instructions of which only the last may be a branch.
///
/// One instruction may be in several blocks: a jump may lead into the middle of one, and an
/// interrupt may cut one short. Where there is no code to be had, a block has no instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Block {
    pub start: u64,
    /// The address of the last instruction.
    pub last: u64,
    /// The address after the last instruction.
    pub end: u64,
    pub instructions: u16,
    /// Of the last instruction.
    pub op: Op,
    pub traits: u8,
    /// Of a direct branch.
    pub target: Option<u64>,
    pub mode: Mode,
}

/// Something worked out once for each block that is met.
#[derive(Clone, Debug)]
pub struct ByBlock<T>(Vec<Option<T>>);

impl<T> Default for ByBlock<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> ByBlock<T> {
    #[inline(always)]
    pub fn get(&mut self, id: BlockId, make: impl FnOnce() -> T) -> &mut T {
        if id.index() >= self.0.len() {
            self.grow(id);
        }
        self.0[id.index()].get_or_insert_with(make)
    }

    #[cold]
    fn grow(&mut self, id: BlockId) {
        self.0.resize_with(id.index() + 1, || None);
    }

    /// In no order that an output may depend on.
    pub fn iter(&self) -> impl Iterator<Item = (BlockId, &T)> {
        let all = (0..).map(BlockId).zip(&self.0);
        all.filter_map(|(id, value)| Some((id, value.as_ref()?)))
    }
}
