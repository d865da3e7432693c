//! Joining tensors, and cutting them apart.

use super::axes::{AxisRef, require_same};
use super::elementwise::result_type;
use super::index::slice_axis;
use super::prelude::*;
use super::view::expanded;
use crate::tensor::memory_order;

pub static CONCATENATE: Op = Op::new("concatenate", Class::Join);
pub static STACK: Op = Op::new("stack", Class::Join);
pub static HSTACK: Op = Op::new("hstack", Class::Join);
pub static VSTACK: Op = Op::new("vstack", Class::Join);
pub static SPLIT: Op = Op::new("split", Class::Other);

/// Requires that the inputs agree on every axis but `free`, and gives the axes that they share.
/// An error starts with `failure`, and calls each input a `noun`.
pub fn shared_axes(inputs: &[Tensor], free: Option<usize>, failure: &str, noun: &str) -> Result<Axes> {
    let mut axes = inputs[0].axes.clone();
    for (index, input) in inputs.iter().enumerate().skip(1) {
        let captioned = |mut error: Error| {
            error
                .operands
                .iter_mut()
                .zip([0, index])
                .for_each(|(operand, at)| operand.caption = Some(format!("{noun} {at}")));
            error
        };
        if input.rank() != axes.len() {
            let (own, first) = (count(input.rank(), "axis"), axes.len());
            let error = error!(Code::ShapeJoin, "{failure}: {noun} {index} has {own}, but {noun} 0 has {first}");
            return Err(captioned(error.blame(&inputs[0]).blame(input)));
        }
        for axis in (0..axes.len()).filter(|&axis| Some(axis) != free) {
            let message = |first: &Axis, own: &Axis| {
                format!("{failure}: on axis {axis}, {noun} {index} has {own} but {noun} 0 has {first}")
            };
            let met = require_same((&inputs[0], axis), (input, axis), Code::ShapeJoin, message).map_err(captioned)?;
            axes[axis] = axes[axis].joined(&met);
        }
    }
    Ok(axes)
}

fn require_some(inputs: &[Tensor], verb: &str) -> Result<()> {
    if inputs.is_empty() {
        Err(error!(Code::ValueEmpty, "there is nothing to {verb}: the list is empty"))
    } else {
        Ok(())
    }
}

pub fn concat(inputs: &[Tensor], axis: &AxisRef) -> Result<Tensor> {
    require_some(inputs, "concatenate")?;
    if let Some(index) = inputs.iter().position(|input| input.rank() == 0) {
        let error =
            error!(Code::ShapeJoin, "cannot concatenate: input {index} is a scalar, with no axis to join along");
        return Err(error.help("`stack` or `array` makes a vector of scalars").blame(&inputs[index]));
    }
    // PyTorch passes over empty vectors, whatever the rank of the others.
    let is_void = |input: &Tensor| input.dialect == Dialect::Torch && input.rank() == 1 && input.size(0).is(0);
    if inputs.iter().any(is_void) {
        let (dtype, kept) = (result_type(&Vec::from_iter(inputs)), inputs.iter().filter(|input| !is_void(input)));
        let kept = Vec::from_iter(kept.cloned());
        return if kept.is_empty() { inputs[0].copied(dtype) } else { concat(&kept, axis)?.cast(dtype) };
    }
    let axis = axis.of(&inputs[0])?;
    let mut axes = shared_axes(inputs, Some(axis), "cannot concatenate", "input")?;
    axes[axis] = axes[axis].resized(inputs.iter().map(|input| input.size(axis).clone()).sum());
    joined_along(inputs, axes, axis)
}

pub fn stack(inputs: &[Tensor], axis: &AxisRef) -> Result<Tensor> {
    require_some(inputs, "stack")?;
    let mut axes = shared_axes(inputs, None, "cannot stack", "input")?;
    let axis = axis.among(&inputs[0], axes.len() + 1)?;
    axes.insert(axis, Axis::new(inputs.len()));
    joined_along(&inputs.iter().map(|input| expanded(input, &[axis])).collect::<Result<Vec<_>>>()?, axes, axis)
}

