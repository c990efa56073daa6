//! Hand-built traces, read from end to end.

mod builder;
mod clocks;
mod damage;
mod fields;
mod files;
mod scale;
mod streams;
