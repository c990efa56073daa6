//! An instruction trace as text, JSON and CSV.

mod calls;
mod cells;
mod packets;
mod ranked;
mod samples;
mod steps;
mod tree;

use sillage_flow::{BlockId, Flow, Task};
use sillage_model::ByteBuffer;

use crate::escape::put_for_terminal;
use crate::number::put_hex;
use crate::time::put_seconds;
pub use calls::CallRows;
pub use cells::Form;
pub use packets::{PACKET_COLUMNS, put_packet};
pub use ranked::{put_ranked, ranked_columns};
pub use samples::SampleRows;
pub use steps::{Detail, StepRows};
pub use tree::TreeRows;

/// Its name at a time and its id, as in `mix/4242`.
pub fn thread_label(flow: &Flow, task: Option<Task>, nanoseconds: u64) -> String {
    let Some(task) = task else {
        return "[unknown]".into();
    };
    format!("{}/{}", thread_name(flow, task, nanoseconds), task.tid)
}

/// 0 stands for no time.
pub fn thread_name(flow: &Flow, task: Task, nanoseconds: u64) -> String {
    let name = (flow.thread_name)(
        task.tid,
        if nanoseconds == 0 {
            u64::MAX
        } else {
            nanoseconds
        },
    );
    match name.as_bytes() {
        [] if task.tid == 0 => "swapper".into(),
        name => String::from_utf8_lossy(name).into(),
    }
}

/// What follows the time on a line: the CPU and the thread, as far as they are known.
fn put_who(
    flow: &Flow,
    cpu: Option<u32>,
    task: Option<Task>,
    nanoseconds: u64,
    out: &mut ByteBuffer,
) {
    if let Some(cpu) = cpu {
        out.put(format!("cpu{cpu} ").as_bytes());
    }
    if task.is_some() {
        put_text(&thread_label(flow, task, nanoseconds), out);
        out.push(b' ');
    }
}

#[inline(always)]
fn put_time(nanoseconds: Option<u64>, out: &mut ByteBuffer) {
    if let Some(nanoseconds) = nanoseconds {
        put_seconds(nanoseconds.cast_signed(), out);
        out.push(b' ');
    }
}

fn put_text(text: &str, out: &mut ByteBuffer) {
    put_for_terminal(text.as_bytes(), false, out);
}

fn put_address(address: u64, out: &mut ByteBuffer) {
    out.put(b"0x");
    put_hex(address, b'a', out);
}

/// An address in the binary of `block`, and its function or else that binary.
fn put_place(flow: &Flow, block: BlockId, address: u64, out: &mut ByteBuffer) {
    put_address(address, out);
    let Some(location) = flow.code.locate(block, address) else {
        return;
    };
    let (name, offset) = match (location.symbol, location.binary) {
        (Some(symbol), _) => (symbol.name.into(), location.offset),
        (None, Some(name)) if name.starts_with('[') => (name.into(), 0),
        (None, Some(path)) => (
            format!("[{}]", path.rsplit('/').next().unwrap_or(path)),
            location.file_address,
        ),
        (None, None) => return,
    };
    out.push(b' ');
    put_text(&name, out);
    if offset != 0 {
        out.push(b'+');
        put_address(offset, out);
    }
}
