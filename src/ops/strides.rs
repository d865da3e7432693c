//! What the strides of one of PyTorch's tensors allow.

use super::prelude::*;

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

/// As `reshape`, but never a copy.
pub fn view(x: &Tensor, wanted: Axes) -> Result<Tensor> {
    let result = super::reshape::reshape(x, wanted)?;
    for axis in breaks(x) {
        let before = element_count(&x.axes[..=axis]);
        let is_kept = |at: usize| {
            Some(element_count(&result.axes[..at]).equals(&before))
                .is_some_and(|same| same.is_certain() || same.dim().depends_on_data())
        };
        if !(0..=result.rank()).any(is_kept) {
            let error = error!(
                Code::ShapeView,
                "cannot view {x} as [{}]: axis {axis} and the next are not contiguous in memory",
                joined(&result.axes)
            );
            return Err(error.help("`reshape` copies where it must").blame_axis(x, axis));
        }
    }
    Ok(result)
}
