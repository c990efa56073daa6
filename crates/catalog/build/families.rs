//! Expands entries that share their text into single events.

use crate::Result;
use crate::source::{Call, Event, Family};

pub fn expand_family(family: &Family) -> Result<Vec<Event>> {
    let event = |name: String, summary: String, pairing: String| Event {
        names: name.split(' ').map(str::to_owned).collect(),
        only: String::new(),
        numbers: None,
        summary,
        when: format!("{} {pairing}", family.when),
        note: family.note.clone(),
        source: family.source.clone(),
        groups: family.groups.clone(),
        fields: family.fields.clone(),
    };
    let mut events = Vec::new();
    for (name, summary) in &family.events {
        events.push(event(name.clone(), summary.clone(), String::new()));
    }
    for (name, operation) in &family.pairs {
        let (entry, exit) = (format!("{name}_ENTRY"), format!("{name}_EXIT"));
        events.push(event(
            entry.clone(),
            format!("Entry into {operation}"),
            format!("The next {exit} of the same thread ends the call."),
        ));
        events.push(event(
            exit,
            format!("Return from {operation}"),
            format!("The time since the same thread's {entry} is the length of the call, waits included."),
        ));
    }
    for name in &family.once_unpaired {
        let operation = family.pairs.get(name);
        let operation = operation.ok_or(format!("`{name}` is not among the pairs"))?;
        events.push(event(
            name.clone(),
            format!("A call of {operation}"),
            format!("Only the earliest snapshots have this number; RTEMS 5.1 and later have {name}_ENTRY and {name}_EXIT."),
        ));
    }
    Ok(events)
}

pub fn expand_call(call: &Call) -> Vec<Event> {
    let Call { name, what, .. } = call;
    let event = |stage: &str, more: &toml::Table, summary: String, when: String| Event {
        names: vec![format!("{name}_{stage}")],
        numbers: None,
        summary,
        when,
        note: call.note.clone(),
        source: String::new(),
        only: String::new(),
        groups: call.groups.clone(),
        fields: call
            .fields
            .clone()
            .into_iter()
            .chain(more.clone())
            .collect(),
    };
    let enter = event(
        "enter",
        &call.enter,
        format!("Entry into {what}"),
        format!("Before it does its work. The same thread or handler logs {name}_exit."),
    );
    let exit = event(
        "exit",
        &call.exit,
        format!("Return from {what}"),
        format!("As it returns. The time since {name}_enter includes any for which others ran."),
    );
    let blocking = call.blocking.iter().map(|summary| {
        let when = format!("Between {name}_enter and {name}_exit, if it cannot finish at once.");
        event("blocking", &call.enter, summary.clone(), when)
    });
    [enter, exit].into_iter().chain(blocking).collect()
}
