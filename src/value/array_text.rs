//! Tensors as NumPy prints them.

use super::number_text::{element_text, exponent_threshold, positional, scientific, sign_of};
use super::torch_text;
use crate::dialect::Dialect;
use crate::error::{Result, joined};
use crate::journal::{Merge, State};
use crate::kernels::{DType, Scalar, View};
use crate::tensor::Tensor;

#[derive(Clone, Copy)]
pub struct PrintOptions {
    pub precision: usize,
    pub threshold: usize,
    pub edge_items: usize,
    pub line_width: usize,
    pub suppress: bool,
    /// PyTorch's: whether floats have exponents, if their sizes are not to decide.
    pub has_exponents: Option<bool>,
}

impl Default for PrintOptions {
    fn default() -> Self {
        Self { precision: 8, threshold: 1000, edge_items: 3, line_width: 75, suppress: false, has_exponents: None }
    }
}

impl PrintOptions {
    pub fn of_torch() -> Self {
        Self { precision: 4, line_width: 80, ..Self::default() }
    }
}

/// Where either may hold, those that hide less.
impl State for PrintOptions {
    fn merged(&self, other: &Self, _: &Merge) -> Self {
        Self {
            precision: self.precision.max(other.precision),
            threshold: self.threshold.max(other.threshold),
            edge_items: self.edge_items.max(other.edge_items),
            line_width: self.line_width.max(other.line_width),
            suppress: self.suppress && other.suppress,
            has_exponents: self.has_exponents.or(other.has_exponents),
        }
    }
}

/// For each axis the positions that are shown, where `None` is the gap.
type Shown = Vec<Vec<Option<usize>>>;

pub fn array_text(tensor: &Tensor, as_repr: bool, options: PrintOptions) -> Result<String> {
    let text = tensor.read(|view| match tensor.rank() {
        _ if tensor.dialect == Dialect::Torch => torch(tensor, view, options),
        0 => Ok(scalar_text(tensor, view, as_repr, options)),
        _ => text(view, as_repr, options),
    });
    text.unwrap_or_else(|| Ok(tensor.to_string()))
}

fn has_default_dtype(dtype: DType) -> bool {
    matches!(dtype, DType::F64 | DType::C128 | DType::I64 | DType::Bool)
}

fn scalar_text(tensor: &Tensor, view: &View, as_repr: bool, options: PrintOptions) -> String {
    let (element, dtype) = (view.at(view.layout.offset), tensor.dtype);
    let plain = element_text(element, dtype);
    match (as_repr, tensor.is_scalar()) {
        (false, _) => plain,
        (true, true) if dtype == DType::Bool => format!("np.{plain}_"),
        (true, true) => format!("np.{}({})", dtype.numpy_name(), plain.trim_matches(['(', ')'])),
        (true, false) if has_default_dtype(dtype) => {
            format!("array({})", words(&[element], dtype, options)[0].trim_start())
        }
        (true, false) => format!("array({}, dtype={})", words(&[element], dtype, options)[0], dtype.numpy_name()),
    }
}

/// The elements in their brackets, as `words` writes them and for lines that start at column `indent`.
fn body(
    view: &View,
    options: PrintOptions,
    words: impl Fn(&[Scalar], DType) -> Vec<String>,
    separator: &str,
    indent: usize,
    width: usize,
) -> Result<String> {
    let length = view.layout.len();
    if length == 0 {
        return Ok("[]".into());
    }
    let edge = options.edge_items;
    let is_cut = |size: usize| length > options.threshold && size > edge.saturating_mul(2);
    let words_shown: u128 =
        view.layout.shape().map(|size| if is_cut(size) { 2 * edge } else { size } as u128).product();
    crate::limits::reserve(128 * words_shown, || "the text of this tensor".into())?;
    let positions = |size: usize| match is_cut(size) {
        true => (0..edge).map(Some).chain([None]).chain((size - edge..size).map(Some)).collect(),
        false => (0..size).map(Some).collect(),
    };
    let shown: Shown = view.layout.shape().map(positions).collect();
    let mut offsets = vec![view.layout.offset];
    for (positions, (_, stride)) in shown.iter().zip(&view.layout.axes) {
        offsets = offsets
            .iter()
            .flat_map(|offset| positions.iter().flatten().map(move |&at| offset + at as isize * stride))
            .collect();
    }
    let mut words = words(&offsets.iter().map(|&offset| view.at(offset)).collect::<Vec<_>>(), view.dtype).into_iter();
    Ok(if shown.is_empty() { words.collect() } else { nested(&shown, &mut words, separator, indent, width) })
}

fn torch(tensor: &Tensor, view: &View, options: PrintOptions) -> Result<String> {
    // PyTorch's lines are as wide at every depth, and its gap in a row has a space of its own.
    let words = |elements: &[Scalar], dtype| torch_text::words(elements, dtype, options);
    let body = body(view, options, words, ", ", 8, (options.line_width + tensor.rank()).saturating_sub(1))?
        .replace(", ..., ", ",  ..., ");
    let suffixes = torch_text::suffixes(
        &Vec::from_iter(view.layout.shape()),
        view.dtype,
        tensor.device(),
        torch_text::history(tensor),
    );
    Ok(format!("{}tensor({body}{suffixes})", if tensor.is_parameter() { "Parameter containing:\n" } else { "" }))
}

