//! Finds where a table's data begins, under its titles and header, and which columns are wanted.

use super::super::quoted;
use super::super::text::line_at;
use super::dialect::{COMMA, sample};
use super::number::{is_amount, is_datum, is_formula_error, is_placeholder};
use super::records::{Cell, Records, Row, Separator};
use super::write::needs_apostrophe;
use super::{Column, Options, WITHOUT_SIGNS};
use crate::error::{Result, abridged, count, error, fail, joined};

pub struct Layout<'a> {
    /// At the first row of data.
    pub data: Records<'a>,
    /// The cells of a row, without those that are empty at the end of every one.
    pub width: usize,
    pub columns: Vec<usize>,
    /// Whether the program chose them.
    pub are_picked: bool,
    /// Empty without a header.
    pub names: Vec<String>,
}

fn has_data(row: &Row) -> bool {
    row.cells.iter().any(|cell| is_datum(cell.text))
}

fn starts_with_text(row: &Row) -> bool {
    row.cells.first().is_some_and(|cell| !cell.text.is_empty() && !is_datum(cell.text))
}

/// Without the marks of a comment, a doubled quote, or text that a spreadsheet must not evaluate.
fn names_in(row: &Row, text: &str) -> Vec<String> {
    let is_comment = row.is_comment(text);
    let cells =
        row.cells[..row.filled()].iter().enumerate().filter(|(at, cell)| !(*at == 0 && is_comment && cell.text == "#"));
    let name = |(at, cell): (usize, &Cell)| {
        let name = cell.verbatim(text);
        let name = if at == 0 && is_comment { name.trim_start_matches("# ") } else { name };
        name.strip_prefix('\'').filter(|rest| needs_apostrophe(rest)).unwrap_or(name).replace("\"\"", "\"")
    };
    cells.map(name).collect()
}

/// The columns of this name, or else those that differ from it only in letter case and the space around it.
fn positions(names: &[String], name: &str) -> Vec<usize> {
    let matching =
        |plain: fn(&str) -> String| (0..names.len()).filter(|at| plain(&names[*at]) == plain(name)).collect::<Vec<_>>();
    let exact = matching(str::to_string);
    if exact.is_empty() { matching(|name| name.trim().to_lowercase()) } else { exact }
}

/// The most common number of cells in a row of data, and the most of them that are filled.
fn usual_width(rows: &[Row], text: &str) -> Option<(usize, usize)> {
    let data: Vec<_> = rows.iter().filter(|row| has_data(row) && !row.is_comment(text)).collect();
    let alike = |width| data.iter().filter(move |row| row.cells.len() == width);
    let has_header = |width| rows.iter().any(|row| row.cells.len() == width && !has_data(row));
    let widths = data.iter().rev().map(|row| (row.cells.len(), !starts_with_text(row)));
    let (width, _) = widths.max_by_key(|&(width, is_plain)| (alike(width).count(), has_header(width), is_plain))?;
    Some((width, alike(width).map(|row| row.filled()).max()?))
}

