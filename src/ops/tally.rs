//! Counting elements into bins.

use super::axes::require_same;
use super::create::linspace;
use super::gather::{integers, require_vector};
use super::prelude::*;
use super::reduce::{Over, reduce};
use smallvec::smallvec;

/// Adds up the weight, or 1, of each element in the bin that `bin_of` finds among `edges`.
fn tally(
    x: &Tensor,
    edges: &Tensor,
    weights: Option<&Tensor>,
    bins: Axis,
    bin_of: impl Fn(&[f64], f64) -> Option<usize>,
) -> Result<Tensor> {
    if let Some(weights) = weights {
        if weights.rank() != x.rank() {
            return Err(error!(Code::ShapeRank, "the weights {weights} need the shape of {x}").blame(x).blame(weights));
        }
        for axis in 0..x.rank() {
            require_same((x, axis), (weights, axis), Code::ShapeSize, |own, given| {
                format!("there are {given} weights for {own} elements on axis {axis}")
            })?;
        }
    }
    let inputs: Vec<&Tensor> = [x, edges].into_iter().chain(weights).collect();
    let totals = Tensor::compute_arrays::<f64, f64>(smallvec![bins], &inputs, |inputs, mut out| {
        let edges = inputs[1].as_slice().unwrap_or_default();
        let weights = inputs.get(2).into_iter().flatten().chain(std::iter::repeat(&1.0));
        for (&value, weight) in inputs[0].iter().zip(weights) {
            bin_of(edges, value).into_iter().for_each(|bin| out[bin] += weight);
        }
        Ok(())
    })?;
    if weights.is_some() { Ok(totals) } else { totals.cast(DType::I64) }
}

/// The least and the greatest element, if there are any and they are known.
fn extremes(x: &Tensor) -> Result<Option<[Scalar; 2]>> {
    if x.count().is(0) {
        return Ok(None);
    }
    let extreme = |ufunc| reduce(ufunc, x, &Over::all(x), None).map(|extreme| extreme.first());
    Ok(extreme(&ufunc::MINIMUM)?.zip(extreme(&ufunc::MAXIMUM)?).map(Into::into))
}

pub fn bincount(x: &Tensor, weights: Option<&Tensor>, at_least: &Dim) -> Result<Tensor> {
    require_vector(x, "what `bincount` counts")?;
    let x = integers(x, "what `bincount` counts")?;
    let bins = match extremes(&x)?.map(|ends| ends.map(Scalar::bits)) {
        Some([least @ ..0, _]) => {
            return Err(error!(Code::ValueNumber, "`bincount` has no bin for the negative number {least}").blame(&x));
        }
        Some([_, greatest]) => at_least.greatest(&greatest.saturating_add(1).into()),
        None if x.count().is(0) => at_least.clone(),
        None => Dim::unknown(),
    };
    tally(&x, &0.0.into(), weights, Axis::new(bins), |_, value| Some(value as usize))
}

/// The edges of equal bins over `range`, or else over the elements of `x`.
pub fn even_edges(x: &Tensor, bins: &Dim, range: Option<[Tensor; 2]>) -> Result<Tensor> {
    require(bins.at_least(1))
        .map_err(|why| error!(Code::ValueArgument, "there must be at least 1 bin, not {bins}").because(why))?;
    let (dtype, edges) = (x.dtype.or_f64(), Axis::new(bins + 1));
    let ends = match range {
        Some([low, high]) => low.first().zip(high.first()).map(Into::into),
        None if x.count().is(0) => Some([Scalar::Int(0), Scalar::Int(1)]),
        None => extremes(x)?,
    };
    let Some([low, high]) = ends.map(|ends| ends.map(Scalar::float)) else {
        return Tensor::without_data(dtype, smallvec![edges]);
    };
    if !(low.is_finite() && high.is_finite() && low <= high) {
        fail!(Code::ValueNumber, "the range of a histogram must be finite and in order, but it is {low} to {high}");
    }
    let margin = if low == high { 0.5 } else { 0.0 };
    linspace(&(low - margin).into(), &(high + margin).into(), &edges, true)?.0.cast(dtype)
}

/// Each bin includes its left edge, and the last one its right edge too.
pub fn histogram(x: &Tensor, edges: &Tensor, weights: Option<&Tensor>) -> Result<Tensor> {
    require_vector(edges, "the edges of the bins")?;
    if edges.to_vec::<f64>().is_ok_and(|edges| !edges.is_sorted()) {
        return Err(error!(Code::ValueArgument, "the edges of the bins must increase").blame(edges));
    }
    let counts = tally(x, edges, weights, Axis::new((edges.size(0) - 1).greatest(&Dim::ZERO)), |edges, value| {
        let (last, left_edges) = edges.split_last()?;
        left_edges.partition_point(|&edge| edge <= value).checked_sub(1).filter(|_| value <= *last)
    })?;
    counts.cast(weights.map_or(DType::I64, |weights| weights.dtype))
}
