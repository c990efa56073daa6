//! A profile from the call trees of an instruction trace.

use std::borrow::Cow;
use std::sync::Arc;

use sillage_flow::calls::{Amounts, CallTree, Functions};

use crate::{Function, Profile};

/// Of a stack. What is deeper counts as its caller's own work.
pub const MOST_CALL_DEPTH: usize = 1024;

/// What the stacks are weighed by.
pub struct Measure<'a, F> {
    pub name: &'a str,
    pub is_time: bool,
    pub weigh: F,
}

/// `labels` are those of `functions`, in their order. Also tells whether a stack was cut at
/// [`MOST_CALL_DEPTH`].
pub fn of_calls<'a>(
    trees: &[CallTree],
    functions: &Functions<'a>,
    labels: &'a [Cow<'a, str>],
    measure: Measure<'a, impl Fn(Amounts) -> u64>,
    thread_of: impl Fn(&CallTree) -> Option<String>,
) -> (Profile<'a>, bool) {
    let functions = (functions.all().iter().zip(labels)).map(|(function, label)| Function {
        name: (function.name.is_some() || function.offset.is_some()).then_some(label),
        binary: function.binary,
        is_kernel: function.is_kernel,
        is_inlined: false,
    });
    let (mut stacks, mut is_cut) = (Vec::new(), false);
    for tree in trees {
        let thread = thread_of(tree).filter(|name| !name.is_empty());
        let (thread, mut path) = (
            Arc::from(thread.as_deref().unwrap_or("[unknown]")),
            Vec::new(),
        );
        for (depth, node) in tree
            .walk(MOST_CALL_DEPTH)
            .map(|(depth, index)| (depth, &tree.nodes[index]))
        {
            path.truncate(depth);
            path.push(node.function.0);
            let amounts = if path.len() == MOST_CALL_DEPTH {
                is_cut |= !node.children.is_empty();
                node.total
            } else {
                node.own
            };
            let amount = (measure.weigh)(amounts);
            stacks.extend((amount > 0).then(|| (Arc::clone(&thread), path[..].into(), amount)));
        }
    }
    let functions = Vec::from_iter(functions);
    let profile = Profile::exact(measure.name, measure.is_time, &functions, stacks);
    (profile, is_cut)
}
