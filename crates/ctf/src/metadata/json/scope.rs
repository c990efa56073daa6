//! Expands the template of a scope, such as a payload, and ties its fields to those they depend on.

use std::collections::HashMap;
use std::fmt;
use std::rc::Rc;

use super::location::{Location, Node, TargetKind};
use super::roles::{self, Bearer, Setting};
use super::template::{self, Cost, Shape, Template};
use super::value::Value;
use crate::metadata::{
    Array, Blob, FieldClass, Key, Length, Member, Optional, Ranges, Scalar, Section, Structure,
    Text, Variant, VariantOption, limits,
};

/// CTF 2's names for the scopes, in their order.
pub const ORIGINS: [(&str, Section); 6] = [
    ("packet-header", Section::PacketHeader),
    ("packet-context", Section::PacketContext),
    ("event-record-header", Section::EventHeader),
    ("event-record-common-context", Section::CommonContext),
    ("event-record-specific-context", Section::SpecificContext),
    ("event-record-payload", Section::Payload),
];

impl fmt::Display for Section {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(ORIGINS[*self as usize].0)
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Slot {
    #[default]
    Absent,
    /// It has a reported error, and locations in it cannot be followed.
    Unknown,
    /// An index in [`Scopes`].
    Scope(usize),
}

/// The scopes that lead up to an event's payload, by [`Section`].
pub type Chain = [Slot; 6];

struct Scope<'a> {
    template: Rc<Template<'a>>,
    /// `None` after an error. It lacks its `saves`, to which later fragments can still add.
    structure: Option<Structure>,
    /// One key for each set of fields that some location leads to, however many locations do.
    keys: HashMap<Vec<usize>, Key>,
}

#[derive(Default)]
pub struct Scopes<'a> {
    scopes: Vec<Scope<'a>>,
    most_classes: usize,
    spent: Cost,
    steps: usize,
    pub key_count: u32,
}

impl<'a> Scopes<'a> {
    /// For metadata of this size.
    pub fn new(text_bytes: usize) -> Self {
        Self {
            most_classes: limits::field_classes(text_bytes),
            ..Self::default()
        }
    }

    /// Expands `template`, which was read from `value`, as the `origin` scope of `chain`.
    pub fn add(
        &mut self,
        value: Value<'a>,
        template: Rc<Template<'a>>,
        origin: Section,
        chain: &mut Chain,
        setting: Setting,
    ) {
        chain[origin as usize] = Slot::Unknown;
        match template.shape {
            Shape::Structure { .. } => {}
            Shape::Invalid => return,
            _ => {
                let message = format_args!("found {value}, expected a structure field class");
                return value.error("scope-not-structure", message);
            }
        }
        if !self.afford(value, template.cost) {
            return;
        }
        let index = self.scopes.len();
        chain[origin as usize] = Slot::Scope(index);
        self.scopes.push(Scope {
            template: Rc::clone(&template),
            structure: None,
            keys: HashMap::new(),
        });
        let mut expansion = Expansion {
            scopes: self,
            chain,
            origin,
            setting,
            structures: Vec::new(),
        };
        let class = expansion.class(Node {
            template: &template,
            number: 0,
        });
        if let (Some(FieldClass::Structure(structure)), false) = (class, template.broken) {
            self.scopes[index].structure = Some(structure);
        }
    }

    fn afford(&mut self, value: Value, cost: Cost) -> bool {
        let total = self.spent.plus(cost);
        let (most, unit) = if total.classes > self.most_classes {
            (self.most_classes as u64, "field classes for its size")
        } else if total.bytes as u64 > limits::METADATA_BYTES {
            (limits::METADATA_BYTES, "bytes of names and ranges")
        } else {
            self.spent = total;
            return true;
        };
        let message =
            format_args!("with its aliases expanded, the trace is over the limit of {most} {unit}");
        value.error("size-limit", message);
        false
    }

    pub fn is_sound(&self, slot: Slot) -> bool {
        match slot {
            Slot::Absent => true,
            Slot::Unknown => false,
            Slot::Scope(index) => self.scopes[index].structure.is_some(),
        }
    }

