//! `flow --show tree`.

use std::ops::ControlFlow;

use sillage_flow::Faults;
use sillage_flow::calls::{CallTree, Functions, MOST_NODES, TreeBuilder};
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

pub fn run(request: &Request<'_>) -> Result<Faults, Failure> {
    let (arguments, (trees, functions, faults)) = (request.arguments, build(request));
    let mut stream = Stream::new(&arguments.output, TreeRows::COLUMNS, arguments.limit)?;
    let rows = TreeRows {
        flow: request.flow,
        functions: &functions,
        form: stream.form,
        most_depth: arguments
            .depth
            .map_or(usize::MAX, |depth| depth.get() as usize),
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
