//! Convolution over any number of axes, as one matrix product for each group of channels.

use super::window::{Window, cropped, require_image, require_setting, sides, strided, unfolded};
use super::{require_layout, require_one_each};
use crate::ops::complex::require_real;
use crate::ops::elementwise::result_type;
use crate::ops::prelude::*;
use crate::ops::product::{matmul, reserve_copies};
use crate::ops::reduce::{Over, sum};
use crate::ops::view::{matrix_transpose, padded_right, permuted, swapped};
use crate::ops::{adjoint::spread, axes::require_same, create::zeros, reshape::regrouped, shift::flip};

pub static CONV1D: Op = Op::new("conv1d", Class::Layer).needing(Needs::ALIKE).row_major();
pub static CONV2D: Op = Op::new("conv2d", Class::Layer).needing(Needs::ALIKE).on_pictures();
pub static CONV3D: Op = Op::new("conv3d", Class::Layer).needing(Needs::ALIKE);
pub static CONV_TRANSPOSE1D: Op = Op::new("conv_transpose1d", Class::Enlargement).needing(Needs::ALIKE).row_major();
pub static CONV_TRANSPOSE3D: Op = Op::new("conv_transpose3d", Class::Enlargement).needing(Needs::ALIKE);
pub static CONV_TRANSPOSE2D: Op = Op::new("conv_transpose2d", Class::Enlargement).needing(Needs::ALIKE).on_pictures();

/// A weight's gradient is added up in so many parts, however many threads there are.
const MOST_PARTS: i64 = 8;

/// Each list has one item for each axis that the kernel slides along.
#[derive(Clone)]
pub struct Convolution {
    pub stride: Vec<Dim>,
    /// `None` pads so that the sizes stay the same.
    pub padding: Option<Vec<Dim>>,
    pub dilation: Vec<Dim>,
    pub groups: Dim,
}

impl Convolution {
    /// Checks the ranks and the groups. `channels` describes the first two axes of the weight.
    fn windows(&self, x: &Tensor, weight: &Tensor, channels: [&str; 2]) -> Result<Vec<Window>> {
        let rank = self.stride.len();
        require_image(x, rank)?;
        let layout = format!("[{}, kernel {}]", joined(channels), sides(rank).join(", kernel "));
        require_layout(weight, "weight", rank + 2..=rank + 2, &layout)?;
        require_setting("groups", &self.groups, 1)?;
        require(weight.size(0).divisible_by(&self.groups)).map_err(|why| {
            error!(
                Code::ShapeGroups,
                "the weight's {} {} do not divide into {} groups", weight.axes[0], channels[0], self.groups
            )
            .because(why)
            .blame_axis(weight, 0)
        })?;
        if self.padding.is_none() && !self.stride.iter().all(|stride| stride.is(1)) {
            fail!(Code::ValueArgument, "padding='same' needs a stride of 1, not {}", joined(&self.stride));
        }
        let window = |at: usize| {
            let (kernel, dilation) = (weight.size(at + 2).clone(), self.dilation[at].clone());
            let both = self.padding.as_ref().map_or_else(|| (&kernel - 1) * &dilation, |padding| &padding[at] * 2);
            let before = both.floor_div(&2.into());
            let padding = [before.clone(), both - before];
            let window = Window { kernel, stride: self.stride[at].clone(), dilation, padding, ceil_mode: false };
            self.padding.iter().try_for_each(|padding| require_setting("padding", &padding[at], 0))?;
            window.validate().map(|()| window)
        };
        (0..rank).map(window).collect()
    }

    /// `x` as `[…leading, groups, rows, columns]`, where `rows` is shared out among the groups.
    fn grouped(&self, x: &Tensor, leading: &[Axis], rows: &Dim, columns: &Dim) -> Result<Tensor> {
        let own = [self.groups.clone(), rows.clone(), columns.clone()].map(Axis::new);
        regrouped(x, [leading, &own].concat().into())
    }

    pub fn apply(&self, x: &Tensor, weight: &Tensor, bias: Option<&Tensor>) -> Result<Tensor> {
        let windows = self.windows(x, weight, ["output channels", "input channels per group"])?;
        let (channel, rank) = (x.rank() - windows.len() - 1, x.rank());
        let taken = weight.size(1) * &self.groups;
        require(x.size(channel).equals(&taken)).map_err(|why| {
            let shares = format!(": {} in each of {} groups", weight.axes[1], self.groups);
            let (given, shares) = (count(x.size(channel), "channel"), if self.groups.is(1) { "" } else { &shares });
            let error = error!(Code::ShapeChannels, "the input has {given}, but the kernel takes {taken}{shares}");
            let error = error.because(why).blame_axis(x, channel).blame_axis(weight, 1);
            match x.size(rank - 1).equals(&taken).is_certain() {
                true => error.help(format!("channels come before the other axes: `moveaxis(…, -1, {channel})`")),
                false => error,
            }
        })?;
        bias.into_iter().try_for_each(|bias| require_one_each(bias, "bias", (weight, 0), "output channel"))?;
        require_real(x).and_then(|()| require_real(weight))?;
        self.slid(x, weight, bias, &windows)
    }

