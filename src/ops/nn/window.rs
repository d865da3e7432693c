//! The sliding windows of convolution and pooling.

use crate::ops::broadcast::{assign, shape_of};
use crate::ops::prelude::*;
use crate::ops::{create::full, index::narrowed};

/// Steps and margins stay below this, so that their products fit in 64 bits.
const MAX_SETTING: i64 = i32::MAX as i64;

/// How a kernel slides along one axis.
#[derive(Clone)]
pub struct Window {
    pub kernel: Dim,
    pub stride: Dim,
    pub dilation: Dim,
    /// Before and after.
    pub padding: [Dim; 2],
    /// Whether a last window may hang over the end.
    pub ceil_mode: bool,
}

pub fn require_setting(name: &str, value: &Dim, least: i64) -> Result<()> {
    if value.known().is_some_and(|value| value > MAX_SETTING) {
        fail!(Code::LimitSize, "`{name}` is {value}, and the limit is {MAX_SETTING}");
    }
    require(value.at_least(least))
        .map_err(|why| error!(Code::ValueArgument, "`{name}` must be at least {least}, not {value}").because(why))
}

impl Window {
    /// How far it reaches, with the gaps of its dilation.
    pub fn span(&self) -> Dim {
        (&self.kernel - 1) * &self.dilation + 1
    }

    pub(super) fn validate(&self) -> Result<()> {
        require_setting("kernel_size", &self.kernel, 1)?;
        require_setting("stride", &self.stride, 1)?;
        require_setting("dilation", &self.dilation, 1)?;
        self.padding.iter().try_for_each(|padding| require_setting("padding", padding, 0))
    }

    /// The places that it takes along an axis of `x`.
    fn places(&self, x: &Tensor, axis: usize, side: &str) -> Result<Axis> {
        self.validate()?;
        let (size, span) = (x.size(axis), self.span());
        let padded = size + &self.padding[0] + &self.padding[1];
        let slack = &padded - &span + if self.ceil_mode { &self.stride - 1 } else { Dim::ZERO };
        require(slack.at_least(0)).map_err(|why| {
            let with_padding = if padded == *size { String::new() } else { format!(" ({padded} with padding)") };
            let dilated = if span == self.kernel { String::new() } else { format!(" ({span} with dilation)") };
            let (own, kernel) = (&x.axes[axis], &self.kernel);
            error!(
                Code::ShapeWindow,
                "the input's {side} is {own}{with_padding}, less than the kernel's {kernel}{dilated}"
            )
            .because(why)
            .blame_axis(x, axis)
        })?;
        let last = slack.floor_div(&self.stride);
        // No window starts in the padding at the end.
        let last =
            if self.ceil_mode { last.least(&(size + &self.padding[0] - 1).floor_div(&self.stride)) } else { last };
        Ok(x.axes[axis].resized(last + 1))
    }
}

/// What the last `rank` axes of an image or signal are called.
pub(super) fn sides(rank: usize) -> &'static [&'static str] {
    if rank == 1 { &["length"] } else { &["depth", "height", "width"][3 - rank.min(3)..] }
}

pub(super) fn require_image(x: &Tensor, rank: usize) -> Result<()> {
    let sides = joined(sides(rank));
    super::require_layout(
        x,
        "input",
        rank + 1..=rank + 2,
        &format!("[batch, channels, {sides}] or [channels, {sides}]"),
    )
}

/// A view in which the last axes of `x` become `places`, followed by the kernel's axes. `x` must reach far enough.
pub(super) fn strided(x: &Tensor, windows: &[Window], places: &[Axis]) -> Result<Tensor> {
    let first = x.rank() - windows.len();
    let kernel = windows.iter().map(|window| Axis::new(&window.kernel));
    let axes: Axes = x.axes[..first].iter().chain(places).cloned().chain(kernel).collect();
    let shape = shape_of(&axes);
    x.view(axes, |layout| {
        let mut strides: Vec<isize> = layout.axes[..first].iter().map(|axis| axis.1).collect();
        let steps = windows.iter().map(|window| &window.stride).chain(windows.iter().map(|window| &window.dilation));
        for (step, axis) in steps.zip(layout.axes[first..].iter().cycle()) {
            strides.push(axis.1.checked_mul(step.known()? as isize)?);
        }
        Some(Layout { offset: layout.offset, axes: shape.iter().copied().zip(strides).collect() })
    })
}

/// The part of the last axes of `x` that lies after the padding and has the sizes `inner`.
pub(super) fn cropped(x: &Tensor, windows: &[Window], inner: &[Axis]) -> Result<Tensor> {
    let mut parts = (x.rank() - windows.len()..).zip(windows.iter().zip(inner));
    parts.try_fold(x.clone(), |x, (axis, (window, part))| narrowed(&x, axis, &window.padding[0], part.clone()))
}

/// Every window over the last axes of `x`, as `[…, places…, kernel…]`. The padding holds `fill`.
pub(super) fn unfolded(x: &Tensor, windows: &[Window], fill: Scalar) -> Result<Tensor> {
    let first = x.rank() - windows.len();
    let (mut places, mut axes) = (Vec::new(), x.axes.clone());
    for ((axis, window), side) in (first..).zip(windows).zip(sides(windows.len())) {
        let along = window.places(x, axis, side)?;
        let reach = (&along.size - 1) * &window.stride + window.span();
        axes[axis] = x.axes[axis].resized(reach.greatest(&(x.size(axis) + &window.padding[0])));
        places.push(along);
    }
    if !x.has_data() || axes.iter().zip(&x.axes).all(|(padded, own)| padded.id == own.id) {
        return strided(x, windows, &places);
    }
    let padded = full(x.dtype, axes, &Tensor::scalar(x.dtype, fill))?;
    assign(&cropped(&padded, windows, &x.axes[first..])?, x)?;
    strided(&padded, windows, &places)
}
