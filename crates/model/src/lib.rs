//! Private to Sillage: event classes, event views, clocks, gaps and the ordered merge.
//!
//! A reader turns its format into a [`Recording`]: classes, and streams that can be opened as
//! [`Source`]s. A source fills [`Chunk`]s with events in the *packed form* that [`Type`]
//! describes, so nothing after it knows about byte orders, bit fields or alignment. [`Merge`]
//! orders the chunks' rows into [`Batch`]es, and [`pipeline`] spreads batches over threads.

mod batch;
mod buffer;
mod clock;
mod code;
mod descriptors;
mod event;
mod file;
mod gap;
mod gloss;
mod harvest;
mod inspect;
pub mod leftovers;
mod merge;
mod mutex;
mod notice;
pub mod pipeline;
mod recording;
mod source;
mod spans;
mod suggest;
mod types;
pub mod units;
mod value;
pub mod varint;
pub mod words;

pub use batch::{Batch, Row, Segment, Thread, ThreadName};
pub use buffer::ByteBuffer;
pub use clock::{Clock, ClockLabel, NANOS_PER_SECOND, NO_TIME, Origin, Rounding};
pub use code::{Code, Frame};
pub use descriptors::{Descriptor, Descriptors};
pub use event::{Event, EventClass, Field, Scope};
pub use file::{
    Backlog, Content, check_folder_path, most_open_files, read_at, read_text, read_unshrunk,
};
pub use gap::{Gap, GapKind};
pub use gloss::{FieldGloss, Gloss};
pub use harvest::{Chunks, Declarations, Harvest, LiveDecoder, Run, Urgency};
pub use inspect::{Inspection, Inspector};
pub use merge::{Merge, ReadAhead};
pub use mutex::lock;
pub use notice::{Excerpt, Notice, Place, Severity};
pub use recording::{Recording, Stream, Trace};
pub use source::{Chunk, Packet, Source, StreamReader};
pub use spans::{OVERLAPPING_SPANS, Span, SpanDecoder, Spans};
pub use suggest::{closest, did_you_mean, lookalike_hint};
pub use types::{Array, Choice, Integer, Label, Member, Structure, Type};
pub use value::{Elements, Members, Value, View, WideInteger, load_u32, load_u64, until_null};
