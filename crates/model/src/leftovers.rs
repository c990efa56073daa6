//! Temporary files and folders that need a name, which a signal or a kill would otherwise leave behind.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use crate::mutex::lock;

const PREFIX: &str = "sillage-";
/// In a [`TempFolder`]'s root. It is locked for as long as its process lives, and empty until then.
const LOCK: &str = "sillage-temporary.lock";
const CONTENT: &str = "files";

/// Files, and the roots of folders with their locks.
static PATHS: Mutex<Vec<(PathBuf, Option<File>)>> = Mutex::new(Vec::new());

/// The file at `path` has a name that nothing else will ever have.
pub fn remember(path: &Path) {
    let mut paths = lock(&PATHS);
    paths.retain(|(earlier, _)| earlier.exists());
    paths.push((path.to_owned(), None));
}

/// For a program that is about to end without dropping anything. From then on, a thread that comes
/// to this module waits for that end, so none can put a half-removed output in its place.
pub fn remove_all() {
    let mut paths = lock(&PATHS);
    for (path, held) in paths.drain(..) {
        drop(held);
        // Another thread may still be adding files while a folder is being emptied.
        (0..4).any(|_| fs::remove_file(&path).or_else(|_| remove(&path)).is_ok());
    }
    std::mem::forget(paths);
}

/// Does all of `work` before [`remove_all`], or none of it. It must not use this module.
pub fn undisturbed<T>(work: impl FnOnce() -> T) -> T {
    let _paths = lock(&PATHS);
    work()
}

/// A private folder, which is removed when this is dropped. If its process is killed, the next
/// one that is made in the same place removes it.
#[derive(Debug)]
pub struct TempFolder {
    root: PathBuf,
    content: PathBuf,
}

impl TempFolder {
    pub fn new_in(parent: &Path) -> io::Result<Self> {
        Self::named(parent, PREFIX)
    }

    /// A hidden one, whose files can be renamed to `output`.
    pub fn beside(output: &Path) -> io::Result<Self> {
        Self::named(output.parent().unwrap_or(output), &format!(".{PREFIX}"))
    }

    pub fn path(&self) -> &Path {
        &self.content
    }

    fn named(parent: &Path, prefix: &str) -> io::Result<Self> {
        crate::check_folder_path(parent)?;
        remove_abandoned(parent, prefix);
        let mut builder = tempfile::Builder::new();
        builder.prefix(prefix).disable_cleanup(true);
        let mut paths = lock(&PATHS);
        let root = builder.make_in(parent, make_private)?.path().to_owned();
        let content = root.join(CONTENT);
        paths.push((root.clone(), hold(&root)));
        let made = make_private(&content);
        drop(paths);
        let folder = Self { root, content };
        made.map(|()| folder)
    }
}

impl Drop for TempFolder {
    fn drop(&mut self) {
        let mut paths = lock(&PATHS);
        // On NFS, an open file keeps its folder from being removed.
        paths.retain(|(path, _)| *path != self.root);
        _ = remove(&self.root);
    }
}

fn make_private(path: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(false).create(path)
}

/// The lock goes last, so that a later run can finish what fails or is cut short here.
fn remove(root: &Path) -> io::Result<()> {
    match fs::remove_dir_all(root.join(CONTENT)) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
        _ => {
            _ = fs::remove_file(root.join(LOCK));
            fs::remove_dir(root)
        }
    }
}

/// `None` where files cannot be locked. No other process then removes the folder.
fn hold(root: &Path) -> Option<File> {
    let file = File::create_new(root.join(LOCK)).ok()?;
    (file.try_lock().is_ok() && file.set_len(1).is_ok()).then_some(file)
}

fn remove_abandoned(parent: &Path, prefix: &str) {
    let entries = fs::read_dir(Path::new(".").join(parent));
    for entry in entries.into_iter().flatten().flatten() {
        let is_abandoned = || {
            let file = File::options().write(true).open(entry.path().join(LOCK));
            file.is_ok_and(|file| {
                file.metadata().is_ok_and(|it| it.len() > 0) && file.try_lock().is_ok()
            })
        };
        // An entry's metadata is that of a link, not of its target.
        if entry.file_name().to_string_lossy().starts_with(prefix)
            && entry.metadata().is_ok_and(|it| it.is_dir() && is_own(&it))
            && is_abandoned()
        {
            _ = remove(&entry.path());
        }
    }
}

#[cfg(unix)]
fn is_own(found: &fs::Metadata) -> bool {
    std::os::unix::fs::MetadataExt::uid(found) == rustix::process::geteuid().as_raw()
}

#[cfg(not(unix))]
fn is_own(_: &fs::Metadata) -> bool {
    false
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn only_a_folder_whose_process_has_ended_is_removed() {
        let parent = tempfile::tempdir().unwrap();
        let plant = |name: &str, mark: Option<&str>| {
            let root = parent.path().join(name);
            fs::create_dir_all(root.join(CONTENT).join("trace")).unwrap();
            if let Some(mark) = mark {
                fs::write(root.join(LOCK), mark).unwrap();
            }
            root.join(CONTENT)
        };
        let in_use = TempFolder::new_in(parent.path()).unwrap();
        plant("sillage-killed", Some("1"));
        let kept = [
            plant("sillage-starting", Some("")),
            plant("sillage-capture-saved", None),
            plant("linked", Some("1")),
        ];
        std::os::unix::fs::symlink("linked", parent.path().join("sillage-link")).unwrap();

        drop(TempFolder::new_in(parent.path()).unwrap());
        assert!(!parent.path().join("sillage-killed").exists());
        assert!(in_use.path().is_dir() && kept.iter().all(|it| it.is_dir()));
        drop(in_use);
        assert_eq!(parent.path().read_dir().unwrap().count(), kept.len() + 1);
    }
}
