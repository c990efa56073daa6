//! The traced machine: its processes, their mappings and its kernel, over time.

mod builder;

use std::collections::HashMap;
use std::fmt;
use std::sync::OnceLock;

use sillage_model::{Frame, Notice};

use crate::binary::{Binary, Placement};
use crate::kernel::{Hit, Kernel, moved};
use crate::ranges::Ranges;
use crate::recorded::Recorded;
use crate::search::Search;
use crate::spaces::Spaces;
use crate::unwind::{Architecture, Walk};
use crate::{SourceFrame, Symbol, notices};
pub use builder::MachineBuilder;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Mapping {
    pub start: u64,
    pub len: u64,
    pub file_offset: u64,
    pub path: String,
    pub build_id: Option<Vec<u8>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location<'a> {
    /// The path as recorded, or a name such as `[kernel.kallsyms]` or `[ext4]`.
    pub binary: Option<&'a str>,
    pub symbol: Option<Symbol<'a>>,
    /// From the symbol's start.
    pub offset: u64,
    /// The offset in the binary's file. For the kernel, or with no file, the address itself.
    pub file_address: u64,
}

impl<'a> Location<'a> {
    /// For an address in no known binary.
    pub fn nowhere(address: u64) -> Self {
        Self {
            binary: None,
            symbol: None,
            offset: 0,
            file_address: address,
        }
    }

    pub(crate) fn new((hit, file_address): (Hit<'a>, u64), address: u64) -> Self {
        Self {
            binary: hit.name,
            symbol: hit.symbol,
            offset: (hit.symbol).map_or(0, |symbol| address.wrapping_sub(symbol.start)),
            file_address,
        }
    }
}

pub struct Machine {
    pub(crate) search: Search,
    pub(crate) spaces: Spaces,
    pub(crate) binaries: Vec<Binary>,
    /// By path.
    recorded: HashMap<String, Recorded>,
    /// The binaries that every thread has, at the addresses that they were linked with.
    pub(crate) firmware: Ranges<u32>,
    pub(crate) kernel: Kernel,
    /// An architecture whose stacks were asked for and cannot be unwound.
    foreign: OnceLock<String>,
}

impl fmt::Debug for Machine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Machine({} binaries)", self.binaries.len())
    }
}

impl Machine {
    pub(crate) fn mapped_index(
        &self,
        pid: i32,
        time: u64,
        address: u64,
    ) -> Option<(u32, (u64, u64, Placement))> {
        Some(match self.spaces.find(pid, time, address) {
            Some(mapped) => (mapped.binary?, (mapped.start, mapped.end, mapped.placement)),
            None => {
                let (start, end, &index) = self.firmware.holding(address).next()?;
                (index, (start, end, Placement::Linked))
            }
        })
    }

    /// The binary that a process had at an address, and how it lay.
    fn mapped(
        &self,
        pid: i32,
        time: u64,
        address: u64,
    ) -> Option<(&Binary, (u64, u64, Placement))> {
        let (index, place) = self.mapped_index(pid, time, address)?;
        Some((&self.binaries[index as usize], place))
    }

    pub fn is_mapped(&self, pid: i32, time: u64, address: u64) -> bool {
        self.mapped(pid, time, address).is_some()
    }

    /// Also gives the address in the file.
    fn find(&self, pid: i32, time: u64, address: u64, is_kernel: bool) -> (Hit<'_>, u64) {
        if is_kernel {
            return (self.kernel.find(&self.search, time, address), address);
        }
        match self.mapped(pid, time, address) {
            Some((binary, place)) => self.find_in_file(binary, place, address),
            None => (Hit::default(), address),
        }
    }

