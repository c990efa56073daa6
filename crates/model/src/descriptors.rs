//! What the file descriptors in a batch's events stand for.

use std::sync::Arc;

#[derive(Clone, Debug)]
pub struct Descriptor {
    pub number: i32,
    /// A path, or words such as `TCP socket`. `None` if the trace does not tell.
    pub name: Option<Arc<str>>,
}

/// Those among the arguments of one system call. Hardly any takes more than two.
pub type Descriptors = [Option<Descriptor>; 2];
