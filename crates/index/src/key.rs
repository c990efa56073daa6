//! What an index was made from.

use std::collections::HashSet;
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use sha2::{Digest as _, Sha256};

use crate::cache;
use crate::directory::FORMAT_VERSION;

pub type Digest = [u8; 32];

/// A trace among more files than this is not cached.
const MAX_FILES: usize = 1_000_000;

/// Make it before the trace is opened, so that a file that changes meanwhile makes the index stale.
#[derive(Clone, Debug)]
pub struct Key(pub(crate) Option<Arc<Identity>>);

#[derive(Debug)]
pub struct Identity {
    /// Of the paths and options. It names the file, so that a new index replaces a stale one.
    pub name: Digest,
    /// Of those, the program and the state of every file.
    pub stamp: Digest,
    /// Keeps the next opening from a damaged file that could not be removed.
    pub was_damaged: AtomicBool,
}

impl Key {
    /// `paths` are the files and folders that are read, and `options` is a text of all else that
    /// changes the result. Standard input (`-`), a pipe or a missing path is never cached.
    pub fn new(paths: &[impl AsRef<Path>], options: &str) -> Self {
        Self(Identity::of(paths, options).map(Arc::new))
    }

    pub fn uncached() -> Self {
        Self(None)
    }

    /// The same files may open in part, as on a full disk. `outcome` is a text that then differs.
    pub fn opened_as(self, outcome: &str) -> Self {
        Self(self.0.map(|identity| {
            let mut hash = Sha256::new();
            hash.update(identity.stamp);
            add_text(&mut hash, outcome.as_bytes());
            Arc::new(Identity {
                name: identity.name,
                stamp: hash.finalize().into(),
                was_damaged: AtomicBool::new(false),
            })
        }))
    }
}

impl Identity {
    fn of(paths: &[impl AsRef<Path>], options: &str) -> Option<Self> {
        let resolve = |path: &Path| {
            let is_stored = path != Path::new("-") && (path.is_file() || path.is_dir());
            is_stored.then(|| path.canonicalize().ok())?
        };
        let paths = paths.iter().map(|path| resolve(path.as_ref()));
        let paths: Vec<_> = paths.collect::<Option<_>>()?;
        if paths.is_empty() {
            return None;
        }
        let mut hash = Sha256::new();
        hash.update(FORMAT_VERSION.to_le_bytes());
        add_text(&mut hash, env!("CARGO_PKG_VERSION").as_bytes());
        add_text(&mut hash, options.as_bytes());
        for path in &paths {
            add_text(&mut hash, path.as_os_str().as_encoded_bytes());
        }
        let name = hash.clone().finalize().into();
        // Builds between two releases share a version, but may read a trace differently.
        if let Ok(program) = std::env::current_exe().and_then(fs::metadata) {
            add_file(&mut hash, &program);
        }
        add_files_below(&mut hash, paths)?;
        Some(Self {
            name,
            stamp: hash.finalize().into(),
            was_damaged: AtomicBool::new(false),
        })
    }
}

/// What cannot be examined counts by its name alone, so the stamp changes once it can be.
fn add_files_below(hash: &mut Sha256, mut pending: Vec<PathBuf>) -> Option<()> {
    // Links are followed, and may make a loop.
    let mut folders = HashSet::new();
    for _ in 0..MAX_FILES {
        let Some(path) = pending.pop() else {
            return Some(());
        };
        add_text(hash, path.as_os_str().as_encoded_bytes());
        let Ok(metadata) = path.metadata() else {
            continue;
        };
        if metadata.is_file() {
            add_file(hash, &metadata);
        } else if metadata.is_dir() && folders.insert(path.canonicalize().ok()?) {
            let start = pending.len();
            let entries = fs::read_dir(&path).into_iter().flatten().flatten();
            let paths = entries.map(|entry| entry.path());
            pending.extend(paths.filter(|path| !cache::is_cache_file(path)));
            pending[start..].sort_unstable();
        }
    }
    None
}

fn add_text(hash: &mut Sha256, text: &[u8]) {
    hash.update((text.len() as u64).to_le_bytes());
    hash.update(text);
}

fn add_file(hash: &mut Sha256, file: &Metadata) {
    let state = (file.len(), file.modified().ok());
    // A modification time can be set back, as `cp -p` and `tar` do. These cannot.
    #[cfg(unix)]
    let state = {
        use std::os::unix::fs::MetadataExt;
        (state, file.ino(), file.ctime(), file.ctime_nsec())
    };
    add_text(hash, format!("{state:?}").as_bytes());
}
