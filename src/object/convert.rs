//! Objects that stand for integers, floats, tensors or paths.
//!
//! The library reads only built-in values. Where it refuses an object, the object is converted and the work is tried
//! again, so that ordinary calls pay nothing and no function needs to know of these methods.

use crate::code::Code;
use crate::error::{Error, Result};
use crate::eval::Interp;
use crate::syntax::symbol;
use crate::value::{Tuple, Value};

const MAX_DEPTH: usize = 32;

impl Interp {
    /// The values to try again with, if that may help. Unless it `is_numeric`, only `__index__` counts.
    #[cold]
    pub fn converted_after(&self, error: &Error, values: &[Value], is_numeric: bool) -> Result<Option<Vec<Value>>> {
        let is_refusal = matches!(error.code, Code::TypeArgument | Code::TypeIndex | Code::TypeOperands);
        if is_refusal && error.primary().is_none() { self.converted_each(values, is_numeric, 0) } else { Ok(None) }
    }

    /// Runs `work`, and if it refuses these values, again on what they stand for.
    #[inline]
    pub fn converting<T, const N: usize>(
        &self,
        values: [&Value; N],
        work: impl Fn([&Value; N]) -> Result<T>,
    ) -> Result<T> {
        work(values).or_else(|error| {
            let is_numeric = values.iter().any(|value| matches!(value, Value::Tensor(_)));
            match self.converted_after(&error, &values.map(Value::clone), is_numeric)? {
                Some(converted) => work(std::array::from_fn(|at| &converted[at])),
                None => Err(error),
            }
        })
    }

    fn converted_each(&self, values: &[Value], is_numeric: bool, depth: usize) -> Result<Option<Vec<Value>>> {
        let mut changed: Option<Vec<Value>> = None;
        for (at, value) in values.iter().enumerate() {
            if let Some(new) = self.converted(value, is_numeric, depth)? {
                changed.get_or_insert_with(|| values.to_vec())[at] = new;
            }
        }
        Ok(changed)
    }

    /// `None` if it stays as it is.
    fn converted(&self, value: &Value, is_numeric: bool, depth: usize) -> Result<Option<Value>> {
        crate::limits::check_interrupt()?;
        let inside = |items: &[Value]| self.converted_each(items, is_numeric, depth + 1);
        match value {
            _ if depth == MAX_DEPTH || (depth > 0 && !is_numeric && matches!(value, Value::List(_))) => Ok(None),
            Value::Slice(slice) => Ok(inside(&slice.items)?.map(|items| Value::Slice(Tuple::new(slice.kind, items)))),
            Value::Tuple(tuple) if is_numeric => Ok(inside(&tuple.items)?.map(Value::tuple)),
            Value::List(_) if is_numeric && let Some(items) = value.listed() => Ok(inside(&items)?.map(Value::list)),
            Value::Instance(_) if value.payload().is_none() => {
                let methods = [symbol!("__index__"), symbol!("__array__"), symbol!("__float__"), symbol!("__fspath__")];
                let mut methods = methods.into_iter().take(if is_numeric { 4 } else { 1 });
                if let Some(converted) = methods.find_map(|method| self.special(value, method, &[])) {
                    return converted.map(Some);
                }
                let has = |method| self.has_special(value, method);
                if !is_numeric || !has(symbol!("__len__")) || !has(symbol!("__getitem__")) || has(symbol!("keys")) {
                    return Ok(None);
                }
                let items = self.items(value)?;
                Ok(Some(Value::list(inside(&items)?.unwrap_or(items))))
            }
            _ => Ok(None),
        }
    }
}
