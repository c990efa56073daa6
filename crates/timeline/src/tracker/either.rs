//! The tracker of one machine, whatever it runs.

use super::{Doubt, Machine, Rtos, Tracks};
use crate::fact::Who;
use crate::{Service, Sink, TrackId};

/// [`Machine`] says what the methods do.
#[expect(clippy::large_enum_variant, reason = "Linux's is on the hot path")]
pub enum Tracker<'a> {
    Linux(Machine),
    Rtos(Box<Rtos<'a>>),
}

macro_rules! either {
    ($tracker:expr, $($call:tt)*) => {
        match $tracker {
            Tracker::Linux(machine) => machine.$($call)*,
            Tracker::Rtos(machine) => machine.$($call)*,
        }
    };
}

impl Tracker<'_> {
    pub fn cpu(&mut self, number: u32, tracks: &mut Tracks<impl Sink>) -> usize {
        either!(self, cpu(number, tracks))
    }

    pub fn known_cpu(&self, number: u32) -> Option<usize> {
        either!(self, known_cpu(number))
    }

    #[inline]
    pub fn running(&self, cpu: usize) -> Option<TrackId> {
        either!(self, running(cpu))
    }

    pub fn service(&self, cpu: usize) -> Option<Service> {
        either!(self, service(cpu))
    }

    pub fn thread(&self, tid: i64) -> Option<TrackId> {
        either!(self, thread(tid))
    }

    pub fn begin_with(
        &mut self,
        cpu: usize,
        who: Who<'_>,
        time: i64,
        tracks: &mut Tracks<impl Sink>,
    ) {
        either!(self, begin_with(cpu, who, time, tracks))
    }

    pub fn lose(
        &mut self,
        cpu: usize,
        time: i64,
        of_switches: bool,
        tracks: &mut Tracks<impl Sink>,
    ) {
        either!(self, lose(cpu, time, of_switches, tracks))
    }

    pub fn last_heard(&self, cpu: usize) -> i64 {
        either!(self, last_heard(cpu))
    }

    pub fn doubt(&mut self, doubt: Doubt) {
        either!(self, doubt(doubt))
    }

    pub fn warning(&self) -> Option<String> {
        either!(self, warning())
    }

    pub fn finish(&mut self, time: i64, tracks: &mut Tracks<impl Sink>) {
        either!(self, finish(time, tracks))
    }
}