/// The first row with a number that is not a note above the table, such as `Runs,5`.
fn first_data(rows: &[Row], text: &str, filled: usize) -> Option<usize> {
    let header = rows.iter().position(|row| !has_data(row) && row.filled() >= filled);
    let has_labels = rows.last().is_some_and(starts_with_text);
    let is_note = |at: usize| {
        let (row, header) = (&rows[at], header.filter(|header| *header > at));
        let is_apart = header.is_some_and(|header| rows[header].follows_blank);
        let is_misfit = row.filled() != filled && (header.is_some() || !has_labels);
        let is_under_header = at > 0 && !has_data(&rows[at - 1]) && rows[at - 1].filled() == filled && filled > 1;
        starts_with_text(row) && !is_under_header && (is_apart || is_misfit)
    };
    let first = (0..rows.len()).find(|at| has_data(&rows[*at]) && !rows[*at].is_comment(text) && !is_note(*at))?;
    // A row whose numbers are all spoilt would pass for the header, or for a row of units under it.
    let is_data = |at: &usize| {
        let cells = || rows[*at].cells.iter().map(|cell| cell.text);
        let is_under_header = header.is_some_and(|header| header < *at) && !rows[*at].follows_blank;
        let lacks_numbers =
            cells().any(|cell| is_amount(cell) || is_placeholder(cell)) || cells().all(|cell| cell == "-");
        !rows[*at].is_comment(text) && (cells().any(is_formula_error) || (is_under_header && lacks_numbers))
    };
    if let Some(spoilt) = (0..first).rev().take_while(is_data).last() {
        return Some(spoilt);
    }
    // In a lone column, a spoilt first number would pass for the header, and the header for a title.
    let is_spoilt = |row: &Row| {
        let spoils = |next: char| next.is_ascii_digit() || next == '#';
        filled == 1 && !row.follows_blank && !row.is_comment(text) && row.cells[0].text.contains(spoils)
    };
    Some(first - usize::from(first > 1 && is_spoilt(&rows[first - 1])))
}

pub fn find<'a>(records: Records<'a>, is_separator_stated: bool, options: &Options) -> Result<Layout<'a>> {
    let (rows, text) = (sample(&records)?, records.text);
    let no_data = || {
        let has_amounts = rows.iter().flat_map(|row| &row.cells).any(|cell| is_amount(cell.text));
        let help = if has_amounts { WITHOUT_SIGNS } else { "`sep=` and `skip=` say where to look" };
        error!(Code::FileEmpty, "it has no rows of numbers").help(help)
    };
    let (cells, filled) = usual_width(&rows, text).ok_or_else(no_data)?;
    let mut first =
        if options.header == Some(false) { 0 } else { first_data(&rows, text, filled).ok_or_else(no_data)? };

    let wanted_name = options.columns.iter().flatten().find_map(Column::name).filter(|_| options.header != Some(false));
    let named = wanted_name.and_then(|name| {
        let has_name = |at: &usize| !positions(&names_in(&rows[*at], text), name).is_empty();
        // A name such as `1` may also be a number in the first row under a full header.
        (0..first)
            .filter(|at| rows[*at].filled() >= filled && is_datum(name))
            .rfind(has_name)
            .or((0..=first).rfind(has_name))
    });
    let mut header = named.or((0..first).rfind(|at| names_in(&rows[*at], text).len() >= filled));
    if header == Some(first) || (header.is_none() && options.header == Some(true)) {
        (header, first) = (Some(first), first + 1);
    }
    let line = |at: usize| line_at(text, rows[at].start);
    if first == 0 && options.header.is_none() && is_numbered_header(&rows[0]) {
        return Err(error!(Code::FileAmbiguous, "line {} may be data, or the numbers of the columns", line(0))
            .help("say which, with `header=True` or `header=False`"));
    }

    if records.separator == Separator::Spaces && !is_separator_stated && may_be_thousands(&rows, first) {
        return Err(error!(Code::FileAmbiguous, "a space on line {} may separate columns or thousands", line(first))
            .help("`sep=\" \"` reads several columns, and `sep=\";\"` reads one"));
    }

    // The row right above the data is its header, unless it is plainly a title.
    if (1..rows.len()).contains(&first) && !rows[first].follows_blank && !rows[first - 1].is_comment(text) {
        let (above, may_split_numbers) = (&rows[first - 1], records.separator == COMMA && !is_separator_stated);
        let titles = above.cells.len();
        let may_be_decimal = titles > 1 || rows[first..].iter().all(|row| is_one_number(row, ","));
        let is_short = may_split_numbers && titles < filled && may_be_decimal;
        if is_short && titles == 1 && options.decimal.is_some() {
            return find(Records { separator: Separator::Nothing, ..records }, true, options);
        }
        let sizes =
            || format!("line {} has {}, and the rows below have {cells}", line(first - 1), count(titles, "cell"));
        if is_short && header.is_none_or(|header| header == first - 1) {
            return Err(error!(Code::FileAmbiguous, "{}, so a comma may separate or be part of a number", sizes())
                .help("`sep=\",\"` makes that line a title; `decimal=\",\"` makes the commas decimal"));
        }
        if above.filled() > cells && matches!(records.separator, Separator::Byte(_)) {
            return Err(error!(Code::FileRagged, "{}", sizes()).help("if it is a title, pass over it with `skip=`"));
        }
    }

    let mut names = header.map_or(Vec::new(), |at| names_in(&rows[at], text));
    let mut data = Records { at: rows.get(first).map_or(text.len(), |row| row.start), ..records };
    let width = used_width(data.clone(), filled.max(names.len()).min(cells), cells)?;
    if names.len() > cells || (names.len() < filled && named.is_some()) {
        if wanted_name.is_some() {
            return Err(error!(Code::FileColumn, "its header has {}, for {width} columns", count(names.len(), "name"))
                .help("pick the columns by index"));
        }
        names.clear();
    }
    let columns: Vec<_> = match &options.columns {
        Some(wanted) => wanted.iter().map(|column| resolve(column, &names, width)).collect::<Result<_>>()?,
        None => (0..width).collect(),
    };
    // A first row that lacks just the wanted cells has no number, and is data all the same.
    let lacks_wanted =
        |row: &&Row| columns.iter().all(|at| row.cells.get(*at).is_some_and(|cell| cell.text.is_empty()));
    let below_header = &rows[header.map_or(first, |at| at + 1)..first];
    data.at = below_header.iter().rev().take_while(lacks_wanted).last().map_or(data.at, |row| row.start);
    Ok(Layout { data, width, columns, are_picked: options.columns.is_some(), names })
}

