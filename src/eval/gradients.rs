//! What the interpreter adds to gradients: where a history ends, and the watch for NaN.

use super::Interp;
use super::observe::with_inputs;
use crate::error::Result;
use crate::gradient::NanWatch;
use crate::object::Arg;
use crate::op::{Class, Op};
use crate::tensor::{Cut, GradientMode, Settings, Step, Tensor, is_live};
use crate::value::Value;
use std::rc::Rc;

/// Notes in a step if its result has lost the history of its inputs.
#[inline]
pub(super) fn note_cut(step: &Step, inputs: &[&Tensor], result: &Tensor) {
    if is_live() {
        let is_cut = !result.is_tracked() && inputs.iter().any(|input| input.is_tracked());
        let how = || if Settings::current().gradients == GradientMode::Off { Cut::Mode } else { Cut::Operation };
        step.cut.set(is_cut.then(how));
    }
}

/// Ties a result to its inputs, if its rule has made it without a kernel, as one may where there is no data.
pub(super) fn keep_in_graph(op: &Op, args: &[Arg], result: &mut Value) {
    if let Value::Tensor(made) = result
        && op.class != Class::Making
        && made.step().is_none()
        && !made.is_tracked()
    {
        *made = with_inputs(args, |inputs| made.clone().without_gradient(inputs));
    }
}

impl Interp {
    /// Gives the watch that there was.
    pub fn watch_for_nan(&self, watch: Option<Rc<NanWatch>>) -> Option<Rc<NanWatch>> {
        // The report shows the operands, so no result may take their memory.
        crate::tensor::allow_reuse(watch.is_none());
        self.machine.is_watching_for_nan.set(watch.is_some());
        self.machine.nan.replace(watch)
    }

    #[cold]
    pub(super) fn review_for_nan(&self, op: &Op, args: &[Arg], inputs: &[&Tensor], result: &Tensor) -> Result<()> {
        let Some(watch) = self.machine.nan.borrow().clone() else { return Ok(()) };
        let mut numbers = Vec::new();
        for value in args.iter().flat_map(|arg| arg.value.listed().unwrap_or_else(|| vec![arg.value.clone()])) {
            match value {
                Value::Float(number) if number.is_nan() || op.class == Class::Elementwise => {
                    numbers.push(number.into())
                }
                Value::Int(..) if op.class == Class::Elementwise => numbers.extend(value.to_tensor()),
                _ => {}
            }
        }
        let all = Vec::from_iter(inputs.iter().copied().chain(numbers.iter().filter(|_| !inputs.is_empty())));
        watch.review(op.name, crate::shape::here(), &all, result)
    }

    /// For a tensor that the program has assigned to.
    #[cold]
    pub(super) fn note_store_for_nan(&self, args: &[Arg; 3]) {
        if let (Some(watch), Value::Tensor(target)) = (&*self.machine.nan.borrow(), &args[0].value) {
            watch.note(crate::shape::here(), &[], target);
        }
    }
}
