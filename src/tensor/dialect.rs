//! What a dialect makes of the dtypes of an operation's tensors, before its rule runs.

use super::{Form, Settings, Tensor};
use crate::dialect::Dialect;
use crate::error::{Error, Result, error};
use crate::kernels::DType;
use crate::op::{Needs, Op};

impl Dialect {
    /// That of an operation on these tensors, and of its result.
    #[inline]
    pub fn of(inputs: &[&Tensor]) -> Self {
        inputs.iter().map(|input| input.dialect).max().unwrap_or_default()
    }

    /// The dtype in which tensors meet.
    #[inline]
    pub fn promote(self, inputs: &[&Tensor]) -> DType {
        match (self, inputs) {
            (Self::NumPy, [a, b] | [a @ b]) if a.dtype == b.dtype => a.dtype,
            (Self::NumPy, _) => promoted_by_numpy(inputs),
            (Self::Torch, _) => promoted_by_torch(inputs),
        }
    }

    /// The dtype in which a function of floats takes integers, where the dialect does not leave that to their width.
    pub fn float_for_integers(self) -> Option<DType> {
        match self {
            Self::NumPy => None,
            Self::Torch => Some(Settings::current().default_float),
        }
    }

    /// Refuses the dtypes that it does not take for an operation.
    #[inline]
    pub fn admit(self, op: &Op, inputs: &[&Tensor]) -> Result<()> {
        match self {
            Self::NumPy => Ok(()),
            Self::Torch => refusal_by_torch(op, inputs).map_or(Ok(()), Err),
        }
    }
}

/// A Python number decides only the kind of the result, not its width.
fn promoted_by_numpy(inputs: &[&Tensor]) -> DType {
    let dtypes = |weak: bool| inputs.iter().filter(move |x| (x.form == Form::Weak) == weak).map(|x| x.dtype);
    let of_tensors = dtypes(false).reduce(DType::promote);
    let of_numbers = dtypes(true).max_by_key(|dtype| dtype.kind());
    match (of_tensors, of_numbers) {
        (Some(strong), Some(weak)) if strong == DType::Bool || (weak.is_inexact() && !strong.is_inexact()) => weak,
        (Some(strong), Some(weak)) if weak.is_complex() => strong.as_complex(),
        (strong, weak) => strong.or(weak).unwrap_or(DType::F64),
    }
}

/// Tensors with axes outrank those without, and those outrank Python numbers, unless the lower rank has a higher
/// kind. An integer never widens a float, and a complex number adds only its kind to one.
fn promoted_by_torch(inputs: &[&Tensor]) -> DType {
    let standing = |x: &Tensor| {
        let kind = u8::from(x.dtype != DType::Bool) + u8::from(x.dtype.is_inexact());
        (kind, u8::from(x.form != Form::Weak) + u8::from(x.rank() > 0))
    };
    let best = inputs.iter().map(|x| standing(x)).max();
    let leading = inputs.iter().filter(|x| Some(standing(x)) == best);
    let default_float = || Settings::current().default_float;
    let dtypes = leading.map(|x| if x.form == Form::Weak && x.dtype.is_inexact() { default_float() } else { x.dtype });
    let dtype = dtypes.reduce(DType::promote).unwrap_or_else(default_float);
    if inputs.iter().any(|x| x.dtype.is_complex()) { dtype.as_complex() } else { dtype }
}

fn refusal_by_torch(op: &Op, inputs: &[&Tensor]) -> Option<Error> {
    let (name, first) = (op.name, *inputs.first()?);
    let (needs, help, culprit) = match op.in_torch {
        Needs::Nothing => return None,
        Needs::Factors if inputs.iter().all(|input| input.dtype == DType::Bool) => {
            ("numbers", "write `.float()` first", first)
        }
        Needs::OneDType(_) | Needs::Factors => {
            let count = if let Needs::OneDType(count) = op.in_torch { count } else { inputs.len() };
            let other = inputs.iter().take(count).find(|other| other.dtype != first.dtype)?;
            let error = error!(
                Code::TypeDtype,
                "PyTorch's `{name}` needs one dtype, but got {} and {}", first.dtype, other.dtype
            );
            return Some(error.help("convert one, as with `.float()`").blame(first).blame(other));
        }
        Needs::Floats if first.dtype.is_inexact() => return None,
        Needs::Floats => ("floats", "write `.float()` first", first),
        Needs::Reals => ("real numbers", "take `.abs()` or `.real`", *inputs.iter().find(|x| x.dtype.is_complex())?),
        Needs::BoolCondition if inputs.len() == 1 || first.dtype == DType::Bool => return None,
        Needs::BoolCondition => ("a condition of bools", "compare it, as in `mask != 0`", first),
        Needs::Numbers => {
            let mask = inputs.iter().find(|input| input.dtype == DType::Bool)?;
            ("numbers", "`~` inverts a mask, and `.float()` converts it", *mask)
        }
    };
    Some(error!(Code::TypeDtype, "PyTorch's `{name}` needs {needs}, but got {culprit}").help(help).blame(culprit))
}
