//! Decodes every field of every event, to be sure that it can be done.

use std::hint::black_box;
use std::ops::Range;
use std::sync::OnceLock;

use crate::{Batch, EventClass, Scope, Type, Value, View, load_u64, until_null};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Inspection {
    /// Numbers, texts and blobs, at any depth, outside packet contexts.
    pub fields: u64,
    /// Texts that are not UTF-8.
    pub odd_texts: u64,
}

pub struct Inspector<'a> {
    classes: &'a [EventClass],
    plans: Vec<OnceLock<Plan<'a>>>,
}

/// Longer arrays are walked, so that a plan stays small.
const PLANNED_ELEMENTS: usize = 16;

/// The fields of a fixed size that start an event, which for most are all of it, and those after them.
#[derive(Default)]
struct Plan<'a> {
    /// Each one's offset and mask.
    integers: Vec<(usize, u64)>,
    texts: Vec<Range<usize>>,
    size: usize,
    rest: Vec<&'a Type>,
}

impl<'a> Plan<'a> {
    fn add(&mut self, ty: &'a Type) {
        match ty {
            _ if !self.rest.is_empty() => self.rest.push(ty),
            Type::Integer(integer) if integer.bits <= 64 => {
                (self.integers).push((self.size, u64::MAX >> (64 - integer.bits)));
                self.size += integer.size();
            }
            Type::Text(Some(size)) => {
                self.texts.push(self.size..self.size + size);
                self.size += size;
            }
            Type::Array(array)
                if matches!(array.element, Type::Integer(_))
                    && array.length.is_some_and(|it| it <= PLANNED_ELEMENTS) =>
            {
                (0..array.length.unwrap_or(0)).for_each(|_| self.add(&array.element));
            }
            _ => self.rest.push(ty),
        }
    }
}

impl<'a> Inspector<'a> {
    pub fn new(classes: &'a [EventClass]) -> Self {
        Self {
            classes,
            plans: classes.iter().map(|_| OnceLock::new()).collect(),
        }
    }

    #[cold]
    fn plan(&self, class: usize) -> &Plan<'a> {
        self.plans[class].get_or_init(|| {
            let scopes = Scope::ALL[1..]
                .iter()
                .filter_map(|&scope| self.classes[class].scope(scope));
            let mut plan = Plan::default();
            for member in scopes.flat_map(|scope| scope.members()) {
                plan.add(&member.ty);
            }
            plan
        })
    }

    pub fn inspect(&self, batch: &Batch, found: &mut Inspection) {
        let (mut values, mut integers) = (0u64, 0);
        for row in &batch.rows {
            let (class, bytes) = (row.class as usize, batch.bytes_of(row));
            let plan = self.plans[class].get().unwrap_or_else(|| self.plan(class));
            for &(offset, mask) in &plan.integers {
                values ^= load_u64(&bytes[offset..]) & mask;
            }
            integers += plan.integers.len() as u64;
            for text in &plan.texts {
                found.padded_text(&bytes[text.clone()]);
            }
            if !plan.rest.is_empty() {
                values ^= found.walk(&plan.rest, &bytes[plan.size..]);
            }
        }
        found.fields += integers;
        black_box(values);
    }
}

impl Inspection {
    pub fn add(&mut self, other: Self) {
        self.fields += other.fields;
        self.odd_texts += other.odd_texts;
    }

    /// Returns the integers' bits, all in one.
    fn walk(&mut self, types: &[&Type], mut bytes: &[u8]) -> u64 {
        let mut values = 0;
        for &ty in types {
            let size = match ty {
                Type::Integer(integer) if integer.bits <= 64 => {
                    self.fields += 1;
                    values ^= integer.load(bytes) as u64;
                    integer.size()
                }
                Type::Text(size) => {
                    let text = until_null(&bytes[..size.unwrap_or(bytes.len())]);
                    self.text(text);
                    size.unwrap_or(text.len() + 1)
                }
                _ => {
                    self.visit(View { ty, bytes });
                    View { ty, bytes }.size()
                }
            };
            bytes = &bytes[size..];
        }
        values
    }

    #[inline]
    fn padded_text(&mut self, bytes: &[u8]) {
        // Where it ends matters only if something in it is not ASCII.
        match bytes.is_ascii() {
            true => self.fields += 1,
            false => self.text(until_null(bytes)),
        }
    }

    #[inline]
    fn text(&mut self, text: &[u8]) {
        self.fields += 1;
        self.odd_texts += u64::from(!text.is_ascii() && std::str::from_utf8(text).is_err());
    }

    fn visit(&mut self, view: View<'_>) {
        match black_box(view.value()) {
            Value::Structure(members) => members.for_each(|(_, member)| self.visit(member)),
            Value::Array(elements) => elements.for_each(|element| self.visit(element)),
            Value::Absent => {}
            Value::Text(text) => self.text(text),
            _ => self.fields += 1,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::{Array, Chunk, Integer, Member, Row, Structure};

    /// Of one event with these fields.
    fn inspected(types: Vec<Type>, bytes: &[u8]) -> (u64, u64) {
        let name = String::new;
        let members = types.into_iter().map(|ty| Member { name: name(), ty });
        let mut class = EventClass::default();
        class.scopes[Scope::Payload as usize] = Some(Arc::new(Structure::new(members.collect())));
        let (mut chunk, mut batch) = (Chunk::default(), Batch::default());
        chunk.rows.push(Row::new(0, 0, 0, 0));
        chunk.bytes.put(bytes);
        batch.adopt(&mut chunk, 0);
        let mut found = Inspection::default();
        Inspector::new(&[class]).inspect(&batch, &mut found);
        (found.fields, found.odd_texts)
    }

    #[test]
    fn planned_fields_count_as_walked_ones_do() {
        let pair = Type::Array(Box::new(Array {
            length: Some(2),
            element: Type::Integer(Integer::new(16, false)),
        }));
        let padded = || Type::Text(Some(3));
        // What follows a text's end is no part of it.
        let bytes = b"\xff\xff\xff\xffa\0\xff\xffb\0\xc3\xa9\0";
        let mut types = vec![pair, padded(), padded(), padded()];
        assert_eq!(inspected(types.clone(), bytes), (5, 1));
        types.insert(0, Type::Text(None));
        assert_eq!(inspected(types, &[b"a\0", &bytes[..]].concat()), (6, 1));
    }
}
