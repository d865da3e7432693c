//! `.grad`, and the hooks of a tensor.

use super::{GRADIENT, tensor_in};
use crate::eval::Interp;
use crate::gradient::{self};
use crate::library::prelude::*;
use crate::tensor::{Input, Use};
use std::rc::Rc;

/// `.grad`. One that a backward pass may have set, which tsr could not follow, has its type.
pub fn gradient_of(interp: &Interp, x: &Tensor) -> Result<Option<Tensor>> {
    let (gradient, set_at) =
        x.known_slot().map_or((None, 0), |slot| (slot.read().gradient.clone(), slot.read().set_at));
    let may_be_set = x.is_tracked() || x.step().is_none_or(|step| step.op() == &ops::create::TYPE);
    if gradient.is_none() && may_be_set && x.dtype.is_inexact() && interp.machine.hidden_passes.get() > set_at {
        return Input::of(Some(x)).blank().map(Some);
    }
    Ok(gradient)
}

fn set_gradient(interp: &Interp, x: &Tensor, gradient: Option<Tensor>) {
    let slot = x.slot();
    let _old = std::mem::replace(&mut slot.write().gradient, gradient);
    slot.write().set_at = interp.machine.hidden_passes.get();
}

pub fn register(r: &mut Registry) {
    r.def("grad|_gradient_of(a)", "", "", |c| match c.interp.is_guessing() {
        true => Err(Error::unknowable()),
        false => gradient_of(c.interp, &c.tensor("a")?),
    })
    .is(&GRADIENT);
    r.method("_set_gradient(a, value)", |c| {
        let x = c.tensor("a")?;
        let gradient = match c.get("value") {
            value if value.is_opaque() => Some(Input::of(Some(&x)).blank()?),
            _ => c.optional("value", Value::to_tensor)?,
        };
        if let Some(gradient) = &gradient {
            gradient::require_shape_of(&x, gradient)?;
            gradient.enter_as(Use::Gradient);
        }
        set_gradient(c.interp, &x, gradient);
        Ok(())
    });
    r.method("_add_gradient(a, gradient)", |c| gradient::store(&c.tensor("a")?.slot(), c.tensor("gradient")?));
    r.method("_clear_gradients(parameters, set_to_none)", |c| {
        let keeps_zeros = c.interp.truth(c.get("set_to_none"))?.is(false);
        for x in c.interp.collect(c.get("parameters"))?.items.iter().filter_map(tensor_in) {
            match gradient_of(c.interp, &x)? {
                Some(gradient) if keeps_zeros => ops::broadcast::assign(&gradient.bare(), &0.0.into())?,
                Some(_) => set_gradient(c.interp, &x, None),
                None => {}
            }
        }
        Ok(())
    });
    r.method("_retain_gradient(a)", |c| {
        let x = c.tensor("a")?;
        x.watch();
        x.slot().write().is_kept = true;
        Ok(())
    });
    // Gives those that it has, which are `default` if it had none.
    r.method("_hooks_of(a, default)", |c| {
        let x = c.tensor("a")?;
        x.watch();
        let hooks = x.slot().write().hooks.get_or_insert_with(|| Rc::new(c.get("default").clone())).clone();
        hooks.downcast_ref::<Value>().cloned().ok_or_else(Error::unknowable)
    });
}
