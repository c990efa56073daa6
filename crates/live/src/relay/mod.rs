//! A viewer of LTTng's relay daemon.
//!
//! `wire` has the protocol's requests and replies, and `client` the order in which they must come.
//! What it receives goes to a [`Receiver`]: the decoders, or a [`Mirror`] on disk.

mod client;
mod mirror;
mod url;
mod wire;

pub use client::{Client, Receiver};
pub use mirror::Mirror;
pub use url::Url;
pub use wire::{Connection, Session};
