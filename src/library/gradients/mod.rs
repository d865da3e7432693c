//! What `torch.autograd`, the optimisers and `grad` need from Rust.

mod backward;
mod formulas;
mod optimisers;
mod slots;

use crate::dialect::Dialect;
use crate::eval::Interp;
use crate::journal::fresh_id;
use crate::library::prelude::*;
use crate::op::{Class, Op};
use crate::tensor::{GradientMode, Ledger, Settings, is_recording};
use crate::value::Truth;
use std::any::Any;

static DETACH: Op = Op::new("detach", Class::Index);
static GRADIENT: Op = Op::new("grad", Class::Other);

pub fn register(r: &mut Registry) {
    r.space("tsr");
    r.def(
        "grad(f|fun, argnums=0)",
        "Makes a function that gives a number into one that gives its gradient, for the arguments at `argnums`.",
        "grad(lambda x: (x ** 2).sum())(arange(3.0))",
        |c| differentiated(c, false),
    )
    .no_method();
    r.def(
        "value_and_grad(f|fun, argnums=0)",
        "As `grad`, and the new function gives the value first.",
        "value_and_grad(lambda x: (x ** 2).sum())(arange(3.0))",
        |c| differentiated(c, true),
    )
    .no_method();
    r.space("internal");
    histories(r);
    slots::register(r);
    formulas::register(r);
    optimisers::register(r);
    r.method("_backward(outputs, seeds, inputs, keeps_graph, makes_graph, may_be_unused)", backward::backward);
    r.method("_gradient_mode(mode=...)", |c| {
        let before = match Settings::current().gradients {
            GradientMode::Unsure => Unknown::Bool.into(),
            mode => Value::from(mode == GradientMode::On),
        };
        if c.get("mode").is_bound() {
            let mode = match c.interp.truth(c.get("mode"))? {
                Truth::Known(is_on) => {
                    if is_on {
                        GradientMode::On
                    } else {
                        GradientMode::Off
                    }
                }
                _ => GradientMode::Unsure,
            };
            Settings::change(|settings| settings.gradients = mode);
        }
        Ok(before)
    });
    r.method("_now()", |_| Ok(i128::from(fresh_id())));
    r.method("_store(target, began, result)", |c| {
        let Value::Tensor(target) = c.get("target").clone().current() else { return Ok(c.get("target").clone()) };
        let began = c.optional("began", Value::to_i64)?.map_or(u64::MAX, |id| id as u64);
        match c.tensor("result") {
            Err(error) if error.is_unknowable() => target.forget_written(),
            result => ops::broadcast::store_result_since(&target, &result?, began)?,
        }
        Ok(target.into())
    });
    r.def("rsqrt|_rsqrt(a)", "", "", |c| ops::elementwise::reciprocal_root(&c.tensor("a")?)).elementwise();
    r.def("power|_root_of_sum(a, degree)", "", "", |c| {
        ops::elementwise::root_of_sum(&c.tensor("a")?, c.float("degree")?)
    })
    .elementwise();
}

fn differentiated(c: &Call, gives_value: bool) -> Result<Value> {
    let make = c.interp.library_member("_gradients", "_differentiated")?;
    c.interp.invoke(&make, [c.get("f").clone(), c.get("argnums").clone(), gives_value.into()])
}

fn tensor_in(value: &Value) -> Option<Tensor> {
    if let Value::Tensor(x) = value { x.current() } else { None }
}

fn histories(r: &mut Registry) {
    r.def("detach|_detached(a)", "", "", |c| Ok(c.tensor("a")?.twin())).is(&DETACH);
    r.def("data|_data(a)", "", "", |c| Ok(c.tensor("a")?.unwatched())).is(&DETACH);
    r.method("_is_tracked(*values)", |c| {
        Ok(is_recording() && c.rest("values").iter().filter_map(tensor_in).any(|x| x.is_tracked()))
    });
    r.method("_requires_grad(a)", |c| {
        Ok(c.tensor("a")?
            .requires_gradient()
            .filter(|_| !c.interp.is_guessing())
            .map_or(Unknown::Bool.into(), Value::from))
    });
    r.method("_set_requires_grad(a, flag)", |c| {
        if let Some(x) = tensor_in(c.get("a")).filter(|x| x.dialect == Dialect::Torch) {
            set_requires_grad(&x, &c.interp.truth(c.get("flag"))?)?;
        }
        Ok(c.get("a").clone())
    });
    r.method("_is_leaf(a)", |c| {
        let x = c.tensor("a")?;
        Ok(x.requires_gradient().map_or(Unknown::Bool.into(), |needs| Value::from(!needs || x.is_leaf())))
    });
    r.method("_backward_name(a)", |c| Ok(crate::value::backward_name(&c.tensor("a")?)));
    r.method("_cut_history(a)", |c| {
        let x = c.tensor("a")?;
        x.set_edge(None);
        Ok(x)
    });
    r.method("_require_no_history(a)", |c| require_no_history(&c.tensor("a")?));
    // What `grad` differentiates for: a copy with a place of its own in the graph.
    r.method("_watched(a)", |c| {
        let x = c.read("a", |value| value.to_tensor())?;
        let copy = x.copied(x.dtype)?;
        let copy = if x.is_scalar() { copy.scalar_if_rank_0() } else { copy };
        if !copy.is_tracked() {
            copy.become_leaf();
        }
        Ok(copy)
    });
}

/// Refuses one of PyTorch's tensors that NumPy is to read.
pub fn require_no_history(x: &Tensor) -> Result<()> {
    let is_on = Settings::current().gradients == GradientMode::On;
    if !is_on || x.dialect != Dialect::Torch || x.requires_gradient() != Some(true) {
        return Ok(());
    }
    let error = error!(Code::ValueGradient, "NumPy cannot read a tensor that needs a gradient");
    Err(error.help("`detach()` it first, or work under `torch.no_grad()`").raising(Native::RuntimeError).blame(x))
}

fn set_requires_grad(x: &Tensor, flag: &Truth) -> Result<()> {
    let is_result = x.requires_gradient() == Some(true) && !x.is_leaf();
    match flag {
        Truth::Known(true) if !x.dtype.is_inexact() => {
            return Err(error!(Code::TypeDtype, "only floats can require a gradient, but this is {x}").blame(x));
        }
        Truth::Known(false) if is_result => {
            let error = error!(Code::ValueGradient, "only a leaf can stop needing a gradient, and this is a result");
            return Err(error.help("`detach()` gives it without its history").raising(Native::RuntimeError));
        }
        Truth::Known(false) if x.is_tracked() => {
            x.set_edge(None);
            x.slot().write().is_kept = false;
        }
        Truth::Known(false) => {}
        _ if is_result => {}
        _ => {
            if !x.is_leaf() {
                x.become_leaf();
                Ledger::foresee(x.count() * x.dtype.size(), x.device());
            }
            if !flag.is(true) {
                x.doubt_history();
            }
        }
    }
    Ok(())
}

fn interp_of(host: &dyn Any) -> Result<&Interp> {
    host.downcast_ref().ok_or_else(Error::unknowable)
}
