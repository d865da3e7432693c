//! The arithmetic operators, on numbers, sizes, tensors and sequences.

use super::{Arg, has_methods, number::of_complex, of_number, of_numbers};
use crate::code::Code;
use crate::dialect::Dialect;
use crate::error::{Error, Result, error};
use crate::eval::{Interp, Plain};
use crate::journal::Shared;
use crate::kernels::ufunc;
use crate::limits::reserve;
use crate::native::Native;
use crate::op::Op;
use crate::ops::{broadcast::store_result, elementwise::apply, product::matmul};
use crate::shape::Dim;
use crate::syntax::ast::{BinaryOp, BinaryOp::*, UnaryOp};
use crate::syntax::{Symbol, symbol};
use crate::tensor::{Device, Form, Tensor};
use crate::value::{List, Tuple, TupleKind, Unknown, Value};
use rustc_hash::FxBuildHasher;
use std::{cell::RefCell, hash::BuildHasher, rc::Rc};

/// The commonest cases, which cannot fail and so need no place in the source.
#[inline]
pub fn on_plain_numbers(operator: BinaryOp, a: &Value, b: &Value) -> Option<Plain> {
    Plain::of(a)?.combined(operator, Plain::of(b)?)
}

/// Runs one element-wise operation, which may overwrite an operand that nothing else can see.
#[inline]
pub fn reusing(args: &[Arg], operation: impl FnOnce() -> Result<Value>) -> Result<Value> {
    let tensors = || args.iter().filter_map(|arg| if let Value::Tensor(x) = &arg.value { Some(x) } else { None });
    if args.iter().all(|arg| {
        arg.name.is_none()
            && !has_methods(&arg.value)
            && matches!(arg.value, Value::Tensor(_) | Value::Int(..) | Value::Float(_))
    }) {
        tensors().for_each(|x| x.offer(x.is_temporary()));
    }
    let result = operation();
    tensors().for_each(|x| x.offer(false));
    result
}

impl Interp {
    pub fn binary(&self, operator: BinaryOp, a: &Value, b: &Value) -> Result<Value> {
        if self.autocasts()
            && let Some(cast) = self.autocast(op_of(operator), &[a, b].map(|side| Arg::new(side.clone(), None)))?
        {
            return self.binary_as_given(operator, &cast[0].value, &cast[1].value);
        }
        self.binary_as_given(operator, a, b)
    }

    #[inline]
    fn binary_as_given(&self, operator: BinaryOp, a: &Value, b: &Value) -> Result<Value> {
        self.converting([a, b], |[a, b]| {
            let result = match has_methods(a) || has_methods(b) {
                _ if (a.is_opaque() || b.is_opaque())
                    && !matches!((a, operator), (Value::Str(_), Mod) | (Value::Instance(_), _)) =>
                {
                    return self.binary_on_unknown(operator, a, b);
                }
                true => self.by_methods(a, method_name("", operator), b, method_name("r", operator))?,
                false => self.builtin_binary(operator, a, b)?,
            };
            result.ok_or_else(|| refusal(operator.text(), a, b))
        })
    }

    /// Tries `a`'s method and then `b`'s mirrored one, which goes first if `b` is of a subclass that has its own.
    pub(super) fn by_methods(&self, a: &Value, name: Symbol, b: &Value, mirrored: Symbol) -> Result<Option<Value>> {
        let mut attempts = [(a, name, b), (b, mirrored, a)];
        if let (Ok(left), Ok(right)) = (self.type_of(a), self.type_of(b))
            && !Rc::ptr_eq(&left, &right)
            && right.derives_from(&left)
            && (name == mirrored || !self.member(&right, mirrored).value.is_same(&self.member(&left, mirrored).value))
        {
            attempts.reverse();
        }
        for (receiver, name, other) in attempts {
            match self.special(receiver, name, std::slice::from_ref(other)).transpose()? {
                None | Some(Value::NotImplemented) => {}
                result => return Ok(result),
            }
        }
        let is_open = |value: &Value| self.type_of(value).map_or(true, |class| class.is_open);
        if is_open(a) || is_open(b) { Err(Error::unknowable()) } else { Ok(None) }
    }

