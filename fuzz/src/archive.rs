//! Runs a command on an archive, and sees that nothing of it stays behind.

use std::fs;

use crate::{UNPACKED, sillage};

pub const FILE: &str = "archive";

const TAR_BLOCK: usize = 512;
const TAR_MAGIC_AT: usize = 257;

pub fn run(words: Vec<String>) -> u8 {
    let mut bytes = fs::read(FILE).expect("the input");
    mend_tar_checksums(&mut bytes);
    fs::write(FILE, bytes).expect("room for a file");
    let status = sillage(words);
    // A member that was written beside its folder would keep that from being removed.
    let left = fs::read_dir(UNPACKED).expect("a folder").next();
    assert!(left.is_none(), "{left:?} was left behind");
    status
}

/// Otherwise no changed name, link or size would be read. A header with no magic stays damaged.
fn mend_tar_checksums(bytes: &mut [u8]) {
    for block in bytes.as_chunks_mut::<TAR_BLOCK>().0 {
        if block[TAR_MAGIC_AT..].starts_with(b"ustar") {
            let mut header = tar::Header::from_byte_slice(block.as_slice()).clone();
            header.set_cksum();
            *block = *header.as_bytes();
        }
    }
}
