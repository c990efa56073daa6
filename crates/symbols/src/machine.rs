//! The traced machine: its processes, their mappings and its kernel, over time.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, OnceLock};

use sillage_model::{Frame, Notice};

use crate::binary::{Binary, Placement, is_jit_map};
use crate::elf::Elf;
use crate::kernel::{Hit, KERNEL, Kernel, Module, Patch, moved};
use crate::ranges::Ranges;
use crate::recorded::{Anchor, Recorded};
use crate::search::{Search, real_id};
use crate::spaces::{Change, Mapped, Spaces};
use crate::unwind::{Architecture, Walk};
use crate::{SourceFrame, Sources, Symbol, notices};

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

/// Calls may come in any order of time. Those of one time take effect in their order.
pub struct MachineBuilder {
    search: Search,
    changes: Vec<(u64, i32, Change)>,
    /// The index of each path and build id.
    binaries: HashMap<(String, Option<Vec<u8>>), u32>,
    expected: HashMap<String, Vec<u8>>,
    /// The files of [`Self::map_dump`], by the paths that are shown.
    dumps: HashMap<String, Option<Arc<Elf>>>,
    kernel: Kernel,
    modules: Vec<Mapping>,
    made: Vec<(u64, u64, (u64, String))>,
    is_firmware: bool,
    recorded: HashMap<String, Recorded>,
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

/// Code in memory that has no file was put there by a JIT compiler.
fn is_anonymous(path: &str) -> bool {
    let starts = [
        "//anon",
        "/dev/zero",
        "/anon_hugepage",
        "[stack",
        "/SYSV",
        "[heap]",
        "[anon:",
    ];
    starts.iter().any(|start| path.starts_with(start))
}

impl MachineBuilder {
    pub fn new(sources: Sources) -> Self {
        Self {
            search: Search::new(sources),
            changes: Vec::new(),
            binaries: HashMap::new(),
            expected: HashMap::new(),
            dumps: HashMap::new(),
            kernel: Kernel::default(),
            modules: Vec::new(),
            made: Vec::new(),
            is_firmware: false,
            recorded: HashMap::new(),
        }
    }

    /// Anonymous memory is taken for code, and named after the process's JIT map file.
    pub fn map(&mut self, pid: i32, time: u64, mut mapping: Mapping) {
        if is_anonymous(&mapping.path) {
            mapping.path = format!("/tmp/perf-{pid}.map");
        }
        let placement = match mapping.path.as_str() {
            path if is_jit_map(path) => Placement::Linked,
            // Older kernels give its address as its offset.
            "[vdso]" => Placement::FileOffset(0),
            _ => Placement::FileOffset(mapping.file_offset),
        };
        self.place(pid, time, mapping, placement);
    }

    /// A whole program or library, whose first segment is at `start`. `file_offset` is not used.
    pub fn map_image(&mut self, pid: i32, time: u64, mapping: Mapping) {
        self.place(pid, time, mapping, Placement::Image);
    }

    /// High addresses are like any others.
    pub fn forgo_kernel(&mut self) {
        self.kernel.is_absent = true;
    }

    /// A copy of memory in the file at `path`. If that is a program, it has symbols too.
    pub fn map_dump(&mut self, pid: i32, path: &std::path::Path, mapping: Mapping) {
        let open = || Elf::open(path).or_else(|| Elf::of_dump(path)).map(Arc::new);
        self.dumps.entry(mapping.path.clone()).or_insert_with(open);
        let placement = Placement::FileOffset(mapping.file_offset);
        self.place(pid, 0, mapping, placement);
    }

    fn place(&mut self, pid: i32, time: u64, mapping: Mapping, placement: Placement) {
        let key = (mapping.path, mapping.build_id.as_deref().and_then(real_id));
        let next = self.binaries.len() as u32;
        let mapped = Mapped {
            start: mapping.start,
            end: mapping.start.saturating_add(mapping.len),
            placement,
            binary: Some(*self.binaries.entry(key).or_insert(next)),
        };
        self.changes.push((time, pid, Change::Map(mapped)));
    }

    pub fn unmap(&mut self, pid: i32, time: u64, start: u64, len: u64) {
        let mapped = Mapped {
            start,
            end: start.saturating_add(len),
            placement: Placement::Linked,
            binary: None,
        };
        self.changes.push((time, pid, Change::Map(mapped)));
    }

    /// The files of `--elf` were in memory all along, as linked: a system without processes.
    pub fn map_firmware(&mut self) {
        self.is_firmware = true;
    }

    /// A file of `--elf` was in memory all along, with its first segment at `start`.
    pub fn map_given(&mut self, pid: i32, path: &std::path::Path, start: u64) {
        let Some(file) = self.search.given().iter().find(|file| file.path == path) else {
            return;
        };
        let first = file.segments.first().map_or(0, |first| first.address);
        let ends = file
            .segments
            .iter()
            .map(|it| it.address.saturating_add(it.memory_size));
        let mapping = Mapping {
            start,
            len: ends.max().unwrap_or(0).saturating_sub(first),
            file_offset: 0,
            path: path.display().to_string(),
            build_id: file.build_id.clone(),
        };
        self.map_image(pid, 0, mapping);
    }

