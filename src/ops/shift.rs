//! Moving elements along their axes: mirrored, rotated, or seen through a sliding window.

use super::axes::AxisRef;
use super::join::{concat, split_sizes};
use super::prelude::*;
use super::view::swapped;

pub fn flip(x: &Tensor, axes: &[usize]) -> Result<Tensor> {
    x.view(x.axes.clone(), |layout| {
        let mut layout = layout.clone();
        for &axis in axes {
            let (length, stride) = layout.axes[axis];
            layout.offset += length.saturating_sub(1) as isize * stride;
            layout.axes[axis].1 = -stride;
        }
        Some(layout)
    })
}

pub fn roll(x: &Tensor, shift: &Dim, axis: usize) -> Result<Tensor> {
    let size = x.size(axis);
    let wrapped = if size.is(0) { Dim::ZERO } else { shift.modulo(size) };
    let mut parts = split_sizes(x, [size - &wrapped, wrapped], axis)?;
    parts.reverse();
    Ok(concat(&parts, &AxisRef::Number(axis as i64))?.with_axes(x.axes.clone()))
}

/// Quarter turns from the axis `from` towards `to`.
pub fn rotate(x: &Tensor, turns: i64, from: usize, to: usize) -> Result<Tensor> {
    match turns.rem_euclid(4) {
        0 => flip(x, &[]),
        1 => swapped(&flip(x, &[to])?, from, to),
        2 => flip(x, &[from, to]),
        _ => swapped(&flip(x, &[from])?, from, to),
    }
}

/// A read-only view in which `axes` count the windows, and new last axes run through each.
pub fn windows(x: &Tensor, sizes: &[Axis], axes: &[usize]) -> Result<Tensor> {
    if sizes.len() != axes.len() {
        let error = error!(
            Code::ShapeRank,
            "the window has {}, but it slides along {}",
            count(sizes.len(), "size"),
            count(axes.len(), "axis")
        );
        return Err(error.help("give one size for each axis, or choose axes with `axis=`").blame(x));
    }
    let mut result = x.axes.clone();
    for (window, &axis) in sizes.iter().zip(axes) {
        require(window.size.at_most(&result[axis].size)).map_err(|why| {
            let error = error!(
                Code::ShapeSize,
                "a window of {window} does not fit in axis {axis}, which has size {}", result[axis]
            );
            error.because(why).blame_axis(x, axis)
        })?;
        result[axis] = result[axis].resized(&result[axis].size - &window.size + 1);
        result.push(window.clone());
    }
    let view = x.view(result.clone(), |layout| {
        let mut layout = layout.picked((0..x.rank()).chain(axes.iter().copied()));
        layout.axes.iter_mut().zip(&result).for_each(|(place, axis)| place.0 = axis.len());
        Some(layout)
    });
    Ok(view?.with_form(Form::ReadOnly))
}
