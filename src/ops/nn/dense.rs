//! Linear maps, and the look-ups that stand for them.

use super::{require_indices, require_layout, require_one_each};
use crate::ops::axes::{require_rank, require_same};
use crate::ops::prelude::*;
use crate::ops::product::{matmul, summed_over_rows, with_merged_axes};
use crate::ops::reduce::{Over, reduce};
use crate::ops::view::{expanded, reversed_axes};
use crate::ops::{create::positions, elementwise::choose, index::take};

pub static LINEAR: Op = Op::new("linear", Class::Layer).needing(Needs::ALIKE).row_major();
pub static EMBEDDING: Op = Op::new("embedding", Class::Layer);

pub fn linear(x: &Tensor, weight: &Tensor, bias: Option<&Tensor>) -> Result<Tensor> {
    require_rank(x, 1, "linear")?;
    require_layout(weight, "weight", 1..=2, "[out_features, in_features]")?;
    let features = x.rank() - 1;
    require_same((x, features), (weight, weight.rank() - 1), Code::ShapeLayer, |given, wanted| {
        format!("the input has {}, but the weight takes {}", count(&given.size, "feature"), wanted.size)
    })
    .map_err(|error| match x.size(features).equals(weight.size(0)).is_certain() {
        true => error.help("the weight is [out_features, in_features]; this one fits with `.T`"),
        false => error,
    })?;
    if let Some(bias) = bias.filter(|bias| bias.rank() == 1 && weight.rank() == 2 && !bias.axes[0].is_unit()) {
        require_one_each(bias, "bias", (weight, 0), "output feature")?;
    }
    if weight.rank() == 1 || bias.is_some_and(|bias| bias.rank() > 1) {
        let product = matmul(x, &reversed_axes(weight)?)?;
        return bias.map_or(Ok(product.clone()), |bias| product.add(bias));
    }
    let x = &if weight.is_tracked() { with_merged_axes(x, features)? } else { x.clone() };
    let recording = Recording::of_optional(&[Some(x), Some(weight), bias]);
    let mut result = matmul(x, &reversed_axes(weight)?)?;
    if let Some(bias) = bias {
        result = result.spent().add(bias)?;
    }
    let formula = |back: &Back, g: &Tensor, input| match input {
        0 => matmul(g, back.saved(1)?),
        1 => summed_over_rows(g, back.saved(0)?),
        _ => Ok(g.clone()),
    };
    Ok(recording.finish(result, |_| Derivative::each(&[x.needed_by(weight), weight.needed_by(x)], formula)))
}

/// The row `padding` of the table gets no gradient.
pub fn embedding(indices: &Tensor, table: &Tensor, padding: Option<Dim>) -> Result<Tensor> {
    require_layout(table, "table", 2..=2, "[entries, features]")?;
    require_indices(indices, "index", table.size(0), &format!("a table of {}", count(&table.axes[0], "row")), None)
        .map_err(|error| error.blame(table))?;
    let rows = take(table, indices, 0)?;
    let Some(padding) = padding.filter(|_| rows.is_tracked()) else { return Ok(rows) };
    let padding = padding.modulo(table.size(0));
    let formula = move |back: &Back, g: &Tensor, _| {
        choose(&expanded(back.saved(0)?, &[g.rank() - 1])?.combine(&ufunc::EQUAL, &padding)?, &0.0.into(), g)
    };
    Ok(Recording::of(&[&rows]).finish(rows, |_| Derivative::each(&[Some(indices)], formula)))
}

/// Without `classes`, there are as many as the greatest label needs.
pub fn one_hot(labels: &Tensor, classes: Option<Axis>) -> Result<Tensor> {
    let classes = match classes {
        Some(classes) => classes,
        None => {
            let greatest = reduce(&ufunc::MAXIMUM, labels, &Over::all(labels), None)?.first();
            Axis::new(greatest.map_or_else(Dim::unknown, |label| Dim::Int(label.bits().max(0).saturating_add(1))))
        }
    };
    require_indices(labels, "label", &classes.size, &format!("{classes} classes"), None)?;
    expanded(labels, &[labels.rank()])?.combine(&ufunc::EQUAL, positions(&classes)?)?.cast(DType::I64)
}
