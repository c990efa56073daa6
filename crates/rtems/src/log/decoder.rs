//! From a dump's base64 to its bytes, keeping all that comes before a fault.

use std::io::{self, Write};

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use flate2::{Decompress, FlushDecompress, Status};

/// A cut dump ends anywhere.
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

pub struct Decoder {
    zlib: Option<Decompress>,
    /// Whether the zlib stream has ended, with the right checksum.
    is_verified: bool,
    pub written: u64,
    room: u64,
    /// For all the log's dumps.
    limit: u64,
    /// Why the rest is not decoded, and at which line that showed.
    pub fault: Option<(usize, String)>,
}

impl Decoder {
    /// Writes at most what the `earlier` dumps' bytes have left of `limit`.
    pub fn new(is_compressed: bool, limit: u64, earlier: u64) -> Self {
        Self {
            zlib: is_compressed.then(|| Decompress::new(true)),
            is_verified: false,
            written: 0,
            room: limit - earlier,
            limit,
            fault: None,
        }
    }

    /// Whether this is compressed and its end has not come.
    pub fn wants_more(&self) -> bool {
        self.zlib.is_some() && !self.is_verified
    }

    /// Takes whole groups of characters from `text`, or all of it at the end.
    pub fn decode(
        &mut self,
        text: &mut Vec<u8>,
        is_last: bool,
        line: usize,
        out: &mut impl Write,
    ) -> io::Result<()> {
        let spare = text.len() % 4;
        let text = text.drain(..text.len() - if is_last && spare > 1 { 0 } else { spare });
        if self.fault.is_some() || self.is_verified {
            return Ok(());
        }
        let fault = match BASE64.decode(text.as_slice()) {
            Ok(bytes) => self.unpack(&bytes, out)?,
            Err(_) => Some("the base64 text has padding before its end".into()),
        };
        self.fault = fault.map(|cause| (line, cause));
        Ok(())
    }

    fn unpack(&mut self, mut bytes: &[u8], out: &mut impl Write) -> io::Result<Option<String>> {
        let mut buffer = [0; 4096];
        loop {
            let Some(zlib) = &mut self.zlib else {
                return self.write(bytes, out);
            };
            let (read, written) = (zlib.total_in(), zlib.total_out());
            let status = zlib.decompress(bytes, &mut buffer, FlushDecompress::None);
            let (read, written) = (
                (zlib.total_in() - read) as usize,
                (zlib.total_out() - written) as usize,
            );
            bytes = &bytes[read..];
            if let Some(fault) = self.write(&buffer[..written], out)? {
                return Ok(Some(fault));
            }
            match status {
                Ok(Status::StreamEnd) => self.is_verified = true,
                Ok(_) if read + written > 0 => continue,
                Ok(_) => {}
                Err(_) => {
                    let cause = "the compressed data is damaged here or before, so records may be missing or wrong";
                    return Ok(Some(cause.into()));
                }
            }
            return Ok(None);
        }
    }

    fn write(&mut self, bytes: &[u8], out: &mut impl Write) -> io::Result<Option<String>> {
        if self.written + bytes.len() as u64 > self.room {
            return Ok(Some(format!(
                "the dumps unpack to more than {} bytes, the limit that --max-unpacked sets",
                self.limit
            )));
        }
        self.written += bytes.len() as u64;
        out.write_all(bytes).map(|()| None)
    }
}
