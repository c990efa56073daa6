//! Private to Sillage's tests: the snapshots of what is promised.
//!
//! Each file in `snapshots/` has one promised item a line, sorted. A test lists the items that the
//! code has now, and gives them to [`check`].

mod flags;
mod keys;

use std::collections::BTreeSet;
use std::{env, fs};

pub use flags::flags;
pub use keys::keys;

const UPDATE: &str = "SILLAGE_UPDATE_DOCS";

/// Panics unless `items` are the lines of `snapshots/NAME.txt`, or rewrites that file if asked to.
#[track_caller]
pub fn check(name: &str, items: impl IntoIterator<Item = String>) {
    let path = format!("{}/snapshots/{name}.txt", env!("CARGO_MANIFEST_DIR"));
    let items = BTreeSet::from_iter(items);
    if env::var_os(UPDATE).is_some() {
        let lines = items.into_iter().map(|item| item + "\n");
        fs::write(path, String::from_iter(lines)).unwrap();
    } else if let Some(changes) = changes(&fs::read_to_string(&path).unwrap(), &items) {
        panic!("{path} differs.\n{changes}To rewrite it, run this test with {UPDATE}=1");
    }
}

fn changes(snapshot: &str, items: &BTreeSet<String>) -> Option<String> {
    let promised = BTreeSet::from_iter(snapshot.lines().map(String::from));
    let mut text = String::new();
    for line in promised.difference(items) {
        text += &format!("removed, which breaks a promise: {line}\n");
    }
    for line in items.difference(&promised) {
        text += &format!("added: {line}\n");
    }
    (!text.is_empty()).then_some(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_difference_names_its_lines() {
        let items = BTreeSet::from(["b", "c"].map(String::from));
        assert_eq!(changes("b\r\nc\r\n", &items), None);
        assert_eq!(
            changes("a\nb\n", &items).unwrap(),
            "removed, which breaks a promise: a\nadded: c\n"
        );
    }
}
