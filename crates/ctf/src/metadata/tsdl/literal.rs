//! The values of integer and string literals.

use std::borrow::Cow;
use std::num::IntErrorKind;

use super::ast::Span;
use super::report::{Quoted, Report};

pub(super) fn integer(literal: &str, span: Span, report: &mut Report) -> Option<u64> {
    let number = literal.trim_end_matches(['u', 'U', 'l', 'L']);
    let (digits, radix) = match number.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&number[2..], 16),
        [b'0', _, ..] => (&number[1..], 8),
        _ => (number, 10),
    };
    let suffix_is_short = literal.len() - number.len() <= "ULL".len();
    match u64::from_str_radix(digits, radix) {
        Ok(value) if suffix_is_short => return Some(value),
        Err(error) if *error.kind() == IntErrorKind::PosOverflow => {
            let message = format!("{} does not fit in 64 bits", Quoted(literal));
            report.error("number-too-large", span, message);
        }
        _ => {
            let message = format!("{} is not a number", Quoted(literal));
            let help = "write an integer in decimal (`31`), hexadecimal (`0x1f`) or octal (`037`)";
            report.error("invalid-number", span, message).help(help);
        }
    }
    None
}

/// The text of a closed string or character literal. As in C, an escaped null ends it.
pub(super) fn text<'a>(literal: &'a str, span: Span, report: &mut Report) -> Cow<'a, str> {
    let quoted = literal.strip_prefix('L').unwrap_or(literal);
    let mut rest = &quoted[1..quoted.len() - 1];
    if memchr::memchr3(b'\\', b'\n', b'\r', rest.as_bytes()).is_none() {
        return Cow::Borrowed(rest);
    }
    if rest.contains(['\n', '\r']) {
        report
            .note(
                "multi-line-string",
                span,
                "this string runs over several lines",
            )
            .help("write a line end as `\\n`");
    }
    let mut bytes = Vec::with_capacity(rest.len());
    while let Some((plain, escaped)) = rest.split_once('\\') {
        bytes.extend_from_slice(plain.replace("\r\n", "\n").as_bytes());
        let length = unescape(escaped, &mut bytes).unwrap_or_else(|| {
            let shown: String = escaped.chars().take(1).collect();
            let message = format!(
                "{} starts no escape sequence here",
                Quoted(&format!("\\{shown}"))
            );
            let help = "write a backslash as `\\\\`";
            report.departure("unknown-escape", span, message).help(help);
            bytes.push(b'\\');
            0
        });
        rest = &escaped[length..];
    }
    bytes.extend_from_slice(rest.replace("\r\n", "\n").as_bytes());
    bytes.truncate(memchr::memchr(0, &bytes).unwrap_or(bytes.len()));
    Cow::Owned(String::from_utf8_lossy(&bytes).into_owned())
}

/// Appends the meaning of what follows a backslash, and returns its length.
fn unescape(escaped: &str, out: &mut Vec<u8>) -> Option<usize> {
    let number = |from: usize, most: usize, radix: u32| {
        let digits = escaped[from..].chars().take(most);
        let end = from + digits.take_while(|c| c.is_digit(radix)).count();
        Some((u32::from_str_radix(&escaped[from..end], radix).ok()?, end))
    };
    let (value, length) = match *escaped.as_bytes().first()? {
        b'a' => (0x07, 1),
        b'b' => (0x08, 1),
        b't' => (0x09, 1),
        b'n' => (0x0a, 1),
        b'v' => (0x0b, 1),
        b'f' => (0x0c, 1),
        b'r' => (0x0d, 1),
        same @ (b'\\' | b'\'' | b'"' | b'?') => (u32::from(same), 1),
        b'0'..=b'7' => number(0, 3, 8)?,
        // C would take every digit; CTF's conformance suite expects three at most.
        b'x' => number(1, 3, 16)?,
        letter @ (b'u' | b'U') => {
            let digits = if letter == b'u' { 4 } else { 8 };
            let (value, length) = number(1, digits, 16).filter(|&(_, end)| end > digits)?;
            out.extend_from_slice(char::from_u32(value)?.encode_utf8(&mut [0; 4]).as_bytes());
            return Some(length);
        }
        _ => return None,
    };
    out.push(value as u8);
    Some(length)
}
