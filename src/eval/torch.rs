//! What the interpreter does differently for PyTorch's tensors.

use super::Interp;
use crate::error::{Result, error};
use crate::journal::Shared;
use crate::kernels::DType;
use crate::object::Arg;
use crate::ops::broadcast::store_result;

use crate::tensor::{Mark, Tensor};
use crate::value::{Function, Instance, Value};

/// Refuses what NumPy computes and PyTorch does not.
pub(super) fn refuse(op: &str, inputs: &[&Tensor]) -> Result<()> {
    let Some(first) = inputs.first() else { return Ok(()) };
    let alike = match op {
        "matmul" | "einsum" | "linear" | "tensordot" => inputs,
        "scaled_dot_product_attention" => &inputs[..inputs.len().min(3)],
        "conv1d" | "conv2d" | "conv3d" | "conv_transpose1d" | "conv_transpose2d" | "conv_transpose3d" => inputs,
        _ => &[],
    };
    if let Some(other) = alike.iter().find(|other| other.dtype != first.dtype) {
        let error =
            error!(Code::TypeDtype, "PyTorch's `{op}` needs one dtype, but got {} and {}", first.dtype, other.dtype);
        return Err(error.help("convert one, as with `.float()`").blame(first).blame(other));
    }
    let (needs, help, culprit) = match op {
        "mean" | "var" | "std" | "softmax" | "log_softmax" if !first.dtype.is_float() => {
            ("floats", "write `.float()` first", first)
        }
        "where" if inputs.len() > 1 && first.dtype != DType::Bool => {
            ("a condition of bools", "compare it, as in `mask != 0`", first)
        }
        "subtract" if let Some(mask) = inputs.iter().find(|input| input.dtype == DType::Bool) => {
            ("numbers", "`~` inverts a mask, and `.float()` converts it", mask)
        }
        _ => return Ok(()),
    };
    Err(error!(Code::TypeDtype, "PyTorch's `{op}` needs {needs}, but got {culprit}").help(help).blame(culprit))
}

/// The result of an operation on a subclass of `Tensor` has that class. Parameters give plain tensors.
#[inline]
pub(super) fn pass_on_class(inputs: &[&Tensor], result: &Tensor) {
    let class_of = |input: &&Tensor| {
        let body = input.body().filter(|_| !input.has(Mark::Parameter))?.downcast::<Shared<Instance>>().ok()?;
        Some(body.read().class.clone())
            .filter(|class| class.ancestors.first().is_some_and(|base| base.native.is_none()))
    };
    if let Some(class) = inputs.iter().find_map(class_of).filter(|_| result.body().is_none()) {
        result.set_body(Shared::new(Instance::new(class)));
    }
}

/// All of PyTorch's functions take `out=`, without saying so.
#[inline]
pub(super) fn position_of_out(function: &Function, args: &[Arg]) -> Option<usize> {
    let at = args.iter().position(|arg| arg.name.is_some_and(|name| name.text() == "out"))?;
    let is_own = function.def.parameters.iter().any(|parameter| parameter.variable.symbol.text() == "out");
    (function.globals.is_library() && function.def.span.source.name.starts_with("torch") && !is_own).then_some(at)
}

impl Interp {
    /// Stores the result in the argument at `out`.
    pub(super) fn call_into(&self, function: &Function, args: &[Arg], out: usize) -> Result<Value> {
        let result = self.call_function(function, &[&args[..out], &args[out + 1..]].concat())?;
        let has_axes_of = |a: &Tensor, b: &Tensor| {
            a.rank() == b.rank()
                && a.axes.iter().zip(&b.axes).all(|(a, b)| !a.size.equals(&b.size).negated().is_certain())
        };
        match (&args[out].value, &result) {
            (Value::None, _) => Ok(result),
            (Value::Tensor(target), Value::Tensor(made)) if has_axes_of(target, made) => {
                store_result(target, made).map(|()| target.clone().into())
            }
            (target, _) if target.is_opaque() || result.is_opaque() => Ok(result),
            _ => Err(error!(Code::SyntaxUnsupported, "tsr supports `out` only as one tensor of the result's shape")
                .help("use what the function returns")),
        }
    }
}
