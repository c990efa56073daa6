//! Gathers what a reader tells of mappings and the kernel, and makes a [`Machine`] of it.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use super::{Machine, Mapping};
use crate::Sources;
use crate::binary::{Binary, Placement, is_jit_map};
use crate::elf::Elf;
use crate::kernel::{KERNEL, Kernel, Module, Patch};
use crate::ranges::Ranges;
use crate::recorded::{Anchor, Recorded};
use crate::search::{Search, real_id};
use crate::spaces::{Change, Mapped, Spaces};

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
