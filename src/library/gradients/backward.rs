//! `backward` and `autograd.grad`.

use super::{GRADIENT, tensor_in};
use crate::eval::{Interp, Mode};
use crate::gradient::{self, Request};
use crate::library::prelude::*;
use crate::shape::here;
use crate::tensor::{Cut, Input, Lineage};

/// The gradient with which a backward pass starts from `output`. `check` computes none.
fn seed_for(interp: &Interp, output: &Tensor, given: &Value) -> Result<Tensor> {
    let given = tensor_in(given);
    match given {
        _ if interp.mode == Mode::Check || !output.has_data() => {
            Ok(Input::of(Some(output)).blank()?.without_gradient(&Vec::from_iter(&given)))
        }
        Some(given) => given.cast(output.dtype),
        None => Ok(Input::of(Some(output)).adopted(ops::create::full(output.dtype, output.axes.clone(), &1.0.into())?)),
    }
}

/// Gives the gradients of `inputs`. If that is `None`, it adds each leaf's to its `.grad`.
pub fn backward(c: &Call) -> Result<Value> {
    let inputs = c.optional("inputs", |inputs| c.interp.collect(inputs))?;
    let result = follow_backward(c, inputs.as_ref().map(|inputs| &inputs.items[..]));
    match (result, inputs) {
        (Err(error), Some(inputs)) if error.is_unknowable() && inputs.length.is_none() => {
            let blank = |value: &Value| match tensor_in(value) {
                Some(x) => Input::of(Some(&x)).blank().inspect(Tensor::doubt_history).map(Value::from),
                None => Ok(Value::UNKNOWN),
            };
            Ok(Value::tuple(inputs.items.iter().map(blank).collect::<Result<Vec<_>>>()?))
        }
        (Err(error), _) => {
            if c.interp.mode == Mode::Check || error.is_unknowable() {
                c.interp.machine.note_unknown_backward();
            }
            if error.is_unknowable() && !c.has("inputs") { Ok(Value::None) } else { Err(error) }
        }
        (result, _) => result,
    }
}

fn follow_backward(c: &Call, inputs: Option<&[Value]>) -> Result<Value> {
    let (interp, site, count) = (c.interp, here(), &c.interp.machine.count);
    let known = |value: &Value| tensor_in(value).filter(|_| !interp.is_guessing()).ok_or_else(Error::unknowable);
    let edge_of = |x: &Tensor, role: &str| {
        let is_running = interp.mode == Mode::Run && x.has_data();
        x.edge().ok_or_else(|| gradient::without_history(x, role, is_running).unwrap_or_else(Error::unknowable))
    };
    let mut roots = Vec::new();
    for (output, seed) in interp.items(c.get("outputs"))?.iter().zip(interp.items(c.get("seeds"))?) {
        let output = known(output)?;
        let (edge, seed) = (edge_of(&output, "the loss")?, seed_for(interp, &output, &seed)?);
        seed.enter();
        roots.push((edge, seed));
    }
    let inputs = inputs.unwrap_or_default().iter().map(known).collect::<Result<Vec<_>>>()?;
    let wanted = inputs.iter().map(|x| edge_of(x, "one of the inputs")).collect::<Result<_>>()?;
    let (keeps_graph, makes_graph) = (c.flag("keeps_graph")?, c.flag("makes_graph")?);
    let nan = interp.machine.nan.borrow().clone();
    let call_hooks = &|hooks: &dyn std::any::Any, gradient: &Tensor| {
        let changed = interp.invoke(hooks.downcast_ref().ok_or_else(Error::unknowable)?, [gradient.clone().into()])?;
        Ok(tensor_in(&changed).unwrap_or(gradient.clone()))
    };
    count.backward_passes.update(|passes| passes + 1);
    let outcome = gradient::backward(Request {
        roots,
        wanted,
        keeps_graph,
        makes_graph,
        host: interp,
        call_hooks,
        nan: nan.as_deref(),
    })?;
    if outcome.has_doubts && inputs.is_empty() {
        interp.machine.note_hidden_backward();
    }
    let mut gradients = Vec::new();
    for (x, gradient) in inputs.iter().zip(outcome.gradients) {
        let gradient = match gradient {
            Some(gradient) => Input::of(Some(x)).adopted(gradient.contiguous()?.as_own_base()),
            None if outcome.has_doubts => return Err(Error::unknowable()),
            None if c.flag("may_be_unused")? => {
                gradients.push(Value::None);
                continue;
            }
            None => return Err(gradient::not_in_graph(x)),
        };
        let gradient = if x.is_scalar() { gradient.with_form(Form::Scalar) } else { gradient.with_form(Form::Array) };
        if let Some(site) = site {
            let step = gradient.record(&GRADIENT, site, &[x], Lineage::beginning(gradient.id));
            step.cut.set((!makes_graph).then_some(Cut::BackwardPass));
        }
        gradients.push(gradient.into());
    }
    Ok(Value::tuple(gradients))
}
