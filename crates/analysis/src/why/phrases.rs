//! Threads, calls and causes in words.

use sillage_model::words::bytes;
use sillage_timeline::{Operation, TrackId, TrackKind, Transfer};

use super::cause::Cause;
use super::tree::Call;
use crate::Cast;
use crate::history::Priority;
use crate::watch::Subject;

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
    pub fn name(&self, track: TrackId) -> String {
        let name = self.0.label_of(track);
        match self.0.timeline.tracks[track as usize].kind {
            TrackKind::Softirq => format!("the {name} softirq"),
            TrackKind::Irq if name == "any interrupt" => "an interrupt".into(),
            TrackKind::Irq if !name.contains("IRQ ") => format!("the {name} interrupt"),
            _ => name,
        }
    }

    pub fn ranked(&self, thread: TrackId, priority: Option<Priority>) -> String {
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
            _ => return None,
        })
    }

    /// What follows `was`.
    pub fn doing(&self, cause: Cause, transfer: Option<Transfer>) -> String {
        match cause {
            Cause::Interrupted(by) => format!("interrupted by {}", self.name(by)),
            Cause::OffCpu => "off the CPU (ready or blocked)".into(),
            Cause::Fork(parent) => format!("yet to be created by {}", self.name(parent)),
            Cause::Unknown => "in a state that no event tells".into(),
            _ => (self.awaited(cause, transfer))
                .map_or(cause.words().1.into(), |it| format!("waiting for {it}")),
        }
    }
}
