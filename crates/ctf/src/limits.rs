//! Bounds on stream data, each far above what tracers write. `docs/limits.md` lists them.

/// Size of one event.
pub const EVENT_BYTES: usize = 256 << 20;

/// Size of a packet's header and context together.
pub const PACKET_HEADER_BYTES: usize = 256 << 10;

/// Array elements that take no space, in one event: nothing else bounds their number.
pub const EMPTY_ELEMENTS: u64 = 1 << 16;

/// Stream files that are kept open. The others are opened for each read.
pub const OPEN_FILES: usize = 128;

/// [`OPEN_FILES`], or fewer if the process would have too few left for its workers and its output.
pub fn open_files() -> usize {
    let spare = sillage_model::most_open_files().saturating_sub(32) / 2;
    spare.min(OPEN_FILES as u64) as usize
}

/// Streams in one file that are read apart and merged by time, each in a pass of its own. A file
/// with more is read in its own order.
pub const STREAMS_IN_FILE: usize = 256;

/// How far into a file a packet is sought byte by byte, when there is neither a magic number nor a
/// known packet size to find it by.
pub const BLIND_SEARCH_BYTES: u64 = 1 << 20;

/// After damage in a stream without packets, reading resumes on the evidence of at most so many
/// events, each of at most so many bytes.
pub const RESUMING_EVENTS: usize = 64;
pub const RESUMING_EVENT_BYTES: usize = 4 << 10;

/// How far into a stream without packets a 64-bit time that goes back is sought on opening.
pub const WRAP_SEARCH_BYTES: u64 = 16 << 20;

/// Size of a packet from a live source, which is held in memory.
pub const LIVE_PACKET_BYTES: u64 = 1 << 30;
