//! JSON values that know their place in the text, and report it when they are not as expected.
//!
//! A value stays unparsed until it is asked for, and then opens by one level only. So integers are
//! exact at any width, and the depth of the text costs no stack.

use std::borrow::Cow;
use std::fmt;
use std::ops::RangeInclusive;

use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::report::Report;
use crate::metadata::Severity;

#[derive(Clone, Copy)]
pub struct Value<'a> {
    /// A slice of the metadata text.
    pub raw: &'a str,
    pub report: &'a Report,
}

pub struct Property<'a> {
    pub name: Cow<'a, str>,
    pub key: Value<'a>,
    pub value: Value<'a>,
}

impl<'a> Value<'a> {
    fn part(self, raw: &'a RawValue) -> Self {
        let raw = raw.get();
        Self { raw, ..self }
    }

    pub fn is_null(self) -> bool {
        self.raw == "null"
    }

    pub fn is_before(self, other: Self) -> bool {
        self.raw.as_ptr() < other.raw.as_ptr()
    }

    /// Also takes the likes of `8.0`, as a departure.
    pub fn as_integer(self) -> Option<i128> {
        let Some((whole, fraction)) = self.raw.split_once('.') else {
            return self.raw.parse().ok();
        };
        let whole = whole
            .parse()
            .ok()
            .filter(|_| fraction.bytes().all(|digit| digit == b'0'))?;
        self.reject::<()>(Severity::Departure, format_args!("the integer {whole}"));
        Some(whole)
    }

    pub fn as_text(self) -> Option<Cow<'a, str>> {
        let inside = self.raw.strip_prefix('"')?.strip_suffix('"')?;
        if inside.contains('\\') {
            serde_json::from_str(self.raw).ok().map(Cow::Owned)
        } else {
            Some(Cow::Borrowed(inside))
        }
    }

    pub fn as_array(self) -> Option<Vec<Self>> {
        let elements: Vec<&RawValue> = serde_json::from_str(self.raw).ok()?;
        Some(elements.into_iter().map(|raw| self.part(raw)).collect())
    }

    /// In the order of the text, with any repeated names.
    pub fn as_properties(self) -> Option<Vec<Property<'a>>> {
        let mut reader = serde_json::Deserializer::from_str(self.raw);
        reader.deserialize_map(Properties(self)).ok()
    }

    /// Looks a property up without reporting anything.
    pub fn get(self, name: &str) -> Option<Self> {
        let mut properties = self.as_properties()?.into_iter();
        Some(properties.find(|property| property.name == name)?.value)
    }

    pub fn error(self, code: &'static str, message: impl fmt::Display) {
        self.flag(Severity::Error, code, message);
    }

    pub fn departure(self, code: &'static str, message: impl fmt::Display) {
        self.flag(Severity::Departure, code, message);
    }

    pub fn flag(self, severity: Severity, code: &'static str, message: impl fmt::Display) {
        self.report.add(severity, code, self.raw, message, None);
    }

    /// Reports that this fragment defines `what` again. The `earlier` one holds.
    pub fn repeats(self, earlier: Self, what: impl fmt::Display) {
        let code = "duplicate-fragment";
        if self.raw == earlier.raw {
            self.departure(code, "this repeats an earlier fragment, and is ignored");
        } else {
            self.error(code, format_args!("there is already {what}"));
        }
    }

    /// Reports that this is not what was `expected`.
    pub fn reject<T>(self, severity: Severity, expected: impl fmt::Display) -> Option<T> {
        let code = "invalid-value";
        self.flag(
            severity,
            code,
            format_args!("found {self}, expected {expected}"),
        );
        None
    }

    pub fn text(self, severity: Severity) -> Option<Cow<'a, str>> {
        self.as_text().or_else(|| self.reject(severity, "a string"))
    }

    pub fn array(self, severity: Severity) -> Option<Vec<Self>> {
        self.as_array()
            .or_else(|| self.reject(severity, "an array"))
    }

    pub fn properties(self, severity: Severity) -> Option<Vec<Property<'a>>> {
        self.as_properties()
            .or_else(|| self.reject(severity, "an object"))
    }

    pub fn integer<T>(self, severity: Severity, range: RangeInclusive<T>) -> Option<T>
    where
        T: TryFrom<i128> + PartialOrd + fmt::Display,
    {
        let number = self
            .as_integer()
            .and_then(|number| T::try_from(number).ok());
        number.filter(|number| range.contains(number)).or_else(|| {
            let (low, high) = (range.start(), range.end());
            self.reject(severity, format_args!("an integer from {low} to {high}"))
        })
    }

    pub fn unsigned(self, severity: Severity) -> Option<u64> {
        self.integer(severity, 0..=u64::MAX)
    }

    /// The meaning of a string that must be among `choices`.
    pub fn choice<T: Copy>(self, severity: Severity, choices: &[(&str, T)]) -> Option<T> {
        self.as_choice(choices).or_else(|| {
            let names = choices.iter().map(|(name, _)| format!("\"{name}\""));
            let names = names.collect::<Vec<_>>().join(", ");
            self.reject(severity, format_args!("one of {names}"))
        })
    }

    pub fn as_choice<T: Copy>(self, choices: &[(&str, T)]) -> Option<T> {
        let text = self.as_text()?;
        Some(choices.iter().find(|(name, _)| *name == text)?.1)
    }
}

