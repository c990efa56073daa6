//! The kernel's addresses: its own, its modules' and those of code that it made while running.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use object::{Endianness, elf};
use sillage_model::{read_text, until_null};

use crate::binary::{Binary, Placement};
use crate::elf::{Elf, MOST_BYTES, build_id_in, open_regular, read_regular};
use crate::ranges::Ranges;
use crate::search::{Search, has_id, is_same_build};
use crate::{Kallsyms, Symbol};

pub const KERNEL: &str = "[kernel.kallsyms]";
const MOST_KERNEL_BYTES: u64 = 128 << 20;

#[derive(Default)]
pub struct Kernel {
    pub is_absent: bool,
    pub build_id: Option<Vec<u8>>,
    pub text: Range<u64>,
    /// The name and address of a symbol, which tell where this boot put the kernel.
    pub reference: Option<(String, u64)>,
    pub modules: Ranges<Module>,
    pub recorded: crate::table::Table,
    /// With the time at which each was made, the earliest first.
    pub made: Ranges<(u64, String)>,
    /// The earliest first.
    pub patches: Vec<Patch>,
    pub symbols: OnceLock<Symbols>,
    /// The copy of its memory that `perf record --kcore` made.
    core: OnceLock<Option<Elf>>,
}

pub struct Patch {
    pub time: u64,
    pub address: u64,
    pub bytes: Vec<u8>,
}

#[derive(Default)]
pub struct Symbols {
    /// With what to take from a recorded address to get one of the list's.
    pub list: Option<(Kallsyms, u64)>,
    pub image: Option<(Binary, u64)>,
    /// A list that has no addresses, or not the reference symbol.
    pub useless: Option<PathBuf>,
    pub other_build: Option<Arc<Elf>>,
    /// The list in use, if its kernel is not as long as the recorded one.
    pub doubtful: Option<PathBuf>,
}

/// What is at an address.
#[derive(Default)]
pub struct Hit<'a> {
    pub name: Option<&'a str>,
    pub symbol: Option<Symbol<'a>>,
    /// With the address in it.
    pub binary: Option<(&'a Binary, u64)>,
}

pub struct Module {
    /// As the kernel knows it: `[snd_hda]` for `/lib/modules/6.1/snd-hda.ko.xz`.
    name: String,
    pub binary: Binary,
}

impl Module {
    pub fn new(binary: Binary) -> Self {
        let file = binary.path.rsplit('/').next().unwrap_or_default();
        let name = match file.split_once(".ko") {
            Some((stem, _)) => format!("[{}]", stem.replace('-', "_")),
            None => binary.path.clone(),
        };
        Self { name, binary }
    }
}

fn is_running(id: &[u8]) -> bool {
    let notes = read_regular(Path::new("/sys/kernel/notes"));
    let running = notes.and_then(|notes| build_id_in(&notes, Endianness::default()));
    running.is_some_and(|running| is_same_build(&running, id))
}

fn address_in(image: &Elf, name: &str) -> Option<u64> {
    let (symbols, strings) = image.symbols(image.section_of_kind(elf::SHT_SYMTAB)?)?;
    let is_it = |at: u32| strings.get(at as usize..).map(until_null) == Some(name.as_bytes());
    Some(symbols.iter().find(|symbol| is_it(symbol.name))?.value)
}

impl Kernel {
    fn load(&self, search: &Search) -> Symbols {
        let mut symbols = Symbols::default();
        let id = self.build_id.as_deref();
        let is_named = |file: &&Arc<Elf>| {
            (file.path.file_name()).is_some_and(|name| name.to_string_lossy().contains("vmlinux"))
        };
        let named = search.given().iter().find(is_named).cloned();
        let image = match id {
            Some(id) => {
                symbols.other_build = named.filter(|file| !has_id(file, id));
                search.given().iter().find(|it| has_id(it, id)).cloned()
            }
            None => named,
        };
        let mut lists = Vec::from_iter(search.sources.kallsyms.clone());
        if lists.is_empty() && image.is_none() {
            lists.extend(search.beside("kcore_dir/kallsyms"));
            lists.extend(id.iter().flat_map(|id| search.cached(id, "kallsyms")));
            lists.extend(search.beside("kallsyms"));
            if search.sources.symfs.is_some() || id.is_some_and(is_running) {
                lists.push(search.rooted("/proc/kallsyms"));
            }
        }
        symbols.list = lists.into_iter().find_map(|path| {
            // The kinds that perf keeps: code, weak symbols and writable data.
            let is_wanted = |kind: u8| b"TWDB".contains(&kind.to_ascii_uppercase());
            let text = read_text(open_regular(&path)?, MOST_BYTES).ok()??;
            let list = Kallsyms::parse_kinds(text.as_bytes(), is_wanted);
            let shift = self.shift(|name| list.address_of(name));
            if list.is_empty() || shift.is_none() {
                symbols.useless.get_or_insert(path);
                return None;
            }
            symbols.doubtful = self.ends_elsewhere(&list, shift?).then_some(path);
            Some((list, shift?))
        });
        // An image that the user did not ask for is a last resort: its DWARF takes seconds.
        let image = image.or_else(|| {
            let id = id.filter(|_| symbols.list.is_none())?;
            search.binary("vmlinux", Some(id)).file
        });
        symbols.image = image.and_then(|file| {
            let shift = self.shift(|name| address_in(&file, name))?;
            Some((
                Binary::of_file(file.path.display().to_string(), file),
                shift,
            ))
        });
        symbols
    }

