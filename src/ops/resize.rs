//! Making an axis longer or shorter: padding, inserting and deleting.

use super::axes::AxisRef;
use super::broadcast::{assign, broadcast_to};
use super::create::{full, positions, zeros};
use super::elementwise::choose;
use super::gather::{integers, require_between, require_vector};
use super::index::{self, Index, along, nonzero, take};
use super::join::concat;
use super::order::{argsort, groups};
use super::prelude::*;
use super::view::{moved, padded_left};
use smallvec::smallvec;

/// What lies outside a padded axis.
pub enum Border {
    /// The value before and the value after.
    Constant([Tensor; 2]),
    Repeating(Source),
}

/// For a position outside an axis of some length, the position inside that it repeats.
pub type Source = fn(i64, i64) -> i64;

pub fn nearest(at: i64, length: i64) -> i64 {
    at.clamp(0, length - 1)
}

/// Mirrored about the outermost element.
pub fn reflected(at: i64, length: i64) -> i64 {
    let period = (2 * length - 2).max(1);
    at.rem_euclid(period).min((-at).rem_euclid(period))
}

/// Mirrored about the edge, so that the outermost element comes twice.
pub fn symmetric(at: i64, length: i64) -> i64 {
    at.rem_euclid(2 * length).min((-1 - at).rem_euclid(2 * length))
}

/// The axes of `x`, with one replaced.
pub fn axes_with(x: &Tensor, axis: usize, replacement: Axis) -> Axes {
    let mut axes = x.axes.clone();
    axes[axis] = replacement;
    axes
}

pub fn pad(x: &Tensor, axis: usize, widths: &[Dim], border: &Border) -> Result<Tensor> {
    let side = |side: usize| {
        let (width, length) = (Axis::new(&widths[side]), x.axes[axis].len() as i64);
        require(width.size.at_least(0))
            .map_err(|why| error!(Code::ValueArgument, "cannot pad by a negative width, {width}").because(why))?;
        let source = match border {
            _ if width.size.is(0) => return zeros(x.dtype, axes_with(x, axis, width)),
            Border::Constant(values) => return full(x.dtype, axes_with(x, axis, width), &values[side]),
            Border::Repeating(source) => source,
        };
        require(x.size(axis).at_least(1)).map_err(|why| {
            error!(Code::ShapeEmpty, "axis {axis} is empty, so it has nothing to pad with")
                .because(why)
                .blame_axis(x, axis)
        })?;
        if !x.has_data() {
            return Tensor::without_data(x.dtype, axes_with(x, axis, width));
        }
        let start = if side == 0 { -(width.len() as i64) } else { length };
        take(x, &Tensor::from_fn(DType::I64, smallvec![width], |at| source(start + at as i64, length))?, axis)
    };
    let padded = concat(&[side(0)?, x.clone(), side(1)?], &AxisRef::Number(axis as i64))?;
    let axes = axes_with(x, axis, x.axes[axis].resized(padded.size(axis).clone()));
    Ok(padded.with_axes(axes))
}

/// Counts negative positions from the end.
fn from_start(picks: &Tensor, size: &Dim) -> Result<Tensor> {
    choose(&picks.combine(&ufunc::LESS, 0_i64)?, &picks.add(size)?, picks)
}

/// Puts `values` before the given places. A single place takes any number of slices, and several take one each.
pub fn insert(x: &Tensor, places: &Index, values: &Tensor, axis: usize) -> Result<Tensor> {
    let (size, old) = (x.size(axis), positions(&x.axes[axis])?);
    let places = match places {
        Index::At(at) => at.into(),
        Index::Array(places) => {
            require_vector(places, "the places to insert at")?;
            if places.dtype == DType::Bool { nonzero(places)?.remove(0) } else { integers(places, "the places")? }
        }
        slice => along(&old, 0, slice.clone())?,
    };
    require_between(&places, &-size, size, size).map_err(|error| error.blame_axis(x, axis))?;
    super::elementwise::require_representable(values, x.dtype)?;
    let mut values = padded_left(values, x.rank())?;
    if places.rank() == 0 {
        values = moved(&values, &[0], &[axis])?;
    }
    let added = if places.count().is(1) { &values.axes[axis] } else { &places.axes[0] };
    let new = zeros(x.dtype, axes_with(x, axis, added.clone()))?;
    assign(&new, &values).map_err(|error| error.blame(x))?;
    // Sorting by these ranks puts each new slice before the old one that had its place.
    let ranks = [broadcast_to(&from_start(&places, size)?, smallvec![added.clone()])?, old];
    let order = argsort(&concat(&ranks, &AxisRef::Number(0))?, 0, false)?;
    take(&concat(&[new, x.clone()], &AxisRef::Number(axis as i64))?, &order, axis)
}

pub fn delete(x: &Tensor, places: &Index, axis: usize) -> Result<Tensor> {
    if let Index::Array(mask) = places
        && mask.dtype == DType::Bool
    {
        require_vector(mask, "a mask of what to delete")?;
    }
    let (size, removed) = (x.size(axis), along(x, axis, places.clone())?);
    let kept = full(DType::Bool, smallvec![x.axes[axis].clone()], &1_i64.into())?;
    index::set(&kept, std::slice::from_ref(places), &0_i64.into())?;
    if kept.has_data() {
        return along(x, axis, Index::Array(kept));
    }
    let lost = match places {
        Index::At(_) => Dim::ONE,
        Index::Array(picks) if picks.dtype != DType::Bool && !picks.count().is(1) => {
            // On an axis of free size, positions from the start are taken to differ from those from the end.
            let picks = if size.known().is_some() { from_start(picks, size)? } else { picks.clone() };
            groups(&super::reshape::ravel(&picks)?, 0)?.firsts.count()
        }
        _ => removed.size(axis).clone(),
    };
    let left = if lost.depends_on_data() { Dim::unknown() } else { size - lost };
    Tensor::without_data(x.dtype, axes_with(x, axis, x.axes[axis].resized(left)))
}
