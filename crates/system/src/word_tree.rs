//! The words of a whole class, and of each field of an event.

use sillage_catalog::Platform;
use sillage_model::{Event, EventClass, Scope, Structure, Type, Value, View};

use crate::words::Words;

/// The [`Words`] of all the fields of a class, in the shape of its types.
pub struct WordTree {
    scopes: [Node; 4],
}

#[derive(Default)]
pub enum Node {
    #[default]
    Silent,
    Words(Words),
    /// One for each member of a structure or choice of a variant; one in all for an array or an optional.
    Inner(Vec<Node>),
}

impl Node {
    pub fn child(&self, index: usize) -> &Self {
        match self {
            Self::Inner(children) => &children[index],
            _ => &Self::Silent,
        }
    }

    fn inner(children: impl IntoIterator<Item = Self>) -> Self {
        let children: Vec<_> = children.into_iter().collect();
        if children.iter().all(|child| matches!(child, Self::Silent)) {
            Self::Silent
        } else {
            Self::Inner(children)
        }
    }
}

struct Builder<'a> {
    platform: &'a Platform,
    class: &'a EventClass,
    scope: Scope,
}

impl Builder<'_> {
    fn structure(&self, structure: &Structure, prefix: &str) -> Node {
        let members = structure.members().iter();
        Node::inner(
            members.map(|member| self.node(&member.ty, &format!("{prefix}{}", member.name))),
        )
    }

    fn node(&self, ty: &Type, path: &str) -> Node {
        match (
            Words::of(self.platform, self.class, self.scope, path, ty),
            ty,
        ) {
            (Some(words), _) => Node::Words(words),
            (_, Type::Structure(structure)) => self.structure(structure, &format!("{path}.")),
            (_, Type::Array(array)) => Node::inner([self.node(&array.element, path)]),
            (_, Type::Optional(inner)) => Node::inner([self.node(inner, path)]),
            (_, Type::Variant(choices)) => {
                Node::inner(choices.iter().map(|choice| self.node(&choice.ty, path)))
            }
            _ => Node::Silent,
        }
    }
}

impl WordTree {
    pub(crate) fn of(platform: &Platform, class: &EventClass) -> Self {
        let of_scope = |scope| {
            let builder = Builder {
                platform,
                class,
                scope,
            };
            class
                .scope(scope)
                .map(|structure| builder.structure(structure, ""))
                .unwrap_or_default()
        };
        Self {
            scopes: Scope::ALL.map(of_scope),
        }
    }

    pub fn scope(&self, scope: Scope) -> &Node {
        &self.scopes[scope as usize]
    }

    /// Calls `found` with the dotted path and the words of each field of `scope` that has some.
    pub fn visit(&self, event: &Event<'_>, scope: Scope, found: &mut dyn FnMut(&str, &str)) {
        if let Node::Inner(nodes) = self.scope(scope) {
            let mut visitor = Visitor {
                event,
                path: String::new(),
                words: String::new(),
                found,
            };
            nodes
                .iter()
                .zip(event.members(scope))
                .for_each(|(node, (name, view))| visitor.step(node, name, view));
        }
    }
}

struct Visitor<'a> {
    event: &'a Event<'a>,
    path: String,
    words: String,
    found: &'a mut dyn FnMut(&str, &str),
}

impl Visitor<'_> {
    fn step(&mut self, node: &Node, name: &str, view: View<'_>) {
        if !matches!(node, Node::Silent) {
            let length = self.path.len();
            self.path.extend([if length == 0 { "" } else { "." }, name]);
            self.visit(node, view);
            self.path.truncate(length);
        }
    }

    fn visit(&mut self, node: &Node, view: View<'_>) {
        if let Node::Words(words) = node {
            self.words.clear();
            if words.describe(view, Some(self.event), &mut self.words) {
                (self.found)(&self.path, &self.words);
            }
        } else if let Some((index, inner)) = view.chosen() {
            self.visit(node.child(index), inner);
        } else {
            match view.value() {
                Value::Structure(members) => {
                    members
                        .enumerate()
                        .for_each(|(index, (name, view))| self.step(node.child(index), name, view));
                }
                Value::Array(elements) => elements
                    .enumerate()
                    .for_each(|(index, view)| self.step(node.child(0), &index.to_string(), view)),
                _ => {}
            }
        }
    }
}
