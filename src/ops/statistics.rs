//! Quantiles, weighted and masked means, and covariance.

use super::axes::{AxisRef, require_same};
use super::broadcast::broadcast_to;
use super::diagonal::diagonal;
use super::elementwise::{choose, clip};
use super::join::concat;
use super::order::sorted_lanes;
use super::prelude::*;
use super::product::matmul;
use super::reduce::{Over, mean, reduce, sum};
use super::view::{arranged, expanded, padded_left, reversed_axes, squeeze};

pub static MEDIAN: Op = Op::new("median", Class::Reduction);
pub static PERCENTILE: Op = Op::new("percentile", Class::Reduction);
pub static QUANTILE: Op = Op::new("quantile", Class::Reduction);
pub static NANMEDIAN: Op = Op::new("nanmedian", Class::Reduction);
pub static NANPERCENTILE: Op = Op::new("nanpercentile", Class::Reduction);
pub static NANQUANTILE: Op = Op::new("nanquantile", Class::Reduction);
pub static COV: Op = Op::new("cov", Class::Reorder);
pub static CORRCOEF: Op = Op::new("corrcoef", Class::Reorder);

/// What a quantile is when it falls between two elements.
#[derive(Clone, Copy, PartialEq)]
pub enum Between {
    Linear,
    Midpoint,
    Lower,
    Higher,
    Nearest,
}

/// `sorted` gives the element in each of `length` places.
fn quantile_of(sorted: impl Fn(usize) -> f64, length: usize, share: f64, between: Between) -> f64 {
    let place = (length - 1) as f64 * share;
    let (low, high, fraction) = (sorted(place as usize), sorted(place.ceil() as usize), place.fract());
    match between {
        _ if low == high => low,
        // Measuring from the nearer end keeps the result between the two.
        Between::Linear if fraction < 0.5 => low + (high - low) * fraction,
        Between::Linear => high - (high - low) * (1.0 - fraction),
        Between::Midpoint => low.midpoint(high),
        Between::Lower => low,
        Between::Higher => high,
        Between::Nearest => sorted(place.round_ties_even() as usize),
    }
}

/// As `f64`, with the axes of `shares` first. The shares are known to lie between 0 and 1.
pub fn quantiles(x: &Tensor, shares: &Tensor, over: &Over, between: Between, skips_nan: bool) -> Result<Tensor> {
    let axes = shares.axes.iter().cloned().chain(over.remaining(x)).collect();
    let lanes = over.lanes(x)?;
    [x, shares].into_iter().try_for_each(Tensor::require_readable_as::<f64>)?;
    if !lanes.has_data() || !shares.has_data() {
        return Tensor::compute(DType::F64, axes, &[&lanes, shares], |_, _| Ok(()));
    }
    let (shares, last) = (shares.to_vec::<f64>()?, lanes.rank() - 1);
    let length = lanes.axes[last].len();
    let places = shares.iter().map(|share| ((length.max(1) - 1) as f64 * share) as usize);
    let around = places.clone().min().unwrap_or(0)..places.max().unwrap_or(0) + 2;
    let sorted = sorted_lanes(&lanes, if skips_nan { 0..length } else { around })?;
    let missing = sum(&sorted.apply(&ufunc::ISNAN)?, &Over { axes: vec![last], keepdims: false })?;
    Tensor::compute_all(DType::F64, axes, &[&sorted, &missing], |views, out| {
        let missing = views[1].elements::<i64>();
        for (out, share) in bytemuck::cast_slice_mut(out).chunks_mut(missing.len()).zip(shares) {
            for (lane, (out, &missing)) in out.iter_mut().zip(&*missing).enumerate() {
                let present = length - missing as usize;
                let element = |place: usize| views[0].at((lane * length + place) as isize).float();
                let is_defined = present > 0 && (skips_nan || missing == 0);
                *out = if is_defined { quantile_of(element, present, share, between) } else { f64::NAN };
            }
        }
    })
}

/// The sum of the elements where `mask` holds, divided by their number less `ddof`.
fn masked_quotient(x: &Tensor, mask: &Tensor, over: &Over, ddof: f64, dtype: DType) -> Result<Tensor> {
    let mask = broadcast_to(&mask.cast(DType::Bool)?, x.axes.clone())?;
    let total = reduce(&ufunc::ADD, &choose(&mask, x, &0_i64.into())?, over, Some(dtype.widened()))?;
    let divisor = sum(&mask, over)?.sub(ddof)?;
    let divisor = choose(&divisor.combine(&ufunc::GREATER, 0.0)?, &divisor, &f64::NAN.into())?;
    Ok(total.div(divisor)?.cast(dtype)?.scalar_if_rank_0())
}

