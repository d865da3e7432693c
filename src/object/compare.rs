//! The comparison operators.

use super::{arithmetic::refusal, has_methods};
use crate::error::{Error, Result};
use crate::eval::Interp;
use crate::kernels::ufunc;
use crate::ops::elementwise::apply;
use crate::ops::reduce::{Over, reduce};
use crate::syntax::ast::CompareOp::{self, *};
use crate::syntax::symbol;
use crate::value::{Number, Truth, Value, deep};
use std::cmp::Ordering;

impl Interp {
    pub fn compare(&self, operator: CompareOp, a: &Value, b: &Value) -> Result<Value> {
        match operator {
            Is => Ok(self.identical(a, b).into()),
            IsNot => Ok(self.identical(a, b).negated().into()),
            In => self.contains(b, a).map(Value::from),
            NotIn => Ok(self.contains(b, a)?.negated().into()),
            _ if a.vague().is_some() || b.vague().is_some() => {
                self.in_each_case(&[a.clone(), b.clone()], |sides| self.compare_at(operator, &sides[0], &sides[1], 0))
            }
            _ => self.compare_at(operator, a, b, 0),
        }
    }

    /// `==` as containers apply it to their items, for which an object is always equal to itself.
    pub fn equal(&self, a: &Value, b: &Value) -> Result<Truth> {
        self.holds(Eq, a, b, 0)
    }

    /// `<` and its kind, as sorting applies them.
    pub fn order(&self, operator: CompareOp, a: &Value, b: &Value) -> Result<Truth> {
        self.holds(operator, a, b, 0)
    }

    fn holds(&self, operator: CompareOp, a: &Value, b: &Value, depth: usize) -> Result<Truth> {
        if operator == Eq && a.is_same(b) {
            return Ok(Truth::Known(true));
        }
        match self.compare_at(operator, a, b, depth) {
            Err(error) if error.is_unknowable() => Ok(Truth::Unknown),
            verdict => self.truth(&verdict?),
        }
    }

    fn compare_at(&self, operator: CompareOp, a: &Value, b: &Value, depth: usize) -> Result<Value> {
        let verdict = if has_methods(a) || has_methods(b) {
            let (name, mirrored) = match operator {
                Eq => (symbol!("__eq__"), symbol!("__eq__")),
                Ne => (symbol!("__ne__"), symbol!("__ne__")),
                Lt => (symbol!("__lt__"), symbol!("__gt__")),
                Le => (symbol!("__le__"), symbol!("__ge__")),
                Gt => (symbol!("__gt__"), symbol!("__lt__")),
                _ => (symbol!("__ge__"), symbol!("__le__")),
            };
            match self.by_methods(a, name, b, mirrored) {
                // A class with a base that is not known is still only itself.
                Err(error)
                    if error.is_unknowable() && !a.is_opaque() && !b.is_opaque() && matches!(operator, Eq | Ne) =>
                {
                    None
                }
                verdict => verdict?,
            }
        } else {
            self.builtin_compare(operator, a, b, depth)?
        };
        match (verdict, operator) {
            (Some(verdict), _) => Ok(verdict),
            (None, Eq | Ne) => Ok((a.is_same(b) == (operator == Eq)).into()),
            (None, _) => Err(refusal(operator.text(), a, b)),
        }
    }

    /// `None` where the operator is not for these values.
    pub fn builtin_compare(&self, operator: CompareOp, a: &Value, b: &Value, depth: usize) -> Result<Option<Value>> {
        let is_data = |value: &Value| {
            value.number().is_some()
                || matches!(
                    value,
                    Value::Tensor(_) | Value::List(_) | Value::Tuple(_) | Value::Range(_) | Value::Complex(_)
                )
        };
        let truth = match (a, b) {
            _ if a.is_opaque() || b.is_opaque() => return Err(Error::unknowable()),
            (Value::Tensor(_), other) | (other, Value::Tensor(_)) if is_data(other) => {
                return elementwise(operator, a, b).map(Some);
            }
            _ if operator == Ne => self.builtin_equal(a, b, depth)?.map(|equal| equal.negated()),
            _ if let (Some(a), Some(b)) = (a.number(), b.number()) => Some(numbers(operator, a, b)),
            _ if operator == Eq => self.builtin_equal(a, b, depth)?,
            _ => self.builtin_order(operator, a, b, depth)?,
        };
        Ok(truth.map(Value::from))
    }

