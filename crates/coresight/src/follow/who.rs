//! Which thread runs, and whose code its addresses mean.

use sillage_flow::{Flow, Mode, Schedule, Space, Task};

use crate::element::{Address, Context};
use crate::plan::{Memory, Start, Track, World};
use crate::unit::{ThreadIds, Unit};

#[derive(Debug)]
pub struct Who {
    pub context: Context,
    /// A context has come.
    pub is_known: bool,
    /// Of the last address.
    pub was_thumb: bool,
    /// With the mode of an address that is not T32's.
    pub space: Space,
    /// The tick from which the thread or its mappings may be others.
    pub until: u64,
    task: Option<Task>,
    /// That of the sink's steps.
    told: Option<Task>,
}

impl Default for Who {
    fn default() -> Self {
        Self {
            context: Context::default(),
            is_known: false,
            was_thumb: false,
            space: Space {
                pid: None,
                since: 0,
                mode: Mode::A64,
            },
            until: 0,
            task: None,
            told: None,
        }
    }
}

impl Who {
    pub fn learn(&mut self, context: Context, unit: &Unit) {
        let id = match unit.thread_ids {
            ThreadIds::Nowhere => None,
            ThreadIds::ContextId => context.id,
            ThreadIds::Vmid => context.vmid,
        };
        self.context = Context {
            id: id.or(self.context.id),
            ..context
        };
        self.is_known = true;
    }

    pub fn look_around(
        &mut self,
        flow: &Flow,
        track: &Track,
        start: &Start,
        schedule: &Schedule,
        ticks: u64,
    ) {
        let timebase = flow.timebase.filter(|_| track.has_recording_clock);
        let (now, context) = (timebase.and(flow.nanoseconds(ticks)), self.context);
        // With no time at all, a thread has all that it ever mapped.
        let time = now.or(start.time).unwrap_or(u64::MAX - 1);
        let (scheduled, next_turn) = now.map_or((None, u64::MAX), |now| schedule.task_until(now));
        let pid = match &track.memory {
            Memory::Dumps(worlds) => {
                self.task =
                    (context.id.filter(|&id| id != 0)).map(|id| Task::alone(id.cast_signed()));
                Some(worlds[World::of(context.level, context.is_secure) as usize])
            }
            Memory::Processes(pids) => {
                // On 32-bit Linux, the low byte is the address space's.
                let shift = if track.unit.protocol.is_etm4_or_later() {
                    0
                } else {
                    8
                };
                let tid = context.id.map(|id| (id >> shift).cast_signed());
                // No program is the idle thread: that kernel does not write the register.
                let tid = tid.filter(|&tid| {
                    !start.is_of_one_thread && (tid != 0 || context.level != Some(0))
                });
                let named = tid.map(|tid| {
                    pids.get(&tid)
                        .map_or(Task::alone(tid), |&pid| Task { pid, tid })
                });
                self.task = named.or(scheduled).or(start.task);
                let is_guest = track.unit.thread_ids == ThreadIds::Vmid && context.level == Some(1);
                (!is_guest).then_some(self.task.map_or(-1, |task| task.pid))
            }
        };
        let unchanged = flow.code.machine.unchanged(pid.unwrap_or(-1), time);
        self.until = match (timebase, now) {
            (Some(timebase), Some(_)) => timebase.ticks(unchanged.end.min(next_turn)),
            (Some(_), None) => 0,
            (None, _) => u64::MAX,
        };
        let mode = if context.is_64_bit {
            Mode::A64
        } else {
            Mode::A32
        };
        self.space = Space {
            pid,
            since: unchanged.start,
            mode,
        };
    }

    #[inline(always)]
    pub fn place(&mut self, address: Address) -> (Space, u64) {
        self.was_thumb = address.is_thumb;
        match self.space.mode {
            Mode::A64 => (self.space, address.value),
            _ => {
                let mode = if address.is_thumb {
                    Mode::T32
                } else {
                    Mode::A32
                };
                (
                    Space { mode, ..self.space },
                    address.value & u64::from(u32::MAX),
                )
            }
        }
    }

    pub fn has_changed(&self) -> bool {
        self.task != self.told
    }

    pub fn take_turn(&mut self) -> Option<Task> {
        self.told = self.task;
        self.task
    }
}
