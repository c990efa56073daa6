//! Sets of the architectures whose constants are known. The build uses this file too.

/// One bit for each of [`NAMES`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Abis(pub u16);

/// A family's 64-bit ABI, then its 32-bit one.
pub const NAMES: [&str; 15] = [
    "x86-64",
    "i386",
    "arm64",
    "arm",
    "riscv64",
    "riscv32",
    "ppc64",
    "ppc",
    "s390x",
    "s390",
    "mips64",
    "mips",
    "sparc64",
    "sparc",
    "loongarch64",
];

const FAMILIES: [&str; 8] = [
    "x86",
    "Arm",
    "RISC-V",
    "PowerPC",
    "s390",
    "MIPS",
    "SPARC",
    "LoongArch",
];

impl Abis {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self((1 << NAMES.len()) - 1);
    pub const WIDE: Self = Self(0x5555);
    pub const NARROW: Self = Self::ALL.without(Self::WIDE);

    pub const X86: Self = Self(0b11);
    pub const ARM: Self = Self(0b11 << 2);
    pub const RISCV: Self = Self(0b11 << 4);
    pub const POWERPC: Self = Self(0b11 << 6);
    pub const S390: Self = Self(0b11 << 8);
    pub const MIPS: Self = Self(0b11 << 10);
    pub const SPARC: Self = Self(0b11 << 12);
    pub const LOONGARCH: Self = Self(1 << 14);

    pub fn named(name: &str) -> Option<Self> {
        NAMES
            .iter()
            .position(|known| *known == name)
            .map(|index| Self(1 << index))
    }

    pub const fn and(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    pub const fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub const fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.and(other) != Self::NONE
    }

    pub fn first(self) -> Self {
        Self(self.0 & self.0.wrapping_neg())
    }

    /// Each member, as a set of one.
    pub fn each(mut self) -> impl Iterator<Item = Self> {
        std::iter::from_fn(move || {
            let first = self.first();
            self = self.without(first);
            (first != Self::NONE).then_some(first)
        })
    }

    /// What a 32-bit program uses on these kernels. LoongArch has no such ABI and stands for itself.
    pub fn compat(self) -> Self {
        Self(self.and(Self::WIDE).0 << 1)
            .and(Self::ALL)
            .or(self.and(Self::NARROW.or(Self::LOONGARCH)))
    }

    /// The members' names; a family that is there in both widths is named once.
    pub fn names(self) -> Vec<&'static str> {
        let name = |family: usize| match self.0 >> (2 * family) & 0b11 {
            0b01 => Some(NAMES[2 * family]),
            0b10 => Some(NAMES[2 * family + 1]),
            0b11 => Some(FAMILIES[family]),
            _ => None,
        };
        (0..FAMILIES.len()).filter_map(name).collect()
    }
}
