//! Pooling over the last axes, one for each window.

use super::window::{Window, require_image, unfolded};
use crate::ops::create::positions;
use crate::ops::gather::take_along;
use crate::ops::prelude::*;
use crate::ops::reshape::{flattened, regrouped};
use crate::ops::reduce::{Over, position_of_extreme, reduce, sum};
use crate::ops::view::padded_right;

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
    let (patches, over) = patches(x, windows, lowest(x.dtype))?;
    let pooled = reduce(&ufunc::MAXIMUM, &patches, &over, None)?;
    if !recording.is_on() {
        return Ok(pooled);
    }
    let indices = match pooled.has_data() {
        true => max_pool_indices(x, windows)?,
        false => Tensor::without_data(DType::I64, pooled.axes.clone())?.with_dialect(x.dialect),
    };
    let first = x.rank() - windows.len();
    let steps = move |back: &Back| {
        let [x, indices] = [back.saved(0)?, back.saved(1)?];
        let picked = take_along(&flattened(x, first..x.rank())?, &flattened(indices, first..x.rank())?, first)?;
        regrouped(&picked, indices.axes.clone())
    };
    Ok(recording.finish(pooled, |_| Derivative::again(&[Some(x), Some(&indices)], steps)))
}

/// Where each maximum lies among the flattened elements of its channel.
pub fn max_pool_indices(x: &Tensor, windows: &[Window]) -> Result<Tensor> {
    let (patches, over) = patches(x, windows, lowest(x.dtype))?;
    let (inside, mut index) = (position_of_extreme(&patches, &over, true)?, Tensor::from(0));
    for (at, window) in windows.iter().enumerate() {
        let later = element_count(&patches.axes[x.rank() + at + 1..]);
        let offset = inside.combine(&ufunc::FLOOR_DIVIDE, &later)?.combine(&ufunc::REMAINDER, &window.kernel)?;
        let position = offset.mul(&window.dilation)?.add(starts(&inside, windows, at)?)?.combine(&ufunc::MAXIMUM, 0)?;
        index = index.mul(x.size(x.rank() - windows.len() + at))?.add(position)?;
    }
    Ok(index)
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
