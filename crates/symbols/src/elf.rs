//! An ELF file's headers, and its sections on request. The file is not kept open or in memory.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use object::elf::{self, FileHeader32, FileHeader64};
use object::read::elf::{CompressionHeader, FileHeader, NoteIterator, ProgramHeader};
use object::read::elf::{Rel, Rela, SectionHeader, Sym};
use object::{Endianness, ReadCache, ReadRef, pod};
use sillage_model::until_null;

/// Of a section, unpacked, and of a list of symbols in text.
pub const MOST_BYTES: u64 = 2 << 30;
/// Of unpacked to packed bytes. Deflate cannot pass it, and real debug information is near 4.
const MOST_RATIO: u64 = 1100;
const MOST_NOTE_BYTES: u64 = 1 << 20;

type Elf32 = FileHeader32<Endianness>;
type Elf64 = FileHeader64<Endianness>;

pub struct Elf {
    pub path: PathBuf,
    /// The whole of one that was packed inside another.
    inner: Option<Vec<u8>>,
    length: u64,
    pub is_64: bool,
    pub endian: Endianness,
    pub machine: elf::Machine,
    /// Such as a kernel module, whose sections all start at zero.
    pub is_relocatable: bool,
    pub build_id: Option<Vec<u8>>,
    pub sections: Vec<Section>,
    /// The loadable ones.
    pub segments: Vec<Segment>,
}

pub struct Section {
    pub name: String,
    pub kind: elf::SectionType,
    pub address: u64,
    pub size: u64,
    pub entry_size: u64,
    pub is_loaded: bool,
    offset: u64,
    link: usize,
    is_compressed: bool,
}

pub struct Segment {
    pub address: u64,
    pub offset: u64,
    pub file_size: u64,
    pub memory_size: u64,
    pub is_code: bool,
}

pub struct RawSymbol {
    /// An offset in the table's strings.
    pub name: u32,
    pub value: u64,
    pub size: u64,
    pub section: Option<usize>,
    pub kind: elf::SymbolType,
    pub binding: elf::SymbolBind,
    pub is_hidden: bool,
}

pub struct Relocation {
    pub address: u64,
    pub symbol: usize,
    pub addend: u64,
}

/// A path from a trace may name a pipe or a device, which opening alone could disturb.
pub fn open_regular(path: &Path) -> Option<File> {
    path.is_file().then(|| File::open(path).ok())?
}

