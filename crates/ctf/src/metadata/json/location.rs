//! Field locations, and the search for every field that one can lead to.

use std::borrow::Cow;

use super::scope::ORIGINS;
use super::template::{Child, Shape, Template};
use super::value::{Object, Value};
use crate::metadata::Severity::{Error, Note};
use crate::metadata::{ScalarEncoding, ScalarKind, Section, limits};

/// Field classes visited in following all of a trace's locations. One takes two or three, unless
/// it leads through a variant, where it takes that many for each option.
pub const STEPS: usize = 4 * limits::FIELD_CLASSES;

pub struct Location<'a> {
    pub value: Value<'a>,
    pub origin: Option<Section>,
    /// Structures to leave before following `names`.
    pub ascents: usize,
    names: Vec<(Cow<'a, str>, Value<'a>)>,
}

/// A field class in a scope, which numbers them all in depth-first order from 0.
#[derive(Clone, Copy)]
pub struct Node<'t, 'a> {
    pub template: &'t Template<'a>,
    pub number: usize,
}

impl<'t, 'a> Node<'t, 'a> {
    pub fn child(self, child: &'t Child<'a>) -> Self {
        Self {
            template: &child.template,
            number: self.number + child.offset,
        }
    }

    fn holds(self, number: usize) -> bool {
        (self.number..self.number + self.template.cost.classes).contains(&number)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TargetKind {
    Boolean,
    Unsigned,
    Signed,
}

impl TargetKind {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Boolean => "a boolean",
            Self::Unsigned => "an unsigned integer",
            Self::Signed => "a signed integer",
        }
    }
}

impl<'a> Location<'a> {
    pub fn read(value: Value<'a>) -> Option<Self> {
        let errors = value.report.errors();
        let mut object = Object::new(value, Error)?;
        let origin = object
            .optional("origin")
            .and_then(|value| value.choice(Error, &ORIGINS));
        let path = object.required("path", Error);
        object.report_unknown();

        let steps = path?.array(Error)?;
        if steps.last().is_none_or(|last| last.is_null()) {
            return path?.reject(Error, "a path that ends with the name of a member");
        }
        let mut location = Self {
            value,
            origin,
            ascents: 0,
            names: Vec::new(),
        };
        for step in steps {
            if let Some(name) = step.as_text() {
                location.names.push((name, step));
            } else if !step.is_null() {
                step.reject::<()>(Error, "the name of a member, or null");
            } else if location.names.pop().is_none() {
                location.ascents += 1;
            }
        }
        (value.report.errors() == errors).then_some(location)
    }

    /// The numbers of the fields that the path can reach from the structure `start`, and their
    /// common kind. `dependent` is the number of the field that asks, if it is in the same scope.
    pub fn targets(
        &self,
        start: Node<'_, 'a>,
        dependent: Option<usize>,
        steps: &mut usize,
    ) -> Option<(Vec<usize>, TargetKind)> {
        let mut search = Search {
            location: self,
            dependent,
            steps,
            may_be_absent: false,
        };
        let mut nodes = vec![start];
        for (name, step) in &self.names {
            nodes = search.follow(&nodes, name, *step)?;
        }
        if search.may_be_absent {
            let message = "some options of a variant on this path do not have the field";
            self.value.flag(Note, "location-may-be-absent", message);
        }
        let kind = self.kind_of(*nodes.first()?)?;
        for node in &nodes {
            let other = self.kind_of(*node)?;
            if other != kind {
                let (one, other) = (kind.describe(), other.describe());
                let message =
                    format_args!("found {one} or {other}, expected the same in each option");
                self.value.error("location-type", message);
                return None;
            }
        }
        Some((nodes.iter().map(|node| node.number).collect(), kind))
    }

