//! A kallsyms of which only what is needed gets parsed.
//!
//! Parsing its megabytes takes as long as printing 50,000 events, and most traces name few
//! functions. The kernel lists its own symbols by address, so a piece can be parsed alone.

use std::fmt;
use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use sillage_symbols::Kallsyms;

use crate::{KernelSymbol, KernelSymbols};

const PIECE: usize = 32 << 10;
/// Read on both sides of a piece, for other names of its first symbol and the end of its last.
const MARGIN: usize = 4 << 10;

pub struct LazyKallsyms(LazyLock<Pieces, Box<dyn FnOnce() -> Pieces + Send>>);

struct Piece {
    first_address: u64,
    text: Range<usize>,
    symbols: OnceLock<Kallsyms>,
}

struct Pieces {
    text: Vec<u8>,
    ordered: Vec<Piece>,
    /// The modules, which are in no order; or all, if the text is not as the kernel writes it.
    rest: Piece,
}

impl LazyKallsyms {
    /// `read` is called when a symbol is first asked for.
    pub fn new(read: impl FnOnce() -> Vec<u8> + Send + 'static) -> Self {
        Self(LazyLock::new(Box::new(|| Pieces::new(read()))))
    }

    /// It parses only as far as the first one.
    pub fn has_symbols(text: &[u8]) -> bool {
        let mut lines = text.split(|&byte| byte == b'\n');
        lines.any(|line| !Kallsyms::parse(line).is_empty())
    }
}

impl fmt::Debug for LazyKallsyms {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("LazyKallsyms")
    }
}

impl Piece {
    fn new(first_address: u64, text: Range<usize>) -> Self {
        Self {
            first_address,
            text,
            symbols: OnceLock::new(),
        }
    }
}

impl Pieces {
    fn new(text: Vec<u8>) -> Self {
        let line_at = |at: usize| memchr::memrchr(b'\n', &text[..at]).map_or(0, |end| end + 1);
        let modules = memchr::memchr(b'[', &text).map_or(text.len(), line_at);
        let piece = |at: usize| {
            let digits = text[line_at(at)..].split(|&byte| byte == b' ').next()?;
            let address = u64::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()?;
            let end = line_at(modules.min(at + PIECE + MARGIN));
            Some(Piece::new(address, line_at(at.saturating_sub(MARGIN))..end))
        };
        // No kernel writes a line this long, and searching for its start again and again is slow.
        let is_in_lines =
            text.ends_with(b"\n") && text.chunks(MARGIN).all(|part| part.contains(&b'\n'));
        let starts = (0..if is_in_lines { modules } else { 0 }).step_by(PIECE);
        let ordered = starts.map(piece).collect::<Option<Vec<_>>>();
        let ordered = ordered.filter(|pieces| pieces.is_sorted_by_key(|piece| piece.first_address));
        let ordered = ordered.unwrap_or_default();
        let rest = Piece::new(0, if ordered.len() < 2 { 0 } else { modules }..text.len());
        Self {
            ordered: if rest.text.start == 0 {
                Vec::new()
            } else {
                ordered
            },
            rest,
            text,
        }
    }
}

impl KernelSymbols for LazyKallsyms {
    fn symbol(&self, address: u64) -> Option<KernelSymbol<'_>> {
        let Pieces {
            text,
            ordered,
            rest,
        } = &*self.0;
        let after = ordered.partition_point(|piece| piece.first_address <= address);
        let symbol = ordered[..after]
            .last()
            .into_iter()
            .chain([rest])
            .find_map(|piece| {
                let parse = || Kallsyms::parse(&text[piece.text.clone()]);
                piece.symbols.get_or_init(parse).lookup(address)
            })?;
        Some(KernelSymbol {
            name: symbol.name,
            offset: address - symbol.start,
            size: symbol.size,
            module: symbol.module,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_give_what_the_whole_gives() {
        // Three names for each address.
        let own =
            (0..9000).map(|index| format!("{:x} T f{index}\n", 0xc000_0000u32 + index / 3 * 32));
        let modules = [
            "bf001000 t late\t[b]\n",
            "bf000000 t early\t[a]\n",
            "bf000040 t next\t[a]\n",
        ];
        let lines: Vec<_> = own.chain(modules.map(String::from)).collect();
        let (plain, reversed) = (
            lines.concat(),
            lines[..9000].iter().rev().cloned().collect(),
        );
        let saved = format!("\u{feff}$ cat kallsyms\n{plain}").replace('\n', "\r\n");
        for (text, has_pieces) in [(plain, true), (reversed, false), (saved, false)] {
            let whole = Kallsyms::parse(text.as_bytes());
            let lazy = LazyKallsyms::new(move || text.into_bytes());
            assert_eq!(lazy.0.ordered.len() > 1, has_pieces);
            for address in (0xbeff_fff0..0xbf00_4000)
                .chain(0xbfff_fff0..0xc002_0000)
                .step_by(16)
            {
                let found = lazy.symbol(address).map(|it| (it.name, it.size, it.module));
                assert_eq!(
                    found,
                    whole
                        .lookup(address)
                        .map(|it| (it.name, it.size, it.module))
                );
            }
        }
    }
}
