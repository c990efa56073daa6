//! The six structures that make up packets and events.

use std::rc::Rc;

use super::super::ast::{Block, StatementKind, Value, ValueKind};
use super::Lowering;
use super::build::Builder;
use super::names::Scope;
use super::types::{Fields, Shape, Summary, Type};
use crate::metadata::{Section, Severity, Structure};

impl Section {
    pub(super) const ALL: [Self; 6] = [
        Self::PacketHeader,
        Self::PacketContext,
        Self::EventHeader,
        Self::CommonContext,
        Self::SpecificContext,
        Self::Payload,
    ];

    /// What absolute paths start with.
    pub(super) fn path(self) -> &'static str {
        match self {
            Self::PacketHeader => "trace.packet.header",
            Self::PacketContext => "stream.packet.context",
            Self::EventHeader => "stream.event.header",
            Self::CommonContext => "stream.event.context",
            Self::SpecificContext => "event.context",
            Self::Payload => "event.fields",
        }
    }

    /// The root of an absolute path, and the rest of the path.
    pub(super) fn of_path(path: &str) -> Option<(Self, &str)> {
        let mut roots = Self::ALL.into_iter();
        roots.find_map(|root| Some((root, path.strip_prefix(root.path())?.strip_prefix('.')?)))
    }
}

/// The type given to a root. An absent root is `Ok(None)`, one with an error `Err`.
pub(super) type Declared<'a> = Result<Option<RootType<'a>>, Broken>;

/// An error that has been reported.
pub(super) struct Broken;

pub(super) struct RootType<'a> {
    members: Rc<Fields<'a>>,
    min_align: u64,
    pub summary: Summary,
    value: &'a Value<'a>,
}

/// A finished root. Its members match `members` one for one, and can still be given keys.
pub(super) struct Built<'a> {
    pub members: Rc<Fields<'a>>,
    pub structure: Structure,
}

/// The roots that a field may refer to, by [`Section`].
pub(super) type Earlier<'r, 'a> = [Option<&'r mut Built<'a>>];

impl<'a> Lowering<'a, '_> {
    /// Goes through a block in its own scope, since the types that it names serve its roots.
    pub(super) fn root_types<const N: usize>(
        &mut self,
        block: &'a Block<'a>,
        roots: [(Section, Option<&'a Value<'a>>); N],
    ) -> [Declared<'a>; N] {
        let mut declared = std::array::from_fn(|_| Ok(None));
        self.scopes.push(Scope::default());
        for statement in &block.body.statements {
            let StatementKind::Attribute(attribute) = &statement.kind else {
                self.declare(statement);
                continue;
            };
            let is_this = |value: &Value<'_>| value.span == attribute.value.span;
            if let Some(index) = roots
                .iter()
                .position(|(_, value)| value.is_some_and(is_this))
            {
                declared[index] = self.root_type(roots[index].0, &attribute.value);
            }
        }
        self.scopes.pop();
        declared
    }

    fn root_type(&mut self, root: Section, value: &'a Value<'a>) -> Declared<'a> {
        if let ValueKind::Type(syntax) = &value.kind
            && let Type {
                shape: Shape::Struct { members, min_align },
                summary,
            } = self.ty(syntax).ok_or(Broken)?
        {
            return Ok(Some(RootType {
                members,
                min_align,
                summary,
                value,
            }));
        }
        self.wrong_value(
            Severity::Error,
            root.path(),
            value,
            "a structure, assigned with `:=`",
        );
        Err(Broken)
    }

    pub(super) fn build_root(
        &mut self,
        root: Section,
        declared: Declared<'a>,
        earlier: &mut Earlier<'_, 'a>,
        clock: &mut Option<usize>,
    ) -> Result<Option<Built<'a>>, Broken> {
        let Some(RootType {
            members,
            min_align,
            summary,
            value,
        }) = declared?
        else {
            return Ok(None);
        };
        if !self.budget.spend(summary.weight, value.span, self.report) {
            return Err(Broken);
        }
        let structure = Builder::new(self, root, earlier, clock).structure(&members, min_align);
        let structure = structure.ok_or(Broken)?;
        Ok(Some(Built { members, structure }))
    }
}
