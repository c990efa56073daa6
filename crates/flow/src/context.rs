//! Whose instructions a buffer holds at each time.

use crate::block::Mode;
use crate::flow::Flow;
use crate::graph::Space;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Task {
    pub pid: i32,
    pub tid: i32,
}

impl Task {
    /// A thread that only the packets name, which do not tell its process.
    pub fn alone(tid: i32) -> Self {
        Self { pid: -1, tid }
    }

    pub fn process(self) -> Option<i32> {
        (self.pid != -1).then_some(self.pid)
    }
}

/// From when on, in nanoseconds, each thread had a CPU. `None` is after a thread left and before
/// the next was named.
#[derive(Clone, Debug, Default)]
pub struct Schedule(Vec<(u64, Option<Task>)>);

impl Schedule {
    pub fn of_one(task: Task) -> Self {
        Self(vec![(0, Some(task))])
    }

    /// Turns of one time keep their order.
    pub fn new(mut turns: Vec<(u64, Option<Task>)>) -> Self {
        turns.sort_by_key(|&(time, _)| time);
        turns.dedup_by_key(|&mut (_, task)| task);
        Self(turns)
    }

    pub fn turns(&self) -> &[(u64, Option<Task>)] {
        &self.0
    }

    /// The turn of a thread that is seen to run at `time`.
    ///
    /// Tracing starts just before the switch is recorded, so nobody's turn counts as the next.
    fn turn(&self, time: u64) -> usize {
        let turn = (self.0.partition_point(|&(since, _)| since <= time)).saturating_sub(1);
        let is_nobody = self.0.get(turn).is_some_and(|(_, task)| task.is_none());
        turn + usize::from(is_nobody && turn + 1 < self.0.len())
    }

    pub fn task(&self, time: u64) -> Option<Task> {
        self.0.get(self.turn(time))?.1
    }

    /// Also returns when the next turn starts.
    pub fn task_until(&self, time: u64) -> (Option<Task>, u64) {
        let next = self.0.get(self.turn(time) + 1);
        (self.task(time), next.map_or(u64::MAX, |&(since, _)| since))
    }

    /// Of a switch that is seen at about `time`, during `turn`.
    fn nearest_turn_after(&self, turn: usize, time: u64) -> usize {
        let around = self.turn(time).max(turn + 1);
        let named = (around..self.0.len()).filter(|&turn| self.0[turn].1.is_some());
        let nearest = named
            .take(2)
            .min_by_key(|&turn| self.0[turn].0.abs_diff(time));
        nearest.unwrap_or(turn)
    }
}

/// A decoder's place in a buffer's schedule and in its process's mappings.
#[derive(Clone, Copy, Debug, Default)]
pub struct Context {
    pub task: Option<Task>,
    /// It changes whenever the thread may have run elsewhere meanwhile.
    pub turn: usize,
    since: u64,
    /// The tick from which this may no longer hold.
    pub until: u64,
}

impl Context {
    pub fn space(&self, mode: Mode, is_guest: bool) -> Space {
        Space {
            pid: (!is_guest).then_some(self.task.map_or(-1, |task| task.pid)),
            since: self.since,
            mode,
        }
    }

    /// Without times, a thread has all that it ever mapped.
    fn time(flow: &Flow, ticks: u64) -> u64 {
        (flow.timebase).map_or(u64::MAX - 1, |timebase| timebase.nanoseconds(ticks))
    }

    /// Follows the mappings up to `ticks`, and the threads too if `may_switch`.
    pub fn advance(&mut self, flow: &Flow, buffer: usize, ticks: u64, may_switch: bool) {
        let (schedule, time) = (&flow.buffers[buffer].schedule, Self::time(flow, ticks));
        if may_switch {
            self.turn = self.turn.max(schedule.turn(time));
        }
        self.task = schedule.0.get(self.turn).and_then(|&(_, task)| task);
        let pid = self.task.map_or(-1, |task| task.pid);
        let unchanged = flow.code.machine.unchanged(pid, time);
        let next_turn = (schedule.0.get(self.turn + 1)).map_or(u64::MAX, |&(since, _)| since);
        self.since = unchanged.start;
        self.until = (flow.timebase).map_or(u64::MAX, |it| it.ticks(unchanged.end.min(next_turn)));
    }

    /// The kernel is seen to switch threads.
    pub fn switch(&mut self, flow: &Flow, buffer: usize, ticks: u64) {
        let schedule = &flow.buffers[buffer].schedule;
        self.turn = schedule.nearest_turn_after(self.turn, Self::time(flow, ticks));
        self.advance(flow, buffer, ticks, false);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn task(tid: i32) -> Option<Task> {
        Some(Task { pid: 1, tid })
    }

    #[test]
    fn what_runs_between_two_turns_is_the_next_threads() {
        let schedule = Schedule::new(vec![(10, task(1)), (20, None), (30, task(2)), (40, None)]);
        let tasks = [5, 15, 25, 35, 45].map(|time| schedule.task(time));
        assert_eq!(tasks, [task(1), task(1), task(2), task(2), None]);
    }

    #[test]
    fn a_switch_that_is_seen_is_the_nearest_that_was_recorded() {
        let schedule = Schedule::new(vec![(0, task(1)), (100, task(2)), (200, task(3))]);
        let turns = [95, 105, 190].map(|time| schedule.nearest_turn_after(0, time));
        assert_eq!(turns, [1, 1, 2]);
        assert_eq!(schedule.nearest_turn_after(1, 105), 2);
        assert_eq!(schedule.nearest_turn_after(2, 300), 2);
    }
}