    fn builtin_equal(&self, a: &Value, b: &Value, depth: usize) -> Result<Option<Truth>> {
        Ok(Some(match (a, b) {
            (Value::Str(a), Value::Str(b)) => Truth::Known(a == b),
            _ if let (Some(a), Some(b)) = (a.number(), b.number()) => numbers(Eq, a, b),
            (Value::Complex(number), other) | (other, Value::Complex(number)) => match other.to_complex() {
                Err(error) if !error.is_unknowable() => return Ok(None),
                other => Truth::Known(other? == *number),
            },
            (Value::DType(dtype, _), other) | (other, Value::DType(dtype, _)) if let Ok(other) = other.to_dtype() => {
                Truth::Known(other == *dtype)
            }
            (Value::Unknown(_), other) | (other, Value::Unknown(_))
                if !has_methods(other) && a.native() == b.native() =>
            {
                Truth::Unknown
            }
            (Value::Bytes(a), Value::Bytes(b)) => Truth::Known(a == b),
            (Value::Tuple(a), Value::Tuple(b)) | (Value::Slice(a), Value::Slice(b)) => {
                self.all_equal(&a.items, &b.items, depth)?
            }
            (Value::List(ours), Value::List(theirs)) => match (a.listed(), b.listed()) {
                (Some(a), Some(b)) => self.all_equal(&a, &b, depth)?,
                _ => Truth::from(ours.read().len().equals(theirs.read().len())).and(Truth::Unknown),
            },
            (
                Value::Dict(ours) | Value::Set(ours) | Value::FrozenSet(ours),
                Value::Dict(theirs) | Value::Set(theirs) | Value::FrozenSet(theirs),
            ) if matches!(a, Value::Dict(_)) == matches!(b, Value::Dict(_)) => {
                if ours.read().open || theirs.read().open {
                    return Ok(Some(Truth::Unknown));
                }
                let (keys, values): (Vec<_>, Vec<_>) =
                    ours.read().iter().map(|(key, value)| (key.clone(), value.clone())).unzip();
                let others = keys.iter().map(|key| self.lookup(theirs, key)).collect::<Result<Option<Vec<_>>>>()?;
                match others.filter(|others| others.len() == theirs.read().len()) {
                    Some(others) => self.all_equal(&values, &others, depth)?,
                    None => Truth::Known(false),
                }
            }
            (Value::Range(a), Value::Range(b)) => Truth::Known(
                a.length == b.length
                    && (a.length.is(0) || (a.start == b.start && (a.length.is(1) || a.step == b.step))),
            ),
            (Value::None, Value::None)
            | (Value::Ellipsis, Value::Ellipsis)
            | (Value::NotImplemented, Value::NotImplemented) => Truth::Known(true),
            _ => return Ok(None),
        }))
    }

    fn all_equal(&self, a: &[Value], b: &[Value], depth: usize) -> Result<Truth> {
        let mut so_far = Truth::Known(a.len() == b.len());
        for (a, b) in a.iter().zip(b) {
            if so_far.is(false) {
                break;
            }
            so_far = so_far.and(deep(depth, || self.holds(Eq, a, b, depth + 1))?);
        }
        Ok(so_far)
    }

    fn builtin_order(&self, operator: CompareOp, a: &Value, b: &Value, depth: usize) -> Result<Option<Truth>> {
        Ok(Some(match (a, b) {
            (Value::Str(a), Value::Str(b)) => ordered(operator, Some(a.cmp(b))),
            (Value::Bytes(a), Value::Bytes(b)) => ordered(operator, Some(a.cmp(b))),
            (Value::Unknown(_), other) | (other, Value::Unknown(_)) if !has_methods(other) => Truth::Unknown,
            (Value::Tuple(_), Value::Tuple(_)) | (Value::List(_), Value::List(_)) => {
                let (a, b) = (a.to_several()?, b.to_several()?);
                for (a, b) in a.iter().zip(&b) {
                    if !deep(depth, || self.holds(Eq, a, b, depth + 1))?.known()? {
                        return deep(depth, || self.holds(operator, a, b, depth + 1)).map(Some);
                    }
                }
                ordered(operator, Some(a.len().cmp(&b.len())))
            }
            (Value::Set(a) | Value::FrozenSet(a), Value::Set(b) | Value::FrozenSet(b)) => {
                let (small, large) = if matches!(operator, Lt | Le) { (a, b) } else { (b, a) };
                let is_proper = small.read().len() < large.read().len() || small.read().open || large.read().open;
                self.is_subset(small, large)?.and(Truth::Known(is_proper || matches!(operator, Le | Ge)))
            }
            _ => return Ok(None),
        }))
    }

