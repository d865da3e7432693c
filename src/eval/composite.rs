//! PyTorch's functions, which are written in tsr's language. Each is one operation to the program, however many it is
//! made of.

use super::Interp;
use super::gradients::note_cut;
use super::observe::with_inputs;
use crate::dialect::Dialect;
use crate::error::Result;
use crate::journal::fresh_id;
use crate::lints::Operation;
use crate::object::Arg;
use crate::op::{Class, Op};
use crate::ops::strides::is_order_known;
use crate::ops::{broadcast::store_result, create::zeros};
use crate::syntax::{Symbol, symbol};
use crate::tensor::{Saving, Tensor, saving_at_most};
use crate::value::{Function, Value};

/// All of them take `out=`, without saying so.
fn position_of_out(function: &Function, args: &[Arg]) -> Option<usize> {
    let at = args.iter().position(|arg| arg.name.is_some_and(|name| name == symbol!("out")))?;
    (!takes(function, symbol!("out"))).then_some(at)
}

fn takes(function: &Function, name: Symbol) -> bool {
    function.def.parameters.iter().any(|parameter| parameter.variable.symbol == name)
}

/// They also take NumPy's words for `dim` and `keepdim`. This gives the arguments with one such word replaced.
fn in_own_words(function: &Function, args: &[Arg]) -> Option<Vec<Arg>> {
    [(symbol!("axis"), symbol!("dim")), (symbol!("keepdims"), symbol!("keepdim"))].into_iter().find_map(
        |(numpy, own)| {
            let at = args.iter().position(|arg| arg.name == Some(numpy)).filter(|_| takes(function, own))?;
            let mut args = args.to_vec();
            args[at].name = Some(own);
            Some(args)
        },
    )
}

/// Stores a result in what was given as `out`. One of PyTorch's tensors takes on the result's shape.
fn stored_in(target: &Value, result: Value) -> Result<Value> {
    let may_have_one_shape = |a: &Tensor, b: &Tensor| {
        a.rank() == b.rank() && a.axes.iter().zip(&b.axes).all(|(a, b)| !a.size.equals(&b.size).negated().is_certain())
    };
    match (target, &result) {
        (Value::None, _) => Ok(result),
        (Value::Tensor(target), Value::Tensor(made)) => {
            if target.dialect == Dialect::Torch && !may_have_one_shape(target, made) {
                let resized = zeros(target.dtype, made.axes.clone())?.with_dialect(target.dialect);
                resized.place_as(target);
                target.replace(Some(&resized));
            }
            let target = Value::from(target.clone()).current();
            store_result(&target.to_tensor()?, made).map(|()| target)
        }
        _ if target.is_opaque() || result.is_opaque() => Ok(result),
        _ => match (target.listed(), result.plain().listed()) {
            (Some(targets), Some(results)) if targets.len() == results.len() => {
                targets.iter().zip(results).try_for_each(|(target, result)| stored_in(target, result).map(drop))?;
                Ok(result)
            }
            _ => Err(target.refuse("one tensor for each result")),
        },
    }
}

fn snapshots(inputs: &[&Tensor]) -> Vec<Tensor> {
    inputs.iter().map(|input| input.snapshot()).collect()
}

impl Interp {
    /// Calls a function of the library's whose operations are parts of one that has been counted.
    pub fn as_one(&self, function: &Value, args: Vec<Value>) -> Result<Value> {
        static PARTS: Op = Op::new("gradient", Class::Other);
        super::with(&self.parts_of_composite, Some((&PARTS, 0)), || self.invoke(function, args))
    }

    pub(super) fn call_composite(&self, op: &'static Op, function: &Function, args: &[Arg]) -> Result<Value> {
        if let Some(out) = position_of_out(function, args) {
            let result = self.call_composite(op, function, &[&args[..out], &args[out + 1..]].concat())?;
            return stored_in(&args[out].value, result);
        }
        if let Some(args) = in_own_words(function, args) {
            return self.call_composite(op, function, &args);
        }
        if self.parts_of_composite.get().is_some() {
            return self.enter_by_schema(op, function, args);
        }
        let cast = if self.autocasts() { self.autocast(op, args)? } else { None };
        // One that works in place would leave nothing to compare its result with.
        let before = self.machine.is_watching_for_nan.get().then(|| with_inputs(args, snapshots));
        let began = fresh_id();
        self.parts_of_composite.set(Some((op, 0)));
        let saving = if op.saves_as_torch { Saving::Tensors } else { Saving::Values };
        let result = saving_at_most(saving, || self.enter_by_schema(op, function, cast.as_deref().unwrap_or(args)));
        let parts = self.parts_of_composite.take();
        if let (Ok(result), Some((_, 1..))) = (&result, parts) {
            let results = result.plain().listed().unwrap_or_else(|| vec![result.clone()]);
            for result in results {
                if let Value::Tensor(result) = result.current() {
                    if let Some(before) = &before {
                        self.review_for_nan(op, args, &Vec::from_iter(before), &result)?;
                    }
                    with_inputs(args, |inputs| self.count_as_one(op, args, inputs, &result, began))?;
                }
            }
        }
        result
    }

    /// Tensors whose ids are above `began` were made inside the function.
    fn count_as_one(
        &self,
        op: &'static Op,
        args: &[Arg],
        inputs: &[&Tensor],
        result: &Tensor,
        began: u64,
    ) -> Result<()> {
        let Some(site) = crate::shape::here() else { return Ok(()) };
        if op.class == Class::Classification {
            let (reading, statement_start) = (&Default::default(), self.statement_start.get());
            self.lint(&Operation { op, site, args, inputs, reading, result, statement_start });
        }
        match result.step() {
            Some(step) if result.id > began => {
                let is_new = !result.is_view_of(inputs);
                // A function that is just one of tsr's own operations stays that one, which origins and fixes know.
                if step.inputs().iter().any(|input| *input > began) {
                    step.stand_for(op, inputs);
                    if is_new && !is_order_known(op, inputs) {
                        result.doubt_order();
                    }
                }
                note_cut(step, inputs, result);
                self.count_step(step, result, is_new)
            }
            // It has worked in place.
            _ => self.count_step(&result.unrecorded_step(op, site, inputs), result, false),
        }
    }
}
