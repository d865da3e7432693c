//! Broadcasting, and writing into existing tensors.

use super::axes::{describe, require_same};
use super::prelude::*;
use smallvec::SmallVec;
use std::fmt::Display;

fn stretches(axis: &Axis) -> bool {
    axis.size.known().map_or_else(|| axis.size.refreshed().is(1), |size| size == 1)
}

#[inline]
pub fn shape_of(axes: &[Axis]) -> SmallVec<[usize; 4]> {
    if axes.len() > 4 {
        return axes.iter().map(Axis::len).collect();
    }
    // Collecting would test for a spill at every axis.
    SmallVec::from_buf_and_len(std::array::from_fn(|at| axes.get(at).map_or(0, Axis::len)), axes.len())
}

/// The axes that `inputs` broadcast to. `verb` completes "cannot …".
#[inline]
pub fn broadcast(inputs: &[&Tensor], verb: impl Display) -> Result<Axes> {
    match inputs {
        [only] => Ok(refreshed(only)),
        [x, number] | [number, x] if number.rank() == 0 => Ok(refreshed(x)),
        _ => broadcast_leading(inputs, 0, verb),
    }
}

fn refreshed(x: &Tensor) -> Axes {
    let mut axes = Axes::new();
    for axis in &x.axes {
        axes.push(axis.refreshed());
    }
    axes
}

/// As `broadcast`, leaving out the last `skipped` axes of each input.
pub fn broadcast_leading(inputs: &[&Tensor], skipped: usize, verb: impl Display) -> Result<Axes> {
    let rank = inputs.iter().map(|input| input.rank()).max().unwrap_or(0);
    let mut axes = Axes::new();
    for from_end in skipped + 1..=rank {
        // The axis so far, and the place that is blamed for its size.
        let mut chosen: Option<(&Axis, (&Tensor, usize))> = None;
        for &input in inputs {
            let Some(position) = input.rank().checked_sub(from_end) else { continue };
            let axis = &input.axes[position];
            chosen = Some(match chosen {
                Some((so_far, owner)) if stretches(axis) => {
                    (if stretches(so_far) { so_far.better_known(axis) } else { so_far }, owner)
                }
                Some((so_far, owner)) if !stretches(so_far) => {
                    if owner.0.size(owner.1) != &axis.size {
                        require_same(owner, (input, position), Code::ShapeBroadcast, |a, b| {
                            format!("cannot {verb}: {a} does not match {b} on {}", describe(rank - from_end, rank))
                        })?;
                    }
                    (so_far.better_known(axis), if so_far.size.depends_on_data() { (input, position) } else { owner })
                }
                _ => (axis, (input, position)),
            });
        }
        if let Some((axis, _)) = chosen {
            axes.push(axis.refreshed());
        }
    }
    axes.reverse();
    Ok(axes)
}

/// Requires that `source` broadcasts to the axes of `target` without changing them.
fn require_fits(source: &Tensor, target: &Tensor, what: impl Fn() -> String) -> Result<()> {
    for (position, axis) in source.axes.iter().enumerate().rev().filter(|(_, axis)| !stretches(axis)) {
        let Some(place) = (position + target.rank()).checked_sub(source.rank()) else {
            require(axis.size.equals(1)).map_err(|why| {
                let message = format!("cannot {}: there is no axis to take the {axis}", what());
                Error::new(Code::ShapeBroadcast, message).because(why).blame(target).blame_axis(source, position)
            })?;
            continue;
        };
        require_same((target, place), (source, position), Code::ShapeBroadcast, |wanted, given| {
            format!("cannot {}: {given} does not match {wanted} on {}", what(), describe(place, target.rank()))
        })?;
    }
    Ok(())
}

