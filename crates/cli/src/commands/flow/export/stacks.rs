//! Folded stacks and flame graphs.

use sillage_flow::Faults;
use sillage_flow::calls::{Amounts, CallTree};
use sillage_model::Severity;
use sillage_model::words::count;
use sillage_profile::{MOST_CALL_DEPTH, Measure};
use sillage_render::flow::thread_name;

use super::Made;
use crate::commands::flow::args::{Form, Weight};
use crate::commands::flow::{Request, tree};
use crate::commands::plot;
use crate::report::{self, Failure};

pub fn make(request: &Request<'_>, form: Form) -> Result<(Made, Faults), Failure> {
    let (arguments, flow) = (request.arguments, request.flow);
    let weight = arguments.weight.unwrap_or(Weight::Instructions);
    weight.check("--weight", flow).map_err(Failure::Usage)?;
    let (trees, functions, faults) = tree::build(request);
    let labels = Vec::from_iter(functions.all().iter().map(|function| function.label()));
    let measure = Measure {
        name: weight.word(),
        is_time: weight == Weight::Time,
        weigh: |amounts: Amounts| weight.of(amounts),
    };
    let thread_of = |tree: &CallTree| tree.task.map(|task| thread_name(flow, task, tree.end));
    let (profile, is_cut) =
        sillage_profile::of_calls(&trees, &functions, &labels, measure, thread_of);
    if is_cut {
        let message =
            format!("calls more than {MOST_CALL_DEPTH} deep count as their callers' own work");
        report::say(Severity::Warning, &message);
    }
    let made = match form {
        _ if trees.is_empty() => Err(super::nothing_to_write()),
        _ if profile.total.weight == 0 => Err(Failure::Usage(
            "what ran is shorter than a step of the trace's clock; use --weight instructions"
                .into(),
        )),
        Form::Folded => Ok(sillage_export::folded_stacks(&profile)),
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
