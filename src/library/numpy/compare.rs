//! Comparing whole tensors, and `numpy.testing`.

use super::array;
use crate::eval::Space;
use crate::library::prelude::*;
use crate::ops::closeness::{Tolerance, is_close, is_equal};
use crate::ops::reduce::{Over, reduce, sum};

pub fn register(r: &mut Registry) {
    r.def(
        "isclose(a, b, rtol=1e-05, atol=1e-08, equal_nan=False)",
        "Where a is within `atol + rtol * abs(b)` of b.",
        "isclose([0.1 + 0.2, 0.4], 0.3)",
        close,
    )
    .is(&ops::closeness::ISCLOSE);
    r.def(
        "allclose(a, b, rtol=1e-05, atol=1e-08, equal_nan=False)",
        "Whether `isclose` holds everywhere.",
        "allclose(eye(2) + 1e-9, eye(2))",
        |c| everywhere(&close(c)?),
    )
    .is(&ops::closeness::ALLCLOSE);
    r.def(
        "array_equal(a|a1, b|a2, equal_nan=False)",
        "Whether two tensors have the same shape and elements.",
        "array_equal([1, 2], [1.0, 2.0])",
        |c| {
            let (a, b) = (array(c, "a")?, array(c, "b")?);
            let agreement = || a.axes.iter().zip(&b.axes).map(|(a, b)| a.size.equals(&b.size).decide());
            if a.rank() != b.rank() || agreement().any(|same| same == Some(false)) {
                return Ok(false.into());
            }
            if agreement().any(|same| same.is_none()) {
                return Ok(Unknown::Bool.into());
            }
            everywhere(&is_equal(&a, &b, c.flag("equal_nan")?)?)
        },
    );

    r.constant("testing", Value::opaque(Space("numpy.testing")));
    r.space("numpy.testing");
    r.def(
        "assert_allclose(a|actual, b|desired, rtol=1e-07, atol=0, equal_nan=True, err_msg='', verbose=True)",
        "Fails unless the shapes are equal, or one is a scalar, and all elements are close.",
        "np.testing.assert_allclose(0.1 + 0.2, 0.3)",
        |c| assert_all(c, "close", |_, _| close(c)),
    );
    r.def(
        "assert_array_equal|assert_equal(a|actual, b|desired, err_msg='', verbose=True)",
        "As `assert_allclose`, without any tolerance.",
        "np.testing.assert_array_equal(arange(2), [0, 1])",
        |c| assert_all(c, "equal", |a, b| is_equal(a, b, true)),
    );
    for (name, parameters, example) in [
        (
            "assert_almost_equal",
            "a|actual, b|desired, decimal=7, err_msg='', verbose=True",
            "np.testing.assert_almost_equal(pi, 3.14, 2)",
        ),
        (
            "assert_array_almost_equal",
            "a|actual, b|desired, decimal=6, err_msg='', verbose=True",
            "np.testing.assert_array_almost_equal([pi], [3.14], 2)",
        ),
    ] {
        let body = |c: &Call| {
            let absolute = (1.5 * 10_f64.powf(-c.float("decimal")?)).into();
            let tolerance = Tolerance { relative: 0.0.into(), absolute, equal_nan: true };
            assert_all(c, "close", |a, b| is_close(a, b, &tolerance)).map(Value::from)
        };
        r.add(name, Some(parameters), "As `assert_allclose`, to a number of decimals.", example, Box::new(body));
    }
}

fn close(c: &Call) -> Result<Tensor> {
    let tolerance =
        Tolerance { relative: c.tensor("rtol")?, absolute: c.tensor("atol")?, equal_nan: c.flag("equal_nan")? };
    is_close(&c.tensor("a")?, &c.tensor("b")?, &tolerance)
}

fn everywhere(mask: &Tensor) -> Result<Value> {
    Ok(Value::item_of(&reduce(&ufunc::LOGICAL_AND, mask, &Over::all(mask), None)?))
}

fn assert_all(c: &Call, relation: &str, test: impl Fn(&Tensor, &Tensor) -> Result<Tensor>) -> Result<()> {
    let (a, b) = (c.tensor("a")?, c.tensor("b")?);
    if a.rank() > 0 && b.rank() > 0 {
        let message = || format!("the shapes are not equal: {a} and {b}");
        if a.rank() != b.rank() {
            return Err(Error::new(Code::ShapeRank, message()).blame(&a).blame(&b));
        }
        for axis in 0..a.rank() {
            crate::ops::axes::require_same((&a, axis), (&b, axis), Code::ShapeSize, |_, _| message())?;
        }
    }
    let failures = test(&a, &b)?.apply(&ufunc::LOGICAL_NOT)?;
    let Some(failed @ 1..) = sum(&failures, &Over::all(&failures))?.first().map(|failed| failed.bits()) else {
        return Ok(());
    };
    let gaps = a.cast(DType::F64)?.sub(&b)?.apply(&ufunc::ABSOLUTE)?;
    let gap = c.interp.shown(&Value::item_of(&reduce(&ufunc::FMAX, &gaps, &Over::all(&gaps), None)?))?;
    let note = Some(c.interp.shown(c.get("err_msg"))?)
        .filter(|note| !note.is_empty())
        .map_or(String::new(), |note| format!("{note}: "));
    let total = count(failures.count(), "element");
    Err(error!(Code::ValueAssert, "{note}not {relation} in {failed} of {total}; the greatest difference is {gap}")
        .blame(&a)
        .blame(&b))
}
