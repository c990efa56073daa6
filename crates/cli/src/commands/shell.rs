//! Commands that a user can paste.

use std::path::PathBuf;

use crate::input::Input;

/// `text` as a shell takes it back.
pub fn word(text: &str) -> String {
    let is_plain = text
        .chars()
        .all(|c| c.is_alphanumeric() || "_-./:+@=".contains(c));
    if is_plain {
        text.into()
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}

/// The flags that read the traces in the same way again, each after a blank.
pub fn flags(input: &Input, unwanted: &str) -> String {
    some_flags(input, |flag| flag != unwanted)
}

/// The same, for a command that takes only some of them.
pub fn some_flags(input: &Input, is_wanted: impl Fn(&str) -> bool) -> String {
    let flags = input.flags().into_iter();
    flags
        .filter(|&(flag, _)| is_wanted(flag))
        .map(|(flag, value)| match value.is_empty() {
            true => format!(" {flag}"),
            false => format!(" {flag} {}", word(&value)),
        })
        .collect()
}

/// The traces, with [`flags`].
pub fn traces(paths: &[PathBuf], input: &Input, unwanted: &str) -> String {
    Vec::from_iter(paths.iter().map(|path| word(&path.to_string_lossy()))).join(" ")
        + &flags(input, unwanted)
}
