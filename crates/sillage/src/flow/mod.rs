//! Instruction traces: every instruction that a CPU ran. The formats are Intel PT and Arm CoreSight.
//!
//! [`open`] gives a [`Flow`]; [`Options`] also says where the traced code is. A [`Cursor`] over its
//! [ranges](Flow::ranges), [branches](Flow::branches) or [instructions](Flow::instructions) lends
//! out one [`Step`] at a time, so memory does not grow with the trace. Gaps, interrupts and power
//! events are steps too, in their places.
//!
//! ```
//! # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../samples/intel-pt-synthesized.tar.xz");
//! let flow = sillage::flow::open(path)?;
//! let mut cursor = flow.branches();
//! let mut calls = 0;
//! while let Some(step) = cursor.next_step() {
//!     if step.op() == Some("call") && step.to_function() == Some("main") {
//!         calls += 1;
//!     }
//! }
//! assert_eq!(calls, 2); // The sample has two processes.
//! assert!(cursor.errors().is_empty());
//! # Ok::<(), sillage::Error>(())
//! ```

mod cursor;
mod options;
mod step;

use std::fmt;
use std::path::Path;

use sillage_open::OpenFlow;

use crate::Error;
pub use cursor::Cursor;
use cursor::Grain;
pub use options::{IntelPt, Options};
pub use step::Step;

/// Opens an instruction trace: a perf.data, or a folder or an archive that has one. The code is
/// looked for at its recorded paths, beside the trace, and in perf's cache.
///
/// A trace that is only partly readable opens, and so does one whose code is missing: see
/// [`Cursor::errors`] and [`Cursor::warnings`].
pub fn open(path: impl AsRef<Path>) -> Result<Flow, Error> {
    Options::new().open(path)
}

/// An open instruction trace. Any number of threads may each have their own cursor over it.
pub struct Flow(OpenFlow);

impl Flow {
    /// A cursor over the stretches of instructions that ran one after the other, each a step of the
    /// kind `range`. Only the last instruction of a range can be a branch. It is the fastest way to
    /// see all that ran.
    pub fn ranges(&self) -> Cursor<'_> {
        Cursor::new(&self.0, Grain::Ranges)
    }

    /// A cursor over the branches that were taken, each a step of the kind `branch`.
    pub fn branches(&self) -> Cursor<'_> {
        Cursor::new(&self.0, Grain::Branches)
    }

    /// A cursor over all instructions, each a step of the kind `instruction`.
    pub fn instructions(&self) -> Cursor<'_> {
        Cursor::new(&self.0, Grain::Instructions)
    }
}

impl fmt::Debug for Flow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Flow")
            .field("path", &self.0.flow.path)
            .finish_non_exhaustive()
    }
}