fn text(view: &View, as_repr: bool, options: PrintOptions) -> Result<String> {
    let length = view.layout.len();
    let (separator, indent, closing) = if as_repr { (", ", 7, 1) } else { (" ", 1, 0) };
    let body = body(
        view,
        options,
        |elements, dtype| words(elements, dtype, options),
        separator,
        indent,
        options.line_width.saturating_sub(closing),
    )?;
    let summarised = length > options.threshold;
    if !as_repr {
        return Ok(body);
    }
    let rank = view.layout.axes.len();
    let shape = format!("shape=({}{})", joined(view.layout.shape()), if rank == 1 { "," } else { "" });
    let shape = (summarised || (length == 0 && rank > 1)).then_some(shape);
    let dtype = (length == 0 || !has_default_dtype(view.dtype)).then(|| format!("dtype={}", view.dtype.numpy_name()));
    let (start, extras) = (format!("array({body}"), joined(shape.into_iter().chain(dtype)));
    let last_line = start.rsplit('\n').next().unwrap_or_default().len();
    Ok(match extras.len() {
        0 => start + ")",
        more if last_line + more + 3 > options.line_width => format!("{start},\n      {extras})"),
        _ => format!("{start}, {extras})"),
    })
}

/// Brackets and line breaks around the words. Lines after the first start at column `indent`.
fn nested(
    shown: &[Vec<Option<usize>>],
    words: &mut dyn Iterator<Item = String>,
    separator: &str,
    indent: usize,
    width: usize,
) -> String {
    let (margin, narrower) = (" ".repeat(indent), width.saturating_sub(1));
    let mut part = |position: &Option<usize>| match position {
        None => "...".into(),
        Some(_) if shown.len() == 1 => words.next().unwrap_or_default(),
        Some(_) => nested(&shown[1..], words, separator, indent + 1, narrower),
    };
    let parts: Vec<String> = shown[0].iter().map(&mut part).collect();
    if shown.len() > 1 {
        return format!(
            "[{}]",
            parts.join(&format!("{}{}{margin}", separator.trim_end(), "\n".repeat(shown.len() - 1)))
        );
    }
    let (mut text, mut column) = (String::from("["), indent);
    for (at, word) in parts.iter().enumerate() {
        if column > indent && column + word.len() > narrower {
            text.truncate(text.trim_end().len());
            text += &format!("\n{margin}");
            column = indent;
        }
        text += word;
        text += if at + 1 < parts.len() { separator } else { "]" };
        column += word.len() + separator.len();
    }
    text
}

/// The elements, all in one style and width.
fn words(elements: &[Scalar], dtype: DType, options: PrintOptions) -> Vec<String> {
    if dtype.is_complex() {
        let part = |of: fn([f64; 2]) -> f64| {
            words(
                &Vec::from_iter(elements.iter().map(|element| Scalar::Float(of(element.pair())))),
                dtype.real(),
                options,
            )
        };
        let joined = |((real, size), element): ((String, String), &Scalar)| {
            // The sign goes inside the padding, and so does the `j`.
            let (digits, width) = (size.trim(), size.trim_end().len() + 1);
            let signed = format!("{}{digits}", sign_of(element.pair()[1]));
            format!("{real}{signed:>width$}j{}", &size[width - 1..])
        };
        return part(|[re, _]| re).into_iter().zip(part(|[_, im]| im.abs())).zip(elements).map(joined).collect();
    }
    let words: Vec<String> = match dtype.is_float() {
        true => float_words(&elements.iter().map(|element| element.float()).collect::<Vec<_>>(), dtype, options),
        false => elements.iter().map(|&element| element_text(element, dtype)).collect(),
    };
    let width = words.iter().map(String::len).max().unwrap_or(0).max(if dtype == DType::Bool { 5 } else { 0 });
    words.iter().map(|word| format!("{word:>width$}")).collect()
}

fn float_words(values: &[f64], dtype: DType, options: PrintOptions) -> Vec<String> {
    let PrintOptions { precision, suppress, .. } = options;
    let finite = || values.iter().copied().filter(|value| value.is_finite());
    let sizes = || finite().map(f64::abs).filter(|size| *size > 0.0);
    let (least, greatest) = (sizes().fold(f64::INFINITY, f64::min), sizes().fold(0.0, f64::max));
    let has_exponent =
        greatest >= exponent_threshold(dtype, 1e8) || (!suppress && (least < 1e-4 || greatest / least > 1e3));
    let parts = |value: f64| match has_exponent {
        true => scientific(value, dtype, precision),
        false => {
            Some(positional(value, dtype, precision)).map(|(whole, fraction)| (whole, fraction, 0)).unwrap_or_default()
        }
    };
    let digits = finite().map(|value| parts(value).1.len()).max().unwrap_or(0);
    let exponent_width = if finite().any(|value| parts(value).2.abs() > 99) { 4 } else { 3 };
    let word = |&value: &f64| {
        if !value.is_finite() {
            return element_text(Scalar::Float(value), dtype);
        }
        match parts(value) {
            (whole, fraction, _) if !has_exponent => format!("{whole}.{fraction:<digits$}"),
            (whole, fraction, exponent) => {
                let exact = scientific(value, DType::F64, digits);
                let fraction = if fraction.len() < digits && (&exact.0, exact.2) == (&whole, exponent) {
                    exact.1
                } else {
                    fraction
                };
                format!("{whole}.{fraction:0<digits$}e{exponent:+0exponent_width$}")
            }
        }
    };
    values.iter().map(word).collect()
}
