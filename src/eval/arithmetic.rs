//! The arithmetic operators, on numbers, sizes, tensors and sequences.

use super::quick::Plain;
use crate::error::{Error, Result, error, fail};
use crate::journal::Shared;
use crate::kernels::ufunc::{self, float_divmod};
use crate::limits::reserve;
use crate::ops::{elementwise::apply, product::matmul};
use crate::shape::Dim;
use crate::syntax::ast::{BinaryOp, BinaryOp::*, UnaryOp};
use crate::tensor::Tensor;
use crate::value::{List, Number, Unknown, Value, format_percent};
use rustc_hash::FxBuildHasher;
use std::{cell::RefCell, hash::BuildHasher, rc::Rc};

/// The commonest cases, which cannot fail and so need no place in the source.
#[inline]
pub fn on_plain_numbers(operator: BinaryOp, a: &Value, b: &Value) -> Option<Value> {
    Plain::of(a)?.combined(operator, Plain::of(b)?).map(Plain::value)
}

/// Runs one element-wise operation, which may overwrite an operand that nothing else can see.
#[inline]
pub fn reusing(args: &[super::Arg], operation: impl FnOnce() -> Result<Value>) -> Result<Value> {
    let tensors = || args.iter().filter_map(|arg| if let Value::Tensor(x) = &arg.value { Some(x) } else { None });
    if args
        .iter()
        .all(|arg| arg.name.is_none() && matches!(arg.value, Value::Tensor(_) | Value::Int(..) | Value::Float(_)))
    {
        tensors().for_each(|x| x.offer(x.is_temporary()));
    }
    let result = operation();
    tensors().for_each(|x| x.offer(false));
    result
}

fn overflow() -> Error {
    error!("value::overflow", "the result overflows: integers have 128 bits")
        .help("a float holds larger numbers, less exactly")
}

fn by_zero() -> Error {
    error!("value::division", "division by zero")
}

pub fn binary(operator: BinaryOp, a: &Value, b: &Value) -> Result<Value> {
    let refuse =
        || error!("type::operands", "`{}` does not work on {} and {}", operator.text(), a.described(), b.described());
    if matches!((a, b), (Value::Object(_), _) | (_, Value::Object(_))) && (a.type_name(), operator) != ("str", Mod) {
        let call = |prefix, receiver: &Value, other: &Value| {
            receiver.special(&format!("__{prefix}{}__", method_name(operator)), std::slice::from_ref(other))
        };
        let of_held = || (a.held().is_some() || b.held().is_some()).then(|| binary(operator, &a.plain(), &b.plain()));
        if let Some(result) = call("", a, b).or_else(|| call("r", b, a)).or_else(of_held) {
            return result;
        }
    }
    let is_sequence = |value: &Value| matches!(value, Value::Str(_) | Value::List(_) | Value::Tuple(_));
    let is_count = |value: &Value| match value {
        Value::Tensor(tensor) => tensor.is_scalar() && tensor.dtype.is_integer(),
        _ => matches!(value.type_name(), "int" | "bool"),
    };
    match (a, operator, b) {
        (Value::Tensor(a), _, Value::Tensor(b)) => tensors(operator, a, b),
        (Value::Tensor(a), _, b) if let Some(b) = constant(b) => tensors(operator, a, &b),
        (a, _, Value::Tensor(b)) if let Some(a) = constant(a) => tensors(operator, &a, b),
        (Value::Str(template), Mod, _) => format_percent(template, &b.plain()).map(Value::from),
        _ if a.is_opaque() || b.is_opaque() => Err(Error::unknowable()),
        (_, Mul, _) if is_sequence(a) && is_count(b) => repeated(a, b.to_dim_clamped()?),
        (_, Mul, _) if is_count(a) && is_sequence(b) => repeated(b, a.to_dim_clamped()?),
        (Value::Tensor(_), ..) | (.., Value::Tensor(_)) => {
            let convert = |value: &Value| {
                value.to_tensor().map_err(|error| if error.code == "type::argument" { refuse() } else { error })
            };
            tensors(operator, &convert(a)?, &convert(b)?)
        }
        (_, And | Or | Xor, _) if a.type_name() == "bool" && b.type_name() == "bool" => {
            let (a, b) = (a.truth()?, b.truth()?);
            Ok(match operator {
                And => a.and(b),
                Or => a.or(b),
                _ => a.clone().and(b.negated()).or(b.and(a.negated())),
            }
            .into())
        }
        (Value::Str(a), Add, Value::Str(b)) => {
            reserve(2 * (a.len() + b.len()) as u128, || "this text".into()).map(|()| format!("{a}{b}").into())
        }
        (_, Add, _) if a.type_name() == "str" && b.type_name() == "str" => Ok(Unknown::Str.into()),
        (Value::Unknown(Unknown::Str), Mul | Mod, _) | (_, Mul, Value::Unknown(Unknown::Str)) => {
            Ok(Unknown::Str.into())
        }
        (Value::Tuple(a), Add, Value::Tuple(b)) => {
            reserve(((a.items.len() + b.items.len()) * size_of::<Value>()) as u128, || "this tuple".into())?;
            Ok(Value::tuple(a.items.iter().chain(&b.items).cloned()))
        }
        (Value::List(a), Add, Value::List(b)) => {
            let mut both = List::default();
            both.append(&a.read()).and_then(|()| both.append(&b.read())).map(|()| Value::List(Shared::new(both)))
        }
        (Value::Dict(a), Or, Value::Dict(b)) => {
            let (mut both, b) = (a.read().clone(), b.read());
            both.entries.extend(b.entries.clone());
            both.open |= b.open;
            Ok(Value::Dict(Shared::new(both)))
        }
        (Value::Object(_), Or, _) | (_, Or, Value::Object(_))
            if ![a, b].iter().any(|side| side.type_name() == "instance") =>
        {
            Ok(Value::object(super::Inert))
        }
        _ => match (a.number(), b.number()) {
            (Some(x), Some(y)) => numbers(operator, x, y).ok_or_else(refuse)?,
            _ if a.is_none() || b.is_none() => {
                Err(refuse().help("a function without `return` gives None, and so do methods that change a list"))
            }
            _ => Err(refuse()),
        },
    }
}

