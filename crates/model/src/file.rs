//! Reading a file: whole as text, or at an offset, which threads can do at once.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Fails if a file is where `folder`, or one above it, would be. The system's own errors for that,
/// such as "File exists", name neither the place nor the cause.
pub fn check_folder_path(folder: &Path) -> io::Result<()> {
    // With a slash at its end, a file's path names nothing.
    let folder: PathBuf = folder.components().collect();
    match folder.ancestors().find(|it| it.symlink_metadata().is_ok()) {
        Some(found) if !found.is_dir() => {
            let what = if found.exists() {
                "a file"
            } else {
                "a broken link"
            };
            let message = format!(
                "{} is {what}, and a folder is needed there",
                found.display()
            );
            Err(io::Error::new(io::ErrorKind::NotADirectory, message))
        }
        _ => Ok(()),
    }
}

/// Fills as much of `buffer` as the file still has, and returns how much that is.
pub fn read_at(file: &File, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
    #[cfg(unix)]
    let read_at = <File as std::os::unix::fs::FileExt>::read_at;
    #[cfg(windows)]
    let read_at = <File as std::os::windows::fs::FileExt>::seek_read;

    let mut filled = 0;
    while filled < buffer.len() {
        match read_at(file, &mut buffer[filled..], offset + filled as u64) {
            Ok(0) => break,
            Ok(count) => filled += count,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(filled)
}

/// All of a text, in UTF-8 or what its byte order mark says. `None` if it has more than `most` bytes.
pub fn read_text(input: impl Read, most: u64) -> io::Result<Option<String>> {
    let mut bytes = Vec::new();
    input.take(most.saturating_add(1)).read_to_end(&mut bytes)?;
    let fits = bytes.len() as u64 <= most;
    Ok(fits.then(|| encoding_rs::UTF_8.decode(&bytes).0.into_owned()))
}

/// Fails if `read` does, or if the file has shrunk meanwhile, which `read` takes for its end.
pub fn read_unshrunk(path: &Path, read: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    let before = path.metadata()?.len();
    read()?;
    match path.metadata() {
        Ok(after) if after.len() < before => Err(io::Error::other(
            "the file became shorter while it was read",
        )),
        _ => Ok(()),
    }
}

/// How many files this process may have open at once.
pub fn most_open_files() -> u64 {
    #[cfg(unix)]
    let limit = rustix::process::getrlimit(rustix::process::Resource::Nofile).current;
    #[cfg(not(unix))]
    let limit = None;
    limit.unwrap_or(u64::MAX)
}

/// What is still needed of the bytes that a live source has sent. Offsets count from its first.
#[derive(Clone, Debug, Default)]
pub struct Backlog {
    start: u64,
    bytes: Arc<Vec<u8>>,
}

impl Backlog {
    pub fn of(bytes: Vec<u8>) -> Self {
        Self {
            start: 0,
            bytes: Arc::new(bytes),
        }
    }

    pub fn start(&self) -> u64 {
        self.start
    }

    pub fn end(&self) -> u64 {
        self.start + self.bytes.len() as u64
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// This copies them all if a clone is still there.
    pub fn add(&mut self, bytes: &[u8]) {
        Arc::make_mut(&mut self.bytes).extend_from_slice(bytes);
    }

    pub fn forget_before(&mut self, offset: u64) {
        let offset = offset.clamp(self.start, self.end());
        if offset > self.start {
            self.bytes = Arc::new(self.bytes[(offset - self.start) as usize..].into());
            self.start = offset;
        }
    }

    /// Like [`read_at`].
    pub fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        let skipped = offset.checked_sub(self.start);
        let skipped = skipped.ok_or_else(|| io::Error::other("these bytes were not kept"))?;
        let rest = &self.bytes[skipped.min(self.bytes.len() as u64) as usize..];
        let count = rest.len().min(buffer.len());
        buffer[..count].copy_from_slice(&rest[..count]);
        Ok(count)
    }
}

#[derive(Debug)]
pub enum Content {
    File(File),
    Backlog(Backlog),
}

impl Content {
    pub fn clone_file(&self) -> io::Result<File> {
        match self {
            Self::File(file) => file.try_clone(),
            Self::Backlog(_) => Err(io::Error::other("a live source is no file")),
        }
    }

    /// Like [`read_at`].
    pub fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::File(file) => read_at(file, offset, buffer),
            Self::Backlog(backlog) => backlog.read_at(offset, buffer),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_may_grow_but_not_shrink_while_it_is_read() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let resized = |size| read_unshrunk(file.path(), || file.as_file().set_len(size));
        assert!(resized(8).is_ok() && resized(8).is_ok());
        assert!(resized(7).unwrap_err().to_string().contains("shorter"));
    }
}
