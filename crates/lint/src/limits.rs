//! Bounds on the work for one trace. `docs/limits.md` lists them.

/// Findings that are listed.
pub const FINDINGS: usize = 500;

/// Data that is decoded, shared among the beginnings of the stream files.
pub const DATA_BYTES: u64 = 64 << 20;

/// The stretch around a fault that is decoded again under each hypothesis.
pub const SAMPLE_BYTES: u64 = 16 << 10;

/// Fields decoded under all hypotheses together. Counting them, and not seconds, keeps the
/// findings the same on every machine.
pub const SEARCH_STEPS: u64 = 50_000_000;

/// Mistakes that are sought in the data, each on top of the mends before it.
pub const CAUSES: usize = 8;

/// How far after a fault the next event is sought.
pub const RESUME_BYTES: u64 = 1024;
