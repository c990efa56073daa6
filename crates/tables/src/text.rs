//! A trace's text as UTF-8, with nothing lost.

use std::borrow::Cow;
use std::fmt::Write;

const MARK: char = char::REPLACEMENT_CHARACTER;

/// A byte that is no UTF-8 becomes U+FFFD and its two hexadecimal digits. So does each byte of a
/// U+FFFD that was there, so that no two texts give the same.
#[inline]
pub fn lossless(bytes: &[u8]) -> Cow<'_, str> {
    match str::from_utf8(bytes) {
        Ok(text) if text.is_ascii() || !text.contains(MARK) => text.into(),
        _ => escaped(bytes).into(),
    }
}

#[cold]
fn escaped(bytes: &[u8]) -> String {
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        text += &chunk
            .valid()
            .replace(MARK, "\u{fffd}ef\u{fffd}bf\u{fffd}bd");
        (chunk.invalid().iter()).for_each(|byte| _ = write!(text, "{MARK}{byte:02x}"));
    }
    text
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn only_what_is_not_utf8_changes() {
        assert_eq!(lossless("é\\xff".as_bytes()), "é\\xff");
        assert_eq!(lossless(b"a\xffb"), "a\u{fffd}ffb");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(10), ..ProptestConfig::default() })]

        #[test]
        fn the_bytes_can_be_had_back(bytes in prop::collection::vec(prop::sample::select(&b"af\xef\xbf\xbd\xc3\xa9"[..]), 0..40)) {
            let text = lossless(&bytes);
            let mut parts = text.split(MARK);
            let mut restored = Vec::from(parts.next().unwrap());
            for part in parts {
                restored.push(u8::from_str_radix(&part[..2], 16).unwrap());
                restored.extend(part[2..].bytes());
            }
            prop_assert_eq!(&restored, &bytes);
        }
    }
}
