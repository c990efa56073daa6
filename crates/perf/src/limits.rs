//! Sizes past which a perf.data is refused or a part of it left out. docs/limits.md lists them.

/// Kinds of event in one recording.
pub const ATTRIBUTES: u64 = 1 << 16;

/// Counters: one for each kind of event on each CPU or thread.
pub const IDS: u64 = 1 << 24;

pub const CPUS: u32 = 1 << 14;

/// One feature section, such as the event formats.
pub const SECTION_BYTES: u64 = 256 << 20;

/// Compressed records may unpack to this many times their size, and a megabyte.
pub const COMPRESSION_RATIO: u64 = 2000;

/// Damaged places that are each reported. The rest of the file is then given up.
pub const DAMAGED_PLACES: usize = 10_000;
