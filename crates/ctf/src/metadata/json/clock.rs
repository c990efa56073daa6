//! Reads clock classes.

use std::borrow::Cow;
use std::collections::HashMap;

use super::roles::Presence;
use super::value::{Object, Value};
use crate::metadata::Severity::{Departure, Error};
use crate::metadata::{ClockClass, ClockOrigin, Identity};

/// What two clock classes of one identity must share: frequency, origin, precision and accuracy.
type Traits = (u64, ClockOrigin, [Option<u64>; 2]);

#[derive(Default)]
pub struct Clocks<'a> {
    pub classes: Vec<ClockClass>,
    /// Each one's fragment, and its index in `classes` unless it has an error.
    by_id: HashMap<Cow<'a, str>, (Value<'a>, Option<usize>)>,
    by_identity: HashMap<Identity, Traits>,
}

impl<'a> Clocks<'a> {
    pub fn read(&mut self, object: &mut Object<'a>) {
        let fragment = object.value;
        let errors = fragment.report.errors();
        let id = object.required("id", Error).and_then(|id| id.text(Error));
        let identity = identity(object);
        let description = object.label("description");
        let frequency = object.required("frequency", Error);
        let frequency = frequency.and_then(|value| value.integer(Error, 1..=u64::MAX));
        let origin = object
            .optional("origin")
            .and_then(origin)
            .unwrap_or_default();
        let offset = object
            .optional("offset-from-origin")
            .and_then(|value| offset(value, frequency));
        let quality =
            ["precision", "accuracy"].map(|name| object.optional(name)?.unsigned(Departure));
        object.annotations();

        let Some(id) = id else { return };
        if let Some((earlier, _)) = self.by_id.get(&id) {
            return fragment.repeats(*earlier, "a clock class with this \"id\"");
        }
        let frequency = frequency.filter(|_| fragment.report.errors() == errors);
        self.by_id
            .insert(id, (fragment, frequency.map(|_| self.classes.len())));
        let Some(frequency) = frequency else { return };

        if identity.name.is_some() && identity.uid.is_some() {
            let traits = (frequency, origin.clone(), quality);
            if *self
                .by_identity
                .entry(identity.clone())
                .or_insert(traits.clone())
                != traits
            {
                let message = "an earlier clock class has the same name and uid, \
                    but another frequency, origin, precision or accuracy";
                fragment.departure("clock-mismatch", message);
            }
        }
        let (offset_seconds, offset_cycles) = offset.unwrap_or_default();
        self.classes.push(ClockClass {
            identity,
            description,
            frequency,
            offset_seconds,
            offset_cycles,
            origin,
        });
    }

    /// The clock that a data stream class names. Its events can be read without one.
    pub fn find(&self, id: Option<Value<'a>>) -> (Option<usize>, Presence) {
        let Some(id) = id else {
            return (None, Presence::Absent);
        };
        let index = id.text(Error).and_then(|text| {
            let Some(&(fragment, index)) = self.by_id.get(&text) else {
                let message = format_args!("no clock class has the id {id}, so events get no time");
                id.error("unknown-clock", message);
                return None;
            };
            if id.is_before(fragment) {
                let message = format_args!("the clock class {id} comes later, expected it earlier");
                id.departure("fragment-order", message);
            }
            index
        });
        (index, index.map_or(Presence::Faulty, |_| Presence::Present))
    }
}

pub fn identity(object: &mut Object) -> Identity {
    Identity {
        namespace: object.label("namespace"),
        name: object.label("name"),
        uid: object.label("uid"),
    }
}

fn origin(value: Value) -> Option<ClockOrigin> {
    if value.as_text().is_some_and(|text| text == "unix-epoch") {
        return Some(ClockOrigin::UnixEpoch);
    }
    if !value.raw.starts_with('{') {
        return value.reject(Departure, "\"unix-epoch\" or an object");
    }
    let mut object = Object::new(value, Departure)?;
    let namespace = object.label("namespace");
    let [name, uid] = ["name", "uid"].map(|name| {
        Some(
            object
                .required(name, Departure)?
                .text(Departure)?
                .into_owned(),
        )
    });
    object.report_unknown();
    let is_whole = name.is_some() && uid.is_some();
    is_whole.then_some(ClockOrigin::Named(Identity {
        namespace,
        name,
        uid,
    }))
}

/// Seconds, and cycles below `frequency`.
fn offset(value: Value, frequency: Option<u64>) -> Option<(i64, u64)> {
    let mut object = Object::new(value, Error)?;
    let seconds = object
        .optional("seconds")
        .and_then(|value| value.integer(Error, i64::MIN..=i64::MAX));
    let written = object.optional("cycles");
    let cycles = written.and_then(|value| {
        value
            .as_integer()
            .or_else(|| value.reject(Error, "an integer"))
    });
    object.report_unknown();

    let (cycles, frequency) = (cycles.unwrap_or(0), i128::from(frequency?));
    if !(0..frequency).contains(&cycles) {
        let expected = format_args!("at least 0, and less than the frequency, {frequency}");
        written?.reject::<()>(Departure, expected);
    }
    let seconds = cycles
        .div_euclid(frequency)
        .saturating_add(seconds.unwrap_or(0).into());
    match i64::try_from(seconds) {
        Ok(seconds) => Some((seconds, cycles.rem_euclid(frequency) as u64)),
        Err(_) => value.reject(Error, "an offset whose seconds fit in 64 bits"),
    }
}
