//! Activations, dense layers, normalisation, losses and attention.

use super::optional;
use crate::library::{one_of, prelude::*};
use crate::ops::nn::loss::{CrossEntropy, Reduction, mse_loss};
use crate::ops::nn::normalization::{Affine, Running, batch_norm, group_norm, layer_norm};
use crate::ops::nn::{activation, attention::Attention, dense};
use crate::ops::view::padded_left;

pub fn register(r: &mut Registry) {
    activations(r);
    normalisations(r);
    r.def(
        "linear(input, weight, bias=None)",
        "input @ weight.T + bias: [..., in] and [out, in] give [..., out].",
        "linear(ones((2, 3)), ones((4, 3)))",
        |c| dense::linear(&c.tensor("input")?, &c.tensor("weight")?, optional(c, "bias")?.as_ref()),
    )
    .is(&ops::nn::dense::LINEAR);
    r.def(
        "embedding(input, weight, padding_idx=None)",
        "The rows of a table: integers [...] and [entries, d] give [..., d].",
        "embedding([2, 0], eye(3))",
        |c| dense::embedding(&c.tensor("input")?, &c.tensor("weight")?, c.get("padding_idx").as_dim()),
    )
    .is(&dense::EMBEDDING);
    r.def(
        "one_hot(input|tensor, num_classes=-1)",
        "Integers [...] as i64[..., classes], with a 1 at each label.",
        "one_hot([2, 0], 3)",
        |c| {
            let classes = (!c.dim("num_classes")?.is(-1)).then(|| c.size("num_classes")).transpose()?;
            dense::one_hot(&c.tensor("input")?, classes)
        },
    );
    r.def(
        "cross_entropy(input, target, weight=None, *, ignore_index=-100, reduction='mean', label_smoothing=0.0)",
        "The loss of logits [n, classes, ...] against labels [n, ...], or against probabilities of their own shape.",
        "cross_entropy(zeros((2, 4)), [3, 0])",
        |c| {
            let loss = CrossEntropy {
                weight: optional(c, "weight")?,
                ignore_index: c.int("ignore_index")?,
                label_smoothing: c.float("label_smoothing")?,
                reduction: reduction(c)?,
            };
            loss.apply(&c.tensor("input")?, &c.tensor("target")?)
        },
    )
    .is(&ops::nn::loss::CROSS_ENTROPY);
    r.def(
        "mse_loss(input, target, *, reduction='mean')",
        "The mean of the squared differences of two tensors, which broadcast.",
        "mse_loss(ones(3), zeros(3))",
        |c| mse_loss(&c.tensor("input")?, &c.tensor("target")?, reduction(c)?),
    )
    .is(&ops::nn::loss::MSE_LOSS);
    r.def(
        "scaled_dot_product_attention(query, key, value, attn_mask=None, dropout_p=0.0, is_causal=False, scale=None, enable_gqa=False)",
        "Queries [..., n, d], keys [..., m, d] and values [..., m, e] give [..., n, e]. Nothing is dropped out.",
        "scaled_dot_product_attention(ones((2, 3, 4)), ones((2, 5, 4)), ones((2, 5, 6)))",
        |c| {
            let (query, is_causal) = match c.flag("is_causal") {
                // It decides only the values.
                Err(error) if error.is_unknowable() => (c.tensor("query")?.mul(Value::from(Unknown::Bool).to_tensor()?)?, false),
                is_causal => (c.tensor("query")?, is_causal?),
            };
            let attention = Attention {
                mask: optional(c, "attn_mask")?,
                is_causal,
                scale: optional(c, "scale")?,
                shares_heads: c.flag("enable_gqa")?,
            };
            attention.apply(&query, &c.tensor("key")?, &c.tensor("value")?)
        },
    ).is(&ops::nn::attention::ATTENTION);
}

