use std::fmt;
use std::ops::Range;

use sillage_flow::{BlockId, Flow, Instruction, Mark, Moment, Run, Task, What};

use super::cursor::Grain;

/// One step of a flow, lent by a [`Cursor`](super::Cursor): a range, a branch, an instruction, or
/// something that happened between them.
///
/// Its methods and the names that they return are the keys and values of `sillage flow`, and
/// `sillage explain flow` describes each. Later versions may add names.
#[derive(Clone, Copy)]
pub struct Step<'a> {
    pub(super) flow: &'a Flow,
    pub(super) grain: Grain,
    pub(super) buffer: usize,
    pub(super) task: Option<Task>,
    pub(super) subject: Subject<'a>,
    pub(super) instruction: Option<&'a Instruction>,
    pub(super) moment: Moment,
}

#[derive(Clone, Copy)]
pub(super) enum Subject<'a> {
    /// An instruction of a run, other than the last.
    Within(&'a Run),
    /// A run, or its last instruction.
    End(&'a Run),
    Mark(&'a Mark),
}

/// An address, with a block in the same binary.
type Place = (BlockId, u64);

impl<'a> Step<'a> {
    /// For code that ran, `range`, `branch` or `instruction`, as the cursor was asked. Otherwise
    /// `begin`, `end`, `interrupt`, `error`, `gap` (between snapshots) or `address`; or one of the
    /// hardware's events, such as `transaction_abort`, `ptwrite` or `cbr`.
    pub fn kind(&self) -> &'static str {
        match (self.mark(), self.grain) {
            (Some(mark), _) => mark.what.kind().unwrap_or_default(),
            (None, Grain::Ranges) => "range",
            (None, Grain::Branches) => "branch",
            (None, Grain::Instructions) => "instruction",
        }
    }

    /// The address of the instruction, which for a range is its last. For any other step it is that
    /// of the next instruction to run, if the trace says which.
    pub fn from(&self) -> Option<u64> {
        Some(self.origin()?.1)
    }

    /// Where a taken branch or an interrupt went, or where the flow begins. `None` also where the
    /// flow leaves what is traced with no address, as at a system call in a trace of user space.
    pub fn to(&self) -> Option<u64> {
        Some(self.target()?.1)
    }

    /// The addresses of a range, or of a branch or another instruction. `None` for any other step.
    pub fn addresses(&self) -> Option<Range<u64>> {
        let instruction = self.instruction?;
        let start = match (self.subject, self.grain) {
            (Subject::End(run), Grain::Ranges) => self.flow.code.address(run.block),
            _ => instruction.address,
        };
        Some(start..instruction.end())
    }

    /// How many instructions those addresses hold, or 0 if there are none.
    pub fn instructions(&self) -> u64 {
        match (self.subject, self.grain) {
            (Subject::Mark(_), _) => 0,
            (Subject::End(run), Grain::Ranges) => run.instructions.into(),
            _ => 1,
        }
    }

    /// Whether the instruction is a branch, and was taken.
    pub fn is_taken(&self) -> bool {
        matches!(self.subject, Subject::End(run) if run.is(Run::TAKEN))
    }

    /// Those of `async`, `in_tx`, `abort`, `trace_begin` and `trace_end` that apply.
    pub fn flags(&self) -> impl Iterator<Item = &'static str> + use<> {
        let (run, mark) = match self.subject {
            Subject::Within(&run) => {
                let flags = run.flags & Run::IN_TRANSACTION;
                (Some(Run { flags, ..run }), None)
            }
            Subject::End(&run) => (Some(run), None),
            Subject::Mark(mark) => (None, Some(mark.flags())),
        };
        let of_run = run.into_iter().flat_map(|run| run.flag_names());
        of_run.chain(mark.into_iter().flatten())
    }

    /// What the instruction does to the flow: `other` if it is no branch, or `jump`, `conditional`,
    /// `call`, `indirect_call`, `return`, `syscall` and so on.
    pub fn op(&self) -> Option<&'static str> {
        Some(self.instruction?.op.name())
    }

    /// The instruction, from the file of the code that ran.
    pub fn bytes(&self) -> Option<&'a [u8]> {
        Some(self.instruction?.bytes())
    }

    /// The instruction, disassembled. The spelling may change.
    pub fn asm(&self) -> Option<String> {
        Some(
            self.flow
                .code
                .disassemble(self.origin()?.0, self.instruction?),
        )
    }

    /// The demangled symbol that holds [`from`](Self::from).
    pub fn function(&self) -> Option<&'a str> {
        Some(self.symbol(self.origin()?)?.0)
    }

    /// How many bytes into that function it is.
    pub fn offset(&self) -> Option<u64> {
        Some(self.symbol(self.origin()?)?.1)
    }

    /// The demangled symbol that holds [`to`](Self::to).
    pub fn to_function(&self) -> Option<&'a str> {
        Some(self.symbol(self.target()?)?.0)
    }

    /// The file that was mapped at [`from`](Self::from), by its recorded path.
    pub fn binary(&self) -> Option<&'a str> {
        let (block, address) = self.origin()?;
        self.flow.code.locate(block, address)?.binary
    }

    /// The source file and the line of [`from`](Self::from), if the binary's DWARF has them.
    pub fn source_line(&self) -> Option<(&'a str, u32)> {
        let (block, address) = self.origin()?;
        let innermost = self.flow.code.source_frames(block, address).first()?;
        innermost.file.as_deref().zip(innermost.line)
    }

    /// Nanoseconds on the recording's clock, from the last timing packet before the last packet
    /// that told of the flow. Many steps share one time.
    pub fn time_ns(&self) -> Option<i64> {
        self.nanoseconds(self.moment.now.ticks)
    }

    /// That time, plus a guess for each instruction since the clock was read: two cycles, for
    /// Intel PT. It may be later than the next step's time.
    pub fn estimated_time_ns(&self) -> Option<i64> {
        self.nanoseconds(self.flow.estimated_ticks(&self.moment))
    }

    /// Which of the recording's streams of packets has it, from 0. As a rule there is one for each
    /// CPU, or for each thread. The counts and the segment are the buffer's own.
    pub fn buffer(&self) -> usize {
        self.buffer
    }

    /// The trace ID of the unit that traced it, for CoreSight.
    pub fn trace_id(&self) -> Option<u8> {
        Some(self.flow.buffers[self.buffer].source.as_ref()?.id)
    }

    /// The CPU that ran it, if the recording tells. One that was made by thread does not.
    pub fn cpu(&self) -> Option<u32> {
        self.flow.buffers[self.buffer].cpu
    }

    /// The process that ran, if the recording tells.
    pub fn pid(&self) -> Option<i64> {
        Some(self.task?.process()?.into())
    }

    /// The thread that ran, if the recording tells.
    pub fn tid(&self) -> Option<i64> {
        Some(self.task?.tid.into())
    }

    /// The instructions decoded in its buffer, up to and including this step.
    pub fn instruction_count(&self) -> u64 {
        self.moment.instructions
    }

    /// The core's cycles in its buffer while tracing was on, if the trace counts them.
    pub fn cycle_count(&self) -> Option<u64> {
        self.flow.has_cycles.then_some(self.moment.now.cycles)
    }

    /// How many steps of the kinds `error` and `gap` its buffer has had, this one included.
    pub fn segment(&self) -> u64 {
        self.moment.segment
    }

    /// The physical address of the page tables, if the trace has told it. Only Intel PT does.
    pub fn cr3(&self) -> Option<u64> {
        self.moment.cr3
    }

    /// Why the flow is unknown from here to the next `begin`: `overflow`, `data_lost`, `no_code`,
    /// `mismatch`, `endless_loop` or `damage`.
    pub fn error(&self) -> Option<&'static str> {
        match self.mark()?.what {
            What::Gap(gap) if gap.fault.is_error() => Some(gap.fault.name()),
            _ => None,
        }
    }

    /// The number that the hardware gave with this kind of step. For Intel PT, the kinds `ptwrite`,
    /// `mwait`, `pwre`, `pwrx` and `cbr` have one; for CoreSight, `interrupt`, `event` and
    /// `instrumentation`.
    pub fn payload(&self) -> Option<u64> {
        self.mark()?.what.payload()
    }

    /// The payload, the event or the error in words. The wording may change.
    pub fn meaning(&self) -> Option<String> {
        self.mark()?.what.words(self.flow)
    }

    fn mark(&self) -> Option<&'a Mark> {
        match self.subject {
            Subject::Mark(mark) => Some(mark),
            Subject::Within(_) | Subject::End(_) => None,
        }
    }

    fn origin(&self) -> Option<Place> {
        match self.subject {
            Subject::Within(run) | Subject::End(run) => {
                Some((run.block, self.instruction?.address))
            }
            Subject::Mark(mark) => Some((mark.blocks[0], mark.from?)),
        }
    }

    fn target(&self) -> Option<Place> {
        match self.subject {
            Subject::End(run) if self.is_taken() && run.next != BlockId::UNKNOWN => {
                Some((run.next, self.flow.code.address(run.next)))
            }
            Subject::Within(_) | Subject::End(_) => None,
            Subject::Mark(mark) => Some((mark.blocks[1], mark.to?)),
        }
    }

    fn symbol(&self, (block, address): Place) -> Option<(&'a str, u64)> {
        let location = self.flow.code.locate(block, address)?;
        Some((location.symbol?.name, location.offset))
    }

    fn nanoseconds(&self, ticks: u64) -> Option<i64> {
        Some(self.flow.nanoseconds(ticks)?.cast_signed())
    }
}

impl fmt::Debug for Step<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Step")
            .field("kind", &self.kind())
            .field("from", &self.from())
            .field("to", &self.to())
            .field("time_ns", &self.time_ns())
            .finish_non_exhaustive()
    }
}
