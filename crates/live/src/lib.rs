//! Private to Sillage: a trace while it is being recorded.
//!
//! A *feed* polls one [`Address`], and has the formats' readers decode what came. The `schema`
//! numbers the classes and streams as they appear, and `order` holds each event until nothing earlier
//! can come. [`Live`] hands the events on, and keeps the latest in a [`Spool`].

mod address;
mod feeds;
mod intake;
mod order;
pub mod relay;
mod schema;
mod session;
mod spool;
mod trigger;

use std::path::Path;

pub use address::Address;
pub use session::{Ending, Figures, Live, Settings};
use sillage_model::{Notice, Severity};
pub use spool::{Retention, Spool};
pub use trigger::{Met, Trigger, Waits, Watch};

/// What ends the following of a source.
type Failure = Box<Notice>;

fn failure(code: &'static str, place: impl AsRef<Path>, message: impl Into<String>) -> Failure {
    Box::new(Notice::new(Severity::Error, code, place.as_ref(), message))
}

/// The message of a link starts with its place.
fn unreachable(error: sillage_capture::Error) -> Failure {
    let (place, message) = error
        .message
        .split_once(": ")
        .unwrap_or(("", &error.message));
    Box::new(Notice {
        help: error.help.map(String::from),
        ..*failure("unreachable", place, message)
    })
}
