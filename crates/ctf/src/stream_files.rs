//! Tells a folder's stream files from whatever else has ended up there.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use sillage_model::{GapKind, Notice, Severity};

use crate::layout::{Layout, MAGIC};
use crate::stream::{HeaderReader, StreamFile, Survey, first_wrap};
use crate::{Folder, Location};

pub const OTHER_UUID: &str =
    "no packet has this metadata's UUID; if it is another trace's metadata, the values are wrong";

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

/// A file whose UUID or magic number differs from its neighbours' is foreign or damaged. When no
/// file agrees with the metadata, it is the metadata that was written anew, and its layout may
/// well be right: then the packets are believed, with a warning.
pub fn reconcile(layout: Layout, folders: &[&Folder], notices: &mut Vec<Notice>) -> Arc<Layout> {
    let mut layout = Arc::new(layout);
    let (mut reader, mut firsts) = (HeaderReader::new(&layout, 1024), Vec::new());
    for location in folders
        .iter()
        .flat_map(|folder| &folder.files)
        .filter(|file| !has_stray_name(file))
    {
        let file = StreamFile::open(location.path.clone(), location.shown.clone()).ok();
        match file.and_then(|file| Some((reader.read(&file, 0).ok()?, file))) {
            Some((header, _)) if header.is_sound() => return layout,
            Some((header, file)) if header.has_sane_sizes() => {
                let second = header.total_bytes().filter(|&size| size < file.size);
                if second.is_some_and(|offset| {
                    reader.read(&file, offset).is_ok_and(|next| next.is_sound())
                }) {
                    return layout;
                }
                firsts.push(header.fields);
            }
            _ => {}
        }
    }
    drop(reader);
    let Some(adapted) = Arc::get_mut(&mut layout) else {
        return layout;
    };
    let has_magic = |magic: u32| {
        firsts
            .iter()
            .any(|fields| fields.magic == Some(magic.into()))
    };
    let message = if has_magic(MAGIC) {
        *adapted.ignores_uuid.get_mut() = true;
        OTHER_UUID
    } else if has_magic(MAGIC.swap_bytes()) {
        adapted.has_swapped_magic = true;
        adapted.magic.iter_mut().for_each(|magic| magic.reverse());
        "the packets' magic number is in the other byte order; if their other fields are too, the values are wrong"
    } else {
        return layout;
    };
    notices.push(Notice::new(
        Severity::Warning,
        "metadata-mismatch",
        &folders[0].metadata.shown,
        message,
    ));
    layout
}

/// The sizes of the stream files in which no packet was found, by [`family`].
#[derive(Default)]
pub struct Unreadable(HashMap<String, u64>);

impl Unreadable {
    pub fn bytes_named_like(&self, path: &Path) -> u64 {
        self.0.get(&family(path)).copied().unwrap_or(0)
    }

    fn add(&mut self, location: &Location) {
        let size = location.path.metadata().map_or(1, |file| file.len());
        *self.0.entry(family(&location.shown)).or_default() += size;
    }
}

/// The files that have packets. The others become notices.
pub fn survey(
    folder: &Folder,
    layout: &Arc<Layout>,
    lost: &mut Unreadable,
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
                lost.add(location);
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
            survey => streams.push((location, with_wraps(layout, survey, notices))),
        }
    }
    let families: HashSet<_> = streams
        .iter()
        .map(|(location, _)| family(&location.shown))
        .collect();
    for (location, has_magic, survey) in doubtful {
        if has_magic || families.is_empty() || families.contains(&family(&location.shown)) {
            lost.add(location);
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

/// Surveys the file anew if its 64-bit times turn out to have 32.
fn with_wraps(layout: &Arc<Layout>, survey: Survey, notices: &mut Vec<Notice>) -> Survey {
    let narrowed = |offset| Some((offset, survey.file.with_narrow_counter().ok()?));
    let Some((offset, file)) = first_wrap(layout, &survey).and_then(narrowed) else {
        return survey;
    };
    let message = "the 64-bit time goes back as a 32-bit counter does when it wraps; each such jump counts as 2^32";
    notices.push(Notice::new(Severity::Warning, "clock-wrap", &file.shown, message).at(offset));
    Survey::of(layout, file)
}

pub fn has_stray_name(location: &Location) -> bool {
    let name = location.name().to_lowercase();
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    STRAY_EXTENSIONS.contains(&extension) || name.ends_with('~') || is_document(location)
}

fn is_document(location: &Location) -> bool {
    let name = location.name().to_lowercase();
    STRAY_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

/// `chan_0` and `chan_1_7` are of one family.
fn family(path: &Path) -> String {
    path.file_name()
        .unwrap_or_default()
        .to_string_lossy()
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
