//! The file, as checksummed parts.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};

use sillage_model::read_at;
use sillage_model::varint::put;

use crate::Error;
use crate::coding::Input;

const BUFFER_BYTES: usize = 256 << 10;

/// Under `cargo fuzz` any checksum and stamp pass, or no changed byte would reach a decoder.
pub const IS_FUZZED: bool = cfg!(fuzzing);

/// Where a part is. The default is a part with no bytes.
#[derive(Clone, Copy, Default)]
pub struct Extent {
    pub offset: u64,
    pub length: u32,
    pub checksum: u32,
}

impl Extent {
    pub fn end(self) -> u64 {
        self.offset.saturating_add(self.length.into())
    }

    pub fn encode(self, out: &mut Vec<u8>) {
        put(out, self.offset);
        put(out, self.length.into());
        out.extend(self.checksum.to_le_bytes());
    }

    pub fn decode(input: &mut Input) -> Option<Self> {
        Some(Self {
            offset: input.number()?,
            length: input.small()?,
            checksum: u32::from_le_bytes(input.array()?),
        })
    }
}

/// Reads parts, from any number of threads.
pub struct Store {
    file: File,
    pub length: u64,
}

impl Store {
    pub fn new(file: File) -> io::Result<Self> {
        let length = file.metadata()?.len();
        Ok(Self { file, length })
    }

    /// Reads a part into `buffer`, checks it and decodes it.
    pub fn read<T>(
        &self,
        extent: Extent,
        buffer: &mut Vec<u8>,
        decode: impl FnOnce(Input) -> Option<T>,
    ) -> Result<T, Error> {
        let offset = extent.offset;
        let damaged = |cause: &str| Error::Damaged(format!("at byte {offset}: {cause}"));
        if extent.end() > self.length {
            return Err(damaged("the file ends too soon"));
        }
        buffer.resize(extent.length as usize, 0);
        let outcome = self.read_exact_at(buffer, offset);
        outcome.map_err(|error| damaged(&error.to_string()))?;
        if !IS_FUZZED && crc32fast::hash(buffer) != extent.checksum {
            return Err(damaged("the checksum is wrong"));
        }
        decode(Input(buffer)).ok_or_else(|| damaged("the content is malformed"))
    }

    pub fn read_exact_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        if read_at(&self.file, offset, buffer)? < buffer.len() {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        Ok(())
    }
}

/// Appends parts. If its file fails, as on a full disk, it carries on in a temporary one.
pub struct Appender {
    file: File,
    written: u64,
    buffer: Vec<u8>,
    /// Why the first file was left.
    pub moved: Option<io::Error>,
    /// A sink cannot fail, so this waits for [`Self::store`].
    failure: Option<io::Error>,
}

impl Appender {
    pub fn new(file: File) -> Self {
        Self {
            file,
            written: 0,
            buffer: Vec::new(),
            moved: None,
            failure: None,
        }
    }

    pub fn append(&mut self, part: &[u8]) -> Extent {
        let length = u32::try_from(part.len()).unwrap_or_else(|_| {
            self.failure = Some(io::Error::other("one of its tables exceeds 4 GiB"));
            0
        });
        let offset = self.written + self.buffer.len() as u64;
        self.buffer.extend_from_slice(part);
        if self.buffer.len() >= BUFFER_BYTES {
            self.flush();
        }
        Extent {
            offset,
            length,
            checksum: crc32fast::hash(part),
        }
    }

    /// All that has been appended so far.
    pub fn store(&mut self) -> Result<Store, Error> {
        self.flush();
        match self.failure.take() {
            Some(failure) => Err(Error::Write(failure)),
            None => (self.file.try_clone().and_then(Store::new)).map_err(Error::Write),
        }
    }

    fn flush(&mut self) {
        if self.failure.is_none()
            && let Err(cause) = self.write_buffer()
        {
            self.failure = match self.moved {
                Some(_) => Some(cause),
                None => {
                    self.moved = Some(cause);
                    self.move_file().and_then(|()| self.write_buffer()).err()
                }
            };
        }
        self.written += self.buffer.len() as u64;
        self.buffer.clear();
    }

    fn write_buffer(&mut self) -> io::Result<()> {
        // On Windows, positioned reads move the cursor.
        self.file.seek(SeekFrom::Start(self.written))?;
        self.file.write_all(&self.buffer)
    }

    fn move_file(&mut self) -> io::Result<()> {
        let mut old = std::mem::replace(&mut self.file, tempfile::tempfile()?);
        old.rewind()?;
        io::copy(&mut old.take(self.written), &mut self.file).map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_survive_a_file_that_stops_taking_them() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut appender = Appender::new(file.reopen().unwrap());
        let parts = [vec![1; BUFFER_BYTES], vec![2; BUFFER_BYTES], vec![3; 5]];
        let first = appender.append(&parts[0]);
        assert!(appender.moved.is_none());
        appender.file = File::open(file.path()).unwrap();
        let extents = [
            first,
            appender.append(&parts[1]),
            appender.append(&parts[2]),
        ];
        let store = appender.store().unwrap();
        assert!(appender.moved.is_some());
        for (extent, part) in extents.into_iter().zip(parts) {
            let is_same = store.read(extent, &mut Vec::new(), |input| Some(input.0 == part));
            assert!(is_same.unwrap());
        }
    }

    #[test]
    fn a_second_failure_is_reported() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut appender = Appender::new(File::open(file.path()).unwrap());
        appender.append(&vec![1; BUFFER_BYTES]);
        appender.file = File::open(file.path()).unwrap();
        appender.append(&[2]);
        assert!(matches!(appender.store(), Err(Error::Write(_))));
    }
}
