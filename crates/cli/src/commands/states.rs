//! What `explain` says of the timeline's states.

use sillage_catalog::explain::{Answer, FieldAnswer, NotFound};
use sillage_timeline::State;

/// Adds the states that `query` names to the catalogue's answer, or answers with them alone.
pub fn add_to(answer: Result<Answer, NotFound>, query: &str) -> Result<Answer, NotFound> {
    let is_all = ["states", "legend"]
        .iter()
        .any(|word| word.eq_ignore_ascii_case(query.trim()));
    let states: Vec<_> = if is_all {
        State::ALL.to_vec()
    } else {
        State::named(query).collect()
    };
    let mut answer = match answer {
        _ if is_all => Answer {
            name: "states".into(),
            summary: "The states of the timeline's rows.".into(),
            ..Answer::default()
        },
        Err(_) if !states.is_empty() => Answer {
            name: query.trim().into(),
            summary: "A state on the timeline.".into(),
            ..Answer::default()
        },
        answer => answer?,
    };
    answer
        .fields
        .extend(states.into_iter().map(State::info).map(|info| FieldAnswer {
            name: format!("{} row: {}", info.kind.title(), info.name),
            meaning: Some(format!("{} Caused by: {}.", info.meaning, info.events)),
            ..FieldAnswer::default()
        }));
    Ok(answer)
}
