//! What each function itself took: by samples, or exactly in an instruction trace.

use std::ops::ControlFlow;
use std::sync::Arc;

use sillage_analysis::diff::{Amount, Key, Kind, Measure, Run};
use sillage_flow::Flow;
use sillage_flow::calls::TreeBuilder;
use sillage_profile::Pass;
use sillage_system::{Filter, Matcher, System};

use crate::commands::flow::{self, Weight};
use crate::commands::rows::RowArgs;
use crate::report::{self, Failure, Status};

fn add(run: &mut Run, name: &str, amount: Amount) {
    let key = Key {
        kind: Kind::Function,
        name: name.into(),
        thread: None,
        measure: Measure::Own,
    };
    run.amounts.entry(key).or_default().merge(amount);
}

pub fn of_flow(
    flow: &Arc<Flow>,
    shift: i64,
    rows: &RowArgs,
    weight: Weight,
    jobs: usize,
) -> Result<(Run, Status), Failure> {
    weight
        .check("--weight", flow)
        .map_err(|cause| Failure::Usage(format!("{}: {cause}", flow.path.display())))?;
    let choice = flow::choice::filtered(flow, &rows.thread, &rows.cpu, &rows.range, shift)?;
    let (mut builder, mut parts) = (TreeBuilder::new(flow), choice.parts(flow, jobs));
    parts
        .by_ref()
        .for_each(|part| builder.add(&part.piece, part.is_chosen));
    let (trees, functions) = flow::tree::finish(builder);
    let mut sums = vec![(0, 0); functions.all().len()];
    for node in trees
        .iter()
        .flat_map(|tree| tree.walk(usize::MAX).map(|(_, index)| &tree.nodes[index]))
    {
        let (own, calls) = &mut sums[node.function.0 as usize];
        (*own, *calls) = (*own + weight.of(node.own), *calls + node.calls);
    }
    let function_unit = (!matches!(weight, Weight::Time)).then(|| weight.word().into());
    let mut run = Run {
        function_unit,
        ..Run::default()
    };
    for (function, (own, calls)) in functions.all().iter().zip(sums) {
        add(&mut run, &function.label(), Amount::exact(own, calls));
    }
    Ok((run, report::show_flow_notices(flow, &parts.faults)))
}

pub fn add_samples(
    run: &mut Run,
    system: &System,
    filter: &Filter,
    jobs: usize,
) -> Result<(), Failure> {
    if !system.classes().iter().any(sillage_profile::is_sample) {
        return Ok(());
    }
    let matcher = Matcher::new(system, filter).map_err(|it| Failure::Usage(it.to_string()))?;
    let pass = Pass {
        matcher: &matcher,
        keep: &|event| sillage_profile::is_sample(event.class),
        has_inlined: false,
        jobs,
    };
    if let Some(profile) =
        sillage_profile::gather(system, &pass, |_| ControlFlow::Continue(())).first()
    {
        run.function_unit = (!profile.is_time).then(|| profile.event.into());
        for row in profile.rows() {
            add(
                run,
                &row.function.label(),
                Amount::sampled(row.own.weight, row.own.samples),
            );
        }
    }
    Ok(())
}
