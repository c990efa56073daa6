//! A trace's types as Arrow's, and a column while it grows.

use std::collections::HashSet;
use std::sync::Arc;

use arrow_array::{
    ArrayRef, BinaryArray, BooleanArray, Float64Array, Int64Array, ListArray, StringArray,
    StructArray, UInt64Array,
};
use arrow_buffer::{NullBuffer, NullBufferBuilder, OffsetBuffer};
use arrow_schema::{DataType, Field, FieldRef, Fields};
use sillage_model::{Type, Value, View};

use crate::lossless;
use crate::words::Words;

/// Names that differ even where letter case does not count, as in SQL.
#[derive(Default)]
pub struct UniqueNames(HashSet<String>);

impl UniqueNames {
    pub fn has(&self, name: &str) -> bool {
        self.0.contains(&name.to_lowercase())
    }

    pub fn add(&mut self, name: &str) -> String {
        // Arrow's C interface ends a name at a null.
        let stem = name.replace('\0', "\u{fffd}00");
        let (mut name, mut number) = (stem.clone(), 1);
        while !self.0.insert(name.to_lowercase()) {
            number += 1;
            name = format!("{stem}_{number}");
        }
        name
    }
}

fn structure<'a>(members: impl Iterator<Item = (String, &'a Type)>) -> DataType {
    let mut names = UniqueNames::default();
    let field = |(name, ty): (String, _)| Field::new(names.add(&name), data_type(ty), true);
    match Fields::from_iter(members.map(field)) {
        // Parquet and DuckDB have no empty structures, and such a one tells only that it is there.
        fields if fields.is_empty() => DataType::Boolean,
        fields => DataType::Struct(fields),
    }
}

pub fn list_of(element: DataType) -> DataType {
    DataType::new_list(element, true)
}

pub fn data_type(ty: &Type) -> DataType {
    match ty {
        Type::Integer(integer) | Type::BitArray(integer) => match (integer.bits, integer.signed) {
            (65.., _) => DataType::Utf8,
            (64, false) => DataType::UInt64,
            _ => DataType::Int64,
        },
        Type::Boolean => DataType::Boolean,
        Type::Float32 | Type::Float64 => DataType::Float64,
        Type::Text(_) => DataType::Utf8,
        Type::Blob(_) => DataType::Binary,
        Type::Structure(own) => structure(own.members().iter().map(|it| (it.name.clone(), &it.ty))),
        Type::Array(array) => list_of(data_type(&array.element)),
        Type::Optional(inner) => data_type(inner),
        Type::Variant(choices) => structure(choices.iter().enumerate().map(|(index, choice)| {
            (
                choice
                    .name
                    .clone()
                    .unwrap_or_else(|| format!("option_{index}")),
                &choice.ty,
            )
        })),
    }
}

pub struct Builder {
    values: Values,
    nulls: NullBufferBuilder,
}

enum Values {
    Signed(Vec<i64>),
    Unsigned(Vec<u64>),
    Float(Vec<f64>),
    Boolean(Vec<bool>),
    Text(Texts),
    Bytes(Texts),
    Words(Words),
    List(Vec<i32>, FieldRef, Box<Builder>),
    Structure(Fields, Vec<Builder>),
}

/// One value of a column. Any that is not of the column's type is null.
#[derive(Clone, Copy)]
pub enum Cell<'a> {
    Null,
    Signed(i64),
    Unsigned(u64),
    Text(&'a [u8]),
    Texts(&'a [Option<&'a str>]),
}

/// Leaves room for as many again.
pub fn take<T>(values: &mut Vec<T>) -> Vec<T> {
    let room = Vec::with_capacity(values.len() + values.len() / 16);
    std::mem::replace(values, room)
}

fn offsets(ends: &mut Vec<i32>) -> OffsetBuffer<i32> {
    let all = take(ends);
    ends.push(0);
    OffsetBuffer::new(all.into())
}

/// Strings of bytes, end to end.
pub struct Texts {
    /// After a 0.
    ends: Vec<i32>,
    bytes: Vec<u8>,
}

impl Default for Texts {
    fn default() -> Self {
        Self {
            ends: vec![0],
            bytes: Vec::new(),
        }
    }
}

impl Texts {
    pub fn len(&self) -> usize {
        self.ends.len() - 1
    }

    #[inline]
    pub fn get(&self, index: usize) -> Option<&[u8]> {
        let &[start, end] = self.ends.get(index..)?.first_chunk()?;
        self.bytes.get(start as usize..end as usize)
    }

