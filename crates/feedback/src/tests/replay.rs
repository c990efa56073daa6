//! A flow that is a list of the addresses that ran.

use std::io;
use std::ops::ControlFlow;
use std::sync::Arc;

use sillage_flow::{
    BlockId, Buffer, Code, Decoder, Flow, Graph, Job, Mode, Op, Options, PacketRow, Reader, Run,
    Sink, Slice, Space, Tally, Writer,
};

use crate::Counts;

/// Each stretch is a process and its addresses. Tracing stops between two, wherever it is.
#[derive(Clone)]
struct Replay(Vec<(i32, Vec<u64>)>);

pub fn replay(code: Code, stretches: Vec<(i32, Vec<u64>)>) -> (Arc<Flow>, Counts) {
    let flow = Arc::new(Flow {
        path: "trace".into(),
        format: "replay",
        code: Arc::new(code),
        buffers: vec![Buffer {
            slices: vec![Slice::default()],
            ..Buffer::default()
        }],
        decoder: Box::new(Replay(stretches)),
        timebase: None,
        has_cycles: false,
        nominal_ratio: 0,
        switch_address: None,
        thread_name: Box::new(|_, _| sillage_model::ThreadName::EMPTY),
    });
    let mut counts = Counts::default();
    Reader::new(&flow, Options::default(), 1).for_each(|piece| counts.add(&piece));
    (flow, counts)
}

impl Decoder for Replay {
    fn start(&self, _: usize, _: usize, _: Options) -> Box<dyn Job> {
        Box::new(self.clone())
    }

    fn count(&self, _: &Flow, _: usize) -> Vec<Tally> {
        Vec::new()
    }

    fn packets(
        &self,
        _: &Flow,
        _: usize,
        _: &mut dyn FnMut(PacketRow<'_>) -> ControlFlow<()>,
    ) -> io::Result<()> {
        Ok(())
    }
}

impl Job for Replay {
    fn resume(&mut self, flow: &Flow, graph: &mut Graph, out: &mut Writer) -> bool {
        for (pid, addresses) in &self.0 {
            graph.enter(&Space {
                pid: Some(*pid),
                since: 0,
                mode: Mode::Bits64,
            });
            let mut rest = &addresses[..];
            while let Some(&start) = rest.first() {
                let mut id = graph.place(start);
                if let Some(unreached) = flow.code.instructions(id).get(rest.len()) {
                    id = flow.code.cut(id, unreached.address).unwrap();
                }
                let block = flow.code.block(id);
                assert_eq!(rest[usize::from(block.instructions) - 1], block.last);
                rest = &rest[block.instructions.into()..];
                let is_taken = match block.op {
                    Op::Other => false,
                    Op::Conditional => rest.first() != Some(&block.end),
                    _ => true,
                };
                out.run(Run {
                    block: id,
                    next: rest.first().map_or(BlockId::UNKNOWN, |&it| graph.place(it)),
                    instructions: block.instructions,
                    op: block.op,
                    flags: u8::from(is_taken) * Run::TAKEN,
                });
            }
        }
        false
    }
}
