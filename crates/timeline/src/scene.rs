//! What the trackers know beyond states, for a sink that analyses.

use crate::tracker::Tracker;
use crate::{Track, TrackId};

/// Where an event was recorded, just after the trackers have followed it.
#[derive(Clone, Copy)]
pub struct Scene<'a> {
    /// The event's, unless an earlier event had a later one.
    pub time: i64,
    pub tracks: &'a [Track],
    /// Index in [`Timeline::machines`](crate::Timeline::machines). A trace of user space alone
    /// has none.
    pub machine: Option<usize>,
    pub(crate) tracker: Option<&'a Tracker<'a>>,
    pub(crate) cpu: Option<usize>,
}

/// One run of an interrupt's handler or of a softirq.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Service {
    pub track: TrackId,
    pub since: i64,
    /// The thread that had the CPU.
    pub stopped: Option<TrackId>,
    /// When a softirq was first asked for, and by which thread, unless it was by an interrupt.
    pub raised: Option<(i64, Option<TrackId>)>,
    /// It is no device's, and may only be passing on another CPU's request.
    pub is_vector: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum Operation {
    Read,
    Write,
    Flush,
    Discard,
}

/// A request that a block device was given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Transfer {
    pub disk: TrackId,
    pub operation: Operation,
    pub sector: u64,
    /// Of 512 bytes, whatever the device's own.
    pub sectors: u64,
    pub issued: i64,
    pub completed: i64,
}

impl Scene<'_> {
    /// The thread that has the CPU, even if an interrupt has stopped it.
    #[inline]
    pub fn running(&self) -> Option<TrackId> {
        self.tracker?.running(self.cpu?)
    }

    /// The innermost that is open on the CPU.
    pub fn service(&self) -> Option<Service> {
        self.tracker?.service(self.cpu?)
    }

    /// The living thread with this id.
    pub fn thread(&self, tid: i64) -> Option<TrackId> {
        self.tracker?.thread(tid)
    }
}
