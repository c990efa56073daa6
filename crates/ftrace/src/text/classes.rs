//! What the lines have shown of each event's fields, and the types that follow from it.

use std::collections::HashMap;
use std::sync::Arc;

use sillage_model::{Array, Choice, Integer, Member, Structure, Type};

use super::forms::Known;
use super::pairs::{self, MAX_FIELDS};
use super::value::{Fields, REGISTERS, Value, Width};

/// A kernel with every module loaded has about half as many events.
pub const MAX_CLASSES: usize = 8192;

pub struct Class {
    pub instance: usize,
    pub name: String,
    pub known: Option<&'static Known>,
    /// Whether a line of it has had a known form.
    pub has_fitted: bool,
    events: u64,
    fields: Vec<Seen>,
}

struct Seen {
    name: String,
    count: u64,
    declared: Option<Width>,
    /// The least and the greatest number.
    range: Option<(i128, i128)>,
    is_hexadecimal: bool,
    has: [bool; 3],
}

/// The kinds of value other than numbers, as indexes in `Seen::has`.
const TEXT: usize = 0;
const LIST: usize = 1;
const STACK: usize = 2;

/// What a field is packed as. One with several kinds is a variant of them, in this order.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Number(Width),
    Text,
    Registers,
    Stack,
}

pub struct Slot {
    pub kinds: Vec<Kind>,
    pub is_optional: bool,
}

#[derive(Default)]
pub struct Classes {
    pub list: Vec<Class>,
    /// For each instance, by the name that is printed.
    indexes: Vec<HashMap<String, usize>>,
    name: String,
}

impl Classes {
    /// `None` for a new name when there are too many, unless it `is_needed`.
    pub fn find(&mut self, instance: usize, name: [&str; 2], is_needed: bool) -> Option<usize> {
        if self.indexes.len() <= instance {
            self.indexes.resize_with(instance + 1, HashMap::new);
        }
        self.name.clear();
        self.name.extend(name);
        let (indexes, name) = (&mut self.indexes[instance], &self.name);
        if let Some(&index) = indexes.get(name) {
            return Some(index);
        }
        if self.list.len() >= MAX_CLASSES && !is_needed {
            return None;
        }
        let known = Known::find(name);
        let is_call = name.starts_with("sys_enter_") || name.starts_with("sys_exit_");
        let system = known
            .map(|known| known.system)
            .or(is_call.then_some("syscalls"));
        indexes.insert(name.clone(), self.list.len());
        self.list.push(Class {
            instance,
            name: system.map_or(name.clone(), |system| format!("{system}:{name}")),
            known,
            has_fitted: false,
            events: 0,
            fields: Vec::new(),
        });
        Some(self.list.len() - 1)
    }
}

impl Class {
    fn place(&self, name: &str, likely: usize) -> Option<usize> {
        match self.fields.get(likely) {
            Some(seen) if seen.name == name => Some(likely),
            _ => self.fields.iter().position(|seen| seen.name == name),
        }
    }

    /// Whether it can take these fields. It can always take a `text`.
    pub fn has_room(&self, fields: &Fields<'_>) -> bool {
        let is_new = |name: &str| name != pairs::TEXT && self.place(name, 0).is_none();
        self.fields.len() + fields.len() <= MAX_FIELDS
            || self.fields.len() + fields.iter().filter(|(name, _)| is_new(name)).count()
                <= MAX_FIELDS
    }

    /// Takes note of one event, and appends the place of each of its fields.
    pub fn learn(&mut self, fields: &Fields<'_>, places: &mut Vec<u8>) {
        self.events += 1;
        for (likely, (name, value)) in fields.iter().enumerate() {
            let place = self.place(name, likely).unwrap_or_else(|| {
                self.fields.push(Seen {
                    name: (*name).into(),
                    count: 0,
                    declared: None,
                    range: None,
                    is_hexadecimal: false,
                    has: [false; 3],
                });
                self.fields.len() - 1
            });
            self.fields[place].learn(value);
            places.push(place as u8);
        }
    }

    pub fn slots(&self) -> Vec<Slot> {
        let slot = |seen: &Seen| Slot {
            kinds: seen.kinds(),
            is_optional: seen.count < self.events,
        };
        self.fields.iter().map(slot).collect()
    }

    pub fn payload(&self) -> Arc<Structure> {
        let members = self.fields.iter().zip(self.slots());
        let members = members.map(|(seen, slot)| Member::new(&seen.name, slot.ty()));
        Arc::new(Structure::new(members.collect()))
    }
}

impl Seen {
    fn learn(&mut self, value: &Value<'_>) {
        self.count += 1;
        let (number, declared) = match *value {
            Value::Number(number, width) => (number, Some(width)),
            Value::State(_) => (0, Some(Width::I64)),
            Value::Numeral(number, text) => {
                self.is_hexadecimal |= text.len() > 1 && text.starts_with(['0', 'f']);
                (number, None)
            }
            Value::Text(_) => return self.has[TEXT] = true,
            Value::Registers(_) => return self.has[LIST] = true,
            Value::Stack(_) => return self.has[STACK] = true,
        };
        self.declared = (declared.filter(|it| it.is_hexadecimal))
            .or(self.declared)
            .or(declared);
        let (least, greatest) = self.range.unwrap_or((number, number));
        self.range = Some((least.min(number), greatest.max(number)));
    }

    fn kinds(&self) -> Vec<Kind> {
        let number = self.range.and_then(|(least, greatest)| {
            let usual = [Width::I64, Width::HEX][usize::from(self.is_hexadecimal)];
            let widths = self
                .declared
                .into_iter()
                .chain([usual, Width::U64, Width::I64]);
            let mut fitting = widths.filter(|width| width.holds(least) && width.holds(greatest));
            match self.declared {
                // No one type has both -1 and 2^64 - 1, which are the same 64 bits.
                Some(_) => fitting.next().or(Some(Width::I64)),
                None => fitting.next().filter(|_| !self.has[TEXT]),
            }
        });
        let has_text = self.has[TEXT] || self.range.is_some() && number.is_none();
        let kinds = [
            number.map(Kind::Number),
            has_text.then_some(Kind::Text),
            self.has[LIST].then_some(Kind::Registers),
            self.has[STACK].then_some(Kind::Stack),
        ];
        kinds.into_iter().flatten().collect()
    }
}

impl Slot {
    fn ty(&self) -> Type {
        let choice = |kind: &Kind| Choice {
            name: None,
            ty: kind.ty(),
        };
        let ty = match &self.kinds[..] {
            [kind] => kind.ty(),
            kinds => Type::Variant(kinds.iter().map(choice).collect()),
        };
        optional(ty, self.is_optional)
    }
}

impl Kind {
    pub fn ty(self) -> Type {
        let array = |length, element| Type::Array(Box::new(Array { length, element }));
        match self {
            Self::Number(width) => Type::Integer(Integer {
                base: if width.is_hexadecimal { 16 } else { 10 },
                ..Integer::new(width.bits.into(), width.signed)
            }),
            Self::Text => Type::Text(None),
            Self::Registers => array(Some(REGISTERS), Self::Number(Width::HEX).ty()),
            Self::Stack => array(None, Type::Text(None)),
        }
    }
}

pub fn optional(ty: Type, is_optional: bool) -> Type {
    match is_optional {
        true => Type::Optional(Box::new(ty)),
        false => ty,
    }
}
