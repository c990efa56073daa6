//! Call trees: a line for each path.

use std::ops::ControlFlow;

use sillage_flow::Flow;
use sillage_flow::calls::{CallTree, Functions, TreeNode};
use sillage_model::ByteBuffer;

use super::cells::{Cells, Form};
use super::{put_text, thread_label};
use crate::number::put_unsigned;

/// Deeper calls are indented no further, and have their depth in front.
const MOST_INDENTED: usize = 64;
const WRITTEN_AT_ONCE: usize = 64 << 10;

pub struct TreeRows<'a> {
    pub flow: &'a Flow,
    pub functions: &'a Functions<'a>,
    pub form: Form,
    pub most_depth: usize,
}

impl TreeRows<'_> {
    pub const COLUMNS: &'static str = "id,parent,pid,tid,depth,function,binary,calls,instructions,self_instructions,\
        total_ns,self_ns,cycles,self_cycles";

    /// `drain` takes the lines so far, and whether they are one line that is no row.
    pub fn write(
        &self,
        trees: &[CallTree],
        mut drain: impl FnMut(&mut ByteBuffer, bool) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let (out, mut id) = (&mut ByteBuffer::default(), 0);
        for tree in trees {
            if self.form == Form::Text {
                self.put_heading(tree, out);
                drain(out, true)?;
            }
            let mut ids = Vec::new();
            for (depth, index) in tree.walk(self.most_depth) {
                ids.truncate(depth);
                match self.form {
                    Form::Text => self.put_line(tree, depth, &tree.nodes[index], out),
                    _ => self.put_row(
                        tree,
                        [Some(id), ids.last().copied()],
                        depth,
                        &tree.nodes[index],
                        out,
                    ),
                }
                ids.push(id);
                id += 1;
                if out.len() >= WRITTEN_AT_ONCE {
                    drain(out, false)?;
                }
            }
            drain(out, false)?;
        }
        ControlFlow::Continue(())
    }

    /// Each column's heading and value.
    #[inline(always)]
    fn columns(&self, node: &TreeNode) -> impl Iterator<Item = (&'static str, u64)> {
        let columns = [
            Some(("instructions", node.total.instructions)),
            Some(("self", node.own.instructions)),
            Some(("calls", node.calls)),
            self.flow.timebase.map(|_| ("ns", node.total.nanoseconds)),
            self.flow
                .has_cycles
                .then_some(("cycles", node.total.cycles)),
        ];
        columns.into_iter().flatten()
    }

    fn put_heading(&self, tree: &CallTree, out: &mut ByteBuffer) {
        let names: String = self
            .columns(&tree.nodes[0])
            .map(|(name, _)| format!(" {name:>12}"))
            .collect();
        put_text(
            &format!(
                " share{names}  {}",
                thread_label(self.flow, tree.task, tree.end)
            ),
            out,
        );
        out.push(b'\n');
    }

    fn put_line(&self, tree: &CallTree, depth: usize, node: &TreeNode, out: &mut ByteBuffer) {
        let put_right = |value: u64, width: usize, out: &mut ByteBuffer| {
            let digits = value.checked_ilog10().unwrap_or(0) as usize + 1;
            out.put_first(&[b' '; 16], width.saturating_sub(digits));
            put_unsigned(value, out);
        };
        let whole = tree.nodes[0].total.instructions.max(1);
        let tenths = (node.total.instructions as f64 / whole as f64 * 1000.0).round() as u64;
        put_right(tenths / 10, 3, out);
        out.put(&[b'.', b'0' + (tenths % 10) as u8, b'%']);
        for (_, value) in self.columns(node) {
            out.push(b' ');
            put_right(value, 12, out);
        }
        out.put_first(
            &[b' '; 2 * MOST_INDENTED + 2],
            2 * depth.min(MOST_INDENTED) + 2,
        );
        if depth > MOST_INDENTED {
            out.put(format!("[{depth}] ").as_bytes());
        }
        put_text(&self.functions.get(node.function).label(), out);
        out.push(b'\n');
    }

    fn put_row(
        &self,
        tree: &CallTree,
        [id, parent]: [Option<i64>; 2],
        depth: usize,
        node: &TreeNode,
        out: &mut ByteBuffer,
    ) {
        let (cells, function) = (
            &mut Cells {
                form: self.form,
                out,
            },
            self.functions.get(node.function),
        );
        cells.first(|cells| cells.small("id", id));
        cells.small("parent", parent);
        cells.small(
            "pid",
            tree.task.and_then(|task| task.process()).map(i64::from),
        );
        cells.small("tid", tree.task.map(|task| task.tid.into()));
        cells.small("depth", Some(depth as i64));
        cells.text("function", Some(&function.label()));
        cells.text("binary", function.binary);
        cells.big("calls", Some(node.calls));
        cells.big("instructions", Some(node.total.instructions));
        cells.big("self_instructions", Some(node.own.instructions));
        cells.big(
            "total_ns",
            self.flow.timebase.map(|_| node.total.nanoseconds),
        );
        cells.big("self_ns", self.flow.timebase.map(|_| node.own.nanoseconds));
        cells.big("cycles", self.flow.has_cycles.then_some(node.total.cycles));
        cells.big(
            "self_cycles",
            self.flow.has_cycles.then_some(node.own.cycles),
        );
        cells.end();
    }
}