fn tensors(operator: BinaryOp, a: &Tensor, b: &Tensor) -> Result<Value> {
    ufunc_of(operator).map_or_else(|| matmul(a, b), |ufunc| apply(ufunc, &[a, b])).map(Value::from)
}

/// A Python number as an operand. The last few are kept, as a loop comes back to the same ones.
fn constant(value: &Value) -> Option<Tensor> {
    thread_local! {
        static RECENT: RefCell<[Option<(Plain, Tensor)>; 16]> = RefCell::default();
    }
    let number = matches!(value, Value::Int(..) | Value::Float(_)).then(|| Plain::of(value))??;
    RECENT.with_borrow_mut(|recent| {
        let place = &mut recent[FxBuildHasher.hash_one(number) as usize % recent.len()];
        if place.as_ref().is_none_or(|kept| kept.0 != number) {
            *place = Some((number, value.to_tensor().ok()?));
        }
        place.as_ref().map(|kept| kept.1.clone())
    })
}

/// What stands between the underscores in the name of its special method.
pub fn method_name(operator: BinaryOp) -> &'static str {
    ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul", "and", "or", "xor", "lshift", "rshift"]
        [operator as usize]
}

pub fn ufunc_of(operator: BinaryOp) -> Option<&'static ufunc::Ufunc> {
    Some(match operator {
        Add => &ufunc::ADD,
        Sub => &ufunc::SUBTRACT,
        Mul => &ufunc::MULTIPLY,
        Div => &ufunc::DIVIDE,
        FloorDiv => &ufunc::FLOOR_DIVIDE,
        Mod => &ufunc::REMAINDER,
        Pow => &ufunc::POWER,
        And => &ufunc::BITWISE_AND,
        Or => &ufunc::BITWISE_OR,
        Xor => &ufunc::BITWISE_XOR,
        Shl => &ufunc::LEFT_SHIFT,
        Shr => &ufunc::RIGHT_SHIFT,
        MatMul => return None,
    })
}

fn repeated(sequence: &Value, times: Dim) -> Result<Value> {
    let Some(times) = times.known().map(|times| times.max(0) as usize) else {
        let Value::List(list) = sequence else { return Err(Error::unknowable()) };
        let list = list.read();
        return Ok(Value::repeated(list.len() * times.greatest(&Dim::ZERO), Value::any_of(&list.items)));
    };
    if let Value::Str(text) = sequence {
        reserve(2 * text.len() as u128 * times as u128, || {
            format!("a text of {} bytes", text.len() as u128 * times as u128)
        })?;
        return Ok(text.repeat(times).into());
    }
    let items = sequence.to_several()?;
    let length = items.len() as u128 * times as u128;
    reserve(length * size_of::<Value>() as u128, || format!("a {} of {length} items", sequence.type_name()))?;
    let all = (0..length as usize).map(|at| items[at % items.len()].clone());
    Ok(if let Value::List(_) = sequence { Value::list(all) } else { Value::tuple(all) })
}

/// `None` where the operator is not for these kinds of number.
fn numbers(operator: BinaryOp, a: Number, b: Number) -> Option<Result<Value>> {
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
            (Some((a, b)), _) => floats(operator, a, b).map(Value::from),
            _ => Ok(Unknown::Float.into()),
        },
    })
}

fn integers(operator: BinaryOp, a: i128, b: i128) -> Result<i128> {
    let floor = || a.checked_div(b).map(|quotient| quotient - i128::from(a % b != 0 && (a < 0) != (b < 0)));
    match operator {
        Shl | Shr if b < 0 => fail!("value::number", "cannot shift by a negative count"),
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
            power if power.is_nan() => fail!(
                "value::number",
                "a negative number to a fractional power is complex, and tsr has no complex numbers"
            ),
            _ => fail!("value::overflow", "the result overflows: it is too large for a float"),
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

pub fn unary(operator: UnaryOp, value: &Value) -> Result<Value> {
    if let Some(result) = value.special(["__neg__", "__pos__", "__invert__"][operator as usize], &[]) {
        return result;
    }
    Ok(match (operator, value, value.number()) {
        (UnaryOp::Minus, Value::Tensor(tensor), _) => tensor.apply(&ufunc::NEGATIVE)?.into(),
        (UnaryOp::Plus, Value::Tensor(tensor), _) => tensor.apply(&ufunc::POSITIVE)?.into(),
        (UnaryOp::Invert, Value::Tensor(tensor), _) => tensor.apply(&ufunc::INVERT)?.into(),
        (UnaryOp::Minus, _, Some(Number::Float(number))) => (-number).into(),
        (UnaryOp::Minus, _, Some(_)) => binary(Sub, &0_i64.into(), value)?,
        (UnaryOp::Plus, _, Some(_)) => binary(Mul, &1_i64.into(), value)?,
        (UnaryOp::Invert, _, Some(Number::Int(_) | Number::Dim(_))) => binary(Sub, &(-1_i64).into(), value)?,
        _ if value.is_opaque() => return Err(Error::unknowable()),
        _ => fail!("type::operands", "`{}` does not work on {}", operator.text(), value.described()),
    })
}
