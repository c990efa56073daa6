//! A command line, as clap defines it.

use clap::{Arg, ArgAction, Command};

/// Every command, positional and flag, with its other spellings, its values and its default.
pub fn flags(mut definition: Command) -> Vec<String> {
    definition.build();
    let mut lines = Vec::new();
    add_command(definition.get_name(), &definition, &mut lines);
    lines
}

fn add_command(path: &str, command: &Command, lines: &mut Vec<String>) {
    lines.push(path.to_owned());
    for alias in command.get_all_aliases() {
        lines.push(format!("{path}: also {alias}"));
    }
    for argument in command.get_arguments() {
        let name = match (argument.get_long(), argument.get_short()) {
            (Some(long), _) => format!("--{long}"),
            (None, Some(short)) => format!("-{short}"),
            (None, None) => format!("<{}>", argument.get_index().unwrap()),
        };
        for fact in facts(argument) {
            lines.push(format!("{path} {name}: {fact}"));
        }
    }
    for inner in command.get_subcommands() {
        let path = format!("{path} {}", inner.get_name());
        match inner.get_name() {
            // Below it, clap repeats all the others.
            "help" => lines.push(path),
            _ => add_command(&path, inner, lines),
        }
    }
}

/// Each has a line of its own, so that a new value or spelling removes none.
fn facts(argument: &Arg) -> Vec<String> {
    let count = argument.get_num_args().unwrap();
    let need = match argument.is_required_set() {
        true => "required",
        false => "optional",
    };
    let shape = match (count.min_values(), count.max_values()) {
        _ if argument.is_positional() => "",
        (_, 0) => ", with no value",
        (0, _) => ", with or without a value",
        _ => ", with a value",
    };
    let mut facts = vec![format!("{need}{shape}")];
    let aliases = argument.get_all_short_aliases().unwrap_or_default();
    for short in argument.get_short().into_iter().chain(aliases) {
        facts.push(format!("also -{short}"));
    }
    for long in argument.get_all_aliases().unwrap_or_default() {
        facts.push(format!("also --{long}"));
    }
    if matches!(argument.get_action(), ArgAction::Append | ArgAction::Count) {
        facts.push("repeats".to_owned());
    }
    if let Some(delimiter) = argument.get_value_delimiter() {
        facts.push(format!("takes a list with {delimiter:?}"));
    }
    if count.takes_values() {
        for value in argument.get_possible_values() {
            for name in value.get_name_and_aliases() {
                facts.push(format!("may be {name}"));
            }
        }
        for value in argument.get_default_values() {
            facts.push(format!("is {} by default", value.to_string_lossy()));
        }
    }
    facts
}
