//! Tensors as PyTorch prints them.

use super::PrintOptions;
use super::number_text::element_text;
use crate::kernels::{DType, Scalar};

/// The elements, all in one style and width.
pub fn words(elements: &[Scalar], dtype: DType, options: PrintOptions) -> Vec<String> {
    if dtype.is_complex() {
        let part = |at: usize| {
            words(
                &Vec::from_iter(elements.iter().map(|element| Scalar::Float(element.pair()[at]))),
                dtype.real(),
                options,
            )
        };
        let joined = |(real, imaginary): (String, String)| {
            format!("{real}{}{}j", if imaginary.trim().starts_with('-') { "" } else { "+" }, imaginary.trim())
        };
        return part(0).into_iter().zip(part(1)).map(joined).collect();
    }
    let sizes = || elements.iter().map(|element| element.float().abs()).filter(|size| size.is_finite() && *size > 0.0);
    let (least, greatest) = (sizes().fold(f64::INFINITY, f64::min), sizes().fold(0.0, f64::max));
    let is_whole = sizes().all(|size| size.fract() == 0.0);
    let is_spread = greatest / least > 1000.0 || greatest > 1e8 || (!is_whole && least < 1e-4);
    let (has_exponent, precision) = (options.has_exponents.unwrap_or(is_spread), options.precision);
    let word = |element: Scalar| match element {
        Scalar::Float(value) if value.is_finite() && has_exponent => {
            super::format_float(value, &format!(".{precision}e"))
        }
        Scalar::Float(value) if value.is_finite() && is_whole => format!("{value:.0}."),
        Scalar::Float(value) if value.is_finite() => format!("{value:.precision$}"),
        _ => element_text(element, dtype),
    };
    let sets_width = |element: &&Scalar| !dtype.is_float() || (element.float().is_finite() && element.float() != 0.0);
    let width = elements.iter().filter(sets_width).map(|element| word(*element).len()).max().unwrap_or(1);
    elements.iter().map(|element| format!("{:>width$}", word(*element))).collect()
}

/// PyTorch's name for the gradient of the last operation, or one that is made as its names are.
pub fn backward_name(x: &crate::tensor::Tensor) -> String {
    let name = match x.step().map_or("copy", |step| step.op().name) {
        "subtract" => "sub",
        "multiply" => "mul",
        "divide" => "div",
        "power" | "square" => "pow",
        "negative" => "neg",
        "absolute" => "abs",
        "matmul" => "mm",
        "linear" => "addmm",
        "copy" | "astype" => "clone",
        "index" => "select",
        "reshape" | "flatten" => "view",
        "concatenate" => "cat",
        "cross_entropy" => "nll_loss",
        "conv1d" | "conv2d" | "conv3d" => "convolution",
        "layer_norm" => "native_layer_norm",
        "batch_norm" => "native_batch_norm",
        name => name,
    };
    let words = name.split('_').filter(|word| !word.is_empty()).map(|word| word[..1].to_uppercase() + &word[1..]);
    String::from_iter(words) + "Backward0"
}

pub fn history(x: &crate::tensor::Tensor) -> Option<String> {
    x.is_tracked()
        .then(|| if x.is_leaf() { ", requires_grad=True".into() } else { format!(", grad_fn=<{}>", backward_name(x)) })
}

/// What follows the elements.
pub fn suffixes(shape: &[usize], dtype: DType, device: crate::tensor::Device, history: Option<String>) -> String {
    let is_empty = shape.contains(&0);
    let size = (is_empty && shape.len() > 1).then(|| format!(", size=({})", crate::error::joined(shape)));
    let default = crate::tensor::Settings::current().default_float;
    let is_usual =
        dtype == default || dtype == default.as_complex() || (!is_empty && matches!(dtype, DType::I64 | DType::Bool));
    let dtype = (!is_usual).then(|| format!(", dtype=torch.{}", dtype.numpy_name()));
    let device = device.is_gpu().then(|| format!(", device='{device}'"));
    [device, size, dtype, history].into_iter().flatten().collect()
}
