//! What the interpreter does differently for PyTorch's tensors.

use super::{Arg, Bound, Class, Function, Interp};
use crate::error::{Result, error};
use crate::kernels::DType;
use crate::ops::broadcast::store_result;
use crate::syntax::Symbol;
use crate::tensor::Tensor;
use crate::value::Value;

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
            error!("type::dtype", "PyTorch's `{op}` needs one dtype, but got {} and {}", first.dtype, other.dtype);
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
    Err(error!("type::dtype", "PyTorch's `{op}` needs {needs}, but got {culprit}").help(help).blame(culprit))
}

/// All of PyTorch's functions take `out=`, without saying so.
#[inline]
pub(super) fn position_of_out(function: &Function, args: &[Arg]) -> Option<usize> {
    let at = args.iter().position(|arg| arg.name.is_some_and(|name| name.text() == "out"))?;
    let is_own = function.def.parameters.iter().any(|parameter| parameter.variable.symbol.text() == "out");
    (function.module.is_library && function.module.name.starts_with("torch") && !is_own).then_some(at)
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
            _ => Err(error!("syntax::unsupported", "tsr supports `out` only as one tensor of the result's shape")
                .help("use what the function returns")),
        }
    }

    pub fn tensor_class(&self) -> Result<Option<std::rc::Rc<Class>>> {
        let module = self.library_module("torch._tensor")?;
        Ok(module.and_then(|module| module.downcast::<super::Module>()?.get(Symbol::new("Tensor")).shared()))
    }

    /// `None` for the attributes that both kinds of tensor have.
    pub(super) fn torch_attribute(&self, owner: &Arg, name: Symbol) -> Result<Option<Value>> {
        let is_shared = matches!(
            name.text(),
            "shape" | "ndim" | "dtype" | "T" | "mT" | "item" | "tolist" | "names" | "named" | "itemsize" | "nbytes"
        );
        let Some(class) =
            (!is_shared && !name.text().starts_with("__")).then(|| self.tensor_class()).transpose()?.flatten()
        else {
            return Ok(None);
        };
        Ok(Some(match class.find(name) {
            Some(method) if method.type_name() == "function" => {
                Value::object(Bound { callee: method, args: vec![owner.clone()] })
            }
            Some(other) => other.special("__get__", &[owner.value.clone(), Value::None]).unwrap_or(Ok(other))?,
            None => match self.invoke(
                &class.find(Symbol::new("_other")).unwrap_or_default(),
                [owner.value.clone(), Value::Str(name.shared())],
            )? {
                // The receiver keeps its place in the source.
                ref bound if let Some(Bound { callee, .. }) = bound.downcast() => {
                    Value::object(Bound { callee: callee.clone(), args: vec![owner.clone()] })
                }
                other => other,
            },
        }))
    }

    pub(super) fn set_torch_attribute(&self, owner: &Value, name: Symbol, value: Value) -> Result<()> {
        let property = self.tensor_class()?.and_then(|class| class.find(name));
        property
            .and_then(|property| property.special("__set__", &[owner.clone(), value]))
            .unwrap_or(Ok(Value::None))
            .map(drop)
    }
}
