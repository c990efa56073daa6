//! Answers about instruction traces. Their names give way to those of every tracer.

use super::event::{Named, has_name};
use super::{Answer, NotFound, answer_from};
use crate::volume::Volume;

/// Before a name, this asks for its meaning in an instruction trace. It is also the entry of a step's keys.
const PREFIX: &str = "flow.";

pub(super) fn answer(text: &str) -> Result<Answer, NotFound> {
    Ok(Answer {
        is_of_flow: true,
        ..answer_from(Volume::Flow, text, None)?
    })
}

/// `None` for a query without the prefix.
pub(super) fn answer_prefixed(text: &str) -> Option<Result<Answer, NotFound>> {
    let (start, rest) = text.split_at_checked(PREFIX.len())?;
    let either = || answer(text).or_else(|failure| answer(rest).map_err(|_| failure));
    start.eq_ignore_ascii_case(PREFIX).then(either)
}

/// Takes what the tracers' entries have to say of `text`.
pub(super) fn add_to(theirs: Result<Answer, NotFound>, text: &str) -> Result<Answer, NotFound> {
    match theirs {
        // A constant that was typed in another letter case is less likely than a packet.
        Ok(theirs)
            if theirs.when.is_none()
                && theirs.name != text
                && Volume::Flow.event(text).is_some() =>
        {
            answer(text)
        }
        Ok(mut theirs) => {
            if is_name(text) {
                theirs.add_note(&format!(
                    "Instruction traces have this name too: ask for {PREFIX}{text}."
                ));
            }
            Ok(theirs)
        }
        Err(theirs) => answer(text).map_err(|own| {
            let has_entry = Named::event(Volume::Flow, Volume::Flow.split(text).0).is_some();
            match has_entry || theirs.suggestions.is_empty() && !own.suggestions.is_empty() {
                true => own,
                false => theirs,
            }
        }),
    }
}

/// Of a packet, a kind of step or of gap, or a step's key.
fn is_name(word: &str) -> bool {
    let step = Volume::Flow.event(PREFIX.trim_end_matches('.'));
    let mut keys = step.into_iter().flat_map(|step| step.fields());
    Named::event(Volume::Flow, word).is_some() || keys.any(|key| has_name(key, word))
}
