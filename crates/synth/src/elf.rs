//! The least ELF file that has code, symbols and a build id.

use crate::program::{Isa, Section};

/// Of the code in the file.
pub const CODE_OFFSET: u64 = 0x1000;
const NOTE_HEADER: &[u8; 16] = b"\x04\0\0\0\x14\0\0\0\x03\0\0\0GNU\0";
const NOTE_OFFSET: u64 = 64 + 2 * 56;

/// Little-endian numbers, each with its size.
pub(crate) fn numbers(fields: &[(u64, usize)]) -> Vec<u8> {
    let bytes = |&(value, size): &(u64, usize)| value.to_le_bytes().into_iter().take(size);
    fields.iter().flat_map(bytes).collect()
}

/// Of any file whose id has 20 bytes.
pub fn build_id(file: &[u8]) -> Option<[u8; 20]> {
    let note = file.windows(36).find(|it| it.starts_with(NOTE_HEADER))?;
    note.last_chunk().copied()
}

/// The file is linked at `address`, which need not be where the section runs.
pub fn file(section: &Section, address: u64) -> Vec<u8> {
    let (code, size) = (&section.bytes, section.bytes.len() as u64);
    let hash = (code.iter()).fold(size, |hash, &byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    });
    let note = [&NOTE_HEADER[..], &numbers(&[(hash, 8), (!hash, 8), (1, 4)])].concat();

    let mut names = b"\0.text\0.note\0.symtab\0.strtab\0".to_vec();
    let mut symbols = vec![0; 24];
    for (name, range) in section.functions() {
        const GLOBAL_FUNCTION: u64 = 0x12;
        symbols.extend(numbers(&[
            (names.len() as u64, 4),
            (GLOBAL_FUNCTION, 2),
            (1, 2),
            (address + (range.start - section.address), 8),
            (range.end - range.start, 8),
        ]));
        names.extend(name.bytes().chain([0]));
    }
    let symbols_at = (CODE_OFFSET + size).next_multiple_of(8);
    let names_at = symbols_at + symbols.len() as u64;
    let sections_at = (names_at + names.len() as u64).next_multiple_of(8);

    let mut file = b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0".to_vec();
    let kind = if address == CODE_OFFSET { 3 } else { 2 };
    let machine = if section.isa == Isa::X86 { 62 } else { 183 };
    file.extend(numbers(&[(kind, 2), (machine, 2), (1, 4), (address, 8)]));
    file.extend(numbers(&[(64, 8), (sections_at, 8), (0, 4)]));
    file.extend(numbers(&[64, 56, 2, 64, 5, 4].map(|it| (it, 2))));
    let note_size = note.len() as u64;
    for (kind, flags, rest) in [
        (1, 5, [CODE_OFFSET, address, address, size, size, 1]),
        (4, 4, [NOTE_OFFSET, 0, 0, note_size, note_size, 4]),
    ] {
        file.extend(numbers(&[(kind, 4), (flags, 4)]));
        file.extend(numbers(&rest.map(|it| (it, 8))));
    }
    let [symbols_size, names_size] = [&symbols, &names].map(|it| it.len() as u64);
    let mut headers = vec![0; 64];
    for header in [
        [1, 1, 6, address, CODE_OFFSET, size, 0, 0, 1, 0],
        [7, 7, 0, 0, NOTE_OFFSET, note_size, 0, 0, 4, 0],
        [13, 2, 0, 0, symbols_at, symbols_size, 4, 1, 8, 24],
        [21, 3, 0, 0, names_at, names_size, 0, 0, 1, 0],
    ] {
        let sizes = [4, 4, 8, 8, 8, 8, 4, 4, 8, 8];
        headers.extend(numbers(&Vec::from_iter(header.into_iter().zip(sizes))));
    }
    for (offset, part) in [
        (NOTE_OFFSET, &note),
        (CODE_OFFSET, code),
        (symbols_at, &symbols),
        (names_at, &names),
        (sections_at, &headers),
    ] {
        file.resize(offset as usize, 0);
        file.extend(part);
    }
    file
}
