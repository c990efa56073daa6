//! Event classes, the view of one event, and fields resolved by name.

use std::sync::Arc;

use crate::{
    Batch, Descriptor, FieldGloss, Members, NO_TIME, Row, Segment, Structure, Thread, Type, Value,
    View, load_u64, until_null,
};

/// The parts of an event. The packed form has the last three one after another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scope {
    /// What the event shares with the others in its packet.
    Packet,
    /// The context that every event of the stream has.
    Common,
    /// The context that only this class has.
    Specific,
    Payload,
}

impl Scope {
    pub const ALL: [Self; 4] = [Self::Packet, Self::Common, Self::Specific, Self::Payload];
    /// The most specific first, which is the order in which names are looked up.
    pub const CONTEXTS: [Self; 3] = [Self::Specific, Self::Common, Self::Packet];
}

#[derive(Clone, Debug, Default)]
pub struct EventClass {
    pub name: String,
    /// Index in [`Recording::traces`](crate::Recording::traces).
    pub trace: usize,
    /// LTTng's scale, from 0 (emergency) to 14 (debug).
    pub log_level: Option<u8>,
    pub emf_uri: Option<String>,
    /// Indexed by [`Scope`].
    pub scopes: [Option<Arc<Structure>>; 4],
    pub glosses: Vec<FieldGloss>,
    /// Fields that readable text leaves out unless asked: bulky ones, and a tracer's routine.
    pub quiet: Vec<(Scope, &'static str)>,
}

impl EventClass {
    /// The name of a class that has none.
    pub const UNNAMED: &str = "<unknown>";

    #[inline]
    pub fn scope(&self, scope: Scope) -> Option<&Structure> {
        self.scopes[scope as usize].as_deref()
    }

    /// A field of the payload or, failing that, of a context.
    pub fn field(&self, path: &str) -> Option<Field> {
        self.field_in(Scope::Payload, path)
            .or_else(|| self.context_field(path))
    }

    pub fn context_field(&self, path: &str) -> Option<Field> {
        Scope::CONTEXTS
            .into_iter()
            .find_map(|scope| self.field_in(scope, path))
    }

    /// `path` is a name, or names and array indexes joined by dots. Variants need no step.
    pub fn field_in(&self, scope: Scope, path: &str) -> Option<Field> {
        let structure = self.scope(scope)?;
        let (member, steps) = match structure.position(path) {
            Some(member) => (member, Vec::new()),
            None => {
                let mut steps = path.split('.');
                (
                    structure.position(steps.next()?)?,
                    steps.map(String::from).collect(),
                )
            }
        };
        let mut earlier = Scope::ALL[1..]
            .iter()
            .take_while(|&&earlier| earlier != scope);
        let scope_offset = match scope {
            Scope::Packet => Some(0),
            _ => earlier.try_fold(0usize, |sum, &earlier| {
                sum.checked_add(self.scope(earlier).map_or(Some(0), Structure::fixed_size)?)
            }),
        };
        let offset = scope_offset.and_then(|at| at.checked_add(structure.fixed_offset(member)?));
        let plain = match (&structure.members()[member].ty, offset) {
            _ if scope == Scope::Packet || !steps.is_empty() => Plain::No,
            (Type::Integer(integer), Some(offset)) if (1..=64).contains(&integer.bits) => {
                Plain::Integer {
                    offset,
                    unused: 64 - integer.bits as u8,
                    signed: integer.signed,
                }
            }
            (&Type::Text(size), Some(offset)) => Plain::Text { offset, size },
            _ => Plain::No,
        };
        let field = Field {
            scope,
            member,
            offset,
            steps,
            plain,
        };
        (!field.types(self).is_empty()).then_some(field)
    }
}

/// Where a field is in the events of one class.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    scope: Scope,
    member: usize,
    /// Of that member in the event's or the packet's bytes, if it never varies.
    offset: Option<usize>,
    steps: Vec<String>,
    plain: Plain,
}

/// What trackers read of most events, and can read without its type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Plain {
    Integer {
        offset: usize,
        unused: u8,
        signed: bool,
    },
    Text {
        offset: usize,
        size: Option<usize>,
    },
    No,
}

impl Field {
    pub fn scope(&self) -> Scope {
        self.scope
    }

    /// The types that the field may have: several if it is in a variant.
    pub fn types<'a>(&self, class: &'a EventClass) -> Vec<&'a Type> {
        let mut found = Vec::new();
        if let Some(structure) = class.scope(self.scope) {
            collect_types(
                &structure.members()[self.member].ty,
                &self.steps,
                &mut found,
            );
        }
        found
    }
}

