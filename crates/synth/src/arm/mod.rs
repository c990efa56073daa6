//! Arm CoreSight: an [`Etm`] turns what ran into [`Packets`], which go into [`frames`].

pub(crate) mod a64;
pub mod emulator;
mod etm;
pub mod frames;
mod packets;
mod settings;

pub use etm::Etm;
pub use packets::Packets;
pub use settings::Settings;
