//! What was asked of the kernel for one kind of event: `perf_event_attr`.

use crate::bytes::Order;
use crate::layout::Layout;

/// Bits of `sample_type`: the fields that a sample has.
pub mod has {
    pub const IP: u64 = 1 << 0;
    pub const TID: u64 = 1 << 1;
    pub const TIME: u64 = 1 << 2;
    pub const ADDR: u64 = 1 << 3;
    pub const READ: u64 = 1 << 4;
    pub const CALLCHAIN: u64 = 1 << 5;
    pub const ID: u64 = 1 << 6;
    pub const CPU: u64 = 1 << 7;
    pub const PERIOD: u64 = 1 << 8;
    pub const STREAM_ID: u64 = 1 << 9;
    pub const RAW: u64 = 1 << 10;
    pub const BRANCH_STACK: u64 = 1 << 11;
    pub const REGS_USER: u64 = 1 << 12;
    pub const STACK_USER: u64 = 1 << 13;
    pub const WEIGHT: u64 = 1 << 14;
    pub const DATA_SRC: u64 = 1 << 15;
    pub const IDENTIFIER: u64 = 1 << 16;
    pub const TRANSACTION: u64 = 1 << 17;
    pub const REGS_INTR: u64 = 1 << 18;
    pub const PHYS_ADDR: u64 = 1 << 19;
    pub const AUX: u64 = 1 << 20;
    pub const CGROUP: u64 = 1 << 21;
    pub const DATA_PAGE_SIZE: u64 = 1 << 22;
    pub const CODE_PAGE_SIZE: u64 = 1 << 23;
    pub const WEIGHT_STRUCT: u64 = 1 << 24;
}

/// Bits of `read_format`.
pub mod reads {
    pub const TIME_ENABLED: u64 = 1 << 0;
    pub const TIME_RUNNING: u64 = 1 << 1;
    pub const ID: u64 = 1 << 2;
    pub const GROUP: u64 = 1 << 3;
    pub const LOST: u64 = 1 << 4;
}

/// Bits of `branch_sample_type` that change a branch stack's layout.
pub mod branches {
    pub const HARDWARE_INDEX: u64 = 1 << 17;
    pub const COUNTERS: u64 = 1 << 19;
}

/// Places in the word of flags.
#[derive(Clone, Copy)]
pub enum Flag {
    ExcludeUser = 4,
    ExcludeKernel = 5,
    ExcludeHypervisor = 6,
    Frequency = 10,
    EnableOnExec = 12,
    SampleIdAll = 18,
    ExcludeHost = 19,
    ExcludeGuest = 20,
    UseClockId = 25,
    ContextSwitch = 26,
}

pub const HARDWARE: u32 = 0;
pub const SOFTWARE: u32 = 1;
pub const TRACEPOINT: u32 = 2;
pub const RAW: u32 = 4;
pub const BREAKPOINT: u32 = 5;

pub const INSTRUCTIONS: u64 = 1;
pub const BRANCHES: u64 = 4;
const DUMMY: u64 = 9;

/// The size of the first version. Each later one adds to its end.
pub const LEAST_SIZE: u64 = 64;

const HARDWARE_NAMES: [&str; 10] = [
    "cycles",
    "instructions",
    "cache-references",
    "cache-misses",
    "branches",
    "branch-misses",
    "bus-cycles",
    "stalled-cycles-frontend",
    "stalled-cycles-backend",
    "ref-cycles",
];

const SOFTWARE_NAMES: [&str; 12] = [
    "cpu-clock",
    "task-clock",
    "page-faults",
    "context-switches",
    "cpu-migrations",
    "minor-faults",
    "major-faults",
    "alignment-faults",
    "emulation-faults",
    "dummy",
    "bpf-output",
    "cgroup-switches",
];

#[derive(Clone, Debug)]
pub struct Attr {
    pub kind: u32,
    pub config: u64,
    /// Of a sample that does not say; 0 where the kernel varies it.
    pub period: u64,
    pub sample_type: u64,
    pub read_format: u64,
    pub branch_type: u64,
    pub user_registers: u64,
    pub interrupt_registers: u64,
    pub clock: Option<i32>,
    pub ids: Vec<u64>,
    /// As the file gives it.
    pub name: Option<String>,
    pub(crate) layout: Layout,
    flags: u64,
    order: Order,
}

impl Attr {
    /// Fields that an older structure lacks are zero.
    pub fn parse(bytes: &[u8], order: Order) -> Self {
        let word = |at| order.u64(bytes, at).unwrap_or(0);
        let mut attr = Self {
            kind: order.u32(bytes, 0).unwrap_or(0),
            config: word(8),
            period: word(16),
            sample_type: word(24),
            read_format: word(32),
            layout: Layout::of_samples(word(24)),
            flags: word(40),
            branch_type: word(72),
            user_registers: word(80),
            interrupt_registers: word(96),
            clock: None,
            ids: Vec::new(),
            name: None,
            order,
        };
        attr.clock = order.i32(bytes, 92).filter(|_| attr.is(Flag::UseClockId));
        if attr.is(Flag::Frequency) {
            attr.period = 0;
        }
        attr
    }

    #[inline(always)]
    pub fn has(&self, fields: u64) -> bool {
        self.sample_type & fields != 0
    }

    pub fn is(&self, flag: Flag) -> bool {
        self.order.bits(self.flags, flag as u32, 1) == 1
    }

    /// perf adds such an event to carry side-band records.
    pub fn is_dummy(&self) -> bool {
        (self.kind, self.config) == (SOFTWARE, DUMMY)
    }

    /// For a file that has lost its names.
    pub fn plain_name(&self) -> String {
        let listed = |names: &[&str]| Some(names.get(self.config as u32 as usize)?.to_string());
        let name = match self.kind {
            HARDWARE => listed(&HARDWARE_NAMES),
            SOFTWARE => listed(&SOFTWARE_NAMES),
            TRACEPOINT => return format!("tracepoint:{}", self.config),
            RAW => Some(format!("r{:x}", self.config)),
            BREAKPOINT => Some("breakpoint".into()),
            _ => None,
        };
        let name = name.unwrap_or_else(|| format!("type={}/config={:#x}/", self.kind, self.config));
        match self.modifiers() {
            none if none.is_empty() => name,
            modifiers => format!("{name}:{modifiers}"),
        }
    }

    /// As they are written after an event's name. perf excludes guests by itself unless there
    /// are others.
    fn modifiers(&self) -> String {
        let counted = |levels: &[(Flag, char)]| -> String {
            let counted = levels.iter().filter(|(flag, _)| !self.is(*flag));
            counted.map(|(_, letter)| letter).collect()
        };
        let levels = counted(&[
            (Flag::ExcludeKernel, 'k'),
            (Flag::ExcludeUser, 'u'),
            (Flag::ExcludeHypervisor, 'h'),
        ]);
        let precision = "p".repeat(self.order.bits(self.flags, 15, 2) as usize);
        let others = if levels.len() == 3 {
            precision
        } else {
            levels + &precision
        };
        match self.is(Flag::ExcludeHost) || self.is(Flag::ExcludeGuest) != others.is_empty() {
            true => others + &counted(&[(Flag::ExcludeHost, 'H'), (Flag::ExcludeGuest, 'G')]),
            false => others,
        }
    }
}
