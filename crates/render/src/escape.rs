//! Keeps text from a trace from acting on a terminal, a parser or a spreadsheet.

use std::borrow::Cow;

use sillage_model::{ByteBuffer, until_null};

use crate::number::put_hex_byte;

/// Which bytes can be written as they are.
pub(crate) struct Plain([bool; 256]);

impl Plain {
    /// Printable ASCII but for `special`, and with `high` all bytes above it.
    pub(crate) const fn except(special: &[u8], high: bool) -> Self {
        let (mut table, mut index) = ([false; 256], 0);
        while index < 256 {
            table[index] = index >= 0x20 && index < 0x7f || high && index > 0x7f;
            index += 1;
        }
        index = 0;
        while index < special.len() {
            table[special[index] as usize] = false;
            index += 1;
        }
        Self(table)
    }

    /// The length of the text that starts `bytes` and takes at most `size` of them, if it is all plain.
    #[inline(always)]
    pub(crate) fn length(&self, bytes: &[u8], size: usize) -> Option<usize> {
        let text = &bytes[..size.min(bytes.len())];
        match text.iter().position(|&byte| !self.0[usize::from(byte)]) {
            Some(end) => (text[end] == 0).then_some(end),
            None => Some(text.len()),
        }
    }

    pub(crate) fn allows(&self, byte: u8) -> bool {
        self.0[usize::from(byte)]
    }
}

/// The text that starts `bytes` and takes at most `size` of them.
pub(crate) fn text_in(bytes: &[u8], size: usize) -> &[u8] {
    until_null(&bytes[..size.min(bytes.len())])
}

/// Control characters, and those that end a line or reorder the text around them.
pub fn is_active(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// With `quoted`, quotes and backslashes are escaped too.
pub(crate) fn put_for_terminal(text: &[u8], quoted: bool, out: &mut ByteBuffer) {
    // With no early exit, this is done a vector at a time.
    if !quoted && (text.iter()).fold(true, |all, byte| all & matches!(byte, b' '..=b'~')) {
        return out.put(text);
    }
    for chunk in text.utf8_chunks() {
        for character in chunk.valid().chars() {
            if is_active(character) || quoted && matches!(character, '"' | '\\') {
                character
                    .escape_default()
                    .for_each(|ascii| out.push(ascii as u8));
            } else {
                out.put(character.encode_utf8(&mut [0; 4]).as_bytes());
            }
        }
        for &byte in chunk.invalid() {
            out.put(b"\\x");
            put_hex_byte(byte, out);
        }
    }
}

/// `text` on one line, with nothing that a terminal would obey.
pub fn for_terminal(text: &str) -> Cow<'_, str> {
    if !text.contains(is_active) {
        return text.into();
    }
    let mut out = ByteBuffer::default();
    put_for_terminal(text.as_bytes(), false, &mut out);
    String::from_utf8_lossy(out.as_slice()).into_owned().into()
}

/// A JSON string. Bytes that are not UTF-8 become U+FFFD.
pub(crate) fn put_json(text: &[u8], out: &mut ByteBuffer) {
    out.put(json_string(&String::from_utf8_lossy(text)).as_bytes());
}

pub(crate) fn json_string(text: &str) -> String {
    json_for_terminal(serde_json::Value::from(text).to_string())
}

/// JSON escapes only the first 32 control characters; this does the rest.
pub fn json_for_terminal(json: String) -> String {
    let needs_escape = |character: char| character >= '\x7f' && is_active(character);
    if !json.contains(needs_escape) {
        return json;
    }
    let escape = |c: char| {
        if needs_escape(c) {
            format!("\\u{:04x}", c as u32)
        } else {
            c.into()
        }
    };
    json.chars().map(escape).collect()
}

/// `text` as a cell that a spreadsheet does not take for a formula.
pub fn for_spreadsheet(text: &str) -> Cow<'_, str> {
    let text = for_terminal(text);
    if text.trim_start().starts_with(['=', '+', '-', '@']) {
        format!("'{text}").into()
    } else {
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_reaches_the_terminal_as_a_command() {
        assert_eq!(
            for_terminal("é\x1b[2J\n\u{9b}\u{202e}"),
            r"é\u{1b}[2J\n\u{9b}\u{202e}"
        );
        let mut out = ByteBuffer::default();
        put_for_terminal(b"a\"\xff\\", true, &mut out);
        assert_eq!(out.as_slice(), br#"a\"\xff\\"#);
        assert_eq!(json_string("\x1b\u{9b}é"), r#""\u001b\u009bé""#);
    }

    #[test]
    fn a_formula_stays_text() {
        assert_eq!(
            ["=1+1", " @x", "a=b"].map(for_spreadsheet),
            ["'=1+1", "' @x", "a=b"]
        );
    }
}