    fn kind_of(&self, node: Node) -> Option<TargetKind> {
        let found = match &node.template.shape {
            Shape::Scalar(scalar, _) => match (&scalar.kind, scalar.encoding) {
                (ScalarKind::Float, _) => "a floating-point number",
                (ScalarKind::BitArray { .. }, _) => "a bit array",
                (_, ScalarEncoding::Fixed { bits: 65.., .. }) => "an integer of more than 64 bits",
                (ScalarKind::Boolean, _) => return Some(TargetKind::Boolean),
                (ScalarKind::Integer { signed: true, .. }, _) => return Some(TargetKind::Signed),
                (ScalarKind::Integer { .. }, _) => return Some(TargetKind::Unsigned),
            },
            Shape::Text(..) => "a string",
            Shape::Blob(..) => "a BLOB",
            _ => "a structure",
        };
        let message = format_args!("the path leads to {found}, which gives no length or selector");
        self.value.error("location-type", message);
        None
    }
}

struct Search<'s, 'a> {
    location: &'s Location<'a>,
    dependent: Option<usize>,
    steps: &'s mut usize,
    may_be_absent: bool,
}

impl<'a> Search<'_, 'a> {
    fn spend(&mut self, steps: usize) -> Option<()> {
        *self.steps = self.steps.saturating_add(steps);
        if *self.steps > STEPS {
            let message = format_args!("field locations take more than the limit of {STEPS} steps");
            self.location.value.error("size-limit", message);
            return None;
        }
        Some(())
    }

    /// What the member `name` of any of `parents` can be.
    fn follow<'t>(
        &mut self,
        parents: &[Node<'t, 'a>],
        name: &str,
        step: Value,
    ) -> Option<Vec<Node<'t, 'a>>> {
        let mut found = Vec::new();
        for parent in parents {
            self.spend(1 + name.len() / 64)?;
            let place = match &parent.template.shape {
                Shape::Structure { places, .. } => places.get(name),
                _ => None,
            };
            match place {
                Some(&Some(place)) => {
                    let member = parent.child(&parent.template.children[place]);
                    self.open(member, step, &mut found)?;
                }
                Some(None) => {
                    step.error(
                        "location-ambiguous",
                        format_args!("two members are named {step}"),
                    );
                    return None;
                }
                None => self.may_be_absent = true,
            }
        }
        if found.is_empty() {
            let help = member_names(parents.first()?.template);
            let message = format_args!("no member is named {step} at this point of the path");
            step.report
                .add(Error, "location-not-found", step.raw, message, Some(help));
            return None;
        }
        Some(found)
    }

    /// Looks through the arrays, optionals and variants around a member's value.
    fn open<'t>(
        &mut self,
        node: Node<'t, 'a>,
        step: Value,
        found: &mut Vec<Node<'t, 'a>>,
    ) -> Option<()> {
        self.spend(1)?;
        if self
            .dependent
            .is_some_and(|dependent| node.number >= dependent)
        {
            let message = format_args!("{step} does not come before the field that needs it");
            step.error("location-not-before", message);
            return None;
        }
        let children = &node.template.children;
        let inside = self.dependent.filter(|dependent| node.holds(*dependent));
        match (&node.template.shape, inside) {
            (Shape::Invalid, _) => return None,
            (Shape::Array { .. } | Shape::Optional(..) | Shape::Variant(_), Some(dependent)) => {
                // Only the element or the option that is being decoded counts.
                let after = children.partition_point(|child| node.child(child).number <= dependent);
                self.open(node.child(&children[after - 1]), step, found)?;
            }
            (Shape::Array { .. }, None) => {
                let message = format_args!("{step} is an array that the dependent field is not in");
                step.error("location-in-array", message);
                return None;
            }
            (Shape::Optional(..) | Shape::Variant(_), None) => {
                // A variant without options has been reported.
                children.first()?;
                for child in children {
                    self.open(node.child(child), step, found)?;
                }
            }
            _ => found.push(node),
        }
        Some(())
    }
}

fn member_names(parent: &Template) -> String {
    const SHOWN: usize = 20;
    let names = parent
        .children
        .iter()
        .take(SHOWN)
        .filter_map(|child| child.name.as_ref());
    let names: Vec<_> = names
        .map(|name| format!("{:?}", name.chars().take(60).collect::<String>()))
        .collect();
    match parent.children.len() {
        0 => "the field there has no members".to_owned(),
        1..=SHOWN => format!("the members there are {}", names.join(", ")),
        _ => format!("the members there start with {}", names.join(", ")),
    }
}
