//! A system call's arguments as perf and ftrace have them: whole registers, whatever their types.

use std::collections::HashMap;
use std::sync::OnceLock;

use super::{Meaning, Shape};
use crate::decode::{Number, Sink};
use crate::entry;
use crate::platform::{Abis, Platform};
use crate::tables::Decoder;

static SIGNATURES: &str = include_str!("../../data/generated/arguments.txt");

/// The kernel's functions for calls that its tables of numbers name otherwise.
fn function_of(call: &str) -> &str {
    match call {
        "stat" => "newstat",
        "lstat" => "newlstat",
        "fstat" => "newfstat",
        "uname" => "newuname",
        "sendfile" => "sendfile64",
        "umount2" => "umount",
        _ => call.strip_suffix("_time64").unwrap_or(call),
    }
}

/// The name and the type of each argument, in the order of x86-64.
fn signature(function: &str) -> Option<Vec<(&'static str, &'static str)>> {
    let mut lines = SIGNATURES.lines().map(|line| line.split(' '));
    let words = lines.find_map(|mut words| (words.next() == Some(function)).then_some(words))?;
    words.map(|word| word.split_once(':')).collect()
}

fn word_bits(abi: Abis) -> u32 {
    if abi.overlaps(Abis::WIDE) { 64 } else { 32 }
}

/// The arguments that have a register each. None for a call whose registers this architecture may
/// use in another way than x86-64.
fn in_registers(abi: Abis, call: &str) -> Option<Vec<(&'static str, &'static str)>> {
    let word = word_bits(abi);
    let mut signature = signature(function_of(call))?;
    match call {
        "clone" if abi.overlaps(Abis::S390) => return None,
        "clone" if abi != Abis::X86.and(Abis::WIDE) => signature.truncate(3),
        // These take one pointer to all their arguments.
        "mmap" if word == 32 || abi.overlaps(Abis::S390) => return None,
        "select" if word == 32 => return None,
        "rt_sigaction" if abi.overlaps(Abis::SPARC) => signature.truncate(3),
        "pipe" if abi.overlaps(Abis::MIPS.or(Abis::SPARC)) => return None,
        _ => {}
    }
    // A 32-bit kernel takes 64 bits in two registers, and some skip one to align them.
    let split = signature
        .iter()
        .position(|&(_, kind)| word == 32 && kind == "quad");
    signature.truncate(split.unwrap_or(signature.len()));

    Some(signature)
}

impl Platform {
    /// The names of a system call's arguments, register by register, as far as they are certain.
    pub fn argument_names(&self, call: &str) -> Vec<&'static str> {
        let abi = self.abis();
        let arguments = in_registers(abi, call).filter(|_| abi == abi.first());
        arguments.into_iter().flatten().map(|it| it.0).collect()
    }

    /// Such as `ENOENT`, for what a system call returned.
    pub fn error_name(&self, result: i64) -> Option<String> {
        let shape = Shape::Integer {
            bits: 64,
            signed: true,
        };
        let mut words = String::new();
        Meaning::new(self, None, Some(Decoder::ERRNO), false, shape)?.describe(
            result.into(),
            None,
            &mut words,
        );
        let name = words
            .split(':')
            .next()
            .filter(|name| name.starts_with('E'))?;
        Some(name.into())
    }

    /// There SOCK_STREAM and SOCK_DGRAM have each other's numbers.
    pub fn is_mips(&self) -> bool {
        self.abis().each().all(|abi| abi.overlaps(Abis::MIPS))
    }
}

/// The bits of the register that hold an argument, if that is not all of them.
pub(super) fn narrow_bits(call: &str, argument: &str) -> Option<u32> {
    let arguments = signature(call)?;
    let (_, kind) = arguments.iter().find(|(name, _)| *name == argument)?;
    bits_of(argument, kind)
}

fn bits_of(name: &str, kind: &str) -> Option<u32> {
    match kind {
        "short" => Some(16),
        // Programs pass a descriptor as an int, even where the kernel declares a long.
        _ if name == "fd" || kind == "int" || kind == "unsigned" => Some(32),
        _ => None,
    }
}

