//! Columns of text.

use std::io::{self, Write};

use crate::console::Console;

pub fn write(
    header: &[&str],
    is_text: impl Fn(usize) -> bool,
    rows: &[Vec<String>],
    console: &mut Console,
) -> io::Result<()> {
    let (header, lines) = sillage_program::columns::align(header, is_text, rows);
    write!(console, "{}\n{lines}", console.bold(&header))
}

/// Text from a trace, safe for a terminal and short enough to leave room for other columns.
pub fn cell(text: &str) -> String {
    const WIDEST: usize = 72;
    let text = sillage_render::escape::for_terminal(text);
    match text.char_indices().nth(WIDEST) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}
