//! Pooling over the last axes, one for each window.

use super::window::{Window, require_image, unfolded};
use crate::ops::adjoint::added_up;
use crate::ops::create::positions;
use crate::ops::gather::take_along;
use crate::ops::prelude::*;
use crate::ops::reduce::{Over, reduce, sum};
use crate::ops::reshape::{flattened, regrouped};
use crate::ops::view::padded_right;
use kernels::Selection;

pub static MAX_POOL2D: Op = Op::new("max_pool2d", Class::Layer).on_pictures();
pub static AVG_POOL2D: Op = Op::new("avg_pool2d", Class::Layer).on_pictures();

/// What the sum of a window is divided by.
#[derive(Clone, Copy)]
pub enum Divisor {
    Elements,
    ElementsAndPadding,
    Fixed(i64),
}

/// The windows, and the axes that run through each.
fn patches(x: &Tensor, windows: &[Window], fill: Scalar) -> Result<(Tensor, Over)> {
    require_image(x, windows.len())?;
    for window in windows {
        window.validate()?;
        let (padding, kernel) = (&window.padding[0], &window.kernel);
        require((padding * 2).at_most(kernel)).map_err(|why| {
            error!(Code::ValueArgument, "the padding {padding} is more than half of the kernel size {kernel}")
                .because(why)
        })?;
    }
    Ok((unfolded(x, windows, fill)?, Over { axes: (x.rank()..x.rank() + windows.len()).collect(), keepdims: false }))
}

fn lowest(dtype: DType) -> Scalar {
    if dtype.is_float() { Scalar::Float(f64::NEG_INFINITY) } else { Scalar::Int(dtype.integer_range().0 as i64) }
}

/// Where each window along one axis of `pooled` starts in the input, shaped to broadcast with it.
fn starts(pooled: &Tensor, windows: &[Window], at: usize) -> Result<Tensor> {
    let from_end = windows.len() - at;
    let places = padded_right(&positions(&pooled.axes[pooled.rank() - from_end])?, from_end)?;
    places.mul(&windows[at].stride)?.sub(&windows[at].padding[0])
}

pub fn max_pool(x: &Tensor, windows: &[Window]) -> Result<Tensor> {
    let recording = Recording::of(&[x]);
    if !recording.is_on() {
        return greatest(x, windows);
    }
    let (indices, first) = (max_pool_indices(x, windows)?, x.rank() - windows.len());
    // With gaps, a window may lie wholly in the padding.
    let pooled = match windows.iter().all(|window| window.dilation.is(1)) {
        true => Tensor::compute_all(x.dtype, indices.axes.clone(), &[&x.contiguous()?, &indices], |views, out| {
            in_planes(&views[1], first, &x.axes, views[0].layout.offset).gather(&views[0], out)
        })?,
        false => greatest(x, windows)?,
    };
    let steps = move |back: &Back| {
        let [x, indices] = [back.saved(0)?, back.saved(1)?];
        let picked = take_along(&flattened(x, first..x.rank())?, &flattened(indices, first..x.rank())?, first)?;
        regrouped(&picked, indices.axes.clone())
    };
    let quick = move |back: &Back| {
        let selection =
            || back.saved(1)?.read(|indices| in_planes(indices, first, back.axes(0), 0)).ok_or_else(Error::unknowable);
        back.each(|_| added_up(back.gradient()?, back.axes(0).clone(), selection))
    };
    Ok(recording.finish(pooled, |_| Derivative::again(&[Some(x), Some(&indices)], steps).or_quickly(quick)))
}

fn greatest(x: &Tensor, windows: &[Window]) -> Result<Tensor> {
    let (patches, over) = patches(x, windows, lowest(x.dtype))?;
    reduce(&ufunc::MAXIMUM, &patches, &over, None)
}

/// The elements that `indices` pick in a row-major tensor with `axes`, whose planes begin at the axis `first`.
fn in_planes(indices: &kernels::View, first: usize, axes: &[Axis], offset: isize) -> Selection {
    let (plane, count) =
        (axes[first..].iter().map(Axis::len).product::<usize>(), indices.layout.shape().skip(first).product());
    let mut offsets = Vec::with_capacity(indices.layout.len());
    for (picks, start) in indices.elements::<i64>().chunks_exact(count).zip((0..).step_by(plane)) {
        offsets.extend(picks.iter().map(|at| start + *at as isize));
    }
    Selection { outer: Layout { offset, ..Layout::default() }, offsets, inner: Layout::default() }
}

/// Where each maximum lies among the flattened elements of its channel.
pub fn max_pool_indices(x: &Tensor, windows: &[Window]) -> Result<Tensor> {
    let (pooled, over) = patches(&x.type_only(), windows, Scalar::Int(0))?;
    let sides = &x.axes[x.rank() - windows.len()..];
    Tensor::compute_all(DType::I64, over.remaining(&pooled), &[x], |views, out| {
        // Each window's positions in a plane. One in the padding is replaced by the first that is not.
        let numbers = regrouped(&positions(&Axis::new(element_count(sides)))?, sides.into())?;
        let (table, width) = (
            unfolded(&numbers, windows, Scalar::Int(-1))?.to_vec::<i64>()?,
            over.count(&pooled).known().unwrap_or(1) as usize,
        );
        let inside = |window: &'_ [i64]| window.iter().copied().find(|at| *at >= 0).unwrap_or(0);
        let table = Vec::from_iter(
            table
                .chunks(width)
                .flat_map(|window| window.iter().map(|at| if *at < 0 { inside(window) } else { *at } as usize)),
        );
        let (plane, out) = (sides.iter().map(Axis::len).product(), bytemuck::cast_slice_mut(out));
        match x.dtype {
            DType::F32 => kernels::greatest_positions(&views[0].elements::<f32>(), plane, &table, width, out),
            _ => kernels::greatest_positions(&views[0].elements::<f64>(), plane, &table, width, out),
        }
        Ok(())
    })
}

pub fn avg_pool(x: &Tensor, windows: &[Window], divisor: Divisor) -> Result<Tensor> {
    let recording = Recording::of(&[x]);
    Ok(recording.finish(averaged(x, windows, divisor)?, |_| {
        let windows = windows.to_vec();
        Derivative::again(&[Some(x)], move |back| averaged(back.saved(0)?, &windows, divisor))
    }))
}

fn averaged(x: &Tensor, windows: &[Window], divisor: Divisor) -> Result<Tensor> {
    // PyTorch rounds the means of integers towards 0.
    if x.dialect == Dialect::Torch && x.dtype == DType::I64 {
        return avg_pool(&x.cast(DType::F64)?, windows, divisor)?.cast(x.dtype);
    }
    super::widely(x, |wide| {
        let (patches, over) = patches(wide, windows, Scalar::Int(0))?;
        let (totals, mut covered) = (sum(&patches, &over)?, Tensor::from(1));
        let counts_padding = match divisor {
            Divisor::Fixed(0) => fail!(Code::ValueArgument, "the divisor cannot be zero"),
            Divisor::Fixed(number) => return totals.div(number),
            other => matches!(other, Divisor::ElementsAndPadding),
        };
        for (at, window) in windows.iter().enumerate() {
            let margin = if counts_padding { window.padding[0].clone() } else { Dim::ZERO };
            let (start, size) = (starts(&totals, windows, at)?, x.size(x.rank() - windows.len() + at));
            let end = start.add(&window.kernel)?.combine(&ufunc::MINIMUM, &(size + &margin))?;
            covered = covered.mul(end.sub(start.combine(&ufunc::MAXIMUM, &-&margin)?)?)?;
        }
        totals.div(covered.cast(totals.dtype)?)
    })
}
