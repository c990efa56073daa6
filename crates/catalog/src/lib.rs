//! Private to Sillage: what events, fields and values mean.
//!
//! - A [`Platform`] says which system, tracer and architecture recorded a trace.
//! - [`Platform::event`] and [`Platform::context_field`] give the written descriptions that apply to it.
//! - A [`Meaning`], made once for each field of an event class, turns that platform's values into words.
//! - [`explain::answer`] replies to a name, a value or a pasted line.
//! - [`mod@reference`] lists and searches the entries, and [`add_entries`] adds a user's own.
//!
//! All wording and numbers are in `data/`, which the build compiles into static tables.

mod decode;
mod entry;
pub mod explain;
mod meaning;
mod names;
mod own;
mod platform;
pub mod reference;
mod row;
mod tables;
mod volume;

pub use entry::{
    EventEntry, FieldEntry, SpecialValue, context_field, context_fields, event, event_names,
    events, syscall,
};
pub use meaning::{Meaning, Scope, Shape};
pub use names::{same_event, spellings};
pub use own::add_entries;
pub use platform::{Platform, Rtos, SwitchEvidence, TaskState};
