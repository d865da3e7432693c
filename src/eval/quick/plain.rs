//! A number that travels in two registers.

use crate::kernels::{DType, Scalar, ufunc::float_divmod};
use crate::syntax::{Name, ast::BinaryOp, ast::BinaryOp::*};
use crate::{tensor::Tensor, value::Value};
use std::cmp::Ordering;

/// Python's numbers, and NumPy's. A float is kept as its bits.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Plain {
    Int(i64),
    Float(u64),
    I64(i64),
    F64(u64),
}

impl Plain {
    #[inline(always)]
    pub fn of(value: &Value) -> Option<Self> {
        match value {
            Value::Int(_, number) => i64::try_from(*number).ok().map(Self::Int),
            Value::Float(number) => Some(Self::Float(number.to_bits())),
            Value::Size(axis) => axis.size.known().map(Self::Int),
            _ => None,
        }
    }

    /// As `of`, and in hot code for NumPy's scalars too.
    #[inline(always)]
    pub(super) fn read(value: &Value, is_hot: bool) -> Option<Self> {
        match value {
            Value::Tensor(tensor) if is_hot && tensor.is_scalar() => Self::element(tensor, &[]),
            _ => Self::of(value),
        }
    }

    pub(super) fn element(tensor: &Tensor, index: &[i64]) -> Option<Self> {
        match tensor.dtype {
            DType::F64 => tensor.word_at(index).map(Self::F64),
            DType::I64 => tensor.word_at(index).map(|word| Self::I64(word as i64)),
            _ => None,
        }
    }

    /// Its bits as an element of a tensor.
    pub(super) fn word(self, dtype: DType) -> Option<u64> {
        match dtype {
            DType::F64 => self.float().map(f64::to_bits),
            DType::I64 => self.int().map(|number| number as u64),
            _ => None,
        }
    }

    #[inline(always)]
    pub fn value(self) -> Value {
        match self {
            Self::Int(number) => number.into(),
            Self::Float(bits) => f64::from_bits(bits).into(),
            Self::I64(number) => Tensor::scalar(DType::I64, Scalar::Int(number)).into(),
            Self::F64(bits) => Tensor::scalar(DType::F64, Scalar::Float(f64::from_bits(bits))).into(),
        }
    }

    /// Writes it in place, which is much quicker than making a value and moving that.
    #[inline(always)]
    pub fn write(self, slot: &mut Value, lent: Option<&'static Name>) {
        match (self, slot) {
            (Self::Int(number), Value::Int(name, old)) => (*old, *name) = (number.into(), lent),
            (Self::Float(bits), Value::Float(old)) => *old = f64::from_bits(bits),
            (Self::Int(number), slot) => slot.replace(Value::Int(lent, number.into())),
            (number, slot) => slot.replace(number.value()),
        }
    }

    #[inline(always)]
    pub(super) fn int(self) -> Option<i64> {
        if let Self::Int(number) | Self::I64(number) = self { Some(number) } else { None }
    }

    /// `None` for an integer that a float would round.
    #[inline(always)]
    pub(super) fn float(self) -> Option<f64> {
        match self {
            Self::Int(number) | Self::I64(number) => {
                (number.unsigned_abs() < 1 << f64::MANTISSA_DIGITS).then_some(number as f64)
            }
            Self::Float(bits) | Self::F64(bits) => Some(f64::from_bits(bits)),
        }
    }

    /// The result of a function that keeps its kind.
    #[inline(always)]
    pub(super) fn map(self, of_int: fn(i64) -> Option<i64>, of_float: fn(f64) -> f64) -> Option<Self> {
        match self {
            Self::Int(number) => of_int(number).map(Self::Int),
            Self::I64(number) => of_int(number).map(Self::I64),
            Self::Float(bits) => Some(Self::Float(of_float(f64::from_bits(bits)).to_bits())),
            Self::F64(bits) => Some(Self::F64(of_float(f64::from_bits(bits)).to_bits())),
        }
    }

    #[inline(always)]
    pub(super) fn order(self, other: Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Int(a), Self::Int(b)) => Some(a.cmp(&b)),
            (a, b) => a.float()?.partial_cmp(&b.float()?),
        }
    }

    #[inline(always)]
    pub fn combined(self, operator: BinaryOp, other: Self) -> Option<Self> {
        match (self, other) {
            (Self::Int(a), Self::Int(b)) if operator != Div => integers(operator, a, b).map(Self::Int),
            (Self::Int(_) | Self::Float(_), Self::Int(_) | Self::Float(_)) => {
                floats(operator, self.float()?, other.float()?).map(|result| Self::Float(result.to_bits()))
            }
            _ => self.combined_by_numpy(operator, other),
        }
    }

    fn combined_by_numpy(self, operator: BinaryOp, other: Self) -> Option<Self> {
        match (self.int(), other.int()) {
            // Of its powers, only the square is sure to be rounded as Python's is.
            (_, Some(2)) if operator == Pow && matches!(other, Self::Int(_)) => self.combined_by_numpy(Mul, self),
            _ if operator == Pow => None,
            (Some(a), Some(b)) if operator != Div => integers(operator, a, b).map(Self::I64),
            _ => floats(operator, self.float()?, other.float()?).map(|result| Self::F64(result.to_bits())),
        }
    }
}

#[inline(always)]
fn integers(operator: BinaryOp, a: i64, b: i64) -> Option<i64> {
    match operator {
        Add => a.checked_add(b),
        Sub => a.checked_sub(b),
        Mul => a.checked_mul(b),
        FloorDiv if b > 0 => Some(a.div_euclid(b)),
        Mod if b > 0 => Some(a.rem_euclid(b)),
        And => Some(a & b),
        Or => Some(a | b),
        Xor => Some(a ^ b),
        Pow => a.checked_pow(b.try_into().ok()?),
        Shl if (0..63).contains(&b) => a.checked_mul(1 << b),
        Shr if (0..64).contains(&b) => Some(a >> b),
        _ => None,
    }
}

#[inline(always)]
fn floats(operator: BinaryOp, a: f64, b: f64) -> Option<f64> {
    match operator {
        Add => Some(a + b),
        Sub => Some(a - b),
        Mul => Some(a * b),
        Div if b != 0.0 => Some(a / b),
        FloorDiv if b != 0.0 => Some(float_divmod(a, b).0),
        Mod if b != 0.0 => Some(float_divmod(a, b).1),
        Pow => Some(a.powf(b)).filter(|power| power.is_finite()),
        _ => None,
    }
}
