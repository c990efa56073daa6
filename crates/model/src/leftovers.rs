//! Temporary files and folders, which a signal would otherwise leave behind.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use crate::mutex::lock;

static PATHS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// `path` has a name that nothing else will ever have.
pub fn remember(path: &Path) {
    let mut paths = lock(&PATHS);
    paths.retain(|earlier| earlier.exists());
    paths.push(path.to_owned());
}

/// For a program that is about to end without dropping anything.
pub fn remove_all() {
    for path in lock(&PATHS).iter() {
        // Another thread may still be adding files while a folder is being emptied.
        (0..4).any(|_| {
            fs::remove_file(path)
                .or_else(|_| fs::remove_dir_all(path))
                .is_ok()
        });
    }
}
