//! A row of a table as it is written. The build shares this file.

use std::cmp::Reverse;

pub fn integer(key: &str) -> Result<i128, String> {
    match (key.strip_prefix("0x"), key.strip_prefix("0o")) {
        (Some(digits), _) => i128::from_str_radix(digits, 16),
        (_, Some(digits)) => i128::from_str_radix(digits, 8),
        _ => key.parse(),
    }
    .map_err(|_| format!("`{key}` is not an integer"))
}

/// Its value, its label, and the explanation that may follow a colon.
pub fn parse<'a>(key: &str, text: &'a str) -> Result<(i128, &'a str, &'a str), String> {
    let (label, about) = text.split_once(": ").unwrap_or((text, ""));
    // Labels go into JSON and onto terminals as they are.
    let is_plain = |it| matches!(it, ' '..='~') && !matches!(it, '"' | '\\');
    if label.is_empty() || !label.chars().all(is_plain) {
        return Err(format!(
            "`{label}` must be printable ASCII with no quotes or backslashes"
        ));
    }
    Ok((integer(key)?, label, about))
}

/// Combinations of flags come first, so that they claim their bits.
pub fn order(value: i128, is_flags: bool) -> impl Ord {
    (Reverse(value.count_ones() * u32::from(is_flags)), value)
}
