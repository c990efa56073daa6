//! Types as declared: shared between their uses, with lengths and tags still names.

use std::collections::HashMap;
use std::rc::Rc;

use super::super::ast::Span;
use crate::metadata::{ByteOrder, Mapping};

#[derive(Clone)]
pub(super) struct Type<'a> {
    pub shape: Shape<'a>,
    pub summary: Summary,
}

/// What is known of a type without walking it, which could take exponential time.
#[derive(Clone, Copy)]
pub(super) struct Summary {
    pub depth: usize,
    /// The size of one use, in field classes. Labels and long names count too.
    pub weight: usize,
    /// The first clock that an integer inside is mapped to.
    pub clock: Option<usize>,
}

impl Summary {
    pub const LEAF: Self = Self {
        depth: 1,
        weight: 1,
        clock: None,
    };

    /// Accounts for a part, which is known by `name`.
    pub fn include(&mut self, part: Self, name: &str) {
        self.depth = self.depth.max(part.depth + 1);
        self.weight = (self.weight.saturating_add(part.weight)).saturating_add(text_weight(name));
        self.clock = self.clock.or(part.clock);
    }
}

/// How many field classes take as much memory as `text`.
pub(super) fn text_weight(text: &str) -> usize {
    text.len() / 128
}

#[derive(Clone)]
pub(super) enum Shape<'a> {
    Integer(Integer, Option<Rc<Labels<'a>>>),
    Float(Layout),
    String,
    Struct {
        members: Rc<Fields<'a>>,
        min_align: u64,
    },
    Variant {
        options: Rc<Fields<'a>>,
        tag: Option<Reference<'a>>,
    },
    Array(Rc<Type<'a>>, Length<'a>),
}

#[derive(Clone, Copy)]
pub(super) struct Layout {
    pub bits: u32,
    pub align: u64,
    pub byte_order: ByteOrder,
}

#[derive(Clone, Copy)]
pub(super) struct Integer {
    pub layout: Layout,
    pub signed: bool,
    pub base: u8,
    pub is_character: bool,
    pub clock: ClockMap,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ClockMap {
    Unmapped,
    To(usize),
    /// To a clock that is unknown or has an error.
    Unusable,
}

#[derive(Default)]
pub(super) struct Labels<'a> {
    pub mappings: Vec<Mapping>,
    pub index: HashMap<&'a str, usize>,
}

#[derive(Clone, Copy)]
pub(super) enum Length<'a> {
    Static(u64),
    Dynamic(Reference<'a>),
}

/// The path to a length or a tag.
#[derive(Clone, Copy)]
pub(super) struct Reference<'a> {
    pub path: &'a str,
    pub span: Span,
    /// The [`Fields::id`] of the structure around the declaration in which the path starts.
    /// Without one, the path is looked up wherever the type is used.
    pub home: Option<u32>,
}

pub(super) struct Field<'a> {
    /// As written, with its escaping underscore.
    pub name: &'a str,
    pub span: Span,
    pub ty: Type<'a>,
}

/// The members of a structure or the options of a variant.
#[derive(Default)]
pub(super) struct Fields<'a> {
    /// The offset of the opening brace.
    pub id: u32,
    pub list: Vec<Field<'a>>,
    /// Positions of the fields after the first [`Self::SCANNED`].
    index: HashMap<&'a str, usize>,
}

impl<'a> Fields<'a> {
    /// Comparing this many names is faster than hashing one.
    const SCANNED: usize = 16;

    pub fn new(id: u32, capacity: usize) -> Self {
        Self {
            id,
            list: Vec::with_capacity(capacity),
            index: HashMap::new(),
        }
    }

    pub fn push(&mut self, field: Field<'a>) {
        if self.list.len() >= Self::SCANNED {
            self.index.insert(field.name, self.list.len());
        }
        self.list.push(field);
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        let mut first = self.list.iter().take(Self::SCANNED);
        (first.position(|field| field.name == name)).or_else(|| self.index.get(name).copied())
    }

    /// Finds a field by its name as written or as shown.
    pub fn find(&self, name: &str) -> Option<usize> {
        self.position(name)
            .or_else(|| self.position(&format!("_{name}")))
    }

    /// Drops the escaping underscore, unless another field would then be shown under that name.
    pub fn shown_name(&self, name: &'a str) -> &'a str {
        let underscores = name.len() - name.trim_start_matches('_').len();
        let clashes = (1..=underscores)
            .rev()
            .all(|skip| self.position(&name[skip..]).is_some());
        if clashes { name } else { &name[1..] }
    }
}

impl<'a> Labels<'a> {
    /// The mapping that selects the option `name` among `options`.
    pub fn selecting(&self, options: &Fields<'a>, name: &'a str) -> Option<&Mapping> {
        let index = self.index.get(name).or_else(|| {
            let shown = options.shown_name(name);
            self.index
                .get(shown)
                .filter(|_| options.position(shown).is_none())
        });
        index.map(|&index| &self.mappings[index])
    }
}
