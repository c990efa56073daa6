//! Columns of text.

/// The header, and the lines below it. The columns for which `is_text` holds are flush left, and the others are numbers.
pub fn align(
    header: &[&str],
    is_text: impl Fn(usize) -> bool,
    rows: &[Vec<String>],
) -> (String, String) {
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
    (line(&header), lines)
}
