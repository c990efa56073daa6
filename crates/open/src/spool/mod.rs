//! Lays an archive, a compressed file or standard input out in a private temporary folder.
//!
//! `format` recognises the content, `decompress` takes off each layer of compression, `untar` and
//! `unzip` list the members, and `folder` alone writes: regular files and folders, within limits.

mod decompress;
mod error;
mod folder;
mod format;
mod source;
#[cfg(test)]
mod tests;
mod untar;
mod unzip;

use std::fs::File;
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};

use sillage_model::leftovers::TempFolder;

use decompress::Decompressor;
pub use error::{Damage, Limit, SpoolError};
use folder::Folder;
use format::Format;
use source::Source;

/// Layers of compression around one another. Two happen, when a web server compresses again.
const LAYERS: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// Bytes unpacked, with those that are passed over. The default is 64 GiB.
    pub bytes: u64,
    /// Members, and the folders that their paths imply. The default is a million.
    pub entries: u64,
    /// The window of an xz or zstd stream, in bytes. The default is 1 GiB; `xz -9` needs 64 MiB.
    pub window: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            bytes: 64 << 30,
            entries: 1_000_000,
            window: 1 << 30,
        }
    }
}

/// A temporary folder, which is removed when this is dropped.
#[derive(Debug)]
pub struct Spool {
    folder: TempFolder,
    file: Option<PathBuf>,
    damage: Vec<Damage>,
    notes: Vec<String>,
}

impl Spool {
    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// The one file in the folder, when the input was no archive.
    pub fn single_file(&self) -> Option<&Path> {
        self.file.as_deref()
    }

    /// What could not be unpacked, or may be wrong.
    pub fn damage(&self) -> &[Damage] {
        &self.damage
    }

    /// What was passed over or renamed on purpose.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }
}

/// Unpacks a file, or returns `None` for a plain one, which can be read where it is.
/// A pipe cannot be read twice, so it is always spooled.
pub fn unpack_file(path: &Path, limits: Limits) -> Result<Option<Spool>, SpoolError> {
    let name = path.display().to_string();
    let unreadable = |source| SpoolError::Read {
        name: name.clone(),
        source,
    };
    let mut file = File::open(path).map_err(unreadable)?;
    if !file.metadata().map_err(unreadable)?.is_file() {
        return unpack_stream(file, &name, limits).map(Some);
    }
    let format = Source::new(&mut file).format();
    file.rewind().map_err(unreadable)?;
    match format {
        Format::Plain => Ok(None),
        Format::Zip => {
            let mut folder = Folder::new(&name, limits)?;
            unzip::unpack(file, &mut folder)?;
            folder.finish().map(Some)
        }
        _ => unpack_stream(file, &name, limits).map(Some),
    }
}

/// Unpacks what can be read only once, such as standard input. Plain data becomes a single file.
/// `name` is for messages, and names that file.
pub fn unpack_stream(input: impl Read, name: &str, limits: Limits) -> Result<Spool, SpoolError> {
    let mut folder = Folder::new(name, limits)?;
    let mut source = Source::new(input);
    let mut layers = 0;
    while let Format::Compressed(method) = source.format() {
        layers += 1;
        if layers > LAYERS {
            return Err(folder.over(Limit::Layers(LAYERS)));
        }
        source = Source::new(Decompressor::new(source, method, limits.window));
    }
    match source.format() {
        Format::Tar => untar::unpack(source, &mut folder)?,
        Format::Zip => unzip::unpack(folder.seekable_copy(source)?, &mut folder)?,
        Format::Unsupported(format) => {
            return Err(SpoolError::Unsupported {
                name: name.to_owned(),
                format,
            });
        }
        Format::Plain | Format::Compressed(_) => folder.single_file(source)?,
    }
    folder.finish()
}
