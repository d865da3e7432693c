//! Operations between neighbours in a sequence: differences, convolution and interpolation.

use super::axes::{AxisRef, require_same};
use super::broadcast::broadcast_to;
use super::gather::require_vector;
use super::index::narrowed;
use super::join::concat;
use super::prelude::*;
use super::resize::axes_with;
use super::view::{padded_left, padded_right};
use crate::limits::check_interrupt;
use kernels::Element;
use smallvec::smallvec;

pub fn differences(x: &Tensor, times: i64, axis: usize) -> Result<Tensor> {
    let shorter = |x: &Tensor, by: i64| x.axes[axis].resized((x.size(axis) - by).greatest(&Dim::ZERO));
    if x.count().is(0) {
        return super::create::zeros(x.dtype, axes_with(x, axis, shorter(x, times)));
    }
    if !x.has_data() && !x.holds_dims() {
        return Tensor::without_data(x.dtype, axes_with(x, axis, shorter(x, times)));
    }
    let difference = if x.dtype == DType::Bool { &ufunc::NOT_EQUAL } else { &ufunc::SUBTRACT };
    (0..times.min(x.axes[axis].len() as i64)).try_fold(x.clone(), |x, _| {
        check_interrupt()?;
        let part = shorter(&x, 1);
        narrowed(&x, axis, &Dim::ONE, part.clone())?.combine(difference, narrowed(&x, axis, &Dim::ZERO, part)?)
    })
}

/// The slope at each point along an axis. `spacing` is the distance between neighbours, or their coordinates.
/// The ends are taken from two points, or if they are `curved` from three.
pub fn gradient(x: &Tensor, spacing: &Tensor, axis: usize, curved: bool) -> Result<Tensor> {
    if x.dtype == DType::Bool {
        return Err(error!(Code::TypeDtype, "a gradient needs numbers, but this is {x}")
            .help("convert it, as with `.astype(f64)`")
            .blame(x));
    }
    let least = 2 + i64::from(curved);
    require(x.size(axis).at_least(least)).map_err(|why| {
        let error =
            error!(Code::ShapeSize, "a gradient needs at least {least} points, but axis {axis} has {}", x.axes[axis]);
        error.because(why).blame_axis(x, axis)
    })?;
    if spacing.rank() > 0 {
        require_vector(spacing, "the coordinates")?;
        require_same((x, axis), (spacing, 0), Code::ShapeSize, |points, coordinates| {
            format!("axis {axis} has {points} points, but there are coordinates for {coordinates}")
        })?;
    }
    let dtype = x.dtype.or_f64();
    if !x.has_data() || !spacing.has_data() {
        return Tensor::without_data(dtype, x.axes.clone());
    }
    let length = x.axes[axis].len();
    let part = |of: &Tensor, start: usize, count: usize| narrowed(of, axis, &start.into(), Axis::new(count));
    let steps = steps_along(x, &spacing.cast(DType::F64)?, axis)?;
    let values = x.cast(dtype)?;
    // Over `count` points from `start`: the slopes between them, and how these bend.
    let slopes = |start: usize, count: usize| {
        differences(&part(&values, start, count)?, 1, axis)?.div(part(&steps, start, count - 1)?)
    };
    let bends = |start: usize, count: usize| {
        let spans = part(&steps, start, count - 2)?.add(part(&steps, start + 1, count - 2)?)?;
        differences(&slopes(start, count)?, 1, axis)?.div(spans)
    };
    let inner = if spacing.rank() == 0 {
        // Between equal steps the point itself does not count, even if it is NaN.
        let rise = part(&values, 2, length - 2)?.sub(part(&values, 0, length - 2)?)?;
        rise.spent().div(spacing.cast(DType::F64)?.mul(2)?.cast(dtype.widened())?)?
    } else {
        slopes(0, length - 1)?.add(bends(0, length)?.mul(part(&steps, 0, length - 2)?)?)?
    };
    let (mut first, mut last) = (slopes(0, 2)?, slopes(length - 2, 2)?);
    if curved {
        first = first.sub(bends(0, 3)?.mul(part(&steps, 0, 1)?)?)?;
        last = last.add(bends(length - 3, 3)?.mul(part(&steps, length - 2, 1)?)?)?;
    }
    let whole =
        concat(&[first.cast(dtype)?, inner.cast_in_order(dtype)?, last.cast(dtype)?], &AxisRef::Number(axis as i64))?;
    Ok(whole.with_axes(x.axes.clone()))
}

