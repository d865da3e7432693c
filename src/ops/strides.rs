//! What the strides of one of PyTorch's tensors allow.

use super::prelude::*;
use crate::tensor::memory_order;

/// The axes after which the next one does not follow on in memory.
fn breaks(x: &Tensor) -> Vec<usize> {
    let (strides, long): (_, Vec<usize>) =
        (x.strides(), (0..x.rank()).filter(|axis| !x.axes[*axis].is_unit()).collect());
    let follows = |outer: usize, inner: usize| {
        let gap = strides[outer].equals(&strides[inner] * x.size(inner));
        gap.is_certain() || gap.dim().depends_on_data()
    };
    long.windows(2).filter(|pair| !x.count().is(0) && !follows(pair[0], pair[1])).map(|pair| pair[0]).collect()
}

pub fn is_contiguous(x: &Tensor) -> bool {
    let last = (0..x.rank()).rfind(|axis| !x.axes[*axis].is_unit());
    breaks(x).is_empty() && last.is_none_or(|last| x.strides()[last].is(1))
}

/// How many of `axes` cover the same elements as the first axes of `x`, through `last`.
fn axes_covering(x: &Tensor, last: usize, axes: &[Axis]) -> Option<usize> {
    let covered = element_count(&x.axes[..=last]);
    (0..=axes.len()).find(|&count| {
        let same = element_count(&axes[..count]).equals(&covered);
        same.is_certain() || same.dim().depends_on_data()
    })
}

/// Gives a regrouping of `x` its strides, unless it stands for a copy.
pub fn passed_on(x: &Tensor, regrouped: Tensor) -> Tensor {
    if !x.dialect.needs_strides() || !x.has_own_strides() {
        return regrouped;
    }
    // Each stretch that follows on in memory, by the axis of `x` that ends it and the number of new axes up to there.
    let axes = regrouped.axes.clone();
    let stretches = breaks(x).into_iter().map(|last| Some((last, axes_covering(x, last, &axes)?)));
    let Some(mut stretches) = stretches.collect::<Option<Vec<_>>>() else { return regrouped };
    let Some(innermost) = x.axes.iter().rposition(|axis| !axis.is_unit()) else { return regrouped };
    stretches.push((innermost, axes.len()));
    regrouped.strided(x, |strides| {
        let stride = |at: usize| {
            let (last, end) = stretches.iter().copied().find(|(_, end)| at < *end).unwrap_or((innermost, axes.len()));
            &strides[last] * element_count(&axes[at + 1..end])
        };
        (0..axes.len()).map(stride).collect()
    })
}

/// As `reshape`, but never a copy.
pub fn view(x: &Tensor, wanted: Axes) -> Result<Tensor> {
    let result = super::reshape::reshape(x, wanted)?;
    let Some(axis) = breaks(x).into_iter().find(|axis| axes_covering(x, *axis, &result.axes).is_none()) else {
        return Ok(result);
    };
    let wanted = joined(&result.axes);
    let error =
        error!(Code::ShapeView, "cannot view {x} as [{wanted}]: axis {axis} and the next are not contiguous in memory");
    Err(error.help("`reshape` copies where it must").blame_axis(x, axis))
}

/// A new result that is not element-wise lies in row-major order, or for some layers with its channels last if their
/// input does.
pub fn as_torch_lays_it_out(result: &Tensor, op: &Op, input: &Tensor) -> Result<Tensor> {
    const CHANNELS_LAST: [usize; 4] = [0, 2, 3, 1];
    if op.keeps_channels_last
        && result.rank() == 4
        && memory_order(&[input], input.rank()).as_deref() == Some(&CHANNELS_LAST)
    {
        return result.copied_as(result.dtype, &CHANNELS_LAST);
    }
    if result.is_row_major() { Ok(result.clone()) } else { Ok(result.contiguous()?.without_strides()) }
}