/// A read-only view of `x` with the given axes.
pub fn broadcast_to(x: &Tensor, axes: Axes) -> Result<Tensor> {
    let wanted = Tensor::without_data(x.dtype, axes)?;
    let what = || format!("broadcast {x} to [{}]", joined(&wanted.axes));
    require_fits(x, &wanted, what).map_err(|error| captioned(error, &wanted, "wanted"))?;
    let Some(added) = wanted.rank().checked_sub(x.rank()) else {
        return Err(error!(Code::ShapeBroadcast, "cannot {}: broadcasting never removes an axis", what()).blame(x));
    };
    let mut axes = wanted.axes.clone();
    for (axis, own) in axes[added..].iter_mut().zip(&x.axes).filter(|(axis, own)| axis.size == own.size) {
        *axis = own.joined(axis);
    }
    let shape = shape_of(&axes);
    let view = x.view(axes.clone(), |layout| Some(layout.broadcast(&shape)))?;
    let stride = |strides: &[Dim], at: usize| {
        at.checked_sub(added).filter(|own| x.size(*own) == &axes[at].size).map_or(Dim::ZERO, |own| strides[own].clone())
    };
    let view = match x.extent() {
        Some(_) => {
            let walk = |at: usize| Some((at.checked_sub(added).filter(|own| !x.axes[*own].is_unit())?, Dim::ONE));
            view.with_values_of(x).walking(x, &[], &Vec::from_iter((0..axes.len()).map(walk)))
        }
        None => view,
    };
    let view = view.strided(x, |strides| (0..axes.len()).map(|at| stride(strides, at)).collect());
    Ok(view.with_form(Form::ReadOnly))
}

fn captioned(mut error: Error, tensor: &Tensor, caption: &str) -> Error {
    error
        .operands
        .iter_mut()
        .filter(|operand| operand.id == tensor.id)
        .for_each(|operand| operand.caption = Some(caption.into()));
    error
}

/// Checks that `source` can be written to `place`, a part of `owner`. Gives it ready to be read element by element.
pub(super) fn prepare_write(owner: &Tensor, place: &Tensor, source: &Tensor) -> Result<Tensor> {
    if owner.form == Form::ReadOnly {
        let error =
            error!(Code::ValueReadOnly, "this tensor is a read-only view, in which elements share their memory");
        return Err(error.help("write to a `.copy()` of it").blame(owner));
    }
    if owner.is_scalar() {
        return Err(error!(Code::TypeImmutable, "a scalar cannot be changed").blame(owner));
    }
    owner.require_no_leaf()?;
    require_fits(source, place, || format!("write {source} into {place}"))
        .map_err(|error| captioned(error, place, "target"))?;
    super::elementwise::require_representable(source, place.dtype)?;
    let source = if source.storage_id() == owner.storage_id() { source.copied(source.dtype)? } else { source.clone() };
    source.view(place.axes.clone(), |layout| Some(layout.broadcast(&shape_of(&place.axes))))
}

fn is_there(target: &Tensor, source: &Tensor) -> bool {
    let is_same = source.storage_id() == target.storage_id() && source.has_data() && source.layout == target.layout;
    is_same && target.form == Form::Array
}

fn write(target: &Tensor, source: &Tensor) -> Result<()> {
    let source = prepare_write(target, target, source)?;
    target.write_from(&source, |bytes, layout, view| kernels::store(bytes, target.dtype, layout, view));
    Ok(())
}

/// Gives `target` the history of `source`, which has been written to it. Unless its old one is `kept`, that is part of
/// the new one.
#[inline]
pub(super) fn record_write(target: &Tensor, source: &Tensor, kept: bool) {
    target.rebase(source, kept, |places| super::adjoint::of_write(places, target.axes.clone()));
}

/// `target[...] = source`.
pub fn assign(target: &Tensor, source: &Tensor) -> Result<()> {
    if !is_there(target, source) {
        write(target, source)?;
        record_write(target, source, true);
    }
    Ok(())
}

/// Stores the result of an operation in `target`, for `+=` and `out=`, which are stricter than assignment.
pub fn store_result(target: &Tensor, result: &Tensor) -> Result<()> {
    store_result_since(target, result, u64::MAX)
}

/// As `store_result`, for an operation of several parts, which began when `began` was the latest id.
pub fn store_result_since(target: &Tensor, result: &Tensor, began: u64) -> Result<()> {
    if !result.dtype.fits_into(target.dtype) {
        let error = error!(
            Code::TypeCast,
            "the result is {}, which cannot be stored in a tensor of {}", result.dtype, target.dtype
        );
        return Err(error
            .help(format!("make a new tensor instead, or convert the target first with `.astype({})`", result.dtype)));
    }
    super::strides::require_own_places(target)?;
    if result.rank() > target.rank() {
        let error = error!(Code::ShapeBroadcast, "cannot write {result} into {target}: the result has more axes");
        return Err(error.blame(target).blame_axis(result, 0).called("result"));
    }
    if is_there(target, result) {
        target.note_written();
        return Ok(());
    }
    target.require_no_leaf()?;
    target.spare_saved(result, began);
    write(target, result).map_err(|error| captioned(error, result, "result"))?;
    result.enter_as_part_of(target);
    record_write(target, result, !result.is_tracked());
    Ok(())
}
