use super::prelude::*;
use crate::error::Error;
use crate::fixes::edits::CallSite;
use crate::ops::{product, reshape};
use crate::syntax::Name;

pub static LINT: Lint = Lint {
    code: Code::LintAxisMismatch,
    means: "axes that only happen to be equal meet, or were merged in opposite orders",
    example: "b, t = 3, 3\nones((b, t)) * ones(b)",
    remedy: "add an axis or transpose",
    classes: &[Class::Elementwise, Class::Product, Class::Join],
    check,
    fixes: &[
        Guesser::take_batch_first,
        Guesser::new_axes,
        Guesser::undo_transposes,
        Guesser::transposes,
        other_repetition,
    ],
};

fn check(operation: &Operation) -> Option<Warning> {
    let (first, others) = operation.inputs.split_first()?;
    let with_first = others.iter().map(|other| (*first, *other));
    // The two options of a `where` meet each other too.
    let second_and_third = if let [second, third, ..] = *others { Some((second, third)) } else { None };
    for (a, b) in with_first.chain(second_and_third) {
        for (i, j) in meetings(operation, a, b) {
            if let Some(warning) = mismatch((a, &a.axes[i]), (b, &b.axes[j])) {
                return Some(warning.blame_axis(a, i).blame_axis(b, j).into());
            }
        }
    }
    None
}

/// The positions of the axes that must agree.
fn meetings(operation: &Operation, a: &Tensor, b: &Tensor) -> impl Iterator<Item = (usize, usize)> {
    let is_product = operation.op.class == Class::Product && a.rank() > 0 && b.rank() > 0;
    let summed = is_product.then(|| (a.rank() - 1, b.rank().saturating_sub(2)));
    let unaligned = match is_product {
        _ if operation.op == &product::DOT => usize::MAX,
        true => 2,
        false => 0,
    };
    let result = operation.result;
    let is_joined =
        move |axis| operation.op.class == Class::Join && result.rank() == a.rank() && result.size(axis) != a.size(axis);
    let aligned = (0..a.rank()).rev().zip((0..b.rank()).rev()).skip(unaligned);
    summed.into_iter().chain(aligned.filter(move |(axis, _)| !is_joined(*axis)))
}

fn mismatch((a, ours): (&Tensor, &Axis), (b, theirs): (&Tensor, &Axis)) -> Option<Error> {
    let are_named = ours.name.is_some() && theirs.name.is_some();
    let are_merged = ours.factors.is_some() && theirs.factors.is_some();
    if !(are_named || are_merged) || ours.size != theirs.size || ours.is_unit() {
        return None;
    }
    if let (Some(p), Some(q)) = (ours.name, theirs.name)
        && p != q
        && p.independent
        && q.independent
        && a.storage_id() != b.storage_id()
    {
        // It is a mistake only if one of the two has the other's name elsewhere.
        let (name, axis, x) =
            [(q, a), (p, b)].into_iter().find_map(|(name, x)| Some((name.symbol, place_of(name, x)?, x)))?;
        return Some(error!(
            Code::LintAxisMismatch,
            "{ours} meets {theirs}, which only happens to have its size; `{name}` is axis {axis} of {x}"
        ));
    }
    if !are_opposed(ours, theirs) {
        return None;
    }
    let (one, other) = (joined(ours.factors()), joined(theirs.factors()));
    let warning = error!(
        Code::LintAxisMismatch,
        "these axes were merged in different orders: one from [{one}], the other from [{other}]"
    );
    Some(warning.help("the sizes agree, but each position meets one from another item; merge both in the same order"))
}

fn place_of(name: &Name, x: &Tensor) -> Option<usize> {
    x.axes.iter().position(|axis| axis.name == Some(name))
}

/// Whether two names are factors of both, in opposite orders.
fn are_opposed(one: &Axis, other: &Axis) -> bool {
    let ordered_pairs = |axis: &Axis| {
        let long = axis.factors().iter().filter(|factor| !factor.is_unit());
        let names: Vec<_> = long.filter_map(|factor| factor.name).collect();
        names.iter().enumerate().flat_map(|(at, p)| names[at + 1..].iter().map(move |q| (*p, *q))).collect::<Vec<_>>()
    };
    let (ours, theirs) = (ordered_pairs(one), ordered_pairs(other));
    ours.iter().any(|&(p, q)| theirs.contains(&(q, p)) && !theirs.contains(&(p, q)) && !ours.contains(&(q, p)))
}

/// `tile` for `repeat`, or the other way round.
fn other_repetition(guesser: &Guesser) -> Option<()> {
    let step = guesser.past.iter().find(|step| step.op().is_any_of(&[&reshape::TILE, &reshape::REPEAT]))?;
    let call = CallSite::of(step.site)?;
    if step.op() == &reshape::REPEAT {
        return guesser.add([call.renamed("repeat the whole", "tile")]);
    }
    let mut fix = call.renamed("repeat each element", "repeat");
    if let [counts] = call.positional()[..]
        && let Some(each) = counts.items()
    {
        let axis = each.iter().position(|count| count.constant() != Some(1))?;
        fix.edits.push((counts.span, format!("{}, axis={axis}", each[axis].span.text())));
    }
    guesser.add([Fix::new(fix.purpose, call.node.focus(), fix.edits)])
}
