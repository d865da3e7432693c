//! Operations whose gradient is written in tsr, by the library or by the program.

use super::{interp_of, tensor_in};
use crate::library::prelude::*;
use crate::tensor::{Back, Derivative, Input, Recording, Rule, Saving, Tensors, saving_at_most};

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

pub fn register(r: &mut Registry) {
    r.method("_whole(function, *inputs, gradient=None, keeps_result=False)", whole);
    // For `autograd.Function`. `backward` gets the gradients, what was saved, and which inputs need one.
    r.method("_recorded(results, inputs, saved, backward, fills_gaps)", |c| {
        let [results, inputs, saved] = ["results", "inputs", "saved"].map(|name| as_tensors(c.get(name)));
        let (backward, types) =
            (c.get("backward").clone(), Vec::from_iter(results.iter().map(|each| Input::of(each.as_ref()))));
        let types = Vec::from_iter(
            types.into_iter().zip(&results).map(|(own, given)| given.as_ref().map(|_| Input { edge: None, ..own })),
        );
        let fills_gaps = c.flag("fills_gaps")?;
        let formula = move |back: &Back| {
            let has_data = back.gradients.iter().flatten().all(Tensor::has_data);
            let zeros =
                |own: &Input| if has_data { ops::create::zeros(own.dtype, own.axes.clone()) } else { own.blank() };
            let mut gradients = Vec::new();
            for (gradient, own) in back.gradients.iter().zip(&types) {
                let filled = own
                    .as_ref()
                    .filter(|_| fills_gaps && gradient.is_none())
                    .map(|own| zeros(own).map(|zeros| own.adopted(zeros)));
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
