//! Operations between neighbours in a sequence: differences, convolution and interpolation.

use super::axes::require_same;
use super::gather::require_vector;
use super::index::narrowed;
use super::prelude::*;
use super::resize::axes_with;
use super::view::padded_left;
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
    let result = match dtype.is_float() {
        true => sums([&a, &b], axis, start, |total: f64, a, b| total + a * b),
        false => sums([&a, &b], axis, start, |total: i64, a, b| total.wrapping_add(a.wrapping_mul(b))),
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
