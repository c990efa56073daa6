//! What a recording needs of the tracing hardware.

use std::fmt::Debug;

use crate::executed::Executed;
use crate::perf_data::Form;
use crate::recording::Thread;

/// The settings of one kind.
pub trait Hardware: Clone {
    type Unit: Unit;
    /// As perf names them.
    const EVENT: &str;
    const ARCHITECTURE: &str;

    fn unit(&self, cpu: usize) -> Self::Unit;

    fn traces_kernel(&self) -> bool;

    /// Of the event.
    fn config(&self) -> u64;

    /// The records with which a recording starts.
    fn description(&self, cpus: usize, is_per_cpu: bool, form: &Form) -> Vec<u8>;

    /// Those of every AUX record.
    fn aux_flags(&self) -> usize {
        0
    }

    /// What the kernel announces before a CPU's trace.
    fn hardware_id(&self, _cpu: usize) -> Option<u64> {
        None
    }
}

/// One core's.
pub trait Unit: Clone + Debug {
    /// As they are in the buffer.
    fn bytes(&self) -> &[u8];

    fn cycles(&self) -> u64;

    /// Tracing is on during `work`, from a time that is not before the unit's own.
    fn take_turn(&mut self, thread: Thread, cycles: u64, work: impl FnOnce(&mut Self));

    fn run(&mut self, path: &[Executed]);
}