    /// Takes a scope out, once nothing more can depend on it.
    pub fn take(&mut self, slot: Slot) -> Option<Structure> {
        let Slot::Scope(index) = slot else {
            return None;
        };
        let scope = &mut self.scopes[index];
        let mut structure = scope.structure.take()?;
        let mut saves = Vec::new();
        for (targets, key) in scope.keys.drain() {
            saves.extend(targets.into_iter().map(|number| (number, key)));
        }
        saves.sort_unstable_by_key(|&(number, key)| std::cmp::Reverse((number, key.0)));
        let mut number = 1;
        for member in &mut structure.members {
            add_saves(&mut member.class, &mut number, &mut saves);
        }
        Some(structure)
    }
}

/// `saves` has the next field's number last.
fn add_saves(class: &mut FieldClass, next: &mut usize, saves: &mut Vec<(usize, Key)>) {
    let number = *next;
    *next += 1;
    match class {
        FieldClass::Scalar(scalar) => {
            while let Some((_, key)) = saves.pop_if(|save| save.0 == number) {
                scalar.saves.push(key);
            }
        }
        FieldClass::Text(_) | FieldClass::Blob(_) => {}
        FieldClass::Structure(structure) => {
            for member in &mut structure.members {
                add_saves(&mut member.class, next, saves);
            }
        }
        FieldClass::Array(array) => add_saves(&mut array.element, next, saves),
        FieldClass::Optional(optional) => add_saves(&mut optional.class, next, saves),
        FieldClass::Variant(variant) => {
            for option in &mut variant.options {
                add_saves(&mut option.class, next, saves);
            }
        }
    }
}

/// Each method checks all that is below its node, and returns `None` if there was an error.
struct Expansion<'t, 'a> {
    scopes: &'t mut Scopes<'a>,
    chain: &'t Chain,
    origin: Section,
    setting: Setting,
    /// Those around the present node, outermost first.
    structures: Vec<Node<'t, 'a>>,
}

impl<'t, 'a> Expansion<'t, 'a> {
    fn class(&mut self, node: Node<'t, 'a>) -> Option<FieldClass> {
        match &node.template.shape {
            Shape::Invalid => None,
            Shape::Scalar(scalar, roles) => {
                let bearer = Bearer::Integer {
                    encoding: scalar.encoding,
                    is_first: node.number == 1,
                };
                let roles = roles::check(roles, bearer, self.origin, self.setting);
                Some(FieldClass::Scalar(Scalar {
                    roles,
                    ..scalar.clone()
                }))
            }
            Shape::Text(length, encoding) => {
                let length = match length {
                    Some(length) => Some(self.length(node, length)?),
                    None => None,
                };
                Some(FieldClass::Text(Text {
                    length,
                    encoding: *encoding,
                    align: 8,
                }))
            }
            Shape::Blob(length, roles) => {
                let length = self.length(node, length)?;
                let roles = match length {
                    Length::Static(bytes) => {
                        roles::check(roles, Bearer::Blob { bytes }, self.origin, self.setting)
                    }
                    Length::Dynamic(_) => Vec::new(),
                };
                Some(FieldClass::Blob(Blob { length, roles }))
            }
            Shape::Structure { min_align, .. } => self.structure(node, *min_align),
            Shape::Array { min_align, length } => {
                let length = self.length(node, length);
                let element = self.children(node)?.pop()?;
                let array = Array {
                    min_align: *min_align,
                    length: length?,
                    element,
                };
                Some(FieldClass::Array(Box::new(array)))
            }
            Shape::Optional(selector, ranges) => {
                self.optional(node, selector.as_ref(), ranges.as_ref())
            }
            Shape::Variant(selector) => self.variant(node, selector.as_ref()),
        }
    }

    fn children(&mut self, node: Node<'t, 'a>) -> Option<Vec<FieldClass>> {
        let children = &node.template.children;
        let mut classes = Vec::with_capacity(children.len());
        for child in children {
            classes.extend(self.class(node.child(child)));
        }
        (classes.len() == children.len()).then_some(classes)
    }

    fn structure(&mut self, node: Node<'t, 'a>, min_align: u64) -> Option<FieldClass> {
        self.structures.push(node);
        let classes = self.children(node);
        self.structures.pop();
        let members = node
            .template
            .children
            .iter()
            .zip(classes?)
            .map(|(child, class)| {
                let name = child.name.as_deref().unwrap_or_default().to_owned();
                Member { name, class }
            });
        Some(FieldClass::Structure(Structure {
            min_align,
            members: members.collect(),
        }))
    }

