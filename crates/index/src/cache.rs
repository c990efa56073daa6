//! The folder of indexes.
//!
//! Processes need no lock. A file gets its name only when it is complete, and never changes after
//! that; whoever has it open keeps it, even if another process replaces or removes it.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use tempfile::{NamedTempFile, TempPath};

use crate::key::Digest;

const COMPLETE: &str = "sillage-index";
const PARTIAL: &str = "sillage-partial";

/// A partial file that has not grown for this long is from a run that was killed. Should that be
/// wrong, its run only fails to cache it.
const ABANDONED_AFTER: Duration = Duration::from_secs(600);

/// The folder may hold other files, which are left alone.
pub fn is_cache_file(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| extension == COMPLETE || extension == PARTIAL)
}

/// One index's place in the cache.
pub struct Slot<'a> {
    pub folder: &'a Path,
    pub path: PathBuf,
    limit: u64,
}

impl<'a> Slot<'a> {
    pub fn new(folder: &'a Path, name: &Digest, limit: u64) -> Self {
        let name: String = name[..16].iter().map(|it| format!("{it:02x}")).collect();
        Self {
            folder,
            path: folder.join(name).with_extension(COMPLETE),
            limit,
        }
    }

    pub fn open(&self) -> io::Result<File> {
        let file = File::open(&self.path)?;
        // The modification time records its last use; many systems do not keep access times.
        _ = file.set_modified(SystemTime::now());
        Ok(file)
    }

    /// A file that only its owner can read, and that goes away unless it is given to `keep`.
    pub fn create(&self) -> io::Result<(File, TempPath)> {
        sillage_model::check_folder_path(self.folder)?;
        let mut folder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
        folder.recursive(true).create(self.folder)?;
        NamedTempFile::with_suffix_in(format!(".{PARTIAL}"), self.folder)
            .inspect(|partial| sillage_model::leftovers::remember(partial.path()))
            .map(NamedTempFile::into_parts)
    }

    pub fn keep(&self, partial: TempPath, length: u64) -> io::Result<()> {
        if length > self.limit {
            return Err(io::Error::other(format!(
                "its {length} bytes exceed the limit of {}, which SILLAGE_CACHE_SIZE sets",
                self.limit
            )));
        }
        partial.persist(&self.path)?;
        self.tidy();
        Ok(())
    }

    /// Removes what killed runs left, and the least recently used indexes that exceed the limit.
    pub fn tidy(&self) {
        let mut indexes = Vec::new();
        for entry in fs::read_dir(self.folder).into_iter().flatten().flatten() {
            let path = entry.path();
            let facts = entry
                .metadata()
                .and_then(|it| Ok((it.modified()?, it.len())));
            let (Ok((used, length)), Some(extension)) = (facts, path.extension()) else {
                continue;
            };
            if extension == COMPLETE {
                indexes.push((path == self.path, used, length, path));
            } else if extension == PARTIAL && used.elapsed().is_ok_and(|it| it > ABANDONED_AFTER) {
                _ = fs::remove_file(path);
            }
        }
        indexes.sort_unstable();
        let mut total: u64 = indexes.iter().map(|(_, _, length, _)| length).sum();
        for (_, _, length, path) in indexes {
            if total <= self.limit {
                break;
            }
            _ = fs::remove_file(path);
            total -= length;
        }
    }
}
