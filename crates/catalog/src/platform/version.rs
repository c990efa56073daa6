//! Versions of kernels and tracers. The build uses this file too.

use std::fmt;

/// Major, minor and patch level.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u16, pub u16, pub u16);

impl Version {
    /// Reads the numbers that start a text such as `6.1.0-47-amd64` or `4.4`.
    pub fn parse(text: &str) -> Option<Self> {
        let end = text
            .find(|c: char| !c.is_ascii_digit() && c != '.')
            .unwrap_or(text.len());
        let mut numbers = text[..end].split('.').map(|digits| digits.parse().ok());
        Some(Self(
            numbers.next()??,
            numbers.next()??,
            numbers.next().flatten().unwrap_or(0),
        ))
    }

    pub fn series(self) -> (u16, u16) {
        (self.0, self.1)
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self(major, minor, 0) => write!(f, "{major}.{minor}"),
            Self(major, minor, patch) => write!(f, "{major}.{minor}.{patch}"),
        }
    }
}

/// The first and the last series of kernels to which something applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kernels(pub (u16, u16), pub (u16, u16));

impl Kernels {
    pub const ALL: Self = Self((0, 0), (u16::MAX, u16::MAX));

    /// A kernel of unknown version is only in [`ALL`](Self::ALL).
    pub fn contains(self, kernel: Option<Version>) -> bool {
        kernel.map_or(self == Self::ALL, |kernel| {
            (self.0..=self.1).contains(&kernel.series())
        })
    }
}
