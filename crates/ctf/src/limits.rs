//! Bounds on stream data, each far above what tracers write. `docs/formats.md` lists them.

/// Size of one event.
pub const EVENT_BYTES: usize = 256 << 20;

/// Size of a packet's header and context together.
pub const PACKET_HEADER_BYTES: usize = 256 << 10;

/// Array elements that take no space, in one event: nothing else bounds their number.
pub const EMPTY_ELEMENTS: u64 = 1 << 16;

/// Stream files that are kept open. The others are opened for each read.
pub const OPEN_FILES: usize = 128;
