//! Writes members into the temporary folder. It makes no links, so no path can lead out of it.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Component, Path, PathBuf};

use sillage_model::leftovers::TempFolder;

use super::{Damage, Limit, Limits, Spool, SpoolError};

/// Levels of folders in a member's path.
const DEPTH: usize = 128;

/// Notes, and reports of damage, that are kept. One more says that there were others.
const REPORTS: usize = 100;

pub struct Folder {
    spool: Spool,
    archive: String,
    limits: Limits,
    bytes: u64,
    entries: u64,
    has_content: bool,
    buffer: Vec<u8>,
}

/// Bytes copied, and the failure to read that ended the copy early.
type Copied = (u64, Option<io::Error>);

impl Folder {
    pub fn new(archive: &str, limits: Limits) -> Result<Self, SpoolError> {
        Self::new_in(tempfile::env::temp_dir(), archive, limits)
    }

    pub fn new_in(parent: PathBuf, archive: &str, limits: Limits) -> Result<Self, SpoolError> {
        let folder = TempFolder::new_in(&parent).map_err(|source| SpoolError::Write {
            folder: parent,
            source,
        })?;
        Ok(Self {
            spool: Spool {
                folder,
                file: None,
                damage: Vec::new(),
                notes: Vec::new(),
            },
            archive: archive.to_owned(),
            limits,
            bytes: 0,
            entries: 0,
            has_content: false,
            buffer: vec![0; 1 << 17],
        })
    }

    pub fn finish(mut self) -> Result<Spool, SpoolError> {
        if !self.has_content && !self.spool.damage.is_empty() {
            return Err(SpoolError::Ruined(self.spool.damage.remove(0)));
        }
        Ok(self.spool)
    }

    pub fn over(&self, limit: Limit) -> SpoolError {
        SpoolError::OverLimit {
            name: self.archive.clone(),
            limit,
        }
    }

    fn write_failed(&self, source: io::Error) -> SpoolError {
        SpoolError::Write {
            folder: self.spool.path().to_owned(),
            source,
        }
    }

    pub fn charge(&mut self, bytes: u64) -> Result<(), SpoolError> {
        self.bytes = self.bytes.saturating_add(bytes);
        if self.bytes > self.limits.bytes {
            return Err(self.over(Limit::Bytes(self.limits.bytes)));
        }
        Ok(())
    }

    pub fn count_entry(&mut self) -> Result<(), SpoolError> {
        self.entries += 1;
        if self.entries > self.limits.entries {
            return Err(self.over(Limit::Entries(self.limits.entries)));
        }
        Ok(())
    }

    pub fn note(&mut self, member: &Path, what: impl Display) {
        let archive = &self.archive;
        let notes = &mut self.spool.notes;
        match notes.len() {
            ..REPORTS => notes.push(format!("{archive}: {} {what}", printable(member))),
            REPORTS => notes.push(format!("{archive}: further notes are not shown")),
            _ => {}
        }
    }

    pub fn damage(&mut self, member: Option<&Path>, offset: u64, cause: impl Display) {
        let cause = match self.spool.damage.len() {
            ..REPORTS => printable(cause.to_string()),
            REPORTS => "damage from here on is not listed".to_owned(),
            _ => return,
        };
        let (archive, member) = (self.archive.clone(), member.map(printable));
        self.spool.damage.push(Damage {
            archive,
            member,
            offset,
            cause,
        });
    }

    /// A failed read is damage, unless it is the decompressor that refuses.
    pub fn read_failed(
        &mut self,
        member: Option<&Path>,
        offset: u64,
        error: &io::Error,
    ) -> Result<(), SpoolError> {
        if error.kind() == ErrorKind::OutOfMemory {
            return Err(self.over(Limit::Window(self.limits.window)));
        }
        self.damage(member, offset, error);
        Ok(())
    }

    pub fn copy(
        &mut self,
        mut input: impl Read,
        mut output: impl Write,
    ) -> Result<Copied, SpoolError> {
        let mut total = 0;
        loop {
            match input.read(&mut self.buffer) {
                Ok(0) => return Ok((total, None)),
                Ok(count) => {
                    self.charge(count as u64)?;
                    let written = output.write_all(&self.buffer[..count]);
                    written.map_err(|error| self.write_failed(error))?;
                    total += count as u64;
                }
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Ok((total, Some(error))),
            }
        }
    }

    /// Stores what is no archive under the input's name, less the ending of a compressed file.
    pub fn single_file(&mut self, input: impl Read) -> Result<(), SpoolError> {
        let name = Path::new(&self.archive);
        let is_compressed = name.extension().is_some_and(|ending| {
            ["gz", "xz", "zst"]
                .iter()
                .any(|known| ending.eq_ignore_ascii_case(known))
        });
        let stem = if is_compressed {
            name.file_stem()
        } else {
            name.file_name()
        };
        let stem = stem.filter(|stem| *stem != "." && *stem != "..");
        let path = self.spool.path().join(stem.unwrap_or("data".as_ref()));
        let file = File::create(&path).map_err(|error| self.write_failed(error))?;
        self.spool.file = Some(path);
        let (count, failure) = self.copy(input, file)?;
        self.has_content = count > 0;
        failure.map_or(Ok(()), |error| self.read_failed(None, count, &error))
    }

