//! A session saved as the relay sends it, which is an ordinary CTF trace at any moment.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use super::Receiver;
use crate::{Failure, failure};

/// Makes an empty folder at a mirror's root.
pub type Preparation<'a> = Box<dyn FnOnce() -> Result<(), String> + 'a>;

pub struct Mirror<'a> {
    root: PathBuf,
    /// Until the first packet comes, with the metadata that waits for it.
    unprepared: Option<(Preparation<'a>, HashMap<PathBuf, Vec<u8>>)>,
    /// Of traces, and of streams.
    folders: HashMap<u64, PathBuf>,
    files: HashMap<u64, PathBuf>,
    /// In lower case, which some file systems do not tell from upper case.
    taken: HashSet<String>,
    /// Of the packets so far.
    pub bytes: u64,
}

/// A name from the network, made safe as one step of a path.
fn plain(step: &str) -> String {
    let letters = step.trim_start_matches('.').chars().take(100);
    String::from_iter(letters.map(|it| {
        if it.is_alphanumeric() || "-_.+".contains(it) {
            it
        } else {
            '_'
        }
    }))
}

impl<'a> Mirror<'a> {
    /// The code of a failure to write.
    pub const UNWRITABLE: &'static str = "unwritable";

    pub fn new(root: &Path, prepare: Preparation<'a>) -> Self {
        Self {
            root: root.into(),
            unprepared: Some((prepare, HashMap::new())),
            folders: HashMap::new(),
            files: HashMap::new(),
            taken: HashSet::new(),
            bytes: 0,
        }
    }

    fn unique(&mut self, wanted: PathBuf, id: u64) -> PathBuf {
        let is_free = self.taken.insert(wanted.to_string_lossy().to_lowercase());
        if is_free {
            wanted
        } else {
            format!("{}-{id}", wanted.display()).into()
        }
    }

    fn folder(&mut self, trace: u64, path: &str) -> PathBuf {
        if let Some(folder) = self.folders.get(&trace) {
            return folder.clone();
        }
        let steps = Vec::from_iter(
            path.split('/')
                .map(plain)
                .filter(|it| !it.is_empty())
                .take(16),
        );
        let folder = self.unique(
            self.root.join(if steps.is_empty() {
                "trace".into()
            } else {
                steps.join("/")
            }),
            trace,
        );
        self.unique(folder.join("metadata"), trace);
        self.folders.entry(trace).or_insert(folder).clone()
    }
}

/// A file is opened for each write, since there may be more streams than a process may have files.
fn append(path: &Path, bytes: &[u8]) -> Result<(), Failure> {
    let write = || {
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        let mut file = File::options().append(true).create(true).open(path)?;
        let size = file.metadata()?.len();
        // Half a packet would be taken for damage.
        file.write_all(bytes)
            .inspect_err(|_| _ = file.set_len(size))
    };
    write().map_err(|cause| failure(Mirror::UNWRITABLE, path, format!("cannot write: {cause}")))
}

impl Receiver for Mirror<'_> {
    fn stream(
        &mut self,
        stream: u64,
        trace: u64,
        path: &str,
        channel: &str,
    ) -> Result<(), Failure> {
        let name = Some(plain(channel)).filter(|it| !it.is_empty());
        let wanted = self
            .folder(trace, path)
            .join(name.as_deref().unwrap_or("stream"));
        let file = self.unique(wanted, stream);
        self.files.insert(stream, file);
        Ok(())
    }

    fn metadata(&mut self, trace: u64, path: &str, text: &[u8], old: usize) -> Result<(), Failure> {
        let file = self.folder(trace, path).join("metadata");
        match &mut self.unprepared {
            Some((_, waiting)) => _ = waiting.insert(file, text.into()),
            None => append(&file, &text[old..])?,
        }
        Ok(())
    }

    fn packet(&mut self, stream: u64, _: u64, bytes: Vec<u8>) -> Result<(), Failure> {
        if let Some((prepare, waiting)) = self.unprepared.take() {
            prepare().map_err(|why| failure(Self::UNWRITABLE, &self.root, why))?;
            waiting
                .iter()
                .try_for_each(|(file, text)| append(file, text))?;
        }
        self.files
            .get(&stream)
            .map_or(Ok(()), |file| append(file, &bytes))?;
        self.bytes += bytes.len() as u64;
        Ok(())
    }

    fn closed(&mut self, stream: u64) {
        self.files.remove(&stream);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_from_the_network_stay_inside_the_folder_and_apart() {
        let mut mirror = Mirror::new(Path::new("out"), Box::new(|| Ok(())));
        for (stream, trace, path, channel) in [
            (1, 1, "../../x", "../c"),
            (2, 1, "", "metadata"),
            (3, 2, "/X", "c"),
        ] {
            mirror.stream(stream, trace, path, channel).unwrap();
        }
        assert_eq!(
            [1, 2, 3].map(|it| mirror.files[&it].clone()),
            ["out/x/_c", "out/x/metadata-2", "out/X-2/c"].map(PathBuf::from)
        );
    }
}
