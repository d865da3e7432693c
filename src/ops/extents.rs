//! What arithmetic leaves known of the values of integer tensors that have no data.

use super::prelude::*;
use crate::tensor::Extent;
use kernels::ufunc::{Id, Ufunc};

/// The one value of a tensor without axes, unless that depends on data.
fn number(x: &Tensor) -> Option<Dim> {
    if x.rank() > 0 { None } else { x.dims()?.pop().filter(|value| !value.depends_on_data()) }
}

/// The first element and the steps of an operand, when it is broadcast to this rank.
fn ramp(x: &Tensor, rank: usize) -> Option<(Dim, Vec<Dim>)> {
    let Some(Extent::Ramp { first, steps }) = x.extent() else { return Some((number(x)?, vec![Dim::ZERO; rank])) };
    let own = x.axes.iter().zip(steps).map(|(axis, step)| if axis.is_unit() { Dim::ZERO } else { step.clone() });
    Some((first.clone(), std::iter::repeat_n(Dim::ZERO, rank - x.rank()).chain(own).collect()))
}

fn ramp_after(ufunc: &Ufunc, inputs: &[&Tensor], rank: usize) -> Option<Extent> {
    let scaled = |x: &Tensor, factor: &Dim| {
        let (first, steps) = ramp(x, rank)?;
        Some((first * factor, Vec::from_iter(steps.iter().map(|step| step * factor))))
    };
    let sum = |a: (Dim, Vec<Dim>), b: (Dim, Vec<Dim>)| (a.0 + b.0, a.1.iter().zip(b.1).map(|(a, b)| a + b).collect());
    let (first, steps) = match (ufunc.id, inputs) {
        (Id::ADD, [a, b]) => sum(ramp(a, rank)?, ramp(b, rank)?),
        (Id::SUBTRACT, [a, b]) => sum(ramp(a, rank)?, scaled(b, &Dim::Int(-1))?),
        (Id::MULTIPLY, [x, factor] | [factor, x]) if let Some(factor) = number(factor) => scaled(x, &factor)?,
        (Id::NEGATIVE, [x]) => scaled(x, &Dim::Int(-1))?,
        _ => return None,
    };
    Some(Extent::Ramp { first, steps })
}

/// A function that never falls, or never rises, takes the ends to the ends.
fn ends_after(ufunc: &Ufunc, a: &Tensor, b: &Tensor) -> Option<Extent> {
    let function = super::elementwise::on_dims(ufunc)?;
    let [one, other] = match (number(a), number(b), ufunc.id) {
        (.., Id::REMAINDER) => return None,
        (_, Some(b), _) => a.ends_without_data()?.map(|end| function(&end, &b)),
        (Some(a), _, id) if id != Id::FLOOR_DIVIDE => b.ends_without_data()?.map(|end| function(&a, &end)),
        _ => return None,
    };
    let falls = other.at_most(&one).is_certain();
    (falls || one.at_most(&other).is_certain()).then_some(Extent::Between(if falls {
        [other, one]
    } else {
        [one, other]
    }))
}

/// Of the result of an element-wise function, which has this rank.
pub fn after(ufunc: &Ufunc, inputs: &[&Tensor], rank: usize) -> Option<Extent> {
    inputs.iter().find_map(|input| input.extent())?;
    ramp_after(ufunc, inputs, rank).or_else(|| ends_after(ufunc, inputs[0], inputs.get(1)?))
}
