//! What a map makes of one class.

use sillage_model::{Event, EventClass, Field, Type};

use super::{Entry, Section};

/// Where a thread is optional, none means the one that is running.
#[derive(Clone, Debug)]
pub enum Role {
    Switch {
        prev: Subject,
        next: Subject,
    },
    SwitchOut(Option<Subject>),
    /// It may come with no `SwitchOut` before it.
    SwitchIn(Subject),
    /// A thread's life begins, so its id no longer means an earlier thread. It names it, too.
    Create(Subject),
    Name(Subject),
    Ready(Subject),
    Blocked(Option<Subject>),
    Exit(Option<Subject>),
    InterruptEntry(Interrupt),
    /// With no number, it ends the innermost.
    InterruptExit(Interrupt),
}

/// The thread that an event is about.
#[derive(Clone, Debug)]
pub struct Subject {
    pub id: Field,
    /// With none, the name is the one that the last `Create` or `Name` gave this id.
    pub name: Option<Field>,
    no_name: Option<Box<str>>,
}

#[derive(Clone, Debug)]
pub struct Interrupt {
    pub number: Option<Field>,
    pub name: Option<Field>,
}

pub(super) fn is_number(ty: &Type) -> bool {
    matches!(ty, Type::Integer(integer) if integer.bits <= 64)
}

pub(super) fn is_id(ty: &Type) -> bool {
    is_number(ty) || matches!(ty, Type::Text(_))
}

/// Text, or an enumeration.
pub(super) fn is_name(ty: &Type) -> bool {
    match ty {
        Type::Integer(integer) => !integer.labels.is_empty(),
        other => matches!(other, Type::Text(_)),
    }
}

/// Which types the field of a key may have, and those in words.
pub(super) fn kind_of(key: &str) -> (fn(&Type) -> bool, &'static str) {
    match key {
        _ if key.ends_with("id") => (is_id, "an integer or text"),
        _ if key.ends_with("name") => (is_name, "text or an enumeration"),
        _ => (is_number, "an integer"),
    }
}

pub(super) fn typed(class: &EventClass, path: &str, fits: fn(&Type) -> bool) -> Option<Field> {
    class
        .field(path)
        .filter(|field| field.types(class).into_iter().any(fits))
}

#[inline]
fn name_in<'a>(event: &Event<'a>, field: &Option<Field>) -> Option<&'a [u8]> {
    let field = field.as_ref()?;
    event.text(field).or_else(|| label_in(event, field))
}

fn label_in<'a>(event: &Event<'a>, field: &Field) -> Option<&'a [u8]> {
    let view = event.get(field)?.resolve();
    match view.ty {
        Type::Integer(integer) => Some(integer.labels_of(view.integer()?).next()?.as_bytes()),
        _ => None,
    }
}

impl Subject {
    /// A tracer that knows threads only by name gets a number made from it, by FNV-1a.
    #[inline]
    pub fn id(&self, event: &Event<'_>) -> Option<i64> {
        let mix = |hash: u32, &byte: &u8| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
        match event.integer(&self.id) {
            Some(id) => Some(id as i64),
            None => Some(event.text(&self.id)?.iter().fold(0x811c_9dc5, mix).into()),
        }
    }

    /// Empty if this event does not say.
    #[inline]
    pub fn name<'a>(&self, event: &Event<'a>) -> &'a [u8] {
        name_in(event, &self.name)
            .filter(|&name| Some(name) != self.no_name.as_deref().map(str::as_bytes))
            .unwrap_or_default()
    }
}

impl Interrupt {
    #[inline]
    pub fn number(&self, event: &Event<'_>) -> Option<i64> {
        Some(event.integer(self.number.as_ref()?)? as i64)
    }

    /// Empty if this event does not say.
    #[inline]
    pub fn name<'a>(&self, event: &Event<'a>) -> &'a [u8] {
        name_in(event, &self.name).unwrap_or_default()
    }
}

impl Role {
    /// `None` if the class lacks a field that the role cannot do without.
    pub(super) fn of(entry: &Entry, class: &EventClass, no_name: Option<&str>) -> Option<Self> {
        let named_by = |key: &str, fits| {
            let (_, path) = entry.fields.iter().find(|(known, _)| *known == key)?;
            typed(class, &path.text, fits)
        };
        let field = |key| named_by(key, kind_of(key).0);
        // An id that is text or an enumeration is its own name.
        let name = |key, id| field(key).or_else(|| named_by(id, is_name));
        let subject = |id, key| {
            Some(Subject {
                id: field(id)?,
                name: name(key, id),
                no_name: no_name.map(Box::from),
            })
        };
        let thread = || subject("id", "name");
        let interrupt = || Interrupt {
            number: field("number"),
            name: name("name", "number"),
        };
        Some(match entry.section {
            Section::Switch => Self::Switch {
                prev: subject("prev_id", "prev_name")?,
                next: subject("next_id", "next_name")?,
            },
            Section::SwitchOut => Self::SwitchOut(thread()),
            Section::SwitchIn => Self::SwitchIn(thread()?),
            Section::Create => Self::Create(thread()?),
            Section::Name => Self::Name(thread().filter(|thread| thread.name.is_some())?),
            Section::Ready => Self::Ready(thread()?),
            Section::Blocked => Self::Blocked(thread()),
            Section::Exit => Self::Exit(thread()),
            Section::InterruptEntry => Self::InterruptEntry(interrupt()),
            Section::InterruptExit => Self::InterruptExit(interrupt()),
        })
    }

    pub fn section(&self) -> Section {
        match self {
            Self::Switch { .. } => Section::Switch,
            Self::SwitchOut(_) => Section::SwitchOut,
            Self::SwitchIn(_) => Section::SwitchIn,
            Self::Create(_) => Section::Create,
            Self::Name(_) => Section::Name,
            Self::Ready(_) => Section::Ready,
            Self::Blocked(_) => Section::Blocked,
            Self::Exit(_) => Section::Exit,
            Self::InterruptEntry(_) => Section::InterruptEntry,
            Self::InterruptExit(_) => Section::InterruptExit,
        }
    }

    /// The threads that its events name, the one that leaves a CPU first.
    pub fn subjects(&self) -> impl Iterator<Item = &Subject> {
        let subjects = match self {
            Self::Switch { prev, next } => [Some(prev), Some(next)],
            Self::SwitchIn(it) | Self::Create(it) | Self::Name(it) | Self::Ready(it) => {
                [Some(it), None]
            }
            Self::SwitchOut(it) | Self::Blocked(it) | Self::Exit(it) => [it.as_ref(), None],
            Self::InterruptEntry(_) | Self::InterruptExit(_) => [None, None],
        };
        subjects.into_iter().flatten()
    }
}
