//! Convolution, pooling and resizing.

use super::optional;
use crate::library::{one_of, prelude::*};
use crate::op::Class;
use crate::ops::nn::pooling::{Divisor, avg_pool, max_pool, max_pool_indices};
use crate::ops::nn::resample::{Filter, Target, adaptive_avg_pool, resample};
use crate::ops::nn::{convolution, convolution::Convolution, window::Window};

pub fn register(r: &mut Registry) {
    r.def(
        "conv1d(input, weight, bias=None, stride=1, padding=0, dilation=1, groups=1)",
        "[batch, in, n] and [out, in / groups, k] give [batch, out, (n + 2 * padding - k) // stride + 1].",
        "conv1d(ones((1, 2, 8)), ones((4, 2, 3)))",
        |c| convolve(c, 1),
    )
    .is(&ops::nn::convolution::CONV1D);
    let conv = r
        .def(
            "conv2d(input, weight, bias=None, stride=1, padding=0, dilation=1, groups=1)",
            "[batch, in, h, w] and [out, in / groups, kh, kw] give [batch, out, …], with each side as in `conv1d`.",
            "conv2d(ones((1, 3, 8, 8)), ones((4, 3, 3, 3)), padding='same')",
            |c| convolve(c, 2),
        )
        .is(&ops::nn::convolution::CONV2D)
        .written;
    let transposed = r
        .def(
            "conv_transpose2d(input, weight, bias=None, stride=1, padding=0, output_padding=0, groups=1, dilation=1)",
            "With a weight [in, out / groups, kh, kw], each side n grows to (n - 1) * stride - 2 * padding + k.",
            "conv_transpose2d(ones((1, 3, 4, 4)), ones((3, 2, 2, 2)), stride=2)",
            |c| convolve_transposed(c, 2),
        )
        .is(&ops::nn::convolution::CONV_TRANSPOSE2D)
        .written;
    let max = r.def(
        "max_pool2d(input, kernel_size, stride=None, padding=0, dilation=1, ceil_mode=False, return_indices=False)",
        "The maximum of each window of [batch, channels, h, w]. A side n becomes (n + 2 * padding - k) // stride + 1.",
        "max_pool2d(arange(16.0).reshape(1, 4, 4), 2)",
        |c| max_pooled(c, 2),
    ).is(&ops::nn::pooling::MAX_POOL2D).written;
    let average = r.def(
        "avg_pool2d(input, kernel_size, stride=None, padding=0, ceil_mode=False, count_include_pad=True, divisor_override=None)",
        "The mean of each window of [batch, channels, h, w]. The sides shrink as in `max_pool2d`.",
        "avg_pool2d(arange(16.0).reshape(1, 4, 4), 2)",
        |c| avg_pooled(c, 2),
    ).is(&ops::nn::pooling::AVG_POOL2D).written;
    let adaptive = r
        .def(
            "adaptive_avg_pool2d(input, output_size)",
            "Averages [batch, channels, h, w] down to the given height and width.",
            "adaptive_avg_pool2d(ones((1, 3, 5, 7)), 1)",
            |c| adaptively_pooled(c, 2),
        )
        .is(&ops::nn::resample::ADAPTIVE_AVG_POOL2D)
        .written;
    r.def(
        "interpolate(input, size=None, scale_factor=None, mode='nearest', align_corners=None, recompute_scale_factor=None)",
        "Resizes the axes after [batch, channels] to a size, or by a factor.",
        "interpolate(ones((1, 3, 2, 2)), scale_factor=2, mode='bilinear')",
        interpolate,
    ).is(&ops::nn::resample::INTERPOLATE);

    // The same for other numbers of sides, which only `torch` offers.
    r.space("internal");
    r.add("conv3d", conv, "", "", Box::new(|c| convolve(c, 3).map(Value::from))).is(&convolution::CONV3D);
    for (op, sides) in [(&convolution::CONV_TRANSPOSE1D, 1), (&convolution::CONV_TRANSPOSE3D, 3)] {
        r.add(op.name, transposed, "", "", Box::new(move |c| convolve_transposed(c, sides).map(Value::from))).is(op);
    }
    for (names, sides) in [
        (["max_pool1d", "avg_pool1d", "adaptive_avg_pool1d"], 1),
        (["max_pool3d", "avg_pool3d", "adaptive_avg_pool3d"], 3),
    ] {
        r.add(names[0], max, "", "", Box::new(move |c| max_pooled(c, sides))).of_class(Class::Layer);
        r.add(names[1], average, "", "", Box::new(move |c| avg_pooled(c, sides).map(Value::from)))
            .of_class(Class::Layer);
        r.add(names[2], adaptive, "", "", Box::new(move |c| adaptively_pooled(c, sides).map(Value::from)))
            .of_class(Class::Layer);
    }
}

fn convolve_transposed(c: &Call, sides: usize) -> Result<Tensor> {
    let (extra, bias) = (dims(c, "output_padding", sides)?, optional(c, "bias")?);
    let settings = convolution(c, sides, Some(dims(c, "padding", sides)?))?;
    settings.transposed(&c.tensor("input")?, &c.tensor("weight")?, bias.as_ref(), &extra)
}

