//! `row` and `rows`: records of numbers and vectors as the rows of a matrix.

use super::prelude::*;
use crate::ops::{axes::AxisRef, create::zeros, join::concat, view::padded_left};
use crate::shape::require;
use smallvec::smallvec;

pub fn register(r: &mut Registry) {
    r.space("tsr");
    r.def("row(*items)", "Joins numbers and row vectors into one f64[1, total].", "row(1, arange(3), 2.5)", |c| {
        row(&c.rest("items"), "")
    });
    r.def(
        "rows(records)",
        "One `row` for each record, as f64[records, total].",
        "rows([(i, ones(2)) for i in range(3)])",
        rows,
    )
    .no_method();
}

/// `whose` says in an error which record the items belong to.
fn row(items: &[Value], whose: &str) -> Result<Tensor> {
    let part = |(at, item): (usize, &Value)| {
        let tensor = item.to_array(None).map_err(|error| error.within(format_args!("item {at}{whose}")))?;
        if tensor.rank() > 2 || (tensor.rank() == 2 && require(tensor.size(0).equals(Dim::Int(1))).is_err()) {
            let error = error!(Code::ShapeRow, "item {at}{whose} is {tensor}, which is no number and no row vector");
            return Err(error.help("a row vector is [n] or [1, n]; `.ravel()` makes one of any tensor").blame(&tensor));
        }
        padded_left(&tensor.cast(DType::F64)?, 2)
    };
    let mut parts = items.iter().enumerate().map(part).collect::<Result<Vec<_>>>()?;
    if parts.is_empty() {
        parts.push(zeros(DType::F64, smallvec![Axis::inserted(), Axis::new(0)])?);
    }
    concat(&parts, &AxisRef::Number(1))
}

fn rows(c: &Call) -> Result<Tensor> {
    let records = c.read("records", |records| c.interp.collect(records))?;
    let mut rows: Vec<Tensor> = Vec::new();
    for (at, record) in records.items.iter().enumerate() {
        crate::limits::check_interrupt()?;
        let is_listed = matches!(record, Value::List(_) | Value::Tuple(_));
        let items = if is_listed { record.to_several()? } else { vec![record.clone()] };
        let row = row(&items, &format!(" of record {at}"))?;
        let (own, first) = (row.size(1), rows.first().unwrap_or(&row).size(1));
        require(own.equals(first)).map_err(|why| {
            error!(Code::ShapeRow, "record {at} has {}, but record 0 has {first}", count(own, "number")).because(why)
        })?;
        rows.push(row);
    }
    match (&records.length, rows.first()) {
        (Some(length), Some(row)) => {
            Tensor::without_data(DType::F64, smallvec![Axis::new(length), row.axes[1].clone()])
        }
        (_, Some(_)) => concat(&rows, &AxisRef::Number(0)),
        _ => zeros(DType::F64, smallvec![Axis::new(0), Axis::new(0)]),
    }
}
