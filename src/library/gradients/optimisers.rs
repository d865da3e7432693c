//! Optimisers' steps, and what `tsr memory` needs of training.

use super::{slots::gradient_of, tensor_in};
use crate::library::prelude::*;
use crate::tensor::{Lease, Ledger, Use, is_counting_memory};
use crate::value::Opaque;
use rustc_hash::FxHashMap;
use std::cell::RefCell;

/// The memory of an optimiser's state, by parameter. It lives as long as the optimiser.
#[derive(Default)]
struct State(RefCell<FxHashMap<u64, Lease>>);

impl Opaque for State {
    fn native(&self) -> Native {
        Native::Handle
    }
}

/// An optimiser's step without values. `state` and `temporary` count in units of the parameters that have a gradient.
fn follow_step(c: &Call) -> Result<()> {
    let (count, state) = (&c.interp.machine.count, c.optional("state", Value::to_i64)?);
    let (mut temporaries, temporary) = (Vec::new(), c.int("temporary")?);
    count.optimizer_steps.update(|steps| steps + 1);
    for x in c.interp.collect(c.get("parameters"))?.items.iter().filter_map(tensor_in) {
        if gradient_of(c.interp, &x)?.is_none() {
            continue;
        }
        // One that may have no gradient may stay as it is.
        if x.known_slot().is_some_and(|slot| slot.read().gradient.is_some()) {
            crate::tensor::Settings::with_gradients(crate::tensor::GradientMode::Off, || x.note_written());
        }
        x.forget_data();
        if let (Some(State(held)), true) = (c.get("holder").downcast(), is_counting_memory()) {
            let lease =
                |units, purpose| Ledger::lease(x.count() * x.dtype.size() * units, x.device(), purpose, Ledger::now());
            if !Ledger::is_ignoring() {
                held.borrow_mut().entry(x.object_id()).or_insert_with(|| lease(state.unwrap_or(0), Use::Optimizer));
            }
            temporaries.push(lease(temporary, Use::Other));
        }
    }
    if state.is_none() || c.get("parameters").is_opaque() {
        count.note_doubt(|| "tsr does not know the state of this optimiser".into());
    }
    Ledger::tick();
    Ok(())
}

pub fn register(r: &mut Registry) {
    r.method("_state_holder()", |c| {
        c.interp.machine.count.has_optimizer.set(true);
        Ok(Value::opaque(State::default()))
    });
    r.method("_blend(a, kept, other, added)", |c| {
        let (x, other) = (c.tensor("a")?, c.tensor("other")?);
        let watch = c.interp.machine.nan.borrow().clone().map(|watch| (watch, x.snapshot()));
        ops::elementwise::blend_into(&x, &other, [c.float("kept")?, c.float("added")?])?;
        if let Some((watch, before)) = watch {
            watch.review("step", crate::shape::here(), &[&before, &other], &x)?;
        }
        Ok(x)
    });
    r.method("_follow_step(holder, parameters, state, temporary)", follow_step);
    r.method("_uncounted(function)", |c| Ledger::apart(|| c.interp.invoke(c.get("function"), [])));
    r.method("_trained()", |c| {
        let count = &c.interp.machine.count;
        Ok(Value::tuple([count.last_value.take(), Value::list(count.modules.borrow().clone())]))
    });
    r.method("_free_batch()", |c| {
        c.interp.machine.count.loader.set(crate::shape::here());
        Ok(c.interp.launch.measuring.frees_batch.then(|| Dim::free(symbol!("batch"))))
    });
}