fn is_one_number(row: &Row, separator: &str) -> bool {
    is_datum(&row.cells.iter().map(|cell| cell.text).collect::<Vec<_>>().join(separator))
}

/// Rows like `1 234`, with a decimal comma or a header of one word to suggest that each is one number.
fn may_be_thousands(rows: &[Row], first: usize) -> bool {
    let (above, data) = rows.split_at(first);
    let has_comma = data.iter().flat_map(|row| &row.cells).any(|cell| cell.text.contains(','));
    let is_suggested = has_comma || above.last().is_some_and(|row| row.cells.len() == 1);
    is_suggested && !data.is_empty() && data.iter().all(|row| is_one_number(row, " "))
}

/// `,0,1,2`, which pandas writes over a table whose columns have no names.
fn is_numbered_header(row: &Row) -> bool {
    let is_counted = row.cells[1..].iter().zip(0..).all(|(cell, at): (_, usize)| cell.text == at.to_string());
    row.cells.len() > 2 && row.cells[0].text.is_empty() && is_counted
}

/// Reads on only while the last column may still be empty in every row.
fn used_width(mut records: Records, mut width: usize, cells: usize) -> Result<usize> {
    let mut row = Row::default();
    while width < cells && records.read(&mut row)? {
        width = width.max(row.filled().min(cells));
    }
    Ok(width)
}

fn resolve(column: &Column, names: &[String], width: usize) -> Result<usize> {
    match column {
        Column::Index(index) if (-(width as i64)..width as i64).contains(index) => {
            Ok(index.rem_euclid(width as i64) as usize)
        }
        Column::Index(index) => {
            fail!(Code::FileColumn, "it has {}, so there is no column {index}", count(width, "column"))
        }
        Column::Name(name) => match positions(names, name)[..] {
            [only] => Ok(only),
            [] => {
                let known = abridged(&joined(names.iter().map(|name| quoted(name))), 300);
                let known = if names.is_empty() { "it has no header".into() } else { format!("it has {known}") };
                Err(error!(Code::FileColumn, "there is no column {}: {known}", quoted(name))
                    .suggest(name, names.iter().map(String::as_str)))
            }
            _ => Err(error!(Code::FileColumn, "several columns are called {}", quoted(name)).help("pick one by index")),
        },
    }
}
