//! Damage, after which unpacking goes on, and errors, which end it.

use std::path::PathBuf;
use std::{fmt, io};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Damage {
    pub archive: String,
    pub member: Option<String>,
    /// Bytes into the member or, without one, into the archive once it is decompressed.
    pub offset: u64,
    pub cause: String,
}

impl fmt::Display for Damage {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            archive,
            member,
            offset,
            cause,
        } = self;
        match member {
            Some(member) => write!(out, "{archive}: at byte {offset} of {member}: {cause}"),
            None => write!(out, "{archive}: at byte {offset} of its content: {cause}"),
        }
    }
}

/// A limit that was reached, with its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    Bytes(u64),
    Entries(u64),
    Window(u64),
    Layers(usize),
}

#[derive(Debug)]
pub enum SpoolError {
    Read {
        name: String,
        source: io::Error,
    },
    Write {
        folder: PathBuf,
        source: io::Error,
    },
    Unsupported {
        name: String,
        format: &'static str,
    },
    OverLimit {
        name: String,
        limit: Limit,
    },
    /// The damage left nothing to read.
    Ruined(Damage),
}

impl fmt::Display for SpoolError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Read { name, source } => write!(out, "cannot read {name}: {source}"),
            Self::Write { folder, source } => write!(
                out,
                "cannot write to the temporary folder {}: {source}; \
                 set TMPDIR to a writable folder with enough room",
                folder.display()
            ),
            Self::Unsupported { name, format } => write!(
                out,
                "{name} is in {format} format; unpack it first (tar, zip, gzip, xz and zstd are read)"
            ),
            Self::OverLimit { name, limit } => {
                match *limit {
                    Limit::Bytes(most) => write!(
                        out,
                        "{name} unpacks to more than {}; raise that limit, or",
                        Size(most)
                    ),
                    Limit::Entries(most) => write!(
                        out,
                        "{name} has more than the limit of {most} files and folders;"
                    ),
                    Limit::Window(most) => write!(
                        out,
                        "{name} needs more than the limit of {} of memory to decompress;",
                        Size(most)
                    ),
                    Limit::Layers(most) => write!(
                        out,
                        "{name} has more than the limit of {most} layers of compression;"
                    ),
                }?;
                out.write_str(" unpack it yourself and open the result")
            }
            Self::Ruined(damage) => write!(out, "nothing could be unpacked from {damage}"),
        }
    }
}

impl std::error::Error for SpoolError {}

/// Bytes, in the largest unit that keeps the figure exact.
struct Size(u64);

impl fmt::Display for Size {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        const UNITS: [&str; 5] = ["bytes", "KiB", "MiB", "GiB", "TiB"];
        let unit = (self.0.max(1).trailing_zeros() as usize / 10).min(UNITS.len() - 1);
        write!(out, "{} {}", self.0 >> (10 * unit), UNITS[unit])
    }
}
