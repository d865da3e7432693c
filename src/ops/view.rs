//! Views that reorder, add and drop axes.

use super::axes::{AxisRef, distinct, require_rank};
use super::prelude::*;

pub static SQUEEZE: Op = Op::new("squeeze", Class::Reshape);
pub static EXPAND_DIMS: Op = Op::new("expand_dims", Class::Reshape);
pub static TRANSPOSE: Op = Op::new("transpose", Class::Reorder);
pub static SWAPAXES: Op = Op::new("swapaxes", Class::Reorder);
pub static MOVEAXIS: Op = Op::new("moveaxis", Class::Reorder);
pub static PERMUTE: Op = Op::new("permute", Class::Reorder);
pub static REVERSE_AXES: Op = Op::new("T", Class::Reorder);
pub static MATRIX_TRANSPOSE: Op = Op::new("mT", Class::Reorder);
pub static FROM_NUMPY: Op = Op::new("from_numpy", Class::Crossing);
pub static MOVE: Op = Op::new("to", Class::Crossing);
pub static TO_NUMPY: Op = Op::new("numpy", Class::Crossing);

/// A view with the axes `order` of `x`, where `None` inserts a 1. Any axis that is left out has size 1.
pub fn arranged(x: &Tensor, order: impl IntoIterator<Item = Option<usize>>) -> Result<Tensor> {
    let order: smallvec::SmallVec<[_; 6]> = order.into_iter().collect();
    let axes = order.iter().map(|from| from.map_or_else(Axis::inserted, |from| x.axes[from].clone())).collect();
    x.view(axes, |layout| {
        let axes = order.iter().map(|from| from.map_or((1, 0), |from| layout.axes[from])).collect();
        Some(Layout { offset: layout.offset, axes })
    })
    .map(|view| {
        let view = match x.extent() {
            Some(_) => view.walking(x, &[], &Vec::from_iter(order.iter().map(|from| Some(((*from)?, Dim::ONE))))),
            None => view,
        };
        view.strided(x, |strides| {
            order.iter().map(|from| from.map_or(Dim::ONE, |from| strides[from].clone())).collect()
        })
    })
}

pub fn permuted(x: &Tensor, order: impl IntoIterator<Item = usize>) -> Result<Tensor> {
    arranged(x, order.into_iter().map(Some))
}

pub fn reversed_axes(x: &Tensor) -> Result<Tensor> {
    if x.is_scalar() { Ok(x.clone()) } else { permuted(x, (0..x.rank()).rev()) }
}

pub fn transpose(x: &Tensor, perm: &[AxisRef]) -> Result<Tensor> {
    if perm.len() != x.rank() {
        let error = error!(
            Code::ShapePermutation,
            "the permutation lists {}, but {x} has {}",
            count(perm.len(), "axis"),
            x.rank()
        )
        .blame(x);
        return Err(match perm {
            [AxisRef::Number(a), AxisRef::Number(b)] if x.rank() > 2 => {
                error.help(format!("list every axis in its new order, or swap just two with `.swapaxes({a}, {b})`"))
            }
            _ => error.help("list every axis once, in its new order"),
        });
    }
    let order = distinct(perm, x, x.rank()).map_err(|mut error| {
        error.code = Code::ShapePermutation;
        error
    })?;
    permuted(x, order)
}

pub fn swapped(x: &Tensor, a: usize, b: usize) -> Result<Tensor> {
    permuted(
        x,
        (0..x.rank()).map(|axis| {
            if axis == a {
                b
            } else if axis == b {
                a
            } else {
                axis
            }
        }),
    )
}

pub fn matrix_transpose(x: &Tensor) -> Result<Tensor> {
    require_rank(x, 2, "mT")?;
    swapped(x, x.rank() - 2, x.rank() - 1)
}

pub fn moved(x: &Tensor, sources: &[usize], destinations: &[usize]) -> Result<Tensor> {
    if sources.len() != destinations.len() {
        let (sources, destinations) = (count(sources.len(), "axis"), count(destinations.len(), "place"));
        return Err(error!(Code::ShapeAxis, "cannot move {sources} to {destinations}").blame(x));
    }
    let mut others = (0..x.rank()).filter(|axis| !sources.contains(axis));
    let source =
        |place| destinations.iter().position(|&each| each == place).map(|at| sources[at]).or_else(|| others.next());
    arranged(x, (0..x.rank()).map(source))
}

/// Inserts axes of size 1, so that they are at `places` in the result.
pub fn expanded(x: &Tensor, places: &[usize]) -> Result<Tensor> {
    let mut own = 0..x.rank();
    arranged(x, (0..x.rank() + places.len()).map(|place| if places.contains(&place) { None } else { own.next() }))
}

/// Puts axes of size 1 in front, until there are `rank`.
pub fn padded_left(x: &Tensor, rank: usize) -> Result<Tensor> {
    if x.rank() >= rank { Ok(x.clone()) } else { expanded(x, &Vec::from_iter(0..rank - x.rank())) }
}

pub fn padded_right(x: &Tensor, rank: usize) -> Result<Tensor> {
    if x.rank() >= rank { Ok(x.clone()) } else { expanded(x, &Vec::from_iter(x.rank()..rank)) }
}

/// Drops the axes `dropped`, or all those of size 1. A free dim is then required not to be 1.
pub fn squeeze(x: &Tensor, dropped: Option<&[usize]>) -> Result<Tensor> {
    for &axis in dropped.unwrap_or_default() {
        require(x.size(axis).equals(1)).map_err(|why| {
            error!(Code::ShapeSqueeze, "cannot squeeze axis {axis}: its size is {}, not 1", x.axes[axis])
                .because(why)
                .blame_axis(x, axis)
        })?;
    }
    if dropped.is_none() && x.axes.iter().any(|axis| axis.size.depends_on_data()) {
        return Err(Error::unknowable());
    }
    if dropped.is_none() {
        for axis in x.axes.iter().filter(|axis| !axis.is_unit()) {
            require(axis.size.differs_from_one()).map_err(|_| Error::unknowable())?;
        }
    }
    permuted(x, (0..x.rank()).filter(|axis| !dropped.map_or(x.axes[*axis].is_unit(), |dropped| dropped.contains(axis))))
}