pub fn read_regular(path: &Path) -> Option<Vec<u8>> {
    let file = open_regular(path)?;
    let mut bytes = Vec::with_capacity(file.metadata().ok()?.len().min(64 << 20) as usize);
    file.take(MOST_BYTES).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

pub fn build_id_in(notes: &[u8], endian: Endianness) -> Option<Vec<u8>> {
    let mut notes = NoteIterator::<Elf32>::new(endian, 4, notes).ok()?;
    while let Some(note) = notes.next().ok()? {
        if note.name() == b"GNU" && note.n_type(endian) == elf::NT_GNU_BUILD_ID {
            return Some(note.desc().to_vec());
        }
    }
    None
}

fn unpack(decoder: impl Read, packed: usize) -> Option<Vec<u8>> {
    let limit = (packed as u64 * MOST_RATIO).min(MOST_BYTES);
    let mut bytes = Vec::new();
    decoder.take(limit + 1).read_to_end(&mut bytes).ok()?;
    (bytes.len() as u64 <= limit).then_some(bytes)
}

fn array<T: pod::Pod>(bytes: &[u8]) -> &[T] {
    pod::slice_from_bytes(bytes, bytes.len() / size_of::<T>()).map_or(&[], |(all, _)| all)
}

impl Elf {
    pub fn open(path: &Path) -> Option<Self> {
        Self::parse(&ReadCache::new(open_regular(path)?), path)
    }

    /// A copy of memory, which has nothing but its bytes.
    pub fn of_dump(path: &Path) -> Option<Self> {
        let length = open_regular(path)?.metadata().ok()?.len();
        Some(Self {
            path: path.to_owned(),
            inner: None,
            length,
            is_64: true,
            endian: Endianness::Little,
            machine: elf::EM_NONE,
            is_relocatable: false,
            build_id: None,
            sections: Vec::new(),
            segments: vec![Segment {
                address: 0,
                offset: 0,
                file_size: length,
                memory_size: length,
                is_code: true,
            }],
        })
    }

    pub fn is_dump(&self) -> bool {
        self.machine == elf::EM_NONE
    }

    fn parse<'a>(data: impl ReadRef<'a>, path: &Path) -> Option<Self> {
        Self::parse_as::<Elf64>(data, path).or_else(|| Self::parse_as::<Elf32>(data, path))
    }

    fn parse_as<'a, H: FileHeader<Endian = Endianness>>(
        data: impl ReadRef<'a>,
        path: &Path,
    ) -> Option<Self> {
        let header = H::parse(data).ok()?;
        let endian = header.endian().ok()?;
        let programs = header.program_headers(endian, data).ok()?;
        // A file that was cut has lost its section headers, which come last.
        let headers = header.section_headers(endian, data).ok()?;
        let names = (header.shstrndx(endian, data).ok())
            .and_then(|index| headers.get(index as usize)?.data(endian, data).ok())
            .unwrap_or_default();
        let section = |header: &H::SectionHeader| {
            let name = names.get(header.sh_name(endian) as usize..).unwrap_or(&[]);
            let flags = header.sh_flags(endian).0;
            Section {
                name: String::from_utf8_lossy(until_null(&name[..name.len().min(64)])).into(),
                kind: header.sh_type(endian),
                address: header.sh_addr(endian).into(),
                size: header.sh_size(endian).into(),
                entry_size: header.sh_entsize(endian).into(),
                is_loaded: flags & elf::SHF_ALLOC.0 != 0,
                offset: header.sh_offset(endian).into(),
                link: header.sh_link(endian) as usize,
                is_compressed: flags & elf::SHF_COMPRESSED.0 != 0,
            }
        };
        let segment = |header: &H::ProgramHeader| Segment {
            address: header.p_vaddr(endian).into(),
            offset: header.p_offset(endian).into(),
            file_size: header.p_filesz(endian).into(),
            memory_size: header.p_memsz(endian).into(),
            is_code: header.p_flags(endian).0 & elf::PF_X.0 != 0,
        };
        let of_type = |kind| programs.iter().filter(move |it| it.p_type(endian) == kind);
        let sections: Vec<_> = headers.iter().map(section).collect();
        let build_id = (sections.iter())
            .filter(|section| section.kind == elf::SHT_NOTE)
            .map(|section| (section.offset, section.size))
            .chain(of_type(elf::PT_NOTE).map(|header| header.file_range(endian)))
            .filter(|&(_, size)| size <= MOST_NOTE_BYTES)
            .take(32)
            .find_map(|(offset, size)| build_id_in(data.read_bytes_at(offset, size).ok()?, endian));
        Some(Self {
            path: path.to_owned(),
            inner: None,
            length: data.len().ok()?,
            is_64: header.is_type_64(),
            endian,
            machine: header.e_machine(endian),
            is_relocatable: header.e_type(endian) == elf::ET_REL,
            build_id,
            sections,
            segments: of_type(elf::PT_LOAD).map(segment).collect(),
        })
    }

    /// The symbols that some distributions keep, packed, in a stripped file.
    pub fn mini_debug_info(&self) -> Option<Self> {
        let packed = self.read(self.section(".gnu_debugdata")?)?;
        let bytes = unpack(lzma_rust2::XzReader::new(&packed[..], false), packed.len())?;
        let parsed = Self::parse(&bytes[..], &self.path)?;
        Some(Self {
            inner: Some(bytes),
            ..parsed
        })
    }

    /// One whose bytes are in this file.
    pub fn section(&self, name: &str) -> Option<&Section> {
        let is_it = |section: &&Section| section.name == name && section.kind != elf::SHT_NOBITS;
        self.sections.iter().find(is_it)
    }

    /// Also under the older name of a compressed one.
    pub fn debug_section(&self, name: &str) -> Option<&Section> {
        (self.section(name)).or_else(|| self.section(&name.replacen('.', ".z", 1)))
    }

    pub fn section_of_kind(&self, kind: elf::SectionType) -> Option<&Section> {
        self.sections.iter().find(|section| section.kind == kind)
    }

    /// Whether it has only a program's description, and none of its code.
    pub fn is_debug_file(&self) -> bool {
        (self.sections.iter()).any(|it| it.name == ".text" && it.kind == elf::SHT_NOBITS)
    }

    pub fn read_at(&self, offset: u64, size: u64) -> Option<Vec<u8>> {
        if size > MOST_BYTES || offset.checked_add(size)? > self.length {
            return None;
        }
        if let Some(inner) = &self.inner {
            return Some(inner[offset as usize..][..size as usize].to_vec());
        }
        let (mut file, mut bytes) = (open_regular(&self.path)?, vec![0; size as usize]);
        file.seek(SeekFrom::Start(offset)).ok()?;
        file.read_exact(&mut bytes).ok()?;
        Some(bytes)
    }

    /// At most `most` bytes of what a segment puts at `address`.
    pub fn loaded(&self, address: u64, most: u64) -> Option<Vec<u8>> {
        let holds = |it: &&Segment| address.wrapping_sub(it.address) < it.file_size;
        let segment = (self.segments.iter().find(holds)).filter(|_| !self.is_debug_file())?;
        let within = address - segment.address;
        let size = most.min(segment.file_size - within);
        self.read_at(segment.offset.checked_add(within)?, size)
    }

    /// Unpacked.
    pub fn read(&self, section: &Section) -> Option<Vec<u8>> {
        let bytes = self.read_at(section.offset, section.size)?;
        let (kind, packed) = match section.is_compressed {
            true if self.is_64 => self.compression::<Elf64>(&bytes)?,
            true => self.compression::<Elf32>(&bytes)?,
            false if section.name.starts_with(".zdebug") => {
                (elf::ELFCOMPRESS_ZLIB, bytes.get(12..)?)
            }
            false => return Some(bytes),
        };
        match kind {
            elf::ELFCOMPRESS_ZLIB => unpack(flate2::bufread::ZlibDecoder::new(packed), bytes.len()),
            elf::ELFCOMPRESS_ZSTD => unpack(zstd::Decoder::with_buffer(packed).ok()?, bytes.len()),
            _ => None,
        }
    }

    fn compression<'a, H: FileHeader<Endian = Endianness>>(
        &self,
        bytes: &'a [u8],
    ) -> Option<(elf::CompressionType, &'a [u8])> {
        let (header, packed) = pod::from_bytes::<H::CompressionHeader>(bytes).ok()?;
        Some((header.ch_type(self.endian), packed))
    }

    /// The entries of a symbol table, and their strings.
    pub fn symbols(&self, table: &Section) -> Option<(Vec<RawSymbol>, Vec<u8>)> {
        let bytes = self.read(table)?;
        let symbols = match self.is_64 {
            true => self.symbols_as::<Elf64>(&bytes),
            false => self.symbols_as::<Elf32>(&bytes),
        };
        Some((symbols, self.read(self.sections.get(table.link)?)?))
    }

    fn symbols_as<H: FileHeader<Endian = Endianness>>(&self, bytes: &[u8]) -> Vec<RawSymbol> {
        let symbol = |symbol: &H::Sym| RawSymbol {
            name: symbol.st_name(self.endian),
            value: symbol.st_value(self.endian).into(),
            size: symbol.st_size(self.endian).into(),
            section: Some(usize::from(symbol.st_shndx(self.endian).0))
                .filter(|index| (1..0xff00).contains(index)),
            kind: symbol.st_type(),
            binding: symbol.st_bind(),
            is_hidden: [elf::STV_HIDDEN, elf::STV_INTERNAL].contains(&symbol.st_visibility()),
        };
        array(bytes).iter().map(symbol).collect()
    }

    pub fn relocations(&self, section: &Section) -> Vec<Relocation> {
        let bytes = self.read(section).unwrap_or_default();
        match self.is_64 {
            true => self.relocations_as::<Elf64>(section, &bytes),
            false => self.relocations_as::<Elf32>(section, &bytes),
        }
    }

    fn relocations_as<H: FileHeader<Endian = Endianness>>(
        &self,
        section: &Section,
        bytes: &[u8],
    ) -> Vec<Relocation> {
        let with_addend = |entry: &H::Rela| Relocation {
            address: entry.r_offset(self.endian).into(),
            symbol: entry.r_sym(self.endian, false) as usize,
            addend: entry.r_addend(self.endian).into() as u64,
        };
        let without = |entry: &H::Rel| Relocation {
            address: entry.r_offset(self.endian).into(),
            symbol: entry.r_sym(self.endian) as usize,
            addend: 0,
        };
        match section.kind {
            elf::SHT_RELA => array(bytes).iter().map(with_addend).collect(),
            elf::SHT_REL => array(bytes).iter().map(without).collect(),
            _ => Vec::new(),
        }
    }

    pub fn dwarf_endian(&self) -> gimli::RunTimeEndian {
        match self.endian {
            Endianness::Little => gimli::RunTimeEndian::Little,
            Endianness::Big => gimli::RunTimeEndian::Big,
        }
    }
}
