//! Arithmetic on Python's numbers, and on sizes.

use crate::error::{Error, Result, error, fail};
use crate::kernels::{complex, ufunc::float_divmod};
use crate::shape::Dim;
use crate::syntax::ast::{BinaryOp, BinaryOp::*, UnaryOp};
use crate::value::{Number, Unknown, Value};
use num_complex::Complex64;
use std::rc::Rc;

fn overflow() -> Error {
    error!(Code::ValueOverflow, "the result overflows: integers have 128 bits")
        .help("a float holds larger numbers, less exactly")
}

fn by_zero() -> Error {
    error!(Code::ValueDivision, "division by zero")
}

/// `None` where the operator is not for these kinds of number.
pub fn of_numbers(operator: BinaryOp, a: Number, b: Number) -> Option<Result<Value>> {
    let float = |number: &Number| match number {
        Number::Int(value) => Some(*value as f64),
        Number::Float(value) => Some(*value),
        _ => None,
    };
    let dim = |number: &Number| match number {
        Number::Int(value) => Some(i64::try_from(*value).map_or_else(|_| Dim::unknown(), Dim::Int)),
        Number::Dim(dim) => Some(dim.clone()),
        _ => None,
    };
    Some(match (&a, operator, &b) {
        (_, MatMul, _) => return None,
        (_, Div | FloorDiv | Mod, _) if float(&b) == Some(0.0) => Err(by_zero()),
        (Number::Int(a), _, Number::Int(b)) if operator != Div && (operator != Pow || *b >= 0) => {
            integers(operator, *a, *b).map(Value::from)
        }
        _ => match (float(&a).zip(float(&b)), dim(&a).zip(dim(&b))) {
            (None, Some((a, b))) => Ok(sizes(operator, &a, &b)),
            (_, _) if matches!(operator, And | Or | Xor | Shl | Shr) => return None,
            (Some((a, b)), _) if operator == Pow && a < 0.0 && b.is_finite() && b.fract() != 0.0 && a.is_finite() => {
                of_complex(Pow, &a.into(), &b.into())?
            }
            (Some((a, b)), _) => floats(operator, a, b).map(Value::from),
            _ => Ok(Unknown::Float.into()),
        },
    })
}

/// `None` where the operator is not for complex numbers, or an operand is no number.
pub fn of_complex(operator: BinaryOp, a: &Value, b: &Value) -> Option<Result<Value>> {
    let (a, b) = match a.to_complex().and_then(|a| Ok((a, b.to_complex()?))) {
        Ok(both) => both,
        Err(error) => return error.is_unknowable().then_some(Err(error)),
    };
    Some(match operator {
        Add => Ok((a + b).into()),
        Sub => Ok((a - b).into()),
        Mul => Ok((a * b).into()),
        Div if b == Complex64::ZERO => Err(by_zero()),
        Div => Ok(complex::quotient(a, b).into()),
        Pow if a == Complex64::ZERO && (b.re < 0.0 || b.im != 0.0) => Err(by_zero()),
        Pow => Ok(complex::power(a, b).into()),
        _ => return None,
    })
}

fn integers(operator: BinaryOp, a: i128, b: i128) -> Result<i128> {
    let floor = || a.checked_div(b).map(|quotient| quotient - i128::from(a % b != 0 && (a < 0) != (b < 0)));
    match operator {
        Shl | Shr if b < 0 => fail!(Code::ValueNumber, "cannot shift by a negative count"),
        Add => a.checked_add(b),
        Sub => a.checked_sub(b),
        Mul => a.checked_mul(b),
        Mod => Some(a.wrapping_sub(floor().unwrap_or(a).wrapping_mul(b))).map(|rest| if b == -1 { 0 } else { rest }),
        Pow => a.checked_pow(if b > 200 { 200 + (b % 2) as u32 } else { b as u32 }),
        And => Some(a & b),
        Or => Some(a | b),
        Xor => Some(a ^ b),
        Shl => Some(a << b.min(127)).filter(|shifted| a == 0 || (b < 128 && shifted >> b == a)),
        Shr => Some(a >> b.min(127)),
        _ => floor(),
    }
    .ok_or_else(overflow)
}

fn floats(operator: BinaryOp, a: f64, b: f64) -> Result<f64> {
    Ok(match operator {
        Add => a + b,
        Sub => a - b,
        Mul => a * b,
        Div => a / b,
        FloorDiv => float_divmod(a, b).0,
        Mod => float_divmod(a, b).1,
        _ if a == 0.0 && b < 0.0 => return Err(by_zero()),
        _ => match a.powf(b) {
            power if power.is_finite() || !a.is_finite() || !b.is_finite() => power,
            _ => fail!(Code::ValueOverflow, "the result overflows: it is too large for a float"),
        },
    })
}

fn sizes(operator: BinaryOp, a: &Dim, b: &Dim) -> Value {
    match (operator, b.known()) {
        (Add, _) => a + b,
        (Sub, _) => a - b,
        (Mul, _) => a * b,
        (FloorDiv, _) => a.floor_div(b),
        (Mod, _) => a.modulo(b),
        (Pow, Some(power @ 0..=16)) => std::iter::repeat_n(a.clone(), power as usize).product(),
        (Shl, Some(bits @ 0..63)) => a * (1_i64 << bits),
        (Shr, Some(bits @ 0..63)) => a.floor_div(&(1_i64 << bits).into()),
        (And, Some(1)) => a.modulo(&2.into()),
        (Div, _) => return Unknown::Ratio(Rc::new((a.clone(), b.clone()))).into(),
        (Pow, Some(..0)) => return Unknown::Float.into(),
        _ => Dim::unknown(),
    }
    .into()
}

/// `None` where the operator is not for this kind of number.
pub fn of_number(operator: UnaryOp, number: Number) -> Option<Result<Value>> {
    match (operator, number) {
        (UnaryOp::Minus, Number::Float(number)) => Some(Ok((-number).into())),
        (UnaryOp::Minus, number) => of_numbers(Sub, Number::Int(0), number),
        (UnaryOp::Plus, number) => of_numbers(Mul, Number::Int(1), number),
        (UnaryOp::Invert, number @ (Number::Int(_) | Number::Dim(_))) => of_numbers(Sub, Number::Int(-1), number),
        (UnaryOp::Invert, _) => None,
    }
}
