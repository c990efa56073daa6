//! Tells a folder's stream files from whatever else has ended up there.

use std::collections::HashSet;
use std::sync::Arc;

use sillage_model::{GapKind, Notice, Severity};

use crate::layout::Layout;
use crate::stream::{StreamFile, Survey};
use crate::{Folder, Location};

/// No tracer gives a stream a name with one of these endings.
const STRAY_EXTENSIONS: &[&str] = &[
    "7z", "bz2", "c", "cfg", "conf", "csv", "db", "elf", "gz", "h", "htm", "html", "idx", "ini",
    "jpg", "json", "log", "map", "md", "md5", "pdf", "png", "py", "rst", "sh", "sha256", "svg",
    "swp", "tar", "tgz", "toml", "tsdl", "tsv", "txt", "xml", "xz", "yaml", "yml", "zip", "zst",
];
const STRAY_PREFIXES: &[&str] = &[
    "#",
    "license",
    "makefile",
    "metadata",
    "notes",
    "readme",
    "sha256sums",
];

/// The files that have packets. The others become notices.
pub fn survey(
    folder: &Folder,
    layout: &Arc<Layout>,
    notices: &mut Vec<Notice>,
) -> Vec<Arc<Survey>> {
    let (mut streams, mut doubtful) = (Vec::new(), Vec::new());
    for location in &folder.files {
        let is_odd = has_stray_name(location);
        let file = match StreamFile::open(location.path.clone(), location.shown.clone()) {
            Ok(file) if file.size == 0 => continue,
            Ok(file) => file,
            Err(_) if is_odd => continue,
            Err(error) => {
                let message = format!("cannot open this stream: {error}");
                notices.push(Notice::new(
                    Severity::Error,
                    "unreadable",
                    &location.shown,
                    message,
                ));
                continue;
            }
        };
        let has_magic = layout
            .magic
            .is_some_and(|magic| Survey::starts_with(&file, magic));
        // With no magic number to go by, the only file there is must be the stream, whatever its name.
        let is_only_hope =
            layout.magic.is_none() && folder.files.len() == 1 && !is_document(location);
        if is_odd && !has_magic && !is_only_hope {
            notices.push(stray(location));
            continue;
        }
        match Survey::of(layout, file) {
            survey if survey.streams.is_empty() => doubtful.push((location, has_magic, survey)),
            survey => streams.push((location, survey)),
        }
    }
    let families: HashSet<_> = streams
        .iter()
        .map(|(location, _)| family(location))
        .collect();
    for (location, has_magic, survey) in doubtful {
        if has_magic || families.is_empty() || families.contains(&family(location)) {
            notices.extend(
                survey
                    .holes()
                    .map(|(offset, kind)| unreadable(location, offset, kind)),
            );
        } else {
            notices.push(stray(location));
        }
    }
    note_missing_streams(folder, notices);
    streams
        .into_iter()
        .map(|(_, survey)| Arc::new(survey))
        .collect()
}

fn has_stray_name(location: &Location) -> bool {
    let name = location.name().to_lowercase();
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    STRAY_EXTENSIONS.contains(&extension) || name.ends_with('~') || is_document(location)
}

fn is_document(location: &Location) -> bool {
    let name = location.name().to_lowercase();
    STRAY_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

/// `chan_0` and `chan_1_7` are of one family.
fn family(location: &Location) -> String {
    location
        .name()
        .trim_end_matches(|c: char| c.is_ascii_digit() || c == '_')
        .into()
}

fn stray(location: &Location) -> Notice {
    Notice::new(
        Severity::Note,
        "stray-file",
        &location.shown,
        "passed over: not a stream of this trace",
    )
}

fn unreadable(location: &Location, offset: u64, kind: &GapKind) -> Notice {
    let (severity, code) = match kind {
        GapKind::Unused(_) => (Severity::Departure, "unused-space"),
        _ => (Severity::Error, "no-packet"),
    };
    Notice::new(severity, code, &location.shown, kind.to_string()).at(offset)
}

/// LTTng's index files are the only record of which streams there should be.
fn note_missing_streams(folder: &Folder, notices: &mut Vec<Notice>) {
    for index in folder.location.join("index").entries().unwrap_or_default() {
        let Some(stream) = index
            .name()
            .strip_suffix(".idx")
            .map(|name| folder.location.join(name))
        else {
            continue;
        };
        if !stream.path.exists() {
            let message =
                "this stream has an index file but is not there, so its events are missing";
            notices.push(Notice::new(
                Severity::Warning,
                "missing-stream",
                stream.shown,
                message,
            ));
        }
    }
}
