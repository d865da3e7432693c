//! The gradients of the element-wise functions. Each saves what PyTorch's does, and agrees with it at kinks and ties.

use super::choose;
use crate::ops::prelude::*;
use kernels::ufunc::{Id, Ufunc};
use std::f64::consts::{FRAC_2_SQRT_PI, LN_2, LN_10};

/// A function of the result's gradient and of one saved tensor.
type Slope = fn(&Tensor, &Tensor) -> Result<Tensor>;

fn by(saved: &Tensor, slope: Slope) -> Derivative {
    Derivative::each(&[Some(saved)], move |back, g, _| slope(g, back.saved(0)?))
}

fn scaled(factor: f64) -> Derivative {
    Derivative::each(&[], move |_, g, _| g.mul(factor))
}

/// The slope gets the gradient, the operand that it is for and the other one, and whether that is the first.
fn by_both(inputs: &[&Tensor], slope: fn(&Tensor, &Tensor, &Tensor, bool) -> Result<Tensor>) -> Derivative {
    Derivative::each(&[Some(inputs[0]), Some(inputs[1])], move |back, g, input| {
        slope(g, back.saved(input)?, back.saved(1 - input)?, input == 0)
    })
}

fn square(x: &Tensor) -> Result<Tensor> {
    Ok(x.apply(&ufunc::SQUARE)?.spent())
}

fn root(x: Result<Tensor>) -> Result<Tensor> {
    x?.apply(&ufunc::SQRT)
}

fn one_less(x: Tensor) -> Result<Tensor> {
    Ok(Tensor::from(1.0).sub(x)?.spent())
}

/// `x` where `test` holds between `a` and `b`, and else 0, even if `x` is infinite there.
pub fn only_where(x: &Tensor, a: &Tensor, test: &Ufunc, b: impl Into<Tensor>) -> Result<Tensor> {
    choose(&a.combine(test, b)?, x, &0.0.into())
}

