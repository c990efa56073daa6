//! Why some addresses have no names, and what to do about it.

use std::collections::{BTreeMap, BTreeSet};

use sillage_model::{Notice, Severity};

use crate::binary::{Binary, is_jit_map};
use crate::elf::Elf;
use crate::kernel::{KERNEL, Kernel};
use crate::search::hex;

const NAMES_SHOWN: usize = 5;
const WHERE: &str = "give the traced machine's root with --symfs DIR, or a file with --elf FILE, or unpack the \
     output of `perf archive` in ~/.debug";
const BY_NAME: &str = "the trace has no build id for it, so --elf FILE serves only if FILE has the same name; or \
     give the traced machine's root with --symfs DIR";

/// How to supply the file. `has_given` says whether `--elf` named any.
fn how_to_give(binary: &Binary, has_given: bool) -> &'static str {
    if has_given && binary.build_id.is_none() {
        BY_NAME
    } else {
        WHERE
    }
}

fn other_build(recorded: &str, id: &[u8], file: &Elf) -> Notice {
    let own = match &file.build_id {
        Some(own) => format!("its build id is {}", hex(own)),
        None => "it has no build id".to_owned(),
    };
    let message = format!("not used: {own}, and the traced {recorded} had {}", hex(id));
    Notice::new(Severity::Warning, "build-id-differs", &file.path, message)
}

/// One notice for all the paths, since a recording of a whole system may lack hundreds.
fn of_all(
    severity: Severity,
    code: &'static str,
    paths: &BTreeSet<&str>,
    message: &str,
) -> Option<Notice> {
    let mut paths = paths.iter().copied();
    let first = paths.next()?;
    let others: Vec<_> = paths.by_ref().take(NAMES_SHOWN).collect();
    let message = match (others.join(", "), paths.len()) {
        (others, _) if others.is_empty() => message.to_owned(),
        (others, 0) => format!("{message}; likewise {others}"),
        (others, more) => format!("{message}; likewise {others} and {more} more"),
    };
    Some(Notice::new(severity, code, first, message))
}

pub fn of_binaries<'a>(binaries: impl Iterator<Item = &'a Binary>, has_given: bool) -> Vec<Notice> {
    let mut all: Vec<Notice> = Vec::new();
    let [mut no_map, mut unchecked] = [const { BTreeSet::new() }; 2];
    // By their help.
    let mut missing = BTreeMap::<&'static str, BTreeSet<&str>>::new();
    for binary in binaries {
        let Some(parts) = binary.needed() else {
            continue;
        };
        let (found, path) = (&parts.found, binary.path.as_str());
        let help = how_to_give(binary, has_given);
        if let Some(Some(Err(file))) = parts.dwarf.get() {
            let message = "its DWARF cannot be read, so source lines and inlined calls are missing";
            all.push(Notice::new(Severity::Warning, "bad-dwarf", file, message));
        }
        if is_jit_map(path) {
            no_map.extend(parts.jit_map.is_none().then_some(path));
        } else if found.file.is_some() {
            unchecked.extend(found.is_unchecked.then_some(path));
        } else if let (Some(file), Some(id)) = (&found.other_build, &binary.build_id) {
            all.push(other_build(path, id, file).with_help(help));
        } else if let Some(file) = &found.unreadable {
            let message = "not used: it is not a whole ELF file, or it may not be read";
            all.push(Notice::new(Severity::Warning, "bad-binary", file, message).with_help(help));
        } else {
            missing.entry(help).or_default().insert(path);
        }
    }
    all.sort_by(|a, b| (&a.path, &a.message).cmp(&(&b.path, &b.message)));
    all.dedup();
    let unnamed = "not found, so its functions have no names";
    for (help, paths) in missing {
        let notice = of_all(Severity::Warning, "binary-missing", &paths, unnamed);
        all.extend(notice.map(|notice| notice.with_help(help)));
    }
    let unnamed = "not found, so code that the process generated has no names";
    let help =
        "have the runtime write it, as `node --perf-basic-prof` does, and put it beside the trace";
    let no_map = of_all(Severity::Warning, "jit-map-missing", &no_map, unnamed);
    all.extend(no_map.map(|notice| notice.with_help(help)));
    let doubt = "the trace has no build id for it, so the file of that name was used unchecked";
    all.extend(of_all(
        Severity::Note,
        "binary-unchecked",
        &unchecked,
        doubt,
    ));
    all
}

pub fn of_kernel(kernel: &Kernel) -> Vec<Notice> {
    let Some(symbols) = kernel.symbols.get() else {
        return Vec::new();
    };
    let help =
        "save /proc/kallsyms as root on the traced machine, and give it with --kallsyms FILE";
    let mut all = Vec::new();
    if let (Some(file), Some(id)) = (&symbols.other_build, &kernel.build_id) {
        all.push(other_build("kernel", id, file));
    }
    if let Some(path) = &symbols.doubtful {
        let message = "this seems to be of another kernel, whose code has another size; its names may be wrong";
        all.push(Notice::new(Severity::Warning, "kallsyms-differs", path, message).with_help(help));
    }
    if symbols.list.is_none() && symbols.image.is_none() {
        let (path, message) = match &symbols.useless {
            Some(path) => (
                path.clone(),
                "not used: its addresses are hidden as zeros, or it is no list of a kernel's symbols",
            ),
            None => (
                KERNEL.into(),
                "not found, so the kernel's functions have no names",
            ),
        };
        all.push(Notice::new(Severity::Warning, "kallsyms-missing", path, message).with_help(help));
    }
    all
}

fn with_id(message: &str, id: Option<&[u8]>) -> String {
    id.map_or(message.into(), |id| {
        format!("{message} (build id {})", hex(id))
    })
}

pub fn of_missing_code(binary: &Binary, has_given: bool) -> Notice {
    let found = binary.needed().map(|parts| &parts.found);
    let other = found.and_then(|found| found.other_build.as_ref());
    let (message, help) = match found.and_then(|found| found.file.as_ref()) {
        _ if is_jit_map(&binary.path) => (
            "code that the process generated is not in the recording".into(),
            "`perf inject --jit` adds it, if the runtime wrote a jitdump file",
        ),
        Some(file) if file.is_dump() => (
            "this dump does not hold the code that ran".into(),
            "it may be of another build, or the code has changed since; for memory with no dump, --elf FILE gives the code",
        ),
        Some(file) => (
            format!("{} does not hold the code that ran", file.path.display()),
            how_to_give(binary, has_given),
        ),
        None => {
            let mut message = with_id(
                "this file is needed to follow the trace",
                binary.build_id.as_deref(),
            );
            if let Some(other) = other {
                message += &format!("; {} is another build", other.path.display());
            }
            (message, how_to_give(binary, has_given))
        }
    };
    Notice::new(Severity::Warning, "code-missing", &binary.path, message).with_help(help)
}

pub fn of_missing_kernel_code(name: &str, kernel: &Kernel) -> Notice {
    let id = kernel.build_id.as_deref().filter(|_| name == KERNEL);
    let message = with_id("the kernel's code is needed to follow the trace", id);
    let help = "record with `perf record --kcore`; --elf VMLINUX also serves, except where the kernel \
         rewrote itself at boot, and in modules";
    Notice::new(Severity::Warning, "code-missing", name, message).with_help(help)
}

pub fn of_architecture(name: &str) -> Notice {
    let message = "copies of user stacks cannot be unwound for this architecture";
    let name = if name.is_empty() { "[unknown]" } else { name };
    Notice::new(Severity::Warning, "cannot-unwind", name, message)
        .with_help("record with frame pointers: perf record --call-graph fp")
}