    /// `None` where the operator is not for these values.
    pub fn builtin_binary(&self, operator: BinaryOp, a: &Value, b: &Value) -> Result<Option<Value>> {
        let is_sequence =
            |value: &Value| matches!(value, Value::Str(_) | Value::Bytes(_) | Value::List(_) | Value::Tuple(_));
        let is_count = |value: &Value| match value {
            Value::Tensor(tensor) => tensor.is_scalar() && tensor.dtype.is_integer(),
            _ => value.is(Native::Int) || value.is(Native::Bool),
        };
        Ok(Some(match (a, operator, b) {
            (Value::Tensor(a), _, Value::Tensor(b)) => tensors(operator, a, b)?,
            (Value::Tensor(a), _, b) if let Some(b) = self.constants.of(b) => tensors(operator, a, &b)?,
            (a, _, Value::Tensor(b)) if let Some(a) = self.constants.of(a) => tensors(operator, &a, b)?,
            (Value::Str(template), Mod, _) => self.written([b], || self.format_percent(template, b))?,
            (Value::Bytes(_), Mod, _) => return Err(crate::eval::unsupported("`%` on bytes")),
            _ if a.is_opaque() || b.is_opaque() => return Err(Error::unknowable()),
            (_, Mul, _) if is_sequence(a) && is_count(b) => repeated(a, b.to_dim_clamped()?)?,
            (_, Mul, _) if is_count(a) && is_sequence(b) => repeated(b, a.to_dim_clamped()?)?,
            // PyTorch takes no sequence for a tensor. One that is written as a type may stand for an array.
            (Value::Tensor(x), _, other) | (other, _, Value::Tensor(x))
                if is_sequence(other) && x.dialect == Dialect::Torch && x.device() != Device::Open =>
            {
                return Ok(None);
            }
            (Value::Tensor(_), ..) | (.., Value::Tensor(_)) => {
                match a.to_tensor().and_then(|a| Ok((a, b.to_tensor()?))) {
                    Err(error) if error.code == Code::TypeArgument => return Ok(None),
                    both => both.and_then(|(a, b)| tensors(operator, &a, &b))?,
                }
            }
            (Value::Complex(_), ..) | (.., Value::Complex(_)) => return of_complex(operator, a, b).transpose(),
            (_, And | Or | Xor, _) if a.is(Native::Bool) && b.is(Native::Bool) => {
                let (a, b) = (self.truth(a)?, self.truth(b)?);
                match operator {
                    And => a.and(b).into(),
                    Or => a.or(b).into(),
                    _ => a.clone().and(b.negated()).or(b.and(a.negated())).into(),
                }
            }
            (_, Add, _) if let Some(both) = concatenated(a, b)? => both,
            (Value::Unknown(Unknown::Str), Mul | Mod, _) | (_, Mul, Value::Unknown(Unknown::Str)) => {
                Unknown::Str.into()
            }
            (Value::Dict(own), Or, Value::Dict(_)) => {
                let both = Shared::new(own.read().clone());
                self.update(&both, b).map(|()| Value::Dict(both))?
            }
            (
                Value::Set(own) | Value::FrozenSet(own),
                And | Or | Xor | Sub,
                Value::Set(other) | Value::FrozenSet(other),
            ) => {
                let result = Shared::new(own.read().clone());
                self.update_set(&result, operator, other)?;
                if let Value::Set(_) = a { Value::Set(result) } else { Value::FrozenSet(result) }
            }
            _ => return a.number().zip(b.number()).and_then(|(a, b)| of_numbers(operator, a, b)).transpose(),
        }))
    }

    /// `target += operand`. Tensors are written to, and `observe` is given what was stored.
    pub fn in_place(
        &self,
        operator: BinaryOp,
        target: &Value,
        operand: &Value,
        observe: impl Fn(Value) -> Result<()>,
    ) -> Result<Value> {
        let changed = match target {
            Value::Tensor(_) if !self.overrides(target, method_name("i", operator)) => {
                self.builtin_in_place(operator, target, operand, observe)?
            }
            _ if has_methods(target) => {
                self.special(target, method_name("i", operator), std::slice::from_ref(operand)).transpose()?
            }
            _ => self.builtin_in_place(operator, target, operand, observe)?,
        };
        match changed {
            None | Some(Value::NotImplemented) => self.binary(operator, target, operand),
            Some(result) => Ok(result),
        }
    }

