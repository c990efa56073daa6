//! Columns of text.

use std::io::{self, Write};

use crate::console::Console;

/// The columns for which `is_text` holds are flush left, and the others are numbers.
pub fn write(
    header: &[&str],
    is_text: impl Fn(usize) -> bool,
    rows: &[Vec<String>],
    console: &mut Console,
) -> io::Result<()> {
    let header: Vec<_> = header.iter().copied().map(String::from).collect();
    let width = |column: usize| {
        (rows.iter().chain([&header]))
            .map(|row| row[column].chars().count())
            .max()
    };
    let widths: Vec<_> = (0..header.len()).filter_map(width).collect();
    let line = |row: &[String]| {
        let cells = row.iter().zip(&widths).enumerate();
        let cells = cells.map(|(column, (cell, width))| {
            let blanks = " ".repeat(width - cell.chars().count());
            if is_text(column) {
                format!("{cell}{blanks}")
            } else {
                blanks + cell
            }
        });
        String::from(Vec::from_iter(cells).join("  ").trim_end())
    };
    let lines: String = rows.iter().map(|row| line(row) + "\n").collect();
    write!(console, "{}\n{lines}", console.bold(&line(&header)))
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
