//! What the operands' dialect does before and after an operation's rule.

use super::observe::with_inputs;
use crate::dialect::Dialect;
use crate::error::Result;
use crate::journal::Shared;
use crate::object::Arg;
use crate::op::{Class, Needs, Op};
use crate::ops::strides;
use crate::tensor::Tensor;
use crate::value::{Instance, Type};
use std::rc::Rc;

/// Has the dialect of the arguments refuse what it does not take, before the operation's rule runs.
#[inline]
pub(super) fn admit(op: &Op, args: &[Arg]) -> Result<()> {
    if op.in_torch == Needs::Nothing {
        Ok(())
    } else {
        with_inputs(args, |inputs| Dialect::of(inputs).admit(op, inputs))
    }
}

/// Makes a result what its dialect would have given. The parts of a composed rule may have left it otherwise.
#[inline]
pub(super) fn conform(result: &mut Tensor, op: &Op, inputs: &[&Tensor]) -> Result<()> {
    let dialect = Dialect::of(inputs);
    if dialect == Dialect::NumPy || op.class == Class::Crossing {
        return Ok(());
    }
    if result.dialect != dialect {
        *result = result.clone().with_dialect(dialect);
    }
    if !result.is_view_of(inputs) {
        strides::lay_out_as_torch(result, op, inputs)?;
    }
    result.place_with(op, inputs)?;
    if let Some(class) = inputs.iter().find_map(|input| class_to_pass_on(input))
        && result.body().is_none()
    {
        result.set_body(Shared::new(Instance::new(class)));
    }
    Ok(())
}

/// The result of an operation on a subclass of `Tensor` has that class. Parameters give plain tensors.
fn class_to_pass_on(input: &Tensor) -> Option<Rc<Type>> {
    let body = input.body()?.downcast::<Shared<Instance>>().ok()?;
    let class = body.read().class.clone();
    let is_subclass = class.ancestors.first().is_some_and(|base| base.native.is_none());
    (is_subclass && !input.is_parameter()).then_some(class)
}