/// The value on one short line.
impl fmt::Display for Value<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 60;
        let mut characters = self.raw.chars();
        let head: String = characters.by_ref().take(SHOWN).collect();
        let words: Vec<_> = head.split_whitespace().collect();
        let more = if characters.next().is_some() {
            "..."
        } else {
            ""
        };
        write!(
            out,
            "{}{more}",
            words.join(" ").replace(char::is_control, "?")
        )
    }
}

struct Properties<'a>(Value<'a>);

impl<'a> Visitor<'a> for Properties<'a> {
    type Value = Vec<Property<'a>>;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("an object")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<Self::Value, M::Error> {
        let mut properties = Vec::new();
        while let Some((key, value)) = map.next_entry()? {
            let (key, value) = (self.0.part(key), self.0.part(value));
            // Half of a surrogate pair is JSON, but no text: it stays as it was written.
            let name = key.as_text().unwrap_or(Cow::Borrowed(key.raw));
            properties.push(Property { name, key, value });
        }
        Ok(properties)
    }
}

/// An object whose properties the specification lists. Those never asked for are unknown ones.
pub struct Object<'a> {
    pub value: Value<'a>,
    properties: Vec<Property<'a>>,
    known: Vec<&'static str>,
}

impl<'a> Object<'a> {
    pub fn new(value: Value<'a>, severity: Severity) -> Option<Self> {
        Some(Self {
            value,
            properties: value.properties(severity)?,
            known: Vec::new(),
        })
    }

    fn find(&mut self, name: &'static str) -> Option<Value<'a>> {
        self.known.push(name);
        let mut found = self.properties.iter().filter(|found| found.name == name);
        let first = found.next()?.value;
        for Property { key, value, .. } in found {
            let code = "duplicate-property";
            if value.raw == first.raw {
                key.departure(code, "found this property twice, expected it once");
            } else {
                key.error(
                    code,
                    format_args!("found both {first} and {value}, expected one"),
                );
            }
        }
        Some(first)
    }

    pub fn optional(&mut self, name: &'static str) -> Option<Value<'a>> {
        let value = self.find(name)?;
        if value.is_null() {
            return value.reject(Severity::Departure, "a value, or no such property");
        }
        Some(value)
    }

    pub fn required(&mut self, name: &'static str, severity: Severity) -> Option<Value<'a>> {
        let value = self.find(name);
        if value.is_none() {
            let message = format_args!("the required property \"{name}\" is missing");
            self.value.flag(severity, "missing-property", message);
        }
        value
    }

    /// An optional string that decoding does not need.
    pub fn label(&mut self, name: &'static str) -> Option<String> {
        Some(self.optional(name)?.text(Severity::Departure)?.into_owned())
    }

    /// Checks the two properties that most objects may have, and returns the attributes.
    pub fn annotations(&mut self) -> Option<Value<'a>> {
        for extension in self.extensions() {
            let message = format_args!("the preamble does not declare the extension {extension}");
            extension.error("undeclared-extension", message);
        }
        self.attributes()
    }

    pub fn attributes(&mut self) -> Option<Value<'a>> {
        let attributes = self.optional("attributes")?;
        attributes.properties(Severity::Departure)?;
        Some(attributes)
    }

    /// The names of the object's extensions, over all namespaces.
    pub fn extensions(&mut self) -> Vec<Value<'a>> {
        let open = |value: Value<'a>| value.properties(Severity::Error).unwrap_or_default();
        let namespaces = self.optional("extensions").map(open).unwrap_or_default();
        let extensions = namespaces
            .iter()
            .flat_map(|namespace| open(namespace.value));
        extensions.map(|extension| extension.key).collect()
    }

    pub fn report_unknown(&self) {
        for Property { name, key, .. } in &self.properties {
            if !self.known.contains(&name.as_ref()) {
                let message = format_args!("found the unknown property {key}, which is ignored");
                let help = format!("the properties here are {}", self.known.join(", "));
                let code = "unknown-property";
                key.report
                    .add(Severity::Departure, code, key.raw, message, Some(help));
            }
        }
    }
}
