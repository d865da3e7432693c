//! Linear maps, and the look-ups that stand for them.

use super::{require_indices, require_layout, require_one_each};
use crate::ops::axes::{require_rank, require_same};
use crate::ops::prelude::*;
use crate::ops::reduce::{Over, reduce};
use crate::ops::view::{expanded, reversed_axes};
use crate::ops::{create::positions, index::take, product::matmul};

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
    let product = matmul(x, &reversed_axes(weight)?)?;
    let Some(bias) = bias else { return Ok(product) };
    if bias.rank() == 1 && weight.rank() == 2 && !bias.axes[0].is_unit() {
        require_one_each(bias, "bias", (weight, 0), "output feature")?;
    }
    product.spent().add(bias)
}

pub fn embedding(indices: &Tensor, table: &Tensor) -> Result<Tensor> {
    require_layout(table, "table", 2..=2, "[entries, features]")?;
    require_indices(indices, "index", table.size(0), &format!("a table of {}", count(&table.axes[0], "row")), None)
        .map_err(|error| error.blame(table))?;
    take(table, indices, 0)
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
