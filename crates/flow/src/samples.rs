//! One instruction in every so many, with the branches and the calls that led to it.

use std::collections::VecDeque;

use crate::block::BlockId;
use crate::calls::{Functions, Listener, Stack};
use crate::code::Code;
use crate::mark::{Transaction, What};
use crate::piece::{Run, Step, Steps};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Period {
    Instructions(u64),
    Nanoseconds(u64),
}

/// A branch that was taken, or an interrupt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Branch {
    /// The block that it ends or, for an interrupt, that it came before.
    from: BlockId,
    is_interrupt: bool,
    to: BlockId,
}

impl Branch {
    pub fn from(&self, code: &Code) -> u64 {
        match self.is_interrupt {
            true => code.address(self.from),
            false => code.block(self.from).last,
        }
    }

    /// `None` where tracing ended.
    pub fn to(&self, code: &Code) -> Option<u64> {
        (self.to != BlockId::UNKNOWN).then(|| code.address(self.to))
    }
}

pub struct Sample<'a> {
    pub stack: &'a Stack,
    pub functions: &'a Functions<'a>,
    pub block: BlockId,
    /// Of the instruction in its block.
    pub index: u16,
    /// 0 if the trace has no times.
    pub nanoseconds: u64,
    /// The thread's, since its last sample.
    pub instructions: u64,
    /// The newest first. A gap empties them.
    pub branches: &'a VecDeque<Branch>,
}

#[derive(Default)]
struct Thread {
    branches: VecDeque<Branch>,
    since_sample: u64,
    /// The time of the next sample, once there has been a step.
    due: Option<u64>,
}

/// Each thread's period carries over from one piece to the next.
pub struct Sampler<F> {
    period: Period,
    most_branches: usize,
    threads: Vec<Thread>,
    /// What is not chosen leaves its branches, and does not count towards a sample.
    pub is_chosen: bool,
    pub each: F,
}

impl<F: FnMut(Sample<'_>)> Sampler<F> {
    /// The period is not zero.
    pub fn new(period: Period, most_branches: usize, each: F) -> Self {
        Self {
            period,
            most_branches,
            threads: Vec::new(),
            is_chosen: true,
            each,
        }
    }

    #[inline(always)]
    fn run(&mut self, stack: &Stack, functions: &Functions<'_>, run: &Run) {
        let (thread, nanoseconds) = (&mut self.threads[stack.index], stack.now.nanoseconds);
        let mut done = 0;
        loop {
            let wanted = match self.period {
                Period::Instructions(period) => period - thread.since_sample,
                Period::Nanoseconds(period) => {
                    let next = || (nanoseconds / period + 1).saturating_mul(period);
                    if nanoseconds < *thread.due.get_or_insert_with(next) {
                        break;
                    }
                    thread.due = Some(next());
                    1
                }
            };
            if wanted > u64::from(run.instructions - done) {
                break;
            }
            done += wanted as u16;
            (self.each)(Sample {
                stack,
                functions,
                block: run.block,
                index: done - 1,
                nanoseconds,
                instructions: std::mem::take(&mut thread.since_sample) + wanted,
                branches: &thread.branches,
            });
        }
        thread.since_sample += u64::from(run.instructions - done);
    }
}

impl<F: FnMut(Sample<'_>)> Listener for Sampler<F> {
    #[inline(always)]
    fn step(&mut self, stack: &Stack, functions: &Functions<'_>, step: Step<'_>, _: &Steps<'_>) {
        if stack.index >= self.threads.len() {
            self.threads.resize_with(stack.index + 1, Thread::default);
        }
        let branch = match step {
            Step::Run(run) => {
                if self.is_chosen {
                    self.run(stack, functions, run);
                }
                run.is(Run::TAKEN).then_some(Branch {
                    from: run.block,
                    is_interrupt: false,
                    to: run.next,
                })
            }
            Step::Mark(mark) => {
                if let What::Gap(_) = mark.what {
                    self.threads[stack.index].branches.clear();
                }
                let ([from, to], is_interrupt) = (mark.blocks, true);
                matches!(
                    mark.what,
                    What::Interrupt(_) | What::Transaction(Transaction::Abort)
                )
                .then_some(Branch {
                    from,
                    is_interrupt,
                    to,
                })
            }
        };
        if let Some(branch) = branch.filter(|_| self.most_branches > 0) {
            let branches = &mut self.threads[stack.index].branches;
            branches.truncate(self.most_branches - 1);
            branches.push_front(branch);
        }
    }
}