    pub(crate) fn find_in_file<'a>(
        &'a self,
        binary: &'a Binary,
        place: (u64, u64, Placement),
        address: u64,
    ) -> (Hit<'a>, u64) {
        let file_address = match place {
            (start, _, Placement::FileOffset(offset)) => offset.wrapping_add(address - start),
            (start, _, Placement::Image) => address - start,
            (_, _, Placement::Linked) => address,
        };
        let recorded = self.recorded.get(&binary.path);
        if let Some(symbol) = recorded.and_then(|it| it.lookup(address, place.0, file_address)) {
            let hit = Hit {
                name: Some(&binary.path),
                symbol: Some(symbol),
                binary: None,
            };
            return (hit, file_address);
        }
        let linked = binary.linked_address(&self.search, place, address);
        let symbol = linked.and_then(|linked| {
            let symbol = binary.table(&self.search).lookup(linked)?;
            Some(moved(symbol, address.wrapping_sub(linked)))
        });
        let hit = Hit {
            name: Some(&binary.path),
            symbol,
            binary: linked.map(|linked| (binary, linked)),
        };
        (hit, file_address)
    }

    pub fn locate(&self, pid: i32, time: u64, address: u64, is_kernel: bool) -> Location<'_> {
        Location::new(self.find(pid, time, address, is_kernel), address)
    }

    pub fn kernel_symbol_at(&self, address: u64) -> Option<Symbol<'_>> {
        self.kernel.find(&self.search, u64::MAX, address).symbol
    }

    pub(crate) fn source_of<'a>(&'a self, hit: &Hit<'a>) -> &'a [SourceFrame] {
        (hit.binary).map_or(&[], |(binary, at)| binary.source_frames(&self.search, at))
    }

    /// What DWARF has for an address: the inlined functions, innermost first, then the real one.
    pub fn source_frames(
        &self,
        pid: i32,
        time: u64,
        address: u64,
        is_kernel: bool,
    ) -> &[SourceFrame] {
        self.source_of(&self.find(pid, time, address, is_kernel).0)
    }

    pub fn source_line(
        &self,
        pid: i32,
        time: u64,
        address: u64,
        is_kernel: bool,
    ) -> Option<(&str, u32)> {
        let innermost = self.source_frames(pid, time, address, is_kernel).first()?;
        Some((innermost.file.as_deref()?, innermost.line?))
    }

    /// Appends at least one frame. A return address stands for the call before it.
    pub fn frames<'a>(
        &'a self,
        pid: i32,
        time: u64,
        address: u64,
        is_kernel: bool,
        is_return_address: bool,
        out: &mut Vec<Frame<'a>>,
    ) {
        let within = address.saturating_sub(u64::from(is_return_address));
        let hit = self.find(pid, time, within, is_kernel).0;
        let frame = |function, is_inlined| Frame {
            address,
            function,
            binary: hit.name,
            is_kernel,
            is_inlined,
        };
        let mut function = hit.symbol.map(|symbol| symbol.name);
        if let Some((real, inlined)) = self.source_of(&hit).split_last() {
            let names = inlined.iter().filter_map(|it| it.function.as_deref());
            out.extend(names.map(|name| frame(Some(name), true)));
            function = function.or(real.function.as_deref());
        }
        out.push(frame(function, false));
    }

    /// Appends the instruction pointer and then each return address, as far as they are certain.
    ///
    /// `arch` is what `uname -m` prints, `registers` have perf's numbers, and `stack` starts at
    /// the stack pointer.
    pub fn unwind(
        &self,
        pid: i32,
        time: u64,
        arch: &str,
        registers: &[Option<u64>],
        stack: &[u8],
        out: &mut Vec<u64>,
    ) {
        let Some(architecture) = Architecture::named(arch) else {
            self.foreign.get_or_init(|| arch.to_owned());
            return;
        };
        let Some(ip) = architecture.ip(registers) else {
            return;
        };
        out.push(ip);
        let rules_at = |address| {
            let (binary, place) = self.mapped(pid, time, address)?;
            let linked = binary.linked_address(&self.search, place, address)?;
            binary.call_frames(&self.search)?.rules(linked)
        };
        let file = (self.mapped(pid, time, ip)).and_then(|(binary, _)| binary.file(&self.search));
        if let Some(walk) = file.and_then(|file| Walk::new(file, registers, stack)) {
            walk.run(ip, rules_at, |at| self.is_mapped(pid, time, at), out);
        }
    }

    /// What was amiss in the binaries that have been needed so far.
    pub fn notices(&self) -> Vec<Notice> {
        let mut all = notices::of_kernel(&self.kernel);
        all.extend(notices::of_binaries(
            self.binaries
                .iter()
                .chain(self.kernel.modules.values().map(|it| &it.binary)),
            !self.search.given().is_empty(),
        ));
        all.extend(
            self.foreign
                .get()
                .map(|name| notices::of_architecture(name)),
        );
        all
    }
}
