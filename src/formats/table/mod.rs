//! Delimited text, as people and spreadsheets save it.

mod dialect;
mod layout;
mod number;
mod records;
mod write;

pub use records::Separator;
pub(super) use write::save;

use super::text::{SHORT, line_at, make_room, with_text};
use super::{Contents, Depth, Input, Loaded, quoted};
use crate::code::Code;
use crate::error::{Error, Result, count, error};
use crate::kernels::DType;
use crate::limits::check_interrupt;
use crate::shape::Axis;
use crate::tensor::Tensor;
use layout::Layout;
use number::{is_amount, is_formula_error, is_missing, is_placeholder, number, vector};
use records::Row;
use std::{collections::BTreeMap, rc::Rc, sync::Mutex};

const WITHOUT_SIGNS: &str =
    "currency and percent signs are not read; format the cells as plain numbers, and export again";

/// What the program says of a table. The rest is recognised.
#[derive(Default, Debug)]
pub struct Options {
    pub separator: Option<Separator>,
    pub decimal: Option<char>,
    pub header: Option<bool>,
    pub skip: usize,
    pub columns: Option<Vec<Column>>,
    pub encoding: Option<Rc<str>>,
}

#[derive(Debug)]
pub enum Column {
    Name(String),
    Index(i64),
}

impl Column {
    fn name(&self) -> Option<&str> {
        if let Self::Name(name) = self { Some(name) } else { None }
    }
}

/// All that is learnt from a table, but for its numbers.
#[derive(Clone, Default)]
struct Outline {
    shape: [usize; 2],
    /// Codes and messages.
    warnings: Vec<(Code, String)>,
}

/// Of long tables. Trying a fix runs the program again, on another thread, and must not read them each time.
static OUTLINES: Mutex<BTreeMap<String, Outline>> = Mutex::new(BTreeMap::new());

pub(super) fn read(input: &mut Input, options: &Options) -> Result<Loaded> {
    let key = format!("{:?}", (input.path, input.length, input.modified, options));
    let known = OUTLINES.lock().ok().and_then(|outlines| outlines.get(&key).cloned());
    let (outline, numbers) = match known.filter(|_| input.depth != Depth::Data) {
        Some(outline) => (outline, Vec::new()),
        None => with_text(input, options.encoding.as_deref(), |input, text| {
            let (records, is_separator_stated) = dialect::records(text, options)?;
            let layout = layout::find(records, is_separator_stated, options)?;
            let decimal = options.decimal.map_or_else(|| dialect::decimal_mark(&layout), Ok)?;
            read_rows(input, &layout, decimal)
        })?,
    };
    if let (true, Ok(mut outlines)) = (input.length > SHORT, OUTLINES.lock()) {
        outlines.insert(key, outline.clone());
    }
    let axes = outline.shape.into_iter().map(Axis::new).collect();
    let tensor = match input.depth {
        Depth::Data => Tensor::from_slice(axes, &numbers)?,
        _ => Tensor::without_data(DType::F64, axes)?,
    };
    let warnings = outline.warnings.iter().map(|(code, message)| error!(*code, "{}: {message}", input.path.display()));
    Ok(Loaded { warnings: warnings.collect(), ..Contents::One(tensor).into() })
}

