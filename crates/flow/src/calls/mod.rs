//! Each thread's stack of calls, rebuilt from its branches.
//!
//! A frame is there only if its function was seen to run. What a trace starts in, or resumes in
//! after a gap, has no caller until it returns to one.

mod functions;
mod ranking;
mod stack;
mod tracker;
mod tree;
mod unseen;

pub use functions::{Function, FunctionId, Functions};
pub use ranking::{Call, Ranking, Rules};
pub use stack::{Entry, Exit, Frame, Listener, MOST_DEPTH, Reading, Stack};
pub use tracker::Tracker;
pub use tree::{Amounts, CallTree, MOST_NODES, TreeBuilder, TreeNode};
