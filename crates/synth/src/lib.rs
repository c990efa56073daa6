//! Private to Sillage's tests: synthesizes recordings, and shares no code with the decoders.
//!
//! A list of [`Executed`] instructions comes from a [`Program`] in a small assembly language, or
//! from a real one that `stepper` runs. A [`Cpu`] turns it into [`Packets`], and a [`Recording`]
//! puts those of several into a perf.data. [`arm`] has the same for AArch64, and [`lttng`]
//! writes a kernel trace from a script. Misuse panics.

pub mod arm;
mod cpu;
pub mod elf;
mod executed;
mod hardware;
mod intel_pt;
pub mod lttng;
mod packets;
mod perf_data;
mod program;
mod random;
mod recording;
pub mod relay;
mod script;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
pub mod stepper;

pub use cpu::{Cpu, Settings, clock};
pub use executed::{Executed, Kind, is_kernel};
pub use hardware::{Hardware, Unit};
pub use packets::{IpKind, Packets};
pub use perf_data::{Copied, Form};
pub use program::{Isa, Program, Section};
pub use random::Random;
pub use recording::{Mapping, Recording, Stepped, Thread};
