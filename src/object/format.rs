//! `format`, and `%` on strings.

use crate::error::{Result, error, fail};
use crate::eval::Interp;
use crate::native::Native;
use crate::syntax::symbol;
use crate::value::{Number, Spec, Value, digits};
use std::{iter::Peekable, str::Chars};

impl Interp {
    /// A field of an f-string or of `.format`.
    pub fn format(&self, value: &Value, conversion: Option<char>, spec: &str) -> Result<String> {
        let converted = match conversion {
            Some('s') => self.text(value)?,
            Some('a') => self.ascii(value)?,
            Some(_) => self.repr(value)?,
            None => match self.custom(value, symbol!("__format__"), &[spec.into()]) {
                Some(text) => return Ok(text?.to_str()?.to_string()),
                None => return self.builtin_format(value, spec),
            },
        };
        self.builtin_format(&converted.into(), spec)
    }

    /// `object.__format__`, which serves the built-in classes too.
    pub fn builtin_format(&self, value: &Value, spec: &str) -> Result<String> {
        match value {
            Value::Tensor(scalar) if scalar.rank() == 0 && scalar.has_data() => {
                self.builtin_format(&Value::item_of(scalar), spec)
            }
            _ if spec.is_empty() => self.text(value),
            _ => self.apply_spec(&Spec::parse(spec)?, value),
        }
    }

    fn apply_spec(&self, spec: &Spec, value: &Value) -> Result<String> {
        value.require_supported()?;
        if value.is_fully_known() && !value.is_opaque() {
            spec.apply(value)
        } else {
            spec.apply_to_unknown(&self.text(value)?)
        }
    }

    /// With `%`, the precision of an integer is its least number of digits.
    fn integer_field(&self, spec: Spec, value: &Value) -> Result<String> {
        let Some(least) = spec.precision else { return self.apply_spec(&spec, value) };
        let bare = Spec { precision: None, width: 0, align: None, zeros: false, ..spec };
        let digits =
            self.apply_spec(&Spec { alternate: false, sign: None, ..bare }, value)?.trim_start_matches('-').len();
        let width = self.apply_spec(&bare, value)?.len().saturating_add(least.saturating_sub(digits));
        if spec.zeros {
            return self.apply_spec(&Spec { width: width.max(spec.width), zeros: true, ..bare }, value);
        }
        let number = self.apply_spec(&Spec { width, zeros: true, ..bare }, value)?;
        Spec { align: spec.align.or(Some('>')), width: spec.width, ..Spec::default() }.apply(&number.into())
    }

    pub fn format_percent(&self, template: &str, arguments: &Value) -> Result<String> {
        let plain = arguments.plain();
        let is_mapping = !matches!(plain.native(), Some(Native::Tuple | Native::Size | Native::Str))
            && !matches!(plain, Value::Tensor(_))
            && self.has_special(arguments, symbol!("__getitem__"));
        let items = if let Value::Tuple(tuple) = &plain { &tuple.items[..] } else { std::slice::from_ref(arguments) };
        let (mut items, mut chars, mut text) = (items.iter().cloned(), template.chars().peekable(), String::new());
        let mut next_item = || {
            items.next().ok_or_else(|| error!(Code::TypeFormat, "this format has more fields than there are values"))
        };
        while let Some(character) = chars.next() {
            if character != '%' || chars.next_if_eq(&'%').is_some() {
                text.push(character);
                continue;
            }
            let key =
                chars.next_if_eq(&'(').map(|_| chars.by_ref().take_while(|next| *next != ')').collect::<String>());
            let flags: String = std::iter::from_fn(|| chars.next_if(|next| "-+ #0".contains(*next))).collect();
            let mut number = |chars: &mut Peekable<Chars>| match chars.next_if_eq(&'*') {
                Some(_) => next_item()?.to_i64().map(|number| (number.unsigned_abs() as usize, number < 0)),
                None => Ok((digits(chars).unwrap_or(0), false)),
            };
            let (width, is_negative) = number(&mut chars)?;
            let precision = chars.next_if_eq(&'.').map(|_| number(&mut chars)).transpose()?;
            let precision = precision.map(|(digits, is_negative)| if is_negative { 0 } else { digits });
            // C's sizes of integers mean nothing.
            chars.next_if(|next| "hlL".contains(*next));
            let value = match key {
                Some(key) => self.get_item(arguments, &key.into())?,
                None => next_item()?,
            };
            let (left, sign) =
                (flags.contains('-') || is_negative, ['+', ' '].into_iter().find(|sign| flags.contains(*sign)));
            let (alternate, zeros) = (flags.contains('#'), flags.contains('0') && !left);
            let spec = Spec { align: left.then_some('<'), sign, alternate, zeros, width, precision, ..Spec::default() };
            let as_text = Spec { align: spec.align.or(Some('>')), zeros: false, ..spec };
            text += &match chars.next() {
                Some('s') => as_text.apply(&self.text(&value)?.into()),
                Some('r') => as_text.apply(&self.repr(&value)?.into()),
                Some('a') => as_text.apply(&self.ascii(&value)?.into()),
                Some('c') if matches!(value, Value::Str(_)) => as_text.apply(&value),
                Some('d' | 'i' | 'u') => {
                    let whole = match value.to_number() {
                        Ok(Number::Float(number)) if number.is_finite() => (number as i128).into(),
                        Ok(Number::Float(_)) => {
                            fail!(Code::ValueNumber, "{} cannot be written as an integer", self.text(&value)?)
                        }
                        _ => value,
                    };
                    self.integer_field(Spec { kind: Some('d'), ..spec }, &whole)
                }
                kind @ Some('x' | 'X' | 'o') => self.integer_field(Spec { kind, ..spec }, &value),
                kind @ Some('e' | 'E' | 'f' | 'F' | 'g' | 'G' | 'c') => self.apply_spec(&Spec { kind, ..spec }, &value),
                other => fail!(Code::ValueFormat, "`%{}` is not a format that Python knows", String::from_iter(other)),
            }?;
        }
        if next_item().is_ok() && !is_mapping {
            fail!(Code::TypeFormat, "this format has fewer fields than there are values");
        }
        Ok(text)
    }
}