fn collect_types<'a>(ty: &'a Type, steps: &[String], found: &mut Vec<&'a Type>) {
    match (ty, steps.split_first()) {
        (Type::Optional(inner), _) => collect_types(inner, steps, found),
        (Type::Variant(choices), _) => {
            choices
                .iter()
                .for_each(|choice| collect_types(&choice.ty, steps, found));
        }
        (_, None) => found.push(ty),
        (Type::Structure(structure), Some((step, rest))) => {
            if let Some(member) = structure.position(step) {
                collect_types(&structure.members()[member].ty, rest, found);
            }
        }
        (Type::Array(array), Some((step, rest))) if step.parse::<usize>().is_ok() => {
            collect_types(&array.element, rest, found);
        }
        _ => {}
    }
}

/// One event of a batch.
#[derive(Clone, Copy, Debug)]
pub struct Event<'a> {
    pub class: &'a EventClass,
    pub row: &'a Row,
    pub segment: &'a Segment,
    pub(crate) batch_bytes: &'a [u8],
    pub(crate) batch: &'a Batch,
}

impl<'a> Event<'a> {
    #[inline]
    pub fn time(&self) -> Option<i64> {
        Some(self.row.time).filter(|&time| time != NO_TIME)
    }

    /// The thread that was running, if a tracker has said.
    #[inline]
    pub fn thread(&self) -> Option<&'a Thread> {
        self.batch.threads.get(self.row.thread as usize)
    }

    /// The file descriptors among a system call's arguments, if a tracker has said.
    #[inline]
    pub fn descriptors(&self) -> impl Iterator<Item = &'a Descriptor> + use<'a> {
        let found = self
            .batch
            .descriptors
            .get(usize::from(self.row.descriptors));
        found.map_or(&[][..], |found| found).iter().flatten()
    }

    /// Starts with the packed form of the contexts and the payload.
    #[inline]
    pub fn bytes(&self) -> &'a [u8] {
        &self.batch_bytes[self.segment.base.wrapping_add(self.row.offset as usize)..]
    }

    #[inline]
    pub fn scope_bytes(&self, scope: Scope) -> &'a [u8] {
        if scope == Scope::Packet {
            return &self.batch_bytes[self.segment.context..];
        }
        let earlier = &self.class.scopes[Scope::Common as usize..scope as usize];
        let skip = |bytes: &'a [u8], earlier: &Arc<Structure>| &bytes[earlier.size_in(bytes)..];
        earlier.iter().flatten().fold(self.bytes(), skip)
    }

    #[inline]
    pub fn members(&self, scope: Scope) -> Members<'a> {
        match self.class.scope(scope) {
            Some(structure) => structure.members_in(self.scope_bytes(scope)),
            None => Members::default(),
        }
    }

    /// `field` must come from this event's class. `None` if this event does not have it.
    #[inline]
    pub fn get(&self, field: &Field) -> Option<View<'a>> {
        let view = match field.offset {
            Some(offset) => {
                let start = if field.scope == Scope::Packet {
                    Scope::Packet
                } else {
                    Scope::Common
                };
                let ty = &self.class.scope(field.scope)?.members()[field.member].ty;
                View {
                    ty,
                    bytes: &self.scope_bytes(start)[offset..],
                }
            }
            None => self.members(field.scope).nth(field.member)?.1,
        };
        if field.steps.is_empty() {
            Some(view)
        } else {
            descend(view, &field.steps)
        }
    }

    #[inline(always)]
    pub fn integer(&self, field: &Field) -> Option<i128> {
        let Plain::Integer {
            offset,
            unused,
            signed,
        } = field.plain
        else {
            return self.find(field)?.integer();
        };
        let word = load_u64(&self.bytes()[offset..]) << unused;
        Some(if signed {
            (word as i64 >> unused).into()
        } else {
            (word >> unused).into()
        })
    }

    #[inline(always)]
    pub fn text(&self, field: &Field) -> Option<&'a [u8]> {
        match field.plain {
            Plain::Text { offset, size } => {
                let bytes = &self.bytes()[offset..];
                Some(until_null(size.map_or(bytes, |size| &bytes[..size])))
            }
            _ => self.find(field)?.text(),
        }
    }

    #[inline(never)]
    fn find(&self, field: &Field) -> Option<View<'a>> {
        self.get(field)
    }
}

fn descend<'a>(view: View<'a>, steps: &[String]) -> Option<View<'a>> {
    steps
        .iter()
        .try_fold(view, |view, step| match view.value() {
            Value::Structure(mut members) => Some(members.find(|(name, _)| name == step)?.1),
            Value::Array(mut elements) => elements.nth(step.parse().ok()?),
            _ => None,
        })
}
