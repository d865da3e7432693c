//! What the library's functions take. Their annotations say so in words, as in `def mv(input: Matrix, vec: Vector & Alike)`.

use super::Interp;
use crate::dialect::Dialect;
use crate::error::{Error, Result, count, error};
use crate::kernels::DType;
use crate::native::Native;
use crate::object::Arg;
use crate::op::Op;
use crate::ops::{reshape::regrouped, view::padded_left};
use crate::shape::Axes;
use crate::syntax::ast::Parameter;
use crate::tensor::Tensor;
use crate::value::{Function, Tuple, Value};

fn words(parameter: &Parameter) -> impl Iterator<Item = &'static str> {
    parameter.hint.into_iter().flat_map(|hint| hint.span.text().split(" & "))
}

/// Each parameter that has an annotation, with the position of its argument.
fn annotated<'a>(function: &'a Function, args: &'a [Arg]) -> impl Iterator<Item = (&'a Parameter, usize)> {
    let in_order = args.iter().take_while(|arg| arg.name.is_none()).count().min(function.def.positional_count());
    let with_hints = function.def.parameters.iter().enumerate().filter(|(_, parameter)| parameter.hint.is_some());
    with_hints.filter_map(move |(at, parameter)| {
        let by_name = || args.iter().position(|arg| arg.name == Some(parameter.variable.symbol));
        Some((parameter, if at < in_order { at } else { by_name()? }))
    })
}

/// The ranks that a word allows, and what to call them.
fn ranks_of(word: &str) -> Option<(std::ops::RangeInclusive<usize>, &'static str)> {
    Some(match word {
        "Number" => (0..=0, "a number"),
        "Vector" => (1..=1, "a vector"),
        "Vectors" => (1..=usize::MAX, "at least 1 axis"),
        "Matrix" => (2..=2, "a matrix"),
        "Matrices" => (2..=usize::MAX, "a matrix, or a batch of them,"),
        "Batch" => (3..=3, "3 axes"),
        _ => return None,
    })
}

/// What a word wants and how to get that, if it does not take this dtype.
fn unmet(word: &str, dtype: DType) -> Option<(&'static str, &'static str)> {
    match word {
        "Floats" if !dtype.is_float() => Some(("floats", "write `.float()` first")),
        "Inexact" if !dtype.is_inexact() => Some(("floats", "write `.float()` first")),
        "Complex" if !dtype.is_complex() => Some(("complex numbers", "`torch.complex` makes them")),
        "Reals" if dtype.is_complex() => Some(("real numbers", "take `.abs()` or `.real`")),
        "Indices" if !matches!(dtype, DType::I64 | DType::I32) => Some(("i64 or i32", "convert it with `.long()`")),
        "Longs" if dtype != DType::I64 => Some(("i64", "convert it with `.long()`")),
        "Bools" if dtype != DType::Bool => Some(("bools", "compare it, as in `mask != 0`")),
        _ => None,
    }
}

fn refusal(name: &str, parameter: &Parameter, x: &Tensor, first: &Value) -> Option<Error> {
    let role = parameter.variable.symbol;
    words(parameter).find_map(|word| {
        if let Some((ranks, wanted)) = ranks_of(word) {
            let has = || count(x.rank(), "axis");
            let error = || error!(Code::ShapeLayer, "`{name}` needs {wanted} as `{role}`, but {x} has {}", has());
            return (!ranks.contains(&x.rank())).then(|| error().blame(x));
        }
        // The blocks share these functions, and NumPy promotes.
        if x.dialect != Dialect::Torch {
            return None;
        }
        if let ("Alike", Value::Tensor(first)) = (word, first) {
            let error = || {
                error!(Code::TypeDtype, "PyTorch's `{name}` needs one dtype, but got {} and {}", first.dtype, x.dtype)
            };
            return (first.dtype != x.dtype)
                .then(|| error().help("convert one, as with `.float()`").blame(first).blame(x));
        }
        let (wanted, help) = unmet(word, x.dtype)?;
        Some(error!(Code::TypeDtype, "PyTorch's `{name}` needs {wanted} as `{role}`, but got {x}").help(help).blame(x))
    })
}

/// Whether it is surely none, as far as the program's call shows.
fn is_no_tensor(value: &Value) -> bool {
    let is_data =
        matches!(value.native(), Some(Native::Int | Native::Float | Native::Bool | Native::Complex | Native::Str));
    is_data || matches!(value.plain(), Value::List(_) | Value::Tuple(_) | Value::Dict(_) | Value::None)
}

/// A result for one element, as that for a tensor without axes.
fn without_axes(result: &Value) -> Result<Value> {
    let items = |tuple: &Tuple| tuple.items.iter().map(without_axes).collect::<Result<Vec<_>>>();
    match result {
        Value::Tensor(x) if x.rank() == 1 && x.size(0).is(1) => {
            Ok(regrouped(x, Axes::new())?.with_dialect(x.dialect).into())
        }
        Value::Instance(object) if let Some(Value::Tuple(tuple)) = result.payload() => {
            object.write().payload = Value::tuple(items(&tuple)?);
            Ok(result.clone())
        }
        _ => Ok(result.clone()),
    }
}

impl Interp {
    /// Calls one of the library's functions, unless its annotations refuse the arguments.
    pub(super) fn enter_by_schema(&self, op: &'static Op, function: &Function, args: &[Arg]) -> Result<Value> {
        let (mut first, mut scalar) = (None, None);
        for (parameter, at) in annotated(function, args) {
            let value = &args[at].value;
            let first = *first.get_or_insert(value);
            let takes_numbers = || words(parameter).any(|word| matches!(word, "Number" | "Operand"));
            match value {
                Value::Tensor(x) if let Some(error) = refusal(op.name, parameter, x, first) => return Err(error),
                Value::Tensor(x) if x.rank() == 0 && words(parameter).any(|word| word == "Lanes") => {
                    scalar = Some((at, x))
                }
                Value::None if parameter.default.is_some() => {}
                _ if is_no_tensor(value)
                    && !(takes_numbers() && value.to_complex().map_or_else(|why| why.is_unknowable(), |_| true)) =>
                {
                    let (name, role) = (op.name, parameter.variable.symbol);
                    let error = error!(
                        Code::TypeArgument,
                        "`{name}` needs a tensor as `{role}`, but got {}",
                        value.described()
                    );
                    let error = if value.is_none() { error } else { error.help("`torch.tensor(…)` makes one") };
                    return Err(error.raising(Native::TypeError));
                }
                _ => {}
            }
        }
        // PyTorch lets a function that works along an axis take a scalar for one element.
        let Some((at, scalar)) = scalar else { return self.enter_function(function, args) };
        let (mut args, lane) = (args.to_vec(), padded_left(scalar, 1)?);
        args[at].value = lane.into();
        let result = self.enter_function(function, &args)?;
        let Value::Tensor(mut result) = without_axes(&result)? else { return Ok(result) };
        if let Some(site) = crate::shape::here() {
            self.observe(op, site, &args, &Default::default(), &mut result)?;
        }
        Ok(result.into())
    }
}