    fn overrides(&self, value: &Value, name: Symbol) -> bool {
        has_methods(value)
            && self.type_of(value).is_ok_and(|class| matches!(self.member(&class, name).value, Value::Function(_)))
    }

    /// `None` for a value that cannot change.
    pub fn builtin_in_place(
        &self,
        operator: BinaryOp,
        target: &Value,
        operand: &Value,
        observe: impl Fn(Value) -> Result<()>,
    ) -> Result<Option<Value>> {
        match (target, operator, operand.plain()) {
            (Value::Tensor(tensor), ..) if !tensor.is_scalar() => {
                let is_plain = matches!(operand, Value::Tensor(_) | Value::Int(..) | Value::Float(_));
                tensor.offer(is_plain && !has_methods(target) && !has_methods(operand));
                let result = self.binary(operator, target, operand);
                tensor.offer(false);
                match result {
                    Err(error) if error.is_unknowable() => tensor.forget_written(),
                    Ok(unknown) if unknown.is_opaque() => tensor.forget_written(),
                    result => {
                        let result = result?;
                        let made = result.to_tensor()?;
                        // The search for a NaN needs the old values.
                        if self.machine.is_watching_for_nan.get() {
                            observe(result.clone())?;
                        }
                        store_result(tensor, &made)?;
                        drop(made);
                        observe(result)?;
                    }
                }
            }
            (Value::List(_), Add, _) => self.extend(target, operand)?,
            (Value::List(own), Mul, _) => match self.binary(operator, target, operand)? {
                Value::List(result) => *own.write() = result.read().clone(),
                other => return Ok(Some(other)),
            },
            (Value::Dict(own), Or, _) => self.update(own, operand)?,
            (Value::Set(own), And | Or | Xor | Sub, Value::Set(other) | Value::FrozenSet(other)) => {
                self.update_set(own, operator, &other)?
            }
            _ => return Ok(None),
        }
        Ok(Some(target.clone()))
    }

    pub fn unary(&self, operator: UnaryOp, value: &Value) -> Result<Value> {
        let name = match operator {
            UnaryOp::Minus => symbol!("__neg__"),
            UnaryOp::Plus => symbol!("__pos__"),
            UnaryOp::Invert => symbol!("__invert__"),
        };
        self.custom(value, name, &[]).unwrap_or_else(|| self.builtin_unary(operator, value))
    }

    pub fn builtin_unary(&self, operator: UnaryOp, value: &Value) -> Result<Value> {
        match value {
            Value::Tensor(tensor) => {
                tensor.apply([&ufunc::NEGATIVE, &ufunc::POSITIVE, &ufunc::INVERT][operator as usize]).map(Value::from)
            }
            Value::Complex(number) if matches!(operator, UnaryOp::Minus) => Ok((-number).into()),
            Value::Complex(_) if matches!(operator, UnaryOp::Plus) => Ok(value.clone()),
            _ if value.is_opaque() => {
                self.in_each_case(std::slice::from_ref(value), |only| self.unary(operator, &only[0]))
            }
            _ => value.number().and_then(|number| of_number(operator, number)).unwrap_or_else(|| {
                Err(error!(Code::TypeOperands, "`{}` does not work on {}", operator.text(), value.described()))
            }),
        }
    }
}

pub(super) fn refusal(operator: &str, a: &Value, b: &Value) -> Error {
    let error = error!(Code::TypeOperands, "`{operator}` does not work on {} and {}", a.described(), b.described());
    if a.is_none() || b.is_none() {
        return error.help(match crate::tensor::is_live() {
            true => {
                "a function without `return` gives None, and so does `.grad` before `backward` or of what is no leaf"
            }
            false => "a function without `return` gives None, and so do methods that change a list",
        });
    }
    if let Some(pair) =
        [a, b].into_iter().find(|side| side.plain().listed_tensors().is_some() && side.payload().is_some())
    {
        return error.help(format!("`{}` gives several tensors; take one, as with `.values`", pair.noun()));
    }
    error
}