    /// A nameless copy of `input`. It has the limit on bytes to itself.
    pub fn seekable_copy(&mut self, input: impl Read) -> Result<File, SpoolError> {
        let file = tempfile::tempfile_in(self.spool.path());
        let file = file.map_err(|error| self.write_failed(error))?;
        if let (count, Some(error)) = self.copy(input, &file)? {
            self.read_failed(None, count, &error)?;
        }
        self.bytes = 0;
        Ok(file)
    }

    /// Stores a member as far as it can be read, and tells whether that was to its end.
    pub fn file(&mut self, member: &Path, input: impl Read) -> Result<bool, SpoolError> {
        let Some(file) = self.create(member)? else {
            return self.skip(member, input);
        };
        let copied = self.copy(input, file)?;
        self.has_content |= copied.0 > 0;
        self.is_whole(member, copied)
    }

    /// Like [`Self::file`], for a member that is not kept.
    pub fn skip(&mut self, member: &Path, input: impl Read) -> Result<bool, SpoolError> {
        let copied = self.copy(input, io::sink())?;
        self.is_whole(member, copied)
    }

    fn is_whole(&mut self, member: &Path, (count, failure): Copied) -> Result<bool, SpoolError> {
        match failure {
            Some(error) => self
                .read_failed(Some(member), count, &error)
                .map(|()| false),
            None => Ok(true),
        }
    }

    pub fn folder(&mut self, member: &Path) -> Result<(), SpoolError> {
        if let Some(path) = self.place(member)? {
            let made = fs::create_dir_all(path);
            self.check_made(member, made)?;
        }
        Ok(())
    }

    /// A hard link becomes a copy.
    pub fn hard_link(&mut self, member: &Path, target: &Path) -> Result<(), SpoolError> {
        let target = inside(target);
        let original = self.spool.path().join(&target);
        if !original.is_file() {
            self.note(member, "is a link to no earlier file, and is passed over");
        } else if target != inside(member) {
            let original = File::open(original).map_err(|error| self.write_failed(error))?;
            self.file(member, original)?;
        }
        Ok(())
    }

    fn create(&mut self, member: &Path) -> Result<Option<File>, SpoolError> {
        let Some(path) = self.place(member)? else {
            return Ok(None);
        };
        if path.is_file() {
            self.note(member, "is there more than once; the last is used");
        }
        self.check_made(member, File::create(path))
    }

    /// Where a member goes, once the folders above it are made.
    fn place(&mut self, member: &Path) -> Result<Option<PathBuf>, SpoolError> {
        let relative = inside(member);
        if relative.components().count() > DEPTH {
            let cause = format_args!("its path is deeper than the limit of {DEPTH} levels");
            self.damage(Some(member), 0, cause);
            return Ok(None);
        }
        if member.components().any(leads_out) {
            self.note(
                member,
                format_args!("is unpacked as {}", printable(&relative)),
            );
        }
        let root = self.spool.path().to_owned();
        let above = relative.ancestors().skip(1).map(|folder| root.join(folder));
        let missing: Vec<_> = above.take_while(|folder| !folder.is_dir()).collect();
        for folder in missing.iter().rev() {
            self.count_entry()?;
            if self.check_made(member, fs::create_dir(folder))?.is_none() {
                return Ok(None);
            }
        }
        Ok(Some(root.join(relative)))
    }

    /// Tells a fault of the member's name, which costs that member, from one of the disk.
    fn check_made<T>(
        &mut self,
        member: &Path,
        made: io::Result<T>,
    ) -> Result<Option<T>, SpoolError> {
        let cause = match made {
            Ok(made) => return Ok(Some(made)),
            Err(error) => match error.kind() {
                ErrorKind::AlreadyExists | ErrorKind::IsADirectory | ErrorKind::NotADirectory => {
                    "a file and a folder have the same name"
                }
                ErrorKind::InvalidFilename | ErrorKind::InvalidInput => {
                    "no file can have this name"
                }
                _ => return Err(self.write_failed(error)),
            },
        };
        self.damage(Some(member), 0, cause);
        Ok(None)
    }
}

fn leads_out(step: Component) -> bool {
    !matches!(step, Component::Normal(_) | Component::CurDir)
}

/// What follows the root, or the last `..`, of a member's path.
fn inside(member: &Path) -> PathBuf {
    let mut path = PathBuf::new();
    for step in member.components() {
        match step {
            Component::Normal(name) => path.push(name),
            _ if leads_out(step) => path.clear(),
            _ => {}
        }
    }
    path
}

/// Text from an archive, short enough for a message and safe for a terminal.
fn printable(text: impl AsRef<Path>) -> String {
    let text = text.as_ref().to_string_lossy();
    text.chars()
        .take(300)
        .map(|one| if one.is_control() { '?' } else { one })
        .collect()
}
