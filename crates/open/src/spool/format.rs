//! Tells a container's format from its first bytes.

/// A tar block, which is also enough to tell every other format.
pub const BLOCK: usize = 512;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Gzip,
    Xz,
    Zstd,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Plain,
    Tar,
    Zip,
    Compressed(Method),
    Unsupported(&'static str),
}

pub fn recognise(head: &[u8]) -> Format {
    match head {
        // A tar archive starts with a file name, which could look like any magic number.
        _ if is_tar_header(head) => Format::Tar,
        [0x1f, 0x8b, 8, ..] => Format::Compressed(Method::Gzip),
        [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Format::Compressed(Method::Xz),
        // The second is a skippable frame, which pzstd writes first.
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            Format::Compressed(Method::Zstd)
        }
        [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Format::Zip,
        [b'B', b'Z', b'h', b'1'..=b'9', b'1', b'A', b'Y', ..] => Format::Unsupported("bzip2"),
        [b'7', b'z', 0xbc, 0xaf, 0x27, 0x1c, ..] => Format::Unsupported("7z"),
        [0x04, 0x22, 0x4d, 0x18, ..] => Format::Unsupported("LZ4"),
        // A tar archive whose first header is damaged or cut short.
        _ if matches!(head.get(257..265), Some(b"ustar\x0000" | b"ustar  \0")) => Format::Tar,
        _ => Format::Plain,
    }
}

/// By its checksum, since the oldest headers have no magic number.
pub fn is_tar_header(block: &[u8]) -> bool {
    if block.len() != BLOCK {
        return false;
    }
    let header = tar::Header::from_byte_slice(block);
    header.cksum().is_ok_and(|stated| {
        let mut copy = header.clone();
        copy.set_cksum();
        copy.cksum().is_ok_and(|computed| computed == stated)
    })
}