fn read_rows(input: &mut Input, layout: &Layout, decimal: char) -> Result<(Outline, Vec<f64>)> {
    let (mut records, mut row, mut last, text) =
        (layout.data.clone(), Row::default(), Row::default(), layout.data.text);
    let (mut numbers, mut rows, mut missing, mut first_missing) = (Vec::new(), 0_usize, 0_usize, None);
    // How many numbers each column gives, which the first row settles.
    let mut spreads: Vec<usize> = Vec::new();
    while records.read(&mut row)? {
        if row.is_comment(text) {
            continue;
        }
        if row.cells.len() < layout.width || row.filled() > layout.width {
            let (line, found) = (line_at(text, row.start), count(row.cells.len(), "cell"));
            return Err(error!(Code::FileRagged, "line {line} has {found}, but the table has {}", layout.width)
                .help("give every row all its cells; `skip=` passes over first lines, and `sep=` and `decimal=` name the marks"));
        }
        for (nth, &column) in layout.columns.iter().enumerate() {
            let (cell, before) = (row.cells[column].text, numbers.len());
            make_room(&mut numbers, 1)?;
            if let Some(value) = number(cell, decimal) {
                numbers.push(value);
            } else if is_missing(cell) {
                let spread = spreads.get(nth).copied().unwrap_or(1);
                make_room(&mut numbers, spread)?;
                numbers.resize(before + spread, f64::NAN);
                missing += 1;
                first_missing.get_or_insert_with(|| place(layout, &row, column));
            } else {
                let refuse = || not_a_number(layout, &row, column, decimal);
                for item in vector(cell).ok_or_else(refuse)? {
                    make_room(&mut numbers, 1)?;
                    numbers.push(item.parse().map_err(|_| refuse())?);
                }
            }
            match (spreads.get(nth), numbers.len() - before) {
                (None, found) => spreads.push(found),
                (Some(&usual), found) if usual != found => {
                    let (place, found) = (place(layout, &row, column), count(found, "number"));
                    return Err(error!(Code::FileRagged, "{place} holds {found}, and the cells above hold {usual}"));
                }
                _ => {}
            }
        }
        rows += 1;
        std::mem::swap(&mut row, &mut last);
        if input.depth != Depth::Data {
            numbers.clear();
        }
        if rows.is_multiple_of(256) {
            check_interrupt()?;
            input.show_progress(records.at as u64);
        }
    }
    let empty = first_missing.map(|place| match missing {
        1 => (Code::FileMissing, format!("{place} is empty, and is read as NaN")),
        _ => (Code::FileMissing, format!("{missing} empty cells are read as NaN, the first on {place}")),
    });
    let width = if rows == 0 { layout.columns.len() } else { spreads.iter().sum() };
    Ok((Outline { shape: [rows, width], warnings: empty.into_iter().chain(totals(&last, text)).collect() }, numbers))
}

/// The label of a row of totals causes no error when its column is not wanted.
fn totals(last: &Row, text: &str) -> Option<(Code, String)> {
    let is_label = |label: &&str| {
        ["total", "totals", "grand total", "sum"].iter().any(|word| word.eq_ignore_ascii_case(label.trim_matches(':')))
    };
    let label = last.cells.iter().map(|cell| cell.text).find(is_label)?;
    let line = line_at(text, last.start);
    Some((Code::FileTotals, format!("line {line} says {}, and is read as data; `[:-1]` drops it", quoted(label))))
}

fn place(layout: &Layout, row: &Row, column: usize) -> String {
    let name = layout.names.get(column).filter(|name| !name.is_empty());
    let name = name.map_or(String::new(), |name| format!(" ({})", quoted(name)));
    format!("line {}, column {}{name}", line_at(layout.data.text, row.start), column + 1)
}

fn not_a_number(layout: &Layout, row: &Row, column: usize, decimal: char) -> Error {
    let cell = row.cells[column].text;
    let error = error!(Code::FileCell, "{}: {} is not a number", place(layout, row, column), quoted(cell));
    error.help(if number(cell, '.').or(number(cell, ',')).is_some() {
        format!("the decimal mark is taken to be `{decimal}` throughout; `decimal=` sets it")
    } else if is_amount(cell) {
        WITHOUT_SIGNS.into()
    } else if is_formula_error(cell) || is_placeholder(cell) || (layout.are_picked && row.start != layout.data.at) {
        "put a number in the cell, or leave it empty to read it as NaN".into()
    } else if row.start == layout.data.at && layout.names.is_empty() {
        "if this line names the columns, say `header=True`; `columns=` picks those that hold numbers".into()
    } else if layout.are_picked {
        "tensors hold no text, so take this column out of `columns=`".into()
    } else {
        "`columns=` picks the columns that hold numbers, by name or by index from 0".into()
    })
}
