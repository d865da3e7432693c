//! Products that pair up axes of two tensors.

use super::axes::{AxisRef, require_rank, require_same};
use super::broadcast::broadcast_leading;
use super::index::{Index, along};
use super::prelude::*;
use super::product::{contract, dot, matmul};
use super::reshape::{ravel, regrouped};
use super::view::{expanded, moved, padded_left};

pub static TENSORDOT: Op = Op::new("tensordot", Class::Other).needing(Needs::ALIKE);

fn require_pair(name: &str, a: (&Tensor, usize), b: (&Tensor, usize)) -> Result<Axis> {
    require_same(a, b, Code::ShapeMatmul, |left, right| {
        format!(
            "`{name}` pairs axis {} of the left, of size {left}, with axis {} of the right, of size {right}",
            a.1, b.1
        )
    })
}

pub fn tensordot(a: &Tensor, a_axes: &[usize], b: &Tensor, b_axes: &[usize]) -> Result<Tensor> {
    if a_axes.len() != b_axes.len() {
        let (left, right) = (count(a_axes.len(), "axis"), b_axes.len());
        return Err(error!(Code::ShapeAxis, "cannot pair {left} of the left with {right} of the right")
            .blame(a)
            .blame(b));
    }
    a_axes
        .iter()
        .zip(b_axes)
        .try_for_each(|(&left, &right)| require_pair("tensordot", (a, left), (b, right)).map(drop))?;
    contract(a, a_axes, b, b_axes)
}

pub fn inner(a: &Tensor, b: &Tensor) -> Result<Tensor> {
    let (Some(left), Some(right)) = (a.rank().checked_sub(1), b.rank().checked_sub(1)) else { return dot(a, b) };
    require_pair("inner", (a, left), (b, right))?;
    contract(a, &[left], b, &[right])
}

pub fn outer(a: &Tensor, b: &Tensor) -> Result<Tensor> {
    expanded(&ravel(a)?, &[1])?.mul(ravel(b)?.contiguous()?)
}

pub fn kron(a: &Tensor, b: &Tensor) -> Result<Tensor> {
    let rank = a.rank().max(b.rank());
    let (a, b) = (padded_left(a, rank)?, padded_left(b, rank)?);
    let spaced = |x: &Tensor, first: usize| expanded(x, &Vec::from_iter((first..2 * rank).step_by(2)));
    let axes = a.axes.iter().zip(&b.axes).map(|(block, within)| Axis::merged(&[block.clone(), within.clone()]));
    Ok(regrouped(&spaced(&a, 1)?.mul(spaced(&b, 0)?)?, axes.collect())?.scalar_if_rank_0())
}

/// Moves the axis of the vectors to the end.
fn vectors(x: &Tensor, axis: &AxisRef, name: &str) -> Result<Tensor> {
    require_rank(x, 1, name)?;
    let axis = axis.of(x)?;
    if axis + 1 == x.rank() { Ok(x.clone()) } else { moved(x, &[axis], &[x.rank() - 1]) }
}

pub fn vecdot(a: &Tensor, b: &Tensor, axis: &AxisRef) -> Result<Tensor> {
    let (left, right) = (vectors(a, axis, "vecdot")?, vectors(b, axis, "vecdot")?);
    require_pair("vecdot", (a, axis.of(a)?), (b, axis.of(b)?))?;
    let axes = broadcast_leading(&[&left, &right], 1, "pair the vectors")?;
    let products =
        matmul(&expanded(&super::complex::conjugate(&left)?, &[a.rank() - 1])?, &expanded(&right, &[b.rank()])?)?;
    Ok(regrouped(&products, axes)?.scalar_if_rank_0())
}

/// `axes` says where the vectors lie in `a`, in `b` and in the result. Vectors of 2 elements lie in a plane.
pub fn cross(a: &Tensor, b: &Tensor, axes: [&AxisRef; 3]) -> Result<Tensor> {
    let sides = [vectors(a, axes[0], "cross")?, vectors(b, axes[1], "cross")?];
    let is_planar = |x: &Tensor| x.size(x.rank() - 1).is(2);
    for x in sides.iter().filter(|x| !is_planar(x)) {
        let last = x.rank() - 1;
        require(x.size(last).equals(3)).map_err(|why| {
            error!(Code::ShapeCross, "a cross product needs vectors of 2 or 3 elements, not {}", x.axes[last])
                .because(why)
                .blame_axis(x, last)
        })?;
    }
    broadcast_leading(&[&sides[0], &sides[1]], 1, "pair the vectors")?;
    let part = |side: usize, at: usize| match &sides[side] {
        x if at == 2 && is_planar(x) => super::create::zeros(x.dtype, x.axes[..x.rank() - 1].into()),
        x => along(x, x.rank() - 1, Index::At(at.into())),
    };
    let minor = |i, j| part(0, i)?.mul(part(1, j)?)?.sub(part(0, j)?.mul(part(1, i)?)?);
    if sides.iter().all(is_planar) {
        return minor(0, 1);
    }
    let product =
        super::join::stack(&[minor(1, 2)?, minor(2, 0)?, minor(0, 1)?], &AxisRef::Number(-1))?.contiguous()?;
    moved(
        &product,
        &[product.rank() - 1],
        &[axes[2].of(&product).or_else(|error| match axes[2] {
            AxisRef::Name(_) => Ok(product.rank() - 1),
            AxisRef::Number(_) => Err(error),
        })?],
    )
}
