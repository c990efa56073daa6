//! The events in a tracefs `events` folder, which has a `SYSTEM/EVENT/format` file for each event.

use std::path::Path;

use sillage_model::Notice;
use sillage_tracefs::{FieldFormat, Format, Shape};

#[derive(Debug, PartialEq, Eq)]
pub struct EventNames {
    /// Such as `sched:sched_switch`.
    pub name: String,
    /// Without the `common_` ones that every event has.
    pub fields: Vec<String>,
    /// Their types in C.
    pub types: Vec<String>,
    pub print_format: String,
}

fn declared(field: &FieldFormat) -> String {
    match field.shape {
        Shape::Scalar => format!("{}, {} bytes", field.type_name, field.size),
        Shape::Array(Some(length)) => format!("{}[{length}]", field.type_name),
        _ => format!("{}[]", field.type_name),
    }
}

/// The events of the folder at `path`, or of the `events` folder in it. None, if it is neither.
pub fn event_names(path: &Path, notices: &mut Vec<Notice>) -> Vec<EventNames> {
    let names = |format: Format| EventNames {
        name: format.full_name(),
        types: format.fields.iter().map(declared).collect(),
        print_format: String::from_utf8_lossy(&format.print_format).into(),
        fields: format.fields.into_iter().map(|field| field.name).collect(),
    };
    let formats = sillage_tracefs::read_folder(path, notices);
    formats.into_iter().map(names).collect()
}
