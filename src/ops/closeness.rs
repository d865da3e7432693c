//! Comparing within a tolerance.

use super::broadcast::broadcast;
use super::prelude::*;

pub static ISCLOSE: Op = Op::new("isclose", Class::Elementwise);
pub static ALLCLOSE: Op = Op::new("allclose", Class::Elementwise);

pub struct Tolerance {
    pub relative: Tensor,
    pub absolute: Tensor,
    pub equal_nan: bool,
}

/// Where the two are equal, or with `equal_nan` both NaN.
pub fn is_equal(a: &Tensor, b: &Tensor, equal_nan: bool) -> Result<Tensor> {
    let equal = a.combine(&ufunc::EQUAL, b)?;
    if !equal_nan {
        return Ok(equal);
    }
    equal.combine(&ufunc::LOGICAL_OR, a.apply(&ufunc::ISNAN)?.combine(&ufunc::LOGICAL_AND, b.apply(&ufunc::ISNAN)?)?)
}

/// The relative tolerance is a share of `b`.
pub fn is_close(a: &Tensor, b: &Tensor, tolerance: &Tolerance) -> Result<Tensor> {
    broadcast(&[a, b], "compare")?;
    let b = b.cast(b.dtype.or_f64())?;
    let allowed = b.apply(&ufunc::ABSOLUTE)?.mul(&tolerance.relative)?.add(&tolerance.absolute)?;
    let within = a.sub(&b)?.apply(&ufunc::ABSOLUTE)?.combine(&ufunc::LESS_EQUAL, allowed)?;
    let within = within.combine(&ufunc::LOGICAL_AND, b.apply(&ufunc::ISFINITE)?)?;
    within.combine(&ufunc::LOGICAL_OR, is_equal(a, &b, tolerance.equal_nan)?)
}
