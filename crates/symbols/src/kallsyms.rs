//! The kernel's list of its symbols, in the form of `/proc/kallsyms` and `System.map`.

use std::fmt;

use crate::Symbol;

const PAGE: u64 = 4096;

#[derive(Clone, Default)]
pub struct Kallsyms {
    /// By address, and then in the order of the text.
    entries: Vec<Entry>,
    names: String,
    /// The first is the kernel itself.
    modules: Vec<String>,
}

#[derive(Clone, Copy)]
struct Entry {
    address: u64,
    name: u32,
    name_len: u16,
    module: u16,
}

impl fmt::Debug for Kallsyms {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Kallsyms({} symbols)", self.entries.len())
    }
}

/// The number that `text` starts with, and what follows it.
pub(crate) fn hexadecimal(text: &[u8]) -> Option<(u64, &[u8])> {
    const DIGITS: [u8; 256] = {
        let (mut digits, mut byte) = ([16; 256], 0);
        while byte < 256 {
            if let Some(digit) = (byte as u8 as char).to_digit(16) {
                digits[byte] = digit as u8;
            }
            byte += 1;
        }
        digits
    };
    let text = text.strip_prefix(b"0x").unwrap_or(text);
    // Nearly every address has all its digits, which can then be read without a branch.
    if let Some((digits, rest @ [b' ', ..])) = text.split_first_chunk::<16>() {
        let (mut value, mut all) = (0, 0);
        for digit in digits.map(|byte| DIGITS[usize::from(byte)]) {
            (value, all) = (value << 4 | u64::from(digit), all | digit);
        }
        if all < 16 {
            return Some((value, rest));
        }
    }
    let (mut value, mut length) = (0u64, 0);
    for &byte in text {
        let digit = DIGITS[usize::from(byte)];
        if digit == 16 {
            break;
        }
        (value, length) = (value << 4 | u64::from(digit), length + 1);
    }
    (1..=16).contains(&length).then(|| (value, &text[length..]))
}

/// Without a byte-order mark, and without white space at their ends.
pub(crate) fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let text = text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(text);
    let mut start = 0;
    let ends = memchr::memchr2_iter(b'\n', b'\r', text).chain([text.len()]);
    ends.map(move |end| text[std::mem::replace(&mut start, end + 1)..end].trim_ascii())
}

impl Kallsyms {
    /// Lines of another form are passed over, and so are addresses that are hidden as zero.
    pub fn parse(text: &[u8]) -> Self {
        Self::parse_kinds(text, |kind| !matches!(kind, b'a' | b'A' | b'U' | b'N'))
    }

    pub(crate) fn parse_kinds(text: &[u8], is_wanted: fn(u8) -> bool) -> Self {
        let mut names = Vec::with_capacity(text.len() / 2);
        let mut entries = Vec::with_capacity(text.len() / 40);
        let mut modules = vec![String::new()];
        let mut numbers = std::collections::HashMap::new();
        let mut last_module = (&b""[..], 0);
        for line in lines(text) {
            let Some((address, [b' ', kind, b' ', rest @ ..])) = hexadecimal(line) else {
                continue;
            };
            let (mut name, mut module) = (rest, 0);
            if let Some(rest) = rest.strip_suffix(b"]")
                && let Some(bracket) = memchr::memrchr(b'[', rest)
            {
                let written = &rest[bracket + 1..];
                if written != last_module.0 {
                    let number = *numbers.entry(written).or_insert_with(|| {
                        modules.push(String::from_utf8_lossy(written).into_owned());
                        modules.len() - 1
                    });
                    last_module = (written, number);
                }
                (name, module) = (rest[..bracket].trim_ascii_end(), last_module.1);
            }
            // Arm's `$a`, `$d` and `$x` mark kinds of content, not functions.
            if address != 0
                && is_wanted(*kind)
                && name.first().is_some_and(|&first| first != b'$')
                && name.is_ascii()
                && let (Ok(at), Ok(name_len), Ok(module)) = (
                    names.len().try_into(),
                    name.len().try_into(),
                    module.try_into(),
                )
            {
                names.extend_from_slice(name);
                entries.push(Entry {
                    address,
                    name: at,
                    name_len,
                    module,
                });
            }
        }
        entries.sort_by_key(|entry| entry.address);
        Self {
            entries,
            names: String::from_utf8(names).unwrap_or_default(),
            modules,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Of several names for one address this gives the first, as the kernel does.
    pub fn lookup(&self, address: u64) -> Option<Symbol<'_>> {
        let (last, symbol) = self.find(address)?;
        let aliases = self.entries[..=last].iter().rev();
        let first = aliases.take_while(|alias| alias.address == symbol.start);
        let name = self.name(first.last()?);
        Some(Symbol { name, ..symbol })
    }

    /// Of several names for one address this gives the last, as perf does.
    pub(crate) fn lookup_last(&self, address: u64) -> Option<Symbol<'_>> {
        Some(self.find(address)?.1)
    }

    /// Of a symbol of the kernel itself.
    pub fn address_of(&self, name: &str) -> Option<u64> {
        let is_it = |entry: &&Entry| entry.module == 0 && self.name(entry) == name;
        Some(self.entries.iter().find(is_it)?.address)
    }

    fn name(&self, entry: &Entry) -> &str {
        &self.names[entry.name as usize..][..usize::from(entry.name_len)]
    }

    fn find(&self, address: u64) -> Option<(usize, Symbol<'_>)> {
        let after = (self.entries).partition_point(|entry| entry.address <= address);
        let entry = &self.entries[after.checked_sub(1)?];
        let next = self.entries.get(after);
        // No function is this long: the next symbol is in another part of the address space.
        let size = next
            .filter(|next| next.module == entry.module)
            .map(|next| next.address - entry.address)
            .filter(|&size| size < 1 << 28);
        // Nothing says where a module's last symbol ends. It is given the page after its own.
        let reach = size.unwrap_or(PAGE + entry.address.wrapping_neg() % PAGE);
        let symbol = Symbol {
            name: self.name(entry),
            start: entry.address,
            size,
            module: (entry.module != 0).then(|| self.modules[usize::from(entry.module)].as_str()),
        };
        (address - entry.address < reach).then_some((after - 1, symbol))
    }
}
