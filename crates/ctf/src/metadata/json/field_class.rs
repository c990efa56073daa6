//! Reads a field class, or the name of an alias, into a template.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::location::Location;
use super::scalar::{self, Number, alignment};
use super::template::{Child, Length, Shape, Template};
use super::value::{Object, Value};
use super::{nesting, ranges, roles};
use crate::metadata::ByteOrder::{Big, Little};
use crate::metadata::Severity::{Departure, Error};
use crate::metadata::{Ranges, TextEncoding, limits};

#[derive(Clone, Copy)]
enum Type {
    Number(Number),
    Text(Option<Extent>),
    Blob(Extent),
    Structure,
    Array(Extent),
    Optional,
    Variant,
}

#[derive(Clone, Copy)]
enum Extent {
    Static,
    Dynamic,
}

#[rustfmt::skip]
const TYPES: [(&str, Type); 18] = [
    ("fixed-length-bit-array", Type::Number(Number::BitArray)),
    ("fixed-length-bit-map", Type::Number(Number::BitMap)),
    ("fixed-length-boolean", Type::Number(Number::Boolean)),
    ("fixed-length-unsigned-integer", Type::Number(Number::Fixed { signed: false })),
    ("fixed-length-signed-integer", Type::Number(Number::Fixed { signed: true })),
    ("fixed-length-floating-point-number", Type::Number(Number::Float)),
    ("variable-length-unsigned-integer", Type::Number(Number::Variable { signed: false })),
    ("variable-length-signed-integer", Type::Number(Number::Variable { signed: true })),
    ("null-terminated-string", Type::Text(None)),
    ("static-length-string", Type::Text(Some(Extent::Static))),
    ("dynamic-length-string", Type::Text(Some(Extent::Dynamic))),
    ("static-length-blob", Type::Blob(Extent::Static)),
    ("dynamic-length-blob", Type::Blob(Extent::Dynamic)),
    ("structure", Type::Structure),
    ("static-length-array", Type::Array(Extent::Static)),
    ("dynamic-length-array", Type::Array(Extent::Dynamic)),
    ("optional", Type::Optional),
    ("variant", Type::Variant),
];

const ENCODINGS: [(&str, TextEncoding); 5] = [
    ("utf-8", TextEncoding::Utf8),
    ("utf-16be", TextEncoding::Utf16(Big)),
    ("utf-16le", TextEncoding::Utf16(Little)),
    ("utf-32be", TextEncoding::Utf32(Big)),
    ("utf-32le", TextEncoding::Utf32(Little)),
];

pub struct Alias<'a> {
    pub fragment: Value<'a>,
    pub template: Rc<Template<'a>>,
}

#[derive(Default)]
pub struct FieldClasses<'a> {
    pub aliases: HashMap<Cow<'a, str>, Alias<'a>>,
}

type Parts<'a> = (Shape<'a>, Vec<Child<'a>>);

