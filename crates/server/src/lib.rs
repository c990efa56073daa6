//! Private to Sillage: the local server behind the timeline's page.
//!
//! A [`Viewer`] holds an open trace and, once it is built, its index. A [`Server`] answers the
//! page's requests from it: rows and sums from the index, events from the trace itself. On the
//! wire, every time is in nanoseconds from the trace's first event or, if it has none, its
//! first instruction. A [`LiveView`] is a viewer after another, while a trace is being recorded.

mod calls;
mod connections;
mod direct;
mod error;
mod events;
mod guard;
mod http;
mod live;
mod page;
mod query;
mod routes;
mod viewer;

pub use http::{Server, Subject};
pub use live::{Keeper, LiveView};
pub use viewer::{Indexed, Viewer};
