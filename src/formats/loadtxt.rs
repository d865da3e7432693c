//! Text as `np.loadtxt` reads it, which recognises nothing by itself.

use super::text::{lines, make_room, with_text};
use super::{Depth, Input, quoted};
use crate::error::{Result, count, error, fail};
use crate::kernels::DType;
use crate::limits::check_interrupt;
use crate::shape::Axis;
use crate::tensor::Tensor;
use smallvec::smallvec;
use std::{path::Path, rc::Rc};

pub struct Options {
    pub dtype: DType,
    pub comments: Vec<Rc<str>>,
    pub delimiter: Option<char>,
    pub skip: usize,
    pub columns: Option<Vec<i64>>,
    pub max_rows: usize,
    pub encoding: Option<Rc<str>>,
}

/// Always a matrix.
pub fn load(path: &Path, depth: Depth, options: &Options) -> Result<Tensor> {
    Input::with(path, depth, |input| {
        with_text(input, options.encoding.as_deref(), |input, text| read(input, text, options))
    })
}

fn read(input: &mut Input, text: &str, options: &Options) -> Result<Tensor> {
    let (mut numbers, mut cells, mut rows, dtype) = (Vec::new(), Vec::new(), 0, options.dtype);
    let mut width = options.columns.as_ref().map(Vec::len);
    for ((start, line), number) in lines(text).zip(1_usize..).skip(options.skip) {
        if rows == options.max_rows {
            break;
        }
        if number.is_multiple_of(1024) {
            check_interrupt()?;
            input.show_progress(start as u64);
        }
        // `contains` is several times quicker than the search in `split`.
        let marks = options.comments.iter().filter(|mark| line.contains(&***mark));
        let line = marks.fold(line, |line, mark| line.split(&**mark).next().unwrap_or(line));
        if line.trim().is_empty() {
            continue;
        }
        cells.clear();
        let mut keep = |cell| make_room(&mut cells, 1).map(|()| cells.push(cell));
        match options.delimiter {
            Some(delimiter) => line.split([delimiter]).try_for_each(&mut keep)?,
            None => line.split_whitespace().try_for_each(&mut keep)?,
        }
        let (width, found) = (*width.get_or_insert(cells.len()), cells.len());
        if options.columns.is_none() && found != width {
            fail!(Code::FileRagged, "line {number} has {}, and those before it have {width}", count(found, "cell"));
        }
        make_room(&mut numbers, width)?;
        for place in 0..width {
            let column = options.columns.as_ref().map_or(place as i64, |columns| columns[place]);
            let at = if column < 0 { column + found as i64 } else { column } as usize;
            let Some(cell) = cells.get(at).map(|cell| cell.trim()) else {
                fail!(Code::FileColumn, "line {number} has {}, so there is no column {column}", count(found, "cell"));
            };
            numbers.push(bits_of(cell, dtype).ok_or_else(|| {
                error!(Code::FileCell, "line {number}, column {}: {} is not an {dtype}", at + 1, quoted(cell))
                    .help("set `delimiter=`, `skiprows=` or `usecols=`; tsr's own `load` recognises them by itself")
            })?);
        }
        rows += 1;
        if input.depth != Depth::Data {
            numbers.clear();
        }
    }
    let axes = smallvec![Axis::new(rows), Axis::new(width.unwrap_or(1))];
    match input.depth {
        Depth::Data if dtype.is_inexact() => Tensor::from_fn(dtype, axes, |at| f64::from_bits(numbers[at])),
        Depth::Data => Tensor::from_fn(dtype, axes, |at| numbers[at] as i64),
        _ => Tensor::without_data(dtype, axes),
    }
}

/// Integers do not pass through a float, which would round them.
fn bits_of(cell: &str, dtype: DType) -> Option<u64> {
    if dtype.is_inexact() {
        return cell.parse().ok().map(f64::to_bits);
    }
    let (least, most) = if dtype == DType::Bool { DType::I64 } else { dtype }.integer_range();
    cell.parse::<i128>().ok().filter(|value| (least..=most).contains(value)).map(|value| value as u64)
}
