//! The traces in a folder and below it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use sillage_ctf::{Folder, Location};
use sillage_model::{Notice, Severity};

use crate::format::{Format, GLANCE};

/// Levels of folders that are searched.
pub const SEARCH_DEPTH: usize = 64;

/// Files named in a note.
const NAMED: usize = 3;

/// Files of a folder that are looked into, and the bytes of each where the folder
/// has no other trace.
const OPENED: usize = 1000;
const LOG_BYTES: u64 = 16 << 20;

const ELF_MAGIC: &[u8] = b"\x7fELF";

/// The format of the trace at `location`, or of one below it. It is not CTF for a single file.
pub fn format_at(location: &Location) -> Option<Format> {
    if !location.path.is_dir() {
        return Format::of(location, LOG_BYTES);
    }
    let mut seen = HashSet::new();
    let Search {
        folders, strays, ..
    } = Search::below(location, None, &mut seen);
    if !folders.is_empty() {
        return Some(Format::Ctf);
    }
    let within = |reach| strays.0.iter().find_map(|file| Format::of(file, reach));
    within(GLANCE).or_else(|| within(LOG_BYTES))
}

pub struct Search<'a> {
    root: &'a Location,
    wanted: Option<Format>,
    /// Folders already searched, so that links neither loop nor give a trace twice.
    seen: &'a mut HashSet<PathBuf>,
    pub folders: Vec<Folder>,
    pub notices: Vec<Notice>,
    /// The first files that are part of no trace, and the number of all.
    pub strays: (Vec<Location>, usize),
    pub was_seen_before: bool,
    pub has_others: bool,
}

impl<'a> Search<'a> {
    pub fn below(
        root: &'a Location,
        wanted: Option<Format>,
        seen: &'a mut HashSet<PathBuf>,
    ) -> Self {
        let strays = (Vec::new(), 0);
        let mut search = Self {
            root,
            wanted,
            seen,
            folders: Vec::new(),
            notices: Vec::new(),
            strays,
            was_seen_before: false,
            has_others: false,
        };
        search.visit(root, 0);
        search
    }

    fn relative<'p>(&self, location: &'p Location) -> &'p Path {
        location
            .path
            .strip_prefix(&self.root.path)
            .unwrap_or(&location.path)
    }

    fn visit(&mut self, folder: &Location, depth: usize) {
        if !self.seen.insert(
            folder
                .path
                .canonicalize()
                .unwrap_or_else(|_| folder.path.clone()),
        ) {
            self.was_seen_before = true;
            return;
        }
        let is_snapshot = matches!(self.wanted, None | Some(Format::Snapshot))
            && sillage_coresight::snapshot::index_at(&folder.path).is_some();
        if is_snapshot || sillage_perf::holds(&folder.path) {
            self.strays.1 += 1;
            return self.strays.0.push(folder.clone());
        }
        let mut problem = |code, message| {
            self.notices
                .push(Notice::new(Severity::Error, code, &folder.shown, message))
        };
        let entries = match folder.entries() {
            Ok(_) if depth > SEARCH_DEPTH => {
                return problem(
                    "too-deep",
                    format!("not searched: deeper than the limit of {SEARCH_DEPTH} folders"),
                );
            }
            Ok(entries) => entries,
            Err(error) => {
                return problem("unreadable", format!("cannot list this folder: {error}"));
            }
        };
        match Folder::metadata_among(&entries)[..] {
            [] => {}
            [metadata] => {
                let relative = self.relative(folder).to_string_lossy().into_owned();
                return self.folders.push(Folder {
                    relative,
                    ..Folder::new(folder.clone(), metadata.clone(), &entries)
                });
            }
            [first, second, ..] => {
                let (first, second) = (first.name(), second.name());
                return problem(
                    "ambiguous-metadata",
                    format!(
                        "{first} and {second} could both be the metadata; choose with --metadata"
                    ),
                );
            }
        }
        if depth > 0
            && entries
                .iter()
                .any(|entry| entry.path.is_file() && entry.is_stream())
        {
            let message = "there are CTF streams here but no metadata, so their events are missing";
            self.notices.push(Notice::new(
                Severity::Error,
                "missing-metadata",
                &folder.shown,
                message,
            ));
        }
        for entry in entries {
            if entry.path.is_dir() {
                self.visit(&entry, depth + 1);
            } else {
                self.strays.1 += 1;
                if self.strays.0.len() < OPENED {
                    self.strays.0.push(entry);
                }
            }
        }
    }

    /// CTF traces belong together, and any other trace stands alone. Returns the one that is to
    /// be opened, if it is another.
    pub fn choose(&mut self) -> Result<Option<(Format, Location)>, Box<Notice>> {
        let wanted = self.wanted;
        match wanted {
            Some(Format::Ctf) => return Ok(None),
            Some(_) => self.folders.clear(),
            None => {}
        }
        let mut others = Vec::new();
        for reach in [GLANCE, LOG_BYTES] {
            self.strays.0.retain(|file| {
                let found =
                    Format::of(file, reach).filter(|&it| wanted.is_none_or(|wanted| it == wanted));
                others.extend(found.map(|format| (format, file.clone())));
                found.is_none()
            });
            // Logs are read through only in a folder that has nothing plainer.
            if !self.folders.is_empty() || others.iter().any(|(format, _)| *format != Format::Rtems)
            {
                break;
            }
        }
        self.strays.1 -= others.len();
        self.has_others = !others.is_empty();
        if !self.has_others || others.len() + self.folders.len() == 1 {
            return Ok(others.pop());
        }
        let folders = self.folders.iter().map(|folder| (&folder.location, "CTF"));
        let candidates = folders.chain(others.iter().map(|(format, file)| (file, format.name())));
        let listed: Vec<_> = candidates
            .map(|(place, format)| format!("{} ({format})", place.shown.display()))
            .collect();
        let message = format!(
            "there are {} traces here that may not belong together",
            listed.len()
        );
        let notice = Notice::new(Severity::Error, "several-traces", &self.root.shown, message);
        Err(Box::new(notice.with_help(format!(
            "name the one to open: {}",
            listed.join(", ")
        ))))
    }

    /// Binaries beside a trace are its code, and are not told of.
    pub fn stray_note(&self) -> Option<Notice> {
        let (opened, all) = &self.strays;
        let named = Vec::from_iter(
            opened
                .iter()
                .filter(|file| !file.start().starts_with(ELF_MAGIC)),
        );
        let count = all - (opened.len() - named.len());
        let names: Vec<_> = named
            .iter()
            .take(NAMED)
            .map(|file| self.relative(file).display().to_string())
            .collect();
        let message = match &names[..] {
            [] => return None,
            [only] => return Some(self.note(format!("passed over {only}, no part of a trace"))),
            _ => format!("passed over {count} files that are no part of a trace"),
        };
        let lead = if count > NAMED {
            "among them are"
        } else {
            "they are"
        };
        Some(
            self.note(message)
                .with_help(format!("{lead} {}", names.join(", "))),
        )
    }

    fn note(&self, message: String) -> Notice {
        Notice::new(Severity::Note, "stray-file", &self.root.shown, message)
    }
}
