//! Decodes every field of every event, to be sure that it can be done.

use std::hint::black_box;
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
    plans: Vec<OnceLock<Vec<Step<'a>>>>,
}

enum Step<'a> {
    Integer { size: usize, mask: u64 },
    Text(Option<usize>),
    Other(&'a Type),
}

impl<'a> Inspector<'a> {
    pub fn new(classes: &'a [EventClass]) -> Self {
        Self {
            classes,
            plans: classes.iter().map(|_| OnceLock::new()).collect(),
        }
    }

    fn plan(&self, class: usize) -> Vec<Step<'a>> {
        let scopes = Scope::ALL[1..]
            .iter()
            .filter_map(|&scope| self.classes[class].scope(scope));
        let step = |ty: &'a Type| match ty {
            Type::Integer(integer) if integer.bits <= 64 => Step::Integer {
                size: integer.size(),
                mask: u64::MAX >> (64 - integer.bits),
            },
            Type::Text(size) => Step::Text(*size),
            _ => Step::Other(ty),
        };
        scopes
            .flat_map(|scope| scope.members())
            .map(|member| step(&member.ty))
            .collect()
    }

    pub fn inspect(&self, batch: &Batch, found: &mut Inspection) {
        let mut values = 0u64;
        for row in &batch.rows {
            let plan = self.plans[row.class as usize].get_or_init(|| self.plan(row.class as usize));
            let mut bytes = batch.bytes_of(row);
            found.fields += plan.len() as u64;
            for step in plan {
                let size = match *step {
                    Step::Integer { size, mask } => {
                        values ^= load_u64(bytes) & mask;
                        size
                    }
                    Step::Text(size) => {
                        let text = until_null(&bytes[..size.unwrap_or(bytes.len())]);
                        found.text(text);
                        size.unwrap_or(text.len() + 1)
                    }
                    Step::Other(ty) => {
                        found.fields -= 1;
                        found.visit(View { ty, bytes });
                        View { ty, bytes }.size()
                    }
                };
                bytes = &bytes[size..];
            }
        }
        black_box(values);
    }
}

impl Inspection {
    pub fn add(&mut self, other: Self) {
        self.fields += other.fields;
        self.odd_texts += other.odd_texts;
    }

    #[inline]
    fn text(&mut self, text: &[u8]) {
        self.odd_texts += u64::from(!text.is_ascii() && std::str::from_utf8(text).is_err());
    }

    fn visit(&mut self, view: View<'_>) {
        match black_box(view.value()) {
            Value::Structure(members) => members.for_each(|(_, member)| self.visit(member)),
            Value::Array(elements) => elements.for_each(|element| self.visit(element)),
            Value::Absent => {}
            Value::Text(text) => {
                self.fields += 1;
                self.text(text);
            }
            _ => self.fields += 1,
        }
    }
}
