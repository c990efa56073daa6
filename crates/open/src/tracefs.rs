//! The names in a tracefs `events` folder, which has a `SYSTEM/EVENT/format` file for each event.

use std::path::Path;

use sillage_ctf::Location;
use sillage_model::{Notice, Severity};

#[derive(Debug, PartialEq, Eq)]
pub struct EventNames {
    /// Such as `sched:sched_switch`.
    pub name: String,
    /// Without the `common_` ones that every event has.
    pub fields: Vec<String>,
}

/// The events of the folder at `path`, or of the `events` folder in it. None, if it is neither.
pub fn event_names(path: &Path, notices: &mut Vec<Notice>) -> Vec<EventNames> {
    let inner = path.join("events");
    let root = Location::new(if inner.is_dir() { &inner } else { path });
    let mut events = Vec::new();
    for system in folders_in(&root, notices) {
        for event in folders_in(&system, notices) {
            let format = event.join("format");
            if !format.path.is_file() {
                continue;
            }
            match std::fs::read_to_string(&format.path) {
                Ok(text) => events.push(EventNames {
                    name: format!("{}:{}", system.name(), event.name()),
                    fields: field_names(&text),
                }),
                Err(cause) => notices.push(unreadable(&format, &cause)),
            }
        }
    }
    events
}

fn folders_in(folder: &Location, notices: &mut Vec<Notice>) -> Vec<Location> {
    let entries = folder
        .entries()
        .map_err(|cause| notices.push(unreadable(folder, &cause)));
    let mut entries = entries.unwrap_or_default();
    entries.retain(|entry| entry.path.is_dir());
    entries
}

fn unreadable(location: &Location, cause: &std::io::Error) -> Notice {
    let message = format!("cannot read this: {cause}");
    Notice::new(Severity::Error, "unreadable", &location.shown, message)
}

fn field_names(format: &str) -> Vec<String> {
    let name = |line: &str| {
        let declaration = line
            .trim()
            .strip_prefix("field:")?
            .split(';')
            .next()?
            .trim();
        // `__data_loc char[] name` has brackets before the name, and `char comm[16]` after it.
        let mut before_length = declaration;
        while let Some(inside) = before_length.strip_suffix(']') {
            before_length = inside.rsplit_once('[')?.0.trim_end();
        }
        let name = before_length.rsplit([' ', '*', ']']).next()?;
        (!name.starts_with("common_")).then(|| name.to_owned())
    };
    format.lines().filter_map(name).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_found_in_every_kind_of_declaration() {
        let format = "name: e\r\nformat:\r\n\
            \tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\r\n\r\n\
            \tfield:char comm[16];\toffset:8;\r\n\
            \tfield:__data_loc char[] name;\toffset:24;\r\n\
            \tfield:const char *file;\toffset:32;\r\n\
            \tfield:__u8 saddr[sizeof(struct sockaddr_in6)];\toffset:40;\r\n\
            \tfield:u8 grid[2][3];\toffset:68;\r\n\r\n\
            print fmt: \"field:x;\"";
        assert_eq!(
            field_names(format),
            ["comm", "name", "file", "saddr", "grid"]
        );
    }
}
