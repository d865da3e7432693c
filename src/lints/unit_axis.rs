use super::prelude::*;
use crate::op::Op;
use crate::ops::nn::activation::{LOG_SOFTMAX, SOFTMAX};
use crate::ops::reduce::{ARGMAX, ARGMIN, NANSTD, NANVAR, STD, VAR};
use crate::ops::view::SQUEEZE;

pub static LINT: Lint = Lint {
    code: Code::LintUnitAxis,
    means: "softmax, argmax or variance runs along a 1, or `squeeze` drops a batch of 1",
    example: "ones((4, 1)).argmax(axis=1)",
    remedy: "name the axis that you mean",
    classes: &[Class::Reduction, Class::Normalisation, Class::Reshape],
    check,
    fixes: &[other_axis],
};

fn check(operation: &Operation) -> Option<Warning> {
    if operation.op == &SQUEEZE { blind_squeeze(operation) } else { constant_result(operation) }
}

/// What an operation gives along an axis of one element, if that does not depend on the element.
fn always_gives(op: &Op) -> Option<u8> {
    if op == &SOFTMAX {
        return Some(1);
    }
    op.is_any_of(&[&LOG_SOFTMAX, &ARGMAX, &ARGMIN, &VAR, &STD, &NANVAR, &NANSTD]).then_some(0)
}

fn constant_result(operation: &Operation) -> Option<Warning> {
    let (op, always) = (operation.op, always_gives(operation.op)?);
    let (x, axes) = operation.reading.along.get()?;
    let axis = *axes.first()?;
    let is_single = x.rank() < 2 || x.axes[x.rank() - 2..].iter().all(Axis::is_unit);
    // Without inputs, `x` was made from a list in the call itself.
    if operation.inputs.is_empty() || is_single || !axes.iter().all(|axis| is_written_unit(&x.axes[*axis])) {
        return None;
    }
    let mut warning = error!(
        Code::LintUnitAxis,
        "`{}` runs along axis {axis}, which has size 1, so it always gives {always}", op.name
    );
    if op == &SOFTMAX && axis + 1 == x.rank() {
        warning = warning.help("if each score is a yes or no of its own, `sigmoid` gives its probability");
    }
    Some(warning.blame_axis(x, axis).into())
}

/// Whether it is 1 in every run, as the program inserts it or writes that 1 out.
fn is_written_unit(axis: &Axis) -> bool {
    let is_written =
        axis.made == Made::Inserted || (axis.made == Made::Given && axis.origin.is_some_and(has_literal_one));
    axis.is_unit() && axis.name.is_none() && is_written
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

fn blind_squeeze(operation: &Operation) -> Option<Warning> {
    let x = *operation.inputs.first()?;
    let first = x.axes.first()?;
    let is_unit_by_chance = first.is_unit() && (first.name.is_some() || first.made == Made::Clipped);
    let is_blind = operation.reading.along.get().is_none();
    if !is_blind || !is_unit_by_chance || x.rank() < operation.result.rank() + 2 {
        return None;
    }
    let warning = error!(
        Code::LintUnitAxis,
        "`squeeze` without an axis also drops the first one, {first}, which is 1 only this time"
    );
    Some(warning.blame_axis(x, 0).into())
}

fn other_axis(guesser: &Guesser) -> Option<()> {
    let (call, axes) = (guesser.call.as_ref()?, &guesser.error.operands.first()?.axes);
    let squeezes = guesser.error.op == Some(&SQUEEZE);
    let purpose = if squeezes { "say which axis goes" } else { "use an axis that has several elements" };
    let suits = |axis: &usize| if squeezes { *axis > 0 && axes[*axis].is_unit() } else { !axes[*axis].is_unit() };
    guesser.add((0..axes.len()).rev().filter(suits).map(|axis| call.with_axis(purpose, axis, guesser.dialect())))
}
