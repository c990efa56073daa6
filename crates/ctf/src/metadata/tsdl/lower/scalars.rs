//! Integers, floating-point numbers, strings and enumerations.

use std::rc::Rc;

use super::super::ast::{self, Body, Span, Value};
use super::super::report::Quoted;
use super::Lowering;
use super::attributes::Attributes;
use super::names::Namespace;
use super::types::{ClockMap, Integer, Labels, Layout, Shape, Summary, Type, text_weight};
use crate::metadata::{Mapping, Severity, limits};

#[rustfmt::skip]
const BASES: [(&str, u8); 14] = [
    ("decimal", 10), ("dec", 10), ("d", 10), ("i", 10), ("u", 10),
    ("hexadecimal", 16), ("hex", 16), ("x", 16), ("p", 16),
    ("octal", 8), ("oct", 8), ("o", 8),
    ("binary", 2), ("b", 2),
];

impl<'a> Lowering<'a, '_> {
    pub(super) fn integer(&mut self, body: &'a Body<'a>, head: Span) -> Option<Type<'a>> {
        let names = [
            "size",
            "align",
            "signed",
            "encoding",
            "base",
            "byte_order",
            "map",
        ];
        let Attributes { values, sound } = self.attributes(body, "integer", names);
        let [size, align, signed, encoding, base, byte_order, map] = values;
        let bits = self
            .required(size, "size", head, sound)
            .and_then(|size| self.integer_size(size));
        let layout = self.layout(bits, align, byte_order);
        let signed = signed.map_or(Some(false), |value| {
            self.boolean(Severity::Error, "signed", value)
        });
        let is_character = encoding.is_some_and(|value| self.is_text_encoding(value));
        let base = base.map_or(10, |value| self.base(value));
        let clock = map.map_or(ClockMap::Unmapped, |value| self.mapped_clock(value));
        let integer = Integer {
            layout: layout?,
            signed: signed?,
            base,
            is_character,
            clock,
        };
        let clock = match clock {
            ClockMap::To(index) => Some(index),
            ClockMap::Unmapped | ClockMap::Unusable => None,
        };
        sound.then_some(Type {
            shape: Shape::Integer(integer, None),
            summary: Summary {
                clock,
                ..Summary::LEAF
            },
        })
    }

    fn required(
        &mut self,
        value: Option<&'a Value<'a>>,
        name: &str,
        head: Span,
        sound: bool,
    ) -> Option<&'a Value<'a>> {
        if value.is_none() && sound {
            let message = format!("this type has no `{name}`");
            let help = format!("add `{name} = N;`, with a number of bits");
            self.report
                .error("missing-attribute", head, message)
                .help(help);
        }
        value
    }

    fn integer_size(&mut self, size: &Value<'_>) -> Option<u32> {
        let bits = self.number("size", size, "a number of bits, one or more", |bits| {
            bits > 0
        })?;
        let bits = u32::try_from(bits)
            .ok()
            .filter(|&bits| bits <= limits::INTEGER_BITS);
        if bits.is_none() {
            let message = format!("integers are limited to {} bits", limits::INTEGER_BITS);
            self.report.error("too-wide", size.span, message);
        }
        bits
    }

    fn layout(
        &mut self,
        bits: Option<u32>,
        align: Option<&Value<'_>>,
        byte_order: Option<&Value<'_>>,
    ) -> Option<Layout> {
        let native = Some(self.native_order);
        let byte_order = byte_order.map_or(native, |value| self.byte_order(value, native));
        let align = match align {
            Some(value) => self.alignment(value)?,
            None if bits? % 8 == 0 => 8,
            None => 1,
        };
        Some(Layout {
            bits: bits?,
            align,
            byte_order: byte_order?,
        })
    }

    fn base(&mut self, value: &Value<'_>) -> u8 {
        let base = match value.integer() {
            Some(base @ (2 | 8 | 10 | 16)) => Some(base as u8),
            _ => self.keyword(value, &BASES),
        };
        base.unwrap_or_else(|| {
            let wanted = "2, 8, 10, 16 or a name for one of them, such as `hex`";
            self.wrong_value(Severity::Departure, "base", value, wanted);
            10
        })
    }

    fn is_text_encoding(&mut self, value: &Value<'_>) -> bool {
        // This common spelling is no identifier, so it can only be written in quotes.
        if value
            .text()
            .is_some_and(|text| text.eq_ignore_ascii_case("UTF-8"))
        {
            return true;
        }
        let table = [("none", false), ("UTF8", true), ("ASCII", true)];
        self.keyword(value, &table).unwrap_or_else(|| {
            self.wrong_value(
                Severity::Departure,
                "encoding",
                value,
                "`none`, `UTF8` or `ASCII`",
            );
            false
        })
    }

    pub(super) fn float(&mut self, body: &'a Body<'a>, head: Span) -> Option<Type<'a>> {
        let names = ["exp_dig", "mant_dig", "align", "byte_order"];
        let Attributes { values, sound } = self.attributes(body, "floating_point", names);
        let [exponent, mantissa, align, byte_order] = values;
        let digits = [("exp_dig", exponent), ("mant_dig", mantissa)].map(|(name, value)| {
            let value = self.required(value, name, head, sound)?;
            self.unsigned(name, value)
        });
        let bits = match digits {
            [Some(5), Some(11)] => Some(16),
            [Some(8), Some(24)] => Some(32),
            [Some(11), Some(53)] => Some(64),
            [Some(15), Some(113)] => Some(128),
            [Some(exponent), Some(mantissa)] => {
                let message = format!(
                    "no IEEE 754 binary format has `exp_dig` {exponent} and `mant_dig` {mantissa}"
                );
                let help = "the formats are 5 and 11, 8 and 24 (`float`), 11 and 53 (`double`), 15 and 113";
                self.report.error("unknown-float", head, message).help(help);
                None
            }
            _ => None,
        };
        let layout = self.layout(bits, align, byte_order)?;
        sound.then_some(Type {
            shape: Shape::Float(layout),
            summary: Summary::LEAF,
        })
    }

    pub(super) fn string(&mut self, body: Option<&'a Body<'a>>) -> Option<Type<'a>> {
        let found = body.map(|body| self.attributes(body, "string", ["encoding"]));
        if let Some(encoding) = found.as_ref().and_then(|found| found.values[0]) {
            // Only checked: ASCII is a part of UTF-8.
            self.is_text_encoding(encoding);
        }
        found.is_none_or(|found| found.sound).then_some(Type {
            shape: Shape::String,
            summary: Summary::LEAF,
        })
    }

    pub(super) fn enumeration(
        &mut self,
        syntax: &'a ast::Enum<'a>,
        head: Span,
    ) -> Option<Type<'a>> {
        let Some(enumerators) = &syntax.enumerators else {
            let name = syntax.name.as_ref()?;
            return self.named(Namespace::Enum, &name.text, name.span);
        };
        if enumerators.is_empty() && syntax.complete {
            let reported =
                self.report
                    .departure("empty-enum", head, "this enumeration has no labels");
            reported.help("add a label, or use the integer type alone");
        }
        let ty = self
            .container(syntax, head)
            .and_then(|(integer, mut summary)| {
                let labels = self.labels(enumerators, integer)?;
                let weights = enumerators
                    .iter()
                    .map(|each| 1 + text_weight(&each.label.text));
                summary.weight += weights.sum::<usize>();
                let shape = Shape::Integer(integer, Some(Rc::new(labels)));
                syntax.complete.then_some(Type { shape, summary })
            });
        if let Some(name) = &syntax.name {
            self.define(Namespace::Enum, name, ty.clone());
        }
        ty
    }

    fn container(&mut self, syntax: &'a ast::Enum<'a>, head: Span) -> Option<(Integer, Summary)> {
        let (ty, span) = match &syntax.container {
            Some(container) => (self.ty(container)?, container.head),
            None if self.is_defined(Namespace::Alias, "int") => {
                (self.named(Namespace::Alias, "int", head)?, head)
            }
            None => {
                let message = "this enumeration names no integer type, and `int` is not declared";
                let help = "name one, as in `enum : uint8_t { ... }`";
                self.report.error("unknown-type", head, message).help(help);
                return None;
            }
        };
        match ty.shape {
            Shape::Integer(integer, None) if integer.layout.bits <= 64 => {
                Some((integer, ty.summary))
            }
            _ => {
                let message = "an enumeration must be based on an integer of at most 64 bits";
                self.report.error("enum-container", span, message);
                None
            }
        }
    }

    fn labels(
        &mut self,
        enumerators: &'a [ast::Enumerator<'a>],
        integer: Integer,
    ) -> Option<Labels<'a>> {
        let mut labels = Labels::default();
        labels.index.reserve(enumerators.len());
        let mut sound = true;
        let mut next = 0;
        for enumerator in enumerators {
            let low = enumerator
                .low
                .as_ref()
                .map_or(Some(next), |value| self.label_value(value));
            let high = enumerator
                .high
                .as_ref()
                .map_or(low, |value| self.label_value(value));
            let (Some(low), Some(high)) = (low, high) else {
                sound = false;
                continue;
            };
            next = high + 1;
            let label = &*enumerator.label.text;
            let Some(range) = self.label_range(&enumerator.label, low, high, integer) else {
                continue;
            };
            let index = *labels.index.entry(label).or_insert(labels.mappings.len());
            match labels.mappings.get_mut(index) {
                Some(mapping) => mapping.ranges.push(range),
                None => labels.mappings.push(Mapping {
                    label: label.to_owned(),
                    ranges: vec![range],
                }),
            }
        }
        sound.then_some(labels)
    }

    fn label_value(&mut self, value: &Value<'_>) -> Option<i128> {
        let number = value.integer();
        if number.is_none() && !matches!(value.kind, ast::ValueKind::Invalid) {
            self.report.error(
                "invalid-value",
                value.span,
                "the value of a label must be an integer",
            );
        }
        number
    }

    fn label_range(
        &mut self,
        label: &ast::Name<'_>,
        mut low: i128,
        mut high: i128,
        integer: Integer,
    ) -> Option<(i128, i128)> {
        let bits = integer.layout.bits;
        let least = if integer.signed {
            -1i128 << (bits - 1)
        } else {
            0
        };
        let most = least + (1i128 << bits) - 1;
        let shown = Quoted(&label.text);
        if let Some(value) = [low, high]
            .into_iter()
            .find(|value| !(least..=most).contains(value))
        {
            let message = format!(
                "the value {value} of {shown} is outside its type's range, {least} to {most}"
            );
            self.report.departure("enum-range", label.span, message);
            // Tracers hold these values in 64 bits, and may print them with the wrong sign.
            let wrap = |value: i128| match integer.signed {
                true => i128::from(value as i64),
                false => i128::from(value as u64),
            };
            if wrap(low) <= wrap(high) {
                (low, high) = (wrap(low), wrap(high));
            }
        }
        if low > high {
            let message = format!("the range of {shown} runs backwards, and holds no value");
            self.report
                .departure("enum-range", label.span, message)
                .help("put the lower bound first");
            return None;
        }
        Some((low, high))
    }
}
