//! Private to Sillage: the instructions that ran, whichever hardware traced them.
//!
//! A [`Flow`] is a recording's [`Buffer`]s of packets, a [`Decoder`] for them, and the [`Code`]
//! that they tell of, as [`Block`]s. A decoder follows a [`Graph`] of the blocks and tells a
//! [`Sink`] what ran. A [`Reader`] does that for several [`Slice`]s at once, and gives [`Piece`]s
//! in order. A piece's [`Step`]s are runs of one block each, and the [`Mark`]s between them.

mod block;
pub mod calls;
mod choice;
mod code;
mod context;
mod flow;
mod graph;
mod mark;
mod naming;
mod numbers;
mod ordered;
mod piece;
mod reader;
pub mod samples;
mod stream;
mod summary;
mod time;
mod writer;

pub use block::{Block, BlockId, ByBlock, Instruction, Isa, Mode, Op};
pub use choice::{Choice, Part, Parts, Window};
pub use code::Code;
pub use context::{Context, Schedule, Task};
pub use flow::{Buffer, Decoder, Depth, Flow, Job, Options, PacketRow, Slice, Source};
pub use graph::{Graph, Node, Space, Way};
pub use mark::{Cause, Fault, Gap, Item, Mark, Transaction, Vector, What};
pub use ordered::in_order;
pub use piece::{Checkpoint, Moment, Piece, Run, Step, Steps, Tick};
pub use reader::Reader;
pub use sillage_symbols::Region;
pub use stream::{Chunk, Stream};
pub use summary::{Faults, Tally};
pub use time::Timebase;
pub use writer::{Sink, Writer};
