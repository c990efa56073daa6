//! What a misspelt query may have meant.

use std::collections::BTreeSet;

use super::{NotFound, words};
use crate::entry::{EventEntry, FieldEntry};
use crate::volume::Volume;

const MOST_SUGGESTIONS: usize = 5;

pub(super) fn not_found(volume: Volume, name: &str) -> NotFound {
    let fields = volume
        .events()
        .flat_map(|event| event.fields())
        .chain(volume.context_fields());
    let plain = fields
        .map(FieldEntry::name)
        .filter(|name| !name.ends_with('*'))
        .chain(words::all(volume));
    // In `event.field`, it is the event that was not found.
    let wanted = name.split_once('.').map_or(name, |(event, _)| event);
    NotFound {
        name: name.to_owned(),
        suggestions: closest(
            wanted,
            volume
                .events()
                .map(EventEntry::name)
                .chain(plain.map(str::to_owned)),
        ),
    }
}

/// The names that are a few edits away, then those that contain `wanted`.
pub(crate) fn closest(wanted: &str, known: impl Iterator<Item = String>) -> Vec<String> {
    let wanted = wanted.to_ascii_lowercase();
    let tolerance = (wanted.len() + 1) / 4;
    let distance = |name: &str| {
        let name = name.to_ascii_lowercase();
        let is_near = name.len().abs_diff(wanted.len()) <= tolerance;
        let edits = is_near
            .then(|| strsim::osa_distance(&name, &wanted))
            .filter(|edits| *edits <= tolerance);
        edits.or((wanted.len() >= 3 && name.contains(&wanted)).then_some(tolerance + name.len()))
    };
    let ranked: BTreeSet<(usize, String)> = known
        .filter_map(|name| Some((distance(&name)?, name)))
        .collect();
    ranked
        .into_iter()
        .take(MOST_SUGGESTIONS)
        .map(|(_, name)| name)
        .collect()
}
