//! One node of a tree of causes as a line of an answer.

use sillage_model::words::{count, duration, number};
use sillage_timeline::{State, Transfer};

use super::Claim;
use super::cause::Cause;
use super::phrases::{Teller, request_text};
use super::sum::{Sum, length};
use super::tree::{Call, Holder, Inversion, Key, Node};
use crate::watch::Subject;

impl Node {
    fn only_transfer(&self) -> Option<Transfer> {
        self.sum.sample.transfer.filter(|_| self.sum.count == 1)
    }

    /// What follows the name of one thread of a pool.
    fn others(&self) -> String {
        match self.parties.len() as u64 {
            0 | 1 => String::new(),
            all => format!(" and {} like it", count(all - 1, "other")),
        }
    }

    /// In brackets, unless it is empty.
    fn repeats(&self) -> String {
        let Sum {
            count,
            doubtful,
            longest,
            ..
        } = &self.sum;
        let (times, longest) = (number(*count), duration(length(longest)));
        match (count, doubtful) {
            (1, 0) => String::new(),
            (1, _) => " (across lost events)".into(),
            (_, 0) => format!(" ({times} times, the longest {longest})"),
            _ if doubtful == count => format!(" ({times} times, all across lost events)"),
            _ => format!(
                " ({times} times; {} across lost events, and of the others the longest {longest})",
                number(*doubtful)
            ),
        }
    }
}

