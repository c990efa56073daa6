//! What the readers of perf's and ftrace's files are given besides the file.

use sillage_symbols::Sources;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The most that compressed or transcoded data may take.
    pub max_unpacked: u64,
    /// Threads that may be used while opening.
    pub jobs: usize,
    /// Event formats for a file that lacks its own.
    pub formats: Vec<crate::Format>,
    pub sources: Sources,
    /// Look for damage in the file's kallsyms now, and not when a symbol is first needed.
    pub checks_symbols: bool,
}
