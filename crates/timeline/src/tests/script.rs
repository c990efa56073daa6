//! Opens the trace of a script, whose language [`sillage_synth::lttng`] describes.

use sillage_ctf::{Folder, Location};
use sillage_system::{Assumptions, System};
use tempfile::TempDir;

/// `versions` are the kernel's release and the minor version of LTTng 2.
pub fn open(versions: (&str, u32), script: &str) -> (System, TempDir) {
    let root = tempfile::tempdir().unwrap();
    sillage_synth::lttng::write(root.path(), versions, script);
    let folder = Location::new(root.path().to_path_buf());
    let (file, entries) = (folder.join("metadata"), folder.entries().unwrap());
    let recording = sillage_ctf::read(&[Folder::new(folder, file, &entries)], Default::default());
    (
        System::new(recording, &Assumptions::default()).unwrap(),
        root,
    )
}
