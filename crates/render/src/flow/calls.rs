//! Each call. Text nests them as they begin; a row for a program is written when its call ends.

use sillage_flow::calls::{Entry, Exit, Frame, Functions, Listener, Reading, Stack};
use sillage_flow::{Flow, Step, Steps, What};
use sillage_model::ByteBuffer;

use super::cells::{Cells, Form, kept};
use super::{put_text, put_time, put_who};
use crate::literal::Literal;
use crate::number::put_unsigned;

/// Deeper calls are indented no further, and have their depth in front.
const MOST_INDENTED: usize = 64;

pub struct CallRows<'a> {
    flow: &'a Flow,
    form: Form,
    most_depth: usize,
    /// By function.
    names: Vec<Literal>,
    /// By thread: for each of its frames, the depth at which it is shown, if it is.
    shown: Vec<Vec<Option<usize>>>,
    who: Literal,
    /// The last line opens a call. It is that of this thread, and starts here in `out`.
    opened: Option<(usize, usize)>,
    pub is_chosen: bool,
    pub out: ByteBuffer,
}

impl<'a> CallRows<'a> {
    pub const COLUMNS: &'static str = "function,binary,cpu,pid,tid,depth,entry,exit,begin_ns,end_ns,duration_ns,begin_instruction,instructions,cycles";

    pub fn new(flow: &'a Flow, form: Form, most_depth: usize) -> Self {
        Self {
            flow,
            form,
            most_depth,
            names: Vec::new(),
            shown: Vec::new(),
            who: Literal::default(),
            opened: None,
            is_chosen: true,
            out: ByteBuffer::default(),
        }
    }

    /// Called before each piece of a thread.
    pub fn turn_to(&mut self, stack: &Stack, cpu: Option<u32>, nanoseconds: u64) {
        self.who = kept(self.form, |cells| match cells.form {
            Form::Text => put_who(self.flow, cpu, stack.task, nanoseconds, cells.out),
            _ => cells.thread(cpu, stack.task),
        });
    }

    /// Gives `write` the lines that will not change.
    pub fn drain<T>(&mut self, write: impl FnOnce(&[u8]) -> T) -> T {
        let end = self
            .opened
            .as_mut()
            .map_or(self.out.len(), |(_, start)| std::mem::take(start));
        let (outcome, rest) = (write(&self.out.as_slice()[..end]), self.out.len() - end);
        self.out.as_mut_slice().copy_within(end.., 0);
        self.out.truncate(rest);
        outcome
    }

    #[inline(always)]
    fn put_name(&mut self, frame: &Frame, functions: &Functions<'_>) {
        for function in &functions.all()[self.names.len()..] {
            self.names.push(kept(self.form, |cells| match cells.form {
                Form::Text => put_text(&function.label(), cells.out),
                _ => {
                    cells.first(|cells| cells.text("function", Some(&function.label())));
                    cells.text("binary", function.binary);
                }
            }));
        }
        self.names[frame.function.0 as usize].put(&mut self.out);
    }

    #[inline(always)]
    fn start_line(&mut self, nanoseconds: u64, depth: usize) {
        put_time(Some(nanoseconds).filter(|&time| time != 0), &mut self.out);
        self.who.put(&mut self.out);
        self.out
            .put_first(&[b' '; 2 * MOST_INDENTED], 2 * depth.min(MOST_INDENTED));
        if depth > MOST_INDENTED {
            self.out.put(format!("[{depth}] ").as_bytes());
        }
    }

    #[inline(always)]
    fn put_amounts(&mut self, frame: &Frame, stack: &Stack, exit: Exit) {
        let (began, now, out) = (frame.began, stack.now, &mut self.out);
        put_unsigned(now.instructions - began.instructions, out);
        out.put(if now.instructions - began.instructions == 1 {
            b" instruction"
        } else {
            b" instructions"
        });
        if began.nanoseconds != 0 {
            out.put(b", ");
            put_unsigned(now.nanoseconds - began.nanoseconds, out);
            out.put(b" ns");
        }
        out.put(ending(exit));
    }
}