    /// A new thread, whose two ids are the same, changes nothing.
    pub fn fork(&mut self, parent_pid: i32, child_pid: i32, time: u64) {
        if parent_pid != child_pid {
            let change = Change::Fork { parent: parent_pid };
            self.changes.push((time, child_pid, change));
        }
    }

    pub fn exec(&mut self, pid: i32, time: u64) {
        self.changes.push((time, pid, Change::Exec));
    }

    /// A module, or `[kernel.kallsyms]NAME` with the address of the symbol NAME as `file_offset`.
    pub fn map_kernel(&mut self, mapping: Mapping) {
        let Some(reference) = mapping.path.strip_prefix(KERNEL) else {
            return self.modules.push(mapping);
        };
        self.kernel.text = mapping.start..mapping.start.saturating_add(mapping.len);
        self.kernel.reference = (!reference.is_empty() && mapping.file_offset != 0)
            .then(|| (reference.to_owned(), mapping.file_offset));
        self.kernel.build_id = mapping.build_id.as_deref().and_then(real_id);
    }

    /// Code that the kernel made, such as a BPF program.
    pub fn kernel_symbol(&mut self, name: String, start: u64, len: u64, time: u64) {
        (self.made).push((start, start.saturating_add(len), (time, name)));
    }

    /// The kernel rewrote its own code.
    pub fn patch_kernel(&mut self, time: u64, address: u64, bytes: Vec<u8>) {
        self.kernel.patches.push(Patch {
            time,
            address,
            bytes,
        });
    }

    /// Symbols that the recorder saved for a path: each its start, its size and its name.
    pub fn recorded_symbols<'a>(
        &mut self,
        path: String,
        anchor: Anchor,
        symbols: impl Iterator<Item = (u64, u64, &'a [u8])>,
    ) {
        self.recorded.insert(path, Recorded::new(anchor, symbols));
    }

    pub fn recorded_kernel_symbols<'a>(
        &mut self,
        symbols: impl Iterator<Item = (u64, u64, &'a [u8])>,
    ) {
        self.kernel.recorded = crate::table::Table::of_list(symbols);
    }

    /// For the mappings of this path that have no build id of their own.
    pub fn expect_build_id(&mut self, path: &str, id: &[u8]) {
        self.expected
            .extend(real_id(id).map(|id| (path.to_owned(), id)));
    }

    pub fn finish(mut self) -> Machine {
        let binary = |path: String, id: Option<Vec<u8>>| {
            let id = id.or_else(|| self.expected.get(&path).cloned());
            match self.dumps.get(&path) {
                Some(Some(file)) => Binary::of_file(path, Arc::clone(file)),
                _ => Binary::new(path, id),
            }
        };
        let mut keys: Vec<_> = self.binaries.into_iter().collect();
        keys.sort_unstable_by_key(|(_, index)| *index);
        let mut binaries: Vec<_> = (keys.into_iter())
            .map(|((path, id), _)| binary(path, id))
            .collect();
        let mut firmware = Vec::new();
        let given = if self.is_firmware {
            self.search.given()
        } else {
            &[]
        };
        for file in given {
            firmware.extend(file.segments.iter().map(|segment| {
                let end = segment.address.saturating_add(segment.memory_size);
                (segment.address, end, binaries.len() as u32)
            }));
            binaries.push(Binary::of_file(
                file.path.display().to_string(),
                Arc::clone(file),
            ));
        }
        let module = |it: Mapping| {
            let id = it.build_id.as_deref().and_then(real_id);
            (
                it.start,
                it.start.saturating_add(it.len),
                Module::new(binary(it.path, id)),
            )
        };
        self.kernel.modules = Ranges::new(self.modules.into_iter().map(module).collect());
        self.kernel.patches.sort_by_key(|patch| patch.time);
        self.made.sort_by_key(|(_, _, (time, _))| *time);
        self.kernel.made = Ranges::new(self.made);
        // perf names the kernel after its image when it had one.
        let is_image = |path: &&String| {
            path.rsplit('/')
                .next()
                .is_some_and(|it| it.starts_with("vmlinux"))
        };
        let image = self.expected.keys().filter(is_image).min();
        let expected = (self.expected.get(KERNEL)).or_else(|| self.expected.get(image?));
        self.kernel.build_id = self.kernel.build_id.or(expected.cloned());
        Machine {
            search: self.search,
            spaces: Spaces::new(self.changes),
            binaries,
            recorded: self.recorded,
            firmware: Ranges::new(firmware),
            kernel: self.kernel,
            foreign: OnceLock::new(),
        }
    }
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
        ));
        all.extend(
            self.foreign
                .get()
                .map(|name| notices::of_architecture(name)),
        );
        all
    }
}
