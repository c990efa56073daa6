//! A field's value in words: the catalogue's or, where that is unsure, the trace's own.

use std::sync::Arc;

use sillage_catalog::{Meaning, Platform, Shape};
use sillage_model::{Event, EventClass, Field, Gloss, Scope, Type, Value, View};

use crate::calls::Edge;

/// The longest array that has one meaning as a whole: an IPv6 address, byte by byte.
const MAX_ELEMENTS: usize = 16;

/// What a descriptor is said to be when the trace does not tell.
pub const NO_PATH: &str = "path not recorded";

#[derive(Clone)]
pub struct Words {
    meaning: Option<Meaning>,
    related: Option<Field>,
    gloss: Option<Arc<dyn Gloss>>,
    has_labels: bool,
    /// It is a file descriptor, or registers that may hold some.
    has_descriptors: bool,
}

impl Words {
    /// `path` names the field without array indexes. `None` if no value of it has words.
    pub fn of(
        platform: &Platform,
        class: &EventClass,
        scope: Scope,
        path: &str,
        ty: &Type,
    ) -> Option<Self> {
        let mut glosses = class.glosses.iter();
        let gloss = glosses.find(|gloss| gloss.scope == scope && gloss.path == path);
        let gloss = gloss.map(|found| Arc::clone(&found.gloss));
        let only_gloss = || {
            Some(Self {
                meaning: None,
                related: None,
                gloss: Some(gloss.clone()?),
                has_labels: false,
                has_descriptors: false,
            })
        };
        let (shape, has_labels) = match ty {
            Type::Integer(integer) | Type::BitArray(integer) if integer.bits <= 64 => (
                Shape::Integer {
                    bits: integer.bits,
                    signed: integer.signed,
                },
                !integer.labels.is_empty(),
            ),
            Type::Array(array) => match (&array.element, array.length) {
                (Type::Integer(element), len @ (None | Some(..=MAX_ELEMENTS)))
                    if element.bits <= 64 =>
                {
                    (
                        Shape::Array {
                            len: len.unwrap_or(0) as u64,
                            bits: element.bits,
                        },
                        false,
                    )
                }
                _ => return only_gloss(),
            },
            _ => return only_gloss(),
        };
        let place = match scope {
            Scope::Payload => sillage_catalog::Scope::Payload,
            _ => sillage_catalog::Scope::Context,
        };
        let is_hexadecimal = matches!(ty, Type::Integer(integer) if integer.base == 16);
        let meaning = Meaning::of(platform, &class.name, place, path, shape).map(|meaning| {
            if is_hexadecimal {
                meaning.in_hexadecimal()
            } else {
                meaning
            }
        });
        let related = meaning
            .as_ref()
            .and_then(Meaning::related)
            .and_then(|sibling| {
                let parent = path
                    .rsplit_once('.')
                    .map_or(String::new(), |(parent, _)| format!("{parent}."));
                class.field_in(scope, &(parent + sibling))
            });
        let has_descriptors = scope == Scope::Payload
            && Edge::of(platform, class).is_some_and(|edge| edge.has_descriptors_in(path));
        (meaning.is_some() || has_labels || gloss.is_some() || has_descriptors).then_some(Self {
            meaning,
            related,
            gloss,
            has_labels,
            has_descriptors,
        })
    }

    /// The value of the other field that the reading depends on.
    #[inline]
    pub fn related(&self, event: &Event<'_>) -> Option<i128> {
        event.integer(self.related.as_ref()?)
    }

    pub fn has_related(&self) -> bool {
        self.related.is_some()
    }

    /// Values that certainly have no words.
    pub fn silent_range(&self) -> Option<(i128, i128)> {
        self.meaning
            .as_ref()
            .filter(|_| !self.is_from_trace())?
            .silent_range()
    }

    /// Whether the same few values come again and again.
    pub fn is_enumerable(&self) -> bool {
        !self.has_descriptors
            && self.meaning.as_ref().is_none_or(Meaning::is_enumerable)
            && self.gloss.as_deref().is_none_or(Gloss::is_constant)
    }

    /// Whether the words may come from the trace, and so hold any text.
    pub fn is_from_trace(&self) -> bool {
        self.has_labels || self.is_open_ended()
    }

    /// Whether [`keywords`](Self::keywords) may lack words that a value has.
    pub fn is_open_ended(&self) -> bool {
        self.gloss.is_some() || self.has_descriptors
    }

