//! `clock` blocks, and which clock an integer reads.

use std::collections::HashMap;

use super::super::ast::{Block, Value};
use super::super::report::Quoted;
use super::Lowering;
use super::attributes::{Attributes, format_uuid};
use super::types::{ClockMap, Field};
use crate::metadata::{ClockClass, ClockOrigin, Identity, Severity};

const NANOSECONDS_PER_SECOND: u64 = 1_000_000_000;

#[derive(Default)]
pub(super) struct Clocks<'a> {
    pub classes: Vec<ClockClass>,
    by_name: HashMap<&'a str, ClockMap>,
    /// Some block had an error, so the clocks that are left may not be the ones meant.
    incomplete: bool,
}

impl<'a> Lowering<'a, '_> {
    pub(super) fn clock(&mut self, block: &'a Block<'a>) {
        let names = [
            "name",
            "freq",
            "offset_s",
            "offset",
            "absolute",
            "uuid",
            "description",
            "precision",
        ];
        let Attributes { values, sound } = self.attributes(&block.body, "clock", names);
        let [
            name_value,
            frequency,
            seconds,
            cycles,
            absolute,
            uuid,
            description,
            precision,
        ] = values;
        let name = name_value.and_then(|value| self.description("name", value));
        if name_value.is_none() && sound {
            let reported = self.report.departure(
                "missing-attribute",
                block.keyword,
                "this clock has no `name`",
            );
            reported.help("add `name = NAME;`, by which integers are mapped to it");
        }
        if let Some(value) =
            precision.filter(|value| value.integer().is_none_or(|cycles| cycles < 0))
        {
            self.wrong_value(
                Severity::Departure,
                "precision",
                value,
                "a number of cycles",
            );
        }
        let is_absolute =
            absolute.and_then(|value| self.boolean(Severity::Departure, "absolute", value));
        // LTTng's offset counts from 1970, though it does not declare its clock absolute.
        let is_absolute =
            is_absolute == Some(true) || (self.env.is_lttng() && name == Some("monotonic"));
        let identity = Identity {
            namespace: None,
            name: name.map(str::to_owned),
            uid: uuid.and_then(|value| self.uuid(value)).map(format_uuid),
        };
        let description = description.and_then(|value| self.description("description", value));
        let class = self
            .rate_and_offset(frequency, seconds, cycles)
            .filter(|_| sound);
        let class = class.map(|class| ClockClass {
            identity,
            description: description
                .filter(|text| !text.is_empty())
                .map(str::to_owned),
            origin: if is_absolute {
                ClockOrigin::UnixEpoch
            } else {
                ClockOrigin::Unknown
            },
            ..class
        });

        let clocks = &mut self.clocks;
        if let Some((name, value)) = name.zip(name_value) {
            if clocks.by_name.contains_key(name) {
                let message = format!(
                    "there is already a clock named {}, which is the one used",
                    Quoted(name)
                );
                self.report
                    .departure("duplicate-clock", value.span, message);
                return;
            }
            let map = class
                .as_ref()
                .map_or(ClockMap::Unusable, |_| ClockMap::To(clocks.classes.len()));
            clocks.by_name.insert(name, map);
        }
        clocks.incomplete |= class.is_none();
        clocks.classes.extend(class);
    }

    fn rate_and_offset(
        &mut self,
        frequency: Option<&Value<'_>>,
        seconds: Option<&Value<'_>>,
        cycles: Option<&Value<'_>>,
    ) -> Option<ClockClass> {
        let frequency = frequency.map_or(Some(NANOSECONDS_PER_SECOND), |value| {
            self.number(
                "freq",
                value,
                "a number of cycles a second, one or more",
                |hertz| hertz > 0,
            )
        });
        let [whole, part] = [("offset_s", seconds), ("offset", cycles)].map(|(name, value)| {
            let Some(value) = value else { return Some(0) };
            if value.integer().is_none() {
                self.wrong_value(Severity::Error, name, value, "an integer");
            }
            value.integer()
        });
        let (frequency, whole, part) = (frequency?, whole?, part?);
        let total = whole + part.div_euclid(i128::from(frequency));
        let span = seconds
            .or(cycles)
            .map(|value| value.span)
            .unwrap_or_default();
        let Ok(offset_seconds) = i64::try_from(total) else {
            self.report.error(
                "clock-offset",
                span,
                "the clock's offset does not fit in 64 bits of seconds",
            );
            return None;
        };
        if offset_seconds
            .checked_mul(NANOSECONDS_PER_SECOND as i64)
            .is_none()
        {
            let message = "the clock's offset is over 292 years, beyond 64 bits of nanoseconds";
            let help = "`offset_s` is in seconds, and `offset` in cycles of `freq`";
            self.report.note("clock-offset", span, message).help(help);
        }
        Some(ClockClass {
            frequency,
            offset_seconds,
            offset_cycles: part.rem_euclid(i128::from(frequency)) as u64,
            ..ClockClass::default()
        })
    }

    /// The meaning of `map = clock.NAME.value`.
    pub(super) fn mapped_clock(&mut self, value: &Value<'_>) -> ClockMap {
        let path = value.text().and_then(|path| path.strip_prefix("clock."));
        let Some(name) = path.map(|path| path.strip_suffix(".value").unwrap_or(path)) else {
            self.wrong_value(Severity::Departure, "map", value, "`clock.NAME.value`");
            return ClockMap::Unmapped;
        };
        if let Some(&map) = self.clocks.by_name.get(name) {
            return map;
        }
        if !self.clocks.incomplete && !self.doubtful.contains(name) {
            let help = match self.clocks.classes.as_slice() {
                [
                    ClockClass {
                        identity:
                            Identity {
                                name: Some(only), ..
                            },
                        ..
                    },
                ] => {
                    format!("the only clock is {}", Quoted(only))
                }
                _ => "declare it in a `clock` block".to_owned(),
            };
            let message = format!(
                "there is no clock named {}, so this field tells no time",
                Quoted(name)
            );
            self.report
                .error("unknown-clock", value.span, message)
                .help(help);
        }
        ClockMap::Unusable
    }

    /// The clock of a timestamp without `map`: the only one, made up at 1 GHz if there is none.
    pub(super) fn implied_clock(
        &mut self,
        of_stream: Option<usize>,
        field: &Field<'a>,
    ) -> Option<usize> {
        let clocks = &mut self.clocks;
        // A `freq` in text that could not be parsed is the mark of a lost clock.
        if clocks.incomplete || self.doubtful.contains("freq") {
            return of_stream;
        }
        if clocks.classes.is_empty() {
            clocks.classes.push(ClockClass {
                identity: Identity {
                    name: Some("default".to_owned()),
                    ..Identity::default()
                },
                frequency: NANOSECONDS_PER_SECOND,
                ..ClockClass::default()
            });
        }
        if clocks.classes.len() == 1 {
            return Some(0);
        }
        let severity = if of_stream.is_some() {
            Severity::Departure
        } else {
            Severity::Error
        };
        let message = format!(
            "{} does not say which of the clocks it reads",
            Quoted(field.name)
        );
        let help = "add `map = clock.NAME.value;` to its type";
        self.report
            .add(severity, "ambiguous-clock", field.span, message)
            .help(help);
        of_stream
    }
}
