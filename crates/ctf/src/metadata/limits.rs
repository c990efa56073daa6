//! Bounds on metadata, each far above what tracers write. `docs/limits.md` lists them.

/// Size of a metadata file. LTTng's, with every kernel event, has half a megabyte.
pub const METADATA_BYTES: u64 = 256 << 20;

/// Levels of field classes inside one another.
pub const NESTING: usize = 128;

/// Field classes in any trace, once aliases are expanded.
pub const FIELD_CLASSES: usize = 4_000_000;

/// The same for metadata of this size: a few lines can otherwise ask for billions. A field that is
/// written out takes more than four bytes, so only aliases can outgrow the text.
pub fn field_classes(text_bytes: usize) -> usize {
    (250_000 + text_bytes / 4).min(FIELD_CLASSES)
}

/// Width of a fixed-length integer.
pub const INTEGER_BITS: u32 = 4096;

/// Diagnostics kept for one file.
pub const DIAGNOSTICS: usize = 200;
