//! Warnings about what an operation does to the axes of one operand.

use super::{Arg, Operation};
use crate::error::{Error, Fix, error, joined};
use crate::ops::index::Index;
use crate::shape::{Axis, Dim, Made, element_count};
use crate::syntax::ast::{ExprKind, Node};
use crate::value::Value;

/// Each axis and each factor of one, with the axis that it is in and the number of elements between its positions.
fn steps(axes: &[Axis]) -> Vec<(&Axis, usize, Dim)> {
    let mut steps = Vec::new();
    for (at, axis) in axes.iter().enumerate() {
        let after = element_count(&axes[at + 1..]);
        let factors = axis
            .factors
            .iter()
            .flat_map(|all| (0..all.len()).map(|own| (&all[own], at, &after * element_count(&all[own + 1..]))));
        steps.extend(factors.collect::<Vec<_>>().into_iter().chain([(axis, at, after)]));
    }
    steps
}

pub fn scramble(operation: &Operation) -> Option<Error> {
    let (x, result) = (*operation.inputs.first()?, operation.result);
    let given = operation.call?.spread("shape").ok().filter(|given| given.len() == result.rank())?;
    let stands_for = |size: &Value, axis: &Axis| match size {
        Value::Int(name, size) => {
            name.is_some() && *name == axis.name && axis.size.known() == i64::try_from(*size).ok()
        }
        Value::Size(own) => {
            own.size == axis.size && (own.id == axis.id || (own.name.is_some() && own.name == axis.name))
        }
        _ => false,
    };
    if !given.iter().any(|size| matches!(size, Value::Size(_) | Value::Int(Some(_), _))) {
        return None;
    }
    let (before, step_now) = (steps(&x.axes), |at: usize| element_count(&result.axes[at + 1..]));
    given.iter().enumerate().find_map(|(at, size)| {
        let meant = || before.iter().filter(|each| !each.0.is_unit() && stands_for(size, each.0));
        let is_kept = |(axis, _, step): &(&Axis, usize, Dim)| {
            (0..given.len()).any(|at| {
                stands_for(&given[at], axis) && (step_now(at).equals(step).is_certain() || step.depends_on_data())
            })
        };
        let (axis, owner, step) = meant().next().filter(|_| !meant().any(is_kept) && !x.count().is(0))?;
        let name = if axis.name.is_some() { axis.to_string() } else { format!("the {axis} of axis {owner}") };
        let warning = error!(
            Code::LintScramble,
            "this reshape scrambles the elements: neighbours along {name} were {step} apart, and now are {}",
            step_now(at)
        );
        Some(
            warning
                .help("a reshape never moves an axis, it only regroups the elements in their order")
                .blame_axis(x, *owner),
        )
    })
}

/// `x.view(-1, n)` passes with a wrong `n` whenever the whole batch divides by it.
pub fn mixed_samples(operation: &Operation) -> Option<Error> {
    let (x, result) = (*operation.inputs.first()?, operation.result);
    let (batch, sample) = x.axes.split_first().filter(|(_, sample)| !sample.is_empty())?;
    let (sample, row) = (element_count(sample).known()?, element_count(result.axes.get(1..)?).known()?);
    if sample.checked_rem(row)? == 0 || !operation.call?.spread("shape").ok()?.first()?.as_dim()?.is(-1) {
        return None;
    }
    // Plain matrices and ranges are regrouped on purpose.
    let (is_free, rank) = (batch.size.known().is_none() && !batch.size.depends_on_data(), x.rank().max(result.rank()));
    let is_batch = (is_free || x.rank() > 3 || (x.is_torch() && rank > 2)) && !x.lineage()?.is_range;
    // Whole samples are often gathered on a new axis, or put back together after they were merged into the batch.
    let is_gathering = row % sample == 0 && (result.rank() > 2 || x.rank() == 2 || batch.factors.is_some());
    (is_batch && !is_gathering).then(|| {
        let (before, after) = (&batch.size, result.size(0));
        error!(
            Code::LintMixedSamples,
            "this reshape mixes the samples: each has {sample} elements, but a row takes {row}"
        )
        .help(format!("the -1 makes up for it, and turns the first size from {before} into {after}"))
        .blame(x)
    })
}

/// Whether a 1 is written among the sizes of this call or type, or as a list of one item.
fn has_literal_one(node: Node) -> bool {
    match &node.kind {
        ExprKind::Int(size) => *size == 1,
        ExprKind::List(items) if items.len() == 1 => true,
        ExprKind::Call(_, arguments) => arguments.iter().any(|argument| has_literal_one(argument.value)),
        ExprKind::Index(_, inside) => has_literal_one(inside),
        _ => node.items().is_some_and(|items| items.iter().any(|item| has_literal_one(item))),
    }
}

