//! Warnings about axes of two operands that meet.

use super::{Class, Operation};
use crate::error::{Error, error, joined};
use crate::shape::{Axis, Made};
use crate::syntax::Name;
use crate::tensor::{Reduction, Tensor};
use std::rc::Rc;

/// Every two inputs, in both orders.
fn pairs<'a>(operation: &Operation<'a>) -> impl Iterator<Item = (&'a Tensor, &'a Tensor)> {
    let inputs = &operation.inputs[..operation.inputs.len().min(8)];
    inputs.iter().flat_map(move |a| inputs.iter().map(move |b| (*a, *b))).filter(|(a, b)| a.id != b.id)
}

/// Whether it is clear at a glance that no warning here applies: all of them need different ranks, names or factors.
pub fn is_plain(operation: &Operation) -> bool {
    let is_bare = |axis: &Axis| axis.name.is_none() && axis.factors.is_none();
    match *operation.inputs {
        [a, b] => a.rank() == b.rank() && a.axes.iter().all(is_bare),
        ref inputs => inputs.len() < 2,
    }
}

pub fn stretched_loss(operation: &Operation) -> Option<Error> {
    let [input, target, ..] = *operation.inputs else { return None };
    let mut roles = [("input", input, target), ("target", target, input)];
    // Where both are stretched, the one with a 1 of its own is the cause.
    roles.sort_by_key(|role| std::cmp::Reverse(role.1.rank()));
    roles.into_iter().filter(|each| each.1.rank() > 0).find_map(|(role, x, other)| {
        let own = |axis: usize| (axis + x.rank()).checked_sub(other.rank());
        let axis = (0..other.rank())
            .rev()
            .find(|&axis| !other.axes[axis].is_unit() && own(axis).is_none_or(|own| x.axes[own].is_unit()))?;
        let warning = error!(
            Code::LintOuterBroadcast,
            "this loss stretches its {role}: {x} is repeated {} times to fit {other}", other.axes[axis]
        );
        let warning = warning.help("a loss compares element by element, so both should have one shape");
        Some(warning.blame_axis(x, own(axis)).blame_axis(other, axis))
    })
}

/// `started` is the number of axes that had been made when the statement began.
pub fn outer_broadcast(operation: &Operation, started: u32) -> Option<Error> {
    pairs(operation).find_map(|(column, flat)| {
        let ([count, one, rest @ ..], [twin, others @ ..]) = (&column.axes[..], &flat.axes[..]) else { return None };
        let fits = matches!(rest.len(), 0 | 2)
            && one.is_unit()
            && count.size == twin.size
            && rest.iter().map(|axis| &axis.size).eq(others.iter().map(|axis| &axis.size));
        let (ours, theirs) = (column.lineage().filter(|_| fits)?, flat.lineage()?);
        let is_meant = (one.made == Made::Inserted && one.id > started)
            || ours.elements == theirs.elements
            || ours.is_range
            || theirs.is_range
            || count.name.zip(twin.name).is_some_and(|(a, b)| a != b)
            || count.size.at_most(1).is_certain();
        let result = joined(&operation.result.axes);
        (!is_meant).then(|| {
            error!(
                Code::LintOuterBroadcast,
                "{column} and {flat} broadcast to [{result}], which pairs every row with every other"
            )
            .help("if that is meant, insert the axis in this statement, or add `# tsr: allow(outer_broadcast)`")
            .blame_axis(column, 1)
            .blame_axis(flat, 0)
        })
    })
}

pub fn lost_axis(operation: &Operation) -> Option<(Error, Rc<Reduction>)> {
    pairs(operation).find_map(|(source, reduced)| {
        let reduction = reduced.lineage()?.reduction.as_ref()?;
        let ((right, own), is_source) = (reduction.moved, source.lineage()?.family == reduction.source_family);
        if !is_source || source.rank() != reduction.source_rank || reduced.axes[own].is_unit() {
            return None;
        }
        let wrong = own + source.rank() - reduced.rank();
        let warning = error!(
            Code::LintLostAxis,
            "this has one value for each position on axis {right}, but is applied along axis {wrong}"
        );
        Some((warning.blame_axis(source, wrong).blame_axis(reduced, own), reduction.clone()))
    })
}

/// The positions of the axes that must agree.
fn meetings(operation: &Operation, a: &Tensor, b: &Tensor) -> impl Iterator<Item = (usize, usize)> {
    let is_product = operation.class == Class::Product && a.rank().min(b.rank()) > 0;
    let inner = is_product.then(|| (a.rank() - 1, b.rank().saturating_sub(2)));
    let skipped = if operation.op == "dot" { usize::MAX } else { 2 * usize::from(is_product) };
    let is_joined = move |axis: usize| {
        operation.class == Class::Join
            && operation.result.rank() == a.rank()
            && operation.result.size(axis) != a.size(axis)
    };
    inner
        .into_iter()
        .chain((0..a.rank()).rev().zip((0..b.rank()).rev()).skip(skipped).filter(move |each| !is_joined(each.0)))
}

pub fn axis_mismatch(operation: &Operation) -> Option<Error> {
    let (first, others) = operation.inputs.split_first()?;
    let pairs = others.iter().map(|other| (*first, *other)).chain(others.first().copied().zip(others.get(1).copied()));
    pairs.flat_map(|(a, b)| meetings(operation, a, b).map(move |(i, j)| (a, i, b, j))).find_map(|(a, i, b, j)| {
        let (ours, theirs) = (&a.axes[i], &b.axes[j]);
        let warning = match (ours.name, theirs.name) {
            (None, _) | (_, None) if ours.factors.is_none() || theirs.factors.is_none() => return None,
            _ if ours.size != theirs.size || ours.is_unit() => return None,
            (Some(p), Some(q)) if p != q && p.independent && q.independent && a.storage_id() != b.storage_id() => {
                let place = |x: &Tensor, name: &Name| x.axes.iter().position(|axis| axis.name == Some(name));
                let (name, axis, x) =
                    place(a, q).map(|axis| (q, axis, a)).or_else(|| place(b, p).map(|axis| (p, axis, b)))?;
                error!(
                    Code::LintAxisMismatch,
                    "{ours} meets {theirs}, which only happens to have its size; `{}` is axis {axis} of {x}",
                    name.symbol
                )
            }
            _ if are_opposed(ours, theirs) => {
                let order = |axis: &Axis| joined(axis.factors());
                error!(
                    Code::LintAxisMismatch,
                    "these axes were merged in different orders: one from [{}], the other from [{}]",
                    order(ours),
                    order(theirs)
                )
                .help("the sizes agree, but each position meets one from another item; merge both in the same order")
            }
            _ => return None,
        };
        Some(warning.blame_axis(a, i).blame_axis(b, j))
    })
}

/// Whether two names are factors of both, in opposite orders.
fn are_opposed(one: &Axis, other: &Axis) -> bool {
    let ordered_pairs = |axis: &Axis| {
        let names: Vec<_> =
            axis.factors().iter().filter(|factor| !factor.is_unit()).filter_map(|factor| factor.name).collect();
        names.iter().enumerate().flat_map(|(at, p)| names[at + 1..].iter().map(move |q| (*p, *q))).collect::<Vec<_>>()
    };
    let (ours, theirs) = (ordered_pairs(one), ordered_pairs(other));
    ours.iter().any(|&(p, q)| theirs.contains(&(q, p)) && !theirs.contains(&(p, q)) && !ours.contains(&(q, p)))
}
