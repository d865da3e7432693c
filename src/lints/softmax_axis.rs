use super::prelude::*;
use crate::error::Role;
use crate::ops::nn::loss::{CROSS_ENTROPY, NLL_LOSS};

pub static LINT: Lint = Lint {
    code: Code::LintSoftmaxAxis,
    means: "a softmax runs over the batch, and a loss takes its result for the chances of classes",
    example: "cross_entropy(log_softmax(f32[batch, 3], 0), i64[batch])",
    remedy: "run it over the classes",
    classes: &[Class::Classification],
    check,
    fixes: &[over_the_classes],
};

fn check(operation: &Operation) -> Option<Warning> {
    let scores = operation.inputs.first().filter(|_| operation.op.is_any_of(&[&CROSS_ENTROPY, &NLL_LOSS]))?;
    let softmax = scores.lineage()?.squashing.as_ref()?;
    let (along, classes) = (softmax.axis.as_ref()?, scores.axes.get(1)?);
    if !along.is_batch() || classes.id == along.id {
        return None;
    }
    let name = softmax.op.name;
    let warning =
        error!(Code::LintSoftmaxAxis, "these scores went through a `{name}` over the batch, not over the classes");
    let warning = warning.label(softmax.site.focus(), Role::Note, format!("it runs over {along}"));
    Some(warning.help(format!("run it over the axis of the {classes} classes, as with `dim=1`")).blame(scores).into())
}

fn over_the_classes(guesser: &Guesser) -> Option<()> {
    let softmax = guesser.past.iter().find(|step| step.op().class == Class::Normalisation)?;
    let call = crate::fixes::edits::CallSite::of(softmax.layer.as_ref().map_or(softmax.site, |layer| layer.site))?;
    let given = if softmax.layer.is_some() { call.argument(0) } else { call.positional().first().copied() };
    let names = guesser.dialect().spells(["axis", "dim"], ["dim", "axis"]);
    guesser.add([call.with_argument("run it over the classes", &names, given, "1")])
}
