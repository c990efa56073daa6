//! Bounds on metadata, each far above what tracers write. `docs/limits.md` lists them.

/// Size of a metadata file. LTTng's, with every kernel event, has half a megabyte.
pub const METADATA_BYTES: u64 = 256 << 20;

/// Levels of field classes inside one another.
pub const NESTING: usize = 128;

/// Field classes in a trace once aliases are expanded: a few lines can otherwise ask for billions.
pub const FIELD_CLASSES: usize = 4_000_000;

/// Width of a fixed-length integer.
pub const INTEGER_BITS: u32 = 4096;

/// Diagnostics kept for one file.
pub const DIAGNOSTICS: usize = 200;
