//! From the paths given to `lint` to metadata files and their data.
//!
//! Unlike the commands that read events, `lint` takes any text for metadata, however little it
//! looks like it, unless it is another format's. A metadata file stands for itself alone.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use sillage_ctf::metadata::container;
use sillage_ctf::{Folder, Location};
use sillage_model::{Notice, Severity};
use sillage_open::Format;
use sillage_open::spool::{self, Limits, Spool};

#[derive(Default)]
pub struct Inputs {
    pub folders: Vec<Folder>,
    /// What archives were unpacked into.
    spools: Vec<Spool>,
}

fn refusal(code: &'static str, path: &Path, message: impl Into<String>) -> Box<Notice> {
    Box::new(Notice::new(Severity::Error, code, path, message))
}

impl Inputs {
    pub fn add(&mut self, path: &Path, metadata: Option<&Path>) -> Result<(), Box<Notice>> {
        let location = self.unpack(path)?;
        if metadata.is_none() && !location.path.is_dir() {
            refuse_other_format(&location)?;
        }
        match (metadata.map(Location::new), location.path.is_dir()) {
            (Some(metadata), true) => {
                let entries = entries(&location)?;
                self.folders.push(Folder::new(location, metadata, &entries));
            }
            (Some(metadata), false) => self.add_stream(location, metadata),
            (None, true) => self.search(location)?,
            (None, false) if is_data(&location) => {
                let metadata = metadata_beside(&location)?;
                self.add_stream(location, metadata);
            }
            (None, false) => (self.folders).push(Folder::new(location.clone(), location, &[])),
        }
        Ok(())
    }

    fn unpack(&mut self, path: &Path) -> Result<Location, Box<Notice>> {
        let (shown, unpacked) = if path == Path::new("-") {
            let (name, input) = ("standard input", std::io::stdin().lock());
            let spool = spool::unpack_stream(input, name, Limits::default());
            (Path::new(name), spool.map(Some))
        } else if path.is_dir() {
            (path, Ok(None))
        } else {
            (path, spool::unpack_file(path, Limits::default()))
        };
        let unpacked = unpacked.map_err(|cause| refusal("unreadable", shown, cause.to_string()))?;
        let Some(spool) = unpacked else {
            return Ok(Location::new(path));
        };
        let path = spool.single_file().unwrap_or(spool.path()).to_owned();
        self.spools.push(spool);
        let shown = shown.to_owned();
        Ok(Location { path, shown })
    }

    /// The streams of one metadata file are linted together.
    fn add_stream(&mut self, stream: Location, metadata: Location) {
        let mut folders = self.folders.iter_mut();
        match folders.find(|each| each.metadata == metadata && !each.location.path.is_dir()) {
            Some(folder) => folder.files.push(stream),
            None => (self.folders).push(Folder::new(stream.clone(), metadata, &[stream])),
        }
    }

    fn search(&mut self, root: Location) -> Result<(), Box<Notice>> {
        let (known, mut seen) = (self.folders.len(), HashSet::<PathBuf>::new());
        let mut pending = vec![root.clone()];
        while let Some(folder) = pending.pop() {
            // Links may lead in a circle.
            if !folder
                .path
                .canonicalize()
                .is_ok_and(|real| seen.insert(real))
            {
                continue;
            }
            let entries = entries(&folder)?;
            let found = Folder::metadata_among(&entries);
            let trace =
                |&metadata: &&Location| Folder::new(folder.clone(), metadata.clone(), &entries);
            self.folders.extend(found.iter().map(trace));
            if found.is_empty() {
                pending.extend(
                    entries
                        .into_iter()
                        .rev()
                        .filter(|entry| entry.path.is_dir()),
                );
            }
        }
        if self.folders.len() > known {
            return Ok(());
        }
        refuse_other_format(&root)?;
        let message = "no CTF `metadata` file is in this folder or below it";
        let help = "name the metadata file itself, or give it with --metadata FILE";
        Err(Box::new(
            refusal("no-trace", &root.shown, message).with_help(help),
        ))
    }
}

fn refuse_other_format(location: &Location) -> Result<(), Box<Notice>> {
    let Some(format) = sillage_open::format_at(location).filter(|&it| it != Format::Ctf) else {
        return Ok(());
    };
    let message = format!(
        "`lint` is for CTF metadata, and the format of this trace is {}",
        format.name()
    );
    let help = "`sillage check` finds the damage in a trace of any format";
    Err(Box::new(
        refusal("not-ctf", &location.shown, message).with_help(help),
    ))
}

fn entries(folder: &Location) -> Result<Vec<Location>, Box<Notice>> {
    folder.entries().map_err(|cause| {
        refusal(
            "unreadable",
            &folder.shown,
            format!("cannot list this folder: {cause}"),
        )
    })
}

fn is_data(file: &Location) -> bool {
    let is_binary = |c: char| c.is_control() && !c.is_whitespace() && !"\x1a\x1e".contains(c);
    !file.is_metadata() && container::unwrap(&file.start()).text.contains(is_binary)
}

fn metadata_beside(stream: &Location) -> Result<Location, Box<Notice>> {
    let parent = stream
        .path
        .parent()
        .filter(|parent| *parent != Path::new(""));
    let entries = Location::new(parent.unwrap_or(Path::new("."))).entries();
    let entries = entries.unwrap_or_default();
    let found = Folder::metadata_among(&entries).first().copied().cloned();
    found.ok_or_else(|| {
        let message = "this is not CTF metadata, and there is no `metadata` file beside it";
        let help = "if it is a CTF stream, name its metadata with --metadata FILE";
        Box::new(refusal("no-trace", &stream.shown, message).with_help(help))
    })
}
