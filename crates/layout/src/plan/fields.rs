//! Lays out the fields of one section.

use std::collections::HashMap;

use sillage_ctf::metadata::{
    Array, ByteOrder, ClockClass, FieldClass, Key, Length, Optional, Role, Scalar, ScalarEncoding,
    Section, Structure, Text, TextEncoding, Variant,
};

use super::place::{Place, alignment_of};
use super::{Row, Size};
use crate::words;

/// A longer path is not repeated in those of the fields in it.
const PATH_BYTES: usize = 1024;

/// The path of the field that last saved each key.
pub(super) type Keys = HashMap<Key, String>;

pub(super) struct Fields<'a> {
    pub section: Section,
    pub clock: Option<&'a ClockClass>,
    pub keys: &'a mut Keys,
    pub place: &'a mut Place,
    pub rows: Vec<Row>,
}

/// A field's name, and where it is among the others.
#[derive(Clone, Copy)]
struct Name<'a> {
    own: &'a str,
    path: &'a str,
    depth: usize,
}

impl Fields<'_> {
    pub fn section(&mut self, structure: &Structure) {
        let name = Name {
            own: "",
            path: "",
            depth: 0,
        };
        let what = format!("the {}", words::section(self.section));
        self.align(structure.alignment(), &what, 0);
        self.members(structure, name, 0);
    }

    fn row(&self, name: Name<'_>) -> Row {
        Row {
            name: name.own.into(),
            path: name.path.into(),
            depth: name.depth,
            anchor: self.place.anchor.clone(),
            offset: self.place.offset,
            size: Size::Varies,
            ty: String::new(),
            is_padding: false,
            is_group: false,
            byte_order: None,
            roles: Vec::new(),
            remarks: Vec::new(),
        }
    }

    fn align(&mut self, alignment: u64, what: &str, depth: usize) {
        let (least, most) = self.place.padding(alignment);
        if most == 0 {
            return;
        }
        self.rows.push(Row {
            size: if least == most {
                Size::Fixed(least)
            } else {
                Size::Between(least, most)
            },
            is_padding: true,
            remarks: vec![format!(
                "{what} starts at a multiple of {}",
                words::size(alignment)
            )],
            ..self.row(Name {
                own: "",
                path: "",
                depth,
            })
        });
        match self
            .place
            .offset
            .checked_add(least)
            .filter(|_| least == most)
        {
            Some(offset) => self.place.offset = offset,
            None => *self.place = Place::at(format!("the start of {what}"), alignment),
        }
    }

    fn advance(&mut self, bits: u64, name: Name<'_>) {
        match self.place.offset.checked_add(bits) {
            Some(offset) => self.place.offset = offset,
            None => self.vary(1, name),
        }
    }

    /// Moves on by a multiple of `step` bits.
    fn vary(&mut self, step: u64, name: Name<'_>) {
        *self.place = self.place.after_some(step, end_of(name));
    }

    fn key(&self, key: Key) -> String {
        (self.keys.get(&key)).map_or("an earlier field".into(), |path| format!("`{path}`"))
    }

    fn members(&mut self, structure: &Structure, parent: Name<'_>, depth: usize) {
        for member in &structure.members {
            let path = join(parent.path, &member.name);
            let name = Name {
                own: &member.name,
                path: &path,
                depth,
            };
            self.field(&member.class, name, None);
        }
    }

    /// `condition` says when the field is there.
    fn field(&mut self, class: &FieldClass, name: Name<'_>, condition: Option<String>) {
        self.align(class.alignment(), &format!("`{}`", name.path), name.depth);
        let (index, start) = (self.rows.len(), self.place.clone());
        self.rows.push(Row {
            remarks: condition.into_iter().collect(),
            ..self.row(name)
        });
        let ty = match class {
            FieldClass::Scalar(scalar) => self.scalar(scalar, name, index),
            FieldClass::Text(text) => self.text(text, name, index),
            FieldClass::Blob(blob) => {
                self.roles(&blob.roles, None, index);
                self.bytes("blob", blob.length, name, index)
            }
            FieldClass::Structure(structure) => {
                self.members(structure, name, name.depth + 1);
                "struct".into()
            }
            FieldClass::Array(array) => self.array(array, name, index),
            FieldClass::Optional(optional) => self.optional(optional, name),
            FieldClass::Variant(variant) => self.variant(variant, name, index),
        };
        let is_group = self.rows.len() > index + 1;
        let row = &mut self.rows[index];
        (row.ty, row.is_group) = (ty, is_group);
        row.size = self.place.since(&start).map_or(Size::Varies, Size::Fixed);
    }

    fn roles(&mut self, roles: &[Role], bits: Option<u32>, index: usize) {
        let words = |&role| words::role(role, self.section, bits, self.clock);
        self.rows[index].remarks.extend(roles.iter().map(words));
        self.rows[index].roles = roles.into();
    }

    fn scalar(&mut self, scalar: &Scalar, name: Name<'_>, index: usize) -> String {
        match scalar.encoding {
            ScalarEncoding::Fixed {
                bits, byte_order, ..
            } => {
                let is_one_byte = bits == 8 && self.place.alignment() >= 8;
                self.rows[index].byte_order = (!is_one_byte).then_some(byte_order);
                self.roles(&scalar.roles, Some(bits), index);
                self.advance(bits.into(), name);
            }
            ScalarEncoding::Leb128 => {
                self.roles(&scalar.roles, None, index);
                self.rows[index]
                    .remarks
                    .push("ends with the first byte below 0x80".into());
                self.vary(8, name);
            }
        }
        self.rows[index].remarks.extend(words::labels(scalar));
        self.keys
            .extend(scalar.saves.iter().map(|&key| (key, name.path.into())));
        words::scalar_type(scalar)
    }

    fn text(&mut self, text: &Text, name: Name<'_>, index: usize) -> String {
        let (ty, unit, order): (_, u64, Option<ByteOrder>) = match text.encoding {
            TextEncoding::Utf8 => ("text", 8, None),
            TextEncoding::Utf16(order) => ("UTF-16 text", 16, Some(order)),
            TextEncoding::Utf32(order) => ("UTF-32 text", 32, Some(order)),
        };
        self.rows[index].byte_order = order;
        if let Some(length) = text.length {
            return self.bytes(ty, length, name, index);
        }
        self.rows[index]
            .remarks
            .push("ends with its first null character".into());
        self.vary(unit, name);
        ty.into()
    }

    fn bytes(&mut self, ty: &str, length: Length, name: Name<'_>, index: usize) -> String {
        match length {
            Length::Static(length) => {
                match length.checked_mul(8) {
                    Some(bits) => self.advance(bits, name),
                    None => self.vary(8, name),
                }
                format!("{ty}[{length}]")
            }
            Length::Dynamic(key) => {
                let remark = format!("as many bytes as {} says", self.key(key));
                self.rows[index].remarks.push(remark);
                self.vary(8, name);
                format!("{ty}[]")
            }
        }
    }

    fn array(&mut self, array: &Array, name: Name<'_>, index: usize) -> String {
        let (path, alignment) = (format!("{}[]", name.path), array.element.alignment());
        let first = Place::at(
            format!("the start of each element of `{}`", name.path),
            alignment,
        );
        let start = std::mem::replace(self.place, first.clone());
        let inner = Name {
            own: "[]",
            path: &path,
            depth: name.depth + 1,
        };
        self.field(&array.element, inner, None);
        let end = std::mem::replace(self.place, start);

        let size = end.since(&first);
        let stride = size.and_then(|size| size.checked_next_multiple_of(alignment));
        let total = |length: u64| stride?.checked_mul(length - 1)?.checked_add(size?);
        match (array.length, size.zip(stride)) {
            (Length::Static(0), _) | (_, Some((0, _))) => {}
            (Length::Static(length), _) if total(length).is_some() => {
                self.advance(total(length).unwrap_or_default(), name);
            }
            (_, Some((size, stride))) => self.vary(alignment_of(size | stride), name),
            (_, None) => {
                let alignment = self.place.alignment().min(end.alignment());
                *self.place = Place::at(end_of(name), alignment);
            }
        }

        let mut element = "array".into();
        // An element with no parts needs no row of its own.
        if self.rows.len() == index + 2
            && let Some(only) = self.rows.pop()
        {
            self.rows[index].byte_order = only.byte_order;
            self.rows[index]
                .remarks
                .extend(only.remarks.iter().map(|remark| format!("each: {remark}")));
            element = only.ty;
        }
        if let Some((_, stride)) = size.zip(stride).filter(|(size, stride)| size != stride) {
            let remark = format!(
                "padded, so that an element starts every {}",
                words::size(stride)
            );
            self.rows[index].remarks.push(remark);
        }
        // As in C, the outer length comes first.
        let (base, inner) = element.split_at(element.find('[').unwrap_or(element.len()));
        match array.length {
            Length::Static(length) => format!("{base}[{length}]{inner}"),
            Length::Dynamic(key) => {
                let remark = format!("as many elements as {} says", self.key(key));
                self.rows[index].remarks.push(remark);
                format!("{base}[]{inner}")
            }
        }
    }

    fn optional(&mut self, optional: &Optional, name: Name<'_>) -> String {
        let values = optional
            .ranges
            .as_ref()
            .map_or("true".into(), words::ranges);
        let condition = format!("only if {} is {values}", self.key(optional.selector));
        let (absent, depth) = (self.place.clone(), name.depth + 1);
        self.field(&optional.class, Name { depth, ..name }, Some(condition));
        self.join_with(&absent, name);
        "optional".into()
    }

    fn variant(&mut self, variant: &Variant, name: Name<'_>, index: usize) -> String {
        let selector = self.key(variant.selector);
        self.rows[index]
            .remarks
            .push(format!("one of these, as {selector} selects"));
        let (start, mut end) = (self.place.clone(), None);
        for option in &variant.options {
            *self.place = start.clone();
            let path = option
                .name
                .as_ref()
                .map_or(name.path.into(), |own| join(name.path, own));
            let inner = Name {
                own: option.name.as_deref().unwrap_or(name.own),
                path: &path,
                depth: name.depth + 1,
            };
            let condition = match option.ranges.is_empty() {
                true => format!("no value of {selector} selects it"),
                false => format!("if {selector} is {}", words::ranges(&option.ranges)),
            };
            self.field(&option.class, inner, Some(condition));
            end.iter().for_each(|end| self.join_with(end, name));
            end = Some(self.place.clone());
        }
        "variant".into()
    }

    /// The field ends either here or at `other`.
    fn join_with(&mut self, other: &Place, name: Name<'_>) {
        if !self.place.is(other) {
            *self.place = self.place.either(other, end_of(name));
        }
    }
}

fn end_of(name: Name<'_>) -> String {
    format!("the end of `{}`", name.path)
}

fn join(path: &str, name: &str) -> String {
    match path {
        "" => name.into(),
        _ if path.len() > PATH_BYTES => format!("….{name}"),
        _ => format!("{path}.{name}"),
    }
}
