//! From the filters to a choice of the flow.

use std::sync::Arc;

use sillage_flow::{Choice, Flow, Task};
use sillage_model::words::count;
use sillage_model::{Recording, Severity};
use sillage_render::flow::{thread_label, thread_name};
use sillage_render::{TimeStyle, Times};
use sillage_system::{NamePattern, ThreadChoice, no_such_thread};

use crate::range::RangeArgs;
use crate::report::{self, Failure};

/// `range` is in times that are `shift` nanoseconds later than the flow's own.
pub fn filtered<'a>(
    flow: &Flow,
    threads: &[String],
    cpus: &[u32],
    range: &RangeArgs,
    shift: i64,
) -> Result<Choice<'a>, Failure> {
    if range.is_given() && flow.timebase.is_none() {
        return Err(Failure::Usage(
            "--begin and --end need times, and this trace has none".into(),
        ));
    }
    let starts = flow
        .buffers
        .iter()
        .filter_map(|buffer| flow.nanoseconds(buffer.slices.first()?.begin));
    let times = Times::new(&Recording::default(), TimeStyle::Seconds);
    let first_time = || Some(starts.min()?.cast_signed().saturating_add(shift));
    let (begin, end) = range.resolve_from(first_time, &times)?;
    let unshifted = |time: i64| time.saturating_sub(shift).max(0).cast_unsigned();
    for cpu in cpus
        .iter()
        .filter(|&&cpu| flow.buffers.iter().all(|it| it.cpu != Some(cpu)))
    {
        report::say(
            Severity::Warning,
            &format!("this trace has no buffer of CPU {cpu}"),
        );
    }
    Ok(Choice {
        tasks: (!threads.is_empty()).then(|| tasks(threads, flow)),
        cpus: cpus.to_vec(),
        begin: begin.map(unshifted),
        end: end.map(unshifted),
        ..Choice::default()
    })
}

pub fn of<'a>(
    arguments: &super::Flow,
    flow: &'a Arc<Flow>,
    is_named: &'a (dyn Fn(&str) -> bool + Sync),
) -> Result<Choice<'a>, Failure> {
    let mut choice = filtered(flow, &arguments.thread, &arguments.cpu, &arguments.range, 0)?;
    choice.function = (!arguments.function.is_empty()).then_some(is_named);
    if let Some(nth) = arguments.nth {
        let (jobs, around) = (arguments.jobs.count(), arguments.around.unwrap_or(0));
        let window = choice
            .find_call(flow, jobs, nth.get(), around)
            .map_err(|calls| {
                let name = arguments.function.join(" or ");
                Failure::Usage(format!(
                    "--nth {nth}: the trace has {} of {name}",
                    count(calls, "call")
                ))
            })?;
        // The other filters have chosen the call, and do not cut it.
        choice = Choice {
            tasks: choice.tasks,
            window: Some(window),
            ..Choice::default()
        };
    }
    Ok(choice)
}

fn tasks(wanted: &[String], flow: &Flow) -> Vec<Task> {
    let all = flow.tasks();
    let names = Vec::from_iter(all.iter().map(|&task| thread_name(flow, task, 0)));
    let mut chosen = Vec::new();
    for wanted in wanted {
        let (by_id, pattern, before) = (
            ThreadChoice::from(wanted.as_str()),
            NamePattern::new(wanted),
            chosen.len(),
        );
        let is_it = |&(&task, name): &(&Task, &String)| match by_id {
            ThreadChoice::Id(tid) => i64::from(task.tid) == tid,
            ThreadChoice::Name(_) => {
                pattern.matches(name) || thread_label(flow, Some(task), 0) == *wanted
            }
        };
        chosen.extend(all.iter().zip(&names).filter(is_it).map(|(&task, _)| task));
        if let (ThreadChoice::Id(tid), Some(_)) = (&by_id, flow.decoder.tasks()) {
            chosen.extend(i32::try_from(*tid).map(Task::alone));
        }
        if chosen.len() == before {
            let message = no_such_thread(wanted, names.iter().map(String::as_str));
            report::say(Severity::Warning, &message);
        }
    }
    chosen
}
