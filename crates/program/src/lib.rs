//! Private to Sillage: what its two programs share.

pub mod cleanup;
pub mod columns;
pub mod data;
pub mod input;