impl<'a> FieldClasses<'a> {
    /// `level` is 1 for a field class that is inside no other.
    pub fn read(&self, value: Value<'a>, level: usize) -> Rc<Template<'a>> {
        let template = match value.as_text() {
            Some(name) => self.alias(&name, value, level),
            None if value.raw.starts_with('{') => self.definition(value, level),
            None => value.reject(Error, "a field class, or the name of an alias"),
        };
        template.unwrap_or_else(Template::invalid)
    }

    fn alias(&self, name: &str, value: Value<'a>, level: usize) -> Option<Rc<Template<'a>>> {
        let Some(alias) = self.aliases.get(name) else {
            let message = format_args!("no earlier field class alias is named {value}");
            value.error("unknown-alias", message);
            return None;
        };
        if value.is_before(alias.fragment) {
            let message = format_args!("the alias {value} is defined later, expected it earlier");
            value.departure("fragment-order", message);
        }
        check_level(value, level - 1 + alias.template.depth)?;
        Some(Rc::clone(&alias.template))
    }

    fn definition(&self, value: Value<'a>, level: usize) -> Option<Rc<Template<'a>>> {
        // A shorter text cannot pass the limit, and most are shorter.
        if level == 1 && value.raw.len() > limits::NESTING * r#"{"field-class":}"#.len() {
            check_level(value, nesting::levels(value.raw))?;
        }
        check_level(value, level)?;
        let errors = value.report.errors();
        let object = &mut Object::new(value, Error)?;
        let (shape, children) = match object.required("type", Error)?.choice(Error, &TYPES)? {
            Type::Number(number) => (scalar::read(object, number), Vec::new()),
            Type::Text(extent) => (text(object, extent), Vec::new()),
            Type::Blob(extent) => (blob(object, extent), Vec::new()),
            Type::Structure => self.structure(object, level),
            Type::Array(extent) => self.array(object, extent, level),
            Type::Optional => self.optional(object, level),
            Type::Variant => self.variant(object, level),
        };
        object.annotations();
        object.report_unknown();
        Some(Template::new(
            shape,
            children,
            value.report.errors() > errors,
        ))
    }

    fn inner(&self, object: &mut Object<'a>, name: &'static str, level: usize) -> Rc<Template<'a>> {
        let value = object.required(name, Error);
        value.map_or_else(Template::invalid, |value| self.read(value, level + 1))
    }

    fn structure(&self, object: &mut Object<'a>, level: usize) -> Parts<'a> {
        let min_align = alignment(object, "minimum-alignment");
        let members = object
            .optional("member-classes")
            .and_then(|value| value.array(Error));
        let mut children = Vec::new();
        let mut places = HashMap::new();
        for mut member in members
            .into_iter()
            .flatten()
            .filter_map(|value| Object::new(value, Error))
        {
            let name = member.required("name", Error);
            let text = name.and_then(|name| name.text(Error));
            let template = self.inner(&mut member, "field-class", level);
            member.annotations();
            member.report_unknown();
            if let Some((name, text)) = name.zip(text.clone())
                && places.insert(text.clone(), Some(children.len())).is_some()
            {
                places.insert(text, None);
                name.departure(
                    "duplicate-name",
                    format_args!("two members are named {name}"),
                );
            }
            children.push(Child::new(text, Ranges::new(), template));
        }
        (Shape::Structure { min_align, places }, children)
    }

    fn array(&self, object: &mut Object<'a>, extent: Extent, level: usize) -> Parts<'a> {
        let min_align = alignment(object, "minimum-alignment");
        let length = length(object, extent);
        let element = self.inner(object, "element-field-class", level);
        let children = vec![Child::new(None, Ranges::new(), element)];
        (Shape::Array { min_align, length }, children)
    }

    fn optional(&self, object: &mut Object<'a>, level: usize) -> Parts<'a> {
        let selector = selector(object);
        let ranges = object.optional("selector-field-ranges");
        let ranges = ranges.map(|value| ranges::range_set(value, Error, true));
        let content = self.inner(object, "field-class", level);
        let children = vec![Child::new(None, Ranges::new(), content)];
        (Shape::Optional(selector, ranges), children)
    }

    fn variant(&self, object: &mut Object<'a>, level: usize) -> Parts<'a> {
        let selector = selector(object);
        let options = object.required("options", Error).and_then(|value| {
            let options = value.as_array().filter(|options| !options.is_empty());
            options.or_else(|| value.reject(Error, "an array of at least one option"))
        });
        let mut children = Vec::new();
        let mut values = Vec::new();
        let mut names = HashSet::new();
        for mut option in options
            .into_iter()
            .flatten()
            .filter_map(|value| Object::new(value, Error))
        {
            let name = option.optional("name");
            let text = name.and_then(|name| name.text(Departure));
            if let Some((name, text)) = name.zip(text.clone())
                && !names.insert(text)
            {
                name.departure(
                    "duplicate-name",
                    format_args!("two options are named {name}"),
                );
            }
            let ranges = option.required("selector-field-ranges", Error);
            values.push(ranges.unwrap_or(option.value));
            let ranges = ranges.map(|value| ranges::range_set(value, Error, true));
            let template = self.inner(&mut option, "field-class", level);
            option.annotations();
            option.report_unknown();
            children.push(Child::new(text, ranges.unwrap_or_default(), template));
        }
        let sets = children.iter().map(|child| &child.ranges);
        if let Some((first, second, shared)) = ranges::overlap(sets) {
            let earlier = values[first];
            let message = format_args!("{shared} also selects an earlier option, by {earlier}");
            values[second].error("overlapping-options", message);
        }
        (Shape::Variant(selector), children)
    }
}

fn check_level(value: Value, level: usize) -> Option<()> {
    let most = limits::NESTING;
    if level > most {
        let message = format_args!("field classes are nested beyond the limit of {most} levels");
        value.error("nesting-limit", message);
    }
    (level <= most).then_some(())
}

fn selector<'a>(object: &mut Object<'a>) -> Option<Location<'a>> {
    Location::read(object.required("selector-field-location", Error)?)
}

fn length<'a>(object: &mut Object<'a>, extent: Extent) -> Length<'a> {
    let length = match extent {
        Extent::Static => {
            let length = object.required("length", Error);
            length
                .and_then(|value| value.unsigned(Error))
                .map(Length::Static)
        }
        Extent::Dynamic => {
            let location = object.required("length-field-location", Error);
            location.and_then(Location::read).map(Length::Dynamic)
        }
    };
    length.unwrap_or(Length::Invalid)
}

fn text<'a>(object: &mut Object<'a>, extent: Option<Extent>) -> Shape<'a> {
    let length = extent.map(|extent| length(object, extent));
    let encoding = object.optional("encoding");
    let encoding = encoding.and_then(|value| value.choice(Error, &ENCODINGS));
    Shape::Text(length, encoding.unwrap_or(TextEncoding::Utf8))
}

fn blob<'a>(object: &mut Object<'a>, extent: Extent) -> Shape<'a> {
    object.label("media-type");
    let roles = match extent {
        Extent::Static => roles::read(object, &roles::OF_BLOBS),
        Extent::Dynamic => Vec::new(),
    };
    Shape::Blob(length(object, extent), roles)
}