#[derive(Debug)]
struct Argument {
    name: &'static str,
    bits: u32,
    is_signed: bool,
    is_pointer: bool,
    meaning: Option<Meaning>,
    /// The place of the argument that its reading depends on.
    related: Option<usize>,
}

/// The calls of one architecture, each prepared when it first comes.
#[derive(Debug)]
pub(super) struct Calls {
    platform: Platform,
    by_number: HashMap<i128, (&'static str, OnceLock<Vec<Argument>>)>,
}

impl Calls {
    /// `None` unless the architecture is certain.
    pub(super) fn of(platform: &Platform) -> Option<Self> {
        let abi = platform.abis();
        let rows = Decoder::SYSCALL.rows().iter();
        let calls = (rows.filter(|row| row.abis.overlaps(abi)))
            .map(|row| (row.value, (row.label.get(), OnceLock::new())));
        (abi == abi.first()).then(|| Self {
            platform: platform.clone(),
            by_number: calls.collect(),
        })
    }

    fn arguments(&self, call: &str) -> Option<Vec<Argument>> {
        let (abi, function) = (self.platform.abis(), function_of(call));
        let (word, signature) = (word_bits(abi), in_registers(abi, call)?);
        let entry = entry::syscall(function);
        let field = |name| entry?.field_on(&self.platform, name);
        let argument = |&(name, kind): &(&'static str, &str)| {
            let bits = bits_of(name, kind).unwrap_or(word);
            let signed = name == "fd" || matches!(kind, "int" | "long");
            let shape = Shape::Integer { bits, signed };
            let meaning =
                field(name).and_then(|it| Meaning::of_field(&self.platform, it, false, shape));
            let related = meaning
                .as_ref()
                .and_then(Meaning::related)
                .and_then(|wanted| {
                    let is_it =
                        |&(name, _): &(_, _)| field(name).is_some_and(|it| it.name() == wanted);
                    signature.iter().position(is_it)
                });
            Argument {
                name,
                bits,
                is_signed: signed,
                is_pointer: kind == "pointer",
                meaning: meaning.map(Meaning::in_hexadecimal),
                related,
            }
        };
        Some(signature.iter().map(argument).collect())
    }

    /// Writes such as `fd=3, flags=O_RDONLY|O_CLOEXEC`.
    pub(super) fn describe(&self, number: i128, registers: &[u64], out: &mut String) {
        let Some((call, arguments)) = self.by_number.get(&number) else {
            return;
        };
        let arguments = arguments.get_or_init(|| self.arguments(call).unwrap_or_default());
        let value = |place: usize| Some(arguments[place].value(*registers.get(place)?));
        for (place, (argument, &register)) in arguments.iter().zip(registers).enumerate() {
            out.push_str(if place == 0 { "" } else { ", " });
            out.push_str(argument.name);
            out.push('=');
            argument.describe(register, argument.related.and_then(value), out);
        }
    }
}

impl Argument {
    fn value(&self, register: u64) -> i128 {
        let number = Number::new(register.into(), self.bits);
        match self.is_signed {
            true => number.signed().into(),
            false => number.unsigned().into(),
        }
    }

    fn describe(&self, register: u64, related: Option<i128>, out: &mut String) {
        let value = self.value(register);
        let describe = |meaning: &Meaning, out: &mut String| meaning.describe(value, related, out);
        let meaning = self.meaning.as_ref();
        // A name stands for its value. Other words, such as `expected value`, only go with it.
        if meaning.is_some_and(|it| it.is_enumerable() && describe(it, out)) {
            return;
        }
        // No count or size is this large, but an address in an unsigned long is.
        match self.is_pointer && value != 0 || value > u32::MAX.into() {
            true => Sink::Text(out).hexadecimal(value as u64),
            false => Sink::Text(out).decimal(value as i64),
        }
        if let Some(meaning) = meaning.filter(|it| !it.is_enumerable()) {
            let end = out.len();
            out.push_str(" (");
            match describe(meaning, out) {
                true => out.push(')'),
                false => out.truncate(end),
            }
        }
    }
}
