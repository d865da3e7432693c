//! The gradients of reductions and running totals.

use super::{Over, scan, sum};
use crate::ops::axes::AxisRef;
use crate::ops::broadcast::broadcast_to;
use crate::ops::create::full;
use crate::ops::elementwise::only_where;
use crate::ops::index::narrowed;
use crate::ops::join::concat;
use crate::ops::prelude::*;
use crate::ops::reshape::regrouped;
use crate::ops::resize::axes_with;
use crate::ops::shift::flip;
use crate::ops::view::{expanded, moved};
use kernels::ufunc::{Id, Ufunc};

impl Over {
    /// A result or its gradient, with the axes that were reduced as 1s.
    fn restored(&self, result: &Tensor) -> Result<Tensor> {
        if self.keepdims || self.axes.is_empty() { Ok(result.clone()) } else { expanded(result, &self.axes) }
    }
}

pub(super) fn of_mean(x: &Tensor, over: &Over) -> Derivative {
    let (count, over) = (over.count(x), over.clone());
    Derivative::each(&[], move |back, g, _| broadcast_to(&over.restored(&g.div(&count)?)?, back.axes(0).clone()))
        .passing(Passing::Always)
}

pub(super) fn of_reduction(ufunc: &Ufunc, x: &Tensor, over: &Over, result: &Tensor) -> Derivative {
    let (over, saved) = (over.clone(), [Some(x), Some(result)]);
    match ufunc.id {
        Id::ADD => Derivative::each(&[], move |back, g, _| broadcast_to(&over.restored(g)?, back.axes(0).clone()))
            .passing(Passing::Always),
        // Ties share the gradient evenly.
        Id::MAXIMUM | Id::MINIMUM | Id::FMAX | Id::FMIN => Derivative::each(&saved, move |back, g, _| {
            let (x, extreme) = (back.saved(0)?, over.restored(back.saved(1)?)?);
            let ties = sum(&x.combine(&ufunc::EQUAL, &extreme)?.cast(g.dtype)?, &over.kept())?;
            only_where(&over.restored(g)?.div(ties)?, x, &ufunc::EQUAL, extreme)
        }),
        Id::MULTIPLY => Derivative::each(&saved, move |back, g, _| {
            product_of_the_others(&back.saved(0)?.cast(g.dtype)?, &over)?.mul(over.restored(g)?)
        }),
        Id::LOGADDEXP => Derivative::each(&saved, move |back, g, _| {
            back.saved(0)?.sub(over.restored(back.saved(1)?)?)?.apply(&ufunc::EXP)?.mul(over.restored(g)?)
        }),
        _ => Derivative::missing(),
    }
}

/// The product of all that come before each element along `axis`.
fn product_before(x: &Tensor, axis: usize) -> Result<Tensor> {
    let one = full(x.dtype, axes_with(x, axis, Axis::new(1)), &1.0.into())?;
    let shifted =
        narrowed(&concat(&[one, x.clone()], &AxisRef::Number(axis as i64))?, axis, &Dim::ZERO, x.axes[axis].clone())?;
    scan(&ufunc::MULTIPLY, &shifted, axis, None)
}

/// Dividing the whole product by each element would fail at zeros.
fn product_of_the_others(x: &Tensor, over: &Over) -> Result<Tensor> {
    let (lanes, last) = (over.lanes(x)?, x.rank() - over.axes.len());
    let others = product_before(&lanes, last)?.mul(flip(&product_before(&flip(&lanes, &[last])?, last)?, &[last])?)?;
    moved(&regrouped(&others, over.moved_last(x)?.axes.clone())?, &Vec::from_iter(last..x.rank()), &over.axes)
}

pub(super) fn of_scan(ufunc: &Ufunc, x: &Tensor, axis: usize, result: &Tensor) -> Derivative {
    match ufunc.id {
        Id::ADD => {
            Derivative::each(&[], move |_, g, _| flip(&scan(&ufunc::ADD, &flip(g, &[axis])?, axis, None)?, &[axis]))
        }
        Id::MULTIPLY => Derivative::each(&[Some(x), Some(result)], move |back, g, _| {
            let x = back.saved(0)?.cast(g.dtype)?;
            product_before(&x, axis)?.mul(weighted_from_the_end(g, axis, |at| place(&x, axis, at + 1))?)
        }),
        Id::LOGADDEXP => Derivative::each(&[Some(x), Some(result)], move |back, g, _| {
            let totals = back.saved(1)?;
            let ratio = |at: usize| place(totals, axis, at)?.sub(place(totals, axis, at + 1)?)?.apply(&ufunc::EXP);
            back.saved(0)?.sub(totals)?.apply(&ufunc::EXP)?.mul(weighted_from_the_end(g, axis, ratio)?)
        }),
        _ => Derivative::missing(),
    }
}

fn place(x: &Tensor, axis: usize, at: usize) -> Result<Tensor> {
    narrowed(x, axis, &at.into(), Axis::new(1))
}

/// Each element, plus its `weight` times the total of the next.
fn weighted_from_the_end(g: &Tensor, axis: usize, weight: impl Fn(usize) -> Result<Tensor>) -> Result<Tensor> {
    let mut totals: Vec<Tensor> = Vec::new();
    for at in (0..g.axes[axis].len()).rev() {
        let own = place(g, axis, at)?;
        totals.push(totals.last().map_or(Ok(own.clone()), |later| later.mul(weight(at)?)?.add(own))?);
    }
    totals.reverse();
    if totals.is_empty() { Ok(g.clone()) } else { concat(&totals, &AxisRef::Number(axis as i64)) }
}