pub fn unit_axis(operation: &Operation) -> Option<Error> {
    let always = match operation.op {
        "softmax" => "1",
        "log_softmax" | "argmax" | "argmin" | "var" | "std" | "nanvar" | "nanstd" => "0",
        _ => return None,
    };
    let is_written = |axis: &Axis| {
        axis.made == Made::Inserted || (axis.made == Made::Given && axis.origin.is_some_and(has_literal_one))
    };
    let is_suspect = |axis: &Axis| axis.is_unit() && axis.name.is_none() && is_written(axis);
    operation.inputs.first().filter(|x| {
        x.rank() > 1 && x.axes.iter().any(is_suspect) && !x.axes[x.rank() - 2..].iter().all(Axis::is_unit)
    })?;
    let (x, axes) = operation.selected_axes().filter(|(x, axes)| axes.iter().all(|axis| is_suspect(&x.axes[*axis])))?;
    let axis = *axes.first()?;
    let mut warning = error!(
        Code::LintUnitAxis,
        "`{}` runs along axis {axis}, which has size 1, so it always gives {always}", operation.op
    );
    warning.help = (operation.op == "softmax" && axis + 1 == x.rank())
        .then(|| "if each score is a yes or no of its own, `sigmoid` gives its probability".into());
    Some(warning.blame_axis(&x, axis))
}

pub fn blind_squeeze(operation: &Operation) -> Option<Error> {
    let x = *operation.inputs.first().filter(|_| operation.call.is_some_and(|call| !call.has("axis")))?;
    let first =
        x.axes.first().filter(|first| first.is_unit() && (first.name.is_some() || first.made == Made::Clipped))?;
    let warning = || {
        error!(
            Code::LintUnitAxis,
            "`squeeze` without an axis also drops the first one, {first}, which is 1 only this time"
        )
    };
    (x.rank() > operation.result.rank() + 1).then(|| warning().blame_axis(x, 0))
}

pub fn empty_mean(operation: &Operation) -> Option<Error> {
    let may_be_empty = operation.inputs.first().is_none_or(|x| x.axes.iter().any(|axis| axis.size.is(0)));
    let (x, axes) = (may_be_empty
        && matches!(operation.op, "mean" | "var" | "std" | "average" | "nanmean" | "nanvar" | "nanstd"))
    .then(|| operation.selected_axes())??;
    let axis = axes.into_iter().find(|axis| x.size(*axis).is(0))?;
    Some(
        error!(Code::LintEmptyMean, "`{}` of no elements is NaN: axis {axis} has size 0", operation.op)
            .blame_axis(&x, axis),
    )
}

/// `args` start with the tensor and its index.
pub fn index_moves_axis(args: &[Arg]) -> Option<Error> {
    let [Arg { value: Value::Tensor(x), .. }, Arg { value: key @ Value::Tuple(parts), .. }, ..] = args else {
        return None;
    };
    let may_have_array = !x.is_torch()
        && parts.items.len() > 2
        && parts.items.iter().any(|part| matches!(part, Value::Tensor(_) | Value::List(_) | Value::Tuple(_)));
    let indices = may_have_array.then(|| key.to_indices().ok())??;
    let positions = |test: fn(&Index) -> bool| (0..indices.len()).filter(|at| test(&indices[*at])).collect::<Vec<_>>();
    let slices = positions(|index| matches!(index, Index::Slice(_) | Index::Ellipsis));
    let [array] = positions(|index| matches!(index, Index::Array(_)))[..] else { return None };
    let is_apart =
        |integer: &usize| slices.iter().any(|slice| (array.min(*integer)..array.max(*integer)).contains(slice));
    let moves = slices.first().is_some_and(|first| *first < array)
        && positions(|index| matches!(index, Index::At(_))).iter().any(is_apart);
    let mut warning =
        moves.then(|| error!(Code::LintIndexMovesAxis, "the axis that the index array selects moves to the front"))?;
    warning.proposals.extend(args[1].node.and_then(|key| index_twice(key, &indices)));
    Some(warning.help("an integer counts as an index array too, and NumPy moves their axis first when a slice stands between them").blame(x))
}

/// The integers first, and the rest in brackets of their own.
fn index_twice(key: Node, indices: &[Index]) -> Option<Fix> {
    let parts = key
        .items()
        .filter(|parts| parts.len() == indices.len() && !indices.iter().any(|index| matches!(index, Index::NewAxis)))?;
    let written = || parts.iter().map(|part| part.span.text()).zip(indices);
    let integers =
        joined(written().map(|(text, index)| if matches!(index, Index::At(_) | Index::Ellipsis) { text } else { ":" }));
    let others = joined(written().filter(|(_, index)| !matches!(index, Index::At(_))).map(|(text, _)| text));
    let brackets =
        key.span.source.text[..key.span.start()].rfind('[').zip(key.span.source.text[key.span.end()..].find(']'));
    let whole = brackets.map(|(open, close)| key.span.source.span(open, key.span.end() + close + 1))?;
    Some(Fix::new(
        "index in two steps",
        whole,
        vec![(key.span, format!("{}][{others}", integers.trim_end_matches(", :")))],
    ))
}
