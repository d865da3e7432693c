//! Numbers as Python and NumPy write them.

use crate::kernels::{DType, Element, Scalar, with_element};

/// The fewest digits that identify `value` within `dtype`, in Rust's exponent form.
fn shortest(value: f64, dtype: DType) -> String {
    let rounded = |text: &str| {
        text.parse().ok().map(|back| with_element!(dtype, T => T::from_scalar(Scalar::Float(back)).to_scalar().float()))
    };
    match dtype {
        DType::F64 => format!("{value:e}"),
        DType::F32 => format!("{:e}", value as f32),
        _ => (0..9)
            .map(|digits| format!("{value:.digits$e}"))
            .find(|text| rounded(text) == Some(value))
            .unwrap_or_default(),
    }
}

fn cut(text: &str, at: char) -> (String, String) {
    let (before, after) = text.split_once(at).unwrap_or((text, ""));
    (before.into(), after.into())
}

/// The digits before and after the point, with at most `precision` after it and no trailing zeros.
pub fn positional(value: f64, dtype: DType, precision: usize) -> (String, String) {
    let exact = shortest(value, dtype).parse().unwrap_or(value).to_string();
    let text = if cut(&exact, '.').1.len() > precision { format!("{value:.precision$}") } else { exact };
    let (whole, fraction) = cut(&text, '.');
    (whole, fraction.trim_end_matches('0').into())
}

/// As `positional`, with an exponent.
pub fn scientific(value: f64, dtype: DType, precision: usize) -> (String, String, i32) {
    let exact = shortest(value, dtype);
    let text = if cut(&cut(&exact, 'e').0, '.').1.len() > precision { format!("{value:.precision$e}") } else { exact };
    let (digits, exponent) = cut(&text, 'e');
    let (whole, fraction) = cut(&digits, '.');
    (whole, fraction.trim_end_matches('0').into(), exponent.parse().unwrap_or(0))
}

/// From here on NumPy writes a float of this dtype with an exponent. `f64` is as the caller says.
pub fn exponent_threshold(dtype: DType, for_f64: f64) -> f64 {
    match dtype {
        DType::F64 => for_f64,
        DType::F32 => 1e6,
        _ => 1e3,
    }
}

pub fn float_text(value: f64, dtype: DType) -> String {
    if !value.is_finite() {
        return value.to_string().to_lowercase();
    }
    if value == 0.0 || (1e-4..exponent_threshold(dtype, 1e16)).contains(&value.abs()) {
        let (whole, fraction) = positional(value, dtype, usize::MAX);
        return format!("{whole}.{fraction:0<1}");
    }
    let (whole, fraction, exponent) = scientific(value, dtype, usize::MAX);
    format!("{whole}{}{fraction}e{exponent:+03}", if fraction.is_empty() { "" } else { "." })
}

/// As Python writes it, with each part as `write` gives it. A real part of +0 is left out.
pub fn complex_text([re, im]: [f64; 2], write: impl Fn(f64) -> String) -> String {
    let part = |value| write(value).trim_end_matches(".0").to_string();
    if re == 0.0 && re.is_sign_positive() {
        return format!("{}j", part(im));
    }
    format!("({}{}{}j)", part(re), sign_of(im), part(im.abs()))
}

pub fn sign_of(value: f64) -> char {
    if value.is_sign_negative() && !value.is_nan() { '-' } else { '+' }
}

/// `str` of one element.
pub fn element_text(element: Scalar, dtype: DType) -> String {
    match element {
        Scalar::Bool(value) => if value { "True" } else { "False" }.into(),
        Scalar::Int(value) => value.to_string(),
        Scalar::Unsigned(value) => value.to_string(),
        Scalar::Float(value) => float_text(value, dtype),
        Scalar::Complex(parts) => complex_text(parts, |part| float_text(part, dtype.real())),
    }
}
