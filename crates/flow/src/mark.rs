//! What a trace tells besides the instructions that ran.

use crate::block::BlockId;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mark {
    pub what: What,
    /// The next instruction to run when it happened, if the trace says which.
    pub from: Option<u64>,
    /// Where the flow went, for [`What::Begin`], [`What::Interrupt`] and [`Transaction::Abort`].
    pub to: Option<u64>,
    /// The blocks at those two addresses, for their symbols. With no `from`, the first is the
    /// last place that was known. Either may be [`BlockId::UNKNOWN`].
    pub blocks: [BlockId; 2],
    pub is_in_transaction: bool,
    /// Nothing is traced after this, until a [`What::Begin`].
    pub ends_trace: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum What {
    /// The flow is known from `to` on.
    Begin(Cause),
    /// Tracing stopped somewhere after the last place that was known.
    End,
    /// An interrupt, a fault or an exit from a virtual machine came before the instruction at `from`.
    Interrupt(Option<Vector>),
    Transaction(Transaction),
    /// The flow is not known from here to the next [`What::Begin`].
    Gap(Gap),
    /// A point from which decoding can start: its place in the buffer, and its own time or 0.
    Sync {
        offset: u64,
        ticks: u64,
    },
    /// The trace started afresh, which matters only to [`Options::is_like_perf`](crate::Options).
    Restart,
    /// The flow passed `from`. Only these tell of it when not at [`Depth::Whole`](crate::Depth).
    Reached,
    /// The page tables changed, at or before the next branch.
    PageTable {
        cr3: u64,
        is_guest: bool,
    },
    /// The structure that controls a virtual machine was loaded.
    Vmcs {
        address: u64,
    },
    Ptwrite {
        payload: u64,
        bytes: u8,
    },
    Mwait {
        hints: u32,
        extensions: u32,
    },
    PowerEntry {
        payload: u16,
    },
    ExecutionStop,
    PowerExit {
        payload: u64,
    },
    /// The core's clock changed to this multiple of the bus's.
    Frequency {
        ratio: u8,
    },
    /// Interrupts were enabled or disabled.
    InterruptFlag {
        is_enabled: bool,
    },
    /// From event tracing, with each datum's type and value.
    Event {
        kind: u8,
        vector: u8,
        data: Vec<(u8, u64)>,
    },
    /// A PEBS record.
    Sample {
        items: Vec<Item>,
    },
    /// One bit for each of the events that the trace unit was set to watch for.
    Signals {
        bits: u8,
    },
    /// The program put a value in the trace, from this level of privilege.
    Instrumentation {
        level: u8,
        payload: u64,
    },
}

/// Which interrupt it was: a number in one of its decoder's tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Vector {
    pub table: u8,
    pub number: u16,
}

/// Why the flow is known again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// Tracing was enabled: a system call returned, say.
    Enabled,
    /// A sync point gave the address.
    Sync,
    /// The trace gave an address after a gap.
    Resumed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transaction {
    Begin,
    Commit,
    Abort,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Item {
    pub block: u8,
    pub id: u8,
    pub value: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gap {
    pub fault: Fault,
    /// In the file, of the packet at which it showed.
    pub offset: u64,
    pub cause: &'static str,
    /// The buffer, where the offset alone does not tell it.
    pub buffer: Option<u32>,
    /// The instructions that ran in it, if the trace counts them, or else 0.
    pub instructions: u32,
}

impl Gap {
    pub fn new(fault: Fault, offset: u64, cause: &'static str) -> Self {
        Self {
            fault,
            offset,
            cause,
            buffer: None,
            instructions: 0,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Fault {
    /// Between two snapshots.
    Unrecorded,
    /// The hardware was set to leave it out.
    Elided,
    Overflow,
    /// The recorder did not empty the buffer in time.
    DataLost,
    NoCode,
    Mismatch,
    EndlessLoop,
    Damage,
}

impl Fault {
    pub const ALL: [Self; 8] = [
        Self::Unrecorded,
        Self::Elided,
        Self::Overflow,
        Self::DataLost,
        Self::NoCode,
        Self::Mismatch,
        Self::EndlessLoop,
        Self::Damage,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Unrecorded => "unrecorded",
            Self::Elided => "elided",
            Self::Overflow => "overflow",
            Self::DataLost => "data_lost",
            Self::NoCode => "no_code",
            Self::Mismatch => "mismatch",
            Self::EndlessLoop => "endless_loop",
            Self::Damage => "damage",
        }
    }

    /// What happened, and what to do about it.
    pub fn meaning(self) -> &'static str {
        match self {
            Self::Unrecorded => {
                "Nothing was kept between two snapshots. A larger buffer (-m,SIZE) makes each snapshot longer."
            }
            Self::Elided => {
                "The hardware was set to count some instructions without tracing their path, as Arm's Q elements do. Turn those off to see all."
            }
            Self::Overflow => {
                "The CPU made packets faster than it could store them, and dropped some. Fewer timing packets (no cycle counts, rarer time stamps) or an address filter make this rarer."
            }
            Self::DataLost => {
                "The trace buffer filled before the recorder emptied it. A larger one (-m,SIZE) makes this rarer."
            }
            Self::NoCode => {
                "The flow went into code that is not to be had. Supply the file with --symfs or --elf."
            }
            Self::Mismatch => {
                "The trace does not fit the code: that is another build or was changed while it ran, or the trace is damaged."
            }
            Self::EndlessLoop => {
                "The code loops for ever where the trace goes on, so it is not the code that ran."
            }
            Self::Damage => "The bytes are no packets. Decoding resumes at the next sync point.",
        }
    }

    /// Whether something was lost that was meant to be kept.
    pub fn is_error(self) -> bool {
        self >= Self::Overflow
    }

    /// Whether the trace or the code is wrong, and not only incomplete.
    pub fn is_damage(self) -> bool {
        self >= Self::Mismatch
    }
}