pub(super) fn of(ufunc: &Ufunc, inputs: &[&Tensor], result: &Tensor) -> Derivative {
    let (x, last) = (inputs[0], inputs[inputs.len() - 1]);
    match ufunc.id {
        Id::ADD | Id::POSITIVE | Id::CONJUGATE => Derivative::same(),
        Id::SUBTRACT => {
            let formula =
                |_: &Back, g: &Tensor, input| if input == 0 { Ok(g.clone()) } else { g.apply(&ufunc::NEGATIVE) };
            Derivative::each(&[], formula).passing(Passing::UnlessStretched)
        }
        Id::MULTIPLY => {
            Derivative::each(&[x.needed_by(last), last.needed_by(x)], |back, g, input| g.mul(back.saved(1 - input)?))
        }
        Id::DIVIDE => Derivative::each(&[x.needed_by(last), Some(last)], |back, g, input| {
            let share = g.div(back.saved(1)?)?;
            if input == 0 { Ok(share) } else { share.mul(back.saved(0)?.div(back.saved(1)?)?)?.apply(&ufunc::NEGATIVE) }
        }),
        Id::POWER => power(x, last, result),
        Id::REMAINDER => remainder(x, last, &ufunc::FLOOR),
        Id::FMOD => remainder(x, last, &ufunc::TRUNC),
        Id::MAXIMUM => by_both(inputs, |g, own, other, _| shared_at_ties(g, own, &ufunc::LESS, other)),
        Id::MINIMUM => by_both(inputs, |g, own, other, _| shared_at_ties(g, own, &ufunc::GREATER, other)),
        Id::FMAX => by_both(inputs, |g, own, other, is_first| picked(g, own, &ufunc::GREATER_EQUAL, other, is_first)),
        Id::FMIN => by_both(inputs, |g, own, other, is_first| picked(g, own, &ufunc::LESS_EQUAL, other, is_first)),
        Id::ARCTAN2 => by_both(inputs, |g, own, other, is_first| {
            let squares = square(own)?.add(square(other)?)?;
            only_where(
                &g.mul(other)?.div(squares.mul(if is_first { 1.0 } else { -1.0 })?)?,
                &squares,
                &ufunc::NOT_EQUAL,
                0,
            )
        }),
        Id::HYPOT => by_both(inputs, |g, own, other, _| g.mul(own.div(own.combine(&ufunc::HYPOT, other)?)?)),
        Id::LOGADDEXP => by_both(inputs, |g, own, other, _| g.div(gap(other, own)?.apply(&ufunc::EXP)?.add(1.0)?)),
        Id::LOGADDEXP2 => by_both(inputs, |g, own, other, _| g.div(gap(other, own)?.apply(&ufunc::EXP2)?.add(1.0)?)),
        Id::COPYSIGN => by_both(inputs, |g, own, other, is_first| match is_first {
            true => g.mul(own.combine(&ufunc::COPYSIGN, other)?.apply(&ufunc::SIGN)?)?.mul(own.apply(&ufunc::SIGN)?),
            false => zeros_like(g),
        }),
        Id::NEGATIVE => scaled(-1.0),
        Id::DEG2RAD => scaled(1_f64.to_radians()),
        Id::RAD2DEG => scaled(1_f64.to_degrees()),
        Id::FLOOR | Id::CEIL | Id::RINT | Id::TRUNC | Id::SIGN | Id::FLOOR_DIVIDE => {
            Derivative::each(&[], |_, g, _| zeros_like(g))
        }
        Id::SQRT => by(result, |g, y| g.div(y.mul(2.0)?.spent())),
        Id::CBRT => by(result, |g, y| g.div(square(y)?.mul(3.0)?)),
        Id::RECIPROCAL => by(result, |g, y| square(y)?.mul(g)?.spent().apply(&ufunc::NEGATIVE)),
        Id::EXP => by(result, |g, y| g.mul(y)),
        Id::EXP2 => by(result, |g, y| g.mul(y)?.mul(LN_2)),
        Id::EXPM1 => by(result, |g, y| g.mul(y.add(1.0)?)),
        Id::TAN => by(result, |g, y| g.mul(square(y)?.add(1.0)?)),
        Id::TANH => by(result, |g, y| one_less(square(y)?)?.mul(g)),
        Id::ABSOLUTE | Id::FABS => by(x, |g, x| g.mul(x.apply(&ufunc::SIGN)?.spent())),
        Id::SQUARE => by(x, |g, x| x.mul(2.0)?.spent().mul(g)),
        Id::LOG => by(x, |g, x| g.div(x)),
        Id::LOG2 => by(x, |g, x| g.div(x.mul(LN_2)?)),
        Id::LOG10 => by(x, |g, x| g.div(x.mul(LN_10)?)),
        Id::LOG1P => by(x, |g, x| g.div(x.add(1.0)?)),
        Id::SIN => by(x, |g, x| g.mul(x.apply(&ufunc::COS)?.spent())),
        Id::COS => by(x, |g, x| g.mul(x.apply(&ufunc::SIN)?.spent())?.spent().apply(&ufunc::NEGATIVE)),
        Id::SINH => by(x, |g, x| g.mul(x.apply(&ufunc::COSH)?)),
        Id::COSH => by(x, |g, x| g.mul(x.apply(&ufunc::SINH)?)),
        Id::ARCSIN => by(x, |g, x| g.div(root(one_less(square(x)?))?)),
        Id::ARCCOS => by(x, |g, x| g.div(root(one_less(square(x)?))?)?.apply(&ufunc::NEGATIVE)),
        Id::ARCTAN => by(x, |g, x| g.div(square(x)?.add(1.0)?)),
        Id::ARCSINH => by(x, |g, x| g.div(root(square(x)?.add(1.0))?)),
        Id::ARCCOSH => by(x, |g, x| g.div(root(square(x)?.sub(1.0))?)),
        Id::ARCTANH => by(x, |g, x| g.div(one_less(square(x)?)?)),
        Id::ERF => by(x, |g, x| square(x)?.mul(-1.0)?.spent().apply(&ufunc::EXP)?.spent().mul(FRAC_2_SQRT_PI)?.mul(g)),
        _ => Derivative::missing(),
    }
}

