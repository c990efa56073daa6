//! Samples, each with its stack and its last branches.

use serde_json::{Value, json};
use sillage_flow::samples::Sample;
use sillage_flow::{ByBlock, Flow};
use sillage_model::ByteBuffer;

use super::cells::{Cells, Form};
use super::{put_address, put_place, put_text, put_time, put_who};

/// Of a sample's stack, from the innermost.
const MOST_FRAMES: usize = 1024;

pub struct SampleRows<'a> {
    flow: &'a Flow,
    form: Form,
    addresses: ByBlock<Box<[u64]>>,
    pub out: ByteBuffer,
}

impl<'a> SampleRows<'a> {
    pub const COLUMNS: &'static str =
        "time_ns,cpu,pid,tid,address,function,offset,binary,instructions,stack,branches";

    pub fn new(flow: &'a Flow, form: Form) -> Self {
        Self {
            flow,
            form,
            addresses: ByBlock::default(),
            out: ByteBuffer::default(),
        }
    }

    pub fn write(&mut self, sample: &Sample<'_>) {
        let (flow, code, stack, out) = (self.flow, &self.flow.code, sample.stack, &mut self.out);
        let addresses = || {
            code.instructions(sample.block)
                .iter()
                .map(|it| it.address)
                .collect()
        };
        let address = self.addresses.get(sample.block, addresses)[usize::from(sample.index)];
        let time = Some(sample.nanoseconds).filter(|&time| time != 0);
        let names = (stack.frames.iter().rev().take(MOST_FRAMES))
            .map(|frame| sample.functions.get(frame.function).label());
        if self.form == Form::Text {
            put_time(time, out);
            put_who(flow, stack.cpu, stack.task, sample.nanoseconds, out);
            put_place(flow, sample.block, address, out);
            for name in names.skip(1) {
                out.put(b" < ");
                put_text(&name, out);
            }
            for (index, branch) in sample.branches.iter().enumerate() {
                out.put(if index == 0 { b"  after " } else { b" " });
                put_address(branch.from(code), out);
                out.put(b"=>");
                put_address(branch.to(code).unwrap_or(0), out);
            }
            return out.push(b'\n');
        }
        let (cells, location) = (
            &mut Cells {
                form: self.form,
                out,
            },
            code.locate(sample.block, address),
        );
        let symbol = location.and_then(|it| it.symbol.map(|symbol| (symbol.name, it.offset)));
        cells.first(|cells| cells.big("time_ns", time));
        cells.thread(stack.cpu, stack.task);
        cells.address("address", Some(address));
        cells.text("function", symbol.map(|(name, _)| name));
        cells.small("offset", symbol.map(|(_, offset)| offset.cast_signed()));
        cells.text("binary", location.and_then(|it| it.binary));
        cells.big("instructions", Some(sample.instructions));
        cells.nested("stack", &names.collect());
        let branches = (sample.branches.iter())
            .map(|it| json!({ "from": cells.big_value(Some(it.from(code))), "to": cells.big_value(it.to(code)) }));
        let branches: Value = branches.collect();
        cells.nested("branches", &branches);
        cells.end();
    }
}
