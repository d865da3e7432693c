//! The functions of neural networks, with PyTorch's meanings.

pub mod activation;
pub mod attention;
pub mod convolution;
pub mod dense;
pub mod loss;
pub mod normalization;
pub mod pooling;
pub mod resample;
pub mod window;

use super::prelude::*;
use super::{axes::require_same, reduce::Over};

fn along(axis: usize) -> Over {
    Over { axes: vec![axis], keepdims: true }
}

/// Runs several steps on floats of at least 32 bits, so that a half float is rounded only once.
fn widely(x: &Tensor, steps: impl FnOnce(&Tensor) -> Result<Tensor>) -> Result<Tensor> {
    super::complex::require_real(x)?;
    let dtype = if x.dtype.is_float() { x.dtype } else { x.dialect.float_for_integers().unwrap_or(DType::F64) };
    Ok(steps(&x.cast_in_order(dtype.widened())?)?.cast_in_order(dtype)?.scalar_if_rank_0())
}

/// Requires that the argument `role` has one of `ranks`, which `layout` spells out.
fn require_layout(x: &Tensor, role: &str, ranks: std::ops::RangeInclusive<usize>, layout: &str) -> Result<()> {
    if ranks.contains(&x.rank()) {
        return Ok(());
    }
    Err(error!(Code::ShapeRank, "the {role} must be {layout}, but {x} has {}", count(x.rank(), "axis")).blame(x))
}

/// Requires that the vector `role` has one element for each `unit` on an axis of `owner`.
fn require_one_each(vector: &Tensor, role: &str, owner: (&Tensor, usize), unit: &str) -> Result<()> {
    require_layout(vector, role, 1..=1, &format!("a vector with one element for each {unit}"))?;
    let message = |units: &Axis, own: &Axis| {
        format!("the {role} has {} for {}", count(&own.size, "element"), count(&units.size, unit))
    };
    require_same(owner, (vector, 0), Code::ShapeLayer, message).map(drop)
}

/// Requires integers from 0 up to `size`, or `ignored`. `among` completes "is out of range for …".
fn require_indices(indices: &Tensor, role: &str, size: &Dim, among: &str, ignored: Option<i64>) -> Result<()> {
    if !indices.dtype.is_integer() {
        let error = error!(Code::TypeDtype, "each {role} must be an integer, but these are {indices}");
        return Err(error.help(super::gather::how_to_make_integers(indices)).blame(indices));
    }
    let counted = match ignored {
        Some(ignored) if indices.has_data() => indices.mul(indices.combine(&ufunc::NOT_EQUAL, ignored)?)?,
        _ => indices.clone(),
    };
    counted.ends()?.iter().flatten().try_for_each(|value| {
        require(value.at_least(0)).and_then(|()| require(value.less_than(size))).map_err(|why| {
            error!(Code::ShapeIndex, "{role} {value} is out of range for {among}").because(why).blame(indices)
        })
    })
}