pub fn masked_mean(x: &Tensor, mask: &Tensor, over: &Over, dtype: Option<DType>) -> Result<Tensor> {
    masked_quotient(x, mask, over, 0.0, dtype.unwrap_or(x.dtype.or_f64()))
}

pub fn masked_variance(x: &Tensor, mask: &Tensor, over: &Over, ddof: f64, dtype: Option<DType>) -> Result<Tensor> {
    let dtype = dtype.unwrap_or(x.dtype.or_f64());
    super::complex::require_real(x)?;
    let deviations = x.sub(masked_mean(x, mask, &over.kept(), Some(dtype.widened()))?)?;
    masked_quotient(&deviations.mul(&deviations)?, mask, over, ddof, dtype)
}

/// The mean and the total weight. `weights` has the axes `weighted` of `x`, in that order.
pub fn weighted_mean(x: &Tensor, weights: &Tensor, weighted: &[usize], over: &Over) -> Result<[Tensor; 2]> {
    if weights.rank() != weighted.len() {
        let error =
            error!(Code::ShapeRank, "the weights {weights} do not have the shape of {x}, or of the axes to average");
        return Err(error.help("`axis=` says which axis a vector of weights is for").blame(x).blame(weights));
    }
    for (own, &axis) in weighted.iter().enumerate() {
        require_same((x, axis), (weights, own), Code::ShapeSize, |size, given| {
            format!("there are {given} weights for axis {axis}, which has size {size}")
        })?;
    }
    let dtype = x.dtype.or_f64().promote(weights.dtype);
    let spread =
        arranged(&weights.cast(dtype)?, (0..x.rank()).map(|axis| weighted.iter().position(|&each| each == axis)))?;
    let total = sum(&spread, over)?;
    if total.to_vec::<f64>().is_ok_and(|totals| totals.contains(&0.0)) {
        return Err(error!(Code::ValueNumber, "cannot average: the weights add up to zero").blame(weights));
    }
    Ok([sum(&x.mul(spread)?, over)?.div(&total)?, total])
}

/// The covariances of all variables in `inputs`, which are rows unless `in_columns`. One variable gives a scalar.
pub fn covariance(inputs: &[Tensor], in_columns: bool, ddof: f64) -> Result<Tensor> {
    let inputs = inputs.iter().map(|input| padded_left(input, 1)).collect::<Result<Vec<_>>>()?;
    let observations = |x: &Tensor| if in_columns { 0 } else { x.rank() - 1 };
    let mut rows = Vec::new();
    for input in &inputs {
        if input.rank() > 2 {
            let has = count(input.rank(), "axis");
            return Err(error!(Code::ShapeRank, "observations come as a vector or a matrix, but {input} has {has}")
                .blame(input));
        }
        require_same(
            (&inputs[0], observations(&inputs[0])),
            (input, observations(input)),
            Code::ShapeSize,
            |first, own| format!("the variables need equally many observations, but have {first} and {own}"),
        )?;
        rows.push(padded_left(&if in_columns { reversed_axes(input)? } else { input.clone() }, 2)?);
    }
    let rows = concat(&rows, &AxisRef::Number(0))?;
    let rows = rows.cast(rows.dtype.promote(DType::F64))?;
    let centred = rows.sub(mean(&rows, &Over { axes: vec![1], keepdims: true }, None)?)?;
    let divisor = Tensor::from(rows.size(1)).sub(ddof)?.combine(&ufunc::MAXIMUM, 0.0)?;
    let matrix = matmul(&centred, &reversed_axes(&super::complex::conjugate(&centred)?)?)?
        .mul(Tensor::from(1.0).div(divisor)?)?;
    if matrix.axes[0].is_unit() { squeeze(&matrix, None) } else { Ok(matrix) }
}

pub fn correlation(covariance: &Tensor) -> Result<Tensor> {
    if covariance.rank() == 0 {
        return covariance.div(covariance);
    }
    let deviations = diagonal(covariance, &Dim::ZERO, 0, 1)?.apply(&ufunc::SQRT)?;
    clip(&covariance.div(expanded(&deviations, &[1])?)?.div(deviations)?, Some(&(-1.0).into()), Some(&1.0.into()))
}