/// Of a call's line of text.
#[inline(always)]
pub(super) fn ending(exit: Exit) -> &'static [u8] {
    match exit {
        Exit::Return => b"\n",
        Exit::Jump => b", then a jump\n",
        Exit::Unwound => b", unwound\n",
        Exit::Gap => b", up to a gap\n",
        Exit::End => b", up to the end of the trace\n",
    }
}

/// Those of [`CallRows::COLUMNS`] from `depth` on.
#[inline(always)]
pub(super) fn put_call_cells(
    cells: &mut Cells<'_>,
    depth: usize,
    (entry, began): (Entry, Reading),
    (exit, ended): (Exit, Reading),
    has_cycles: bool,
) {
    let begin = Some(began.nanoseconds).filter(|&time| time != 0);
    cells.small("depth", Some(depth as i64));
    cells.word("entry", Some(entry.name()));
    cells.word("exit", Some(exit.name()));
    cells.big("begin_ns", begin);
    cells.big("end_ns", Some(ended.nanoseconds).filter(|&time| time != 0));
    cells.big(
        "duration_ns",
        begin.map(|begin| ended.nanoseconds.saturating_sub(begin)),
    );
    cells.big("begin_instruction", Some(began.instructions));
    cells.big(
        "instructions",
        Some(ended.instructions - began.instructions),
    );
    cells.big(
        "cycles",
        has_cycles.then(|| ended.cycles.wrapping_sub(began.cycles)),
    );
}

impl Listener for CallRows<'_> {
    #[inline(always)]
    fn enter(&mut self, stack: &Stack, functions: &Functions<'_>) {
        self.shown
            .resize_with(self.shown.len().max(stack.index + 1), Vec::new);
        let (shown, frame) = (
            &mut self.shown[stack.index],
            &stack.frames[stack.frames.len() - 1],
        );
        let depth = shown.last().copied().flatten().map_or(0, |depth| depth + 1);
        shown.push(Some(depth).filter(|_| self.is_chosen));
        if !self.is_chosen || depth >= self.most_depth || self.form != Form::Text {
            return;
        }
        self.opened = Some((stack.index, self.out.len()));
        self.start_line(frame.began.nanoseconds, depth);
        self.put_name(frame, functions);
        self.out.put(match frame.entry {
            Entry::Call | Entry::Jump => b" {\n",
            Entry::SystemCall => b" (system call) {\n",
            Entry::Interrupt => b" (interrupt) {\n",
            Entry::Untraced => b" (from untraced code) {\n",
            Entry::Unknown => b" (already running) {\n",
        });
    }

    #[inline(always)]
    fn leave(&mut self, stack: &Stack, functions: &Functions<'_>, exit: Exit) {
        let Some(depth) = self.shown[stack.index]
            .pop()
            .flatten()
            .filter(|&depth| depth < self.most_depth)
        else {
            return;
        };
        let (frame, now) = (&stack.frames[stack.frames.len() - 1], stack.now);
        if exit == Exit::End {
            self.turn_to(stack, stack.cpu, now.nanoseconds);
        }
        if self.form == Form::Text {
            if self
                .opened
                .take()
                .is_some_and(|(thread, _)| thread == stack.index)
            {
                self.out.truncate(self.out.len() - b" {\n".len());
            } else {
                self.start_line(now.nanoseconds, depth);
                self.out.put(b"} ");
                self.put_name(frame, functions);
            }
            self.out.put(b": ");
            return self.put_amounts(frame, stack, exit);
        }
        self.put_name(frame, functions);
        self.who.put(&mut self.out);
        let mut cells = Cells {
            form: self.form,
            out: &mut self.out,
        };
        let (began, has_cycles) = (frame.began, self.flow.has_cycles);
        put_call_cells(
            &mut cells,
            depth,
            (frame.entry, began),
            (exit, now),
            has_cycles,
        );
        cells.end();
    }

    #[inline(always)]
    fn step(&mut self, _: &Stack, _: &Functions<'_>, step: Step<'_>, steps: &Steps<'_>) {
        if let Step::Mark(mark) = step
            && let What::Gap(gap) = mark.what
            && self.is_chosen
            && self.form == Form::Text
        {
            self.opened = None;
            self.start_line(
                self.flow.nanoseconds(steps.moment.now.ticks).unwrap_or(0),
                0,
            );
            self.out.put(format!("--- gap: {}\n", gap.cause).as_bytes());
        }
    }
}