    /// The windows over `x`, as `[…batch, channels, kernel…, places…]`.
    fn columns(x: &Tensor, windows: &[Window]) -> Result<Tensor> {
        let (patches, first) = (unfolded(x, windows, Scalar::Int(0))?, x.rank() - windows.len());
        permuted(&patches, (0..first).chain(x.rank()..patches.rank()).chain(first..x.rank()))
    }

    /// `apply`, for tensors whose channels are known to fit.
    fn slid(&self, x: &Tensor, weight: &Tensor, bias: Option<&Tensor>, windows: &[Window]) -> Result<Tensor> {
        let recording = Recording::of_optional(&[Some(x), Some(weight), bias]);
        let dtype = result_type(&[weight, x]);
        let columns = Self::columns(&x.cast(dtype.widened())?, windows).map_err(|error| error.blame(weight))?;
        let (batch, places) = (&x.axes[..x.rank() - windows.len() - 1], &columns.axes[x.rank()..]);
        let inner = element_count(&weight.axes[1..]);
        let filters = self.grouped(weight, &[], &weight.size(0).floor_div(&self.groups), &inner)?;
        let axes: Axes = [batch, &weight.axes[..1], places].concat().into();
        crate::tensor::charge(|| element_count(&axes) * &inner * 2);
        let product = Tensor::compute_all(columns.dtype, axes, &[&filters, &columns], |views, out| {
            let band =
                kernels::band_bytes(views[0].layout.row().0, places.iter().map(Axis::len).product(), columns.dtype);
            reserve_copies(&views[..1], columns.dtype, band).map(|()| match views[1].layout.len() {
                0 => out.fill(0),
                _ => kernels::convolve(&views[0], &views[1], windows.len(), out),
            })
        })?;
        let result = biased(if product.dtype == dtype { product } else { product.cast(dtype)? }, bias, windows.len())?;
        Ok(recording.finish(result, |_| {
            let (own, windows) = (self.clone(), windows.to_vec());
            Derivative::each(&[Some(x), Some(weight)], move |back, g, input| match input {
                0 => own.gradient_of_input(g, back.saved(1)?, &windows, back.axes(0)),
                1 => own.gradient_of_weight(g, back.saved(0)?, &windows, back.axes(1)),
                _ => {
                    let channel = g.rank() - windows.len() - 1;
                    sum(g, &Over { axes: (0..g.rank()).filter(|axis| *axis != channel).collect(), keepdims: false })
                }
            })
        }))
    }

    fn gradient_of_input(&self, g: &Tensor, weight: &Tensor, windows: &[Window], axes: &Axes) -> Result<Tensor> {
        let reversed = |window: &Window| {
            let padding = window.padding.clone().map(|width| window.span() - 1 - width);
            let is_plain = window.stride.is(1) && padding.iter().all(|width| width.known() >= Some(0));
            is_plain.then(|| Window { padding, ..window.clone() })
        };
        let Some(reversed) = windows.iter().map(reversed).collect::<Option<Vec<_>>>() else {
            return self.stamped(g, weight, windows, &axes[axes.len() - windows.len()..]);
        };
        // Without strides it is a convolution too, by the mirrored kernel from the outputs to the inputs.
        let (outputs, inputs, kernel) = (weight.size(0).floor_div(&self.groups), weight.size(1), &weight.axes[2..]);
        let sizes = [self.groups.clone(), outputs.clone(), inputs.clone(), element_count(kernel)];
        let mirrored = flip(&swapped(&regrouped(weight, sizes.map(Axis::new).into_iter().collect())?, 1, 2)?, &[3])?;
        let channels = [inputs * &self.groups, outputs].map(Axis::new);
        self.slid(g, &regrouped(&mirrored.copied(weight.dtype)?, [&channels, kernel].concat().into())?, None, &reversed)
    }

