//! Which thread asked for each request to a block device.

use sillage_model::{EventClass, Field, Scope};
use sillage_system::System;
use sillage_timeline::{Transfer, interrupt_flags, is_in_interrupt};

use super::{Seen, Start};
use crate::ThreadId;
use crate::limits::{Limit, Passed, or_in_tests};
use crate::recent::Recent;

/// Requests that were merged into others never complete, so their owners must be forgotten.
const OWNERS: Limit = Limit {
    most: or_in_tests(1 << 17, 1 << 10),
    things: "requests to disks whose threads are remembered",
    consequence: "a request may have no thread, or the one that only passed it on",
};

/// An event of a request.
struct Stage {
    device: Field,
    sector: Field,
    kind: StageKind,
    flags: Option<Field>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum StageKind {
    /// In the thread that asks for it.
    Made,
    /// Perhaps in a worker.
    Passed,
    Completed,
}

pub struct Requests {
    /// By class.
    stages: Vec<Option<Stage>>,
    /// By trace, device and first sector.
    owners: Recent<(u32, i64, u64), ThreadId>,
    /// What the trackers have just seen complete.
    pub completed: Option<(Transfer, Start)>,
}

impl Requests {
    pub fn new(system: &System) -> Self {
        let stage = |class: &EventClass| {
            let kind = match class.name.rsplit(':').next()? {
                "block_bio_queue" | "block_getrq" => StageKind::Made,
                "block_rq_insert" | "block_rq_issue" => StageKind::Passed,
                "block_rq_complete" => StageKind::Completed,
                _ => return None,
            };
            let field = |name| class.field_in(Scope::Payload, name);
            Some(Stage {
                device: field("dev")?,
                sector: field("sector")?,
                flags: interrupt_flags(class),
                kind,
            })
        };
        Self {
            stages: system.classes().iter().map(stage).collect(),
            owners: Recent::new(OWNERS),
            completed: None,
        }
    }

    pub fn wants(&self, class: usize) -> bool {
        self.stages[class].is_some()
    }

    /// The request that this event completes, and its thread.
    pub fn event(
        &mut self,
        seen: &Seen<'_>,
        passed: &Passed,
    ) -> Option<(Transfer, Start, Option<ThreadId>)> {
        let stage = self.stages[seen.event.row.class as usize].as_ref()?;
        let [device, sector] =
            [&stage.device, &stage.sector].map(|it| seen.event.integer(it).unwrap_or(0));
        let key = |sector| (seen.start.trace, device as i64, sector);
        if let Some((transfer, start)) = self.completed.take() {
            let owner = self.owners.take(&key(transfer.sector), passed);
            return Some((transfer, start, owner));
        }
        let key = key(sector as u64);
        // The thread that an interrupt has stopped did not ask for anything.
        match (
            stage.kind,
            seen.thread.filter(|_| {
                seen.scene.service().is_none() && !is_in_interrupt(seen.event, stage.flags.as_ref())
            }),
        ) {
            (StageKind::Made, Some(thread)) => self.owners.insert(key, thread),
            (StageKind::Passed, Some(thread)) if self.owners.get(&key, passed).is_none() => {
                self.owners.insert(key, thread);
            }
            _ => {}
        }
        None
    }
}
