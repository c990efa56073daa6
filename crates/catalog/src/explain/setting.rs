//! The platform that an answer is given for, and how much of it was assumed.

use super::elsewhere::{self, Read};
use super::line::{Value, integer};
use super::{Alternative, FieldAnswer};
use crate::entry::FieldEntry;
use crate::meaning::{Meaning, Shape};
use crate::platform::{CURRENT_KERNEL, CURRENT_LTTNG, Dimensions, Platform, Rtos, Tracer};
use crate::volume::Volume;

/// Beside other fields, a decoder's values are listed only if there are no more than this.
const SHORT_LIST: usize = 16;

const LONG: Shape = Shape::Integer {
    bits: 64,
    signed: true,
};

pub(super) struct Setting {
    pub platform: Platform,
    pub volume: Volume,
    assumed: Dimensions,
    /// What the answer so far depends on.
    used: Dimensions,
    is_foreign: bool,
}

/// What a query says of one field.
#[derive(Clone, Copy, Default)]
pub(super) struct Given<'a> {
    pub value: Option<&'a Value<'a>>,
    pub related: Option<i128>,
    /// The field belongs to a 32-bit program's system call.
    pub compat: bool,
    /// The query is about this field alone.
    pub is_alone: bool,
}

impl Setting {
    /// `kernel_names` says that the query is spelt as perf and ftrace do.
    pub(super) fn new(volume: Volume, known: Option<&Platform>, kernel_names: bool) -> Self {
        let rtos = match volume {
            Volume::Linux => return Self::of_linux(known, kernel_names),
            Volume::Flow => {
                return Self {
                    volume,
                    ..Self::of_linux(None, true)
                };
            }
            Volume::Rtems => Rtos::Rtems,
            Volume::Zephyr => Rtos::Zephyr,
            Volume::OtherRtos => Rtos::Custom,
        };
        Self {
            platform: Platform::of_rtos(rtos),
            volume,
            assumed: Dimensions::default(),
            used: Dimensions::default(),
            is_foreign: false,
        }
    }

    fn of_linux(known: Option<&Platform>, kernel_names: bool) -> Self {
        let tracer = if kernel_names {
            Tracer::Kernel
        } else {
            Tracer::Lttng(CURRENT_LTTNG)
        };
        let (platform, assumed) = known.unwrap_or(&Platform::default()).completed(tracer);
        Self {
            platform,
            volume: Volume::Linux,
            assumed,
            used: Dimensions::default(),
            is_foreign: known.is_some_and(Platform::is_foreign),
        }
    }

    /// The assumptions that mattered.
    pub(super) fn assumptions(&self) -> Vec<String> {
        let tracer = if self.platform.uses_kernel_names() {
            "perf or ftrace".into()
        } else {
            format!("LTTng {CURRENT_LTTNG}")
        };
        [
            (
                self.is_foreign,
                "Linux, which this trace is not from".into(),
            ),
            (
                self.assumed.kernel && self.used.kernel,
                format!("Linux {CURRENT_KERNEL}"),
            ),
            (self.assumed.tracer && self.used.tracer, tracer),
            (
                self.assumed.architecture && self.used.architecture,
                self.platform.abis().names().concat(),
            ),
        ]
        .into_iter()
        .filter_map(|(matters, assumption)| matters.then_some(assumption))
        .collect()
    }

    /// A reading here, and those elsewhere that differ.
    pub(super) fn read(
        &mut self,
        varies: Dimensions,
        read: Read,
    ) -> (Option<String>, Vec<Alternative>) {
        let (alternatives, depends) = elsewhere::compare(&self.platform, varies, read);
        self.used = self.used.or(depends);
        (read(&self.platform), alternatives)
    }

    pub(super) fn field(
        &mut self,
        name: &str,
        entry: Option<FieldEntry>,
        given: Given,
    ) -> FieldAnswer {
        let mut answer = FieldAnswer {
            name: name.to_owned(),
            raw: given.value.map(raw_text),
            ..FieldAnswer::default()
        };
        let Some(entry) = entry else {
            return answer;
        };
        answer.meaning = Some(entry.meaning().to_owned());
        (answer.unit, answer.only) = (entry.unit(), entry.only());
        answer.also = entry
            .spellings()
            .filter(|it| *it != name && !name.ends_with(it))
            .collect();
        answer.values = entry.special_values();
        let varies = Dimensions::of(entry.decoders());
        if let Some(value) = given.value {
            (answer.reading, answer.elsewhere) =
                self.read(varies, &|platform| reading(platform, entry, value, given));
        }
        let values = Meaning::of_field(&self.platform, entry, given.compat, LONG)
            .map(|meaning| meaning.values());
        let fits = |values: &Vec<_>| values.len() <= SHORT_LIST || given.is_alone;
        if let Some(values) =
            values.filter(|values| values.len() > answer.values.len() && fits(values))
        {
            answer.values = values;
            self.used = self.used.or(varies);
        }
        answer
    }
}

fn raw_text(value: &Value) -> String {
    match value {
        Value::Scalar(text) => (*text).to_owned(),
        Value::Array(elements) => format!("[{}]", elements.join(", ")),
    }
}

fn reading(platform: &Platform, field: FieldEntry, value: &Value, given: Given) -> Option<String> {
    let mut text = String::new();
    let meaning = |shape| Meaning::of_field(platform, field, given.compat, shape);
    let described = match value {
        Value::Scalar(raw) => {
            let number = integer(raw)?;
            let meaning = meaning(likely_shape(number))?;
            let meaning = if raw.contains(['x', 'X']) {
                meaning.in_hexadecimal()
            } else {
                meaning
            };
            meaning.describe(number, given.related, &mut text)
        }
        Value::Array(elements) => {
            let elements = elements
                .iter()
                .map(|text| integer(text)?.try_into().ok())
                .collect::<Option<Vec<u64>>>()?;
            // Only one width makes an address of a given number of elements.
            [8, 16, 32]
                .into_iter()
                .filter(|bits| elements.iter().all(|element| element >> bits == 0))
                .filter_map(|bits| {
                    meaning(Shape::Array {
                        len: elements.len() as u64,
                        bits,
                    })
                })
                .any(|meaning| meaning.describe_array(&elements, &mut text))
        }
    };
    described.then_some(text)
}

/// Text does not show a field's width. A value that 32 bits can hold with the top one set is taken to have 32.
fn likely_shape(value: i128) -> Shape {
    match (i32::try_from(value), u32::try_from(value)) {
        (Ok(_), Err(_)) => Shape::Integer {
            bits: 32,
            signed: true,
        },
        (Err(_), Ok(_)) => Shape::Integer {
            bits: 32,
            signed: false,
        },
        _ => LONG,
    }
}