    fn gradient_of_weight(&self, g: &Tensor, x: &Tensor, windows: &[Window], axes: &Axes) -> Result<Tensor> {
        let channel = x.rank() - windows.len() - 1;
        let (batch, places) = (&x.axes[..channel], element_count(&g.axes[channel + 1..]));
        let (columns, inner) = (Self::columns(&x.cast(x.dtype.widened())?, windows)?, element_count(&axes[1..]));
        let g = self.grouped(g, batch, &axes[0].size.floor_div(&self.groups), &places)?.cast(columns.dtype)?;
        // The kernel has no gradient of its own.
        if g.is_tracked() || columns.is_tracked() || columns.count().is(0) {
            let of_each = matmul(&g, &matrix_transpose(&self.grouped(&columns, batch, &inner, &places)?)?)?;
            return regrouped(&sum(&of_each, &Over { axes: (0..channel).collect(), keepdims: false })?, axes.clone());
        }
        let parts = Axis::new(element_count(batch).least(&MOST_PARTS.into()));
        let totals =
            Tensor::compute(columns.dtype, [&[parts], &axes[..]].concat().into(), &[&g, &columns], |views, out| {
                let band = kernels::band_bytes(inner.known().unwrap_or(0) as usize, usize::MAX, columns.dtype);
                reserve_copies(&views[..1], columns.dtype, band)
                    .map(|()| kernels::correlate(&views[0], &views[1], windows.len(), out))
            })?;
        sum(&totals, &Over { axes: vec![0], keepdims: false })
    }

    /// Has each element of `x` add a whole kernel to a result with the last axes `sides`.
    fn stamped(&self, x: &Tensor, weight: &Tensor, windows: &[Window], sides: &[Axis]) -> Result<Tensor> {
        let channel = x.rank() - windows.len() - 1;
        let (batch, places) = (&x.axes[..channel], &x.axes[channel + 1..]);
        let leading = [batch, &[weight.axes[1].resized(weight.size(1) * &self.groups)]].concat();
        let share = weight.size(0).floor_div(&self.groups);
        let filters = matrix_transpose(&self.grouped(weight, &[], &share, &element_count(&weight.axes[1..]))?)?;
        let product = matmul(&filters, &self.grouped(x, batch, &share, &element_count(places))?)?;
        if !product.has_data() {
            return Tensor::without_data(product.dtype, [&leading, sides].concat().into());
        }
        let stamps = regrouped(&product, [&leading, &weight.axes[2..], places].concat().into())?;
        let padded =
            sides.iter().zip(windows).map(|(side, each)| Axis::new(&side.size + &each.padding[0] + &each.padding[1]));
        let whole = zeros(DType::Bool, leading.iter().cloned().chain(padded).collect())?;
        let targets = strided(&whole, windows, places)?;
        let order = (0..=channel).chain(x.rank()..targets.rank()).chain(channel + 1..x.rank());
        let targets = targets.layout.as_ref().ok_or_else(Error::unknowable)?.picked(order);
        cropped(&spread(&stamps, &targets, whole.axes.clone())?, windows, sides)?.copied(product.dtype)
    }

    /// What takes a gradient back through `apply`.
    pub fn transposed(
        &self,
        x: &Tensor,
        weight: &Tensor,
        bias: Option<&Tensor>,
        output_padding: &[Dim],
    ) -> Result<Tensor> {
        let windows = self.windows(x, weight, ["input channels", "output channels per group"])?;
        let channel = x.rank() - windows.len() - 1;
        require_same((x, channel), (weight, 0), Code::ShapeChannels, |given, taken| {
            format!("the input has {}, but the transposed kernel takes {}", count(&given.size, "channel"), taken.size)
        })?;
        let (places, mut inner) = (&x.axes[channel + 1..], Vec::new());
        for (at, (window, extra)) in windows.iter().zip(output_padding).enumerate() {
            require_setting("output_padding", extra, 0)?;
            require(extra.less_than(window.stride.greatest(&window.dilation))).map_err(|why| {
                let (stride, dilation) = (&window.stride, &window.dilation);
                error!(
                    Code::ValueArgument,
                    "output_padding {extra} must be less than the stride {stride} or the dilation {dilation}"
                )
                .because(why)
            })?;
            let reach = (&places[at].size - 1) * &window.stride + window.span() + extra;
            let size = &reach - &window.padding[0] * 2;
            require(size.at_least(1)).and_then(|()| require(places[at].size.at_least(1))).map_err(|why| {
                let (side, padding) = (sides(windows.len())[at], &window.padding[0]);
                error!(
                    Code::ShapeWindow,
                    "an input {side} of {} and a padding of {padding} leave no result", places[at]
                )
                .because(why)
                .blame_axis(x, channel + 1 + at)
            })?;
            inner.push(places[at].resized(size));
        }
        let recording = Recording::of(&[x, weight]);
        let result = recording.finish(self.stamped(x, weight, &windows, &inner)?, |_| {
            let (own, windows) = (self.clone(), windows.clone());
            Derivative::again(&[Some(x), Some(weight)], move |back| {
                own.stamped(back.saved(0)?, back.saved(1)?, &windows, &inner)
            })
        });
        bias.into_iter().try_for_each(|bias| require_one_each(bias, "bias", (&result, channel), "output channel"))?;
        biased(result, bias, windows.len())
    }
}

fn biased(result: Tensor, bias: Option<&Tensor>, sides: usize) -> Result<Tensor> {
    let Some(bias) = bias else { return Ok(result) };
    result.spent().add(padded_right(bias, sides + 1)?)
}
