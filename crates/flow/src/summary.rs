//! Counts of what ran and of what went wrong.

use std::collections::BTreeMap;

use sillage_model::{Notice, Severity};

use crate::block::BlockId;
use crate::context::Task;
use crate::flow::Flow;
use crate::mark::{Fault, Gap, Mark, What};
use crate::piece::{Run, Tick};
use crate::writer::Sink;

/// Files that are named as missing. A trace of a whole system may lack hundreds.
const MOST_MISSING_FILES: usize = 20;

#[derive(Clone, Debug, Default)]
pub struct Tally {
    pub instructions: u64,
    /// Branch instructions that were taken.
    pub branches: u64,
    pub interrupts: u64,
    /// Counted by the hardware without their path.
    pub untraced_instructions: u64,
    /// The first and the last tick.
    pub span: Option<(u64, u64)>,
    pub faults: Faults,
}

impl Tally {
    pub fn add(&mut self, other: &Self) {
        self.instructions += other.instructions;
        self.branches += other.branches;
        self.interrupts += other.interrupts;
        self.untraced_instructions += other.untraced_instructions;
        if let Some((first, last)) = other.span {
            self.include(first);
            self.include(last);
        }
        self.faults.add(&other.faults);
    }

    pub fn include(&mut self, ticks: u64) {
        if ticks != 0 {
            let (first, last) = self.span.unwrap_or((ticks, ticks));
            self.span = Some((first.min(ticks), last.max(ticks)));
        }
    }
}

impl Sink for Tally {
    #[inline(always)]
    fn run(&mut self, run: Run) {
        self.instructions += u64::from(run.instructions);
        self.branches += u64::from(run.is(Run::TAKEN));
    }

    fn settle(&mut self, _: BlockId) {}

    fn mark(&mut self, mark: Mark) {
        match mark.what {
            What::Interrupt(_) => self.interrupts += 1,
            What::Gap(gap) => self.untraced_instructions += u64::from(gap.instructions),
            _ => {}
        }
        self.faults.note(&mark);
    }

    #[inline(always)]
    fn tick(&mut self, _: Tick, _: bool) {}

    fn switch(&mut self, _: Option<Task>) {}

    #[inline(always)]
    fn is_full(&mut self) -> bool {
        false
    }
}

/// The gaps in a flow, so that each cause can be said once.
#[derive(Clone, Debug, Default)]
pub struct Faults {
    /// By kind, and by address for missing code or else by buffer.
    kinds: BTreeMap<(Fault, u64), Kind>,
}

#[derive(Clone, Debug)]
struct Kind {
    count: u64,
    first: Gap,
    address: Option<u64>,
    block: BlockId,
}

impl Kind {
    fn order(&self) -> (u64, Option<u32>) {
        (self.first.offset, self.first.buffer)
    }
}

impl Faults {
    /// Of missing code, one address in each such stretch is kept.
    const GRAIN: u64 = 16 << 10;
    const MOST_KINDS: usize = 4096;

    /// Any other mark than a gap is passed over.
    pub fn note(&mut self, mark: &Mark) {
        if let What::Gap(first) = mark.what {
            let place = match first.fault {
                Fault::NoCode => mark.from.unwrap_or(0) / Self::GRAIN,
                _ => first.buffer.unwrap_or(0).into(),
            };
            let kind = Kind {
                count: 1,
                first,
                address: mark.from,
                block: mark.blocks[0],
            };
            self.insert((first.fault, place), &kind);
        }
    }

    fn insert(&mut self, (fault, place): (Fault, u64), new: &Kind) {
        let place = if self.kinds.len() < Self::MOST_KINDS {
            place
        } else {
            0
        };
        let kind = (self.kinds.entry((fault, place))).or_insert(Kind { count: 0, ..*new });
        let count = kind.count + new.count;
        if new.order() < kind.order() {
            *kind = new.clone();
        }
        kind.count = count;
    }

    pub fn add(&mut self, other: &Self) {
        (other.kinds.iter()).for_each(|(&key, kind)| self.insert(key, kind));
    }

    pub fn count(&self, fault: Fault) -> u64 {
        let kinds = self.kinds.range((fault, 0)..=(fault, u64::MAX));
        kinds.map(|(_, kind)| kind.count).sum()
    }

    pub fn gaps(&self) -> u64 {
        self.kinds.values().map(|kind| kind.count).sum()
    }

    /// All gaps but those that were asked for.
    pub fn errors(&self) -> u64 {
        let errors = Fault::ALL.into_iter().filter(|it| it.is_error());
        errors.map(|fault| self.count(fault)).sum()
    }

    /// One for each missing file and for each other kind of gap. Errors are for damage.
    pub fn notices(&self, flow: &Flow) -> Vec<Notice> {
        let gaps = |count| {
            if count == 1 {
                "1 gap".into()
            } else {
                format!("{count} gaps")
            }
        };
        let (mut notices, mut missing) = (Vec::new(), BTreeMap::new());
        for (&(fault, _), kind) in &self.kinds {
            let at = (kind.address).map_or(String::new(), |it| format!(" at {it:#x}"));
            let severity = match fault {
                _ if fault.is_damage() => Severity::Error,
                _ if fault.is_error() => Severity::Warning,
                _ => Severity::Note,
            };
            let source =
                (kind.first.buffer).and_then(|it| flow.buffers[it as usize].source.as_ref());
            let (path, whose) = source.map_or((&flow.path, String::new()), |source| {
                (&source.path, format!("{source}: "))
            });
            let message = format!("{whose}{}{at}", kind.first.cause);
            let mut notice = Notice::new(severity, "flow-gap", path, message).at(kind.first.offset);
            if fault == Fault::NoCode {
                let of_file = flow.code.missing(kind.block);
                let place = source.filter(|_| of_file.is_some()).map(|source| {
                    let offset = kind.first.offset;
                    format!(
                        ", as{at} for {source} at byte {offset} of {}",
                        path.display()
                    )
                });
                let notice = of_file.unwrap_or(notice.with_help(fault.meaning()));
                let entry = missing.entry(notice.path.clone());
                entry.or_insert((0, notice, place.unwrap_or_default())).0 += kind.count;
            } else {
                if kind.count > 1 {
                    notice.message += &format!(" (the first of {})", gaps(kind.count));
                }
                notices.push(notice.with_help(fault.meaning()));
            }
        }
        let mut missing = Vec::from_iter(missing.into_values());
        missing.sort_by_key(|&(count, ..)| std::cmp::Reverse(count));
        let more = missing
            .split_off(missing.len().min(MOST_MISSING_FILES))
            .len();
        for (count, mut notice, place) in missing {
            notice.message += &format!("; it causes {}{place}", gaps(count));
            notices.push(notice);
        }
        let rest = format!("the code of {more} more files is missing");
        notices.extend(
            (more > 0).then(|| Notice::new(Severity::Warning, "code-missing", &flow.path, rest)),
        );
        notices
    }
}
