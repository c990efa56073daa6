//! The bytes of the code that ran, for decoders of instruction traces.

use std::ops::Range;

use sillage_model::Notice;

use crate::binary::{Binary, Placement};
use crate::kernel::{Hit, KERNEL};
use crate::machine::{Location, Machine};
use crate::{Image, SourceFrame, notices};

/// Addresses whose code does not change: one mapping, or the kernel between two of its patches.
///
/// Processes that have the same file at the same place have equal regions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Region {
    pub start: u64,
    pub end: u64,
    content: Content,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Content {
    File { binary: u32, placement: Placement },
    Kernel { patches: usize },
}

impl Region {
    pub fn holds(&self, address: u64) -> bool {
        (self.start..self.end).contains(&address)
    }
}

impl Machine {
    /// The lowest address of the kernel's.
    pub fn kernel_start(&self) -> u64 {
        match self.kernel.text.start {
            start @ 1..0x1_0000_0000 => start,
            _ => 1 << 63,
        }
    }

    pub fn region(&self, pid: i32, time: u64, address: u64) -> Option<Region> {
        if let Some((binary, (start, end, placement))) = self.mapped_index(pid, time, address) {
            return Some(Region {
                start,
                end,
                content: Content::File { binary, placement },
            });
        }
        let patches = (self.kernel.patches).partition_point(|patch| patch.time <= time);
        (address >= self.kernel_start() && !self.kernel.is_absent).then_some(Region {
            start: self.kernel_start(),
            end: u64::MAX,
            content: Content::Kernel { patches },
        })
    }

    /// The times around `time` between which the regions of a process stay the same.
    pub fn unchanged(&self, pid: i32, time: u64) -> Range<u64> {
        let (own, patches) = (self.spaces.unchanged(pid, time), &self.kernel.patches);
        let (before, after) = patches.split_at(patches.partition_point(|it| it.time <= time));
        let since = before.last().map_or(0, |patch| patch.time);
        let until = after.first().map_or(u64::MAX, |patch| patch.time);
        own.start.max(since)..own.end.min(until)
    }

    /// The last moment before the process runs another program, or its id is used again.
    pub fn end_of_program(&self, pid: i32, time: u64) -> u64 {
        self.spaces.end_of_life(pid, time)
    }

    /// Whether a region was there when the program started, which the kernel's mapping of the
    /// vDSO marks.
    pub fn precedes_start(&self, pid: i32, time: u64, region: &Region) -> bool {
        let is_vdso = |binary: u32| &*self.binaries[binary as usize].path == "[vdso]";
        let start = self.spaces.first_mapped(pid, time, is_vdso);
        matches!(region.content, Content::Kernel { .. })
            || start.is_some_and(|start| self.region(pid, start, region.start) == Some(*region))
    }

    fn file_of(&self, region: &Region) -> Option<(&Binary, (u64, u64, Placement))> {
        let Content::File { binary, placement } = region.content else {
            return None;
        };
        let place = (region.start, region.end, placement);
        Some((&self.binaries[binary as usize], place))
    }

    /// A copy of memory has no names, but a file of `--elf` may have them for it.
    fn naming_file(
        &self,
        region: &Region,
        address: u64,
    ) -> Option<(&Binary, (u64, u64, Placement))> {
        let (binary, place) = self.file_of(region)?;
        let is_dump = |_: &_| binary.file(&self.search).is_some_and(|file| file.is_dump());
        Some(
            match self.firmware.holding(address).next().filter(is_dump) {
                Some((start, end, &index)) => (
                    &self.binaries[index as usize],
                    (start, end, Placement::Linked),
                ),
                None => (binary, place),
            },
        )
    }

    /// At most `most` bytes from `address` on, and none where the code is not to be had.
    pub fn code(&self, region: &Region, address: u64, most: u64) -> Vec<u8> {
        let most = most.min(region.end - address);
        if let Content::Kernel { patches } = region.content {
            return self.kernel.code(&self.search, patches, address, most);
        }
        let read = || {
            let (binary, place) = self.file_of(region)?;
            let linked = binary.linked_address(&self.search, place, address)?;
            binary.file(&self.search)?.loaded(linked, most)
        };
        read().unwrap_or_default()
    }

    fn find_in(&self, region: &Region, address: u64) -> (Hit<'_>, u64) {
        match self.naming_file(region, address) {
            Some((binary, place)) => self.find_in_file(binary, place, address),
            None => (self.kernel.find(&self.search, u64::MAX, address), address),
        }
    }

    pub fn locate_in(&self, region: &Region, address: u64) -> Location<'_> {
        Location::new(self.find_in(region, address), address)
    }

    /// What DWARF has for an address: the inlined functions, innermost first, then the real one.
    pub fn source_frames_in(&self, region: &Region, address: u64) -> &[SourceFrame] {
        self.source_of(&self.find_in(region, address).0)
    }

    /// The binary at an address, and the address that it was linked with. `None` without its file.
    pub fn image_in(&self, region: &Region, address: u64) -> Option<(Image<'_>, u64)> {
        let (binary, linked) = match self.naming_file(region, address) {
            Some((binary, place)) => (binary, binary.linked_address(&self.search, place, address)?),
            None => self.find_in(region, address).0.binary?,
        };
        Some((Image::new(binary, &self.search)?, linked))
    }

    pub fn kernel_address_of(&self, name: &str) -> Option<u64> {
        self.kernel.address_of(&self.search, name)
    }

    /// Says which file has the code at an address that has none, and how to supply it.
    pub fn missing_code(&self, region: &Region, address: u64) -> Notice {
        match self.file_of(region) {
            Some((binary, _)) => notices::of_missing_code(binary, !self.search.given().is_empty()),
            None => {
                let name = self.find_in(region, address).0.name;
                notices::of_missing_kernel_code(name.unwrap_or(KERNEL), &self.kernel)
            }
        }
    }
}
