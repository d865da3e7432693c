//! What `torch.autograd`, the optimisers and `grad` need from Rust.

use super::prelude::*;
use crate::dialect::Dialect;
use crate::eval::{Interp, Mode};
use crate::gradient::{self, Request};
use crate::journal::fresh_id;
use crate::op::{Class, Op};
use crate::shape::here;
use crate::tensor::{
    Back, Cut, Derivative, GradientMode, Input, Lease, Ledger, Lineage, Recording, Rule, Saving, Settings, Tensors,
    Use, is_counting_memory, is_recording, saving_at_most,
};
use crate::value::{Opaque, Truth};
use rustc_hash::FxHashMap;
use std::{any::Any, cell::RefCell, rc::Rc};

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
    slots(r);
    own_formulas(r);
    optimisers(r);
    r.method("_backward(outputs, seeds, inputs, keeps_graph, makes_graph, may_be_unused)", backward);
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
            }
            if !flag.is(true) {
                x.doubt_history();
            }
        }
    }
    Ok(())
}

/// `.grad`. One that a backward pass may have set, which tsr could not follow, has its type.
fn gradient_of(interp: &Interp, x: &Tensor) -> Result<Option<Tensor>> {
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

fn slots(r: &mut Registry) {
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
        gradient.iter().for_each(|gradient| gradient.enter_as(Use::Gradient));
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
    r.method("_set_hook(a, hook)", |c| {
        let (x, hook) = (c.tensor("a")?, c.get("hook").clone());
        x.watch();
        x.slot().write().hook = Some(Rc::new(move |host, gradient| {
            Ok(tensor_in(&interp_of(host)?.invoke(&hook, [gradient.clone().into()])?).unwrap_or(gradient.clone()))
        }));
        Ok(())
    });
}

fn interp_of(host: &dyn Any) -> Result<&Interp> {
    host.downcast_ref().ok_or_else(Error::unknowable)
}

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
fn backward(c: &Call) -> Result<Value> {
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
    count.backward_passes.update(|passes| passes + 1);
    let outcome =
        gradient::backward(Request { roots, wanted, keeps_graph, makes_graph, host: interp, nan: nan.as_deref() })?;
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
            step.cut.set((!makes_graph).then_some(Cut::ByBackwardPass));
        }
        gradients.push(gradient.into());
    }
    Ok(Value::tuple(gradients))
}

fn as_values(tensors: &[Option<Tensor>]) -> Vec<Value> {
    tensors.iter().map(|each| each.clone().into()).collect()
}

/// One for each item of a tuple, or for a single value.
fn as_tensors(value: &Value) -> Tensors {
    value.plain().listed().unwrap_or_else(|| vec![value.clone()]).iter().map(tensor_in).collect()
}

/// Makes these values the results of one vertex.
fn finished(recording: Recording, results: &Tensors, derivative: Derivative) -> Vec<Option<Tensor>> {
    // The others stand in as tensors without a gradient, which keeps the positions.
    let mut made = Vec::from_iter(results.iter().map(|each| each.clone().unwrap_or(0_i64.into())));
    recording.finish_all(&mut made, derivative);
    made.into_iter().zip(results).map(|(made, given)| given.as_ref().map(|_| made)).collect()
}

fn references(tensors: &Tensors) -> Vec<Option<&Tensor>> {
    tensors.iter().map(Option::as_ref).collect()
}

/// A function of tensors as one operation, which saves them. Its `gradient` gets the result's and them, and gives theirs.
/// Without one, the function is run again in the backward pass.
fn whole(c: &Call) -> Result<Value> {
    let (function, gradient, values) = (c.get("function").clone(), c.get("gradient").clone(), c.rest("inputs"));
    let inputs: Tensors = values.iter().map(tensor_in).collect();
    let recording = Recording::of_optional(&references(&inputs));
    let result = c.interp.invoke(&function, values.clone())?;
    let Some(made) = tensor_in(&result).filter(|_| recording.is_on()) else { return Ok(result) };
    let others =
        Vec::from_iter(values.into_iter().map(|value| if tensor_in(&value).is_some() { Value::None } else { value }));
    let given = move |back: &Back| {
        Vec::from_iter(
            others.iter().zip(back.saved).map(|(other, saved)| saved.clone().map_or(other.clone(), Value::from)),
        )
    };
    let keeps_result = c.flag("keeps_result")?;
    let derive = |made: &Tensor| {
        let saved = [references(&inputs), vec![keeps_result.then_some(made)]].concat();
        if gradient.is_none() {
            return Derivative::again(&saved, move |back| {
                interp_of(back.host)?.as_one(&function, given(back))?.to_tensor()
            });
        }
        Derivative::all(&saved, move |back| {
            let args = [vec![back.gradient()?.clone().into()], given(back)].concat();
            Ok(as_tensors(&interp_of(back.host)?.as_one(&gradient, args)?))
        })
    };
    // Its step stays, for origins and traces.
    let is_an_input = inputs.iter().flatten().any(|input| input.id == made.id);
    Ok(recording.finish(if is_an_input { made.twin() } else { made.bare() }, derive).into())
}

