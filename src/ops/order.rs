//! Sorting, and what rests on it. Elements are compared as `u64` keys, so one kernel serves every dtype.

use super::axes::AxisRef;
use super::complex::{imaginary_part, real_part, require_real};
use super::elementwise::map;
use super::gather::take_along;
use super::index::{narrowed, nonzero, take};
use super::join::concat;
use super::prelude::*;
use super::reshape::flattened;
use super::sequence::differences;
use super::view::{moved, padded_left};
use crate::limits::reserve;
use bytemuck::{cast_slice, cast_slice_mut};
use kernels::Picking;
use rustc_hash::FxHashSet;
use smallvec::smallvec;
use std::ops::Range;

const SIGN: u64 = 1 << 63;
/// Every NaN has this key, which puts it last.
const NAN_KEY: u64 = u64::MAX;

/// Keys that are ordered as the elements of `x` are when read as `dtype`.
fn keys(x: &Tensor, dtype: DType) -> Result<Tensor> {
    require_real(x)?;
    let wide = if dtype.is_float() { DType::F64 } else { dtype.widened() };
    let key = move |bits: u64| match wide {
        DType::U64 => bits,
        DType::F64 if f64::from_bits(bits).is_nan() => NAN_KEY,
        DType::F64 if bits >= SIGN => bits.wrapping_neg(),
        _ => bits ^ SIGN,
    };
    map(&[(x, wide)], x.axes.clone(), DType::U64, DType::U64, move |inputs, out| {
        cast_slice_mut(out).iter_mut().zip(cast_slice(inputs[0])).for_each(|(out, &bits)| *out = key(bits));
    })
}

/// The positions that sort each lane. Ties keep their order, also when `descending`.
pub fn argsort(x: &Tensor, axis: usize, descending: bool) -> Result<Tensor> {
    if x.dtype.is_complex() && x.dialect == Dialect::NumPy {
        let by_imaginary = argsort(&imaginary_part(x)?, axis, descending)?;
        let by_real = argsort(&take_along(&real_part(x)?, &by_imaginary, axis)?, axis, descending)?;
        return take_along(&by_imaginary, &by_real, axis);
    }
    let lanes = keys(&moved(x, &[axis], &[x.rank() - 1])?, x.dtype)?;
    let order =
        by_lanes(&lanes, DType::I64, |view, length, out| kernels::sorting_positions(view, length, descending, out))?;
    moved(&order, &[x.rank() - 1], &[axis])
}

pub fn sort(x: &Tensor, axis: usize) -> Result<Tensor> {
    partition(x, axis, 0..usize::MAX)
}

/// Sorts each lane at least in its `wanted` places.
pub fn partition(x: &Tensor, axis: usize, wanted: Range<usize>) -> Result<Tensor> {
    if x.dtype.is_complex() || x.is_tracked() {
        return take_along(x, &argsort(x, axis, false)?, axis);
    }
    let last = x.rank() - 1;
    let sorted = sorted_lanes(&moved(x, &[axis], &[last])?, wanted)?;
    let sorted = if axis == last { sorted.cast(x.dtype) } else { moved(&sorted, &[last], &[axis])?.copied(x.dtype) };
    Ok(sorted?.with_axes(x.axes.clone()))
}

/// As `partition` along the last axis, in a dtype that may be wider, and without a gradient.
pub(super) fn sorted_lanes(x: &Tensor, wanted: Range<usize>) -> Result<Tensor> {
    by_lanes(x, kernels::sorted_dtype(x.dtype), |view, length, out| kernels::sort_runs(view, length, &wanted, out))
}

/// Runs a kernel that sorts along the last axis, and may need room for one more lane to do so.
fn by_lanes(x: &Tensor, dtype: DType, kernel: impl FnOnce(&kernels::View, usize, &mut [u8])) -> Result<Tensor> {
    Tensor::compute_all(dtype, x.axes.clone(), &[x], |views, out| {
        let length = views[0].layout.row().0;
        reserve(8 * length as u128, || format!("sorting {x}")).map(|()| kernel(&views[0], length, out))
    })
}

/// The positions of the `k` greatest or least elements of each lane, as PyTorch picks them.
pub fn picked(x: &Tensor, k: Axis, axis: usize, largest: bool, picking: Picking) -> Result<Tensor> {
    let last = x.rank() - 1;
    let lanes = keys(&moved(x, &[axis], &[last])?, x.dtype)?;
    let (length, count, mut axes) = (x.axes[axis].len(), k.len(), lanes.axes.clone());
    axes[last] = k;
    let positions = Tensor::compute_all(DType::I64, axes, &[&lanes], |views, out| {
        reserve(16 * length as u128 + lanes.bytes(), || format!("sorting {x}"))?;
        for (lane, out) in views[0].elements::<u64>().chunks(length).zip(cast_slice_mut(out).chunks_mut(count)) {
            kernels::least_positions(lane.iter().map(|key| if largest { !key } else { *key }), picking, out);
            crate::limits::check_interrupt()?;
        }
        Ok(())
    })?;
    moved(&positions, &[last], &[axis])
}

/// The `k` greatest or least elements of each lane, and their positions.
pub fn topk(x: &Tensor, k: Axis, axis: usize, largest: bool, is_sorted: bool) -> Result<[Tensor; 2]> {
    require(k.size.at_most(x.size(axis))).map_err(|why| {
        let error =
            error!(Code::ShapeSize, "cannot take the top {k} along axis {axis}, which has size {}", x.axes[axis]);
        error.because(why).blame_axis(x, axis)
    })?;
    let positions = match x.dialect {
        Dialect::NumPy => narrowed(&argsort(x, axis, largest)?, axis, &Dim::ZERO, k)?,
        Dialect::Torch => picked(x, k, axis, largest, Picking::Top { is_sorted })?,
    };
    let positions = positions.copied(DType::I64)?;
    Ok([take_along(x, &positions, axis)?.with_axes(positions.axes.clone()), positions])
}

