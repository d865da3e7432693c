//! Norms of vectors and matrices.

use super::elementwise::root_of_sum;
use super::linalg::singular_values;
use super::prelude::*;
use super::reduce::{Over, reduce, sum};
use super::{reshape::regrouped, view::moved};

pub static NORM: Op = Op::new("norm", Class::Reduction);

#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    /// The root of the sum of squares, over any number of axes.
    Euclidean,
    Frobenius,
    Nuclear,
    Power(f64),
}

/// The greatest of sizes for a positive order, else the least.
fn extreme(sizes: &Tensor, over: &Over, order: f64) -> Result<Tensor> {
    match order > 0.0 {
        true if over.count(sizes).is(0) => sum(sizes, over),
        true => reduce(&ufunc::MAXIMUM, sizes, over, None),
        false => reduce(&ufunc::MINIMUM, sizes, over, None),
    }
}

/// For a matrix norm, `over` has the rows first.
pub fn norm(x: &Tensor, order: Order, over: &Over) -> Result<Tensor> {
    let floats = if x.dtype.is_complex() { x.apply(&ufunc::ABSOLUTE)? } else { x.cast(x.dtype.or_f64())? };
    let sizes = || floats.apply(&ufunc::ABSOLUTE);
    let along = |axis| Over { axes: vec![axis], keepdims: true };
    let mut sorted = over.clone();
    sorted.axes.sort_unstable();
    let result = match (order, &over.axes[..]) {
        (Order::Euclidean, _) | (Order::Frobenius, [_, _]) | (Order::Power(2.0), [_]) => {
            root_of_sum(&sum(&floats.mul(&floats)?, &sorted)?, 2.0)?
        }
        (Order::Power(0.0), [_]) => sum(&floats.combine(&ufunc::NOT_EQUAL, 0.0)?.cast(floats.dtype)?, over)?,
        (Order::Power(p), [_]) if p.is_infinite() => extreme(&sizes()?, over, p)?,
        (Order::Power(p), [_]) => root_of_sum(&sum(&sizes()?.combine(&ufunc::POWER, p)?, over)?, p)?,
        (Order::Power(p), &[rows, columns]) if p.abs() == 1.0 || p.is_infinite() => {
            extreme(&sum(&sizes()?, &along(if p.is_infinite() { columns } else { rows }))?, &sorted, p)?
        }
        (Order::Nuclear | Order::Power(2.0 | -2.0), [_, _]) => {
            let values = singular_values(&moved(x, &over.axes, &[x.rank() - 2, x.rank() - 1])?)?;
            let last = along(values.rank() - 1);
            if let Order::Power(p) = order { extreme(&values, &last, p)? } else { sum(&values, &last)? }
        }
        (_, [_]) => fail!(Code::ValueArgument, "'fro' and 'nuc' are norms of matrices, and this is a norm of vectors"),
        (_, [_, _]) => fail!(Code::ValueArgument, "the order of a matrix norm is 'fro', 'nuc', ±1, ±2 or ±inf"),
        (_, axes) => {
            let error = error!(Code::ShapeRank, "a norm with an order is over 1 or 2 axes, not {}", axes.len());
            return Err(error.help("choose them with `axis=`").blame(x));
        }
    };
    Ok(regrouped(&result, over.remaining(x))?.scalar_if_rank_0())
}