    /// Numbers and strings have no address here, so those of one type are the same if they are equal.
    fn identical(&self, a: &Value, b: &Value) -> Truth {
        match (a.identity(), b.identity()) {
            (Some(ours), Some(theirs)) if ours == theirs => Truth::Known(true),
            _ if (a.vague().is_some() && b.is_none()) || (a.is_none() && b.vague().is_some()) => Truth::Known(false),
            _ if a.is_opaque() || b.is_opaque() => Truth::Unknown,
            (None, None) if a.native() == b.native() => {
                self.equal(a, b).unwrap_or(Truth::Unknown).or(Truth::Known(a.is_same_key(b)))
            }
            _ => Truth::Known(false),
        }
    }

    pub fn contains(&self, container: &Value, item: &Value) -> Result<Truth> {
        let verdict = match self.custom(container, symbol!("__contains__"), std::slice::from_ref(item)) {
            Some(verdict) => verdict.and_then(|verdict| self.truth(&verdict)),
            None => self.builtin_contains(container, item),
        };
        verdict.or_else(|error| if error.is_unknowable() { Ok(Truth::Unknown) } else { Err(error) })
    }

    pub fn builtin_contains(&self, container: &Value, item: &Value) -> Result<Truth> {
        Ok(match container {
            Value::Dict(table) | Value::Set(table) | Value::FrozenSet(table) => {
                let is_there = self.lookup(table, item)?.is_some();
                if table.read().open { Truth::Unknown } else { Truth::Known(is_there) }
            }
            Value::Str(text) => Truth::Known(text.contains(&*item.to_str()?)),
            Value::Bytes(bytes) if let Ok(part) = item.to_bytes() => {
                Truth::Known(part.is_empty() || bytes.windows(part.len()).any(|window| window == &*part))
            }
            Value::Range(range)
                if item.to_int().is_ok() && range.length.known().is_some() && range.start.known().is_some() =>
            {
                match (item.to_dim_clamped()? - &range.start).exact_div(&range.step) {
                    Some(steps) => Truth::from(steps.at_least(0)).and(steps.less_than(&range.length).into()),
                    None => Truth::Known(false),
                }
            }
            Value::Tensor(_) => {
                let matches = elementwise(Eq, container, item)?.to_tensor()?;
                self.truth(&reduce(&ufunc::LOGICAL_OR, &matches, &Over::all(&matches), None)?.into())?
            }
            _ => {
                let (mut cursor, mut found) = (self.cursor(container)?, Truth::Known(false));
                while !found.is(true)
                    && let Some(other) = self.next(&mut cursor)?
                {
                    found = found.or(self.equal(&other, item)?);
                }
                found
            }
        })
    }
}

fn elementwise(operator: CompareOp, a: &Value, b: &Value) -> Result<Value> {
    let ufunc = match operator {
        Eq => &ufunc::EQUAL,
        Ne => &ufunc::NOT_EQUAL,
        Lt => &ufunc::LESS,
        Le => &ufunc::LESS_EQUAL,
        Gt => &ufunc::GREATER,
        _ => &ufunc::GREATER_EQUAL,
    };
    let inputs = [&a.to_tensor()?, &b.to_tensor()?];
    crate::dialect::Dialect::of(&inputs).admit(&ufunc.op, &inputs)?;
    Ok(apply(ufunc, &inputs)?.into())
}

fn ordered(operator: CompareOp, ordering: Option<Ordering>) -> Truth {
    Truth::Known(ordering.is_some_and(match operator {
        Lt => Ordering::is_lt,
        Le => Ordering::is_le,
        Gt => Ordering::is_gt,
        Ge => Ordering::is_ge,
        _ => Ordering::is_eq,
    }))
}

fn numbers(operator: CompareOp, a: Number, b: Number) -> Truth {
    // Where rounding makes the two look equal, the float is a whole number and converts exactly.
    let mixed = |a: i128, b: f64| (a as f64).partial_cmp(&b).map(|ordering| ordering.then(a.cmp(&(b as i128))));
    let dim = |number| match number {
        Number::Dim(dim) => Some(dim),
        Number::Int(value) => i64::try_from(value).ok().map(Into::into),
        _ => None,
    };
    match (a, b) {
        (Number::Int(a), Number::Int(b)) => ordered(operator, Some(a.cmp(&b))),
        (Number::Float(a), Number::Float(b)) => ordered(operator, a.partial_cmp(&b)),
        (Number::Int(a), Number::Float(b)) => ordered(operator, mixed(a, b)),
        (Number::Float(a), Number::Int(b)) => ordered(operator, mixed(b, a).map(Ordering::reverse)),
        (a, b) => dim(a).zip(dim(b)).map_or(Truth::Unknown, |(a, b)| match operator {
            Lt => a.less_than(b).into(),
            Le => a.at_most(b).into(),
            Gt => b.less_than(a).into(),
            Ge => a.at_least(b).into(),
            _ => a.equals(b).into(),
        }),
    }
}
