//! Python's format specs, for numbers and strings.

use super::number_text::float_text;
use super::{Number, Value};
use crate::error::{Result, error, fail};
use crate::kernels::DType;
use std::{iter::Peekable, str::Chars};

#[derive(Default)]
pub struct Spec {
    pub fill: Option<char>,
    pub align: Option<char>,
    pub sign: Option<char>,
    pub alternate: bool,
    pub zeros: bool,
    pub width: usize,
    pub grouping: Option<char>,
    pub precision: Option<usize>,
    pub kind: Option<char>,
}

pub fn digits(chars: &mut Peekable<Chars>) -> Option<usize> {
    let digits = std::iter::from_fn(|| chars.next_if(char::is_ascii_digit)?.to_digit(10));
    digits.map(|digit| digit as usize).reduce(|number, digit| number.saturating_mul(10).saturating_add(digit))
}

impl Spec {
    pub fn parse(text: &str) -> Result<Self> {
        let (mut spec, mut chars) = (Self::default(), text.chars().peekable());
        let one_of = |chars: &mut Peekable<Chars>, options: &str| chars.next_if(|next| options.contains(*next));
        if text.chars().nth(1).is_some_and(|second| "<>^=".contains(second)) {
            spec.fill = chars.next();
        }
        (spec.align, spec.sign) = (one_of(&mut chars, "<>^="), one_of(&mut chars, "+- "));
        (spec.alternate, spec.zeros) = (one_of(&mut chars, "#").is_some(), one_of(&mut chars, "0").is_some());
        (spec.width, spec.grouping) = (digits(&mut chars).unwrap_or(0), one_of(&mut chars, ",_"));
        spec.precision = one_of(&mut chars, ".").and_then(|_| digits(&mut chars));
        spec.kind = chars.next();
        if chars.next().is_some() {
            fail!(Code::ValueFormat, "`{text}` is not a format that Python knows");
        }
        Ok(spec)
    }

    fn make_room(&self) -> Result<()> {
        crate::limits::reserve(4 * (self.width as u128 + self.precision.unwrap_or(0) as u128), || "this text".into())
    }

    /// For the text that stands for a value which is not known.
    pub fn apply_to_unknown(&self, text: &str) -> Result<String> {
        self.make_room().map(|()| self.padded("", text, '>'))
    }

    pub fn apply(&self, value: &Value) -> Result<String> {
        self.make_room()?;
        let refuse = || error!(Code::TypeFormat, "{} cannot be written in this format", value.described());
        if let (Value::Complex(number), None | Some('e' | 'E' | 'f' | 'F' | 'g' | 'G')) = (value, self.kind) {
            let lead = if number.re.is_sign_negative() { Some('-') } else { self.sign.filter(|sign| *sign != '-') };
            let (real, imaginary) = (self.float(number.re.abs()), self.float(number.im.abs()));
            let text = match self.kind {
                None => super::complex_text([number.re, number.im], |part| self.float(part)),
                _ => format!("{}{real}{}{imaginary}j", String::from_iter(lead), super::number_text::sign_of(number.im)),
            };
            return Ok(self.padded("", &text, '>'));
        }
        let (negative, prefix, body) = match (value.to_number(), self.kind) {
            (Err(_), None | Some('s')) if value.to_str().is_ok() => {
                return Ok(self.padded(
                    "",
                    &value.to_str()?.chars().take(self.precision.unwrap_or(usize::MAX)).collect::<String>(),
                    '<',
                ));
            }
            (Ok(Number::Int(number)), None | Some('d' | 'n' | 'b' | 'o' | 'x' | 'X' | 'c'))
                if self.precision.is_none() =>
            {
                let size = number.unsigned_abs();
                let (prefix, body) = match self.kind {
                    Some('b') => ("0b", format!("{size:b}")),
                    Some('o') => ("0o", format!("{size:o}")),
                    Some('x') => ("0x", format!("{size:x}")),
                    Some('X') => ("0X", format!("{size:X}")),
                    Some('c') => ("", number.try_into().ok().and_then(char::from_u32).ok_or_else(refuse)?.into()),
                    _ => ("", size.to_string()),
                };
                (number < 0, if self.alternate { prefix } else { "" }, body)
            }
            (Ok(_), None | Some('e' | 'E' | 'f' | 'F' | 'g' | 'G' | 'n' | '%')) => {
                let number = value.to_float()?;
                (number.is_sign_negative() && !number.is_nan(), "", self.float(number.abs()))
            }
            (Ok(_), _) => return Err(error!(Code::ValueFormat, "{}", refuse().message)),
            _ => return Err(if let Value::Tensor(tensor) = value { refuse().blame(tensor) } else { refuse() }),
        };
        let sign = if negative { Some('-') } else { self.sign.filter(|sign| *sign != '-') };
        let lead = format!("{}{prefix}", String::from_iter(sign));
        Ok(self.padded(&lead, &self.grouped(&body, lead.len()), if self.zeros { '=' } else { '>' }))
    }

