//! One program, library or JIT map of the traced machine. Each part is read when first needed.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use crate::cfi::CallFrames;
use crate::dwarf::{Dwarf, SourceFrame};
use crate::elf::{Elf, read_regular};
use crate::search::{Found, Search, has_dwarf};
use crate::table::Table;

pub struct Binary {
    /// As recorded.
    pub path: String,
    pub build_id: Option<Vec<u8>>,
    /// Boxed, because a trace may name thousands of binaries that it never needs.
    parts: OnceLock<Box<Parts>>,
}

#[derive(Default)]
pub struct Parts {
    pub found: Found,
    pub jit_map: Option<PathBuf>,
    debug: OnceLock<Option<Arc<Elf>>>,
    table: OnceLock<Table>,
    /// An error if there is some that cannot be read.
    pub dwarf: OnceLock<Option<Result<Dwarf, PathBuf>>>,
    call_frames: OnceLock<Option<CallFrames>>,
}

/// Where a binary lay in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Placement {
    /// The range starts at this offset in the file.
    FileOffset(u64),
    /// The range starts where the first segment does.
    Image,
    /// Addresses are the binary's own.
    Linked,
}

pub fn is_jit_map(path: &str) -> bool {
    path.starts_with("/tmp/perf-") && path.ends_with(".map")
}

impl Binary {
    pub fn new(path: String, build_id: Option<Vec<u8>>) -> Self {
        let parts = OnceLock::new();
        Self {
            path,
            build_id,
            parts,
        }
    }

    pub fn of_file(path: String, file: Arc<Elf>) -> Self {
        let binary = Self::new(path, None);
        let mut parts = Box::<Parts>::default();
        parts.found.file = Some(file);
        binary.parts.get_or_init(|| parts);
        binary
    }

    /// `None` if no address has fallen in it.
    pub fn needed(&self) -> Option<&Parts> {
        self.parts.get().map(|parts| &**parts)
    }

    fn parts(&self, search: &Search) -> &Parts {
        self.parts.get_or_init(|| {
            let mut parts = Box::<Parts>::default();
            if is_jit_map(&self.path) {
                let name = Path::new(&self.path).file_name();
                let beside = name.and_then(|name| search.beside(name));
                let mut places = beside.into_iter().chain([search.rooted(&self.path)]);
                parts.jit_map = places.find(|place| place.is_file());
            } else {
                parts.found = search.binary(&self.path, self.build_id.as_deref());
            }
            parts
        })
    }

    pub fn file(&self, search: &Search) -> Option<&Elf> {
        self.parts(search).found.file.as_deref()
    }

    pub fn debug_file(&self, search: &Search) -> Option<&Elf> {
        let find = || search.debug_file(self.file(search)?, &self.path);
        self.parts(search).debug.get_or_init(find).as_deref()
    }

    pub fn table(&self, search: &Search) -> &Table {
        let parts = self.parts(search);
        parts.table.get_or_init(|| match &parts.found.file {
            Some(file) => Table::of_elf(file, self.debug_file(search), &search.sources),
            None => {
                let text = parts.jit_map.as_deref().and_then(read_regular);
                Table::of_jit_map(&text.unwrap_or_default())
            }
        })
    }

    pub fn dwarf_file(&self, search: &Search) -> Option<&Elf> {
        let file = self.debug_file(search).or(self.file(search));
        // That of a kernel module would need its relocations applied.
        file.filter(|file| has_dwarf(file) && !file.is_relocatable)
    }

    /// The innermost first. Empty without DWARF for the address.
    pub fn source_frames(&self, search: &Search, address: u64) -> &[SourceFrame] {
        let dwarf = self.parts(search).dwarf.get_or_init(|| {
            let file = self.dwarf_file(search)?;
            let dwarf = Dwarf::load(file, search.supplement(file).as_deref());
            Some(dwarf.ok_or_else(|| file.path.clone()))
        });
        match dwarf {
            Some(Ok(dwarf)) => dwarf.frames(address),
            _ => &[],
        }
    }

    pub fn call_frames(&self, search: &Search) -> Option<&CallFrames> {
        let load = || {
            Some(CallFrames::load(
                self.file(search)?,
                self.debug_file(search),
            ))
        };
        self.parts(search).call_frames.get_or_init(load).as_ref()
    }

    /// The address that the binary was linked with, of one in the range from `start` to `end`.
    pub fn linked_address(
        &self,
        search: &Search,
        (start, end, placement): (u64, u64, Placement),
        address: u64,
    ) -> Option<u64> {
        let within = address - start;
        let offset = match placement {
            Placement::Linked => return Some(address),
            Placement::Image => {
                let first = self.file(search)?.segments.first();
                return first.map_or(0, |first| first.address).checked_add(within);
            }
            Placement::FileOffset(offset) => offset.checked_add(within)?,
        };
        let file = self.file(search)?;
        if file.is_debug_file() {
            // Its offsets are not the program's. The range's length tells which segment it is.
            let mut code = file.segments.iter().filter(|segment| segment.is_code);
            let first_page = code.find_map(|segment| {
                [4 << 10, 16 << 10, 64 << 10].into_iter().find_map(|page| {
                    let first = segment.address / page * page;
                    let last = segment.address.checked_add(segment.memory_size)?;
                    (last.checked_next_multiple_of(page)? - first == end - start).then_some(first)
                })
            });
            return first_page?.checked_add(within);
        }
        let mut segments = file.segments.iter();
        let segment = segments.find(|it| offset.wrapping_sub(it.offset) < it.file_size)?;
        (segment.address).checked_add(offset.checked_sub(segment.offset)?)
    }
}