    /// A list has no build id, but perf ends the kernel's mapping at `_etext` or at `_edata`.
    fn ends_elsewhere(&self, list: &Kallsyms, shift: u64) -> bool {
        let Range { start, end } = self.text;
        // Older versions let it run on to the first module, or to the end of memory.
        let is_exact = (1..MOST_KERNEL_BYTES).contains(&(end - start))
            && self.reference.is_some()
            && self.modules.holding(end).next().is_none();
        let is_end = |name| {
            list.address_of(name)
                .map(|it| it.wrapping_add(shift) == end)
        };
        is_exact && is_end("_etext") == Some(false) && is_end("_edata") != Some(true)
    }

    fn shift(&self, address_of: impl Fn(&str) -> Option<u64>) -> Option<u64> {
        match &self.reference {
            Some((name, recorded)) => Some(recorded.wrapping_sub(address_of(name)?)),
            None => Some(0),
        }
    }

    pub fn address_of(&self, search: &Search, name: &str) -> Option<u64> {
        let symbols = self.symbols.get_or_init(|| self.load(search));
        let (address, shift) = match (&symbols.list, &symbols.image) {
            (Some((list, shift)), _) => (list.address_of(name)?, shift),
            (_, Some((image, shift))) => (address_in(image.file(search)?, name)?, shift),
            _ => return None,
        };
        Some(address.wrapping_add(*shift))
    }

    /// At most `most` bytes, as they were after the first `patches` patches.
    pub fn code(&self, search: &Search, patches: usize, address: u64, most: u64) -> Vec<u8> {
        let open = || Elf::open(&search.beside("kcore_dir/kcore")?);
        let in_core = || self.core.get_or_init(open).as_ref()?.loaded(address, most);
        let in_image = || {
            let (image, shift) = (self.symbols.get_or_init(|| self.load(search)).image).as_ref()?;
            image
                .file(search)?
                .loaded(address.wrapping_sub(*shift), most)
        };
        let mut bytes = in_core().or_else(in_image).unwrap_or_default();
        for patch in &self.patches[..patches] {
            for (index, &new) in (0u64..).zip(&patch.bytes) {
                let at = patch.address.wrapping_add(index).wrapping_sub(address);
                // A patch may also make new code, such as a trampoline.
                if at == bytes.len() as u64 && at < most {
                    bytes.push(new);
                } else if let Some(old) = usize::try_from(at).ok().and_then(|at| bytes.get_mut(at))
                {
                    *old = new;
                }
            }
        }
        bytes
    }

    pub fn find<'a>(&'a self, search: &Search, time: u64, address: u64) -> Hit<'a> {
        let mut made = self.made.holding(address);
        if let Some((start, end, (_, name))) = made.find(|(_, _, (made, _))| *made <= time) {
            let symbol = Symbol {
                name,
                start,
                size: Some(end - start),
                module: None,
            };
            return Hit {
                name: Some(name),
                symbol: Some(symbol),
                binary: None,
            };
        }
        if let Some(symbol) = self.recorded.lookup(address) {
            return Hit {
                name: Some(KERNEL),
                symbol: Some(symbol),
                binary: None,
            };
        }
        let symbols = self.symbols.get_or_init(|| self.load(search));
        // Each boot places modules anew, so a list of another boot cannot name their code.
        let listed = symbols.list.as_ref().and_then(|(list, shift)| {
            let symbol = list.lookup_last(address.wrapping_sub(*shift))?;
            (*shift == 0 || symbol.module.is_none()).then(|| moved(symbol, *shift))
        });
        if let Some((start, end, Module { name, binary })) = self.modules.holding(address).next() {
            let is_own = |symbol: &Symbol<'_>| {
                symbol.start >= start && symbol.module == Some(name.trim_matches(['[', ']']))
            };
            let from_file = || {
                let place = (start, end, Placement::Image);
                let linked = binary.linked_address(search, place, address)?;
                Some(moved(
                    binary.table(search).lookup(linked)?,
                    address.wrapping_sub(linked),
                ))
            };
            return Hit {
                name: Some(name),
                symbol: listed.filter(is_own).or_else(from_file),
                binary: None,
            };
        }
        let image = (symbols.image.as_ref()).map(|(it, shift)| (it, address.wrapping_sub(*shift)));
        let symbol = listed.or_else(|| {
            let (image, linked) = image?;
            Some(moved(
                image.table(search).lookup(linked)?,
                address.wrapping_sub(linked),
            ))
        });
        Hit {
            name: (symbol.is_some() || self.text.contains(&address)).then_some(KERNEL),
            symbol,
            binary: image,
        }
    }
}

pub fn moved(symbol: Symbol<'_>, by: u64) -> Symbol<'_> {
    let start = symbol.start.wrapping_add(by);
    Symbol { start, ..symbol }
}