fn joined_along(inputs: &[Tensor], axes: Axes, axis: usize) -> Result<Tensor> {
    let inputs: Vec<&Tensor> = inputs.iter().collect();
    let dtype = result_type(&inputs);
    if axis == 0
        && inputs.iter().any(|input| input.holds_dims())
        && let Some(dims) = inputs.iter().map(|input| input.dims()).collect::<Option<Vec<_>>>()
    {
        return Tensor::from_dims(dtype, axes, dims.concat());
    }
    // NumPy keeps the order in memory that the inputs share.
    let order = if Dialect::of(&inputs).needs_strides() { None } else { memory_order(&inputs, axes.len()) };
    let mut place = Layout::contiguous(axes.iter().map(Axis::len));
    if let Some(order) = &order {
        place = place.in_order(order);
    }
    let recording = Recording::of(&inputs);
    let joined = Tensor::compute_all(dtype, axes, &inputs, |views, out| {
        for view in views {
            place.axes[axis].0 = view.layout.axes[axis].0;
            kernels::store(out, dtype, &place, view);
            place.offset += place.axes[axis].0 as isize * place.axes[axis].1;
        }
    })?;
    let joined = if let Some(order) = &order { joined.filled_in(order) } else { joined };
    let parts = move |back: &Back| {
        let parts = split_sizes(back.gradient()?, back.inputs.iter().map(|input| input.axes[axis].size.clone()), axis)?;
        Ok(parts.into_iter().map(Some).collect())
    };
    Ok(recording.finish(joined, |_| Derivative::all(&[], parts).passing(Passing::Always)))
}

/// The parts of `x` between the cuts.
pub fn split_at(x: &Tensor, cuts: &[Dim], axis: usize) -> Result<Vec<Tensor>> {
    (0..=cuts.len())
        .map(|part| slice_axis(x, axis, part.checked_sub(1).map(|cut| cuts[cut].clone()), cuts.get(part).cloned()))
        .collect()
}

/// Consecutive parts of `x`, whose sizes are known to add up to the axis.
pub fn split_sizes(x: &Tensor, sizes: impl IntoIterator<Item = Dim>, axis: usize) -> Result<Vec<Tensor>> {
    let mut start = Dim::ZERO;
    let part = |size: Dim| {
        crate::limits::reserve(0, || "the list of parts".into())?;
        let part = super::index::narrowed(x, axis, &start, x.axes[axis].resized(size.clone()));
        start = &start + size;
        part
    };
    sizes.into_iter().map(part).collect()
}

fn require_parts(parts: i64) -> Result<()> {
    if parts < 1 {
        Err(error!(Code::ValueArgument, "the number of parts must be at least 1, not {parts}"))
    } else {
        Ok(())
    }
}

pub fn reserve_parts(parts: i64) -> Result<()> {
    crate::limits::reserve(parts as u128 * 256, || format!("a list of {parts} parts"))
}

pub fn split_unevenly(x: &Tensor, parts: i64, axis: usize) -> Result<Vec<Tensor>> {
    require_parts(parts).and_then(|()| reserve_parts(parts))?;
    split_sizes(x, (0..parts).rev().map(|later| (x.size(axis) + later).floor_div(&parts.into())), axis)
}

pub fn split_evenly(x: &Tensor, parts: i64, axis: usize) -> Result<Vec<Tensor>> {
    require_parts(parts)?;
    require(x.size(axis).divisible_by(parts)).map_err(|why| {
        let error =
            error!(Code::ShapeSplit, "cannot split axis {axis} of size {} into {parts} equal parts", x.axes[axis]);
        error.help("`array_split` allows parts of unequal size").because(why).blame_axis(x, axis)
    })?;
    split_sizes(x, std::iter::repeat_n(x.size(axis).floor_div(&parts.into()), parts as usize), axis)
}

/// PyTorch's `chunk`: parts of the rounded-up size, so the last is smaller and there may be fewer. Where free dims
/// decide that, the parts that may be missing are empty instead.
pub fn chunk(x: &Tensor, parts: i64, axis: usize) -> Result<Vec<Tensor>> {
    require_parts(parts).and_then(|()| reserve_parts(parts.min(x.size(axis).known().unwrap_or(parts))))?;
    let (total, size) = (x.size(axis), x.size(axis).ceil_div(&parts.into()));
    let parts = if size.is(0) { parts } else { total.ceil_div(&size).known().unwrap_or(parts) };
    let last = total - &size * (parts - 1);
    if last.depends_on_data() || last.at_least(0).is_certain() {
        return split_sizes(x, std::iter::repeat_n(size, parts as usize - 1).chain([last]), axis);
    }
    split_sizes(x, (0..parts).map(|part| (total - &size * part).least(&size).greatest(&Dim::ZERO)), axis)
}
