//! Read system traces and learn what their fields mean.
//!
//! [`open`] gives a [`Trace`]. A [`Cursor`] over it lends out one [`Event`] at a time, in time
//! order, so memory does not grow with the trace. A [`Filter`] chooses the events. An event has
//! [`Field`]s, each with a raw [`Value`] and often a meaning. What is missing from a trace comes as
//! [`Gap`]s, in its place among the events.
//!
//! ```
//! # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../samples/lttng-kernel-workload.tar.xz");
//! let trace = sillage::open(path)?;
//! let filter = sillage::Filter::new().thread_name("wl-errors").condition("ret == ENOENT");
//! let mut cursor = trace.cursor(&filter)?;
//! let mut failures = 0;
//! while let Some(event) = cursor.next_event() {
//!     let meaning = event.field("ret").and_then(|ret| ret.meaning());
//!     assert_eq!(meaning.as_deref(), Some("ENOENT: no such file or directory"));
//!     failures += 1;
//! }
//! assert_eq!(failures, 37);
//! # Ok::<(), sillage::Error>(())
//! ```
//!
//! Instruction traces have a cursor of their own, in [`flow`].
//!
//! This crate is Sillage's one public Rust interface. The `sillage-*` crates are private, and
//! change without notice.

#![deny(missing_docs, unreachable_pub)]

mod cursor;
mod error;
mod event;
mod field;
mod filter;
pub mod flow;
mod gap;
mod trace;

pub use cursor::Cursor;
pub use error::Error;
pub use event::Event;
pub use field::{Field, Fields, Value};
pub use filter::Filter;
pub use gap::Gap;
pub use trace::{Trace, open, open_all};
