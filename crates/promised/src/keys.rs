//! The keys and columns of machine-readable output.

use std::collections::BTreeSet;

use serde_json::{Deserializer, Value};

/// An object under one of these keys has keys that come from the trace, such as events' names.
const KEYED_BY_DATA: [&str; 7] = [
    "context",
    "env",
    "errors",
    "event_counts",
    "fields",
    "gaps",
    "meanings",
];

/// The path of each key in `json` or `jsonl`, as jq has it; or each column of `csv`, with its place.
pub fn keys(command: &str, format: &str, output: &str) -> Vec<String> {
    let mut found = BTreeSet::new();
    if format == "csv" {
        let names = output.lines().next().unwrap().split(',');
        for (index, name) in names.enumerate() {
            found.insert(format!("{:02} {name}", index + 1));
        }
    } else {
        for value in Deserializer::from_str(output).into_iter::<Value>() {
            add_paths("", &value.unwrap(), &mut found);
        }
    }
    Vec::from_iter(found.iter().map(|it| format!("{command}: {format} {it}")))
}

fn add_paths(path: &str, value: &Value, found: &mut BTreeSet<String>) {
    match value {
        Value::Object(members) => {
            for (key, member) in members {
                let path = format!("{path}.{key}");
                if member.is_object() && KEYED_BY_DATA.contains(&key.as_str()) {
                    found.insert(format!("{path}.*"));
                } else {
                    add_paths(&path, member, found);
                }
                found.insert(path);
            }
        }
        Value::Array(elements) => {
            let path = format!("{path}[]");
            for element in elements {
                add_paths(&path, element, found);
            }
        }
        _ => {}
    }
}
