//! `len` and truth.

use crate::error::{Result, error, fail};
use crate::eval::Interp;
use crate::native::Native;
use crate::ops::axes::require_single;
use crate::shape::Dim;
use crate::syntax::symbol;
use crate::value::{Number, Truth, Unknown, Value};

impl Interp {
    pub fn length(&self, value: &Value) -> Result<Value> {
        let Some(length) = self.custom(value, symbol!("__len__"), &[]) else { return self.builtin_length(value) };
        let length = length?;
        match length.to_dim()?.known() {
            Some(..0) => fail!(Code::ValueLength, "`__len__` gave a negative number"),
            Some(known) if !matches!(length, Value::Int(..) | Value::Size(_)) => Ok(known.into()),
            None if length.is_opaque() => Ok(Dim::unknown().into()),
            _ => Ok(length),
        }
    }

    pub fn builtin_length(&self, value: &Value) -> Result<Value> {
        Ok(match value {
            Value::Str(text) => text.chars().count().into(),
            Value::Bytes(bytes) => bytes.len().into(),
            Value::Tuple(tuple) => tuple.require_every_item().map(|()| tuple.items.len())?.into(),
            Value::List(list) => list.read().len().into(),
            Value::Dict(table) | Value::Set(table) | Value::FrozenSet(table) => match &*table.read() {
                table if table.open => Dim::unknown().into(),
                table => table.len().into(),
            },
            Value::Range(range) => range.length.clone().into(),
            Value::Tensor(tensor) => match tensor.axes.first() {
                Some(axis) => axis.into(),
                None => return Err(error!(Code::ShapeRank, "{tensor} is a scalar, which has no length").blame(tensor)),
            },
            _ if value.is_failed() => Value::FAILED,
            _ if let Some(tensor) = value.vague().and_then(|vague| vague.likeliest())
                && let Some(axis) = tensor.axes.first() =>
            {
                axis.into()
            }
            _ if value.is_opaque() || value.is(Native::Str) || self.type_of(value)?.is_open => {
                value.require_supported().map(|()| Dim::unknown())?.into()
            }
            _ => fail!(Code::TypeLength, "{} has no length", value.described()),
        })
    }

    #[inline]
    pub fn truth(&self, value: &Value) -> Result<Truth> {
        match value {
            Value::Bool(known) => Ok(Truth::Known(*known)),
            Value::None => Ok(Truth::Known(false)),
            _ if !super::has_methods(value) => self.builtin_truth(value),
            _ => self.custom_truth(value),
        }
    }

    fn custom_truth(&self, value: &Value) -> Result<Truth> {
        if value.is_opaque() {
            return value.require_supported().map(|()| Truth::Unknown);
        }
        match self.special(value, symbol!("__bool__"), &[]).transpose()? {
            Some(verdict) if super::has_methods(&verdict) && !verdict.is_opaque() => {
                Err(verdict.refuse("a bool from `__bool__`"))
            }
            Some(verdict) => self.builtin_truth(&verdict),
            None if self.has_special(value, symbol!("__len__")) => self.builtin_truth(&self.length(value)?),
            None => Ok(Truth::Known(true)),
        }
    }

    pub fn builtin_truth(&self, value: &Value) -> Result<Truth> {
        Ok(match value {
            Value::Bool(known) => Truth::Known(*known),
            Value::None => Truth::Known(false),
            Value::Complex(number) => Truth::Known(number.re != 0.0 || number.im != 0.0),
            Value::Str(text) => Truth::Known(!text.is_empty()),
            Value::Bytes(bytes) => Truth::Known(!bytes.is_empty()),
            Value::Unknown(Unknown::Claim(claim)) => Truth::Claimed((**claim).clone()),
            Value::Unknown(_) => Truth::Unknown,
            Value::Tensor(_) => {
                let tensor = value.to_tensor()?;
                require_single(&tensor, "is true or false").map_err(|error| {
                    error.help("say which you mean with `.any()` or `.all()`; `&` and `|` combine masks")
                })?;
                self.builtin_truth(&Value::item_of(&tensor))?
            }
            Value::Tuple(_)
            | Value::List(_)
            | Value::Dict(_)
            | Value::Set(_)
            | Value::FrozenSet(_)
            | Value::Range(_) => self.builtin_truth(&self.builtin_length(value)?)?,
            _ => match value.number() {
                Some(Number::Int(number)) => Truth::Known(number != 0),
                Some(Number::Float(number)) => Truth::Known(number != 0.0),
                Some(Number::Dim(dim)) => dim.equals(0).negated().into(),
                _ if value.is_opaque() => Truth::Unknown,
                _ => Truth::Known(true),
            },
        })
    }
}
