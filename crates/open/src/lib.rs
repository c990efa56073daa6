//! Private to Sillage: finds the traces in a folder, an archive or standard input.

pub mod spool;
