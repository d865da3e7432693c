//! Tables of text that fit the terminal.

use super::{Style, escaped};
use crate::error::abridged;
use comfy_table::{ColumnConstraint, ContentArrangement, Table, Width, presets};
use unicode_width::UnicodeWidthStr;

/// The first columns of a table of steps.
const STEP_COLUMNS: [&str; 3] = ["line", "code", "type"];
/// Code that is shorter than this is hard to recognise. It also gets half of any width beyond the usual.
const LEAST_CODE: usize = 18;
/// Rather than give symbolic costs less than this, the type goes under its code.
const LEAST_COST: usize = 13;
/// Rather than wrap a type, costs wrap down to this.
const WRAPPED_COST: usize = 7;
const USUAL_WIDTH: usize = 80;
/// The padding and the separator of one column.
const GAP: usize = 3;

/// A table of text, with its cells wrapped to the width.
pub fn table<Row: IntoIterator<Item = String>>(
    header: impl IntoIterator<Item = impl AsRef<str>>,
    rows: impl IntoIterator<Item = Row>,
    style: Style,
) -> Table {
    let mut table = Table::new();
    table.load_style(presets::UTF8_BORDERS_ONLY.with_rounded_corners());
    table.style_mut().header_separator = comfy_table::LineStyle::new('├', '─', '─', '┤');
    table.set_content_arrangement(ContentArrangement::Dynamic).set_width(style.width.min(1000) as u16);
    table.set_header(header.into_iter().map(|cell| escaped(cell.as_ref())));
    table.add_rows(rows.into_iter().map(|row| row.into_iter().map(|cell| escaped(&cell))));
    table
}

/// As `table`, but a table of steps keeps each type on one line: the code is cut short first, then the costs wrap, and
/// at last the type goes under its code.
pub fn fitted_table(header: &[&str], mut rows: Vec<Vec<String>>, style: Style) -> Table {
    if !header.starts_with(&STEP_COLUMNS) {
        return word_table(header, rows, style);
    }
    let mut header = header.to_vec();
    let natural = |at: usize| rows.iter().map(|row| escaped(&row[at]).width()).fold(header[at].len(), usize::max);
    let mut widths: Vec<_> = (0..header.len()).map(natural).collect();
    let excess = |widths: &[usize]| excess(widths, style);
    let least_code = LEAST_CODE + style.width.saturating_sub(USUAL_WIDTH) / 2;
    let least: Vec<_> = (widths.iter().enumerate())
        .map(|(at, width)| *width.min([width, &least_code, width].get(at).unwrap_or(&&LEAST_COST)))
        .collect();
    let is_stacked = excess(&least) > 0;
    let mut narrowest = least[1];
    if is_stacked {
        narrowest = widths.remove(2) + 2;
        widths[1] = widths[1].max(narrowest);
        header.splice(1..3, ["code and type"]);
    }
    widths[1] = widths[1].saturating_sub(excess(&widths)).max(narrowest);
    let costs = if is_stacked { 2 } else { 3 }..widths.len();
    while excess(&widths) > 0 {
        let widest_cost = costs.clone().filter(|at| widths[*at] > WRAPPED_COST).max_by_key(|at| widths[*at]);
        let widest = || (0..widths.len()).filter(|at| widths[*at] > 4).max_by_key(|at| widths[*at]);
        let Some(at) = widest_cost.or_else(widest) else { break };
        widths[at] -= 1;
    }
    for row in &mut rows {
        if row[1].width() > widths[1] {
            row[1] = abridged(&row[1], widths[1] - 1);
        }
        if let Some(type_text) = is_stacked.then(|| row.remove(2)).filter(|text| !text.is_empty()) {
            row[1] += &format!("\n→ {type_text}");
        }
    }
    with_widths(table(header, rows, style), &widths)
}

/// Cells wrap between words. Only if the longest words do not fit side by side are those of the widest column split.
fn word_table(header: &[&str], rows: Vec<Vec<String>>, style: Style) -> Table {
    let widest = |measure: fn(&str) -> usize| -> Vec<usize> {
        let column =
            |at: usize| rows.iter().map(|row| measure(&escaped(&row[at]))).fold(measure(header[at]), usize::max);
        (0..header.len()).map(|at| column(at).min(style.width)).collect()
    };
    // An indent belongs to the first word.
    let longest_word = |cell: &str| {
        cell.len() - cell.trim_start().len() + cell.split(' ').map(UnicodeWidthStr::width).max().unwrap_or(0)
    };
    let (mut widths, words) = (widest(UnicodeWidthStr::width), widest(longest_word));
    while excess(&widths, style) > 0 {
        let columns = (0..widths.len()).filter(|at| widths[*at] > 4);
        let Some(at) = columns.max_by_key(|at| (widths[*at] > words[*at], widths[*at])) else { break };
        widths[at] -= 1;
    }
    with_widths(table(header, rows, style), &widths)
}

fn excess(widths: &[usize], style: Style) -> usize {
    widths.iter().fold(1, |sum, width| sum + width + GAP).saturating_sub(style.width)
}

fn with_widths(mut table: Table, widths: &[usize]) -> Table {
    table.set_constraints(widths.iter().map(|width| ColumnConstraint::Absolute(Width::Fixed(*width as u16 + 2))));
    table
}