/// The distances between neighbours, laid along an axis of `x`.
fn steps_along(x: &Tensor, spacing: &Tensor, axis: usize) -> Result<Tensor> {
    let steps = match spacing.rank() {
        0 => broadcast_to(spacing, smallvec![Axis::new(x.size(axis) - 1)])?,
        _ => differences(spacing, 1, 0)?,
    };
    padded_left(&padded_right(&steps, x.rank() - axis)?, x.rank())
}

/// Which part of a convolution is kept.
#[derive(Clone, Copy)]
pub enum Overlap {
    Full,
    Same,
    Valid,
}

pub fn convolve(a: &Tensor, b: &Tensor, overlap: Overlap) -> Result<Tensor> {
    fn sums<T: Element>(inputs: [&Tensor; 2], axis: Axis, start: usize, add: impl Fn(T, T, T) -> T) -> Result<Tensor> {
        Tensor::compute_arrays::<T, T>(smallvec![axis], &inputs, |inputs, mut out| {
            let [a, b] = [0, 1].map(|input| inputs[input].as_slice().unwrap_or_default());
            for (out, at) in out.iter_mut().zip(start..) {
                check_interrupt()?;
                let first = (at + 1).saturating_sub(b.len());
                let pairs = a[first..].iter().zip(b[..=at - first].iter().rev());
                *out = pairs.fold(T::default(), |total, (&a, &b)| add(total, a, b));
            }
            Ok(())
        })
    }
    let (a, b) = (padded_left(a, 1)?, padded_left(b, 1)?);
    for input in [&a, &b] {
        require_vector(input, "each input")?;
        require(input.size(0).at_least(1))
            .map_err(|why| error!(Code::ShapeEmpty, "cannot convolve an empty vector").because(why).blame(input))?;
    }
    let (shorter, longer) = (a.size(0).least(b.size(0)), a.size(0).greatest(b.size(0)));
    let ramp = a.axes[0].len().min(b.axes[0].len()).saturating_sub(1);
    let (length, start) = match overlap {
        Overlap::Full => (a.size(0) + b.size(0) - 1, 0),
        Overlap::Same => (longer, ramp / 2),
        Overlap::Valid => (longer - shorter + 1, ramp),
    };
    let (dtype, axis) = (a.dtype.promote(b.dtype), a.axes[0].resized(length));
    let of_floats = |a: &Tensor, b: &Tensor| sums([a, b], axis.clone(), start, |total: f64, a, b| total + a * b);
    let result = match dtype.kind() {
        kernels::Kind::Complex => super::complex::bilinear(&a.cast(DType::C128)?, &b, of_floats),
        kernels::Kind::Float => of_floats(&a, &b),
        _ => sums([&a, &b], axis, start, |total: i64, a, b| total.wrapping_add(a.wrapping_mul(b))),
    };
    result?.cast(dtype)
}

/// The line through the points (`xs`, `ys`) at `x`. `outside` has the values to its left and right.
pub fn interpolate(x: &Tensor, xs: &Tensor, ys: &Tensor, outside: [Option<Tensor>; 2]) -> Result<Tensor> {
    require_vector(xs, "`xp`")?;
    require_vector(ys, "`fp`")?;
    require_same((xs, 0), (ys, 0), Code::ShapeSize, |xs, ys| {
        format!("there are {xs} points in `xp`, but {ys} values in `fp`")
    })?;
    require(xs.size(0).at_least(1))
        .map_err(|why| error!(Code::ShapeEmpty, "cannot interpolate: `xp` is empty").because(why).blame(xs))?;
    outside.iter().flatten().try_for_each(|value| super::axes::require_single(value, "can be the value outside"))?;
    let inputs: Vec<&Tensor> = [x, xs, ys].into_iter().chain(outside.iter().flatten()).collect();
    let values = Tensor::compute_arrays::<f64, f64>(x.axes.clone(), &inputs, |inputs, mut out| {
        let outside = outside.each_ref().map(|value| value.as_ref()?.first().map(Scalar::float));
        let [xs, ys] = [1, 2].map(|input| inputs[input].as_slice().unwrap_or_default());
        for (out, &x) in out.iter_mut().zip(&inputs[0]) {
            *out = match xs.partition_point(|&point| point <= x).checked_sub(1) {
                _ if x.is_nan() => x,
                None => outside[0].unwrap_or(ys[0]),
                Some(at) if xs[at] == x => ys[at],
                Some(at) if at + 1 == xs.len() => outside[1].unwrap_or(ys[at]),
                Some(at) if ys[at] == ys[at + 1] => ys[at],
                Some(at) => (ys[at + 1] - ys[at]) / (xs[at + 1] - xs[at]) * (x - xs[at]) + ys[at],
            };
        }
        Ok(())
    });
    Ok(values?.scalar_if_rank_0())
}