impl Teller<'_> {
    fn awaited_by(&self, node: &Node, cause: Cause) -> Option<String> {
        Some(self.awaited(cause, node.only_transfer())? + &node.others())
    }

    /// The first line of a paragraph.
    pub fn opening(
        &self,
        node: &Node,
        cause: Cause,
        call: Option<Call>,
        state: Option<State>,
    ) -> String {
        let (sample, total, times) = (node.sum.sample, duration(node.sum.total), node.repeats());
        let who = self.name(sample.thread);
        let place = match (state, call) {
            (Some(State::Stopped), _) => format!("was stopped for {total}"),
            (Some(State::Zombie), _) => return format!("{who} was a zombie for {total}"),
            (Some(State::IdleWorker), _) => format!("had no work for {total}"),
            (_, Some((_, lock @ Subject::Lock(..)))) => format!(
                "waited {total} on {}",
                lock.text(self.0).unwrap_or_default()
            ),
            (_, Some(call)) => format!("waited {total} in {}", self.call(call)),
            (Some(_), None) => format!("waited {total} in the kernel"),
            (None, None) => format!("waited {total}"),
        };
        match (cause, self.awaited_by(node, cause)) {
            (Cause::Running, _) => format!("{who} ran for {total}"),
            (Cause::Runnable, _) => format!(
                "{} {place} for a CPU{times}",
                self.ranked(sample.thread, sample.priority)
            ),
            (Cause::Unended, _) => {
                format!("{who} {place}{times}, and had not been woken when the trace ended")
            }
            (Cause::Thread(_) | Cause::Interrupt(_), Some(waker)) => {
                format!("{who} {place}{times}, woken by {waker}")
            }
            (_, Some(awaited)) if state == Some(State::IdleWorker) => {
                format!("{who} {place}{times}, woken by {awaited}")
            }
            (_, Some(awaited)) if call.is_none() && state.is_none() => {
                format!("{who} {place} for {awaited}{times}")
            }
            (_, Some(awaited)) => format!("{who} {place}{times}, for {awaited}"),
            (_, None) => format!("{who} was {} for {total}{times}", self.doing(cause, None)),
        }
    }

    /// A line under `parent`. The first of a wait's lines says whom they are about.
    pub fn line(&self, node: &Node, parent: &Node, is_first: bool) -> String {
        let (total, which) = (
            duration(node.sum.total),
            if is_first { "which" } else { "and" },
        );
        let times = (node.sum.count > 1).then(|| format!("{} times", number(node.sum.count)));
        let repeats = times
            .as_ref()
            .map_or(String::new(), |times| format!(", {times}"));
        let is_in_call = matches!(parent.key(), Key::Call(_));
        let (cause, state) = match node.key() {
            Key::Holder(holder) => return self.holder(node, holder, parent, is_first),
            Key::Call(call) if parent.cause() == Some(Cause::Running) => {
                return format!("{total} of it in {}", self.call(call));
            }
            Key::Call(call) => {
                return format!("{which} was in {} for {total}{repeats}", self.call(call));
            }
            Key::Cause { cause, state, .. } => (cause, state),
            Key::Root => return String::new(),
        };
        match self.awaited_by(node, cause) {
            _ if cause == Cause::Running && is_in_call => format!("running ({total})"),
            _ if cause == Cause::Running => format!("{which} ran for {total}"),
            _ if is_in_call => format!(
                "{}{} ({total}{repeats})",
                self.doing(cause, node.only_transfer()),
                node.others()
            ),
            Some(waker) if state == Some(State::IdleWorker) => {
                format!("{which} had no work for {total}, until woken by {waker}")
            }
            Some(awaited) => format!(
                "{which} waited {total} for {awaited}{}",
                times.map_or(String::new(), |it| format!(" ({it})"))
            ),
            None => format!("{which} was {} for {total}", self.doing(cause, None)),
        }
    }

    fn holder(&self, node: &Node, holder: Holder, parent: &Node, is_first: bool) -> String {
        let (sample, total) = (node.sum.sample, duration(node.sum.total));
        let cpu = sample.cpu.filter(|_| parent.sum.count == 1);
        let cpu = cpu.map_or("the CPU".into(), |cpu| format!("CPU {cpu}"));
        let what = match holder {
            Holder::Interrupt(by) if parent.cause().is_none() => {
                return format!("{total} of it in {}", self.name(by));
            }
            Holder::Interrupt(by) => format!("{} had {cpu}", self.name(by)),
            Holder::Thread(thread) => format!(
                "{}{} had {cpu}",
                self.ranked(thread, sample.priority),
                node.others()
            ),
            Holder::Idle => format!("{cpu} was idle"),
            Holder::Unknown => format!("the trace does not tell what had {cpu}"),
        };
        format!(
            "{} {what} for {total}",
            if is_first { "while" } else { "and" }
        )
    }

    /// `text` with the times of the node's longest case.
    pub fn claim(&self, node: &Node, depth: usize, text: String) -> Claim {
        let (sum, sample) = (&node.sum, node.sum.sample);
        let (mut track, mut times) = (sample.thread, sum.longest.clone());
        let cpu = sample
            .cpu
            .map_or("the CPU".into(), |cpu| format!("CPU {cpu}"));
        let evidence = match (sample.key, sample.transfer) {
            (_, Some(it)) => {
                (track, times) = (it.disk, it.issued..it.completed);
                format!(
                    "{} of {}, from issue to completion",
                    request_text(it),
                    self.name(it.disk)
                )
            }
            (Key::Cause { cause, .. }, _) => {
                format!("{} {}", self.name(track), self.doing(cause, None))
            }
            (Key::Call(call), _) => format!("{} in {}", self.name(track), self.call(call)),
            (Key::Holder(Holder::Thread(holder) | Holder::Interrupt(holder)), _) => {
                track = holder;
                format!("{} on {cpu}", self.name(holder))
            }
            (Key::Holder(Holder::Idle), _) => format!("{cpu} idle"),
            (Key::Holder(Holder::Unknown) | Key::Root, _) => format!("{cpu} unknown"),
        };
        let evidence = evidence + if sum.count > 1 { " (the longest)" } else { "" };
        Claim {
            depth,
            text,
            total: sum.total,
            count: sum.count,
            track,
            times,
            evidence,
        }
    }

    pub fn inversion(&self, inversion: &Inversion, sum: &Sum) -> Claim {
        let [waiter, awaited, intruder] = [inversion.waiter, inversion.awaited, inversion.intruder]
            .map(|it| self.ranked(it.0, Some(it.1)));
        let total = duration(sum.total);
        Claim {
            depth: 0,
            text: format!(
                "Priority inversion: {waiter} waited for {awaited}, which {intruder} kept off the CPU for {total}"
            ),
            total: sum.total,
            count: sum.count,
            track: inversion.intruder.0,
            times: sum.longest.clone(),
            evidence: format!(
                "{} running ahead of {}",
                self.name(inversion.intruder.0),
                self.name(inversion.awaited.0)
            ),
        }
    }
}
