//! Field classes as written: shared between the users of an alias, with locations unresolved.

use std::borrow::Cow;
use std::collections::HashMap;
use std::rc::Rc;

use super::location::Location;
use super::value::Value;
use crate::metadata::{Ranges, Role, Scalar, TextEncoding};

pub struct Template<'a> {
    pub shape: Shape<'a>,
    pub children: Vec<Child<'a>>,
    pub cost: Cost,
    /// Levels of field classes, this one included.
    pub depth: usize,
    /// There is an error here or below. The rest is still checked, but nothing is made of it.
    pub broken: bool,
}

pub enum Shape<'a> {
    Invalid,
    Scalar(Scalar, Vec<(Role, Value<'a>)>),
    Text(Option<Length<'a>>, TextEncoding),
    Blob(Length<'a>, Vec<(Role, Value<'a>)>),
    Structure {
        min_align: u64,
        /// Each member's place among the children, or `None` for a name that several have.
        places: HashMap<Cow<'a, str>, Option<usize>>,
    },
    Array {
        min_align: u64,
        length: Length<'a>,
    },
    Optional(Option<Location<'a>>, Option<Ranges>),
    Variant(Option<Location<'a>>),
}

pub enum Length<'a> {
    Static(u64),
    Dynamic(Location<'a>),
    Invalid,
}

/// A member, an option, an array's element or an optional's content.
pub struct Child<'a> {
    pub name: Option<Cow<'a, str>>,
    /// Of a variant's option.
    pub ranges: Ranges,
    /// How many field classes after its parent this one comes, in depth-first order.
    pub offset: usize,
    pub template: Rc<Template<'a>>,
}

/// The size of a template once its aliases are expanded. It saturates.
#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub classes: usize,
    /// Names, labels and ranges, which are copied with each use of an alias.
    pub bytes: usize,
}

impl Cost {
    pub fn plus(self, other: Self) -> Self {
        Self {
            classes: self.classes.saturating_add(other.classes),
            bytes: self.bytes.saturating_add(other.bytes),
        }
    }
}

impl<'a> Child<'a> {
    pub fn new(name: Option<Cow<'a, str>>, ranges: Ranges, template: Rc<Template<'a>>) -> Self {
        Self {
            name,
            ranges,
            offset: 0,
            template,
        }
    }
}

impl<'a> Template<'a> {
    pub fn new(shape: Shape<'a>, mut children: Vec<Child<'a>>, mut broken: bool) -> Rc<Self> {
        let mut cost = Cost {
            classes: 1,
            bytes: shape.bytes(),
        };
        let mut depth = 1;
        for child in &mut children {
            child.offset = cost.classes;
            let name = child.name.as_ref().map_or(0, |name| name.len());
            let bytes = name + size_of_val(&child.ranges[..]);
            cost = cost
                .plus(child.template.cost)
                .plus(Cost { classes: 0, bytes });
            depth = depth.max(child.template.depth + 1);
            broken |= child.template.broken;
        }
        Rc::new(Self {
            shape,
            children,
            cost,
            depth,
            broken,
        })
    }

    pub fn invalid() -> Rc<Self> {
        Self::new(Shape::Invalid, Vec::new(), true)
    }
}

impl Shape<'_> {
    fn bytes(&self) -> usize {
        use crate::metadata::ScalarKind::{BitArray, Integer};
        match self {
            Self::Scalar(scalar, _) => match &scalar.kind {
                Integer { mappings, .. } | BitArray { flags: mappings } => {
                    let each = mappings.iter().map(|mapping| {
                        size_of_val(mapping)
                            + mapping.label.len()
                            + size_of_val(&mapping.ranges[..])
                    });
                    each.sum()
                }
                _ => 0,
            },
            Self::Optional(_, Some(ranges)) => size_of_val(&ranges[..]),
            _ => 0,
        }
    }
}
