//! Arithmetic that has no answer: what `np.errstate` turns into exceptions, and PyTorch's division of integers by 0.

use super::prelude::*;
use crate::native::Native;
use crate::tensor::Settings;
use kernels::ufunc::{Id, Ufunc};

/// How many elements pass the test, if that is known.
fn count_where(x: &Tensor, test: fn(f64) -> bool) -> usize {
    x.with_elements(|values| values.iter().filter(|value| test(**value)).count()).unwrap_or(0)
}

pub fn require_divisor(ufunc: &Ufunc, inputs: &[&Tensor]) -> Result<()> {
    let divides = matches!(ufunc.id, Id::FLOOR_DIVIDE | Id::REMAINDER | Id::FMOD);
    if divides && !inputs[0].count().is(0) && count_where(inputs[1], |value| value == 0.0) > 0 {
        let error = error!(Code::ValueDivision, "PyTorch cannot divide integers by zero");
        return Err(error.raising(Native::RuntimeError).blame(inputs[1]));
    }
    Ok(())
}

#[inline]
pub fn are_raised() -> bool {
    let settings = Settings::current();
    settings.raises_on_divide || settings.raises_on_overflow || settings.raises_on_invalid
}

/// Fails if a result has a NaN or an infinity that came from none, and the program has asked for that.
pub fn require_none(ufunc: &Ufunc, inputs: &[&Tensor], result: &Tensor) -> Result<()> {
    let is_new = |test: &Ufunc| -> Result<Tensor> {
        let unless = |found: Tensor, x: &&Tensor| found.combine(&ufunc::GREATER, x.apply(test)?);
        inputs.iter().try_fold(result.apply(test)?, unless)
    };
    let is_anywhere = |flags: &Tensor| count_where(flags, |flag| flag != 0.0) > 0;
    let (settings, is_infinite) = (Settings::current(), is_new(&ufunc::ISINF)?);
    let is_at_pole = || {
        // A division is by zero, a logarithm or power of zero, and `log1p` or `arctanh` of a unit.
        let operand = inputs[if ufunc.id == Id::POWER { 0 } else { inputs.len() - 1 }];
        let reach = Tensor::from(if inputs.len() == 1 { 1.0 } else { 0.0 });
        let is_near = operand.apply(&ufunc::ABSOLUTE)?.combine(&ufunc::LESS_EQUAL, reach)?;
        is_infinite.combine(&ufunc::LOGICAL_AND, is_near).map(|flags| is_anywhere(&flags))
    };
    let fault = if settings.raises_on_divide && is_anywhere(&is_infinite) && is_at_pole()? {
        "divide by zero"
    } else if settings.raises_on_overflow && is_anywhere(&is_infinite) && !is_at_pole()? {
        "overflow"
    } else if settings.raises_on_invalid && is_anywhere(&is_new(&ufunc::ISNAN)?) {
        "invalid value"
    } else {
        return Ok(());
    };
    Err(error!(Code::ValueNumber, "{fault} encountered in {}", ufunc.op.name).raising(Native::FloatingPointError))
}
