//! Folded stacks and flame graphs.

use std::borrow::Cow;
use std::sync::Arc;

use sillage_flow::Faults;
use sillage_flow::calls::{CallTree, Functions};
use sillage_model::Severity;
use sillage_profile::{Function, Profile};
use sillage_render::escape::for_terminal;
use sillage_render::flow::thread_name;

use super::Made;
use crate::commands::flow::args::{Form, Weight};
use crate::commands::flow::{Request, tree};
use crate::commands::plot;
use crate::report::{self, Failure, count};

/// Of a stack. What is deeper counts as its caller's own work.
const MOST_DEPTH: usize = 1024;

pub fn make(request: &Request<'_>, form: Form) -> Result<(Made, Faults), Failure> {
    let (arguments, flow) = (request.arguments, request.flow);
    let weight = arguments.weight.unwrap_or(Weight::Instructions);
    weight
        .check(flow)
        .map_err(|cause| Failure::Usage(cause.into()))?;
    let (trees, functions, faults) = tree::build(request);
    let labels = Vec::from_iter(functions.all().iter().map(|function| function.label()));
    let profile = profile(request, &trees, &functions, &labels, weight);
    let made = match form {
        _ if trees.is_empty() => Err(super::nothing_to_write()),
        _ if profile.total.weight == 0 => Err(Failure::Usage(
            "what ran is shorter than a step of the trace's clock; use --weight instructions"
                .into(),
        )),
        Form::Folded => Ok(folded(&profile)),
        _ => {
            let remark = match faults.gaps() {
                0 => String::new(),
                gaps => format!("; the flow has {}", count(gaps, "gap")),
            };
            let title = plot::title(std::slice::from_ref(&arguments.trace));
            let (width, is_dark) = (arguments.width.unwrap_or(1200), arguments.dark);
            Ok(sillage_export::flame_graph(
                &profile, &title, &remark, width, is_dark,
            ))
        }
    };
    Ok((made, faults))
}

fn folded(profile: &Profile<'_>) -> String {
    let lines = profile.folded().into_iter();
    lines
        .map(|(stack, weight)| format!("{} {weight}\n", for_terminal(&stack)))
        .collect()
}

fn profile<'a>(
    request: &Request<'_>,
    trees: &[CallTree],
    functions: &Functions<'a>,
    labels: &'a [Cow<'a, str>],
    weight: Weight,
) -> Profile<'a> {
    let functions = (functions.all().iter().zip(labels)).map(|(function, label)| Function {
        name: (function.name.is_some() || function.offset.is_some()).then_some(label),
        binary: function.binary,
        is_kernel: function.is_kernel,
        is_inlined: false,
    });
    let (mut stacks, mut is_cut) = (Vec::new(), false);
    for tree in trees {
        let thread = tree
            .task
            .map(|task| thread_name(request.flow, task, tree.end))
            .filter(|name| !name.is_empty());
        let (thread, mut path) = (
            Arc::from(thread.as_deref().unwrap_or("[unknown]")),
            Vec::new(),
        );
        for (depth, node) in tree
            .walk(MOST_DEPTH)
            .map(|(depth, index)| (depth, &tree.nodes[index]))
        {
            path.truncate(depth);
            path.push(node.function.0);
            let amounts = if path.len() == MOST_DEPTH {
                is_cut |= !node.children.is_empty();
                node.total
            } else {
                node.own
            };
            let amount = weight.of(amounts);
            stacks.extend((amount > 0).then(|| (Arc::clone(&thread), path[..].into(), amount)));
        }
    }
    if is_cut {
        let message = format!("calls more than {MOST_DEPTH} deep count as their callers' own work");
        report::say(Severity::Warning, &message);
    }
    Profile::exact(
        weight.word(),
        weight == Weight::Time,
        &Vec::from_iter(functions),
        stacks,
    )
}
