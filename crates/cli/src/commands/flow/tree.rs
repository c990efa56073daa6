//! `flow --show tree`.

use std::ops::ControlFlow;

use sillage_flow::Faults;
use sillage_flow::calls::{CallTree, Functions, MOST_NODES, TreeBuilder, TreeNode};
use sillage_model::{ByteBuffer, Severity};
use sillage_render::flow::TreeRows;

use super::Request;
use super::stream::Stream;
use crate::report::{self, Failure};

pub fn build<'a>(request: &Request<'a>) -> (Vec<CallTree>, Functions<'a>, Faults) {
    let mut builder = TreeBuilder::new(request.flow);
    let faults = request.read_all(|part| builder.add(&part.piece, part.is_chosen));
    let (trees, functions) = finish(builder);
    (trees, functions, faults)
}

pub fn finish(builder: TreeBuilder<'_>) -> (Vec<CallTree>, Functions<'_>) {
    let (trees, functions, is_cut) = builder.finish();
    if is_cut {
        let message = format!(
            "the limit of {MOST_NODES} paths of calls was reached, and calls by other paths count as their callers' own work; a filter avoids this"
        );
        report::say(Severity::Warning, &message);
    }
    (trees, functions)
}

/// Leaves so many `levels` of each path, from its first node that `is_named`.
fn prune(tree: &mut CallTree, levels: usize, is_named: impl Fn(&TreeNode) -> bool) {
    let mut pending = Vec::from_iter(tree.nodes[0].children.iter().map(|&index| (index, 0_usize)));
    while let Some((index, above)) = pending.pop() {
        let node = &mut tree.nodes[index as usize];
        let level = above + usize::from(above > 0 || is_named(node));
        if level == levels {
            node.children.clear();
        }
        pending.extend(node.children.iter().map(|&child| (child, level)));
    }
}

pub fn run(request: &Request<'_>) -> Result<Faults, Failure> {
    let (arguments, (mut trees, functions, faults)) = (request.arguments, build(request));
    let mut most_depth = arguments
        .depth
        .map_or(usize::MAX, |depth| depth.get() as usize);
    if arguments.depth.is_some() && !arguments.function.is_empty() {
        let is_named = |node: &TreeNode| (request.is_named)(&functions.get(node.function).label());
        for tree in &mut trees {
            prune(tree, most_depth, is_named);
        }
        most_depth = usize::MAX;
    }
    let mut stream = Stream::new(&arguments.output, TreeRows::COLUMNS, arguments.limit)?;
    let rows = TreeRows {
        flow: request.flow,
        functions: &functions,
        form: stream.form,
        most_depth,
    };
    _ = rows.write(
        &trees,
        |text: &mut ByteBuffer, is_heading| -> ControlFlow<()> {
            stream.allow(u64::from(is_heading));
            let flow = stream.write(text.as_slice());
            text.clear();
            flow
        },
    );
    stream.finish()?;
    Ok(faults)
}
