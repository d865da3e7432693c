//! Values as they are shown: the type first, then the elements in a table.

use super::{Style, escaped, table};
use crate::dialect::Dialect;
use crate::error::{Result, abridged, joined};
use crate::kernels::{DType, Scalar, View};
use crate::limits::{check_interrupt, is_interrupted};
use crate::tensor::Tensor;
use crate::value::{Value, element_text, format_float};
use comfy_table::{CellAlignment, ContentArrangement};

const MAX_ROWS: usize = 12;
const MAX_SLICES: usize = 4;
/// Past this many elements, only the first and the last slice are shown.
const MANY: usize = 200;
const MAX_ITEMS: usize = 8;
const MAX_TEXT: usize = 2000;

pub fn value_text(interp: &crate::eval::Interp, value: &Value, style: Style) -> Result<String> {
    let Value::Tensor(tensor) = value else { return Ok(escaped(&abridged(&interp.outline(value)?, MAX_TEXT))) };
    let title = style.bold(&escaped(&tensor.to_string()));
    Ok(match tensor.read(|view| elements(tensor, view, style)) {
        Some(elements) => check_interrupt().map(|()| title + &elements)?,
        None => tensor.dims().into_iter().fold(title, |title, dims| format!("{title}: {}", joined(dims))),
    })
}

/// The type of a value on one line, with the value itself where that is as short.
pub fn type_text(value: &Value) -> String {
    let item = |item: &Value| match item.clone().current() {
        Value::Tensor(tensor) => tensor.to_string(),
        Value::Str(text) => format!("{:?}", abridged(&text, 30)),
        Value::Int(_, number) => number.to_string(),
        Value::Size(axis) => axis.size.refreshed().to_string(),
        Value::Float(number) => crate::value::float_text(number, DType::F64),
        Value::Complex(number) => element_text(Scalar::Complex([number.re, number.im]), DType::C128),
        Value::Bool(known) => if known { "True" } else { "False" }.into(),
        Value::DType(dtype, Dialect::NumPy) => dtype.numpy_name().into(),
        Value::DType(dtype, _) => format!("torch.{}", dtype.numpy_name()),
        unknown => unknown.vague().and_then(|vague| vague.type_text()).unwrap_or(item.noun().into()),
    };
    let sized = |length: &dyn std::fmt::Display| format!("{} of {length}", value.noun());
    match value {
        Value::Tuple(tuple) if tuple.items.len() == 1 => format!("({},)", item(&tuple.items[0])),
        Value::Tuple(tuple) if tuple.items.len() <= MAX_ITEMS => format!("({})", joined(tuple.items.iter().map(item))),
        Value::Tuple(tuple) => sized(&tuple.items.len()),
        Value::List(list) => sized(&list.read().len()),
        Value::Range(range) => sized(&range.length),
        Value::Dict(table) | Value::Set(table) | Value::FrozenSet(table) if !table.read().open => {
            sized(&table.read().len())
        }
        Value::Tensor(_) => item(value),
        _ if item(value) == value.noun() => item(value),
        _ => format!("{} {}", value.noun(), item(value)),
    }
}

fn cell(element: Scalar, dtype: DType) -> String {
    if let Scalar::Complex(parts) = element {
        return crate::value::complex_text(parts, |part| cell(Scalar::Float(part), dtype.real()))
            .replace(['(', ')'], "");
    }
    let exact = element_text(element, dtype);
    if dtype.is_float() && exact.len() > 8 { format_float(element.float(), ".6") } else { exact }
}

/// At most `most` positions of an axis, from both ends, with `None` for the gap.
fn ends(length: usize, most: usize) -> Vec<Option<usize>> {
    match length <= most {
        true => (0..length).map(Some).collect(),
        false => (0..most.div_ceil(2)).map(Some).chain([None]).chain((length - most / 2..length).map(Some)).collect(),
    }
}