    /// Appends the words for `view`, if it has any.
    #[inline]
    pub fn describe(&self, view: View<'_>, event: Option<&Event<'_>>, out: &mut String) -> bool {
        let Some(event) = event.filter(|_| self.has_descriptors) else {
            return self.describe_value(view, event, out);
        };
        if let Some(number) = view.integer() {
            let mut descriptors = event.descriptors();
            let Some(descriptor) = descriptors.find(|it| it.number == number as i32) else {
                return self.describe_value(view, Some(event), out);
            };
            out.push_str(descriptor.name.as_deref().unwrap_or(NO_PATH));
            return true;
        }
        let start = out.len();
        self.describe_value(view, Some(event), out);
        for descriptor in event.descriptors() {
            out.push_str(if out.len() > start { "; fd " } else { "fd " });
            out.push_str(itoa::Buffer::new().format(descriptor.number));
            out.push_str(": ");
            out.push_str(descriptor.name.as_deref().unwrap_or(NO_PATH));
        }
        out.len() > start
    }

    #[inline]
    fn describe_value(&self, view: View<'_>, event: Option<&Event<'_>>, out: &mut String) -> bool {
        let related = event.and_then(|event| self.related(event));
        let Some((gloss, event)) = self.gloss.as_ref().zip(event) else {
            return self.describe_alone(view, related, out);
        };
        let is_surer = gloss.comes_first()
            || self
                .meaning
                .as_ref()
                .is_some_and(Meaning::is_of_some_kernels);
        if is_surer {
            return gloss.describe(view, event, out) || self.describe_alone(view, related, out);
        }
        let start = out.len();
        let is_known = self.describe_alone(view, related, out) && out[start..] != *"unknown";
        let end = out.len();
        if !is_known && gloss.describe(view, event, out) {
            out.drain(start..end);
        }
        out.len() > start
    }

    #[inline]
    fn describe_alone(&self, view: View<'_>, related: Option<i128>, out: &mut String) -> bool {
        let Some(value) = view.integer() else {
            return self.describe_array(view, related, out);
        };
        if self
            .meaning
            .as_ref()
            .is_some_and(|meaning| meaning.describe(value, related, out))
        {
            return true;
        }
        let start = out.len();
        for label in labels(view) {
            if out.len() > start {
                out.push('|');
            }
            out.push_str(label);
        }
        out.len() > start
    }

    fn describe_array(&self, view: View<'_>, related: Option<i128>, out: &mut String) -> bool {
        let (Some(meaning), Value::Array(elements)) = (&self.meaning, view.value()) else {
            return false;
        };
        let (mut values, count) = ([0; MAX_ELEMENTS], elements.len());
        for (value, element) in values.iter_mut().zip(elements) {
            *value = element.integer().unwrap_or(0) as u64;
        }
        values
            .get(..count)
            .is_some_and(|values| meaning.describe_related_array(values, related, out))
    }

    /// Single words that [`is`](Self::is) knows.
    pub fn keywords(&self, ty: &Type) -> Vec<String> {
        let mut keywords = self
            .meaning
            .as_ref()
            .map(Meaning::keywords)
            .unwrap_or_default();
        if let Type::Integer(integer) | Type::BitArray(integer) = ty {
            keywords.extend(
                integer
                    .labels
                    .iter()
                    .map(|label| plain(&label.name).to_owned()),
            );
        }
        keywords
    }

    /// Whether `word` is a keyword, a label or the whole description of the value, in any case.
    pub fn is(&self, view: View<'_>, event: &Event<'_>, word: &str) -> bool {
        let related = self.related(event);
        let is_keyword = |(meaning, value): (&Meaning, i128)| meaning.is(value, related, word);
        let mut description = String::new();
        self.meaning
            .as_ref()
            .zip(view.integer())
            .is_some_and(is_keyword)
            || labels(view).any(|label| label.eq_ignore_ascii_case(plain(word)))
            || (self.has_descriptors || !is_one_word(word))
                && self.describe(view, Some(event), &mut description)
                && description.eq_ignore_ascii_case(word)
            || self.gloss.as_ref().is_some_and(|gloss| {
                description.clear();
                gloss.describe(view, event, &mut description)
                    && (description.split(['|', ',', ' ', '+']))
                        .any(|part| part.eq_ignore_ascii_case(word))
            })
    }
}

pub(crate) fn is_one_word(text: &str) -> bool {
    text.chars().all(|c| c.is_alphanumeric() || c == '_')
}

/// A label that selects a variant's option often has the underscore that escapes the option's name.
fn plain(label: &str) -> &str {
    label
        .strip_prefix('_')
        .filter(|rest| !rest.is_empty())
        .unwrap_or(label)
}

fn labels<'a>(view: View<'a>) -> impl Iterator<Item = &'a str> {
    let (enumeration, bit_array) = match view.ty {
        Type::Integer(integer) => (Some(integer.labels_of(integer.load(view.bytes))), None),
        Type::BitArray(integer) => (
            None,
            Some(integer.flags_of(integer.load(view.bytes) as u64)),
        ),
        _ => (None, None),
    };
    enumeration
        .into_iter()
        .flatten()
        .chain(bit_array.into_iter().flatten())
        .map(plain)
}
