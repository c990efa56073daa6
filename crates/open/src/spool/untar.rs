//! Unpacks tar archives, going on at the next good header after a bad one or an archive's end.

use std::cell::Cell;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

use tar::{Archive, Entry, EntryType};

use super::SpoolError;
use super::folder::Folder;
use super::format::{BLOCK, is_tar_header};
use super::source::{Source, cut_short};

/// Bytes of long names and attributes for one member, which the tar crate holds in memory.
const HEADER_BYTES: u64 = 4 << 20;

#[derive(Default)]
struct Progress {
    position: Cell<u64>,
    /// While headers are read, the position at which they have become too long.
    fence: Cell<Option<u64>>,
    has_ended: Cell<bool>,
}

/// Makes the end of the input an error: the tar crate would take it for the end of a member.
struct Input<'p, R> {
    inner: R,
    progress: &'p Progress,
}

impl<R: Read> Read for Input<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Progress {
            position,
            fence,
            has_ended,
        } = self.progress;
        if fence.get().is_some_and(|fence| position.get() > fence) {
            let cause = format!("a member's headers are over the limit of {HEADER_BYTES} bytes");
            return Err(io::Error::other(cause));
        }
        let count = match self.inner.read(buffer) {
            Ok(0) if !buffer.is_empty() => Err(cut_short()),
            other => other,
        };
        let count = count.inspect_err(|_| has_ended.set(true))?;
        position.set(position.get() + count as u64);
        Ok(count)
    }
}

pub fn unpack(source: Source, folder: &mut Folder) -> Result<(), SpoolError> {
    let mut source = BufReader::with_capacity(1 << 16, source);
    let progress = Progress::default();
    let mut after_damage = false;
    while let Some(header) = next_header(&mut source, &progress.position, after_damage, folder)? {
        let inner = header.as_slice().chain(&mut source);
        after_damage = !members(
            Input {
                inner,
                progress: &progress,
            },
            folder,
        )?;
        if progress.has_ended.get() {
            break;
        }
    }
    Ok(())
}

/// Reads up to the next header, and leaves `position` at its start. Reading on to the end of the
/// input also makes the decompressor check its sums.
fn next_header(
    source: &mut impl Read,
    position: &Cell<u64>,
    mut is_reported: bool,
    folder: &mut Folder,
) -> Result<Option<Vec<u8>>, SpoolError> {
    let mut block = Vec::with_capacity(BLOCK);
    loop {
        let start = position.get();
        let wanted = BLOCK as u64 - start % BLOCK as u64;
        block.clear();
        let read = source.take(wanted).read_to_end(&mut block);
        if is_tar_header(&block) {
            return Ok(Some(block));
        }
        position.set(start + block.len() as u64);
        folder.charge(block.len() as u64)?;
        if let Err(error) = read {
            return folder
                .read_failed(None, position.get(), &error)
                .map(|()| None);
        }
        let is_last = (block.len() as u64) < wanted;
        if !is_reported
            && block
                .iter()
                .any(|byte| *byte != 0 && !byte.is_ascii_whitespace())
        {
            is_reported = true;
            let cause = if is_last {
                "a tar header is cut short"
            } else {
                "expected a tar header"
            };
            folder.damage(None, start, cause);
        }
        if is_last {
            return Ok(None);
        }
    }
}

/// Unpacks members, and tells whether it got as far as an end-of-archive block.
fn members(input: Input<impl Read>, folder: &mut Folder) -> Result<bool, SpoolError> {
    let Progress {
        position, fence, ..
    } = input.progress;
    let mut archive = Archive::new(input);
    let mut entries = match archive.entries() {
        Ok(entries) => entries,
        Err(error) => {
            return folder
                .read_failed(None, position.get(), &error)
                .map(|()| false);
        }
    };
    loop {
        let start = position.get().next_multiple_of(BLOCK as u64);
        fence.set(Some(start + HEADER_BYTES));
        let entry = entries.next();
        fence.set(None);
        // A member's own header is bounded by the limit on entries; what extends it is not.
        folder.charge(position.get().saturating_sub(start + BLOCK as u64))?;
        match entry {
            None => return Ok(true),
            Some(Ok(entry)) => {
                folder.count_entry()?;
                if !member(entry, folder)? {
                    return Ok(false);
                }
            }
            Some(Err(error)) => {
                folder.count_entry()?;
                let offset = start.min(position.get());
                return folder.read_failed(None, offset, &error).map(|()| false);
            }
        }
    }
}

/// Tells whether the member could be read to its end.
fn member(mut entry: Entry<impl Read>, folder: &mut Folder) -> Result<bool, SpoolError> {
    let name = entry.path().map(PathBuf::from);
    let name =
        &name.unwrap_or_else(|_| String::from_utf8_lossy(&entry.path_bytes()).as_ref().into());
    match entry.header().entry_type() {
        EntryType::XGlobalHeader => {}
        EntryType::Directory => folder.folder(name)?,
        // Before there was a type for folders, a final slash marked them.
        EntryType::Regular if entry.path_bytes().ends_with(b"/") => folder.folder(name)?,
        EntryType::Regular if is_pax_sparse(&mut entry) => {
            let cause = "sparse files in pax format are not read; unpack the archive with tar";
            folder.damage(Some(name), 0, cause);
        }
        EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
            return folder.file(name, entry);
        }
        EntryType::Link => {
            let target = entry.link_name().ok().flatten();
            folder.hard_link(name, target.as_deref().unwrap_or(Path::new("")))?;
        }
        EntryType::Symlink => folder.note(name, "is a symbolic link, and is passed over"),
        _ => folder.note(name, "is no regular file, and is passed over"),
    }
    folder.skip(name, entry)
}

/// The tar crate would give such a member's map of holes as its content.
fn is_pax_sparse(entry: &mut Entry<impl Read>) -> bool {
    let mut attributes = entry
        .pax_extensions()
        .into_iter()
        .flatten()
        .flatten()
        .flatten();
    attributes.any(|attribute| attribute.key_bytes().starts_with(b"GNU.sparse."))
}
