//! Counting elements into bins.

use super::axes::require_same;
use super::create::linspace;
use super::gather::{integers, require_vector};
use super::prelude::*;
use super::reduce::{Over, reduce};
use smallvec::smallvec;

/// Adds up the weight, or 1, of each element in its bin. The bins lie between `edges`, or are numbered by the elements.
fn tally(x: &Tensor, edges: Option<&Tensor>, weights: Option<&Tensor>, bins: Axis) -> Result<Tensor> {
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
    let inputs: Vec<&Tensor> = [Some(x), edges, weights].into_iter().flatten().collect();
    inputs.iter().try_for_each(|input| input.require_readable_as::<f64>())?;
    let totals = Tensor::compute(DType::F64, smallvec![bins], &inputs, |views, out| {
        let (all, totals) = (0..views[0].layout.len(), bytemuck::cast_slice_mut(out));
        let weights = weights.and(views.last());
        match edges {
            Some(_) => kernels::tally(&views[0], weights, all, &bin_among(&views[1].elements()), totals),
            None => kernels::tally(&views[0], weights, all, &|number: i64| number as usize, totals),
        }
        Ok(())
    })?;
    if weights.is_some() { Ok(totals) } else { totals.cast(DType::I64) }
}

/// Gives the bin of a value, or `usize::MAX`. Edges are mostly even, so the bin that they would give is tried first.
fn bin_among(edges: &[f64]) -> impl Fn(f64) -> usize + Sync {
    let (bins, first) = (edges.len() - 1, edges[0]);
    let scale = bins as f64 / (edges[bins] - first);
    move |value| {
        let guess = ((value - first) * scale) as u32 as usize;
        if guess < bins && edges[guess] <= value && value < edges[guess + 1] {
            guess
        } else if first <= value && value <= edges[bins] {
            edges[..bins].partition_point(|&edge| edge <= value) - 1
        } else {
            usize::MAX
        }
    }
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
    tally(&x, None, weights, Axis::new(bins))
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
    let counts = tally(x, Some(edges), weights, Axis::new((edges.size(0) - 1).greatest(&Dim::ZERO)))?;
    counts.cast(weights.map_or(DType::I64, |weights| weights.dtype))
}
