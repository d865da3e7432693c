//! What the strides of one of PyTorch's tensors allow.

use super::prelude::*;
use crate::op::ResultOrder;
use crate::tensor::memory_order;

/// The axes after which the next one does not follow on in memory.
pub(super) fn breaks(x: &Tensor) -> Vec<usize> {
    if !x.has_own_strides() {
        return Vec::new();
    }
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

/// As far as that is known.
pub fn is_contiguous_along_last(x: &Tensor) -> bool {
    let last = x.rank() - 1;
    match &x.layout {
        _ if x.axes[last].is_unit() || x.order_is_guessed() => true,
        Some(layout) => layout.axes[last].1 == 1,
        None => x.strides()[last].is(1),
    }
}

/// Refuses to write to one of PyTorch's tensors in which an element stands in several places.
pub fn require_own_places(x: &Tensor) -> Result<()> {
    let is_stretched = |(axis, stride): (&Axis, &Dim)| stride.is(0) && !axis.is_unit() && !axis.size.depends_on_data();
    if x.has_own_strides()
        && !x.order_is_guessed()
        && !x.count().is(0)
        && x.axes.iter().zip(&x.strides()).any(is_stretched)
    {
        let error =
            error!(Code::ValueReadOnly, "cannot write to {x} in place: it is expanded, so its elements share memory");
        return Err(error.help("`clone()` it first").raising(crate::native::Native::RuntimeError).blame(x));
    }
    Ok(())
}

/// How many of `axes` cover the same elements as the first axes of `x`, through `last`.
fn axes_covering(x: &Tensor, last: usize, axes: &[Axis]) -> Option<usize> {
    let covered = element_count(&x.axes[..=last]);
    let counts = Vec::from_iter((0..=axes.len()).map(|count| element_count(&axes[..count])));
    let is_same = |count: &Dim| {
        let same = count.equals(&covered);
        same.is_certain() || same.dim().depends_on_data()
    };
    // Showing that the earlier counts differ would take most of the time of a `view`.
    counts.iter().position(|count| *count == covered).or_else(|| counts.iter().position(is_same))
}

/// Gives a regrouping of `x` its strides. `None` if they allow no view.
pub fn passed_on(x: &Tensor, regrouped: Tensor) -> Option<Tensor> {
    if !x.dialect.needs_strides() || !x.has_own_strides() {
        return Some(regrouped);
    }
    // Each stretch that follows on in memory, by the axis of `x` that ends it and the number of new axes up to there.
    let axes = regrouped.axes.clone();
    let stretches = breaks(x).into_iter().map(|last| Some((last, axes_covering(x, last, &axes)?)));
    let mut stretches = stretches.collect::<Option<Vec<_>>>()?;
    let Some(innermost) = x.axes.iter().rposition(|axis| !axis.is_unit()) else { return Some(regrouped) };
    stretches.push((innermost, axes.len()));
    Some(regrouped.strided(x, |strides| {
        let stride = |at: usize| {
            let (last, end) = stretches.iter().copied().find(|(_, end)| at < *end).unwrap_or((innermost, axes.len()));
            &strides[last] * element_count(&axes[at + 1..end])
        };
        (0..axes.len()).map(stride).collect()
    }))
}

/// As `reshape`, but never a copy.
pub fn view(x: &Tensor, wanted: Axes) -> Result<Tensor> {
    let result = super::reshape::reshape(x, wanted)?;
    if x.order_is_guessed() {
        return Ok(result);
    }
    let Some(axis) = breaks(x).into_iter().find(|axis| axes_covering(x, *axis, &result.axes).is_none()) else {
        return Ok(result);
    };
    // Every other element of a row follows on, if the row's length is even.
    if let Some(inner) = (axis + 1..x.rank()).find(|inner| !x.axes[*inner].is_unit())
        && let follows = x.strides()[axis].equals(&x.strides()[inner] * x.size(inner))
        && follows.is_periodic()
        && require(follows.clone()).is_ok()
        && follows.is_certain()
    {
        return view(x, result.axes.clone());
    }
    let wanted = joined(&result.axes);
    let error =
        error!(Code::ShapeView, "cannot view {x} as [{wanted}]: axis {axis} and the next are not contiguous in memory");
    Err(error.help("`reshape` copies where it must").blame_axis(x, axis))
}

/// A view of the memory of `x` with any strides, which count elements. Without an `offset` it starts where `x` does.
pub fn as_strided(x: &Tensor, axes: Axes, strides: Vec<Dim>, offset: Option<Dim>) -> Result<Tensor> {
    if strides.len() != axes.len() {
        fail!(Code::ShapeRank, "there are {} for {}", count(strides.len(), "stride"), count(axes.len(), "axis"));
    }
    let steps =
        axes.iter().zip(&strides).map(|(axis, stride)| Some((axis.size.modest()? as usize, stride.modest()? as isize)));
    let start = offset.map_or(x.layout.as_ref().map(|layout| layout.offset), |offset| Some(offset.modest()? as isize));
    let layout = steps.collect::<Option<_>>().zip(start).map(|(axes, offset)| Layout { offset, axes });
    if let (Some(layout), Some(held)) = (&layout, x.read(|view| view.bytes.len() / x.dtype.size())) {
        let spans = || layout.axes.iter().map(|&(size, stride)| (size as i128 - 1) * stride as i128);
        let end =
            |side: fn(i128, i128) -> i128| layout.offset as i128 + spans().map(|span| side(span, 0)).sum::<i128>();
        if layout.len() > 0 && (end(i128::min) < 0 || end(i128::max) >= held as i128) {
            let error =
                error!(Code::ShapeView, "these strides reach outside the memory of {x}, which has {held} elements");
            return Err(error.blame(x));
        }
    }
    let empty = |layout: Layout| if layout.len() == 0 { Layout::contiguous(layout.shape()) } else { layout };
    let layout = layout.map(empty).filter(|_| x.has_data() && !x.holds_dims());
    let view = x.view(axes, |_| layout.clone())?.strided(x, |_| strides).with_dialect(x.dialect);
    // Its places are those of the memory, which are those of `x` only if that begins it and lies in order.
    let is_in_order = x.layout.as_ref().is_none_or(|own| own.offset == 0 && own.is_contiguous());
    let is_inside = view.layout.as_ref().is_none_or(|own| x.count().known() >= Some(own.end() as i64));
    Ok(if is_in_order && is_inside { view.without_extent() } else { view.read_as(x.dtype) })
}

const CHANNELS_LAST: [usize; 4] = [0, 2, 3, 1];

fn has_channels_last(x: &Tensor) -> bool {
    memory_order(&[x], x.rank()).as_deref() == Some(&CHANNELS_LAST)
}

/// Whether it is known how PyTorch lays out a new result of this operation.
pub fn is_order_known(op: &Op, inputs: &[&Tensor]) -> bool {
    let are_known = || !inputs.iter().any(|input| input.order_is_guessed());
    let are_row_major = || inputs.iter().all(|input| input.is_surely_row_major());
    match op.order_in_torch {
        ResultOrder::OfOperands => are_known(),
        ResultOrder::RowMajor => true,
        ResultOrder::OfPictures => are_row_major() || (are_known() && has_channels_last(inputs[0])),
        ResultOrder::NotKnown => are_row_major(),
    }
}

/// Gives a new result the order that PyTorch would. Where that is not known, row-major is the guess.
#[inline]
pub fn lay_out_as_torch(result: &mut Tensor, op: &Op, inputs: &[&Tensor]) -> Result<()> {
    match op.order_in_torch {
        ResultOrder::OfOperands => {}
        ResultOrder::OfPictures if result.rank() == 4 && has_channels_last(inputs[0]) => {
            *result = result.copied_as(result.dtype, &CHANNELS_LAST)?;
        }
        _ if result.is_row_major() => {}
        _ => *result = result.contiguous()?.without_strides(),
    }
    if !is_order_known(op, inputs) {
        result.doubt_order();
    }
    Ok(())
}
