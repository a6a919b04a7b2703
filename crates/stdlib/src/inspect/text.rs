//! A picture in box-drawing characters, for a terminal.

use super::picture::{Part, Picture, Role};

/// The last line has no line break, as `print` adds one.
pub fn render(picture: &Picture) -> String {
    let mut lines = vec![picture.title.clone()];
    for part in &picture.parts {
        lines.push(part.heading.clone());
        if !part.rows.is_empty() {
            lines.extend(grid(part));
        }
        lines.extend(part.footnote());
    }
    lines.join("\n")
}

fn grid(part: &Part) -> Vec<String> {
    let widths = part.widths();
    let rule = |left: &str, between: &str, right: &str| {
        let stretches: Vec<_> = widths.iter().map(|width| "─".repeat(width + 2)).collect();
        [left, &stretches.join(between), right].concat()
    };
    let line = |cells: Vec<&str>| {
        cells.iter().zip(&widths).map(|(cell, width)| format!("│ {cell:width$} ")).collect::<String>() + "│"
    };
    let mut lines = vec![rule("┌", "┬", "┐"), line(part.columns.into()), rule("├", "┼", "┤")];
    for (index, row) in part.rows.iter().enumerate() {
        let guest = if row.role == Role::Guest { " guest" } else { "" };
        let cursor = if part.last_free == Some(index) { " ← last_free" } else { "" };
        lines.push(line(row.cells.iter().map(String::as_str).collect()) + guest + cursor);
    }
    lines.push(rule("└", "┴", "┘"));
    lines
}
