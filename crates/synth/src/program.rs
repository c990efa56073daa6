//! A small assembly language, and paths through its programs.
//!
//! Statements end at `;` or with their line. `NAME:` starts a function, and `.NAME:` is a label
//! with no symbol. `org ADDRESS` starts a section and `db BYTES` gives bytes, both in hexadecimal.

use std::collections::HashMap;
use std::ops::Range;

use crate::arm::a64;
use crate::executed::{Executed, Kind};

const FIRST_ADDRESS: u64 = 0x40_1000;

/// Those that take a label have 32 bits of displacement after these bytes.
fn opcode(mnemonic: &str) -> &'static [u8] {
    match mnemonic {
        "nop" => &[0x90],
        "mov" => &[0x48, 0x89, 0xc3],
        "jcc" => &[0x0f, 0x84],
        "jmp" => &[0xe9],
        "call" => &[0xe8],
        "ret" => &[0xc3],
        "jmp*" => &[0xff, 0xe0],
        "call*" => &[0xff, 0xd0],
        "jmpf" => &[0xff, 0x28],
        "callf" => &[0xff, 0x18],
        "retf" => &[0xcb],
        "syscall" => &[0x0f, 0x05],
        "sysret" => &[0x48, 0x0f, 0x07],
        "int3" => &[0xcc],
        "iret" => &[0x48, 0xcf],
        "cli" => &[0xfa],
        "sti" => &[0xfb],
        "mwait" => &[0x0f, 0x01, 0xc9],
        "ptwrite" => &[0xf3, 0x0f, 0xae, 0xe0],
        "vmlaunch" => &[0x0f, 0x01, 0xc2],
        "movcr3" => &[0x0f, 0x22, 0xd8],
        "xbegin" => &[0xc7, 0xf8],
        "xend" => &[0x0f, 0x01, 0xd5],
        _ => panic!("unknown instruction {mnemonic}"),
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Isa {
    #[default]
    X86,
    /// Each name stands for the instruction that does the same.
    A64,
}

#[derive(Clone, Debug, Default)]
pub struct Section {
    pub isa: Isa,
    pub address: u64,
    pub bytes: Vec<u8>,
    /// In the order of their addresses.
    pub labels: Vec<(String, u64)>,
}

impl Section {
    pub fn end(&self) -> u64 {
        self.address + self.bytes.len() as u64
    }

    pub fn functions(&self) -> Vec<(&str, Range<u64>)> {
        let all = Vec::from_iter(self.labels.iter().filter(|it| !it.0.starts_with('.')));
        let ends = all.iter().skip(1).map(|it| it.1).chain([self.end()]);
        (all.iter().zip(ends))
            .map(|((name, start), end)| (name.as_str(), *start..end))
            .collect()
    }
}

#[derive(Clone, Debug)]
pub struct Program {
    pub sections: Vec<Section>,
    pub labels: HashMap<String, u64>,
}

impl Program {
    pub fn assemble(text: &str) -> Self {
        Self::assemble_for(Isa::X86, text)
    }

    pub fn assemble_for(isa: Isa, text: &str) -> Self {
        let hex = |word| u64::from_str_radix(word, 16).expect("a hexadecimal number");
        let at = |address| Section {
            isa,
            address,
            ..Section::default()
        };
        let (mut sections, mut uses) = (vec![at(FIRST_ADDRESS)], Vec::new());
        for statement in text.split([';', '\n']) {
            let mut words = statement.split_whitespace();
            while let Some(word) = words.next() {
                let index = sections.len() - 1;
                let section = &mut sections[index];
                if let Some(label) = word.strip_suffix(':') {
                    section.labels.push((label.into(), section.end()));
                } else if word == "org" {
                    sections.push(at(hex(words.next().expect("an address"))));
                } else if word == "db" {
                    section.bytes.extend(words.by_ref().map(|it| hex(it) as u8));
                } else {
                    match isa {
                        Isa::X86 => section.bytes.extend(opcode(word)),
                        Isa::A64 => section.bytes.extend(a64::opcode(word).to_le_bytes()),
                    }
                    if let Some(label) = words.next() {
                        section
                            .bytes
                            .extend((isa == Isa::X86).then_some([0; 4]).iter().flatten());
                        uses.push((index, section.bytes.len(), label));
                    }
                }
            }
        }
        let labels: HashMap<_, _> = sections.iter().flat_map(|it| it.labels.clone()).collect();
        for (index, end, label) in uses {
            let target = (labels.get(label)).unwrap_or_else(|| panic!("unknown label {label}"));
            let distance = target.wrapping_sub(sections[index].address + end as u64);
            let field = sections[index].bytes[..end].last_chunk_mut().unwrap();
            *field = match isa {
                Isa::X86 => distance as u32,
                Isa::A64 => a64::aimed(u32::from_le_bytes(*field), distance.wrapping_add(4)),
            }
            .to_le_bytes();
        }
        sections.retain(|section| !section.bytes.is_empty());
        Self { sections, labels }
    }

    /// Of a label, or of `LABEL+BYTES`.
    pub fn address(&self, place: &str) -> u64 {
        let (label, offset) = place.split_once('+').unwrap_or((place, "0"));
        let address = (self.labels.get(label)).unwrap_or_else(|| panic!("unknown label {label}"));
        address + offset.parse::<u64>().expect("a decimal offset")
    }

    /// Of a place, or of a number that is decimal or starts with `0x`.
    pub fn value(&self, word: &str) -> u64 {
        let number = match word.strip_prefix("0x") {
            Some(digits) => u64::from_str_radix(digits, 16).ok(),
            None => word.parse().ok(),
        };
        number.unwrap_or_else(|| self.address(word))
    }

    /// The reverse of [`Self::address`], or else the address in hexadecimal.
    pub fn place(&self, address: u64) -> String {
        let label =
            (self.section(address)).and_then(|it| it.labels.iter().rfind(|it| it.1 <= address));
        match label {
            Some((name, start)) if *start == address => name.clone(),
            Some((name, start)) => format!("{name}+{}", address - start),
            None => format!("{address:#x}"),
        }
    }

    fn section(&self, address: u64) -> Option<&Section> {
        (self.sections.iter()).find(|it| (it.address..it.end()).contains(&address))
    }

    pub fn instruction(&self, address: u64) -> Executed {
        let section = self.section(address).expect("the path leaves the code");
        let bytes = &section.bytes[(address - section.address) as usize..];
        match section.isa {
            Isa::X86 => Executed::decode(bytes, address),
            Isa::A64 => a64::decode(bytes, address),
        }
    }

    /// Follows the code until `decide` gives `None`. It is asked at each branch that the code does
    /// not settle, with the open calls' return addresses, and gives what ran there.
    pub fn walk(
        &self,
        mut address: u64,
        mut decide: impl FnMut(Executed, &[u64]) -> Option<Executed>,
    ) -> Vec<Executed> {
        let (mut path, mut returns, mut known) = (Vec::new(), Vec::new(), HashMap::new());
        loop {
            let mut executed = *known
                .entry(address)
                .or_insert_with(|| self.instruction(address));
            if !matches!(executed.kind, Kind::Plain | Kind::Jump | Kind::Call) {
                match decide(executed, &returns) {
                    Some(decided) => executed = decided,
                    None => return path,
                }
            }
            match executed.kind {
                Kind::Call | Kind::IndirectCall => returns.push(executed.end),
                Kind::Return | Kind::IndirectJump => {
                    let open = returns.iter().rposition(|&it| it == executed.next);
                    returns.truncate(open.unwrap_or(returns.len()));
                }
                _ => {}
            }
            path.push(executed);
            address = executed.next;
        }
    }

    /// The first word is where to start. Each other is for the next branch that the code does not
    /// settle: `T` takes it, `N` goes on after it, `R` returns to the last call, a place is its
    /// target, `!PLACE` is an interrupt before it, and `X` ends the path with it.
    pub fn path(&self, script: &str) -> Vec<Executed> {
        let mut words = script.split_whitespace();
        let start = self.address(words.next().expect("a start"));
        let mut last = None;
        let mut path = self.walk(start, |branch, returns| {
            let word = words.next()?;
            let next = match (word, word.strip_prefix('!')) {
                (_, Some(to)) => {
                    return Some(Executed::interrupt(branch.address, self.address(to)));
                }
                ("X", _) => {
                    last = Some(branch);
                    return None;
                }
                ("T", _) => branch.next,
                ("N", _) => branch.end,
                ("R", _) => *returns.last().expect("a call to return to"),
                _ => self.address(word),
            };
            Some(Executed { next, ..branch })
        });
        path.extend(last);
        path
    }
}
