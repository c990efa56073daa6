//! The real binary, on the bundled sample and on small hand-built traces.

mod check;
mod explain;
mod info;
mod manners;
mod pitfalls;
mod print;
mod states;
mod support;
mod view;
