//! The end of the file: all that is read to open it.

use sillage_model::varint::put;
use sillage_timeline::Timeline;

use crate::Error;
use crate::coding::Input;
use crate::key::Digest;
use crate::store::{Appender, Extent, Store};

/// Raise it with any change to what is stored.
pub const FORMAT_VERSION: u32 = 3;

const MAGIC: [u8; 8] = *b"sillage\0";

/// The directory's offset, length and checksum, the version and the magic.
const TRAILER_BYTES: usize = 28;

pub struct Directory {
    pub stamp: Digest,
    /// A bit for each state that some interval has.
    pub occurring: u64,
    /// By track.
    pub tables: Vec<Extent>,
    pub timeline: Timeline,
}

impl Directory {
    pub fn write(&self, out: &mut Appender) -> Result<(), Error> {
        let mut bytes = self.stamp.to_vec();
        put(&mut bytes, self.occurring);
        put(&mut bytes, self.tables.len() as u64);
        for table in &self.tables {
            table.encode(&mut bytes);
        }
        let written = serde_json::to_writer(&mut bytes, &self.timeline);
        written.map_err(|error| Error::Write(error.into()))?;
        let extent = out.append(&bytes);
        let trailer: [&[u8]; 5] = [
            &extent.offset.to_le_bytes(),
            &extent.length.to_le_bytes(),
            &extent.checksum.to_le_bytes(),
            &FORMAT_VERSION.to_le_bytes(),
            &MAGIC,
        ];
        out.append(&trailer.concat());
        Ok(())
    }

    /// `None` if the file is damaged, of another version, or made from other files.
    pub fn read(store: &Store, stamp: &Digest) -> Option<Self> {
        let end = store.length.checked_sub(TRAILER_BYTES as u64)?;
        let mut trailer = [0; TRAILER_BYTES];
        store.read_exact_at(&mut trailer, end).ok()?;
        let mut input = Input(&trailer);
        let extent = Extent {
            offset: u64::from_le_bytes(input.array()?),
            length: u32::from_le_bytes(input.array()?),
            checksum: u32::from_le_bytes(input.array()?),
        };
        // No checksum covers the length, so the offset has to vouch for it.
        if extent.offset.checked_add(extent.length.into())? != end
            || input.array()? != FORMAT_VERSION.to_le_bytes()
            || input.array()? != MAGIC
        {
            return None;
        }
        let decode = |mut input: Input| {
            let stamp = input.array().filter(|found| found == stamp)?;
            let occurring = input.number()?;
            let tables = (0..input.number()?).map(|_| Extent::decode(&mut input));
            Some(Self {
                stamp,
                occurring,
                tables: tables.collect::<Option<_>>()?,
                timeline: serde_json::from_slice(input.0).ok()?,
            })
        };
        store.read(extent, &mut Vec::new(), decode).ok()
    }
}