fn max_pooled(c: &Call, sides: usize) -> Result<Value> {
    let (x, windows) = (c.tensor("input")?, windows(c, sides)?);
    let pooled = max_pool(&x, &windows)?;
    Ok(if c.flag("return_indices")? { Value::tuple([pooled, max_pool_indices(&x, &windows)?]) } else { pooled.into() })
}

fn avg_pooled(c: &Call, sides: usize) -> Result<Tensor> {
    let counted = if c.flag("count_include_pad")? { Divisor::ElementsAndPadding } else { Divisor::Elements };
    let divisor = c.optional("divisor_override", Value::to_i64)?.map_or(counted, Divisor::Fixed);
    avg_pool(&c.tensor("input")?, &windows(c, sides)?, divisor)
}

fn adaptively_pooled(c: &Call, sides: usize) -> Result<Tensor> {
    let sizes = per_side(c, "output_size", sides, |size| (!size.is_none()).then(|| size.to_axis()).transpose())?;
    adaptive_avg_pool(&c.tensor("input")?, &sizes)
}

/// An argument that is one value for all `sides`, or one for each.
fn per_side<T: Clone>(c: &Call, name: &str, sides: usize, convert: fn(&Value) -> Result<T>) -> Result<Vec<T>> {
    c.read(name, |value| match &value.to_several()?[..] {
        [only] => Ok(vec![convert(only)?; sides]),
        each if each.len() == sides => each.iter().map(convert).collect(),
        each => {
            let (given, sides) = (count(each.len(), "value"), count(sides, "axis"));
            fail!(Code::ShapeRank, "`{name}` has {given}, but the input has {sides} after its batch and channels")
        }
    })
}

fn dims(c: &Call, name: &str, sides: usize) -> Result<Vec<Dim>> {
    per_side(c, name, sides, Value::to_dim)
}

fn convolution(c: &Call, sides: usize, padding: Option<Vec<Dim>>) -> Result<Convolution> {
    Ok(Convolution {
        stride: dims(c, "stride", sides)?,
        padding,
        dilation: dims(c, "dilation", sides)?,
        groups: c.dim("groups")?,
    })
}

fn convolve(c: &Call, sides: usize) -> Result<Tensor> {
    let padding = match c.get("padding") {
        Value::Str(_) => one_of(c, "padding", &[("valid", true), ("same", false)])?.then(|| vec![Dim::ZERO; sides]),
        _ => Some(dims(c, "padding", sides)?),
    };
    convolution(c, sides, padding)?.apply(&c.tensor("input")?, &c.tensor("weight")?, optional(c, "bias")?.as_ref())
}

fn windows(c: &Call, sides: usize) -> Result<Vec<Window>> {
    let (kernel, padding, ceil_mode) =
        (dims(c, "kernel_size", sides)?, dims(c, "padding", sides)?, c.flag("ceil_mode")?);
    let has_stride = c.has("stride") && c.get("stride").listed().is_none_or(|strides| !strides.is_empty());
    let stride = if has_stride { dims(c, "stride", sides)? } else { kernel.clone() };
    let dilation = if c.has("dilation") { dims(c, "dilation", sides)? } else { vec![Dim::ONE; sides] };
    let window = |at: usize| Window {
        kernel: kernel[at].clone(),
        stride: stride[at].clone(),
        dilation: dilation[at].clone(),
        padding: [padding[at].clone(), padding[at].clone()],
        ceil_mode,
    };
    Ok((0..sides).map(window).collect())
}

fn interpolate(c: &Call) -> Result<Tensor> {
    let modes = [
        ("nearest", (Filter::Nearest, 3, 5)),
        ("nearest-exact", (Filter::NearestExact, 3, 5)),
        ("area", (Filter::Area, 3, 5)),
        ("linear", (Filter::Linear, 3, 3)),
        ("bilinear", (Filter::Linear, 4, 4)),
        ("trilinear", (Filter::Linear, 5, 5)),
        ("bicubic", (Filter::Cubic, 4, 4)),
    ];
    let (x, mode, (filter, least, most)) = (c.tensor("input")?, c.str("mode")?, one_of(c, "mode", &modes)?);
    if !(least..=most).contains(&x.rank()) {
        let ranks = if least == most { least.to_string() } else { format!("{least} to {most}") };
        let error = error!(Code::ShapeRank, "mode '{mode}' needs {ranks} axes, but {x} has {}", x.rank());
        return Err(error.help("the first two axes are the batch and the channels").blame(&x));
    } else if c.has("align_corners") && !matches!(filter, Filter::Linear | Filter::Cubic) {
        fail!(Code::ValueArgument, "`align_corners` has no meaning in mode '{mode}'");
    }
    let mut targets = match (c.has("size"), c.has("scale_factor")) {
        (true, false) => per_side(c, "size", x.rank() - 2, |size| size.to_axis().map(Target::Size))?,
        (false, true) => per_side(c, "scale_factor", x.rank() - 2, |scale| scale.to_float().map(Target::Scale))?,
        _ => fail!(Code::TypeArguments, "`interpolate` needs exactly one of `size` and `scale_factor`"),
    };
    if c.flag("recompute_scale_factor")? {
        for (target, old) in targets.iter_mut().zip(&x.axes[2..]) {
            *target = Target::Size(target.axis(old)?);
        }
    }
    resample(&x, &targets, filter, c.flag("align_corners")?)
}