fn activations(r: &mut Registry) {
    r.def(
        "softmax(input|x, axis|dim=-1, *, dtype=None)",
        "exp(x), scaled to add up to 1 along an axis. The shape stays.",
        "softmax(arange(3.0))",
        |c| softmax_input(c).and_then(|(x, axis)| activation::softmax(&x, axis)),
    )
    .is(&ops::nn::activation::SOFTMAX);
    r.def(
        "log_softmax(input|x, axis|dim=-1, *, dtype=None)",
        "The logarithm of `softmax`, without its overflow. The shape stays.",
        "log_softmax(arange(3.0))",
        |c| softmax_input(c).and_then(|(x, axis)| activation::log_softmax(&x, axis)),
    )
    .is(&ops::nn::activation::LOG_SOFTMAX);
    r.def("relu(input)", "Each element, or 0 if it is negative.", "relu(arange(-1, 2))", |c| {
        activation::relu(&c.tensor("input")?)
    })
    .is(&ops::nn::activation::RELU);
    r.def(
        "leaky_relu(input, negative_slope=0.01)",
        "Each element, scaled by the slope if it is negative.",
        "leaky_relu(arange(-1.0, 2))",
        |c| activation::leaky_relu(&c.tensor("input")?, &c.tensor("negative_slope")?),
    )
    .is(&ops::nn::activation::LEAKY_RELU);
    r.def(
        "gelu(input, approximate='none')",
        "Each element times the normal distribution's share below it.",
        "gelu(arange(-1.0, 2), approximate='tanh')",
        |c| activation::gelu(&c.tensor("input")?, one_of(c, "approximate", &[("none", false), ("tanh", true)])?),
    )
    .is(&ops::nn::activation::GELU);
    r.def("silu(input)", "Each element times its sigmoid.", "silu(arange(-1.0, 2))", |c| {
        activation::silu(&c.tensor("input")?)
    })
    .is(&ops::nn::activation::SILU);
    r.def("sigmoid(input)", "1 / (1 + exp(-x)) of each element.", "sigmoid(arange(-1.0, 2))", |c| {
        activation::sigmoid(&c.tensor("input")?)
    })
    .is(&ops::nn::activation::SIGMOID);
    r.def("erf(input)", "The error function of each element.", "erf(arange(-1.0, 2))", |c| {
        c.tensor("input")?.apply(&ufunc::ERF)
    })
    .is(&ufunc::ERF.op);
}

fn normalisations(r: &mut Registry) {
    r.def(
        "layer_norm(input, normalized_shape, weight=None, bias=None, eps=1e-5)",
        "Gives the last axes, which have `normalized_shape`, mean 0 and variance 1. The shape stays.",
        "layer_norm(arange(6.0).reshape(2, 3), (3,))",
        |c| layer_norm(&c.tensor("input")?, &c.shape("normalized_shape")?, &affine(c)?, true),
    )
    .is(&ops::nn::normalization::LAYER_NORM);
    r.def(
        "rms_norm(input, normalized_shape, weight=None, eps=None)",
        "Gives the last axes, which have `normalized_shape`, a mean square of 1. The shape stays.",
        "rms_norm(arange(6.0).reshape(2, 3), (3,))",
        |c| layer_norm(&c.tensor("input")?, &c.shape("normalized_shape")?, &affine(c)?, false),
    )
    .is(&ops::nn::normalization::RMS_NORM);
    r.def(
        "group_norm(input, num_groups, weight=None, bias=None, eps=1e-5)",
        "Gives each group of channels of [batch, channels, ...] mean 0 and variance 1. The shape stays.",
        "group_norm(arange(8.0).reshape(1, 4, 2), 2)",
        |c| group_norm(&c.tensor("input")?, &c.dim("num_groups")?, &affine(c)?),
    )
    .is(&ops::nn::normalization::GROUP_NORM);
    r.def(
        "batch_norm(input, running_mean, running_var, weight=None, bias=None, training=False, momentum=0.1, eps=1e-5)",
        "Normalises each channel of [batch, channels, ...] by the running statistics, or in training by the batch's.",
        "batch_norm(ones((2, 3)), zeros(3), ones(3))",
        |c| {
            let running = optional(c, "running_mean")?.zip(optional(c, "running_var")?);
            let running = running.map(|(mean, variance)| Running { mean, variance });
            let momentum = c.flag("training")?.then(|| c.float("momentum")).transpose()?;
            batch_norm(&c.tensor("input")?, running.as_ref(), &affine(c)?, momentum)
        },
    )
    .is(&ops::nn::normalization::BATCH_NORM);
}

/// The input in the dtype asked for, and the axis to normalise.
fn softmax_input(c: &Call) -> Result<(Tensor, usize)> {
    let x = c.tensor("input")?;
    let axis = c.axis("axis", &padded_left(&x, 1)?)?;
    if x.rank() > 0 {
        c.note_axes(&x, &[axis]);
    }
    Ok((x.cast(c.dtype()?.unwrap_or(x.dtype))?, axis))
}

/// Without `eps`, it is the precision of the input.
fn affine(c: &Call) -> Result<Affine> {
    let precision = if c.tensor("input")?.dtype.or_f64() == DType::F64 { f64::EPSILON } else { f32::EPSILON.into() };
    let epsilon = c.optional("eps", Value::to_float)?.unwrap_or(precision);
    Ok(Affine { weight: optional(c, "weight")?, bias: optional(c, "bias")?, epsilon })
}

fn reduction(c: &Call) -> Result<Reduction> {
    one_of(c, "reduction", &[("mean", Reduction::Mean), ("sum", Reduction::Sum), ("none", Reduction::None)])
}
