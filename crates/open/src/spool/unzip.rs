//! Unpacks zip archives, by their central directory or, failing that, member by member.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use flate2::CrcReader;
use flate2::bufread::DeflateDecoder;
use zip::ZipArchive;
use zip::read::{ZipFile, read_zipfile_from_stream};

use super::SpoolError;
use super::folder::Folder;
use super::source::cut_short;

const LOCAL_HEADER: &[u8] = b"PK\x03\x04";
const CENTRAL_HEADER: &[u8] = b"PK\x01\x02";
const DESCRIPTOR: &[u8] = b"PK\x07\x08";

pub fn unpack(file: File, folder: &mut Folder) -> Result<(), SpoolError> {
    let mut file = BufReader::with_capacity(1 << 16, file);
    match ZipArchive::new(&mut file) {
        // With another offset, this is the directory of a zip archive stored in this one.
        Ok(archive) if archive.offset() == 0 => by_directory(archive, folder),
        _ => {
            let walked = by_local_headers(&mut file, folder);
            let size = file.seek(SeekFrom::End(0)).unwrap_or(0);
            folder.damage(
                None,
                size,
                "the zip archive's directory is missing or corrupt",
            );
            walked
        }
    }
}

fn by_directory(
    mut archive: ZipArchive<impl Read + Seek>,
    folder: &mut Folder,
) -> Result<(), SpoolError> {
    for index in 0..archive.len() {
        folder.count_entry()?;
        let name = path(archive.name_for_index(index).unwrap_or_default());
        match archive.by_index(index) {
            Ok(entry) => member(entry, folder)?,
            Err(error) => folder.damage(Some(&name), 0, error),
        }
    }
    Ok(())
}

/// Some Windows programs write backslashes between folders.
fn path(name: &str) -> PathBuf {
    name.replace('\\', "/").into()
}

fn member(entry: ZipFile<impl Read>, folder: &mut Folder) -> Result<(), SpoolError> {
    let name = path(entry.name());
    if entry.is_dir() {
        folder.folder(&name)?;
    } else if entry.is_symlink() {
        folder.note(&name, "is a symbolic link, and is passed over");
    } else {
        let left = entry.size();
        folder.file(&name, Stated { inner: entry, left })?;
    }
    Ok(())
}

/// A member of known size. One that is cut short says so, where the crate blames its checksum.
struct Stated<R> {
    inner: R,
    left: u64,
}

impl<R: Read> Read for Stated<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self
            .inner
            .read(buffer)
            .map_err(|error| match error.kind() {
                io::ErrorKind::InvalidData if self.left > 0 => cut_short(),
                io::ErrorKind::UnexpectedEof => cut_short(),
                _ => error,
            })?;
        self.left = self.left.saturating_sub(count as u64);
        Ok(count)
    }
}

/// Why the walk from header to header cannot go on.
enum Stop {
    Fatal(SpoolError),
    Damage(String),
    /// The last member was read, or its damage was reported.
    End,
}

impl From<SpoolError> for Stop {
    fn from(error: SpoolError) -> Self {
        Self::Fatal(error)
    }
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        Self::Damage(error.to_string())
    }
}

fn by_local_headers(file: &mut BufReader<File>, folder: &mut Folder) -> Result<(), SpoolError> {
    let mut start = 0;
    loop {
        match local_member(file, start, folder) {
            Ok(next) => start = next,
            Err(Stop::Fatal(error)) => return Err(error),
            Err(Stop::End) => return Ok(()),
            Err(Stop::Damage(cause)) => {
                folder.damage(None, start, cause);
                return Ok(());
            }
        }
    }
}

/// Unpacks the member at `start`, and returns where the next one starts.
fn local_member(file: &mut BufReader<File>, start: u64, folder: &mut Folder) -> Result<u64, Stop> {
    file.seek(SeekFrom::Start(start))?;
    let header = LocalHeader::read(file)?.ok_or(Stop::End)?;
    folder.count_entry()?;
    if header.has_descriptor {
        streamed_member(file, &header, folder)?;
    } else {
        file.seek(SeekFrom::Start(start))?;
        let entry = read_zipfile_from_stream(file).map_err(io::Error::other)?;
        member(entry.ok_or(Stop::End)?, folder)?;
    }
    Ok(file.stream_position()?)
}

/// The part of a member's header that is needed where the zip crate does not go.
struct LocalHeader {
    name: String,
    /// The sizes and the checksum follow the data, as Java and macOS write them.
    has_descriptor: bool,
    is_plain_deflate: bool,
}

impl LocalHeader {
    /// Leaves `file` at the member's data. Returns `None` after the last member.
    fn read(file: &mut BufReader<File>) -> io::Result<Option<Self>> {
        const ENCRYPTED: u16 = 1;
        const HAS_DESCRIPTOR: u16 = 8;
        const DEFLATE: u16 = 8;
        let fixed = up_to(file, 30)?;
        if fixed.len() < 30 || fixed.starts_with(CENTRAL_HEADER) {
            return Ok(None);
        }
        if !fixed.starts_with(LOCAL_HEADER) {
            return Err(io::Error::other("expected the header of a zip member"));
        }
        let [flags, method, name, extra] =
            [6, 8, 26, 28].map(|at| u16::from_le_bytes([fixed[at], fixed[at + 1]]));
        let mut name = vec![0; name.into()];
        file.read_exact(&mut name).map_err(|_| cut_short())?;
        let name = String::from_utf8_lossy(&name).into_owned();
        file.seek_relative(extra.into())?;
        Ok(Some(Self {
            name,
            has_descriptor: flags & HAS_DESCRIPTOR != 0,
            is_plain_deflate: method == DEFLATE && flags & ENCRYPTED == 0,
        }))
    }
}

/// Deflated data marks its own end, so it can be read without knowing its size.
fn streamed_member(
    file: &mut BufReader<File>,
    header: &LocalHeader,
    folder: &mut Folder,
) -> Result<(), Stop> {
    let name: &Path = &path(&header.name);
    let is_folder = header.name.ends_with(['/', '\\']);
    let mut data = CrcReader::new(DeflateDecoder::new(&mut *file));
    let is_whole = match (is_folder, header.is_plain_deflate) {
        (true, false) => true,
        (true, true) => folder.skip(name, &mut data)?,
        (false, true) => folder.file(name, &mut data)?,
        (false, false) => {
            folder.damage(
                Some(name),
                0,
                "its end cannot be found without the directory",
            );
            false
        }
    };
    if !is_whole {
        return Err(Stop::End);
    }
    let (checksum, size) = (data.crc().sum(), data.get_ref().total_out());
    let tail = up_to(file, 28)?;
    // An optional signature, the checksum, and two sizes of 4 or 8 bytes each.
    let fields = tail.strip_prefix(DESCRIPTOR).unwrap_or(&tail);
    if fields
        .get(..4)
        .is_some_and(|stated| stated != checksum.to_le_bytes())
    {
        folder.damage(Some(name), size, "its checksum is wrong");
    }
    let mut rests = [12, 20]
        .into_iter()
        .filter_map(|length| fields.get(length..));
    let rest = rests
        .find(|rest| rest.starts_with(LOCAL_HEADER))
        .ok_or(Stop::End)?;
    Ok(file.seek_relative(-(rest.len() as i64))?)
}

fn up_to(file: &mut impl Read, count: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.take(count).read_to_end(&mut bytes)?;
    Ok(bytes)
}
