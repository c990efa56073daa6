//! Private to Sillage: the reader of RTEMS event records.
//!
//! A file holds one or more *runs*, each a header and the items of all CPUs in turns. `log` takes
//! them out of console text. `index` finds where each CPU's items are, `records` reads those and
//! works out the losses, `timing` gives them times, and `source` packs them as events. `survey` goes
//! through all of that once beforehand, for what needs the whole run: thread names above all.

mod damage;
mod events;
mod events_of_cpu;
mod format;
mod header;
mod index;
pub mod limits;
mod live;
mod log;
mod lookahead;
mod names;
mod open;
mod records;
mod run;
mod source;
mod storage;
mod survey;
#[cfg(test)]
mod tests;
mod timing;
mod trace;

pub use events::event_names;
pub use live::LiveRecords;
pub use open::{Options, holds_records, read};
pub use trace::FORMAT;
