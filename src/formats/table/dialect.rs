//! Recognises a table's separator and decimal mark.

use super::super::quoted;
use super::super::text::{line_at, lines};
use super::Options;
use super::layout::Layout;
use super::number::{is_datum, number};
use super::records::{Cell, Records, Row, Separator};
use crate::error::{Result, error};
use crate::limits::check_interrupt;

pub const COMMA: Separator = Separator::Byte(b',');

/// How much of a table is looked at to recognise it.
const SAMPLE_ROWS: usize = 200;
const SAMPLE_BYTES: usize = 256 << 10;

pub fn sample<'a>(records: &Records<'a>) -> Result<Vec<Row<'a>>> {
    let (mut reader, mut rows, mut row) = (records.clone(), Vec::new(), Row::default());
    while rows.len() < SAMPLE_ROWS && (rows.len() < 4 || reader.at - records.at < SAMPLE_BYTES) {
        if !reader.read(&mut row)? {
            break;
        }
        rows.push(std::mem::take(&mut row));
    }
    Ok(rows)
}

/// The rows after those that are skipped, and whether their separator was stated.
pub fn records<'a>(text: &'a str, options: &Options) -> Result<(Records<'a>, bool)> {
    let mut rest = lines(text).skip(options.skip).peekable();
    // Excel's way to state it.
    let declared = rest.peek().and_then(|(_, line)| match line.trim_matches('"').as_bytes() {
        [b's', b'e', b'p', b'=', byte] => Some(Separator::Byte(*byte)),
        _ => None,
    });
    let at = rest.nth(declared.is_some().into()).map_or(text.len(), |line| line.0);
    if let Some(separator) = options.separator.or(declared) {
        return Ok((Records { text, at, separator }, true));
    }
    let [tab, semicolon, bar] = [b'\t', b';', b'|'].map(Separator::Byte);
    let has_decimal_comma = options.decimal == Some(',');
    // The first of equals wins.
    let mut candidates = [tab, semicolon, bar, Separator::Spaces, COMMA, Separator::Nothing];
    candidates[4..].rotate_left(has_decimal_comma.into());
    let mut best = (0, COMMA);
    for separator in candidates {
        let rows = sample(&Records { text, at, separator })?;
        let data = rows.iter().filter(|row| !row.is_comment(text));
        // Counted by lines, because a wrong separator makes several rows of a quoted cell that is wrapped.
        let height = |row: &Row| 1 + row.cells.iter().map(|cell| cell.text.matches('\n').count()).sum::<usize>();
        let score = data.map(|row| height(row) * fit(row, text, separator, has_decimal_comma)).sum();
        best = if score > best.0 { (score, separator) } else { best };
    }
    Ok((Records { text, at, separator: best.1 }, false))
}

/// 2 for a row that the separator cuts cleanly into data, 1 if it looks as though another would cut more, else 0.
fn fit(row: &Row, text: &str, separator: Separator, has_decimal_comma: bool) -> usize {
    let is_uncut = |cell: &Cell| {
        let are_numbers = || cell.text.contains(' ') && cell.text.split_whitespace().all(is_datum);
        !cell.is_quoted && !is_datum(cell.text) && (cell.text.contains([',', ';', '\t', '|']) || are_numbers())
    };
    match (&row.cells[..], separator) {
        (cells, _) if !cells.iter().any(|cell| is_datum(cell.text)) => 0,
        ([only], Separator::Nothing) => {
            let is_whole = only.is_quoted || has_decimal_comma || only.text.starts_with('[');
            let has_tab = text[row.start..].split(['\n', '\r']).next().is_some_and(|line| line.contains('\t'));
            if !has_tab && (is_whole || !only.text.contains(',')) { 2 } else { 0 }
        }
        ([_], _) => 0,
        (cells, _) if row.filled() == 1 || cells.iter().any(is_uncut) => 1,
        _ => 2,
    }
}

/// The mark of the first number that can be read in one way only.
pub fn decimal_mark(layout: &Layout) -> Result<char> {
    let (mut records, mut row, mut doubt) = (layout.data.clone(), Row::default(), None);
    let rest = &records.text[records.at..];
    // Points count thousands only where commas are decimal, and there spreadsheets separate with semicolons.
    let doubts_points = records.separator == Separator::Byte(b';');
    let has_commas = rest.contains(if records.separator == COMMA { '"' } else { ',' });
    while (has_commas || doubts_points) && records.read(&mut row)? {
        check_interrupt()?;
        let cells = layout.columns.iter().filter_map(|at| row.cells.get(*at)).map(|cell| cell.text);
        for cell in cells.filter(|cell| cell.contains(['.', ',']) && !row.is_comment(records.text)) {
            match (number(cell, '.'), number(cell, ',')) {
                (Some(_), None) => return Ok('.'),
                (None, Some(_)) => return Ok(','),
                (Some(point), Some(comma)) if doubts_points || cell.contains(',') => {
                    doubt.get_or_insert((row.start, cell, point, comma));
                }
                _ => {}
            }
        }
    }
    let Some((at, cell, point, comma)) = doubt else { return Ok('.') };
    Err(error!(Code::FileAmbiguous, "{} on line {} may be {point} or {comma}", quoted(cell), line_at(records.text, at))
        .help(format!("say which: `decimal=\".\"` reads {point}, and `decimal=\",\"` reads {comma}")))
}
