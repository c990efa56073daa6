//! A tree of causes in words.

use std::cmp::Reverse;
use std::ops::Range;

use sillage_timeline::{Operation, State, TrackId, TrackKind, Transfer};

use super::Claim;
use super::tree::{Call, Cause, Holder, Inversion, Key, Node, Sum, Tree, length};
use super::walk::MOST_HOPS;
use crate::Cast;
use crate::history::Priority;
use crate::watch::Subject;
use crate::words::{bytes, count, duration, number};

/// A cause is told if it is this part of its paragraph, and among the largest of its wait.
const LEAST_SHARE: u64 = 20;
const MOST_BRANCHES: usize = 3;
/// Of a longer chain, only the first threads and the last are told.
const HOPS_TOLD: usize = 6;

/// Such as `a 64 KiB write at sector 2048`.
pub fn request_text(transfer: Transfer) -> String {
    let size = bytes(transfer.sectors.saturating_mul(512));
    let number = size.split([' ', '.']).next().unwrap_or_default();
    let article = if number.starts_with('8') || matches!(number, "11" | "18") {
        "an"
    } else {
        "a"
    };
    match transfer.operation {
        Operation::Flush => "a flush".into(),
        operation => format!(
            "{article} {size} {} at sector {}",
            noun(operation)[0],
            transfer.sector
        ),
    }
}

fn noun(operation: Operation) -> [&'static str; 2] {
    [
        ["read", "reads"],
        ["write", "writes"],
        ["flush", "flushes"],
        ["discard", "discards"],
    ][operation as usize]
}

pub struct Teller<'a>(pub &'a Cast);