    fn float(&self, size: f64) -> String {
        // Rust formats at most 65,535 digits, and a float has none but zeros past 1,100.
        let wanted = self.precision.unwrap_or(6);
        let (precision, zeros) = (wanted.min(1100), "0".repeat(wanted.saturating_sub(1100)));
        let split = |digits: usize| {
            let text = format!("{size:.digits$e}");
            let (mantissa, exponent) = text.split_once('e').unwrap_or_default();
            (mantissa.to_string(), exponent.parse().unwrap_or(0_i64))
        };
        let text = match self.kind.map(|kind| kind.to_ascii_lowercase()) {
            kind if !size.is_finite() => float_text(size, DType::F64) + if kind == Some('%') { "%" } else { "" },
            None if self.precision.is_none() => float_text(size, DType::F64),
            Some('f') => format!("{size:.precision$}{zeros}{}", if self.alternate && wanted == 0 { "." } else { "" }),
            Some('%') => format!("{:.precision$}{zeros}%", size * 100.0),
            Some('e') => format!("{}{zeros}e{:+03}", split(precision).0, split(precision).1),
            kind => {
                let (significant, (mantissa, exponent)) = (precision.max(1) as i64, split(precision.max(1) - 1));
                let trimmed = |text: String| match text.contains('.') && !self.alternate {
                    true => text.trim_end_matches('0').trim_end_matches('.').to_string(),
                    false => text,
                };
                if (-4..significant - i64::from(kind.is_none())).contains(&exponent) {
                    let text = trimmed(format!("{size:.*}", (significant - 1 - exponent) as usize));
                    if kind.is_none() && !text.contains('.') { text + ".0" } else { text }
                } else {
                    format!("{}e{exponent:+03}", trimmed(mantissa))
                }
            }
        };
        if self.kind.is_some_and(char::is_uppercase) { text.to_uppercase() } else { text }
    }

    fn grouped(&self, body: &str, lead: usize) -> String {
        let Some(mark) = self.grouping else { return body.into() };
        let (radix, every) = if self.kind.is_some_and(|kind| "boxX".contains(kind)) { (16, 4) } else { (10, 3) };
        let (whole, rest) = body.split_at(body.find(|next: char| !next.is_digit(radix)).unwrap_or(body.len()));
        let least = if self.zeros { self.width.saturating_sub(lead + rest.len()) } else { 0 };
        let mut reversed = String::new();
        for (at, digit) in whole.chars().rev().chain(std::iter::repeat('0')).enumerate() {
            if at >= whole.len() && reversed.len() >= least {
                break;
            }
            reversed.extend((at > 0 && at % every == 0).then_some(mark).into_iter().chain([digit]));
        }
        reversed.chars().rev().chain(rest.chars()).collect()
    }

    fn padded(&self, lead: &str, body: &str, usual: char) -> String {
        let missing = self.width.saturating_sub(lead.len() + body.chars().count());
        let fill = |length: usize| self.fill.unwrap_or(if self.zeros { '0' } else { ' ' }).to_string().repeat(length);
        match self.align.unwrap_or(usual) {
            '<' => format!("{lead}{body}{}", fill(missing)),
            '^' => format!("{}{lead}{body}{}", fill(missing / 2), fill(missing - missing / 2)),
            '=' => format!("{lead}{}{body}", fill(missing)),
            _ => format!("{}{lead}{body}", fill(missing)),
        }
    }
}

/// A float in a format that is known to be one for floats.
pub fn format_float(number: f64, spec: &str) -> String {
    Spec::parse(spec).and_then(|spec| spec.apply(&number.into())).unwrap_or_default()
}
