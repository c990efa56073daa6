//! The output's folder, which appears only when it is complete.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use sillage_model::leftovers::{self, TempFolder};

use crate::Error;
use crate::framing::MAGIC;

const METADATA_MAGIC: u32 = 0x75d1_1d57;
const INDEX_MAGIC: u32 = 0xc1f1_dcc1;

pub struct Destination {
    shown: PathBuf,
    /// With no link in it.
    path: PathBuf,
    force: bool,
    kind: Kind,
}

/// What `--force` may replace: words for it, and how to find a file that is no part of one.
pub type Kind = (&'static str, FindStranger);

/// Takes a folder and the files in it.
type FindStranger = fn(&Path, Vec<PathBuf>) -> io::Result<Option<PathBuf>>;

impl Destination {
    /// Fails if something is at `path` that may not be replaced.
    pub fn new(path: &Path, force: bool) -> Result<Self, Error> {
        Self::of_kind(path, force, ("a CTF trace", stranger_to_trace))
    }

    pub fn of_kind(path: &Path, force: bool, kind: Kind) -> Result<Self, Error> {
        let absolute = std::path::absolute(path)?;
        let real = match (
            absolute.canonicalize(),
            absolute.parent(),
            absolute.file_name(),
        ) {
            (Ok(real), ..) => Ok(real),
            (_, Some(parent), Some(name)) => sillage_model::check_folder_path(parent)
                .and_then(|()| parent.canonicalize())
                .map(|parent| parent.join(name)),
            (error, ..) => error,
        };
        let real = real.map_err(|cause| {
            let shown = path.display();
            Error::Refused(format!("{shown}: cannot use the folder above it: {cause}"))
        })?;
        let destination = Self {
            shown: path.to_owned(),
            path: real,
            force,
            kind,
        };
        destination.is_occupied()?;
        if std::env::current_dir().is_ok_and(|current| current.starts_with(&destination.path)) {
            return Err(destination.refuse("the current folder cannot be replaced; name a new one"));
        }
        Ok(destination)
    }

    /// Fails if any of `inputs` would be replaced.
    pub fn spare<'a>(&self, inputs: impl IntoIterator<Item = &'a PathBuf>) -> Result<(), Error> {
        let is_inside = |input: &PathBuf| {
            let real = input.canonicalize();
            real.is_ok_and(|real| real.starts_with(&self.path))
        };
        if self.path.exists() && inputs.into_iter().any(is_inside) {
            return Err(
                self.refuse("this is or holds the input, which even --force does not replace")
            );
        }
        Ok(())
    }

    /// Fails if nothing can be made beside the output.
    pub fn probe(&self) -> Result<(), Error> {
        Ok(TempFolder::beside(&self.path).map(drop)?)
    }

    /// Lets `write` fill a hidden folder beside the output, and then puts that in its place.
    pub fn fill<T>(&self, write: impl FnOnce(&Path) -> Result<T, Error>) -> Result<T, Error> {
        let staging = TempFolder::beside(&self.path)?;
        let new = staging.path().join("new");
        fs::create_dir(&new)?;
        let written = write(&new)?;
        let is_occupied = self.is_occupied()?;
        leftovers::undisturbed(|| {
            if is_occupied {
                return self.exchange_with(&new);
            }
            // Not every system renames onto an empty folder.
            _ = fs::remove_dir(&self.path);
            fs::rename(&new, &self.path)
        })?;
        Ok(written)
    }

    fn exchange_with(&self, new: &Path) -> io::Result<()> {
        // No later run removes this: a kill between the two moves must not cost both traces.
        let aside = tempfile::Builder::new()
            .prefix(".sillage-")
            .tempdir_in(self.path.parent().unwrap_or(&self.path))?;
        let old = aside.path().join("old");
        fs::rename(&self.path, &old)?;
        if let Err(error) = fs::rename(new, &self.path) {
            if fs::rename(&old, &self.path).is_err() {
                _ = aside.keep();
            }
            return Err(error);
        }
        _ = fs::rename(&old, new);
        Ok(())
    }

    fn refuse(&self, why: &str) -> Error {
        Error::Refused(format!("{}: {why}", self.shown.display()))
    }

    /// Whether there is something to replace; an error if that is not allowed.
    fn is_occupied(&self) -> Result<bool, Error> {
        let found = match self.path.symlink_metadata() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(false),
            found => found?,
        };
        if found.is_dir() && fs::read_dir(&self.path)?.next().is_none() {
            return Ok(false);
        }
        if !found.is_dir() && !found.is_file() {
            return Err(self.refuse("this exists, and is neither a folder nor a file"));
        }
        if !self.force {
            return Err(self.refuse("this exists already; name another output, or give --force"));
        }
        let stranger = if found.is_dir() {
            stranger_in(&self.path, self.kind)?
        } else {
            None
        };
        match stranger {
            Some(stranger) => Err(self.refuse(&format!(
                "--force replaces only {}, and {} is not plainly a part of one",
                self.kind.0,
                stranger
                    .strip_prefix(&self.path)
                    .unwrap_or(&stranger)
                    .display()
            ))),
            None => Ok(true),
        }
    }
}

/// A file below `folder` that is not plainly a part of such an output.
fn stranger_in(folder: &Path, (_, find_stranger): Kind) -> io::Result<Option<PathBuf>> {
    let mut folders = vec![folder.to_owned()];
    while let Some(folder) = folders.pop() {
        let mut files = Vec::new();
        for entry in fs::read_dir(&folder)? {
            let entry = entry?;
            let (path, kind) = (entry.path(), entry.file_type()?);
            if kind.is_dir() {
                folders.push(path);
            } else if kind.is_file() {
                files.push(path);
            } else {
                return Ok(Some(path));
            }
        }
        if let Some(stranger) = find_stranger(&folder, files)? {
            return Ok(Some(stranger));
        }
    }
    Ok(None)
}

fn stranger_to_trace(folder: &Path, files: Vec<PathBuf>) -> io::Result<Option<PathBuf>> {
    for file in files {
        if !is_part_of_trace(&file, folder)? {
            return Ok(Some(file));
        }
    }
    Ok(None)
}

fn is_part_of_trace(file: &Path, folder: &Path) -> io::Result<bool> {
    let mut start = Vec::new();
    File::open(file)?.take(16).read_to_end(&mut start)?;
    let has = |magic: u32| {
        start.starts_with(&magic.to_le_bytes()) || start.starts_with(&magic.to_be_bytes())
    };
    if file.ends_with("metadata") {
        return Ok(has(METADATA_MAGIC)
            || start.starts_with(b"/* CTF 1")
            || start.starts_with(b"\x1e"));
    }
    let is_stream = (has(MAGIC) || start.is_empty()) && folder.join("metadata").is_file();
    Ok(is_stream || has(INDEX_MAGIC) && folder.ends_with("index"))
}