fn concatenated(a: &Value, b: &Value) -> Result<Option<Value>> {
    Ok(Some(match (a, b) {
        (Value::Str(a), Value::Str(b)) => {
            reserve(2 * (a.len() + b.len()) as u128, || "this text".into())?;
            [&**a, b].concat().into()
        }
        (Value::Bytes(a), Value::Bytes(b)) => {
            reserve(2 * (a.len() + b.len()) as u128, || "these bytes".into())?;
            Value::Bytes([&**a, b].concat().into())
        }
        _ if a.is(Native::Str) && b.is(Native::Str) => Unknown::Str.into(),
        (Value::Tuple(a), Value::Tuple(b)) => {
            reserve(((a.items.len() + b.items.len()) * size_of::<Value>()) as u128, || "this tuple".into())?;
            let is_size = a.kind == TupleKind::Size && b.items.iter().all(|item| item.is(Native::Int));
            Value::Tuple(Tuple::new(if is_size { a.kind } else { TupleKind::Plain }, [&a.items[..], &b.items].concat()))
        }
        (Value::List(a), Value::List(b)) => {
            let mut both = List::default();
            both.append(&a.read())?;
            both.append(&b.read())?;
            both.into()
        }
        _ => return Ok(None),
    }))
}

fn tensors(operator: BinaryOp, a: &Tensor, b: &Tensor) -> Result<Value> {
    let dialect = Dialect::of(&[a, b]);
    dialect.admit(op_of(operator), &[a, b])?;
    let result = match ufunc_of(operator) {
        None => matmul(a, b),
        // PyTorch lays out the powers of a number afresh.
        Some(power) if operator == Pow && dialect == Dialect::Torch && a.form == Form::Weak => {
            apply(power, &[a, b])?.contiguous()
        }
        Some(ufunc) => apply(ufunc, &[a, b]),
    };
    result.map(Value::from)
}

/// The last few Python numbers that were operands, as tensors. A loop comes back to the same ones.
#[derive(Default)]
pub struct Constants(RefCell<[Option<(Plain, Tensor)>; 16]>);

impl Constants {
    fn of(&self, value: &Value) -> Option<Tensor> {
        let number = matches!(value, Value::Int(..) | Value::Float(_)).then(|| Plain::of(value))??;
        let mut recent = self.0.borrow_mut();
        let place = &mut recent[FxBuildHasher.hash_one(number) as usize % 16];
        if place.as_ref().is_none_or(|kept| kept.0 != number) {
            *place = Some((number, value.to_tensor().ok()?));
        }
        place.as_ref().map(|kept| kept.1.clone())
    }
}

/// Its special method, as in `__add__`, or with a prefix `__radd__` and `__iadd__`.
pub fn method_name(prefix: &str, operator: BinaryOp) -> Symbol {
    let names =
        ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul", "and", "or", "xor", "lshift", "rshift"];
    Symbol::new(&["__", prefix, names[operator as usize], "__"].concat())
}

pub fn op_of(operator: BinaryOp) -> &'static Op {
    ufunc_of(operator).map_or(&crate::ops::product::MATMUL, |ufunc| &ufunc.op)
}

fn ufunc_of(operator: BinaryOp) -> Option<&'static ufunc::Ufunc> {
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
    if let Value::Bytes(bytes) = sequence {
        reserve(2 * bytes.len() as u128 * times as u128, || "these bytes".into())?;
        return Ok(Value::Bytes(bytes.repeat(times).into()));
    }
    let items = sequence.to_several()?;
    let length = items.len() as u128 * times as u128;
    reserve(length * size_of::<Value>() as u128, || format!("a {} of {length} items", sequence.noun()))?;
    let all = (0..length as usize).map(|at| items[at % items.len()].clone());
    Ok(if let Value::List(_) = sequence { Value::list(all) } else { Value::tuple(all) })
}
