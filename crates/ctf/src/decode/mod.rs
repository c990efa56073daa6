//! From a packet's bits to the model's packed form.
//!
//! Each scope is compiled once into a short [`Program`]. Runs of fields that are already in the
//! packed form, which is nearly all that LTTng writes on x86, become one copy.

mod compile;
mod fault;
mod machine;
mod marks;
mod quick_header;
mod types;

pub use compile::Program;
pub use fault::Fault;
pub use machine::{Counter, Input, Machine, PacketFields, extend_clock};
pub use marks::{Marks, Span};
pub use quick_header::QuickHeader;
pub use types::structure_type;