    #[inline]
    pub fn push(&mut self, text: &[u8]) {
        self.bytes.extend_from_slice(text);
        self.ends.push(self.bytes.len() as i32);
    }

    pub fn finish_as_text(&mut self, nulls: Option<NullBuffer>) -> ArrayRef {
        let Self { ends, bytes } = self;
        if !bytes.is_ascii() {
            let (recorded, mut start) = (take(bytes), 0);
            for end in &mut *ends {
                bytes.extend(lossless(&recorded[start..*end as usize]).bytes());
                start = std::mem::replace(end, bytes.len() as i32) as usize;
            }
        }
        Arc::new(StringArray::new(offsets(ends), take(bytes).into(), nulls))
    }
}

impl Builder {
    pub fn new(ty: &DataType) -> Self {
        let values = match ty {
            DataType::Int64 => Values::Signed(Vec::new()),
            DataType::UInt64 => Values::Unsigned(Vec::new()),
            DataType::Float64 => Values::Float(Vec::new()),
            DataType::Boolean => Values::Boolean(Vec::new()),
            DataType::List(field) => Values::List(
                vec![0],
                field.clone(),
                Box::new(Self::new(field.data_type())),
            ),
            DataType::Struct(fields) => {
                let members = fields.iter().map(|field| Self::new(field.data_type()));
                Values::Structure(fields.clone(), members.collect())
            }
            DataType::Dictionary(..) => Values::Words(Words::default()),
            DataType::Utf8 => Values::Text(Texts::default()),
            _ => Values::Bytes(Texts::default()),
        };
        Self {
            values,
            nulls: NullBufferBuilder::new(0),
        }
    }

    #[inline(never)]
    fn push_null(&mut self) {
        self.nulls.append_null();
        match &mut self.values {
            Values::Signed(values) => values.push(0),
            Values::Unsigned(values) => values.push(0),
            Values::Float(values) => values.push(0.0),
            Values::Boolean(values) => values.push(false),
            Values::Text(texts) | Values::Bytes(texts) => texts.push(b""),
            Values::Words(words) => words.push_null(),
            Values::List(ends, ..) => ends.push(ends[ends.len() - 1]),
            Values::Structure(_, members) => members.iter_mut().for_each(Self::push_null),
        }
    }

    /// Returns about how many bytes that takes, beyond what every row does.
    #[inline(always)]
    pub fn push(&mut self, cell: Cell<'_>) -> usize {
        let mut size = 0;
        match (&mut self.values, cell) {
            (Values::Signed(values), Cell::Signed(value)) => values.push(value),
            (Values::Signed(values), Cell::Unsigned(value)) => {
                values.push(value.try_into().unwrap_or(i64::MAX))
            }
            (Values::Unsigned(values), Cell::Unsigned(value)) => values.push(value),
            (Values::Text(texts) | Values::Bytes(texts), Cell::Text(text)) => {
                texts.push(text);
                size = text.len();
            }
            (Values::Words(words), Cell::Text(text)) => size = words.push(text),
            (Values::List(ends, _, elements), Cell::Texts(texts)) => {
                size = elements.push_texts(texts);
                ends.push(elements.nulls.len() as i32);
            }
            _ => {
                self.push_null();
                return 0;
            }
        }
        self.nulls.append_non_null();
        size
    }

