//! Activations.

use super::{along, widely};
use crate::ops::elementwise::choose;
use crate::ops::prelude::*;
use crate::ops::reduce::{Over, reduce, sum};
use crate::ops::view::moved;
use std::f64::consts::{FRAC_1_SQRT_2, PI};

pub static SOFTMAX: Op = Op::new("softmax", Class::Normalisation).needing(Needs::Floats);
pub static LOG_SOFTMAX: Op = Op::new("log_softmax", Class::Normalisation).needing(Needs::Floats);
pub static RELU: Op = Op::new("relu", Class::Elementwise).needing(Needs::Reals);
pub static LEAKY_RELU: Op = Op::new("leaky_relu", Class::Elementwise).needing(Needs::Floats);
pub static GELU: Op = Op::new("gelu", Class::Elementwise).needing(Needs::Floats);
pub static SILU: Op = Op::new("silu", Class::Elementwise).needing(Needs::Floats);
pub static SIGMOID: Op = Op::new("sigmoid", Class::Elementwise);

/// `x` without the greatest of each lane, so that `exp` cannot overflow. A scalar is a lane of its own.
fn shifted(x: &Tensor, axis: usize) -> Result<(Tensor, Over)> {
    let over = if x.rank() == 0 { Over::all(x) } else { along(axis) };
    let greatest =
        if over.count(x).at_least(1).is_certain() { reduce(&ufunc::MAXIMUM, x, &over, None)? } else { x.clone() };
    Ok((x.sub(greatest)?, over))
}

pub fn softmax(x: &Tensor, axis: usize) -> Result<Tensor> {
    widely(x, |x| {
        let last = x.rank().saturating_sub(1);
        let turned = |x: &Tensor, from, to| if axis >= last { Ok(x.clone()) } else { moved(x, &[from], &[to]) };
        let lanes = turned(x, axis, last)?;
        // The greatest, the difference, its power, the sum and the quotient.
        crate::tensor::charge(|| x.count() * 5);
        let weights = Tensor::compute_all(x.dtype, lanes.axes.clone(), &[&lanes], |views, out| {
            kernels::softmax_runs(&views[0], views[0].layout.row().0, out)
        })?;
        if axis >= last {
            Ok(weights)
        } else {
            Ok(turned(&weights, last, axis)?.copied(x.dtype)?.with_axes(x.axes.clone()))
        }
    })
}

pub fn log_softmax(x: &Tensor, axis: usize) -> Result<Tensor> {
    widely(x, |x| {
        let (x, over) = shifted(x, axis)?;
        x.sub(sum(&x.apply(&ufunc::EXP)?, &over)?.apply(&ufunc::LOG)?)
    })
}

pub fn relu(x: &Tensor) -> Result<Tensor> {
    x.combine(&ufunc::MAXIMUM, 0)
}

pub fn leaky_relu(x: &Tensor, slope: &Tensor) -> Result<Tensor> {
    widely(x, |x| choose(&x.combine(&ufunc::GREATER, 0.0)?, x, &x.mul(slope)?))
}

pub fn sigmoid(x: &Tensor) -> Result<Tensor> {
    widely(x, |x| {
        Tensor::from(1.0).div(x.apply(&ufunc::NEGATIVE)?.spent().apply(&ufunc::EXP)?.spent().add(1.0)?.spent())
    })
}

pub fn silu(x: &Tensor) -> Result<Tensor> {
    widely(x, |x| x.mul(sigmoid(x)?.spent()))
}

pub fn gelu(x: &Tensor, by_tanh: bool) -> Result<Tensor> {
    widely(x, |x| {
        let gate = match by_tanh {
            true => x.mul(x)?.mul(0.044715)?.add(1.0)?.mul(x)?.mul((2.0 / PI).sqrt())?.apply(&ufunc::TANH)?,
            false => x.mul(FRAC_1_SQRT_2)?.apply(&ufunc::ERF)?,
        };
        gate.spent().add(1.0)?.spent().mul(0.5)?.spent().mul(x)
    })
}