impl Teller<'_> {
    fn name(&self, track: TrackId) -> String {
        let name = self.0.label_of(track);
        match self.0.timeline.tracks[track as usize].kind {
            TrackKind::Softirq => format!("the {name} softirq"),
            TrackKind::Irq if name == "any interrupt" => "an interrupt".into(),
            TrackKind::Irq if !name.contains("IRQ ") => format!("the {name} interrupt"),
            _ => name,
        }
    }

    fn ranked(&self, thread: TrackId, priority: Option<Priority>) -> String {
        let priority = priority.map(|it| format!(" ({})", it.text()));
        self.name(thread) + &priority.unwrap_or_default()
    }

    /// Such as `pwrite64 on /dev/vdc`.
    pub fn call(&self, (name, subject): Call) -> String {
        match subject.text(self.0) {
            Some(lock) if matches!(subject, Subject::Lock(..)) => format!("a wait on {lock}"),
            Some(subject) => format!("{} on {subject}", self.0.text(name)),
            None => self.0.text(name).into(),
        }
    }

    /// What a thread waits for. `transfer` is the request, if there is only one.
    pub fn awaited(&self, cause: Cause, transfer: Option<Transfer>) -> Option<String> {
        Some(match cause {
            Cause::Runnable => "a CPU".into(),
            Cause::Thread(thread) => self.name(thread),
            Cause::Packet(Some(sender)) => format!("a packet from {}", self.name(sender)),
            Cause::Packet(None) => "a network packet".into(),
            Cause::Timer => "a timer".into(),
            Cause::Disk(disk, operation) => {
                let what = transfer.map_or(noun(operation)[1].into(), request_text);
                format!("{what} of {}", self.name(disk))
            }
            Cause::Interrupt(Some(track)) => self.name(track),
            Cause::Interrupt(None) => "an interrupt".into(),
            Cause::Unseen => "something that the trace does not show".into(),
            Cause::Unended => "something that had not come when the trace ended".into(),
            _ => return None,
        })
    }

    /// What follows `was`.
    pub fn doing(&self, cause: Cause, transfer: Option<Transfer>) -> String {
        match cause {
            Cause::Running => "running".into(),
            Cause::Interrupted(by) => format!("interrupted by {}", self.name(by)),
            Cause::Waking => "being woken".into(),
            Cause::OffCpu => "off the CPU (ready or blocked)".into(),
            Cause::Fork(parent) => format!("yet to be created by {}", self.name(parent)),
            Cause::Lost => "hidden by lost events".into(),
            Cause::Unknown => "in a state that no event tells".into(),
            _ => format!(
                "waiting for {}",
                self.awaited(cause, transfer).unwrap_or_default()
            ),
        }
    }

    /// The first line of a paragraph.
    fn opening(
        &self,
        node: &Node,
        cause: Cause,
        call: Option<Call>,
        state: Option<State>,
    ) -> String {
        let (who, total, sum) = (self.name(node.thread), duration(node.sum.total), &node.sum);
        let times = match sum.count {
            1 => String::new(),
            count => format!(
                " ({} times, the longest {})",
                number(count),
                duration(length(&sum.longest))
            ),
        };
        let Some(awaited) = self.awaited(cause, sum.only_transfer()) else {
            return match cause {
                Cause::Running => format!("{who} ran for {total}"),
                _ => format!("{who} was {} for {total}{times}", self.doing(cause, None)),
            };
        };
        if cause == Cause::Runnable {
            return format!(
                "{} waited {total} for a CPU{times}",
                self.ranked(node.thread, sum.sample.priority)
            );
        }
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
        match cause {
            Cause::Thread(_) | Cause::Interrupt(_) => {
                format!("{who} {place}{times}, woken by {awaited}")
            }
            _ if call.is_none() && state.is_none() => format!("{who} {place} for {awaited}{times}"),
            _ => format!("{who} {place}{times}, for {awaited}"),
        }
    }

    /// A line under `parent`. The first of a wait's lines says whom they are about.
    fn line(&self, node: &Node, parent: &Node, is_first: bool) -> String {
        let (total, sum) = (duration(node.sum.total), &node.sum);
        let which = if is_first { "which" } else { "and" };
        let repeats = match sum.count {
            1 => String::new(),
            count => format!(", {} times", number(count)),
        };
        match (node.key, parent.key) {
            (Key::Holder(Holder::Interrupt(by)), Key::Holder(_)) => {
                format!("{total} of it in {}", self.name(by))
            }
            (Key::Holder(holder), _) => {
                let cpu = sum.sample.cpu.filter(|_| parent.sum.count == 1);
                let cpu = cpu.map_or("the CPU".into(), |cpu| format!("CPU {cpu}"));
                let what = match holder {
                    Holder::Thread(thread) => {
                        format!("{} had {cpu}", self.ranked(thread, sum.sample.priority))
                    }
                    Holder::Interrupt(by) => format!("{} had {cpu}", self.name(by)),
                    Holder::Idle => format!("{cpu} was idle"),
                    Holder::Unknown => format!("the trace does not tell what had {cpu}"),
                };
                format!(
                    "{} {what} for {total}",
                    if is_first { "while" } else { "and" }
                )
            }
            (
                Key::Call(call),
                Key::Cause {
                    cause: Cause::Running,
                    ..
                },
            ) => format!("{total} of it in {}", self.call(call)),
            (Key::Call(call), _) => {
                format!("{which} was in {} for {total}{repeats}", self.call(call))
            }
            (
                Key::Cause {
                    cause: Cause::Running,
                    ..
                },
                Key::Call(_),
            ) => format!("running ({total})"),
            (Key::Cause { cause, .. }, Key::Call(_)) => format!(
                "{} ({total}{repeats})",
                self.doing(cause, sum.only_transfer())
            ),
            (
                Key::Cause {
                    cause: Cause::Running,
                    ..
                },
                _,
            ) => format!("{which} ran for {total}"),
            (Key::Cause { cause, state, .. }, _) => {
                match self.awaited(cause, sum.only_transfer()) {
                    Some(awaited) if state == Some(State::IdleWorker) => {
                        format!("{which} had no work for {total}, until woken by {awaited}")
                    }
                    Some(awaited) if sum.count == 1 => {
                        format!("{which} waited {total} for {awaited}")
                    }
                    Some(awaited) => format!(
                        "{which} waited {total} for {awaited} ({} times)",
                        number(sum.count)
                    ),
                    None => format!("{which} was {} for {total}", self.doing(cause, None)),
                }
            }
            (Key::Root, _) => String::new(),
        }
    }

    fn claim(&self, node: &Node, depth: usize, text: String) -> Claim {
        let (sum, mut thread) = (&node.sum, node.thread);
        let what = match node.key {
            Key::Cause { cause, .. } => self.doing(cause, sum.sample.transfer),
            Key::Call(call) => format!("in {}", self.call(call)),
            Key::Holder(Holder::Thread(holder) | Holder::Interrupt(holder)) => {
                thread = holder;
                "running".into()
            }
            Key::Holder(Holder::Idle) => "off a CPU that is idle".into(),
            Key::Holder(Holder::Unknown) | Key::Root => "off the CPU".into(),
        };
        let (times, evidence, track) = match sum
            .sample
            .transfer
            .filter(|_| matches!(node.key, Key::Cause { .. }))
        {
            Some(it) => {
                let evidence = format!(
                    "{} of {}, from issue to completion",
                    request_text(it),
                    self.name(it.disk)
                );
                (it.issued..it.completed, evidence, it.disk)
            }
            None => (
                sum.longest.clone(),
                format!("{} {what}", self.name(thread)),
                thread,
            ),
        };
        let of = (sum.count > 1).then(|| format!(" (the longest of {})", number(sum.count)));
        Claim {
            depth,
            text,
            total: sum.total,
            count: sum.count,
            track,
            times,
            evidence: evidence + &of.unwrap_or_default(),
        }
    }

    /// The paragraph of one of the root's children. What lasts less than `least` is left out.
    pub fn paragraph(&self, tree: &Tree, top: usize, least: u64) -> Vec<Claim> {
        let (nodes, mut claims) = (&tree.nodes, Vec::new());
        let Key::Cause { cause, call, state } = nodes[top].key else {
            return claims;
        };
        let branches = |node: usize| {
            let mut children = nodes[node].children.clone();
            children.sort_by_key(|&child| Reverse(nodes[child].sum.total));
            let least = least.max(nodes[top].sum.total / LEAST_SHARE);
            let large = children.partition_point(|&child| nodes[child].sum.total >= least);
            // However many had the CPU, the first is named.
            children.truncate(large.max(usize::from(node == top && cause == Cause::Runnable)));
            children.truncate(MOST_BRANCHES);
            // A call that only ran needs no line to say so.
            let is_running = |&child: &usize| {
                matches!(
                    nodes[child].key,
                    Key::Cause {
                        cause: Cause::Running,
                        ..
                    }
                )
            };
            if matches!(nodes[node].key, Key::Call(_)) && children.iter().all(is_running) {
                children.clear();
            }
            children
        };
        let is_hop = |node: usize| {
            matches!(
                nodes[node].key,
                Key::Cause {
                    cause: Cause::Thread(_) | Cause::Fork(_) | Cause::Packet(Some(_)),
                    ..
                }
            )
        };
        let mut stack = vec![(top, 0, 0, self.opening(&nodes[top], cause, call, state))];
        while let Some((mut node, mut depth, hops, text)) = stack.pop() {
            claims.push(self.claim(&nodes[node], depth, text));
            let hops = hops + usize::from(is_hop(node));
            if hops == HOPS_TOLD && is_hop(node) {
                let chain =
                    std::iter::successors(Some(node), |&node| branches(node).first().copied());
                let chain = Vec::from_iter(chain.filter(|&node| is_hop(node)));
                if let [_, skipped @ .., last] = &chain[..]
                    && !skipped.is_empty()
                    && let Key::Cause { cause, .. } = nodes[*last].key
                {
                    let (others, last_text) = (
                        count(skipped.len() as u64, "more thread"),
                        self.doing(cause, None),
                    );
                    (node, depth) = (*last, depth + 1);
                    claims.push(self.claim(
                        &nodes[node],
                        depth,
                        format!("and so on through {others}, the last of them {last_text}"),
                    ));
                }
            }
            if nodes[node].is_cut {
                let text = format!(
                    "and there the chain comes full circle, or passes the limit of {MOST_HOPS} threads"
                );
                claims.push(self.claim(&nodes[node], depth + 1, text));
            }
            let told = branches(node);
            for (place, &child) in told.iter().enumerate().rev() {
                stack.push((
                    child,
                    depth + 1,
                    hops,
                    self.line(&nodes[child], &nodes[node], place == 0)
                        + &self
                            .other_holders(tree, node, &told)
                            .filter(|_| place + 1 == told.len())
                            .unwrap_or_default(),
                ));
            }
        }
        let continued = claims.len() - 1;
        claims[..continued]
            .iter_mut()
            .for_each(|claim| claim.text.push(','));
        claims
    }

    /// For the last line on who had a CPU, if many that are not told had it for long.
    fn other_holders(&self, tree: &Tree, wait: usize, told: &[usize]) -> Option<String> {
        let others = tree.nodes[wait]
            .children
            .iter()
            .filter(|child| !told.contains(child));
        let others = others
            .map(|&child| &tree.nodes[child])
            .filter(|it| matches!(it.key, Key::Holder(Holder::Thread(_))));
        let total: u64 = others.clone().map(|it| it.sum.total).sum();
        (total > tree.nodes[wait].sum.total / 4).then(|| {
            format!(
                ", and {} for {}",
                count(others.count() as u64, "other thread"),
                duration(total)
            )
        })
    }

    pub fn inversion(&self, inversion: &Inversion, sum: &Sum) -> Claim {
        let [waiter, awaited, intruder] = [inversion.waiter, inversion.awaited, inversion.intruder]
            .map(|it| self.ranked(it.0, Some(it.1)));
        let times: Range<i64> = sum.longest.clone();
        Claim {
            depth: 0,
            text: format!(
                "Priority inversion: {waiter} waited for {awaited}, which {intruder} kept off the CPU for {}",
                duration(sum.total)
            ),
            total: sum.total,
            count: sum.count,
            track: inversion.intruder.0,
            evidence: format!(
                "{} running ahead of {}",
                self.name(inversion.intruder.0),
                self.name(inversion.awaited.0)
            ),
            times,
        }
    }
}

impl Sum {
    fn only_transfer(&self) -> Option<Transfer> {
        self.sample.transfer.filter(|_| self.count == 1)
    }
}
