//! perf's samples of an Intel PT trace: each buffer's lines, merged by their times.

mod lane;
mod period;

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};
use std::io;

use sillage_flow::{Faults, Flow, Piece, Reader};

use super::flags;
use super::line::{Event, Line};
use super::stack::Stack;
use super::writer::{Author, NOBODY, Writer, thread_name};
use lane::Lane;

struct Queue<'a> {
    lane: Lane<'a>,
    /// What the lane's lines are from, and how many of them are written.
    piece: Option<Piece>,
    done: usize,
    /// It grows where the recorded trace is broken.
    stretch: u64,
}

pub struct Queues<'a> {
    flow: &'a Flow,
    reader: Reader,
    /// By buffer.
    queues: Vec<Queue<'a>>,
    /// The tick of each buffer's next line.
    order: BinaryHeap<Reverse<(u64, usize)>>,
    stacks: HashMap<(i32, Option<u32>), Stack>,
}

impl<'a> Queues<'a> {
    pub fn new(reader: Reader, writer: &Writer<'a>, faults: &mut Faults) -> Self {
        let (flow, options) = (writer.flow, writer.options);
        let branches = match options.last_branches {
            0 if writer.has_stacks => {
                options.branches | flags::CALL | flags::RETURN | flags::TRACE_BEGIN
            }
            0 => options.branches,
            _ => u16::MAX,
        };
        let queue = |_| Queue {
            lane: Lane::new(flow, options, branches),
            piece: None,
            done: 0,
            stretch: 0,
        };
        let mut it = Self {
            flow,
            reader,
            queues: flow.buffers.iter().map(queue).collect(),
            order: BinaryHeap::new(),
            stacks: HashMap::new(),
        };
        for buffer in 0..flow.buffers.len() {
            let next = it.next_order(buffer, faults);
            it.order.extend(next.map(|ticks| Reverse((ticks, buffer))));
        }
        it
    }

    /// `None` at the buffer's end. Without times, one buffer follows another.
    fn next_order(&mut self, buffer: usize, faults: &mut Faults) -> Option<u64> {
        let (queue, flow) = (&mut self.queues[buffer], self.flow);
        while queue.done == queue.lane.lines.len() {
            queue.piece = self.reader.next_of(buffer);
            let piece = queue.piece.as_ref()?;
            piece.marks().iter().for_each(|mark| faults.note(mark));
            queue.lane.read(piece);
            queue.done = 0;
        }
        let ticks = queue.lane.lines[queue.done].order.min(u64::MAX - 1);
        Some(flow.timebase.map_or(0, |_| ticks))
    }

    pub fn write_before(
        &mut self,
        limit: u64,
        writer: &mut Writer<'_>,
        faults: &mut Faults,
    ) -> io::Result<()> {
        while let Some(&Reverse((ticks, buffer))) = self.order.peek()
            && ticks < limit
        {
            self.order.pop();
            // A buffer keeps its turn through a tie.
            let rival = self.order.peek().map_or(u64::MAX, |it| it.0.0 + 1);
            let (limit, mut next) = (limit.min(rival), Some(ticks));
            while next.is_some_and(|ticks| ticks < limit) {
                self.write_piece(buffer, limit, writer)?;
                next = self.next_order(buffer, faults);
            }
            (self.order).extend(next.map(|ticks| Reverse((ticks, buffer))));
        }
        Ok(())
    }

    /// Writes at least one line, and those after it that are due.
    fn write_piece(
        &mut self,
        buffer: usize,
        limit: u64,
        writer: &mut Writer<'_>,
    ) -> io::Result<()> {
        let queue = &mut self.queues[buffer];
        let (flow, Some(piece)) = (writer.flow, &queue.piece) else {
            return Ok(());
        };
        let rest = &queue.lane.lines[queue.done..];
        let is_due = |line: &&Line| line.order < limit || flow.timebase.is_none();
        let lines = &rest[..1 + rest[1..].iter().take_while(is_due).count()];
        let (task, cpu) = (piece.task().unwrap_or(NOBODY), flow.buffers[buffer].cpu);
        let name = |line: &Line| thread_name(flow, task.tid, line.ticks);
        let first_name = name(&lines[0]);
        let is_renamed = first_name != name(&lines[lines.len() - 1]);
        let mut author = Author::new(task, cpu, first_name, piece.marks());
        // Each CPU has an idle thread of its own, and all have the id 0.
        let key = (task.tid, cpu.filter(|_| task.tid == 0));
        let stack = self.stacks.entry(key).or_default();
        let plain = writer.plain_branches.filter(|_| !is_renamed);
        let mut rest = lines;
        while let Some(line) = rest.split_off_first() {
            if is_renamed && author.name != name(line) {
                (author.name, author.heads) = (name(line), Default::default());
            }
            match line.event {
                Event::Error => queue.stretch += u64::from(writer.error(line, &author)),
                Event::Branch if writer.has_stacks => {
                    let (stretch, most) = ((buffer, queue.stretch), writer.options.last_branches);
                    stack.follow(line, stretch, most, &flow.code);
                    if line.flags & writer.options.branches != 0 {
                        writer.line(line, &mut author, stack);
                    }
                }
                _ => writer.line(line, &mut author, stack),
            }
            if let Some(kind) = plain.filter(|_| line.event == Event::Branch) {
                rest = &rest[writer.more_branches(rest, kind)..];
            }
            writer.write_if_full()?;
        }
        queue.done += lines.len();
        Ok(())
    }
}
