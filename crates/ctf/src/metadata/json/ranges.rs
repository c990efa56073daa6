//! Integer range sets, and the mappings and flags that are made of them.

use std::collections::HashMap;

use super::value::{Property, Value};
use crate::metadata::{Mapping, Ranges, Severity};

/// The well-formed ranges of a set. `severity` is that of the others.
pub fn range_set(value: Value, severity: Severity, signed: bool) -> Ranges {
    let Some(ranges) = value.array(severity) else {
        return Ranges::new();
    };
    if ranges.is_empty() {
        value.reject::<()>(Severity::Departure, "at least one range");
    }
    let ranges = ranges.into_iter();
    ranges
        .filter_map(|value| range(value, severity, signed))
        .collect()
}

fn range(value: Value, severity: Severity, signed: bool) -> Option<(i128, i128)> {
    let bounds = match value.as_array().as_deref() {
        Some([low, high]) => low.as_integer().zip(high.as_integer()),
        _ => None,
    };
    let Some((low, high)) = bounds else {
        return value.reject(severity, "two integers, the lower and the upper bound");
    };
    if low > high {
        return value.reject(severity, "the lower bound first");
    }
    if low < 0 && !signed {
        value.reject::<()>(severity, "bounds that are not negative");
        return (high >= 0).then_some((0, high));
    }
    Some((low, high))
}

/// Two of `sets` that share a value, and that value.
pub fn overlap<'r>(sets: impl Iterator<Item = &'r Ranges>) -> Option<(usize, usize, i128)> {
    let mut all = Vec::new();
    for (set, ranges) in sets.enumerate() {
        all.extend(ranges.iter().map(|&(low, high)| (low, high, set)));
    }
    all.sort_unstable();
    let mut furthest: Option<(i128, usize)> = None;
    for (low, high, set) in all {
        if let Some((_, other)) = furthest.filter(|&(end, other)| low <= end && other != set) {
            return Some((set.min(other), set.max(other), low));
        }
        furthest = furthest.max(Some((high, set)));
    }
    None
}

/// Labels do not steer decoding, so a faulty one is left out and the field is still read.
fn labels(properties: Vec<Property>, signed: bool) -> Vec<Mapping> {
    let mut mappings: Vec<Mapping> = Vec::new();
    let mut places: HashMap<_, usize> = HashMap::new();
    for Property { name, key, value } in properties {
        let ranges = range_set(value, Severity::Departure, signed);
        if let Some(&place) = places.get(&name) {
            let message = format_args!("found the label {key} twice; it gets both sets of ranges");
            key.departure("duplicate-property", message);
            mappings[place].ranges.extend(ranges);
        } else if !ranges.is_empty() {
            let label = name.to_string();
            places.insert(name, mappings.len());
            mappings.push(Mapping { label, ranges });
        }
    }
    mappings
}

/// In the order of the metadata.
pub fn mappings(value: Value, signed: bool) -> Vec<Mapping> {
    let properties = value.properties(Severity::Departure).unwrap_or_default();
    labels(properties, signed)
}

/// Sorted by name, as Babeltrace prints them, and cut to a field of `bits` bits.
pub fn flags(value: Value, bits: u32) -> Vec<Mapping> {
    let Some(properties) = value.properties(Severity::Departure) else {
        return Vec::new();
    };
    if properties.is_empty() {
        value.reject::<()>(Severity::Departure, "at least one flag");
    }
    let mut flags = labels(properties, false);
    let last = i128::from(bits) - 1;
    let highest = flags
        .iter()
        .flat_map(|flag| &flag.ranges)
        .map(|range| range.1)
        .max();
    if let Some(highest) = highest.filter(|highest| *highest > last) {
        let message = format_args!("a flag names bit {highest}, but the last bit is {last}");
        value.flag(Severity::Note, "flag-out-of-range", message);
    }
    for flag in &mut flags {
        flag.ranges.retain_mut(|(low, high)| {
            *high = last.min(*high);
            *low <= last
        });
    }
    flags.sort_by(|left, right| left.label.cmp(&right.label));
    flags
}