/// Where each of `values` would go in the vector `sorted`: before its equals, or after them.
pub fn search(sorted: &Tensor, values: &Tensor, after: bool) -> Result<Tensor> {
    let dtype = sorted.dtype.promote(values.dtype);
    let inputs = [&keys(sorted, dtype)?, &keys(values, dtype)?];
    let places = Tensor::compute_arrays::<u64, i64>(values.axes.clone(), &inputs, |keys, mut out| {
        let sorted = keys[0].as_slice().unwrap_or_default();
        for (out, &key) in out.iter_mut().zip(&keys[1]) {
            *out = sorted.partition_point(|&each| each < key || (after && each == key)) as i64;
        }
        Ok(())
    });
    Ok(places?.scalar_if_rank_0())
}

pub fn is_in(x: &Tensor, candidates: &Tensor) -> Result<Tensor> {
    let dtype = x.dtype.promote(candidates.dtype);
    let (own, candidates) = (keys(x, dtype)?, keys(candidates, dtype)?);
    if !own.has_data() || !candidates.has_data() {
        return Tensor::compute(DType::Bool, x.axes.clone(), &[&own, &candidates], |_, _| Ok(()));
    }
    reserve(4 * candidates.bytes(), || format!("a set of {}", count(candidates.count(), "element")))?;
    let mut known = FxHashSet::from_iter(candidates.to_vec::<u64>()?);
    if dtype.is_float() {
        known.remove(&NAN_KEY);
    }
    map(&[(&own, DType::U64)], x.axes.clone(), DType::Bool, DType::Bool, |inputs, out| {
        out.iter_mut().zip(cast_slice::<u8, u64>(inputs[0])).for_each(|(out, key)| *out = known.contains(key).into());
    })
}

/// The different elements of a vector that has some, sorted, and if they are wanted their counts. It is quicker than `groups`.
pub fn distinct(x: &Tensor, wants_counts: bool) -> Result<(Tensor, Option<Tensor>)> {
    require_real(x)?;
    let sorted = sort(x, 0)?;
    let from = |start: Dim| narrowed(&sorted, 0, &start, Axis::new(x.size(0) - 1));
    let (own, next) = (from(Dim::ZERO)?, from(Dim::ONE)?);
    // Each NaN differs from the next, but they count as one.
    let is_last =
        own.combine(&ufunc::NOT_EQUAL, next)?.combine(&ufunc::LOGICAL_AND, own.combine(&ufunc::EQUAL, &own)?)?;
    let single = |value: Scalar| padded_left(&Tensor::scalar(value.dtype(), value), 1);
    let lasts = nonzero(&concat(&[is_last, single(Scalar::Bool(true))?], &AxisRef::Number(0))?)?.remove(0);
    let counts = || differences(&concat(&[single(Scalar::Int(-1))?, lasts.clone()], &AxisRef::Number(0))?, 1, 0);
    Ok((take(&sorted, &lasts, 0)?, wants_counts.then(counts).transpose()?))
}

/// The different slices along an axis, in sorted order.
pub struct Groups {
    /// Where each first occurs.
    pub firsts: Tensor,
    /// For each slice, the number of its group.
    pub inverse: Tensor,
    pub counts: Tensor,
}

pub fn groups(x: &Tensor, axis: usize) -> Result<Groups> {
    let slices = keys(&flattened(&moved(x, &[axis], &[0])?, 1..x.rank())?, x.dtype)?;
    let all: Axes = smallvec![x.axes[axis].clone()];
    if !slices.has_data() {
        let distinct: Axes = smallvec![Axis::new(Dim::unknown())];
        let [firsts, inverse, counts] =
            [distinct.clone(), all, distinct].map(|axes| Tensor::without_data(DType::I64, axes));
        return Ok(Groups { firsts: firsts?, inverse: inverse?, counts: counts? });
    }
    let (keys, length, width) = (slices.to_vec::<u64>()?, slices.axes[0].len(), slices.axes[1].len());
    reserve(48 * length as u128, || format!("sorting {x}"))?;
    let slice = |at: &usize| &keys[at * width..][..width];
    // The kernel sorts by the first column, which mostly leaves little to do.
    let mut order: Vec<usize> = if width == 0 {
        (0..length).collect()
    } else {
        let first = narrowed(&slices, 1, &Dim::ZERO, Axis::new(1))?;
        argsort(&first, 0, false)?.to_vec::<i64>()?.into_iter().map(|at| at as usize).collect()
    };
    if width > 1 {
        order.sort_by_key(slice);
    }
    let (mut firsts, mut inverse, mut counts) = (Vec::new(), vec![0; length], Vec::new());
    for (group, number) in order.chunk_by(|a, b| slice(a) == slice(b)).zip(0_i64..) {
        group.iter().for_each(|&at| inverse[at] = number);
        firsts.push(group[0] as i64);
        counts.push(group.len() as i64);
    }
    let distinct: Axes = smallvec![Axis::new(firsts.len())];
    Ok(Groups {
        firsts: Tensor::from_slice(distinct.clone(), &firsts)?,
        inverse: Tensor::from_slice(all, &inverse)?,
        counts: Tensor::from_slice(distinct, &counts)?,
    })
}
