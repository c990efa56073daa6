//! What the packets of every protocol come down to.

use sillage_flow::What;

/// The outcomes of instructions, 1 for executed, with the oldest in the lowest bit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Atoms {
    /// Zeros above the last.
    pub bits: u64,
    pub count: u32,
}

impl Atoms {
    pub const EXECUTED: Self = Self::new(1, 1);

    pub const fn new(bits: u64, count: u32) -> Self {
        Self { bits, count }
    }

    #[inline(always)]
    pub fn first(self) -> bool {
        self.bits & 1 == 1
    }

    #[inline(always)]
    pub fn skip(&mut self, count: u32) {
        *self = Self::new(self.bits >> count, self.count - count);
    }

    /// Takes at most so many of the oldest, which are fewer than 64.
    #[inline(always)]
    pub fn take(&mut self, most: u32) -> Self {
        let count = most.min(self.count);
        let taken = Self::new(self.bits & ((1 << count) - 1), count);
        self.skip(count);
        taken
    }

    #[inline(always)]
    pub fn append(&mut self, more: Self) {
        *self = Self::new(self.bits | more.bits << self.count, self.count + more.count);
    }

    /// The oldest first, as in `EEN`.
    pub fn letters(self) -> String {
        let letter = |index| {
            if self.bits >> index & 1 == 1 {
                'E'
            } else {
                'N'
            }
        };
        (0..self.count).map(letter).collect()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Address {
    pub value: u64,
    pub is_thumb: bool,
}

/// An id that is `None` has not changed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Context {
    /// `None` where the protocol does not tell it.
    pub level: Option<u8>,
    pub is_64_bit: bool,
    pub is_secure: bool,
    pub id: Option<u32>,
    pub vmid: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Element {
    /// From here on, nothing depends on the packets before. The first after a slice's end is its border.
    Sync {
        is_border: bool,
        is_in_transaction: bool,
    },
    /// Some instructions were not traced. It has the time stamp that follows it, if one does.
    TraceOn(Option<u64>),
    Atoms(Atoms),
    Address(Address),
    Context(Context),
    Exception(Exception),
    ExceptionReturn,
    /// The branch at this address was taken, and none since the last atom.
    Source(Address),
    /// So many instructions ran, by whichever path, and then the flow was at an address.
    Counted(Option<u32>, Address, Option<Context>),
    Timestamp(u64),
    Cycles(u32),
    TransactionStart,
    TransactionCommit,
    TransactionFailure,
    Note(What),
    /// So many that can be committed and cancelled, and say nothing of the flow.
    Opaque(u32),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Exception {
    pub number: u16,
    /// Of the first instruction that did not complete. Without it, all that ran has been told.
    pub returns_to: Option<Address>,
    /// That is also where the last branch went.
    pub is_at_target: bool,
    pub context: Option<Context>,
}