fn own_formulas(r: &mut Registry) {
    r.method("_whole(function, *inputs, gradient=None, keeps_result=False)", whole);
    // For `autograd.Function`. `backward` gets the gradients, what was saved, and which inputs need one.
    r.method("_recorded(results, inputs, saved, backward)", |c| {
        let [results, inputs, saved] = ["results", "inputs", "saved"].map(|name| as_tensors(c.get(name)));
        let (backward, types) =
            (c.get("backward").clone(), Vec::from_iter(results.iter().map(|each| Input::of(each.as_ref()))));
        let types = Vec::from_iter(
            types.into_iter().zip(&results).map(|(own, given)| given.as_ref().map(|_| Input { edge: None, ..own })),
        );
        let formula = move |back: &Back| {
            let has_data = back.gradients.iter().flatten().all(Tensor::has_data);
            let zeros =
                |own: &Input| if has_data { ops::create::zeros(own.dtype, own.axes.clone()) } else { own.blank() };
            let mut gradients = Vec::new();
            for (gradient, own) in back.gradients.iter().zip(&types) {
                let filled =
                    own.as_ref().filter(|_| gradient.is_none()).map(|own| zeros(own).map(|zeros| own.adopted(zeros)));
                gradients.push(Value::from(filled.transpose()?.or(gradient.clone())));
            }
            let args = [gradients, as_values(back.saved)].map(Value::tuple);
            let given = interp_of(back.host)?.invoke(&backward, args)?;
            let given = given.listed().unwrap_or_else(|| vec![Value::UNKNOWN; back.inputs.len()]);
            let each = given.iter().zip(back.inputs);
            each.map(|(value, input)| if value.is_opaque() { input.blank().map(Some) } else { Ok(tensor_in(value)) })
                .collect()
        };
        let derivative = Derivative::of(Rule::Program(Box::new(formula)), &references(&saved));
        Ok(Value::list(as_values(&finished(Recording::of_optional(&references(&inputs)), &results, derivative))))
    });
    r.method("_saving_nothing(function)", |c| {
        saving_at_most(Saving::Nothing, || c.interp.invoke(c.get("function"), []))
    });
    r.method("_saving_values(function)", |c| saving_at_most(Saving::Values, || c.interp.invoke(c.get("function"), [])));
    // For a checkpoint. `again` gets what was saved, and makes the results once more.
    r.method("_recomputed(results, saved, again)", |c| {
        let (results, saved, again) =
            (as_tensors(c.get("results")), as_tensors(c.get("saved")), c.get("again").clone());
        let steps = move |back: &Back| Ok(as_tensors(&interp_of(back.host)?.invoke(&again, as_values(back.saved))?));
        let rule = Rule::Again { steps: Box::new(steps), quick: None, is_program: true };
        let recording = Recording::of_optional(&references(&results));
        Ok(Value::list(as_values(&finished(recording, &results, Derivative::of(rule, &references(&saved))))))
    });
}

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
            x.note_written();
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

fn optimisers(r: &mut Registry) {
    r.method("_state_holder()", |c| {
        c.interp.machine.count.has_optimizer.set(true);
        Ok(Value::opaque(State::default()))
    });
    r.method("_blend(a, kept, other, added)", |c| {
        let x = c.tensor("a")?;
        ops::elementwise::blend_into(&x, &c.tensor("other")?, [c.float("kept")?, c.float("added")?]).map(|()| x)
    });
    r.method("_follow_step(holder, parameters, state, temporary)", follow_step);
    r.method("_trained()", |c| {
        let count = &c.interp.machine.count;
        Ok(Value::tuple([count.last_value.take(), Value::list(count.modules.borrow().clone())]))
    });
    r.method("_free_batch()", |c| {
        c.interp.machine.count.has_loader.set(true);
        Ok(c.interp.launch.measuring.frees_batch.then(|| Dim::free(symbol!("batch"))))
    });
}
