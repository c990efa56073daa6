//! The types of fields, and the packed form of their values.
//!
//! The tree is CTF 2's, without anything about layout. In the packed form a value is whole bytes,
//! little-endian, with no padding, and holds all that is needed to find its end.

#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    Integer(Integer),
    /// An integer whose labels name ranges of bit indexes.
    BitArray(Integer),
    /// One byte, 0 or 1.
    Boolean,
    Float32,
    Float64,
    /// UTF-8 as far as the tracer kept to it, up to the first null byte. It takes this many bytes,
    /// or ends with that null byte.
    Text(Option<usize>),
    /// This many bytes, or a 32-bit count and the bytes.
    Blob(Option<usize>),
    Structure(Structure),
    Array(Box<Array>),
    /// One byte, 0 or 1, and the value if it is 1.
    Optional(Box<Type>),
    /// The 32-bit index of the choice, and its value.
    Variant(Vec<Choice>),
}

/// Takes [`size`](Self::size) bytes, with the sign extended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Integer {
    pub bits: u32,
    pub signed: bool,
    /// The base in which the tracer would have it shown: 2, 8, 10 or 16.
    pub base: u8,
    pub labels: Vec<Label>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Label {
    pub name: String,
    /// Inclusive bounds.
    pub ranges: Vec<(i128, i128)>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Structure {
    members: Vec<Member>,
    fixed_size: Option<usize>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    pub name: String,
    pub ty: Type,
}

/// The elements, after a 32-bit count if `length` does not give it.
#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    pub length: Option<usize>,
    pub element: Type,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Choice {
    pub name: Option<String>,
    pub ty: Type,
}

impl Member {
    pub fn new(name: &str, ty: Type) -> Self {
        let name = name.into();
        Self { name, ty }
    }
}

impl Integer {
    pub fn new(bits: u32, signed: bool) -> Self {
        Self {
            bits,
            signed,
            base: 10,
            labels: Vec::new(),
        }
    }

    /// 1, 2, 4 or 8, or a multiple of 8 above 64 bits.
    #[inline]
    pub fn size(&self) -> usize {
        match self.bits {
            0..=64 => self.bits.div_ceil(8).next_power_of_two() as usize,
            _ => self.bits.div_ceil(64) as usize * 8,
        }
    }

    /// The labels of an enumeration that hold `value`.
    pub fn labels_of(&self, value: i128) -> impl Iterator<Item = &str> {
        let holds = move |&(low, high): &(i128, i128)| (low..=high).contains(&value);
        let labels = self
            .labels
            .iter()
            .filter(move |label| label.ranges.iter().any(holds));
        labels.map(|label| label.name.as_str())
    }

    /// The labels of a bit array that have a bit set in `value`.
    pub fn flags_of(&self, value: u64) -> impl Iterator<Item = &str> {
        let is_set = move |&(low, high): &(i128, i128)| {
            (low.max(0)..=high.min(63)).any(|bit| value >> bit & 1 == 1)
        };
        let labels = self
            .labels
            .iter()
            .filter(move |label| label.ranges.iter().any(is_set));
        labels.map(|label| label.name.as_str())
    }
}

impl Structure {
    pub fn new(members: Vec<Member>) -> Self {
        let fixed_size = fixed_size_of(&members);
        Self {
            members,
            fixed_size,
        }
    }

    #[inline]
    pub fn members(&self) -> &[Member] {
        &self.members
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.members.iter().position(|member| member.name == name)
    }

    #[inline]
    pub fn fixed_size(&self) -> Option<usize> {
        self.fixed_size
    }

    /// The dotted paths of the members at any depth, with no step for an element or a choice.
    pub fn paths(&self) -> Vec<String> {
        let with_inner = |member: &Member| {
            let inner = member
                .ty
                .inner_paths()
                .into_iter()
                .map(|path| format!("{}.{path}", member.name));
            [member.name.clone()]
                .into_iter()
                .chain(inner)
                .collect::<Vec<_>>()
        };
        self.members.iter().flat_map(with_inner).collect()
    }

    /// Where a member starts, if that is the same in every value.
    pub fn fixed_offset(&self, member: usize) -> Option<usize> {
        fixed_size_of(&self.members[..member])
    }
}

fn fixed_size_of(members: &[Member]) -> Option<usize> {
    members.iter().try_fold(0usize, |sum, member| {
        sum.checked_add(member.ty.fixed_size()?)
    })
}

impl Type {
    fn inner_paths(&self) -> Vec<String> {
        match self {
            Self::Structure(structure) => structure.paths(),
            Self::Array(array) => array.element.inner_paths(),
            Self::Optional(inner) => inner.inner_paths(),
            Self::Variant(choices) => choices
                .iter()
                .flat_map(|choice| choice.ty.inner_paths())
                .collect(),
            _ => Vec::new(),
        }
    }

    /// The size of the packed form, if all values have the same.
    pub fn fixed_size(&self) -> Option<usize> {
        match self {
            Self::Integer(integer) | Self::BitArray(integer) => Some(integer.size()),
            Self::Boolean => Some(1),
            Self::Float32 => Some(4),
            Self::Float64 => Some(8),
            Self::Text(size) | Self::Blob(size) => *size,
            Self::Structure(structure) => structure.fixed_size,
            Self::Array(array) => array.length?.checked_mul(array.element.fixed_size()?),
            Self::Optional(_) | Self::Variant(_) => None,
        }
    }
}