    /// Like [`Self::push`] for each, with the column's type matched once.
    #[inline(always)]
    pub fn extend<'a>(&mut self, cells: impl Iterator<Item = Cell<'a>>) -> usize {
        let (mut cells, mut size) = (cells.fuse(), 0);
        loop {
            let (mut count, mut other) = (0, None);
            macro_rules! run {
                ($pattern:pat => $push:expr) => {
                    for cell in &mut cells {
                        let $pattern = cell else {
                            other = Some(cell);
                            break;
                        };
                        $push;
                        count += 1;
                    }
                };
            }
            match &mut self.values {
                Values::Signed(values) => run!(Cell::Signed(value) => values.push(value)),
                Values::Unsigned(values) => run!(Cell::Unsigned(value) => values.push(value)),
                Values::Text(texts) => {
                    run!(Cell::Text(text) => { texts.push(text); size += text.len() })
                }
                Values::Words(words) => run!(Cell::Text(text) => size += words.push(text)),
                _ => other = cells.next(),
            }
            self.nulls.append_n_non_nulls(count);
            match other {
                Some(cell) => size += self.push(cell),
                None => return size,
            }
        }
    }

    #[inline(never)]
    fn push_texts(&mut self, texts: &[Option<&str>]) -> usize {
        texts.iter().map(|&text| 4 + self.push(text.into())).sum()
    }

    /// Like [`Self::push`], for a value whose [`data_type`] is the column's.
    pub fn push_view(&mut self, view: View<'_>) -> usize {
        let mut size = 0;
        match (&mut self.values, view.ty) {
            (_, Type::Optional(_)) => {
                return match view.chosen() {
                    Some((_, inner)) => self.push_view(inner),
                    None => self.push(Cell::Null),
                };
            }
            (Values::Structure(_, members), Type::Variant(_)) => {
                for (index, member) in members.iter_mut().enumerate() {
                    size += 8 + match view.chosen().filter(|chosen| chosen.0 == index) {
                        Some((_, inner)) => member.push_view(inner),
                        None => member.push(Cell::Null),
                    };
                }
            }
            (values, _) => match (values, view.value()) {
                (_, Value::Signed(value)) => return self.push(Cell::Signed(value)),
                (_, Value::Unsigned(value)) => return self.push(Cell::Unsigned(value)),
                (_, Value::Text(bytes) | Value::Bytes(bytes)) => {
                    return self.push(Cell::Text(bytes));
                }
                (_, Value::Wide(value)) => return self.push(value.to_string().as_str().into()),
                (Values::Float(values), Value::Float(value)) => values.push(value),
                (Values::Boolean(values), Value::Boolean(value)) => values.push(value),
                (Values::Boolean(values), Value::Structure(_)) => values.push(true),
                (Values::List(ends, _, elements), Value::Array(views)) => {
                    size = views.map(|view| 8 + elements.push_view(view)).sum();
                    ends.push(elements.nulls.len() as i32);
                }
                (Values::Structure(_, members), Value::Structure(views)) => {
                    let pairs = members.iter_mut().zip(views);
                    size = pairs
                        .map(|(member, (_, view))| 8 + member.push_view(view))
                        .sum();
                }
                _ => return self.push(Cell::Null),
            },
        }
        self.nulls.append_non_null();
        size
    }

    /// Leaves it empty.
    pub fn finish(&mut self) -> ArrayRef {
        let nulls = self.nulls.finish();
        match &mut self.values {
            Values::Signed(values) => Arc::new(Int64Array::new(take(values).into(), nulls)),
            Values::Unsigned(values) => Arc::new(UInt64Array::new(take(values).into(), nulls)),
            Values::Float(values) => Arc::new(Float64Array::new(take(values).into(), nulls)),
            Values::Boolean(values) => Arc::new(BooleanArray::new(take(values).into(), nulls)),
            Values::Text(texts) => texts.finish_as_text(nulls),
            Values::Bytes(Texts { ends, bytes }) => {
                Arc::new(BinaryArray::new(offsets(ends), take(bytes).into(), nulls))
            }
            Values::Words(words) => words.finish(nulls),
            Values::List(ends, field, elements) => Arc::new(ListArray::new(
                field.clone(),
                offsets(ends),
                elements.finish(),
                nulls,
            )),
            Values::Structure(fields, members) => {
                let members = members.iter_mut().map(Self::finish).collect();
                Arc::new(StructArray::new(fields.clone(), members, nulls))
            }
        }
    }
}

impl From<i64> for Cell<'_> {
    fn from(value: i64) -> Self {
        Self::Signed(value)
    }
}

impl From<u64> for Cell<'_> {
    fn from(value: u64) -> Self {
        Self::Unsigned(value)
    }
}

impl From<u32> for Cell<'_> {
    fn from(value: u32) -> Self {
        Self::Signed(value.into())
    }
}

impl<'a> From<&'a str> for Cell<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text.as_bytes())
    }
}

impl<'a, T: Into<Cell<'a>>> From<Option<T>> for Cell<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

/// As the manual spells it.
pub fn type_name(ty: &DataType) -> String {
    match ty {
        DataType::Utf8 => "text".into(),
        DataType::List(element) => format!("list<{}>", type_name(element.data_type())),
        DataType::Struct(fields) => {
            let members = fields
                .iter()
                .map(|it| format!("{}: {}", it.name(), type_name(it.data_type())));
            format!("struct<{}>", Vec::from_iter(members).join(", "))
        }
        other => other.to_string().to_lowercase(),
    }
}