/// `a - b`, and 0 between equal infinities.
fn gap(a: &Tensor, b: &Tensor) -> Result<Tensor> {
    let is_open = a.combine(&ufunc::EQUAL, b)?.mul(a.apply(&ufunc::ISINF)?)?;
    choose(&is_open, &0.0.into(), &a.sub(b)?)
}

fn zeros_like(x: &Tensor) -> Result<Tensor> {
    crate::ops::create::zeros(x.dtype, x.axes.clone())
}

fn power(base: &Tensor, exponent: &Tensor, result: &Tensor) -> Derivative {
    let saves_result = exponent.form != Form::Weak;
    Derivative::each(&[Some(base), Some(exponent), saves_result.then_some(result)], |back, g, input| {
        let (base, exponent) = (back.saved(0)?, back.saved(1)?);
        if input == 1 {
            let is_flat = base.combine(&ufunc::EQUAL, 0)?.mul(exponent.combine(&ufunc::GREATER_EQUAL, 0)?)?;
            return g.mul(back.saved(2)?)?.mul(choose(&is_flat, &1.0.into(), base)?.cast(g.dtype)?.apply(&ufunc::LOG)?);
        }
        match exponent.first().map(Scalar::float).filter(|_| exponent.form == Form::Weak) {
            Some(0.0) => zeros_like(g),
            Some(2.0) => base.mul(2.0)?.spent().mul(g),
            Some(number) => base.combine(&ufunc::POWER, number - 1.0)?.spent().mul(number)?.spent().mul(g),
            None => {
                let lower = only_where(&exponent.cast(g.dtype)?.sub(1.0)?, exponent, &ufunc::NOT_EQUAL, 0)?;
                base.combine(&ufunc::POWER, lower)?.mul(exponent)?.mul(g)
            }
        }
    })
}

fn remainder(a: &Tensor, b: &Tensor, rounding: &'static Ufunc) -> Derivative {
    Derivative::each(&[a.needed_by(b), b.needed_by(b)], move |back, g, input| match input {
        0 => Ok(g.clone()),
        _ => g.mul(back.saved(0)?.div(back.saved(1)?)?.apply(rounding)?)?.apply(&ufunc::NEGATIVE),
    })
}

fn shared_at_ties(g: &Tensor, own: &Tensor, loses: &Ufunc, other: &Tensor) -> Result<Tensor> {
    let share = choose(&own.combine(&ufunc::EQUAL, other)?, &g.mul(0.5)?, g)?;
    choose(&own.combine(loses, other)?, &0.0.into(), &share)
}

/// The first operand wins a tie, and a NaN never wins.
fn picked(g: &Tensor, own: &Tensor, wins: &Ufunc, other: &Tensor, is_first: bool) -> Result<Tensor> {
    let (first, second) = if is_first { (own, other) } else { (other, own) };
    let first_wins = first.combine(wins, second)?.combine(&ufunc::LOGICAL_OR, second.apply(&ufunc::ISNAN)?)?;
    only_where(g, &first_wins, &ufunc::EQUAL, i64::from(is_first))
}

/// An element on a bound keeps its gradient.
pub(super) fn of_clip(x: &Tensor, low: Option<&Tensor>, high: Option<&Tensor>) -> Derivative {
    Derivative::each(&[Some(x), low, high], |back, g, input| {
        let bound = |at: usize, far: f64| back.optional(at).cloned().unwrap_or(far.into());
        let (x, low, high) = (back.saved(0)?, bound(1, f64::NEG_INFINITY), bound(2, f64::INFINITY));
        match input {
            0 => only_where(&only_where(g, x, &ufunc::GREATER_EQUAL, low)?, x, &ufunc::LESS_EQUAL, high),
            1 => only_where(&only_where(g, x, &ufunc::LESS, &low)?, &low, &ufunc::LESS, high),
            _ => only_where(g, &x.combine(&ufunc::MAXIMUM, low)?, &ufunc::GREATER, high),
        }
    })
}