fn elements(tensor: &Tensor, view: &View, style: Style) -> String {
    let (rank, length) = (tensor.rank(), view.layout.len());
    if rank == 0 || length == 0 {
        return if length == 0 {
            String::new()
        } else {
            format!(" {}", element_text(view.at(view.layout.offset), view.dtype))
        };
    }
    let outer = &view.layout.axes[..rank.saturating_sub(2)];
    let slices = outer.iter().map(|axis| axis.0).product();
    let (mut text, mut is_elided) = (String::new(), slices > if length > MANY { 2 } else { MAX_SLICES });
    for slice in ends(slices, if is_elided { 2 } else { MAX_SLICES }) {
        let Some(mut slice) = slice else {
            text += &format!("\n… {} more", slices - 2);
            continue;
        };
        let (mut offset, mut position) = (view.layout.offset, vec![":".to_string(); 2]);
        for (axis, (size, stride)) in outer.iter().enumerate().rev() {
            let name = tensor.axes[axis].name.map_or(String::new(), |name| format!("{}=", name.symbol));
            position.insert(0, format!("{name}{}", slice % size));
            offset += (slice % size) as isize * stride;
            slice /= size;
        }
        if rank > 2 {
            text += &format!("\n{}", style.faint(&escaped(&format!("[{}]", position.join(", ")))));
        }
        let (grid, is_whole) = matrix(tensor, view, offset, if slices > 1 { MAX_ROWS / 2 } else { MAX_ROWS }, style);
        text += &format!("\n{grid}");
        is_elided |= !is_whole;
    }
    if is_elided { format!("{text}\n{}", style.faint(&statistics(view))) } else { text }
}

/// The last two axes from `offset`, and whether all of them fit.
fn matrix(tensor: &Tensor, view: &View, offset: isize, most_rows: usize, style: Style) -> (String, bool) {
    let rank = tensor.rank();
    let ((height, down), (width, across)) =
        (rank.checked_sub(2).map_or((1, 0), |axis| view.layout.axes[axis]), view.layout.axes[rank - 1]);
    let names: Vec<_> = tensor.axes[rank.saturating_sub(2)..]
        .iter()
        .map(|axis| axis.name.map_or("", |name| name.symbol.text()))
        .collect();
    let corner = match names[..] {
        [row, column] => [(row, " ↓"), (column, " →")]
            .iter()
            .filter(|each| !each.0.is_empty())
            .map(|each| format!("{}{}", each.0, each.1))
            .collect::<Vec<_>>()
            .join(" "),
        _ => names.concat(),
    };
    let index = |at: &Option<usize>| at.map_or("…".into(), |at| at.to_string());
    let has_margin = usize::from(rank > 1 || !corner.is_empty());
    let mut shown = width.min(style.width / 4).max(1);
    loop {
        let columns = ends(width, shown);
        let row = |row: Option<usize>| {
            let element = |(row, column): (usize, usize)| {
                cell(view.at(offset + row as isize * down + column as isize * across), view.dtype)
            };
            let margin = std::iter::repeat_n(if rank > 1 { index(&row) + " │" } else { String::new() }, has_margin);
            margin.chain(columns.iter().map(|column| row.zip(*column).map_or("…".into(), element))).collect::<Vec<_>>()
        };
        let header = std::iter::repeat_n(if rank > 1 { format!("{corner} │") } else { corner.clone() }, has_margin)
            .chain(columns.iter().map(index));
        let mut grid = table(header, ends(height, most_rows).into_iter().map(row), style);
        grid.set_content_arrangement(ContentArrangement::Disabled);
        grid.column_iter_mut().for_each(|column| column.set_cell_alignment(CellAlignment::Right));
        if shown <= 2 || grid.lines().next().is_some_and(|line| line.chars().count() <= style.width) {
            return (grid.to_string(), shown == width && height <= most_rows);
        }
        shown -= 1;
    }
}

fn statistics(view: &View) -> String {
    // A broadcast view may stand for far more elements than it has.
    let mut layout = view.layout.clone();
    layout.axes.retain(|axis| axis.1 != 0);
    let (mut least, mut greatest, mut sum, mut nans) = (f64::INFINITY, f64::NEG_INFINITY, 0.0, 0);
    view.with_layout(layout.clone()).each_scalar(|element| match element.float() {
        _ if is_interrupted() => {}
        value if value.is_nan() => nans += 1,
        value => (least, greatest, sum) = (least.min(value), greatest.max(value), sum + value),
    });
    let number = |value: f64| format_float(if nans == layout.len() { f64::NAN } else { value }, ".6g");
    let mean = number(sum / (layout.len() - nans) as f64);
    format!(
        "min {}, mean {mean}, max {}, {} NaN",
        number(least),
        number(greatest),
        nans * (view.layout.len() / layout.len())
    )
}
