//! `flow --to`.

mod stacks;

use sillage_feedback::Counts;
use sillage_flow::Faults;
use sillage_model::Severity;
use sillage_model::words::count;

use super::Request;
use super::args::Form;
use crate::Outcome;
pub use crate::destination::Destination;
use crate::report::{self, Failure};

/// The output, or why there is none.
type Made = Result<String, Failure>;

pub fn run(request: &Request<'_>, form: Form, destination: &Destination) -> Outcome {
    let (made, faults) = match form {
        Form::Folded | Form::Svg => stacks::make(request, form)?,
        Form::Lcov => feedback(request, sillage_feedback::Form::Lcov),
        Form::Autofdo => feedback(request, sillage_feedback::Form::AutoFdo),
        Form::Bolt => feedback(request, sillage_feedback::Form::Bolt),
    };
    // Missing code is the usual reason for having no output, so this comes before any failure.
    let status = report::show_flow_notices(request.flow, &faults);
    destination.write(&made?)?;
    if faults.gaps() > 0 {
        let effect = match form {
            Form::Folded | Form::Svg => "the stacks after one may lack their outer callers",
            Form::Lcov => "a line with a count of 0 may have run",
            Form::Autofdo | Form::Bolt => "code may be hotter than the profile says",
        };
        let gaps = count(faults.gaps(), "gap");
        let message = format!("what ran in {gaps} is not counted, and {effect}");
        report::say(Severity::Warning, &message);
    }
    Ok(status)
}

fn feedback(request: &Request<'_>, form: sillage_feedback::Form) -> (Made, Faults) {
    let (mut counts, mut instructions) = (Counts::default(), 0);
    let faults = request.read_all(|part| {
        if part.is_chosen {
            counts.add(&part.piece);
            instructions += part.piece.instructions();
        }
    });
    let binary = request.arguments.binary.as_deref();
    let made = match instructions {
        0 => Err(nothing_to_write()),
        _ => sillage_feedback::write(form, request.flow, &counts, binary)
            .map(|(text, notices)| {
                notices.iter().for_each(report::show);
                text
            })
            .map_err(|notice| Failure::Unreadable(vec![*notice])),
    };
    (made, faults)
}

/// An empty file would pass for a result.
fn nothing_to_write() -> Failure {
    Failure::Usage("there is nothing to write".into())
}