    fn optional(
        &mut self,
        node: Node<'t, 'a>,
        location: Option<&Location<'a>>,
        ranges: Option<&Ranges>,
    ) -> Option<FieldClass> {
        let selector = location.and_then(|location| {
            let (key, kind) = self.link(node, location)?;
            let is_boolean = kind == TargetKind::Boolean;
            if is_boolean && ranges.is_some() {
                let message = "the selector is a boolean, so \"selector-field-ranges\" is ignored";
                location.value.departure("needless-ranges", message);
            } else if !is_boolean && ranges.is_none() {
                let message =
                    "the selector is an integer, so \"selector-field-ranges\" is required";
                location.value.error("missing-property", message);
                return None;
            }
            Some((key, kind))
        });
        let class = self.children(node)?.pop()?;
        let (selector, kind) = selector?;
        Some(FieldClass::Optional(Box::new(Optional {
            selector,
            ranges: ranges.filter(|_| kind != TargetKind::Boolean).cloned(),
            selector_signed: kind == TargetKind::Signed,
            class,
        })))
    }

    fn variant(
        &mut self,
        node: Node<'t, 'a>,
        location: Option<&Location<'a>>,
    ) -> Option<FieldClass> {
        let selector = location.and_then(|location| match self.link(node, location)? {
            (_, kind @ TargetKind::Boolean) => wrong_kind(location, kind, "an integer"),
            selector => Some(selector),
        });
        let classes = self.children(node)?;
        let (selector, kind) = selector?;
        let options = node
            .template
            .children
            .iter()
            .zip(classes)
            .map(|(child, class)| VariantOption {
                name: child.name.as_deref().map(str::to_owned),
                ranges: child.ranges.clone(),
                class,
            });
        Some(FieldClass::Variant(Variant {
            selector,
            selector_signed: kind == TargetKind::Signed,
            options: options.collect(),
        }))
    }

    fn length(&mut self, node: Node<'t, 'a>, length: &template::Length<'a>) -> Option<Length> {
        match length {
            template::Length::Invalid => None,
            template::Length::Static(length) => Some(Length::Static(*length)),
            template::Length::Dynamic(location) => match self.link(node, location)? {
                (key, TargetKind::Unsigned) => Some(Length::Dynamic(key)),
                (_, kind) => wrong_kind(location, kind, "an unsigned integer"),
            },
        }
    }

    /// The key under which the fields that `location` leads to save their value for `node`.
    fn link(&mut self, node: Node<'t, 'a>, location: &Location<'a>) -> Option<(Key, TargetKind)> {
        let fail = |code, message: fmt::Arguments| {
            location.value.error(code, message);
            None
        };
        let (here, origin) = (self.origin, location.origin.unwrap_or(self.origin));
        if origin > here {
            return fail(
                "location-not-before",
                format_args!("the {origin} comes after the {here}"),
            );
        }
        let index = match self.chain[origin as usize] {
            Slot::Scope(index) => index,
            Slot::Unknown => return None,
            Slot::Absent => {
                return fail(
                    "location-not-found",
                    format_args!("there is no {origin} to start from"),
                );
            }
        };
        let Scopes {
            scopes,
            steps,
            key_count,
            ..
        } = &mut *self.scopes;
        let Scope { template, keys, .. } = &mut scopes[index];
        let start = match (location.origin, location.ascents) {
            (Some(_), 0) => Some(Node {
                template,
                number: 0,
            }),
            (Some(_), _) => None,
            (None, ascents) => self.structures.iter().rev().nth(ascents).copied(),
        };
        let Some(start) = start else {
            return fail(
                "location-not-found",
                format_args!("a null in the path leaves the {origin}"),
            );
        };
        let dependent = (origin == here).then_some(node.number);
        let (targets, kind) = location.targets(start, dependent, steps)?;
        let key = keys.entry(targets).or_insert_with(|| {
            *key_count += 1;
            Key(*key_count - 1)
        });
        Some((*key, kind))
    }
}

fn wrong_kind<T>(location: &Location, kind: TargetKind, expected: &str) -> Option<T> {
    let found = kind.describe();
    let message = format_args!("the path leads to {found}, expected {expected}");
    location.value.error("location-type", message);
    None
}
