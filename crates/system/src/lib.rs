//! Private to Sillage: the traced system as rebuilt from events, and filters over it.
//!
//! A [`System`] is a recording with what is known of the machines behind it. A [`Selection`] is one
//! pass over it: merged, with the running thread on each event, and cut to a [`Filter`].

pub mod calls;
pub mod condition;
mod coverage;
mod files;
mod filter;
pub mod map;
mod names;
mod running;
mod seek;
mod selection;
mod summary;
mod system;
#[cfg(test)]
mod tests;
pub mod undocumented;
mod vocabulary;
mod word_tree;
mod words;

pub use coverage::Coverage;
pub use files::join;
pub use filter::{Filter, FilterError, Matcher, ThreadChoice};
pub use map::{Map, Role};
pub use names::{NamePattern, has_any_thread, no_such_thread, parse_id, shows_in_hex};
pub use selection::{Selection, Trackers};
pub use summary::Summary;
pub use system::{Assumptions, Misfit, System};
pub use word_tree::{Node, WordTree};
pub use words::{NO_PATH, Words};
