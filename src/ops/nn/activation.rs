//! Activations.

use super::{along, widely};
use crate::ops::elementwise::{choose, only_where};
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

/// Records `forward` as one operation that saves only its result. `slope` gets the gradient and that.
fn by_result(
    x: &Tensor,
    forward: impl FnOnce(&Tensor) -> Result<Tensor>,
    slope: impl Fn(&Tensor, &Tensor) -> Result<Tensor> + 'static,
) -> Result<Tensor> {
    let recording = Recording::of(&[x]);
    Ok(recording.finish(forward(x)?, |y| Derivative::each(&[Some(y)], move |back, g, _| slope(g, back.saved(0)?))))
}

/// As `by_result`, for one that saves only its input.
fn by_input(
    x: &Tensor,
    forward: impl FnOnce(&Tensor) -> Result<Tensor>,
    slope: impl Fn(&Tensor, &Tensor) -> Result<Tensor> + 'static,
) -> Result<Tensor> {
    let recording = Recording::of(&[x]);
    let derive = |_: &Tensor| Derivative::each(&[Some(x)], move |back, g, _| slope(g, back.saved(0)?));
    Ok(recording.finish(widely(x, forward)?, derive))
}

/// A scalar is a lane of its own.
fn lane_of(x: &Tensor, axis: usize) -> Over {
    if x.rank() == 0 { Over::all(x) } else { along(axis) }
}

/// `x` without the greatest of each lane, so that `exp` cannot overflow.
fn shifted(x: &Tensor, axis: usize) -> Result<(Tensor, Over)> {
    let over = lane_of(x, axis);
    let greatest =
        if over.count(x).at_least(1).is_certain() { reduce(&ufunc::MAXIMUM, x, &over, None)? } else { x.clone() };
    Ok((x.sub(greatest)?, over))
}

pub fn softmax(x: &Tensor, axis: usize) -> Result<Tensor> {
    by_result(x, |x| weights(x, axis), move |g, y| g.sub(sum(&g.mul(y)?, &lane_of(y, axis))?)?.spent().mul(y))
}

fn weights(x: &Tensor, axis: usize) -> Result<Tensor> {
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
    let steps = |x: &Tensor| {
        let (x, over) = shifted(x, axis)?;
        let total = sum(&x.apply(&ufunc::EXP)?, &over)?;
        x.spent().sub(total.apply(&ufunc::LOG)?)
    };
    let slope =
        move |g: &Tensor, y: &Tensor| g.sub(y.apply(&ufunc::EXP)?.spent().mul(sum(g, &lane_of(y, axis))?)?.spent());
    by_result(x, |x| widely(x, steps), slope)
}

pub fn relu(x: &Tensor) -> Result<Tensor> {
    by_result(x, |x| x.combine(&ufunc::MAXIMUM, 0), |g, y| only_where(g, y, &ufunc::NOT_EQUAL, 0))
}

pub fn leaky_relu(x: &Tensor, slope: &Tensor) -> Result<Tensor> {
    let leaking =
        |x: &Tensor, sign: &Tensor, slope: &Tensor| choose(&sign.combine(&ufunc::GREATER, 0.0)?, x, &x.mul(slope)?);
    if slope.is_tracked() {
        return widely(x, |x| leaking(x, x, slope));
    }
    let kept = slope.clone();
    by_input(x, |x| leaking(x, x, slope), move |g, x| leaking(g, x, &kept))
}

pub fn sigmoid(x: &Tensor) -> Result<Tensor> {
    let steps = |x: &Tensor| {
        Tensor::from(1.0).div(x.apply(&ufunc::NEGATIVE)?.spent().apply(&ufunc::EXP)?.spent().add(1.0)?.spent())
    };
    by_result(x, |x| widely(x, steps), |g, y| Tensor::from(1.0).sub(y)?.spent().mul(y)?.spent().mul(g))
}

pub fn silu(x: &Tensor) -> Result<Tensor> {
    let slope = |g: &Tensor, x: &Tensor| {
        let gate = sigmoid(x)?;
        Tensor::from(1.0).sub(&gate)?.spent().mul(x)?.spent().add(1.0)?.spent().mul(gate)?.spent().mul(g)
    };
    by_input(x, |x| x.mul(sigmoid(x)?.spent()), slope)
}

/// How much of the cube GELU's approximation takes.
const CUBE: f64 = 0.044715;

pub fn gelu(x: &Tensor, by_tanh: bool) -> Result<Tensor> {
    let scale = (2.0 / PI).sqrt();
    // From -1 to 1.
    let gate = move |x: &Tensor| match by_tanh {
        true => x
            .mul(x)?
            .spent()
            .mul(CUBE)?
            .spent()
            .add(1.0)?
            .spent()
            .mul(x)?
            .spent()
            .mul(scale)?
            .spent()
            .apply(&ufunc::TANH),
        false => x.mul(FRAC_1_SQRT_2)?.spent().apply(&ufunc::ERF),
    };
    let slope = move |g: &Tensor, x: &Tensor| {
        let (gate, square) = (gate(x)?, x.mul(x)?.spent());
        let rise = match by_tanh {
            true => Tensor::from(1.0)
                .sub(gate.mul(&gate)?.spent())?
                .spent()
                .mul(square.mul(3.0 * CUBE)?.spent().add(1.0)?)?,
            false => square.mul(-0.5)?.spent().apply(&ufunc::EXP)?,
        };
        drop(square);
        rise.spent().mul(scale)?.spent().mul(x)?.spent().add(gate)?.spent().add(1.0)?.spent().mul(0.5)?.spent().mul(g)
    };
    by_input(x, |x| gate(x)?.spent().add(1.0)?.spent().mul(0.5)?.spent().mul(x), slope)
}
